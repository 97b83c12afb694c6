//! The leader election workloads against their recorded histories.

use markovfit::LearnOptions;
use serde_json::Value;

use crate::kit::*;

#[test]
fn every_engine_repeats_every_recorded_history() {
    let Some(folder) = public_data().map(|data| data.join("leader_sync")) else { return };
    let starts = tempfile::tempdir().unwrap();
    let script = std::process::Command::new("python3")
        .arg(folder.join("hypotheses.py"))
        .arg(starts.path())
        .status();
    assert!(script.unwrap().success());
    let reference: Value =
        serde_json::from_slice(&std::fs::read(folder.join("reference.json")).unwrap()).unwrap();
    for (name, workload) in reference.as_object().unwrap() {
        for init in ["random", "shuffled"] {
            let start = read_model(&starts.path().join(format!("{name}.{init}.txt"))).unwrap();
            for (length, run) in workload["runs"].as_object().unwrap() {
                let traces = read_traces(&folder.join(format!("{name}.{length}.txt"))).unwrap();
                let expected: Vec<f64> = serde_json::from_value(run[init].clone()).unwrap();
                for engine in ENGINES {
                    let options = LearnOptions {
                        compute: compute(engine, 1),
                        method: markovfit::Method::Em,
                        ..Default::default()
                    };
                    let fit = markovfit::learn(&traces, &start, &options, &mut ()).unwrap();
                    let history =
                        Vec::from_iter(fit.history.iter().map(|update| update.log_likelihood));
                    assert_close(&history, &expected, &format!("{name} {length} {init} {engine}"));
                }
            }
        }
    }
}
