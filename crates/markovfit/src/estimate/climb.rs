//! Maximises the likelihood: scoring steps while far away, then BFGS, and Newton's test at the end.

use std::time::Instant;

use nalgebra::{DMatrix, DVector};

use super::EstimateOptions;
use super::likelihood::Likelihood;
use super::pass::{Effort, Evaluation};
use super::space::{Halt, Outcome};
use super::start::Scale;
use super::uncertainty::Curvature;
use crate::{Iteration, Observer, Stopped};

/// The search ends when the next Newton step is below this many standard errors.
const PRECISION: f64 = 1e-3;
const MOST_ITERATIONS: usize = 2000;
/// The longest step in any coordinate.
const LONGEST_STEP: f64 = 2.0;
/// The weight of a barrier when it is raised, and the least to which it is lowered.
const BARRIERS: [f64; 2] = [1e-1, 1e-5];
/// The work that a trial may take in any case, and as a multiple of that at the point before.
const BUDGET: (usize, usize) = (20_000_000, 8);

/// The likelihood around one choice of the parameters.
#[derive(Clone)]
pub(super) struct Point {
    pub at: DVector<f64>,
    pub log_likelihood: f64,
    /// The log-likelihood plus the barriers.
    height: f64,
    pub gradient: DVector<f64>,
    /// About the information that the traces would hold if they hid nothing.
    pub complete: DMatrix<f64>,
    /// The parameters that a barrier holds back.
    pub held: Vec<bool>,
    pub loss: f64,
    pub has_cut: bool,
    work: usize,
}

pub(super) struct Climber<'a> {
    pub likelihood: &'a mut dyn Likelihood,
    pub scales: Vec<Scale>,
    /// See [`Effort`].
    pub strictness: u32,
    /// The work of all passes so far.
    pub work: usize,
    pub history: Vec<Iteration>,
    /// The factors that a step has made negative. A logarithmic barrier keeps them positive.
    guarded: Vec<usize>,
    barrier: f64,
}

impl<'a> Climber<'a> {
    pub fn new(likelihood: &'a mut dyn Likelihood) -> Self {
        Self {
            likelihood,
            scales: Vec::new(),
            strictness: 0,
            work: 0,
            history: Vec::new(),
            guarded: Vec::new(),
            barrier: BARRIERS[0],
        }
    }

    /// Forgets the steps and barriers of the climb before.
    pub fn restart(&mut self) {
        (self.guarded, self.barrier) = (Vec::new(), BARRIERS[0]);
        self.history.clear();
    }

    pub fn parameters(&self, at: &DVector<f64>) -> Vec<f64> {
        self.scales
            .iter()
            .zip(at)
            .map(|(scale, &coordinate)| scale.parameter(coordinate).0)
            .collect()
    }

    pub fn point(&mut self, at: DVector<f64>, budget: usize) -> Outcome<Point> {
        let (parameters, count) = (self.parameters(&at), at.len());
        let evaluation = self.likelihood.evaluate(
            &parameters,
            Effort { strictness: self.strictness, budget, accepts_underflow: false },
        )?;
        self.work += evaluation.work;
        let terms = self.likelihood.terms();
        // Each factor, with the gradient of its logarithm.
        let factors = Vec::from_iter((0..terms.factor_count()).map(|factor| {
            let own = terms.factor_at(factor, &parameters);
            let slope = |k: usize, _| {
                if own.value > 0.0 {
                    own.slopes[k] * self.scales[k].parameter(at[k]).1 / own.value
                } else {
                    0.0
                }
            };
            (own.value, DVector::from_fn(count, slope))
        }));
        let (mut gradient, mut complete) = (DVector::zeros(count), DMatrix::zeros(count, count));
        let mut firings = vec![0.0; factors.len()];
        for (product, tally) in terms.products().iter().zip(&evaluation.tallies) {
            let own = product.iter().map(|&factor| &factors[factor as usize]);
            let (value, slope) =
                own.fold((1.0, DVector::zeros(count)), |all, own| (all.0 * own.0, all.1 + &own.1));
            gradient += value * (tally.firings - tally.exposure) * &slope;
            let events = if tally.exposure > 0.0 {
                (tally.firings + tally.exposure) / 2.0
            } else {
                tally.firings
            };
            complete.ger(value * events, &slope, &slope, 1.0);
            product.iter().for_each(|&factor| firings[factor as usize] += value * tally.firings);
        }
        let (mut height, mut held) = (evaluation.log_likelihood, vec![false; count]);
        for &factor in &self.guarded {
            let (value, slope) = &factors[factor];
            height += self.barrier * value.ln();
            gradient += self.barrier * slope;
            complete.ger(self.barrier, slope, slope, 1.0);
            if firings[factor] < 1e-2 && slope.amax() > 1e3 {
                held.iter_mut().zip(slope).for_each(|(held, slope)| *held |= slope.abs() > 1.0);
            }
        }
        if !complete.iter().chain(&gradient).all(|value| value.is_finite()) {
            return Err(Halt::Costly);
        }
        let Evaluation { log_likelihood, loss, has_cut, work, .. } = evaluation;
        Ok(Point { at, log_likelihood, height, gradient, complete, held, loss, has_cut, work })
    }

