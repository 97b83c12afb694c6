//! `markovfit info`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use markovfit::prism::Count;
use markovfit::{Named, Summary};
use serde_json::Value;

use crate::Outcome;
use crate::options::Common;
use crate::report::{Report, number};

/// The readable form lists this many names; the JSON form lists all.
const LISTED: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// The model
    model: PathBuf,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let (loaded, _) = common.load(&arguments.model)?;
    let begun = Instant::now();
    let Summary { kind, size, parameters, labels, undefined_constants, engine } =
        loaded.summary(common.engine)?;
    let count = |count: Count| count.exact.map_or_else(|| number(count.rough), Value::from);
    let mut report = Report::default();
    report.add("kind", kind.name());
    let mut add_count = |key, value: Option<Count>| match value {
        Some(value) => _ = report.add(key, count(value)),
        None => _ = report.field(key, Value::Null),
    };
    add_count("states", size.map(|size| size.states));
    add_count("transitions", size.map(|size| size.transitions));
    add_count("initial_states", size.map(|size| size.initial_states));
    if kind == markovfit::Kind::Mdp {
        add_count("choices", size.map(|size| size.choices));
    }
    report.add("parameters", parameters);
    for (key, names) in [("labels", labels), ("undefined_constants", undefined_constants)] {
        let mut listed: Vec<String> =
            names.iter().take(LISTED).map(|name| format!("{name:?}")).collect();
        listed.extend((names.len() > LISTED).then(|| format!("and {} more", names.len() - LISTED)));
        if !names.is_empty() {
            report.line(&key.replace('_', " "), listed.join(" "));
        }
        report.field(key, names);
    }
    report.field("engine", engine.map(Named::name)).field("seconds", begun.elapsed().as_secs_f64());
    Ok(report.print(common.json)?)
}
