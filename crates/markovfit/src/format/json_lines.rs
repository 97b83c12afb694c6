//! JSON Lines. A line is an event, as an object, or a trace: a list, or an object that has lists.

use serde_json::Value;

use super::input::Input;
use super::table::{Cell, NO_COLUMN, TableOptions, TableReader};
use super::text::Text;
use crate::{Error, Numbering, Result, Traces};

/// The names that a list may have, with the column that it stands for.
const LISTS: [(&str, &str); 10] = [
    ("labels", "label"),
    ("trace", "label"),
    ("sequence", "label"),
    ("observations", "label"),
    ("events", "event"),
    ("activities", "activity"),
    ("times", "time"),
    ("timestamps", "timestamp"),
    ("actions", "action"),
    ("states", "state"),
];

/// Each value under the name of its column.
type Row<'v> = Vec<(std::borrow::Cow<'v, str>, &'v Value)>;

pub(super) fn is_json(head: &Text) -> bool {
    let Some((_, first)) = head.lines().next() else { return false };
    let rest = first.strip_prefix(['[', '{']).map(str::trim_start);
    // The head may end before a long line does.
    let is_cut = |error: serde_json::Error| error.is_eof() && first.contains(',');
    rest.is_some_and(|rest| {
        rest.is_empty()
            || rest.starts_with('"')
            || serde_json::from_str::<serde::de::IgnoredAny>(first).map_or_else(is_cut, |_| true)
    })
}

/// Adds one step of a list to its row.
fn add_step<'v>(row: &mut Row<'v>, name: &'v str, step: &'v Value) {
    match step {
        Value::Object(fields) => row.extend(fields.iter().map(|(key, value)| (key.into(), value))),
        Value::Array(numbers) => {
            let stem = if name == "label" { "x" } else { name };
            row.extend((1..).zip(numbers).map(|(k, value)| (format!("{stem}{k}").into(), value)))
        }
        _ => row.push((name.into(), step)),
    }
}

/// A line's rows, and whether they are a whole trace.
fn rows_of(value: &Value) -> Result<(Vec<Row<'_>>, bool), &'static str> {
    let (mut lists, mut shared) = (Vec::new(), Row::new());
    match value {
        Value::Array(steps) => lists.push(("label", steps)),
        Value::Object(fields) => {
            // An event's own lists, such as its tags, are no steps.
            let is_event = fields
                .iter()
                .any(|(key, value)| !value.is_array() && super::table::is_observation(key));
            for (key, value) in fields {
                let column = LISTS.iter().find(|own| own.0.eq_ignore_ascii_case(key));
                match value {
                    Value::Array(steps) if !is_event => {
                        lists.push((column.map_or(&key[..], |own| own.1), steps))
                    }
                    _ => shared.push((key.into(), value)),
                }
            }
        }
        _ => return Err("each line must be a list or an object"),
    }
    let Some(length) = lists.iter().map(|list| list.1.len()).max() else {
        return Ok((vec![shared], false));
    };
    // No action need follow the last label.
    if lists.iter().any(|(name, steps)| steps.len() + usize::from(*name == "action") < length) {
        return Err("the lists of this trace differ in length");
    }
    let is_text =
        |step: &Value| step.as_array().is_some_and(|own| own.iter().any(Value::is_string));
    if lists.iter().any(|list| list.1.iter().any(is_text)) {
        return Err("this is a list of traces; put each on a line of its own");
    }
    let row = |step: usize| {
        let mut row = Row::new();
        for (name, steps) in &lists {
            add_step(&mut row, name, steps.get(step).unwrap_or(&Value::Null));
        }
        row.extend(shared.iter().cloned());
        row
    };
    Ok(((0..length).map(row).collect(), true))
}

fn cell(value: &Value) -> Cell<'_> {
    match value {
        Value::Null => Cell::Missing,
        Value::Bool(truth) => Cell::Name(if *truth { "true" } else { "false" }),
        Value::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(whole), _) => Cell::Integer(whole),
            (_, Some(real)) if !number.is_u64() => Cell::Number(real),
            _ => Cell::Unusable("is too large a whole number; put it in quotation marks"),
        },
        Value::String(text) => Cell::Name(text),
        Value::Array(_) | Value::Object(_) => Cell::Unusable("is no single value"),
    }
}

fn parse(line: &str) -> Result<Value, String> {
    serde_json::from_str(line).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&message[..], |(cause, _)| cause);
        format!("each line must be one JSON value: {cause}")
    })
}

pub(super) fn read(input: Input, head: &Text, options: &TableOptions) -> Result<Traces> {
    // A field may be left out where it has no value, so the first lines all name columns.
    let mut keys = Numbering::default();
    let add_keys = |keys: &mut Numbering, rows: &[Row]| {
        rows.iter().flatten().for_each(|(key, _)| _ = keys.number(key))
    };
    for value in head.lines().filter_map(|(_, line)| parse(line).ok()) {
        rows_of(&value).iter().for_each(|(rows, _)| add_keys(&mut keys, rows));
    }
    let (file, mut table) = (&head.name, None::<(TableReader, bool)>);
    input.for_each_line(|number, line| {
        if line.trim().is_empty() {
            return Ok(());
        }
        let fault = |cause: &str| Error::at_line(file, number, cause);
        let value = parse(line).map_err(|cause| fault(&cause))?;
        let (rows, is_trace) = rows_of(&value).map_err(fault)?;
        if rows.is_empty() {
            return if options.skip_empty { Ok(()) } else { Err(fault(crate::traces::EMPTY)) };
        }
        if table.is_none() {
            add_keys(&mut keys, &rows);
            let mut options = options.clone();
            options.trace_column = options.trace_column.or(is_trace.then(|| NO_COLUMN.into()));
            // Fractions in a bare list are no labels unless the kind says so.
            let has_fractions = value.is_array() && rows.iter().flatten().any(|own| own.1.is_f64());
            let is_measured = has_fractions || options.kind.is_some_and(crate::Kind::is_numeric);
            let name = |key: &String| {
                if is_measured && key == "label" { "x1".into() } else { key.clone() }
            };
            let reader = TableReader::in_file(
                file,
                number,
                keys.names().iter().map(name).collect(),
                &options,
            )?;
            table = Some((reader, is_trace));
        }
        let (table, has_traces) = table.as_mut().expect("it was just made");
        if is_trace != *has_traces {
            return Err(fault("some lines are whole traces, and others single events"));
        }
        if is_trace {
            table.begin_trace("");
        }
        rows.iter().try_for_each(|row| {
            let value = |column: usize| row.iter().find(|own| own.0 == keys.names()[column]);
            table.push(number, |column| value(column).map_or(Cell::Missing, |own| cell(own.1)))
        })
    })?;
    let none = || Error::Input { place: file.clone(), cause: "it holds no traces".into() };
    table.ok_or_else(none)?.0.finish()
}
