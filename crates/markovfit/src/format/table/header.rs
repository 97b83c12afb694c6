//! Finds a table's header, and what each column means.

use super::TableOptions;
use crate::Result;
use crate::error::quoted;
use crate::format::text::Text;

const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
const MOST_TITLE_LINES: usize = 20;

/// The usual names of each role's column, in lower case and in order of preference.
const TRACE: &[&str] = &["trace"];
const TIME: &[&str] = &["time"];
const ACTION: &[&str] = &["action"];
const END: &[&str] = &["end"];
const LABEL: &[&str] = &["label"];
/// A table with such an observation is an event log, whose rows are jumps.
const EVENT: &[&str] = &["activity", "event"];

pub(super) fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// The delimiter that gives the line the most cells, and those cells.
fn split(line: &str) -> (u8, Vec<String>) {
    let cells = |delimiter| {
        let record =
            reader(line, delimiter).into_records().next().and_then(Result::ok).unwrap_or_default();
        (delimiter, Vec::from_iter(record.iter().map(|cell| cell.trim().to_owned())))
    };
    DELIMITERS
        .into_iter()
        .rev()
        .map(cells)
        .max_by_key(|(_, cells)| cells.len())
        .expect("there are delimiters")
}

/// Whether a file that is not named as a table has the header of one.
pub(in crate::format) fn is_table(text: &Text, options: &TableOptions) -> bool {
    let TableOptions { trace_column, time_column, action_column, state_column, observe, .. } =
        options;
    let names_columns = !observe.is_empty()
        || [trace_column, time_column, action_column, state_column]
            .iter()
            .any(|name| name.is_some());
    let Some((_, first)) = text.lines().next().filter(|(_, line)| line.len() < 1 << 16) else {
        return false;
    };
    let (delimiter, cells) = split(first);
    let is_usual =
        |names: &[&str]| cells.iter().any(|cell| names.contains(&cell.to_lowercase().as_str()));
    // Plain traces may have tabs between their labels, and any one of these words among them.
    let needed = if delimiter == b'\t' { 2 } else { 1 };
    let usual =
        [TRACE, TIME, ACTION, LABEL, EVENT].into_iter().filter(|names| is_usual(names)).count();
    names_columns || options.numeric == Some(true) || (cells.len() > 1 && usual >= needed)
}

