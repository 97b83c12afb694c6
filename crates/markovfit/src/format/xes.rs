//! XES event logs.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::input::Input;
use super::table::{Cell, NO_COLUMN, TableOptions, TableReader};
use super::text::Text;
use crate::{Error, Result, Sampling, Traces};

const NAME: &str = "concept:name";
const TIMESTAMP: &str = "time:timestamp";
const MOST_NESTING: usize = 128;

pub(super) fn is_xml(head: &Text) -> bool {
    let start = head.content.trim_start();
    ["<?xml", "<log ", "<log>", "<log\n", "<log\r", "<!--"].iter().any(|own| start.starts_with(own))
        && (start.starts_with("<?xml") || start.contains("<trace"))
}

/// The log so far. An event's attributes are its columns.
struct Log<'a> {
    file: &'a str,
    options: &'a TableOptions,
    /// Made at the first event, with the keys of its attributes.
    table: Option<(TableReader, Vec<String>)>,
    event: Vec<(String, String)>,
    /// The open trace's name and line, until its first event.
    unbegun: Option<(String, usize)>,
}

pub(super) fn read(input: Input, options: &TableOptions) -> Result<Traces> {
    let file = &input.name.clone();
    let mut log = Log { file, options, table: None, event: Vec::new(), unbegun: None };
    let (mut reader, mut buffer) = (Reader::from_reader(input.into_reader()), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    // The log, a trace and an event are at the depths 1, 2 and 3.
    let (mut line, mut depth, mut in_trace, mut event_line) = (1, 0, false, None);
    loop {
        let fault = |cause: &str| Error::at_line(file, line, cause);
        match reader.read_event_into(&mut buffer).map_err(|error| fault(&error.to_string()))? {
            Event::Start(tag) => {
                depth += 1;
                match (depth, tag.local_name().into_inner()) {
                    (1, "log") => {}
                    (1, _) => return Err(fault("this XML file is no XES log")),
                    (2, "trace") => (in_trace, log.unbegun) = (true, Some((String::new(), line))),
                    (2, "event") => return Err(fault("this event is in no trace")),
                    (3, "event") if in_trace => event_line = Some(line),
                    (3, _) if in_trace => log.name_trace(attribute(&tag).map_err(|e| fault(&e))?),
                    (4, _) if event_line.is_some() => {
                        log.event.extend(attribute(&tag).map_err(|cause| fault(&cause))?)
                    }
                    (MOST_NESTING, _) => {
                        return Err(fault(&format!(
                            "the limit of {MOST_NESTING} nested elements is reached"
                        )));
                    }
                    _ => {}
                }
            }
            Event::End(_) => {
                if depth == 3 {
                    event_line.take().map_or(Ok(()), |line| log.end_event(line))?;
                } else if depth == 2 && std::mem::take(&mut in_trace) {
                    log.end_trace()?;
                }
                depth -= 1;
            }
            Event::Eof if depth > 0 => {
                return Err(fault("the file ends before the log is complete"));
            }
            Event::Eof => break,
            _ => {}
        }
        line += memchr::memchr_iter(b'\n', &buffer).count();
        buffer.clear();
    }
    let none = || Error::Input { place: file.clone(), cause: "it holds no traces".into() };
    log.table.ok_or_else(none)?.0.finish()
}

/// The key and value of an element that is an attribute.
fn attribute(tag: &BytesStart) -> Result<Option<(String, String)>, String> {
    let (mut key, mut value) = (None, None);
    for part in tag.attributes() {
        let part = part.map_err(|error| error.to_string())?;
        let text = part.normalized_value(XmlVersion::Implicit1_0).map_err(|e| e.to_string())?;
        match part.key.0 {
            "key" => key = Some(text.into_owned()),
            "value" => value = Some(text.into_owned()),
            _ => {}
        }
    }
    Ok(key.zip(value))
}

impl Log<'_> {
    fn name_trace(&mut self, attribute: Option<(String, String)>) {
        if let (Some((key, value)), Some((name, _))) = (attribute, &mut self.unbegun)
            && key == NAME
        {
            *name = value;
        }
    }

    fn end_trace(&mut self) -> Result<()> {
        match self.unbegun.take().filter(|_| !self.options.skip_empty) {
            Some((_, line)) => Err(Error::at_line(self.file, line, crate::traces::EMPTY)),
            None => Ok(()),
        }
    }

    fn first_table(&self, line: usize) -> Result<(TableReader, Vec<String>)> {
        let keys = Vec::from_iter(self.event.iter().map(|own| own.0.clone()));
        let mut options = self.options.clone();
        if options.observe.is_empty() {
            options.observe.push(NAME.into());
        }
        let has_time = keys.iter().any(|key| key == TIMESTAMP);
        options.time_column.get_or_insert(if has_time { TIMESTAMP } else { NO_COLUMN }.into());
        options.trace_column = Some(NO_COLUMN.into());
        options.action_column.get_or_insert(NO_COLUMN.into());
        options.end_column.get_or_insert(NO_COLUMN.into());
        options.sampling.get_or_insert(Sampling::Jumps);
        Ok((TableReader::in_file(self.file, line, keys.clone(), &options)?, keys))
    }

    fn end_event(&mut self, line: usize) -> Result<()> {
        if self.table.is_none() {
            self.table = Some(self.first_table(line)?);
        }
        let (table, keys) = self.table.as_mut().expect("it was just made");
        let value = |key: &str| self.event.iter().find(|own| own.0 == key).map(|own| &own.1[..]);
        if self.options.time_column.is_none() && !table.is_timed() && value(TIMESTAMP).is_some() {
            let cause =
                "this event has a time, and the first has none; --time-column none ignores times";
            return Err(Error::at_line(self.file, line, cause));
        }
        self.unbegun.take().into_iter().for_each(|(name, _)| table.begin_trace(&name));
        table.push(line, |column| value(&keys[column]).map_or(Cell::Missing, Cell::Name))?;
        self.event.clear();
        Ok(())
    }
}
