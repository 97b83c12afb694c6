//! Policy iteration that proves its result.
//!
//! A policy that no single switch visibly improves can still be far from the best: an advantage
//! below the rounding error adds up over enough steps. So the values are shifted in the favourable
//! direction, by a small slack for every step still to come. If no choice beats the shifted values
//! they bound the optimum, and the policy bounds it from the other side. If the two lie too far
//! apart, the slack is made smaller and the numbers longer.

use super::Question;
use super::elimination::{Elimination, Progress};
use super::equations::Equations;
use super::number::{FLOAT_BITS, Number, Precise, Scaled};
use crate::graph::Backward;
use crate::{Optimise, Optimum};

const MOST_BITS: usize = 1 << 16;
/// What it costs to store and queue a state for elimination, in entries.
const SETUP_PER_STATE: usize = 100;

/// Why a run ended without values.
enum Stop {
    OutOfBudget,
    TooFewDigits,
    TooDense,
}

pub(super) struct PolicyIteration<'a> {
    block: &'a Equations,
    optimum: Optimum,
    tolerance: f64,
    /// Each state's choice.
    policy: Vec<usize>,
    /// The latest policy that is known to leave the block from every state.
    last_proper: Vec<usize>,
    bits: usize,
    /// Whether the policy is good enough to attempt a proof.
    proving: bool,
    budget: usize,
}

impl<'a> PolicyIteration<'a> {
    /// Starts from the choices that look best by `estimates`, as far as those lead out.
    pub fn new(block: &'a Equations, optimum: Optimum, tolerance: f64, estimates: &[f64]) -> Self {
        let graph = block.graph();
        let greedy = |state| {
            let worths = graph.choices_of(state).map(|c| (c, block.worth(c, estimates)));
            let best = worths.reduce(|a, b| if optimum.prefers(&b.1, &a.1) { b } else { a });
            best.expect("a state in a block has a choice").0
        };
        let mut policy: Vec<usize> = (0..block.states()).map(greedy).collect();
        let backward = Backward::new(graph);
        let leaving = policy.iter().map(|&choice| block.exits[choice] > 0.0).collect();
        let mut leaving = backward.grow(leaving, |state, choice| policy[state] == choice);
        for (state, leaves) in leaving.iter_mut().enumerate().filter(|entry| !*entry.1) {
            if let Some(choice) = graph.choices_of(state).find(|&c| block.exits[c] > 0.0) {
                (policy[state], *leaves) = (choice, true);
            }
        }
        backward.grow(leaving, |state, choice| {
            policy[state] = choice;
            true
        });
        let last_proper = policy.clone();
        Self {
            block,
            optimum,
            tolerance,
            policy,
            last_proper,
            bits: FLOAT_BITS,
            proving: false,
            budget: 0,
        }
    }

    /// The optimal values, if they are proved within the budget. A later run continues.
    pub fn run(&mut self, budget: usize) -> Option<Vec<f64>> {
        self.budget = budget;
        while self.bits <= MOST_BITS {
            let outcome = match self.bits {
                FLOAT_BITS => self.improve::<Scaled>(),
                bits => {
                    // Long numbers are slower by about this much.
                    self.budget /= 8 + bits / 256;
                    self.improve::<Precise>()
                }
            };
            match outcome {
                Ok(values) => return Some(values),
                Err(Stop::OutOfBudget) => break,
                Err(Stop::TooDense) => self.bits = usize::MAX,
                Err(Stop::TooFewDigits) => {
                    (self.bits, self.proving) = ((2 * self.bits).next_power_of_two(), false);
                }
            }
        }
        None
    }

    fn number<N: Number>(&self, value: f64) -> N {
        N::new(value, self.bits)
    }

