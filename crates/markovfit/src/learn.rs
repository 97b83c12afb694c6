//! The EM loop.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use crate::engine::Run;
use crate::workers::Workers;
use crate::{Engine, Error, Model, NodeCounts, Result, Traces};

/// The relative fall in log-likelihood that rounding can explain.
const ROUNDING: f64 = 1e-8;

crate::names::named_enum! {
    /// A way to learn.
    #[derive(Default)]
    pub enum Method {
        /// Textbook Baum-Welch, update for update.
        #[default]
        Em = "em",
    }
}

crate::names::named_enum! {
    /// Why learning ended.
    pub enum Stopped {
        /// The log-likelihood changed by less than epsilon.
        Converged = "converged",
        /// The most iterations allowed were made.
        Iterations = "iterations",
        /// The time allowed was used up.
        Time = "time",
        /// The observer asked to stop.
        Interrupted = "interrupted",
    }
}

/// How to compute. Results agree whatever is chosen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Compute {
    /// The engine.
    pub engine: Engine,
    /// The number of threads; by default one for each core.
    pub threads: Option<NonZeroUsize>,
}

/// How to learn, and when to stop.
#[derive(Clone, Debug)]
pub struct LearnOptions {
    /// The engine and threads.
    pub compute: Compute,
    /// The algorithm.
    pub method: Method,
    /// Stop after the update whose log-likelihood differs from the one before by less than this.
    pub epsilon: f64,
    /// The most updates.
    pub iterations: Option<usize>,
    /// Begin no update after this much time.
    pub time: Option<Duration>,
}

impl Default for LearnOptions {
    fn default() -> Self {
        Self {
            compute: Compute::default(),
            method: Method::Em,
            epsilon: 0.01,
            iterations: None,
            time: None,
        }
    }
}

/// One update.
#[derive(Clone, Copy, Debug)]
pub struct Iteration {
    /// The log-likelihood of all traces before the update.
    pub log_likelihood: f64,
    /// The time it took.
    pub duration: Duration,
}

/// Follows a run, and can end it early. `()` does neither.
pub trait Observer {
    /// Called after each update, with all of them so far.
    fn updated(&mut self, _history: &[Iteration]) {}

    /// Asked before and after each pass over the traces. The run then ends with the model reached.
    fn interrupted(&mut self) -> bool {
        false
    }
}

impl Observer for () {}

/// A learned model, and how it came about.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model after the last update.
    pub model: Model,
    /// The log-likelihood of all traces under `model`.
    pub log_likelihood: f64,
    /// The updates.
    pub history: Vec<Iteration>,
    /// Why there were no more.
    pub stopped: Stopped,
    /// The engine that did the work, never `Auto`.
    pub engine: Engine,
    /// The size of its diagrams, if it has any.
    pub nodes: Option<NodeCounts>,
    /// The time of the whole call.
    pub duration: Duration,
}

impl LearnOptions {
    fn reason_to_stop(&self, history: &[Iteration], elapsed: Duration) -> Option<Stopped> {
        match history {
            [.., a, b] if (b.log_likelihood - a.log_likelihood).abs() < self.epsilon => {
                Some(Stopped::Converged)
            }
            _ if self.iterations.is_some_and(|most| history.len() >= most) => {
                Some(Stopped::Iterations)
            }
            _ if self.time.is_some_and(|most| elapsed >= most) => Some(Stopped::Time),
            _ => None,
        }
    }
}

/// Fits a model to the traces, beginning with `start`. What is zero in `start` stays zero.
///
/// # Errors
///
/// If a trace has a label that `start` lacks, or `start` cannot produce it.
pub fn learn(
    traces: &Traces,
    start: &Model,
    options: &LearnOptions,
    observer: &mut dyn Observer,
) -> Result<Fit> {
    let begun = Instant::now();
    if options.epsilon.is_nan() || options.epsilon < 0.0 {
        return Err(Error::Request(format!("epsilon must be 0 or more, not {}", options.epsilon)));
    }
    let (encoded, workers) = (traces.encode(start)?, Workers::new(options.compute.threads));
    let mut run = Run::new(options.compute.engine, start, &encoded, &workers)?;
    let mut history: Vec<Iteration> = Vec::new();
    let (stopped, log_likelihood) = loop {
        let interrupted = observer.interrupted().then_some(Stopped::Interrupted);
        if let Some(stopped) =
            interrupted.or_else(|| options.reason_to_stop(&history, begun.elapsed()))
        {
            break (stopped, run.log_likelihood()?);
        }
        let update_begun = Instant::now();
        let log_likelihood = run.expect()?;
        check_rise(&history, log_likelihood, traces)?;
        if observer.interrupted() {
            break (Stopped::Interrupted, log_likelihood);
        }
        run.maximise()?;
        history.push(Iteration { log_likelihood, duration: update_begun.elapsed() });
        observer.updated(&history);
    };
    let (model, engine, nodes) = (run.model(), run.engine(), run.nodes());
    Ok(Fit { model, log_likelihood, history, stopped, engine, nodes, duration: begun.elapsed() })
}

fn check_rise(history: &[Iteration], after: f64, traces: &Traces) -> Result<()> {
    let Some(&Iteration { log_likelihood: before, .. }) = history.last() else { return Ok(()) };
    // Even a trace of probability 1 has a rounding error at each step.
    if after >= before || before - after <= ROUNDING * (before.abs() + traces.observations()) {
        return Ok(());
    }
    Err(Error::LikelihoodFell { before, after })
}
