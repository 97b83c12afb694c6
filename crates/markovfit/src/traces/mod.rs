//! Sequences of observations, with where they came from.

mod columns;

use std::borrow::Cow;
use std::ops::Range;

pub use columns::{Categories, Columns, MISSING, Numbering};
use rustc_hash::FxHashMap;

use crate::error::quoted;
use crate::{Error, Model, Result};

crate::names::named_enum! {
    /// What the rows of a timed trace are.
    pub enum Sampling {
        /// A row for every transition, even when the observation stays the same.
        Jumps = "jumps",
        /// A row whenever the observation changes.
        Changes = "changes",
        /// Rows at times that have nothing to do with the transitions.
        Snapshots = "snapshots",
    }
}

/// A list of traces, none of them empty. An entry may stand for several equal traces.
#[derive(Clone, Debug, PartialEq)]
pub struct Traces {
    columns: Columns,
    bounds: Vec<usize>,
    counts: Vec<u64>,
    censored: Vec<bool>,
    sampling: Option<Sampling>,
    /// The file, and the line in it where each entry begins.
    origin: Option<(String, Vec<usize>)>,
}

/// Collects traces row by row.
#[derive(Default)]
pub struct TracesBuilder {
    /// The rows so far. Each column must have an entry for every row or for none.
    pub columns: Columns,
    /// What the rows are, if they are timed and that is known.
    pub sampling: Option<Sampling>,
    ends: Vec<usize>,
    counts: Vec<u64>,
    censored: Vec<bool>,
    lines: Vec<usize>,
}

impl TracesBuilder {
    /// Makes the rows up to `end` a trace that occurs `count` times. If it is `censored`, its last
    /// row marks when watching stopped. `line` is where it begins in its file, if it has one.
    pub fn end_trace_at(&mut self, end: usize, count: u64, censored: bool, line: usize) {
        self.ends.push(end);
        self.counts.push(count);
        self.censored.push(censored);
        self.lines.push(line);
    }

    /// Makes the rows since the last trace a trace that is not censored.
    pub fn end_trace(&mut self, count: u64, line: usize) {
        self.end_trace_at(self.columns.rows(), count, false, line);
    }

    /// Checks the traces. Errors name lines of `file`, if there is one.
    pub fn finish(mut self, file: Option<&str>) -> Result<Traces> {
        let Some(&rows) = self.ends.last() else {
            return Err(match file {
                Some(file) => {
                    Error::Input { place: file.to_owned(), cause: "it holds no traces".into() }
                }
                None => Error::Request("there are no traces".into()),
            });
        };
        let Columns { labels, actions, times, states, .. } = &self.columns;
        let lengths = [labels.rows.len(), actions.rows.len(), times.len(), states.rows.len()];
        if rows != self.columns.rows() || lengths.iter().any(|length| ![0, rows].contains(length)) {
            return Err(Error::Request("the columns of the traces differ in length".into()));
        }
        self.ends.insert(0, 0);
        self.columns.labels.rows.shrink_to_fit();
        let Self { columns, sampling, ends: bounds, counts, censored, lines } = self;
        let traces = Traces {
            columns,
            bounds,
            counts,
            censored,
            sampling,
            origin: file.map(|file| (file.to_owned(), lines)),
        };
        for entry in 0..traces.len() {
            if traces.rows(entry).is_empty() {
                return Err(traces.fault(entry, "this trace is empty".into()));
            }
            let times = traces.times(entry);
            if let Some(step) = (0..times.len())
                .find(|&k| !times[k].is_finite() || times[k] < times[k.saturating_sub(1)])
            {
                return Err(traces.fault(
                    entry,
                    format!("at step {}, the time runs backwards or is not finite", step + 1),
                ));
            }
        }
        Ok(traces)
    }
}

impl Traces {
    /// Traces from sequences of labels.
    pub fn from_sequences(
        sequences: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>,
    ) -> Result<Self> {
        let mut builder = TracesBuilder::default();
        for sequence in sequences {
            sequence
                .into_iter()
                .for_each(|label| builder.columns.labels.push(Some(label.as_ref())));
            builder.end_trace(1, 0);
        }
        builder.finish(None)
    }

