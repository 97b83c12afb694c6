//! Tables as CSV and its relatives.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::cells::unpadded;
use super::header::Header;
use super::{Cell, TableOptions, TableReader};
use crate::format::input::Input;
use crate::format::text::Text;
use crate::{Error, Result, Traces};

/// The most bytes in a row. One that is longer has most likely an unclosed quotation mark.
const LONGEST_ROW: usize = 1 << 24;
const UNCLOSED: &str = "a quotation mark in this row is never closed";

/// A row, put together from as many lines as its quoted cells span.
struct Record {
    parser: Reader,
    delimiter: u8,
    bytes: Vec<u8>,
    length: usize,
    /// The end of each of the `count` cells.
    ends: Vec<usize>,
    count: usize,
    /// The line of a row that has begun.
    open: Option<usize>,
}

impl Record {
    /// Takes in a line. If that completes a row, gives the text that `ends` divides, and the bytes
    /// between two cells in it.
    #[inline]
    fn feed<'a>(
        &'a mut self,
        line: &'a str,
        number: usize,
    ) -> Option<(usize, &'a str, &'a [usize], usize)> {
        if self.open.is_none() && self.split_unquoted(line) {
            return Some((number, line, &self.ends[..self.count], 1));
        }
        if self.open.is_none() {
            (self.open, self.length, self.count) = (Some(number), 0, 0);
        }
        self.bytes.resize(self.bytes.len().max(self.length + line.len() + 1), 0);
        let ending: &[u8] = if line.ends_with(['\n', '\r']) { b"" } else { b"\n" };
        for mut rest in [line.as_bytes(), ending] {
            while !rest.is_empty() {
                let (out, ends) = (&mut self.bytes[self.length..], &mut self.ends[self.count..]);
                let (result, read, written, cells) = self.parser.read_record(rest, out, ends);
                (rest, self.length, self.count) =
                    (&rest[read..], self.length + written, self.count + cells);
                match result {
                    ReadRecordResult::Record => {
                        let text = std::str::from_utf8(&self.bytes[..self.length])
                            .expect("only quotes were removed");
                        return Some((self.open.take()?, text, &self.ends[..self.count], 0));
                    }
                    ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                    _ => {}
                }
            }
        }
        None
    }

    /// Most rows have no quotation mark, and need no copy.
    #[inline]
    fn split_unquoted(&mut self, line: &str) -> bool {
        self.count = 0;
        for (place, &byte) in line.as_bytes().iter().enumerate() {
            if byte == b'"' || self.count + 1 == self.ends.len() {
                return false;
            }
            self.ends[self.count] = place;
            self.count += usize::from(byte == self.delimiter);
        }
        self.ends[self.count] = line.len();
        self.count += 1;
        true
    }
}

pub(in crate::format) fn read(input: Input, head: &Text, options: &TableOptions) -> Result<Traces> {
    let Header { line: top, delimiter, names } = Header::find(head, options)?;
    let mut table = TableReader::in_file(&head.name, top, names.clone(), options)?;
    table.set_delimiter(delimiter);
    let needed = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let (parser, ends) =
        (ReaderBuilder::new().delimiter(delimiter).build(), vec![0; names.len() + 2]);
    let mut record =
        Record { parser, delimiter, bytes: Vec::new(), length: 0, ends, count: 0, open: None };
    let fault = |line: usize, cause: &str| Err(Error::at_line(&head.name, line, cause));
    // The first blank row since the last value, once there has been one.
    let mut gap: Option<Option<usize>> = None;
    input.for_each_line(|number, line| {
        if number <= top {
            return Ok(());
        }
        if record.open.map_or(0, |_| record.length) + line.len() > LONGEST_ROW {
            let cause = format!("this row is longer than the limit of {} MiB", LONGEST_ROW >> 20);
            return record.open.map_or_else(|| fault(number, &cause), |line| fault(line, UNCLOSED));
        }
        let Some((number, text, ends, between)) = record.feed(line, number) else { return Ok(()) };
        let cell = |k: usize| unpadded(&text[if k == 0 { 0 } else { ends[k - 1] + between }..ends[k]]);
        // A quoted nothing is how a single column says that a value is missing.
        if (0..ends.len()).all(|k| cell(k).is_empty()) && (between == 1 || names.len() > 1) {
            gap = gap.map(|first| first.or(Some(number)));
            return Ok(());
        }
        if let (Some(Some(line)), 1) = (gap.replace(None), names.len()) {
            return fault(line, "a blank row could be a missing value or the end of a trace; write NA, or add a trace column");
        }
        if ends.len() < needed || (names.len()..ends.len()).any(|k| !cell(k).is_empty()) {
            return fault(number, &format!("this row has {} cells, but the header has {}", ends.len(), names.len()));
        }
        // Files that were joined repeat their header.
        if needed > 1 && (0..needed).all(|k| cell(k) == names[k]) {
            return Ok(());
        }
        table.push(number, |column| if column < ends.len() { Cell::Text(cell(column)) } else { Cell::Missing })
    })?;
    record.open.map_or(Ok(()), |line| fault(line, UNCLOSED))?;
    table.finish()
}
