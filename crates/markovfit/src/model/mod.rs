//! Models of every kind.

mod checks;
mod numbers;
mod observation;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use checks::normalise;
use checks::{check_distinct, fault};
use markovfit_prism::{Label, ModelType, Program, Rewards};
pub use observation::Observation;
use serde::{Deserialize, Serialize};

use crate::error::quoted;
use crate::{Matrix, ModelPart, Result, TimeUnit};

crate::names::named_enum! {
    /// A family of models.
    pub enum Kind {
        /// A Markov chain, in which each state shows one label.
        Chain = "mc",
        /// A hidden Markov model, in which each state draws a label.
        Hmm = "hmm",
        /// A hidden Markov model of measurements.
        Gaussian = "gaussian",
        /// A hidden Markov model of counts.
        Poisson = "poisson",
        /// A Markov decision process, whose traces have actions.
        Mdp = "mdp",
        /// A continuous-time Markov chain.
        Ctmc = "ctmc",
    }
}

impl Kind {
    /// Whether its states show numbers rather than labels.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Gaussian | Self::Poisson)
    }

    /// Whether each of its states shows one label.
    pub fn is_labelled(self) -> bool {
        matches!(self, Self::Chain | Self::Mdp | Self::Ctmc)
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

/// What the rows of a model's transitions are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Dynamics {
    /// A distribution for each state.
    Steps,
    /// A distribution for each state and each of these actions, in that order. The row of an
    /// action that the state does not offer is empty.
    Actions(Vec<String>),
    /// The rates out of each state, loops included.
    Rates,
}

/// What a model keeps of the PRISM model that it started from, for use in properties.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotations {
    /// The original labels.
    pub labels: Vec<Label>,
    /// The reward structures, with a choice for each row of the transitions.
    pub rewards: Vec<Rewards>,
}

/// A model whose distributions have been checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    initial: Vec<f64>,
    dynamics: Dynamics,
    transitions: Matrix,
    labels: Vec<String>,
    observation: Observation,
    stops: Option<Vec<f64>>,
    state_names: Option<Vec<String>>,
    time_unit: Option<TimeUnit>,
    annotations: Annotations,
    #[serde(skip)]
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

impl Model {
    /// Checks the parts and makes a chain or an HMM. Distributions that sum to 1 only roughly are
    /// rescaled. Where states show numbers, `labels` names their dimensions.
    pub fn new(
        initial: Vec<f64>,
        transitions: Matrix,
        labels: Vec<String>,
        observation: Observation,
    ) -> Result<Self> {
        Self::with_dynamics(Dynamics::Steps, initial, transitions, labels, observation)
    }

    /// Like [`Self::new`], for any kind of model. The states of an MDP or CTMC must be labelled.
    pub fn with_dynamics(
        dynamics: Dynamics,
        initial: Vec<f64>,
        transitions: Matrix,
        labels: Vec<String>,
        observation: Observation,
    ) -> Result<Self> {
        let (stops, state_names, time_unit, annotations, origin) = Default::default();
        let mut model = Self {
            initial,
            dynamics,
            transitions,
            labels,
            observation,
            stops,
            state_names,
            time_unit,
            annotations,
            origin,
        };
        let states = model.states();
        if states == 0 {
            return fault(ModelPart::States, "the model has no states".into());
        }
        check_distinct(&model.labels, ModelPart::Labels, "label")?;
        check_distinct(model.actions(), ModelPart::Labels, "action")?;
        normalise(&mut model.initial, ModelPart::Initial, || "the initial probabilities".into())?;
        model.check_transitions()?;
        if model.dynamics != Dynamics::Steps
            && !matches!(model.observation, Observation::Labelling(_))
        {
            return fault(
                ModelPart::Observation(0),
                "each state of an MDP or CTMC must have one label".into(),
            );
        }
        model.observation.check(states, model.labels.len())?;
        Ok(model)
    }

    fn check_transitions(&mut self) -> Result<()> {
        let (states, needed) = (self.states(), self.states() * self.rows_per_state());
        let (rows, columns) = (self.transitions.rows(), self.transitions.columns());
        if (rows, columns) != (needed, states) || needed == 0 {
            return fault(
                ModelPart::Transitions(0),
                format!(
                    "the transitions are {rows} by {columns}, but must be {needed} by {states}"
                ),
            );
        }
        for row in 0..rows {
            let (values, part) =
                (self.transitions.row_values_mut(row), ModelPart::Transitions(row));
            match &self.dynamics {
                Dynamics::Steps => {
                    normalise(values, part, || format!("the transitions from state {row}"))?
                }
                Dynamics::Actions(actions) if !values.is_empty() => {
                    normalise(values, part, || {
                        format!(
                            "the transitions from state {} on {}",
                            row / actions.len(),
                            quoted(&actions[row % actions.len()])
                        )
                    })?
                }
                _ if values.iter().all(|&rate| rate > 0.0)
                    && values.iter().sum::<f64>().is_finite() => {}
                _ => {
                    return fault(
                        part,
                        format!("the rates from state {row} must be finite and not negative"),
                    );
                }
            }
        }
        Ok(())
    }

