//! Runs of the EM loop on traces in this process.

use std::borrow::Cow;
use std::time::Instant;

use super::em::{Candidate, Progress, Stepper};
use super::journal::{Entry, Journal};
use super::{LearnOptions, Observer};
use crate::engine::Run;
use crate::traces::{Encoded, Purpose};
use crate::update::Update;
use crate::workers::Workers;
use crate::{Counts, Engine, Model, NodeCounts, Result, Traces};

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

    fn take_counts(&mut self) -> (Counts, Update<'_>) {
        (self.0.take_counts(), self.1.update.clone())
    }

    fn model(&self) -> Model {
        self.0.model()
    }

    fn load(&mut self, model: Model) -> Result<()> {
        self.0.load(model)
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
            *candidate = Candidate::resumed(Cow::Owned(model), progress);
        } else {
            // A run that breaks down must keep its place too.
            let (model, progress) = (&candidate.model, &candidate.progress);
            self.journal.record(place, false, || Entry {
                model: model.as_ref().clone(),
                progress: progress.clone(),
                race: None,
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
            progress.advance(
                (&mut stepper, &mut candidate.accelerator),
                self.options,
                self.begun,
                pauses,
                observer,
            )?;
            let (model, stopped) = (
                stepper.model().with_time_unit(unit)?,
                progress.stopped.filter(|stopped| stopped.is_final()),
            );
            let entry = || {
                let mut progress = progress.clone();
                progress.stopped = stopped;
                Entry { model: model.clone(), progress, race: None }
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
