//! Plain traces: one on each line, with spaces between the labels.

use std::io::{self, Write};

use super::text::{Text, for_each_word};
use crate::traces::TracesBuilder;
use crate::{Result, Traces};

pub(super) fn read(text: &Text) -> Result<Traces> {
    let mut builder = TracesBuilder::default();
    for (number, line) in text.lines() {
        for_each_word(line, |label| {
            builder.columns.labels.push(Some(label));
            Ok(())
        })?;
        builder.end_trace(1, number);
    }
    builder.finish(Some(&text.name))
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
