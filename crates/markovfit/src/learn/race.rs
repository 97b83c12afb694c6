//! Several starts at once, of which the poorer half is dropped after each round.

use std::borrow::Cow;

use super::em::{Candidate, Progress};
use super::journal::Entry;
use super::session::Session;
use super::{Fit, Observer, Stopped};
use crate::{Error, Model, Result};

/// The updates in the first round. Each later round doubles the total, until two starts are left.
const FIRST_ROUND: usize = 10;
/// A variance at its floor is taken for real if at least this many observations support it.
const FEWEST_OBSERVATIONS: f64 = 5.0;

/// The first starts, whose agreement can end a race.
const JURY: usize = 4;
/// Log-likelihoods this close are taken for those of one optimum.
pub(super) const SAME_OPTIMUM: f64 = 0.1;
/// Further apart than this after the first round, starts are not asked whether they agree.
const CLOSE: f64 = 10.0;
/// A candidate's pace is its gain in this many updates. It has that many such spans to catch up.
const PACE_UPDATES: usize = 5;
const HOPEFUL_SPANS: f64 = 3.0;

#[derive(Clone, Copy)]
pub(super) struct Rules {
    /// Whether the first starts may make the others needless.
    pub may_settle: bool,
    /// A log-likelihood below which no fit is of use. The winner may then be left unfinished.
    pub to_beat: f64,
}

impl Rules {
    pub const PLAIN: Self = Self { may_settle: false, to_beat: f64::NEG_INFINITY };
}

/// How a race went.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Tally {
    starts: usize,
    broken: usize,
    is_settled: bool,
}

pub(super) struct Outcome {
    pub fit: Fit,
    /// Whether the first starts agreed, which shows the problem to be easy.
    pub is_settled: bool,
}

impl Tally {
    fn of(self, fit: Fit) -> Outcome {
        Outcome {
            fit: Fit { starts: self.starts, broken_starts: self.broken, ..fit },
            is_settled: self.is_settled,
        }
    }
}

impl Session<'_> {
    /// Whether a state has shrunk onto a few observations, which buys likelihood and explains nothing.
    fn has_collapsed(&self, model: &Model) -> Result<bool> {
        let states = self.update.collapsed_states(model);
        if states.is_empty() {
            return Ok(false);
        }
        let counts = self.counts(model)?;
        Ok(states.into_iter().any(|state| {
            counts.moments[state][0] < FEWEST_OBSERVATIONS + model.labels().len() as f64
        }))
    }

    /// The best fit from the starts, which are made only as they are needed.
    pub fn race(
        &self,
        starts: impl Iterator<Item = Result<Model>>,
        rules: Rules,
        observer: &mut dyn Observer,
    ) -> Result<Outcome> {
        let place = self.journal.place();
        if let Some(Entry { model, progress, race: Some(tally) }) = self.journal.replay(true) {
            return Ok(
                tally.of(Candidate::resumed(Cow::Owned(model), progress).into_fit(self.begun))
            );
        }
        let mut race = Race {
            session: self,
            sound: Vec::new(),
            dropped: Vec::new(),
            collapsed: None,
            failure: None,
            tally: Tally::default(),
            is_cut_short: false,
        };
        let mut pause = FIRST_ROUND;
        for start in starts {
            race.run(Candidate::new(Cow::Owned(start?)), pause, observer)?;
            race.tally.starts += 1;
            if rules.may_settle && race.tally.starts == JURY {
                race.tally.is_settled = race.is_agreed(observer)?;
            }
            if race.is_cut_short || race.tally.is_settled {
                break;
            }
        }
        while race.is_open() {
            let field = race.take_in_order();
            let kept = if race.is_cut_short { 1 } else { field.len().div_ceil(2).max(2) };
            let mark = field[0].progress.log_likelihood.max(rules.to_beat);
            pause += if kept > 2 { pause } else { 2 * FIRST_ROUND };
            // One that breaks down makes room for the next best.
            for candidate in field {
                match race.sound.len() {
                    0 if is_behind(&candidate, rules.to_beat) => {
                        race.sound.push(candidate.given_up())
                    }
                    1.. if is_behind(&candidate, mark) || race.sound.len() == kept => {
                        race.dropped.push(Candidate { accelerator: None, ..candidate })
                    }
                    _ => race.run(candidate, pause, observer)?,
                }
            }
        }
        // Of equals, the first is taken.
        let best = race
            .sound
            .into_iter()
            .rev()
            .max_by(|a, b| a.progress.log_likelihood.total_cmp(&b.progress.log_likelihood));
        let Some(mut best) = best.or(race.collapsed) else {
            return Err(race.failure.expect("there was a start"));
        };
        self.advance(&mut best, usize::MAX, observer)?;
        if race.is_cut_short {
            best.progress.stopped =
                Some(if observer.interrupted() { Stopped::Interrupted } else { Stopped::Time });
        }
        let (progress, tally) = (best.progress.clone(), race.tally);
        self.journal.record(place, false, || Entry {
            model: best.model.as_ref().clone(),
            progress,
            race: Some(tally),
        });
        Ok(tally.of(best.into_fit(self.begun)))
    }
}

