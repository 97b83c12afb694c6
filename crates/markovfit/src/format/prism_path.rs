//! The paths that PRISM's simulator writes. Several may follow each other in one file.

use super::input::Input;
use super::table::{Cell, NO_COLUMN, TableOptions, TableReader};
use super::text::Text;
use crate::state_space::action_name;
use crate::{Error, Kind, Result, Sampling, Traces};

/// The most steps that the rows of one file may leave out.
const MOST_SKIPPED: u64 = 1 << 22;

fn cells(line: &str) -> Vec<&str> {
    line.split([' ', '\t', ',']).map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

fn is_variable(name: &str) -> bool {
    let own = ["action", "probability", "step", "time", "time_in_state"];
    !own.contains(&name)
        && !name.starts_with("state_reward")
        && !name.starts_with("transition_reward")
}

pub(super) fn is_path(head: &Text) -> bool {
    let mut lines = head.lines().map(|(_, line)| line);
    let (Some(top), Some(second)) = (lines.next(), lines.next()) else { return false };
    let (names, first) = (cells(top), cells(second));
    let cell = |name| names.iter().position(|own| *own == name).and_then(|k| first.get(k)).copied();
    // Snapshots have no action, and with another separator they are a table like any other.
    let is_snapshot = || top.starts_with("step ") && !top.contains([',', '\t', ';']);
    cell("step") == Some("0") && cell("action").map_or_else(is_snapshot, |action| action == "-")
}

pub(super) fn read(input: Input, head: &Text, options: &TableOptions) -> Result<Traces> {
    let (top, header) =
        head.lines().next().map(|(number, line)| (number, cells(line))).expect("it has a header");
    let place = |name| header.iter().position(|own| *own == name);
    let (step, action, stay) =
        (place("step").expect("it has steps"), place("action"), place("time_in_state"));
    let time = place("time").or(stay);
    let mut options = options.clone();
    if options.observe.is_empty() {
        options.observe =
            header.iter().filter(|name| is_variable(name)).map(|&name| name.into()).collect();
    }
    let named = |column: Option<usize>| Some(column.map_or(NO_COLUMN, |k| header[k]).to_owned());
    options.time_column = options.time_column.or(named(time));
    options.action_column = named(action.filter(|_| options.kind == Some(Kind::Mdp)));
    (options.trace_column, options.end_column) = (named(None), named(None));
    let names = header.iter().map(|&name| name.into()).collect();
    let mut table = TableReader::in_file(&head.name, top, names, &options)?;

    // A row names the action that led to it, so each waits for the next.
    let (mut waiting, mut now, mut skipped) = (None::<(usize, String, u64)>, 0.0, 0);
    let mut flush =
        |table: &mut TableReader, (number, line, own): (usize, String, u64), next: Option<&str>| {
            let row = cells(&line);
            if own == 0 {
                table.begin_trace("");
                now = 0.0;
            }
            table.push(number, |column| match Some(column) {
                own if own == action => next.map_or(Cell::Missing, Cell::Name),
                own if own == stay => Cell::Number(now),
                _ => Cell::Name(row[column]),
            })?;
            now += stay.map_or(0.0, |k| row[k].parse().unwrap_or(f64::NAN));
            Ok::<_, Error>(())
        };
    input.for_each_line(|number, line| {
        let (row, fault) =
            (cells(line), |cause: &str| Err(Error::at_line(&head.name, number, cause)));
        if row.is_empty() || row == header {
            return Ok(());
        }
        let Some(own) = row
            .get(step)
            .and_then(|cell| cell.parse::<u64>().ok())
            .filter(|_| row.len() == header.len())
        else {
            return fault(
                "this row of a path needs a step, and a cell for each name in the header",
            );
        };
        // The first snapshots may all come before the first step.
        let is_later = action.is_none() && time.is_some_and(|k| row[k].parse() != Ok(0.0));
        let (begins, own) = (own == 0 && !is_later, if is_later { own.max(1) } else { own });
        let Some(before) = waiting.replace((number, line.to_owned(), own)) else { return Ok(()) };
        if begins {
            return flush(&mut table, before, None);
        }
        if own < before.2 || (own == before.2 && action.is_some()) {
            return fault("the steps of this path do not ascend");
        }
        let gap = if action.is_some() { own - before.2 - 1 } else { 0 };
        skipped = gap.saturating_add(skipped);
        if time.is_none() && skipped > MOST_SKIPPED {
            return fault(&format!("more than the limit of {MOST_SKIPPED} steps are left out"));
        }
        // Steps that are left out changed nothing that is shown.
        let mut before = before;
        for _ in 0..if time.is_none() { gap } else { 0 } {
            flush(&mut table, before.clone(), None)?;
            before.2 += 1;
        }
        // A command without an action is shown by its module's name.
        let name = action.map(|k| row[k].strip_prefix('[').and_then(|rest| rest.strip_suffix(']')));
        flush(&mut table, before, name.map(|name| action_name(name.unwrap_or_default())))
    })?;
    waiting.map_or(Ok(()), |last| flush(&mut table, last, None))?;
    table.assume_sampling(match action {
        None => Sampling::Snapshots,
        Some(_) if skipped > 0 => Sampling::Changes,
        Some(_) => Sampling::Jumps,
    });
    table.finish()
}
