//! `markovfit check`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use markovfit::check::{Answer, Checker};
use markovfit::format;
use markovfit::prism::{Property, Source};
use serde_json::{Value, json};

use crate::Outcome;
use crate::options::Common;
use crate::report::{Report, number};

const PROPERTY_EXTENSIONS: [&str; 3] = ["props", "pctl", "csl"];

#[derive(Args)]
pub struct Arguments {
    /// The model
    model: PathBuf,
    /// A PRISM property such as 'P=? [F "done"]', or a file of them
    #[arg(required = true, value_name = "PROPERTY")]
    properties: Vec<String>,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let constants = common.constants()?;
    let (loaded, _) = format::read_model(&arguments.model, &constants)?;
    // A slip in a property should show before the states are listed, which can take long.
    let mut properties = Vec::new();
    for (place, argument) in (1..).zip(&arguments.properties) {
        properties.extend(Property::parse(
            &source(argument, place)?,
            loaded.program(),
            &constants,
        )?);
    }
    constants.check_all_declared()?;
    let model = loaded.into_explored()?;

    let begun = Instant::now();
    let checker = Checker::new(&model);
    let mut report = Report::default();
    let mut results = Vec::new();
    for property in &properties {
        let mut result = json!({"property": property.text, "value": null});
        let text;
        match checker.check(property)? {
            Answer::Truth(holds) => (result["value"], text) = (holds.into(), holds.to_string()),
            Answer::Number(value) => (result["value"], text) = (number(value), rounded(value)),
            Answer::Range { minimum, maximum } => {
                (result["minimum"], result["maximum"]) = (number(minimum), number(maximum));
                text =
                    format!("{} to {} over the initial states", rounded(minimum), rounded(maximum));
            }
        }
        if let Some(name) = &property.name {
            result["name"] = Value::from(&**name);
        }
        let one_line = Vec::from_iter(property.text.lines().map(str::trim)).join(" ");
        report.line(property.name.as_ref().unwrap_or(&one_line), text);
        results.push(result);
    }
    report.field("results", results).field("seconds", begun.elapsed().as_secs_f64());
    Ok(report.print(common.json)?)
}

/// The file that an argument names, or else the argument itself.
fn source(argument: &str, place: usize) -> markovfit::Result<Source> {
    let path = Path::new(argument);
    let extension = path.extension().unwrap_or_default();
    if path.is_file() || PROPERTY_EXTENSIONS.iter().any(|e| extension.eq_ignore_ascii_case(e)) {
        format::read_source(path)
    } else {
        Ok(Source::new(format!("property {place}"), argument))
    }
}

/// The seven digits that the guaranteed error leaves worth reading.
fn rounded(value: f64) -> String {
    let value: f64 = format!("{value:.6e}").parse().expect("it was a number");
    let is_plain = value == 0.0 || (1e-4..1e7).contains(&value.abs());
    if is_plain { value.to_string() } else { format!("{value:e}") }
}
