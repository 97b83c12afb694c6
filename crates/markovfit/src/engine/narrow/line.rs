//! Arithmetic on a vector that fits in one register.

use pulp::Simd;

/// A number for each state, and padding. Only the registers that hold the first `N` are worked on.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Line<const N: usize>(pub [f64; 8]);

pub(super) type Square<const N: usize> = [Line<N>; N];

impl<const N: usize> Line<N> {
    pub const ZERO: Self = Self([0.0; 8]);

    pub fn from_fn(entry: impl FnMut(usize) -> f64) -> Self {
        Self(std::array::from_fn(entry))
    }

    #[inline(always)]
    pub fn part<S: Simd>(&self, k: usize) -> S::f64s {
        S::as_simd_f64s(&self.0).0[k]
    }

    #[inline(always)]
    pub fn from_parts<S: Simd>(mut part: impl FnMut(usize) -> S::f64s) -> Self {
        let mut line = Self::ZERO;
        for (k, own) in
            S::as_mut_simd_f64s(&mut line.0).0[..N.div_ceil(S::F64_LANES)].iter_mut().enumerate()
        {
            *own = part(k);
        }
        line
    }

    #[inline(always)]
    pub fn store<S: Simd>(self, place: &mut [f64; 8]) {
        let used = N.next_multiple_of(S::F64_LANES);
        place[..used].copy_from_slice(&self.0[..used]);
    }

    #[inline(always)]
    pub fn times<S: Simd>(self, simd: S, other: Self) -> Self {
        Self::from_parts::<S>(
            #[inline(always)]
            |k| simd.mul_f64s(self.part::<S>(k), other.part::<S>(k)),
        )
    }

    #[inline(always)]
    pub fn scaled<S: Simd>(self, simd: S, factor: f64) -> Self {
        self.times(simd, Self([factor; 8]))
    }

    #[inline(always)]
    pub fn plus<S: Simd>(self, simd: S, other: Self) -> Self {
        Self::from_parts::<S>(
            #[inline(always)]
            |k| simd.add_f64s(self.part::<S>(k), other.part::<S>(k)),
        )
    }

    #[inline(always)]
    pub fn shifted<S: Simd>(self, simd: S, term: f64) -> Self {
        self.plus(simd, Self([term; 8]))
    }

    #[inline(always)]
    pub fn plus_multiple<S: Simd>(self, simd: S, factor: f64, other: Self) -> Self {
        Self::from_parts::<S>(
            #[inline(always)]
            |k| simd.mul_add_e_f64s(simd.splat_f64s(factor), other.part::<S>(k), self.part::<S>(k)),
        )
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        // In halves, so that few additions wait for each other.
        let (mut sums, mut width) = (self.0, N.next_power_of_two());
        while width > 1 {
            width /= 2;
            (0..width).for_each(|k| sums[k] += sums[k + width]);
        }
        sums[0]
    }

    /// This vector times the matrix.
    #[inline(always)]
    pub fn through<S: Simd>(self, simd: S, matrix: &Square<N>) -> Self {
        let mut product = matrix[0].scaled(simd, self.0[0]);
        // With `skip` this would not be unrolled.
        for (&factor, &row) in self.0[1..N].iter().zip(&matrix[1..]) {
            product = product.plus_multiple(simd, factor, row);
        }
        product
    }

    /// Takes out a power of two, so that the sum is about 1, and gives the exponent.
    #[inline(always)]
    pub fn rescale<S: Simd>(&mut self, simd: S) -> i64 {
        let bits = self.sum().to_bits() >> 52;
        *self = self.scaled(simd, f64::from_bits((2046 - bits) << 52));
        bits as i64 - 1023
    }

    #[inline(always)]
    pub fn log_total(self, exponent: i64) -> f64 {
        self.sum().ln() + exponent as f64 * std::f64::consts::LN_2
    }
}
