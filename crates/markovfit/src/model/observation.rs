//! What the states of a model show.

use nalgebra::DMatrix;

use super::checks::{fault, normalise};
use crate::{Matrix, ModelPart, Result};

/// What a state shows.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Observation {
    /// The number of each state's label.
    Labelling(Vec<u32>),
    /// A distribution over the labels for each state.
    Emissions(Matrix),
    /// A vector of independent normal numbers.
    Gaussian {
        /// By state and dimension.
        means: Vec<Vec<f64>>,
        /// By state and dimension.
        variances: Vec<Vec<f64>>,
    },
    /// A normal vector whose components may be correlated.
    FullGaussian {
        /// By state and dimension.
        means: Vec<Vec<f64>>,
        /// For each state a symmetric, positive definite matrix, by rows.
        covariances: Vec<Vec<f64>>,
    },
    /// A vector of independent counts, with their means by state and dimension.
    Poisson(Vec<Vec<f64>>),
}

impl Observation {
    /// Each state's mean, if states show numbers.
    pub fn means(&self) -> Option<&[Vec<f64>]> {
        match self {
            Self::Gaussian { means, .. }
            | Self::FullGaussian { means, .. }
            | Self::Poisson(means) => Some(means),
            Self::Labelling(_) | Self::Emissions(_) => None,
        }
    }

    /// The same kind of observation, in which each list by state has been through `change`.
    pub(crate) fn map_states(&self, change: impl Fn(&[Vec<f64>]) -> Vec<Vec<f64>>) -> Self {
        match self {
            Self::Labelling(labelling) => {
                let rows =
                    change(&Vec::from_iter(labelling.iter().map(|&label| vec![label.into()])));
                Self::Labelling(rows.iter().map(|row| row[0] as u32).collect())
            }
            Self::Emissions(emissions) => {
                Self::Emissions(Matrix::from_rows(&change(&emissions.dense_rows())))
            }
            Self::Gaussian { means, variances } => {
                Self::Gaussian { means: change(means), variances: change(variances) }
            }
            Self::FullGaussian { means, covariances } => {
                Self::FullGaussian { means: change(means), covariances: change(covariances) }
            }
            Self::Poisson(means) => Self::Poisson(change(means)),
        }
    }

    /// `width` is the number of labels or dimensions.
    pub(super) fn check(&mut self, states: usize, width: usize) -> Result<()> {
        let table = |rows: &[Vec<f64>],
                     name: &str,
                     length: usize,
                     rule: &str,
                     fits: &dyn Fn(&[f64]) -> bool| {
            let is_wrong = |row: &Vec<f64>| {
                row.len() != length || !row.iter().all(|value| value.is_finite()) || !fits(row)
            };
            match rows.iter().position(is_wrong) {
                _ if rows.len() != states || width == 0 => fault(
                    ModelPart::Observation(0),
                    format!(
                        "there are {states} states and {width} dimensions, but {} lists of {name}",
                        rows.len()
                    ),
                ),
                Some(state) => fault(
                    ModelPart::Observation(state),
                    format!("the {name} of state {state} must be {length} finite numbers{rule}"),
                ),
                None => Ok(()),
            }
        };
        match self {
            Self::Labelling(labelling) => {
                match labelling.iter().position(|&label| label as usize >= width) {
                    _ if labelling.len() != states => fault(
                        ModelPart::Observation(0),
                        format!("{} states have a label, but there are {states}", labelling.len()),
                    ),
                    Some(state) => fault(
                        ModelPart::Observation(state),
                        format!("state {state} has label {} of only {width}", labelling[state]),
                    ),
                    None => Ok(()),
                }
            }
            Self::Emissions(emissions) => {
                let (rows, columns) = (emissions.rows(), emissions.columns());
                if (rows, columns) != (states, width) {
                    let cause = format!(
                        "the emissions are {rows} by {columns}, but there are {states} states and {width} labels"
                    );
                    return fault(ModelPart::Observation(0), cause);
                }
                (0..states).try_for_each(|state| {
                    normalise(
                        emissions.row_values_mut(state),
                        ModelPart::Observation(state),
                        || format!("the emissions of state {state}"),
                    )
                })
            }
            Self::Gaussian { means, variances } => {
                table(means, "means", width, "", &|_| true)?;
                table(variances, "variances", width, " above 0", &|row| {
                    row.iter().all(|&value| value >= f64::MIN_POSITIVE)
                })
            }
            Self::FullGaussian { means, covariances } => {
                table(means, "means", width, "", &|_| true)?;
                table(
                    covariances,
                    "covariances",
                    width * width,
                    " that form a symmetric, positive definite matrix",
                    &|row| {
                        let matrix = DMatrix::from_row_slice(width, width, row);
                        let is_mirrored = |(i, j): (usize, usize)| {
                            (matrix[(i, j)] - matrix[(j, i)]).abs()
                                <= 1e-9 * (matrix[(i, i)] * matrix[(j, j)]).sqrt()
                        };
                        (0..width * width).map(|k| (k / width, k % width)).all(is_mirrored)
                            && matrix.cholesky().is_some()
                    },
                )
            }
            Self::Poisson(means) => table(means, "means", width, ", none below 0", &|row| {
                row.iter().all(|&value| value >= 0.0)
            }),
        }
    }
}
