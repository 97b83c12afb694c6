//! The likelihood and its derivatives: forward through each trace, and back through the same steps.

use std::cell::Cell;

use markovfit_dd::Number;

use super::evidence::{Course, Evidence, Passage, RECORDED, Row};
use super::space::{Halt, Outcome, Space, Step, Stepped, Tally, Weight};
use crate::engine::Real;
use crate::{MISSING, Sampling};

/// The most ticks expected in one series, so that its weights stay within the range of a float.
const MOST_TICKS: f64 = 400.0;
/// Below this cutoff a row without probability is impossible.
const LEAST_CUTOFF: f64 = 1e-280;
/// A state with a larger share survives a series or a stay in floats, which costs it at most e^-400.
const FAINT: f64 = 1e-120;
/// The entries of a trace's series that are kept for the way back. Further ones are computed again.
const MOST_KEPT: usize = 1 << 22;
/// The most entries in the vectors at a trace's rows, which take 2 GB.
const MOST_HELD: usize = 1 << 27;

#[derive(Default)]
pub(super) struct Evaluation {
    pub log_likelihood: f64,
    /// One for each term.
    pub tallies: Vec<Tally>,
    /// The entries that were computed.
    pub work: usize,
    /// The sum, over the rows, of the probability cut off relative to the row's own.
    pub loss: f64,
    /// Whether any state was cut off, or may have underflowed.
    pub has_cut: bool,
}

/// How exactly and for how long to compute.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// Each step up from 0 cuts off far less.
    pub strictness: u32,
    pub budget: usize,
    /// Whether floats go on where they may lose a state.
    pub accepts_underflow: bool,
}

impl Effort {
    /// The share of its probability that a row may lose.
    fn tolerance(self) -> f64 {
        1e-9 * 1e-4f64.powi(self.strictness as i32)
    }

    /// Nothing is cut off from a vector of at most this many states.
    fn most_uncut(self) -> usize {
        32usize.saturating_pow(self.strictness + 1)
    }
}

/// `from · exp(Q · time)` by uniformisation: powers of a tick, weighted by the chance of so many.
struct Series<V> {
    from: V,
    rate: f64,
    time: f64,
    cutoff: f64,
    powers: Vec<(f64, V)>,
}

/// One operation of the forward pass, with what it began from.
enum Taken<S: Space> {
    Step(S::Vector, Step),
    Series(Series<S::Vector>),
    Scale(S::Number),
}

struct Passes<'a, S: Space> {
    space: &'a mut S,
    evidence: &'a Evidence,
    tape: Vec<Taken<S>>,
    kept: usize,
    /// Whether this trace has lost states by cutting off, beside which underflow is nothing.
    has_cut: bool,
    /// The rate of the last series, which is the best guess for the next.
    rate: f64,
    effort: Effort,
    result: Evaluation,
}

pub(super) fn evaluate<S: Space>(
    space: &mut S,
    evidence: &Evidence,
    courses: &[Course],
    effort: Effort,
) -> Outcome<Evaluation> {
    let initial = space.initial();
    let mut passes = Passes {
        space,
        evidence,
        tape: Vec::new(),
        kept: 0,
        has_cut: false,
        rate: 0.0,
        effort,
        result: Evaluation::default(),
    };
    for course in courses {
        let last = passes.forward(course, &initial)?;
        passes.result.has_cut |= passes.has_cut;
        let seed = passes.space.map(last, |_| S::Number::from_f64(course.count))?;
        passes.backward(seed)?;
    }
    Ok(passes.result)
}

/// Has `run` evaluate in floats; in wide numbers, which its `true` asks for, if floats may lose a
/// state; and in floats after all if too many states are possible for that.
pub(super) fn in_enough_range(
    effort: Effort,
    mut run: impl FnMut(bool, Effort) -> Outcome<Evaluation>,
) -> Outcome<Evaluation> {
    for is_wide in [false, true] {
        match run(is_wide, effort) {
            Err(Halt::Faint) => {}
            outcome => return outcome,
        }
    }
    run(false, Effort { accepts_underflow: true, ..effort })
}

/// For each term, the mean of its coefficients in the first exit rate.
pub(super) fn first_exits<S: Space>(space: &mut S) -> Outcome<Vec<f64>> {
    let initial = space.initial();
    space.exit_range(&initial)?;
    let mut tallies = vec![Tally::default(); space.terms().products().len()];
    let (ones, step) = (
        space.map(initial.clone(), |_| S::Number::ONE)?,
        Step::staying(Weight::Idle(1.0), MISSING),
    );
    space.step_back(&initial, &step, &[(1.0, &ones)], &mut tallies)?;
    Ok(tallies.iter().map(|tally| tally.exposure).collect())
}

impl Evaluation {
    pub fn add(&mut self, other: &Self) {
        self.log_likelihood += other.log_likelihood;
        self.work += other.work;
        self.loss += other.loss;
        self.has_cut |= other.has_cut;
        self.tallies.resize(self.tallies.len().max(other.tallies.len()), Tally::default());
        for (own, other) in self.tallies.iter_mut().zip(&other.tallies) {
            own.firings += other.firings;
            own.exposure += other.exposure;
        }
    }
}

