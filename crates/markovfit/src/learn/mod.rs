//! Learning: its options and results.

mod acceleration;
mod active;
mod alergia;
mod coordinates;
mod counts;
mod em;
mod journal;
mod race;
mod regrouping;
mod search;
mod session;

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

pub use active::{ActiveOptions, Scheduler, System, learn_actively};
pub use alergia::alergia;
pub use counts::{ExpectedCounts, learn_from_counts};
use em::Candidate;
use journal::Journal;
pub use search::{Search, SizeTried, search};
use session::Session;

use crate::{Constraints, Engine, Error, Model, NodeCounts, Result, Traces};

crate::names::named_enum! {
    /// A way to learn.
    #[derive(Default)]
    pub enum Method {
        /// Accelerated where that saves time, and textbook if epsilon is 0.
        #[default]
        Auto = "auto",
        /// Textbook Baum-Welch, update for update.
        Em = "em",
        /// Baum-Welch with quasi-Newton leaps, each kept only if the likelihood does not fall.
        Accelerated = "accelerated",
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
    /// An accelerated fit needs two such updates in a row.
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
            method: Method::Auto,
            epsilon: 0.01,
            iterations: None,
            time: None,
            constraints: Constraints::default(),
        }
    }
}

/// One update.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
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
    /// Whether the work began from a checkpoint.
    pub has_resumed: bool,
}

impl LearnOptions {
    fn check(&self) -> Result<()> {
        if self.epsilon >= 0.0 {
            return Ok(());
        }
        Err(Error::Request(format!("epsilon must be 0 or more, not {}", self.epsilon)))
    }

    /// A given start, with tied emissions made equal.
    fn prepare<'m>(&self, start: &'m Model) -> Result<Cow<'m, Model>> {
        self.check()?;
        if self.method == Method::Alergia {
            return Err(Error::Request("Alergia finds its own states, and takes no start".into()));
        }
        Ok(self.constraints.apply(start)?.map_or(Cow::Borrowed(start), Cow::Owned))
    }

    fn reason_to_stop(
        &self,
        history: &[Iteration],
        small_gains: usize,
        elapsed: Duration,
    ) -> Option<Stopped> {
        let is_small = |pair: &&[Iteration]| {
            (pair[1].log_likelihood - pair[0].log_likelihood).abs() < self.epsilon
        };
        if history.windows(2).rev().take(small_gains).filter(is_small).count() == small_gains {
            return Some(Stopped::Converged);
        }
        Stopped::by_limits((history.len(), self.iterations), (elapsed, self.time))
    }
}

impl Stopped {
    /// Whether the same run would end here again, rather than depending on the clock or the user.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Converged | Self::Iterations)
    }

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
    learn_with(traces, start, options, &Journal::none(), observer)
}

fn learn_with(
    traces: &Traces,
    start: &Model,
    options: &LearnOptions,
    journal: &Journal,
    observer: &mut dyn Observer,
) -> Result<Fit> {
    let (begun, mut candidate) = (Instant::now(), Candidate::new(options.prepare(start)?));
    Session::new(traces, &candidate.model, options, journal, begun)?.advance(
        &mut candidate,
        usize::MAX,
        observer,
    )?;
    Ok(candidate.into_fit(begun))
}
