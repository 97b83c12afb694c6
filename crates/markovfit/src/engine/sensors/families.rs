//! The families of densities: their logarithms, and the moments that update them.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};
use pulp::Simd;
use rustc_hash::FxHashMap;

use super::density::{LANES, Lanes, fused, lanes};
use crate::traces::{Alphabet, Stay};
use crate::{Error, Model, Observation, Result};

/// The most numbers that a state of a full Gaussian may need for all patterns of missing values.
const MOST_PATTERN_VALUES: usize = 1 << 20;

/// The rows whose densities are computed side by side.
const TOGETHER: usize = 4;

pub(super) enum Family {
    /// Parameters for each dimension: the mean, `-1 / (2 variance)` and the log of the factor.
    Normal { size: usize },
    /// The means; then for each pattern the log of the factor, and the lower triangle of the
    /// inverse Cholesky factor of the present dimensions over `sqrt(2)`.
    Correlated { size: usize, patterns: Vec<Vec<usize>>, row_patterns: Vec<u32> },
    /// For each dimension, the log of the mean and the mean.
    Poisson { size: usize, log_factorials: Vec<f64> },
    /// The exit rate, its log, and the log weight and mean length of a stay too short to measure.
    Exponential { exit_rates: Vec<f64>, resolution: f64 },
}

/// The log weight of a stay of this length until a jump. A zero stands for less than `resolution`,
/// and gets the mean density over that time, which is bounded however high the rate.
pub(crate) fn log_stay(exit_rate: f64, length: f64, resolution: f64) -> f64 {
    if length > 0.0 {
        exit_rate.ln() - exit_rate * length
    } else {
        (-(-exit_rate * resolution).exp_m1() / resolution).ln()
    }
}

fn triangle(size: usize) -> usize {
    size * (size + 1) / 2
}

#[inline(always)]
fn add(sum: &mut Lanes, term: impl Fn(usize) -> f64) {
    *sum = lanes(|k| sum[k] + term(k));
}

/// A row's numbers; none for a blank symbol.
#[inline(always)]
fn values(alphabet: &Alphabet, row: usize, size: usize) -> &[f64] {
    alphabet.values().get(row * size..(row + 1) * size).unwrap_or_default()
}

/// Adds the moments of `D` normal dimensions, whose sums stay in registers. Gives `D`.
#[inline(always)]
fn count_normal<S: Simd, const D: usize>(
    (values, size): (&[f64], usize),
    symbols: &[u32],
    (visits, stride): (&[f64], usize),
    (parameters, moments): (&[Lanes], &mut [Lanes]),
) -> usize {
    let (mut weight, mut sums, parameters) =
        ([0.0; LANES], [[[0.0; LANES]; 2]; D], &parameters[..3 * D]);
    for (row, &symbol) in symbols.iter().enumerate() {
        let x: &[f64; D] =
            values[symbol as usize * size..].first_chunk().expect("the row is complete");
        let visits: Lanes = *visits[row * stride..].first_chunk().expect("rows are padded");
        add(&mut weight, |k| visits[k]);
        for (d, [first, second]) in sums.iter_mut().enumerate() {
            let deviation = lanes(|k| x[d] - parameters[3 * d][k]);
            let weighted = lanes(|k| visits[k] * deviation[k]);
            add(first, |k| weighted[k]);
            *second = lanes(|k| fused::<S>(weighted[k], deviation[k], second[k]));
        }
    }
    for (own, [first, second]) in moments.as_chunks_mut::<3>().0.iter_mut().zip(sums) {
        for (own, sum) in own.iter_mut().zip([weight, first, second]) {
            add(own, |k| sum[k]);
        }
    }
    D
}

impl Family {
    pub fn new(model: &Model, alphabet: &Alphabet) -> Result<Option<Self>> {
        let size = model.labels().len();
        Ok(match model.observation() {
            Observation::Gaussian { .. } => Some(Self::Normal { size }),
            Observation::FullGaussian { .. } => Some(Self::correlated(size, alphabet.values())?),
            Observation::Poisson(_) => {
                let log_factorial = |count: &f64| libm::lgamma(count + 1.0);
                let small = Vec::from_iter((0..256).map(|count| log_factorial(&count.into())));
                let of_row = |row: &[f64]| {
                    row.iter()
                        .map(|count| {
                            small
                                .get(*count as usize)
                                .copied()
                                .unwrap_or_else(|| log_factorial(count))
                        })
                        .sum()
                };
                Some(Self::Poisson {
                    size,
                    log_factorials: alphabet.values().chunks_exact(size).map(of_row).collect(),
                })
            }
            _ if alphabet.stays.is_empty() => None,
            _ => Some(Self::Exponential {
                exit_rates: model.transitions().row_sums(),
                resolution: alphabet.resolution,
            }),
        })
    }

