//! Properties, checked on a model and read off traces.

use markovfit_check::{Answer, Checker};
use markovfit_prism::{
    Bound, Constants, Explored, Expr, Measure, Operand, PathFormula, Property, RewardFormula,
    RewardName, Source,
};

use crate::state_space::shown_in;
use crate::{Categories, Kind, Loaded, MISSING, Result, Sampling, Traces};

/// The normal quantile of a 95% interval.
const QUANTILE: f64 = 1.959_963_984_540_054;

/// A property's value.
pub struct Checked {
    /// The property.
    pub property: Property,
    /// What the model says.
    pub answer: Answer,
    /// What the traces say, if any are given and the property can be read off them.
    pub observed: Option<Observed>,
}

/// A share of the traces, or their mean time or reward.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observed {
    /// In a share, a trace that ends too early counts as it stood at its end.
    pub value: f64,
    /// A 95% interval, wide enough for whatever the undecided traces would have gone on to do.
    pub interval: [f64; 2],
    /// All traces.
    pub traces: u64,
    /// Those that end, or lack an observation, before they settle the property.
    pub undecided: u64,
}

/// Wilson's 95% interval for the share of `hits` in `total`.
pub fn share_interval(hits: f64, total: f64) -> [f64; 2] {
    let square = QUANTILE * QUANTILE;
    let half = QUANTILE * ((hits * (total - hits) / total).max(0.0) + square / 4.0).sqrt();
    let [low, high] = [-half, half].map(|side| (hits + square / 2.0 + side) / (total + square));
    [if hits > 0.0 { low } else { 0.0 }, if hits < total { high } else { 1.0 }]
}

impl Loaded {
    /// Computes the properties in the sources. `constants` must all be declared by them or the model.
    pub fn check(
        &self,
        sources: &[Source],
        constants: &Constants,
        traces: Option<&Traces>,
    ) -> Result<Vec<Checked>> {
        // A slip in a property should show before the states are listed, which can take long.
        let mut properties = Vec::new();
        for source in sources {
            properties.extend(Property::parse(source, self.program(), constants)?);
        }
        constants.check_all_declared()?;
        let model = self.to_explored()?;
        let checker = Checker::new(&model);
        let reading =
            traces.map(|traces| Reading::new(self, &model, traces)).transpose()?.flatten();
        let check = |property: Property| {
            let answer = checker.check(&property)?;
            let observed =
                reading.as_ref().and_then(|reading| reading.observe(&checker, &property));
            Ok(Checked { property, answer, observed })
        };
        properties.into_iter().map(check).collect()
    }
}

/// Traces beside the states of a model. A *sight* is twice a label's number, plus 1 where the end
/// is an event and the trace has stopped.
struct Reading<'a> {
    traces: &'a Traces,
    model: &'a Explored,
    shown: Categories,
    /// The sight of each state, and of each row.
    states: Vec<usize>,
    rows: Vec<Option<usize>>,
    /// Whether a trace that ends in this sight would have stayed in it for ever.
    is_final: Vec<bool>,
    is_continuous: bool,
    time_factor: f64,
}

