//! The engines: each computes likelihoods and expected counts, and updates its own copy of a model.
//!
//! A [`plan`] arranges the traces as forests of steps. The [`passes`] walk those forests and are
//! written once, against the vector operations of an [`algebra::Algebra`]. [`arrays`] and
//! [`symbolic`] supply the algebras.

mod algebra;
mod arrays;
mod chunks;
mod expectation;
mod layout;
mod passes;
mod per_node;
mod plan;
mod symbolic;
mod tiling;
mod wide;

use markovfit_dd::Full;

use crate::traces::Encoded;
use crate::workers::Workers;
use crate::{Error, Model, Result};
use expectation::Stop;
use layout::Layout;
use plan::Plan;

crate::names::named_enum! {
    /// How a model and its vectors are stored while computing.
    #[derive(Default)]
    pub enum Engine {
        /// The fastest engine that fits.
        #[default]
        Auto = "auto",
        /// Dense or sparse blocks of the matrix, with SIMD kernels.
        Explicit = "explicit",
        /// A decision diagram for the matrix and arrays for the vectors.
        Hybrid = "hybrid",
        /// Decision diagrams for the model, the vectors and the update.
        Symbolic = "symbolic",
    }
}

/// The sizes of an engine's decision diagrams, terminals included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct NodeCounts {
    /// The nodes of the model as it is now.
    pub model: usize,
    /// The most nodes stored at the end of a pass, counting dead ones not yet collected.
    pub peak: usize,
    /// The side of the tile in each terminal.
    pub tile: usize,
}

/// A model in one engine's own storage.
trait Backend: Send {
    /// Each piece's log-probability. When `counting`, keeps the expected counts for `maximise`.
    fn evaluate(
        &mut self,
        plan: &Plan,
        workers: &Workers,
        counting: bool,
    ) -> Result<Vec<f64>, Stop>;
    /// Replaces the model by the one that the last expected counts make likeliest.
    fn maximise(&mut self) -> Result<(), Full>;
    /// The current numbers, with the names and labels of `start`.
    fn model(&self, start: &Model) -> Model;
    fn nodes(&self) -> Option<NodeCounts>;
}

/// One model and one set of traces, loaded into an engine.
pub(crate) struct Run<'a> {
    engine: Engine,
    start: &'a Model,
    traces: &'a Encoded<'a>,
    workers: &'a Workers,
    plan: Plan<'a>,
    backend: Box<dyn Backend>,
}

impl<'a> Run<'a> {
    pub fn new(
        engine: Engine,
        start: &'a Model,
        traces: &'a Encoded<'a>,
        workers: &'a Workers,
    ) -> Result<Self> {
        // Diagrams gain only on models too large to list, and a `Model` is a list.
        let engine = if engine == Engine::Auto { Engine::Explicit } else { engine };
        let layout = Layout::new(start);
        let plan = Plan::new(traces, layout.clone(), start.transitions().entry_count(), workers);
        let backend: Box<dyn Backend> = match engine {
            Engine::Symbolic => Box::new(symbolic::Symbolic::new(start, layout)?),
            _ => Box::new(arrays::Arrays::new(start, layout, engine == Engine::Hybrid)?),
        };
        Ok(Self { engine, start, traces, workers, plan, backend })
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// Each trace's log-probability, minus infinity for one that the model cannot produce.
    pub fn score(&mut self) -> Result<Vec<f64>> {
        let pieces = self.evaluate(false)?;
        Ok(self.plan.pieces.per_trace(&pieces))
    }

    /// The log-likelihood of all traces, each of which must be possible.
    pub fn log_likelihood(&mut self) -> Result<f64> {
        let pieces = self.evaluate(false)?;
        match pieces.iter().position(|log| log.is_infinite()) {
            Some(piece) => Err(self.explain(Stop::Impossible(piece))),
            None => Ok(self.plan.pieces.total(&pieces)),
        }
    }

    /// The E-step. Gives the log-likelihood of all traces, each of which must be possible.
    pub fn expect(&mut self) -> Result<f64> {
        let pieces = self.evaluate(true)?;
        Ok(self.plan.pieces.total(&pieces))
    }

    /// The M-step.
    pub fn maximise(&mut self) -> Result<()> {
        Ok(self.backend.maximise()?)
    }

    pub fn model(&self) -> Model {
        self.backend.model(self.start)
    }

    pub fn nodes(&self) -> Option<NodeCounts> {
        self.backend.nodes()
    }

    fn evaluate(&mut self, counting: bool) -> Result<Vec<f64>> {
        let logs = self.backend.evaluate(&self.plan, self.workers, counting);
        logs.map_err(|stop| self.explain(stop))
    }

    fn explain(&self, stop: Stop) -> Error {
        match stop {
            Stop::Full => Full.into(),
            Stop::Impossible(piece) => {
                let trace = self.plan.pieces.first_trace_with(piece);
                crate::support::explain_impossible(self.start, self.traces, trace)
            }
        }
    }
}
