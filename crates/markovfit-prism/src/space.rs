//! A model with all its states listed.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The three kinds of PRISM model that are supported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ModelType {
    /// A discrete-time Markov chain.
    #[default]
    Dtmc,
    /// A continuous-time Markov chain.
    Ctmc,
    /// A Markov decision process.
    Mdp,
}

impl ModelType {
    /// The keyword that declares it.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Dtmc => "dtmc",
            Self::Ctmc => "ctmc",
            Self::Mdp => "mdp",
        }
    }
}

/// A named set of states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// Any text.
    pub name: String,
    /// Ascending.
    pub states: Vec<u32>,
}

/// A reward structure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rewards {
    /// Empty for a structure without a name.
    pub name: String,
    /// What each state earns per step, or per time unit in a CTMC. Empty if none earns anything.
    pub states: Vec<f64>,
    /// The expected reward for taking each choice once; in a CTMC, for one jump. Empty if none
    /// earns anything.
    pub choices: Vec<f64>,
}

/// A DTMC, CTMC or MDP as a sparse matrix with a row for each choice.
///
/// Every state has a choice, and in a chain exactly one, with the state's own number. Every choice
/// has a branch. Within a choice the targets ascend, and all weights are positive and finite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StateSpace {
    /// What the weights mean.
    pub model_type: ModelType,
    /// Where each state's choices begin, and then their number.
    pub choice_starts: Vec<usize>,
    /// Where each choice's branches begin, and then their number.
    pub branch_starts: Vec<usize>,
    /// The state that each branch leads to.
    pub targets: Vec<u32>,
    /// Each branch's probability, or its rate in a CTMC.
    pub weights: Vec<f64>,
    /// An MDP's action names. The empty name stands for no action.
    pub actions: Vec<String>,
    /// The number of each choice's action in an MDP; empty for a chain.
    pub choice_actions: Vec<u32>,
    /// The initial states, ascending: the built-in label `init`.
    pub initial: Vec<u32>,
    /// Their probabilities. `None` where several are initial and the model gives no distribution.
    pub initial_weights: Option<Vec<f64>>,
    /// The states that had no choice and were given a loop, ascending: the built-in label `deadlock`.
    pub deadlocks: Vec<u32>,
    /// The declared labels, which take precedence over the built-in ones. Names are distinct.
    pub labels: Vec<Label>,
    /// For a learned model, the number of leading `labels` that its traces show. Each state has
    /// exactly one of these, and each is also a reward structure worth 1 in its states.
    pub observed_labels: usize,
    /// The declared reward structures.
    pub rewards: Vec<Rewards>,
}

impl StateSpace {
    /// The number of states.
    pub fn states(&self) -> usize {
        self.choice_starts.len() - 1
    }

    /// The number of choices.
    pub fn choices(&self) -> usize {
        self.branch_starts.len() - 1
    }

    /// The numbers of a state's choices.
    #[inline]
    pub fn choices_of(&self, state: usize) -> Range<usize> {
        self.choice_starts[state]..self.choice_starts[state + 1]
    }

    /// A choice's targets and weights.
    #[inline]
    pub fn branches(&self, choice: usize) -> (&[u32], &[f64]) {
        let place = self.branch_starts[choice]..self.branch_starts[choice + 1];
        (&self.targets[place.clone()], &self.weights[place])
    }

    /// The states with a declared or built-in label.
    pub fn label(&self, name: &str) -> Option<&[u32]> {
        match self.labels.iter().find(|label| label.name == name) {
            Some(label) => Some(&label.states),
            None if name == "init" => Some(&self.initial),
            None if name == "deadlock" => Some(&self.deadlocks),
            None => None,
        }
    }

    /// The same model with state `order[k]` as state `k`.
    pub(crate) fn reordered(&self, order: &[u32]) -> Self {
        let mut numbers = vec![0; order.len()];
        (0..).zip(order).for_each(|(new, &old)| numbers[old as usize] = new);
        let renumbered = |states: &[u32]| {
            let mut states: Vec<u32> = states.iter().map(|&old| numbers[old as usize]).collect();
            states.sort_unstable();
            states
        };
        let choices: Vec<u32> = order
            .iter()
            .flat_map(|&old| self.choices_of(old as usize))
            .map(|choice| choice as u32)
            .collect();
        let mut initial: Vec<u32> = (0..self.initial.len() as u32).collect();
        initial.sort_unstable_by_key(|&place| numbers[self.initial[place as usize] as usize]);
        let label =
            |label: &Label| Label { name: label.name.clone(), states: renumbered(&label.states) };
        let rewards = |rewards: &Rewards| Rewards {
            name: rewards.name.clone(),
            states: picked(&rewards.states, order),
            choices: picked(&rewards.choices, &choices),
        };
        let mut space = Self {
            model_type: self.model_type,
            choice_starts: vec![0],
            branch_starts: vec![0],
            targets: Vec::with_capacity(self.targets.len()),
            weights: Vec::with_capacity(self.targets.len()),
            actions: self.actions.clone(),
            choice_actions: picked(&self.choice_actions, &choices),
            initial: renumbered(&self.initial),
            initial_weights: self.initial_weights.as_ref().map(|weights| picked(weights, &initial)),
            deadlocks: renumbered(&self.deadlocks),
            labels: self.labels.iter().map(label).collect(),
            observed_labels: self.observed_labels,
            rewards: self.rewards.iter().map(rewards).collect(),
        };
        let mut row = Vec::new();
        for &old in order {
            for (targets, weights) in
                self.choices_of(old as usize).map(|choice| self.branches(choice))
            {
                row.extend(targets.iter().map(|&target| numbers[target as usize]).zip(weights));
                row.sort_unstable_by_key(|branch| branch.0);
                for (target, weight) in row.drain(..) {
                    space.targets.push(target);
                    space.weights.push(*weight);
                }
                space.branch_starts.push(space.targets.len());
            }
            space.choice_starts.push(space.choices());
        }
        space
    }
}

/// The values at the given places. An empty list stays empty.
fn picked<T: Copy>(values: &[T], places: &[u32]) -> Vec<T> {
    places.iter().filter_map(|&place| values.get(place as usize).copied()).collect()
}
