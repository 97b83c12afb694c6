//! The symbolic engine: the model, the vectors, the counts and the update are all diagrams.

mod diagrams;
mod indexing;
mod update;

use std::sync::Arc;

use markovfit_dd::Full;

use super::expectation::{Lane, Stop};
use super::layout::Layout;
use super::per_node::{PerNode, Vectors};
use super::plan::{Plan, Source};
use super::wide::{Real, Wide};
use super::{Backend, NodeCounts};
use crate::workers::{Pool, Workers};
use crate::{Matrix, Model, Observation};
use diagrams::{Diagrams, Numbers};
use indexing::Indexing;

/// Managers cannot grow, so a full one is replaced by one this many times as large.
const GROWTH: usize = 4;
const MOST_TERMINALS: usize = 1 << 27;

pub(super) struct Symbolic {
    diagrams: PerNode<Diagrams<f64>>,
    indexing: Indexing,
    /// The update is made together with the E-step, so that a full manager repeats both.
    next: Option<Numbers<f64>>,
    peak: usize,
}

impl Symbolic {
    pub fn new(model: &Model, layout: Layout) -> crate::Result<Self> {
        let emissions = match model.observation() {
            Observation::Emissions(emissions) => emissions.transposed(),
            Observation::Labelling(_) => Matrix::with_columns(0),
        };
        let (manager, indexing, transitions) =
            indexing::transitions(model, &layout, emissions.rows() + 3)?;
        let vector = |by_state: &[f64]| indexing.vector(&manager, &layout, by_state);
        let uneven = vector(&Vec::from_iter((0..model.states()).map(Source::uneven)))?;
        let masks = indexing.masks(&manager, &layout, model.states())?;
        let emissions = (0..emissions.rows())
            .map(|label| vector(&emissions.dense_row(label)))
            .collect::<Result<_, _>>()?;
        let model = Numbers { initial: vector(model.initial())?, transitions, emissions };
        let diagrams = PerNode(Diagrams {
            manager: Arc::new(manager),
            layout: Arc::new(layout),
            model,
            masks,
            uneven,
        });
        Ok(Self { diagrams, indexing, next: None, peak: 0 })
    }

    fn grow(&mut self, capacity: usize) -> Result<(), Full> {
        let larger = self.diagrams.0.moved(capacity)?;
        if let Indexing::Members(states) = &mut self.indexing {
            *states = larger.manager.import(&self.diagrams.0.manager, states, |value| value)?;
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
        let diagrams = &self.diagrams.0;
        let manager = &diagrams.manager;
        let mut wide_manager = None;
        let lane =
            Lane { algebra: &self.diagrams, stores: &Pool::default(), plan, workers, counting };
        let (logs, counts) = lane.run(|| {
            let wide = diagrams.moved::<Wide>(manager.capacity())?;
            wide_manager = Some(wide.manager.clone());
            Ok(PerNode(wide))
        })?;
        self.peak = self.peak.max(manager.stored_nodes());
        if let Some(counts) = counts {
            let evidence = |count: f64| if count > counts.noise { count } else { 0.0 };
            let mut total = counts.fast.map(|part| manager.map(part, evidence))?;
            if let (Some(exact), Some(wide)) = (counts.exact, wide_manager) {
                diagrams.add_counts(
                    &mut total,
                    exact.map(|part| manager.import(&wide, part, Real::to_f64))?,
                )?;
            }
            self.next = Some(update::maximise(manager, &diagrams.model, &total)?);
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
            let larger = GROWTH * self.diagrams.0.manager.capacity();
            match self.try_evaluate(plan, workers, counting) {
                Err(Stop::Full) if larger <= MOST_TERMINALS => self.grow(larger)?,
                outcome => return outcome,
            }
        }
    }

    fn maximise(&mut self) -> Result<(), Full> {
        self.diagrams.0.model = self.next.take().expect("an E-step came first");
        Ok(())
    }

    fn model(&self, start: &Model) -> Model {
        let Diagrams { manager, layout, model, .. } = &self.diagrams.0;
        let by_state = |vector| self.indexing.values(manager, layout, vector);
        let transitions = self.indexing.matrix(manager, layout, &model.transitions, start.states());
        let by_label: Vec<Vec<f64>> = model.emissions.iter().map(by_state).collect();
        let emissions = (!by_label.is_empty()).then(|| {
            Matrix::from_fn(start.states(), by_label.len(), |state, label| by_label[label][state])
        });
        start.with_numbers(by_state(&model.initial), transitions, emissions)
    }

    fn nodes(&self) -> Option<NodeCounts> {
        let Diagrams { manager, model, .. } = &self.diagrams.0;
        let model = manager.node_count(model.iter());
        Some(NodeCounts { model, peak: self.peak.max(model), tile: manager.shape().tile })
    }
}
