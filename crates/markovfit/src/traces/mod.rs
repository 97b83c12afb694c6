//! Sequences of observations, with where they came from.

mod columns;
mod encoded;

use std::ops::Range;

pub use columns::{Categories, Columns, MISSING, Numbering};
pub(crate) use encoded::{Alphabet, Encoded, Purpose, Stay, Tag};
use rand::RngExt;

use crate::{Error, Result};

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

    /// An error about all the traces.
    pub(crate) fn general(&self, cause: impl Into<String>) -> Error {
        match &self.origin {
            Some((file, _)) => Error::Input { place: file.clone(), cause: cause.into() },
            None => Error::Request(cause.into()),
        }
    }

    /// A row's entry, and its step in that, counted from 1.
    fn place_of(&self, row: usize) -> (usize, usize) {
        let entry = self.bounds.partition_point(|&bound| bound <= row) - 1;
        (entry, row - self.bounds[entry] + 1)
    }

    pub(crate) fn fault_at_row(&self, row: usize, cause: String) -> Error {
        let (entry, step) = self.place_of(row);
        self.fault(entry, format!("at step {step}, {cause}"))
    }

    /// An entry's rows without one that only marks when watching stopped.
    pub fn steps(&self, entry: usize) -> Range<usize> {
        let rows = self.rows(entry);
        rows.start..rows.end - usize::from(self.censored[entry] && rows.len() > 1)
    }

    /// The shortest time between two steps that is not zero, or 1 if there is none.
    pub(crate) fn resolution(&self) -> f64 {
        let gaps = (0..self.len())
            .filter_map(|entry| self.columns.times.get(self.steps(entry)))
            .flat_map(|times| times.windows(2));
        gaps.map(|pair| pair[1] - pair[0])
            .filter(|&gap| gap > 0.0)
            .min_by(f64::total_cmp)
            .unwrap_or(1.0)
    }

    /// Parts of entries as traces of their own: the entry, its rows to take, and their count.
    pub(crate) fn select(&self, parts: &[(usize, Range<usize>, u64)]) -> Result<Self> {
        let columns = self.columns.picked(parts.iter().flat_map(|part| part.1.clone()));
        let (mut builder, mut end) =
            (TracesBuilder { columns, sampling: self.sampling, ..Default::default() }, 0);
        for (entry, rows, count) in parts {
            end += rows.len();
            let line = self.origin.as_ref().map_or(0, |origin| origin.1[*entry]);
            builder.end_trace_at(
                end,
                *count,
                self.censored[*entry] && rows.end == self.rows(*entry).end,
                line,
            );
        }
        builder.finish(self.origin.as_ref().map(|origin| origin.0.as_str()))
    }

    /// Splits off a random `share` of the traces, or the end of a single one. Gives the rest first.
    pub fn hold_out(&self, share: f64, seed: u64) -> Result<(Self, Self)> {
        let total: u64 = self.counts.iter().sum();
        let size = if total == 1 { self.rows(0).len() as u64 } else { total };
        let mut wanted = (share * size as f64).round() as u64;
        if wanted == 0 || wanted >= size {
            return Err(Error::Request(format!(
                "a share of {share} leaves one part of the traces empty"
            )));
        }
        if total == 1 {
            let cut = (size - wanted) as usize;
            return Ok((
                self.select(&[(0, 0..cut, 1)])?,
                self.select(&[(0, cut..size as usize, 1)])?,
            ));
        }
        let (mut rng, mut left, mut parts) =
            (crate::random::stream(seed, u64::MAX), total, [Vec::new(), Vec::new()]);
        for (entry, &count) in self.counts.iter().enumerate() {
            let mut held = 0;
            for _ in 0..count {
                held += u64::from(rng.random_range(0..left) < wanted - held);
                left -= 1;
            }
            wanted -= held;
            for (part, count) in
                parts.iter_mut().zip([count - held, held]).filter(|part| part.1 > 0)
            {
                part.push((entry, self.rows(entry), count));
            }
        }
        Ok((self.select(&parts[0])?, self.select(&parts[1])?))
    }

    /// These traces followed by the others, which must have the same columns.
    pub fn joined(&self, other: &Self) -> Result<Self> {
        let mut builder = TracesBuilder { sampling: self.sampling, ..Default::default() };
        builder.columns.observed.clone_from(&self.columns.observed);
        for traces in [self, other] {
            let (own, all, first) =
                (&traces.columns, &mut builder.columns, builder.ends.last().copied().unwrap_or(0));
            for (own, all) in [
                (&own.labels, &mut all.labels),
                (&own.actions, &mut all.actions),
                (&own.states, &mut all.states),
            ] {
                (0..own.rows.len()).for_each(|row| all.push(own.get(row)));
            }
            all.values.extend(&own.values);
            all.times.extend(&own.times);
            (0..traces.len()).for_each(|k| {
                builder.end_trace_at(
                    first + traces.rows(k).end,
                    traces.counts[k],
                    traces.censored[k],
                    0,
                )
            });
        }
        builder.finish(None)
    }
}
