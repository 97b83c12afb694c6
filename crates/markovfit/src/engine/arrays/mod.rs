//! The explicit and hybrid engines, which keep vectors and counts in arrays and differ in the
//! matrix that they multiply by.

mod batched;
mod blocks;
mod exact;
mod hybrid;
mod kernels;
mod weighing;

use std::sync::OnceLock;

use markovfit_dd::Full;

use super::expectation::{self, Lane, Stop};
use super::layout::Layout;
use super::passes::Stores;
use super::per_node::PerNode;
use super::plan::Plan;
use super::{Backend, NodeCounts};
use crate::workers::{Pool, Workers};
use crate::{Matrix, Model, Observation};
use blocks::{Blocks, Buffer, zeros};
use hybrid::BlockDiagrams;
use kernels::{LINE, padded};

/// A model's numbers, arranged for the kernels.
struct Parameters {
    layout: Layout,
    /// By position.
    initial: Vec<f64>,
    blocks: Blocks,
    /// The hybrid engine's matrix, which then does all the products.
    diagrams: Option<BlockDiagrams>,
    /// An HMM's weights: a padded row per label, then one of ones for the blank. Empty for a chain.
    weights: Buffer,
    /// Ones and then a line of zeros, so that each class's mask is a slice.
    masks: Vec<f64>,
    least_transition: OnceLock<f64>,
    spare_counts: Pool<Counts>,
}

/// Expected counts, laid out like the parameters that they update.
struct Counts {
    initial: Vec<f64>,
    /// The fast algebra leaves these to be multiplied by the matrix, once, at the end.
    transitions: Buffer,
    visits: Buffer,
}

impl Counts {
    fn parts(&mut self) -> [&mut [f64]; 3] {
        [&mut self.initial, &mut self.transitions, &mut self.visits]
    }
}

impl Parameters {
    fn new(model: &Model, layout: Layout, hybrid: bool) -> Result<Self, Full> {
        let blocks = Blocks::new(model.transitions(), &layout);
        let pitch = padded(layout.widest());
        let mut weights = zeros(0);
        if let Observation::Emissions(emissions) = model.observation() {
            weights = zeros((emissions.columns() + 1) * pitch);
            emissions
                .entries()
                .for_each(|(state, label, p)| weights[label as usize * pitch + state] = p);
            weights[emissions.columns() * pitch..][..model.states()].fill(1.0);
        }
        Ok(Self {
            initial: layout.arrange(model.initial()),
            diagrams: hybrid.then(|| BlockDiagrams::new(&blocks, layout.widest())).transpose()?,
            masks: [vec![1.0; layout.widest()], vec![0.0; LINE]].concat(),
            blocks,
            weights,
            layout,
            least_transition: OnceLock::new(),
            spare_counts: Pool::default(),
        })
    }

    /// The distance between the rows of `weights`.
    fn pitch(&self) -> usize {
        padded(self.layout.widest())
    }

    fn zero_counts(&self) -> Counts {
        let Some(mut counts) = self.spare_counts.take() else {
            let (transitions, visits) =
                (zeros(self.blocks.values.len()), zeros(self.weights.len()));
            return Counts { initial: vec![0.0; self.initial.len()], transitions, visits };
        };
        counts.parts().into_iter().for_each(|part| part.fill(0.0));
        counts
    }

    fn merge_counts(&self, total: &mut Counts, mut part: Counts) {
        for (sums, counts) in total.parts().into_iter().zip(part.parts()) {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += *count);
        }
        self.spare_counts.give(part);
    }

    fn maximise(&mut self, counts: expectation::Counts<Counts, Counts>) -> Result<(), Full> {
        let expectation::Counts { fast: mut counts, noise, exact } = counts;
        weighing::finish_counts(&mut counts.transitions, &self.blocks.values, noise);
        let others = counts.initial.iter_mut().chain(counts.visits.iter_mut());
        others.filter(|count| **count <= noise).for_each(|count| *count = 0.0);
        if let Some(exact) = exact {
            self.merge_counts(&mut counts, exact);
        }

        let traces: f64 = counts.initial.iter().sum();
        self.initial.iter_mut().zip(&counts.initial).for_each(|(p, count)| *p = count / traces);
        self.blocks.set_from_counts(&counts.transitions);
        let pitch = self.pitch();
        let by_label = &counts.visits[..counts.visits.len().saturating_sub(pitch)];
        let mut totals = vec![0.0; pitch];
        for visits in by_label.chunks_exact(pitch) {
            totals.iter_mut().zip(visits).for_each(|(total, count)| *total += count);
        }
        for (weights, visits) in
            self.weights.chunks_exact_mut(pitch).zip(by_label.chunks_exact(pitch))
        {
            for ((weight, count), total) in weights.iter_mut().zip(visits).zip(&totals) {
                if *total > 0.0 {
                    *weight = count / total;
                }
            }
        }

        self.spare_counts.give(counts);
        self.least_transition.take();
        self.diagrams.as_mut().map_or(Ok(()), |diagrams| diagrams.rebuild(&self.blocks))
    }
}

pub(super) struct Arrays {
    parameters: Parameters,
    stores: Pool<Stores<batched::Store>>,
    counts: Option<expectation::Counts<Counts, Counts>>,
}

impl Arrays {
    pub fn new(model: &Model, layout: Layout, hybrid: bool) -> Result<Self, Full> {
        Ok(Self {
            parameters: Parameters::new(model, layout, hybrid)?,
            stores: Pool::default(),
            counts: None,
        })
    }
}

impl Backend for Arrays {
    fn evaluate(
        &mut self,
        plan: &Plan,
        workers: &Workers,
        counting: bool,
    ) -> Result<Vec<f64>, Stop> {
        let lane =
            Lane { algebra: &self.parameters, stores: &self.stores, plan, workers, counting };
        let logs;
        (logs, self.counts) = lane.run(|| Ok(PerNode(exact::WideVectors(&self.parameters))))?;
        Ok(logs)
    }

    fn maximise(&mut self) -> Result<(), Full> {
        self.parameters.maximise(self.counts.take().expect("an E-step came first"))
    }

    fn model(&self, start: &Model) -> Model {
        let Parameters { layout, initial, blocks, weights, .. } = &self.parameters;
        let (states, labels, pitch) =
            (start.states(), start.labels().len(), self.parameters.pitch());
        let emissions = (!weights.is_empty()).then(|| {
            Matrix::from_fn(states, labels, |state, label| weights[label * pitch + state])
        });
        start.with_numbers(layout.restore(initial), blocks.to_matrix(layout, states), emissions)
    }

    fn nodes(&self) -> Option<NodeCounts> {
        self.parameters.diagrams.as_ref().map(BlockDiagrams::nodes)
    }
}
