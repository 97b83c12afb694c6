//! The non-negative numbers that elimination runs in.
//!
//! Floats will not do: the chance of crossing a thousand states against the drift is below their
//! range, and yet two such chances can decide an answer.

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

pub(super) trait Number: Clone + PartialOrd {
    /// A finite float, in a type that will keep `bits` binary digits if it has a say.
    fn new(value: f64, bits: usize) -> Self;
    fn to_float(&self) -> f64;
    fn is_zero(&self) -> bool;
    fn plus(&self, other: &Self) -> Self;
    /// The difference from a much smaller number.
    fn minus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn over(&self, other: &Self) -> Self;
}

pub(super) const FLOAT_BITS: usize = f64::MANTISSA_DIGITS as usize;

/// `mantissa * RADIX^exponent`, with the mantissa in `[1/HALF, HALF)` unless it is zero. Ordinary
/// numbers all have exponent 0, so that they cost little more than floats.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Scaled {
    exponent: i32,
    mantissa: f64,
}

const HALF: f64 = f64::from_bits((1023 + 250) << 52);
const RADIX: f64 = HALF * HALF;

impl Scaled {
    const ZERO: Self = Self { exponent: i32::MIN / 4, mantissa: 0.0 };

    /// From a mantissa that is at most one `RADIX` out of range. Here and in sums, tables stand in
    /// for branches, which would be mispredicted where magnitudes are mixed.
    #[inline]
    fn normal(mantissa: f64, exponent: i32) -> Self {
        if mantissa == 0.0 {
            return Self::ZERO;
        }
        let size = usize::from(mantissa >= 1.0 / HALF) + usize::from(mantissa >= HALF);
        let mantissa = mantissa * [RADIX, 1.0, 1.0 / RADIX][size];
        Self { exponent: exponent + size as i32 - 1, mantissa }
    }
}

impl Number for Scaled {
    fn new(value: f64, _: usize) -> Self {
        // Every float is at most two steps out of range.
        let Self { mantissa, exponent } = Self::normal(value, 0);
        Self::normal(mantissa, exponent)
    }

    fn to_float(&self) -> f64 {
        let factor = if self.exponent < 0 { 1.0 / RADIX } else { RADIX };
        (0..self.exponent.abs().min(3)).fold(self.mantissa, |value, _| value * factor)
    }

    fn is_zero(&self) -> bool {
        self.mantissa == 0.0
    }

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let aligned = |term: &Self| {
            term.mantissa * [1.0, 1.0 / RADIX, 0.0][((exponent - term.exponent) as usize).min(2)]
        };
        Self::normal(aligned(self) + aligned(other), exponent)
    }

    fn minus(&self, other: &Self) -> Self {
        if other.is_zero() {
            return *self;
        }
        self.times(&Self::normal(1.0 - other.over(self).to_float(), 0))
    }

    #[inline]
    fn times(&self, other: &Self) -> Self {
        Self::normal(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }

    fn over(&self, other: &Self) -> Self {
        Self::normal(self.mantissa / other.mantissa, self.exponent - other.exponent)
    }
}

/// A number with as many digits as are asked for.
pub(super) type Precise = FBig<HalfEven>;

impl Number for Precise {
    fn new(value: f64, bits: usize) -> Self {
        Self::try_from(value).expect("inputs are finite").with_precision(bits).value()
    }

    fn to_float(&self) -> f64 {
        self.to_f64().value()
    }

    fn is_zero(&self) -> bool {
        self.repr().significand().is_zero()
    }

    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    fn minus(&self, other: &Self) -> Self {
        self - other
    }

    fn times(&self, other: &Self) -> Self {
        self * other
    }

    fn over(&self, other: &Self) -> Self {
        self / other
    }
}
