//! Public models against their published counts.

use std::path::PathBuf;

use markovfit_prism::{Program, Source};
use serde_json::Value;

fn folder() -> Option<PathBuf> {
    let folder = std::env::var_os("MARKOVFIT_DATA").map(|data| PathBuf::from(data).join("qcomp"));
    if folder.is_none() {
        std::io::Write::write_all(
            &mut std::io::stderr(),
            b"corpus test skipped: MARKOVFIT_DATA is not set\n",
        )
        .unwrap();
    }
    folder
}

/// The entries of a list of answers, each with its program.
fn entries(list: &str) -> Vec<(Value, Program)> {
    let Some(folder) = folder() else { return Vec::new() };
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let with_program = |entry: Value| {
        let (file, constants) =
            (entry["file"].as_str().unwrap(), entry["constants"].as_str().unwrap());
        let program = Program::parse(Source::new(file, read(file)), &constants.parse().unwrap());
        (entry, program.unwrap_or_else(|error| panic!("{error}")))
    };
    serde_json::from_str::<Vec<Value>>(&read(list)).unwrap().into_iter().map(with_program).collect()
}

fn check_counts(entry: &Value, counts: [u64; 4]) {
    for (key, count) in
        ["states", "transitions", "choices", "initial_states"].into_iter().zip(counts)
    {
        assert_eq!(
            entry[key].as_u64().unwrap_or(count),
            count,
            "{key} of {} {}",
            entry["file"],
            entry["constants"]
        );
    }
}

#[test]
fn the_explicit_builder_gives_every_count() {
    for (entry, program) in entries("answers.json") {
        let space = program.explore().unwrap_or_else(|error| panic!("{error}")).space;
        check_counts(
            &entry,
            [space.states(), space.targets.len(), space.choices(), space.initial.len()]
                .map(|count| count as u64),
        );
    }
}
