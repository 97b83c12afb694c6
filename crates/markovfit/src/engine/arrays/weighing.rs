//! SIMD kernels that work on each entry of a run of vectors.

use pulp::Simd;

use super::kernels::{Input, LINE, Panel};
use crate::engine::algebra::{GAP, GUARD};

/// The weights of a run of vectors over one class.
#[derive(Clone, Copy)]
pub(super) struct Weights<'a> {
    /// 1 for each state and 0 for the padding.
    pub mask: &'a [f64],
    /// A row of weights per symbol, `pitch` apart. A pitch of 0 gives all symbols the first row.
    pub table: &'a [f64],
    pub pitch: usize,
    pub symbols: &'a [u32],
    /// The distance between the vectors.
    pub stride: usize,
}

impl<'a> Weights<'a> {
    /// The same run with a row of `rows` for each vector. `numbers` counts from 0.
    pub fn by_node(self, rows: &'a [f64], numbers: &'a [u32]) -> Self {
        Self { table: rows, pitch: self.stride, symbols: &numbers[..self.symbols.len()], ..self }
    }
}

/// Calls the kernel with the width as a constant where it is small, so that its loops vanish.
macro_rules! with_width {
    ($width:expr, $kernel:ident($($args:expr),*)) => {
        match $width {
            LINE => $kernel($($args,)* LINE),
            16 => $kernel($($args,)* 16),
            width => $kernel($($args,)* width),
        }
    };
}

/// Weighs each vector, adds the guard, and divides by the sum, which goes to `totals`.
#[pulp::with_simd(weigh = pulp::Arch::new())]
#[inline(always)]
pub(super) fn weigh_with<'a, S: Simd>(
    simd: S,
    weights: Weights<'a>,
    vectors: &'a mut [f64],
    totals: &'a mut [f64],
) {
    with_width!(weights.mask.len(), weigh_rows(simd, weights, vectors, totals));
}

#[inline(always)]
fn weigh_rows<S: Simd>(
    simd: S,
    weights: Weights,
    vectors: &mut [f64],
    totals: &mut [f64],
    width: usize,
) {
    let (guard, mask) = (simd.splat_f64s(GUARD), S::as_simd_f64s(&weights.mask[..width]).0);
    for (k, (&symbol, total)) in weights.symbols.iter().zip(totals).enumerate() {
        let row = S::as_mut_simd_f64s(&mut vectors[k * weights.stride..][..width]).0;
        let table = S::as_simd_f64s(&weights.table[symbol as usize * weights.pitch..][..width]).0;
        let mut sum = simd.splat_f64s(0.0);
        for ((value, &weight), &mask) in row.iter_mut().zip(table).zip(mask) {
            *value = simd.mul_add_e_f64s(*value, weight, simd.mul_f64s(guard, mask));
            sum = simd.add_f64s(sum, *value);
        }
        *total = simd.reduce_sum_f64s(sum);
        let factor = simd.splat_f64s(1.0 / *total);
        for value in row {
            *value = simd.mul_f64s(*value, factor);
        }
    }
}

/// A run's vectors with their totals and adjoints, and the place for the unweighed adjoints.
pub(super) struct Reversal<'a> {
    pub vectors: &'a [f64],
    pub totals: &'a [f64],
    pub adjoints: &'a [f64],
    pub unweighed: &'a mut [f64],
    /// Expected visits by symbol, laid out like the table; empty if they are not wanted.
    pub visits: &'a mut [f64],
}

/// The reverse of [`weigh`]. Gives the guard's share of the posterior.
#[pulp::with_simd(unweigh = pulp::Arch::new())]
#[inline(always)]
pub(super) fn unweigh_with<'a, S: Simd>(simd: S, weights: Weights<'a>, run: Reversal<'a>) -> f64 {
    with_width!(weights.mask.len(), unweigh_rows(simd, weights, run))
}

