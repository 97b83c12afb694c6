//! Between learned models and the state spaces that are checked and exported.

use std::sync::Arc;

use markovfit_prism::{Label, ModelType, Program, Rewards, StateSpace};
use rustc_hash::FxHashMap;

use crate::error::quoted;
use crate::model::Annotations;
use crate::traces::Numbering;
use crate::{Categories, Error, Matrix, Model, Observation, Result};

/// The most transitions of the chain that an HMM is spelled out as.
const MOST_TRANSITIONS: usize = 1 << 28;
/// Added to an observed label whose name an original label with other states has: a state that
/// shows `a_b` has the original label `a`, but does not show `a`.
const ALONE: &str = " alone";

/// The name by which traces call a PRISM action, since an empty cell would mean a missing one.
pub(crate) fn action_name(name: &str) -> &str {
    if name.is_empty() { "[]" } else { name }
}

/// Names the observations of PRISM states.
#[derive(Default)]
pub(crate) struct JoinedLabels {
    pub numbering: Numbering,
    known: FxHashMap<Vec<u32>, u32>,
}

impl JoinedLabels {
    /// The observation of a state with these of the `declared` labels.
    pub fn number(
        &mut self,
        declared: &[&str],
        own: &[u32],
        is_initial: impl FnOnce() -> bool,
    ) -> Result<u32> {
        const INIT: &[u32] = &[u32::MAX];
        let key = if own.is_empty() && is_initial() { INIT } else { own };
        if let Some(&number) = self.known.get(key) {
            return Ok(number);
        }
        let mut names: Vec<&str> = own.iter().map(|&label| declared[label as usize]).collect();
        names.sort_unstable();
        names.extend(own.is_empty().then_some(if key == INIT { "init" } else { "empty" }));
        let name = names.join("_");
        let number = self.numbering.number(&name);
        if number as usize != self.known.len() {
            return Err(Error::Request(format!(
                "two different sets of labels would both be observed as {}; rename a label",
                quoted(&name)
            )));
        }
        self.known.insert(key.to_vec(), number);
        Ok(number)
    }
}

/// The names of the observations, and each state's.
fn observations(space: &StateSpace) -> Result<(Vec<String>, Vec<u32>)> {
    let (observed, original) = space.labels.split_at(space.observed_labels);
    if !observed.is_empty() {
        let mut labelling = vec![0; space.states()];
        for (number, label) in (0..).zip(observed) {
            label.states.iter().for_each(|&state| labelling[state as usize] = number);
        }
        let name = |label: &Label| {
            let plain = label
                .name
                .strip_suffix(ALONE)
                .filter(|plain| original.iter().any(|other| other.name == *plain));
            plain.unwrap_or(&label.name).to_owned()
        };
        return Ok((observed.iter().map(name).collect(), labelling));
    }
    let mut sets = vec![Vec::new(); space.states()];
    for (number, label) in (0..).zip(original) {
        label.states.iter().for_each(|&state| sets[state as usize].push(number));
    }
    let (declared, mut joined) =
        (Vec::from_iter(original.iter().map(|label| label.name.as_str())), JoinedLabels::default());
    let labelling = (0..).zip(sets).map(|(state, own)| {
        joined.number(&declared, &own, || space.initial.binary_search(&state).is_ok())
    });
    let labelling = labelling.collect::<Result<_>>()?;
    Ok((joined.numbering.names().to_vec(), labelling))
}

impl Model {
    /// The chain that a state space describes, with its labels and rewards kept for properties.
    /// Initial states without weights are equally likely.
    pub fn from_space(space: &StateSpace) -> Result<Self> {
        if space.model_type != ModelType::Dtmc {
            return Err(Error::Request(format!(
                "only a dtmc can be learned or scored, not a {}",
                space.model_type.keyword()
            )));
        }
        let mut initial = vec![0.0; space.states()];
        for (place, &state) in space.initial.iter().enumerate() {
            initial[state as usize] = space
                .initial_weights
                .as_ref()
                .map_or(1.0 / space.initial.len() as f64, |weights| weights[place]);
        }
        let mut transitions = Matrix::with_columns(space.states());
        for (targets, weights) in (0..space.choices()).map(|choice| space.branches(choice)) {
            transitions.push_row(targets.iter().copied().zip(weights.iter().copied()));
        }
        let (labels, labelling) = observations(space)?;
        let annotations = Annotations {
            labels: space.labels[space.observed_labels..].to_vec(),
            rewards: space.rewards.clone(),
        };
        Self::new(initial, transitions, labels, Observation::Labelling(labelling))?
            .with_annotations(annotations)
    }

