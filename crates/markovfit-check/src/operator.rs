//! One `P`, `R`, `S` or `T` operator: its scheduler, bounds, rewards and threshold.

use std::borrow::Cow;

use markovfit_prism::{
    Bound, Comparison, Explored, Expr, Measure, ModelType, Operator, PathFormula, RewardFormula,
    RewardName, Rewards, StateSpace,
};

use crate::error::{Error, Result};
use crate::graph::{complement, difference};
use crate::solver::{Solver, Until, indicator};
use crate::{Aim, Need, Optimise, Optimum, TOLERANCE};

pub(crate) struct Evaluation<'a, 'b> {
    pub model: &'a Explored,
    pub solver: &'a Solver<'b>,
    /// The values of the labels and operators inside.
    pub operands: &'a [Vec<f64>],
}

impl Evaluation<'_, '_> {
    pub fn operator(&self, operator: &Operator, need: Need) -> Result<Vec<f64>> {
        let mut aim = Aim { optimum: self.optimum(operator)?, need };
        let Some((comparison, mut threshold)) = operator.threshold else {
            return self.measure(&operator.measure, false, aim);
        };
        let is_share = matches!(operator.measure, Measure::Probability(_) | Measure::LongRun(_));
        if is_share && (threshold == 0.0 || threshold == 1.0) {
            aim.need = Need::Verdicts;
        }
        // Near 1, it is the distance from 1 that must be accurate.
        let negated = is_share && threshold > 0.5;
        if negated {
            (threshold, aim.optimum) = (1.0 - threshold, aim.optimum.opposite());
        }
        let holds = |&value: &f64| {
            // A value that cannot be told from the threshold is most likely meant to equal it.
            let is_equal = (value - threshold).abs() <= TOLERANCE * threshold;
            let is_above = (value > threshold) != negated;
            f64::from(match comparison {
                Comparison::Less => !is_equal && !is_above,
                Comparison::AtMost => is_equal || !is_above,
                Comparison::Greater => !is_equal && is_above,
                Comparison::AtLeast => is_equal || is_above,
            })
        };
        Ok(self.measure(&operator.measure, negated, aim)?.iter().map(holds).collect())
    }

    /// A threshold on an MDP must hold under every scheduler.
    fn optimum(&self, operator: &Operator) -> Result<Optimum> {
        match (operator.optimum, operator.threshold) {
            (Some(optimum), _) => Ok(optimum),
            (None, Some((Comparison::Less | Comparison::AtMost, _))) => Ok(Optimum::Maximum),
            (None, None) if self.model.space.model_type == ModelType::Mdp => {
                Err(Error::Unsuitable(
                    "in an MDP this depends on the scheduler; write min or max, as in Pmax=?"
                        .into(),
                ))
            }
            (None, _) => Ok(Optimum::Minimum),
        }
    }

    /// The measure, or if `negated` one minus that probability or share.
    fn measure(&self, measure: &Measure, negated: bool, aim: Aim) -> Result<Vec<f64>> {
        let (space, solver) = (&self.model.space, self.solver);
        let set_or_complement =
            |expr| self.set(expr).map(|set| if negated { complement(&set) } else { set });
        let mut shares = match measure {
            Measure::Reward(name, formula) => return self.reward(name, formula, aim),
            Measure::Time(goal) => {
                return solver.reward_until(&vec![1.0; space.choices()], &self.set(goal)?, aim);
            }
            Measure::LongRun(set) if matches!(aim.need, Need::Verdicts) => {
                solver.long_run_verdicts(&set_or_complement(set)?, aim.optimum)
            }
            Measure::LongRun(set) => {
                let states = indicator(&set_or_complement(set)?);
                solver
                    .long_run(&by_choice(space, &Rewards { states, ..Rewards::default() }), aim)?
            }
            Measure::Probability(PathFormula::Next(goal)) => {
                solver.next(&indicator(&set_or_complement(goal)?), aim)
            }
            Measure::Probability(PathFormula::Until { hold, bound, goal }) => {
                self.until(&self.set(hold)?, &self.set(goal)?, bound, negated, aim)?
            }
            Measure::Probability(PathFormula::WeakUntil { hold, bound, goal }) => {
                let waiting = complement(&self.set(goal)?);
                self.until(&waiting, &difference(&waiting, &self.set(hold)?), bound, !negated, aim)?
            }
        };
        shares.iter_mut().for_each(|share| *share = share.min(1.0));
        Ok(shares)
    }

