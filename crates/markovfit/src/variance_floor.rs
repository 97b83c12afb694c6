//! The least variance that a state may have in a column of numbers.

use serde::{Deserialize, Serialize};

/// A variance stays above this share of its column's, so that no state can shrink onto one value.
const LEAST_VARIANCE: f64 = 1e-6;
const SAMPLED_VALUES: usize = 1 << 10;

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

/// Keeps values until there are twice too many.
#[derive(Clone)]
struct Sampler {
    kept: Vec<(u64, f64)>,
    /// No value with a greater hash can be in the sample.
    bound: u64,
    /// Values that recur are mostly recognised here, and never sorted.
    recent: Vec<f64>,
}

impl Sampler {
    #[inline]
    fn push(&mut self, value: f64) {
        let (own, slots) = (hash(value), self.recent.len());
        if own <= self.bound
            && !value.is_nan()
            && std::mem::replace(&mut self.recent[(own >> 20) as usize & (slots - 1)], value)
                != value
        {
            self.kept.push((own, value));
            if self.kept.len() == 2 * SAMPLED_VALUES {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        self.kept.sort_unstable_by_key(|own| own.0);
        self.kept.dedup_by_key(|own| own.0);
        self.kept.truncate(SAMPLED_VALUES);
        self.bound = self.kept.get(SAMPLED_VALUES - 1).map_or(u64::MAX, |last| last.0);
    }
}

impl ValueSample {
    /// A sample of each of the `size` columns of these rows. Missing values are passed over.
    pub fn of_columns(values: &[f64], size: usize) -> Vec<Self> {
        let recent = vec![f64::NAN; values.len().min(SAMPLED_VALUES).next_power_of_two()];
        let mut samplers = vec![Sampler { kept: Vec::new(), bound: u64::MAX, recent }; size];
        for row in values.chunks_exact(size.max(1)) {
            samplers.iter_mut().zip(row).for_each(|(sampler, &value)| sampler.push(value));
        }
        samplers.iter_mut().for_each(Sampler::trim);
        samplers
            .iter()
            .map(|sampler| Self(sampler.kept.iter().map(|own| own.1).collect()))
            .collect()
    }

    pub fn add(&mut self, other: &Self) {
        *self = Self::of_columns(&[&self.0[..], &other.0].concat(), 1).remove(0);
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
