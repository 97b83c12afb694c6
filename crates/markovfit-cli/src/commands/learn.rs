//! `markovfit learn`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{ArgGroup, Args};
use markovfit::format::{self, ModelFormat};
use markovfit::{Fit, Init, Kind, LearnOptions, Loaded, Method, Model, Named, Stopped, Traces};

use crate::input::Table;
use crate::options::{Common, check_output, named, non_negative, save_model};
use crate::progress::Progress;
use crate::report::{Report, number, peak_memory};
use crate::{Failure, Outcome};

#[derive(Args)]
#[command(group = ArgGroup::new("input").required(true))]
pub struct Arguments {
    /// The traces to learn from
    #[arg(group = "input")]
    traces: Option<PathBuf>,
    /// Another way to name the traces
    #[arg(short, long, value_name = "FILE", group = "input")]
    sequences: Option<PathBuf>,
    /// The model to start from
    #[arg(short, long, value_name = "START", conflicts_with_all = ["kind", "states"])]
    model: Option<PathBuf>,
    /// What to take from the start
    #[arg(long, requires = "model", value_parser = named::<Init>())]
    init: Option<Init>,
    /// The kind of model, without a start [default: mc]
    #[arg(long, value_parser = named::<Kind>())]
    kind: Option<Kind>,
    /// The number of states, without a start [default: one for each label]
    #[arg(long, value_name = "N")]
    states: Option<NonZeroUsize>,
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
    #[command(flatten)]
    table: Table,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let traces_path = arguments.traces.as_deref().or(arguments.sequences.as_deref());
    let (output, results) = (arguments.output.as_deref(), arguments.results.as_deref());
    if let Some(output) = output {
        check_output(output, &[traces_path])?;
    }
    if let Some(results) = results {
        check_output(results, &[traces_path, arguments.model.as_deref(), output])?;
    }
    let (given, start_format) =
        arguments.model.as_deref().map(|path| common.load(path)).transpose()?.unzip();
    if let (Some(output), Some(Loaded::Program(_))) = (output, &given) {
        // No format keeps a program's modules and constants.
        check_output(output, &[arguments.model.as_deref()])?;
    }
    let traces = arguments.table.read(
        traces_path.expect("the group is required"),
        given.as_ref(),
        arguments.kind,
    )?;

    let begun = Instant::now();
    let start = start(&arguments, given, &traces, common.seed)?;
    let output = output
        .map(|path| (path, arguments.format.unwrap_or(ModelFormat::for_path(path, start_format))));
    if let Some((path, format)) = output {
        format.check_name(path)?;
        format.check_fits(&start)?;
    }
    let options = LearnOptions {
        compute: common.compute(),
        method: arguments.method,
        epsilon: arguments.epsilon,
        iterations: arguments.iterations,
        time: arguments.time.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    let fit =
        markovfit::learn(&traces, &start, &options, &mut Progress::start(options.iterations))?;
    let seconds = begun.elapsed().as_secs_f64();

    if let Some((path, format)) = output {
        save_model(path, &fit.model, format)?;
    }
    if let Some(path) = results {
        format::write_results(path, &fit.history)?;
    }
    let printed = report(&fit, seconds).print(common.json);
    if fit.stopped == Stopped::Interrupted { Err(Failure::Interrupted) } else { Ok(printed?) }
}

fn start(
    arguments: &Arguments,
    given: Option<Loaded>,
    traces: &Traces,
    seed: u64,
) -> markovfit::Result<Model> {
    match given {
        Some(loaded) => markovfit::reinitialise(
            loaded.into_model_for(traces)?,
            arguments.init.unwrap_or_default(),
            seed,
        ),
        None => {
            let states = arguments.states.map_or(traces.labels().len(), NonZeroUsize::get);
            markovfit::random_start(traces, arguments.kind.unwrap_or(Kind::Chain), states, seed)
        }
    }
}

fn report(fit: &Fit, seconds: f64) -> Report {
    let mut report = Report::default();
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
        .add("engine", fit.engine.name())
        .field("seconds", seconds)
        .line("seconds", format!("{seconds:.3}"));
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
