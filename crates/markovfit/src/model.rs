//! Markov chains and hidden Markov models.

use std::sync::Arc;

use markovfit_prism::{Label, ModelType, Program, Rewards};
use rustc_hash::FxHashSet;

use crate::error::quoted;
use crate::{Error, Matrix, ModelPart, Result};

/// How far from 1 a distribution may sum. Six significant digits, as CuPAAL writes, are well within.
const ROUGH_SUM: f64 = 1e-4;
/// A sum this close to 1 is left alone, so that a saved model reads back bit for bit.
const EXACT_SUM: f64 = 1e-10;

crate::names::named_enum! {
    /// A family of models.
    pub enum Kind {
        /// A Markov chain, in which each state shows one label.
        Chain = "mc",
        /// A hidden Markov model, in which each state draws a label.
        Hmm = "hmm",
        /// A Markov decision process, whose traces have actions.
        Mdp = "mdp",
        /// A continuous-time Markov chain.
        Ctmc = "ctmc",
    }
}

impl From<ModelType> for Kind {
    fn from(model_type: ModelType) -> Self {
        match model_type {
            ModelType::Dtmc => Self::Chain,
            ModelType::Ctmc => Self::Ctmc,
            ModelType::Mdp => Self::Mdp,
        }
    }
}

/// What a state shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    /// The number of each state's label.
    Labelling(Vec<u32>),
    /// A distribution over the labels for each state.
    Emissions(Matrix),
}

/// What a model keeps of the PRISM model that it started from, for use in properties.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    /// The original labels.
    pub labels: Vec<Label>,
    /// The reward structures, with each state's expected reward for one step as its choice's.
    pub rewards: Vec<Rewards>,
}

/// A model whose distributions have been checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    initial: Vec<f64>,
    transitions: Matrix,
    labels: Vec<String>,
    observation: Observation,
    state_names: Option<Vec<String>>,
    annotations: Annotations,
    origin: Origin,
}

/// The program whose transitions a model has, from which diagrams can be built directly. It is no
/// part of the model's value.
#[derive(Clone, Default)]
struct Origin(Option<Arc<Program>>);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Origin {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.as_ref().map(|program| program.source().name()).fmt(out)
    }
}

fn fault<T>(part: ModelPart, cause: String) -> Result<T> {
    Err(Error::Model { part, cause })
}

/// Checks a distribution, and removes the error of rounded numbers from its sum.
pub(crate) fn normalise(values: &mut [f64], part: ModelPart) -> Result<()> {
    let name = || match part {
        ModelPart::Transitions(state) => format!("the transitions from state {state}"),
        ModelPart::Observation(state) => format!("the emissions of state {state}"),
        _ => "the initial probabilities".to_owned(),
    };
    if let Some(value) = values.iter().find(|value| !(0.0..=1.0 + ROUGH_SUM).contains(*value)) {
        return fault(part, format!("{} include {value}, which is no probability", name()));
    }
    let sum = values.iter().fold(0.0, |sum, value| sum + value);
    if (sum - 1.0).abs() > ROUGH_SUM {
        return fault(part, format!("{} sum to {}, not to 1", name(), sum as f32));
    }
    if (sum - 1.0).abs() > EXACT_SUM {
        values.iter_mut().for_each(|value| *value /= sum);
    }
    Ok(())
}

fn check_distinct(names: &[String], part: ModelPart, noun: &str) -> Result<()> {
    let mut seen = FxHashSet::default();
    match names.iter().find(|name| !seen.insert(name.as_str())) {
        Some(name) => fault(part, format!("the {noun} {} is listed twice", quoted(name))),
        None => Ok(()),
    }
}

impl Model {
    /// Checks the parts and makes a model. Distributions that sum to 1 only roughly are rescaled.
    pub fn new(
        mut initial: Vec<f64>,
        mut transitions: Matrix,
        labels: Vec<String>,
        mut observation: Observation,
    ) -> Result<Self> {
        let states = initial.len();
        if states == 0 {
            return fault(ModelPart::States, "the model has no states".into());
        }
        check_distinct(&labels, ModelPart::Labels, "label")?;
        let (rows, columns) = (transitions.rows(), transitions.columns());
        if (rows, columns) != (states, states) {
            let cause =
                format!("the transitions are {rows} by {columns}, but there are {states} states");
            return fault(ModelPart::Transitions(0), cause);
        }
        normalise(&mut initial, ModelPart::Initial)?;
        for state in 0..states {
            normalise(transitions.row_values_mut(state), ModelPart::Transitions(state))?;
        }
        match &mut observation {
            Observation::Labelling(labelling) if labelling.len() != states => {
                let cause =
                    format!("{} states have a label, but there are {states}", labelling.len());
                return fault(ModelPart::Observation(0), cause);
            }
            Observation::Labelling(labelling) => {
                if let Some(state) =
                    labelling.iter().position(|&label| label as usize >= labels.len())
                {
                    let cause = format!(
                        "state {state} has label {} of only {}",
                        labelling[state],
                        labels.len()
                    );
                    return fault(ModelPart::Observation(state), cause);
                }
            }
            Observation::Emissions(emissions) => {
                let (rows, columns) = (emissions.rows(), emissions.columns());
                if (rows, columns) != (states, labels.len()) {
                    let cause = format!(
                        "the emissions are {rows} by {columns}, but there are {states} states and {} labels",
                        labels.len()
                    );
                    return fault(ModelPart::Observation(0), cause);
                }
                for state in 0..states {
                    normalise(emissions.row_values_mut(state), ModelPart::Observation(state))?;
                }
            }
        }
        Ok(Self {
            initial,
            transitions,
            labels,
            observation,
            state_names: None,
            annotations: Annotations::default(),
            origin: Origin::default(),
        })
    }

