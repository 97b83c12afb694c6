//! `markovfit estimate`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use markovfit::{Error, Estimate, EstimateOptions, Estimated, Named, Stopped, Traces, format};
use markovfit_report::Report as Page;
use serde_json::{Map, Value, json};

use crate::input::Table;
use crate::options::{Common, check_output, non_negative, save_report};
use crate::progress::Progress;
use crate::report::{Report, number, peak_memory};
use crate::{Failure, Outcome};

#[derive(Args)]
pub struct Arguments {
    /// A PRISM model with undefined real constants
    template: PathBuf,
    /// The traces
    traces: PathBuf,
    /// Where to write the model with the constants filled in
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Values to start from [default: scaled from the traces]
    #[arg(long, value_name = "p=0.3", value_delimiter = ',', value_parser = assignment)]
    start: Vec<(String, f64)>,
    /// With snapshots, a label whose entry is timed exactly
    #[arg(long, value_name = "LABEL")]
    exact_entry: Option<String>,
    /// The most steps
    #[arg(short, long, value_name = "N")]
    iterations: Option<usize>,
    /// Begin no step after this many seconds
    #[arg(short, long, value_name = "SECONDS", value_parser = non_negative)]
    time: Option<f64>,
    /// Where to write a page about the fit
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    table: Table,
}

fn assignment(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text.split_once('=').and_then(|(name, value)| {
        Some((name.trim().to_owned(), value.trim().parse::<f64>().ok()?))
    });
    parsed.filter(|(_, value)| value.is_finite()).ok_or("expected NAME=NUMBER")
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let Arguments {
        template,
        traces: file,
        output,
        start,
        exact_entry,
        iterations,
        time,
        report: page,
        table,
    } = arguments;
    let (loaded, _) = common.load(&template)?;
    let Some(program) = loaded.program() else {
        let cause =
            "only a PRISM model has constants to estimate; `learn` fits other models".into();
        return Err(Error::Input { place: template.display().to_string(), cause }.into());
    };
    if let Some(path) = &output {
        check_output(path, &[Some(&template), Some(&file)])?;
    }
    if let Some(path) = &page {
        check_output(path, &[Some(&template), Some(&file), output.as_deref()])?;
    }
    let traces = table.read(&file, Some(&loaded), None, common)?;
    let time = time.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let options = EstimateOptions {
        compute: common.compute(),
        start,
        exact_entry,
        seed: common.seed,
        iterations,
        time,
    };
    let begun = Instant::now();
    let estimate =
        markovfit::estimate(program, &traces, &options, &mut Progress::start(iterations))?;
    let seconds = begun.elapsed().as_secs_f64();
    if let Some(path) = &output {
        format::write_file(path, |out| out.write_all(estimate.source.as_bytes()))?;
    }
    let printed = report(&estimate, &traces, seconds).print(common.json);
    if let Some(path) = &page {
        save_report(path, &file, |title| {
            Page::of_estimate(title, &estimate, &traces, common.compute())
        })?;
    }
    if estimate.stopped == Stopped::Interrupted { Err(Failure::Interrupted) } else { Ok(printed?) }
}

fn rounded(value: f64) -> String {
    markovfit_report::rounded(value, 5)
}

fn as_json(estimates: &[Estimated]) -> Map<String, Value> {
    let entry = |own: &Estimated| {
        let interval = own.interval.map(|ends| ends.map(number));
        (
            own.name.clone(),
            json!({ "value": own.value, "standard_error": own.standard_error, "interval": interval }),
        )
    };
    estimates.iter().map(entry).collect()
}

fn report(estimate: &Estimate, traces: &Traces, seconds: f64) -> Report {
    let mut report = Report::about(traces);
    report.unit(traces.clock().unit());
    for Estimated { name, value, standard_error, interval } in
        estimate.parameters.iter().chain(&estimate.combinations)
    {
        let value = rounded(*value);
        let text = match standard_error.zip(*interval) {
            Some((error, ends)) => {
                let [error, low, high] = [error, ends[0], ends[1]].map(rounded);
                format!("{value}, standard error {error}, 95% interval {low} to {high}")
            }
            None if estimate.on_boundary.contains(name) => format!("{value}, on a boundary"),
            None if estimate.stopped == Stopped::Converged => {
                format!("not determined by the traces; {value} is one value that fits")
            }
            None => format!("{value} so far"),
        };
        report.line(name, text);
    }
    report
        .field("parameters", as_json(&estimate.parameters))
        .field("unidentifiable", estimate.unidentifiable.clone())
        .field("combinations", as_json(&estimate.combinations))
        .field("on_boundary", estimate.on_boundary.clone())
        .add("log_likelihood", number(estimate.log_likelihood))
        .field("cut_off", number(estimate.cut_off));
    if estimate.cut_off > 0.0 {
        report.line("cut off", format!("{:.1e} of the log-likelihood", estimate.cut_off));
    }
    report
        .list("history", estimate.history.iter().map(|step| number(step.log_likelihood)))
        .add("iterations", estimate.history.len())
        .add("stopped", estimate.stopped.name())
        .add("engine", estimate.engine.name())
        .field("seconds", seconds)
        .line("seconds", format!("{seconds:.3}"))
        .field("peak_memory_bytes", peak_memory());
    report
}
