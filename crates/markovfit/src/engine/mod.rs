//! The engines: each computes likelihoods and expected counts, and updates its own copy of a model.
//!
//! A [`plan`] arranges the traces as forests of steps. The [`passes`] walk those forests and are
//! written once, against the vector operations of an [`algebra::Algebra`]. [`arrays`] and
//! [`symbolic`] supply the algebras.

mod algebra;
mod arrays;
mod arrivals;
mod chunks;
mod expectation;
mod layout;
pub(crate) mod narrow;
mod passes;
mod per_node;
mod plan;
mod sensors;
mod symbolic;
mod tiling;
mod viterbi;
mod wide;

use std::borrow::Cow;
use std::sync::Arc;

use expectation::Stop;
use layout::Layout;
use markovfit_dd::Full;
use plan::Plan;
pub(crate) use sensors::log_stay;
use sensors::{Evidence, Sensors};
pub(crate) use wide::{Real, Wide};

use crate::traces::Encoded;
use crate::update::Update;
use crate::workers::Workers;
use crate::{Constraints, Counts, Error, Kind, Model, Path, Result};

crate::names::named_enum! {
    /// How a model and its vectors are stored while computing.
    #[derive(Default)]
    pub enum Engine {
        /// The fastest engine that fits.
        #[default]
        Auto = "auto",
        /// Dense or sparse blocks of the matrix; for a template, only the states that traces reach.
        Explicit = "explicit",
        /// A decision diagram for the matrix and arrays for the vectors.
        Hybrid = "hybrid",
        /// Decision diagrams for the model, the vectors and the update.
        Symbolic = "symbolic",
    }
}

/// The sizes of an engine's decision diagrams, terminals included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
    /// Each piece's log-probability. When `counting`, keeps the expected counts.
    fn evaluate(
        &mut self,
        plan: &Plan,
        workers: &Workers,
        counting: bool,
    ) -> Result<Vec<f64>, Stop>;
    /// Makes each distribution of a chain, an MDP or an HMM of labels proportional to its counts.
    fn maximise(&mut self) -> Result<(), Full>;
    /// The numbers after `maximise`, with the names of `start`.
    fn model(&self, start: &Model) -> Model;
    /// Gives up the counts, for any other update.
    fn take_counts(&mut self, model: &Model) -> (Counts, Evidence);
    /// Replaces the model by one with the same layout.
    fn load(&mut self, model: &Model) -> Result<()>;
    /// Makes the same model ready for other traces, and tells whether it could.
    fn rebind(&mut self, _model: &Model, _layout: &Arc<Layout>) -> Result<bool> {
        Ok(false)
    }
    fn decode(&self, model: &Model, traces: &Encoded, workers: &Workers)
    -> Result<Vec<Path>, Full>;
    fn nodes(&self) -> Option<NodeCounts>;
}

impl Engine {
    /// Diagrams gain only on models too large to list, and a `Model` is a list.
    pub(crate) fn resolved(self) -> Self {
        if self == Self::Auto { Self::Explicit } else { self }
    }

    fn load(
        self,
        stored: Option<Stored>,
        model: &Model,
        traces: &Encoded,
    ) -> Result<(Arc<Layout>, Box<dyn Backend>)> {
        let layout = Arc::new(Layout::new(model, traces.alphabet.clone()));
        if let Some(Stored(engine, mut backend)) = stored
            && engine == self.resolved()
            && backend.rebind(model, &layout)?
        {
            return Ok((layout, backend));
        }
        let backend: Box<dyn Backend> = match self.resolved() {
            Self::Symbolic => Box::new(symbolic::Symbolic::new(model, layout.clone())?),
            engine => Box::new(arrays::Arrays::new(model, layout.clone(), engine == Self::Hybrid)?),
        };
        Ok((layout, backend))
    }

    /// Each entry's likeliest path.
    pub(crate) fn decode(
        self,
        model: &Model,
        traces: &Encoded,
        workers: &Workers,
    ) -> Result<Vec<Path>> {
        Ok(self.load(None, model, traces)?.1.decode(model, traces, workers)?)
    }
}

/// The weights that single symbols give the states.
pub(crate) struct Weights(Sensors);

impl Weights {
    pub fn new(model: &Model, traces: &Encoded) -> Result<Self> {
        Sensors::new(model, Arc::new(Layout::new(model, traces.alphabet.clone()))).map(Self)
    }

