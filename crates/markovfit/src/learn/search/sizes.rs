//! Learning with no start: the starts of each size, and the choice between sizes.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::Seeker;
use crate::learn::race::{Outcome, Rules};
use crate::learn::session::Session;
use crate::learn::{Fit, Observer};
use crate::start::Starts;
use crate::start::regrouped::split;
use crate::{Error, Kind, MISSING, Model, Observation, Result, random};

/// A parameter is in use if its outcome is expected more often than this.
const LEAST_USE: f64 = 0.5;
/// The search for a size ends after this many in a row have not lowered BIC.
const PATIENCE: usize = 2;
const MOVES_PER_ROUND: usize = 6;

/// The best fit with one number of states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeTried {
    /// That number.
    pub states: usize,
    /// Of the traces learned from.
    pub log_likelihood: f64,
    /// The free parameters whose outcomes the traces are expected to hold.
    pub parameters: usize,
    /// Those times the logarithm of the number of observations, less twice the log-likelihood.
    pub bic: f64,
    /// The Hannan-Quinn criterion, if that decides: BIC with `2 ln ln N` in place of `ln N`.
    pub hannan_quinn: Option<f64>,
    /// The log-likelihood of the test traces, if there are any.
    pub held_out: Option<f64>,
}

impl SizeTried {
    /// The name and the value of what decides between sizes. The least is the best.
    pub fn criterion(&self) -> (&'static str, f64) {
        self.hannan_quinn.map_or(("BIC", self.bic), |value| ("Hannan-Quinn", value))
    }
}

