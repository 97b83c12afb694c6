//! Seeded random numbers.

use rand::{RngExt, SeedableRng};

/// The seed used where none is given, so that runs repeat.
pub const DEFAULT_SEED: u64 = 0;

/// A generator whose output is the same on every platform and in every version of its crate.
pub(crate) type Rng = rand::rngs::Xoshiro256PlusPlus;

/// The generator for one of many independent tasks under one seed.
pub(crate) fn stream(seed: u64, task: u64) -> Rng {
    Rng::seed_from_u64(Rng::seed_from_u64(seed).random::<u64>().wrapping_add(task))
}

/// A number above 0 and at most 1.
pub(crate) fn positive(rng: &mut Rng) -> f64 {
    1.0 - rng.random::<f64>()
}
