//! Expected counts, and the model that they make likeliest.
//!
//! Engines update plain distributions in their own storage. This is the update for everything else:
//! rates, numbers, stops and constraints.

use nalgebra::{DMatrix, DVector};

use crate::variance_floor::ValueSample;
use crate::{Constraints, Dynamics, Matrix, Model, Observation, Row};

/// The share of a number that rounding may leave of it in a difference. No variance is trusted below
/// that of the numbers it was computed from.
const CANCELLED: f64 = 1e-13;

/// What the traces say, in expectation, that a model did.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Counts {
    /// The traces that began in each state.
    pub initial: Vec<f64>,
    /// Laid out like the model's.
    pub transitions: Matrix,
    /// By state and label, for an HMM of labels.
    pub emissions: Matrix,
    /// For each state, how often the trace went on and how often it ended there, if that is an event.
    pub stops: Vec<[f64; 2]>,
    /// By state; empty without numbers or times. With `d` for the deviation from the state's mean:
    /// - Gaussian: the sums of 1, `d` and `d^2`, for each dimension in turn;
    /// - full Gaussian: the sum of 1, those of `d`, and those of `d d'` by rows;
    /// - Poisson: the sums of 1 and of the count, for each dimension in turn;
    /// - CTMC: the number of stays, and the time spent.
    pub moments: Vec<Vec<f64>>,
}

impl Counts {
    pub(crate) fn of_shape(
        initial: &[f64],
        transitions: &Matrix,
        emissions: &Matrix,
        stops: Vec<[f64; 2]>,
    ) -> Self {
        Self {
            initial: initial.to_vec(),
            transitions: transitions.clone(),
            emissions: emissions.clone(),
            stops,
            moments: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.transitions = self.transitions.plus(&other.transitions);
        self.emissions = self.emissions.plus(&other.emissions);
        // Timed traces have stays to add to untimed ones.
        self.moments.resize(self.moments.len().max(other.moments.len()), vec![0.0; 2]);
        let own = self
            .initial
            .iter_mut()
            .chain(self.stops.as_flattened_mut())
            .chain(self.moments.iter_mut().flatten());
        let others = other
            .initial
            .iter()
            .chain(other.stops.as_flattened())
            .chain(other.moments.iter().flatten());
        own.zip(others).for_each(|(sum, count)| *sum += count);
    }

    /// The model's free parameters, counting only outcomes that occur more than `least` times.
    pub(crate) fn parameters_above(&self, model: &Model, least: f64) -> usize {
        let used = |counts: &[f64]| counts.iter().filter(|&&count| count > least).count();
        let free = |counts: &[f64]| used(counts).saturating_sub(1);
        let by_rows = |matrix: &Matrix, count: &dyn Fn(&[f64]) -> usize| {
            (0..matrix.rows()).map(|row| count(matrix.row(row).values)).sum::<usize>()
        };
        let has_rates =
            *model.dynamics() == Dynamics::Rates && (least == 0.0 || !self.moments.is_empty());
        let dimensions = model.labels().len();
        let per_state = match model.observation() {
            Observation::Gaussian { .. } => 2 * dimensions,
            Observation::FullGaussian { .. } => dimensions * (dimensions + 3) / 2,
            Observation::Poisson(_) => dimensions,
            Observation::Labelling(_) | Observation::Emissions(_) => 0,
        };
        free(&self.initial)
            + by_rows(&self.transitions, if has_rates { &used } else { &free })
            + by_rows(&self.emissions, &free)
            + self.stops.iter().map(|stop| free(stop)).sum::<usize>()
            + per_state * model.states()
    }
}

/// The constraints, and the limits that the traces' own scale sets.
#[derive(Clone)]
pub(crate) struct Update<'a> {
    pub constraints: &'a Constraints,
    /// The least variance in each dimension, and whether the traces vary there.
    floors: Vec<(f64, bool)>,
}

