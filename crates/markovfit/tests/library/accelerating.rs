//! The accelerated method against textbook EM, and the moves that leave a poor optimum.

use markovfit::{
    Constraints, Engine, Fit, Init, Kind, LearnOptions, Matrix, Method, Model, Observation, Search,
    Stopped, Traces,
};

use crate::kinds::{cases, numbers};
use crate::kit::*;

fn learn(traces: &Traces, start: &Model, options: LearnOptions) -> Fit {
    markovfit::learn(traces, start, &options, &mut ()).unwrap()
}

fn with(method: Method, epsilon: f64) -> LearnOptions {
    LearnOptions { method, epsilon, compute: compute(Engine::Explicit, 1), ..Default::default() }
}

fn total(model: &Model, traces: &Traces) -> f64 {
    markovfit::score(model, traces, Default::default()).unwrap().iter().sum()
}

#[test]
fn every_kind_reaches_the_optimum_of_em_in_fewer_updates() {
    let mut updates = [0, 0];
    for case in cases() {
        let traces = case.traces(100, 15, 2);
        let [em, fast] = [Method::Em, Method::Accelerated]
            .map(|method| learn(&traces, &case.model, with(method, 1e-7)));
        let logs = Vec::from_iter(
            fast.history.iter().map(|own| own.log_likelihood).chain([fast.log_likelihood]),
        );
        assert!(logs.is_sorted_by(|a, b| b - a > -1e-8), "{}: {logs:?}", case.name);
        assert!((fast.log_likelihood - em.log_likelihood).abs() < 0.01, "{}: {logs:?}", case.name);
        assert_logs_close(&[total(&fast.model, &traces)], &[fast.log_likelihood], case.name);
        let zeros =
            numbers(&case.model).into_iter().zip(numbers(&fast.model)).filter(|pair| pair.0 == 0.0);
        assert!(
            case.model.kind() == Kind::Gaussian || zeros.into_iter().all(|pair| pair.1 == 0.0),
            "{}",
            case.name
        );
        updates = [updates[0] + em.history.len(), updates[1] + fast.history.len()];
    }
    assert!(5 * updates[1] < 3 * updates[0], "{updates:?}");
}

fn slow_problem(seed: u64) -> (Traces, Model) {
    let truth = random_model(&mut rng(seed), Kind::Hmm, 4, 6, 0.5);
    (
        simulate(&truth, 40, 60, seed).unwrap(),
        random_model(&mut rng(seed + 100), Kind::Hmm, 4, 6, 1.0),
    )
}

#[test]
fn the_default_passes_the_end_of_em_within_a_third_of_its_updates() {
    let (mut shares, mut lower) = (Vec::new(), 0);
    for (traces, start) in (0..30).map(slow_problem) {
        let [em, fast] =
            [Method::Em, Method::Auto].map(|method| learn(&traces, &start, with(method, 0.01)));
        let needed =
            fast.history.iter().position(|own| own.log_likelihood > em.log_likelihood - 1e-3);
        shares.push(needed.map_or(f64::INFINITY, |needed| needed as f64 / em.history.len() as f64));
        lower += usize::from(fast.log_likelihood < em.log_likelihood - 0.1);
    }
    shares.sort_by(f64::total_cmp);
    assert!(shares[15] < 1.0 / 3.0 && lower <= 3, "{lower} lower, {shares:?}");
}

#[test]
fn a_fit_that_is_cut_off_after_a_leap_is_no_worse_for_it() {
    let (traces, start) = slow_problem(3);
    let after = |count| {
        learn(
            &traces,
            &start,
            LearnOptions { iterations: Some(count), ..with(Method::Accelerated, 0.0) },
        )
    };
    let whole = after(60);
    for count in 1..60 {
        let fit = after(count);
        assert_eq!((fit.history.len(), fit.stopped), (count, Stopped::Iterations));
        assert!(fit.log_likelihood >= fit.history[count - 1].log_likelihood - 1e-8);
        assert_logs_close(
            &[fit.log_likelihood, total(&fit.model, &traces)],
            &[whole.history[count].log_likelihood; 2],
            "cut off",
        );
    }
}

