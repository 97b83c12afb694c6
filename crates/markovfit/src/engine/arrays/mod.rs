//! The explicit and hybrid engines, which keep vectors and counts in arrays and differ in the
//! matrix that they multiply by.

mod batched;
mod blocks;
mod hybrid;
mod kernels;
mod plain;
mod sparse;
mod trellis;
mod weighing;

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use blocks::Blocks;
pub(super) use blocks::{Buffer, zeros};
use hybrid::BlockDiagrams;
use kernels::LINE;
pub(super) use kernels::padded;
use markovfit_dd::Full;
use plain::PlainVectors;

use super::expectation::{self, Expectation, Lane, Stop};
use super::layout::Layout;
use super::passes::Stores;
use super::per_node::PerNode;
use super::plan::Plan;
use super::sensors::{Evidence, Sensors};
use super::wide::Wide;
use super::{Backend, NodeCounts, narrow, viterbi};
use crate::traces::Encoded;
use crate::workers::{Pool, Workers};
use crate::{Matrix, Model, Observation, Path, Result};

/// A model's numbers, arranged for the kernels.
struct Parameters {
    layout: Arc<Layout>,
    /// By position.
    initial: Vec<f64>,
    blocks: Blocks,
    /// The hybrid engine's matrix, which then does all the products.
    diagrams: Option<BlockDiagrams>,
    sensors: Sensors,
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
    evidence: Evidence,
}

impl Parameters {
    fn new(model: &Model, layout: Arc<Layout>, hybrid: bool) -> Result<Self> {
        let blocks = Blocks::new(&model.jump_probabilities(), &layout);
        Ok(Self {
            initial: layout.arrange(model.initial()),
            diagrams: hybrid.then(|| BlockDiagrams::new(&blocks, layout.widest())).transpose()?,
            masks: [vec![1.0; layout.widest()], vec![0.0; LINE]].concat(),
            sensors: Sensors::new(model, layout.clone())?,
            blocks,
            layout,
            least_transition: OnceLock::new(),
            spare_counts: Pool::default(),
        })
    }

    fn zero_counts(&self) -> Counts {
        let Some(mut counts) = self.spare_counts.take() else {
            let (transitions, evidence) =
                (zeros(self.blocks.values.len()), self.sensors.no_evidence());
            return Counts { initial: vec![0.0; self.initial.len()], transitions, evidence };
        };
        counts.initial.fill(0.0);
        counts.transitions.fill(0.0);
        counts.evidence.clear();
        counts
    }

