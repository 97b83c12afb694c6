//! What a model says about traces.

use std::sync::Arc;

use crate::engine::{Run, Stored};
use crate::traces::Purpose;
use crate::workers::{Pool, Workers};
use crate::{Compute, Kind, Model, Result, Traces};

/// The natural logarithm of each entry's probability or density: minus infinity for a trace that
/// the model cannot produce.
///
/// # Errors
///
/// If a trace has a label or action that the model lacks.
pub fn score(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<f64>> {
    let (encoded, workers) =
        (traces.encode(model, Purpose::Likelihood)?, Workers::new(compute.threads));
    Run::new(compute.engine, model, &encoded, &workers)?.score()
}

/// Scores with one model again and again, without arranging its numbers anew for each call.
pub struct Scorer {
    model: Arc<Model>,
    stored: Pool<Stored>,
}

impl Scorer {
    /// A scorer that has done no work yet.
    pub fn new(model: Arc<Model>) -> Self {
        Self { model, stored: Pool::default() }
    }

    /// Its model.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Gives what [`score`] does.
    pub fn score(&self, traces: &Traces, compute: Compute) -> Result<Vec<f64>> {
        /// The scratch space of a larger job is not worth keeping.
        const MOST_ROWS: usize = 1 << 14;
        let (encoded, workers) =
            (traces.encode(&self.model, Purpose::Likelihood)?, Workers::new(compute.threads));
        let mut run =
            Run::reusing(self.stored.take(), compute.engine, &self.model, &encoded, &workers)?;
        let logs = run.score()?;
        if traces.columns().rows() <= MOST_ROWS {
            self.stored.give(run.into_stored());
        }
        Ok(logs)
    }
}

/// The likeliest states behind a trace.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// One for each step; none if the model cannot produce the trace.
    pub states: Vec<u32>,
    /// Of the states and the trace together.
    pub log_probability: f64,
}

/// Each entry's likeliest path, by the Viterbi algorithm. Of equally likely states it takes the first.
pub fn decode(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<Path>> {
    compute.engine.decode(
        model,
        &traces.encode(model, Purpose::Likelihood)?,
        &Workers::new(compute.threads),
    )
}

/// The state distribution at each wanted row, and nothing at the others.
fn posteriors(
    model: &Model,
    traces: &Traces,
    compute: Compute,
    purpose: Purpose,
) -> Result<Vec<Vec<f64>>> {
    let (encoded, workers) = (traces.encode(model, purpose)?, Workers::new(compute.threads));
    let mut rows = vec![Vec::new(); traces.columns().rows()];
    Run::new(compute.engine, model, &encoded, &workers)?
        .for_each_posterior(|row, shares| rows[row] = shares)?;
    Ok(rows)
}

/// For each entry and step, the probability of each state given the whole trace.
///
/// # Errors
///
/// If the model cannot produce a trace.
pub fn smooth(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<Vec<Vec<f64>>>> {
    let mut rows = posteriors(model, traces, compute, Purpose::Smoothing)?;
    Ok((0..traces.len())
        .map(|entry| rows[traces.steps(entry)].iter_mut().map(std::mem::take).collect())
        .collect())
}

/// What comes after a trace.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// For an MDP, the number of the action that this supposes.
    pub action: Option<usize>,
    /// The probability of each next state.
    pub states: Vec<f64>,
    /// The probability of each next label or, where states show numbers, their mean if the trace goes on.
    pub observation: Vec<f64>,
    /// The probability that nothing comes: the trace stops, or the state cannot be left.
    pub end: f64,
    /// For a CTMC, the mean time until the next jump, if there is one.
    pub time: Option<f64>,
}

/// What comes after each entry: one prediction or, for an MDP whose trace does not end with an
/// action, one for each action.
///
/// # Errors
///
/// If the model cannot produce a trace.
pub fn predict(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<Vec<Prediction>>> {
    let rows = posteriors(model, traces, compute, Purpose::Prediction)?;
    let (jumps, emissions, sums) =
        (model.jump_probabilities(), model.emissions(), model.transitions().row_sums());
    let after = |now: &[f64], action: usize| {
        let (mut states, mut end, mut time) = (vec![0.0; model.states()], 0.0, 0.0);
        for (state, share) in now.iter().enumerate().filter(|state| *state.1 > 0.0) {
            let row = model.rows_of(state).start + action;
            let stop = if sums[row] == 0.0 {
                1.0
            } else {
                model.stops().map_or(0.0, |stops| stops[state])
            };
            end += share * stop;
            time += if stop < 1.0 { share * (1.0 - stop) / sums[row] } else { 0.0 };
            jumps
                .row(row)
                .iter()
                .for_each(|(to, p)| states[to as usize] += share * (1.0 - stop) * p);
        }
        let (mut observation, goes_on) =
            (vec![0.0; model.labels().len()], states.iter().sum::<f64>());
        emissions
            .entries()
            .for_each(|(state, label, p)| observation[label as usize] += states[state] * p);
        for (means, share) in model
            .observation()
            .means()
            .unwrap_or_default()
            .iter()
            .zip(&states)
            .filter(|state| *state.1 > 0.0)
        {
            observation
                .iter_mut()
                .zip(means)
                .for_each(|(sum, mean)| *sum += mean * share / goes_on);
        }
        let time = (model.kind() == Kind::Ctmc && goes_on > 0.0).then(|| time / goes_on);
        Prediction {
            action: (model.kind() == Kind::Mdp).then_some(action),
            states,
            observation,
            end,
            time,
        }
    };
    let of_entry = |entry: usize| {
        let last = traces.steps(entry).end - 1;
        let taken = traces
            .columns()
            .actions
            .get(last)
            .and_then(|name| model.actions().iter().position(|own| own == name));
        taken
            .map_or(0..model.rows_per_state(), |action| action..action + 1)
            .map(|action| after(&rows[last], action))
            .collect()
    };
    Ok((0..traces.len()).map(of_entry).collect())
}
