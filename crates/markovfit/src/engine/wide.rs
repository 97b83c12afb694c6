//! The numbers that passes run in: floats, floats with no practical limit to their exponent, and
//! logarithms under the maximum.

use std::ops::{Add, Mul};

use markovfit_dd::Number;

use super::algebra::GUARD;

const BIAS: i64 = 1023;
const FRACTION_BITS: u32 = 52;
/// Smaller logarithms would overflow the exponent.
const LEAST_LOG: f64 = -1e18;

/// The non-negative numbers that passes can run in.
pub(crate) trait Real: Number {
    /// What is added to each weighed entry to expose underflow.
    const GUARD: f64;

    fn from_f64(value: f64) -> Self;
    /// The number with this logarithm, which is at most 0.
    fn from_ln(log: f64) -> Self;
    /// The nearest float; zero for a number too small to divide by.
    fn to_f64(self) -> f64;
    /// One over the number, and zero for zero.
    fn inverse(self) -> Self;
    fn ln(self) -> f64;
}

impl Real for f64 {
    const GUARD: f64 = GUARD;

    fn from_f64(value: f64) -> Self {
        value
    }

    fn from_ln(log: f64) -> Self {
        log.exp()
    }

    fn to_f64(self) -> f64 {
        self
    }

    fn inverse(self) -> Self {
        if self == 0.0 { 0.0 } else { 1.0 / self }
    }

    fn ln(self) -> f64 {
        f64::ln(self)
    }
}

/// `mantissa * 2^exponent`, with the mantissa in `[1, 2)` unless the number is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wide {
    mantissa: f64,
    exponent: i64,
}

impl Wide {
    /// `value * 2^exponent`, for a `value` that is zero or a normal float.
    #[inline]
    fn new(value: f64, exponent: i64) -> Self {
        if value == 0.0 {
            return Self::ZERO;
        }
        let bits = value.to_bits();
        let mantissa = f64::from_bits(bits & ((1 << FRACTION_BITS) - 1) | 1f64.to_bits());
        Self { mantissa, exponent: exponent + (bits >> FRACTION_BITS) as i64 - BIAS }
    }
}

/// `2^exponent`, for an exponent within the range of normal floats.
#[inline]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + BIAS) as u64) << FRACTION_BITS)
}

impl Number for Wide {
    const ZERO: Self = Self { mantissa: 0.0, exponent: i64::MIN / 4 };
    const ONE: Self = Self { mantissa: 1.0, exponent: 0 };

    fn is_zero(self) -> bool {
        self.mantissa == 0.0
    }

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        if a.is_zero() { self } else { self + a * b }
    }

    fn fingerprint(self) -> u64 {
        self.mantissa.fingerprint() ^ (self.exponent as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

impl Real for Wide {
    const GUARD: f64 = 0.0;

    #[inline]
    fn from_f64(value: f64) -> Self {
        if value < f64::MIN_POSITIVE {
            Self::new(value * power_of_two(64), -64)
        } else {
            Self::new(value, 0)
        }
    }

    #[inline]
    fn to_f64(self) -> f64 {
        if self.exponent <= -BIAS {
            0.0
        } else {
            self.mantissa * power_of_two(self.exponent.min(BIAS))
        }
    }

    fn from_ln(log: f64) -> Self {
        let bits = log.max(LEAST_LOG) * std::f64::consts::LOG2_E;
        if log == f64::NEG_INFINITY {
            Self::ZERO
        } else {
            Self::new(bits.fract().exp2(), bits as i64)
        }
    }

    fn inverse(self) -> Self {
        Self::new(self.mantissa.inverse(), -self.exponent)
    }

    fn ln(self) -> f64 {
        self.mantissa.ln() + self.exponent as f64 * std::f64::consts::LN_2
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let (large, small) =
            if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        let shift = (small.exponent - large.exponent).max(-100);
        Self::new(large.mantissa + small.mantissa * power_of_two(shift), large.exponent)
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self::new(
            self.mantissa * other.mantissa,
            (self.exponent + other.exponent).clamp(Self::ZERO.exponent + 2, -Self::ZERO.exponent),
        )
    }
}

/// A logarithm, for which the sum is the larger of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tropical(pub f64);

impl Number for Tropical {
    const ZERO: Self = Self(f64::NEG_INFINITY);
    const ONE: Self = Self(0.0);

    fn is_zero(self) -> bool {
        self == Self::ZERO
    }

    fn fingerprint(self) -> u64 {
        (self.0 + 0.0).to_bits()
    }
}

impl Real for Tropical {
    const GUARD: f64 = 0.0;

    fn from_f64(value: f64) -> Self {
        Self(value.ln())
    }

    fn from_ln(log: f64) -> Self {
        Self(log)
    }

    fn to_f64(self) -> f64 {
        self.0.exp()
    }

    fn inverse(self) -> Self {
        if self.is_zero() { self } else { Self(-self.0) }
    }

    fn ln(self) -> f64 {
        self.0
    }
}

impl Add for Tropical {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl Mul for Tropical {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "these are logarithms")]
    fn mul(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_computes_like_a_float_within_a_floats_range() {
        let values = [0.0, 1e-150, 0.1, 0.75, 1.0, 3.0, 1e100];
        for (a, b) in values.iter().flat_map(|&a| values.map(|b| (a, b))) {
            assert_eq!((Wide::from_f64(a) + Wide::from_f64(b)).to_f64(), a + b);
            assert_eq!((Wide::from_f64(a) * Wide::from_f64(b)).to_f64(), a * b);
        }
    }

    #[test]
    fn it_goes_on_where_a_float_ends() {
        let tiny = Wide::from_f64(5e-324);
        let cube = tiny * tiny * tiny;
        assert!((cube.ln() / (3.0 * 5e-324f64.ln()) - 1.0).abs() < 1e-15);
        assert_eq!((cube * cube.inverse()).to_f64(), 1.0);
        assert_eq!((Wide::ZERO.ln(), Wide::ZERO.inverse()), (f64::NEG_INFINITY, Wide::ZERO));
    }
}
