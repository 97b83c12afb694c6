//! Sequences of observations, with where they came from.

mod builder;
mod columns;
mod encoded;
mod origin;

use std::ops::Range;
use std::sync::Arc;

pub use builder::TracesBuilder;
pub use columns::{Categories, Columns, MISSING, Numbering};
pub(crate) use encoded::{Alphabet, Encoded, Purpose, Stay, Tag};
pub(crate) use origin::Names;
use origin::Origin;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::error::quoted;
use crate::{Clock, Error, Result, TimeUnit};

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

pub(crate) const EMPTY: &str = "this trace is empty; --skip-empty leaves such traces out";

/// A list of traces, none of them empty. An entry may stand for several equal traces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traces {
    columns: Arc<Columns>,
    bounds: Vec<usize>,
    counts: Vec<u64>,
    censored: Vec<bool>,
    sampling: Option<Sampling>,
    clock: Clock,
    origin: Origin,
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

    /// Each entry's result, as often as the entry occurs.
    pub fn each_trace<'a, T>(&'a self, results: &'a [T]) -> impl Iterator<Item = &'a T> {
        results
            .iter()
            .zip(&self.counts)
            .flat_map(|(result, &count)| (0..count).map(move |_| result))
    }

    /// The number of rows in all traces.
    pub fn observations(&self) -> f64 {
        (0..self.len()).map(|entry| self.rows(entry).len() as f64 * self.counts[entry] as f64).sum()
    }

    /// What the times are counted in.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// What the times are multiplied by for a model whose rates are in this unit.
    pub fn time_factor(&self, unit: Option<TimeUnit>) -> Result<f64> {
        match (self.clock.unit(), unit) {
            (Some(own), Some(wanted)) => Ok(own.ratio(wanted)),
            _ if self.clock == Clock::Dates => Err(self.general(
                "the times are dates; say with --time-unit which unit the model's rates are in",
            )),
            _ => Ok(1.0),
        }
    }

    /// What a table or file calls an entry, if anything.
    pub fn name(&self, entry: usize) -> Option<&str> {
        Some(self.origin.names.get(entry)).filter(|name| !name.is_empty())
    }

    /// For traces from a table, each role with the name of the column that was taken for it.
    pub fn columns_taken(&self) -> &[(String, String)] {
        &self.origin.columns
    }

    /// An error about one entry.
    pub(crate) fn fault(&self, entry: usize, cause: String) -> Error {
        match (&self.origin.file, self.name(entry)) {
            (Some(file), _) => Error::at_line(file, self.origin.lines[entry] as usize, cause),
            (None, Some(name)) => Error::Input { place: format!("trace {}", quoted(name)), cause },
            (None, None) => Error::Input { place: format!("trace {}", entry + 1), cause },
        }
    }

    /// An error about all the traces.
    pub(crate) fn general(&self, cause: impl Into<String>) -> Error {
        match &self.origin.file {
            Some(file) => Error::Input { place: file.clone(), cause: cause.into() },
            None => Error::Request(cause.into()),
        }
    }

    /// A builder for other traces of the same sort.
    fn alike(&self) -> TracesBuilder {
        let mut builder = TracesBuilder::default();
        (builder.sampling, builder.clock) = (self.sampling, self.clock);
        builder.origin.columns.clone_from(&self.origin.columns);
        builder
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

    /// The shortest time between two steps that is not zero. A gap of zero is taken as shorter.
    pub fn resolution(&self) -> Option<f64> {
        let gaps = (0..self.len())
            .filter_map(|entry| self.columns.times.get(self.steps(entry)))
            .flat_map(|times| times.windows(2));
        gaps.map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).min_by(f64::total_cmp)
    }

    /// Parts of entries as traces of their own: the entry, its rows to take, and their count.
    pub(crate) fn select(&self, parts: &[(usize, Range<usize>, u64)]) -> Result<Self> {
        let (mut builder, mut end) = (self.alike(), 0);
        builder.columns = self.columns.picked(parts.iter().flat_map(|part| part.1.clone()));
        for (entry, rows, count) in parts {
            end += rows.len();
            let line = self.origin.lines[*entry] as usize;
            builder.origin.names.push(self.origin.names.get(*entry));
            builder.end_trace_at(
                end,
                *count,
                self.censored[*entry] && rows.end == self.rows(*entry).end,
                line,
            );
        }
        builder.finish(self.origin.file.as_deref())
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

    /// These traces with each row's numbers joined into a label, as a table of them would be read
    /// for a model of labels.
    pub fn with_numbers_as_labels(&self) -> Self {
        let Columns { values, observed, .. } = &*self.columns;
        let mut columns = Columns { values: Vec::new(), ..Columns::clone(&self.columns) };
        for row in values.chunks_exact(observed.len().max(1)) {
            let shown = Vec::from_iter(
                row.iter().zip(observed).map(|(&value, column)| column.1.show(value)),
            );
            columns.labels.push(
                Some(&shown.join(",")[..]).filter(|_| !row.iter().any(|value| value.is_nan())),
            );
        }
        Self { columns: Arc::new(columns), ..self.clone() }
    }

    /// These traces followed by the others, which must have the same columns.
    pub fn joined(&self, other: &Self) -> Result<Self> {
        let mut builder = self.alike();
        builder.columns.observed.clone_from(&self.columns.observed);
        for traces in [self, other] {
            let (own, all, first) =
                (&*traces.columns, &mut builder.columns, builder.ends.last().copied().unwrap_or(0));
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