#[inline(always)]
fn unweigh_rows<S: Simd>(simd: S, weights: Weights, run: Reversal, width: usize) -> f64 {
    let mut share = simd.splat_f64s(0.0);
    for (k, (&symbol, total)) in weights.symbols.iter().zip(run.totals).enumerate() {
        let (own, by_symbol) = (k * weights.stride, symbol as usize * weights.pitch);
        let adjoint = S::as_simd_f64s(&run.adjoints[own..][..width]).0;
        let table = S::as_simd_f64s(&weights.table[by_symbol..][..width]).0;
        let out = S::as_mut_simd_f64s(&mut run.unweighed[own..][..width]).0;
        let factor = simd.splat_f64s(1.0 / total);
        for ((out, &adjoint), &weight) in out.iter_mut().zip(adjoint).zip(table) {
            let scaled = simd.mul_f64s(adjoint, factor);
            share = simd.add_f64s(share, scaled);
            *out = simd.mul_f64s(scaled, weight);
        }
        if !run.visits.is_empty() {
            let vector = S::as_simd_f64s(&run.vectors[own..][..width]).0;
            let visits = S::as_mut_simd_f64s(&mut run.visits[by_symbol..][..width]).0;
            for ((visits, &value), &adjoint) in visits.iter_mut().zip(vector).zip(adjoint) {
                *visits = simd.mul_add_e_f64s(value, adjoint, *visits);
            }
        }
    }
    simd.reduce_sum_f64s(share) * GUARD
}

/// Whether no entry of the rows lies within [`GAP`].
#[pulp::with_simd(avoids_gap = pulp::Arch::new())]
#[inline(always)]
pub(super) fn avoids_gap_with<'a, S: Simd>(simd: S, rows: Input<'a>, width: usize) -> bool {
    let (low, one) = (simd.splat_f64s(GAP.0), simd.splat_f64s(1.0));
    let mut least = one;
    for k in 0..rows.len() {
        for &values in S::as_simd_f64s(rows.row(k, width)).0 {
            least = simd.min_f64s(
                least,
                simd.select_f64s(simd.greater_than_f64s(values, low), values, one),
            );
        }
    }
    simd.reduce_min_f64s(least) >= GAP.1
}

/// The dot product of two padded vectors.
#[pulp::with_simd(dot = pulp::Arch::new())]
#[inline(always)]
pub(super) fn dot_with<'a, S: Simd>(simd: S, a: &'a [f64], b: &'a [f64]) -> f64 {
    let mut sum = simd.splat_f64s(0.0);
    for (&a, &b) in S::as_simd_f64s(a).0.iter().zip(S::as_simd_f64s(b).0) {
        sum = simd.mul_add_e_f64s(a, b, sum);
    }
    simd.reduce_sum_f64s(sum)
}

/// Multiplies sums of outer products by the matrix, which gives counts, and drops mere noise.
#[pulp::with_simd(finish_counts = pulp::Arch::new())]
#[inline(always)]
pub(super) fn finish_counts_with<'a, S: Simd>(
    _simd: S,
    sums: &'a mut [f64],
    matrix: &'a [f64],
    noise: f64,
) {
    for (sum, &value) in sums.iter_mut().zip(matrix) {
        let count = *sum * value;
        *sum = if count > noise { count } else { 0.0 };
    }
}

/// Replaces each row of the panel by its counts over their total, unless that is zero.
#[pulp::with_simd(divide_rows = pulp::Arch::new())]
#[inline(always)]
pub(super) fn divide_rows_with<'a, S: Simd>(
    simd: S,
    panel: Panel<&'a mut [f64]>,
    counts: &'a [f64],
    totals: &'a [f64],
) {
    let rows = panel.values.chunks_exact_mut(panel.stride).zip(counts.chunks_exact(panel.stride));
    for ((row, counts), &total) in rows.zip(totals) {
        if total > 0.0 {
            for (value, &count) in
                S::as_mut_simd_f64s(row).0.iter_mut().zip(S::as_simd_f64s(counts).0)
            {
                *value = simd.div_f64s(count, simd.splat_f64s(total));
            }
        }
    }
}
