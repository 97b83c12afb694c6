//! The EM loop.

use std::borrow::Cow;
use std::time::Instant;

use super::{Fit, Iteration, LearnOptions, Observer, Stopped};
use crate::engine::Run;
use crate::traces::{Encoded, Purpose};
use crate::update::Update;
use crate::workers::Workers;
use crate::{Counts, Engine, Error, Model, NodeCounts, Result, Traces};

/// The relative fall in log-likelihood that rounding can explain.
const ROUNDING: f64 = 1e-8;

/// A model on its way from one start.
pub(super) struct Candidate<'m> {
    pub model: Cow<'m, Model>,
    pub history: Vec<Iteration>,
    /// Of the model once it has stopped, and until then of the one before its last update.
    pub log_likelihood: f64,
    pub stopped: Option<Stopped>,
    engine: Engine,
    nodes: Option<NodeCounts>,
}

impl<'m> Candidate<'m> {
    pub fn new(model: Cow<'m, Model>) -> Self {
        Self {
            model,
            history: Vec::new(),
            log_likelihood: f64::NEG_INFINITY,
            stopped: None,
            engine: Engine::Auto,
            nodes: None,
        }
    }
}

/// What all starts for the same traces share.
pub(super) struct Session<'a> {
    pub options: &'a LearnOptions,
    pub update: Update<'a>,
    pub begun: Instant,
    encoded: Encoded<'a>,
    workers: Workers,
}

impl<'a> Session<'a> {
    /// A session for models like `example`.
    pub fn new(
        traces: &'a Traces,
        example: &Model,
        options: &'a LearnOptions,
        begun: Instant,
    ) -> Result<Self> {
        if options.epsilon.is_nan() || options.epsilon < 0.0 {
            return Err(Error::Request(format!(
                "epsilon must be 0 or more, not {}",
                options.epsilon
            )));
        }
        let encoded = traces.encode(example, Purpose::Likelihood)?;
        let update = Update::new(&options.constraints, traces, &encoded.columns);
        Ok(Self { options, update, begun, encoded, workers: Workers::new(options.compute.threads) })
    }

    /// Updates the candidate until it stops, or has had `pause` updates in all.
    pub fn advance(
        &self,
        candidate: &mut Candidate,
        pause: usize,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        if candidate.stopped.is_some() {
            return Ok(());
        }
        let mut run =
            Run::new(self.options.compute.engine, &candidate.model, &self.encoded, &self.workers)?;
        let history = &mut candidate.history;
        (candidate.stopped, candidate.log_likelihood) = loop {
            let interrupted = observer.interrupted().then_some(Stopped::Interrupted);
            if let Some(stopped) =
                interrupted.or_else(|| self.options.reason_to_stop(history, self.begun.elapsed()))
            {
                break (Some(stopped), run.log_likelihood(false)?);
            }
            if let Some(last) = history.last().filter(|_| history.len() >= pause) {
                break (None, last.log_likelihood);
            }
            let update_begun = Instant::now();
            let log_likelihood = run.log_likelihood(true)?;
            self.check_rise(history, log_likelihood)?;
            if observer.interrupted() {
                break (Some(Stopped::Interrupted), log_likelihood);
            }
            run.maximise(&self.update)?;
            history.push(Iteration { log_likelihood, duration: update_begun.elapsed() });
            observer.updated(history);
        };
        (candidate.engine, candidate.nodes) = (run.engine(), run.nodes());
        let model = run.model();
        drop(run);
        candidate.model = Cow::Owned(model);
        Ok(())
    }

    fn check_rise(&self, history: &[Iteration], after: f64) -> Result<()> {
        // The first update may lift a variance to its floor, and pseudocounts trade likelihood for
        // their own.
        let [_, .., Iteration { log_likelihood: before, .. }] = *history else { return Ok(()) };
        // Even a trace of probability 1 has a rounding error at each step.
        let is_rounding =
            || before - after <= ROUNDING * (before.abs() + self.encoded.traces.observations());
        if after >= before || self.options.constraints.pseudocount > 0.0 || is_rounding() {
            Ok(())
        } else {
            Err(Error::LikelihoodFell { before, after })
        }
    }

    /// The expected counts under a model.
    pub fn counts(&self, model: &Model) -> Result<Counts> {
        let mut run = Run::new(self.options.compute.engine, model, &self.encoded, &self.workers)?;
        run.log_likelihood(true)?;
        Ok(run.take_counts())
    }

    /// The fit of a candidate that has stopped.
    pub fn finish(&self, candidate: Candidate) -> Fit {
        let Candidate { model, history, log_likelihood, stopped, engine, nodes } = candidate;
        Fit {
            model: model.into_owned(),
            log_likelihood,
            history,
            stopped: stopped.expect("it has stopped"),
            engine,
            nodes,
            duration: self.begun.elapsed(),
            starts: 1,
            broken_starts: 0,
            sizes: Vec::new(),
            held_out: None,
        }
    }
}