    fn correlated(size: usize, values: &[f64]) -> Result<Self> {
        let (mut patterns, mut numbers) = (vec![Vec::from_iter(0..size)], FxHashMap::default());
        let number = |row: &[f64]| {
            if !row.iter().any(|value| value.is_nan()) {
                return 0;
            }
            *numbers
                .entry(Vec::from_iter((0..size).filter(|&k| !row[k].is_nan())))
                .or_insert_with_key(|present| {
                    patterns.push(present.clone());
                    patterns.len() as u32 - 1
                })
        };
        let row_patterns = values.chunks_exact(size).map(number).collect();
        if patterns.len() * triangle(size) > MOST_PATTERN_VALUES {
            return Err(Error::Request(format!(
                "{} patterns of missing values are too many for full covariances; use diagonal ones",
                patterns.len()
            )));
        }
        Ok(Self::Correlated { size, patterns, row_patterns })
    }

    pub fn parameter_count(&self) -> usize {
        match self {
            Self::Normal { size } => 3 * size,
            Self::Correlated { size, patterns, .. } => {
                size + patterns.len() * (1 + triangle(*size))
            }
            Self::Poisson { size, .. } => 2 * size,
            Self::Exponential { .. } => 4,
        }
    }

    /// Moments come in runs of this length, each led by the visits that it sums over.
    pub fn moments_per_weight(&self) -> usize {
        match self {
            Self::Normal { .. } => 3,
            Self::Correlated { size, .. } => 1 + size + triangle(*size),
            Self::Poisson { .. } | Self::Exponential { .. } => 2,
        }
    }

    pub fn moment_count(&self) -> usize {
        self.moments_per_weight()
            * match self {
                Self::Normal { size } | Self::Poisson { size, .. } => *size,
                Self::Correlated { patterns, .. } => patterns.len(),
                Self::Exponential { .. } => 1,
            }
    }

    pub fn parameters(&self, model: &Model, state: usize) -> Vec<f64> {
        match (self, model.observation()) {
            (Self::Exponential { exit_rates, resolution }, _) => {
                let (rate, scaled) = (exit_rates[state], exit_rates[state] * resolution);
                let share = if scaled < 1e-4 {
                    0.5 - scaled / 12.0
                } else {
                    1.0 / scaled - 1.0 / scaled.exp_m1()
                };
                vec![rate, rate.ln(), log_stay(rate, 0.0, *resolution), share * resolution]
            }
            (
                Self::Correlated { size, patterns, .. },
                Observation::FullGaussian { means, covariances },
            ) => {
                let mut parameters = means[state].clone();
                for present in patterns {
                    let (count, end) = (present.len(), parameters.len() + 1 + triangle(*size));
                    let factor = cholesky(
                        &DMatrix::from_row_slice(*size, *size, &covariances[state]),
                        present,
                    )
                    .unpack();
                    parameters.push(
                        -factor
                            .diagonal()
                            .iter()
                            .map(|deviation| (deviation * TAU.sqrt()).ln())
                            .sum::<f64>(),
                    );
                    let inverse = factor
                        .solve_lower_triangular(&DMatrix::identity(count, count))
                        .expect("its diagonal is positive");
                    parameters.extend(
                        (0..count)
                            .flat_map(|i| (0..=i).map(move |j| (i, j)))
                            .map(|place| inverse[place] * 0.5f64.sqrt()),
                    );
                    parameters.resize(end, 0.0);
                }
                parameters
            }
            (_, Observation::Gaussian { means, variances }) => {
                let of_dimension = |(&mean, &variance): (&f64, &f64)| {
                    [mean, -0.5 / variance, -0.5 * (TAU * variance).ln()]
                };
                means[state].iter().zip(&variances[state]).flat_map(of_dimension).collect()
            }
            (_, Observation::Poisson(means)) => {
                means[state].iter().flat_map(|&mean| [mean.ln(), mean]).collect()
            }
            _ => unreachable!("the family was made for this model"),
        }
    }

