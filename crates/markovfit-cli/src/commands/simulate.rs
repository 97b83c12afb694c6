//! `markovfit simulate`.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use markovfit::format::{self, TraceFormat};

use crate::Outcome;
use crate::options::{Common, check_output, named};
use crate::report::Report;

#[derive(Args)]
pub struct Arguments {
    /// The model
    model: PathBuf,
    /// The number of traces
    #[arg(long, value_name = "N")]
    count: NonZeroUsize,
    /// The number of labels in each
    #[arg(long, value_name = "L")]
    length: NonZeroUsize,
    /// Where to write them [default: standard output]
    #[arg(short, long, value_name = "TRACES")]
    output: Option<PathBuf>,
    /// Their format
    #[arg(long, default_value_t, value_parser = named::<TraceFormat>())]
    format: TraceFormat,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let Arguments { model: model_path, count, length, output, format } = arguments;
    if let Some(output) = &output {
        check_output(output, &[Some(&model_path)])?;
    }
    let model = common.load(&model_path)?.0.into_model()?;
    if output.is_some() || !common.json {
        format.check_fits(model.labels())?;
    }
    let traces = markovfit::simulate(&model, count.get(), length.get(), common.seed)?;
    let mut report = Report::default();
    if let Some(output) = output {
        format::write_file(&output, |out| format.write(out, &traces))?;
        report
            .add("count", count.get())
            .add("length", length.get())
            .add("output", output.display().to_string());
    } else if common.json {
        report.field(
            "traces",
            Vec::from_iter((0..traces.len()).map(|k| Vec::from_iter(traces.sequence(k)))),
        );
    } else {
        let mut out = BufWriter::new(io::stdout().lock());
        format.write(&mut out, &traces)?;
        return Ok(out.flush()?);
    }
    Ok(report.print(common.json)?)
}
