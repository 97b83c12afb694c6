//! Starts made from a fitted model, by splitting and merging its states.

use rand::RngExt;

use super::normalised;
use crate::random::{self, Rng};
use crate::{Counts, Dynamics, Matrix, Model, Observation};

/// How often each state is expected to be visited.
pub(crate) fn visits(counts: &Counts) -> Vec<f64> {
    let mut visits = counts.initial.clone();
    counts.transitions.entries().for_each(|(_, to, count)| visits[to as usize] += count);
    visits
}

/// The pairs of states that can be merged, beginning with those where that loses least.
pub(crate) fn pairs_to_merge(model: &Model, visits: &[f64]) -> Vec<[usize; 2]> {
    let roots = |matrix: &Matrix| {
        let mut rows = matrix.dense_rows();
        rows.iter_mut().flatten().for_each(|value| *value = value.sqrt());
        rows
    };
    let (jumps, emissions) = (roots(&model.jump_probabilities()), roots(&model.emissions()));
    let (rates, size) = (model.transitions().row_sums(), model.labels().len());
    // Each term is about twice the divergence between two distributions.
    let apart =
        |a: &[f64], b: &[f64]| 4.0 * a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
    let scales_apart = |a: f64, b: f64| if a == b { 0.0 } else { (a / b).ln().powi(2) };
    let normal = |means: &[Vec<f64>], spreads: &[Vec<f64>], step: usize, [a, b]: [usize; 2]| {
        let of_dimension = |k: usize| {
            let (u, v) = (spreads[a][k * step], spreads[b][k * step]);
            4.0 * (0.5 * (means[a][k] - means[b][k]).powi(2) / (u + v)).ln_1p()
                + scales_apart(u, v) / 2.0
        };
        (0..size).map(of_dimension).sum::<f64>()
    };
    let loss = |pair @ [a, b]: [usize; 2]| {
        let shown = match model.observation() {
            Observation::Labelling(labels) if labels[a] != labels[b] => return None,
            Observation::Labelling(_) if *model.dynamics() == Dynamics::Rates => {
                scales_apart(rates[a], rates[b]).min(100.0)
            }
            Observation::Labelling(_) => 0.0,
            Observation::Emissions(_) => apart(&emissions[a], &emissions[b]),
            Observation::Gaussian { means, variances } => normal(means, variances, 1, pair),
            Observation::FullGaussian { means, covariances } => {
                normal(means, covariances, size + 1, pair)
            }
            Observation::Poisson(means) => {
                (0..size).map(|k| apart(&[means[a][k].sqrt()], &[means[b][k].sqrt()])).sum()
            }
        };
        let moves = model.rows_of(a).zip(model.rows_of(b)).map(|(own, other)| {
            let (own, other) = (&jumps[own], &jumps[other]);
            // Going to either of the two will be the same.
            apart(own, other) - apart(&[own[a], own[b]], &[other[a], other[b]])
                + apart(&[own[a].hypot(own[b])], &[other[a].hypot(other[b])])
        });
        let weight = 1.0 / (1.0 / visits[a] + 1.0 / visits[b]);
        Some((weight * (shown + moves.sum::<f64>() / model.rows_per_state() as f64), pair))
    };
    let mut losses = Vec::from_iter(
        (0..model.states()).flat_map(|b| (0..b).map(move |a| [a, b])).filter_map(loss),
    );
    losses.sort_by(|a, b| a.0.total_cmp(&b.0));
    losses.into_iter().map(|loss| loss.1).collect()
}

