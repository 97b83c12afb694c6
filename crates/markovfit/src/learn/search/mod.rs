//! Learning from whatever is given: the choice of kind and starts.

mod sizes;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

pub use sizes::SizeTried;

use super::alergia::merge_states;
use super::journal::{self, Journal};
use super::race::Rules;
use super::session::Session;
use super::{Fit, LearnOptions, Method, Observer, Stopped, learn_with};
use crate::start::with_end_event;
use crate::{Covariance, Error, Init, Kind, Model, Result, Traces, reinitialise};

/// What is given about the model to learn. Whatever is not is chosen from the traces.
#[derive(Clone, Debug)]
pub struct Search {
    /// The start; with one, `kind` and `states` are not used.
    pub start: Option<Model>,
    /// What to take from the start, or Alergia's model instead of one.
    pub init: Init,
    /// By default an MDP for traces with actions, a CTMC for timed ones, and otherwise a chain.
    pub kind: Option<Kind>,
    /// The sizes to try, of which the best by BIC is kept.
    pub states: Option<RangeInclusive<usize>>,
    /// For a Gaussian.
    pub covariance: Covariance,
    /// Whether the end of a trace is an event, so that the model learns when traces stop.
    pub end_event: bool,
    /// The number of starts for each size. By default from 3 to 16 by their cost, and 1 with a start.
    pub restarts: Option<usize>,
    /// The level of Alergia's tests. A smaller one merges more.
    pub significance: f64,
    /// Of all random choices.
    pub seed: u64,
    /// Traces to score each size on, which take no part in learning.
    pub test: Option<Traces>,
    /// A file to keep the work so far in. The same search resumes from it.
    pub checkpoint: Option<PathBuf>,
}

impl Search {
    /// Removes the checkpoint, once the result is safe elsewhere.
    pub fn discard_checkpoint(&self) {
        // One that stays costs only its space.
        self.checkpoint
            .iter()
            .filter(|path| journal::is_checkpoint(path))
            .for_each(|path| _ = std::fs::remove_file(path));
    }

    fn journal(&self, traces: &Traces, options: &LearnOptions) -> Result<Journal> {
        let Some(path) = &self.checkpoint else { return Ok(Journal::none()) };
        let LearnOptions { method, epsilon, iterations, constraints, .. } = options;
        let shape = (self.init, self.kind, &self.states, self.covariance, self.end_event);
        let chance = (self.restarts, self.significance, self.seed);
        let choices = format!("{:?}", (env!("CARGO_PKG_VERSION"), shape, chance));
        let limits = format!("{:?}", (method, epsilon, iterations, constraints));
        Journal::open(path, || journal::fingerprint(&(choices, limits, &self.start, traces)))
    }
}

impl Default for Search {
    fn default() -> Self {
        let (start, init, kind, states, covariance, end_event, restarts, test) = Default::default();
        Self {
            start,
            init,
            kind,
            states,
            covariance,
            end_event,
            restarts,
            significance: 0.05,
            seed: crate::DEFAULT_SEED,
            test,
            checkpoint: None,
        }
    }
}

/// Learns a model, from several starts unless one is given.
pub fn search(
    traces: &Traces,
    search: &Search,
    options: &LearnOptions,
    observer: &mut dyn Observer,
) -> Result<Fit> {
    let (begun, journal) = (Instant::now(), &search.journal(traces, options)?);
    let seeker = Seeker { traces, search, options, journal, begun };
    if search.restarts == Some(0) {
        return Err(Error::Request("there must be at least one start".into()));
    }
    let mut fit = match &search.start {
        Some(start) => seeker.with_start(start, observer)?,
        None if options.method == Method::Alergia || search.init == Init::Alergia => {
            seeker.with_alergia(observer)?
        }
        None => seeker.with_sizes(observer)?,
    };
    fit.held_out = seeker.held_out(&fit.model)?;
    Ok(Fit { duration: begun.elapsed(), has_resumed: journal.has_resumed, ..fit })
}

