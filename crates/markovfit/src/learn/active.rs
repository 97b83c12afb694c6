//! Learning an MDP from a system that can be asked for more traces.

use std::collections::HashMap;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use super::{ExpectedCounts, Fit, LearnOptions, Observer, Stopped, learn};
use crate::random::{self, Rng};
use crate::{Error, Event, Filter, Kind, Matrix, Model, Result, Traces, TracesBuilder};

/// The share of the first start that is mixed into each later one, so that what the traces have
/// not shown yet stays possible.
const DOUBT: f64 = 0.01;

/// A system under learning.
pub trait System {
    /// Begins a new run, and gives its first label.
    fn reset(&mut self) -> Result<String>;
    /// Takes an action, and gives the label that follows.
    fn step(&mut self, action: &str) -> Result<String>;
}

/// Chooses actions by a finite memory of the labels seen. It starts in memory state 0.
#[derive(Clone, Debug)]
pub struct Scheduler {
    actions: Vec<String>,
    /// For each memory state, the distribution of actions.
    choices: Vec<WeightedIndex<f64>>,
    /// For each label, the memory state that follows each. Other labels leave the memory alone.
    updates: HashMap<String, Vec<usize>>,
}

impl Scheduler {
    /// Takes each action equally often.
    pub fn uniform(actions: &[String]) -> Result<Self> {
        Self::finite_memory(actions, &[vec![1.0; actions.len()]], HashMap::new())
    }

    /// Weighs the actions by the last of the listed labels that was seen, and evenly before one is.
    pub fn memoryless(actions: &[String], weights: &[(String, Vec<f64>)]) -> Result<Self> {
        let rows = Vec::from_iter(
            std::iter::once(vec![1.0; actions.len()])
                .chain(weights.iter().map(|own| own.1.clone())),
        );
        let updates = (1..)
            .zip(weights)
            .map(|(memory, (label, _))| (label.clone(), vec![memory; rows.len()]))
            .collect();
        Self::finite_memory(actions, &rows, updates)
    }

    /// Weighs the actions by the memory state, which each label in `updates` changes.
    pub fn finite_memory(
        actions: &[String],
        weights: &[Vec<f64>],
        updates: HashMap<String, Vec<usize>>,
    ) -> Result<Self> {
        let choice =
            |row: &Vec<f64>| WeightedIndex::new(row).ok().filter(|_| row.len() == actions.len());
        let fits = |next: &Vec<usize>| {
            next.len() == weights.len() && next.iter().all(|&memory| memory < weights.len())
        };
        match weights.iter().map(choice).collect::<Option<Vec<_>>>() {
            Some(choices) if !choices.is_empty() && updates.values().all(fits) => Ok(Self { actions: actions.to_vec(), choices, updates }),
            _ => Err(Error::Request("each memory state of a scheduler needs a weight for each action, and a successor for each label".into())),
        }
    }

    /// Runs the system `count` times for `length` labels.
    pub fn sample(
        &self,
        system: &mut dyn System,
        count: usize,
        length: usize,
        seed: u64,
    ) -> Result<Traces> {
        let mut memory = 0;
        record(system, count, length, &mut random::stream(seed, 0), |label, is_first, rng| {
            memory = if is_first { 0 } else { memory };
            memory = self.updates.get(label).map_or(memory, |next| next[memory]);
            &self.actions[rng.sample(&self.choices[memory])]
        })
    }
}

/// Runs the system with the actions that `choose` gives for each label, and whether that is a first.
fn record<'a>(
    system: &mut dyn System,
    count: usize,
    length: usize,
    rng: &mut Rng,
    mut choose: impl FnMut(&str, bool, &mut Rng) -> &'a str,
) -> Result<Traces> {
    let mut builder = TracesBuilder::default();
    for _ in 0..count {
        let mut label = system.reset()?;
        for step in 0..length {
            builder.columns.labels.push(Some(&label));
            let action = (step + 1 < length).then(|| choose(&label, step == 0, rng));
            builder.columns.actions.push(action);
            label = action.map_or(Ok(label), |action| system.step(action))?;
        }
        builder.end_trace(1, 0);
    }
    builder.finish(None)
}

