//! Learning: its options and results.

mod active;
mod alergia;
mod em;
mod race;
mod search;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

pub use active::{ActiveOptions, Scheduler, System, learn_actively};
pub use alergia::alergia;
use em::{Candidate, Session};
pub use search::{Search, SizeTried, search};

use crate::{Constraints, Engine, Error, Model, NodeCounts, Result, Traces};

crate::names::named_enum! {
    /// A way to learn.
    #[derive(Default)]
    pub enum Method {
        /// Textbook Baum-Welch, update for update.
        #[default]
        Em = "em",
        /// Merging the states of the prefix tree; IOAlergia for traces with actions.
        Alergia = "alergia",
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
    /// What learning may not change.
    pub constraints: Constraints,
}

impl Default for LearnOptions {
    fn default() -> Self {
        Self {
            compute: Compute::default(),
            method: Method::Em,
            epsilon: 0.01,
            iterations: None,
            time: None,
            constraints: Constraints::default(),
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
    /// The starts that were tried.
    pub starts: usize,
    /// Those of them that broke down and were dropped.
    pub broken_starts: usize,
    /// The sizes that were tried, if the size was searched for.
    pub sizes: Vec<SizeTried>,
    /// The log-likelihood of the traces that were held out, if any.
    pub held_out: Option<f64>,
}

impl LearnOptions {
    fn reason_to_stop(&self, history: &[Iteration], elapsed: Duration) -> Option<Stopped> {
        match history {
            [.., a, b] if (b.log_likelihood - a.log_likelihood).abs() < self.epsilon => {
                Some(Stopped::Converged)
            }
            _ => Stopped::by_limits((history.len(), self.iterations), (elapsed, self.time)),
        }
    }
}

impl Stopped {
    /// The limit that a run has reached, given what it has used of each and what it may use.
    pub(crate) fn by_limits(
        iterations: (usize, Option<usize>),
        time: (Duration, Option<Duration>),
    ) -> Option<Self> {
        if iterations.1.is_some_and(|most| iterations.0 >= most) {
            Some(Self::Iterations)
        } else {
            time.1.is_some_and(|most| time.0 >= most).then_some(Self::Time)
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
    if options.method == Method::Alergia {
        return Err(Error::Request("Alergia finds its own states, and takes no start".into()));
    }
    let begun = Instant::now();
    let tied = options.constraints.apply(start)?;
    let start = tied.as_ref().unwrap_or(start);
    let mut candidate = Candidate::new(std::borrow::Cow::Borrowed(start));
    let session = Session::new(traces, start, options, begun)?;
    session.advance(&mut candidate, usize::MAX, observer)?;
    Ok(session.finish(candidate))
}
