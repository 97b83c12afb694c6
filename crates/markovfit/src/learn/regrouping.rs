//! Leaves a poor optimum by merging two states and splitting another.

use super::race::{Rules, SAME_OPTIMUM};
use super::session::Session;
use super::{Fit, Observer, Stopped};
use crate::start::regrouped::{merged, pairs_to_merge, split, visits};
use crate::{Result, random};

/// Comparing all pairs of states takes cubic time.
const MOST_STATES: usize = 512;
/// The rounds in a row that may fail, and all rounds.
const PATIENCE: usize = 2;
const MOST_ROUNDS: usize = 12;
/// The states that are split in turn with one pair merged.
const SPLITS_PER_PAIR: usize = 4;

impl Session<'_> {
    /// The fit after rounds of such moves, each a race of `width` starts, until they stop helping.
    pub fn regroup(
        &self,
        mut best: Fit,
        width: usize,
        seed: u64,
        observer: &mut dyn Observer,
    ) -> Result<Fit> {
        let (states, rng) = (best.model.states(), &mut random::stream(seed, u64::MAX));
        let (mut failures, mut rounds, mut tried) = (0, 0, 0);
        while best.stopped == Stopped::Converged
            && states <= MOST_STATES
            && failures < PATIENCE
            && rounds < MOST_ROUNDS
        {
            let visits = visits(&self.counts(&best.model)?);
            let pairs = pairs_to_merge(&best.model, &visits);
            if pairs.is_empty() {
                break;
            }
            let mut busiest = Vec::from_iter(0..states);
            busiest.sort_by(|&a, &b| visits[b].total_cmp(&visits[a]));
            // Each round goes on where the last left off.
            let per_pair = states.min(SPLITS_PER_PAIR);
            let start = |number: usize| {
                let pair @ [kept, gone] =
                    pairs[(failures * width + number) / per_pair % pairs.len()];
                let state = busiest[(tried + number) % states];
                let state = if state == gone { kept } else { state - usize::from(state > gone) };
                Ok(split(&merged(&best.model, pair, &visits), state, states, rng))
            };
            let fit = self
                .race(
                    (0..width).map(start),
                    Rules { to_beat: best.log_likelihood, ..Rules::PLAIN },
                    observer,
                )?
                .fit;
            let (starts, broken_starts) =
                (best.starts + fit.starts, best.broken_starts + fit.broken_starts);
            let gain = if fit.broken_starts < fit.starts {
                fit.log_likelihood - best.log_likelihood
            } else {
                0.0
            };
            let stopped =
                if fit.stopped.is_final() && gain <= 0.0 { best.stopped } else { fit.stopped };
            failures =
                if gain > SAME_OPTIMUM.max(10.0 * self.options.epsilon) { 0 } else { failures + 1 };
            (rounds, tried) = (rounds + 1, tried + width);
            best = Fit { starts, broken_starts, stopped, ..if gain > 0.0 { fit } else { best } };
        }
        Ok(best)
    }
}
