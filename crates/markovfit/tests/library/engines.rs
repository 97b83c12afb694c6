//! Every engine against the oracles, on each arrangement of traces that the plan can make.

use markovfit::{Compute, Engine, Kind, Matrix, Model, Observation, Traces};
use rand::RngExt;

use crate::kit::*;
use crate::oracles::{check, enumerate_paths, in_logarithms};

const KINDS: [Kind; 2] = [Kind::Chain, Kind::Hmm];

fn all_engines() -> [Compute; 3] {
    ENGINES.map(|engine| compute(engine, 2))
}

#[test]
fn tiny_models_equal_path_enumeration() {
    for seed in 0..150 {
        let rng = &mut rng(seed);
        let (kind, density) = (KINDS[seed as usize % 2], [1.0, 0.6, 0.2][seed as usize % 3]);
        let (states, labels) = (rng.random_range(1..5), rng.random_range(1..4));
        let model = random_model(rng, kind, states, labels, density);
        let lengths: Vec<_> = (0..rng.random_range(1..9)).map(|_| rng.random_range(1..7)).collect();
        check(
            enumerate_paths,
            &model,
            &ragged(&model, &lengths, seed),
            all_engines(),
            &format!("seed {seed}"),
        );
    }
}

#[test]
fn odd_sizes_dense_and_sparse_equal_logarithms() {
    for (seed, states) in (0..).zip([5, 8, 9, 17, 31, 33, 47, 70, 101]) {
        for (kind, density) in
            KINDS.into_iter().flat_map(|kind| [1.0, 0.3, 0.02].map(|d| (kind, d)))
        {
            let rng = &mut rng(seed);
            let labels = rng.random_range(2..6);
            let model = random_model(rng, kind, states, labels, density);
            let lengths: Vec<_> = (0..30).map(|_| rng.random_range(1..25)).collect();
            let context = format!("{kind} of {states} states, density {density}");
            check(in_logarithms, &model, &ragged(&model, &lengths, seed), all_engines(), &context);
        }
    }
}

#[test]
fn shared_prefixes_and_suffixes_equal_logarithms() {
    for (seed, kind) in (0..8).zip(KINDS.into_iter().cycle()) {
        let rng = &mut rng(seed);
        let model = random_model(rng, kind, 12, 3, 1.0);
        let lengths: Vec<_> = (0..12).map(|_| rng.random_range(1..30)).collect();
        let parts = ragged(&model, &lengths, seed);
        let mut part = || parts.sequence(rng.random_range(0..12));
        let traces =
            Traces::from_sequences((0..150).map(|_| part().chain(part()).chain(part()))).unwrap();
        check(in_logarithms, &model, &traces, all_engines(), &format!("seed {seed}"));
    }
}

#[test]
fn long_traces_among_short_ones_equal_logarithms() {
    for (seed, density) in (0..).zip([1.0, 0.5, 0.15, 1.0, 0.5, 0.15]) {
        let model = random_model(&mut rng(seed), KINDS[seed as usize % 2], 11, 3, density);
        let traces = ragged(&model, &[3000, 5, 513, 700, 512, 1], seed);
        check(in_logarithms, &model, &traces, all_engines(), &format!("seed {seed}"));
    }
}

#[test]
fn long_traces_of_models_that_forget_slowly_or_never_equal_logarithms() {
    let emissions: &[&[f64]] = &[&[0.52, 0.48], &[0.48, 0.52]];
    for switch in [0.05, 1e-4, 0.0, 1.0] {
        let model =
            hmm(&[0.3, 0.7], &[&[1.0 - switch, switch], &[switch, 1.0 - switch]], emissions);
        check(
            in_logarithms,
            &model,
            &ragged(&model, &[6000, 2000], 1),
            all_engines(),
            &format!("switch {switch}"),
        );
    }
}

#[test]
fn hundreds_of_labels_equal_logarithms() {
    let model = random_model(&mut rng(5), Kind::Chain, 330, 300, 0.01);
    check(in_logarithms, &model, &ragged(&model, &[20; 5], 1), all_engines(), "300 labels");
}

#[test]
fn the_explicit_engine_gives_the_same_bits_on_any_number_of_threads() {
    for kind in KINDS {
        let start = random_model(&mut rng(1), kind, 20, 3, 1.0);
        let lengths: Vec<_> = (1..1500).map(|k| k % 90 + 1).chain([60_000]).collect();
        let traces = ragged(&start, &lengths, 2);
        let fits = [1, 2, 3, 7]
            .map(|threads| updates(&traces, &start, compute(Engine::Explicit, threads), 3));
        for fit in &fits[1..] {
            assert_eq!((&fit.model, fit.log_likelihood), (&fits[0].model, fits[0].log_likelihood));
        }
    }
}

#[test]
fn a_large_sparse_chain_stays_sparse() {
    // Dense, its matrix would take 80 GB.
    const STATES: usize = 100_000;
    let rng = &mut rng(3);
    let mut transitions = Matrix::with_columns(STATES);
    for _ in 0..STATES {
        transitions.push_row((0..10).map(|_| (rng.random_range(0..STATES as u32), 0.1)));
    }
    let labelling = Observation::Labelling((0..STATES).map(|_| rng.random_range(0..6)).collect());
    let model = Model::new(vec![1e-5; STATES], transitions, label_names(6), labelling).unwrap();
    let fit = updates(&ragged(&model, &[12; 10], 1), &model, Compute::default(), 2);
    assert!(fit.log_likelihood > fit.history[0].log_likelihood);
    assert!(
        fit.model
            .transitions()
            .entries()
            .all(|(i, j, _)| model.transitions().get(i, j as usize) > 0.0)
    );
}

#[test]
fn diagram_engines_share_repeated_parts_of_the_matrix() {
    let uniform = Matrix::from_fn(256, 256, |_, _| 1.0 / 256.0);
    let emissions = Observation::Emissions(Matrix::from_fn(256, 2, |_, _| 0.5));
    let model = Model::new(uniform.dense_row(0), uniform, label_names(2), emissions).unwrap();
    let traces = ragged(&model, &[9], 1);
    let nodes = ENGINES.map(|engine| {
        updates(&traces, &model, compute(engine, 1), 1).nodes.map(|nodes| nodes.model)
    });
    // The symbolic engine also holds the initial distribution and the weights of each label and the blank.
    assert_eq!(nodes, [None, Some(1), Some(5)]);
}

#[test]
fn a_program_with_few_possible_states_at_a_time_equals_logarithms() {
    let program = crate::programs::program(
        "dtmc module m x:[0..69];
         [] true -> 0.5:(x'=mod(x+1,70)) + 0.3:(x'=mod(3*x,70)) + 0.2:(x'=floor(x/7)); endmodule
         label \"odd\" = mod(x,2)=1;",
    );
    let model = Model::from_program(program, &[]).unwrap();
    let traces = ragged(&model, &[600, 1, 2, 9, 9, 9, 30, 30], 1);
    check(in_logarithms, &model, &traces, all_engines(), "as a program");
    let listed = updates(&traces, &model, Compute::default(), 1).model;
    check(in_logarithms, &listed, &traces, all_engines(), "as a list of states");
}
