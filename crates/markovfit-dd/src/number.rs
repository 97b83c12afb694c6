//! The arithmetic that diagrams compute in.

use std::ops::{Add, Mul};

/// Low mantissa bits that do not tell two values apart. Rounding noise would otherwise give equal
/// parts of a vector different terminals, and sharing would be lost within a few products.
const NOISE_BITS: u32 = 12;

/// A semiring whose values can be terminals.
pub trait Number: Copy + Add<Output = Self> + Mul<Output = Self> + Send + Sync + 'static {
    /// Neutral in sums and absorbing in products.
    const ZERO: Self;
    /// Neutral in products.
    const ONE: Self;

    /// Whether this is exactly [`Self::ZERO`].
    fn is_zero(self) -> bool;

    /// `self + a * b`. A type whose products are costly can skip those with a zero `a`.
    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        self + a * b
    }

    /// Values with equal fingerprints share a terminal, which keeps the first of them in full.
    fn fingerprint(self) -> u64;
}

impl Number for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    #[inline]
    fn is_zero(self) -> bool {
        self == 0.0
    }

    #[inline]
    fn fingerprint(self) -> u64 {
        // Adding zero folds -0 into 0. Rounding, not truncating, keeps the neighbours of round
        // numbers together.
        (self + 0.0).to_bits().wrapping_add(1 << (NOISE_BITS - 1)) >> NOISE_BITS
    }
}

/// A float that shares a terminal only with its exact equal, for values that tests and rounding
/// functions read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exact(pub f64);

impl Add for Exact {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Mul for Exact {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }
}

impl Number for Exact {
    const ZERO: Self = Self(0.0);
    const ONE: Self = Self(1.0);

    fn is_zero(self) -> bool {
        self.0 == 0.0
    }

    fn fingerprint(self) -> u64 {
        // Whole numbers differ only in their high bits, which a multiplying hash mixes poorly.
        (self.0 + 0.0).to_bits().swap_bytes()
    }
}