    /// The states that the symbol's class allows, each with its weight over a common factor, and
    /// that factor's logarithm.
    pub fn of(&self, symbol: u32) -> (Vec<(usize, Wide)>, f64) {
        let (layout, (densities, shift)) =
            (&self.0.layout, self.0.densities::<Wide>(symbol).unwrap_or_default());
        let weight = |k: usize| {
            let tag = Wide::from_f64(self.0.tag_weights(symbol).map_or(1.0, |weights| weights[k]));
            densities.get(k).map_or(tag, |&density| density * tag)
        };
        (
            layout
                .states_of(layout.class_of(symbol))
                .enumerate()
                .map(|(k, state)| (state, weight(k)))
                .collect(),
            shift,
        )
    }
}

/// A model as an engine has arranged it.
pub(crate) struct Stored(Engine, Box<dyn Backend>);

/// One model and one set of traces, loaded into an engine.
pub(crate) struct Run<'a> {
    engine: Engine,
    /// The model, unless the backend has updated it since.
    model: Cow<'a, Model>,
    is_outdated: bool,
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
        Self::reusing(None, engine, start, traces, workers)
    }

    /// `stored` must be from a run of the same model that made no update.
    pub fn reusing(
        stored: Option<Stored>,
        engine: Engine,
        start: &'a Model,
        traces: &'a Encoded<'a>,
        workers: &'a Workers,
    ) -> Result<Self> {
        let (layout, backend) = engine.load(stored, start, traces)?;
        let plan = Plan::new(traces, layout, start.transitions().entry_count(), workers);
        Ok(Self {
            engine: engine.resolved(),
            model: Cow::Borrowed(start),
            is_outdated: false,
            traces,
            workers,
            plan,
            backend,
        })
    }

    pub fn into_stored(self) -> Stored {
        Stored(self.engine, self.backend)
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// Each trace's log-probability, minus infinity for one that the model cannot produce.
    pub fn score(&mut self) -> Result<Vec<f64>> {
        let pieces = self.evaluate(false)?;
        Ok(self.plan.pieces.per_trace(&pieces))
    }

    /// The log-likelihood of all traces, each of which must be possible. When `counting`, this is
    /// the E-step.
    pub fn log_likelihood(&mut self, counting: bool) -> Result<f64> {
        let is_narrow = !counting
            && self.engine == Engine::Explicit
            && narrow::is_suited(&self.model, self.traces)
            && 4 * self.plan.nodes() >= self.traces.traces.columns().rows();
        if is_narrow && let Some(logs) = narrow::score(&self.model(), self.traces, self.workers) {
            return Ok((0..)
                .zip(logs)
                .map(|(entry, log)| self.traces.count(entry) as f64 * log)
                .sum());
        }
        let pieces = self.evaluate(counting)?;
        match pieces.iter().position(|log| log.is_infinite()) {
            Some(piece) => Err(self.explain(Stop::Impossible(piece))),
            None => Ok(self.plan.pieces.total(&pieces)),
        }
    }

    /// The M-step.
    pub fn maximise(&mut self, update: &Update) -> Result<()> {
        let has_only_distributions =
            matches!(self.model.kind(), Kind::Chain | Kind::Hmm | Kind::Mdp)
                && !self.traces.alphabet.has_extras;
        if has_only_distributions && *update.constraints == Constraints::default() {
            self.is_outdated = true;
            return Ok(self.backend.maximise()?);
        }
        let counts = self.take_counts();
        self.load(update.apply(&self.model, &counts))
    }

    /// Replaces the model by one of the same shape.
    pub fn load(&mut self, model: Model) -> Result<()> {
        (self.model, self.is_outdated) = (Cow::Owned(model), false);
        self.backend.load(&self.model)
    }

    /// The counts of the last E-step.
    pub fn take_counts(&mut self) -> Counts {
        self.backend.take_counts(&self.model).0
    }

    /// Calls `visit` with each wanted row, each state that it allows, and that state's probability.
    pub fn for_each_posterior(&mut self, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        self.log_likelihood(true)?;
        let (layout, evidence) = (&self.plan.layout, self.backend.take_counts(&self.model).1);
        let mut rest = &evidence.posteriors[..];
        for row in evidence.wanted_rows {
            let class = layout.class_of(row);
            let visits = rest.split_off(..layout.size(class)).expect("each row has its visits");
            let total: f64 = visits.iter().sum();
            layout
                .states_of(class)
                .zip(visits)
                .for_each(|(state, visits)| visit(row as usize, state, visits / total));
        }
        Ok(())
    }

    pub fn model(&self) -> Model {
        if self.is_outdated { self.backend.model(&self.model) } else { self.model.as_ref().clone() }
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
            Stop::Impossible(piece) => crate::filter::explain_impossible(
                &self.model(),
                self.traces.traces,
                self.plan.pieces.first_trace_with(piece),
            ),
        }
    }
}
