//! Turns the rows of a table into traces.

use markovfit_prism::Type;

use super::TableOptions;
use super::cells::{self, Cell, Notation};
use super::dates::is_time_of_day;
use super::grouping::Grouping;
use super::roles::Roles;
use super::times::Times;
use crate::error::quoted;
use crate::{Clock, Error, Kind, Result, Sampling, Traces, TracesBuilder};

/// Takes the rows of a table in any order, and makes traces of them.
pub struct TableReader {
    file: Option<String>,
    options: TableOptions,
    roles: Roles,
    builder: TracesBuilder,
    grouping: Grouping,
    times: Times,
    notation: Notation,
    /// For each row, its line if it is marked as an end, and otherwise 0.
    ends: Vec<u32>,
    /// Room for the text of a cell that has none, and for that of several cells.
    scratch: String,
    joined: String,
}

/// The column at fault, and what is wrong with its cell.
type Problem = (usize, &'static str);

fn fault(file: Option<&str>, line: usize, cause: String) -> Error {
    match file {
        Some(file) => Error::at_line(file, line, cause),
        None if line == 0 => Error::Input { place: "the table".into(), cause },
        None => Error::Input { place: format!("row {line} of the table"), cause },
    }
}

impl TableReader {
    /// A reader for a table with these columns that is in no file.
    pub fn new(names: Vec<String>, options: &TableOptions) -> Result<Self> {
        Self::at(None, 0, names, options)
    }

    /// The same for a file whose header is on this line.
    pub(in crate::format) fn in_file(
        file: &str,
        line: usize,
        names: Vec<String>,
        options: &TableOptions,
    ) -> Result<Self> {
        Self::at(Some(file), line, names, options)
    }

    fn at(
        file: Option<&str>,
        line: usize,
        names: Vec<String>,
        options: &TableOptions,
    ) -> Result<Self> {
        let roles = Roles::find(&names, options).map_err(|cause| fault(file, line, cause))?;
        let mut builder = TracesBuilder::default();
        builder.sampling = options.sampling.or(roles.is_event_log().then_some(Sampling::Jumps));
        builder.columns.observed =
            roles.observed.iter().map(|&k| (roles.names[k].clone(), Type::Real)).collect();
        let (grouping, notation, ends, scratch, joined) = Default::default();
        let (file, times) = (file.map(String::from), Times::new(options.date_order));
        Ok(Self {
            file,
            options: options.clone(),
            roles,
            builder,
            grouping,
            times,
            notation,
            ends,
            scratch,
            joined,
        })
    }

    /// The columns whose cells [`Self::push`] asks for.
    pub fn used_columns(&self) -> Vec<usize> {
        self.roles.used().collect()
    }

    pub(in crate::format) fn is_timed(&self) -> bool {
        self.roles.time.is_some()
    }

    pub(super) fn set_delimiter(&mut self, delimiter: u8) {
        self.notation.has_decimal_commas = delimiter == b';';
    }

    /// Says what the rows are, unless the options do.
    pub(in crate::format) fn assume_sampling(&mut self, sampling: Sampling) {
        self.builder.sampling = self.options.sampling.or(Some(sampling));
    }

    /// Makes the rows that follow a new trace, unless a column tells traces apart.
    pub(in crate::format) fn begin_trace(&mut self, name: &str) {
        if self.roles.trace.is_none() {
            self.grouping.begin(name);
        }
    }

    /// Adds a row. `line` is its number in messages, counted from 1.
    #[inline]
    pub fn push<'c>(&mut self, line: usize, cell: impl Fn(usize) -> Cell<'c>) -> Result<()> {
        self.builder.require_room(1)?;
        self.push_cells(line, &cell).map_err(|(column, problem)| {
            let shown = match cell(column) {
                Cell::Text(text) => Some(text.to_owned()),
                other => other.name(&mut String::new()).ok().flatten().map(String::from),
            };
            let shown = shown.map_or_else(|| "the cell".to_owned(), |text| quoted(&text));
            let cause =
                format!("{shown} in the column {} {problem}", quoted(&self.roles.names[column]));
            fault(self.file.as_deref(), line, cause)
        })
    }

    #[inline]
    fn push_cells<'c>(
        &mut self,
        line: usize,
        cell: &impl Fn(usize) -> Cell<'c>,
    ) -> Result<(), Problem> {
        const ABSENT: &str = "must have a value";
        if let Some(column) = self.roles.time {
            self.push_time(cell(column), self.roles.date.map(cell), line)
                .map_err(|problem| (column, problem))?;
        }
        let Self { roles, scratch, joined, .. } = self;
        let columns = &mut self.builder.columns;
        let at = |column: usize| move |problem| (column, problem);
        if let Some(column) = roles.trace {
            self.grouping
                .select(cell(column).name(scratch).map_err(at(column))?.ok_or((column, ABSENT))?);
        }
        self.grouping.push(line);
        if let Some(column) = roles.end {
            let text = cell(column).name(scratch).map_err(at(column))?.unwrap_or_default();
            let is_end = cells::truth(text)
                .ok_or((column, "is neither true nor false; --end-column none ignores it"))?;
            self.ends.push(if is_end { line as u32 } else { 0 });
        }
        for (column, categories) in
            [(roles.action, &mut columns.actions), (roles.state, &mut columns.states)]
        {
            if let Some(column) = column {
                categories.push(cell(column).name(scratch).map_err(at(column))?);
            }
        }
        match roles.observed[..] {
            _ if self.options.is_numeric() => {
                for &column in &roles.observed {
                    columns
                        .values
                        .push(cell(column).number(&mut self.notation).map_err(at(column))?);
                }
            }
            [only] => columns.labels.push(cell(only).name(scratch).map_err(at(only))?),
            _ if roles.observed.iter().all(|&column| cell(column).name(scratch) == Ok(None)) => {
                columns.labels.push(None)
            }
            _ => {
                joined.clear();
                for &column in &roles.observed {
                    joined.extend([
                        cell(column).name(scratch).map_err(at(column))?.ok_or((column, ABSENT))?,
                        ",",
                    ]);
                }
                columns.labels.push(joined.strip_suffix(','));
            }
        }
        Ok(())
    }

    #[inline]
    fn push_time(
        &mut self,
        time: Cell,
        day: Option<Cell>,
        line: usize,
    ) -> Result<(), &'static str> {
        let text = match time {
            Cell::Moment(seconds, nanoseconds) => {
                return self.times.push_moment(seconds, nanoseconds, true);
            }
            Cell::Text(text) | Cell::Name(text) => text.trim_ascii(),
            _ => "",
        };
        if let Some(Cell::Text(day) | Cell::Name(day)) = day.filter(|_| is_time_of_day(text)) {
            self.joined.clear();
            self.joined.extend([day, " ", text]);
            return self.times.push_date(&self.joined, line);
        }
        if self.times.has_dates() && !cells::is_missing(text) {
            return self.times.push_date(text, line);
        }
        match time.number(&mut self.notation) {
            Ok(number) if number.is_nan() => Err("must have a value"),
            Ok(number) => self.times.push_number(number),
            Err(cells::NO_NUMBER) => self.times.push_date(text, line),
            Err(problem) => Err(problem),
        }
    }

    /// The traces, in the order of their first rows.
    pub fn finish(self) -> Result<Traces> {
        let Self {
            file,
            options,
            roles,
            mut builder,
            mut grouping,
            times,
            mut notation,
            mut ends,
            ..
        } = self;
        let (file, first_line) =
            (file.as_deref(), grouping.lines.first().map_or(0, |&line| line as usize));
        let labels = builder.columns.labels.numbering.names();
        let is_number = |label: &String| Cell::Name(label).number(&mut notation).is_ok();
        if roles.is_guessed
            && options.kind.is_none()
            && !labels.is_empty()
            && labels.iter().all(is_number)
        {
            let name = quoted(&roles.names[roles.observed[0]]);
            let cause = format!(
                "the column {name} holds numbers; say with --kind whether they are measurements, counts or labels"
            );
            return Err(fault(file, first_line, cause));
        }
        let (times, clock) =
            times.finish(&options, first_line).map_err(|(line, cause)| fault(file, line, cause))?;
        builder.columns.times = times;
        let bounds = grouping.arrange(&mut builder.columns, &mut ends);
        let factor =
            clock.unit().zip(options.time_unit).map_or(1.0, |(own, wanted)| own.ratio(wanted));
        builder.clock =
            options.time_unit.filter(|_| clock != Clock::Plain).map_or(clock, Clock::Unit);
        let mut first = 0;
        for (end, line) in bounds.into_iter().map(|end| end as usize).zip(grouping.lines) {
            let (last, others) =
                ends.get(first..end).and_then(<[_]>::split_last).unwrap_or((&0, &[]));
            if let Some(&line) = others.iter().find(|&&line| line > 0) {
                return Err(fault(
                    file,
                    line as usize,
                    "this row is marked as the end, but its trace goes on".into(),
                ));
            }
            if clock == Clock::Dates || factor != 1.0 {
                // Counting from each trace's start keeps the gaps exact.
                let times = &mut builder.columns.times[first..end];
                let start = times[0];
                times.iter_mut().for_each(|time| *time = (*time - start) * factor);
            }
            builder.end_trace_at(end, 1, *last > 0, line as usize);
            first = end;
        }
        if options.drop_unused_times
            && matches!(options.kind, Some(Kind::Chain | Kind::Hmm | Kind::Mdp))
        {
            builder.columns.times = Vec::new();
        }
        (builder.origin.names, builder.origin.columns) = (grouping.names, roles.taken());
        builder.finish(file)
    }
}
