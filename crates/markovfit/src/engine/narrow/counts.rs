//! The E-step. The two passes step side by side, so that their waits overlap.
//!
//! The [guard](crate::engine::algebra) is added once for each block of steps. Its share of the
//! posterior is at most the guard over the overlap of the two vectors there.

use pulp::Simd;

use super::{Chain, Line, Square, with_width};
use crate::engine::algebra::{GUARD, NEGLIGIBLE};
use crate::engine::arrays::{Buffer, zeros};
use crate::engine::plan::{Piece, Plan};
use crate::engine::sensors::{Evidence, Sensors};
use crate::workers::Workers;

/// The steps between rescalings.
const BLOCK: usize = 8;
const STEPS_PER_TASK: usize = 1 << 13;
/// A piece longer than the first is cut into chunks for the sake of threads, unless there are many
/// like it; one longer than the second for the sake of memory.
const LONGEST: (usize, usize) = (1 << 16, 1 << 18);

/// Each piece's log-probability, and the expected counts.
pub(in crate::engine) struct Expectation {
    pub logs: Vec<f64>,
    pub initial: [f64; 8],
    /// By source and target, yet to be multiplied by the transitions.
    pub pairs: [[f64; 8]; 8],
    pub evidence: Evidence,
    pub guard_share: f64,
}

impl Expectation {
    fn new(sensors: &Sensors) -> Self {
        let (logs, initial, pairs, guard_share) = Default::default();
        Self { logs, initial, pairs, evidence: sensors.no_evidence(), guard_share }
    }

    fn add(&mut self, mut other: Self) {
        let sums = self.initial.iter_mut().chain(self.pairs.as_flattened_mut());
        sums.zip(other.initial.iter().chain(other.pairs.as_flattened()))
            .for_each(|(sum, part)| *sum += part);
        self.logs.extend(other.logs);
        self.evidence.add(&mut other.evidence);
        self.guard_share += other.guard_share;
    }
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
    let has_weights = layout.alphabet.is_by_row() || !sensors.table.is_empty();
    (layout.link_count() == 1 && !layout.has_cuts() && has_weights).then(|| {
        with_width!(initial.len(), in_width(initial, transitions, sensors, plan, workers))
    })?
}

fn in_width<const N: usize>(
    initial: &[f64],
    transitions: impl FnOnce() -> Vec<Vec<f64>>,
    sensors: &Sensors,
    plan: &Plan,
    workers: &Workers,
) -> Option<Expectation> {
    let pieces = &plan.pieces.list;
    let rows: usize = pieces.iter().map(|piece| piece.symbols.len()).sum();
    // Batches of many traces fill the widest registers as well.
    let suits_batches = (N > 4 && pieces.len() > 2 * N * N) || 2 * plan.nodes() < rows;
    if suits_batches || plan.pieces.longest() > (rows / 16).clamp(LONGEST.0, LONGEST.1) {
        return None;
    }
    let chain = Chain::<N>::new(initial, &transitions(), sensors);
    let size = (STEPS_PER_TASK.max(sensors.table.len()) * pieces.len()).div_ceil(rows);
    let mut total = Expectation::new(sensors);
    let add = |part| {
        total.add(part);
        Ok(())
    };
    workers
        .fold(&Vec::from_iter(pieces.chunks(size)), |pieces| run(&chain, pieces).ok_or(()), add)
        .ok()?;
    (total.guard_share <= NEGLIGIBLE).then_some(total)
}

/// The vectors before each of a block's steps, and after the last.
#[derive(Clone, Copy)]
struct Block<const N: usize> {
    forward: [Line<N>; BLOCK + 1],
    backward: [Line<N>; BLOCK + 1],
}

#[pulp::with_simd(run = pulp::Arch::new())]
#[inline(always)]
fn run_with<'a, S: Simd, const N: usize>(
    simd: S,
    chain: &'a Chain<'a, N>,
    pieces: &'a [Piece<'a>],
) -> Option<Expectation> {
    let (sensors, longest) = (chain.sensors, pieces.iter().map(|piece| piece.symbols.len()).max()?);
    let (mut sums, empty) = (Expectation::new(sensors), [Line::ZERO; BLOCK + 1]);
    let mut blocks = vec![Block { forward: empty, backward: empty }; longest / BLOCK + 1];
    // Where each row is a symbol, a piece gets a table of its own.
    let own_rows = if sensors.alphabet().is_by_row() { longest } else { 0 };
    let [mut weights, mut visits]: [Buffer; 2] = [8 * own_rows; 2].map(zeros);
    let (numbers, mut shifts) = (Vec::from_iter(0..own_rows as u32), vec![0.0; own_rows]);
    for &Piece { symbols, count, .. } in pieces {
        let (table, picks, shift) = if own_rows > 0 {
            sensors.write_weights(symbols, &chain.mask.0, &mut weights, 8, &mut shifts);
            visits[..8 * symbols.len()].fill(0.0);
            (&weights, &numbers[..symbols.len()], shifts[..symbols.len()].iter().sum())
        } else {
            (&sensors.table, symbols, 0.0)
        };
        let (table, blocks) = (table.as_chunks().0, &mut blocks[..=(picks.len() - 1) / BLOCK]);
        sums.logs.push(shift + sweep(simd, chain, table, picks, blocks));
        let by_pick = if own_rows > 0 { &mut visits } else { &mut sums.evidence.visits };
        let counts = (&mut sums.initial, &mut sums.pairs, by_pick.as_chunks_mut().0);
        sums.guard_share += tally(simd, chain, (table, picks, count), blocks, counts)?;
        if own_rows > 0 {
            sensors.count_rows(symbols, &visits, 8, &mut sums.evidence);
            for (&symbol, row) in
                symbols.iter().zip(visits.chunks(8)).filter(|_| !sensors.table.is_empty())
            {
                sensors.count_tag(symbol, row.iter().copied(), &mut sums.evidence);
            }
        }
    }
    Some(sums)
}

