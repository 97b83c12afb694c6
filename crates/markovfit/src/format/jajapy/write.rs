//! Writes Jajapy's models.

use std::io::{self, Write};

use super::{implied_initial, literal};
use crate::format::text::write_numbers;
use crate::{Error, Kind, Matrix, Model, Observation, Result};

/// The initial distribution that Jajapy would give a labelled model, unless that is its own.
fn other_initial(model: &Model) -> Option<Option<Vec<f64>>> {
    let Observation::Labelling(labelling) = model.observation() else { return None };
    Some(implied_initial(model.labels(), labelling))
        .filter(|implied| implied.as_deref() != Some(model.initial()))
}

/// Fails if the file would be read as another model.
pub(in crate::format) fn check_initial(model: &Model) -> Result<()> {
    if model.kind() != Kind::Chain && other_initial(model).flatten().is_some() {
        return Err(Error::Request("Jajapy's models start evenly in the states labelled \"init\", and this one does not; use json".into()));
    }
    Ok(())
}

pub(in crate::format) fn remark(model: &Model) -> Option<&'static str> {
    other_initial(model).map(|_| match model.kind() {
        Kind::Chain => {
            "Jajapy's chains start evenly in the states labelled \"init\" and this one does not, \
             so it is written as the equal HMM; open it with loadHMM"
        }
        _ => "Jajapy opens only models with a state labelled \"init\", which this one lacks; markovfit reads the file",
    })
}

fn write_names<'n>(
    out: &mut dyn Write,
    names: impl IntoIterator<Item = &'n String>,
) -> io::Result<()> {
    writeln!(
        out,
        "[{}]",
        Vec::from_iter(names.into_iter().map(|name| literal::string(name))).join(", ")
    )
}

/// Writes rows as a list or, with a `group`, as a list of lists of that many.
fn write_rows(
    out: &mut dyn Write,
    rows: impl Iterator<Item = Vec<f64>>,
    group: Option<usize>,
) -> io::Result<()> {
    for (number, row) in rows.enumerate() {
        let opening = match group {
            Some(_) if number == 0 => "[[[",
            None if number == 0 => "[[",
            Some(size) if number % size == 0 => "]], [[",
            _ => "], [",
        };
        write!(out, "{opening}")?;
        write_numbers(out, &row, ", ")?;
    }
    writeln!(out, "{}", if group.is_some() { "]]]" } else { "]]" })
}

fn write_matrix(out: &mut dyn Write, matrix: &Matrix, group: Option<usize>) -> io::Result<()> {
    write_rows(out, (0..matrix.rows()).map(|row| matrix.dense_row(row)), group)
}

pub(in crate::format) fn write_model(out: &mut dyn Write, model: &Model) -> io::Result<()> {
    match (model.observation(), model.kind()) {
        (Observation::Labelling(labelling), kind)
            if kind != Kind::Chain || other_initial(model).is_none() =>
        {
            writeln!(out, "{}", kind.to_string().to_uppercase())?;
            if kind == Kind::Mdp {
                write_names(out, model.actions())?;
            }
            write_names(out, labelling.iter().map(|&label| &model.labels()[label as usize]))?;
        }
        (Observation::Gaussian { means, variances }, _) => {
            writeln!(out, "GoHMM")?;
            let pairs = means
                .iter()
                .flatten()
                .zip(variances.iter().flatten())
                .map(|(&mean, variance)| vec![mean, variance.sqrt()]);
            write_rows(out, pairs, Some(model.labels().len()))?;
        }
        _ => {
            writeln!(out, "HMM")?;
            write_names(out, model.labels())?;
            write_matrix(out, &model.emissions(), None)?;
        }
    }
    write!(out, "markovfit\n[")?;
    write_numbers(out, model.initial(), ", ")?;
    writeln!(out, "]")?;
    write_matrix(
        out,
        model.transitions(),
        (model.kind() == Kind::Mdp).then(|| model.actions().len()),
    )
}
