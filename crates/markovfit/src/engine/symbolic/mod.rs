//! The symbolic engine: the model, the vectors, the counts and the update are all diagrams.

mod diagrams;
mod indexing;
mod update;

use std::sync::Arc;

use diagrams::{Diagrams, Numbers};
use markovfit_dd::Full;

use super::expectation::{Lane, Stop};
use super::layout::Layout;
use super::per_node::{PerNode, Vectors};
use super::plan::Plan;
use super::sensors::Evidence;
use super::wide::{Tropical, Wide};
use super::{Backend, NodeCounts, viterbi};
use crate::traces::Encoded;
use crate::workers::{Pool, Workers};
use crate::{Counts, Matrix, Model, Observation, Path, Result};

/// Managers cannot grow, so a full one is replaced by one this many times as large.
const GROWTH: usize = 4;
const MOST_TERMINALS: usize = 1 << 27;

pub(super) struct Symbolic {
    diagrams: PerNode<Diagrams<f64>>,
    counts: Option<(Numbers<f64>, Evidence)>,
    peak: usize,
}

impl Symbolic {
    pub fn new(model: &Model, layout: Arc<Layout>) -> Result<Self> {
        Ok(Self { diagrams: PerNode(Diagrams::new(model, layout)?), counts: None, peak: 0 })
    }

    /// Moves the model and the counts to a larger manager.
    fn grow(&mut self) -> Result<(), Full> {
        let old = &self.diagrams.0;
        let capacity =
            Some(GROWTH * old.manager().capacity()).filter(|&capacity| capacity <= MOST_TERMINALS);
        let larger = old.moved::<f64>(capacity.ok_or(Full)?)?;
        if let Some((counts, _)) = &mut self.counts {
            *counts = counts.map(|part| larger.indexing.import(&old.indexing, part))?;
        }
        self.diagrams.0 = larger;
        Ok(())
    }

    fn try_evaluate(
        &mut self,
        plan: &Plan,
        workers: &Workers,
        counting: bool,
    ) -> Result<Vec<f64>, Stop> {
        self.counts = None;
        let (diagrams, mut wide_indexing) = (&self.diagrams.0, None);
        let lane =
            Lane { algebra: &self.diagrams, stores: &Pool::default(), plan, workers, counting };
        let (logs, counts) = lane.run(|| {
            let wide = diagrams.moved::<Wide>(diagrams.manager().capacity())?;
            wide_indexing = Some(wide.indexing.clone());
            Ok(PerNode(wide))
        })?;
        self.peak = self.peak.max(diagrams.manager().stored_nodes());
        if let Some(parts) = counts {
            let (fast, mut evidence) = parts.fast;
            diagrams.sensors.drop_noise(&mut evidence, parts.noise);
            let mut total = (
                fast.map(|part| {
                    diagrams
                        .manager()
                        .map(part, |count| if count > parts.noise { count } else { 0.0 })
                })?,
                evidence,
            );
            if let (Some((exact, evidence)), Some(wide)) = (parts.exact, wide_indexing) {
                diagrams.add_counts(
                    &mut total,
                    (exact.map(|part| diagrams.indexing.import(&wide, part))?, evidence),
                )?;
            }
            self.counts = Some(total);
        }
        Ok(logs)
    }
}

impl Backend for Symbolic {
    fn evaluate(
        &mut self,
        plan: &Plan,
        workers: &Workers,
        counting: bool,
    ) -> Result<Vec<f64>, Stop> {
        loop {
            match self.try_evaluate(plan, workers, counting) {
                Err(Stop::Full) => self.grow()?,
                outcome => return outcome,
            }
        }
    }

    fn maximise(&mut self) -> Result<(), Full> {
        loop {
            let (diagrams, (counts, _)) =
                (&mut self.diagrams.0, self.counts.as_ref().expect("an E-step came first"));
            match update::maximise(diagrams.manager(), &diagrams.model, counts) {
                Ok(model) => {
                    diagrams.model = model;
                    return Ok(());
                }
                Err(Full) => self.grow()?,
            }
        }
    }

    fn take_counts(&mut self, model: &Model) -> (Counts, Evidence) {
        let (Diagrams { indexing, sensors, .. }, (own, mut evidence)) =
            (&self.diagrams.0, self.counts.take().expect("an E-step came first"));
        for ((row, visits), tag) in evidence
            .visits
            .chunks_exact_mut(sensors.pitch)
            .zip(&own.tags)
            .zip(&sensors.alphabet().tags)
        {
            row.iter_mut()
                .zip(indexing.to_class(visits, tag.class))
                .for_each(|(count, visits)| *count = visits);
        }
        (
            sensors.to_counts(
                model,
                indexing.to_states(&own.initial),
                indexing.to_matrix(&own.transitions),
                &evidence,
            ),
            evidence,
        )
    }

    fn load(&mut self, model: &Model) -> Result<()> {
        self.diagrams.0 = Diagrams::new(model, self.diagrams.0.indexing.layout.clone())?;
        Ok(())
    }

    fn model(&self, start: &Model) -> Model {
        let Diagrams { indexing, model, .. } = &self.diagrams.0;
        let by_tag = Vec::from_iter(model.tags.iter().map(|weights| indexing.to_states(weights)));
        let emissions = (!by_tag.is_empty()).then(|| {
            Matrix::from_fn(start.states(), start.labels().len(), |state, label| {
                by_tag[label][state]
            })
        });
        start.with_numbers(
            indexing.to_states(&model.initial),
            indexing.to_matrix(&model.transitions),
            emissions.map(Observation::Emissions),
        )
    }

    fn decode(
        &self,
        model: &Model,
        traces: &Encoded,
        workers: &Workers,
    ) -> Result<Vec<Path>, Full> {
        let diagrams = &self.diagrams.0;
        let capacities = std::iter::successors(Some(diagrams.manager().capacity()), |capacity| {
            Some(GROWTH * capacity)
        });
        let attempt = |capacity| {
            viterbi::decode(
                &PerNode(diagrams.moved::<Tropical>(capacity)?),
                model,
                diagrams.layout(),
                traces,
                workers,
            )
        };
        capacities
            .take_while(|&capacity| capacity <= MOST_TERMINALS)
            .map(attempt)
            .find(Result::is_ok)
            .unwrap_or(Err(Full))
    }

    fn nodes(&self) -> Option<NodeCounts> {
        let (manager, model) = (self.diagrams.0.manager(), &self.diagrams.0.model);
        let model = manager.node_count(model.iter());
        Some(NodeCounts { model, peak: self.peak.max(model), tile: manager.shape().tile })
    }
}
