//! Expected counts, and learning from those that Python gathers.

use markovfit::{ExpectedCounts, Loaded};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{Table, Vector, dense};
use crate::errors::{Pending, Result};
use crate::inference::cost;
use crate::learning::Fit;
use crate::model::Model;
use crate::options::Keywords;
use crate::running::{Direct, run_sized};
use crate::traces::Traces;

#[pyclass(frozen, module = "markovfit._native")]
pub struct Counts(ExpectedCounts);

#[pymethods]
impl Counts {
    #[staticmethod]
    fn of(py: Python, model: &Model, traces: &Traces, keywords: Keywords) -> Result<Self> {
        let (model, traces) = (model.listed(py, Some(traces))?, traces.0.clone());
        let (resolution, compute) = (keywords.get("resolution")?, keywords.compute()?);
        run_sized(py, cost(&model, &traces), move || {
            ExpectedCounts::new(&model, &traces, resolution, compute)
        })
        .map(Self)
    }

    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self(postcard::from_bytes(bytes)?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &postcard::to_stdvec(&self.0)?),))
    }

    fn plus(&self, other: &Self) -> Result<Self> {
        let mut sum = self.0.clone();
        sum.add(&other.0)?;
        Ok(Self(sum))
    }

    fn update(&self, py: Python, model: &Model, keywords: Keywords) -> Result<Model> {
        let (model, constraints) = (model.listed(py, None)?, keywords.constraints()?);
        Ok(py.detach(|| self.0.update(&model, &constraints))?.into())
    }

    #[getter]
    fn log_likelihood(&self) -> f64 {
        self.0.log_likelihood
    }

    fn initial<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, self.0.initial())
    }

    fn transitions<'py>(&self, py: Python<'py>) -> Result<Table<'py>> {
        dense(py, self.0.transitions())
    }

    fn emissions<'py>(&self, py: Python<'py>) -> Result<Table<'py>> {
        dense(py, self.0.emissions())
    }
}

#[pyfunction]
pub fn learn_from_counts(
    py: Python,
    gather: Py<PyAny>,
    start: &Model,
    keywords: Keywords,
    progress: Option<Py<PyAny>>,
) -> Result<Fit> {
    let (start, options) = (start.listed(py, None)?, keywords.learning()?);
    let (mut pending, mut observer) = (Pending::default(), Direct(progress.as_ref(), None));
    let gather = |model: &markovfit::Model| {
        let model = Model::from(Loaded::from(model.clone()));
        pending.hold(Python::attach(|py| {
            Ok(gather.bind(py).call1((model,))?.cast::<Counts>()?.get().0.clone())
        }))
    };
    let outcome =
        py.detach(|| markovfit::learn_from_counts(gather, &start, &options, &mut observer));
    let fit = pending.raise(outcome)?;
    observer.1.map_or_else(|| Ok(Fit::new(fit, None)), |error| Err(error.into()))
}
