//! PRISM programs as sources of traces and as starts.

use std::sync::Arc;

use markovfit::prism::{Program, Source};
use markovfit::{Model, Sampling, Simulation, Traces, simulate_program};

use crate::kit::*;
use crate::oracles::{check, in_logarithms};

pub fn program(text: &str) -> Arc<Program> {
    Program::parse(Source::new("model.prism", text), &Default::default()).unwrap().into()
}

const LEADER: &str = include_str!("../../../../examples/leader.prism");
const QUEUE: &str = "ctmc formula busy = n>0; label \"full\" = n=3;
    module queue n:[0..3]; [] n<3 -> 2:(n'=n+1); [] n=1|n=2 -> 3:(n'=n-1); endmodule";

#[test]
fn every_engine_learns_from_a_programs_own_transitions() {
    let traces = simulate_program(&program(LEADER), &Simulation::new(30, 14, 1)).unwrap();
    let start = Model::from_program(program(LEADER), &[]).unwrap();
    check(in_logarithms, &start, &traces, ENGINES.map(|engine| compute(engine, 1)), "leader");
    let fit = updates(&traces, &start, compute(markovfit::Engine::Symbolic, 1), 2);
    // Only the builder's diagram of this model has single numbers in its terminals.
    assert_eq!((fit.nodes.unwrap().tile, fit.model.annotations()), (1, start.annotations()));
}

#[test]
fn states_show_their_labels_joined_and_keep_the_original_ones() {
    let text = "dtmc module m x:[0..3]; [] x<3 -> (x'=x+1); endmodule label \"b\" = x=2; label \"a\" = x=1 | x=2;";
    let traces = simulate_program(&program(text), &Simulation::new(1, 5, 1)).unwrap();
    assert_eq!(Vec::from_iter(traces.sequence(0)), ["init", "a", "a_b", "empty", "empty"]);
    let model = Model::from_program(program(text), &[]).unwrap();
    let space = model.to_space().unwrap();
    assert_eq!(["a", "b", "a_b"].map(|name| space.label(name).unwrap()), [&[1, 2][..], &[2], &[2]]);
    assert_eq!(Model::from_space(&space).unwrap(), model);

    let clash = program(&format!("{text} label \"a_b\" = x=3;"));
    assert!(
        simulate_program(&clash, &Simulation::new(1, 5, 1)).is_err()
            && Model::from_program(clash, &[]).is_err()
    );
}

#[test]
fn an_hmm_is_spelled_out_as_a_chain_with_the_same_traces() {
    let model = random_model(&mut rng(2), markovfit::Kind::Hmm, 4, 3, 0.7);
    let (chain, traces) = (
        Model::from_space(&model.to_space().unwrap()).unwrap(),
        simulate(&model, 5, 9, 1).unwrap(),
    );
    let [ours, theirs] =
        [chain, model].map(|model| markovfit::score(&model, &traces, Default::default()).unwrap());
    assert_close(&ours, &theirs, "scores");
}

fn queue(observe: &str, simulation: Simulation) -> Traces {
    simulate_program(
        &program(QUEUE),
        &Simulation { count: 2000, observe: vec![observe.into()], ..simulation },
    )
    .unwrap()
}

#[test]
fn jumps_have_exponential_stays_and_end_at_a_deadlock_or_when_watching_stops() {
    let traces = queue("n", Simulation { length: Some(1000), ..Default::default() });
    let mean = (0..2000).map(|k| traces.times(k)[1]).sum::<f64>() / 2000.0;
    assert!((mean - 0.5).abs() < 0.03, "{mean}");
    assert!(
        (0..2000)
            .all(|k| traces.columns().values[traces.rows(k).end - 1] == 3.0
                && !traces.is_censored(k))
    );
    let traces = queue("n", Simulation { until: Some(2.0), ..Default::default() });
    assert!((0..2000).all(|k| traces.is_censored(k) && traces.times(k).last() == Some(&2.0)));
}

#[test]
fn changes_and_snapshots_record_only_their_own_rows() {
    let changes = queue(
        "busy",
        Simulation { length: Some(6), sampling: Some(Sampling::Changes), ..Default::default() },
    );
    assert!((0..2000).all(|k| {
        changes.columns().values[changes.rows(k)].windows(2).all(|pair| pair[0] != pair[1])
    }));
    let snapshots = Simulation { until: Some(0.3), every: Some(0.1), ..Default::default() };
    assert_eq!(queue("n", snapshots.clone()).times(7), [0.0, 0.1, 0.2, 0.3]);
    let entries = queue(
        "n",
        Simulation {
            until: Some(1e3),
            exact_entry: Some("full".into()),
            every: Some(1.0),
            ..snapshots
        },
    );
    for (last, earlier) in (0..2000).map(|k| entries.times(k).split_last().unwrap()) {
        assert!(last.fract() > 0.0 && earlier.len() == last.ceil() as usize);
    }
}
