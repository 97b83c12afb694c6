//! What properties mean: thresholds, nesting, initial states, and the ones that are refused.

use markovfit_check::Answer;
use markovfit_prism::ModelType;

use crate::kit::Model;

const LEAK: &str = "dtmc module m x : [0..2]; [] x=0 -> 1e-30 : (x'=1) + 1 : (x'=2); endmodule
                    rewards \"debt\" true : -1; endrewards";

#[test]
fn thresholds_of_0_and_1_are_exact() {
    let model = Model::parse(LEAK, "");
    for path in ["F x=2", "X x=2", "F<=3 x=2", "G x!=1", "G<=3 x!=1"] {
        model.assert_truth(&format!("P>=1 [{path}]"), false);
        model.assert_truth(&format!("P>0.999999999 [{path}]"), true);
    }
    model.assert_truth("S<1 [x=2] & S>0 [x=1] & P>=1 [F<=1 x>0] & P<=0 [F<1 x>0]", true);
    let timed = Model::parse(&LEAK.replace("dtmc", "ctmc"), "");
    timed.assert_truth("P>=1 [F x>0] & P<1 [F<=1e6 x>0] & P>0 [F<=1e-300 x=1]", true);
    timed.assert_value("P=? [x=1 U>0 x=0]", 0.0);
}

#[test]
fn a_threshold_holds_for_every_scheduler() {
    let model = Model::parse(
        "mdp module m x : [0..2];
         [] x=0 -> 0.3 : (x'=1) + 0.7 : (x'=2); [] x=0 -> 0.8 : (x'=1) + 0.2 : (x'=2); endmodule",
        "",
    );
    for (threshold, holds) in [
        (">=0.3", true),
        (">0.3", false),
        (">=0.6", false),
        ("<=0.8", true),
        ("<0.8", false),
        ("<0.4", false),
        ("max>=0.7", true),
    ] {
        model.assert_truth(&format!("P{threshold} [F x=1]"), holds);
    }
    model.assert_value("Pmin=? [X Pmax=? [F x=2] > 0.5]", 0.2);
    model.assert_value("Pmax=? [F x=1] - Pmin=? [F x=1]", 0.5);
    model.assert_refused("P=? [F x=1]", "min or max");
}

#[test]
fn initial_states_are_weighted_or_ranged_over() {
    let rows = [vec![vec![0.5, 0.5]], vec![vec![0.0, 1.0]]];
    let labels: [(&str, &[bool]); 2] = [("busy", &[true, false]), ("done", &[false, true])];
    let mut model = Model::of_rows(ModelType::Dtmc, &rows, &labels);
    let space = &mut model.explored.space;
    (space.initial, space.initial_weights) = (vec![0, 1], Some(vec![0.25, 0.75]));
    space.observed_labels = 2;
    model.assert_value("R{\"busy\"}=? [F \"done\"]", 0.5);
    model.assert_truth("P>0.6 [X \"done\"]", false);
    model.explored.space.initial_weights = None;
    let range = Answer::Range { minimum: 0.0, maximum: 2.0 };
    assert_eq!(model.check("T=? [F \"done\"]").unwrap(), range);
}

#[test]
fn unsuitable_properties_are_refused() {
    let model = Model::parse(LEAK, "");
    model.assert_refused("P=? [F \"absent\"]", "no label \"absent\"");
    model.assert_refused("R{\"cost\"}=? [S]", "it has \"debt\"");
    model.assert_refused("R=? [C<=2]", "not negative");
    model.assert_refused("P=? [F<=1.5 x=1]", "counts steps");
    model.assert_refused("P=? [X x=0] / P=? [X x=0]", "no value");
}
