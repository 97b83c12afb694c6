//! Writes traces as a table.

use std::fmt::Write as _;
use std::io::{self, Write};

use markovfit_prism::Type;

use super::cells::escape;
use crate::{Categories, Columns, Traces};

pub(in crate::format) fn write(out: &mut dyn Write, traces: &Traces) -> io::Result<()> {
    write_rows(&mut csv::Writer::from_writer(out), traces).map_err(|error| {
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        }
    })
}

fn write_rows(writer: &mut csv::Writer<&mut dyn Write>, traces: &Traces) -> csv::Result<()> {
    let columns @ Columns { labels, observed, actions, times, .. } = traces.columns();
    let has_ends = (0..traces.len()).any(|entry| traces.is_censored(entry));
    let optional = |name, present: bool| present.then_some(name);
    let header = [
        Some("trace"),
        optional("time", !times.is_empty()),
        optional("action", !actions.rows.is_empty()),
    ];
    let numbers = observed[..columns.dimensions()].iter().map(|column| Some(column.0.as_str()));
    let header = header
        .into_iter()
        .chain([optional("label", !labels.rows.is_empty())])
        .chain(numbers)
        .chain([optional("end", has_ends)]);
    writer.write_record(header.flatten().map(|name| escape(name).into_owned()))?;

    let cells = |column: &Categories| {
        Vec::from_iter(column.numbering.names().iter().map(|name| escape(name).into_owned()))
    };
    let named = [actions, labels].map(|column| (&column.rows, cells(column)));
    let (mut digits, mut text) = (zmij::Buffer::new(), String::new());
    let entries =
        (0..traces.len()).flat_map(|entry| (0..traces.counts()[entry]).map(move |_| entry));
    for (number, entry) in (1u64..).zip(entries) {
        let number = number.to_string();
        for row in traces.rows(entry) {
            writer.write_field(&number)?;
            times
                .get(row)
                .into_iter()
                .try_for_each(|&time| writer.write_field(digits.format(time)))?;
            for (rows, cells) in named.iter().filter(|column| !column.0.is_empty()) {
                writer.write_field(cells.get(rows[row] as usize).map_or("", String::as_str))?;
            }
            for (&value, (_, ty)) in columns.values_of(row).iter().zip(observed) {
                text.clear();
                match ty {
                    _ if value.is_nan() => {}
                    Type::Real => text.push_str(digits.format(value)),
                    Type::Int => write!(text, "{}", value as i64).expect("a string takes any text"),
                    Type::Bool => text.push_str(if value == 0.0 { "false" } else { "true" }),
                }
                writer.write_field(&text)?;
            }
            if has_ends {
                writer.write_field(
                    if traces.is_censored(entry) && row + 1 == traces.rows(entry).end {
                        "true"
                    } else {
                        "false"
                    },
                )?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
    }
    Ok(writer.flush()?)
}
