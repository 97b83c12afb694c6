//! A chain's bounded values as a weighted sum of `P^k v`, cut off where the rest is known closely
//! enough relative to each value that is wanted.

use super::horizon::{Counted, Horizon};
use super::sliced::Sliced;
use crate::{NEGLIGIBLE, TOLERANCE, range};

const STEPS_PER_CHECK: u64 = 16;
const STEPS_PER_EXTRAPOLATION: u64 = 128;

pub(super) struct Series<'a> {
    pub matrix: &'a Sliced,
    /// Whether every row sums to 1.
    pub closed: bool,
    pub horizon: Horizon,
    pub wanted: &'a [u32],
    pub most_steps: f64,
}

impl Series<'_> {
    /// The sum for each wanted state, unless it takes too many steps.
    pub fn sum(&self, first_term: &[f64], counted: Counted) -> Option<Vec<f64>> {
        let mut sums = vec![0.0; self.wanted.len()];
        let (mut term, mut next) = (first_term.to_vec(), Vec::new());
        let mut late_weights = None;
        let earliest = self.horizon.earliest();
        for count in 0..self.most_steps as u64 {
            let step = count as f64;
            let (weight, remaining) = if step < earliest {
                self.horizon.early_weights(counted, step)
            } else {
                let weights =
                    late_weights.get_or_insert_with(|| self.horizon.late_weights(counted));
                weights.get((step - earliest) as usize).copied().unwrap_or_default()
            };
            if remaining == 0.0 {
                return Some(sums);
            } else if count % STEPS_PER_CHECK == 0 {
                // Every later term is an average of this one's entries, and of 0 if rows leak.
                let (least, greatest) = range(term.iter().copied());
                let least = if self.closed { least } else { 0.0 };
                let rest = |_| (remaining * least, remaining * greatest);
                if let Some(sums) = self.completed(&sums, rest) {
                    return Some(sums);
                }
            }
            self.matrix.multiply(&term, &mut next);
            if count % STEPS_PER_EXTRAPOLATION == STEPS_PER_EXTRAPOLATION - 1
                && let Some((least, greatest)) = self.extrapolate(&term, &next, counted, step)
                && let Some(sums) = self.completed(&sums, |s| (least * term[s], greatest * term[s]))
            {
                return Some(sums);
            }
            if weight > 0.0 {
                for (sum, &state) in sums.iter_mut().zip(self.wanted) {
                    *sum += weight * term[state as usize];
                }
            }
            std::mem::swap(&mut term, &mut next);
        }
        None
    }

    /// Bounds on the rest of the sum, as multiples of `term`. If one step changes every entry by a
    /// ratio within some range, so does each later step, because the matrix is not negative. This
    /// ends the sum once the chain has mixed, even while probability still trickles out.
    fn extrapolate(
        &self,
        term: &[f64],
        next: &[f64],
        counted: Counted,
        step: f64,
    ) -> Option<(f64, f64)> {
        const ROUNDING: f64 = 8.0 * f64::EPSILON;
        let pairs = term.iter().zip(next).filter(|pair| pair.0 + pair.1 > 0.0);
        let (least, greatest) = range(pairs.map(|(term, next)| next / term));
        let sum = |ratio| self.horizon.geometric_sum(counted, step, ratio);
        sum(least * (1.0 - ROUNDING)).zip(sum(greatest * (1.0 + ROUNDING)))
    }

    /// The whole sums, if the bounds on each state's `rest` are close enough.
    fn completed(&self, sums: &[f64], rest: impl Fn(usize) -> (f64, f64)) -> Option<Vec<f64>> {
        let complete = |(sum, &state): (&f64, &u32)| {
            let (least, greatest) = rest(state as usize);
            let allowed = TOLERANCE / 10.0 * (sum + least) + NEGLIGIBLE;
            (greatest - least <= allowed).then_some(sum + least)
        };
        sums.iter().zip(self.wanted).map(complete).collect()
    }
}
