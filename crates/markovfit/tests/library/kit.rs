//! Random models, and comparisons.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use markovfit::{Compute, Engine, Fit, Kind, LearnOptions, Matrix, Model, Observation, Traces};
use rand::{RngExt, SeedableRng};

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

pub const ENGINES: [Engine; 3] = [Engine::Explicit, Engine::Hybrid, Engine::Symbolic];

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

/// The folder of public data, or `None` after saying that the test is skipped.
pub fn public_data() -> Option<PathBuf> {
    let folder = std::env::var_os("MARKOVFIT_DATA").map(PathBuf::from);
    if folder.is_none() {
        // Unlike `eprintln!`, this is not captured for a passing test.
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        let message = format!("{name} skipped: MARKOVFIT_DATA is not set\n");
        std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()).unwrap();
    }
    folder
}

pub fn read_model(path: &std::path::Path) -> markovfit::Result<Model> {
    markovfit::format::read_model(path, &Default::default())?.0.into_model()
}

/// A distribution in which each entry but one is kept with probability `density`.
pub fn distribution(rng: &mut Rng, size: usize, density: f64) -> Vec<f64> {
    let sure = rng.random_range(0..size);
    let mut weight =
        |k| if k == sure || rng.random_bool(density) { 0.05 + rng.random::<f64>() } else { 0.0 };
    let weights: Vec<f64> = (0..size).map(&mut weight).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

pub fn label_names(count: usize) -> Vec<String> {
    (0..count).map(|label| format!("l{label}")).collect()
}

pub fn random_model(
    rng: &mut Rng,
    kind: Kind,
    states: usize,
    labels: usize,
    density: f64,
) -> Model {
    let mut rows = |columns| {
        Matrix::from_rows(&Vec::from_iter((0..states).map(|_| distribution(rng, columns, density))))
    };
    let transitions = rows(states);
    let observation = match kind {
        Kind::Hmm => Observation::Emissions(rows(labels)),
        _ => Observation::Labelling(
            (0..states).map(|_| rng.random_range(0..labels as u32)).collect(),
        ),
    };
    Model::new(distribution(rng, states, density), transitions, label_names(labels), observation)
        .unwrap()
}

pub fn hmm(initial: &[f64], transitions: &[&[f64]], emissions: &[&[f64]]) -> Model {
    let labels =
        ["a", "b", "c"][..emissions[0].len()].iter().map(|name| name.to_string()).collect();
    let emissions = Observation::Emissions(Matrix::from_rows(emissions));
    Model::new(initial.to_vec(), Matrix::from_rows(transitions), labels, emissions).unwrap()
}

/// Traces of the given lengths from the model.
pub fn ragged(model: &Model, lengths: &[usize], seed: u64) -> Traces {
    let full = simulate(model, lengths.len(), *lengths.iter().max().unwrap(), seed).unwrap();
    Traces::from_sequences(
        lengths.iter().enumerate().map(|(k, &length)| full.sequence(k).take(length)),
    )
    .unwrap()
}

pub fn compute(engine: Engine, threads: usize) -> Compute {
    Compute { engine, threads: NonZeroUsize::new(threads) }
}

pub fn updates(traces: &Traces, start: &Model, compute: Compute, count: usize) -> Fit {
    let options =
        LearnOptions { compute, iterations: Some(count), epsilon: 0.0, ..Default::default() };
    markovfit::learn(traces, start, &options, &mut ()).unwrap()
}

pub fn dense(matrix: &Matrix) -> Vec<Vec<f64>> {
    (0..matrix.rows()).map(|row| matrix.dense_row(row)).collect()
}

/// Equal to a relative 1e-9. Zeros must be zeros; values too small to matter need only be tiny.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], context: &str) {
    assert_eq!(found.len(), expected.len(), "{context}");
    for (k, (&a, &b)) in found.iter().zip(expected).enumerate() {
        let close =
            a == b || (b != 0.0 && b.is_finite() && (a - b).abs() <= 1e-9 * b.abs() + 1e-140);
        assert!(close, "{context}: entry {k} is {a:e}, not {b:e}");
    }
}

/// Log-likelihoods equal to a relative 1e-9, or to rounding where they are about 0.
#[track_caller]
pub fn assert_logs_close(found: &[f64], expected: &[f64], context: &str) {
    let shifted = |logs: &[f64]| Vec::from_iter(logs.iter().map(|log| log - 0.01));
    assert_close(&shifted(found), &shifted(expected), context);
}

pub fn read_traces(path: &std::path::Path) -> markovfit::Result<Traces> {
    markovfit::format::read_traces(path, &Default::default())
}

pub fn simulate(
    model: &Model,
    count: usize,
    length: usize,
    seed: u64,
) -> markovfit::Result<Traces> {
    markovfit::simulate(model, &markovfit::Simulation::new(count, length, seed))
}
