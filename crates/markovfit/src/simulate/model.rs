//! Paths through a learned model.

use markovfit_prism::Type;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_distr::{Poisson, StandardNormal};

use super::{Jump, Process};
use crate::random::Rng;
use crate::{Columns, Kind, Matrix, Model, Observation, Result};

/// A matrix's rows as running sums, to draw columns from.
struct Sampler(Matrix);

impl Sampler {
    fn new(mut matrix: Matrix) -> Self {
        for row in 0..matrix.rows() {
            let mut sum = 0.0;
            for value in matrix.row_values_mut(row) {
                sum += *value;
                *value = sum;
            }
        }
        Self(matrix)
    }

    #[inline]
    fn draw(&self, row: u32, rng: &mut Rng) -> u32 {
        let (row, point) = (self.0.row(row as usize), rng.random::<f64>());
        // The last column takes whatever rounding leaves.
        row.columns[row.values[..row.values.len() - 1].partition_point(|&sum| sum <= point)]
    }
}

/// What all paths through a model draw from.
pub(super) struct Tables {
    initial: Sampler,
    jumps: Sampler,
    emissions: Sampler,
    /// The sum of each row of the transitions.
    sums: Vec<f64>,
    /// For a full Gaussian, each state's Cholesky factor.
    factors: Vec<DMatrix<f64>>,
}

impl Tables {
    pub fn new(model: &Model) -> Self {
        let matrices = [
            Matrix::from_rows(&[model.initial()]),
            model.jump_probabilities().into_owned(),
            model.emissions(),
        ];
        let ([initial, jumps, emissions], size) =
            (matrices.map(Sampler::new), model.labels().len());
        let factor = |covariance: &Vec<f64>| {
            DMatrix::from_row_slice(size, size, covariance)
                .cholesky()
                .expect("it was checked")
                .unpack()
        };
        let factors = match model.observation() {
            Observation::FullGaussian { covariances, .. } => {
                covariances.iter().map(factor).collect()
            }
            _ => Vec::new(),
        };
        Self { initial, jumps, emissions, sums: model.transitions().row_sums(), factors }
    }
}

pub(super) struct ModelProcess<'m> {
    model: &'m Model,
    tables: &'m Tables,
    state: u32,
}

impl<'m> ModelProcess<'m> {
    pub fn new(model: &'m Model, tables: &'m Tables) -> Self {
        Self { model, tables, state: 0 }
    }

    fn offered_rows(&self) -> impl Iterator<Item = usize> {
        self.model.rows_of(self.state as usize).filter(|&row| self.tables.sums[row] > 0.0)
    }
}

impl Process for ModelProcess<'_> {
    fn restart(&mut self, _: usize, rng: &mut Rng) {
        self.state = self.tables.initial.draw(0, rng);
    }

    #[inline]
    fn stops(&mut self, rng: &mut Rng) -> bool {
        let has_no_action =
            !self.model.actions().is_empty() && self.offered_rows().next().is_none();
        has_no_action
            || self.model.stops().is_some_and(|stops| rng.random_bool(stops[self.state as usize]))
    }

    #[inline]
    fn step(&mut self, rng: &mut Rng) -> Result<Option<Jump>> {
        let Some(row) = (if self.model.rows_per_state() == 1 {
            self.offered_rows().next()
        } else {
            self.offered_rows().choose(rng)
        }) else {
            return Ok(None);
        };
        let action = row - self.model.rows_of(self.state as usize).start;
        self.state = self.tables.jumps.draw(row as u32, rng);
        Ok(Some(Jump { action: action as u32, exit_rate: self.tables.sums[row] }))
    }

    #[inline]
    fn observe(&mut self, columns: &mut Columns, rng: &mut Rng) -> Result<()> {
        let state = self.state as usize;
        match self.model.observation() {
            Observation::Labelling(labelling) => columns.labels.rows.push(labelling[state]),
            Observation::Emissions(_) => {
                columns.labels.rows.push(self.tables.emissions.draw(self.state, rng))
            }
            Observation::Gaussian { means, variances } => {
                let draw = |(mean, variance): (&f64, &f64)| {
                    mean + variance.sqrt() * rng.sample::<f64, _>(StandardNormal)
                };
                columns.values.extend(means[state].iter().zip(&variances[state]).map(draw));
            }
            Observation::FullGaussian { means, .. } => {
                let noise = &self.tables.factors[state]
                    * DVector::<f64>::from_fn(means[state].len(), |_, _| {
                        rng.sample(StandardNormal)
                    });
                columns
                    .values
                    .extend(means[state].iter().zip(&noise).map(|(mean, noise)| mean + noise));
            }
            // Only a mean of 0, or one too large for the noise to show, has no distribution.
            Observation::Poisson(means) => columns.values.extend(
                means[state]
                    .iter()
                    .map(|&mean| Poisson::new(mean).map_or(mean, |law| rng.sample(law))),
            ),
        }
        Ok(())
    }

    fn is_in_exact_entry(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn name(&self, columns: &mut Columns) {
        let (names, kind) = (self.model.labels().iter(), self.model.kind());
        if kind.is_numeric() {
            columns.observed = names
                .map(|name| {
                    (name.clone(), if kind == Kind::Poisson { Type::Int } else { Type::Real })
                })
                .collect();
        } else {
            columns.labels.numbering = names.collect();
        }
        columns.actions.numbering = self.model.actions().iter().collect();
    }
}