impl<'a> Reading<'a> {
    /// `None` if the traces do not show the paths that properties are about.
    fn new(loaded: &Loaded, model: &'a Explored, traces: &'a Traces) -> Result<Option<Self>> {
        let (kind, is_timed) = (loaded.kind(), !traces.columns().times.is_empty());
        let is_continuous = kind == Kind::Ctmc;
        if is_continuous && is_timed && traces.sampling().is_none() {
            return Err(traces.unknown_sampling());
        }
        if kind == Kind::Mdp
            || kind.is_numeric()
            || (is_continuous && is_timed && traces.sampling() == Some(Sampling::Snapshots))
        {
            return Ok(None);
        }
        let shown = shown_in(model, loaded.program(), &loaded.observed_in(traces))?;
        let has_stops = matches!(loaded, Loaded::Model(model) if model.stops().is_some());
        let mut states = Vec::from_iter(shown.rows.iter().map(|&label| 2 * label as usize));
        let stopped = model.space.labels.last().filter(|_| has_stops);
        stopped
            .iter()
            .flat_map(|label| &label.states)
            .for_each(|&state| states[state as usize] += 1);
        let labels = traces.renumber(&traces.columns().labels, shown.numbering.names(), "label")?;
        let mut rows = Vec::from_iter(
            labels.iter().map(|&label| (label != MISSING).then_some(2 * label as usize)),
        );
        for entry in (0..traces.len()).filter(|&entry| has_stops && !traces.is_censored(entry)) {
            rows[traces.rows(entry).end - 1].iter_mut().for_each(|sight| *sight += 1);
        }
        // A label is final if neither the model nor any trace ever leaves it.
        let mut is_final = vec![true; 2 * shown.numbering.names().len()];
        for (state, &sight) in states.iter().enumerate() {
            is_final[sight] &=
                model.space.branches(state).0.iter().all(|&to| states[to as usize] == sight);
        }
        for pair in (0..traces.len()).flat_map(|entry| rows[traces.rows(entry)].windows(2)) {
            pair[0]
                .iter()
                .for_each(|&sight| is_final[sight] &= pair[1].is_none_or(|next| next == sight));
        }
        let time_factor = if is_continuous { traces.time_factor(loaded.time_unit())? } else { 1.0 };
        Ok(Some(Self { traces, model, shown, states, rows, is_final, is_continuous, time_factor }))
    }

    /// Where a formula holds, by sight, unless states that look alike differ in it.
    fn truths(
        &self,
        checker: &Checker,
        property: &Property,
        formula: &Expr,
    ) -> Option<Vec<Option<bool>>> {
        let mut truths = vec![None; self.is_final.len()];
        for (&sight, value) in self.states.iter().zip(checker.state_formula(property, formula)?) {
            (*truths[sight].get_or_insert(value != 0.0) == (value != 0.0)).then_some(())?;
        }
        Some(truths)
    }

    /// Each row's sight, with the step or time at which it begins and that at which it is known to end.
    fn stays(
        &self,
        entry: usize,
        by_time: bool,
    ) -> impl Iterator<Item = (Option<usize>, f64, f64)> {
        let (times, first) = (self.traces.times(entry), self.traces.rows(entry).start);
        let moment = move |k: usize| {
            if by_time { (times[k] - times[0]) * self.time_factor } else { k as f64 }
        };
        let (length, steps) = (self.traces.rows(entry).len(), self.traces.steps(entry).len());
        (0..steps).map(move |k| {
            let sight = self.rows[first + k];
            let stays = k + 1 == steps && sight.is_some_and(|sight| self.is_final[sight]);
            (sight, moment(k), if stays { f64::INFINITY } else { moment((k + 1).min(length - 1)) })
        })
    }

    /// Whether `hold U goal` is true of a trace, if that can be told.
    fn until(
        &self,
        entry: usize,
        bound: &Bound,
        test: impl Fn(usize) -> Option<[bool; 2]>,
    ) -> Option<bool> {
        let by_time = self.is_continuous && bound.lower.or(bound.upper).is_some();
        let (mut lower, mut upper) =
            (bound.lower.unwrap_or(0.0), bound.upper.unwrap_or(f64::INFINITY));
        // A unit's conversion may move a time that lies on the bound by a rounding error.
        let slack = |limit: f64| if by_time { 1e-12 * limit.min(f64::MAX) } else { 0.5 };
        lower += if bound.lower_is_strict { slack(lower) } else { -slack(lower) };
        upper += if bound.upper_is_strict { -slack(upper) } else { slack(upper) };
        let mut known_until = 0.0;
        for (sight, begins, ends) in self.stays(entry, by_time) {
            if begins > upper {
                return Some(false);
            }
            let [holds, is_goal] = test(sight?)?;
            let lasts =
                ends == f64::INFINITY || (by_time && ends > lower.max(bound.lower.unwrap_or(0.0)));
            if is_goal && (begins >= lower || (holds && lasts)) {
                return Some(true);
            }
            if !holds {
                return Some(false);
            }
            known_until = if by_time || ends == f64::INFINITY { ends } else { begins + 1.0 };
        }
        (known_until >= upper - 2.0 * slack(upper) * f64::from(by_time && bound.upper.is_some()))
            .then_some(false)
    }

