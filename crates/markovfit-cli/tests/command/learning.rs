//! The commands when all goes well.

use serde_json::json;

use crate::scratch::{Scratch, assert_near};

#[test]
fn the_readme_example_fits_as_well_as_the_model_behind_it() {
    let scratch = Scratch::new();
    let fit = scratch.json("learn server.txt --kind hmm --states 3 -o learned.json");
    let truth = scratch.json("score server.json server.txt");
    assert_eq!(
        (&fit["stopped"], &fit["states"], &fit["engine"]),
        (&json!("converged"), &json!(3), &json!("explicit"))
    );
    assert!(fit["log_likelihood"].as_f64() > truth["log_likelihood"].as_f64());
    assert_near(
        &scratch.json("score learned.json server.txt")["log_likelihood"],
        fit["log_likelihood"].as_f64().unwrap(),
        1e-12,
    );
}

#[test]
fn cupaals_flags_give_cupaals_files() {
    let scratch = Scratch::new();
    scratch.json("convert server.json -o start.txt --format cupaal");
    let fit = scratch
        .json("learn -m start.txt -s server.txt -i 4 -e 0 -t 1000 -o learned.txt -r results.csv");
    assert_eq!((&fit["stopped"], &fit["iterations"]), (&json!("iterations"), &json!(4)));
    assert!(scratch.read("learned.txt").starts_with("states\nhealthy overloaded down\nlabels\n"));
    let results = scratch.read("results.csv");
    let rows: Vec<Vec<&str>> = results.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        rows[0],
        ["iteration", "iteration_milliseconds", "total_milliseconds", "log_likelihood"]
    );
    assert_eq!(
        (rows.len(), rows[4][0], rows[4][3]),
        (5, "4", fit["history"][3].to_string().as_str())
    );
}

#[test]
fn labels_alone_give_the_chain_of_their_counts() {
    let scratch = Scratch::new();
    scratch.write("traces.txt", "a a b\na b\n");
    scratch.json("learn traces.txt --states 2 -o chain.json");
    let info = scratch.json("info chain.json");
    let counts = ["kind", "states", "transitions", "initial_states", "parameters"]
        .map(|key| info[key].clone());
    assert_eq!(json!(counts), json!(["mc", 2, 3, 1, 1]));
    scratch.write("other.txt", "a b\nb a\n");
    let scores = scratch.json("score chain.json other.txt");
    assert_near(&scores["traces"][0], (2.0f64 / 3.0).ln(), 1e-12);
    assert_eq!((&scores["traces"][1], &scores["log_likelihood"]), (&json!("-inf"), &json!("-inf")));
}

#[test]
fn simulation_repeats_for_a_seed_in_either_format() {
    let scratch = Scratch::new();
    for (name, more) in [
        ("a", "--seed 1"),
        ("b", "--seed 1"),
        ("c", "--seed 2"),
        ("set", "--seed 1 --format jajapy"),
    ] {
        scratch.json(&format!("simulate server.json --count 50 --length 4 -o {name} {more}"));
    }
    assert!(scratch.read("a") == scratch.read("b") && scratch.read("a") != scratch.read("c"));
    assert_eq!(
        Vec::from_iter(scratch.read("a").lines().map(|line| line.split(' ').count())),
        [4; 50]
    );
    scratch.run("simulate server.json --count 50 --length 4 --seed 1").stdout(scratch.read("a"));
    let [plain, set] = ["a", "set"].map(|name| scratch.json(&format!("score server.json {name}")));
    assert_near(&set["log_likelihood"], plain["log_likelihood"].as_f64().unwrap(), 1e-12);
    assert_eq!(set["traces"].as_array().unwrap().len(), 50);
}

#[test]
fn only_diagram_engines_report_nodes() {
    let scratch = Scratch::new();
    for (engine, has_nodes) in [("explicit", false), ("hybrid", true), ("symbolic", true)] {
        let fit = scratch.json(&format!(
            "learn server.txt -m server.json --init shuffled -i 1 --engine {engine}"
        ));
        assert_eq!((&fit["engine"], fit["nodes"].is_u64()), (&json!(engine), has_nodes));
    }
}

