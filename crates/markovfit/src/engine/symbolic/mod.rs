//! The symbolic engine: the model, the vectors, the counts and the update are all diagrams.

mod diagrams;
mod indexing;
mod update;

use std::sync::Arc;

use diagrams::{Diagrams, Numbers};
use markovfit_dd::Full;

use super::expectation::{self, Lane, Stop};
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
const MOST_MANAGERS: usize = 16;

pub(super) struct Symbolic {
    diagrams: PerNode<Diagrams<f64>>,
    counts: Option<Counted>,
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
        // Threads that share a manager mostly wait for its lock, so each gets its own.
        let (own, parts) =
            (&self.diagrams.0, workers.busy_with(plan.jobs.len().min(MOST_MANAGERS)));
        let copies = (1..parts)
            .map(|_| own.moved::<f64>(own.manager().capacity()).map(PerNode))
            .collect::<Result<Vec<_>, _>>()?;
        let lanes = Vec::from_iter([&self.diagrams].into_iter().chain(&copies).enumerate());
        let found = workers.try_map(&lanes, |&(part, diagrams)| {
            evaluate_part(diagrams, plan, (part, parts), counting)
        })?;
        self.peak = self.peak.max(lanes.iter().map(|lane| lane.1.0.manager().stored_nodes()).sum());
        let mut found = found.into_iter();
        let (mut logs, mut total) = found.next().expect("there is a part");
        for ((more, counts), copy) in found.zip(&copies) {
            logs.iter_mut().zip(more).for_each(|(log, more)| *log += more);
            if let (Some(total), Some((counts, evidence))) = (&mut total, counts) {
                own.add_counts(
                    total,
                    (counts.map(|part| own.indexing.import(&copy.0.indexing, part))?, evidence),
                )?;
            }
        }
        self.counts = total;
        Ok(logs)
    }
}

type Counted = (Numbers<f64>, Evidence);

/// The log-probability of each piece in this part of the plan, and their counts.
fn evaluate_part(
    algebra: &PerNode<Diagrams<f64>>,
    plan: &Plan,
    part: (usize, usize),
    counting: bool,
) -> Result<(Vec<f64>, Option<Counted>), Stop> {
    let (diagrams, mut wide_indexing) = (&algebra.0, None);
    // In a sparse model the cost is in the nodes, and the guard would give every impossible state one.
    let prefers_exact = diagrams.is_sparse;
    let lane = Lane {
        algebra,
        stores: &Pool::default(),
        plan,
        workers: &Workers::alone(),
        counting,
        prefers_exact,
    };
    let (logs, counts) = lane.run(part, || {
        let wide = diagrams.moved::<Wide>(diagrams.manager().capacity())?;
        wide_indexing = Some(wide.indexing.clone());
        Ok(PerNode(wide))
    })?;
    let Some(expectation::Counts { fast: (fast, mut evidence), noise, exact }) = counts else {
        return Ok((logs, None));
    };
    diagrams.sensors.drop_noise(&mut evidence, noise);
    let denoised =
        |part: &_| diagrams.manager().map(part, |count| if count > noise { count } else { 0.0 });
    let mut total = (fast.map(denoised)?, evidence);
    if let (Some((exact, evidence)), Some(wide)) = (exact, wide_indexing) {
        diagrams.add_counts(
            &mut total,
            (exact.map(|part| diagrams.indexing.import(&wide, part))?, evidence),
        )?;
    }
    Ok((logs, Some(total)))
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

    fn decode(&self, model: &Model, traces: &Encoded, _: &Workers) -> Result<Vec<Path>, Full> {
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
                &Workers::alone(),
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
