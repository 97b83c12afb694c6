//! One table that takes every kind of model through every engine.

use markovfit::format::{self, ModelFormat};
use markovfit::{
    Dynamics, Event, Filter, Kind, LearnOptions, MISSING, Matrix, Model, Observation, Simulation,
    Traces, TracesBuilder,
};

use crate::kit::*;
use crate::paths::{leaving, marginal, paths, updated_transitions};

pub struct Case {
    pub name: &'static str,
    pub model: Model,
    /// How its traces are drawn, and what is then hidden in them.
    until: Option<f64>,
    change: fn(&mut markovfit::Columns),
}

fn rows<const N: usize>(rows: &[[f64; N]]) -> Vec<Vec<f64>> {
    rows.iter().map(|row| row.to_vec()).collect()
}

fn hide(columns: &mut markovfit::Columns) {
    columns.labels.rows.iter_mut().skip(1).step_by(4).for_each(|label| *label = MISSING);
    columns
        .values
        .iter_mut()
        .enumerate()
        .filter(|(k, _)| k % 7 == 1 || k % 11 == 3)
        .for_each(|(_, value)| *value = f64::NAN);
}

pub fn cases() -> Vec<Case> {
    let steps = Matrix::from_rows(&[[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.5, 0.0, 0.5]]);
    let make = |dynamics, transitions: &Matrix, labels: usize, observation| {
        Model::with_dynamics(
            dynamics,
            vec![0.6, 0.3, 0.1],
            transitions.clone(),
            label_names(labels),
            observation,
        )
        .unwrap()
    };
    let hidden = |labels, observation| make(Dynamics::Steps, &steps, labels, observation);
    let labelled = |dynamics, rows: &[[f64; 3]]| {
        make(dynamics, &Matrix::from_rows(rows), 2, Observation::Labelling(vec![0, 1, 0]))
    };
    let means = rows(&[[0.0, 1.0], [3.0, -1.0], [-2.0, -2.0]]);
    let chain = labelled(Dynamics::Steps, &[[0.0, 0.1, 0.9], [0.8, 0.2, 0.0], [0.0, 0.7, 0.3]]);
    let hmm = hidden(
        3,
        Observation::Emissions(Matrix::from_rows(&[
            [0.9, 0.1, 0.0],
            [0.1, 0.8, 0.1],
            [0.0, 0.1, 0.9],
        ])),
    );
    let gaussian = hidden(
        2,
        Observation::Gaussian {
            means: means.clone(),
            variances: rows(&[[1.0, 0.5], [0.3, 1.0], [0.6, 0.6]]),
        },
    );
    let full = hidden(
        2,
        Observation::FullGaussian {
            means,
            covariances: rows(&[
                [1.0, 0.5, 0.5, 0.8],
                [0.5, -0.3, -0.3, 1.0],
                [0.6, 0.0, 0.0, 0.6],
            ]),
        },
    );
    let poisson = hidden(2, Observation::Poisson(rows(&[[1.0, 6.0], [7.0, 0.0], [12.0, 9.0]])));
    let by_action = [
        [0.0, 0.1, 0.9],
        [0.3, 0.7, 0.0],
        [0.8, 0.2, 0.0],
        [0.0; 3],
        [0.0, 0.8, 0.2],
        [0.0, 0.1, 0.9],
    ];
    let mdp = labelled(Dynamics::Actions(vec!["go".into(), "wait".into()]), &by_action);
    let ctmc = labelled(Dynamics::Rates, &[[0.0, 0.3, 2.0], [0.8, 0.4, 0.0], [0.0, 0.35, 0.1]]);
    let ending = |model: &Model| model.clone().with_stops(vec![0.05, 0.3, 0.1]).unwrap();
    let case =
        |name, model: &Model, change| Case { name, model: model.clone(), until: None, change };
    vec![
        case("mc", &chain, |_| {}),
        case("mc with gaps", &chain, hide),
        case("mc that ends", &ending(&chain), |_| {}),
        case("hmm", &hmm, |_| {}),
        case("hmm with gaps that ends", &ending(&hmm), hide),
        case("gaussian", &gaussian, |_| {}),
        case("gaussian with gaps that ends", &ending(&gaussian), hide),
        case("full gaussian", &full, |_| {}),
        case("full gaussian with gaps", &full, hide),
        case("poisson", &poisson, |_| {}),
        case("poisson with gaps", &poisson, hide),
        case("mdp", &mdp, |_| {}),
        case("mdp with gaps that ends", &ending(&mdp), hide),
        case("timed ctmc", &ctmc, |_| {}),
        case("untimed ctmc", &ctmc, |columns| columns.times.clear()),
        Case {
            until: Some(4.0),
            ..case("ctmc with gaps, watched for a while, that ends", &ending(&ctmc), hide)
        },
    ]
}

/// The traces with their columns changed.
pub fn changed(traces: &Traces, change: impl FnOnce(&mut markovfit::Columns)) -> Traces {
    let mut builder = TracesBuilder::default();
    (builder.columns, builder.sampling) = (traces.columns().clone(), traces.sampling());
    change(&mut builder.columns);
    (0..traces.len()).for_each(|k| {
        builder.end_trace_at(traces.rows(k).end, traces.counts()[k], traces.is_censored(k), 0)
    });
    builder.finish(None).unwrap()
}

