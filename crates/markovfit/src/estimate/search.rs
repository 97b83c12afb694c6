//! One estimation on one engine, from the start to the report.

use std::time::Instant;

use markovfit_prism::Template;
use nalgebra::DVector;
use rand::RngExt;

use super::climb::{Climber, Point};
use super::evidence::{Evidence, Passage};
use super::likelihood::Likelihood;
use super::space::{Halt, Outcome};
use super::start::{self, Scale};
use super::uncertainty::Curvature;
use super::{Estimate, EstimateOptions, Estimated};
use crate::{Engine, Error, Observer, Sampling, Stopped};

/// The most by which a tighter pass may change the log-likelihood at the end.
const MOST_LOSS: f64 = 1e-6;
/// The work that a pass at a given start may take, where work grows with the rates.
const START_BUDGET: usize = 50_000_000;
/// A cliff in the likelihood is no reason to be stricter than this.
const STRICTEST: u32 = 3;
/// The coordinate of a start at the very edge of its range, such as a probability of 1.
const EDGE: f64 = 7.0;
const MOST_STARTS: usize = 5;
/// The work up to which further starts are tried in any case.
const CHEAP: usize = 1_000_000;

pub(super) struct Search<'a> {
    pub template: &'a Template,
    pub evidence: &'a Evidence,
    pub options: &'a EstimateOptions,
    /// The start of each parameter that has one.
    pub given: Vec<Option<f64>>,
    pub begun: Instant,
}

