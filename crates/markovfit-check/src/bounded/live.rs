//! The part of a model that a bounded property has to step through.

use markovfit_prism::{ModelType, StateSpace};

use super::sliced::Sliced;
use super::{Transient, pick};
use crate::components::NONE;
use crate::graph::members;

/// The moving states whose value can be above 0, numbered afresh, and their choices.
pub(super) struct Live<'a> {
    space: &'a StateSpace,
    pub states: Vec<u32>,
    /// The new number of each of the model's states, or [`NONE`].
    pub places: Vec<u32>,
    pub terminal: Vec<f64>,
    pub choice_starts: Vec<usize>,
    /// For each choice: its number in the model, its weight into other states, and what it gains
    /// by its reward and by their values.
    choices: Vec<usize>,
    pub exits: Vec<f64>,
    pub gains: Vec<f64>,
}

impl<'a> Live<'a> {
    pub fn new(problem: &Transient<'a>, values: &[f64]) -> Self {
        let space = problem.space;
        let reward = |choice: usize| problem.rewards.get(choice).copied().unwrap_or(0.0);
        let earns = |state| values[state] > 0.0 || space.choices_of(state).any(|c| reward(c) > 0.0);
        let earning = (0..space.states()).map(earns).collect();
        let mut states = members(&problem.backward.reaching(problem.moving, earning));
        states.retain(|&state| problem.moving[state as usize]);
        let mut places = vec![NONE; space.states()];
        (0..).zip(&states).for_each(|(place, &state)| places[state as usize] = place);
        let (mut choices, mut exits, mut gains) = (Vec::new(), Vec::new(), Vec::new());
        let mut choice_starts = vec![0];
        for &state in &states {
            for choice in space.choices_of(state as usize) {
                let (mut exit, mut gain) = (0.0, reward(choice));
                let (targets, weights) = space.branches(choice);
                for (&target, weight) in targets.iter().zip(weights) {
                    if places[target as usize] == NONE {
                        exit += weight;
                        gain += weight * values[target as usize];
                    }
                }
                choices.push(choice);
                exits.push(exit);
                gains.push(gain);
            }
            choice_starts.push(choices.len());
        }
        let terminal = pick(values, &states);
        Self { space, states, places, terminal, choice_starts, choices, exits, gains }
    }

    /// A choice's branches by their targets' new numbers.
    fn branches(&self, choice: usize) -> impl Iterator<Item = (u32, f64)> {
        let (targets, weights) = self.space.branches(self.choices[choice]);
        targets.iter().map(|&target| self.places[target as usize]).zip(weights.iter().copied())
    }

    pub fn rate_of_moving(&self, state: usize) -> f64 {
        self.branches(state).filter(|branch| branch.0 as usize != state).map(|b| b.1).sum()
    }

    /// A choice's probabilities of live states; in a CTMC, for a step that lasts `scale`.
    pub fn row(&self, choice: usize, scale: f64) -> impl Iterator<Item = (u32, f64)> {
        let own = (self.space.model_type == ModelType::Ctmc).then_some(choice as u32);
        let staying = own.map(|own| (own, 1.0 - self.rate_of_moving(choice) * scale));
        let moves = self.branches(choice).filter(move |b| b.0 != NONE && Some(b.0) != own);
        staying.into_iter().chain(moves.map(move |(target, weight)| (target, weight * scale)))
    }

    pub fn matrix(&self, scale: f64) -> Sliced {
        let mut matrix = Sliced::default();
        (0..self.choices.len()).for_each(|choice| matrix.add_row(self.row(choice, scale)));
        matrix
    }
}
