//! Random traces from a model.

use rand::RngExt;

use crate::random::{self, Rng};
use crate::{Error, Matrix, Model, Observation, Result, Traces};

/// The most labels drawn in one call, which take 4 GB.
const MOST_LABELS: usize = 1 << 30;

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

/// Draws `count` traces of `length` labels. Each trace depends only on the seed and its number.
pub fn simulate(model: &Model, count: usize, length: usize, seed: u64) -> Result<Traces> {
    let Some(total @ 1..=MOST_LABELS) = count.checked_mul(length) else {
        return Err(Error::Request(format!(
            "the count times the length must be from 1 to {MOST_LABELS}"
        )));
    };
    let initial = Sampler::new(Matrix::from_rows(&[model.initial()]));
    let (transitions, emissions) =
        (Sampler::new(model.transitions().clone()), Sampler::new(model.emissions()));
    let mut symbols = Vec::with_capacity(total);
    for trace in 0..count {
        let rng = &mut random::stream(seed, trace as u64);
        let mut state = initial.draw(0, rng);
        for _ in 0..length {
            symbols.push(match model.observation() {
                Observation::Labelling(labelling) => labelling[state as usize],
                Observation::Emissions(_) => emissions.draw(state, rng),
            });
            state = transitions.draw(state, rng);
        }
    }
    Ok(Traces::rectangular(model.labels().to_vec(), symbols, length))
}
