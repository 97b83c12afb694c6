//! Estimates that depend on a state which earlier rows have all but ruled out.

use std::fmt::Write;

use markovfit::format::TableOptions;
use markovfit::{Engine, EstimateOptions, Kind, Sampling, Traces};

use crate::dense_likelihood::program;
use crate::kit::compute;
use crate::tables::read;

/// One trace of `seen`, as runs of one value, with rows `gap` apart if they are timed.
fn runs(runs: &[(u8, usize)], timing: Option<(Sampling, f64)>) -> Traces {
    let mut text = String::from(if timing.is_some() { "time,seen\n" } else { "seen\n" });
    let values = runs.iter().flat_map(|&(value, count)| std::iter::repeat_n(value, count));
    for (row, value) in values.enumerate() {
        let time = timing.map_or(String::new(), |(_, gap)| format!("{},", row as f64 * gap));
        writeln!(text, "{time}{value}").unwrap();
    }
    let (observe, sampling) = (vec!["seen".into()], timing.map(|timing| timing.0));
    read(&text, &TableOptions { observe, sampling, kind: Some(Kind::Chain), ..Default::default() })
        .unwrap()
}

fn assert_maximum(text: &str, traces: &Traces, engines: &[Engine], value: f64, height: f64) {
    for &engine in engines {
        let options = EstimateOptions { compute: compute(engine, 1), ..Default::default() };
        let estimate = markovfit::estimate(&program(text, ""), traces, &options, &mut ()).unwrap();
        let found = (estimate.parameters[0].value, estimate.log_likelihood);
        assert!(
            (found.0 / value - 1.0).abs() < 2e-3 && (found.1 - height).abs() < 1e-5,
            "{found:?} on {engine}, against {value} and {height}"
        );
    }
}

const ALL: [Engine; 3] = [Engine::Explicit, Engine::Hybrid, Engine::Symbolic];

/// Of the second of two modes, in which a quarter of the rows show 1.
fn second_mode(ones: usize) -> f64 {
    0.5f64.ln() + ones as f64 * (0.25f64.ln() + 3.0 * 0.75f64.ln())
}

#[test]
fn a_mode_below_the_range_of_floats_comes_back() {
    let text = "dtmc const double p; module m second : bool; seen : [0..1];
        [] !second -> 0.9999 : (seen'=1) + 0.0001 : (seen'=0);
        [] second -> p : (seen'=1) + 1-p : (seen'=0); endmodule init seen = 0 endinit";
    let traces = runs(&[(0, 1), (1, 600), (0, 1800)], None);
    assert_maximum(text, &traces, &ALL, 0.25, second_mode(600));
}

#[test]
fn a_stay_that_is_far_too_long_for_the_only_state_that_can_end_it_counts() {
    let text = "ctmc const double r; module m second : bool; seen : [0..2];
        [] !second -> r : (seen'=0);
        [] second -> 1000 + r : (seen'=1); endmodule init seen = 0 endinit";
    // Before it, only the first mode makes 10 jumps in 10 units of time.
    let options = TableOptions {
        observe: vec!["seen".into()],
        sampling: Some(Sampling::Jumps),
        kind: Some(Kind::Chain),
        ..Default::default()
    };
    let first = String::from_iter((0..=10).map(|time| format!("a,{time},0\n")));
    let traces = read(&format!("trace,time,seen\n{first}b,0,0\nb,1,1\n"), &options).unwrap();
    let height = |r: f64| 0.25f64.ln() + 10.0 * (r.ln() - r) + (1000.0 + r).ln() - 1000.0 - r;
    let best = (0..9).fold(1.0, |r, _| 10.0 / (11.0 - 1.0 / (1000.0 + r)));
    assert_maximum(text, &traces, &ALL, best, height(best));
}

/// Enough states for improbable ones to be cut off. Snapshots 3 apart are independent to 10^-13.
fn padded(first_mode: &str) -> String {
    format!(
        "ctmc const double r; module m second : bool; seen : [0..1]; pad : [1..20];
         {first_mode} [] second & seen = 0 -> r : (seen'=1);
         [] second & seen = 1 -> 10 : (seen'=0); endmodule init seen = 0 endinit"
    )
}

#[test]
fn a_mode_that_was_cut_off_between_snapshots_comes_back() {
    let traces = runs(&[(0, 1), (1, 40), (0, 120)], Some((Sampling::Snapshots, 3.0)));
    let likely =
        "[] !second & seen = 0 -> 10 : (seen'=1); [] !second & seen = 1 -> 0.5 : (seen'=0);";
    // In this one the first mode cannot explain the later rows at all.
    let absorbing = "[] !second & seen = 0 -> 10 : (seen'=1);";
    for first_mode in [likely, absorbing] {
        assert_maximum(&padded(first_mode), &traces, &ALL[..2], 10.0 / 3.0, second_mode(40));
    }
}

#[test]
fn a_mode_among_very_many_states_comes_back_when_the_search_stops_at_its_loss() {
    let text = "dtmc const double p; module m second : bool; seen : [0..1]; pad : [1..600];
        [] !second -> 0.9999 : (seen'=1) + 0.0001 : (seen'=0);
        [] second -> p : (seen'=1) + 1-p : (seen'=0); endmodule init seen = 0 endinit";
    let traces = runs(&[(0, 1), (1, 600), (0, 1800)], None);
    assert_maximum(text, &traces, &[Engine::Explicit], 0.25, second_mode(600));
}
