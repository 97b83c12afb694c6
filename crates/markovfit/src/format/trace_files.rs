//! Chooses among the formats for traces.

use std::io::{self, Write};
use std::path::Path;

use super::text::{Text, is_word};
use super::{TableOptions, cupaal, jajapy, json, plain, table};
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

/// Reads traces.
pub fn read_traces(path: &Path, options: &TableOptions) -> Result<Traces> {
    let text = Text::read(path)?;
    if jajapy::is_set(&text) {
        return jajapy::read_set(&text);
    }
    if json::is_model(&text) || cupaal::is_model(&text) || jajapy::is_model(&text) {
        return Err(text.fault(0, "this is a model, where traces were expected"));
    }
    if is_named_as_table(path) || table::is_table(&text, options) {
        table::read(&text, options)
    } else {
        plain::read(&text)
    }
}

fn is_named_as_table(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("csv") || extension.eq_ignore_ascii_case("tsv")
    })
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
