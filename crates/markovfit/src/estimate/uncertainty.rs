//! The observed information, and what it says of each parameter.

use nalgebra::{DMatrix, DVector};

use super::Estimated;
use super::climb::{Climber, Point};
use super::space::{Halt, Outcome};
use super::start::Scale;

/// The standard errors on either side of a 95% interval.
const WIDTH: f64 = 1.959_963_984_540_054;
/// The difference step, in standard errors of traces that hide nothing.
const PROBE: f64 = 1e-3;
/// A smaller share of a direction is taken for noise.
const NEGLIGIBLE: f64 = 2e-3;

struct Axis {
    direction: DVector<f64>,
    information: f64,
    /// The information if the traces hid nothing.
    events: f64,
    /// Less information cannot be told from none.
    floor: f64,
}

/// The observed information, along its principal axes.
pub(super) struct Curvature {
    axes: Vec<Axis>,
    count: usize,
}

impl Curvature {
    /// Takes differences of the exact gradient, in the directions that change some term.
    pub fn measure(climber: &mut Climber, point: &Point) -> Outcome<Self> {
        let (count, complete) = (point.at.len(), point.complete.clone().symmetric_eigen());
        let least = 1e-13 * complete.eigenvalues.amax() + 1e-30;
        let mut changes = DMatrix::zeros(count, count);
        let mut basis = complete.eigenvectors;
        for (k, &events) in complete.eigenvalues.iter().enumerate() {
            if events <= least {
                basis.column_mut(k).fill(0.0);
                continue;
            }
            let length = PROBE / events.max(1.0).sqrt();
            for length in [length, -length, 0.01 * length, -0.01 * length] {
                match climber.point(&point.at + length * basis.column(k), usize::MAX) {
                    Ok(near) => {
                        changes.set_column(k, &((&point.gradient - near.gradient) / length))
                    }
                    Err(Halt::Invalid(_) | Halt::Impossible(..)) => continue,
                    Err(halt) => return Err(halt),
                }
                break;
            }
        }
        let inner = basis.transpose() * changes;
        // Of two estimates of an entry, that from the step along the stiffer direction is the worse.
        let entry = |i: usize, j: usize| {
            if (complete.eigenvalues[i], i) > (complete.eigenvalues[j], j) {
                inner[(j, i)]
            } else {
                inner[(i, j)]
            }
        };
        let observed =
            (&basis * DMatrix::from_fn(count, count, entry) * basis.transpose()).symmetric_eigen();
        let axis = |(direction, &information): (nalgebra::DVectorView<f64>, &f64)| {
            let events = direction.dot(&(&point.complete * direction)).max(0.0);
            Axis {
                direction: direction.into_owned(),
                information,
                events,
                floor: 0.01 + 2.0 * PROBE * events.sqrt(),
            }
        };
        Ok(Self {
            axes: observed
                .eigenvectors
                .column_iter()
                .zip(&observed.eigenvalues)
                .map(axis)
                .collect(),
            count,
        })
    }

    fn sum(&self, weight: impl Fn(&Axis) -> f64) -> DMatrix<f64> {
        let add =
            |sum, axis: &Axis| sum + weight(axis) * &axis.direction * axis.direction.transpose();
        self.axes.iter().fold(DMatrix::zeros(self.count, self.count), add)
    }

    /// A positive matrix for Newton's step.
    pub fn metric(&self) -> DMatrix<f64> {
        self.sum(|axis| axis.information.abs())
    }

    /// A direction in which the likelihood curves upwards, as it does at a saddle.
    pub fn way_up(&self) -> Option<DVector<f64>> {
        self.axes
            .iter()
            .find(|axis| axis.information < -axis.floor)
            .map(|axis| 0.3 * &axis.direction)
    }

    /// Whether the maximum is more than a tenth of a standard error from where the gradient is this.
    pub fn is_short_of_maximum(&self, gradient: &DVector<f64>) -> bool {
        gradient.dot(&(self.covariance() * gradient)) > 0.01
    }

    /// Whether some direction that changes the model has a standard error above 1.
    pub fn is_vague(&self) -> bool {
        self.axes.iter().any(|axis| axis.events > 1e-9 && axis.information < 1.0)
    }

    /// Over the directions that the traces determine.
    pub fn covariance(&self) -> DMatrix<f64> {
        self.sum(|axis| if axis.information > axis.floor { axis.information.recip() } else { 0.0 })
    }

    fn determined(&self) -> DMatrix<f64> {
        self.sum(|axis| f64::from(axis.information > axis.floor))
    }