/// The header's line and its number. Lines of a single cell above it are titles.
fn header_line<'t>(text: &'t Text, options: &TableOptions) -> Option<(usize, &'t str)> {
    let cells = |line| split(text.whole_line(line)).1;
    let is_known = |cells: &[String]| {
        let given = [&options.trace_column, &options.time_column, &options.action_column];
        let given = given.into_iter().flatten().chain(&options.observe).chain(&options.observable);
        let mut names =
            given.map(String::as_str).chain([TRACE, TIME, ACTION, LABEL, EVENT].concat());
        names.any(|name| cells.iter().any(|cell| cell.eq_ignore_ascii_case(name)))
    };
    let first = text.lines().next()?;
    let top = cells(first.1);
    // A spreadsheet pads a title to the width of the table.
    let is_padded = top.len() > 1 && !top[0].is_empty() && !is_known(&top);
    let is_wide =
        |line: &(usize, &'t str)| cells(line.1).iter().filter(|cell| !cell.is_empty()).count() > 1;
    let wide = text.lines().take(MOST_TITLE_LINES + 1).find(is_wide);
    // A header of one name that is not the first, as after an index, is no title.
    let is_index = top.len() > 1 && top[0].is_empty() && top.iter().any(|cell| !cell.is_empty());
    wide.filter(|line| !is_index && (is_padded || is_known(&cells(line.1)))).or(Some(first))
}

/// The model's spelling of a column's name, if the two differ only in letter case.
fn as_declared(name: &str, names: &[String], declared: &[String]) -> String {
    let mut alike = declared.iter().filter(|own| own.eq_ignore_ascii_case(name));
    match (alike.next(), alike.next()) {
        (Some(only), None) if !names.contains(only) => only.clone(),
        _ => name.to_owned(),
    }
}

/// Which column has which role.
pub(super) struct Header<'t> {
    /// The text after the header, and its first line's number.
    pub body: (&'t str, usize),
    pub delimiter: u8,
    pub names: Vec<String>,
    pub trace: Option<usize>,
    pub time: Option<usize>,
    pub action: Option<usize>,
    pub state: Option<usize>,
    pub end: Option<usize>,
    pub observed: Vec<usize>,
    /// Whether the observed column was taken only because no other was left.
    pub is_guessed: bool,
    pub is_event_log: bool,
}

impl<'t> Header<'t> {
    pub fn find(text: &'t Text, options: &TableOptions) -> Result<Self> {
        let Some((number, line)) = header_line(text, options) else {
            return Err(text.fault(0, "it is empty, where a table was expected"));
        };
        let (delimiter, names) = split(text.whole_line(line));
        let names =
            Vec::from_iter(names.iter().map(|name| as_declared(name, &names, &options.observable)));
        let listed = || names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
        let position = |wanted: &str| {
            let exact = names.iter().filter(|name| *name == wanted).count() == 1;
            let mut matches = (0..names.len()).filter(|&k| {
                if exact {
                    names[k] == wanted
                } else {
                    names[k].to_lowercase() == wanted.to_lowercase()
                }
            });
            match (matches.next(), matches.next()) {
                (_, Some(_)) => {
                    Err(text.fault_at(line, format!("two columns are named {}", quoted(wanted))))
                }
                (only, None) => Ok(only),
            }
        };
        let named = |wanted: &String| {
            position(wanted)?.ok_or_else(|| {
                text.fault_at(
                    line,
                    format!("there is no column {}, only {}", quoted(wanted), listed()),
                )
            })
        };
        let mut observed: Vec<usize> = options.observe.iter().map(named).collect::<Result<_>>()?;
        let usual = |names: &[&str]| {
            let found = names.iter().map(|name| position(name)).collect::<Result<Vec<_>>>()?;
            Ok::<_, crate::Error>(
                found.into_iter().flatten().find(|column| !observed.contains(column)),
            )
        };
        let role = |option: &Option<String>, names| {
            option.as_ref().map_or_else(|| usual(names), |name| named(name).map(Some))
        };
        let (trace, time) =
            (role(&options.trace_column, TRACE)?, role(&options.time_column, TIME)?);
        let (action, state) =
            (role(&options.action_column, ACTION)?, role(&options.state_column, &[])?);
        let (end, label) = (
            usual(END)?,
            usual(LABEL)?.or(usual(EVENT)?).filter(|_| options.numeric != Some(true)),
        );

        let mut is_guessed = false;
        if observed.is_empty() {
            let is_free = |&k: &usize| {
                ![trace, time, action, state, end].contains(&Some(k)) && !names[k].is_empty()
            };
            let free: Vec<usize> = (0..names.len()).filter(is_free).collect();
            let declared: Vec<usize> =
                free.iter().copied().filter(|&k| options.observable.contains(&names[k])).collect();
            observed = match label {
                Some(label) => vec![label],
                None if !declared.is_empty()
                    && options.dimensions.is_none_or(|size| size == declared.len()) =>
                {
                    declared
                }
                None if free.len() == options.dimensions.unwrap_or(1) => {
                    is_guessed = true;
                    free
                }
                None => {
                    return Err(text.fault_at(
                        line,
                        format!(
                            "name the columns to learn from with --observe; the table has {}",
                            listed()
                        ),
                    ));
                }
            };
        }
        let is_event_log =
            matches!(observed[..], [only] if EVENT.contains(&names[only].to_lowercase().as_str()));
        let body = (text.after_line(line), number);
        Ok(Self {
            body,
            delimiter,
            names,
            trace,
            time,
            action,
            state,
            end,
            observed,
            is_guessed,
            is_event_log,
        })
    }
}
