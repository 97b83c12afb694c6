//! The EM loop.

use std::borrow::Cow;
use std::time::Instant;

use super::acceleration::Accelerator;
use super::{Fit, Iteration, LearnOptions, Method, Observer, Stopped};
use crate::update::Update;
use crate::{Counts, Engine, Error, Model, NodeCounts, Result};

/// The relative fall in log-likelihood that rounding can explain.
const ROUNDING: f64 = 1e-8;
/// The first updates turn too sharply to extrapolate.
const PLAIN_UPDATES: usize = 2;
/// A larger model is costly to take out of an engine, so it first gets the chance to converge.
const SMALL_MODEL: usize = 4096;
const PLAIN_UPDATES_IF_LARGE: usize = 12;
/// Measured times in nanoseconds: of a leap for each entry of the model, and of an E-step for each
/// observation and for each product.
const LEAP_COST: f64 = 50.0;
const STEP_COSTS: (f64, f64) = (15.0, 0.055);

/// A model that can be scored and updated, wherever its traces are.
pub(super) trait Stepper {
    /// When `counting`, this is the E-step.
    fn log_likelihood(&mut self, counting: bool) -> Result<f64>;
    /// The M-step.
    fn maximise(&mut self) -> Result<()>;
    /// What the M-step would work with, in place of making it.
    fn take_counts(&mut self) -> (Counts, Update<'_>);
    fn model(&self) -> Model;
    fn load(&mut self, model: Model) -> Result<()>;
    fn observations(&self) -> f64;
    fn engine(&self) -> (Engine, Option<NodeCounts>);
}

/// How far one start has come.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Progress {
    pub history: Vec<Iteration>,
    /// Of the model once it has stopped, and until then of the one before its last update.
    pub log_likelihood: f64,
    pub stopped: Option<Stopped>,
    engine: Engine,
    nodes: Option<NodeCounts>,
    /// The start's entries, and those that one step of a trace multiplies by.
    entries: (usize, usize),
    /// After a leap, the plain update, in case the leap turns out to lose.
    fallback: Option<Model>,
}

impl Progress {
    /// Updates the model until it stops, or `pauses` after the given number of updates in all.
    pub fn advance(
        &mut self,
        (stepper, accelerator): (&mut dyn Stepper, &mut Option<Accelerator>),
        options: &LearnOptions,
        begun: Instant,
        pauses: impl Fn(usize) -> bool,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        (self.stopped, self.log_likelihood) = loop {
            let interrupted = observer.interrupted().then_some(Stopped::Interrupted);
            // One small gain may be that of a poor leap.
            let small_gains = 1 + usize::from(accelerator.is_some());
            if let Some(stopped) = interrupted
                .or_else(|| options.reason_to_stop(&self.history, small_gains, begun.elapsed()))
            {
                break (Some(stopped), self.evaluate(stepper, accelerator, false)?);
            }
            if let Some(last) = self.history.last().filter(|_| pauses(self.history.len())) {
                break (None, last.log_likelihood);
            }
            let update_begun = Instant::now();
            let log_likelihood = self.evaluate(stepper, accelerator, true)?;
            // Pseudocounts trade likelihood for their own.
            if options.constraints.pseudocount == 0.0 {
                self.check_rise(log_likelihood, stepper)?;
            }
            if observer.interrupted() {
                break (Some(Stopped::Interrupted), log_likelihood);
            }
            let has_converged = || {
                self.history
                    .last()
                    .is_some_and(|last| log_likelihood - last.log_likelihood < options.epsilon)
            };
            if accelerator.is_some()
                || (self.is_time_to_leap(options, stepper.observations()) && !has_converged())
            {
                self.leap(stepper, accelerator)?;
            } else {
                stepper.maximise()?;
            }
            self.history.push(Iteration { log_likelihood, duration: update_begun.elapsed() });
            observer.updated(&self.history);
        };
        accelerator.take_if(|_| self.stopped.is_some());
        (self.engine, self.nodes) = stepper.engine();
        Ok(())
    }

