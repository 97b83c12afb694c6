//! Paths through a learned model.

use rand::RngExt;

use super::{Jump, Process};
use crate::random::Rng;
use crate::{Columns, Matrix, Model, Observation, Result};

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

pub(super) struct ModelProcess<'m> {
    model: &'m Model,
    initial: Sampler,
    transitions: Sampler,
    emissions: Sampler,
    state: u32,
}

impl<'m> ModelProcess<'m> {
    pub fn new(model: &'m Model) -> Self {
        let matrices =
            [Matrix::from_rows(&[model.initial()]), model.transitions().clone(), model.emissions()];
        let [initial, transitions, emissions] = matrices.map(Sampler::new);
        Self { model, initial, transitions, emissions, state: 0 }
    }
}

impl Process for ModelProcess<'_> {
    fn restart(&mut self, _: usize, rng: &mut Rng) {
        self.state = self.initial.draw(0, rng);
    }

    #[inline]
    fn step(&mut self, rng: &mut Rng) -> Result<Option<Jump>> {
        self.state = self.transitions.draw(self.state, rng);
        Ok(Some(Jump { action: 0, exit_rate: 1.0 }))
    }

    #[inline]
    fn observe(&mut self, columns: &mut Columns, rng: &mut Rng) -> Result<()> {
        columns.labels.rows.push(match self.model.observation() {
            Observation::Labelling(labelling) => labelling[self.state as usize],
            Observation::Emissions(_) => self.emissions.draw(self.state, rng),
        });
        Ok(())
    }

    fn is_in_exact_entry(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn name(&self, columns: &mut Columns) {
        columns.labels.numbering = self.model.labels().iter().collect();
    }
}
