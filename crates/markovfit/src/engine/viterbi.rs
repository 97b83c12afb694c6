//! The likeliest sequence of states, by the forward pass in max-product arithmetic on logarithms.

use std::borrow::Cow;

use markovfit_dd::Full;

use super::layout::{Layout, Link};
use super::per_node::{PerNode, Vectors};
use super::plan::{Direction, Source};
use super::wide::Tropical;
use crate::traces::Encoded;
use crate::workers::{Pool, Workers};
use crate::{Matrix, Model, Path};

/// The numbers of a trace's vectors that are kept at once. Earlier ones are computed again.
const KEPT_VALUES: usize = 1 << 22;
/// The steps that a thread takes on at a time.
const STEPS_PER_TASK: usize = 1 << 14;

/// For each state, the log-probability of the best path that ends there.
pub(super) trait Trellis: Sync {
    type Vector: Clone + Default + Send;

    /// Computes a step's vector from the one before, or from the initial distribution.
    fn advance(
        &self,
        before: Option<(&Self::Vector, Link)>,
        symbol: u32,
        out: &mut Self::Vector,
    ) -> Result<(), Full>;
    /// The vector over its class, perhaps with padding after that.
    fn logs<'v>(&self, vector: &'v Self::Vector, class: u32) -> Cow<'v, [f64]>;
}

impl<V: Vectors<Number = Tropical>> Trellis for PerNode<V> {
    type Vector = Option<V::Vector>;

    fn advance(
        &self,
        before: Option<(&Self::Vector, Link)>,
        symbol: u32,
        out: &mut Self::Vector,
    ) -> Result<(), Full> {
        let arriving = match before {
            Some((Some(vector), link)) => self.0.step(vector, link, Direction::Forward)?,
            _ => self.0.source(Source::Initial, self.0.layout().class_of(symbol))?,
        };
        let (weighed, shift) = self.weighed(&arriving, symbol, 0.0)?;
        *out = Some(self.0.scale(&weighed, Tropical(shift))?);
        Ok(())
    }

    fn logs<'v>(&self, vector: &'v Self::Vector, class: u32) -> Cow<'v, [f64]> {
        vector.iter().flat_map(|vector| self.0.values(vector, class)).map(|log| log.0).collect()
    }
}

struct Decoder<'a, T> {
    trellis: &'a T,
    layout: &'a Layout,
    /// For each position and action, the logs of the transitions into it, by position.
    arrivals: Matrix,
}

/// Each entry's likeliest path.
pub(super) fn decode<T: Trellis>(
    trellis: &T,
    model: &Model,
    layout: &Layout,
    traces: &Encoded,
    workers: &Workers,
) -> Result<Vec<Path>, Full> {
    let (jumps, actions) = (model.jump_probabilities(), layout.actions);
    let mut arrivals = Matrix::from_visits(layout.len() * actions, layout.len(), |entries| {
        for (row, to, p) in jumps.entries() {
            entries.add(
                layout.position(to) as usize * actions + row % actions,
                layout.position((row / actions) as u32),
                p,
            );
        }
    });
    (0..arrivals.rows())
        .for_each(|row| arrivals.row_values_mut(row).iter_mut().for_each(|p| *p = p.ln()));
    let (decoder, scratch) = (Decoder { trellis, layout, arrivals }, Pool::default());

    let (entries, mean_length) =
        (Vec::from_iter(0..traces.len()), traces.traces.columns().rows() / traces.len());
    let tasks = Vec::from_iter(entries.chunks(STEPS_PER_TASK.div_ceil(mean_length)));
    let paths = workers.try_map(&tasks, |entries| {
        scratch.with(|vectors| {
            entries
                .iter()
                .map(|&entry| decoder.path(traces.symbols(entry), vectors))
                .collect::<Result<Vec<_>, _>>()
        })
    })?;
    Ok(paths.into_iter().flatten().collect())
}

/// The first of the largest values.
fn best(candidates: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    candidates.fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

impl<T: Trellis> Decoder<'_, T> {
    fn path(&self, symbols: &[u32], vectors: &mut Vec<T::Vector>) -> Result<Path, Full> {
        let (layout, length) = (self.layout, symbols.len());
        let span = (KEPT_VALUES / layout.widest().max(8)).max(length.isqrt());
        vectors.resize(vectors.len().max(span.min(length)), T::Vector::default());
        // Fills the vectors of the segment from step `first`, given the vector before it.
        let fill = |vectors: &mut [T::Vector], first: usize, before: Option<&T::Vector>| {
            for step in first..length.min(first + span) {
                let (done, rest) = vectors.split_at_mut(step - first);
                let before = done
                    .last()
                    .or(before)
                    .map(|vector| (vector, layout.link(symbols[step - 1], symbols[step])));
                self.trellis.advance(before, symbols[step], &mut rest[0])?;
            }
            Ok(())
        };
        let mut checkpoints = Vec::new();
        for first in (0..length).step_by(span) {
            checkpoints.extend((first > 0).then(|| vectors[span - 1].clone()));
            fill(vectors, first, checkpoints.last())?;
        }

        let mut path = Path { states: vec![0; length], log_probability: 0.0 };
        let mut position = 0;
        for step in (0..length).rev() {
            if step % span == span - 1 && step + 1 < length {
                checkpoints.pop();
                fill(vectors, step + 1 - span, checkpoints.last())?;
            }
            let class = layout.class_of(symbols[step]);
            let (logs, own) =
                (self.trellis.logs(&vectors[step % span], class), layout.range(class));
            if step + 1 == length {
                (position, path.log_probability) = best(own.zip(logs.iter().copied()));
                if path.log_probability == f64::NEG_INFINITY {
                    return Ok(Path { states: Vec::new(), ..path });
                }
            } else {
                let row = self.arrivals.row(
                    position * layout.actions
                        + layout.link(symbols[step], symbols[step + 1]).action as usize,
                );
                let skipped = if own.start == 0 {
                    0
                } else {
                    row.columns.partition_point(|&from| (from as usize) < own.start)
                };
                let sources = row
                    .iter()
                    .skip(skipped)
                    .map(|(from, log)| (from as usize, log))
                    .take_while(|source| source.0 < own.end);
                position = best(sources.map(|(from, log)| (from, logs[from - own.start] + log))).0;
            }
            path.states[step] = layout.state(position).expect("a vacant position is impossible");
        }
        Ok(path)
    }
}
