//! Bad input, wrong calls and failing output.

use crate::scratch::Scratch;

#[test]
fn bad_input_is_named_and_leaves_the_output_alone() {
    let scratch = Scratch::new();
    let model = scratch.read("server.json");
    scratch.write("unknown.txt", "ok ok\n\nok fine\n");
    scratch.write("impossible.txt", "ok\nok error\n");
    scratch.write("empty.txt", "\n");
    scratch.write(
        "never-fails.json",
        &model.replace("0.92, 0.07, 0.01", "1, 0, 0").replace("0.04, 0.01", "0.05, 0"),
    );
    scratch.write("row.json", &model.replace("0.92", "0.5"));
    scratch.write("cut.json", &model[..model.find("0.75").unwrap()]);
    for (input, message) in [
        ("unknown.txt -m server.json", "unknown.txt, line 3: unknown label \"fine\" at step 2"),
        (
            "impossible.txt -m never-fails.json",
            "impossible.txt, line 2: the model cannot produce this trace: at step 2",
        ),
        ("server.txt -m row.json", "row.json, line 10: the transitions from state 0 sum to 0.58"),
        ("server.txt -m cut.json", "cut.json, line 11: the file ends"),
        ("empty.txt", "empty.txt: it holds no traces"),
        ("absent.txt", "absent.txt: cannot read it"),
        ("server.txt --states 2", "each of the 3 labels"),
        ("server.txt --kind hmm --states 1000000", "limit"),
    ] {
        scratch.write("out.json", "earlier work");
        let found = scratch.failure(&format!("learn {input} -o out.json"), 1);
        assert!(found.contains(message), "{found}");
        assert_eq!(scratch.read("out.json"), "earlier work");
    }
}

#[test]
fn wrong_calls_end_with_status_2() {
    let scratch = Scratch::new();
    let traces = scratch.read("server.txt");
    for call in [
        "learn",
        "learn server.txt -s server.txt",
        "learn server.txt -m server.json --states 3",
        "learn server.txt --epsilon=-1",
        "learn server.txt --threads 0",
        "learn server.txt --engine fast",
        "learn server.txt -o ./server.txt",
        "learn server.txt -m leader.prism -o leader.prism",
        "learn server.txt -o same -r same",
        "simulate server.json --count 1",
    ] {
        assert!(scratch.failure(call, 2).starts_with("error: "), "{call}");
    }
    assert_eq!(scratch.read("server.txt"), traces);
}

#[test]
fn an_output_that_cannot_be_written_fails_before_learning() {
    // With `-e 0` learning would never end.
    assert!(
        Scratch::new()
            .failure("learn server.txt -e 0 -o no/folder.json", 1)
            .contains("no/folder.json: cannot write it")
    );
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let scratch = Scratch::new();
    scratch.write("private.json", "");
    std::fs::set_permissions(scratch.path("private.json"), PermissionsExt::from_mode(0o600))
        .unwrap();
    symlink("private.json", scratch.path("link.json")).unwrap();
    scratch.json("convert server.json -o link.json");
    assert!(
        scratch.path("link.json").is_symlink()
            && scratch.read("private.json").contains("overloaded")
    );
    assert_eq!(
        scratch.path("private.json").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let scratch = Scratch::new();
    let output = scratch
        .command("simulate server.json --count 9 --length 9")
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
