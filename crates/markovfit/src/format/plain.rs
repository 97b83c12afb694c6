//! Plain traces: one on each line, with spaces between the labels.

use std::io::{self, Write};

use super::input::Input;
use super::text::for_each_word;
use crate::traces::TracesBuilder;
use crate::{Result, Traces};

pub(super) fn read(input: Input) -> Result<Traces> {
    let (name, mut builder) = (input.name.clone(), TracesBuilder::default());
    input.for_each_line(|number, line| {
        if line.trim_start().is_empty() {
            return Ok(());
        }
        builder.require_room(line.len() / 2)?;
        for_each_word(line, |label| {
            builder.columns.labels.push(Some(label));
            Ok(())
        })?;
        builder.end_trace(1, number);
        Ok(())
    })?;
    builder.finish(Some(&name))
}

pub(super) fn write(out: &mut dyn Write, traces: &Traces) -> io::Result<()> {
    let mut line = Vec::new();
    for (entry, &count) in traces.counts().iter().enumerate() {
        line.clear();
        for label in traces.sequence(entry) {
            line.extend_from_slice(label.as_bytes());
            line.push(b' ');
        }
        line.pop();
        line.push(b'\n');
        (0..count).try_for_each(|_| out.write_all(&line))?;
    }
    Ok(())
}