impl Case {
    pub fn traces(&self, count: usize, length: usize, seed: u64) -> Traces {
        let simulation = Simulation { until: self.until, ..Simulation::new(count, length, seed) };
        changed(&markovfit::simulate(&self.model, &simulation).unwrap(), self.change)
    }
}

/// All of a model's numbers.
pub fn numbers(model: &Model) -> Vec<f64> {
    let shown = match model.observation() {
        Observation::Gaussian { means, variances: spreads }
        | Observation::FullGaussian { means, covariances: spreads } => {
            [means.concat(), spreads.concat()].concat()
        }
        Observation::Poisson(means) => means.concat(),
        _ => model.emissions().dense_rows().concat(),
    };
    [
        model.initial(),
        &model.transitions().dense_rows().concat(),
        &shown,
        model.stops().unwrap_or_default(),
    ]
    .concat()
}

fn check_against_paths(model: &Model, traces: &Traces, name: &str) {
    let (states, filtered) = (model.states(), markovfit::filter(model, traces).unwrap());
    for engine in ENGINES {
        let (context, compute) = (format!("{name}, {engine}"), compute(engine, 2));
        let (logs, decoded) = (
            markovfit::score(model, traces, compute).unwrap(),
            markovfit::decode(model, traces, compute).unwrap(),
        );
        let (smoothed, predicted) = (
            markovfit::smooth(model, traces, compute).unwrap(),
            markovfit::predict(model, traces, compute).unwrap(),
        );
        for entry in 0..traces.len() {
            let steps = traces.steps(entry).len();
            let all = paths(model, traces, entry, steps, true);
            assert_logs_close(
                &[logs[entry]],
                &[all.iter().map(|path| path.1).sum::<f64>().ln()],
                &context,
            );
            let found = all
                .iter()
                .find(|path| {
                    path.0
                        .iter()
                        .map(|&state| state as u32)
                        .eq(decoded[entry].states.iter().copied())
                })
                .unwrap();
            let best = all.iter().map(|path| path.1).fold(0.0, f64::max).ln();
            assert_logs_close(
                &[decoded[entry].log_probability, found.1.ln()],
                &[best; 2],
                &context,
            );
            for step in 0..steps {
                assert_close(
                    &smoothed[entry][step * states..][..states],
                    &marginal(&all, step, states),
                    &context,
                );
                assert_close(
                    &filtered[entry][step * states..][..states],
                    &marginal(&paths(model, traces, entry, step + 1, false), step, states),
                    &context,
                );
            }
            if !traces.is_censored(entry) {
                let (now, jumps) =
                    (&filtered[entry][(steps - 1) * states..], model.jump_probabilities());
                let onward = |from: usize, to| {
                    jumps.get(leaving(model, traces, usize::MAX, from), to)
                        * (1.0 - model.stops().map_or(0.0, |stops| stops[from]))
                };
                let next =
                    Vec::from_iter((0..states).map(|to| {
                        (0..states).map(|from| now[from] * onward(from, to)).sum::<f64>()
                    }));
                assert_close(&predicted[entry][0].states, &next, &context);
                assert_close(
                    &[predicted[entry][0].end + next.iter().sum::<f64>()],
                    &[1.0],
                    &context,
                );
            }
        }
        let learned = updates(traces, model, compute, 1).model;
        assert_close(
            &dense(learned.transitions()).concat(),
            &updated_transitions(model, traces).concat(),
            &context,
        );
    }
}

#[test]
fn every_answer_equals_path_enumeration() {
    for case in cases() {
        check_against_paths(&case.model, &case.traces(12, 5, 1), case.name);
    }
}

#[test]
fn known_states_narrow_the_paths() {
    for case in cases() {
        let traces = case.traces(12, 5, 2);
        let likeliest = markovfit::decode(&case.model, &traces, Default::default()).unwrap();
        let known = changed(&traces, |columns| {
            for (entry, step) in (0..traces.len())
                .flat_map(|entry| (0..traces.rows(entry).len()).map(move |step| (entry, step)))
            {
                columns.states.push(
                    likeliest[entry]
                        .states
                        .get(step)
                        .filter(|_| (entry + step) % 3 == 0)
                        .map(u32::to_string)
                        .as_deref(),
                );
            }
        });
        check_against_paths(&case.model, &known, case.name);
    }
}

#[test]
fn engines_agree_on_long_traces_and_the_likelihood_never_falls() {
    for case in cases() {
        let traces = case.traces(if case.model.stops().is_some() { 150 } else { 2 }, 900, 3);
        let start =
            markovfit::reinitialise(case.model.clone(), markovfit::Init::Structure, 1).unwrap();
        let fits = ENGINES.map(|engine| updates(&traces, &start, compute(engine, 2), 6));
        for fit in &fits {
            let history = Vec::from_iter(
                fit.history.iter().map(|update| update.log_likelihood).chain([fit.log_likelihood]),
            );
            assert!(history.is_sorted_by(|a, b| a < b), "{}: {history:?}", case.name);
            assert_close(&numbers(&fit.model), &numbers(&fits[0].model), case.name);
        }
    }
}

