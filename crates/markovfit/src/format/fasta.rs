//! FASTA: named sequences with a label for each letter.

use super::input::Input;
use super::text::Text;
use crate::{Error, Result, Traces, TracesBuilder};

pub(super) const EXTENSIONS: [&str; 6] = ["fa", "fasta", "fna", "faa", "ffn", "fas"];

fn is_residue(character: char) -> bool {
    character.is_ascii_alphabetic() || matches!(character, '*' | '-' | '.')
}

pub(super) fn is_fasta(head: &Text) -> bool {
    let mut lines = head.lines().map(|(_, line)| line).filter(|line| !line.starts_with(';'));
    // A plain trace may begin with a label such as `>5`, but has spaces between single labels.
    let is_sequence = |line: &str| {
        let first = line.split_whitespace().next().unwrap_or_default();
        first.chars().all(is_residue) && (first == line || first.len() >= 10)
    };
    lines.next().is_some_and(|first| first.starts_with('>'))
        && lines.find(|line| !line.starts_with('>')).is_some_and(is_sequence)
}

pub(super) fn read(input: Input, skip_empty: bool) -> Result<Traces> {
    let (name, mut builder) = (input.name.clone(), TracesBuilder::default());
    builder.skip_empty = skip_empty;
    let (mut open, mut numbers) = (None::<(usize, String)>, [None; 128]);
    let close = |builder: &mut TracesBuilder, record: Option<(usize, String)>| {
        record.into_iter().for_each(|(line, title)| builder.end_named_trace(&title, line))
    };
    input.for_each_line(|number, line| {
        let line = line.trim();
        if let Some(title) = line.strip_prefix('>') {
            let title = title.split_whitespace().next().unwrap_or_default();
            close(&mut builder, open.replace((number, title.to_owned())));
            return Ok(());
        }
        builder.require_room(line.len())?;
        let labels = &mut builder.columns.labels;
        for letter in line.chars().filter(|c| !c.is_whitespace() && !line.starts_with(';')) {
            let cause = match open {
                None => "a sequence must follow a line that begins with >".to_owned(),
                _ if !is_residue(letter) => format!("{letter:?} is no letter of a sequence"),
                _ => {
                    // Lower case only marks repeats.
                    let label = || labels.numbering.number(&letter.to_uppercase().to_string());
                    labels.rows.push(*numbers[letter as usize].get_or_insert_with(label));
                    continue;
                }
            };
            return Err(Error::at_line(&name, number, cause));
        }
        Ok(())
    })?;
    close(&mut builder, open);
    builder.finish(Some(&name))
}
