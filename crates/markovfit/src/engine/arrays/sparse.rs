//! Products with a sparse block. Where there are enough vectors, eight take a lane each.

use std::cell::RefCell;

use pulp::Simd;

use super::kernels::{Input, LINE, Output};
use crate::engine::sensors::fused;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f64; LINE]);

thread_local! {
    static SCRATCH: RefCell<Vec<Lanes>> = const { RefCell::new(Vec::new()) };
}

/// The `[row, column]` of each entry, and the numbers of rows and of columns.
#[derive(Clone, Copy)]
pub(super) struct Pattern<'a> {
    pub cells: &'a [[u32; 2]],
    pub sizes: [usize; 2],
}

impl Pattern<'_> {
    /// How many of `count` vectors repay being turned into lanes.
    #[inline]
    fn in_lanes(self, count: usize) -> usize {
        if self.cells.len() < self.sizes[0] + self.sizes[1] {
            0
        } else {
            count.min((count + 3) / LINE * LINE)
        }
    }

    /// Calls `work` with room for a vector of lanes over the rows, and one over the columns.
    fn with_scratch(self, work: impl FnOnce([&mut [Lanes]; 2])) {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(scratch.len().max(self.sizes[0] + self.sizes[1]), Lanes::default());
            let (rows, rest) = scratch.split_at_mut(self.sizes[0]);
            work([rows, &mut rest[..self.sizes[1]]])
        })
    }

    /// Adds the products with each `x` row, whose index the cells give at `FROM`.
    #[inline]
    pub fn add_products<const FROM: usize, const TO: usize>(
        self,
        values: &[f64],
        x: Input,
        out: &mut Output,
    ) {
        let done = self.in_lanes(x.len());
        if done > 0 {
            let x = Input { picks: &x.picks[..done], ..x };
            self.with_scratch(|scratch| {
                pulp::Arch::new().dispatch(Products::<FROM, TO> {
                    cells: self.cells,
                    values,
                    x,
                    out: out.skip(0),
                    scratch,
                })
            });
        }
        for k in done..x.len() {
            let (x, out) = (x.row(k, self.sizes[FROM]), out.row(k, self.sizes[TO]));
            for (cell, value) in self.cells.iter().zip(values) {
                out[cell[TO] as usize] += x[cell[FROM] as usize] * value;
            }
        }
    }

    /// Adds to `sums` the outer products of the rows, at the cells.
    #[inline]
    pub fn add_outer(self, left: Input, right: Input, sums: &mut [f64]) {
        let done = self.in_lanes(left.len());
        if done > 0 {
            let sides = [left, right].map(|side| Input { picks: &side.picks[..done], ..side });
            self.with_scratch(|scratch| outer_in_lanes(self.cells, sides, sums, scratch));
        }
        for k in done..left.len() {
            let (left, right) = (left.row(k, self.sizes[0]), right.row(k, self.sizes[1]));
            for (sum, &[i, j]) in sums.iter_mut().zip(self.cells) {
                *sum += left[i as usize] * right[j as usize];
            }
        }
    }
}

/// Puts the rows from `first` on into the lanes. Spare lanes repeat the last row.
#[inline(always)]
fn gather(x: Input, first: usize, lanes: &mut [Lanes]) {
    let rows: [&[f64]; LINE] =
        std::array::from_fn(|k| x.row((first + k).min(x.len() - 1), lanes.len()));
    for (i, lanes) in lanes.iter_mut().enumerate() {
        for (lane, row) in lanes.0.iter_mut().zip(rows) {
            *lane = row[i];
        }
    }
}

struct Products<'a, const FROM: usize, const TO: usize> {
    cells: &'a [[u32; 2]],
    values: &'a [f64],
    x: Input<'a>,
    out: Output<'a>,
    scratch: [&'a mut [Lanes]; 2],
}

impl<const FROM: usize, const TO: usize> pulp::WithSimd for Products<'_, FROM, TO> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { cells, values, x, mut out, mut scratch } = self;
        let [inputs, sums] = scratch.get_disjoint_mut([FROM, TO]).expect("they differ");
        for first in (0..x.len()).step_by(LINE) {
            gather(x, first, inputs);
            sums.fill(Lanes::default());
            for (cell, &value) in cells.iter().zip(values) {
                let (input, sum) = (inputs[cell[FROM] as usize].0, &mut sums[cell[TO] as usize].0);
                let own = *sum;
                *sum = std::array::from_fn(|k| fused::<S>(input[k], value, own[k]));
            }
            for (lane, k) in (first..x.len()).take(LINE).enumerate() {
                out.row(k, sums.len())
                    .iter_mut()
                    .zip(&**sums)
                    .for_each(|(out, sum)| *out += sum.0[lane]);
            }
        }
    }
}

#[pulp::with_simd(outer_in_lanes = pulp::Arch::new())]
#[inline(always)]
fn outer_in_lanes_with<'a, S: Simd>(
    simd: S,
    cells: &'a [[u32; 2]],
    sides: [Input<'a>; 2],
    sums: &'a mut [f64],
    scratch: [&'a mut [Lanes]; 2],
) {
    let [left, right] = scratch;
    for first in (0..sides[0].len()).step_by(LINE) {
        gather(sides[0], first, left);
        gather(sides[1], first, right);
        if let used @ ..LINE = sides[0].len() - first {
            left.iter_mut().for_each(|lanes| lanes.0[used..].fill(0.0));
        }
        for (sum, &[i, j]) in sums.iter_mut().zip(cells) {
            let mut products = simd.splat_f64s(0.0);
            for (&a, &b) in S::as_simd_f64s(&left[i as usize].0)
                .0
                .iter()
                .zip(S::as_simd_f64s(&right[j as usize].0).0)
            {
                products = simd.mul_add_e_f64s(a, b, products);
            }
            *sum += simd.reduce_sum_f64s(products);
        }
    }
}
