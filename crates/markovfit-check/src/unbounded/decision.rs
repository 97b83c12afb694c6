//! A strongly connected block with choices: optimistic value iteration, raced against policy
//! iteration.

use super::equations::Equations;
use super::policy::PolicyIteration;
use super::{ELIMINATION_COST, rounds};
use crate::error::{Error, Result};
use crate::{NEGLIGIBLE, Optimise, Optimum};

pub(super) fn solve(block: &Equations, optimum: Optimum, tolerance: f64) -> Result<Vec<f64>> {
    if !block.gains.iter().all(|gain| gain.is_finite()) {
        return Err(Error::Overflow);
    }
    let mut iteration = Optimistic::new(block, optimum, tolerance);
    let mut policies = None;
    for sweeps in rounds(block) {
        if iteration.run(sweeps) {
            return Ok(iteration.lower);
        }
        let policies = policies.get_or_insert_with(|| {
            PolicyIteration::new(block, optimum, tolerance, &iteration.lower)
        });
        if let Some(values) = policies.run(sweeps * block.size() / ELIMINATION_COST) {
            return Ok(values);
        }
    }
    Err(Error::Unconverged { states: block.states() })
}

/// Hartmanns and Kaminski's method: iterate from below, guess an upper bound just above, and accept
/// it once a sweep raises it nowhere.
struct Optimistic<'a> {
    block: &'a Equations,
    optimum: Optimum,
    tolerance: f64,
    /// Exceeds the rounding error of one update, which could otherwise hide a slow rise.
    margin: f64,
    /// A guess is made when a sweep changes less than this.
    calm: f64,
    lower: Vec<f64>,
    sweeps: usize,
}

impl<'a> Optimistic<'a> {
    fn new(block: &'a Equations, optimum: Optimum, tolerance: f64) -> Self {
        let graph = block.graph();
        let longest = (0..graph.choices()).map(|choice| graph.targets_of(choice).len()).max();
        let margin = (longest.unwrap_or(0) + 4) as f64 * f64::EPSILON;
        let lower = vec![0.0; block.states()];
        Self { block, optimum, tolerance, margin, calm: tolerance / 16.0, lower, sweeps: 0 }
    }

    /// Whether the lower bound was proved close enough within about so many more sweeps.
    fn run(&mut self, sweeps: usize) -> bool {
        let mut lower = std::mem::take(&mut self.lower);
        let mut proved = false;
        for _ in 0..sweeps {
            self.sweeps += 1;
            if !self.sweep(&mut lower, |value| value, 1.0 + self.calm) {
                proved = self.is_close(&lower);
                self.calm /= 8.0;
                if proved || self.calm < f64::EPSILON {
                    break;
                }
            }
        }
        self.lower = lower;
        proved
    }

    fn is_close(&self, lower: &[f64]) -> bool {
        let raised = |value: f64, share: f64| value + share * (value * self.tolerance + NEGLIGIBLE);
        let mut upper: Vec<f64> = lower.iter().map(|&value| raised(value, 0.5)).collect();
        let rounded_up = |value: f64| value * (1.0 + self.margin) + f64::MIN_POSITIVE;
        (0..self.sweeps + 8).any(|_| !self.sweep(&mut upper, rounded_up, 1.0))
            && upper.iter().zip(lower).all(|(&upper, &lower)| upper <= raised(lower, 1.0))
    }

    /// Updates each value in place. Tells whether any grew by more than `factor`.
    fn sweep(&self, values: &mut [f64], adjust: impl Fn(f64) -> f64, factor: f64) -> bool {
        let mut grew = false;
        for state in (0..values.len()).rev() {
            let choices = self.block.graph().choices_of(state);
            let value = adjust(self.optimum.of(choices.map(|c| self.block.worth(c, values))));
            grew |= value > values[state] * factor;
            values[state] = value;
        }
        grew
    }
}
