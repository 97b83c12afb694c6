//! Inputs on which scaled arithmetic, or the peers, go wrong.

use std::path::Path;

use markovfit::{Model, Traces};
use serde_json::{Value, from_value};

use crate::kit::*;
use crate::oracles::{Tables, check, in_logarithms};

#[test]
fn the_recorded_cases_have_their_known_answers() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/library/cases");
    let cases: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for (name, case) in cases.as_object().unwrap() {
        let model = read_model(&folder.join(format!("{name}.model.txt"))).unwrap();
        let traces = read_traces(&folder.join(format!("{name}.traces.txt"))).unwrap();
        let after = |key: &str| case["after_one_update"][key].clone();
        let expected = Tables {
            initial: from_value(after("initial")).unwrap(),
            transitions: from_value(after("transitions")).unwrap(),
            emissions: from_value(after("emissions_by_state")).unwrap(),
        };
        for engine in ENGINES {
            let (context, compute) = (format!("{name}, {engine}"), compute(engine, 1));
            let fit = updates(&traces, &model, compute, 1);
            let scored = markovfit::score(&model, &traces, compute).unwrap().iter().sum();
            assert_close(
                &[fit.history[0].log_likelihood, scored],
                &[case["log_likelihood"].as_f64().unwrap(); 2],
                &context,
            );
            expected.assert_equals(&fit.model, &context);
        }
    }
}

fn runs(parts: &[(&'static str, usize)]) -> Vec<&'static str> {
    parts.iter().flat_map(|&(label, count)| vec![label; count]).collect()
}

fn check_all(model: &Model, sequences: &[Vec<&str>], context: &str) {
    let traces = Traces::from_sequences(sequences).unwrap();
    check(in_logarithms, model, &traces, ENGINES.map(|engine| compute(engine, 2)), context);
}

#[test]
fn a_path_that_both_passes_would_lose_is_found() {
    // Either end favours the first state by 10^400, and the middle the second by a little more.
    for (rare, steps) in [(1e-10, 40), (0.1, 420)] {
        let model = hmm(
            &[0.5, 0.5],
            &[&[1.0, 0.0], &[0.0, 1.0]],
            &[&[1.0 - rare, rare], &[rare, 1.0 - rare]],
        );
        let trace = runs(&[("a", steps), ("b", 2 * steps + 2), ("a", steps)]);
        let other = [vec!["a"], trace.clone()].concat();
        check_all(&model, &[trace, other, runs(&[("a", 3), ("b", 2)])], &format!("{steps} steps"));
    }
}

#[test]
fn one_hard_trace_among_many_easy_ones_counts_once() {
    let model =
        hmm(&[1.0, 0.0], &[&[0.9, 0.1], &[0.0, 1.0]], &[&[1.0 - 1e-9, 1e-9], &[1e-9, 1.0 - 1e-9]]);
    let easy = (1..400usize)
        .map(|k| runs(&[("a", k % 20 + 1), ("b", 1), ("a", k / 200), ("b", k / 20 + 30)]));
    check_all(
        &model,
        &Vec::from_iter(easy.chain([runs(&[("a", 2), ("b", 50), ("a", 60)])])),
        "mixed",
    );
}

#[test]
fn the_smallest_probabilities_still_count() {
    for tiny in [1e-200, 1e-305, 5e-324] {
        let model = hmm(
            &[1.0, 0.0],
            &[&[1.0, tiny], &[tiny, 1.0]],
            &[&[1.0, 0.0, tiny], &[0.0, 1.0, tiny]],
        );
        check_all(&model, &[vec!["a", "b", "c", "a", "b"], vec!["a", "a"]], &format!("{tiny:e}"));
    }
}

#[test]
fn an_unreachable_state_that_fits_better_gets_no_evidence() {
    let model = hmm(&[1.0, 0.0], &[&[1.0, 0.0], &[0.25, 0.75]], &[&[0.9, 0.1], &[0.01, 0.99]]);
    for steps in [5, 100, 1000] {
        check_all(&model, &[runs(&[("a", 1), ("b", steps)])], &format!("{steps} steps"));
    }
}

#[test]
fn an_impossible_trace_scores_minus_infinity_and_cannot_be_learned() {
    let model = hmm(&[1.0, 0.0], &[&[0.5, 0.5], &[0.0, 1.0]], &[&[1.0, 0.0], &[0.0, 1.0]]);
    for steps in [2, 900] {
        let traces =
            Traces::from_sequences([runs(&[("a", 2)]), runs(&[("a", 1), ("b", steps), ("a", 1)])])
                .unwrap();
        for engine in ENGINES {
            let compute = compute(engine, 1);
            let logs = markovfit::score(&model, &traces, compute).unwrap();
            assert_close(&logs, &[0.5f64.ln(), f64::NEG_INFINITY], "scores");
            let options = markovfit::LearnOptions { compute, ..Default::default() };
            let message =
                markovfit::learn(&traces, &model, &options, &mut ()).unwrap_err().to_string();
            assert!(
                message.starts_with("trace 2:") && message.contains(&format!("step {}", steps + 2)),
                "{message}"
            );
        }
    }
}