/// The model without state `gone`. The earlier state `kept` takes its place, as the mean of the two.
/// Rows may need rescaling, which [`split`] does.
pub(crate) fn merged(model: &Model, [kept, gone]: [usize; 2], visits: &[f64]) -> Model {
    let share =
        ((visits[gone] + 1e-9) / (visits[kept] + visits[gone] + 2e-9)).clamp(1e-6, 1.0 - 1e-6);
    let renumber = |state: u32| {
        if state as usize == gone { kept as u32 } else { state - u32::from(state as usize > gone) }
    };
    let blend = |rows: &[Vec<f64>]| {
        let mut rows = rows.to_vec();
        let other = rows.remove(gone);
        rows[kept].iter_mut().zip(other).for_each(|(own, other)| *own += share * (other - *own));
        rows
    };
    let (old, mut transitions) = (model.transitions(), Matrix::with_columns(model.states() - 1));
    for state in (0..model.states()).filter(|&state| state != gone) {
        let weight = if state == kept { share } else { 0.0 };
        for (own, other) in model.rows_of(state).zip(model.rows_of(gone)) {
            let scaled = |row: usize, factor: f64| {
                old.row(row).iter().map(move |(to, value)| (renumber(to), value * factor))
            };
            transitions.push_row(scaled(own, 1.0 - weight).chain(scaled(other, weight)));
        }
    }
    let mut initial = model.initial().to_vec();
    initial[kept] += initial.remove(gone);
    let smaller =
        model.with_numbers(initial, transitions, Some(model.observation().map_states(blend)));
    let Some(stops) = model.stops() else { return smaller };
    let stops = blend(&Vec::from_iter(stops.iter().map(|&stop| vec![stop])));
    smaller.with_stops(stops.concat()).expect("they are means of shares")
}

/// A larger model, in which `state` and then random others have been split in two.
pub(crate) fn split(model: &Model, state: usize, states: usize, rng: &mut Rng) -> Model {
    let more = (model.states() + 1..states).map(|_| rng.random_range(0..model.states()));
    let order = Vec::from_iter((0..model.states()).chain([state]).chain(more));
    let larger = model.rearranged(&order, || random::positive(rng).powi(3));
    let is_copy = |state: usize| order[model.states()..].contains(&order[state]);
    // Exact copies would never come apart, and what has nearly died out needs a second chance.
    let mut shake = |matrix: &Matrix, rows_per_state: usize, are_rates: bool| {
        let mut shaken = matrix.clone();
        for (row, sum) in matrix.row_sums().into_iter().enumerate() {
            let spread: f64 = if is_copy(row / rows_per_state) { 1.0 } else { 0.0 };
            let mut factor = || (spread * rng.random_range(-1.0..1.0)).exp();
            let shares = normalised(
                matrix
                    .row(row)
                    .values
                    .iter()
                    .map(|value| (value / sum + 1e-3) * factor())
                    .collect(),
            );
            let total = if are_rates { sum * factor() } else { 1.0 };
            shaken
                .row_values_mut(row)
                .iter_mut()
                .zip(shares)
                .for_each(|(value, share)| *value = share * total);
        }
        shaken
    };
    let transitions =
        shake(larger.transitions(), model.rows_per_state(), *model.dynamics() == Dynamics::Rates);
    let mut observation = larger.observation().clone();
    if let Observation::Emissions(emissions) = &mut observation {
        *emissions = shake(emissions, 1, false);
    }
    let size = model.labels().len();
    for (state, k) in (0..states)
        .filter(|&state| is_copy(state))
        .flat_map(|state| (0..size).map(move |k| (state, k)))
    {
        let step: f64 = rng.random_range(-1.0..1.0);
        match &mut observation {
            Observation::Gaussian { means, variances } => {
                means[state][k] += step * variances[state][k].sqrt()
            }
            Observation::FullGaussian { means, covariances } => {
                means[state][k] += step * covariances[state][k * (size + 1)].sqrt()
            }
            Observation::Poisson(means) => {
                means[state][k] *= (step / (1.0 + means[state][k]).sqrt()).exp()
            }
            Observation::Labelling(_) | Observation::Emissions(_) => break,
        }
    }
    let initial = normalised(
        larger.initial().iter().map(|&p| if p > 0.0 { p + 1e-3 } else { 0.0 }).collect(),
    );
    larger.with_numbers(initial, transitions, Some(observation))
}
