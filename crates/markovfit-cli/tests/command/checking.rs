//! `markovfit check`.

use serde_json::json;

use crate::scratch::{Scratch, assert_near};

const COIN: &str = "dtmc const double p; module coin heads : bool;
                    [] !heads -> p : (heads'=true) + 1-p : true; endmodule";

fn with_coin() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("coin.prism", COIN);
    scratch
}

#[test]
fn formulas_and_files_are_answered_in_order() {
    let scratch = with_coin();
    scratch.write("coin.props", "const k;\n\"soon\": P=? [F<=k heads];\nP>=1 [F heads];\n");
    let call = "check coin.prism T=?[F(heads)] coin.props T=?[F(false)] --const p=0.25,k=2";
    let expected = json!([
        {"property": "T=?[F(heads)]", "value": 4.0},
        {"property": "P=? [F<=k heads]", "value": 0.4375, "name": "soon"},
        {"property": "P>=1 [F heads]", "value": true},
        {"property": "T=?[F(false)]", "value": "inf"},
    ]);
    assert_eq!(scratch.json(call)["results"], expected);
    let text = "soon            0.5555556\nP>=1 [F heads]  true\n";
    scratch.run("check coin.prism coin.props --const p=0.33333333333,k=2").success().stdout(text);
}

#[test]
fn an_init_block_gives_a_range() {
    let scratch = Scratch::new();
    scratch.write("any.prism", &format!("{COIN} init true endinit"));
    let result = &scratch.json("check any.prism T=?[F(heads)] --const p=0.5")["results"][0];
    let expected =
        json!({"property": "T=?[F(heads)]", "value": null, "minimum": 0.0, "maximum": 2.0});
    assert_eq!(*result, expected);
}

#[test]
fn a_learned_model_has_its_labels_as_rewards() {
    let scratch = Scratch::new();
    scratch.write("tries.txt", "try try try done\ntry done\nwait try try done\n");
    scratch.json("learn tries.txt --kind mc -o learned.json");
    let results = scratch.json(r#"check learned.json R{"try"}=?[F"done"] T=?[F"done"]"#);
    assert_near(&results["results"][0]["value"], 2.0, 1e-6);
    assert_near(&results["results"][1]["value"], 7.0 / 3.0, 1e-6);
}

#[test]
fn an_hmm_is_checked_on_what_it_emits() {
    let results = Scratch::new().json(r#"check server.json P=?[X"error"]"#);
    assert_near(&results["results"][0]["value"], 0.92 * 0.01 + 0.07 * 0.1 + 0.01 * 0.95, 1e-6);
}

#[test]
fn faults_name_the_property() {
    let scratch = with_coin();
    for (arguments, status, cause) in [
        (r#"P=?[X(heads)] P=?[F"tails"]"#, 1, "property 2, line 1: the model has no label"),
        ("absent.props", 1, "absent.props: cannot read"),
        ("P=?[X(heads)] --const q=1", 1, "no such constant"),
        ("--json", 2, "PROPERTY"),
    ] {
        let message =
            scratch.failure(&format!("check coin.prism --const p=0.5 {arguments}"), status);
        assert!(message.contains(cause), "{message}");
    }
}