    /// The point at `at`, unless there is none or it costs much more than the one at `near`.
    pub fn trial(&mut self, near: &Point, at: DVector<f64>) -> Outcome<Option<Point>> {
        match self.point(at, near.work.saturating_mul(BUDGET.1).max(BUDGET.0)) {
            Ok(point) => Ok(Some(point)),
            Err(Halt::Invalid(factor)) if !self.guarded.contains(&factor) => {
                self.guarded.push(factor);
                Ok(None)
            }
            Err(Halt::Invalid(_) | Halt::Impossible(..) | Halt::Costly) => Ok(None),
            Err(halt) => Err(halt),
        }
    }

    /// A point along the step that is no lower.
    fn advance(&mut self, from: &mut Point, mut step: DVector<f64>) -> Outcome<Option<Point>> {
        step *= (LONGEST_STEP / step.amax()).min(1.0);
        let noise = from.loss + 1e-13 * from.height.abs();
        for _ in 0..20 {
            let barriers = self.guarded.len();
            match self.trial(from, &from.at + &step)? {
                Some(next)
                    if next.height - from.height >= 1e-4 * from.gradient.dot(&step) - noise =>
                {
                    return Ok(Some(next));
                }
                _ if self.guarded.len() > barriers => {
                    *from = self.point(from.at.clone(), usize::MAX)?
                }
                _ => {}
            }
            step *= 0.4;
        }
        Ok(None)
    }

    /// Climbs from a point. Gives the last one, and the curvature there if it is a maximum.
    pub fn climb(
        &mut self,
        mut point: Point,
        options: &EstimateOptions,
        begun: Instant,
        observer: &mut dyn Observer,
    ) -> Outcome<(Point, Stopped, Option<Curvature>)> {
        let (mut metric, mut is_far, mut is_stuck) = (point.complete.clone(), true, false);
        loop {
            let started = Instant::now();
            let steps = (self.history.len(), options.iterations.or(Some(MOST_ITERATIONS)));
            let limit = Stopped::by_limits(steps, (begun.elapsed(), options.time));
            if let Some(stopped) = observer.interrupted().then_some(Stopped::Interrupted).or(limit)
            {
                return Ok((point, stopped, None));
            }
            let mut step = damped_step(&metric, &point.gradient);
            let mut curvature = None;
            if is_stuck || point.gradient.dot(&step) < (0.3 * PRECISION).powi(2) {
                if !self.guarded.is_empty() && self.barrier > 1.5 * BARRIERS[1] {
                    self.barrier *= 0.1;
                    point = self.point(point.at, usize::MAX)?;
                    (metric, is_far, is_stuck) = (point.complete.clone(), true, false);
                    continue;
                }
                let exact = Curvature::measure(self, &point)?;
                (metric, is_far) = (exact.metric(), false);
                step = exact.way_up().unwrap_or_else(|| damped_step(&metric, &point.gradient));
                if exact.way_up().is_none() && point.gradient.dot(&step) < PRECISION.powi(2) {
                    return Ok((point, Stopped::Converged, Some(exact)));
                }
                curvature = Some(exact);
            }
            let barriers = self.guarded.len();
            let next = self.advance(&mut point, step)?;
            // A gain that rounding hides leaves nothing to steer by.
            is_stuck = next.as_ref().is_none_or(|next| next.height <= point.height);
            if is_stuck && curvature.is_some() {
                return Ok((next.unwrap_or(point), Stopped::Converged, curvature));
            }
            let Some(next) = next else { continue };
            let moved = &next.at - &point.at;
            is_far = (is_far && moved.amax() > 0.3) || self.guarded.len() > barriers;
            if is_far {
                metric = next.complete.clone();
            } else {
                learn_curvature(&mut metric, &moved, &point.gradient - &next.gradient);
            }
            self.history.push(Iteration {
                log_likelihood: point.log_likelihood,
                duration: started.elapsed(),
            });
            observer.updated(&self.history);
            point = next;
        }
    }
}

/// Newton's step, damped by the gradient so that it is short where the metric knows little.
fn damped_step(metric: &DMatrix<f64>, gradient: &DVector<f64>) -> DVector<f64> {
    let damping = gradient.abs() / (2.0 * LONGEST_STEP) + 1e-10 * metric.diagonal();
    let damped = metric + DMatrix::from_diagonal(&damping.add_scalar(1e-12));
    damped
        .clone()
        .cholesky()
        .map_or_else(|| gradient.component_div(&damped.diagonal()), |root| root.solve(gradient))
}

/// The BFGS update, with Powell's damping to keep the metric positive.
fn learn_curvature(metric: &mut DMatrix<f64>, moved: &DVector<f64>, mut change: DVector<f64>) {
    let expected = &*metric * moved;
    let (before, found) = (moved.dot(&expected), moved.dot(&change));
    if before <= 0.0 {
        return;
    }
    if found < 0.1 * before {
        let share = 0.9 * before / (before - found);
        change = share * change + (1.0 - share) * &expected;
    }
    metric.ger(1.0 / moved.dot(&change), &change, &change, 1.0);
    metric.ger(-1.0 / before, &expected, &expected, 1.0);
}
