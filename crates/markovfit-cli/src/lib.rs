//! The `markovfit` command, as a library so that other packages can ship it.

mod commands;
mod input;
mod options;
mod progress;
mod report;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use commands::{check, convert, decode, estimate, info, learn, predict, score, simulate};
use options::Common;

/// Learn Markov models from traces.
#[derive(Parser)]
#[command(name = "markovfit", bin_name = "markovfit", version)]
#[command(after_help = examples(&["learn events.csv --time-unit days -o model.json --report fit.html", "check model.json 'P=? [F<=1 \"closed\"]' --traces events.csv"]))]
struct Call {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a model to traces
    #[command(after_help = examples(&["learn events.csv --time-unit days -o model.json --report fit.html", "learn traces.txt --kind hmm --states 2..8 -o model.json", "learn traces.txt -m model.prism --const N=4 -o learned.prism"]))]
    Learn(Box<learn::Arguments>),
    /// Fit the undefined constants of a PRISM model to traces
    #[command(after_help = examples(&["estimate epidemic.prism cases.csv --sampling snapshots -o fitted.prism"]))]
    Estimate(estimate::Arguments),
    /// Give the log-likelihood of traces, in all and each
    #[command(after_help = examples(&["score model.json traces.txt"]))]
    Score(input::ModelAndTraces),
    /// Give the most likely hidden states
    #[command(after_help = examples(&["decode model.json traces.txt --probabilities smoothed --json"]))]
    Decode(decode::Arguments),
    /// Tell what comes next after each trace
    #[command(after_help = examples(&["predict model.json traces.txt"]))]
    Predict(input::ModelAndTraces),
    /// Draw random traces from a model
    #[command(after_help = examples(&["simulate model.json --count 100 --length 50 -o traces.txt", "simulate queue.prism --count 20 --until 10 --every 1 --observe jobs"]))]
    Simulate(simulate::Arguments),
    /// Compute PRISM properties of a model
    #[command(after_help = examples(&["check model.json 'P=? [F<=1 \"closed\"]' --traces events.csv"]))]
    Check(check::Arguments),
    /// Describe a model
    #[command(after_help = examples(&["info model.json", "info --traces events.csv"]))]
    Info(info::Arguments),
    /// Write a model in another format
    #[command(after_help = examples(&["convert model.json -o model.prism"]))]
    Convert(convert::Arguments),
    /// Print a shell's script for completing the command line
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/markovfit"]))]
    Completions {
        /// The shell
        shell: Shell,
    },
}

fn examples(calls: &[&str]) -> String {
    calls.iter().fold("Examples:".to_owned(), |text, call| format!("{text}\n  markovfit {call}"))
}

fn print_completions(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Call::command(), "markovfit", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// Why a command did not end with status 0.
enum Failure {
    /// Unusable input or a failed run.
    Run(markovfit::Error),
    /// Options that do not go together.
    Call(String),
    /// Standard output could not be written.
    Output(io::Error),
    Interrupted,
}

impl From<markovfit::Error> for Failure {
    fn from(error: markovfit::Error) -> Self {
        Self::Run(error)
    }
}

impl From<markovfit::prism::Error> for Failure {
    fn from(error: markovfit::prism::Error) -> Self {
        Self::Run(error.into())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

type Outcome = Result<(), Failure>;

const INTERRUPTED: u8 = 130;

/// Runs the command with these arguments, the first being its own name. Gives the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Call { command, common } = match Call::try_parse_from(arguments) {
        Ok(call) => call,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let outcome = match command {
        Command::Learn(arguments) => learn::run(*arguments, &common),
        Command::Estimate(arguments) => estimate::run(arguments, &common),
        Command::Score(arguments) => score::run(arguments, &common),
        Command::Decode(arguments) => decode::run(arguments, &common),
        Command::Predict(arguments) => predict::run(arguments, &common),
        Command::Simulate(arguments) => simulate::run(arguments, &common),
        Command::Check(arguments) => check::run(arguments, &common),
        Command::Info(arguments) => info::run(arguments, &common),
        Command::Convert(arguments) => convert::run(arguments, &common),
        Command::Completions { shell } => print_completions(shell),
    };
    let (status, message) = match outcome {
        Ok(()) => return 0,
        Err(Failure::Interrupted) => return INTERRUPTED,
        // Whoever read the output has all they wanted.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
        Err(Failure::Output(error)) => (1, format!("cannot write to standard output: {error}")),
        Err(Failure::Run(error)) => (1, error.to_string()),
        Err(Failure::Call(message)) => (2, message),
    };
    tell("error", &message);
    status
}

/// Writes to standard error, whose own failure there is nowhere to report.
fn tell(heading: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{heading}: {message}");
}
