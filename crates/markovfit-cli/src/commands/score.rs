//! `markovfit score`.

use std::time::Instant;

use crate::Outcome;
use crate::input::ModelAndTraces;
use crate::options::Common;
use crate::report::{Report, number, peak_memory};

/// The readable form lists this many traces; the JSON form lists all.
const LISTED: usize = 20;

pub fn run(arguments: ModelAndTraces, common: &Common) -> Outcome {
    let (model, traces) = arguments.read(common)?;
    let begun = Instant::now();
    let logs = markovfit::score(&model, &traces, common.compute())?;
    let seconds = begun.elapsed().as_secs_f64();

    let entries = || logs.iter().zip(traces.counts());
    let each = || traces.each_trace(&logs).copied();
    let count: u64 = traces.counts().iter().sum();
    let impossible: u64 =
        entries().filter(|entry| entry.0.is_infinite()).map(|entry| entry.1).sum();
    let mut report = Report::about(&traces);
    report.add("log_likelihood", number(entries().map(|(log, &count)| log * count as f64).sum()));
    if common.json {
        report
            .list("traces", each().map(number))
            .field("seconds", seconds)
            .field("peak_memory_bytes", peak_memory());
    }
    report.line("traces", format!("{count}, of which {impossible} impossible"));
    for (trace, log) in (1..).zip(each().take(LISTED)) {
        report.line(&format!("trace {trace}"), log.to_string());
    }
    if count > LISTED as u64 {
        report.line("...", "--json lists them all");
    }
    Ok(report.print(common.json)?)
}
