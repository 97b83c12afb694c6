//! Where the search begins, and the coordinates in which it moves.

use markovfit_prism::Terms;
use nalgebra::DVector;
use rand::RngExt;

use super::space::Values;

/// How a parameter depends on its coordinate, which may be any number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Logarithm,
    Logit,
    /// The coordinate counts this unit.
    Linear(f64),
}

impl Scale {
    /// The parameter and its derivative.
    pub fn parameter(self, coordinate: f64) -> (f64, f64) {
        match self {
            Self::Logarithm => (coordinate.exp(), coordinate.exp()),
            Self::Logit => {
                let [value, rest] =
                    [-coordinate, coordinate].map(|power| 1.0 / (1.0 + power.exp()));
                (value, value * rest)
            }
            Self::Linear(unit) => (unit * coordinate, unit),
        }
    }

    pub fn coordinate(self, parameter: f64) -> f64 {
        match self {
            Self::Logarithm => parameter.ln(),
            Self::Logit => (parameter / (1.0 - parameter)).ln(),
            Self::Linear(unit) => parameter / unit,
        }
    }
}

pub(super) fn coordinates(scales: &[Scale], parameters: &[f64]) -> DVector<f64> {
    DVector::from_iterator(
        scales.len(),
        scales.iter().zip(parameters).map(|(scale, &value)| scale.coordinate(value)),
    )
}

pub(super) fn is_valid(terms: &Terms, parameters: &[f64]) -> bool {
    Values::at(parameters, terms).is_ok()
}

/// A number a little below 1 that differs for each parameter.
fn spread(parameter: usize) -> f64 {
    0.99 - 0.3 * (0.618 * parameter as f64).fract()
}

/// Values at which the model is valid, with those that are given. No two are equal, since the
/// search could not leave a point where two parameters that play the same role are.
pub(super) fn valid_point(terms: &Terms, given: &[Option<f64>]) -> Option<Vec<f64>> {
    let count = given.len();
    let levels = [0.9 / (count as f64 + 1.0), 0.01, 3.0, 10.0, 100.0, 1e-4, 1e4, 1e-8];
    let level = |level: f64| Vec::from_iter((0..count).map(|k| level * spread(k)));
    // A factor of zero would rule its transitions out, unless no parameter changes it.
    let is_inside = |point: &Vec<f64>| {
        let mut factors = (0..terms.factor_count()).map(|factor| terms.factor_at(factor, point));
        is_valid(terms, point)
            && factors.all(|own| own.value > 0.0 || own.slopes.iter().all(|&slope| slope == 0.0))
    };
    let mut rng = crate::random::stream(0, 0);
    let random = (0..4000).map(|attempt| {
        let draw = |_| {
            10_f64.powf(rng.random_range(-3.0..3.0))
                * if attempt >= 2000 && rng.random() { -1.0 } else { 1.0 }
        };
        Vec::from_iter((0..count).map(draw))
    });
    levels.map(level).into_iter().chain(random).map(|own| overruled(&own, given)).find(is_inside)
}

pub(super) fn overruled(point: &[f64], given: &[Option<f64>]) -> Vec<f64> {
    point.iter().zip(given).map(|(&own, given)| given.unwrap_or(own)).collect()
}

/// A parameter is a probability if no change of one other makes a value above 1 valid.
pub(super) fn scales(terms: &Terms, point: &[f64]) -> Vec<Scale> {
    let may_exceed_one = |own: usize| {
        (0..point.len()).flat_map(|other| [(other, 1e-3), (other, 1e3)]).any(|(other, factor)| {
            let mut probe = point.to_vec();
            probe[other] *= factor;
            probe[own] = 1.0 + 1e-6;
            is_valid(terms, &probe)
        })
    };
    let scale = |(own, &value): (usize, &f64)| match value {
        0.0 => Scale::Linear(1.0),
        ..0.0 => Scale::Linear(-value),
        ..1.0 if !may_exceed_one(own) => Scale::Logit,
        _ => Scale::Logarithm,
    };
    point.iter().enumerate().map(scale).collect()
}

/// Moves the positive parameters to about 1, where a rate and the inverse of a time are alike.
pub(super) fn balanced(terms: &Terms, point: Vec<f64>) -> Vec<f64> {
    let moved = |(own, scale): (usize, Scale)| {
        if scale == Scale::Logarithm { spread(own) } else { point[own] }
    };
    let moved = Vec::from_iter(scales(terms, &point).into_iter().enumerate().map(moved));
    if is_valid(terms, &moved) { moved } else { point }
}

/// Speeds a point up or slows it down until its first exit rate is near the `pace` of the traces.
pub(super) fn paced(
    terms: &Terms,
    mut point: Vec<f64>,
    first_exits: &[f64],
    pace: f64,
) -> Vec<f64> {
    let is_idle = first_exits.iter().skip(1).all(|&coefficient| coefficient == 0.0);
    let miss = |point: &[f64]| {
        let values = Values::at(point, terms).ok()?.terms;
        let rate = |term: usize| {
            values[term] * if is_idle { 1.0 } else { first_exits.get(term).copied().unwrap_or(0.0) }
        };
        Some(((1..values.len()).map(rate).sum::<f64>() / pace).ln().abs())
            .filter(|miss| miss.is_finite())
    };
    let factors =
        Vec::from_iter((0..terms.factor_count()).map(|factor| terms.factor_at(factor, &point)));
    let power = |(own, scale): (usize, Scale)| {
        let slope: f64 = factors
            .iter()
            .filter(|factor| factor.value > 0.0)
            .map(|factor| factor.slopes[own] / factor.value)
            .sum();
        if scale == Scale::Logarithm && slope != 0.0 { slope.signum() } else { 0.0 }
    };
    let powers = Vec::from_iter(scales(terms, &point).into_iter().enumerate().map(power));
    // In `a - b` both must grow together, although `b` lowers the rate.
    for powers in [powers.clone(), powers.iter().map(|power| power.abs()).collect()] {
        for factor in [2.0_f64, 0.5] {
            while let next = Vec::from_iter(
                point.iter().zip(&powers).map(|(value, &power)| value * factor.powf(power)),
            ) && miss(&next)
                .zip(miss(&point))
                .is_some_and(|(after, before)| after < before - 0.1)
            {
                point = next;
            }
        }
    }
    point
}
