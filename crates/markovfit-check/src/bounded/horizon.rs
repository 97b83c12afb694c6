//! The number of steps that a bound allows, and the weight that this gives to each step.

use crate::NEGLIGIBLE;

/// A number of steps. Floats hold it, since it may be beyond every integer type.
#[derive(Clone, Copy)]
pub(super) enum Horizon {
    Exactly(f64),
    /// The jumps of a uniformised CTMC, with this mean.
    Poisson(f64),
}

/// Which steps of a run count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counted {
    AtTheEnd,
    BeforeTheEnd,
}

/// A Poisson variable falls this many standard deviations short with a negligible probability.
const DEVIATIONS: f64 = 38.0;

impl Horizon {
    pub fn mean(self) -> f64 {
        let (Self::Exactly(mean) | Self::Poisson(mean)) = self;
        mean
    }

    /// The earliest end that is not negligible.
    pub fn earliest(self) -> f64 {
        match self {
            Self::Exactly(steps) => steps,
            Self::Poisson(mean) => (mean - DEVIATIONS * mean.sqrt()).floor().max(0.0),
        }
    }

    /// The probability of each end from the earliest on.
    fn probabilities(self) -> Vec<f64> {
        let Self::Poisson(mean) = self else { return vec![1.0] };
        // From the mode outwards, so that nothing overflows and the tails keep their digits.
        let mut weights = vec![1.0];
        for count in (self.earliest() as u64 + 1..=mean as u64).rev() {
            weights.push(weights[weights.len() - 1] * count as f64 / mean);
        }
        weights.reverse();
        let mut count = mean.floor();
        while let Some(&weight) = weights.last().filter(|&&weight| weight > NEGLIGIBLE) {
            count += 1.0;
            weights.push(weight * mean / count);
        }
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }

    /// For each step from the earliest end on: its weight, and that of it and all later ones.
    pub fn late_weights(self, counted: Counted) -> Vec<(f64, f64)> {
        let (mut beyond, mut remaining) = (0.0, 0.0);
        let weigh = |&probability: &f64| {
            let weight = if counted == Counted::AtTheEnd { probability } else { beyond };
            beyond += probability;
            remaining += weight;
            (weight, remaining)
        };
        let mut weights: Vec<_> = self.probabilities().iter().rev().map(weigh).collect();
        weights.reverse();
        weights
    }

    /// The same for a step before the earliest end.
    pub fn early_weights(self, counted: Counted, step: f64) -> (f64, f64) {
        match counted {
            Counted::AtTheEnd => (0.0, 1.0),
            Counted::BeforeTheEnd => (1.0, self.mean() - step),
        }
    }

    /// The weighted sum, from `step` on, of terms that begin at 1 and change by `ratio` each step.
    /// `None` if the run may have ended by then, where the closed form does not hold.
    pub fn geometric_sum(self, counted: Counted, step: f64, ratio: f64) -> Option<f64> {
        let (tilted, log_at_the_end) = match self {
            Self::Exactly(steps) => (self, (steps - step) * ratio.ln()),
            Self::Poisson(mean) => {
                (Self::Poisson(mean * ratio.min(1.0)), mean * (ratio - 1.0) - step * ratio.ln())
            }
        };
        let sum = match counted {
            Counted::AtTheEnd => log_at_the_end.exp(),
            Counted::BeforeTheEnd if ratio == 1.0 => self.mean() - step,
            Counted::BeforeTheEnd => log_at_the_end.exp_m1() / (ratio - 1.0),
        };
        (step < tilted.earliest() && sum.is_finite()).then_some(sum)
    }
}
