//! Properties with a step or time bound.

mod horizon;
mod live;
mod series;
mod sliced;
mod squaring;

use markovfit_prism::{ModelType, StateSpace};

use crate::components::NONE;
use crate::error::{Error, Result};
use crate::graph::{Backward, complement, members};
use crate::unbounded::Total;
use crate::{Aim, MOST_WORK, Need, Optimise, TOLERANCE, UNDECIDED, range, verdict};
use horizon::{Counted, Horizon};
use live::Live;
use series::Series;

/// The work spent waiting for the values to settle when the bound itself is out of reach.
const TRIAL_WORK: f64 = 4e9;

/// What a run collects up to a bound, plus the value of the state that it is then in.
pub(crate) struct Transient<'a> {
    pub space: &'a StateSpace,
    pub backward: &'a Backward<'a>,
    pub aim: Aim<'a>,
    /// A run stops in any other state.
    pub moving: &'a [bool],
    /// What each choice earns, per time unit in a CTMC. Empty for nothing.
    pub rewards: &'a [f64],
    /// Steps, or time in a CTMC.
    pub bound: f64,
    /// In an MDP, values that those for ever larger bounds approach from one side, if known.
    pub limit: Option<&'a [f64]>,
}

impl Transient<'_> {
    /// Turns the values of the states at the bound into those at the start.
    pub fn solve(&self, values: &mut [f64]) -> Result<()> {
        if self.bound == 0.0 {
            return Ok(());
        } else if matches!(self.aim.need, Need::Verdicts) {
            return self.verdicts(values);
        }
        let live = Live::new(self, values);
        if live.states.is_empty() {
            return Ok(());
        } else if !live.gains.iter().all(|gain| gain.is_finite()) {
            return Err(Error::Overflow);
        }
        let wanted: Vec<u32> = match self.aim.need {
            Need::ValuesIn(states) => {
                states.iter().map(|&s| live.places[s as usize]).filter(|&p| p != NONE).collect()
            }
            _ => (0..live.states.len() as u32).collect(),
        };
        if wanted.is_empty() {
            return Ok(());
        }
        let found = match self.space.model_type {
            ModelType::Mdp => self.optimise(&live, &wanted)?,
            _ => self.sum(&live, &wanted)?,
        };
        for (&place, value) in wanted.iter().zip(found) {
            values[live.states[place as usize] as usize] = value;
        }
        if values.iter().all(|value| value.is_finite()) { Ok(()) } else { Err(Error::Overflow) }
    }

    fn sum(&self, live: &Live, wanted: &[u32]) -> Result<Vec<f64>> {
        let states = live.states.len();
        let (horizon, scale, dense_steps, dense_scale);
        if self.space.model_type == ModelType::Ctmc {
            // A little above the fastest rate, so that the uniformised chain is not periodic.
            let fastest = (0..states).map(|state| live.rate_of_moving(state)).fold(0.0, f64::max);
            let rate = if fastest > 0.0 { 1.02 * fastest } else { self.bound.recip() };
            (horizon, scale) = (Horizon::Poisson(rate * self.bound), rate.recip());
            dense_steps = squaring::steps_for_time(states, horizon.mean());
            dense_scale = self.bound / dense_steps;
        } else {
            (horizon, scale) = (Horizon::Exactly(self.bound), 1.0);
            (dense_steps, dense_scale) = (self.bound, 1.0);
        }
        let too_large = Error::BoundTooLarge { steps: horizon.mean() };
        if !dense_steps.is_finite() {
            return Err(too_large);
        }
        let matrix = live.matrix(scale);
        let squaring_work = squaring::cost(states, dense_steps);
        let can_square = squaring_work < (horizon.mean() * matrix.size()).min(MOST_WORK / 8.0);
        let most_steps = if can_square {
            squaring_work.min(TRIAL_WORK) / matrix.size()
        } else {
            most_steps(horizon.mean(), matrix.size())
        };
        let closed = live.exits.iter().all(|&exit| exit == 0.0);
        let series = Series { matrix: &matrix, closed, horizon, wanted, most_steps };
        let gains: Vec<f64> = live.gains.iter().map(|gain| gain * scale).collect();
        let sums = series.sum(&live.terminal, Counted::AtTheEnd).and_then(|at_the_end| {
            let before = series.sum(&gains, Counted::BeforeTheEnd)?;
            Some(at_the_end.iter().zip(before).map(|(a, b)| a + b).collect())
        });
        match sums {
            Some(sums) => Ok(sums),
            None if can_square => {
                Ok(pick(&squaring::values(live, dense_scale, dense_steps), wanted))
            }
            None => self.after_all_have_left(live, wanted).ok_or(too_large),
        }
    }

    /// A chain's values without the bound, if all but a negligible share of runs leave the live
    /// states before it.
    fn after_all_have_left(&self, live: &Live, wanted: &[u32]) -> Option<Vec<f64>> {
        let unknown: Vec<bool> = live.places.iter().map(|&place| place != NONE).collect();
        if self.backward.reaching(&unknown, complement(&unknown)).contains(&false) {
            return None;
        }
        let total = |by_live_state: &[f64]| {
            let (mut rewards, mut values) = (vec![0.0; unknown.len()], vec![0.0; unknown.len()]);
            live.states.iter().zip(by_live_state).for_each(|(&s, &r)| rewards[s as usize] = r);
            let (space, optimum) = (self.space, self.aim.optimum);
            Total {
                space,
                optimum,
                unknown: &unknown,
                rewards: &rewards,
                merged: None,
                staying: &[],
            }
            .solve(&mut values)
            .ok()?;
            Some(pick(&values, &live.states))
        };
        let greatest = |values: &[f64]| range(values.iter().copied()).1;
        // By Markov's inequality, at most a third of the runs outlast three times the longest mean.
        let period = 3.0 * greatest(&total(&vec![1.0; live.states.len()])?);
        let still_live = 3f64.powf(-(self.bound / period.ceil()).floor());
        let limits = total(&live.gains)?;
        let error = still_live * greatest(&limits).max(greatest(&live.terminal));
        Some(pick(&limits, wanted)).filter(|limits| limits.iter().all(|l| error <= TOLERANCE * l))
    }

    /// Bellman steps of an MDP.
    fn optimise(&self, live: &Live, wanted: &[u32]) -> Result<Vec<f64>> {
        let matrix = live.matrix(1.0);
        let mut worths = Vec::new();
        let step = |values: &[f64], next: &mut [f64]| {
            matrix.multiply(values, &mut worths);
            worths.iter_mut().zip(&live.gains).for_each(|(worth, gain)| *worth += gain);
            for (value, ends) in next.iter_mut().zip(live.choice_starts.windows(2)) {
                *value = self.aim.optimum.of(worths[ends[0]..ends[1]].iter().copied());
            }
        };
        let at_the_limit = |limit: &[f64], values: &[f64]| {
            wanted.iter().all(|&place| {
                let limit = limit[live.states[place as usize] as usize];
                (values[place as usize] - limit).abs() <= 2.0 * TOLERANCE * limit
            })
        };
        // Over enough steps, changes that are too small to show add up.
        let rest_is_safe = self.bound * f64::EPSILON < TOLERANCE;
        let settled = |values: &[f64], next: &[f64]| {
            (rest_is_safe && values == next) || self.limit.is_some_and(|l| at_the_limit(l, next))
        };
        Ok(pick(&self.repeat(live.terminal.clone(), matrix.size(), step, settled)?, wanted))
    }

    /// Tells probabilities of exactly 0 and 1 from the others.
    fn verdicts(&self, values: &mut [f64]) -> Result<()> {
        let graph = self.backward.graph;
        if self.space.model_type == ModelType::Ctmc {
            // Every path can be taken in any time.
            let [above_0, below_1] = [0.0, 1.0].map(|extreme| {
                let others = values.iter().map(|&value| value != extreme).collect();
                self.backward.reaching(self.moving, others)
            });
            for (state, value) in values.iter_mut().enumerate() {
                *value = verdict(above_0[state], !below_1[state]);
            }
            return Ok(());
        }
        let moving = members(self.moving);
        let step = |values: &[f64], next: &mut [f64]| {
            for &state in &moving {
                let choices = graph.choices_of(state as usize);
                let verdicts =
                    choices.map(|choice| common_verdict(graph.targets_of(choice), values));
                next[state as usize] = self.aim.optimum.of(verdicts);
            }
        };
        let size = (graph.targets.len() + 4 * graph.choices()) as f64;
        values.copy_from_slice(&self.repeat(values.to_vec(), size, step, |a, b| a == b)?);
        Ok(())
    }

    /// Takes steps up to the bound, or until `settled` holds of the values before and after one.
    fn repeat(
        &self,
        mut values: Vec<f64>,
        size: f64,
        mut step: impl FnMut(&[f64], &mut [f64]),
        settled: impl Fn(&[f64], &[f64]) -> bool,
    ) -> Result<Vec<f64>> {
        let mut next = values.clone();
        for count in 1..=most_steps(self.bound, size) as u64 {
            step(&values, &mut next);
            if count as f64 == self.bound || settled(&values, &next) {
                return Ok(next);
            }
            std::mem::swap(&mut values, &mut next);
        }
        Err(Error::BoundTooLarge { steps: self.bound })
    }
}

/// The verdict that all `targets` share, if they do.
pub(crate) fn common_verdict(targets: &[u32], verdicts: &[f64]) -> f64 {
    let first = verdicts[targets[0] as usize];
    if targets.iter().all(|&target| verdicts[target as usize] == first) { first } else { UNDECIDED }
}

/// No limit if the steps that are `needed` are affordable and round off little enough in sum.
fn most_steps(needed: f64, size: f64) -> f64 {
    let feasible = needed * size <= MOST_WORK && needed * f64::EPSILON <= TOLERANCE;
    if feasible { f64::INFINITY } else { TRIAL_WORK / size }
}

fn pick(values: &[f64], places: &[u32]) -> Vec<f64> {
    places.iter().map(|&place| values[place as usize]).collect()
}