/// Fills the blocks, of which the last is not whole. Gives the log-probability.
#[inline(always)]
fn sweep<S: Simd, const N: usize>(
    simd: S,
    chain: &Chain<N>,
    table: &[[f64; 8]],
    picks: &[u32],
    blocks: &mut [Block<N>],
) -> f64 {
    let weights = |pick: u32| Line(table[pick as usize]);
    let (whole, last) = picks[1..].as_chunks::<BLOCK>();
    let (mut forward, mut backward, mut exponent) =
        (chain.initial.times(simd, weights(picks[0])), chain.mask, 0);
    blocks[whole.len()].backward[last.len()] = backward;
    for (t, &pick) in last.iter().enumerate().rev() {
        backward = backward.times(simd, weights(pick)).through(simd, &chain.backwards);
        blocks[whole.len()].backward[t] = backward;
    }
    for (early, late) in (0..whole.len()).zip((0..whole.len()).rev()) {
        forward = forward.plus_multiple(simd, GUARD, chain.mask);
        exponent += forward.rescale(simd);
        backward.rescale(simd);
        (blocks[early].forward[0], blocks[late].backward[BLOCK]) = (forward, backward);
        for (t, u) in (0..BLOCK).zip((0..BLOCK).rev()) {
            forward = forward.through(simd, &chain.forwards).times(simd, weights(whole[early][t]));
            backward =
                backward.times(simd, weights(whole[late][u])).through(simd, &chain.backwards);
            (blocks[early].forward[t + 1], blocks[late].backward[u]) = (forward, backward);
        }
    }
    forward = forward.plus_multiple(simd, GUARD, chain.mask);
    exponent += forward.rescale(simd);
    blocks[whole.len()].forward[0] = forward;
    for (t, &pick) in last.iter().enumerate() {
        forward = forward.through(simd, &chain.forwards).times(simd, weights(pick));
        blocks[whole.len()].forward[t + 1] = forward;
    }
    forward.log_total(exponent)
}

/// The starts, the pairs, and the visits by row of the table.
type Counts<'a> = (&'a mut [f64; 8], &'a mut [[f64; 8]; 8], &'a mut [[f64; 8]]);

/// Adds a piece's counts. Gives the guard's share, unless that is far too large.
#[inline(always)]
fn tally<S: Simd, const N: usize>(
    simd: S,
    chain: &Chain<N>,
    (table, picks, count): (&[[f64; 8]], &[u32], f64),
    blocks: &[Block<N>],
    (starts, pairs, visits): Counts,
) -> Option<f64> {
    let mut backward = blocks[0].backward[0];
    backward.rescale(simd);
    let first = chain.initial.times(simd, Line(table[picks[0] as usize])).times(simd, backward);
    let mut factors = count * inverse(first.sum())?;
    for sums in [starts, &mut visits[picks[0] as usize]] {
        Line(*sums).plus_multiple(simd, factors, first).store::<S>(sums);
    }
    let mut outer: Square<N> = std::array::from_fn(|i| Line(pairs[i]));
    for (Block { forward, backward }, picks) in blocks.iter().zip(picks[1..].chunks(BLOCK)) {
        let factor = count * inverse(forward[0].times(simd, backward[0]).sum())?;
        factors += factor;
        for (t, &pick) in picks.iter().enumerate() {
            let (after, sums) = (backward[t + 1].scaled(simd, factor), &mut visits[pick as usize]);
            Line(*sums).plus(simd, forward[t + 1].times(simd, after)).store::<S>(sums);
            let after = after.times(simd, Line(table[pick as usize]));
            for (row, &before) in outer.iter_mut().zip(&forward[t].0) {
                *row = row.plus_multiple(simd, before, after);
            }
        }
    }
    outer.iter().zip(pairs).for_each(|(row, sums)| row.store::<S>(sums));
    Some(factors * GUARD * N as f64)
}

#[inline(always)]
fn inverse(overlap: f64) -> Option<f64> {
    (overlap >= GUARD / NEGLIGIBLE).then(|| 1.0 / overlap)
}
