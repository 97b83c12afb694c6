//! `markovfit check`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use markovfit::check::Answer;
use markovfit::{Checked, Observed, format};
use markovfit_report::rounded;
use serde_json::{Value, json};

use crate::Outcome;
use crate::input::Table;
use crate::options::Common;
use crate::report::{Report, number};

/// The digits that the guaranteed error leaves worth reading.
const DIGITS: usize = 7;

#[derive(Args)]
pub struct Arguments {
    /// The model
    model: PathBuf,
    /// A PRISM property such as 'P=? [F "done"]', or a file of them
    #[arg(required = true, value_name = "PROPERTY")]
    properties: Vec<String>,
    /// Also give what these traces say, where a property can be read off them
    #[arg(long, value_name = "FILE")]
    traces: Option<PathBuf>,
    #[command(flatten)]
    table: Table,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let constants = common.constants()?;
    let (loaded, _) = common.load_with(&arguments.model, &constants)?;
    let sources = format::property_sources(&arguments.properties)?;
    let read = |path: PathBuf| arguments.table.read(&path, Some(&loaded), None, common);
    let traces = arguments.traces.map(read).transpose()?;

    let begun = Instant::now();
    let mut report = traces.as_ref().map(Report::about).unwrap_or_default();
    report.unit(loaded.time_unit());
    let mut results = Vec::new();
    for Checked { property, answer, observed } in
        loaded.check(&sources, &constants, traces.as_ref())?
    {
        let mut result = json!({"property": property.text, "value": null});
        let mut text;
        match answer {
            Answer::Truth(holds) => (result["value"], text) = (holds.into(), holds.to_string()),
            Answer::Number(value) => {
                (result["value"], text) = (number(value), rounded(value, DIGITS))
            }
            Answer::Range { minimum, maximum } => {
                (result["minimum"], result["maximum"]) = (number(minimum), number(maximum));
                text = format!(
                    "{} to {} over the initial states",
                    rounded(minimum, DIGITS),
                    rounded(maximum, DIGITS)
                );
            }
        }
        if let Some(name) = &property.name {
            result["name"] = Value::from(&**name);
        }
        if traces.is_some() {
            result["observed"] = observed.map(|own| own.value).into();
            text = format!(
                "{text:10}  {}",
                observed.map_or("cannot be read off the traces".into(), in_words)
            );
        }
        if let Some(Observed { interval, traces, undecided, .. }) = observed {
            (result["interval"], result["traces"], result["undecided"]) =
                (json!(interval), traces.into(), undecided.into());
        }
        let one_line = Vec::from_iter(property.text.lines().map(str::trim)).join(" ");
        report.line(property.name.as_ref().unwrap_or(&one_line), text);
        results.push(result);
    }
    report.field("results", results).field("seconds", begun.elapsed().as_secs_f64());
    Ok(report.print(common.json)?)
}

fn in_words(Observed { value, interval, traces, undecided }: Observed) -> String {
    let [value, low, high] = [value, interval[0], interval[1]].map(|number| rounded(number, 3));
    let doubt = if undecided > 0 {
        format!(", of which {undecided} end too early to tell")
    } else {
        String::new()
    };
    format!("observed {value} (95% interval {low} to {high}) in {traces} traces{doubt}")
}