impl<'a> Update<'a> {
    /// `samples` has the values in each of the model's dimensions.
    pub fn new(constraints: &'a Constraints, samples: &[ValueSample]) -> Self {
        Self { constraints, floors: samples.iter().map(ValueSample::floor).collect() }
    }

    /// The same limits with other constraints.
    pub fn under<'c>(&self, constraints: &'c Constraints) -> Update<'c> {
        Update { constraints, floors: self.floors.clone() }
    }

    /// The states that have shrunk onto a value of a column that has others.
    pub fn collapsed_states(&self, model: &Model) -> Vec<usize> {
        let size = self.floors.len();
        let is_floored =
            |k: usize, variance: f64| self.floors[k].1 && variance <= self.floors[k].0 * 1.001;
        let has_collapsed = |&state: &usize| match model.observation() {
            Observation::Gaussian { variances, .. } => {
                (0..size).any(|k| is_floored(k, variances[state][k]))
            }
            Observation::FullGaussian { covariances, .. } => {
                let factor = DMatrix::from_row_slice(size, size, &covariances[state]).cholesky();
                factor.is_none_or(|factor| {
                    (0..size).any(|k| is_floored(k, factor.l_dirty()[(k, k)].powi(2) / size as f64))
                })
            }
            _ => false,
        };
        (0..model.states()).filter(has_collapsed).collect()
    }

    /// The model that the counts make likeliest. What has no evidence keeps its values.
    pub fn apply(&self, model: &Model, counts: &Counts) -> Model {
        let constraints = self.constraints;
        let (old, begun) =
            (Matrix::from_rows(&[model.initial()]), Matrix::from_rows(&[&counts.initial]));
        let mut initial = vec![0.0; model.states()];
        for (state, p) in
            self.share(old.row(0), &[begun.row(0)], |state| constraints.fixes_initial(state), None)
        {
            initial[state as usize] = p;
        }
        let mut transitions = Matrix::with_columns(model.states());
        for row in 0..model.transitions().rows() {
            let from = row / model.rows_per_state();
            let time = counts
                .moments
                .get(from)
                .filter(|_| *model.dynamics() == Dynamics::Rates)
                .map(|moments| moments[1]);
            let is_fixed = |to| constraints.fixes_transition(from, to);
            transitions.push_row(self.share(
                model.transitions().row(row),
                &[counts.transitions.row(row)],
                is_fixed,
                time,
            ));
        }
        let learned =
            model.with_numbers(initial, transitions, Some(self.observation(model, counts)));
        let Some(stops) = model.stops() else { return learned };
        let stop = |(&old, &[on, off]): (&f64, &[f64; 2])| match constraints.pseudocount {
            added if old > 0.0 && old < 1.0 && on + off + added > 0.0 => {
                (off + added) / (on + off + 2.0 * added)
            }
            _ => old,
        };
        learned
            .with_stops(stops.iter().zip(&counts.stops).map(stop).collect())
            .expect("they are shares")
    }

    /// Shares what the free entries of a row sum to by their counts. Given the `time` spent, their
    /// sum becomes the rate at which they occurred.
    fn share(
        &self,
        old: Row,
        counts: &[Row],
        is_fixed: impl Fn(usize) -> bool,
        time: Option<f64>,
    ) -> Vec<(u32, f64)> {
        let count = |column: u32| counts.iter().map(|row| row.get(column)).sum::<f64>();
        let entries = Vec::from_iter(old.iter().map(|(column, value)| {
            (column, value, (!is_fixed(column as usize)).then(|| count(column)))
        }));
        let (mut mass, mut seen, mut total) = (0.0, 0.0, 0.0);
        for (value, count) in entries.iter().filter_map(|entry| Some((entry.1, entry.2?))) {
            (mass, seen, total) =
                (mass + value, seen + count, total + count + self.constraints.pseudocount);
        }
        let time = time.filter(|&time| time > 0.0 && (seen / time).is_finite());
        let new = |value: f64, count: Option<f64>| match count {
            Some(count) if total > 0.0 => {
                time.map_or(mass, |time| seen / time)
                    * ((count + self.constraints.pseudocount) / total)
            }
            Some(_) if time.is_some() => 0.0,
            _ => value,
        };
        let mut row = Vec::from_iter(
            entries.iter().map(|&(column, value, count)| (column, new(value, count))),
        );
        // Rounding may not take a probability past 1.
        row.iter_mut()
            .filter(|entry| time.is_none() && (entry.1 - 1.0).abs() < 1e-14)
            .for_each(|entry| entry.1 = 1.0);
        row
    }

    fn observation(&self, model: &Model, counts: &Counts) -> Observation {
        let mut observation = model.observation().clone();
        if let Observation::Emissions(old) = &observation {
            let mut emissions = Matrix::with_columns(old.columns());
            for state in 0..model.states() {
                let group = self.constraints.group(&state);
                let rows = Vec::from_iter(group.iter().map(|&member| counts.emissions.row(member)));
                emissions.push_row(self.share(
                    old.row(state),
                    &rows,
                    |label| self.constraints.fixes_emission(group, &model.labels()[label]),
                    None,
                ));
            }
            return Observation::Emissions(emissions);
        }
        for state in 0..if model.kind().is_numeric() { model.states() } else { 0 } {
            let group = self.constraints.group(&state);
            if self.constraints.fixes_emission(group, "") {
                continue;
            }
            let sums = Vec::from_iter(
                (0..counts.moments[state].len())
                    .map(|k| group.iter().map(|&member| counts.moments[member][k]).sum()),
            );
            match &mut observation {
                Observation::Gaussian { means, variances } => {
                    self.update_normal(&sums, &mut means[state], &mut variances[state])
                }
                Observation::FullGaussian { means, covariances } => {
                    self.update_correlated(&sums, &mut means[state], &mut covariances[state])
                }
                Observation::Poisson(means) => {
                    let seen = means[state]
                        .iter_mut()
                        .zip(sums.as_chunks::<2>().0)
                        .filter(|(mean, sums)| **mean > 0.0 && sums[0] > 0.0);
                    seen.for_each(|(mean, [weight, total])| *mean = total / weight);
                }
                Observation::Labelling(_) | Observation::Emissions(_) => {
                    unreachable!("they show labels")
                }
            }
        }
        observation
    }

    fn update_normal(&self, sums: &[f64], means: &mut [f64], variances: &mut [f64]) {
        for (k, &[weight, first, second]) in
            sums.as_chunks().0.iter().enumerate().filter(|(_, sums)| sums[0] > 0.0)
        {
            let shift = first / weight;
            means[k] += shift;
            variances[k] = (second / weight - shift * shift)
                .max(self.floors[k].0)
                .max(CANCELLED * shift * shift);
        }
    }

    fn update_correlated(&self, sums: &[f64], means: &mut [f64], covariances: &mut [f64]) {
        let (size, weight) = (means.len(), sums[0]);
        if weight == 0.0 {
            return;
        }
        let shift = DVector::from_row_slice(&sums[1..=size]) / weight;
        let mut covariance = DMatrix::from_row_slice(size, size, &sums[1 + size..]) / weight
            - &shift * shift.transpose();
        // In units of the floors, no direction may have a variance below 1.
        let trusted = |k: usize| CANCELLED * (shift[k] * shift[k] + covariance[(k, k)]);
        let units = DVector::from_fn(size, |k, _| self.floors[k].0.max(trusted(k)).sqrt());
        let units = &units * units.transpose();
        let scaled = covariance.component_div(&units);
        if (&scaled - DMatrix::identity(size, size)).cholesky().is_none() {
            let mut spectrum = scaled.symmetric_eigen();
            spectrum.eigenvalues.apply(|value| *value = value.max(1.0));
            covariance = spectrum.recompose().component_mul(&units);
        }
        means.iter_mut().zip(&shift).for_each(|(mean, shift)| *mean += shift);
        covariances.copy_from_slice(((&covariance + covariance.transpose()) / 2.0).as_slice());
    }
}