struct Seeker<'a> {
    traces: &'a Traces,
    search: &'a Search,
    options: &'a LearnOptions,
    journal: &'a Journal,
    begun: Instant,
}

impl Seeker<'_> {
    fn kind(&self) -> Result<Kind> {
        let columns = self.traces.columns();
        match (self.search.kind, !columns.actions.rows.is_empty(), !columns.times.is_empty()) {
            (Some(kind), ..) => Ok(kind),
            _ if !columns.values.is_empty() => Err(self.traces.general(
                "the traces hold numbers; say with --kind whether they are gaussian or poisson",
            )),
            (None, true, true) => Err(self.traces.general(
                "the traces have both actions and times; choose with --kind between mdp and ctmc",
            )),
            (None, true, false) => Ok(Kind::Mdp),
            (None, false, true) => Ok(Kind::Ctmc),
            (None, false, false) => Ok(Kind::Chain),
        }
    }

    fn held_out(&self, model: &Model) -> Result<Option<f64>> {
        let total = |test: &Traces| {
            let logs = crate::score(model, test, self.options.compute)?;
            Ok(logs.iter().zip(test.counts()).map(|(log, &count)| log * count as f64).sum())
        };
        self.search.test.as_ref().map(total).transpose()
    }

    /// A start with the end event and the constraints that were asked for.
    fn prepared(&self, start: Model) -> Result<Model> {
        let start = if self.search.end_event { with_end_event(start, self.traces)? } else { start };
        Ok(self.options.constraints.apply(&start)?.unwrap_or(start))
    }

    /// A session for models like this one, after checking that the test traces fit it too.
    fn session(&self, example: &Model) -> Result<Session<'_>> {
        self.search.test.iter().try_for_each(|test| {
            test.encode(example, crate::traces::Purpose::Likelihood).map(drop)
        })?;
        Session::new(self.traces, example, self.options, self.journal, self.begun)
    }

    fn with_start(&self, given: &Model, observer: &mut dyn Observer) -> Result<Fit> {
        let Search { init, restarts, seed, end_event, .. } = *self.search;
        let count = restarts.unwrap_or(1);
        if count > 1 && init == Init::Keep {
            return Err(Error::Request(
                "restarts from one start would all be the same; choose a random --init".into(),
            ));
        }
        let start = |number: usize| {
            self.prepared(reinitialise(
                given.clone(),
                init,
                seed.wrapping_add((number as u64) << 32),
            )?)
        };
        if self.search.test.is_some() {
            self.session(given)?;
        }
        match count {
            1 if init == Init::Keep && !end_event => {
                learn_with(self.traces, given, self.options, self.journal, observer)
            }
            1 => learn_with(self.traces, &start(0)?, self.options, self.journal, observer),
            _ => self
                .session(&start(0)?)?
                .race((0..count).map(start), Rules::PLAIN, observer)
                .map(|outcome| outcome.fit),
        }
    }

    fn with_alergia(&self, observer: &mut dyn Observer) -> Result<Fit> {
        let kind = self.kind()?;
        if self.search.states.is_some() || !matches!(kind, Kind::Chain | Kind::Mdp) {
            return Err(Error::Request(
                "Alergia learns an mc or an mdp, and finds the number of states itself".into(),
            ));
        }
        let (model, log_likelihood) =
            merge_states(self.traces, kind, self.search.significance, self.search.end_event)?;
        if self.options.method != Method::Alergia {
            return learn_with(self.traces, &model, self.options, self.journal, observer);
        }
        Ok(Fit {
            model,
            log_likelihood,
            history: Vec::new(),
            stopped: Stopped::Converged,
            engine: crate::Engine::Explicit,
            nodes: None,
            duration: self.begun.elapsed(),
            starts: 1,
            broken_starts: 0,
            sizes: Vec::new(),
            held_out: None,
            has_resumed: false,
        })
    }
}
