//! The Viterbi algorithm, in logarithms.

use pulp::Simd;

use super::{Line, Square, Steps, in_tasks};
use crate::engine::arrivals::first_best;
use crate::traces::Encoded;
use crate::workers::Workers;
use crate::{Model, Path};

pub(super) fn decode<const N: usize>(
    model: &Model,
    traces: &Encoded,
    workers: &Workers,
) -> Option<Vec<Path>> {
    let logs = Steps::<N>::of_model(model, |p, weight| p.ln() + weight.ln());
    Some(in_tasks(traces, workers, |traces| run(&logs, traces)))
}

/// The traces that step together, so that their waits overlap.
const TOGETHER: usize = 2;

#[pulp::with_simd(run = pulp::Arch::new())]
#[inline(always)]
fn run_with<'a, S: Simd, const N: usize>(
    simd: S,
    logs: &'a Steps<N>,
    traces: &'a [&'a [u32]],
) -> Vec<Path> {
    // A step holds its label, then the best source of each state in four bits, and at last its state.
    let mut paths = Vec::from_iter(
        traces.iter().map(|labels| Path { states: labels.to_vec(), log_probability: 0.0 }),
    );
    let mut order = Vec::from_iter(&mut paths);
    order.sort_by_key(|path| path.states.len());
    for group in order.chunks_mut(TOGETHER) {
        let mut best: [_; TOGETHER] =
            std::array::from_fn(|k| logs.firsts[group[k % group.len()].states[0] as usize]);
        let mut common = 1;
        if let ([a, b], [own, other]) = (&mut *group, &mut best) {
            common = a.states.len();
            for (a, b) in a.states[1..].iter_mut().zip(&mut b.states[1..]) {
                *a = step(simd, own, &logs.matrices[*a as usize]);
                *b = step(simd, other, &logs.matrices[*b as usize]);
            }
        }
        for (path, mut best) in group.iter_mut().zip(best) {
            for own in &mut path.states[common..] {
                *own = step(simd, &mut best, &logs.matrices[*own as usize]);
            }
            trace_back(path, best);
        }
    }
    paths
}

/// Turns the results of [`step`], which the path holds for states, into the states.
#[inline(always)]
pub(super) fn trace_back<const N: usize>(path: &mut Path, best: Line<N>) {
    let (last, log_probability) = first_best(best.0.into_iter().take(N).enumerate());
    let mut state = last as u32;
    for own in path.states.iter_mut().rev() {
        state = std::mem::replace(own, state) >> (4 * state) & 7;
    }
    path.states.truncate(if log_probability.is_finite() { usize::MAX } else { 0 });
    path.log_probability = log_probability;
}

/// Takes the vector one step on, and gives each state's best source in four bits.
#[inline(always)]
pub(super) fn step<S: Simd, const N: usize>(
    simd: S,
    best: &mut Line<N>,
    matrix: &Square<N>,
) -> u32 {
    let (before, mut sources) = (best.0, Line::<N>::ZERO);
    *best = matrix[0].shifted(simd, before[0]);
    for i in 1..N {
        let via = matrix[i].shifted(simd, before[i]);
        sources = Line::from_parts::<S>(
            #[inline(always)]
            |k| {
                let is_better = simd.greater_than_f64s(via.part::<S>(k), best.part::<S>(k));
                simd.select_f64s(is_better, simd.splat_f64s(i as f64), sources.part::<S>(k))
            },
        );
        *best = Line::from_parts::<S>(
            #[inline(always)]
            |k| simd.max_f64s(via.part::<S>(k), best.part::<S>(k)),
        );
    }
    let places = Line::from_fn(|j| f64::from(1u32 << (4 * j)));
    // Past 2^52 the last bits of a float are those of a whole number.
    (sources.times(simd, places).sum() + (1u64 << 52) as f64).to_bits() as u32
}
