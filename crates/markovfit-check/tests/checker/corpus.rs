//! Published values for models of the Quantitative Verification Benchmark Set.

use std::io::Write;
use std::path::PathBuf;

use markovfit_check::Answer;
use serde_json::Value;

use crate::kit::{Model, assert_near};

#[test]
fn every_published_value_is_reproduced() {
    let Some(data) = std::env::var_os("MARKOVFIT_DATA").map(PathBuf::from) else {
        // Unlike `eprintln!`, this is not captured for a passing test.
        let message = b"every_published_value_is_reproduced skipped: MARKOVFIT_DATA is not set\n";
        return std::io::stderr().write_all(message).unwrap();
    };
    let read = |name: &str| std::fs::read_to_string(data.join("qcomp").join(name)).unwrap();
    let cases: Vec<Value> = serde_json::from_str(&read("answers.json")).unwrap();
    assert!(!cases.is_empty());
    for case in &cases {
        let [file, constants] = ["file", "constants"].map(|key| case[key].as_str().unwrap());
        let model = Model::parse(&read(file), constants);
        for property in case["properties"].as_array().unwrap() {
            let formula = property["formula"].as_str().unwrap();
            let what = format!("{file} {constants} {formula}");
            let found = match (model.check(formula), property["over_initial_states"].as_str()) {
                (Ok(Answer::Number(value)), None) => value,
                (Ok(Answer::Range { maximum, .. }), Some("max")) => maximum,
                (Ok(Answer::Range { minimum, .. }), Some("min")) => minimum,
                (other, _) => panic!("{what}: {other:?}"),
            };
            let value = &property["value"];
            let expected = value.as_f64().or_else(|| value.as_str()?.parse().ok());
            assert_near(found, expected.unwrap(), &what);
        }
    }
}