    /// Depends on no clock, so that a fit is the same on every machine and cluster.
    fn is_time_to_leap(&self, options: &LearnOptions, observations: f64) -> bool {
        let (updates, (entries, per_step)) = (self.history.len(), self.entries);
        let pass = observations * (STEP_COSTS.0 + STEP_COSTS.1 * per_step as f64);
        match options.method {
            Method::Accelerated => updates >= PLAIN_UPDATES,
            Method::Auto if options.epsilon == 0.0 => false,
            Method::Auto if entries <= SMALL_MODEL => updates >= PLAIN_UPDATES,
            Method::Auto => updates >= PLAIN_UPDATES_IF_LARGE && pass >= LEAP_COST * entries as f64,
            Method::Em | Method::Alergia => false,
        }
    }

    fn leap(
        &mut self,
        stepper: &mut dyn Stepper,
        accelerator: &mut Option<Accelerator>,
    ) -> Result<()> {
        let (model, (counts, update)) = (stepper.model(), stepper.take_counts());
        let updated = update.apply(&model, &counts);
        let accelerator = accelerator.get_or_insert_with(|| Accelerator::new(model.clone()));
        let Some(further) = accelerator.leap(&model, &updated, counts, &update) else {
            return stepper.load(updated);
        };
        self.fallback = Some(updated);
        stepper.load(further)
    }

    /// The log-likelihood, after taking back a leap that lowered it.
    fn evaluate(
        &mut self,
        stepper: &mut dyn Stepper,
        accelerator: &mut Option<Accelerator>,
        counting: bool,
    ) -> Result<f64> {
        let log_likelihood = stepper.log_likelihood(counting)?;
        let has_fallen =
            self.history.last().is_some_and(|last| log_likelihood < last.log_likelihood);
        let Some(updated) = self.fallback.take().filter(|_| has_fallen) else {
            return Ok(log_likelihood);
        };
        accelerator.iter_mut().for_each(Accelerator::retreat);
        stepper.load(updated)?;
        stepper.log_likelihood(counting)
    }

    fn check_rise(&self, after: f64, stepper: &dyn Stepper) -> Result<()> {
        // The first update may lift a variance to its floor.
        let [_, .., Iteration { log_likelihood: before, .. }] = self.history[..] else {
            return Ok(());
        };
        // Even a trace of probability 1 has a rounding error at each step.
        if after >= before || before - after <= ROUNDING * (before.abs() + stepper.observations()) {
            Ok(())
        } else {
            Err(Error::LikelihoodFell { before, after })
        }
    }
}

/// A model on its way from one start.
#[derive(Clone)]
pub(super) struct Candidate<'m> {
    pub model: Cow<'m, Model>,
    pub progress: Progress,
    pub accelerator: Option<Accelerator>,
}

impl<'m> Candidate<'m> {
    pub fn new(model: Cow<'m, Model>) -> Self {
        let (history, stopped, engine, nodes, fallback) = Default::default();
        let (transitions, labels) = (model.transitions().entry_count(), model.labels().len());
        let entries = match model.kind().is_labelled() {
            true => (transitions, transitions / (labels * labels * model.rows_per_state())),
            false => (transitions + model.states() * labels, transitions),
        };
        let log_likelihood = f64::NEG_INFINITY;
        Self::resumed(
            model,
            Progress { history, log_likelihood, stopped, engine, nodes, entries, fallback },
        )
    }

    pub fn resumed(model: Cow<'m, Model>, progress: Progress) -> Self {
        Self { model, progress, accelerator: None }
    }

    pub fn given_up(mut self) -> Self {
        self.progress.stopped.get_or_insert(Stopped::Iterations);
        self
    }

    /// The fit of a candidate that has stopped.
    pub fn into_fit(self, begun: Instant) -> Fit {
        let Progress { history, log_likelihood, stopped, engine, nodes, .. } = self.progress;
        Fit {
            model: self.model.into_owned(),
            log_likelihood,
            history,
            stopped: stopped.expect("it has stopped"),
            engine,
            nodes,
            duration: begun.elapsed(),
            starts: 1,
            broken_starts: 0,
            sizes: Vec::new(),
            held_out: None,
            has_resumed: false,
        }
    }
}
