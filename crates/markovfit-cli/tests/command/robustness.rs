//! Kills, full disks and small memories.
#![cfg(target_os = "linux")]

use std::process::{Command, Output, Stdio};
use std::time::Duration;

use crate::scratch::Scratch;

/// Runs the command under a limit of `ulimit`. A write past the limit on files then fails, as on a full disk.
fn limited(scratch: &Scratch, limit: &str, arguments: &str) -> Output {
    let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" {arguments}");
    Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_markovfit")])
        .current_dir(scratch.path(""))
        .output()
        .unwrap()
}

#[track_caller]
fn assert_fails(output: Output, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(cause), "{message}");
}

#[test]
fn a_full_disk_keeps_the_earlier_output() {
    let scratch = Scratch::new();
    let files = || scratch.path("").read_dir().unwrap().count();
    for call in [
        "simulate server.json --count 99 --length 99 -o out",
        "learn server.txt --kind hmm --states 9 -i 2 -o out",
        "learn server.txt -m server.json --report out",
        "convert leader.prism --format drn -o out",
    ] {
        scratch.write("out", "earlier work");
        let before = files();
        assert_fails(limited(&scratch, "-f 1", call), "out: cannot write it");
        assert_eq!((scratch.read("out"), files()), ("earlier work".into(), before));
    }
    assert_fails(
        limited(&scratch, "-f 1", "score server.json server.txt --json > /dev/full"),
        "No space left",
    );
}

#[test]
fn a_job_past_the_memory_is_refused_with_its_size() {
    let scratch = Scratch::new();
    scratch.write(
        "huge.json",
        &scratch.read("server.json").replace("\"states\": 3", "\"states\": 1000000000000"),
    );
    scratch.write("huge.tra", "1000000000000 1\n0 0 1\n");
    scratch.write(
        "huge.drn",
        "@type: DTMC\n@parameters\n\n@reward_models\n\n@nr_states\n1000000000000\n@model\n",
    );
    for (call, cause) in [
        ("learn server.txt --kind hmm --states 1000000", "would need about"),
        ("learn server.txt --kind hmm --states 9000", "would need about"),
        ("learn server.txt --states 1000000", "would need about"),
        ("learn server.txt --states 3..1000000", "would need about"),
        ("info huge.json", "huge.json"),
        ("info huge.tra", "huge.tra"),
        ("info huge.drn", "huge.drn"),
    ] {
        assert_fails(limited(&scratch, "-v 1000000", call), cause);
    }
}

#[test]
fn a_killed_fit_resumes_to_the_end_of_an_unbroken_one() {
    let scratch = Scratch::new();
    scratch.json("simulate server.json --count 500 --length 100 -o t.txt");
    for job in ["-m server.json -e 0 -i 150", "--kind hmm --states 2..4 -e 0.5"] {
        let call = |more: &str| format!("learn t.txt {job} --method em {more}");
        let unbroken = scratch.json(&call("-o whole.json"));
        // A time limit leaves a checkpoint at once, and a kill only the last one that was due.
        scratch.json(&call("-t 0.02 -o m.json"));
        let (earlier, has_checkpoint) =
            (scratch.read("m.json"), scratch.path("m.json.checkpoint").exists());
        for milliseconds in [1, 10, 30] {
            let mut child =
                scratch.command(&call("-o m.json")).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(milliseconds));
            child.kill().unwrap();
            child.wait().unwrap();
            assert!([&earlier, &scratch.read("whole.json")].contains(&&scratch.read("m.json")));
        }
        let can_resume = scratch.path("m.json.checkpoint").exists();
        let resumed = scratch.json(&call("-o m.json"));
        assert!(has_checkpoint && (resumed["resumed"] == true) == can_resume, "{resumed}");
        assert_eq!(
            (&resumed["history"], scratch.read("m.json")),
            (&unbroken["history"], scratch.read("whole.json"))
        );
        assert!(!scratch.path("m.json.checkpoint").exists());
    }
}

#[test]
fn diagrams_that_are_replaced_give_their_memory_back() {
    let scratch = Scratch::new();
    let peak = |updates: usize| {
        let start = "learn server.txt --kind hmm --states 16 --restarts 1 --method accelerated";
        let fit = scratch.json(&format!("{start} -e 0 -i {updates} --threads 1 --engine symbolic"));
        fit["peak_memory_bytes"].as_f64().unwrap()
    };
    let (brief, long) = (peak(4), peak(40));
    assert!(long < 1.5 * brief, "{brief} bytes, and then {long}");
}