impl Seeker<'_> {
    pub(super) fn with_sizes(&self, observer: &mut dyn Observer) -> Result<Fit> {
        let kind = self.kind()?;
        let starts = Starts::new(
            self.traces,
            kind,
            self.search.covariance,
            self.options.constraints.pseudocount > 0.0,
        )?;
        let fewest = starts.fewest_states();
        let (first, last) = match &self.search.states {
            Some(sizes) if sizes.is_empty() || *sizes.start() == 0 => {
                return Err(Error::Request("the range of sizes holds no number of states".into()));
            }
            Some(sizes) => (fewest.clamp(*sizes.start(), *sizes.end()), *sizes.end()),
            None => (fewest, 4 * fewest + 32),
        };
        if self.search.states.is_some() && last > first {
            // A size that is too large is refused before any is learned.
            starts.draw(last, 0, 1, &mut random::stream(self.search.seed, 0))?;
        }
        let (mut best, mut smaller): (Option<(Fit, f64)>, Option<Model>) = (None, None);
        let (mut sizes, mut tried, mut broken, mut failures, mut states) =
            (Vec::new(), 0, 0, 0, first);
        let (mut cut_short, mut least_bic) = (None, f64::INFINITY);
        while states <= last && failures < PATIENCE && cut_short.is_none() {
            let example = self.prepared(starts.draw(
                states,
                0,
                1,
                &mut random::stream(self.search.seed, 0),
            )?)?;
            let (session, count) = (self.session(&example)?, self.start_count(&starts, &example));
            // Starts with labelled states share them out alike, so their agreement shows little.
            let may_settle = self.search.restarts.is_none() && !kind.is_labelled();
            let rules = Rules { may_settle, ..Rules::PLAIN };
            let Outcome { mut fit, is_settled } = session.race(
                self.starts_of_size(&starts, states, count, smaller.as_ref()),
                rules,
                observer,
            )?;
            if first == last && !is_settled {
                fit = self.regrouped(&session, fit, count, observer)?;
            }
            cut_short = (!fit.stopped.is_final()).then_some(fit.stopped);
            (tried, broken, smaller) =
                (tried + fit.starts, broken + fit.broken_starts, Some(fit.model.clone()));
            let size = (last > first).then(|| self.judge(&session, &fit)).transpose()?;
            let score = size.map_or(0.0, |size| size.criterion().1);
            sizes.extend(size);
            // States that are never visited cost no parameter, and gain only what convergence left.
            if best.as_ref().is_none_or(|best| score < best.1 - 1.0) {
                best = Some((fit, score));
            }
            match size {
                Some(size) if size.bic < least_bic - 1.0 => (least_bic, failures) = (size.bic, 0),
                _ => failures += usize::from(self.search.states.is_none()),
            }
            states += if self.search.states.is_some() {
                1
            } else {
                1 + (states - first).max(states / 2) / 5
            };
        }
        let mut fit =
            Fit { starts: tried, broken_starts: broken, ..best.expect("a size was tried").0 };
        fit.stopped = cut_short.unwrap_or(fit.stopped);
        if let Some(size) = sizes.iter_mut().find(|size| size.states == fit.model.states()) {
            let (session, count) =
                (self.session(&fit.model)?, self.start_count(&starts, &fit.model));
            fit = self.regrouped(&session, fit, count, observer)?;
            *size = self.judge(&session, &fit)?;
        }
        let model =
            if self.has_numbered_states() { fit.model } else { in_stable_order(&fit.model) };
        Ok(Fit { model, sizes, ..fit })
    }

    /// Whether the traces or the constraints refer to states by their numbers.
    fn has_numbered_states(&self) -> bool {
        let constraints = &self.options.constraints;
        !self.traces.columns().states.rows.is_empty()
            || constraints.fixed.len() + constraints.tied.len() > 0
    }

    fn regrouped(
        &self,
        session: &Session,
        fit: Fit,
        count: usize,
        observer: &mut dyn Observer,
    ) -> Result<Fit> {
        if self.search.restarts.is_some() || self.has_numbered_states() {
            return Ok(fit);
        }
        session.regroup(fit, count.min(MOVES_PER_ROUND), self.search.seed, observer)
    }

    fn judge(&self, session: &Session, fit: &Fit) -> Result<SizeTried> {
        let Fit { ref model, log_likelihood, .. } = *fit;
        let parameters = session.counts(model)?.parameters_above(model, LEAST_USE);
        let (log_rows, penalised) = (self.traces.observations().ln(), |each: f64| {
            parameters as f64 * each - 2.0 * log_likelihood
        });
        // Phases only approximate real waiting times, and BIC leaves too few of them to answer timed questions.
        let has_phases = model.kind() == Kind::Ctmc
            && !self.traces.columns().times.is_empty()
            && self.search.states.is_none();
        Ok(SizeTried {
            states: model.states(),
            log_likelihood,
            parameters,
            bic: penalised(log_rows),
            hannan_quinn: has_phases.then(|| penalised(2.0 * log_rows.ln().max(1.0))),
            held_out: self.held_out(model)?,
        })
    }

    /// The more a pass costs, the fewer.
    fn start_count(&self, starts: &Starts, example: &Model) -> usize {
        let (states, columns) = (example.states(), self.traces.columns());
        let has_classes = example.kind().is_labelled() && !columns.labels.rows.contains(&MISSING);
        let width = if has_classes { states.div_ceil(starts.fewest_states()) } else { states };
        self.search.restarts.unwrap_or(match columns.rows() * (width * width + 64) {
            _ if width == 1 => 1,
            // Labelled states have more ways to be arranged badly.
            ..200_000_000 if has_classes => 16,
            ..2_000_000_000 => 8,
            _ => 3,
        })
    }

    /// Random starts; half of them instead split a state of the `smaller` model, if any.
    fn starts_of_size(
        &self,
        starts: &Starts,
        states: usize,
        count: usize,
        smaller: Option<&Model>,
    ) -> impl Iterator<Item = Result<Model>> {
        let mut rng = random::stream(self.search.seed, states as u64);
        let smaller = smaller.filter(|_| self.traces.columns().states.rows.is_empty());
        let mut to_split = Vec::from_iter(0..smaller.map_or(0, Model::states));
        to_split.shuffle(&mut rng);
        let drawn = count - if smaller.is_some() { count / 2 } else { 0 };
        // The first few are of all sorts, since their agreement may end the race.
        let mut numbers = Vec::from_iter(0..count);
        numbers.sort_by_key(|&number| {
            [0, count - 1, 2, (drawn / 2 - usize::from(drawn > 1)) | 1]
                .iter()
                .position(|&own| own == number)
                .unwrap_or(count)
        });
        numbers.into_iter().map(move |number| {
            let rng = &mut random::stream(rng.random(), 0);
            self.prepared(match smaller.filter(|_| number >= drawn) {
                Some(smaller) => split(smaller, to_split[number % to_split.len()], states, rng),
                None => starts.draw(states, number, drawn, rng)?,
            })
        })
    }
}

/// The model with its states ordered by what they show, so that seeds that find the same model
/// also number it alike.
fn in_stable_order(model: &Model) -> Model {
    let (emissions, jumps, sums) =
        (model.emissions(), model.jump_probabilities(), model.transitions().row_sums());
    let key = |state: usize| match model.observation() {
        Observation::Labelling(labelling) => {
            let next_label = |row: usize| {
                jumps
                    .row(row)
                    .iter()
                    .map(|(to, p)| p * f64::from(labelling[to as usize]))
                    .sum::<f64>()
            };
            let stay = if model.kind() == Kind::Ctmc { 1.0 / sums[state] } else { 0.0 };
            vec![labelling[state].into(), stay, model.rows_of(state).map(next_label).sum()]
        }
        Observation::Emissions(_) => {
            vec![emissions.row(state).iter().map(|(label, p)| p * f64::from(label)).sum()]
        }
        numeric => numeric.means().expect("it is numeric")[state].clone(),
    };
    let (keys, mut order) =
        (Vec::from_iter((0..model.states()).map(key)), Vec::from_iter(0..model.states()));
    order.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).expect("none is NaN"));
    model.rearranged(&order, || 1.0)
}
