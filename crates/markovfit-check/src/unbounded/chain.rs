//! A strongly connected block without choices: iteration with bounds, raced against elimination.

use std::array::from_fn;

use super::elimination::{Elimination, Progress};
use super::equations::Equations;
use super::number::{FLOAT_BITS, Number, Scaled};
use super::{ELIMINATION_COST, Question, SMALL_BLOCK, rounds};
use crate::error::{Error, Result};
use crate::{NEGLIGIBLE, flushed, range};

/// The value of each state, or the one long-run average.
pub(super) fn solve(block: &Equations, question: Question, tolerance: f64) -> Result<Vec<f64>> {
    if !block.gains.iter().chain(&block.exits).all(|number| number.is_finite()) {
        return Err(Error::Overflow);
    }
    let mut iteration = Iteration::new(block, question);
    let mut elimination = None;
    let mut too_dense = false;
    let mut error = f64::INFINITY;
    for sweeps in rounds(block) {
        let mut budget = usize::MAX;
        if block.states() > SMALL_BLOCK {
            let earlier = error;
            for _ in 0..sweeps.div_ceil(SWEEPS_PER_CHECK) {
                (0..SWEEPS_PER_CHECK).for_each(|_| iteration.sweep());
                error = iteration.tighten();
                if error <= tolerance {
                    return Ok(iteration.values());
                }
            }
            // Each round is twice as long as the last, so the next three shrink the error by this.
            let outlook = (error / earlier).powi(2 + 4 + 8);
            if too_dense || error * outlook <= tolerance {
                continue;
            }
            // The first rounds tell little, as bounds take time to spread through a block.
            let is_stalled = sweeps >= 128 && error >= 0.9 * earlier;
            budget = sweeps * block.size() / ELIMINATION_COST * if is_stalled { 8 } else { 1 };
        }
        let running = elimination.get_or_insert_with(|| {
            let gains = block.gains.iter().map(|&gain| Scaled::new(gain, FLOAT_BITS));
            Elimination::new(block, gains.enumerate(), question, FLOAT_BITS)
        });
        match running.run(&mut budget) {
            Progress::Solved(values) => return Ok(values.iter().map(Number::to_float).collect()),
            Progress::Paused => {}
            Progress::TooDense => (elimination, too_dense) = (None, true),
            Progress::Trapped => break,
        }
    }
    Err(Error::Unconverged { states: block.states() })
}

const SWEEPS_PER_CHECK: usize = 8;

/// The share of its old value that a state keeps in a sweep. Without it the sweeps could go round a
/// periodic chain for ever.
const DAMPING: f64 = 0.05;

/// Gauss-Seidel sweeps that bound the solution from both sides.
///
/// Each state holds what the latest sweep added to its gain and to its chance of having left. Later
/// sweeps only mix these pairs, so all that is yet to come lies between their least and greatest
/// ratio, times the chance of being still inside. This is Quatmann and Katoen's sound value
/// iteration applied to increments, whose bounds close as fast as the chain mixes, however rarely it
/// leaves. For an average the pair is a reward and a duration, and the ratios enclose the answer.
struct Iteration<'a> {
    block: &'a Equations,
    question: Question,
    /// The pair, and the chance of being still inside.
    latest: Vec<[f64; 3]>,
    gained: Vec<f64>,
    least: f64,
    greatest: f64,
}

impl<'a> Iteration<'a> {
    fn new(block: &'a Equations, question: Question) -> Self {
        let (latest, gained) = (vec![[0.0, 0.0, 1.0]; block.states()], vec![0.0; block.states()]);
        let mut iteration =
            Self { block, question, latest, gained, least: 0.0, greatest: f64::INFINITY };
        iteration.sweep_adding(|state| [block.gains[state], block.exits[state], 0.0]);
        iteration
    }

    fn sweep(&mut self) {
        self.sweep_adding(|_| [0.0; 3]);
    }

    fn sweep_adding(&mut self, source: impl Fn(usize) -> [f64; 3]) {
        let latest = &mut self.latest[..];
        // Builders number states as they find them, so most branches lead to higher numbers.
        for (state, gained) in self.gained.iter_mut().enumerate().rev() {
            let sum = self.block.branches(state).fold(source(state), |sum, (target, weight)| {
                let next = latest[target];
                from_fn(|lane| sum[lane] + weight * next[lane])
            });
            let old = latest[state];
            latest[state] =
                from_fn(|lane| flushed((1.0 - DAMPING) * sum[lane] + DAMPING * old[lane]));
            *gained += latest[state][0];
        }
    }

    /// Updates the bounds. Gives a bound on the relative error of the values.
    fn tighten(&mut self) -> f64 {
        // A divisor near the end of the range of floats has lost its digits.
        if self.latest.iter().all(|pair| pair[1] > NEGLIGIBLE && (pair[0] + pair[1]).is_finite()) {
            (self.least, self.greatest) = range(self.latest.iter().map(|pair| pair[0] / pair[1]));
        }
        let spread = self.greatest - self.least;
        let error = |(&[.., inside], gained): (&[f64; 3], &f64)| {
            inside * spread / (gained + inside * self.least + NEGLIGIBLE)
        };
        match self.question {
            _ if self.greatest.is_infinite() => f64::INFINITY,
            Question::Average => spread / self.least.max(NEGLIGIBLE),
            Question::Total => self.latest.iter().zip(&self.gained).map(error).fold(0.0, f64::max),
        }
    }

    fn values(&self) -> Vec<f64> {
        let middle = self.least.midpoint(self.greatest);
        match self.question {
            Question::Average => vec![middle],
            Question::Total => (self.latest.iter().zip(&self.gained))
                .map(|([.., inside], gained)| gained + inside * middle)
                .collect(),
        }
    }
}