impl<S: Space> Passes<'_, S> {
    const IS_WIDE: bool = S::Number::GUARD == 0.0;

    fn forward(&mut self, course: &Course, initial: &S::Vector) -> Outcome<S::Vector> {
        self.tape.clear();
        (self.kept, self.has_cut) = (0, false);
        let (mut vector, mut held) = (initial.clone(), 0);
        for (place, row) in course.rows.iter().enumerate() {
            let (next, log) = match self.evidence.passage {
                _ if place == 0 => self.take(vector, Step::staying(Weight::ONE, row.symbol))?,
                Passage::Step => {
                    self.take(vector, Step::leaving(Weight::ONE, row.action, row.symbol))?
                }
                Passage::UntimedJump => {
                    self.take(vector, Step::leaving(Weight::Inverse, None, row.symbol))?
                }
                Passage::Timed(Sampling::Jumps) => self.stay_and_jump(vector, row)?,
                Passage::Timed(_) => self.run_until(&vector, row, course.count)?,
            };
            if !log.is_finite() {
                return Err(Halt::Impossible(course.entry, place));
            }
            let size = self.space.size(&next);
            // With a hidden count, say, keeping every state would take the square of the rows.
            if Self::IS_WIDE && size > self.effort.most_uncut().saturating_mul(32) {
                return Err(Halt::Faint);
            }
            held += size;
            if held > MOST_HELD {
                return Err(Halt::Crowded);
            }
            self.result.log_likelihood += course.count * log;
            vector = next;
        }
        Ok(vector)
    }

    fn step(&mut self, from: &S::Vector, step: &Step, cutoff: f64) -> Outcome<Stepped<S>> {
        let size = self.space.size(from);
        self.result.work += S::COST * size;
        if self.result.work > self.effort.budget {
            return Err(Halt::Costly);
        }
        let cutoff = if size > self.effort.most_uncut() { cutoff } else { 0.0 };
        self.space.step(from, step, cutoff).inspect(|next| self.has_cut |= next.cut > 0.0)
    }

    /// Gives up on floats if they might lose a state, which later rows could need.
    fn require_range(&mut self, is_faint: bool) -> Outcome<()> {
        let may_underflow = is_faint && !Self::IS_WIDE && !self.has_cut;
        self.has_cut |= may_underflow;
        if may_underflow && !self.effort.accepts_underflow { Err(Halt::Faint) } else { Ok(()) }
    }

    /// Scales a vector to the sum 1, and gives the logarithm of its sum before.
    fn scaled(&mut self, vector: S::Vector, total: S::Number) -> Outcome<(S::Vector, f64)> {
        let (scale, is_faint) = (total.inverse(), Cell::new(false));
        if total.is_zero() || scale.to_f64().is_infinite() {
            return self.require_range(!total.is_zero()).map(|()| (vector, f64::NEG_INFINITY));
        }
        self.tape.push(Taken::Scale(scale));
        let vector = self.space.map(vector, |value| {
            let share = value * scale;
            is_faint.update(|any| any | (share.to_f64() < FAINT && !share.is_zero()));
            share
        })?;
        self.require_range(is_faint.get()).map(|()| (vector, total.ln()))
    }

    fn take(&mut self, from: S::Vector, step: Step) -> Outcome<(S::Vector, f64)> {
        let Stepped { vector, total, .. } = self.step(&from, &step, 0.0)?;
        self.tape.push(Taken::Step(from, step));
        self.scaled(vector, total)
    }

    fn stay_and_jump(&mut self, from: S::Vector, row: &Row) -> Outcome<(S::Vector, f64)> {
        let (time, (least, most)) = (row.gap, self.space.exit_range(&from)?);
        self.require_range((most - least) * time > MOST_TICKS)?;
        let stay = Weight::Survival { time, least };
        let step = match time {
            _ if row.is_end => Step::staying(stay, row.symbol),
            0.0 => Step::leaving(Weight::Brief(self.evidence.resolution), None, row.symbol),
            _ => Step::leaving(stay, None, row.symbol),
        };
        self.take(from, step).map(|(vector, log)| (vector, log - least * time))
    }

    /// Lets unrecorded jumps happen up to a row. Cuts off less until the loss is within the tolerance.
    fn run_until(&mut self, from: &S::Vector, row: &Row, count: f64) -> Outcome<(S::Vector, f64)> {
        let is_change = self.evidence.passage == Passage::Timed(Sampling::Changes) && !row.is_end;
        let time =
            if is_change && row.gap == 0.0 { self.evidence.resolution / 2.0 } else { row.gap };
        let tolerance = self.effort.tolerance();
        let (mark, mut cutoff) = (self.tape.len(), tolerance * 1e-4);
        loop {
            let (before, log_before, lost) = self.run_for(from.clone(), time, cutoff)?;
            let (snapshot, jump) = (
                Step::staying(Weight::ONE, row.symbol),
                Step::leaving(Weight::ONE, Some(RECORDED), row.symbol),
            );
            let mut step = if is_change { jump } else { snapshot };
            let mut next = self.step(&before, &step, 0.0)?;
            if next.total.is_zero() && self.evidence.has_exact_entry {
                step = jump;
                next = self.step(&before, &step, 0.0)?;
            }
            // A jump's density is at most the rate of the series.
            let most = if step.via.is_some() { self.rate } else { 1.0 };
            let loss = if lost == 0.0 { 0.0 } else { lost * most / next.total.to_f64() };
            if loss <= tolerance || cutoff < LEAST_CUTOFF {
                // The bound says nothing of a row that only a state beyond the range of floats explains.
                self.result.loss += count * loss.min(tolerance);
                self.tape.push(Taken::Step(before, step));
                return self
                    .scaled(next.vector, next.total)
                    .map(|(vector, log)| (vector, log + log_before));
            }
            cutoff *= (0.1 * tolerance / loss).max(1e-15);
            self.tape.truncate(mark);
        }
    }

    /// The scaled vector after some time, the logarithm of its scale, and the share cut off.
    fn run_for(
        &mut self,
        mut from: S::Vector,
        mut left: f64,
        cutoff: f64,
    ) -> Outcome<(S::Vector, f64, f64)> {
        let (mut log, mut lost) = (0.0, 0.0);
        while left > 0.0 && log > f64::NEG_INFINITY {
            let (_, fastest) = self.space.exit_range(&from)?;
            if fastest == 0.0 {
                break;
            }
            self.rate = (0.97 * self.rate).clamp(1.001 * fastest, 8.0 * fastest);
            let mut series = Series { from, rate: 0.0, time: 0.0, cutoff, powers: Vec::new() };
            let (total, cut) = loop {
                (series.rate, series.time) = (self.rate, left.min(MOST_TICKS / self.rate));
                match self.expand(&mut series) {
                    Err(Halt::Faster(exit)) => self.rate = 1.2 * exit,
                    result => break result?,
                }
            };
            let sum = self.space.add(&Vec::from_iter(
                series.powers.iter().map(|(weight, power)| (*weight, power)),
            ))?;
            self.kept += series.powers.iter().map(|power| self.space.size(&power.1)).sum::<usize>();
            if self.kept > MOST_KEPT {
                series.powers = Vec::new();
            }
            left -= series.time;
            self.tape.push(Taken::Series(series));
            let (next, log_total) = self.scaled(sum, S::Number::from_f64(total))?;
            (from, log, lost) = (next, log + log_total, (lost + cut / total));
        }
        Ok((from, log, lost))
    }

    /// Fills in the powers. Gives the series' sum, and a bound on what it leaves out.
    fn expand(&mut self, series: &mut Series<S::Vector>) -> Outcome<(f64, f64)> {
        let (mean, tick) = (series.rate * series.time, Step::tick(series.rate));
        let (mut weight, mut mass, mut total, mut cut) = ((-mean).exp(), 1.0, 0.0, 0.0);
        series.powers = Vec::with_capacity(2 * mean as usize + 20);
        series.powers.push((weight, series.from.clone()));
        loop {
            total += weight * mass;
            let ticks = series.powers.len() as f64;
            weight *= mean / ticks;
            // The weights from here on fall at least as a geometric series does.
            let tail = if ticks + 1.0 > mean {
                (weight / (1.0 - mean / (ticks + 1.0))).min(1.0)
            } else {
                1.0
            };
            if tail * mass <= 1e2 * series.cutoff * total {
                return Ok((total, cut + tail * mass));
            }
            let next = self.step(
                &series.powers[series.powers.len() - 1].1,
                &tick,
                series.cutoff * mass / tail,
            )?;
            (mass, cut) = (next.total.to_f64(), cut + tail * next.cut);
            series.powers.push((weight, next.vector));
        }
    }

    fn backward(&mut self, mut after: S::Vector) -> Outcome<()> {
        self.result.tallies.resize(self.space.terms().products().len(), Tally::default());
        while let Some(taken) = self.tape.pop() {
            after = match taken {
                Taken::Scale(scale) => self.space.map(after, |value| value * scale)?,
                Taken::Step(from, step) => self.space.step_back(
                    &from,
                    &step,
                    &[(1.0, &after)],
                    &mut self.result.tallies,
                )?,
                Taken::Series(mut series) => {
                    if series.powers.is_empty() {
                        self.expand(&mut series)?;
                    }
                    let (tick, mut later) = (Step::tick(series.rate), self.space.add(&[])?);
                    for pair in series.powers.windows(2).rev() {
                        let sum = [(pair[1].0, &after), (1.0, &later)];
                        later = self.space.step_back(
                            &pair[0].1,
                            &tick,
                            &sum,
                            &mut self.result.tallies,
                        )?;
                    }
                    // Only the states that the series began from count further back.
                    let (sum, same) = (
                        [(series.powers[0].0, &after), (1.0, &later)],
                        Step::staying(Weight::ONE, MISSING),
                    );
                    self.space.step_back(&series.from, &same, &sum, &mut self.result.tallies)?
                }
            };
        }
        Ok(())
    }
}
