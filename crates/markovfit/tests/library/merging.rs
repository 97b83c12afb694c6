//! Alergia, IOAlergia and active learning.

use markovfit::{
    ActiveOptions, Dynamics, Init, Kind, LearnOptions, Matrix, Method, Model, Observation,
    Scheduler, Search, System,
};
use rand::RngExt;

use crate::kit::*;

/// Two states have the same label, and the labels before them tell which is which.
fn deterministic(dynamics: Dynamics) -> Model {
    let own =
        [[0.0, 0.3, 0.0, 0.7], [0.0, 0.0, 0.8, 0.2], [0.0, 0.9, 0.0, 0.1], [0.5, 0.0, 0.0, 0.5]];
    let rows = own.iter().flat_map(|row| {
        [*row, [0.0, 0.0, 0.0, 1.0]].into_iter().take(if dynamics == Dynamics::Steps {
            1
        } else {
            2
        })
    });
    let transitions = Matrix::from_rows(&Vec::from_iter(rows));
    Model::with_dynamics(
        dynamics,
        vec![1.0, 0.0, 0.0, 0.0],
        transitions,
        label_names(3),
        Observation::Labelling(vec![0, 1, 0, 2]),
    )
    .unwrap()
}

fn actions() -> Vec<String> {
    vec!["go".into(), "quit".into()]
}

#[test]
fn merging_finds_the_states_of_a_deterministic_model() {
    let chain = deterministic(Dynamics::Steps);
    for truth in [
        chain.clone(),
        chain.with_stops(vec![0.1, 0.0, 0.3, 0.2]).unwrap(),
        deterministic(Dynamics::Actions(actions())),
    ] {
        let (traces, test) =
            (simulate(&truth, 20_000, 60, 1).unwrap(), simulate(&truth, 500, 60, 2).unwrap());
        let total = |model: &Model| {
            markovfit::score(model, &test, Default::default()).unwrap().iter().sum::<f64>()
        };
        let search =
            Search { end_event: truth.stops().is_some(), significance: 1e-3, ..Default::default() };
        let merged = markovfit::search(
            &traces,
            &search,
            &LearnOptions { method: Method::Alergia, ..Default::default() },
            &mut (),
        )
        .unwrap();
        let refined = markovfit::search(
            &traces,
            &Search { init: Init::Alergia, ..search },
            &LearnOptions::default(),
            &mut (),
        )
        .unwrap();
        assert_eq!((merged.model.kind(), merged.model.states()), (truth.kind(), 4));
        assert!((total(&merged.model) - total(&truth)).abs() < 2.0);
        assert_close(
            &[refined.history[0].log_likelihood],
            &[merged.log_likelihood],
            "the start of EM",
        );
    }
}

/// A lock that opens after four right actions in a row, and then shows a coin.
struct Lock(usize, Rng);

impl System for Lock {
    fn reset(&mut self) -> markovfit::Result<String> {
        self.0 = 0;
        Ok("l0".into())
    }

    fn step(&mut self, action: &str) -> markovfit::Result<String> {
        self.0 = match (action, self.0) {
            ("go", 4) => 3 + usize::from(self.1.random_bool(0.5)),
            ("go", state) => state + 1,
            _ => 0,
        };
        Ok(format!("l{}", self.0))
    }
}

#[test]
fn schedulers_choose_by_their_memory() {
    let go_until_l2 = [("l0".to_owned(), vec![1.0, 0.0]), ("l2".to_owned(), vec![0.0, 1.0])];
    let quit_at_second_l1 = [("l1".to_owned(), vec![1, 2, 2])].into();
    for (scheduler, expected) in [
        (Scheduler::memoryless(&actions(), &go_until_l2), "l0 l1 l2 l0 l1"),
        (
            Scheduler::finite_memory(
                &actions(),
                &[vec![1.0, 0.0], vec![0.0, 1.0], vec![1.0, 0.0]],
                quit_at_second_l1,
            ),
            "l0 l1 l0 l0 l0",
        ),
    ] {
        let traces = scheduler.unwrap().sample(&mut Lock(0, rng(1)), 2, 5, 1).unwrap();
        assert_eq!(Vec::from_iter(traces.sequence(1)).join(" "), expected);
    }
    assert!(Scheduler::uniform(&[]).is_err());
}

#[test]
fn active_learning_reaches_what_even_choices_rarely_do() {
    let lock = &mut Lock(0, rng(1));
    let even = |lock: &mut Lock, count| {
        Scheduler::uniform(&actions()).unwrap().sample(lock, count, 6, 1).unwrap()
    };
    let dense_rows = Matrix::from_fn(10, 5, |_, _| 0.2);
    let start = Model::with_dynamics(
        Dynamics::Actions(actions()),
        vec![0.2; 5],
        dense_rows,
        label_names(5),
        Observation::Labelling((0..5).collect()),
    )
    .unwrap();
    let (first, active) = (
        even(lock, 20),
        ActiveOptions { rounds: 8, count: 10, length: 6, exploration: 0.1, seed: 1 },
    );
    let (fit, traces) =
        markovfit::learn_actively(lock, &first, &start, &active, &LearnOptions::default(), &mut ())
            .unwrap();
    assert_eq!((fit.model.kind(), traces.len()), (Kind::Mdp, 100));
    let tries = |traces: &markovfit::Traces, label| {
        (0..traces.len())
            .flat_map(|k| traces.sequence(k).take(5))
            .filter(|own| *own == label)
            .count()
    };
    assert!(
        tries(&traces, "l4") > 0
            && fit.model.transitions().get(3 * 2, 4) == 1.0
            && fit.model.transitions().get(4 * 2 + 1, 0) == 1.0
    );
}
