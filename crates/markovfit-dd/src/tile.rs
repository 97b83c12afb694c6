//! The terminals: small dense blocks of numbers.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::Number;

const LANES: usize = 8;
const WORTH_SIMD: usize = 64;

/// A tile's numbers, inline for the classical ADD.
pub(crate) type Values<N> = SmallVec<[N; 1]>;

/// A piece of a vector, or a square piece of a matrix by rows. A tile of zeros holds no values.
pub(crate) struct Tile<N: Number>(Values<N>);

impl<N: Number> Tile<N> {
    pub fn new(values: Values<N>) -> Self {
        let all_zero = |part: &[N]| part.iter().fold(true, |all, value| all & value.is_zero());
        let is_zero = values.first().is_none_or(|first| first.is_zero())
            && with_simd(
                values.len(),
                #[inline(always)]
                || values.chunks(WORTH_SIMD).all(all_zero),
            );
        Self(if is_zero { Values::new() } else { values })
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
        if self.0.len() < WORTH_SIMD {
            return self.0.iter().for_each(|value| hasher.write_u64(value.fingerprint()));
        }
        // Running sums of sums depend on position and, unlike a hasher's chain, vectorise.
        let (mut sums, mut nested) = ([0u64; LANES], [0u64; LANES]);
        (sums, nested) = with_simd(
            self.0.len(),
            #[inline(always)]
            move || {
                for chunk in self.0.as_chunks::<LANES>().0 {
                    for lane in 0..LANES {
                        sums[lane] = sums[lane].wrapping_add(chunk[lane].fingerprint());
                        nested[lane] = nested[lane].wrapping_add(sums[lane]);
                    }
                }
                (sums, nested)
            },
        );
        sums.into_iter().chain(nested).for_each(|word| hasher.write_u64(word));
    }
}

/// Runs a loop over `length` numbers with the processor's widest instructions, if that pays.
#[inline(always)]
pub(crate) fn with_simd<T>(length: usize, work: impl FnOnce() -> T) -> T {
    if length < WORTH_SIMD { work() } else { pulp::Arch::new().dispatch(work) }
}