    /// The chain that a program describes. A state shows the values of the `observed` variables,
    /// formulas and labels, joined by commas, or else its labels.
    pub fn from_program(program: Arc<Program>, observed: &[String]) -> Result<Self> {
        let explored = program.explore()?.sorted();
        let mut labels = Categories::default();
        if !observed.is_empty() {
            let observables = observed
                .iter()
                .map(|name| program.observable(name))
                .collect::<Result<Vec<_>, _>>()?;
            for state in (0..explored.space.states()).map(|state| explored.valuations.of(state)) {
                let shown = observables
                    .iter()
                    .map(|observable| Ok(observable.ty.show(observable.value(&state)?)));
                labels.push(Some(&shown.collect::<Result<Vec<_>>>()?.join(",")));
            }
        }
        let mut space = explored.space;
        let mut shown: Vec<Label> = labels
            .numbering
            .names()
            .iter()
            .map(|name| Label { name: name.clone(), states: Vec::new() })
            .collect();
        (0..).zip(labels.rows).for_each(|(state, label)| shown[label as usize].states.push(state));
        space.observed_labels = shown.len();
        space.labels.splice(..0, shown);
        Ok(Self::from_space(&space)?.with_program(program))
    }

    /// The model as a state space. An HMM becomes the chain over pairs of a state and a label.
    pub fn to_space(&self) -> Result<StateSpace> {
        let emissions = self.emissions();
        let mut starts = vec![0];
        (0..self.states()).for_each(|state| {
            starts.push(starts[state] + emissions.row(state).values.len() as u32)
        });
        let pairs = |state: u32| starts[state as usize]..starts[state as usize + 1];
        let size: usize = self
            .transitions()
            .entries()
            .map(|(from, to, _)| pairs(from as u32).len() * pairs(to).len())
            .sum();
        if size > MOST_TRANSITIONS {
            return Err(Error::Request(format!(
                "as a chain, this model has {size} transitions; the limit is {MOST_TRANSITIONS}"
            )));
        }
        // Each pair that a step into a state can lead to, with its probability.
        let spread = |(state, p): (u32, f64)| {
            let weights = emissions.row(state as usize).values.iter().map(move |q| p * q);
            pairs(state).zip(weights).filter(|branch| branch.1 > 0.0)
        };

        let (initial, weights) = (0..).zip(self.initial().iter().copied()).flat_map(spread).unzip();
        let mut space = StateSpace {
            choice_starts: (0..=emissions.entry_count()).collect(),
            branch_starts: vec![0],
            initial,
            initial_weights: Some(weights),
            labels: self
                .labels()
                .iter()
                .map(|name| Label { name: name.clone(), states: Vec::new() })
                .collect(),
            observed_labels: self.labels().len(),
            ..Default::default()
        };
        for (pair, (state, label, _)) in (0..).zip(emissions.entries()) {
            space.labels[label as usize].states.push(pair);
            for (target, weight) in self.transitions().row(state).iter().flat_map(spread) {
                space.targets.push(target);
                space.weights.push(weight);
            }
            space.branch_starts.push(space.targets.len());
        }

        let by_pair = |values: &[f64]| {
            emissions.entries().filter_map(|(state, ..)| values.get(state).copied()).collect()
        };
        for Rewards { name, states, choices } in &self.annotations().rewards {
            space.rewards.push(Rewards {
                name: name.clone(),
                states: by_pair(states),
                choices: by_pair(choices),
            });
        }
        for Label { name, states } in &self.annotations().labels {
            let label = Label {
                name: name.clone(),
                states: states.iter().flat_map(|&state| pairs(state)).collect(),
            };
            match space.labels.iter_mut().find(|observed| observed.name == *name) {
                Some(observed) if *observed == label => continue,
                Some(observed) => observed.name += ALONE,
                None => {}
            }
            space.labels.push(label);
        }
        Ok(space)
    }
}
