//! `markovfit decode`.

use std::time::Instant;

use clap::{Args, ValueEnum};

use crate::Outcome;
use crate::input::ModelAndTraces;
use crate::options::Common;
use crate::report::{Report, number, peak_memory};

#[derive(Clone, Copy, ValueEnum)]
enum Probabilities {
    /// Given the whole trace
    Smoothed,
    /// Given the trace up to that step
    Filtered,
}

#[derive(Args)]
pub struct Arguments {
    /// Also give the probability of each state at each step
    #[arg(long)]
    probabilities: Option<Probabilities>,
    #[command(flatten)]
    input: ModelAndTraces,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let (model, traces) = arguments.input.read(common)?;
    let begun = Instant::now();
    let paths = markovfit::decode(&model, &traces, common.compute())?;
    let shares = match arguments.probabilities {
        Some(Probabilities::Smoothed) => {
            Some(markovfit::smooth(&model, &traces, common.compute())?)
        }
        Some(Probabilities::Filtered) => Some(markovfit::filter(&model, &traces)?),
        None => None,
    };
    let seconds = begun.elapsed().as_secs_f64();

    let mut report = Report::about(&traces);
    if common.json {
        report.list("paths", traces.each_trace(&paths).map(|path| &path.states));
        report.list(
            "log_probabilities",
            traces.each_trace(&paths).map(|path| number(path.log_probability)),
        );
        if let Some(shares) = &shares {
            let by_step =
                traces.each_trace(shares).map(|own| Vec::from_iter(own.chunks(model.states())));
            report.list("probabilities", by_step);
        }
        return Ok(report
            .field("seconds", seconds)
            .field("peak_memory_bytes", peak_memory())
            .print(true)?);
    }
    for (trace, &entry) in (1..).zip(traces.each_trace(&Vec::from_iter(0..traces.len()))) {
        let states = Vec::from_iter(paths[entry].states.iter().map(u32::to_string)).join(" ");
        report.line(
            &format!("trace {trace}"),
            if states.is_empty() { "impossible" } else { &states },
        );
        for (step, row) in
            (1..).zip(shares.iter().flat_map(|shares| shares[entry].chunks(model.states())))
        {
            report.line(
                &format!("  step {step}"),
                Vec::from_iter(row.iter().map(|share| format!("{share:.4}"))).join(" "),
            );
        }
    }
    Ok(report.print(false)?)
}