    /// The number of entries.
    #[expect(clippy::len_without_is_empty, reason = "there is always a trace")]
    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// The rows of all entries.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// An entry's rows.
    pub fn rows(&self, entry: usize) -> Range<usize> {
        self.bounds[entry]..self.bounds[entry + 1]
    }

    /// The names of the labels.
    pub fn labels(&self) -> &[String] {
        self.columns.labels.numbering.names()
    }

    /// The numbers of an entry's labels; none if it has numbers instead.
    pub fn symbols(&self, entry: usize) -> &[u32] {
        self.columns.labels.rows.get(self.rows(entry)).unwrap_or_default()
    }

    /// An entry's labels, with an empty one for each that is missing.
    pub fn sequence(&self, entry: usize) -> impl Iterator<Item = &str> {
        self.rows(entry).map(|row| self.columns.labels.get(row).unwrap_or_default())
    }

    /// The moments of an entry's rows; none if it is not timed.
    pub fn times(&self, entry: usize) -> &[f64] {
        self.columns.times.get(self.rows(entry)).unwrap_or_default()
    }

    /// Whether an entry's last row marks when watching stopped, rather than a transition.
    pub fn is_censored(&self, entry: usize) -> bool {
        self.censored[entry]
    }

    /// What the rows are, if they are timed and that is known.
    pub fn sampling(&self) -> Option<Sampling> {
        self.sampling
    }

    /// The number of traces that each entry stands for.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// The number of rows in all traces.
    pub fn observations(&self) -> f64 {
        (0..self.len()).map(|entry| self.rows(entry).len() as f64 * self.counts[entry] as f64).sum()
    }

    /// An error about one entry.
    pub(crate) fn fault(&self, entry: usize, cause: String) -> Error {
        match &self.origin {
            Some((file, lines)) => Error::at_line(file, lines[entry], cause),
            None => Error::Input { place: format!("trace {}", entry + 1), cause },
        }
    }

    /// The traces with the model's numbers for their labels.
    pub(crate) fn encode(&self, model: &Model) -> Result<Encoded<'_>> {
        const UNKNOWN: u32 = u32::MAX;
        if self.columns.labels.rows.is_empty() || self.columns.labels.rows.contains(&MISSING) {
            return Err(Error::Request("every row of the traces must have a label".into()));
        }
        let label_count = model.labels().len();
        if model.labels().starts_with(self.labels()) {
            return Ok(Encoded {
                traces: self,
                symbols: Cow::Borrowed(&self.columns.labels.rows),
                label_count,
            });
        }
        let known: FxHashMap<&str, u32> =
            model.labels().iter().map(String::as_str).zip(0..).collect();
        let numbers: Vec<u32> = self
            .labels()
            .iter()
            .map(|name| *known.get(name.as_str()).unwrap_or(&UNKNOWN))
            .collect();
        let symbols: Vec<u32> =
            self.columns.labels.rows.iter().map(|&symbol| numbers[symbol as usize]).collect();
        if let Some(place) = symbols.iter().position(|&symbol| symbol == UNKNOWN) {
            let entry = self.bounds.partition_point(|&bound| bound <= place) - 1;
            let mut listed: Vec<_> =
                model.labels().iter().take(8).map(|label| quoted(label)).collect();
            listed.extend((label_count > 8).then(|| format!("and {} more", label_count - 8)));
            let cause = format!(
                "unknown label {} at step {}; the model has {}",
                quoted(&self.labels()[self.columns.labels.rows[place] as usize]),
                place - self.bounds[entry] + 1,
                listed.join(", ")
            );
            return Err(self.fault(entry, cause));
        }
        Ok(Encoded { traces: self, symbols: Cow::Owned(symbols), label_count })
    }
}

/// Traces in the label numbers of a model.
pub(crate) struct Encoded<'a> {
    pub traces: &'a Traces,
    symbols: Cow<'a, [u32]>,
    label_count: usize,
}

impl Encoded<'_> {
    pub fn len(&self) -> usize {
        self.traces.len()
    }

    pub fn label_count(&self) -> usize {
        self.label_count
    }

    pub fn symbols(&self, entry: usize) -> &[u32] {
        &self.symbols[self.traces.bounds[entry]..self.traces.bounds[entry + 1]]
    }

    pub fn count(&self, entry: usize) -> u64 {
        self.traces.counts[entry]
    }
}
