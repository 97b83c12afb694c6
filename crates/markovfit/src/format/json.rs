//! Our own model format. `docs/formats.md` describes it.

use std::io::{self, Write};

use markovfit_prism::{Label, Rewards};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::text::{Text, write_numbers};
use crate::error::quoted;
use crate::{Annotations, Dynamics, Kind, Matrix, Model, ModelPart, Observation, Result};

const FORMAT: &str = "markovfit";
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u32>,
}

/// The parts stay unparsed at first, so that a fault in one can be given its line.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<'a> {
    format: String,
    version: u32,
    kind: Kind,
    #[serde(borrow)]
    states: &'a RawValue,
    state_names: Option<Vec<String>>,
    labels: &'a RawValue,
    actions: Option<Vec<String>>,
    means: Option<Vec<&'a RawValue>>,
    variances: Option<Vec<Vec<f64>>>,
    covariances: Option<Vec<Vec<f64>>>,
    stops: Option<Vec<f64>>,
    time_unit: Option<crate::TimeUnit>,
    labelling: Option<&'a RawValue>,
    initial: &'a RawValue,
    transitions: Vec<&'a RawValue>,
    emissions: Option<Vec<&'a RawValue>>,
    annotations: Option<&'a RawValue>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredAnnotations {
    labels: Vec<(String, Vec<u32>)>,
    rewards: Vec<StoredRewards>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredRewards {
    name: String,
    states: Vec<f64>,
    choices: Vec<f64>,
}

impl From<StoredAnnotations> for Annotations {
    fn from(stored: StoredAnnotations) -> Self {
        let rewards = |StoredRewards { name, states, choices }| Rewards { name, states, choices };
        Self {
            labels: stored
                .labels
                .into_iter()
                .map(|(name, states)| Label { name, states })
                .collect(),
            rewards: stored.rewards.into_iter().map(rewards).collect(),
        }
    }
}