    fn until(
        &self,
        stay: &[bool],
        goal: &[bool],
        bound: &Bound,
        negated: bool,
        aim: Aim,
    ) -> Result<Vec<f64>> {
        let mut from = self.duration(bound.lower.unwrap_or(0.0))?;
        let mut to = bound.upper.map_or(Ok(f64::INFINITY), |upper| self.duration(upper))?;
        if self.model.space.model_type != ModelType::Ctmc {
            from += f64::from(bound.lower_is_strict);
            to -= f64::from(bound.upper_is_strict);
        } else if from == to && (bound.lower_is_strict || bound.upper_is_strict) {
            to = f64::NEG_INFINITY;
        }
        let mut values = self.solver.until(Until { stay, goal, from, to, negated }, aim)?;
        // However soon after the start the goal counts, the first state must satisfy `stay`.
        for (value, _) in values.iter_mut().zip(stay).filter(|s| bound.lower_is_strict && !s.1) {
            *value = f64::from(negated);
        }
        Ok(values)
    }

    fn reward(&self, name: &RewardName, formula: &RewardFormula, aim: Aim) -> Result<Vec<f64>> {
        let (space, solver) = (&self.model.space, self.solver);
        let structure = reward_structure(space, name)?;
        let rewards = by_choice(space, &structure);
        let mut all = structure.states.iter().chain(&structure.choices).chain(&rewards);
        if let Some(reward) = all.find(|reward| !(0.0..f64::INFINITY).contains(*reward)) {
            let cause = format!("rewards must be finite and not negative, but one is {reward}");
            return Err(Error::Unsuitable(cause));
        }
        match formula {
            RewardFormula::Reaching(goal) => solver.reward_until(&rewards, &self.set(goal)?, aim),
            RewardFormula::Cumulative(to) => solver.cumulative(&rewards, self.duration(*to)?, aim),
            RewardFormula::Total => solver.cumulative(&rewards, f64::INFINITY, aim),
            RewardFormula::Instantaneous(at) => {
                let mut values = structure.states.clone();
                values.resize(space.states(), 0.0);
                solver.instantaneous(values, self.duration(*at)?, aim)
            }
            RewardFormula::LongRun => solver.long_run(&rewards, aim),
        }
    }

    fn set(&self, expr: &Expr) -> Result<Vec<bool>> {
        Ok(self.model.evaluate(expr, self.operands)?.iter().map(|&value| value != 0.0).collect())
    }

    fn duration(&self, bound: f64) -> Result<f64> {
        if self.model.space.model_type != ModelType::Ctmc && bound.fract() != 0.0 {
            let cause = format!("a bound counts steps in this model, so it cannot be {bound}");
            return Err(Error::Unsuitable(cause));
        }
        Ok(bound)
    }
}

fn reward_structure<'a>(space: &'a StateSpace, name: &RewardName) -> Result<Cow<'a, Rewards>> {
    let labels = if space.observed_labels > 0 { &space.labels[..] } else { &[] };
    let (found, shown) = match name {
        RewardName::Numbered(number) => {
            (space.rewards.get(*number).map(Cow::Borrowed), format!("number {}", number + 1))
        }
        RewardName::Named(name) => {
            let of_label = || {
                let states = worth_one(space, &labels.iter().find(|l| l.name == *name)?.states);
                Some(Cow::Owned(Rewards { states, ..Rewards::default() }))
            };
            let declared = space.rewards.iter().find(|rewards| rewards.name == *name);
            (declared.map(Cow::Borrowed).or_else(of_label), format!("{name:?}"))
        }
    };
    found.ok_or_else(|| {
        let names = space.rewards.iter().map(|r| &*r.name).chain(labels.iter().map(|l| &*l.name));
        Error::Unsuitable(format!("the model has no reward structure {shown}{}", listed(names)))
    })
}

/// What each choice earns with its state: per step, or per time unit in a CTMC.
fn by_choice(space: &StateSpace, structure: &Rewards) -> Vec<f64> {
    let mut rewards = structure.choices.clone();
    if space.model_type == ModelType::Ctmc {
        for (state, reward) in rewards.iter_mut().enumerate() {
            *reward *= space.branches(state).1.iter().sum::<f64>();
        }
    }
    rewards.resize(space.choices(), 0.0);
    for (state, own) in structure.states.iter().enumerate() {
        rewards[space.choices_of(state)].iter_mut().for_each(|reward| *reward += own);
    }
    rewards
}

/// 1 in these states and 0 in the others.
pub(crate) fn worth_one(space: &StateSpace, states: &[u32]) -> Vec<f64> {
    let mut values = vec![0.0; space.states()];
    states.iter().for_each(|&state| values[state as usize] = 1.0);
    values
}

/// The end of a message about an unknown name, with some that are known.
pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST: usize = 12;
    let mut names = names.filter(|name| !name.is_empty());
    let shown: Vec<String> = names.by_ref().take(MOST).map(|name| format!("{name:?}")).collect();
    match names.count() {
        _ if shown.is_empty() => String::new(),
        0 => format!("; it has {}", shown.join(", ")),
        more => format!("; it has {} and {more} more", shown.join(", ")),
    }
}