    fn improve<N: Number>(&mut self) -> Result<Vec<f64>, Stop> {
        let (one, half) = (self.number::<N>(1.0), self.number::<N>(0.5));
        // The rounding error of a choice's worth must stay well below the slack.
        let guard_bits = if self.bits == FLOAT_BITS { 10 } else { 32 };
        let slack = (guard_bits..self.bits).fold(one.clone(), |slack, _| slack.times(&half));
        let visible = one.plus(&slack.times(&self.number(0.25)));
        loop {
            let gains = self.policy.iter().map(|&choice| self.number(self.block.gains[choice]));
            let values = self.evaluate::<N>(gains.collect()).inspect_err(|stop| {
                if matches!(stop, Stop::TooFewDigits) {
                    self.policy.clone_from(&self.last_proper);
                }
            })?;
            self.last_proper.clone_from(&self.policy);
            if !self.proving && self.switch(&values, &visible) {
                continue;
            }
            self.proving = true;
            let shifts = self.evaluate(values.iter().map(|value| value.times(&slack)).collect())?;
            let tolerance = self.number(self.tolerance);
            if shifts.iter().zip(&values).any(|(shift, value)| *shift > value.times(&tolerance)) {
                return Err(Stop::TooFewDigits);
            }
            let shifted = values.iter().zip(&shifts).map(|(value, shift)| match self.optimum {
                Optimum::Maximum => value.plus(shift),
                Optimum::Minimum => value.minus(shift),
            });
            let shifted: Vec<N> = shifted.collect();
            if self.switch(&shifted, &visible) {
                continue;
            } else if self.bounds_the_optimum(&shifted, &visible) {
                return Ok(values.iter().map(N::to_float).collect());
            }
            return Err(Stop::TooFewDigits);
        }
    }

    /// What the policy collects, with these gains for a visit to each state.
    fn evaluate<N: Number>(&mut self, gains: Vec<N>) -> Result<Vec<N>, Stop> {
        let choices = self.policy.iter().copied().zip(gains);
        let setting_up = self.block.size() + SETUP_PER_STATE * self.block.states();
        self.budget = self.budget.checked_sub(setting_up).ok_or(Stop::OutOfBudget)?;
        let mut elimination = Elimination::new(self.block, choices, Question::Total, self.bits);
        match elimination.run(&mut self.budget) {
            Progress::Solved(values) => Ok(values),
            Progress::Paused => Err(Stop::OutOfBudget),
            Progress::TooDense => Err(Stop::TooDense),
            // Only the slack can make a loop that never leaves look cheap.
            Progress::Trapped => Err(Stop::TooFewDigits),
        }
    }

    fn worth<N: Number>(&self, choice: usize, values: &[N]) -> N {
        let mut sum = self.number::<N>(self.block.gains[choice]);
        // The stored weights add up to 1 only as closely as floats can.
        let mut total = self.number::<N>(self.block.exits[choice]);
        for (target, weight) in self.block.branches(choice) {
            let weight = self.number::<N>(weight);
            sum = sum.plus(&weight.times(&values[target]));
            total = total.plus(&weight);
        }
        sum.over(&total)
    }

    /// A value improved by a factor above 1.
    fn bettered<N: Number>(&self, value: &N, factor: &N) -> N {
        match self.optimum {
            Optimum::Maximum => value.times(factor),
            Optimum::Minimum => value.over(factor),
        }
    }

    /// Takes each state's best choice where that is visibly better. Tells whether any was.
    fn switch<N: Number>(&mut self, values: &[N], visible: &N) -> bool {
        let mut switched = false;
        for state in 0..values.len() {
            let current = self.policy[state];
            let mut to_beat = self.bettered(&self.worth(current, values), visible);
            for choice in self.block.graph().choices_of(state).filter(|&c| c != current) {
                let worth = self.worth(choice, values);
                if self.optimum.prefers(&worth, &to_beat) {
                    (self.policy[state], to_beat, switched) = (choice, worth, true);
                }
            }
        }
        switched
    }

    /// Whether no choice beats `values`, even with an allowance for rounding.
    fn bounds_the_optimum<N: Number>(&self, values: &[N], visible: &N) -> bool {
        values.iter().enumerate().all(|(state, value)| {
            self.block.graph().choices_of(state).all(|choice| {
                !self.optimum.prefers(&self.bettered(&self.worth(choice, values), visible), value)
            })
        })
    }
}
