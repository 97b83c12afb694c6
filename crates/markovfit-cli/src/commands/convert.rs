//! `markovfit convert`.

use std::path::PathBuf;

use clap::Args;
use markovfit::Named;
use markovfit::format::ModelFormat;

use crate::Outcome;
use crate::options::{Common, named, save_model};
use crate::report::Report;

#[derive(Args)]
pub struct Arguments {
    /// The model
    model: PathBuf,
    /// Where to write it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format to write [default: by the extension]
    #[arg(long, value_parser = named::<ModelFormat>())]
    format: Option<ModelFormat>,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let (model, own_format) = common.load(&arguments.model)?;
    let model = model.into_model()?;
    let format =
        arguments.format.unwrap_or(ModelFormat::for_path(&arguments.output, Some(own_format)));
    save_model(&arguments.output, &model, format)?;
    let mut report = Report::default();
    report.add("output", arguments.output.display().to_string()).add("format", format.name());
    Ok(report.print(common.json)?)
}
