//! Baum-Welch done two slow and plain ways that share nothing with the engines.

use markovfit::{Compute, Model, Traces};

use crate::kit::{assert_close, assert_logs_close, dense, updates};

/// A model's numbers, or counts of the same shape.
pub struct Tables {
    pub initial: Vec<f64>,
    pub transitions: Vec<Vec<f64>>,
    pub emissions: Vec<Vec<f64>>,
}

/// Adds a trace's expected counts, and gives its log-probability.
pub type Oracle = fn(&Tables, &[usize], &mut Tables) -> f64;

impl Tables {
    pub fn of(model: &Model) -> Self {
        Self {
            initial: model.initial().to_vec(),
            transitions: dense(model.transitions()),
            emissions: dense(&model.emissions()),
        }
    }

    fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        let row = |row: &Vec<f64>| row.iter().map(|&value| change(value)).collect();
        Self {
            initial: row(&self.initial),
            transitions: self.transitions.iter().map(row).collect(),
            emissions: self.emissions.iter().map(row).collect(),
        }
    }

    #[track_caller]
    pub fn assert_equals(&self, model: &Model, context: &str) {
        let found = Self::of(model);
        assert_close(&found.initial, &self.initial, &format!("{context}, initial"));
        assert_close(
            &found.transitions.concat(),
            &self.transitions.concat(),
            &format!("{context}, transitions"),
        );
        assert_close(
            &found.emissions.concat(),
            &self.emissions.concat(),
            &format!("{context}, emissions"),
        );
    }
}

/// Sums over every sequence of states.
pub fn enumerate_paths(model: &Tables, trace: &[usize], counts: &mut Tables) -> f64 {
    let states = model.initial.len();
    let paths = (0..states.pow(trace.len() as u32)).map(|number| {
        let path: Vec<usize> =
            (0..trace.len() as u32).map(|t| number / states.pow(t) % states).collect();
        let steps: f64 = path.windows(2).map(|pair| model.transitions[pair[0]][pair[1]]).product();
        let shown: f64 =
            path.iter().zip(trace).map(|(&state, &label)| model.emissions[state][label]).product();
        (model.initial[path[0]] * steps * shown, path)
    });
    let total: f64 = paths.clone().map(|(probability, _)| probability).sum();
    for (probability, path) in paths {
        counts.initial[path[0]] += probability / total;
        path.windows(2)
            .for_each(|pair| counts.transitions[pair[0]][pair[1]] += probability / total);
        path.iter()
            .zip(trace)
            .for_each(|(&state, &label)| counts.emissions[state][label] += probability / total);
    }
    total.ln()
}

fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    if top.is_infinite() { top } else { top + logs.map(|log| (log - top).exp()).sum::<f64>().ln() }
}

/// The textbook recurrences in logarithms, shifted at each step to keep their precision.
pub fn in_logarithms(model: &Tables, trace: &[usize], counts: &mut Tables) -> f64 {
    let Tables { initial, transitions, emissions } = model.map(f64::ln);
    let states = 0..initial.len();
    let (mut alpha, mut shifts): (Vec<Vec<f64>>, Vec<f64>) = (Vec::new(), Vec::new());
    for &label in trace {
        let arriving = |j: usize| match alpha.last() {
            Some(before) => log_sum(states.clone().map(|i| before[i] + transitions[i][j])),
            None => initial[j],
        };
        let row: Vec<f64> = states.clone().map(|j| arriving(j) + emissions[j][label]).collect();
        let shift = log_sum(row.iter().copied());
        if shift.is_infinite() {
            return shift;
        }
        alpha.push(row.iter().map(|log| log - shift).collect());
        shifts.push(shift);
    }
    let mut beta = vec![0.0; initial.len()];
    for t in (0..trace.len()).rev() {
        states.clone().for_each(|i| counts.emissions[i][trace[t]] += (alpha[t][i] + beta[i]).exp());
        if t == 0 {
            states.clone().for_each(|i| counts.initial[i] += (alpha[0][i] + beta[i]).exp());
            break;
        }
        let onward =
            |i: usize, j: usize| transitions[i][j] + emissions[j][trace[t]] + beta[j] - shifts[t];
        for i in states.clone() {
            states
                .clone()
                .for_each(|j| counts.transitions[i][j] += (alpha[t - 1][i] + onward(i, j)).exp());
        }
        beta = states.clone().map(|i| log_sum(states.clone().map(|j| onward(i, j)))).collect();
    }
    shifts.iter().sum()
}

/// Each trace's log-probability, and the model after one update.
pub fn update(oracle: Oracle, model: &Model, traces: &Traces) -> (Vec<f64>, Tables) {
    let old = Tables::of(model);
    let mut new = old.map(|_| 0.0);
    let number = |name: &str| model.labels().iter().position(|label| label == name).unwrap();
    let logs = (0..traces.len())
        .map(|k| oracle(&old, &Vec::from_iter(traces.sequence(k).map(number)), &mut new))
        .collect();
    let rows = new.transitions.iter_mut().chain(&mut new.emissions).chain([&mut new.initial]);
    for (row, old) in rows.zip(old.transitions.iter().chain(&old.emissions).chain([&old.initial])) {
        let total: f64 = row.iter().sum();
        *row =
            if total > 0.0 { row.iter().map(|count| count / total).collect() } else { old.clone() };
    }
    (logs, new)
}

/// Checks the scores and one update of each way to compute against the oracle.
#[track_caller]
pub fn check(
    oracle: Oracle,
    model: &Model,
    traces: &Traces,
    ways: impl IntoIterator<Item = Compute>,
    context: &str,
) {
    let (logs, expected) = update(oracle, model, traces);
    for compute in ways {
        let context = format!("{context}, {}", compute.engine);
        assert_logs_close(&markovfit::score(model, traces, compute).unwrap(), &logs, &context);
        let fit = updates(traces, model, compute, 1);
        assert_logs_close(&[fit.history[0].log_likelihood], &[logs.iter().sum()], &context);
        expected.assert_equals(&fit.model, &context);
    }
}