    fn observe(&self, checker: &Checker, property: &Property) -> Option<Observed> {
        let Operand::Operator(operator) = &property.operands[property.expr.operand()?].0 else {
            return None;
        };
        let truths = |formula| self.truths(checker, property, formula);
        let lacks_times = self.is_continuous && self.traces.columns().times.is_empty();
        match &operator.measure {
            Measure::Probability(PathFormula::Next(goal)) => {
                let goal =
                    truths(goal).filter(|_| self.traces.sampling() != Some(Sampling::Changes))?;
                let next = |entry| {
                    self.stays(entry, false)
                        .enumerate()
                        .find(|(k, stay)| *k == 1 || stay.2 == f64::INFINITY)
                };
                Some(self.share(|entry| goal[next(entry)?.1.0?], false))
            }
            Measure::Probability(
                path @ (PathFormula::Until { hold, bound, goal }
                | PathFormula::WeakUntil { hold, bound, goal }),
            ) => {
                if lacks_times && bound.lower.or(bound.upper).is_some() {
                    return None;
                }
                let (hold, goal, is_weak) =
                    (truths(hold)?, truths(goal)?, matches!(path, PathFormula::WeakUntil { .. }));
                let test = |sight: usize| {
                    let (hold, goal) = (hold[sight]?, goal[sight]?);
                    Some(if is_weak { [!goal, !hold && !goal] } else { [hold, goal] })
                };
                Some(self.share(|entry| self.until(entry, bound, test), is_weak))
            }
            Measure::Time(goal) if !lacks_times => self.mean(&truths(goal)?, |_| true),
            Measure::Reward(RewardName::Named(name), RewardFormula::Reaching(goal))
                if !lacks_times =>
            {
                let label = self.shown.numbering.names().iter().position(|own| own == name)?;
                let is_declared =
                    self.model.space.rewards.iter().any(|rewards| rewards.name == *name);
                self.mean(&truths(goal).filter(|_| !is_declared)?, |sight| sight / 2 == label)
            }
            _ => None,
        }
    }

    fn share(&self, verdict: impl Fn(usize) -> Option<bool>, is_negated: bool) -> Observed {
        let (mut hits, mut undecided, mut traces) = (0, 0, 0);
        for (entry, &count) in self.traces.counts().iter().enumerate() {
            let verdict = verdict(entry);
            hits += count * u64::from(verdict == Some(true));
            undecided += count * u64::from(verdict.is_none());
            traces += count;
        }
        let interval = |hits: u64| share_interval(hits as f64, traces as f64);
        let (share, low, high) =
            (hits as f64 / traces as f64, interval(hits)[0], interval(hits + undecided)[1]);
        let (value, interval) =
            if is_negated { (1.0 - share, [1.0 - high, 1.0 - low]) } else { (share, [low, high]) };
        Observed { value, interval, traces, undecided }
    }

    /// The mean of the steps or time in the sights that `count`, if every trace reaches the goal.
    fn mean(&self, goal: &[Option<bool>], counts: impl Fn(usize) -> bool) -> Option<Observed> {
        let earned = |entry: usize| {
            let mut total = 0.0;
            for (sight, begins, ends) in self.stays(entry, self.is_continuous) {
                if goal[sight?]? {
                    return Some(total);
                }
                total += if counts(sight?) { ends - begins } else { 0.0 };
            }
            None
        };
        let totals = (0..self.traces.len()).map(earned).collect::<Option<Vec<f64>>>()?;
        let traces: u64 = self.traces.counts().iter().sum();
        let sum = |term: &dyn Fn(f64) -> f64| {
            totals
                .iter()
                .zip(self.traces.counts())
                .map(|(&own, &count)| term(own) * count as f64)
                .sum::<f64>()
        };
        let value = sum(&|total| total) / traces as f64;
        let half = QUANTILE
            * (sum(&|total| (total - value).powi(2)) / (traces as f64 * (traces as f64 - 1.0)))
                .sqrt();
        (traces > 1).then_some(Observed {
            value,
            interval: [(value - half).max(0.0), value + half],
            traces,
            undecided: 0,
        })
    }
}