    /// Makes the end of a trace an event: each state, once seen, ends it with its probability.
    pub fn with_stops(mut self, stops: Vec<f64>) -> Result<Self> {
        if stops.len() != self.states() || !stops.iter().all(|stop| (0.0..=1.0).contains(stop)) {
            return fault(ModelPart::States, "each state needs a probability of stopping".into());
        }
        self.stops = Some(stops);
        Ok(self)
    }

    /// Gives the states names, which are kept in files that can hold them.
    pub fn with_state_names(mut self, names: Vec<String>) -> Result<Self> {
        if names.len() != self.states() {
            return fault(
                ModelPart::States,
                format!("{} states have a name, but there are {}", names.len(), self.states()),
            );
        }
        check_distinct(&names, ModelPart::States, "state")?;
        let numbered = names.iter().enumerate().all(|(state, name)| *name == state.to_string());
        self.state_names = (!numbered).then_some(names);
        Ok(self)
    }

    /// A CTMC with its rates in this unit, if one is given: converted, if it had another. Other
    /// models have no unit.
    pub fn with_time_unit(mut self, unit: Option<TimeUnit>) -> Result<Self> {
        let Some(unit) = unit.filter(|_| self.dynamics == Dynamics::Rates) else { return Ok(self) };
        let factor = unit.ratio(self.time_unit.replace(unit).unwrap_or(unit));
        for row in 0..self.states() {
            self.transitions.row_values_mut(row).iter_mut().for_each(|rate| *rate *= factor);
        }
        // A state's reward is earned per unit of time.
        let rewards = self.annotations.rewards.iter_mut().flat_map(|rewards| &mut rewards.states);
        rewards.for_each(|reward| *reward *= factor);
        self.origin.0.take_if(|_| factor != 1.0);
        self.check_transitions().map(|()| self)
    }

    /// Adds labels and rewards for use in properties.
    pub fn with_annotations(mut self, annotations: Annotations) -> Result<Self> {
        let part = ModelPart::Annotations;
        check_distinct(annotations.labels.iter().map(|label| &label.name), part, "label")?;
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
            let fits = |values: &[f64], length| {
                [0, length].contains(&values.len()) && values.iter().all(|value| value.is_finite())
            };
            if !fits(states, self.states()) || !fits(choices, self.transitions.rows()) {
                return fault(
                    part,
                    format!(
                        "the rewards {} need a finite number for each state or row",
                        quoted(name)
                    ),
                );
            }
        }
        self.annotations = annotations;
        Ok(self)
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

    /// This model's names with other numbers, which are trusted.
    pub(crate) fn with_numbers(
        &self,
        initial: Vec<f64>,
        transitions: Matrix,
        observation: Option<Observation>,
    ) -> Self {
        Self {
            initial,
            dynamics: self.dynamics.clone(),
            transitions,
            labels: self.labels.clone(),
            observation: observation.unwrap_or_else(|| self.observation.clone()),
            stops: self.stops.clone(),
            state_names: self.state_names.clone(),
            time_unit: self.time_unit,
            annotations: self.annotations.clone(),
            origin: Origin::default(),
        }
    }

    /// The model with a copy of state `order[k]` as state `k`, and without names or annotations.
    /// Copies of one state share what leads to it in proportion to draws of `share`.
    pub(crate) fn rearranged(&self, order: &[usize], mut share: impl FnMut() -> f64) -> Self {
        let mut copies = vec![Vec::new(); self.states()];
        (0..).zip(order).for_each(|(new, &old)| copies[old].push(new));
        let mut spread = |entries: &mut dyn Iterator<Item = (u32, f64)>| {
            let mut row = Vec::new();
            for (old, value) in entries {
                let shares = Vec::from_iter(copies[old as usize].iter().map(|_| share()));
                let total: f64 = shares.iter().sum();
                row.extend(
                    copies[old as usize]
                        .iter()
                        .zip(shares)
                        .map(|(&new, own)| (new, value * (own / total))),
                );
            }
            row
        };
        let (mut initial, mut transitions) =
            (vec![0.0; order.len()], Matrix::with_columns(order.len()));
        spread(&mut (0..).zip(self.initial.iter().copied()))
            .into_iter()
            .for_each(|(state, p)| initial[state as usize] = p);
        for row in order.iter().flat_map(|&old| self.rows_of(old)) {
            transitions.push_row(spread(&mut self.transitions.row(row).iter()));
        }
        let observation = self
            .observation
            .map_states(|rows| order.iter().map(|&old| rows[old].clone()).collect());
        let stops = self.stops.as_ref().map(|stops| order.iter().map(|&old| stops[old]).collect());
        Self {
            stops,
            state_names: None,
            annotations: Annotations::default(),
            ..self.with_numbers(initial, transitions, Some(observation))
        }
    }