/// Whether a candidate would stay below `mark` for a long time yet, even at its recent pace.
fn is_behind(candidate: &Candidate, mark: f64) -> bool {
    let Progress { history, log_likelihood, .. } = &candidate.progress;
    let earlier =
        history.iter().rev().nth(PACE_UPDATES).map_or(f64::NEG_INFINITY, |own| own.log_likelihood);
    mark - log_likelihood > HOPEFUL_SPANS * (log_likelihood - earlier).abs()
}

struct Race<'s> {
    session: &'s Session<'s>,
    sound: Vec<Candidate<'static>>,
    dropped: Vec<Candidate<'static>>,
    /// The best of those with a collapsed state, in case no other is left.
    collapsed: Option<Candidate<'static>>,
    failure: Option<Error>,
    tally: Tally,
    is_cut_short: bool,
}

impl Race<'_> {
    /// Whether a candidate has further to go. If all have broken down, the dropped ones return.
    fn is_open(&mut self) -> bool {
        if self.sound.is_empty() {
            self.sound = std::mem::take(&mut self.dropped);
        }
        self.sound.iter().any(|candidate| candidate.progress.stopped.is_none())
    }

    /// The sound candidates, the best first.
    fn take_in_order(&mut self) -> Vec<Candidate<'static>> {
        self.sound.sort_by(|a, b| b.progress.log_likelihood.total_cmp(&a.progress.log_likelihood));
        std::mem::take(&mut self.sound)
    }

    /// Whether nearly all starts so far soon reach the best one's optimum.
    fn is_agreed(&mut self, observer: &mut dyn Observer) -> Result<bool> {
        let quorum = JURY - 1;
        let field = self.take_in_order();
        let is_close = field.get(quorum - 1).is_some_and(|last| {
            !is_behind(last, field[0].progress.log_likelihood)
                && field[0].progress.log_likelihood - last.progress.log_likelihood < CLOSE
        });
        for (rank, candidate) in field.into_iter().enumerate() {
            self.run(
                candidate,
                if is_close && rank < quorum { 3 * FIRST_ROUND } else { 0 },
                observer,
            )?;
        }
        let lead =
            self.sound.iter().map(|own| own.progress.log_likelihood).fold(f64::MIN, f64::max);
        let agrees = |own: &&Candidate| {
            own.progress.stopped == Some(Stopped::Converged)
                && lead - own.progress.log_likelihood < SAME_OPTIMUM
        };
        Ok(self.sound.iter().filter(agrees).count() >= quorum)
    }

    fn run(
        &mut self,
        mut candidate: Candidate<'static>,
        pause: usize,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let outcome = self.session.advance(&mut candidate, pause, observer);
        self.is_cut_short |=
            matches!(candidate.progress.stopped, Some(Stopped::Time | Stopped::Interrupted));
        match outcome {
            Ok(()) if !self.session.has_collapsed(&candidate.model)? => {
                self.sound.push(candidate);
                return Ok(());
            }
            Ok(())
                if self.collapsed.as_ref().is_some_and(|best| {
                    best.progress.log_likelihood >= candidate.progress.log_likelihood
                }) => {}
            Ok(()) => self.collapsed = Some(candidate),
            Err(error @ Error::LikelihoodFell { .. }) => self.failure = Some(error),
            Err(error) => return Err(error),
        }
        self.tally.broken += 1;
        Ok(())
    }
}
