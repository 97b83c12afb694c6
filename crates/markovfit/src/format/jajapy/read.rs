//! Reads Jajapy's models.

use markovfit_prism::Constants;

use super::literal::Literal;
use super::{dimension_names, implied_initial, parametric};
use crate::format::text::Text;
use crate::{Categories, Dynamics, Loaded, Matrix, Model, ModelPart, Observation, Result};

/// The lines of a model file, taken in turn.
pub(super) struct Lines<'t> {
    pub text: &'t Text,
    rest: std::vec::IntoIter<&'t str>,
    /// The line taken last.
    pub latest: &'t str,
}

impl<'t> Lines<'t> {
    pub fn parse<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&mut Literal<'t>) -> Result<T>,
    ) -> Result<T> {
        self.latest = self
            .rest
            .next()
            .ok_or_else(|| self.text.fault_at_end(format!("the file ends before the {what}")))?;
        Literal::parse(self.text, self.latest, read)
    }

    pub fn names(&mut self, what: &str) -> Result<Vec<String>> {
        self.parse(what, |line| line.list(|item| item.label().map(String::from)))
    }

    /// Passes over the model's name, unless that is blank.
    pub fn skip_name(&mut self) {
        if self.rest.as_slice().first().is_some_and(|line| !line.starts_with('[')) {
            self.rest.next();
        }
    }

    /// A list of rows or, if `nested`, of `count` rows for each state.
    pub fn matrix(&mut self, what: &str, nested: Option<usize>) -> Result<Matrix> {
        let rows = |line: &mut Literal| line.list(|row| row.list(Literal::number));
        let groups = self.parse(what, |line| {
            if nested.is_some() { line.list(rows) } else { rows(line).map(|rows| vec![rows]) }
        })?;
        let is_ragged = nested.is_some_and(|count| groups.iter().any(|group| group.len() != count));
        let rows = groups.concat();
        if is_ragged || rows.iter().any(|row| row.len() != rows[0].len()) {
            return Err(self
                .text
                .fault_at(self.latest, format!("the lists in the {what} differ in length")));
        }
        Ok(Matrix::from_rows(&rows))
    }

    pub fn finish(&mut self) -> Result<()> {
        self.rest.next().map_or(Ok(()), |extra| {
            Err(self.text.fault_at(extra, "the model is complete, but the file goes on"))
        })
    }
}

pub(in crate::format) fn read_model(text: &Text, constants: &Constants) -> Result<Loaded> {
    let mut rest = Vec::from_iter(text.lines().map(|(_, line)| line)).into_iter();
    let kind = rest.next().unwrap_or_default();
    let lines = &mut Lines { text, rest, latest: kind };
    let dynamics = match kind {
        "PCTMC" => return parametric::read(lines, constants),
        "MDP" => Dynamics::Actions(lines.names("actions")?),
        "CTMC" => Dynamics::Rates,
        "MC" | "HMM" | "GoHMM" => Dynamics::Steps,
        _ => return Err(text.fault_at(kind, "the first line must hold only the kind of model")),
    };
    let (labels, observation) = match kind {
        "HMM" => (lines.names("labels")?, Observation::Emissions(lines.matrix("emissions", None)?)),
        "GoHMM" => read_gaussian(lines)?,
        _ => {
            let mut labels = Categories::default();
            lines.names("labels")?.iter().for_each(|name| labels.push(Some(name)));
            (labels.numbering.names().to_vec(), Observation::Labelling(labels.rows))
        }
    };
    let observation_line = lines.latest;
    lines.skip_name();
    let (stored, initial_line) =
        (lines.parse("initial distribution", |line| line.list(Literal::number))?, lines.latest);
    let transitions = lines.matrix(
        "transitions",
        if let Dynamics::Actions(actions) = &dynamics { Some(actions.len()) } else { None },
    )?;
    lines.finish()?;
    let initial = match &observation {
        Observation::Labelling(labelling) => implied_initial(&labels, labelling).unwrap_or(stored),
        _ => stored,
    };
    let model = Model::with_dynamics(dynamics, initial, transitions, labels, observation);
    model.map(|model| model.into_chain_if_labelled().into()).map_err(|error| {
        text.place(error, |part| match part {
            ModelPart::Initial => initial_line,
            ModelPart::Transitions(_) => lines.latest,
            _ => observation_line,
        })
    })
}

fn read_gaussian(lines: &mut Lines) -> Result<(Vec<String>, Observation)> {
    let states = lines.parse("means and deviations", |line| {
        line.list(|state| state.list(|pair| pair.list(Literal::number)))
    })?;
    if !states.iter().flatten().all(|pair| pair.len() == 2 && pair[1] > 0.0) {
        return Err(lines.text.fault_at(
            lines.latest,
            "each dimension needs a mean and a positive standard deviation",
        ));
    }
    let table = |value: fn(&Vec<f64>) -> f64| {
        states.iter().map(|state| state.iter().map(value).collect()).collect()
    };
    let observation = Observation::Gaussian {
        means: table(|pair| pair[0]),
        variances: table(|pair| pair[1] * pair[1]),
    };
    Ok((dimension_names(states.first().map_or(0, Vec::len)).collect(), observation))
}
