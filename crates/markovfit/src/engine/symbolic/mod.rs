//! The symbolic engine: the model, the vectors, the counts and the update are all diagrams.

mod diagrams;
mod update;

use std::sync::Arc;

use markovfit_dd::{Full, Manager, Shape};

use super::expectation::{Lane, Stop};
use super::layout::Layout;
use super::per_node::{PerNode, Vectors};
use super::plan::Plan;
use super::tiling::{choose_tile, count_tiles};
use super::wide::{Real, Wide};
use super::{Backend, NodeCounts};
use crate::workers::{Pool, Workers};
use crate::{Matrix, Model, Observation};
use diagrams::{Diagrams, Numbers};

const LARGEST_TILE: usize = 16;
/// Managers cannot grow, so a full one is replaced by one this many times as large.
const GROWTH: usize = 4;
const MOST_TERMINALS: usize = 1 << 27;

pub(super) struct Symbolic {
    diagrams: PerNode<Diagrams<f64>>,
    /// The update is made together with the E-step, so that a full manager repeats both.
    next: Option<Numbers<f64>>,
    peak: usize,
}

impl Symbolic {
    pub fn new(model: &Model, layout: Layout) -> Result<Self, Full> {
        let entries = || {
            let entries = model.transitions().entries();
            entries.map(|(from, to, p)| (layout.position(from as u32), layout.position(to), p))
        };
        let limit = layout.len().next_power_of_two().min(LARGEST_TILE);
        let (side, tiles) = choose_tile(limit, model.transitions().entry_count(), |side| {
            count_tiles(entries().map(|(from, to, _)| [from, to]), side)
        });
        let emissions = match model.observation() {
            Observation::Emissions(emissions) => emissions.transposed(),
            Observation::Labelling(_) => Matrix::from_fn(0, 0, |_, _| 0.0),
        };
        let vector_tiles =
            (emissions.rows() + 2) * layout.len().div_ceil(side) + layout.class_count();
        let capacity = 8 * (tiles + vector_tiles) + 2048;
        let manager = Arc::new(Manager::new(Shape::covering(layout.len(), side), capacity));

        let model = Numbers {
            initial: manager.vector(&layout.arrange(model.initial()))?,
            transitions: manager.matrix(entries())?,
            emissions: (0..emissions.rows())
                .map(|label| manager.vector(&emissions.dense_row(label)))
                .collect::<Result<_, _>>()?,
        };
        let masks = (0..layout.class_count() as u32)
            .map(|class| {
                manager.vector_at(layout.range(class).start, &vec![1.0; layout.size(class)])
            })
            .collect::<Result<_, _>>()?;
        let diagrams = PerNode(Diagrams { manager, layout: Arc::new(layout), model, masks });
        Ok(Self { diagrams, next: None, peak: 0 })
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
                Err(Stop::Full) if larger <= MOST_TERMINALS => {
                    self.diagrams.0 = self.diagrams.0.moved(larger)?
                }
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
        let by_state = |vector| layout.restore(&manager.to_values(vector, layout.len()));
        let transitions = Matrix::from_visits(start.states(), start.states(), |entries| {
            manager.for_each_entry(&model.transitions, |from, to, p| {
                if let (Some(from), Some(to)) = (layout.state(from), layout.state(to)) {
                    entries.add(from as usize, to, p);
                }
            });
        });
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