#[test]
fn refitting_simulated_traces_recovers_the_model() {
    for case in cases() {
        let traces = case.traces(if case.model.stops().is_some() { 80_000 } else { 8000 }, 20, 4);
        // A few updates on a handful of traces lead well away from the truth.
        let pseudocounts = markovfit::Constraints { pseudocount: 3.0, ..Default::default() };
        let stray =
            LearnOptions { iterations: Some(1), constraints: pseudocounts, ..Default::default() };
        let start =
            markovfit::learn(&case.traces(4, 8, 5), &case.model, &stray, &mut ()).unwrap().model;
        let distance = |model: &Model| {
            numbers(model)
                .iter()
                .zip(numbers(&case.model))
                .map(|(a, b)| (a - b).abs() / b.abs().max(1.0))
                .fold(0.0, f64::max)
        };
        let fit = markovfit::learn(&traces, &start, &LearnOptions::default(), &mut ()).unwrap();
        assert!(
            distance(&start) > 0.15 && distance(&fit.model) < 0.06,
            "{}: {} to {}",
            case.name,
            distance(&start),
            distance(&fit.model)
        );
    }
}

#[test]
fn saving_and_loading_is_exact() {
    let folder = tempfile::tempdir().unwrap();
    for case in cases() {
        let learned = updates(&case.traces(30, 9, 6), &case.model, Default::default(), 2).model;
        for format in [ModelFormat::Json, ModelFormat::Jajapy, ModelFormat::Drn, ModelFormat::Umb] {
            let path = folder.path().join(format!("model.{format}"));
            let is_held = match format {
                ModelFormat::Json => true,
                ModelFormat::Jajapy => format.check_fits(&learned).is_ok(),
                _ => learned.kind().is_labelled() && learned.stops().is_none(),
            };
            if is_held {
                format::write_model(&path, &learned, format).unwrap();
                let read = read_model(&path).unwrap();
                assert_eq!(read.kind(), learned.kind());
                // The others hold deviations for variances, or jump probabilities for rates.
                if format == ModelFormat::Json {
                    assert_eq!(read, learned)
                } else {
                    assert_close(&numbers(&read), &numbers(&learned), case.name)
                }
            }
        }
    }
}

#[test]
fn events_one_at_a_time_equal_whole_traces() {
    for case in cases().into_iter().filter(|case| case.model.stops().is_none()) {
        let (traces, mut filter) = (case.traces(1, 40, 7), Filter::new(&case.model));
        let (columns, whole) = (traces.columns(), markovfit::filter(&case.model, &traces).unwrap());
        for (row, expected) in whole[0].chunks(case.model.states()).enumerate() {
            let after =
                columns.times.get(row).map(|time| time - columns.times[row.saturating_sub(1)]);
            let action = columns.actions.get(row.wrapping_sub(1));
            filter
                .observe(&Event {
                    label: columns.labels.get(row),
                    values: columns.values_of(row),
                    action,
                    after,
                })
                .unwrap();
            assert_close(&filter.probabilities(), expected, case.name);
        }
        assert_close(
            &[filter.log_likelihood()],
            &markovfit::score(&case.model, &traces, Default::default()).unwrap(),
            case.name,
        );
    }
}

#[test]
fn a_path_longer_than_what_is_kept_has_the_probability_it_claims() {
    let model = random_model(&mut rng(1), Kind::Hmm, 9, 4, 0.8);
    let traces = simulate(&model, 1, 1_000_000, 1).unwrap();
    let path = &markovfit::decode(&model, &traces, Default::default()).unwrap()[0];
    let emissions = model.emissions();
    let steps: f64 = path
        .states
        .windows(2)
        .map(|pair| model.transitions().get(pair[0] as usize, pair[1] as usize).ln())
        .sum();
    let shown: f64 = path
        .states
        .iter()
        .zip(traces.symbols(0))
        .map(|(&state, &label)| emissions.get(state as usize, label as usize).ln())
        .sum();
    assert_close(
        &[path.log_probability],
        &[model.initial()[path.states[0] as usize].ln() + steps + shown],
        "path",
    );
}

#[test]
fn programs_of_each_type_are_starts_on_every_engine() {
    for text in [
        "ctmc module m n:[0..3]; [] n<3 -> 2:(n'=n+1); [] n=1|n=2 -> 3:(n'=n-1); endmodule label \"odd\" = mod(n,2)=1;",
        "mdp module m n:[0..2]; [up] n<2 -> 0.7:(n'=n+1) + 0.3:true; [up] n=0 -> true; [] n=1 -> (n'=0); endmodule label \"on\" = n>0;",
    ] {
        let program = crate::programs::program(text);
        let start = Model::from_program(program, &[]).unwrap();
        check_against_paths(&start, &simulate(&start, 10, 5, 1).unwrap(), text);
    }
}
