//! Public models against their published counts.

use std::path::PathBuf;

use markovfit_prism::{Program, Size, Source};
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
pub fn entries(list: &str) -> Vec<(Value, Program)> {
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

fn check_counts(entry: &Value, size: Size) {
    let Size { states, transitions, choices, initial_states } = size;
    let counts = [
        ("states", states),
        ("transitions", transitions),
        ("choices", choices),
        ("initial_states", initial_states),
    ];
    for (key, count) in counts.into_iter().filter(|(key, _)| entry[key].is_u64()) {
        assert_eq!(
            count.exact,
            entry[key].as_u64(),
            "{key} of {} {}",
            entry["file"],
            entry["constants"]
        );
    }
}

#[test]
fn both_builders_give_every_count() {
    for (entry, program) in entries("answers.json") {
        check_counts(&entry, program.explore().unwrap().space.size());
        check_counts(&entry, program.symbolic_size().unwrap());
    }
}

#[test]
fn the_symbolic_builder_counts_the_large_models() {
    for (entry, program) in entries("large.json") {
        check_counts(&entry, program.symbolic_size().unwrap());
    }
}
