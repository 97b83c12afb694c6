//! Leaps beyond an update, by L-BFGS with the update itself as the preconditioned gradient.

use std::collections::VecDeque;

use super::coordinates::{Axes, Coordinate};
use crate::update::Update;
use crate::{Constraints, Counts, Model};

/// The secants that are remembered, and the numbers that they may hold.
const MOST_SECANTS: usize = 8;
const MOST_NUMBERS: usize = 1 << 23;
/// Where no secant says better, a step is this many updates long. Along a secant it is at most
/// `1 / LEAST_CURVATURE` long, also where the likelihood curves upwards.
const STRETCH: f64 = 3.0;
const LEAST_CURVATURE: f64 = 0.01;

/// A move between two points, and how much shorter it made the update.
#[derive(Clone)]
struct Secant {
    moved: Vec<f64>,
    shortened: Vec<f64>,
}

#[derive(Clone)]
pub(super) struct Accelerator {
    axes: Axes,
    secants: VecDeque<Secant>,
    /// The last point, and the update from there.
    last: Option<(Vec<f64>, Vec<f64>)>,
    /// How far a leap may go, and how far the last one went.
    radius: f64,
    length: f64,
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// The inner product that `weights` define.
fn product(weights: &[f64], a: &[f64], b: &[f64]) -> f64 {
    // Several sums, since each addition to one waits for the last.
    let mut sums = [0.0; 4];
    for ((weights, a), b) in weights.chunks(4).zip(a.chunks(4)).zip(b.chunks(4)) {
        for (((sum, weight), a), b) in sums.iter_mut().zip(weights).zip(a).zip(b) {
            *sum += weight * a * b;
        }
    }
    sums.iter().sum()
}

impl Accelerator {
    pub fn new(model: Model) -> Self {
        Self {
            axes: Axes::new(model),
            secants: VecDeque::new(),
            last: None,
            radius: 0.0,
            length: 0.0,
        }
    }

    /// Notes that the last leap lowered the likelihood.
    pub fn retreat(&mut self) {
        (self.radius, self.length) = (self.length / 3.0, 0.0);
    }

    /// A model further along the way from `model` to `updated`, which came of these counts.
    pub fn leap(
        &mut self,
        model: &Model,
        updated: &Model,
        counts: Counts,
        update: &Update,
    ) -> Option<Model> {
        let values = |point: &[Coordinate]| Vec::from_iter(point.iter().map(|own| own.value()));
        let (before, target) =
            (values(&self.axes.locate(model, &counts)), self.axes.locate(updated, &counts));
        let weights = Vec::from_iter(target.iter().map(|own| own.information()));
        let plain = difference(&values(&target), &before);
        if let Some((point, step)) = self.last.take() {
            self.secants.truncate((MOST_NUMBERS / (2 * plain.len())).clamp(2, MOST_SECANTS) - 1);
            self.secants.push_front(Secant {
                moved: difference(&before, &point),
                shortened: difference(&step, &plain),
            });
        }
        let beyond = difference(&self.newton_step(&weights, &plain), &plain);
        let (length, least) = (
            product(&weights, &beyond, &beyond).sqrt(),
            2.0 * product(&weights, &plain, &plain).sqrt(),
        );
        let before = &self.last.insert((before, plain)).0;
        if self.secants.is_empty() || !length.is_normal() {
            return None;
        }
        if self.length >= self.radius {
            self.radius = least.max(1.5 * self.radius);
        }
        self.length = length.min(self.radius);
        let share = self.length / length;
        let numbers = target
            .iter()
            .zip(beyond)
            .zip(before)
            .map(|((own, step), &before)| own.after(share * step, before));
        let constraints = Constraints { pseudocount: 0.0, ..update.constraints.clone() };
        Some(
            update
                .under(&constraints)
                .apply(updated, &self.axes.counts_towards(numbers, updated, counts)),
        )
    }

    /// The two-loop recursion.
    fn newton_step(&mut self, weights: &[f64], plain: &[f64]) -> Vec<f64> {
        let (mut step, mut parts) = (plain.to_vec(), Vec::new());
        for Secant { moved, shortened } in &mut self.secants {
            let (square, mut curvature) =
                (product(weights, moved, moved), product(weights, moved, shortened));
            if !square.is_normal() {
                continue;
            }
            if curvature < LEAST_CURVATURE * square {
                add_multiple(shortened, LEAST_CURVATURE - curvature / square, moved);
                curvature = LEAST_CURVATURE * square;
            }
            let part = product(weights, moved, &step) / curvature;
            add_multiple(&mut step, -part, shortened);
            parts.push((moved, shortened, curvature, part));
        }
        step.iter_mut().for_each(|step| *step *= STRETCH);
        for (moved, shortened, curvature, part) in parts.into_iter().rev() {
            let factor = part - product(weights, shortened, &step) / curvature;
            add_multiple(&mut step, factor, moved);
        }
        step
    }
}