/// How many traces active learning asks for.
#[derive(Clone, Copy, Debug)]
pub struct ActiveOptions {
    /// How often to add traces and learn again.
    pub rounds: usize,
    /// The traces added in each round.
    pub count: usize,
    /// Their labels.
    pub length: usize,
    /// The share of actions that are chosen evenly instead.
    pub exploration: f64,
    /// Of those choices.
    pub seed: u64,
}

/// Learns an MDP from the traces, and then from more that it asks the system for. In those it takes
/// the action that has been tried least in the states that it believes the system to be in. Gives
/// the last fit and all the traces.
pub fn learn_actively(
    system: &mut dyn System,
    traces: &Traces,
    start: &Model,
    active: &ActiveOptions,
    options: &LearnOptions,
    observer: &mut dyn Observer,
) -> Result<(Fit, Traces)> {
    if start.kind() != Kind::Mdp || !(0.0..=1.0).contains(&active.exploration) {
        return Err(Error::Request(
            "active learning needs an MDP, and a share of exploration from 0 to 1".into(),
        ));
    }
    let (mut fit, mut traces) = (learn(traces, start, options, observer)?, traces.clone());
    for round in 0..active.rounds {
        if fit.stopped == Stopped::Interrupted {
            break;
        }
        let model = with_doubt(&fit.model, start);
        let mut tried =
            ExpectedCounts::new(&model, &traces, None, options.compute)?.transitions().row_sums();
        let (mut filter, actions, mut action) = (Filter::new(&model), model.actions(), 0);
        let more = record(
            system,
            active.count,
            active.length,
            &mut random::stream(active.seed, round as u64),
            |label, is_first, rng| {
                if is_first {
                    filter.restart();
                }
                // A label that the model cannot explain leaves the belief alone; learning will name it.
                let _ = filter.observe(&Event {
                    label: Some(label),
                    action: Some(&actions[action]),
                    ..Default::default()
                });
                let belief = filter.probabilities();
                let rows = |action: usize| {
                    belief
                        .iter()
                        .enumerate()
                        .map(move |(state, &share)| (state * actions.len() + action, share))
                };
                let is_offered = |&action: &usize| {
                    rows(action).any(|(row, share)| {
                        share > 0.0 && !model.transitions().row(row).values.is_empty()
                    })
                };
                let offered = Vec::from_iter((0..actions.len()).filter(is_offered));
                let experience = |&action: &usize| {
                    rows(action).map(|(row, share)| share * tried[row]).sum::<f64>()
                };
                action = match offered.iter().min_by(|a, b| experience(a).total_cmp(&experience(b)))
                {
                    Some(_) if rng.random_bool(active.exploration) => {
                        offered[rng.random_range(0..offered.len())]
                    }
                    least_tried => *least_tried.unwrap_or(&0),
                };
                rows(action).for_each(|(row, share)| tried[row] += share);
                &actions[action]
            },
        )?;
        traces = traces.joined(&more)?;
        fit = learn(&traces, &model, options, observer)?;
    }
    Ok((fit, traces))
}

fn with_doubt(learned: &Model, start: &Model) -> Model {
    let mix = |learned: f64, start: f64| learned + DOUBT * (start - learned);
    let mut transitions = Matrix::with_columns(start.states());
    for row in 0..start.transitions().rows() {
        transitions.push_row(
            start
                .transitions()
                .row(row)
                .iter()
                .map(|(to, p)| (to, mix(learned.transitions().row(row).get(to), p))),
        );
    }
    learned.with_numbers(
        learned.initial().iter().zip(start.initial()).map(|(&a, &b)| mix(a, b)).collect(),
        transitions,
        None,
    )
}