#[test]
fn a_fixed_number_of_updates_is_textbook_em_by_default() {
    let (traces, start) = slow_problem(1);
    let [em, default] = [Method::Em, Method::Auto].map(|method| {
        learn(&traces, &start, LearnOptions { iterations: Some(20), ..with(method, 0.0) })
    });
    assert_eq!(em.model, default.model);
}

#[test]
fn leaps_keep_constraints_on_every_engine() {
    let (traces, start) = slow_problem(2);
    let fixed =
        ["transitions:0:1", "initial:2", "emissions:3"].map(|text| text.parse().unwrap()).to_vec();
    let constraints = Constraints { fixed, tied: vec![vec![0, 1]], pseudocount: 0.0 };
    let fits = ENGINES.map(|engine| {
        let (compute, constraints) = (compute(engine, 2), constraints.clone());
        learn(
            &traces,
            &start,
            LearnOptions {
                compute,
                constraints,
                iterations: Some(12),
                ..with(Method::Accelerated, 0.0)
            },
        )
    });
    let em = learn(
        &traces,
        &start,
        LearnOptions { constraints, iterations: Some(12), ..with(Method::Em, 0.0) },
    );
    for Fit { model, log_likelihood, .. } in &fits {
        let kept = |model: &Model| {
            (model.transitions().get(0, 1), model.initial()[2], model.emissions().dense_row(3))
        };
        assert_eq!(kept(model), kept(&start));
        assert_eq!(model.emissions().dense_row(0), model.emissions().dense_row(1));
        assert_close(&model.transitions().row_sums(), &[1.0; 4], "rows");
        assert!(
            (log_likelihood - fits[0].log_likelihood).abs() < 1e-5
                && *log_likelihood > em.log_likelihood
        );
    }
}

#[test]
fn counts_that_are_added_in_parts_give_the_same_leaps() {
    for case in cases().into_iter().filter(|case| case.model.kind() != Kind::Ctmc) {
        let (whole, options) = (case.traces(100, 15, 2), with(Method::Accelerated, 1e-4));
        let (most, rest) = whole.hold_out(0.3, 1).unwrap();
        let gather = |model: &Model| {
            let counts =
                |traces| markovfit::ExpectedCounts::new(model, traces, None, options.compute);
            let mut sum = counts(&rest)?;
            sum.add(&counts(&most)?).map(|()| sum)
        };
        let parted = markovfit::learn_from_counts(gather, &case.model, &options, &mut ()).unwrap();
        let local = learn(&whole, &case.model, options.clone());
        assert_close(&numbers(&parted.model), &numbers(&local.model), case.name);
    }
}

/// States of very unequal weight: random starts spend several on the largest, and miss a small one.
#[test]
fn splitting_and_merging_finds_what_restarts_miss() {
    const STATES: usize = 10;
    let weight = |state: usize| 0.6f64.powi(state as i32);
    let sum: f64 = (0..STATES).map(weight).sum();
    let steps = Matrix::from_fn(STATES, STATES, |i, j| {
        0.2 * weight(j) / sum + if i == j { 0.8 } else { 0.0 }
    });
    let emissions = Matrix::from_fn(STATES, STATES, |i, j| if i == j { 0.55 } else { 0.05 });
    let initial = (0..STATES).map(|state| weight(state) / sum).collect();
    let truth =
        Model::new(initial, steps, label_names(STATES), Observation::Emissions(emissions)).unwrap();
    let mut gain = 0.0;
    for seed in 0..4 {
        let traces = simulate(&truth, 100, 60, seed).unwrap();
        let [restarted, regrouped] = [Some(8), None].map(|restarts| {
            let search = Search {
                kind: Some(Kind::Hmm),
                states: Some(STATES..=STATES),
                restarts,
                seed,
                init: Init::Keep,
                ..Default::default()
            };
            markovfit::search(&traces, &search, &with(Method::Auto, 0.01), &mut ()).unwrap()
        });
        assert!(regrouped.log_likelihood >= restarted.log_likelihood.max(total(&truth, &traces)));
        assert_logs_close(
            &[total(&regrouped.model, &traces)],
            &[regrouped.log_likelihood],
            "regrouped",
        );
        gain += regrouped.log_likelihood - restarted.log_likelihood;
    }
    assert!(gain > 4.0, "{gain}");
}