impl From<Annotations> for StoredAnnotations {
    fn from(annotations: Annotations) -> Self {
        let rewards = |Rewards { name, states, choices }| StoredRewards { name, states, choices };
        Self {
            labels: annotations
                .labels
                .into_iter()
                .map(|label| (label.name, label.states))
                .collect(),
            rewards: annotations.rewards.into_iter().map(rewards).collect(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SparseRow {
    at: Vec<u32>,
    values: Vec<f64>,
}

/// Whether the beginning of a file is that of a model.
pub(super) fn is_model(head: &Text) -> bool {
    let after_key = head.content.split_once("\"format\"").map_or("", |parts| parts.1);
    head.content.trim_start().starts_with('{')
        && after_key.trim_start_matches([':', ' ']).starts_with(&quoted(FORMAT))
}

/// Parses `part`, a slice of the file.
fn parse<'a, T: Deserialize<'a>>(text: &Text, part: &'a str) -> Result<T> {
    serde_json::from_str(part).map_err(|error| {
        if error.is_eof() {
            return text.fault_at_end("the file ends before the model is complete");
        }
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&message[..], |(cause, _)| cause);
        text.fault_at(part.split('\n').nth(error.line().saturating_sub(1)).unwrap_or(part), cause)
    })
}

fn read_rows(text: &Text, rows: &[&RawValue], columns: usize) -> Result<Matrix> {
    let mut matrix = Matrix::with_columns(columns);
    for row in rows.iter().map(|row| row.get()) {
        if row.starts_with('{') {
            let SparseRow { at, values } = parse(text, row)?;
            if at.len() != values.len()
                || !at.is_sorted_by(|a, b| a < b)
                || at.last().is_some_and(|&k| k as usize >= columns)
            {
                let cause = format!(
                    "\"at\" must hold one ascending position below {columns} for each of the values"
                );
                return Err(text.fault_at(row, cause));
            }
            matrix.push_row(at.into_iter().zip(values));
        } else {
            let values: Vec<f64> = parse(text, row)?;
            if values.len() != columns {
                return Err(text.fault_at(
                    row,
                    format!("this row has {} numbers, but needs {columns}", values.len()),
                ));
            }
            matrix.push_row((0..).zip(values));
        }
    }
    Ok(matrix)
}

fn check_header(text: &Text, format: Option<&str>, version: Option<u32>) -> Result<()> {
    match (format, version) {
        (Some(FORMAT), Some(VERSION) | None) => Ok(()),
        (Some(FORMAT), Some(other)) => Err(text.fault(
            0,
            format!(
                "the model has format version {other}, and this release reads version {VERSION}"
            ),
        )),
        _ => {
            Err(text.fault(0, format!("this is no model: it lacks \"format\": {}", quoted(FORMAT))))
        }
    }
}

pub(super) fn read(text: &Text) -> Result<Model> {
    // In a file of another format or version, that is the fault to name.
    let document: Document = parse(text, &text.content).or_else(|error| {
        let header: Header = parse(text, &text.content)?;
        check_header(text, header.format.as_deref(), header.version).and(Err(error))
    })?;
    check_header(text, Some(&document.format), Some(document.version))?;
    let states: usize = parse(text, document.states.get())?;
    let dynamics = match (document.kind, document.actions) {
        (Kind::Mdp, Some(actions)) => Dynamics::Actions(actions),
        (Kind::Mdp, None) | (_, Some(_)) => {
            return Err(text.fault(0, "an \"mdp\", and no other kind, has \"actions\""));
        }
        (Kind::Ctmc, None) => Dynamics::Rates,
        _ => Dynamics::Steps,
    };
    if states > document.transitions.len() {
        let cause = format!(
            "there are {states} states, but {} rows of transitions",
            document.transitions.len()
        );
        return Err(text.fault_at(document.states.get(), cause));
    }
    let labels: Vec<String> = parse(text, document.labels.get())?;
    let means = document
        .means
        .as_ref()
        .map(|rows| rows.iter().map(|row| parse(text, row.get())).collect())
        .transpose()?;
    let observation = match (
        document.kind,
        document.labelling,
        &document.emissions,
        means,
        document.variances,
        document.covariances,
    ) {
        (kind, Some(labelling), None, None, None, None) if kind.is_labelled() => {
            Observation::Labelling(parse(text, labelling.get())?)
        }
        (Kind::Hmm, None, Some(rows), None, None, None) => {
            Observation::Emissions(read_rows(text, rows, labels.len())?)
        }
        (Kind::Gaussian, None, None, Some(means), Some(variances), None) => {
            Observation::Gaussian { means, variances }
        }
        (Kind::Gaussian, None, None, Some(means), None, Some(covariances)) => {
            Observation::FullGaussian { means, covariances }
        }
        (Kind::Poisson, None, None, Some(means), None, None) => Observation::Poisson(means),
        (kind, ..) => {
            let needed = match kind {
                Kind::Hmm => "\"emissions\"",
                Kind::Gaussian => "\"means\" with \"variances\" or \"covariances\"",
                Kind::Poisson => "\"means\"",
                Kind::Chain | Kind::Mdp | Kind::Ctmc => "a \"labelling\"",
            };
            return Err(text.fault(
                0,
                format!("the states of this {kind} are described by {needed}, and by nothing else"),
            ));
        }
    };
    let (initial, transitions) = (
        read_rows(text, &[document.initial], states)?.dense_row(0),
        read_rows(text, &document.transitions, states)?,
    );
    let mut model = Model::with_dynamics(dynamics, initial, transitions, labels, observation);
    if let Some(stops) = document.stops {
        model = model.and_then(|model| model.with_stops(stops));
    }
    model = model.and_then(|model| model.with_time_unit(document.time_unit));
    if let Some(names) = document.state_names {
        model = model.and_then(|model| model.with_state_names(names));
    }
    if let Some(stored) = document.annotations {
        let stored: StoredAnnotations = parse(text, stored.get())?;
        model = model.and_then(|model| model.with_annotations(stored.into()));
    }
    model.map_err(|error| {
        text.place(error, |part| {
            let value = match part {
                ModelPart::States => None,
                ModelPart::Annotations => document.annotations,
                ModelPart::Labels => Some(document.labels),
                ModelPart::Initial => Some(document.initial),
                ModelPart::Transitions(state) => document.transitions.get(state).copied(),
                ModelPart::Observation(state) => document
                    .labelling
                    .or_else(|| document.emissions.or(document.means)?.get(state).copied()),
            };
            value.unwrap_or(document.states).get()
        })
    })
}

/// Writes a row in full if at least half of it is not zero, and otherwise by position.
fn write_row(out: &mut dyn Write, matrix: &Matrix, row: usize) -> io::Result<()> {
    let sparse = matrix.row(row);
    if 2 * sparse.values.len() >= matrix.columns() {
        write!(out, "[")?;
        write_numbers(out, &matrix.dense_row(row), ",")?;
        return write!(out, "]");
    }
    write!(out, "{{\"at\":{},\"values\":[", serde_json::to_string(sparse.columns)?)?;
    write_numbers(out, sparse.values, ",")?;
    write!(out, "]}}")
}

fn write_field(
    out: &mut dyn Write,
    key: &str,
    value: &(impl Serialize + ?Sized),
) -> io::Result<()> {
    write!(out, ",\n  \"{key}\": {}", serde_json::to_string(value)?)
}

fn write_rows(out: &mut dyn Write, key: &str, matrix: &Matrix) -> io::Result<()> {
    write!(out, ",\n  \"{key}\": [")?;
    for row in 0..matrix.rows() {
        write!(out, "{}\n    ", if row == 0 { "" } else { "," })?;
        write_row(out, matrix, row)?;
    }
    write!(out, "\n  ]")
}

pub(super) fn write(out: &mut dyn Write, model: &Model) -> io::Result<()> {
    write!(out, "{{\n  \"format\": \"{FORMAT}\"")?;
    write_field(out, "version", &VERSION)?;
    write_field(out, "kind", &model.kind())?;
    write_field(out, "states", &model.states())?;
    if let Some(unit) = model.time_unit() {
        write_field(out, "time_unit", &unit)?;
    }
    if let Some(names) = model.state_names() {
        write_field(out, "state_names", names)?;
    }
    write_field(out, "labels", model.labels())?;
    if model.kind() == Kind::Mdp {
        write_field(out, "actions", model.actions())?;
    }
    if let Some(means) = model.observation().means() {
        write_field(out, "means", means)?;
    }
    match model.observation() {
        Observation::Labelling(labelling) => write_field(out, "labelling", labelling)?,
        Observation::Emissions(emissions) => write_rows(out, "emissions", emissions)?,
        Observation::Gaussian { variances, .. } => write_field(out, "variances", variances)?,
        Observation::FullGaussian { covariances, .. } => {
            write_field(out, "covariances", covariances)?
        }
        Observation::Poisson(_) => {}
    }
    if let Some(stops) = model.stops() {
        write_field(out, "stops", stops)?;
    }
    write!(out, ",\n  \"initial\": ")?;
    write_row(out, &Matrix::from_rows(&[model.initial()]), 0)?;
    write_rows(out, "transitions", model.transitions())?;
    if *model.annotations() != Annotations::default() {
        write_field(out, "annotations", &StoredAnnotations::from(model.annotations().clone()))?;
    }
    writeln!(out, "\n}}")
}
