//! The transitions into each state, for tracing a best path backwards.

use pulp::Simd;

use super::arrays::{Buffer, padded, zeros};
use super::layout::{Layout, Link};
use crate::{Matrix, Model};

/// With at least one entry in this many, reading whole rows is the faster.
const DENSE_ADVANTAGE: usize = 12;

/// For each position and action, the logs of the transitions into it, by position.
pub(super) enum Arrivals {
    /// Padded rows, for a model with one class and no actions, and the numbers of their columns.
    Dense(Buffer, Buffer),
    Sparse(Matrix),
}

/// The first of the largest values.
pub(super) fn first_best(candidates: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    candidates.fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

impl Arrivals {
    pub fn new(model: &Model, layout: &Layout) -> Self {
        let (jumps, actions, pitch) =
            (model.jump_probabilities(), layout.actions, padded(layout.len()));
        let place = |row: usize, to: u32| {
            (
                layout.position(to) as usize * actions + row % actions,
                layout.position((row / actions) as u32),
            )
        };
        if layout.link_count() == 1 && jumps.entry_count() * DENSE_ADVANTAGE >= layout.len() * pitch
        {
            let (mut logs, mut columns) = (zeros(layout.len() * pitch), zeros(pitch));
            logs.fill(f64::NEG_INFINITY);
            for (row, to, p) in jumps.entries() {
                logs[place(row, to).0 * pitch + place(row, to).1 as usize] = p.ln();
            }
            (0..).zip(columns.iter_mut()).for_each(|(number, column)| *column = f64::from(number));
            return Self::Dense(logs, columns);
        }
        let mut logs = Matrix::from_visits(layout.len() * actions, layout.len(), |entries| {
            jumps
                .entries()
                .for_each(|(row, to, p)| entries.add(place(row, to).0, place(row, to).1, p));
        });
        (0..logs.rows())
            .for_each(|row| logs.row_values_mut(row).iter_mut().for_each(|p| *p = p.ln()));
        Self::Sparse(logs)
    }

    /// The first position from which the best path comes to `position`, given the vector `before`.
    #[inline(always)]
    pub fn best_source<S: Simd>(
        &self,
        simd: S,
        layout: &Layout,
        before: &[f64],
        link: Link,
        position: u32,
    ) -> u32 {
        match self {
            Self::Dense(logs, columns) => {
                let row = &logs[position as usize * columns.len()..][..columns.len()];
                if let (&[a, b, ..], &[x, y, ..], 2) = (before, row, layout.len()) {
                    return u32::from(b + y > a + x);
                }
                let (mut best, mut source) =
                    (simd.splat_f64s(f64::NEG_INFINITY), simd.splat_f64s(0.0));
                let vectors = S::as_simd_f64s(before).0.iter().zip(S::as_simd_f64s(row).0);
                for ((&log, &step), &column) in vectors.zip(S::as_simd_f64s(columns).0) {
                    let sum = simd.add_f64s(log, step);
                    source = simd.select_f64s(simd.greater_than_f64s(sum, best), column, source);
                    best = simd.max_f64s(sum, best);
                }
                let is_best = simd.equal_f64s(best, simd.splat_f64s(simd.reduce_max_f64s(best)));
                simd.reduce_min_f64s(simd.select_f64s(is_best, source, simd.splat_f64s(f64::MAX)))
                    as u32
            }
            Self::Sparse(logs) => {
                let (row, own) = (
                    logs.row(position as usize * layout.actions + link.action as usize),
                    layout.range(link.from),
                );
                let skipped = row.columns.partition_point(|&from| (from as usize) < own.start);
                let sources = row.iter().skip(skipped).map(|(from, log)| (from as usize, log));
                let sums = sources
                    .take_while(|source| source.0 < own.end)
                    .map(|(from, log)| (from, before[from - own.start] + log));
                first_best(sums).0 as u32
            }
        }
    }
}
