//! The explicit builder, which lists the reachable states one by one.

mod guards;
mod initial;
mod observer;
mod packing;
mod stepper;
mod store;
mod valuations;

pub(crate) use initial::for_each_initial_state;
pub(crate) use observer::Observer;
pub(crate) use packing::Packing;
pub(crate) use stepper::{Compiled, Stepper};
pub(crate) use store::StateStore;
pub use valuations::{Explored, Valuations};

use crate::{ErrorKind, Label, ModelType, Program, Result, Rewards, StateSpace};

/// The most states and the most branches that are listed. At the limits they take about 10 GB.
const MOST_STATES: usize = 1 << 26;
const BRANCHES_PER_STATE: usize = 8;

impl Program {
    /// Lists the reachable states, in the order of a breadth-first search.
    ///
    /// # Errors
    ///
    /// If a constant has no value, or a command goes wrong in a reachable state.
    pub fn explore(&self) -> Result<Explored> {
        self.explore_up_to(MOST_STATES)
    }

    /// Like [`Self::explore`], but gives up with [`ErrorKind::TooLarge`] past `most_states` states
    /// or eight times as many transitions.
    pub fn explore_up_to(&self, most_states: usize) -> Result<Explored> {
        let compiled = Compiled::new(self)?;
        let too_large = || {
            let most = (most_states, most_states * BRANCHES_PER_STATE);
            let cause = format!(
                "the model has more than {} states or {} transitions, too many to list",
                most.0, most.1
            );
            self.source.general(cause).of_kind(ErrorKind::TooLarge)
        };
        let mut store = StateStore::new(compiled.packing.words());
        let mut packed = vec![0; compiled.packing.words()];
        for_each_initial_state(self, |state| {
            compiled.packing.pack(state, &mut packed);
            if store.number(&packed) as usize >= most_states { Err(too_large()) } else { Ok(()) }
        })?;

        let mut builder = SpaceBuilder::new(self, store.len());
        let (mut stepper, observer) = (Stepper::new(&compiled), Observer::new(self));
        let mut state = vec![0; self.variables.len()];
        let mut number = 0;
        while number < store.len() {
            packed.copy_from_slice(store.state(number));
            compiled.packing.unpack(&packed, &mut state);
            stepper.enter(&state)?;
            if stepper.branch_count() + builder.space.targets.len() as f64
                > (most_states * BRANCHES_PER_STATE) as f64
                || store.len() > most_states
            {
                return Err(too_large());
            }
            stepper.for_each_choice(&packed, |action, weights, targets| {
                let targets = targets.chunks_exact(packed.len()).map(|target| store.number(target));
                builder.add_choice(action, targets.zip(weights.iter().copied()));
            });
            builder.end_state(&observer, &state)?;
            number += 1;
        }
        Ok(Explored {
            space: builder.finish(),
            valuations: Valuations::new(self, compiled.packing, store.into_states()),
        })
    }
}

/// Collects a state space, state by state.
struct SpaceBuilder {
    space: StateSpace,
    /// The branches of the row being collected.
    row: Vec<(u32, f64)>,
    /// The action and total weight of each of the current state's choices.
    choices: Vec<(usize, f64)>,
    by_action: Vec<f64>,
}

impl SpaceBuilder {
    fn new(program: &Program, initial_states: usize) -> Self {
        let space = StateSpace {
            model_type: program.model_type,
            choice_starts: vec![0],
            branch_starts: vec![0],
            actions: if program.model_type == ModelType::Mdp {
                program.actions.clone()
            } else {
                Vec::new()
            },
            initial: (0..initial_states as u32).collect(),
            initial_weights: (initial_states == 1).then(|| vec![1.0]),
            labels: program
                .label_names()
                .map(|name| Label { name: name.to_owned(), states: Vec::new() })
                .collect(),
            rewards: program
                .rewards
                .iter()
                .map(|(name, _)| Rewards { name: name.clone(), ..Default::default() })
                .collect(),
            ..Default::default()
        };
        Self {
            space,
            row: Vec::new(),
            choices: Vec::new(),
            by_action: vec![0.0; program.actions.len()],
        }
    }

    #[inline]
    fn add_choice(&mut self, action: usize, branches: impl Iterator<Item = (u32, f64)>) {
        let first = self.row.len();
        self.row.extend(branches);
        let total = match self.space.model_type {
            ModelType::Ctmc => self.row[first..].iter().map(|branch| branch.1).sum(),
            _ => 1.0,
        };
        self.choices.push((action, total));
        if self.space.model_type == ModelType::Mdp {
            self.end_row(action, 1.0);
        }
    }

    fn end_row(&mut self, action: usize, divisor: f64) {
        self.row.sort_unstable_by_key(|branch| branch.0);
        for same in self.row.chunk_by(|a, b| a.0 == b.0) {
            self.space.targets.push(same[0].0);
            self.space.weights.push(same.iter().map(|branch| branch.1).sum::<f64>() / divisor);
        }
        self.row.clear();
        self.space.branch_starts.push(self.space.targets.len());
        if self.space.model_type == ModelType::Mdp {
            self.space.choice_actions.push(action as u32);
        }
    }

    fn end_state(&mut self, observer: &Observer, state: &[i32]) -> Result<()> {
        let (number, first_choice) =
            (self.space.states(), self.space.choice_starts[self.space.states()]);
        let total: f64 = self.choices.iter().map(|choice| choice.1).sum();
        if self.choices.is_empty() {
            self.space.deadlocks.push(number as u32);
            self.row.push((number as u32, 1.0));
            self.end_row(0, 1.0);
        } else if self.space.model_type != ModelType::Mdp {
            self.end_row(0, if self.space.model_type == ModelType::Dtmc { total } else { 1.0 });
        }
        self.space.choice_starts.push(self.space.choices());

        for (k, label) in self.space.labels.iter_mut().enumerate() {
            if observer.has_label(k, state)? {
                label.states.push(number as u32);
            }
        }
        for (k, rewards) in self.space.rewards.iter_mut().enumerate() {
            self.choices.iter().for_each(|choice| self.by_action[choice.0] = 0.0);
            let (mut own, mut any_action) = (0.0, false);
            let is_enabled = |action| self.choices.iter().any(|choice| choice.0 == action);
            observer.for_each_reward(k, state, is_enabled, |action, value| match action {
                Some(action) => {
                    (self.by_action[action], any_action) = (self.by_action[action] + value, true)
                }
                None => own += value,
            })?;
            add_reward(&mut rewards.states, number, own);
            for (place, &(action, weight)) in self.choices.iter().enumerate().filter(|_| any_action)
            {
                match self.space.model_type {
                    ModelType::Mdp => add_reward(
                        &mut rewards.choices,
                        first_choice + place,
                        self.by_action[action],
                    ),
                    _ => add_reward(
                        &mut rewards.choices,
                        number,
                        self.by_action[action] * (weight / total),
                    ),
                }
            }
        }
        self.choices.clear();
        Ok(())
    }

    fn finish(mut self) -> StateSpace {
        let (states, choices) = (self.space.states(), self.space.choices());
        for rewards in &mut self.space.rewards {
            for (values, length) in [(&mut rewards.states, states), (&mut rewards.choices, choices)]
            {
                values.resize(if values.is_empty() { 0 } else { length }, 0.0);
            }
        }
        self.space
    }
}

/// Adds to a list of rewards that stays empty while all are zero.
fn add_reward(values: &mut Vec<f64>, place: usize, value: f64) {
    if value != 0.0 {
        values.resize(values.len().max(place + 1), 0.0);
        values[place] += value;
    }
}
