//! Several starts at once, of which the poorer half is dropped after each round.

use std::borrow::Cow;

use super::em::Candidate;
use super::journal::Entry;
use super::session::Session;
use super::{Fit, Observer, Stopped};
use crate::{Error, Model, Result};

/// The updates in the first round. Each later round doubles the total.
const FIRST_ROUND: usize = 10;
/// A variance at its floor is taken for real if at least this many observations support it.
const FEWEST_OBSERVATIONS: f64 = 5.0;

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
        observer: &mut dyn Observer,
    ) -> Result<Fit> {
        let place = self.journal.place();
        if let Some(Entry { model, progress, starts: Some((starts, broken_starts)) }) =
            self.journal.replay(true)
        {
            let best = Candidate::resumed(Cow::Owned(model), progress);
            return Ok(Fit { starts, broken_starts, ..best.into_fit(self.begun) });
        }
        let mut race = Race {
            session: self,
            sound: Vec::new(),
            collapsed: None,
            failure: None,
            broken: 0,
            is_cut_short: false,
        };
        let (mut tried, mut pause) = (0, FIRST_ROUND);
        for start in starts {
            race.run(Candidate::new(Cow::Owned(start?)), pause, observer)?;
            tried += 1;
            if race.is_cut_short {
                break;
            }
        }
        while race.sound.iter().any(|candidate| candidate.progress.stopped.is_none()) {
            race.sound
                .sort_by(|a, b| b.progress.log_likelihood.total_cmp(&a.progress.log_likelihood));
            let mut field = std::mem::take(&mut race.sound);
            let kept = if race.is_cut_short { 1 } else { field.len().div_ceil(2).max(2) };
            pause = if kept > 2 { 2 * pause } else { usize::MAX };
            // One that breaks down makes room for the next best.
            for candidate in field.drain(..) {
                if race.sound.len() < kept {
                    race.run(candidate, pause, observer)?;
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
        let (progress, starts) = (best.progress.clone(), Some((tried, race.broken)));
        self.journal.record(place, false, || Entry {
            model: best.model.as_ref().clone(),
            progress,
            starts,
        });
        Ok(Fit { starts: tried, broken_starts: race.broken, ..best.into_fit(self.begun) })
    }
}

struct Race<'s> {
    session: &'s Session<'s>,
    sound: Vec<Candidate<'static>>,
    /// The best of those with a collapsed state, in case no other is left.
    collapsed: Option<Candidate<'static>>,
    failure: Option<Error>,
    broken: usize,
    is_cut_short: bool,
}

impl Race<'_> {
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
        self.broken += 1;
        Ok(())
    }
}
