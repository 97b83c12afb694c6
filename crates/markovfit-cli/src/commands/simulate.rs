//! `markovfit simulate`.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use markovfit::format::{self, TraceFormat};
use markovfit::{Named, Sampling, Simulation};

use crate::Outcome;
use crate::options::{Common, check_output, named, non_negative};
use crate::report::Report;

#[derive(Args)]
pub struct Arguments {
    /// The model
    model: PathBuf,
    /// The number of traces
    #[arg(long, value_name = "N")]
    count: NonZeroUsize,
    /// The number of observations in each
    #[arg(long, value_name = "L", required_unless_present = "until")]
    length: Option<NonZeroUsize>,
    /// For a CTMC, the time at which each ends
    #[arg(long, value_name = "T", value_parser = non_negative)]
    until: Option<f64>,
    /// For a CTMC, take snapshots this far apart
    #[arg(long, value_name = "DT", value_parser = non_negative)]
    every: Option<f64>,
    /// For a CTMC, what the rows are [default: jumps, or snapshots with --every]
    #[arg(long, value_parser = named::<Sampling>())]
    sampling: Option<Sampling>,
    /// With snapshots, a label whose entry gets a row at its exact time
    #[arg(long, value_name = "LABEL", requires = "every")]
    exact_entry: Option<String>,
    /// A PRISM model's variables, formulas and labels to record [default: its labels, joined]
    #[arg(long, value_name = "a,b", value_delimiter = ',')]
    observe: Vec<String>,
    /// Where to write them [default: standard output]
    #[arg(short, long, value_name = "TRACES")]
    output: Option<PathBuf>,
    /// Their format [default: csv if the output is so named or the traces need it, else plain]
    #[arg(long, value_parser = named::<TraceFormat>())]
    format: Option<TraceFormat>,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let Arguments {
        model,
        count,
        length,
        until,
        every,
        sampling,
        exact_entry,
        observe,
        output,
        format,
    } = arguments;
    if let Some(output) = &output {
        check_output(output, &[Some(&model)])?;
    }
    let (count, length) = (count.get(), length.map(NonZeroUsize::get));
    let simulation = Simulation {
        count,
        length,
        until,
        every,
        sampling,
        exact_entry,
        observe,
        seed: common.seed,
        threads: common.compute().threads,
    };
    let traces = common.load(&model)?.0.simulate(&simulation)?;
    let format = format.unwrap_or_else(|| TraceFormat::choose(output.as_deref(), &traces));
    format.check_fits(&traces)?;
    let mut report = Report::default();
    report
        .add("count", count)
        .add("observations", traces.columns().rows())
        .add("format", format.name());
    if let Some(output) = output {
        format::write_file(&output, |out| format.write(out, &traces))?;
        report.add("output", output.display().to_string());
    } else if common.json {
        let mut text = Vec::new();
        format.write(&mut text, &traces)?;
        report.field("text", String::from_utf8_lossy(&text));
    } else {
        let mut out = BufWriter::new(io::stdout().lock());
        format.write(&mut out, &traces)?;
        return Ok(out.flush()?);
    }
    Ok(report.print(common.json)?)
}
