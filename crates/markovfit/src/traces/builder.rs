//! Collects traces row by row.

use super::{Categories, Columns, EMPTY, Origin, Sampling, Traces};
use crate::{Clock, Error, Result, require_memory};

/// The most rows of all traces. Rows are numbered in 32 bits, with room for marks.
const MOST_ROWS: usize = 1 << 31;

/// Collects traces row by row.
#[derive(Default)]
pub struct TracesBuilder {
    /// The rows so far. Each column must have an entry for every row or for none.
    pub columns: Columns,
    /// What the rows are, if they are timed and that is known.
    pub sampling: Option<Sampling>,
    /// What the times are counted in.
    pub clock: Clock,
    /// Whether a trace without rows is left out, rather than refused.
    pub skip_empty: bool,
    pub(crate) origin: Origin,
    pub(super) ends: Vec<usize>,
    counts: Vec<u64>,
    censored: Vec<bool>,
    /// The rows that the memory is known to hold, less those announced so far.
    room: usize,
}

impl TracesBuilder {
    /// Makes the rows up to `end` a trace that occurs `count` times. If it is `censored`, its last
    /// row marks when watching stopped. `line` is where it begins in its file, if it has one.
    pub fn end_trace_at(&mut self, end: usize, count: u64, censored: bool, line: usize) {
        if !self.skips(end) {
            self.ends.push(end);
            self.counts.push(count);
            self.censored.push(censored);
            self.origin.lines.push(line as u32);
        }
    }

    /// Makes the rows since the last trace a trace that is not censored.
    pub fn end_trace(&mut self, count: u64, line: usize) {
        self.end_trace_at(self.columns.rows(), count, false, line);
    }

    pub(crate) fn end_named_trace(&mut self, name: &str, line: usize) {
        if !self.skips(self.columns.rows()) {
            self.origin.names.push(name);
            self.end_trace(1, line);
        }
    }

    fn skips(&self, end: usize) -> bool {
        self.skip_empty && end == self.ends.last().copied().unwrap_or(0)
    }

    /// Fails if the memory may not hold `more` rows.
    #[inline]
    pub(crate) fn require_room(&mut self, more: usize) -> Result<()> {
        if more > self.room {
            let rows = self.columns.rows();
            if rows + more > MOST_ROWS {
                return Err(Error::TooLarge(format!(
                    "the traces have more than the limit of {MOST_ROWS} rows"
                )));
            }
            // The columns grow by doubling.
            self.room = (rows + more).min(MOST_ROWS - rows);
            let bytes = self.room * 8 * self.columns.dimensions().max(1) + 32 * self.ends.len();
            require_memory(bytes as f64, || format!("reading on after {rows} rows of traces"))?;
        }
        self.room -= more;
        Ok(())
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
        if file.is_some() {
            let Columns { labels, actions, states, .. } = &mut self.columns;
            [labels, actions, states].into_iter().for_each(Categories::compose_accents);
        }
        self.ends.insert(0, 0);
        self.columns.labels.rows.shrink_to_fit();
        let Self { columns, sampling, clock, origin, ends: bounds, counts, censored, .. } = self;
        let origin = Origin { file: file.map(String::from), ..origin };
        let traces =
            Traces { columns: columns.into(), bounds, counts, censored, sampling, clock, origin };
        for entry in 0..traces.len() {
            if traces.rows(entry).is_empty() {
                return Err(traces.fault(
                    entry,
                    if file.is_some() { EMPTY } else { "this trace is empty" }.into(),
                ));
            }
            let times = traces.times(entry);
            let is_wrong = |&k: &usize| {
                !(times[k] - times[0]).is_finite() || times[k] < times[k.saturating_sub(1)]
            };
            if let Some(step) = (0..times.len()).find(is_wrong) {
                let cause =
                    format!("at step {}, the time runs backwards or is not finite", step + 1);
                return Err(traces.fault(entry, cause));
            }
        }
        Ok(traces)
    }
}
