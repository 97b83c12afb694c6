//! The EM loop.

use std::borrow::Cow;
use std::time::Instant;

use super::journal::{Entry, Journal};
use super::{Fit, Iteration, LearnOptions, Observer, Stopped};
use crate::engine::Run;
use crate::traces::{Encoded, Purpose};
use crate::update::Update;
use crate::workers::Workers;
use crate::{Counts, Engine, Error, Model, NodeCounts, Result, Traces};

/// The relative fall in log-likelihood that rounding can explain.
const ROUNDING: f64 = 1e-8;

/// A model that can be scored and updated, wherever its traces are.
pub(super) trait Stepper {
    /// When `counting`, this is the E-step.
    fn log_likelihood(&mut self, counting: bool) -> Result<f64>;
    /// The M-step.
    fn maximise(&mut self) -> Result<()>;
    fn model(&self) -> Model;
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
}

impl Progress {
    /// Updates the model until it stops, or `pauses` after the given number of updates in all.
    pub fn advance(
        &mut self,
        stepper: &mut dyn Stepper,
        options: &LearnOptions,
        begun: Instant,
        pauses: impl Fn(usize) -> bool,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        (self.stopped, self.log_likelihood) = loop {
            let interrupted = observer.interrupted().then_some(Stopped::Interrupted);
            if let Some(stopped) =
                interrupted.or_else(|| options.reason_to_stop(&self.history, begun.elapsed()))
            {
                break (Some(stopped), stepper.log_likelihood(false)?);
            }
            if let Some(last) = self.history.last().filter(|_| pauses(self.history.len())) {
                break (None, last.log_likelihood);
            }
            let update_begun = Instant::now();
            let log_likelihood = stepper.log_likelihood(true)?;
            // Pseudocounts trade likelihood for their own.
            if options.constraints.pseudocount == 0.0 {
                self.check_rise(log_likelihood, stepper)?;
            }
            if observer.interrupted() {
                break (Some(Stopped::Interrupted), log_likelihood);
            }
            stepper.maximise()?;
            self.history.push(Iteration { log_likelihood, duration: update_begun.elapsed() });
            observer.updated(&self.history);
        };
        (self.engine, self.nodes) = stepper.engine();
        Ok(())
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
}

impl<'m> Candidate<'m> {
    pub fn new(model: Cow<'m, Model>) -> Self {
        let (history, stopped, engine, nodes) = Default::default();
        Self {
            model,
            progress: Progress {
                history,
                log_likelihood: f64::NEG_INFINITY,
                stopped,
                engine,
                nodes,
            },
        }
    }

    /// The fit of a candidate that has stopped.
    pub fn into_fit(self, begun: Instant) -> Fit {
        let Progress { history, log_likelihood, stopped, engine, nodes } = self.progress;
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

/// What all starts for the same traces share.
pub(super) struct Session<'a> {
    pub options: &'a LearnOptions,
    pub update: Update<'a>,
    pub journal: &'a Journal,
    pub begun: Instant,
    encoded: Encoded<'a>,
    workers: Workers,
}

struct Local<'a>(Run<'a>, &'a Session<'a>);

impl Stepper for Local<'_> {
    fn log_likelihood(&mut self, counting: bool) -> Result<f64> {
        self.0.log_likelihood(counting)
    }

    fn maximise(&mut self) -> Result<()> {
        self.0.maximise(&self.1.update)
    }

    fn model(&self) -> Model {
        self.0.model()
    }

    fn observations(&self) -> f64 {
        self.1.encoded.traces.observations()
    }

    fn engine(&self) -> (Engine, Option<NodeCounts>) {
        (self.0.engine(), self.0.nodes())
    }
}

impl<'a> Session<'a> {
    /// A session for models like `example`.
    pub fn new(
        traces: &'a Traces,
        example: &Model,
        options: &'a LearnOptions,
        journal: &'a Journal,
        begun: Instant,
    ) -> Result<Self> {
        options.check()?;
        let encoded = traces.encode(example, Purpose::Likelihood)?;
        let update = Update::new(&options.constraints, &encoded.samples());
        Ok(Self {
            options,
            update,
            journal,
            begun,
            encoded,
            workers: Workers::new(options.compute.threads),
        })
    }

    fn run<'s>(&'s self, model: &'s Model) -> Result<Run<'s>> {
        Run::new(self.options.compute.engine, model, &self.encoded, &self.workers)
    }

    /// Updates the candidate until it stops, or has had `pause` updates in all.
    pub fn advance(
        &self,
        candidate: &mut Candidate,
        pause: usize,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        if candidate.progress.stopped.is_some() {
            return Ok(());
        }
        let place = self.journal.place();
        if let Some(Entry { model, progress, .. }) = self.journal.replay(false) {
            *candidate = Candidate { model: Cow::Owned(model), progress };
        } else {
            // A run that breaks down must keep its place too.
            let (model, progress) = (&candidate.model, &candidate.progress);
            self.journal.record(place, false, || Entry {
                model: model.as_ref().clone(),
                progress: progress.clone(),
                starts: None,
            });
        }
        let is_done =
            |progress: &Progress| progress.stopped.is_some() || progress.history.len() >= pause;
        if is_done(&candidate.progress) {
            return Ok(());
        }
        let (mut stepper, progress) =
            (Local(self.run(&candidate.model)?, self), &mut candidate.progress);
        let unit = candidate.model.time_unit().or(self.encoded.traces.clock().unit());
        let model = loop {
            let pauses = |updates| updates >= pause || self.journal.is_due();
            progress.advance(&mut stepper, self.options, self.begun, pauses, observer)?;
            let (model, stopped) = (
                stepper.model().with_time_unit(unit)?,
                progress.stopped.filter(|stopped| stopped.is_final()),
            );
            let entry = || Entry {
                model: model.clone(),
                progress: Progress { stopped, ..progress.clone() },
                starts: None,
            };
            self.journal.record(place, stopped != progress.stopped, entry);
            if is_done(progress) {
                break model;
            }
        };
        drop(stepper);
        candidate.model = Cow::Owned(model);
        Ok(())
    }

    /// The expected counts under a model.
    pub fn counts(&self, model: &Model) -> Result<Counts> {
        let mut run = self.run(model)?;
        run.log_likelihood(true)?;
        Ok(run.take_counts())
    }
}
