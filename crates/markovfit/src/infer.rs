//! What a model says about traces.

use std::sync::Arc;

use crate::engine::{Run, Stored, narrow};
use crate::traces::Purpose;
use crate::workers::{Pool, Workers};
use crate::{Compute, Engine, Kind, Model, Result, Traces};

/// The natural logarithm of each entry's probability or density: minus infinity for a trace that
/// the model cannot produce.
///
/// # Errors
///
/// If a trace has a label or action that the model lacks.
pub fn score(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<f64>> {
    score_reusing(model, traces, compute, &Pool::default())
}

fn score_reusing(
    model: &Model,
    traces: &Traces,
    compute: Compute,
    stored: &Pool<Stored>,
) -> Result<Vec<f64>> {
    /// The scratch space of a larger job is not worth keeping.
    const MOST_ROWS: usize = 1 << 14;
    let (encoded, workers) =
        (traces.encode(model, Purpose::Likelihood)?, Workers::new(compute.threads));
    if compute.engine.resolved() == Engine::Explicit
        && let Some(logs) = narrow::score(model, &encoded, &workers)
    {
        return Ok(logs);
    }
    let mut run = Run::reusing(stored.take(), compute.engine, model, &encoded, &workers)?;
    let logs = run.score()?;
    if traces.columns().rows() <= MOST_ROWS {
        stored.give(run.into_stored());
    }
    Ok(logs)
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
        score_reusing(&self.model, traces, compute, &self.stored)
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
    let (encoded, workers) =
        (traces.encode(model, Purpose::Likelihood)?, Workers::new(compute.threads));
    let is_explicit = compute.engine.resolved() == Engine::Explicit;
    match is_explicit.then(|| narrow::decode(model, &encoded, &workers)).flatten() {
        Some(paths) => Ok(paths),
        None => compute.engine.decode(model, &encoded, &workers),
    }
}

/// For each entry, the state distribution at each step or, for a prediction, at the last.
fn posteriors(
    model: &Model,
    traces: &Traces,
    compute: Compute,
    purpose: Purpose,
) -> Result<Vec<Vec<f64>>> {
    let (encoded, workers) = (traces.encode(model, purpose)?, Workers::new(compute.threads));
    let wanted = |entry: usize| match traces.steps(entry) {
        steps if matches!(purpose, Purpose::Prediction) => steps.end - 1..steps.end,
        steps => steps,
    };
    let (states, rows) = (model.states(), (0..traces.len()).map(|entry| wanted(entry).len()).sum());
    require_room_for_shares(rows, states)?;
    let (mut all, mut places) = (Vec::new(), vec![[0; 2]; traces.columns().rows()]);
    for entry in 0..traces.len() {
        all.push(vec![0.0; wanted(entry).len() * states]);
        (0..).zip(wanted(entry)).for_each(|(step, row)| places[row] = [entry as u32, step]);
    }
    Run::new(compute.engine, model, &encoded, &workers)?.for_each_posterior(
        |row, state, share| {
            let [entry, step] = places[row];
            all[entry as usize][step as usize * states + state] = share;
        },
    )?;
    Ok(all)
}

pub(crate) fn require_room_for_shares(rows: usize, states: usize) -> Result<()> {
    crate::require_memory(16.0 * rows as f64 * states as f64, || {
        format!("the probabilities of {states} states at {rows} steps")
    })
}

/// For each entry, step by step, the probability of each state given the whole trace.
///
/// # Errors
///
/// If the model cannot produce a trace.
pub fn smooth(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<Vec<f64>>> {
    posteriors(model, traces, compute, Purpose::Smoothing)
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
            .map(|action| after(&rows[entry], action))
            .collect()
    };
    Ok((0..traces.len()).map(of_entry).collect())
}
