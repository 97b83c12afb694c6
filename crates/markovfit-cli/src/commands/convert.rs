//! `markovfit convert`.

use std::path::PathBuf;

use clap::Args;
use markovfit::Named;
use markovfit::format::ModelFormat;

use crate::Outcome;
use crate::options::{Common, check_output, named, save};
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
    let format =
        arguments.format.unwrap_or(ModelFormat::for_path(&arguments.output, Some(own_format)));
    // No format keeps a program's modules and constants, not even the PRISM source that we write.
    let program_file = model.program().map(|_| arguments.model.as_path());
    check_output(&arguments.output, &[program_file])?;
    save(&arguments.output, &model, format)?;
    let mut report = Report::default();
    report.add("output", arguments.output.display().to_string()).add("format", format.name());
    Ok(report.print(common.json)?)
}
