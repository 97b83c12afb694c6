//! The forward pass alone, for a model whose numbers are all too far from zero to underflow.

use pulp::Simd;

use super::{Line, Steps, in_tasks};
use crate::Model;
use crate::traces::Encoded;
use crate::workers::Workers;

/// `UNSCALED` steps by entries above this stay above the smallest float.
pub(super) const LEAST_ENTRY: f64 = 1e-18;
const UNSCALED: usize = 16;
/// The traces that step together, so that their waits overlap.
const TOGETHER: usize = 4;

/// A vector, and the power of two that has been taken out of it.
type Scaled<const N: usize> = (Line<N>, i64);

pub(super) fn score<const N: usize>(
    model: &Model,
    traces: &Encoded,
    workers: &Workers,
) -> Option<Vec<f64>> {
    let (steps, states) = (Steps::<N>::of_model(model, |p, weight| p * weight), model.states());
    let mut entries =
        steps.matrices.iter().flat_map(|matrix| &matrix[..states]).flat_map(|row| &row.0[..states]);
    let mut firsts = steps.firsts.iter().map(|vector| vector.sum());
    (entries.all(|&entry| entry >= LEAST_ENTRY) && firsts.all(|sum| sum >= LEAST_ENTRY))
        .then(|| in_tasks(traces, workers, |labels| run(&steps, labels)))
}

/// Takes `K` vectors through equally many labels.
#[inline(always)]
fn advance<S: Simd, const N: usize, const K: usize>(
    simd: S,
    steps: &Steps<N>,
    scaled: &mut [Scaled<N>; K],
    labels: [&[u32]; K],
) {
    let mut vectors = scaled.map(|own| own.0);
    for first in (0..labels[0].len()).step_by(UNSCALED) {
        for (vector, (_, exponent)) in vectors.iter_mut().zip(&mut *scaled) {
            *exponent += vector.rescale(simd);
        }
        for step in first..labels[0].len().min(first + UNSCALED) {
            for (vector, labels) in vectors.iter_mut().zip(labels) {
                *vector = vector.through(simd, &steps.matrices[labels[step] as usize]);
            }
        }
    }
    scaled.iter_mut().zip(vectors).for_each(|(own, vector)| own.0 = vector);
}

#[pulp::with_simd(run = pulp::Arch::new())]
#[inline(always)]
fn run_with<'a, S: Simd, const N: usize>(
    simd: S,
    steps: &'a Steps<N>,
    traces: &'a [&'a [u32]],
) -> Vec<f64> {
    let (mut order, mut logs) = (Vec::from_iter(0..traces.len()), vec![0.0; traces.len()]);
    order.sort_by_key(|&k| traces[k].len());
    for group in order.chunks(TOGETHER) {
        let own: [&[u32]; TOGETHER] = std::array::from_fn(|k| traces[group[k % group.len()]]);
        let mut scaled = own.map(|labels| (steps.firsts[labels[0] as usize], 0));
        let common = if group.len() > 1 { own[0].len() } else { 1 };
        advance(simd, steps, &mut scaled, own.map(|labels| &labels[1..common]));
        for ((&k, labels), scaled) in group.iter().zip(own).zip(&mut scaled) {
            advance(simd, steps, std::array::from_mut(scaled), [&labels[common..]]);
            logs[k] = scaled.0.log_total(scaled.1);
        }
    }
    logs
}
