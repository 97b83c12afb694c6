//! Chooses among the formats for traces.

use std::io::{self, Write};
use std::path::Path;

use super::input::{Input, extension};
use super::text::is_word;
use super::{
    TableOptions, abbadingo, cupaal, fasta, jajapy, json, json_lines, plain, prism_path, table, xes,
};
use crate::error::quoted;
use crate::{Columns, Error, MISSING, Result, Sampling, Traces};

crate::names::named_enum! {
    /// A file format for traces.
    pub enum TraceFormat {
        /// A trace per line, with spaces between labels. Times are left out.
        Plain = "plain",
        /// A table with a row for each observation.
        Csv = "csv",
        /// Jajapy's set of distinct traces and their counts.
        Jajapy = "jajapy",
    }
}

/// Reads traces from a file, which may be gzipped, or from standard input for `-`.
pub fn read_traces(path: &Path, options: &TableOptions) -> Result<Traces> {
    let input = Input::open(path)?;
    let (head, extension) = (&input.head()?, extension(path));
    if jajapy::is_set(head) {
        jajapy::read_set(&input.into_text()?)
    } else if json::is_model(head) || cupaal::is_model(head) || jajapy::is_model(head) {
        Err(head.fault(0, "this is a model, where traces were expected"))
    } else if prism_path::is_path(head) {
        prism_path::read(input, head, options)
    } else if is_named_as_table(path) {
        table::read(input, head, options)
    } else if extension == "xes" || xes::is_xml(head) {
        xes::read(input, options)
    } else if ["jsonl", "ndjson"].contains(&&*extension) || json_lines::is_json(head) {
        json_lines::read(input, head, options)
    } else if fasta::EXTENSIONS.contains(&&*extension) || fasta::is_fasta(head) {
        fasta::read(input, options.skip_empty)
    } else if table::is_table(head, options) {
        table::read(input, head, options)
    } else if let Some(place) = abbadingo::place_of_length(head) {
        abbadingo::read(input, place, options)
    } else {
        plain::read(input)
    }
}

fn is_named_as_table(path: &Path) -> bool {
    matches!(&*extension(path), "csv" | "tsv")
}

impl TraceFormat {
    /// A table if the file is named as one or the traces need one, and otherwise plain.
    pub fn choose(path: Option<&Path>, traces: &Traces) -> Self {
        let needs_table =
            !traces.columns().times.is_empty() || Self::Plain.check_fits(traces).is_err();
        if needs_table || path.is_some_and(is_named_as_table) { Self::Csv } else { Self::Plain }
    }

    /// Fails if the format cannot hold the traces.
    pub fn check_fits(self, traces: &Traces) -> Result<()> {
        let Columns { labels, actions, values, times, states, .. } = traces.columns();
        let odd = traces.labels().iter().find(|label| !is_word(label));
        let is_censored = (0..traces.len()).any(|entry| traces.is_censored(entry));
        let is_timed = !times.is_empty()
            && (is_censored || traces.sampling() != Some(Sampling::Jumps) || !values.is_empty());
        let lost = match (self, odd) {
            (Self::Csv, _) => return Ok(()),
            _ if labels.rows.contains(&MISSING) || values.iter().any(|value| value.is_nan()) => {
                "missing observations".to_owned()
            }
            _ if !states.rows.is_empty() => "known states".to_owned(),
            (Self::Jajapy, _) if is_timed => "times other than those of labelled jumps".to_owned(),
            (Self::Jajapy, _) if !values.is_empty() && !actions.rows.is_empty() => {
                "actions beside numbers".to_owned()
            }
            (Self::Plain, _) if !actions.rows.is_empty() || !values.is_empty() => {
                "actions or numbers".to_owned()
            }
            (Self::Plain, Some(label)) => {
                format!("the label {}, which is no single word", quoted(label))
            }
            _ => return Ok(()),
        };
        Err(Error::Request(format!("the {self} format cannot hold {lost}; use csv")))
    }

    /// Writes traces that have passed [`Self::check_fits`].
    pub fn write(self, out: &mut dyn Write, traces: &Traces) -> io::Result<()> {
        match self {
            Self::Plain => plain::write(out, traces),
            Self::Csv => table::write(out, traces),
            Self::Jajapy => jajapy::write_set(out, traces),
        }
    }
}
