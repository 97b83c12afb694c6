//! Scoring and decoding rows of numbers, whose densities are computed a block at a time.

use pulp::Simd;

use super::paths::{step, trace_back};
use super::scores::LEAST_ENTRY;
use super::{Chain, Line, in_tasks};
use crate::engine::Weights;
use crate::engine::arrays::zeros;
use crate::traces::Encoded;
use crate::workers::Workers;
use crate::{Model, Path};

/// The rows in a block, whose densities stay in the fastest cache.
const BLOCK: usize = 128;
/// The steps between rescalings. Each costs at most a factor of [`LEAST_ENTRY`], as one weight is 1.
const UNSCALED: usize = 8;
/// Beside a first step that is likelier than this, the densities that underflow are nothing.
const LEAST_START: f64 = 1e-100;

/// Declines unless every state leads to every other, so that none is lost for long.
pub(super) fn score<const N: usize>(
    model: &Model,
    traces: &Encoded,
    workers: &Workers,
) -> Option<Vec<f64>> {
    let transitions = model.transitions().dense_rows();
    if transitions.iter().flatten().any(|&entry| entry < LEAST_ENTRY) {
        return None;
    }
    let Weights(sensors) = Weights::new(model, traces).ok()?;
    let chain = Chain::<N>::new(model.initial(), &transitions, &sensors);
    let logs = in_tasks(traces, workers, |traces| scores(&chain, traces));
    logs.iter().all(|log| log.is_finite()).then_some(logs)
}

/// Reads each trace from both ends, so that the waits of two vectors overlap.
#[pulp::with_simd(scores = pulp::Arch::new())]
#[inline(always)]
fn scores_with<'a, S: Simd, const N: usize>(
    simd: S,
    chain: &'a Chain<'a, N>,
    traces: &'a [&'a [u32]],
) -> Vec<f64> {
    let (mut weights, mut shifts) = (zeros(8 * (BLOCK + 2)), [0.0; BLOCK + 2]);
    let (mut symbols, mut logs) = (Vec::with_capacity(BLOCK + 2), Vec::with_capacity(traces.len()));
    for &trace in traces {
        let (mut forward, mut backward, mut exponent, mut log) =
            (chain.initial, chain.mask, 0, 0.0);
        // One or two rows go first, so that the others pair up.
        let (mut lead, mut rest) = trace.split_at(2 - trace.len() % 2);
        while lead.len() + rest.len() > 0 {
            let pairs = rest.len().min(BLOCK) / 2;
            symbols.clear();
            for part in [lead, &rest[..pairs], &rest[rest.len() - pairs..]] {
                symbols.extend_from_slice(part);
            }
            chain.sensors.write_weights(&symbols, &chain.mask.0, &mut weights, 8, &mut shifts);
            log += shifts[..symbols.len()].iter().sum::<f64>();
            let (first, rows) = weights.as_chunks().0[..symbols.len()].split_at(lead.len());
            if let [first, second @ ..] = first {
                forward = forward.times(simd, Line(*first));
                log += if forward.sum() < LEAST_START { f64::NEG_INFINITY } else { 0.0 };
                for &row in second {
                    forward = forward.through(simd, &chain.forwards).times(simd, Line(row));
                }
            }
            let (early, late) = rows.split_at(pairs);
            for (early, late) in early.chunks(UNSCALED).zip(late.rchunks(UNSCALED)) {
                exponent += forward.rescale(simd) + backward.rescale(simd);
                for (&early, &late) in early.iter().zip(late.iter().rev()) {
                    forward = forward.through(simd, &chain.forwards).times(simd, Line(early));
                    backward = backward.times(simd, Line(late)).through(simd, &chain.backwards);
                }
            }
            (lead, rest) = (&[], &rest[pairs..rest.len() - pairs]);
        }
        exponent += forward.rescale(simd);
        logs.push(log + forward.times(simd, backward).log_total(exponent));
    }
    logs
}

pub(super) fn decode<const N: usize>(
    model: &Model,
    traces: &Encoded,
    workers: &Workers,
) -> Option<Vec<Path>> {
    let Weights(sensors) = Weights::new(model, traces).ok()?;
    let mut logs = Chain::<N>::new(model.initial(), &model.transitions().dense_rows(), &sensors);
    for line in logs.forwards.iter_mut().chain([&mut logs.initial]) {
        line.0 = line.0.map(f64::ln);
    }
    Some(in_tasks(traces, workers, |traces| paths(&logs, traces)))
}

#[pulp::with_simd(paths = pulp::Arch::new())]
#[inline(always)]
fn paths_with<'a, S: Simd, const N: usize>(
    simd: S,
    logs: &'a Chain<'a, N>,
    traces: &'a [&'a [u32]],
) -> Vec<Path> {
    let (mut densities, mut paths) = (zeros(8 * BLOCK), Vec::with_capacity(traces.len()));
    for &trace in traces {
        let (mut path, mut best) =
            (Path { states: vec![0; trace.len()], log_probability: 0.0 }, logs.initial);
        let mut is_first = true;
        for (symbols, sources) in trace.chunks(BLOCK).zip(path.states.chunks_mut(BLOCK)) {
            densities[..8 * symbols.len()].fill(0.0);
            logs.sensors.add_log_densities(symbols, &mut densities, 8);
            for (sources, &row) in sources.iter_mut().zip(densities.as_chunks().0) {
                if !std::mem::take(&mut is_first) {
                    *sources = step(simd, &mut best, &logs.forwards);
                }
                best = best.plus(simd, Line(row));
            }
        }
        trace_back(&mut path, best);
        paths.push(path);
    }
    paths
}