    /// The model's family.
    pub fn kind(&self) -> Kind {
        match (&self.dynamics, &self.observation) {
            (Dynamics::Actions(_), _) => Kind::Mdp,
            (Dynamics::Rates, _) => Kind::Ctmc,
            (_, Observation::Labelling(_)) => Kind::Chain,
            (_, Observation::Emissions(_)) => Kind::Hmm,
            (_, Observation::Gaussian { .. } | Observation::FullGaussian { .. }) => Kind::Gaussian,
            (_, Observation::Poisson(_)) => Kind::Poisson,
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

    /// What the rows of the transitions are.
    pub fn dynamics(&self) -> &Dynamics {
        &self.dynamics
    }

    /// An MDP's actions; none for other models.
    pub fn actions(&self) -> &[String] {
        if let Dynamics::Actions(actions) = &self.dynamics { actions } else { &[] }
    }

    /// The rows of the transitions that each state has: one for each action, or just one.
    pub fn rows_per_state(&self) -> usize {
        if let Dynamics::Actions(actions) = &self.dynamics { actions.len() } else { 1 }
    }

    /// A state's rows of the transitions.
    pub fn rows_of(&self, state: usize) -> std::ops::Range<usize> {
        state * self.rows_per_state()..(state + 1) * self.rows_per_state()
    }

    /// The probabilities or rates of the transitions.
    pub fn transitions(&self) -> &Matrix {
        &self.transitions
    }

    /// The probability of each step: for a CTMC, the rates over the exit rates.
    pub fn jump_probabilities(&self) -> Cow<'_, Matrix> {
        if self.dynamics != Dynamics::Rates {
            return Cow::Borrowed(&self.transitions);
        }
        let mut jumps = self.transitions.clone();
        for (state, exit_rate) in self.transitions.row_sums().into_iter().enumerate() {
            jumps.row_values_mut(state).iter_mut().for_each(|rate| *rate /= exit_rate);
        }
        Cow::Owned(jumps)
    }

    /// The names of the labels, or of the dimensions of the numbers that states show.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// What each state shows.
    pub fn observation(&self) -> &Observation {
        &self.observation
    }

    /// The probability of each label in each state: zeros and ones if states are labelled, and
    /// nothing if they show numbers.
    pub fn emissions(&self) -> Matrix {
        let mut emissions = Matrix::with_columns(self.labels.len());
        match &self.observation {
            Observation::Emissions(own) => emissions.clone_from(own),
            Observation::Labelling(labelling) => {
                labelling.iter().for_each(|&label| emissions.push_row([(label, 1.0)]))
            }
            _ => {}
        }
        emissions
    }

    /// Each state's probability of ending the trace, if the end is an event.
    pub fn stops(&self) -> Option<&[f64]> {
        self.stops.as_deref()
    }

    /// The names of the states, unless they are just numbered.
    pub fn state_names(&self) -> Option<&[String]> {
        self.state_names.as_deref()
    }

    /// The unit of a CTMC's rates, if it is known.
    pub fn time_unit(&self) -> Option<TimeUnit> {
        self.time_unit
    }

    /// The labels and rewards kept for use in properties.
    pub fn annotations(&self) -> &Annotations {
        &self.annotations
    }

    /// The number of states in which a trace can start.
    pub fn initial_states(&self) -> usize {
        self.initial.iter().filter(|&&p| p > 0.0).count()
    }

    /// The number of free parameters. A distribution has one fewer than its entries that are not zero.
    pub fn parameters(&self) -> usize {
        let emissions = if let Observation::Emissions(emissions) = &self.observation {
            emissions
        } else {
            &Matrix::with_columns(0)
        };
        let stops =
            self.stops().unwrap_or_default().iter().map(|&stop| [1.0 - stop, stop]).collect();
        crate::Counts::of_shape(&self.initial, &self.transitions, emissions, stops)
            .parameters_above(self, 0.0)
    }
}
