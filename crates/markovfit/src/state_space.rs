//! Between learned models and the state spaces that are checked and exported.

use std::sync::Arc;

use markovfit_prism::{Explored, Label, ModelType, Program, Rewards, StateSpace};
use rustc_hash::FxHashMap;

use crate::error::quoted;
use crate::model::Annotations;
use crate::traces::Numbering;
use crate::{Categories, Dynamics, Error, Matrix, Model, Observation, Result};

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

/// What each state shows: the values of a program's `observed` variables, formulas and labels,
/// joined by commas, or else its labels.
pub(crate) fn shown_in(
    model: &Explored,
    program: Option<&Program>,
    observed: &[String],
) -> Result<Categories> {
    let Some(program) = program.filter(|_| !observed.is_empty()) else {
        let (names, rows) = observations(&model.space)?;
        return Ok(Categories { numbering: names.iter().collect(), rows });
    };
    let observables =
        observed.iter().map(|name| program.observable(name)).collect::<Result<Vec<_>, _>>()?;
    let mut labels = Categories::default();
    for state in (0..model.space.states()).map(|state| model.valuations.of(state)) {
        let shown =
            observables.iter().map(|observable| Ok(observable.ty.show(observable.value(&state)?)));
        labels.push(Some(&shown.collect::<Result<Vec<_>>>()?.join(",")));
    }
    Ok(labels)
}

impl Model {
    /// The model that a state space describes, with its labels and rewards kept for properties.
    /// Initial states without weights are equally likely, and so are an MDP's choices with one action.
    pub fn from_space(space: &StateSpace) -> Result<Self> {
        let mut initial = vec![0.0; space.states()];
        for (place, &state) in space.initial.iter().enumerate() {
            initial[state as usize] = space
                .initial_weights
                .as_ref()
                .map_or(1.0 / space.initial.len() as f64, |weights| weights[place]);
        }
        let mut used = space.choice_actions.clone();
        used.sort_unstable();
        used.dedup();
        let dynamics = match space.model_type {
            ModelType::Dtmc => Dynamics::Steps,
            ModelType::Ctmc => Dynamics::Rates,
            ModelType::Mdp => Dynamics::Actions(
                used.iter()
                    .map(|&action| action_name(&space.actions[action as usize]).to_owned())
                    .collect(),
            ),
        };
        if space.states().saturating_mul(used.len()) > MOST_TRANSITIONS {
            return Err(Error::Request(format!(
                "the states times the actions are more than the limit of {MOST_TRANSITIONS}"
            )));
        }
        let (mut transitions, mut rewards) =
            (Matrix::with_columns(space.states()), space.rewards.clone());
        rewards.iter_mut().for_each(|rewards| rewards.choices.clear());
        for (state, action) in (0..space.states())
            .flat_map(|state| (0..used.len().max(1)).map(move |action| (state, action)))
        {
            // A CTMC that is stuck has no jump, whatever loop its state space gives it.
            let is_stuck = dynamics == Dynamics::Rates
                && space.deadlocks.binary_search(&(state as u32)).is_ok();
            let own = space.choices_of(state).filter(|&choice| {
                !is_stuck && space.choice_actions.get(choice) == used.get(action)
            });
            let count = own.clone().count() as f64;
            let branches = own.clone().map(|choice| space.branches(choice));
            transitions.push_row(
                branches
                    .flat_map(|(targets, weights)| targets.iter().zip(weights))
                    .map(|(&to, weight)| (to, weight / count)),
            );
            for (new, old) in
                rewards.iter_mut().zip(&space.rewards).filter(|(_, old)| !old.choices.is_empty())
            {
                new.choices
                    .push(own.clone().fold(0.0, |sum, choice| sum + old.choices[choice] / count));
            }
        }
        let (labels, labelling) = observations(space)?;
        let annotations =
            Annotations { labels: space.labels[space.observed_labels..].to_vec(), rewards };
        Self::with_dynamics(
            dynamics,
            initial,
            transitions,
            labels,
            Observation::Labelling(labelling),
        )?
        .with_annotations(annotations)
    }

