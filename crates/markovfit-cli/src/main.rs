//! The `markovfit` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(markovfit_cli::run(std::env::args_os()))
}
