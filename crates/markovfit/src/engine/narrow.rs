//! Scores and decodes with a small HMM of labels.
//!
//! A step of such a model costs less than its place in a plan or a batch would, so the traces are
//! read as they are. Scoring needs all numbers far from zero, so that nothing can underflow.

use pulp::Simd;

use super::arrivals::first_best;
use crate::traces::Encoded;
use crate::workers::Workers;
use crate::{Model, Observation, Path};

/// Each step's matrix must have all its entries above this, which `UNSCALED` steps cannot take below
/// the smallest float.
const LEAST_ENTRY: f64 = 1e-18;
const UNSCALED: usize = 16;
/// The traces that step together, so that their waits overlap.
const TOGETHER: usize = 4;
const STEPS_PER_TASK: usize = 1 << 17;
/// A longer trace is worth the threads that a plan would share it among.
const LONGEST: usize = 1 << 24;

fn is_suited(model: &Model, traces: &Encoded) -> bool {
    let rows = traces.traces.columns().rows();
    let is_plain =
        !traces.alphabet.has_extras && matches!(model.observation(), Observation::Emissions(_));
    is_plain && rows >= 4 * model.states() * model.labels().len() && rows / traces.len() <= LONGEST
}

/// Each entry's log-probability, if the model and the traces are of this sort.
pub(crate) fn score(model: &Model, traces: &Encoded, workers: &Workers) -> Option<Vec<f64>> {
    match model.states() {
        _ if !is_suited(model, traces) => None,
        ..=2 => Steps::<2>::new(model).score(model.states(), traces, workers),
        3..=4 => Steps::<4>::new(model).score(model.states(), traces, workers),
        5..=8 => Steps::<8>::new(model).score(model.states(), traces, workers),
        _ => None,
    }
}

/// Each entry's likeliest path, if the model and the traces are of this sort.
pub(crate) fn decode(model: &Model, traces: &Encoded, workers: &Workers) -> Option<Vec<Path>> {
    match model.states() {
        _ if !is_suited(model, traces) => None,
        ..=2 => Some(Steps::<2>::decode(model, traces, workers)),
        3 => Some(Steps::<3>::decode(model, traces, workers)),
        _ => None,
    }
}

/// The results of `work` on the labels of all entries, some at a time.
fn in_tasks<T: Send>(
    traces: &Encoded,
    workers: &Workers,
    work: impl Fn(&[&[u32]]) -> Vec<T> + Sync,
) -> Vec<T> {
    let size = (STEPS_PER_TASK * traces.len() / traces.traces.columns().rows())
        .max(1)
        .next_multiple_of(TOGETHER);
    let tasks = Vec::from_iter(
        (0..traces.len()).step_by(size).map(|first| first..traces.len().min(first + size)),
    );
    let parts = workers.map(&tasks, |entries| {
        work(&Vec::from_iter(entries.clone().map(|entry| traces.symbols(entry))))
    });
    parts.into_iter().flatten().collect()
}

/// By label, the weighed initial vector and the weighed transitions, padded with zeros.
struct Steps<const N: usize>(Vec<[f64; N]>, Vec<[[f64; N]; N]>);

/// A vector, and the power of two that has been taken out of it.
type Scaled<const N: usize> = ([f64; N], i64);

impl<const N: usize> Steps<N> {
    fn new(model: &Model) -> Self {
        Self::combined(model, |p, weight| p * weight)
    }

    fn combined(model: &Model, combine: impl Fn(f64, f64) -> f64) -> Self {
        let (emissions, transitions) =
            (model.emissions().transposed().dense_rows(), model.transitions().dense_rows());
        let weighed = |row: &[f64], weights: &[f64]| {
            std::array::from_fn(|j| {
                if j < row.len() { combine(row[j], weights[j]) } else { combine(0.0, 0.0) }
            })
        };
        let of_label = |weights: &Vec<f64>| {
            std::array::from_fn(|i| weighed(transitions.get(i).map_or(&[], |row| row), weights))
        };
        Self(
            emissions.iter().map(|weights| weighed(model.initial(), weights)).collect(),
            emissions.iter().map(of_label).collect(),
        )
    }

    fn score(&self, states: usize, traces: &Encoded, workers: &Workers) -> Option<Vec<f64>> {
        let mut entries =
            self.1.iter().flat_map(|matrix| &matrix[..states]).flat_map(|row| &row[..states]);
        let mut firsts = self.0.iter().map(|vector| vector.iter().sum::<f64>());
        (entries.all(|&entry| entry >= LEAST_ENTRY) && firsts.all(|sum| sum >= LEAST_ENTRY))
            .then(|| in_tasks(traces, workers, |labels| run(self, labels)))
    }

