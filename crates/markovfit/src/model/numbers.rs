//! A model's numbers as one list.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Model, Observation};
use crate::Matrix;

impl Model {
    fn numbers(&self) -> impl Iterator<Item = f64> {
        let (emissions, means, spreads): (&[f64], &[Vec<f64>], &[Vec<f64>]) =
            match &self.observation {
                Observation::Labelling(_) => (&[], &[], &[]),
                Observation::Emissions(emissions) => (emissions.values(), &[], &[]),
                Observation::Gaussian { means, variances } => (&[], means, variances),
                Observation::FullGaussian { means, covariances } => (&[], means, covariances),
                Observation::Poisson(means) => (&[], means, &[]),
            };
        let flat = [
            &self.initial,
            Matrix::values(&self.transitions),
            emissions,
            self.stops().unwrap_or_default(),
        ];
        flat.into_iter().flatten().chain(means.iter().chain(spreads).flatten()).copied()
    }

    /// The same for equal models, and most likely not for others.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.kind() as u8, self.states(), &self.labels).hash(&mut hasher);
        self.transitions
            .entries()
            .for_each(|(row, column, _)| hasher.write_u64((row as u64) << 32 | u64::from(column)));
        if let Observation::Labelling(labelling) = &self.observation {
            labelling.hash(&mut hasher);
        }
        self.numbers().for_each(|number| hasher.write_u64(number.to_bits()));
        hasher.finish()
    }

    /// Whether only rounding tells the numbers of two models of one shape apart.
    pub(crate) fn is_close_to(&self, other: &Self) -> bool {
        self.numbers().zip(other.numbers()).all(|(a, b)| (a - b).abs() <= 1e-9 * a.abs())
    }
}
