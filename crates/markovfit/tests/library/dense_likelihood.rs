//! A program's likelihood from its whole matrix, and its maximum by comparing values alone.

use markovfit::prism::{ModelType, Program, Source};
use markovfit::{Sampling, Traces};
use nalgebra::{DMatrix, RowDVector};

pub fn program(text: &str, constants: &str) -> Program {
    Program::parse(Source::new("test.prism", text), &constants.parse().unwrap()).unwrap()
}

pub fn assignments(names: &[&str], values: &[f64]) -> String {
    names.iter().zip(values).map(|(name, value)| format!("{name}={value:?},")).collect()
}

/// The traces hold the values of the formula `seen`. `entry` is the value that is timed exactly.
pub fn log_likelihood(program: &Program, traces: &Traces, entry: Option<f64>) -> f64 {
    let explored = program.explore().unwrap();
    let (space, columns, observable) =
        (&explored.space, traces.columns(), program.observable("seen").unwrap());
    let size = space.states();
    let seen = Vec::from_iter(
        (0..size).map(|state| observable.value(&explored.valuations.of(state)).unwrap()),
    );
    let matrix = |action: Option<&str>| {
        let mut matrix = DMatrix::<f64>::zeros(size, size);
        let is_stuck = |state: usize| {
            space.model_type == ModelType::Ctmc && space.deadlocks.contains(&(state as u32))
        };
        for state in (0..size).filter(|&state| !is_stuck(state)) {
            let fits = |&choice: &usize| {
                action.is_none_or(|action| {
                    space.actions[space.choice_actions[choice] as usize] == action
                })
            };
            let choices = Vec::from_iter(space.choices_of(state).filter(fits));
            for (targets, weights) in choices.iter().map(|&choice| space.branches(choice)) {
                targets.iter().zip(weights).for_each(|(&to, weight)| {
                    matrix[(state, to as usize)] += weight / choices.len() as f64
                });
            }
        }
        matrix
    };
    let rates = matrix(None);
    let exits = DMatrix::from_diagonal(&rates.column_sum());
    let is_recorded = |from: usize, to: usize| match traces.sampling() {
        Some(Sampling::Changes) => seen[from] != seen[to],
        Some(Sampling::Snapshots) => Some(seen[to]) == entry && Some(seen[from]) != entry,
        _ => true,
    };
    let recorded =
        rates.map_with_location(|from, to, rate| rate * f64::from(is_recorded(from, to)));
    let quiet = &rates - &recorded - &exits;
    let mut total = 0.0;
    for trace in 0..traces.len() {
        let mut vector = RowDVector::from_fn(size, |_, state| {
            f64::from(space.initial.contains(&(state as u32))) / space.initial.len() as f64
        });
        for row in traces.rows(trace) {
            let value = columns.values[row];
            if row == traces.rows(trace).start {
            } else if space.model_type != ModelType::Ctmc {
                vector *= matrix(columns.actions.get(row - 1));
            } else if columns.times.is_empty() {
                vector =
                    vector * exits.map(|exit| if exit > 0.0 { exit.recip() } else { 0.0 }) * &rates;
            } else {
                vector *= (&quiet * (columns.times[row] - columns.times[row - 1])).exp();
                let is_entry = Some(value) == entry && Some(columns.values[row - 1]) != entry;
                if is_entry
                    || (traces.sampling() != Some(Sampling::Snapshots)
                        && traces.steps(trace).contains(&row))
                {
                    vector *= &recorded;
                }
            }
            vector = vector.map_with_location(|_, state, mass| {
                mass * f64::from(value.is_nan() || seen[state] == value)
            });
            total += vector.sum().ln() * traces.counts()[trace] as f64;
            vector /= vector.sum();
        }
    }
    total
}

/// Compass search, down to steps of a thousandth of each value.
pub fn maximum(start: &[f64], height: impl Fn(&[f64]) -> f64) -> (Vec<f64>, f64) {
    let (mut best, mut step) = ((start.to_vec(), height(start)), 0.1);
    while step > 5e-4 {
        let before = best.1;
        for (own, sign) in (0..start.len()).flat_map(|own| [(own, 1.0), (own, -1.0)]) {
            let mut near = best.0.clone();
            near[own] *= 1.0 + sign * step;
            let near_height = height(&near);
            if near_height > best.1 {
                best = (near, near_height);
            }
        }
        step *= if best.1 > before { 1.0 } else { 0.3 };
    }
    best
}
