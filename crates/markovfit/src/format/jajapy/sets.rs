//! Jajapy's sets of traces.

use std::io::{self, Write};

use markovfit_prism::Type;
use rustc_hash::FxHashMap;

use super::dimension_names;
use super::literal::{self, Literal};
use crate::error::quoted;
use crate::format::text::Text;
use crate::{Columns, Result, Sampling, Traces, TracesBuilder};

/// The most traces that a set's counts may add up to.
const MOST_TRACES: u64 = 1 << 32;

/// What a set's traces hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Labels = 0,
    /// Labels with an action between each two.
    Actions = 1,
    Numbers = 3,
    /// Labels with a stay between each two.
    Stays = 4,
}

fn content(text: &Text) -> Content {
    let mut lines = text.lines().map(|(_, line)| line);
    match (lines.next().unwrap_or_default(), lines.next().unwrap_or_default()) {
        ("0", _) => Content::Labels,
        ("1" | "True", _) => Content::Actions,
        ("2" | "3", _) => Content::Numbers,
        ("4", _) => Content::Stays,
        // An older set leaves it to its first trace.
        (_, first) => match read_trace(text, first, Content::Labels, &mut Columns::default()) {
            Ok(()) => Content::Labels,
            Err(_) if first.contains(['\'', '"']) => Content::Stays,
            Err(_) => Content::Numbers,
        },
    }
}

fn read_trace(text: &Text, line: &str, content: Content, columns: &mut Columns) -> Result<()> {
    let (mut items, mut now) = (0, 0.0);
    let item = |item: &mut Literal| {
        items += 1;
        match content {
            Content::Actions if items % 2 == 0 => columns.actions.push(Some(&item.label()?)),
            Content::Stays if items % 2 == 0 => now += item.number()?,
            Content::Numbers => {
                let row = if item.sees_list() {
                    item.list(Literal::number)?
                } else {
                    vec![item.number()?]
                };
                if columns.observed.is_empty() {
                    columns.observed =
                        dimension_names(row.len()).map(|name| (name, Type::Real)).collect();
                }
                if row.len() != columns.observed.len().max(1) {
                    return Err(text.fault_at(
                        line,
                        format!(
                            "step {items} has {} numbers, but the first had {}",
                            row.len(),
                            columns.observed.len()
                        ),
                    ));
                }
                columns.values.extend(row);
            }
            _ => {
                columns.labels.push(Some(&item.label()?));
                columns.times.extend((content == Content::Stays).then_some(now));
            }
        }
        Ok(())
    };
    Literal::parse(text, line, |line| line.list(item))?;
    match content {
        Content::Stays if items % 2 == 0 => {
            return Err(text.fault_at(line, "a timed trace must end with a label"));
        }
        Content::Actions if items % 2 == 1 => columns.actions.push(None),
        _ => {}
    }
    Ok(())
}

pub(in crate::format) fn read_set(text: &Text) -> Result<Traces> {
    let (content, mut lines) = (content(text), text.lines().skip(1));
    let (mut builder, mut total) = (TracesBuilder::default(), 0);
    builder.sampling = (content == Content::Stays).then_some(Sampling::Jumps);
    while let Some((number, line)) = lines.next() {
        read_trace(text, line, content, &mut builder.columns)?;
        let Some((_, count)) = lines.next() else {
            return Err(text.fault_at_end("the file ends before this trace's count"));
        };
        let Some(times) =
            count.parse().ok().filter(|times| (1..=MOST_TRACES - total).contains(times))
        else {
            let cause = format!(
                "{} is no count: counts are 1 or more, and at most {MOST_TRACES} in all",
                quoted(count)
            );
            return Err(text.fault_at(count, cause));
        };
        total += times;
        builder.end_trace(times, number);
    }
    builder.finish(Some(&text.name))
}

pub(in crate::format) fn write_set(out: &mut dyn Write, traces: &Traces) -> io::Result<()> {
    let columns @ Columns { labels, actions, times, values, .. } = traces.columns();
    let contents = [
        (values.len(), Content::Numbers),
        (actions.rows.len(), Content::Actions),
        (times.len(), Content::Stays),
    ];
    let content =
        contents.into_iter().find(|column| column.0 > 0).map_or(Content::Labels, |column| column.1);
    let line = |entry: usize| {
        let mut items = Vec::new();
        for row in traces.rows(entry) {
            items.push(
                labels
                    .get(row)
                    .map_or_else(|| format!("{:?}", columns.values_of(row)), literal::string),
            );
            items.extend(actions.get(row).map(literal::string));
            let is_timed = content == Content::Stays && row + 1 < traces.rows(entry).end;
            items.extend(is_timed.then(|| format!("{:?}", times[row + 1] - times[row])));
        }
        items.join(", ")
    };
    let lines = Vec::from_iter((0..traces.len()).map(line));
    let mut totals: FxHashMap<&str, u64> = FxHashMap::default();
    lines
        .iter()
        .zip(traces.counts())
        .for_each(|(line, count)| *totals.entry(line).or_default() += count);
    writeln!(out, "{}", content as u8)?;
    lines.iter().try_for_each(|line| {
        totals.remove(line.as_str()).map_or(Ok(()), |count| writeln!(out, "[{line}]\n{count}"))
    })
}
