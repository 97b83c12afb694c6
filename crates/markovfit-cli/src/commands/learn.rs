//! `markovfit learn`.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{ArgGroup, Args};
use markovfit::format::{self, ModelFormat};
use markovfit::{
    Constraints, Covariance, Fit, Fixed, Init, Kind, LearnOptions, Loaded, Method, Model, Named,
    Search, SizeTried, Stopped, Traces,
};
use markovfit_report::Report as Page;
use serde_json::json;

use crate::input::Table;
use crate::options::{Common, check_output, is_stream, named, non_negative, save, save_report};
use crate::progress::Progress;
use crate::report::{Report, number, peak_memory};
use crate::{Failure, Outcome};

#[derive(Args)]
#[command(group = ArgGroup::new("input").required(true))]
pub struct Arguments {
    /// The traces to learn from, or - for standard input
    #[arg(group = "input")]
    traces: Option<PathBuf>,
    /// Another way to name the traces
    #[arg(short, long, value_name = "FILE", group = "input")]
    sequences: Option<PathBuf>,
    /// The model to start from
    #[arg(short, long, value_name = "START", conflicts_with_all = ["kind", "states", "covariance"])]
    model: Option<PathBuf>,
    /// What to take from the start
    #[arg(long, default_value_t, value_parser = named::<Init>(), requires_ifs = [("random", "model"), ("shuffled", "model"), ("structure", "model")])]
    init: Init,
    /// The kind of model, without a start [default: mdp with actions, ctmc with times, else mc]
    #[arg(long, value_parser = named::<Kind>())]
    kind: Option<Kind>,
    /// The number of states, or a range of which the best by BIC is kept [default: searched for]
    #[arg(long, value_name = "N|A..B", value_parser = sizes)]
    states: Option<RangeInclusive<usize>>,
    /// Of a Gaussian, without a start
    #[arg(long, default_value_t, value_parser = named::<Covariance>())]
    covariance: Covariance,
    /// Treat the end of a trace as an event, so that the model learns when traces stop
    #[arg(long)]
    end_event: bool,
    /// The number of starts [default: 3 to 16 by their cost, or 1 with a start]
    #[arg(long, value_name = "N")]
    restarts: Option<NonZeroUsize>,
    /// Keep the start's initial[:STATE], transitions[:FROM[:TO]] or emissions[:STATE[:LABEL]]
    #[arg(long, value_name = "PART", requires = "model")]
    fix: Vec<Fixed>,
    /// Let these states share their emissions
    #[arg(long, value_name = "0,1", value_parser = group)]
    tie: Vec<Vec<usize>>,
    /// Add this to the expected count of each probability
    #[arg(long, value_name = "COUNT", default_value_t = 0.0, value_parser = non_negative)]
    pseudocount: f64,
    /// Traces to score the model on, which take no part in learning
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Set this share of the traces aside as the test
    #[arg(long, value_name = "SHARE", conflicts_with = "test", value_parser = non_negative)]
    holdout: Option<f64>,
    /// The level of Alergia's tests; a smaller one merges more
    #[arg(long, value_name = "LEVEL", default_value_t = Search::default().significance, value_parser = non_negative)]
    alpha: f64,
    /// The algorithm
    #[arg(long, default_value_t, value_parser = named::<Method>())]
    method: Method,
    /// The most updates [default: no limit]
    #[arg(short, long, value_name = "N")]
    iterations: Option<usize>,
    /// Stop once the log-likelihood of all traces changes by less than this
    #[arg(short, long, default_value_t = LearnOptions::default().epsilon, value_parser = non_negative)]
    epsilon: f64,
    /// Begin no update after this many seconds [default: no limit]
    #[arg(short, long, value_name = "SECONDS", value_parser = non_negative)]
    time: Option<f64>,
    /// Where to write the learned model
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// The format of the model written [default: by the extension]
    #[arg(long, requires = "output", value_parser = named::<ModelFormat>())]
    format: Option<ModelFormat>,
    /// Where to write a CSV table of the updates
    #[arg(short, long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Where to write a page about the fit
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Where to keep the work so far, for the same command to resume from [default: MODEL.checkpoint]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    table: Table,
}

fn sizes(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a number of states, or a range such as 2..8"),
    }
}

