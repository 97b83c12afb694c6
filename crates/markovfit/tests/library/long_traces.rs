//! Traces that are cut into chunks, or read by the kernels for few states or for sparse models,
//! against the plain recursions in logarithms.

use std::f64::consts::TAU;

use markovfit::{Kind, Matrix, Model, Observation, Simulation, Traces, TracesBuilder};

use crate::kit::*;

fn log_sum(logs: &[f64]) -> f64 {
    let top = largest(logs);
    if top.is_finite() {
        top + logs.iter().map(|log| (log - top).exp()).sum::<f64>().ln()
    } else {
        top
    }
}

fn largest(logs: &[f64]) -> f64 {
    logs.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// By step and state, for labels or one normal dimension.
fn log_weights(model: &Model, traces: &Traces, entry: usize) -> Vec<Vec<f64>> {
    let Observation::Gaussian { means, variances } = model.observation() else {
        let shown = dense(&model.emissions());
        let number = |name| model.labels().iter().position(|own| own == name).unwrap();
        let row = |label: usize| shown.iter().map(|own| own[label].ln()).collect();
        return traces.sequence(entry).map(number).map(row).collect();
    };
    let log = |x: f64, mean: f64, variance: f64| {
        if x.is_nan() {
            0.0
        } else {
            -((x - mean).powi(2) / variance + (TAU * variance).ln()) / 2.0
        }
    };
    let row = |&x| means.iter().zip(variances).map(|(m, v)| log(x, m[0], v[0])).collect();
    traces.columns().values[traces.rows(entry)].iter().map(row).collect()
}

fn check(model: &Model, traces: &Traces, context: &str) {
    let (steps, states) = (model.transitions().dense_rows(), 0..model.states());
    let steps = Vec::from_iter(steps.iter().map(|row| Vec::from_iter(row.iter().map(|p| p.ln()))));
    let (scores, paths) = (
        markovfit::score(model, traces, compute(Default::default(), 2)).unwrap(),
        markovfit::decode(model, traces, compute(Default::default(), 2)).unwrap(),
    );
    assert_eq!(paths, markovfit::decode(model, traces, compute(Default::default(), 1)).unwrap());
    for entry in 0..traces.len() {
        let shown = log_weights(model, traces, entry);
        let forward = |join: fn(&[f64]) -> f64| {
            let first =
                Vec::from_iter(states.clone().map(|j| model.initial()[j].ln() + shown[0][j]));
            join(&shown[1..].iter().fold(first, |before, row| {
                let into = |j: usize| {
                    join(&Vec::from_iter(states.clone().map(|i| before[i] + steps[i][j])))
                };
                states.clone().map(|j| into(j) + row[j]).collect()
            }))
        };
        let (best, path) = (
            forward(largest),
            Vec::from_iter(paths[entry].states.iter().map(|&state| state as usize)),
        );
        assert_logs_close(
            &[scores[entry], paths[entry].log_probability],
            &[forward(log_sum), best],
            context,
        );
        assert_eq!(path.len(), if best.is_finite() { shown.len() } else { 0 }, "{context}");
        if let Some(&first) = path.first() {
            let moves: f64 = path.windows(2).map(|pair| steps[pair[0]][pair[1]]).sum();
            let seen: f64 = path.iter().zip(&shown).map(|(&state, row)| row[state]).sum();
            assert_logs_close(&[model.initial()[first].ln() + moves + seen], &[best], context);
        }
    }
}

#[test]
fn random_models_of_every_width() {
    for (seed, states) in (0..).zip([1, 2, 3, 4, 5, 8, 9, 33]) {
        for (kind, density) in [(Kind::Hmm, 1.0), (Kind::Hmm, 0.3), (Kind::Chain, 0.7)] {
            let model = random_model(&mut rng(seed), kind, states, 3, density);
            let context = format!("{states} states, {kind}, {density}");
            check(&model, &ragged(&model, &[9000, 1, 2, 17, 700, 16, 33], seed), &context);
            // Another model's traces are often impossible.
            let other = random_model(&mut rng(seed + 50), Kind::Hmm, 3, 3, 1.0);
            check(&model, &ragged(&other, &[3000, 1, 3, 40], seed), &context);
        }
    }
}

#[test]
fn numbers_with_outliers_and_gaps_in_every_width() {
    for (seed, states) in (0..).zip([1, 2, 3, 4, 5, 8, 9]) {
        let (means, variances) =
            (0..states).map(|k| (vec![3.0 * k as f64], vec![0.5 + 0.1 * k as f64])).unzip();
        let observation = Observation::Gaussian { means, variances };
        let rare = Matrix::from_fn(states, states, |i, j| if i == j { 1.0 } else { 2e-18 });
        let [full, sparse] =
            [1.0, 0.4].map(|density| random_model(&mut rng(seed), Kind::Hmm, states, 3, density));
        let first = Vec::from_iter((0..states).map(|k| f64::from(k == 0)));
        for (initial, steps) in [
            (full.initial(), full.transitions()),
            (full.initial(), &rare),
            (&first[..], full.transitions()),
            (sparse.initial(), sparse.transitions()),
        ] {
            let model =
                Model::new(initial.to_vec(), steps.clone(), label_names(1), observation.clone())
                    .unwrap();
            let lengths = [3000, 1, 2, 3, 17, 128, 129, 130, 131, 258];
            let traces =
                markovfit::simulate(&model, &Simulation::new(1, lengths.iter().sum(), seed))
                    .unwrap();
            let mut builder = TracesBuilder::default();
            builder.columns = traces.columns().clone();
            for (row, value) in builder.columns.values.iter_mut().enumerate() {
                // Runs of outliers on alternate sides force a change of state at each step.
                match row % 100 {
                    0 => *value = 400.0,
                    20..45 => *value = if row % 2 == 0 { 90.0 } else { -20.0 },
                    60 if seed % 2 == 0 => *value = f64::NAN,
                    _ => {}
                }
            }
            let mut end = 0;
            for length in lengths {
                end += length;
                builder.end_trace_at(end, 1, false, 0);
            }
            check(&model, &builder.finish(None).unwrap(), &format!("{model:?}"));
        }
    }
}

#[test]
fn models_that_forget_slowly_or_never() {
    for states in [2, 3, 6] {
        let emissions = Observation::Emissions(Matrix::from_fn(states, states, |i, j| {
            (1.0 + 0.3 * f64::from(i == j)) / (states as f64 + 0.3)
        }));
        let sticky = |leave: f64| {
            Matrix::from_fn(states, states, |i, j| {
                leave / states as f64 + if i == j { 1.0 - leave } else { 0.0 }
            })
        };
        let onward = Matrix::from_fn(states, states, |i, j| match j.wrapping_sub(i) {
            0 if i + 1 == states => 1.0,
            0 => 0.9995,
            1 => 0.0005,
            _ => 0.0,
        });
        for steps in [sticky(0.1), sticky(0.002), sticky(1e-30), onward] {
            let model = Model::new(
                vec![1.0 / states as f64; states],
                steps,
                label_names(states),
                emissions.clone(),
            )
            .unwrap();
            check(&model, &ragged(&model, &[30_000, 5000], 1), &format!("{model:?}"));
        }
    }
}

#[test]
fn simulation_does_not_depend_on_the_threads() {
    let model = random_model(&mut rng(1), Kind::Hmm, 5, 4, 0.7);
    let program = crate::programs::program(
        "dtmc module m x:[0..9]; [] true -> 0.001:(x'=mod(x+1,10)) + 0.999:true; endmodule label \"low\" = x<3; label \"odd\" = mod(x,2)=1;",
    );
    let [one, four] = [1, 4].map(|threads| {
        let simulation = markovfit::Simulation {
            threads: std::num::NonZeroUsize::new(threads),
            ..markovfit::Simulation::new(300, 2000, 5)
        };
        [
            markovfit::simulate(&model, &simulation),
            markovfit::simulate_program(&program, &simulation),
        ]
        .map(|traces| traces.unwrap().columns().clone())
    });
    assert!(one == four && one[1].labels.rows.len() == 600_000);
}

#[test]
fn updates_in_one_register_or_in_lanes_equal_those_in_logarithms() {
    let lengths = Vec::from_iter((1..=45).chain([300]));
    for (seed, (states, density)) in
        (0..).zip([(2, 1.0), (3, 0.4), (4, 1.0), (5, 0.3), (8, 0.2), (70, 0.04)])
    {
        let model = random_model(&mut rng(seed), Kind::Hmm, states, 3, density);
        let (traces, context) = (ragged(&model, &lengths, seed), format!("{states} states"));
        crate::oracles::check(
            crate::oracles::in_logarithms,
            &model,
            &traces,
            [compute(Default::default(), 2)],
            &context,
        );
    }
}