    /// The parameters that can move without changing the likelihood, grouped as they move together.
    pub fn undetermined(&self) -> Vec<Vec<usize>> {
        let free = DMatrix::identity(self.count, self.count) - self.determined();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for own in (0..self.count).filter(|&k| free[(k, k)] > NEGLIGIBLE.powi(2)) {
            let is_tied = |group: &Vec<usize>| {
                group.iter().any(|&other| free[(own, other)].abs() > NEGLIGIBLE)
            };
            let (tied, others): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_tied);
            groups = others;
            groups.push([tied.concat(), vec![own]].concat());
        }
        groups.retain(|group| group.iter().any(|&k| free[(k, k)] > 0.01));
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.sort();
        groups
    }

    /// The products or sums of a group's parameters that the traces determine.
    pub fn combinations(
        &self,
        group: &[usize],
        names: &[String],
        scales: &[Scale],
        at: &DVector<f64>,
    ) -> Vec<Estimated> {
        let (values, slopes): (Vec<f64>, Vec<f64>) =
            group.iter().map(|&k| scales[k].parameter(at[k])).unzip();
        let of_group = |matrix: DMatrix<f64>| matrix.select_rows(group).select_columns(group);
        let covariance = of_group(self.covariance());
        let combination = |by_coordinate: DVector<f64>| {
            let lead = by_coordinate.iter().position(|&weight| weight != 0.0).unwrap_or(0);
            let relative = |unit: &dyn Fn(usize) -> f64| {
                Vec::from_iter(
                    (0..group.len())
                        .map(|k| by_coordinate[k] * unit(k) / (by_coordinate[lead] * unit(lead))),
                )
            };
            let (powers, weights) =
                (relative(&|k| values[k] / slopes[k]), relative(&|k| slopes[k].recip()));
            let is_whole = |numbers: &[f64]| {
                numbers
                    .iter()
                    .all(|&number| number == 0.0 || (number / number.round() - 1.0).abs() < 0.01)
            };
            let is_sum = !is_whole(&powers) && is_whole(&weights);
            let numbers = if is_sum { weights } else { powers };
            let digits = if is_whole(&numbers) { 1.0 } else { 100.0 };
            let parts = Vec::from_iter(
                (0..group.len())
                    .map(|k| (k, (numbers[k] * digits).round() / digits))
                    .filter(|part| part.1 != 0.0),
            );
            let written = parts.iter().map(|&(k, number)| (&names[group[k]], number)).map(
                |(name, number)| match (is_sum, number) {
                    (true, 1.0) => format!(" + {name}"),
                    (true, -1.0) => format!(" - {name}"),
                    (true, _) => format!(" + {number} * {name}"),
                    (false, 1.0) => format!(" * {name}"),
                    (false, -1.0) => format!(" / {name}"),
                    (false, _) => format!(" * {name}^{number}"),
                },
            );
            let value: f64 = if is_sum {
                parts.iter().map(|&(k, weight)| weight * values[k]).sum()
            } else {
                parts.iter().map(|&(k, power)| values[k].powf(power)).product()
            };
            let mut gradient = DVector::zeros(group.len());
            parts.iter().for_each(|&(k, number)| {
                gradient[k] = number * slopes[k] * if is_sum { 1.0 } else { value / values[k] }
            });
            let scale = if value > 0.0 { Scale::Logarithm } else { Scale::Linear(1.0) };
            let variance = gradient.dot(&(&covariance * &gradient))
                / scale.parameter(scale.coordinate(value)).1.powi(2);
            Estimated::new(
                written.collect::<String>()[3..].to_owned(),
                scale,
                scale.coordinate(value),
                Some(variance),
            )
        };
        echelon(of_group(self.determined()))
            .into_iter()
            .map(combination)
            .filter(|found| found.value.is_finite())
            .collect()
    }
}

/// A basis of the rows' span in which each vector begins with a column that the others lack.
fn echelon(mut rows: DMatrix<f64>) -> Vec<DVector<f64>> {
    let mut rank = 0;
    for column in 0..rows.ncols() {
        let best = (rank..rows.nrows())
            .max_by(|&a, &b| rows[(a, column)].abs().total_cmp(&rows[(b, column)].abs()));
        let Some(best) = best.filter(|&best| rows[(best, column)].abs() > NEGLIGIBLE) else {
            continue;
        };
        rows.swap_rows(rank, best);
        let lead = rows.row(rank) / rows[(rank, column)];
        rows -= rows.column(column) * &lead;
        rows.set_row(rank, &lead);
        rank += 1;
    }
    (0..rank)
        .map(|row| {
            rows.row(row)
                .transpose()
                .map(|weight| if weight.abs() < NEGLIGIBLE { 0.0 } else { weight })
        })
        .collect()
}

impl Estimated {
    /// From a coordinate and its variance.
    pub(super) fn new(name: String, scale: Scale, coordinate: f64, variance: Option<f64>) -> Self {
        let ((value, slope), spread) =
            (scale.parameter(coordinate), variance.map(|variance| variance.max(0.0).sqrt()));
        let interval = spread.map(|spread| {
            [-WIDTH, WIDTH].map(|side| scale.parameter(coordinate + side * spread).0)
        });
        Self { name, value, standard_error: spread.map(|spread| slope * spread), interval }
    }
}
