//! Every kind of model by summing over every sequence of states, from the definitions alone.

use std::f64::consts::TAU;

use markovfit::{Kind, MISSING, Model, Observation, Traces};

fn normal(deviation: f64, variance: f64) -> f64 {
    (-deviation * deviation / (2.0 * variance)).exp() / (TAU * variance).sqrt()
}

/// The probability or density of a row's observation in a state.
fn shown(model: &Model, traces: &Traces, row: usize, state: usize) -> f64 {
    let (columns, x) = (traces.columns(), traces.columns().values_of(row));
    let present = (0..x.len()).filter(|&k| !x[k].is_nan());
    match model.observation() {
        Observation::Gaussian { means, variances } => {
            present.map(|k| normal(x[k] - means[state][k], variances[state][k])).product()
        }
        Observation::FullGaussian { means, covariances } => {
            // Two dimensions: the first, and then the second given the first.
            let (c, d) = (&covariances[state], [x[0] - means[state][0], x[1] - means[state][1]]);
            match Vec::from_iter(present)[..] {
                [] => 1.0,
                [k] => normal(d[k], c[3 * k]),
                _ => {
                    normal(d[0], c[0])
                        * normal(d[1] - c[1] / c[0] * d[0], c[3] - c[1] * c[1] / c[0])
                }
            }
        }
        Observation::Poisson(means) => present
            .map(|k| {
                (1..=x[k] as u32)
                    .fold((-means[state][k]).exp(), |p, n| p * means[state][k] / f64::from(n))
            })
            .product(),
        _ if columns.labels.rows[row] == MISSING => 1.0,
        _ => model.emissions().get(
            state,
            model
                .labels()
                .iter()
                .position(|name| Some(&name[..]) == columns.labels.get(row))
                .unwrap(),
        ),
    }
}

/// The row of the transitions that leaves a state after a row of the traces.
pub fn leaving(model: &Model, traces: &Traces, row: usize, state: usize) -> usize {
    let action = model
        .actions()
        .iter()
        .position(|name| Some(&name[..]) == traces.columns().actions.get(row));
    model.rows_of(state).start + action.unwrap_or(0)
}

/// Each sequence of states with its probability together with the entry's first `steps` steps. If
/// the trace is `complete`, what is known after its last step counts too.
pub fn paths(
    model: &Model,
    traces: &Traces,
    entry: usize,
    steps: usize,
    complete: bool,
) -> Vec<(Vec<usize>, f64)> {
    let (first, times, sums) =
        (traces.rows(entry).start, traces.times(entry), model.transitions().row_sums());
    let weight = |path: &[usize]| {
        let mut weight = model.initial()[path[0]];
        for (step, &state) in path.iter().enumerate() {
            let (row, stop) = (first + step, model.stops().map(|stops| stops[state]));
            let is_allowed =
                traces.columns().states.get(row).is_none_or(|known| known == state.to_string());
            weight *= shown(model, traces, row, state) * f64::from(is_allowed);
            let stay = times.get(step + 1).map(|next| (-sums[state] * (next - times[step])).exp());
            if let Some(&next) = path.get(step + 1) {
                let own = leaving(model, traces, row, state);
                let untimed =
                    if model.kind() == Kind::Ctmc { 1.0 / sums[own].max(1e-300) } else { 1.0 };
                weight *= model.transitions().get(own, next)
                    * stay.unwrap_or(untimed)
                    * (1.0 - stop.unwrap_or(0.0));
            } else if complete {
                weight *= stay.unwrap_or(1.0)
                    * stop.map_or(
                        1.0,
                        |stop| if traces.is_censored(entry) { 1.0 - stop } else { stop },
                    );
            }
        }
        weight
    };
    let states = model.states();
    let all = (0..states.pow(steps as u32))
        .map(|number| Vec::from_iter((0..steps as u32).map(|t| number / states.pow(t) % states)));
    all.map(|path| (path.clone(), weight(&path))).collect()
}

/// The probability of each state at a step.
pub fn marginal(paths: &[(Vec<usize>, f64)], step: usize, states: usize) -> Vec<f64> {
    let total: f64 = paths.iter().map(|path| path.1).sum();
    (0..states)
        .map(|state| {
            paths.iter().filter(|path| path.0[step] == state).fold(0.0, |sum, path| sum + path.1)
                / total
        })
        .collect()
}

/// The transitions after one update, by rows.
pub fn updated_transitions(model: &Model, traces: &Traces) -> Vec<Vec<f64>> {
    let old = model.transitions().dense_rows();
    let (mut counts, mut spent) =
        (vec![vec![0.0; model.states()]; old.len()], vec![0.0; old.len()]);
    for entry in 0..traces.len() {
        let (all, times) =
            (paths(model, traces, entry, traces.steps(entry).len(), true), traces.times(entry));
        let total: f64 = all.iter().map(|path| path.1).sum();
        for (path, weight) in all {
            for (step, &state) in path.iter().enumerate() {
                let row = leaving(model, traces, traces.rows(entry).start + step, state);
                path.get(step + 1)
                    .into_iter()
                    .for_each(|&next| counts[row][next] += weight / total);
                spent[row] +=
                    times.get(step + 1).map_or(0.0, |next| (next - times[step]) * weight / total);
            }
        }
    }
    let new = |row: usize| {
        let divisor = if traces.times(0).is_empty() {
            counts[row].iter().sum::<f64>() / old[row].iter().sum::<f64>()
        } else {
            spent[row]
        };
        if divisor > 0.0 {
            counts[row].iter().map(|count| count / divisor).collect()
        } else {
            old[row].clone()
        }
    };
    (0..old.len()).map(new).collect()
}
