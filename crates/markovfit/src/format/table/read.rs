//! Reads the rows of a table, and groups them into traces.

use csv::StringRecord;
use markovfit_prism::Type;

use super::header::{Header, reader};
use super::{TableOptions, cells};
use crate::error::quoted;
use crate::format::text::Text;
use crate::{Columns, Error, Numbering, Result, Sampling, Traces, TracesBuilder};

/// The rows in file order.
#[derive(Default)]
struct Rows {
    columns: Columns,
    trace_names: Numbering,
    /// Each row's trace.
    traces: Vec<u32>,
    /// The offset in the body of each trace's first row.
    offsets: Vec<usize>,
    /// The rows that are marked as ends, with their offsets.
    ends: Vec<(usize, usize)>,
    joined: String,
}

pub(in crate::format) fn read(text: &Text, options: &TableOptions) -> Result<Traces> {
    let header = Header::find(text, options)?;
    let body = header.body.0;
    // A record's offset lies before the blank lines that precede it.
    let fault = |offset: usize, cause: String| {
        text.fault_at(body[offset..].trim_start_matches(['\r', '\n']), cause)
    };
    if header.names.len() == 1
        && let Some(line) = first_gap(text)
    {
        let cause = "a blank row could be a missing value or the end of a trace; write NA, or add a trace column";
        return Err(Error::at_line(&text.name, line, cause));
    }
    let (mut rows, mut reader, mut record) =
        (Rows::default(), reader(body, header.delimiter), StringRecord::new());
    while reader.read_record(&mut record).map_err(|error| text.fault_at_end(error.to_string()))? {
        let offset = record.position().map_or(0, |position| position.byte() as usize);
        if record.iter().any(|cell| !cell.trim().is_empty()) {
            rows.push(&record, &header, options.numeric == Some(true), offset)
                .map_err(|cause| fault(offset, cause))?;
        }
    }
    let Rows { mut columns, traces, offsets, ends, .. } = rows;
    let is_number = |label: &String| cells::number(label, header.delimiter).is_ok();
    if header.is_guessed
        && options.numeric.is_none()
        && !traces.is_empty()
        && columns.labels.numbering.names().iter().all(is_number)
    {
        let cause = format!(
            "the column {} holds numbers; say with --kind whether they are measurements, counts or labels",
            quoted(&header.names[header.observed[0]])
        );
        return Err(fault(0, cause));
    }
    columns.observed =
        header.observed.iter().map(|&k| (header.names[k].clone(), Type::Real)).collect();

    // Equal times keep their file order.
    let key = |&row: &usize| (traces[row], columns.times.get(row).copied());
    let mut order = Vec::new();
    if !(0..traces.len()).is_sorted_by_key(|row| key(&row)) {
        order.extend(0..traces.len());
        order.sort_by(|a, b| key(a).partial_cmp(&key(b)).expect("times are finite"));
        columns = columns.picked(order.iter().copied());
    }
    let mut builder = TracesBuilder::default();
    builder.sampling = options.sampling.or(header.is_event_log.then_some(Sampling::Jumps));
    builder.columns = columns;
    let mut lengths = vec![0; offsets.len()];
    traces.iter().for_each(|&trace| lengths[trace as usize] += 1);
    let (mut end, mut line, mut counted, mut last_rows) = (0, header.body.1, 0, Vec::new());
    for (length, offset) in lengths.into_iter().zip(offsets) {
        let start = body.len() - body[offset..].trim_start_matches(['\r', '\n']).len();
        line += crate::format::text::line_ends(&body[counted..start]).count();
        (end, counted) = (end + length, start);
        last_rows.push(*order.get(end - 1).unwrap_or(&(end - 1)));
        let censored =
            ends.binary_search_by_key(&last_rows[last_rows.len() - 1], |marked| marked.0).is_ok();
        builder.end_trace_at(end, 1, censored, line);
    }
    match ends.iter().find(|&&(row, _)| last_rows[traces[row] as usize] != row) {
        Some(&(_, offset)) => {
            Err(fault(offset, "this row is marked as the end, but its trace goes on".into()))
        }
        None => builder.finish(Some(&text.name)),
    }
}

/// The first blank line between two values.
fn first_gap(text: &Text) -> Option<usize> {
    let values = || text.lines().skip(1).map(|(number, _)| number);
    values().zip(values().skip(1)).find(|(a, b)| b - a > 1).map(|(a, _)| a + 1)
}

impl Rows {
    fn push(
        &mut self,
        record: &StringRecord,
        header: &Header,
        numeric: bool,
        offset: usize,
    ) -> Result<(), String> {
        let needed =
            header.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if record.len() < needed
            || record.iter().skip(header.names.len()).any(|cell| !cell.trim().is_empty())
        {
            return Err(format!(
                "this row has {} cells, but the header has {}",
                record.len(),
                header.names.len()
            ));
        }
        let cell = |column: usize| record[column].trim();
        let about = |column: usize, problem: &str| {
            format!(
                "{} in the column {} {problem}",
                quoted(cell(column)),
                quoted(&header.names[column])
            )
        };
        let present = |column: usize| {
            cells::name(cell(column)).ok_or_else(|| about(column, "must have a value"))
        };
        let number = |column: usize| {
            cells::number(cell(column), header.delimiter).map_err(|problem| about(column, problem))
        };

        let trace = self.trace_names.number(header.trace.map_or(Ok(""), present)?);
        self.offsets.extend((trace as usize == self.offsets.len()).then_some(offset));
        if let Some(column) = header.end
            && cells::truth(cell(column))
                .ok_or_else(|| about(column, "is neither true nor false"))?
        {
            self.ends.push((self.traces.len(), offset));
        }
        self.traces.push(trace);
        let Columns { labels, values, actions, times, states, .. } = &mut self.columns;
        if let Some(column) = header.time {
            times.push(present(column).and_then(|_| number(column))?);
        }
        for (column, categories) in [(header.action, actions), (header.state, states)] {
            column.into_iter().for_each(|column| categories.push(cells::name(cell(column))));
        }
        match header.observed[..] {
            _ if numeric => {
                for &column in &header.observed {
                    values.push(if cells::is_missing(cell(column)) {
                        f64::NAN
                    } else {
                        number(column)?
                    });
                }
            }
            [only] => labels.push(cells::name(cell(only))),
            _ if header.observed.iter().all(|&column| cells::is_missing(cell(column))) => {
                labels.push(None)
            }
            _ => {
                self.joined.clear();
                for &column in &header.observed {
                    self.joined.extend([present(column)?, ","]);
                }
                labels.push(self.joined.strip_suffix(','));
            }
        }
        Ok(())
    }
}
