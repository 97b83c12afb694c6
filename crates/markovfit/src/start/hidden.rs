//! Starts for HMMs of labels, measurements and counts.
//!
//! Even numbers give states that differ in single observations. Odd ones give states that last,
//! each like a stretch of the traces; their lengths range from a few steps to much of a trace.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::seq::SliceRandom;

use super::{Covariance, check_size, normalised, random_distribution, uneven_distribution};
use crate::random::{self, Rng};
use crate::variance_floor::ValueSample;
use crate::{Error, Kind, Matrix, Model, Observation, Result, Traces};

/// The rows that are clustered.
const SAMPLED_ROWS: usize = 2000;
const ROWS_PER_STATE: usize = 100;
const CLUSTERING_ROUNDS: usize = 8;

pub(crate) struct Profile<'a> {
    traces: &'a Traces,
    kind: Kind,
    covariance: Covariance,
    /// The share of each label, or the mean of each dimension.
    means: Vec<f64>,
    /// For each dimension, its standard deviation and its least variance.
    scales: Vec<(f64, f64)>,
    longest: usize,
}

impl<'a> Profile<'a> {
    pub fn new(traces: &'a Traces, kind: Kind, covariance: Covariance) -> Self {
        let (columns, longest) = (
            traces.columns(),
            (0..traces.len()).map(|entry| traces.rows(entry).len()).max().unwrap_or(1),
        );
        let size = if kind.is_numeric() { columns.dimensions() } else { traces.labels().len() };
        let mut profile =
            Self { traces, kind, covariance, means: vec![0.0; size], scales: Vec::new(), longest };
        profile.means = profile.mean_of(0..columns.rows(), 0.0);
        for (k, mean) in profile.means.iter().enumerate().filter(|_| kind.is_numeric()) {
            let values = Vec::from_iter(
                columns
                    .values
                    .iter()
                    .skip(k)
                    .step_by(size)
                    .copied()
                    .filter(|value| !value.is_nan()),
            );
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
                / values.len().max(1) as f64;
            let floor = ValueSample::of_columns(&values, 1)[0].floor().0;
            profile.scales.push((variance.max(floor).sqrt(), floor));
        }
        profile
    }

    /// The states that the traces name, or 1.
    pub fn known_states(&self) -> usize {
        let names = self.traces.columns().states.numbering.names();
        let highest = names.iter().try_fold(0, |highest, name| {
            name.parse::<u16>().ok().map(|number| number.max(highest))
        });
        highest.map_or(names.len(), |highest| usize::from(highest) + 1)
    }

    /// The mean of some rows, drawn towards that of all as if by `prior` more rows.
    fn mean_of(&self, rows: impl Iterator<Item = usize>, prior: f64) -> Vec<f64> {
        let columns = self.traces.columns();
        let mut sums = Vec::from_iter(self.means.iter().map(|mean| (mean * prior, prior)));
        for row in rows {
            if self.kind.is_numeric() {
                let present = sums
                    .iter_mut()
                    .zip(columns.values_of(row))
                    .filter(|(_, value)| !value.is_nan());
                present.for_each(|(sum, value)| *sum = (sum.0 + value, sum.1 + 1.0));
            } else if let Some(sum) = sums.get_mut(columns.labels.rows[row] as usize) {
                sum.0 += 1.0;
            }
        }
        match self.kind {
            Kind::Hmm => normalised(sums.iter().map(|sum| sum.0 + 1e-6).collect()),
            _ => sums
                .iter()
                .map(|&(sum, count)| if count > 0.0 { sum / count } else { 0.0 })
                .collect(),
        }
    }

    pub fn draw(&self, states: usize, number: usize, count: usize, rng: &mut Rng) -> Result<Model> {
        check_size(states as f64 * states.max(self.means.len()) as f64, states)?;
        if states < self.known_states() {
            return Err(Error::Request(format!(
                "the traces name {} states, so {states} are too few",
                self.known_states()
            )));
        }
        let rows = self.traces.columns().rows();
        let reach = (number / 2) as f64 + rng.random::<f64>();
        let length = if number.is_multiple_of(2) {
            1
        } else {
            (2.0 * (self.longest as f64 / 8.0).max(1.0).powf(reach / (count / 2).max(1) as f64))
                as usize
        }
        .min(rows);
        let stay = if length == 1 { [0.0, 0.5][number / 2 % 2] } else { 1.0 - 1.0 / length as f64 };
        let mut transitions = Matrix::with_columns(states);
        for state in 0..states as u32 {
            let moves = if stay == 0.0 && number > 0 {
                uneven_distribution(states, rng)
            } else {
                random_distribution(states, rng)
            };
            transitions.push_row(
                (0..)
                    .zip(moves)
                    .map(|(to, p)| (to, p * (1.0 - stay) + if to == state { stay } else { 0.0 })),
            );
        }
        let stretch = |rng: &mut Rng| {
            let first = rng.random_range(0..=rows - length);
            self.mean_of(first..first + length, 0.2)
        };
        let (names, observation) = if self.kind == Kind::Hmm {
            let emissions = if length == 1 {
                self.share_labels(states, rng)
            } else {
                self.far_apart(&Vec::from_iter((0..4 * states).map(|_| stretch(rng))), states, rng)
            };
            (self.traces.labels().to_vec(), Observation::Emissions(Matrix::from_rows(&emissions)))
        } else {
            let sample = Vec::from_iter(
                (0..SAMPLED_ROWS.min(rows).min(ROWS_PER_STATE * states))
                    .map(|_| self.mean_of([rng.random_range(0..rows)].into_iter(), 1e-9)),
            );
            let centres = match length {
                1 => self.cluster(&sample, states, rng),
                _ => self.far_apart(
                    &Vec::from_iter((0..4 * states).map(|_| stretch(rng))),
                    states,
                    rng,
                ),
            };
            (
                self.traces.columns().observed.iter().map(|column| column.0.clone()).collect(),
                self.around(centres, &sample, length > 1, rng),
            )
        };
        let names = if names.iter().all(String::is_empty) {
            (1..=names.len()).map(|k| format!("x{k}")).collect()
        } else {
            names
        };
        let model = Model::new(vec![1.0 / states as f64; states], transitions, names, observation)?;
        let known = self.traces.columns().states.numbering.names();
        if known.iter().all(|name| name.parse::<u16>().is_ok()) {
            return Ok(model);
        }
        model.with_state_names(
            known
                .iter()
                .cloned()
                .chain((known.len()..states).map(|state| format!("state {state}")))
                .collect(),
        )
    }