#[test]
fn the_time_limit_keeps_the_model_reached() {
    let scratch = Scratch::new();
    let fit = scratch.json("learn server.txt -m server.json -e 0 --time 0.05 -o learned.json");
    assert_eq!(fit["stopped"], "time");
    assert_near(
        &scratch.json("score learned.json server.txt")["log_likelihood"],
        fit["log_likelihood"].as_f64().unwrap(),
        1e-12,
    );
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_keeps_the_model_reached() {
    use std::process::{Command, Stdio};

    let scratch = Scratch::new();
    let mut command =
        scratch.command("learn server.txt -m server.json -e 0 -o learned.json --json");
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    let catches_interrupts = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
    };
    while !catches_interrupts() {
        std::thread::yield_now();
    }
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let fit: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &fit["stopped"]), (Some(130), &json!("interrupted")));
    assert_near(
        &scratch.json("score learned.json server.txt")["log_likelihood"],
        fit["log_likelihood"].as_f64().unwrap(),
        1e-12,
    );
}

#[test]
fn the_leader_election_is_simulated_learned_and_checked() {
    let scratch = Scratch::new();
    scratch.json("simulate leader.prism --count 1000 --length 100 -o traces.txt");
    scratch.json("learn traces.txt -m leader.prism --init random -o learned.json");
    scratch.write("rounds.props", "R{\"init\"}=? [F \"elected\"]; R{\"rounds\"}=? [F \"elected\"]");
    let mean = scratch.read("traces.txt").matches("init").count() as f64 / 1000.0;
    for result in scratch.json("check learned.json rounds.props")["results"].as_array().unwrap() {
        assert_near(&result["value"], mean, 1e-3);
    }
    assert!((mean - 1.8).abs() < 0.12, "{mean}");
}

#[test]
fn a_program_is_described_by_either_builder_or_as_a_template() {
    let scratch = Scratch::new();
    for engine in ["explicit", "symbolic"] {
        let info = scratch.json(&format!("info leader.prism --engine {engine}"));
        assert_eq!(
            json!([info["states"], info["transitions"], info["engine"]]),
            json!([110, 136, engine])
        );
    }
    scratch.write(
        "t.prism",
        "mdp const double p; module m x:bool; [] !x -> p:(x'=true) + 1-p:true; endmodule",
    );
    assert_eq!(scratch.json("info t.prism")["undefined_constants"], json!(["p"]));
    assert_eq!(scratch.json("info t.prism --const p=0.5")["choices"], 2);
    assert!(scratch.failure("info t.prism --const p=0.5,q=1", 1).contains("no such constant"));
}

#[test]
fn a_range_of_sizes_gives_a_table_with_held_out_scores() {
    let fit = Scratch::new().json("learn server.txt --kind hmm --states 2..4 --holdout 0.25");
    assert_eq!((&fit["states"], &fit["sizes"][1]["held_out"]), (&json!(3), &fit["held_out"]));
    assert!(
        fit["sizes"][0]["bic"].as_f64() > fit["sizes"][1]["bic"].as_f64()
            && fit["starts"].as_u64() >= Some(12)
    );
}

#[test]
fn decoding_and_predicting_name_states_and_labels() {
    let scratch = Scratch::new();
    scratch.write("t.txt", "ok error error\nok\n");
    assert_eq!(scratch.json("decode server.json t.txt")["paths"], json!([[0, 2, 2], [0]]));
    let next = &scratch.json("predict server.json t.txt")["predictions"][1];
    assert_near(&next["labels"]["ok"], 0.92 * 0.95 + 0.07 * 0.15, 1e-12);
}

#[test]
fn the_columns_of_a_table_choose_the_kind() {
    let scratch = Scratch::new();
    scratch.write("actions.csv", "action,label\ngo,a\ngo,b\n,a\n");
    assert_eq!(scratch.json("learn actions.csv")["kind"], "mdp");
    scratch.write("timed.csv", "time,label\n0,a\n2,b\n3,a\n9,b\n");
    assert!(scratch.failure("learn timed.csv", 1).contains("--sampling"));
    scratch.json("learn timed.csv --sampling jumps --states 2 -o rates.json");
    scratch.write("p.props", "T=? [F \"b\"]");
    assert_near(&scratch.json("check rates.json p.props")["results"][0]["value"], 4.0, 1e-9);
    scratch.write("counts.csv", "n\n1\n2\n6\n");
    assert!(scratch.failure("learn counts.csv", 1).contains("--kind"));
    scratch.json("learn counts.csv --kind poisson --states 1 -o counts.json");
    assert_near(
        &scratch.json("predict counts.json counts.csv")["predictions"][0]["means"]["n"],
        3.0,
        1e-12,
    );
}
