//! Fixed entries, tied emissions and pseudocounts.

use markovfit::{Constraints, Fit, Kind, LearnOptions, Model, Traces};

use crate::kinds::{cases, numbers};
use crate::kit::*;

fn fit(
    traces: &Traces,
    start: &Model,
    constraints: &Constraints,
    engine: markovfit::Engine,
) -> Fit {
    let options = LearnOptions {
        compute: compute(engine, 1),
        iterations: Some(5),
        constraints: constraints.clone(),
        ..Default::default()
    };
    markovfit::learn(traces, start, &options, &mut ()).unwrap()
}

#[test]
fn fixed_entries_stay_and_the_rest_still_improves() {
    let fixed = ["initial:1", "transitions:0:2", "transitions:2", "emissions"]
        .map(|text| text.parse().unwrap())
        .to_vec();
    for (case, engine) in cases().into_iter().zip(ENGINES.into_iter().cycle()) {
        let (start, traces) = (&case.model, case.traces(20, 10, 1));
        let Fit { model, history, .. } = fit(
            &traces,
            start,
            &Constraints { fixed: fixed.clone(), ..Default::default() },
            engine,
        );
        let kept = |model: &Model| {
            (
                model.initial()[1],
                model.transitions().get(0, 2),
                model.transitions().dense_row(model.rows_of(2).start),
            )
        };
        assert_eq!(
            (kept(&model), model.observation()),
            (kept(start), start.observation()),
            "{}",
            case.name
        );
        assert!(
            history.is_sorted_by(|a, b| a.log_likelihood <= b.log_likelihood + 1e-9)
                && model.initial() != start.initial()
        );
        assert_close(&[model.initial().iter().sum()], &[1.0], case.name);
    }
}

#[test]
fn emissions_tied_across_all_states_are_those_of_one_state() {
    for case in cases()
        .into_iter()
        .filter(|case| !case.model.kind().is_labelled() && !case.name.contains("gaps"))
    {
        let traces = case.traces(20, 10, 1);
        let tied = fit(
            &traces,
            &case.model,
            &Constraints { tied: vec![vec![0, 1, 2]], ..Default::default() },
            ENGINES[0],
        );
        let covariance = if case.name.contains("full") {
            markovfit::Covariance::Full
        } else {
            Default::default()
        };
        let search = markovfit::Search {
            kind: Some(case.model.kind()),
            states: Some(1..=1),
            covariance,
            ..Default::default()
        };
        let single = markovfit::search(&traces, &search, &Default::default(), &mut ()).unwrap();
        assert_close(&[tied.log_likelihood], &[single.log_likelihood], case.name);
    }
}

#[test]
fn pseudocounts_are_added_to_what_is_possible() {
    let start = hmm(&[0.5, 0.5], &[&[0.5, 0.5], &[0.0, 1.0]], &[&[1.0, 0.0], &[0.0, 1.0]]);
    let traces = Traces::from_sequences([["a", "a", "a"]]).unwrap();
    for engine in ENGINES {
        let model =
            fit(&traces, &start, &Constraints { pseudocount: 0.5, ..Default::default() }, engine)
                .model;
        assert_close(
            &numbers(&model),
            &[0.75, 0.25, 2.5 / 3.0, 0.5 / 3.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0],
            "smoothed",
        );
    }
}

#[test]
fn constraints_that_do_not_fit_the_model_are_refused() {
    let (chain, traces) = (
        random_model(&mut rng(1), Kind::Chain, 3, 1, 1.0),
        Traces::from_sequences([["l0"]]).unwrap(),
    );
    let fixing =
        |text: &str| Constraints { fixed: vec![text.parse().unwrap()], ..Default::default() };
    for constraints in [
        fixing("transitions:3"),
        fixing("emissions:0"),
        Constraints { tied: vec![vec![0, 1]], ..Default::default() },
    ] {
        assert!(
            markovfit::learn(
                &traces,
                &chain,
                &LearnOptions { constraints, ..Default::default() },
                &mut ()
            )
            .is_err()
        );
    }
}
