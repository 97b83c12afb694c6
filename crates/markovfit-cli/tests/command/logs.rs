//! From an event log to an answer.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::scratch::{Scratch, assert_near};

fn values(checked: &Value, key: &str) -> Vec<f64> {
    checked["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result[key].as_f64().unwrap())
        .collect()
}

/// Writes properties that ask for the label within each of the times.
fn ask(scratch: &Scratch, label: &str, times: &[f64]) {
    scratch.write(
        "asked.props",
        &String::from_iter(times.iter().map(|time| format!("P=? [F<={time} \"{label}\"];\n"))),
    );
}

#[test]
fn the_helpdesk_log_gives_its_observed_shares() {
    let Some(data) = std::env::var_os("MARKOVFIT_DATA") else { return };
    let scratch = Scratch::new();
    std::fs::copy(std::path::Path::new(&data).join("real/helpdesk.csv"), scratch.path("log.csv"))
        .unwrap();
    scratch.json("learn log.csv --kind ctmc --time-unit days -o m.json");
    ask(&scratch, "6", &[1.0 / 24.0, 1.0, 7.0, 30.0]);
    let checked = scratch.json("check m.json asked.props --traces log.csv");
    for (k, share) in [0.141, 0.352, 0.634, 0.938].into_iter().enumerate() {
        assert!((values(&checked, "value")[k] - share).abs() < 0.03, "{checked}");
        assert!((values(&checked, "observed")[k] - share).abs() < 0.001, "{checked}");
    }
}

#[test]
fn activities_get_hidden_states_and_the_model_remembers_its_unit() {
    let scratch = Scratch::new();
    let fit = scratch.json("learn tickets.csv --time-unit days -o days.json");
    assert!(fit["kind"] == "ctmc" && fit["states"].as_u64() > Some(7), "{fit}");
    assert_eq!(
        fit["columns"],
        json!({"trace": "case", "time": "timestamp", "observed": ["activity"]})
    );
    ask(&scratch, "closed", &[1.0, 3.0]);
    let days = scratch.json("check days.json asked.props --traces tickets.csv");
    for (model, observed) in values(&days, "value").into_iter().zip(values(&days, "observed")) {
        assert!((model - observed).abs() < 0.05, "{days}");
    }
    ask(&scratch, "closed", &[24.0, 72.0]);
    let hours = scratch.json("check days.json asked.props --traces tickets.csv --time-unit hours");
    assert_eq!(values(&hours, "observed"), values(&days, "observed"));
    assert_near(&hours["results"][1]["value"], values(&days, "value")[1], 1e-6);
    assert_near(
        &scratch.json("score days.json tickets.csv")["log_likelihood"],
        fit["log_likelihood"].as_f64().unwrap(),
        1e-9,
    );
}

#[test]
fn a_trace_that_ends_too_early_widens_the_observed_interval() {
    let scratch = Scratch::new();
    scratch.write("t.txt", &"a a b\na a a\na b\na\n".repeat(100));
    scratch.json("learn t.txt --states 2 -o m.json");
    ask(&scratch, "b", &[2.0]);
    let result = &scratch.json("check m.json asked.props --traces t.txt")["results"][0];
    assert_eq!(
        [&result["observed"], &result["traces"], &result["undecided"]],
        [&json!(0.5), &json!(400), &json!(100)]
    );
    // Wilson's bounds for 200 and for 300 of 400.
    assert_near(&result["interval"][0], 0.45124, 1e-4);
    assert_near(&result["interval"][1], 0.78992, 1e-4);
}

#[test]
fn traces_come_from_standard_input() {
    let scratch = Scratch::new();
    let log = Stdio::from(std::fs::File::open(scratch.path("tickets.csv")).unwrap());
    let output = scratch.command("info --traces - --json").stdin(log).output().unwrap();
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(summary["traces"] == 400 && summary["columns"]["time"] == "timestamp", "{summary}");
}

#[test]
fn a_mistyped_name_gets_a_suggestion() {
    let scratch = Scratch::new();
    scratch.write("typo.txt", "ok eror\n");
    ask(&scratch, "elcted", &[1.0]);
    for (call, meant) in [
        ("score server.json typo.txt", "error"),
        ("check leader.prism asked.props", "elected"),
        ("info epidemic.prism --const contakt=1", "contact"),
        ("learn tickets.csv --time-column timestmp", "timestamp"),
    ] {
        let message = scratch.failure(call, 1);
        assert!(
            message.split_once("did you mean").is_some_and(|(_, rest)| rest.contains(meant)),
            "{message}"
        );
    }
}

#[test]
fn every_command_has_examples_and_completions() {
    let scratch = Scratch::new();
    let text = |call: &str| {
        String::from_utf8(scratch.run(call).success().get_output().stdout.clone()).unwrap()
    };
    for name in
        ["learn", "estimate", "score", "decode", "predict", "simulate", "check", "info", "convert"]
    {
        assert!(
            text(&format!("{name} --help")).contains(&format!("  markovfit {name} ")),
            "{name}"
        );
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(text(&format!("completions {shell}")).contains("time-unit"), "{shell}");
    }
}

#[test]
fn odd_labels_stay_text_and_survive_every_format() {
    let scratch = Scratch::new();
    scratch.write(
        "odd.csv",
        "trace,label\n1,</script>\n1,\"a\"\"b\"\n1,=1+1\n1,x\\y // z\n1,</script>\n",
    );
    let labels = json!(["</script>", "a\"b", "=1+1", "x\\y // z"]);
    scratch.json("learn odd.csv --states 4 -o m.json --report m.html");
    let page = scratch.read("m.html");
    assert!(page.contains("&lt;/script&gt;") && !page.contains("script>"));
    scratch.json("simulate m.json --count 1 --length 5 -o again.csv");
    assert_eq!(scratch.read("again.csv"), scratch.read("odd.csv").replace("=1", "'=1"));
    assert_eq!(scratch.json("score m.json again.csv")["log_likelihood"], 0.0);
    assert_eq!(scratch.json("info m.json")["labels"], labels);
    for name in ["m.prism", "m.drn", "m.umb", "m.tra"] {
        scratch.run(&format!("convert m.json -o {name}")).success();
        assert_eq!(scratch.json(&format!("score {name} odd.csv"))["log_likelihood"], 0.0, "{name}");
    }
    scratch.json("convert m.json -o m.dot");
    let graph = scratch.read("m.dot");
    assert!(graph.contains("a&quot;b") && graph.contains(r"x\\y"), "{graph}");
}