    /// Gives the states names, which are kept in files that can hold them.
    pub fn with_state_names(mut self, names: Vec<String>) -> Result<Self> {
        if names.len() != self.states() {
            let cause =
                format!("{} states have a name, but there are {}", names.len(), self.states());
            return fault(ModelPart::States, cause);
        }
        check_distinct(&names, ModelPart::States, "state")?;
        let numbered = names.iter().enumerate().all(|(state, name)| *name == state.to_string());
        self.state_names = (!numbered).then_some(names);
        Ok(self)
    }

    /// Adds labels and rewards for use in properties.
    pub fn with_annotations(mut self, annotations: Annotations) -> Result<Self> {
        let part = ModelPart::Annotations;
        check_distinct(
            &Vec::from_iter(annotations.labels.iter().map(|label| label.name.clone())),
            part,
            "label",
        )?;
        for Label { name, states } in &annotations.labels {
            if !states.is_sorted_by(|a, b| a < b)
                || states.last().is_some_and(|&last| last as usize >= self.states())
            {
                return fault(
                    part,
                    format!(
                        "the label {} must list existing states in ascending order",
                        quoted(name)
                    ),
                );
            }
        }
        for Rewards { name, states, choices } in &annotations.rewards {
            let fits = |values: &&Vec<f64>| {
                [0, self.states()].contains(&values.len())
                    && values.iter().all(|value| value.is_finite())
            };
            if ![states, choices].iter().all(fits) {
                return fault(
                    part,
                    format!("the rewards {} need a finite number for each state", quoted(name)),
                );
            }
        }
        self.annotations = annotations;
        Ok(self)
    }

    /// The labels and rewards kept for use in properties.
    pub fn annotations(&self) -> &Annotations {
        &self.annotations
    }

    /// Notes that the transitions are the program's, with the states in the order of their valuations.
    pub(crate) fn with_program(self, program: Arc<Program>) -> Self {
        Self { origin: Origin(Some(program)), ..self }
    }

    pub(crate) fn program(&self) -> Option<&Program> {
        self.origin.0.as_deref()
    }

    /// The same model as a chain, if each state emits just one label.
    pub(crate) fn into_chain_if_labelled(mut self) -> Self {
        if let Observation::Emissions(emissions) = &self.observation
            && emissions.entry_count() == self.states()
        {
            self.observation =
                Observation::Labelling(emissions.entries().map(|entry| entry.1).collect());
        }
        self
    }

    /// This model's names and labels with other numbers, which are trusted to be distributions.
    pub(crate) fn with_numbers(
        &self,
        initial: Vec<f64>,
        transitions: Matrix,
        emissions: Option<Matrix>,
    ) -> Self {
        let observation =
            emissions.map_or_else(|| self.observation.clone(), Observation::Emissions);
        Self {
            initial,
            transitions,
            labels: self.labels.clone(),
            observation,
            state_names: self.state_names.clone(),
            annotations: self.annotations.clone(),
            origin: Origin::default(),
        }
    }

    /// The model's family.
    pub fn kind(&self) -> Kind {
        match self.observation {
            Observation::Labelling(_) => Kind::Chain,
            Observation::Emissions(_) => Kind::Hmm,
        }
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.initial.len()
    }

    /// The probability of starting in each state.
    pub fn initial(&self) -> &[f64] {
        &self.initial
    }

    /// The probability of each step, with a row per source state.
    pub fn transitions(&self) -> &Matrix {
        &self.transitions
    }

    /// The names of the labels.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// What each state shows.
    pub fn observation(&self) -> &Observation {
        &self.observation
    }

    /// The probability of each label in each state: for a chain, zeros and ones.
    pub fn emissions(&self) -> Matrix {
        match &self.observation {
            Observation::Emissions(emissions) => emissions.clone(),
            Observation::Labelling(labelling) => {
                let mut emissions = Matrix::with_columns(self.labels.len());
                labelling.iter().for_each(|&label| emissions.push_row([(label, 1.0)]));
                emissions
            }
        }
    }

    /// The names of the states, unless they are just numbered.
    pub fn state_names(&self) -> Option<&[String]> {
        self.state_names.as_deref()
    }

    /// The number of states in which a trace can start.
    pub fn initial_states(&self) -> usize {
        self.initial.iter().filter(|&&p| p > 0.0).count()
    }

    /// The number of free parameters: in each distribution, all entries but one that are not zero.
    pub fn parameters(&self) -> usize {
        let emissions = match &self.observation {
            Observation::Emissions(emissions) => emissions.entry_count() - self.states(),
            Observation::Labelling(_) => 0,
        };
        self.initial_states() - 1 + self.transitions.entry_count() - self.states() + emissions
    }
}
