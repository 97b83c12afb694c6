//! The two halves of an update as calls of their own, for traces that are kept in several places.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::em::{Candidate, Stepper};
use super::{Fit, LearnOptions, Observer};
use crate::engine::Run;
use crate::traces::Purpose;
use crate::update::Update;
use crate::variance_floor::ValueSample;
use crate::workers::Workers;
use crate::{
    Compute, Constraints, Counts, Engine, Error, Matrix, Model, NodeCounts, Result, Traces,
};

/// What some traces say, in expectation, that one model did. Those of other traces can be added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExpectedCounts {
    /// The log-likelihood of the traces.
    pub log_likelihood: f64,
    /// Their rows.
    pub observations: f64,
    counts: Counts,
    samples: Vec<ValueSample>,
    /// Of the model, since counts under different ones do not add up.
    fingerprint: u64,
}

fn other_model() -> Error {
    Error::Request("these expected counts belong to another model".into())
}

impl ExpectedCounts {
    /// The E-step. For timed traces, `resolution` is the least [`Traces::resolution`] of all whose
    /// counts will be added; by default it is that of these.
    pub fn new(
        model: &Model,
        traces: &Traces,
        resolution: Option<f64>,
        compute: Compute,
    ) -> Result<Self> {
        if resolution.is_some_and(|resolution| !(resolution > 0.0 && resolution.is_finite())) {
            return Err(Error::Request("the resolution must be a positive number".into()));
        }
        let (encoded, workers) = (
            traces.encode_with(model, Purpose::Likelihood, resolution)?,
            Workers::new(compute.threads),
        );
        let mut run = Run::new(compute.engine, model, &encoded, &workers)?;
        Ok(Self {
            log_likelihood: run.log_likelihood(true)?,
            observations: traces.observations(),
            counts: run.take_counts(),
            samples: encoded.samples(),
            fingerprint: model.fingerprint(),
        })
    }

    /// Adds the counts of other traces under the same model.
    pub fn add(&mut self, other: &Self) -> Result<()> {
        if self.fingerprint != other.fingerprint {
            return Err(other_model());
        }
        self.log_likelihood += other.log_likelihood;
        self.observations += other.observations;
        self.counts.add(&other.counts);
        self.samples.iter_mut().zip(&other.samples).for_each(|(own, other)| own.add(other));
        Ok(())
    }

    /// The M-step: the model that these counts, taken under `model`, make likeliest.
    pub fn update(&self, model: &Model, constraints: &Constraints) -> Result<Model> {
        if self.fingerprint != model.fingerprint() {
            return Err(other_model());
        }
        if constraints.apply(model)?.is_some_and(|tied| !tied.is_close_to(model)) {
            return Err(Error::Request("tied states must begin with the same emissions".into()));
        }
        Ok(Update::new(constraints, &self.samples).apply(model, &self.counts))
    }

    /// The traces that began in each state.
    pub fn initial(&self) -> &[f64] {
        &self.counts.initial
    }

    /// How often each transition was taken, laid out like the model's.
    pub fn transitions(&self) -> &Matrix {
        &self.counts.transitions
    }

    /// For an HMM of labels, how often each state emitted each.
    pub fn emissions(&self) -> &Matrix {
        &self.counts.emissions
    }
}

struct Gathering<'a, F> {
    gather: F,
    model: Model,
    counts: Option<ExpectedCounts>,
    options: &'a LearnOptions,
}

impl<F: FnMut(&Model) -> Result<ExpectedCounts>> Stepper for Gathering<'_, F> {
    fn log_likelihood(&mut self, _: bool) -> Result<f64> {
        Ok(self.counts.insert((self.gather)(&self.model)?).log_likelihood)
    }

    fn maximise(&mut self) -> Result<()> {
        let counts = self.counts.as_ref().expect("an E-step came first");
        counts.update(&self.model, &self.options.constraints).map(|model| self.model = model)
    }

    fn take_counts(&mut self) -> (Counts, Update<'_>) {
        let own = self.counts.as_ref().expect("an E-step came first");
        (own.counts.clone(), Update::new(&self.options.constraints, &own.samples))
    }

    fn model(&self) -> Model {
        self.model.clone()
    }

    fn load(&mut self, model: Model) -> Result<()> {
        self.model = model;
        Ok(())
    }

    fn observations(&self) -> f64 {
        self.counts.as_ref().map_or(0.0, |counts| counts.observations)
    }

    fn engine(&self) -> (Engine, Option<NodeCounts>) {
        (self.options.compute.engine.resolved(), None)
    }
}

/// Like [`learn`](super::learn), for traces that only `gather` can reach. It is given each model in
/// turn, and adds up the [`ExpectedCounts`] of all traces under it.
pub fn learn_from_counts(
    gather: impl FnMut(&Model) -> Result<ExpectedCounts>,
    start: &Model,
    options: &LearnOptions,
    observer: &mut dyn Observer,
) -> Result<Fit> {
    let (begun, start) = (Instant::now(), options.prepare(start)?);
    let mut stepper = Gathering { gather, model: start.as_ref().clone(), counts: None, options };
    let mut candidate = Candidate::new(start);
    candidate.progress.advance((&mut stepper, &mut None), options, begun, |_| false, observer)?;
    Ok(Candidate { model: std::borrow::Cow::Owned(stepper.model), ..candidate }.into_fit(begun))
}
