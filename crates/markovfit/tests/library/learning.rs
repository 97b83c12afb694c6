//! The EM loop and its starts.

use std::time::Duration;

use markovfit::{Compute, Init, Iteration, Kind, LearnOptions, Model, Observer, Stopped, Traces};

use crate::kit::*;

fn weather() -> Model {
    hmm(&[0.8, 0.2], &[&[0.9, 0.1], &[0.2, 0.8]], &[&[0.7, 0.2, 0.1], &[0.05, 0.15, 0.8]])
}

#[test]
fn refitting_simulated_traces_recovers_the_model() {
    let truth = weather();
    let traces = simulate(&truth, 2000, 50, 7).unwrap();
    let start =
        hmm(&[0.5, 0.5], &[&[0.5, 0.5], &[0.5, 0.5]], &[&[0.4, 0.3, 0.3], &[0.3, 0.3, 0.4]]);
    let distance = |model: &Model| {
        let numbers = |m: &Model| {
            [dense(m.transitions()), dense(&m.emissions()), vec![m.initial().to_vec()]]
                .concat()
                .concat()
        };
        numbers(model).iter().zip(numbers(&truth)).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
    };
    let fit = markovfit::learn(&traces, &start, &LearnOptions::default(), &mut ()).unwrap();
    assert!(distance(&start) > 0.3 && distance(&fit.model) < 0.03, "{:?}", fit.model);
    assert!(fit.history.is_sorted_by(|a, b| a.log_likelihood <= b.log_likelihood));
    assert_eq!(fit.stopped, Stopped::Converged);
}

struct StopAfter(usize, usize);

impl Observer for StopAfter {
    fn updated(&mut self, history: &[Iteration]) {
        self.1 = history.len();
    }

    fn interrupted(&mut self) -> bool {
        self.1 >= self.0
    }
}

#[test]
fn a_stopped_run_keeps_the_model_reached_and_its_likelihood() {
    let (start, traces) = (weather(), simulate(&weather(), 20, 30, 1).unwrap());
    let endless = LearnOptions { epsilon: 0.0, ..Default::default() };
    let fit = markovfit::learn(&traces, &start, &endless, &mut StopAfter(3, 0)).unwrap();
    assert_eq!(
        (fit.stopped, &fit.model),
        (Stopped::Interrupted, &updates(&traces, &start, Compute::default(), 3).model)
    );
    let scored = markovfit::score(&fit.model, &traces, Compute::default()).unwrap();
    assert_close(&[fit.log_likelihood], &[scored.iter().sum()], "returned model");

    let no_time = LearnOptions { time: Some(Duration::ZERO), ..endless };
    let fit = markovfit::learn(&traces, &start, &no_time, &mut ()).unwrap();
    assert_eq!((fit.stopped, fit.model), (Stopped::Time, start));
}

#[test]
fn each_initialisation_has_its_shape() {
    let model = random_model(&mut rng(1), Kind::Chain, 9, 3, 0.3);
    let draw = |init, seed| markovfit::reinitialise(model.clone(), init, seed).unwrap();
    let sorted_rows = |model: &Model| {
        let mut rows = dense(model.transitions());
        rows.iter_mut().for_each(|row| row.sort_by(f64::total_cmp));
        rows.dedup();
        rows.len()
    };
    let [random, shuffled, structure] =
        [Init::Random, Init::Shuffled, Init::Structure].map(|init| draw(init, 1));
    assert_eq!((random.transitions().entry_count(), sorted_rows(&random)), (81, 9));
    assert_eq!((shuffled.transitions().entry_count(), sorted_rows(&shuffled)), (81, 1));
    assert_ne!(shuffled.transitions().dense_row(0), shuffled.transitions().dense_row(1));
    let pattern =
        |model: &Model| Vec::from_iter(model.transitions().entries().map(|(i, j, _)| (i, j)));
    assert!(pattern(&structure) == pattern(&model) && structure != model);
    assert_eq!((random.observation(), random.initial()), (model.observation(), model.initial()));
    assert!(draw(Init::Random, 1) == random && draw(Init::Random, 2) != random);
}

#[test]
fn a_random_start_produces_its_traces_or_is_refused() {
    let traces = Traces::from_sequences([vec!["a", "b", "a", "end"], vec!["b"]]).unwrap();
    for (kind, states) in [(Kind::Chain, 3), (Kind::Chain, 10), (Kind::Hmm, 1), (Kind::Hmm, 5)] {
        let start = markovfit::random_start(&traces, kind, states, 1).unwrap();
        assert_eq!((start.kind(), start.states()), (kind, states));
        assert!(
            markovfit::score(&start, &traces, Compute::default())
                .unwrap()
                .iter()
                .all(|log| log.is_finite())
        );
    }
    for (kind, states) in [
        (Kind::Chain, 2),
        (Kind::Chain, 1_000_000),
        (Kind::Hmm, 1_000_000),
        (Kind::Hmm, usize::MAX),
    ] {
        assert!(markovfit::random_start(&traces, kind, states, 1).is_err(), "{kind} {states}");
    }
}