impl Search<'_> {
    /// Climbs from the start. Without a given one it tries others too, as long as they are cheap or
    /// the first maximum is so flat that it may be a local one.
    pub fn run(
        &self,
        likelihood: &mut dyn Likelihood,
        engine: Engine,
        observer: &mut dyn Observer,
    ) -> Outcome<Estimate> {
        let mut climber = Climber::new(likelihood);
        // A pass can meet factors that rule its start out. The next start then knows them.
        let start = loop {
            let known = climber.likelihood.terms().factor_count();
            match self.first_point(&mut climber) {
                Err(Halt::Invalid(factor)) if factor >= known => {}
                first => break first?,
            }
        };
        let scales = climber.scales.clone();
        let (mut best, is_vague) = self.ascend(&mut climber, start.clone(), engine, observer)?;
        let (each, mut rng) = (climber.work, crate::random::stream(self.options.seed, 0));
        let allowed = CHEAP.max(if is_vague { each.saturating_mul(3) } else { 0 });
        for _ in 1..MOST_STARTS {
            if best.stopped != Stopped::Converged
                || !self.options.start.is_empty()
                || climber.work > allowed
            {
                break;
            }
            climber.scales = scales.clone();
            let at = start.at.map(|coordinate| coordinate + rng.random_range(-2.0..2.0));
            climber.restart();
            let Some(other) = climber.trial(&start, at)? else { continue };
            match self.ascend(&mut climber, other, engine, observer) {
                Ok((other, _)) if other.stopped == Stopped::Interrupted => {
                    best.stopped = other.stopped
                }
                Ok((other, _))
                    if other.stopped == Stopped::Converged
                        && other.log_likelihood > best.log_likelihood + 1e-3 =>
                {
                    best = other
                }
                Err(Halt::Failed(error)) => return Err(error.into()),
                _ => {}
            }
        }
        Ok(best)
    }

    /// The maximum that one start leads to, and whether it is vague.
    fn ascend(
        &self,
        climber: &mut Climber,
        mut point: Point,
        engine: Engine,
        observer: &mut dyn Observer,
    ) -> Outcome<(Estimate, bool)> {
        let first = climber.parameters(&point.at);
        loop {
            let (last, stopped, curvature) =
                climber.climb(point, self.options, self.begun, observer)?;
            let mut estimate = self.report(climber, &last, stopped, engine);
            let Some(curvature) = curvature else { return Ok((estimate, false)) };
            // A state that one row makes improbable may be just what a later one needs. Losing it
            // is a cliff in the likelihood, at whose edge a climb ends.
            let is_at_cliff = last.has_cut
                && climber.strictness < STRICTEST
                && curvature.is_short_of_maximum(&last.gradient);
            if last.loss > 0.0 || is_at_cliff {
                climber.strictness += 1;
                point = climber.point(last.at.clone(), usize::MAX)?;
                let change = (point.log_likelihood - last.log_likelihood).abs();
                if is_at_cliff || change > MOST_LOSS.max(2.0 * last.loss) {
                    continue;
                }
                (estimate.log_likelihood, estimate.cut_off) =
                    (point.log_likelihood, change.max(point.loss));
                climber.strictness -= 1;
            }
            let (mut groups, mut boundary) = (curvature.undetermined(), last.held.clone());
            for group in &groups {
                if let [own] = group[..] {
                    boundary[own] |= is_pushed_out(climber, &last, own, first[own])?;
                }
            }
            if let Some(at) = free_below_zero(climber, &last, &boundary, &first) {
                point = climber.point(at, usize::MAX)?;
                continue;
            }
            groups.retain(|group| !group.iter().all(|&own| boundary[own]));
            self.add_uncertainty(
                &mut estimate,
                &climber.scales,
                &last,
                &curvature,
                &groups,
                &boundary,
            );
            return Ok((estimate, curvature.is_vague()));
        }
    }

    fn first_point(&self, climber: &mut Climber) -> Outcome<Point> {
        let likelihood = &mut *climber.likelihood;
        let no_values = || {
            Error::Request("found no values for the constants at which all rates and probabilities are valid; give some with --start".into())
        };
        let free = vec![None; self.given.len()];
        let valid = |given| start::valid_point(likelihood.terms(), given);
        let mut own = valid(&free).or_else(|| valid(&self.given)).ok_or_else(no_values)?;
        if let Some(pace) = self.evidence.pace() {
            own = start::balanced(likelihood.terms(), own);
            let first_exits = likelihood.first_exits(&own)?;
            own = start::paced(likelihood.terms(), own, &first_exits, pace);
        }
        let terms = likelihood.terms();
        let wanted = Some(start::overruled(&own, &self.given))
            .filter(|wanted| start::is_valid(terms, wanted));
        let wanted =
            wanted.or_else(|| start::valid_point(terms, &self.given)).ok_or_else(|| {
                Error::Request(
                    "at the given start, a rate or probability is negative or not finite".into(),
                )
            })?;
        // A start changes a parameter's scale only if it lies outside that scale's range.
        let both = start::scales(terms, &own).into_iter().zip(start::scales(terms, &wanted));
        let pick = |((usual, other), &value): ((Scale, Scale), &f64)| {
            if usual.coordinate(value).is_nan() { other } else { usual }
        };
        climber.scales = both.zip(&wanted).map(pick).collect();
        let inside = |coordinate: f64| {
            if coordinate.is_finite() { coordinate } else { EDGE.copysign(coordinate) }
        };
        let given_at = start::coordinates(&climber.scales, &wanted).map(inside);
        let mut at = given_at.clone();
        let fallback = start::coordinates(&climber.scales, &own);
        let grows = matches!(
            self.evidence.passage,
            Passage::Timed(Sampling::Changes | Sampling::Snapshots)
        );
        if self.options.iterations != Some(0)
            && fallback.iter().all(|coordinate| coordinate.is_finite())
        {
            // A start that is far too fast, or so far off that a trace is lost, is moved towards the traces' pace.
            while (&at - &fallback).amax() > 0.5 {
                match climber.point(at.clone(), if grows { START_BUDGET } else { usize::MAX }) {
                    Err(Halt::Costly | Halt::Impossible(..)) => at = (at + &fallback) / 2.0,
                    Err(Halt::Crowded) if grows => at = (at + &fallback) / 2.0,
                    Err(Halt::Invalid(_)) if at != given_at => at = fallback.clone(),
                    point => return point,
                }
            }
        }
        match climber.point(at.clone(), usize::MAX) {
            // The row may need a state that was cut off before.
            Err(Halt::Impossible(..)) => {
                climber.strictness = 1;
                climber.point(at, usize::MAX)
            }
            point => point,
        }
    }

    fn report(
        &self,
        climber: &Climber,
        last: &Point,
        stopped: Stopped,
        engine: Engine,
    ) -> Estimate {
        let names = self.template.parameters().iter().zip(&climber.scales).zip(&last.at);
        Estimate {
            parameters: names
                .map(|((name, &scale), &at)| Estimated::new(name.clone(), scale, at, None))
                .collect(),
            unidentifiable: Vec::new(),
            combinations: Vec::new(),
            on_boundary: Vec::new(),
            source: self.template.filled(&climber.parameters(&last.at)),
            log_likelihood: last.log_likelihood,
            cut_off: last.loss,
            history: climber.history.clone(),
            stopped,
            engine,
        }
    }

    fn add_uncertainty(
        &self,
        estimate: &mut Estimate,
        scales: &[Scale],
        last: &Point,
        curvature: &Curvature,
        groups: &[Vec<usize>],
        boundary: &[bool],
    ) {
        let (names, covariance) = (self.template.parameters(), curvature.covariance());
        for (own, name) in names.iter().enumerate() {
            if boundary[own] {
                estimate.on_boundary.push(name.clone());
            } else if !groups.iter().any(|group| group.contains(&own)) {
                estimate.parameters[own] = Estimated::new(
                    name.clone(),
                    scales[own],
                    last.at[own],
                    Some(covariance[(own, own)]),
                );
            }
        }
        for group in groups {
            estimate.unidentifiable.push(group.iter().map(|&own| names[own].clone()).collect());
            estimate.combinations.extend(curvature.combinations(group, names, scales, &last.at));
        }
    }
}

/// Whether a parameter on which the likelihood is flat got there because it is lower further in.
fn is_pushed_out(climber: &mut Climber, last: &Point, own: usize, first: f64) -> Outcome<bool> {
    let start = climber.scales[own].coordinate(first);
    for coordinate in [start, last.at[own] + 10.0, last.at[own] - 10.0] {
        let mut at = last.at.clone();
        at[own] = coordinate;
        if climber
            .trial(last, at)?
            .is_some_and(|point| point.log_likelihood < last.log_likelihood - 1e-3)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Lets the parameters that ran towards zero pass it, where the model is valid there. Gives the
/// point in the new coordinates if there is such a parameter.
fn free_below_zero(
    climber: &mut Climber,
    last: &Point,
    boundary: &[bool],
    first: &[f64],
) -> Option<DVector<f64>> {
    let (parameters, before) = (climber.parameters(&last.at), climber.scales.clone());
    for (own, scale) in climber.scales.iter_mut().enumerate().filter(|own| boundary[own.0]) {
        let mut probe = parameters.clone();
        probe[own] = -1e-3 * first[own];
        if !matches!(scale, Scale::Linear(_))
            && parameters[own] < first[own]
            && start::is_valid(climber.likelihood.terms(), &probe)
        {
            *scale = Scale::Linear(first[own]);
        }
    }
    (climber.scales != before).then(|| start::coordinates(&climber.scales, &parameters))
}
