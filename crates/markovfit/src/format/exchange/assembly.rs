//! Putting a state space together from what a file says, with the checks that all readers need.

use markovfit_prism::{Label, ModelType, Rewards, StateSpace};
use rustc_hash::FxHashMap;

use super::Checked;
use crate::ModelPart;
use crate::error::quoted;

/// Numbers names in the order of their first appearance.
#[derive(Default)]
pub(super) struct Numbering {
    pub names: Vec<String>,
    numbers: FxHashMap<String, u32>,
}

impl Numbering {
    pub fn of(&mut self, name: &str) -> u32 {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let number = self.names.len() as u32;
        self.numbers.insert(name.to_owned(), number);
        self.names.push(name.to_owned());
        number
    }
}

/// A state space whose choices arrive in the order of their states.
pub(super) struct Assembly {
    space: StateSpace,
    states: usize,
    actions: Numbering,
    labels: Numbering,
    label_states: Vec<Vec<u32>>,
    row: Vec<(u32, f64)>,
}

impl Assembly {
    /// `room` is the most states that the file is long enough to describe. Everything that is
    /// allocated for each state is thereby bounded by the size of the input.
    pub fn new(model_type: ModelType, states: usize, room: usize) -> Checked<Self> {
        if states == 0 {
            return Err("a model needs at least one state".into());
        }
        if states > room.min(u32::MAX as usize) {
            return Err(format!("the file is too short for {states} states"));
        }
        Ok(Self {
            space: StateSpace { model_type, branch_starts: vec![0], ..StateSpace::default() },
            states,
            actions: Numbering::default(),
            labels: Numbering::default(),
            label_states: Vec::new(),
            row: Vec::new(),
        })
    }

    /// Checks a state's number.
    pub fn state(&self, number: usize) -> Checked<u32> {
        if number >= self.states {
            return Err(format!("there is no state {number}; the last is {}", self.states - 1));
        }
        Ok(number as u32)
    }

    /// Adds a branch to the coming choice.
    pub fn branch(&mut self, target: usize, weight: f64) -> Checked {
        let target = self.state(target)?;
        if !(weight.is_finite() && weight >= 0.0) {
            return Err(format!("{weight} is neither a probability nor a rate"));
        }
        if weight > 0.0 {
            self.row.push((target, weight));
        }
        Ok(())
    }

    /// Makes a choice of the branches since the last one, and gives its number. States that were
    /// passed over become deadlocks.
    pub fn choice(&mut self, state: usize, action: &str) -> Checked<usize> {
        self.state(state)?;
        self.close_states_before(state);
        if self.space.choice_starts.len() == state {
            self.space.choice_starts.push(self.space.choices());
        } else if self.space.model_type != ModelType::Mdp {
            return Err(format!("state {state} has a second choice, which only an MDP may have"));
        }

        let start = self.space.targets.len();
        self.row.sort_by_key(|&(target, _)| target);
        for parallel in self.row.chunk_by(|a, b| a.0 == b.0) {
            self.space.targets.push(parallel[0].0);
            self.space.weights.push(parallel.iter().map(|branch| branch.1).sum());
        }
        self.row.clear();
        let weights = &mut self.space.weights[start..];
        if self.space.model_type != ModelType::Ctmc {
            as_distribution(weights, ModelPart::Transitions(state))?;
        } else if weights.is_empty() {
            self.add_deadlock_loop(state);
        } else if weights.iter().sum::<f64>().is_infinite() {
            return Err(format!("the rates from state {state} have no finite sum"));
        }
        Ok(self.end_choice(action))
    }

    fn end_choice(&mut self, action: &str) -> usize {
        self.space.branch_starts.push(self.space.targets.len());
        if self.space.model_type == ModelType::Mdp {
            self.space.choice_actions.push(self.actions.of(action));
        }
        self.space.choices() - 1
    }

    fn add_deadlock_loop(&mut self, state: usize) {
        self.space.targets.push(state as u32);
        self.space.weights.push(1.0);
        self.label("deadlock").push(state as u32);
    }

    fn close_states_before(&mut self, end: usize) {
        for state in self.space.choice_starts.len()..end {
            self.space.choice_starts.push(self.space.choices());
            self.add_deadlock_loop(state);
            self.end_choice("");
        }
    }

    /// The states of a label, to which those that passed [`Self::state`] may be added in any order.
    pub fn label(&mut self, name: &str) -> &mut Vec<u32> {
        let number = self.labels.of(name) as usize;
        self.label_states.resize(self.labels.names.len(), Vec::new());
        &mut self.label_states[number]
    }

    /// The model, with `rewards` in which trailing zeros may be left out.
    pub fn finish(mut self, mut rewards: Vec<Rewards>) -> Checked<StateSpace> {
        self.close_states_before(self.states);
        let mut space = self.space;
        space.choice_starts.push(space.choices());
        space.actions = self.actions.names;
        for (name, mut states) in self.labels.names.into_iter().zip(self.label_states) {
            states.sort_unstable();
            states.dedup();
            match &name[..] {
                "init" => space.initial = states,
                "deadlock" => space.deadlocks = states,
                _ => space.labels.push(Label { name, states }),
            }
        }
        match space.initial.len() {
            0 => return Err("no state is initial".into()),
            1 => space.initial_weights = Some(vec![1.0]),
            _ => {}
        }
        for Rewards { name, states, choices } in &mut rewards {
            for (values, length) in [(states, space.states()), (choices, space.choices())] {
                if let Some(value) = values.iter().find(|value| !value.is_finite()) {
                    return Err(format!("the rewards {} include {value}", quoted(name)));
                }
                let earns = values.iter().any(|&value| value != 0.0);
                values.resize(if earns { length } else { 0 }, 0.0);
            }
        }
        space.rewards = rewards;
        Ok(space)
    }
}

/// Checks a distribution and rescales rounded numbers, as for a learned model.
pub(super) fn as_distribution(values: &mut [f64], part: ModelPart) -> Checked {
    let name = || match part {
        ModelPart::Transitions(state) => format!("the transitions from state {state}"),
        _ => "the initial probabilities".to_owned(),
    };
    crate::model::normalise(values, part, name).map_err(|error| error.to_string())
}

/// Sets a reward, in a list that leaves out trailing zeros.
pub(super) fn set_reward(values: &mut Vec<f64>, place: usize, value: f64) {
    if value != 0.0 {
        values.resize(values.len().max(place + 1), 0.0);
        values[place] = value;
    }
}

/// A choice's expected reward from the weight and reward of each branch; exact if all earn alike.
pub(super) fn expected_reward(branches: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let branches = branches.filter(|&(weight, _)| weight > 0.0);
    let first = branches.clone().next().map_or(0.0, |(_, reward)| reward);
    if branches.clone().all(|(_, reward)| reward == first) {
        return first;
    }
    let total: f64 = branches.clone().map(|(weight, _)| weight).sum();
    branches.map(|(weight, reward)| weight / total * reward).sum()
}
