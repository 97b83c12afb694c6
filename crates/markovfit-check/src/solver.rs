//! Each operator, reduced by graph analysis to a bounded or an unbounded numerical problem.

use std::cell::OnceCell;

use markovfit_prism::{ModelType, StateSpace};

use crate::bounded::{Transient, common_verdict};
use crate::components::EndComponents;
use crate::error::Result;
use crate::graph::{Backward, Graph, complement, difference};
use crate::unbounded::{Total, long_run_average};
use crate::{Aim, Need, Optimise, Optimum, verdict};

/// From this bound on, an MDP's unbounded values are worth finding, to stop when they are reached.
const LONG_BOUND: f64 = 1e5;

/// `stay U goal`, or its negation.
#[derive(Clone, Copy)]
pub(crate) struct Until<'a> {
    pub stay: &'a [bool],
    pub goal: &'a [bool],
    /// The earliest and the latest step or time at which the goal counts.
    pub from: f64,
    pub to: f64,
    /// The negation is solved in its own right, since one minus a probability near 1 has no digits.
    pub negated: bool,
}

/// Gives a value for each state. Rewards are for each choice, and per time unit in a CTMC.
pub(crate) struct Solver<'a> {
    space: &'a StateSpace,
    backward: OnceCell<Backward<'a>>,
}

pub(crate) fn indicator(set: &[bool]) -> Vec<f64> {
    set.iter().map(|&member| f64::from(member)).collect()
}

impl<'a> Solver<'a> {
    pub fn new(space: &'a StateSpace) -> Self {
        Self { space, backward: OnceCell::new() }
    }

