//! Fits for which only the kind is given, or the kind and the size.

use markovfit::format::{TableOptions, read_traces};
use markovfit::{Fit, Kind, Matrix, Model, Observation, Search, Traces};

use crate::kinds::{cases, numbers};
use crate::kit::{compute, label_names, public_data, simulate};

fn search(traces: &Traces, search: Search) -> Fit {
    let options =
        markovfit::LearnOptions { compute: compute(Default::default(), 1), ..Default::default() };
    markovfit::search(traces, &search, &options, &mut ()).unwrap()
}

fn of_size(kind: Kind, states: usize, seed: u64) -> Search {
    Search { kind: Some(kind), states: Some(states..=states), seed, ..Default::default() }
}

#[test]
fn the_default_fit_of_every_kind_is_as_likely_as_the_truth() {
    for case in cases() {
        let traces = case.traces(300, 15, 1);
        let covariance = if case.name.contains("full") {
            markovfit::Covariance::Full
        } else {
            Default::default()
        };
        let fit = search(
            &traces,
            Search {
                covariance,
                end_event: case.model.stops().is_some(),
                ..of_size(case.model.kind(), 3, 1)
            },
        );
        let truth: f64 =
            markovfit::score(&case.model, &traces, Default::default()).unwrap().iter().sum();
        assert!(
            fit.log_likelihood > truth - 1.0,
            "{}: {} against {truth}",
            case.name,
            fit.log_likelihood
        );
    }
}

#[test]
fn seeds_that_find_one_model_number_its_states_alike() {
    for case in
        cases().into_iter().filter(|case| ["hmm", "gaussian", "poisson"].contains(&case.name))
    {
        let traces = case.traces(100, 40, 1);
        let [a, b] =
            [1, 2].map(|seed| numbers(&search(&traces, of_size(case.model.kind(), 3, seed)).model));
        assert!(a.iter().zip(&b).all(|(a, b)| (a - b).abs() < 0.02), "{}: {a:?} {b:?}", case.name);
    }
}

/// A ring in which each state mostly leads to the next.
fn ring(states: usize, labels: usize, observation: Observation) -> Model {
    let steps = Matrix::from_fn(states, states, |i, j| {
        [0.2, 0.8].get((j + states - i) % states).copied().unwrap_or(0.0)
    });
    Model::new(vec![1.0 / states as f64; states], steps, label_names(labels), observation).unwrap()
}

#[test]
fn a_range_of_sizes_gives_the_true_one() {
    let peaked =
        |states| {
            Observation::Emissions(Matrix::from_fn(states, 6, |state, label| {
                if state == label { 0.85 } else { 0.03 }
            }))
        };
    let spaced = |states: usize| {
        Vec::from_iter((0..states).map(|state| vec![(2.0 + 3.0 * state as f64).powi(2)]))
    };
    let models = [
        ring(3, 6, peaked(3)),
        ring(5, 6, peaked(5)),
        ring(4, 1, Observation::Gaussian { means: spaced(4), variances: vec![vec![9.0]; 4] }),
        ring(3, 1, Observation::Poisson(spaced(3))),
        ring(4, 3, Observation::Labelling(vec![0, 1, 0, 2])),
        ring(6, 3, Observation::Labelling(vec![0, 1, 0, 2, 1, 2])),
    ];
    for (seed, model) in (0..).zip(models) {
        let (traces, test) = simulate(&model, 125, 40, seed).unwrap().hold_out(0.2, seed).unwrap();
        assert_eq!((traces.len(), test.len()), (100, 25));
        for states in [Some(2..=8), None] {
            let fit = search(
                &traces,
                Search {
                    kind: Some(model.kind()),
                    states,
                    test: Some(test.clone()),
                    seed,
                    ..Default::default()
                },
            );
            assert_eq!(fit.model.states(), model.states(), "{:#?}", fit.sizes);
            assert!(fit.sizes[0].held_out < fit.held_out && fit.sizes.len() > 2);
        }
    }
}

fn assert_nine_of_ten_reach(traces: &Traces, kind: Kind, states: usize, published: f64) {
    let found = Vec::from_iter(
        (0..10).map(|seed| search(traces, of_size(kind, states, seed)).log_likelihood),
    );
    assert!(
        found.iter().filter(|&&found| (found - published).abs() < 0.1).count() >= 9,
        "{found:?}"
    );
}

#[test]
fn the_earthquakes_reach_their_published_likelihoods() {
    let Some(data) = public_data() else { return };
    let options = TableOptions {
        observe: vec!["count".into()],
        kind: Some(Kind::Poisson),
        ..Default::default()
    };
    let traces = read_traces(&data.join("real/earthquakes.csv"), &options).unwrap();
    assert_nine_of_ten_reach(&traces, Kind::Poisson, 2, -341.8787);
    assert_nine_of_ten_reach(&traces, Kind::Poisson, 3, -328.5275);
}

#[test]
fn phage_lambda_reaches_its_published_likelihood() {
    let Some(data) = public_data() else { return };
    let text = std::fs::read_to_string(data.join("real/lambda_phage.fa")).unwrap();
    let traces =
        Traces::from_sequences([text.lines().skip(1).flat_map(str::chars).map(String::from)])
            .unwrap();
    assert_nine_of_ten_reach(&traces, Kind::Hmm, 2, -66678.07);
}
