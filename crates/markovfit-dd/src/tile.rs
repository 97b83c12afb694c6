//! The terminals: small dense blocks of numbers.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::Number;

/// A tile's numbers, inline for the classical ADD.
pub(crate) type Values<N> = SmallVec<[N; 1]>;

/// A piece of a vector, or a square piece of a matrix by rows. A tile of zeros holds no values.
pub(crate) struct Tile<N: Number>(Values<N>);

impl<N: Number> Tile<N> {
    pub fn new(values: Values<N>) -> Self {
        Self(if values.iter().all(|value| value.is_zero()) { Values::new() } else { values })
    }

    pub fn values(&self) -> &[N] {
        &self.0
    }
}

impl<N: Number> PartialEq for Tile<N> {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self.0.iter().zip(&other.0).all(|(a, b)| a.fingerprint() == b.fingerprint())
    }
}

impl<N: Number> Eq for Tile<N> {}

impl<N: Number> Hash for Tile<N> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // Running sums of sums depend on position and, unlike a hasher's chain, vectorise.
        let (chunks, rest) = self.0.as_chunks::<4>();
        if !chunks.is_empty() {
            let (mut sums, mut nested) = ([0u64; 4], [0u64; 4]);
            for chunk in chunks {
                for lane in 0..4 {
                    sums[lane] = sums[lane].wrapping_add(chunk[lane].fingerprint());
                    nested[lane] = nested[lane].wrapping_add(sums[lane]);
                }
            }
            sums.into_iter().chain(nested).for_each(|word| hasher.write_u64(word));
        }
        rest.iter().for_each(|value| hasher.write_u64(value.fingerprint()));
    }
}