    /// Emissions in which each label is far likelier in some states than in the others.
    fn share_labels(&self, states: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
        let mut labels = Vec::from_iter(0..self.means.len());
        labels.shuffle(rng);
        let row = |state: usize| {
            let mut weights =
                Vec::from_iter(self.means.iter().map(|share| share * random::positive(rng)));
            let own = (state..states.max(labels.len()))
                .step_by(states)
                .map(|place| labels[place % labels.len()]);
            own.for_each(|label| {
                weights[label] += 4.0 * self.means[label].max(0.25 / labels.len() as f64)
            });
            normalised(weights)
        };
        (0..states).map(row).collect()
    }

    fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let scale = |k: usize| self.scales.get(k).map_or(1.0, |scale| scale.0);
        (0..a.len()).map(|k| ((a[k] - b[k]) / scale(k)).powi(2)).sum()
    }

    /// Picks points as k-means++ does: each with a chance that grows with its distance from the others.
    fn far_apart(&self, points: &[Vec<f64>], count: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
        let (mut picked, mut distances) = (Vec::new(), vec![1e200f64; points.len()]);
        for _ in 0..count {
            let point =
                &points[WeightedIndex::new(distances.iter().map(|distance| distance + 1e-12))
                    .map_or(0, |index| rng.sample(index))];
            distances.iter_mut().zip(points).for_each(|(distance, other)| {
                *distance = distance.min(self.distance(point, other))
            });
            picked.push(point.clone());
        }
        picked
    }

    fn nearest(&self, centres: &[Vec<f64>], point: &[f64]) -> usize {
        let distances = centres.iter().map(|centre| self.distance(centre, point)).enumerate();
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |nearest| nearest.0)
    }

    fn cluster(&self, sample: &[Vec<f64>], count: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
        let mut centres = self.far_apart(sample, count, rng);
        for _ in 0..CLUSTERING_ROUNDS {
            let mut sums = Vec::from_iter(centres.iter().map(|centre| (centre.clone(), 1.0)));
            for point in sample {
                let (sum, members) = &mut sums[self.nearest(&centres, point)];
                sum.iter_mut().zip(point).for_each(|(sum, value)| *sum += value);
                *members += 1.0;
            }
            centres = sums
                .into_iter()
                .map(|(sum, members)| sum.into_iter().map(|sum| sum / members).collect())
                .collect();
        }
        centres
    }

    /// States with these means, and about the variance that the sample has around them.
    fn around(
        &self,
        means: Vec<Vec<f64>>,
        sample: &[Vec<f64>],
        vary: bool,
        rng: &mut Rng,
    ) -> Observation {
        let size = self.means.len();
        if self.kind == Kind::Poisson {
            let lifted = |means: Vec<f64>| {
                means
                    .iter()
                    .zip(&self.means)
                    .map(|(own, all)| own.abs() + all.abs() * rng.random_range(0.001..0.02))
                    .collect()
            };
            return Observation::Poisson(means.into_iter().map(lifted).collect());
        }
        let mut pooled = Vec::from_iter(self.scales.iter().map(|scale| scale.1));
        for point in sample {
            let deviations = point
                .iter()
                .zip(&means[self.nearest(&means, point)])
                .map(|(value, mean)| value - mean);
            pooled
                .iter_mut()
                .zip(deviations)
                .for_each(|(sum, deviation)| *sum += deviation * deviation / sample.len() as f64);
        }
        let own = |_| {
            let factor = rng.random_range(1.0..if vary { 8.0 } else { 1.5 });
            Vec::from_iter(pooled.iter().map(|variance| variance * factor))
        };
        let variances = Vec::from_iter((0..means.len()).map(own));
        let diagonal = |own: &Vec<f64>| {
            (0..size * size)
                .map(|k| if k % (size + 1) == 0 { own[k / size] } else { 0.0 })
                .collect()
        };
        match self.covariance {
            Covariance::Diagonal => Observation::Gaussian { means, variances },
            Covariance::Full => Observation::FullGaussian {
                means,
                covariances: variances.iter().map(diagonal).collect(),
            },
        }
    }
}