    /// Calls `visit` with the place of each symbol, and its log density in eight states.
    #[inline(always)]
    pub fn for_each_log<S: Simd>(
        &self,
        parameters: &[Lanes],
        alphabet: &Alphabet,
        symbols: &[u32],
        mut visit: impl FnMut(usize, Lanes),
    ) {
        let mut first = 0;
        if let Some(size) = self.complete_normal(alphabet, symbols) {
            let (dimensions, mut factors) = (&parameters.as_chunks::<3>().0[..size], [0.0; LANES]);
            dimensions.iter().for_each(|[.., factor]| add(&mut factors, |k| factor[k]));
            // Several rows share each load of a parameter.
            for rows in symbols.as_chunks::<TOGETHER>().0 {
                let (mut x, mut logs) = ([&[][..]; TOGETHER], [factors; TOGETHER]);
                for r in 0..TOGETHER {
                    x[r] = &alphabet.values()[rows[r] as usize * size..][..size];
                }
                for (d, [mean, scale, _]) in dimensions.iter().enumerate() {
                    for r in 0..TOGETHER {
                        let deviation = lanes(|k| x[r][d] - mean[k]);
                        logs[r] = lanes(|k| {
                            fused::<S>(deviation[k] * scale[k], deviation[k], logs[r][k])
                        });
                    }
                }
                for logs in logs {
                    visit(first, logs);
                    first += 1;
                }
            }
        }
        for (k, &symbol) in symbols.iter().enumerate().skip(first) {
            visit(k, self.logs(parameters, alphabet, symbol as usize));
        }
    }

    /// The number of dimensions, if these are normal and all rows have them all.
    #[inline(always)]
    fn complete_normal(&self, alphabet: &Alphabet, symbols: &[u32]) -> Option<usize> {
        let has_blanks =
            || symbols.iter().fold(0, |most, &symbol| symbol.max(most)) >= alphabet.first_blank;
        if let Self::Normal { size } = self
            && !alphabet.lacks_values
            && !has_blanks()
        {
            Some(*size)
        } else {
            None
        }
    }

    /// Adds the rows' moments, weighted by the expected visits to eight states, `stride` apart.
    #[inline(always)]
    pub fn count<S: Simd>(
        &self,
        parameters: &[Lanes],
        alphabet: &Alphabet,
        symbols: &[u32],
        (visits, stride): (&[f64], usize),
        moments: &mut [Lanes],
    ) {
        let Some(size) = self.complete_normal(alphabet, symbols) else {
            for (k, &symbol) in symbols.iter().enumerate() {
                self.count_row(
                    parameters,
                    alphabet,
                    symbol as usize,
                    visits[k * stride..].first_chunk().expect("rows are padded"),
                    moments,
                );
            }
            return;
        };
        let mut first = 0;
        while first < size {
            let (values, own) = (
                (&alphabet.values()[first..], size),
                (&parameters[3 * first..], &mut moments[3 * first..]),
            );
            first += match size - first {
                1 => count_normal::<S, 1>(values, symbols, (visits, stride), own),
                2 | 3 => count_normal::<S, 2>(values, symbols, (visits, stride), own),
                _ => count_normal::<S, 4>(values, symbols, (visits, stride), own),
            };
        }
    }

    /// The log density of a row in eight states.
    #[inline(always)]
    fn logs(&self, parameters: &[Lanes], alphabet: &Alphabet, row: usize) -> Lanes {
        let mut logs = [0.0; LANES];
        match self {
            Self::Normal { size } => {
                for (&x, [mean, scale, factor]) in
                    values(alphabet, row, *size).iter().zip(parameters.as_chunks().0)
                {
                    if !x.is_nan() {
                        add(&mut logs, |k| factor[k] + (x - mean[k]) * scale[k] * (x - mean[k]));
                    }
                }
            }
            Self::Correlated { size, patterns, row_patterns } => {
                let Some(&pattern) = row_patterns.get(row) else { return logs };
                let (x, present) = (values(alphabet, row, *size), &patterns[pattern as usize]);
                let own = &parameters[size + pattern as usize * (1 + triangle(*size))..];
                logs = own[0];
                for i in 0..present.len() {
                    let mut z = [0.0; LANES];
                    for (&j, entry) in present[..=i].iter().zip(&own[1 + triangle(i)..]) {
                        let (x, mean) = (x[j], &parameters[j]);
                        add(&mut z, |k| entry[k] * (x - mean[k]));
                    }
                    add(&mut logs, |k| -z[k] * z[k]);
                }
            }
            Self::Poisson { size, log_factorials } => {
                logs = [-log_factorials.get(row).unwrap_or(&0.0); LANES];
                for (&x, [log, mean]) in
                    values(alphabet, row, *size).iter().zip(parameters.as_chunks().0)
                {
                    if x > 0.0 {
                        add(&mut logs, |k| x * log[k] - mean[k]);
                    } else if x == 0.0 {
                        add(&mut logs, |k| -mean[k]);
                    }
                }
            }
            Self::Exponential { .. } => {
                let [rate, log_rate, log_short, _] =
                    parameters.first_chunk().expect("there are four");
                match *alphabet.stays.get(row).unwrap_or(&Stay::Unknown) {
                    Stay::Unknown => {}
                    Stay::Exactly(0.0) => logs = *log_short,
                    Stay::Exactly(time) => logs = lanes(|k| log_rate[k] - rate[k] * time),
                    Stay::AtLeast(time) => logs = lanes(|k| -rate[k] * time),
                }
            }
        }
        logs
    }

