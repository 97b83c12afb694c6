//! The E-step. The two passes step side by side, so that their waits overlap.
//!
//! The [guard](crate::engine::algebra) is added once for each block of steps. Its share of the
//! posterior is at most the guard over the overlap of the two vectors there.

use pulp::Simd;

use super::{Line, Square, Steps, with_width};
use crate::engine::algebra::{GUARD, NEGLIGIBLE};
use crate::engine::plan::{Piece, Plan};
use crate::engine::sensors::Sensors;
use crate::workers::Workers;

/// The steps between rescalings.
const BLOCK: usize = 8;
const STEPS_PER_TASK: usize = 1 << 13;
/// A piece longer than the first is cut into chunks for the sake of threads, unless there are many
/// like it; one longer than the second for the sake of memory.
const LONGEST: (usize, usize) = (1 << 15, 1 << 18);
/// Products of smaller entries are often subnormal, which is slow.
const LEAST_ENTRY: f64 = 1e-100;

/// Each piece's log-probability, and the expected counts.
pub(in crate::engine) struct Expectation {
    pub logs: Vec<f64>,
    pub initial: Vec<f64>,
    /// By source and target, yet to be multiplied by the transitions.
    pub pairs: Vec<Vec<f64>>,
    /// Laid out like the sensors' table.
    pub visits: Vec<f64>,
    pub guard_share: f64,
}

/// The E-step, if the model and the plan are of this sort and underflow cannot have mattered.
pub(in crate::engine) fn expect(
    initial: &[f64],
    transitions: impl FnOnce() -> Vec<Vec<f64>>,
    sensors: &Sensors,
    plan: &Plan,
    workers: &Workers,
) -> Option<Expectation> {
    let layout = &plan.layout;
    let is_plain = layout.link_count() == 1
        && !layout.alphabet.is_by_row()
        && !layout.has_cuts()
        && !sensors.table.is_empty();
    is_plain.then(|| {
        with_width!(initial.len(), in_width(initial, transitions, sensors, plan, workers))
    })?
}

/// By label, the outer products of the vectors on both sides of its steps, and its visits at the start.
struct Sums<const N: usize> {
    outer: Vec<Square<N>>,
    firsts: Vec<Line<N>>,
    logs: Vec<f64>,
    guard_share: f64,
}

fn in_width<const N: usize>(
    initial: &[f64],
    transitions: impl FnOnce() -> Vec<Vec<f64>>,
    sensors: &Sensors,
    plan: &Plan,
    workers: &Workers,
) -> Option<Expectation> {
    let (pieces, weights) = (&plan.pieces.list, sensors.table.chunks_exact(sensors.pitch));
    let (rows, least): (usize, _) =
        (pieces.iter().map(|piece| piece.symbols.len()).sum(), 8 * N * weights.len());
    if rows < least
        || 2 * plan.nodes() < rows
        || plan.pieces.longest() > (rows / 16).clamp(LONGEST.0, LONGEST.1)
    {
        return None;
    }
    let transitions = transitions();
    let steps = Steps::<N>::new(initial, &transitions, weights.clone(), |p, weight| p * weight);
    if steps
        .matrices
        .iter()
        .flatten()
        .flat_map(|row| &row.0)
        .any(|&entry| entry > 0.0 && entry < LEAST_ENTRY)
    {
        return None;
    }
    let reversed = Vec::from_iter(steps.matrices.iter().map(|matrix| {
        std::array::from_fn(|i| Line::from_fn(|j| matrix.get(j).map_or(0.0, |row| row.0[i])))
    }));
    let size = (STEPS_PER_TASK.max(4 * least) * pieces.len()).div_ceil(rows);

    let states = initial.len();
    let (pairs, visits) = (vec![vec![0.0; states]; states], vec![0.0; sensors.table.len()]);
    let mut total = Expectation {
        logs: Vec::new(),
        initial: vec![0.0; states],
        pairs,
        visits,
        guard_share: 0.0,
    };
    let add = |sums: Sums<N>| {
        total.logs.extend(sums.logs);
        total.guard_share += sums.guard_share;
        for (label, (weights, visits)) in
            weights.clone().zip(total.visits.chunks_exact_mut(sensors.pitch)).enumerate()
        {
            for j in 0..states {
                total.initial[j] += sums.firsts[label].0[j];
                visits[j] += sums.firsts[label].0[j];
                for (i, outer) in sums.outer[label][..states].iter().enumerate() {
                    total.pairs[i][j] += outer.0[j] * weights[j];
                    visits[j] += outer.0[j] * steps.matrices[label][i].0[j];
                }
            }
        }
        Ok(())
    };
    workers
        .fold(
            &Vec::from_iter(pieces.chunks(size)),
            |pieces| run(&steps, &reversed, pieces).ok_or(()),
            add,
        )
        .ok()?;
    (total.guard_share <= NEGLIGIBLE).then_some(total)
}

