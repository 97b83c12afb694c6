//! What a model says about traces and properties.

use std::sync::Arc;

use markovfit::check::Answer;
use markovfit::prism::Constants;
use markovfit::{Checked, Compute, Event, Loaded, Prediction, Simulation, format};
use numpy::{IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::arrays::{Vector, table, with_room};
use crate::errors::Result;
use crate::model::Model;
use crate::options::Keywords;
use crate::running::{run, run_sized};
use crate::traces::Traces;

/// Roughly the multiplications in a pass over the traces.
pub fn cost(model: &markovfit::Model, traces: &markovfit::Traces) -> usize {
    (traces.columns().rows() + 10).saturating_mul(model.transitions().entry_count() + 100)
}

pub fn score<'py>(
    py: Python<'py>,
    model: &Model,
    traces: &Traces,
    keywords: Option<Keywords>,
) -> Result<Bound<'py, PyAny>> {
    let compute = keywords.map(|keywords| keywords.compute()).transpose()?.unwrap_or_default();
    let (scorer, traces) = (model.scorer(py, Some(traces))?, traces.0.clone());
    let logs = run_sized(py, cost(scorer.model(), &traces), move || {
        let logs = scorer.score(&traces, compute)?;
        Ok(Vec::from_iter(traces.each_trace(&logs).copied()))
    })?;
    Ok(logs.into_pyarray(py).into_any())
}

pub fn infer<'py>(
    py: Python<'py>,
    task: &str,
    model: Arc<markovfit::Model>,
    traces: Arc<markovfit::Traces>,
    compute: Compute,
) -> Result<Bound<'py, PyAny>> {
    let (cost, states, own) = (cost(&model, &traces), model.states(), traces.clone());
    Ok(match task {
        "decode" => {
            let paths = run_sized(py, cost, move || markovfit::decode(&model, &own, compute))?;
            let lengths = Vec::from_iter(traces.each_trace(&paths).map(|path| path.states.len()));
            let mut states = with_room(lengths.iter().sum());
            traces
                .each_trace(&paths)
                .for_each(|path| states.extend(path.states.iter().map(|&state| i64::from(state))));
            let logs =
                PyArray1::from_iter(py, traces.each_trace(&paths).map(|path| path.log_probability));
            (states.into_pyarray(py), lengths, logs).into_bound_py_any(py)?
        }
        "predict" => {
            let shared = model.clone();
            let all = run_sized(py, cost, move || markovfit::predict(&shared, &own, compute))?;
            let fields = |own: &Prediction| {
                (
                    own.action.map(|action| &model.actions()[action]),
                    PyArray1::from_slice(py, &own.states),
                    PyArray1::from_slice(py, &own.observation),
                    own.end,
                    own.time,
                )
            };
            (
                Vec::from_iter(
                    traces.each_trace(&all).map(|own| Vec::from_iter(own.iter().map(fields))),
                ),
                model.labels(),
            )
                .into_bound_py_any(py)?
        }
        _ => {
            let is_smoothed = task == "smooth";
            let work = move || {
                if is_smoothed {
                    markovfit::smooth(&model, &own, compute)
                } else {
                    markovfit::filter(&model, &own)
                }
            };
            let all = run_sized(py, cost, work)?;
            (all.into_iter().zip(traces.counts()))
                .flat_map(|(rows, &count)| std::iter::repeat_n(rows, count as usize))
                .map(|rows| table(py, rows, states))
                .collect::<Result<Vec<_>>>()?
                .into_bound_py_any(py)?
        }
    })
}

pub fn simulate(py: Python, loaded: Arc<Loaded>, keywords: &Keywords) -> Result<Traces> {
    let simulation = Simulation {
        count: keywords.or_default("count")?,
        length: keywords.get("length")?,
        until: keywords.get("until")?,
        every: keywords.get("every")?,
        sampling: keywords.named("sampling")?,
        exact_entry: keywords.get("exact_entry")?,
        observe: keywords.or_default("observe")?,
        seed: keywords.or_default("seed")?,
        threads: keywords.compute()?.threads,
    };
    let rows = simulation
        .length
        .filter(|_| matches!(*loaded, Loaded::Model(_)) && simulation.every.is_none());
    let cost = rows
        .map_or(usize::MAX, |length| length.saturating_mul(simulation.count).saturating_mul(100));
    run_sized(py, cost, move || loaded.simulate(&simulation)).map(Traces::from)
}

/// For each property its name or text, its value or range, and what the traces say.
pub fn check<'py>(
    py: Python<'py>,
    loaded: Arc<Loaded>,
    properties: Vec<String>,
    constants: Constants,
    traces: Option<Arc<markovfit::Traces>>,
) -> Result<Bound<'py, PyAny>> {
    let all = run(py, move || {
        loaded.check(&format::property_sources(&properties)?, &constants, traces.as_deref())
    })?;
    let fields = |Checked { property, answer, observed }| {
        let value = match answer {
            Answer::Truth(holds) => holds.into_bound_py_any(py),
            Answer::Number(value) => value.into_bound_py_any(py),
            Answer::Range { minimum, maximum } if minimum == maximum => {
                minimum.into_bound_py_any(py)
            }
            Answer::Range { minimum, maximum } => (minimum, maximum).into_bound_py_any(py),
        }?;
        let observed = observed
            .map(|own| (own.value, (own.interval[0], own.interval[1]), own.traces, own.undecided));
        Ok((property.name.unwrap_or(property.text), value, observed))
    };
    Ok(all.into_iter().map(fields).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)?)
}

#[pyclass(module = "markovfit._native")]
pub struct Filter(markovfit::Filter);

#[pymethods]
impl Filter {
    #[new]
    fn new(py: Python, model: &Model) -> Result<Self> {
        Ok(Self(markovfit::Filter::new(&*model.listed(py, None)?)))
    }

    fn observe(
        &mut self,
        label: Option<&str>,
        values: Vec<f64>,
        action: Option<&str>,
        after: Option<f64>,
    ) -> Result<()> {
        Ok(self.0.observe(&Event { label, values: &values, action, after })?)
    }

    fn restart(&mut self) {
        self.0.restart();
    }

    fn probabilities<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.probabilities().into_pyarray(py)
    }

    fn log_likelihood(&self) -> f64 {
        self.0.log_likelihood()
    }
}
