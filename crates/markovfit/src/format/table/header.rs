//! Finds the header of a text table, and what separates its cells.

use super::TableOptions;
use super::roles::usual_roles;
use crate::Result;
use crate::format::text::Text;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MOST_TITLE_LINES: usize = 20;
const LONGEST_HEADER: usize = 1 << 16;

pub(super) struct Header {
    pub line: usize,
    pub delimiter: u8,
    pub names: Vec<String>,
}

/// The delimiter that gives the line the most cells, and those cells.
fn split(line: &str) -> (u8, Vec<String>) {
    let cells = |delimiter| {
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .from_reader(line.as_bytes());
        let record = reader.into_records().next().and_then(Result::ok).unwrap_or_default();
        let name = |cell: &str| {
            super::cells::name(super::cells::unpadded(cell)).unwrap_or(cell.trim()).to_owned()
        };
        (delimiter, Vec::from_iter(record.iter().map(name)))
    };
    let splits = DELIMITERS.into_iter().rev().map(cells);
    splits.max_by_key(|(_, cells)| cells.len()).expect("there are delimiters")
}

/// Whether a file that is not named as a table has the header of one.
pub(in crate::format) fn is_table(head: &Text, options: &TableOptions) -> bool {
    let is_header = |(place, (_, line)): (usize, (usize, &str))| {
        let (delimiter, cells) = split(line);
        let declared = cells.iter().filter(|cell| options.observable.contains(cell)).count();
        // Plain traces may have tabs between their labels, and any one of these words among them.
        let is_sure =
            usual_roles(&cells) >= 2 || (delimiter != b'\t' && usual_roles(&cells) + declared >= 2);
        is_sure || (place == 0 && cells.len() > 1 && delimiter != b'\t' && usual_roles(&cells) == 1)
    };
    let lines =
        head.lines().take(MOST_TITLE_LINES + 1).take_while(|line| line.1.len() < LONGEST_HEADER);
    options.named_columns().next().is_some()
        || options.is_numeric()
        || lines.enumerate().any(is_header)
}

/// The header's line and its number. What is above the first line that names columns is a title.
fn header_line<'t>(head: &'t Text, options: &TableOptions) -> Option<(usize, &'t str)> {
    let cells = |line| split(head.whole_line(line)).1;
    let known = |cells: &[String]| {
        let given = || options.named_columns().chain(&options.observable);
        usual_roles(cells)
            + cells
                .iter()
                .filter(|cell| given().any(|name| cell.eq_ignore_ascii_case(name)))
                .count()
    };
    let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
    let lines =
        Vec::from_iter(head.lines().take(MOST_TITLE_LINES + 1).map(|line| (line, cells(line.1))));
    let (first, top) = lines.first()?;
    // A header of one name that is not the first, as after an index, is no title.
    if top.len() > 1 && top[0].is_empty() && filled(top) > 0 {
        return Some(*first);
    }
    let sure = lines.iter().find(|line| filled(&line.1) > 1 && known(&line.1) > 1);
    // A spreadsheet pads a title to the width of the table.
    let is_padded = top.len() > 1 && known(top) == 0;
    let wide = lines
        .iter()
        .find(|line| filled(&line.1) > 1)
        .filter(|line| is_padded || known(&line.1) > 0);
    let single =
        lines.iter().find(|line| known(top) == 0 && line.1.len() == 1 && known(&line.1) > 0);
    Some(sure.or(wide).or(single).map_or(*first, |line| line.0))
}

impl Header {
    pub fn find(head: &Text, options: &TableOptions) -> Result<Self> {
        let Some((line, text)) = header_line(head, options) else {
            return Err(head.fault(0, "it is empty, where a table was expected"));
        };
        if text.len() >= LONGEST_HEADER {
            return Err(head.fault_at(text, format!("a header may have {LONGEST_HEADER} bytes")));
        }
        let (delimiter, names) = split(head.whole_line(text));
        Ok(Self { line, delimiter, names })
    }
}