    fn backward(&self) -> &Backward<'a> {
        self.backward.get_or_init(|| Backward::new(Graph::of(self.space)))
    }

    fn has_choice(&self) -> bool {
        self.space.choices() > self.space.states()
    }

    /// The expected value of the state after one step or jump.
    pub fn next(&self, values: &[f64], aim: Aim) -> Vec<f64> {
        let expected = |choice| {
            let (targets, weights) = self.space.branches(choice);
            if matches!(aim.need, Need::Verdicts) {
                return common_verdict(targets, values);
            }
            let terms = targets.iter().zip(weights).map(|(&t, weight)| weight * values[t as usize]);
            terms.sum::<f64>() / weights.iter().sum::<f64>()
        };
        let best = |state| aim.optimum.of(self.space.choices_of(state).map(expected));
        (0..self.space.states()).map(best).collect()
    }

    pub fn until(&self, until: Until, aim: Aim) -> Result<Vec<f64>> {
        let failed = f64::from(until.negated);
        if until.from > until.to {
            return Ok(vec![failed; self.space.states()]);
        } else if until.from == 0.0 {
            return self.until_from_the_start(until, aim);
        }
        let window = Until { from: 0.0, to: until.to - until.from, ..until };
        let mut values = self.until_from_the_start(window, aim.everywhere())?;
        let mut bound = until.from;
        // In discrete time, the state in which the window opens need not satisfy `stay`.
        if self.space.model_type != ModelType::Ctmc {
            (values, bound) = (self.next(&values, aim), bound - 1.0);
        }
        values.iter_mut().zip(until.stay).filter(|pair| !pair.1).for_each(|pair| *pair.0 = failed);
        self.transient(until.stay, bound, aim).solve(&mut values)?;
        Ok(values)
    }

    fn until_from_the_start(&self, until: Until, aim: Aim) -> Result<Vec<f64>> {
        let optimum = if until.negated { aim.optimum.opposite() } else { aim.optimum };
        let (possible, certain) =
            self.backward().possible_and_certain(until.stay, until.goal, optimum);
        if until.to.is_finite() {
            let is_mdp = self.space.model_type == ModelType::Mdp;
            let unbounded = Until { to: f64::INFINITY, ..until };
            let limit = (is_mdp && until.to >= LONG_BOUND)
                .then(|| self.until_from_the_start(unbounded, aim).ok())
                .flatten();
            let mut values: Vec<f64> =
                until.goal.iter().map(|&reached| f64::from(reached != until.negated)).collect();
            let moving = difference(&possible, until.goal);
            Transient { limit: limit.as_deref(), ..self.transient(&moving, until.to, aim) }
                .solve(&mut values)?;
            return Ok(values);
        }
        let verdicts = possible.iter().zip(&certain).map(|(&p, &c)| verdict(p, c));
        let mut values: Vec<f64> =
            verdicts.map(|value| if until.negated { 1.0 - value } else { value }).collect();
        let unknown = difference(&possible, &certain);
        if aim.need.concerns(&unknown) && !matches!(aim.need, Need::Verdicts) {
            // Where the minimum is above 0, no scheduler can stay for ever.
            let merged = (self.has_choice() && optimum == Optimum::Maximum).then(|| {
                EndComponents::new(self.backward(), &unknown, vec![true; self.space.choices()])
            });
            self.total(&unknown, &[], merged.as_ref(), aim).solve(&mut values)?;
        }
        Ok(values)
    }

    /// The reward until `target`, which is infinite under a scheduler that may miss it.
    pub fn reward_until(&self, rewards: &[f64], target: &[bool], aim: Aim) -> Result<Vec<f64>> {
        let everywhere = vec![true; target.len()];
        let (_, finite) =
            self.backward().possible_and_certain(&everywhere, target, aim.optimum.opposite());
        let mut values = zero_or_infinite(&finite);
        let unknown = difference(&finite, target);
        if aim.need.concerns(&unknown) {
            let merged = (self.has_choice() && aim.optimum == Optimum::Minimum)
                .then(|| self.free_loops(rewards, &unknown));
            self.total(&unknown, rewards, merged.as_ref(), aim).solve(&mut values)?;
        }
        Ok(values)
    }

    /// The reward up to a bound, which may be infinite.
    pub fn cumulative(&self, rewards: &[f64], bound: f64, aim: Aim) -> Result<Vec<f64>> {
        let everywhere = vec![true; self.space.states()];
        if bound.is_finite() {
            let mut values = vec![0.0; self.space.states()];
            Transient { rewards, ..self.transient(&everywhere, bound, aim) }.solve(&mut values)?;
            return Ok(values);
        } else if aim.optimum == Optimum::Minimum || !self.has_choice() {
            let idle = self.free_loops(rewards, &everywhere).components;
            let idle: Vec<bool> = idle.of.iter().map(|&c| (c as usize) < idle.count()).collect();
            return self.reward_until(rewards, &idle, aim);
        }
        let all_choices = || vec![true; self.space.choices()];
        let inner = EndComponents::new(self.backward(), &everywhere, all_choices()).inner;
        let earns = |state| self.space.choices_of(state).any(|c| inner[c] && rewards[c] > 0.0);
        let endless = (0..self.space.states()).map(earns).collect();
        let finite = complement(&self.backward().reaching(&everywhere, endless));
        let merged = EndComponents::new(self.backward(), &finite, all_choices());
        let staying = vec![0.0; merged.components.count()];
        let mut values = zero_or_infinite(&finite);
        Total { staying: &staying, ..self.total(&finite, rewards, Some(&merged), aim) }
            .solve(&mut values)?;
        Ok(values)
    }

    /// The expected value of the state at a step or time.
    pub fn instantaneous(&self, mut values: Vec<f64>, at: f64, aim: Aim) -> Result<Vec<f64>> {
        self.transient(&vec![true; values.len()], at, aim).solve(&mut values)?;
        Ok(values)
    }

    pub fn long_run(&self, rewards: &[f64], aim: Aim) -> Result<Vec<f64>> {
        long_run_average(self.space, self.backward(), rewards, aim.optimum)
    }

    /// Tells where the long-run share of `set` is exactly 0 or 1.
    pub fn long_run_verdicts(&self, set: &[bool], optimum: Optimum) -> Vec<f64> {
        let everywhere = vec![true; set.len()];
        // Where the scheduler can, or must, end up staying within a set.
        let ends_within = |set: &[bool], optimum| {
            let within = if optimum == Optimum::Maximum { set } else { &everywhere };
            let choices = vec![true; self.space.choices()];
            let ends = EndComponents::new(self.backward(), within, choices).components;
            let is_end = ends.of.iter().map(|&component| (component as usize) < ends.count());
            let is_end: Vec<bool> = is_end.collect();
            match optimum {
                Optimum::Maximum => {
                    self.backward().possible_and_certain(&everywhere, &is_end, optimum).1
                }
                Optimum::Minimum => {
                    complement(&self.backward().reaching(&everywhere, difference(&is_end, set)))
                }
            }
        };
        let always = ends_within(set, optimum);
        let never = ends_within(&complement(set), optimum.opposite());
        never.iter().zip(always).map(|(never, always)| verdict(!never, always)).collect()
    }

    fn free_loops(&self, rewards: &[f64], within: &[bool]) -> EndComponents {
        EndComponents::new(self.backward(), within, rewards.iter().map(|&r| r == 0.0).collect())
    }

    fn transient<'b>(&'b self, moving: &'b [bool], bound: f64, aim: Aim<'b>) -> Transient<'b> {
        let (space, backward) = (self.space, self.backward());
        Transient { space, backward, aim, moving, rewards: &[], bound, limit: None }
    }

    fn total<'b>(
        &'b self,
        unknown: &'b [bool],
        rewards: &'b [f64],
        merged: Option<&'b EndComponents>,
        aim: Aim,
    ) -> Total<'b> {
        Total { space: self.space, optimum: aim.optimum, unknown, rewards, merged, staying: &[] }
    }
}

fn zero_or_infinite(finite: &[bool]) -> Vec<f64> {
    finite.iter().map(|&finite| if finite { 0.0 } else { f64::INFINITY }).collect()
}
