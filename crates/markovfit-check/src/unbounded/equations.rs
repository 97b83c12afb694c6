//! The equations that every unbounded property comes down to.

use crate::graph::Graph;

/// For each state, `value = best over its choices of (gain + sum of weight * target's value)`.
///
/// A choice's weights and exit add up to 1. The exit is stored rather than derived, because the
/// subtraction would lose it when it is tiny. No choice leads back to its own state.
pub(super) struct Equations {
    choice_starts: Vec<usize>,
    branch_starts: Vec<usize>,
    targets: Vec<u32>,
    weights: Vec<f64>,
    /// The probability of leaving these states.
    pub exits: Vec<f64>,
    /// The reward of a choice, and the expected value of where it leaves to.
    pub gains: Vec<f64>,
}

impl Equations {
    pub fn new() -> Self {
        Self {
            choice_starts: vec![0],
            branch_starts: vec![0],
            targets: Vec::new(),
            weights: Vec::new(),
            exits: Vec::new(),
            gains: Vec::new(),
        }
    }

    pub fn add_branch(&mut self, target: u32, weight: f64) {
        self.targets.push(target);
        self.weights.push(weight);
    }

    /// Makes a choice of the branches added since the last, and scales it so that they and `exit`
    /// add up to 1. Gives the divisor. A choice that goes nowhere or has no `gain` is dropped.
    pub fn end_choice(&mut self, exit: f64, gain: Option<f64>) -> f64 {
        let start = self.branch_starts[self.gains.len()];
        let total = exit + self.weights[start..].iter().sum::<f64>();
        if let Some(gain) = gain.filter(|_| total > 0.0) {
            self.weights[start..].iter_mut().for_each(|weight| *weight /= total);
            self.exits.push(exit / total);
            self.gains.push(gain / total);
            self.branch_starts.push(self.targets.len());
        } else {
            self.targets.truncate(start);
            self.weights.truncate(start);
        }
        total
    }

    pub fn end_state(&mut self) {
        self.choice_starts.push(self.gains.len());
    }

    pub fn graph(&self) -> Graph<'_> {
        let Self { choice_starts, branch_starts, targets, .. } = self;
        Graph { choice_starts, branch_starts, targets }
    }

    pub fn states(&self) -> usize {
        self.graph().states()
    }

    /// The work of one pass over the equations.
    pub fn size(&self) -> usize {
        self.targets.len() + 2 * self.gains.len()
    }

    #[inline]
    pub fn branches(&self, choice: usize) -> impl Iterator<Item = (usize, f64)> {
        let place = self.branch_starts[choice]..self.branch_starts[choice + 1];
        let targets = self.targets[place.clone()].iter().map(|&target| target as usize);
        targets.zip(self.weights[place].iter().copied())
    }

    /// What a choice is worth, given the values of its targets.
    #[inline]
    pub fn worth(&self, choice: usize, values: &[f64]) -> f64 {
        (self.branches(choice))
            .fold(self.gains[choice], |sum, (target, weight)| sum + weight * values[target])
    }
}
