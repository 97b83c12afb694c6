//! Jajapy's models and sets: one Python literal on each line.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::literal::{self, Literal};
use super::text::{Text, write_numbers};
use crate::error::quoted;
use crate::traces::{Numbering, TracesBuilder};
use crate::{Matrix, Model, ModelPart, Observation, Result, Traces};

pub(super) const MODEL_KINDS: [&str; 6] = ["MC", "HMM", "MDP", "CTMC", "GoHMM", "PCTMC"];
/// The label of the states in which Jajapy's chains start.
const INIT: &str = "init";
/// The most traces that a set's counts may add up to.
const MOST_TRACES: u64 = 1 << 32;

/// The first line, if the next one holds a list.
fn heading(text: &Text) -> Option<&str> {
    let mut lines = text.lines().map(|(_, line)| line);
    let (first, second) = (lines.next()?, lines.next()?);
    let opening = second.strip_prefix('[')?;
    opening.starts_with(|c: char| c.is_ascii_digit() || "'\"[]-n".contains(c)).then_some(first)
}

pub(super) fn is_model(text: &Text) -> bool {
    heading(text).is_some_and(|first| MODEL_KINDS.contains(&first))
}

/// Older sets have a truth value where the type's number belongs.
pub(super) fn is_set(text: &Text) -> bool {
    heading(text).is_some_and(|first| ["0", "1", "2", "3", "4", "False", "True"].contains(&first))
}

fn read_matrix(text: &Text, line: &str) -> Result<Matrix> {
    let rows = Literal::parse(text, line, |line| line.list(|row| row.list(Literal::number)))?;
    match rows.iter().position(|row| row.len() != rows[0].len()) {
        Some(row) => Err(text.fault_at(
            line,
            format!("row {row} has {} numbers, but row 0 has {}", rows[row].len(), rows[0].len()),
        )),
        None => Ok(Matrix::from_rows(&rows)),
    }
}

/// The initial distribution that Jajapy gives a chain, if it has a state labelled `init`.
fn implied_initial(labels: &[String], labelling: &[u32]) -> Option<Vec<f64>> {
    let is_initial = |label: &u32| labels[*label as usize] == INIT;
    let count = labelling.iter().filter(|label| is_initial(label)).count();
    (count > 0).then(|| {
        labelling.iter().map(|label| f64::from(is_initial(label)) / count as f64).collect()
    })
}

pub(super) fn read_model(text: &Text) -> Result<Model> {
    let mut lines = text.lines().map(|(_, line)| line).peekable();
    let kind = lines.next().unwrap_or_default();
    if kind != "MC" && kind != "HMM" {
        return Err(text.fault_at(
            kind,
            format!("of Jajapy's models only MC and HMM are read, not {}", quoted(kind)),
        ));
    }
    let mut next = |what: &str| {
        lines.next().ok_or_else(|| text.fault_at_end(format!("the file ends before the {what}")))
    };
    let labels_line = next("labels")?;
    let names = Literal::parse(text, labels_line, |line| line.list(Literal::label))?;
    let observation_line = if kind == "HMM" { next("emissions")? } else { labels_line };
    let (labels, observation) = if kind == "HMM" {
        (
            names.into_iter().map(String::from).collect(),
            Observation::Emissions(read_matrix(text, observation_line)?),
        )
    } else {
        let mut numbering = Numbering::default();
        let labelling = names.iter().map(|name| numbering.number(name)).collect();
        (numbering.names().to_vec(), Observation::Labelling(labelling))
    };
    // The model's name comes next, unless it is blank.
    let name = next("initial distribution")?;
    let initial_line = if name.starts_with('[') { name } else { next("initial distribution")? };
    let stored = Literal::parse(text, initial_line, |line| line.list(Literal::number))?;
    let transitions_line = next("transitions")?;
    let transitions = read_matrix(text, transitions_line)?;
    if let Some(extra) = lines.next() {
        return Err(text.fault_at(extra, "the model is complete, but the file goes on"));
    }
    let initial = match &observation {
        Observation::Labelling(labelling) => implied_initial(&labels, labelling).unwrap_or(stored),
        Observation::Emissions(_) => stored,
    };
    Model::new(initial, transitions, labels, observation)
        .map(Model::into_chain_if_labelled)
        .map_err(|error| {
            text.place(error, |part| match part {
                ModelPart::States | ModelPart::Labels | ModelPart::Annotations => labels_line,
                ModelPart::Initial => initial_line,
                ModelPart::Transitions(_) => transitions_line,
                ModelPart::Observation(_) => observation_line,
            })
        })
}

/// Whether Jajapy would give the chain another initial distribution than its own.
pub(super) fn is_chain_saved_as_hmm(model: &Model) -> bool {
    matches!(model.observation(), Observation::Labelling(labelling)
        if implied_initial(model.labels(), labelling).as_deref() != Some(model.initial()))
}

fn write_labels(
    out: &mut dyn Write,
    literals: &[String],
    numbers: impl Iterator<Item = u32>,
) -> io::Result<()> {
    let items: Vec<&str> = numbers.map(|number| literals[number as usize].as_str()).collect();
    writeln!(out, "[{}]", items.join(", "))
}

fn literals(labels: &[String]) -> Vec<String> {
    labels.iter().map(|label| literal::string(label)).collect()
}

fn write_matrix(out: &mut dyn Write, matrix: &Matrix) -> io::Result<()> {
    for row in 0..matrix.rows() {
        write!(out, "{}", if row == 0 { "[[" } else { "], [" })?;
        write_numbers(out, &matrix.dense_row(row), ", ")?;
    }
    writeln!(out, "]]")
}

pub(super) fn write_model(out: &mut dyn Write, model: &Model) -> io::Result<()> {
    let labels = literals(model.labels());
    match model.observation() {
        Observation::Labelling(labelling) if !is_chain_saved_as_hmm(model) => {
            writeln!(out, "MC")?;
            write_labels(out, &labels, labelling.iter().copied())?;
        }
        _ => {
            writeln!(out, "HMM")?;
            write_labels(out, &labels, 0..labels.len() as u32)?;
            write_matrix(out, &model.emissions())?;
        }
    }
    write!(out, "markovfit\n[")?;
    write_numbers(out, model.initial(), ", ")?;
    writeln!(out, "]")?;
    write_matrix(out, model.transitions())
}

pub(super) fn read_set(text: &Text) -> Result<Traces> {
    let mut lines = text.lines();
    let (_, kind) = lines.next().unwrap_or_default();
    if kind != "0" && kind != "False" {
        return Err(text.fault_at(
            kind,
            format!("of Jajapy's sets only those of labels, type 0, are read, not type {kind}"),
        ));
    }
    let (mut builder, mut total) = (TracesBuilder::default(), 0);
    while let Some((number, line)) = lines.next() {
        Literal::parse(text, line, |line| {
            line.list(|item| item.label().map(|label| builder.columns.labels.push(Some(&label))))
        })?;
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

pub(super) fn write_set(out: &mut dyn Write, traces: &Traces) -> io::Result<()> {
    let mut totals: FxHashMap<&[u32], u64> = FxHashMap::default();
    for (entry, count) in traces.counts().iter().enumerate() {
        *totals.entry(traces.symbols(entry)).or_default() += count;
    }
    let labels = literals(traces.labels());
    writeln!(out, "0")?;
    for symbols in (0..traces.len()).map(|entry| traces.symbols(entry)) {
        if let Some(count) = totals.remove(symbols) {
            write_labels(out, &labels, symbols.iter().copied())?;
            writeln!(out, "{count}")?;
        }
    }
    Ok(())
}
