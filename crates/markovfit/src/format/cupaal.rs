//! CuPAAL's model file: five sections of words, in which line breaks mean nothing.

use std::io::{self, Write};

use super::text::{Text, for_each_word, is_word, write_numbers};
use crate::error::quoted;
use crate::{Error, Matrix, Model, ModelPart, Observation, Result};

pub(super) const SECTIONS: [&str; 5] = ["states", "labels", "initial", "transitions", "emissions"];

/// Whether a file that was given as traces is a model.
pub(super) fn is_model(text: &Text) -> bool {
    let alone = |name: &&str| text.lines().any(|(_, line)| line == *name);
    text.content.split_whitespace().next() == Some(SECTIONS[0]) && SECTIONS[..3].iter().all(alone)
}

/// The text of each section, in the order of [`SECTIONS`].
fn sections(text: &Text) -> Result<[&str; 5]> {
    let content = &text.content;
    let mut heads = Vec::new();
    for (section, name) in SECTIONS.into_iter().enumerate() {
        let mut starts = memchr::memmem::find_iter(content.as_bytes(), name).filter(|&start| {
            let around = [
                content[..start].chars().next_back(),
                content[start + name.len()..].chars().next(),
            ];
            around.into_iter().flatten().all(char::is_whitespace)
        });
        heads.extend(starts.next().map(|start| (start, section)));
        if let Some(again) = starts.next() {
            return Err(text.fault(
                again,
                format!("{} opens a section, and cannot stand twice", quoted(name)),
            ));
        }
    }
    if let Some(missing) = (0..5).find(|&section| heads.iter().all(|head| head.1 != section)) {
        return Err(text.fault_at_end(format!(
            "the file ends without the section {}",
            quoted(SECTIONS[missing])
        )));
    }
    heads.sort_unstable();
    let mut bodies = [""; 5];
    for (k, &(start, section)) in heads.iter().enumerate() {
        let end = heads.get(k + 1).map_or(content.len(), |next| next.0);
        bodies[section] = content[start + SECTIONS[section].len()..end].trim_end();
    }
    Ok(bodies)
}

fn read_matrix(
    text: &Text,
    section: &str,
    body: &str,
    rows: usize,
    columns: usize,
) -> Result<Matrix> {
    let (mut matrix, mut row) = (Matrix::with_columns(columns), Vec::new());
    let needed = || format!("{} needs {rows} by {columns} numbers", quoted(section));
    for_each_word(body, |word| {
        if matrix.rows() == rows {
            return Err(
                text.fault_at(word, format!("{}, but goes on with {}", needed(), quoted(word)))
            );
        }
        // Most of a sparse model's file is zeros.
        row.push(if word == "0" || word == "0.0" { 0.0 } else { text.number(word)? });
        if row.len() == columns {
            matrix.push_row((0..).zip(row.drain(..)));
        }
        Ok(())
    })?;
    if matrix.rows() < rows {
        let found = matrix.rows() * columns + row.len();
        return Err(
            text.fault_at(&body[body.len()..], format!("{}, but ends after {found}", needed()))
        );
    }
    Ok(matrix)
}

pub(super) fn read(text: &Text) -> Result<Model> {
    let [states, labels, initial, transitions, emissions] = sections(text)?;
    let names =
        |body: &str, section: &str| match Vec::from_iter(body.split_whitespace().map(String::from))
        {
            names if names.is_empty() => {
                Err(text.fault_at(body, format!("the section {} is empty", quoted(section))))
            }
            names => Ok(names),
        };
    let (state_names, label_names) = (names(states, "states")?, names(labels, "labels")?);
    let size = state_names.len();
    let model = Model::new(
        read_matrix(text, "initial", initial, 1, size)?.dense_row(0),
        read_matrix(text, "transitions", transitions, size, size)?,
        label_names.clone(),
        Observation::Emissions(
            read_matrix(text, "emissions", emissions, label_names.len(), size)?.transposed(),
        ),
    );
    let model = model.and_then(|model| model.with_state_names(state_names));
    model.map(Model::into_chain_if_labelled).map_err(|error| {
        text.place(error, |part| {
            let (body, word) = match part {
                ModelPart::States => (states, 0),
                ModelPart::Labels | ModelPart::Annotations => (labels, 0),
                ModelPart::Initial => (initial, 0),
                ModelPart::Transitions(state) => (transitions, state * size),
                ModelPart::Observation(state) => (emissions, state),
            };
            body.split_whitespace().nth(word).unwrap_or(body)
        })
    })
}

pub(super) fn check_names(model: &Model) -> Result<()> {
    let mut names = model.labels().iter().chain(model.state_names().unwrap_or_default());
    match names.find(|name| !is_word(name) || SECTIONS.contains(&name.as_str())) {
        Some(name) => Err(Error::Request(format!(
            "the cupaal format cannot hold the name {}, which is no single word or a reserved one; use json",
            quoted(name)
        ))),
        None => Ok(()),
    }
}

pub(super) fn write(out: &mut dyn Write, model: &Model) -> io::Result<()> {
    let numbered = || (0..model.states()).map(|state| state.to_string()).collect();
    let states: Vec<String> = model.state_names().map_or_else(numbered, <[_]>::to_vec);
    writeln!(out, "states\n{}\nlabels\n{}", states.join(" "), model.labels().join(" "))?;
    let (initial, emissions) =
        (Matrix::from_rows(&[model.initial()]), model.emissions().transposed());
    for (section, matrix) in SECTIONS[2..].iter().zip([&initial, model.transitions(), &emissions]) {
        writeln!(out, "{section}")?;
        for row in 0..matrix.rows() {
            write_numbers(out, &matrix.dense_row(row), " ")?;
            writeln!(out)?;
        }
    }
    Ok(())
}
