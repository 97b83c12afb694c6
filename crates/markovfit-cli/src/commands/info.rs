//! `markovfit info`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use markovfit::prism::Count;
use markovfit::{Kind, Named, Summary, Traces};
use serde_json::Value;

use crate::Outcome;
use crate::input::Table;
use crate::options::{Common, named};
use crate::report::{Report, number, peak_memory};

/// The readable form lists this many names; the JSON form lists all.
const LISTED: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// The model
    #[arg(required_unless_present = "traces")]
    model: Option<PathBuf>,
    /// Describe these traces instead
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    traces: Option<PathBuf>,
    /// The kind of model that the traces are for
    #[arg(long, requires = "traces", value_parser = named::<Kind>())]
    kind: Option<Kind>,
    #[command(flatten)]
    table: Table,
}

fn add_names(report: &mut Report, key: &str, names: &[String]) {
    let mut listed = Vec::from_iter(names.iter().take(LISTED).map(|name| format!("{name:?}")));
    listed.extend((names.len() > LISTED).then(|| format!("and {} more", names.len() - LISTED)));
    if !names.is_empty() {
        report.line(&key.replace('_', " "), listed.join(" "));
    }
    report.field(key, names);
}

fn describe(traces: &Traces) -> Report {
    let mut report = Report::about(traces);
    let longest = (0..traces.len()).map(|entry| traces.rows(entry).len()).max();
    report
        .add("traces", traces.counts().iter().sum::<u64>())
        .add("observations", traces.observations() as u64)
        .add("longest", longest);
    if !traces.columns().times.is_empty() {
        report
            .add("sampling", traces.sampling().map_or("unknown", Named::name))
            .unit(traces.clock().unit());
    }
    add_names(&mut report, "labels", traces.labels());
    add_names(&mut report, "actions", traces.columns().actions.numbering.names());
    report.field("peak_memory_bytes", peak_memory());
    report
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    if let Some(path) = &arguments.traces {
        return Ok(describe(&arguments.table.read(path, None, arguments.kind, common)?)
            .print(common.json)?);
    }
    let (loaded, _) = common.load(&arguments.model.expect("one of the two is required"))?;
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
    if kind == Kind::Mdp {
        add_count("choices", size.map(|size| size.choices));
    }
    report.add("parameters", parameters).unit(loaded.time_unit());
    add_names(&mut report, "labels", &labels);
    add_names(&mut report, "undefined_constants", &undefined_constants);
    report.field("engine", engine.map(Named::name)).field("seconds", begun.elapsed().as_secs_f64());
    Ok(report.print(common.json)?)
}