    fn decode(model: &Model, traces: &Encoded, workers: &Workers) -> Vec<Path> {
        let logs = Self::combined(model, |p, weight| p.ln() + weight.ln());
        in_tasks(traces, workers, |traces| {
            traces.iter().map(|labels| best_path(&logs, labels)).collect()
        })
    }

    /// Takes `K` vectors through equally many labels.
    #[inline(always)]
    fn advance<S: Simd, const K: usize>(&self, scaled: &mut [Scaled<N>; K], labels: [&[u32]; K]) {
        let mut vectors = scaled.map(|own| own.0);
        for first in (0..labels[0].len()).step_by(UNSCALED) {
            for (vector, (_, exponent)) in vectors.iter_mut().zip(&mut *scaled) {
                let bits = vector.iter().sum::<f64>().to_bits() >> 52;
                *exponent += bits as i64 - 1023;
                *vector = vector.map(|value| value * f64::from_bits((2046 - bits) << 52));
            }
            for step in first..labels[0].len().min(first + UNSCALED) {
                for (vector, labels) in vectors.iter_mut().zip(labels) {
                    let (matrix, before) = (&self.1[labels[step] as usize], *vector);
                    let mut after = matrix[0].map(|entry| before[0] * entry);
                    for i in 1..N {
                        for j in 0..N {
                            after[j] =
                                super::sensors::fused::<S>(before[i], matrix[i][j], after[j]);
                        }
                    }
                    *vector = after;
                }
            }
        }
        scaled.iter_mut().zip(vectors).for_each(|(own, vector)| own.0 = vector);
    }
}

#[pulp::with_simd(run = pulp::Arch::new())]
#[inline(always)]
fn run_with<'a, S: Simd, const N: usize>(
    _simd: S,
    steps: &'a Steps<N>,
    traces: &'a [&'a [u32]],
) -> Vec<f64> {
    let (mut order, mut logs) = (Vec::from_iter(0..traces.len()), vec![0.0; traces.len()]);
    order.sort_by_key(|&k| traces[k].len());
    for group in order.chunks(TOGETHER) {
        let own: [&[u32]; TOGETHER] = std::array::from_fn(|k| traces[group[k % group.len()]]);
        let (mut scaled, common) = (
            own.map(|labels| (steps.0[labels[0] as usize], 0)),
            if group.len() > 1 { own[0].len() } else { 1 },
        );
        steps.advance::<S, TOGETHER>(&mut scaled, own.map(|labels| &labels[1..common]));
        for ((&k, labels), scaled) in group.iter().zip(own).zip(&mut scaled) {
            steps.advance::<S, 1>(std::array::from_mut(scaled), [&labels[common..]]);
            logs[k] = scaled.0.iter().sum::<f64>().ln() + scaled.1 as f64 * std::f64::consts::LN_2;
        }
    }
    logs
}

#[pulp::with_simd(best_path = pulp::Arch::new())]
#[inline(always)]
fn best_path_with<'a, S: Simd, const N: usize>(
    _simd: S,
    logs: &'a Steps<N>,
    labels: &'a [u32],
) -> Path {
    // Until the way back, a step holds the best source of each state, in two bits.
    let (mut states, mut best) = (vec![0u32; labels.len()], logs.0[labels[0] as usize]);
    for (sources, &label) in states.iter_mut().zip(&labels[1..]) {
        let (matrix, before) = (&logs.1[label as usize], best);
        for j in 0..N {
            let mut source = 0;
            best[j] = before[0] + matrix[0][j];
            for i in 1..N {
                let sum = before[i] + matrix[i][j];
                source = source.max(u32::from(sum > best[j]) * i as u32);
                best[j] = if sum > best[j] { sum } else { best[j] };
            }
            *sources |= source << (2 * j);
        }
    }
    let (last, log_probability) = first_best(best.into_iter().enumerate());
    let mut state = last as u32;
    states[labels.len() - 1] = state;
    for own in states.iter_mut().rev().skip(1) {
        state = *own >> (2 * state) & 3;
        *own = state;
    }
    states.truncate(if log_probability.is_finite() { labels.len() } else { 0 });
    Path { states, log_probability }
}
