//! The least variance that a state may have in a column of numbers.

use serde::{Deserialize, Serialize};

/// A variance stays above this share of its column's, so that no state can shrink onto one value.
const LEAST_VARIANCE: f64 = 1e-6;
const SAMPLED_VALUES: usize = 1 << 11;

/// The distinct values of a column that have the least hashes. So the sample of a whole column is
/// that of the samples of its parts, however it is divided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ValueSample(Vec<f64>);

/// A bijection that leaves no trace of the order of numbers.
fn hash(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    let mixed = (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

impl ValueSample {
    /// Missing values are passed over.
    pub fn new(values: impl Iterator<Item = f64>) -> Self {
        // Values that recur are mostly recognised here, and never sorted.
        let (mut kept, mut bound, mut recent) =
            (Vec::new(), u64::MAX, vec![f64::NAN; SAMPLED_VALUES]);
        let trim = |kept: &mut Vec<f64>| {
            kept.sort_unstable_by_key(|&value| hash(value));
            kept.dedup();
            kept.truncate(SAMPLED_VALUES);
            kept.get(SAMPLED_VALUES - 1).map_or(u64::MAX, |&last| hash(last))
        };
        for value in values {
            let own = hash(value);
            if own <= bound
                && !value.is_nan()
                && std::mem::replace(&mut recent[(own >> 20) as usize % SAMPLED_VALUES], value)
                    != value
            {
                kept.push(value);
                if kept.len() == 2 * SAMPLED_VALUES {
                    bound = trim(&mut kept);
                }
            }
        }
        trim(&mut kept);
        Self(kept)
    }

    pub fn add(&mut self, other: &Self) {
        *self = Self::new(self.0.iter().chain(&other.0).copied());
    }

    /// The least variance, and whether the values differ. Clusters far apart make the column's
    /// variance large, so the usual gap between neighbouring values limits it too.
    pub fn floor(&self) -> (f64, bool) {
        let mut values = self.0.clone();
        values.sort_unstable_by(f64::total_cmp);
        let mut gaps = Vec::from_iter(values.windows(2).map(|pair| pair[1] - pair[0]));
        if gaps.is_empty() {
            let size = values.first().map(|value| value * value).filter(|&square| square > 1e-200);
            return (LEAST_VARIANCE * size.unwrap_or(1.0), false);
        }
        let (count, middle) = (values.len() as f64, gaps.len() / 2);
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        let gap = *gaps.select_nth_unstable_by(middle, f64::total_cmp).1;
        ((LEAST_VARIANCE * variance).min(gap * gap).max(1e-300), true)
    }
}
