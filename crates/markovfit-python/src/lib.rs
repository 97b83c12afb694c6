//! `markovfit._native`: conversions between Python's values and the library's. The public API, with
//! its defaults and its docs, is in `python/markovfit`.

mod arrays;
mod counts;
mod errors;
mod inference;
mod learning;
mod model;
mod options;
mod running;
mod space;
mod traces;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| markovfit_cli::run(arguments))
}

/// Replaces a file only by a complete one.
#[pyfunction]
fn write_text(path: PathBuf, text: &str) -> errors::Result<()> {
    Ok(markovfit::format::write_file(&path, |out| out.write_all(text.as_bytes()))?)
}

/// Fails if the file could not be written.
#[pyfunction]
fn check_writable(path: PathBuf) -> errors::Result<()> {
    Ok(markovfit::format::check_writable(&path)?)
}

/// The text of a file, decoded as all input is.
#[pyfunction]
fn read_text(path: PathBuf) -> errors::Result<String> {
    Ok(markovfit::format::read_text(&path)?)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        check_writable,
        counts::{Counts, learn_from_counts},
        inference::Filter,
        learning::{Estimate, Fit, estimate, learn, learn_actively},
        model::Model,
        read_text, run_command,
        traces::Traces,
        write_text,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
