//! A strongly connected block without choices: iteration with bounds, raced against elimination.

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
                error = iteration.error();
                if error <= tolerance {
                    return Ok(iteration.values());
                }
            }
            // Each round is twice as long as the last, so the next three shrink the error by this.
            let outlook = (error / earlier).powi(2 + 4 + 8);
            if too_dense || error * outlook <= tolerance {
                continue;
            }
            budget = sweeps * block.size() / ELIMINATION_COST;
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

/// The share of its old value that a state keeps in a sweep for an average. Without it the sweeps
/// could go round a periodic chain for ever.
const DAMPING: f64 = 0.05;

/// Gauss-Seidel sweeps that bound the solution from both sides.
///
/// For a total, each state holds what it has gained so far, its chance of having left and its
/// chance of being still inside. What is yet to come lies between the least and the greatest ratio
/// of the first two (Quatmann and Katoen's sound value iteration). For an average, the first two
/// are the reward and the duration of one sweep's worth of steps, and the same ratios enclose the
/// answer. Either way the bounds close as fast as the chain mixes, however rarely it leaves.
struct Iteration<'a> {
    block: &'a Equations,
    question: Question,
    sums: Vec<[f64; 3]>,
}

impl<'a> Iteration<'a> {
    fn new(block: &'a Equations, question: Question) -> Self {
        let inside = f64::from(question == Question::Total);
        let mut iteration = Self { block, question, sums: vec![[0.0, 0.0, inside]; block.states()] };
        if question == Question::Average {
            iteration.sweep_with::<true, true>();
        }
        iteration
    }

    fn sweep(&mut self) {
        match self.question {
            Question::Total => self.sweep_with::<true, false>(),
            Question::Average => self.sweep_with::<false, true>(),
        }
    }

    fn sweep_with<const EARNING: bool, const DAMPED: bool>(&mut self) {
        let (block, sums) = (self.block, &mut self.sums[..]);
        // Builders number states as they find them, so most branches lead to higher numbers.
        for state in (0..sums.len()).rev() {
            let mut sum =
                if EARNING { [block.gains[state], block.exits[state], 0.0] } else { [0.0; 3] };
            for (target, weight) in block.branches(state) {
                let next = sums[target];
                sum = std::array::from_fn(|lane| sum[lane] + weight * next[lane]);
            }
            sums[state] = if DAMPED {
                let mix = |lane: usize| (1.0 - DAMPING) * sum[lane] + DAMPING * sums[state][lane];
                [mix(0), mix(1), 0.0]
            } else {
                [sum[0], sum[1], flushed(sum[2])]
            };
        }
    }

    fn ratios(&self) -> (f64, f64) {
        // A divisor near the end of the range of floats has lost its digits.
        if self.sums.iter().any(|sum| sum[1] < NEGLIGIBLE || !(sum[0] + sum[1]).is_finite()) {
            return (0.0, f64::INFINITY);
        }
        range(self.sums.iter().map(|sum| sum[0] / sum[1]))
    }

    /// A bound on the relative error of the values.
    fn error(&self) -> f64 {
        let (least, greatest) = self.ratios();
        let spread = greatest - least;
        match self.question {
            _ if greatest.is_infinite() => f64::INFINITY,
            Question::Average => spread / least.max(NEGLIGIBLE),
            Question::Total => (self.sums.iter())
                .map(|[gained, _, inside]| inside * spread / (gained + inside * least + NEGLIGIBLE))
                .fold(0.0, f64::max),
        }
    }

    fn values(&self) -> Vec<f64> {
        let (least, greatest) = self.ratios();
        let middle = least.midpoint(greatest);
        match self.question {
            Question::Average => vec![middle],
            Question::Total => self.sums.iter().map(|sum| sum[0] + sum[2] * middle).collect(),
        }
    }
}