    /// The model that a program describes. A state shows the values of the `observed` variables,
    /// formulas and labels, joined by commas, or else its labels.
    pub fn from_program(program: Arc<Program>, observed: &[String]) -> Result<Self> {
        let explored = program.explore()?.sorted();
        let labels = if observed.is_empty() {
            Categories::default()
        } else {
            shown_in(&explored, Some(&program), observed)?
        };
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

    /// The model as a state space. An HMM of labels becomes the chain over pairs of a state and a
    /// label, and one of numbers its hidden chain. Where the end is an event, each state also has a
    /// copy labelled `end`, in which the trace has stopped.
    pub fn to_space(&self) -> Result<StateSpace> {
        let variants = Variants::new(self);
        let size = |row: usize, to: u32| {
            variants.of(row / self.rows_per_state()).len() * variants.of(to as usize).len()
        };
        let size: usize = self.transitions().entries().map(|(row, to, _)| size(row, to)).sum();
        if size > MOST_TRANSITIONS {
            return Err(Error::Request(format!(
                "as a chain, this model has {size} transitions; the limit is {MOST_TRANSITIONS}"
            )));
        }
        let (initial, weights) = (0..)
            .zip(self.initial().iter().copied())
            .flat_map(|entry| variants.spread(entry))
            .unzip();
        let mut space = StateSpace {
            model_type: match self.dynamics() {
                Dynamics::Steps => ModelType::Dtmc,
                Dynamics::Actions(_) => ModelType::Mdp,
                Dynamics::Rates => ModelType::Ctmc,
            },
            choice_starts: vec![0],
            branch_starts: vec![0],
            initial,
            initial_weights: Some(weights),
            labels: variants
                .names
                .iter()
                .map(|name| Label { name: name.clone(), states: Vec::new() })
                .collect(),
            observed_labels: variants.names.len(),
            ..Default::default()
        };
        let mut actions = Numbering::from_iter([action_name("")]);
        let numbers = Vec::from_iter(self.actions().iter().map(|name| actions.number(name)));
        // The model's row behind each choice.
        let mut rows = Vec::new();
        for (number, variant) in (0..).zip(&variants.list) {
            space.labels[variant.label as usize].states.push(number);
            let own = self.rows_of(variant.state).filter(|&row| {
                !variant.has_stopped && !self.transitions().row(row).values.is_empty()
            });
            for row in own.clone().map(Some).chain((own.count() == 0).then_some(None)) {
                let branches = row
                    .into_iter()
                    .flat_map(|row| self.transitions().row(row).iter())
                    .flat_map(|entry| variants.spread(entry));
                for (target, weight) in branches.chain(row.is_none().then_some((number, 1.0))) {
                    space.targets.push(target);
                    space.weights.push(weight);
                }
                space.deadlocks.extend(row.is_none().then_some(number));
                space.choice_actions.extend(
                    (!numbers.is_empty())
                        .then(|| row.map_or(0, |row| numbers[row % numbers.len()])),
                );
                space.branch_starts.push(space.targets.len());
                rows.push(row);
            }
            space.choice_starts.push(rows.len());
        }
        if !numbers.is_empty() {
            space.actions = std::iter::once(String::new())
                .chain(actions.names()[1..].iter().cloned())
                .collect();
        }
        self.annotate(&mut space, &variants, &rows);
        Ok(space)
    }

    fn annotate(&self, space: &mut StateSpace, variants: &Variants, rows: &[Option<usize>]) {
        for Rewards { name, states, choices } in &self.annotations().rewards {
            space.rewards.push(Rewards {
                name: name.clone(),
                states: variants
                    .list
                    .iter()
                    .filter_map(|variant| states.get(variant.state).copied())
                    .collect(),
                choices: rows
                    .iter()
                    .filter(|_| !choices.is_empty())
                    .map(|row| row.map_or(0.0, |row| choices[row]))
                    .collect(),
            });
        }
        let original = self.annotations().labels.iter().map(|Label { name, states }| Label {
            name: name.clone(),
            states: states
                .iter()
                .flat_map(|&state| variants.of(state as usize))
                .map(|number| number as u32)
                .collect(),
        });
        for label in original {
            match space.labels.iter_mut().find(|observed| observed.name == label.name) {
                Some(observed) if *observed == label => continue,
                Some(observed) => observed.name += ALONE,
                None => {}
            }
            space.labels.push(label);
        }
        if self.stops().is_some() {
            let mut name = "end".to_owned();
            while space.label(&name).is_some() {
                name.push('_');
            }
            space.labels.push(Label {
                name,
                states: (0..)
                    .zip(&variants.list)
                    .filter(|own| own.1.has_stopped)
                    .map(|own| own.0)
                    .collect(),
            });
        }
    }
}

/// A state of a model, with what it has shown.
struct Variant {
    state: usize,
    label: u32,
    has_stopped: bool,
    probability: f64,
}

struct Variants {
    names: Vec<String>,
    list: Vec<Variant>,
    starts: Vec<usize>,
}

impl Variants {
    fn new(model: &Model) -> Self {
        let (mut names, mut emissions) = (model.labels().to_vec(), model.emissions());
        if model.kind().is_numeric() {
            names = model.state_names().map_or_else(
                || (0..model.states()).map(|state| format!("state{state}")).collect(),
                <[_]>::to_vec,
            );
            emissions = Matrix::with_columns(names.len());
            (0..names.len() as u32).for_each(|state| emissions.push_row([(state, 1.0)]));
        }
        let (mut list, mut starts) = (Vec::new(), vec![0]);
        for state in 0..model.states() {
            let stop = model.stops().map_or(0.0, |stops| stops[state]);
            for (has_stopped, share) in
                [(false, 1.0 - stop), (true, stop)].into_iter().filter(|outcome| outcome.1 > 0.0)
            {
                list.extend(emissions.row(state).iter().map(|(label, p)| Variant {
                    state,
                    label,
                    has_stopped,
                    probability: p * share,
                }));
            }
            starts.push(list.len());
        }
        Self { names, list, starts }
    }

    fn of(&self, state: usize) -> std::ops::Range<usize> {
        self.starts[state]..self.starts[state + 1]
    }

    /// Each variant that a step into a state can lead to, with its share of the step's weight.
    fn spread(&self, (state, weight): (u32, f64)) -> impl Iterator<Item = (u32, f64)> {
        self.of(state as usize)
            .map(move |number| (number as u32, weight * self.list[number].probability))
            .filter(|branch| branch.1 > 0.0)
    }
}