fn group(text: &str) -> Result<Vec<usize>, std::num::ParseIntError> {
    text.split(',').map(|state| state.trim().parse()).collect()
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let Arguments { init, kind, covariance, end_event, .. } = arguments;
    let traces_path = arguments.traces.as_deref().or(arguments.sequences.as_deref());
    let (start_path, test_path) = (arguments.model.as_deref(), arguments.test.as_deref());
    let (given, start_format) = start_path.map(|path| common.load(path)).transpose()?.unzip();
    let output = arguments
        .output
        .as_deref()
        .map(|path| (path, arguments.format.unwrap_or(ModelFormat::for_path(path, start_format))));
    if let Some((path, format)) = output {
        // No format keeps a program's modules and constants.
        check_output(
            path,
            &[
                traces_path,
                test_path,
                start_path.filter(|_| matches!(given, Some(Loaded::Program(_)))),
            ],
        )?;
        format.check_name(path)?;
    }
    let mut named = vec![traces_path, test_path, start_path, arguments.output.as_deref()];
    for path in [&arguments.results, &arguments.report, &arguments.checkpoint].into_iter().flatten()
    {
        check_output(path, &named)?;
        named.push(Some(path));
    }
    let beside_model = arguments
        .output
        .as_ref()
        .filter(|path| !is_stream(path))
        .map(|path| path.with_added_extension("checkpoint"));
    let read = |path| arguments.table.read(path, given.as_ref(), kind, common);
    let (mut traces, mut test) =
        (read(traces_path.expect("the group is required"))?, test_path.map(read).transpose()?);

    let begun = Instant::now();
    if let Some(share) = arguments.holdout {
        let (kept, held) = traces.hold_out(share, common.seed)?;
        (traces, test) = (kept, Some(held));
    }
    let start = given.map(|loaded| loaded.into_model_for(&traces)).transpose()?;
    if let Some(((_, format), start)) = output.zip(start.as_ref()) {
        format.check_fits(start)?;
    }
    let (states, restarts) = (arguments.states, arguments.restarts.map(NonZeroUsize::get));
    let search = Search {
        start,
        init,
        kind,
        states,
        covariance,
        end_event,
        restarts,
        significance: arguments.alpha,
        seed: common.seed,
        test,
        checkpoint: arguments.checkpoint.clone().or(beside_model),
    };
    let options = LearnOptions {
        compute: common.compute(),
        method: arguments.method,
        epsilon: arguments.epsilon,
        iterations: arguments.iterations,
        time: arguments.time.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        constraints: Constraints {
            fixed: arguments.fix,
            tied: arguments.tie,
            pseudocount: arguments.pseudocount,
        },
    };
    let fit =
        markovfit::search(&traces, &search, &options, &mut Progress::start(options.iterations))?;
    let seconds = begun.elapsed().as_secs_f64();

    if let Some((path, format)) = output {
        save_fit(path, &fit.model, format)?;
    }
    if let Some(path) = &arguments.results {
        format::write_results(path, &fit.history)?;
    }
    if fit.stopped.is_final() {
        search.discard_checkpoint();
    }
    let printed = report(&fit, &traces, seconds).print(common.json);
    if let Some((path, file)) = arguments.report.as_deref().zip(traces_path) {
        save_report(path, file, |title| Page::of_fit(title, &fit, &traces, common.compute()))?;
    }
    if fit.stopped == Stopped::Interrupted { Err(Failure::Interrupted) } else { Ok(printed?) }
}

/// Saves the model. If only the format is at fault, the work is kept as JSON in a new file.
fn save_fit(path: &Path, model: &Model, format: ModelFormat) -> Outcome {
    let model = &Loaded::from(model.clone());
    let outcome = save(path, model, format);
    let rescue = path.with_added_extension("json");
    if matches!(outcome, Err(Failure::Run(markovfit::Error::Request(_)))) && !rescue.exists() {
        save(&rescue, model, ModelFormat::Json)?;
        crate::tell("note", &format!("the learned model is in {}", rescue.display()));
    }
    outcome
}

fn report(fit: &Fit, traces: &Traces, seconds: f64) -> Report {
    let mut report = Report::about(traces);
    report
        .add("log_likelihood", number(fit.log_likelihood))
        .field(
            "history",
            Vec::from_iter(fit.history.iter().map(|update| number(update.log_likelihood))),
        )
        .add("iterations", fit.history.len())
        .add("stopped", fit.stopped.name())
        .add("kind", fit.model.kind().name())
        .add("states", fit.model.states())
        .unit(fit.model.time_unit())
        .add("engine", fit.engine.name())
        .field("seconds", seconds)
        .line("seconds", format!("{seconds:.3}"));
    report.field("starts", fit.starts).field("broken_starts", fit.broken_starts);
    if fit.starts > 1 {
        report.line("starts", format!("{}, of which {} broke down", fit.starts, fit.broken_starts));
    }
    report.field("resumed", fit.has_resumed);
    if fit.has_resumed {
        report.line("resumed", "from a checkpoint");
    }
    if let Some(held_out) = fit.held_out {
        report.field("held_out", number(held_out)).line("held out", held_out.to_string());
    }
    if !fit.sizes.is_empty() {
        add_sizes(&mut report, &fit.sizes);
    }
    let memory = peak_memory();
    report.field("peak_memory_bytes", memory);
    if let Some(bytes) = memory {
        report.line("peak memory", format!("{:.1} MB", bytes as f64 / 1e6));
    }
    if let Some(nodes) = fit.nodes {
        let text = format!(
            "{} in the model, {} at most, tiles of side {}",
            nodes.model, nodes.peak, nodes.tile
        );
        report
            .line("nodes", text)
            .field("nodes", nodes.model)
            .field("peak_nodes", nodes.peak)
            .field("tile", nodes.tile);
    }
    report
}

fn add_sizes(report: &mut Report, sizes: &[SizeTried]) {
    let as_json = |&SizeTried {
                       states,
                       log_likelihood,
                       parameters,
                       bic,
                       hannan_quinn,
                       held_out,
                   }| json!({ "states": states, "log_likelihood": log_likelihood, "parameters": parameters, "bic": bic, "hannan_quinn": hannan_quinn, "held_out": held_out.map(number) });
    report.list("sizes", sizes.iter().map(as_json));
    let row =
        |cells: [String; 4]| cells.map(|cell| format!("{cell:>16}")).concat().trim_end().to_owned();
    let last_heading = if sizes[0].held_out.is_some() { "held out" } else { "" };
    report.line(
        "sizes",
        row(["log-likelihood", "parameters", sizes[0].criterion().0, last_heading]
            .map(String::from)),
    );
    for size in sizes {
        let held_out = size.held_out.map_or_else(String::new, |log| format!("{log:.2}"));
        let cells = [
            format!("{:.2}", size.log_likelihood),
            size.parameters.to_string(),
            format!("{:.2}", size.criterion().1),
            held_out,
        ];
        report.line(&format!("  {} states", size.states), row(cells));
    }
}