/// One over the overlap of two vectors, unless that is hopelessly small.
#[inline(always)]
fn inverse_overlap<S: Simd, const N: usize>(simd: S, a: Line<N>, b: Line<N>) -> Option<f64> {
    let overlap = a.times(simd, b).sum();
    (overlap >= GUARD / NEGLIGIBLE).then(|| 1.0 / overlap)
}

/// Keeps the vector, and takes it through the matrix.
#[inline(always)]
fn step<S: Simd, const N: usize>(
    simd: S,
    vector: &mut Line<N>,
    matrix: &Square<N>,
    kept: &mut Line<N>,
) {
    *kept = *vector;
    *vector = vector.through(simd, matrix);
}

#[pulp::with_simd(run = pulp::Arch::new())]
#[inline(always)]
fn run_with<'a, S: Simd, const N: usize>(
    simd: S,
    steps: &'a Steps<N>,
    reversed: &'a [Square<N>],
    pieces: &'a [Piece<'a>],
) -> Option<Sums<N>> {
    let labels = reversed.len();
    let mut sums = Sums {
        outer: vec![[Line::ZERO; N]; labels],
        firsts: vec![Line::ZERO; labels],
        logs: Vec::new(),
        guard_share: 0.0,
    };
    // For each block, the vectors before and after each step, and the backward one before them all.
    let longest = pieces.iter().map(|piece| piece.symbols.len()).max()?;
    let mut blocks = vec![[Line::ZERO; 2 * BLOCK + 1]; longest / BLOCK + 1];
    let ones = Line::from_fn(|j| f64::from(j < N));
    for Piece { symbols, count, .. } in pieces {
        let (first, rest) = (steps.firsts[symbols[0] as usize], &symbols[1..]);
        let (blocks, (whole, last)) =
            (&mut blocks[..=rest.len() / BLOCK], rest.as_chunks::<BLOCK>());
        let (mut forward, mut backward, mut exponent) = (first, ones, 0);
        for (t, &label) in last.iter().enumerate().rev() {
            step(
                simd,
                &mut backward,
                &reversed[label as usize],
                &mut blocks[whole.len()][BLOCK + t],
            );
        }
        blocks[whole.len()][2 * BLOCK] = backward;
        for (early, late) in (0..whole.len()).zip((0..whole.len()).rev()) {
            forward = forward.plus_multiple(simd, GUARD, ones);
            exponent += forward.rescale(simd);
            backward.rescale(simd);
            for (t, u) in (0..BLOCK).zip((0..BLOCK).rev()) {
                step(
                    simd,
                    &mut forward,
                    &steps.matrices[whole[early][t] as usize],
                    &mut blocks[early][t],
                );
                step(
                    simd,
                    &mut backward,
                    &reversed[whole[late][u] as usize],
                    &mut blocks[late][BLOCK + u],
                );
            }
            blocks[late][2 * BLOCK] = backward;
        }
        forward = forward.plus_multiple(simd, GUARD, ones);
        exponent += forward.rescale(simd);
        for (t, &label) in last.iter().enumerate() {
            step(simd, &mut forward, &steps.matrices[label as usize], &mut blocks[whole.len()][t]);
        }
        sums.logs.push(forward.log_total(exponent));
        backward.rescale(simd);
        let (factor, begun) = (
            count * inverse_overlap(simd, first, backward)?,
            &mut sums.firsts[symbols[0] as usize],
        );
        let mut factors = factor;
        *begun = begun.plus_multiple(simd, factor, first.times(simd, backward));
        for (block, labels) in blocks.iter().zip(rest.chunks(BLOCK)) {
            let factor = count * inverse_overlap(simd, block[0], block[2 * BLOCK])?;
            factors += factor;
            for ((&label, before), after) in labels.iter().zip(block).zip(&block[BLOCK..]) {
                let after = after.scaled(simd, factor);
                for (row, &before) in sums.outer[label as usize].iter_mut().zip(&before.0) {
                    *row = row.plus_multiple(simd, before, after);
                }
            }
        }
        sums.guard_share += factors * GUARD * N as f64;
    }
    Some(sums)
}