    fn merge_counts(&self, total: &mut Counts, mut part: Counts) {
        let add = |sums: &mut [f64], counts: &[f64]| {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count)
        };
        add(&mut total.initial, &part.initial);
        add(&mut total.transitions, &part.transitions);
        total.evidence.add(&mut part.evidence);
        self.spare_counts.give(part);
    }

    /// The E-step by the passes for few states, where they apply.
    fn narrow_counts(&self, plan: &Plan, workers: &Workers) -> Option<Expectation<Counts, Counts>> {
        let block = self.blocks.list.first().filter(|_| self.diagrams.is_none())?;
        let transitions = || self.blocks.to_matrix(&self.blocks.values, &self.layout).dense_rows();
        let found = narrow::expect(&self.initial, transitions, &self.sensors, plan, workers)?;
        let initial = found.initial[..self.initial.len()].to_vec();
        let mut counts = Counts { initial, evidence: found.evidence, ..self.zero_counts() };
        self.blocks.for_each_slot(block, |i, j, slot| counts.transitions[slot] = found.pairs[i][j]);
        let noise = expectation::noise(found.guard_share, plan);
        Some((found.logs, Some(expectation::Counts { fast: counts, noise, exact: None })))
    }

    fn maximise(&mut self, counts: Counts) -> Result<(), Full> {
        let traces: f64 = counts.initial.iter().sum();
        self.initial.iter_mut().zip(&counts.initial).for_each(|(p, count)| *p = count / traces);
        self.blocks.set_from_counts(&counts.transitions);

        // The table's last row is the blank's.
        let (pitch, visits) = (self.sensors.pitch, &counts.evidence.visits);
        let by_label = visits[..visits.len().saturating_sub(pitch)].chunks_exact(pitch);
        let mut totals = vec![0.0; pitch];
        for visits in by_label.clone() {
            totals.iter_mut().zip(visits).for_each(|(total, count)| *total += count);
        }
        for (weights, visits) in self.sensors.table.chunks_exact_mut(pitch).zip(by_label) {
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
    counts: Option<Counts>,
}

impl Arrays {
    pub fn new(model: &Model, layout: Arc<Layout>, hybrid: bool) -> Result<Self> {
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
        let parameters = &self.parameters;
        let lane = Lane {
            algebra: parameters,
            stores: &self.stores,
            plan,
            workers,
            counting,
            prefers_exact: false,
        };
        let (logs, counts) =
            match counting.then(|| parameters.narrow_counts(plan, workers)).flatten() {
                Some(found) => found,
                None => {
                    lane.run((0, 1), || Ok(PerNode(PlainVectors::<Wide>(parameters, PhantomData))))?
                }
            };
        self.counts = counts.map(|parts| {
            let (mut counts, noise) = (parts.fast, parts.noise);
            weighing::finish_counts(&mut counts.transitions, &parameters.blocks.values, noise);
            counts
                .initial
                .iter_mut()
                .filter(|count| **count <= noise)
                .for_each(|count| *count = 0.0);
            parameters.sensors.drop_noise(&mut counts.evidence, noise);
            parts.exact.into_iter().for_each(|exact| parameters.merge_counts(&mut counts, exact));
            counts
        });
        Ok(logs)
    }

    fn maximise(&mut self) -> Result<(), Full> {
        self.parameters.maximise(self.counts.take().expect("an E-step came first"))
    }

    fn take_counts(&mut self, model: &Model) -> (crate::Counts, Evidence) {
        let (Parameters { layout, blocks, sensors, .. }, own) =
            (&self.parameters, self.counts.take().expect("an E-step came first"));
        let transitions = blocks.to_matrix(&own.transitions, layout);
        (
            sensors.to_counts(model, layout.restore(&own.initial), transitions, &own.evidence),
            own.evidence,
        )
    }

    fn load(&mut self, model: &Model) -> Result<()> {
        self.parameters = Parameters::new(
            model,
            self.parameters.layout.clone(),
            self.parameters.diagrams.is_some(),
        )?;
        Ok(())
    }

    fn rebind(&mut self, model: &Model, layout: &Arc<Layout>) -> Result<bool> {
        let Parameters { layout: own, sensors, .. } = &mut self.parameters;
        let (old, new) = (&own.alphabet, &layout.alphabet);
        if (old.has_classes, old.is_by_row()) != (new.has_classes, new.is_by_row()) {
            return Ok(false);
        }
        if new.is_by_row() || old.tags != new.tags || old.has_extras != new.has_extras {
            (*own, *sensors) = (layout.clone(), Sensors::new(model, layout.clone())?);
        }
        Ok(true)
    }

    fn model(&self, start: &Model) -> Model {
        let Parameters { layout, initial, blocks, sensors, .. } = &self.parameters;
        let weight = |state, label| sensors.table[label * sensors.pitch + state];
        let emissions = (!sensors.table.is_empty())
            .then(|| Matrix::from_fn(start.states(), start.labels().len(), weight));
        start.with_numbers(
            layout.restore(initial),
            blocks.to_matrix(&blocks.values, layout),
            emissions.map(Observation::Emissions),
        )
    }

    fn decode(
        &self,
        model: &Model,
        traces: &Encoded,
        workers: &Workers,
    ) -> Result<Vec<Path>, Full> {
        let parameters @ Parameters { layout, .. } = &self.parameters;
        match parameters.diagrams {
            Some(_) => viterbi::decode(
                &PerNode(PlainVectors(parameters, PhantomData)),
                model,
                layout,
                traces,
                workers,
            ),
            None => {
                viterbi::decode(&trellis::Logs::new(parameters), model, layout, traces, workers)
            }
        }
    }

    fn nodes(&self) -> Option<NodeCounts> {
        self.parameters.diagrams.as_ref().map(BlockDiagrams::nodes)
    }
}
