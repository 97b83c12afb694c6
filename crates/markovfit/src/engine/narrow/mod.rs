//! Passes for an HMM with up to eight states.
//!
//! A step of such a model costs less than its place in a batch would. So a vector stays in one
//! register, and the traces are read as they are. Each pass declines where it cannot be exact.

mod counts;
mod densities;
mod line;
mod paths;
mod scores;

pub(super) use counts::expect;
use line::{Line, Square};

use super::sensors::Sensors;
use crate::traces::Encoded;
use crate::workers::Workers;
use crate::{Model, Observation, Path};

const STEPS_PER_TASK: usize = 1 << 17;
/// A longer trace is worth the threads that a plan would share it among.
const LONGEST: usize = 1 << 24;

/// Calls `$pass::<N>($args)` with the least width `N` that holds the states, or gives `None`.
macro_rules! with_width {
    ($states:expr, $($pass:ident)::+($($args:expr),*)) => {
        match $states {
            ..=2 => $($pass)::+::<2>($($args),*),
            3 => $($pass)::+::<3>($($args),*),
            4 => $($pass)::+::<4>($($args),*),
            5..=6 => $($pass)::+::<6>($($args),*),
            7..=8 => $($pass)::+::<8>($($args),*),
            _ => None,
        }
    };
}
use with_width;

pub(super) fn is_suited(model: &Model, traces: &Encoded) -> bool {
    let rows = traces.traces.columns().rows();
    let (is_worth_it, longest) = match model.observation() {
        Observation::Emissions(_) => (rows >= 4 * model.states() * model.labels().len(), LONGEST),
        _ => (model.kind().is_numeric(), LONGEST / (3 + model.labels().len())),
    };
    is_worth_it
        && !traces.alphabet.has_extras
        && model.states() <= 8
        && rows / traces.len() <= longest
}

/// Each entry's log-probability, if the model and the traces are of this sort.
pub(crate) fn score(model: &Model, traces: &Encoded, workers: &Workers) -> Option<Vec<f64>> {
    is_suited(model, traces).then(|| match model.kind().is_numeric() {
        true => with_width!(model.states(), densities::score(model, traces, workers)),
        false => with_width!(model.states(), scores::score(model, traces, workers)),
    })?
}

/// Each entry's likeliest path, if the model and the traces are of this sort.
pub(crate) fn decode(model: &Model, traces: &Encoded, workers: &Workers) -> Option<Vec<Path>> {
    is_suited(model, traces).then(|| match model.kind().is_numeric() {
        true => with_width!(model.states(), densities::decode(model, traces, workers)),
        false => with_width!(model.states(), paths::decode(model, traces, workers)),
    })?
}

/// The results of `work` on the symbols of all entries, some at a time.
fn in_tasks<T: Send>(
    traces: &Encoded,
    workers: &Workers,
    work: impl Fn(&[&[u32]]) -> Vec<T> + Sync,
) -> Vec<T> {
    let size = (STEPS_PER_TASK * traces.len()).div_ceil(traces.traces.columns().rows());
    let tasks = Vec::from_iter(
        (0..traces.len()).step_by(size).map(|first| first..traces.len().min(first + size)),
    );
    let parts = workers.map(&tasks, |entries| {
        work(&Vec::from_iter(entries.clone().map(|entry| traces.symbols(entry))))
    });
    parts.into_iter().flatten().collect()
}

/// A model's numbers, padded with zeros.
struct Chain<'a, const N: usize> {
    initial: Line<N>,
    forwards: Square<N>,
    backwards: Square<N>,
    /// 1 for each state.
    mask: Line<N>,
    sensors: &'a Sensors,
}

impl<'a, const N: usize> Chain<'a, N> {
    fn new(initial: &[f64], transitions: &[Vec<f64>], sensors: &'a Sensors) -> Self {
        let entry = |i: usize, j: usize| {
            transitions.get(i).and_then(|row| row.get(j)).copied().unwrap_or(0.0)
        };
        Self {
            initial: Line::from_fn(|j| initial.get(j).copied().unwrap_or(0.0)),
            forwards: std::array::from_fn(|i| Line::from_fn(|j| entry(i, j))),
            backwards: std::array::from_fn(|i| Line::from_fn(|j| entry(j, i))),
            mask: Line::from_fn(|j| f64::from(j < initial.len())),
            sensors,
        }
    }
}

/// By label, the initial vector and the transitions, each weighed by the label and padded.
struct Steps<const N: usize> {
    firsts: Vec<Line<N>>,
    matrices: Vec<Square<N>>,
}

impl<const N: usize> Steps<N> {
    fn of_model(model: &Model, combine: impl Fn(f64, f64) -> f64) -> Self {
        let (weights, transitions) =
            (model.emissions().transposed().dense_rows(), model.transitions().dense_rows());
        let weighed = |row: &[f64], weights: &[f64]| {
            Line::from_fn(|j| row.get(j).map_or(combine(0.0, 0.0), |&p| combine(p, weights[j])))
        };
        let matrix = |weights: &Vec<f64>| {
            std::array::from_fn(|i| weighed(transitions.get(i).map_or(&[], |row| row), weights))
        };
        Self {
            firsts: weights.iter().map(|weights| weighed(model.initial(), weights)).collect(),
            matrices: weights.iter().map(matrix).collect(),
        }
    }
}