    /// Adds a row's moments, weighted by the expected visits to eight states.
    #[inline(always)]
    fn count_row(
        &self,
        parameters: &[Lanes],
        alphabet: &Alphabet,
        row: usize,
        visits: &Lanes,
        moments: &mut [Lanes],
    ) {
        let visits = *visits;
        match self {
            Self::Normal { size } => {
                let dimensions =
                    parameters.as_chunks::<3>().0.iter().zip(moments.as_chunks_mut().0);
                for (&x, ([mean, ..], [weight, first, second])) in
                    values(alphabet, row, *size).iter().zip(dimensions)
                {
                    if !x.is_nan() {
                        let deviation = lanes(|k| x - mean[k]);
                        add(weight, |k| visits[k]);
                        add(first, |k| visits[k] * deviation[k]);
                        add(second, |k| visits[k] * deviation[k] * deviation[k]);
                    }
                }
            }
            Self::Correlated { size, patterns, row_patterns } => {
                let Some(&pattern) = row_patterns.get(row) else { return };
                let (x, present) = (values(alphabet, row, *size), &patterns[pattern as usize]);
                let own = &mut moments[pattern as usize * self.moments_per_weight()..];
                add(&mut own[0], |k| visits[k]);
                for (i, &dimension) in present.iter().enumerate() {
                    let (value, mean) = (x[dimension], &parameters[dimension]);
                    let weighted = lanes(|k| visits[k] * (value - mean[k]));
                    add(&mut own[1 + i], |k| weighted[k]);
                    for (&j, sum) in present[..=i].iter().zip(&mut own[1 + size + triangle(i)..]) {
                        let (value, mean) = (x[j], &parameters[j]);
                        add(sum, |k| weighted[k] * (value - mean[k]));
                    }
                }
            }
            Self::Poisson { size, .. } => {
                for (&x, [weight, total]) in
                    values(alphabet, row, *size).iter().zip(moments.as_chunks_mut().0)
                {
                    if !x.is_nan() {
                        add(weight, |k| visits[k]);
                        add(total, |k| visits[k] * x);
                    }
                }
            }
            Self::Exponential { .. } => {
                let time = match *alphabet.stays.get(row).unwrap_or(&Stay::Unknown) {
                    Stay::Unknown => return,
                    Stay::Exactly(0.0) => parameters[3],
                    Stay::Exactly(time) | Stay::AtLeast(time) => [time; LANES],
                };
                add(&mut moments[0], |k| visits[k]);
                add(&mut moments[1], |k| visits[k] * time[k]);
            }
        }
    }

    /// A state's moments as if nothing were missing. Only correlated values say anything about
    /// the missing ones.
    pub fn complete(&self, model: &Model, state: usize, moments: Vec<f64>) -> Vec<f64> {
        let (
            &Self::Correlated { size, ref patterns, .. },
            Observation::FullGaussian { covariances, .. },
        ) = (self, model.observation())
        else {
            return moments;
        };
        let covariance = DMatrix::from_row_slice(size, size, &covariances[state]);
        let (mut weight, mut first, mut second) =
            (0.0, DVector::zeros(size), DMatrix::zeros(size, size));
        for (present, own) in patterns
            .iter()
            .zip(moments.chunks_exact(self.moments_per_weight()))
            .filter(|pattern| !pattern.0.is_empty())
        {
            let count = present.len();
            let squares = DMatrix::from_fn(count, count, |i, j| {
                own[1 + size + triangle(i.max(j)) + i.min(j)]
            });
            // The regression of all dimensions on the present ones, and what it leaves unexplained.
            let (mut regression, mut rest) =
                (DMatrix::identity(size, size), DMatrix::zeros(size, size));
            if count < size {
                let cross = covariance.select_rows(present);
                regression = cholesky(&covariance, present).solve(&cross).transpose();
                rest = &covariance - &regression * cross;
            }
            weight += own[0];
            first += &regression * DVector::from_row_slice(&own[1..=count]);
            second += &regression * squares * regression.transpose() + rest * own[0];
        }
        [&[weight], first.as_slice(), second.as_slice()].concat()
    }
}

fn cholesky(
    covariance: &DMatrix<f64>,
    present: &[usize],
) -> nalgebra::Cholesky<f64, nalgebra::Dyn> {
    let part = covariance.select_rows(present).select_columns(present);
    // A matrix at the edge of being singular can lose that by rounding in a part of it.
    nalgebra::Cholesky::new_with_substitute(part, f64::MIN_POSITIVE)
        .expect("the substitute is positive")
}
