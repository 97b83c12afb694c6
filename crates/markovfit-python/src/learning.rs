//! Learning and estimation.

use std::path::PathBuf;
use std::sync::Arc;

use markovfit::{
    ActiveOptions, Compute, Error, EstimateOptions, Estimated, Iteration, Named, Search, System,
    format,
};
use markovfit_report::Report;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{Pending, Result, wrong};
use crate::model::Model;
use crate::options::Keywords;
use crate::running::{Direct, observed, run};
use crate::traces::Traces;

/// The page, and each section's name and pictures.
type Page = (String, Vec<(&'static str, Vec<String>)>);

fn page(
    py: Python,
    make: impl FnOnce() -> markovfit::Result<Report> + Send + 'static,
) -> Result<Page> {
    run(py, move || {
        let report = make()?;
        Ok((
            report.to_html(),
            report.sections.into_iter().map(|own| (own.name, own.pictures)).collect(),
        ))
    })
}

fn log_likelihoods(history: &[Iteration]) -> Vec<f64> {
    history.iter().map(|update| update.log_likelihood).collect()
}

#[pyclass(frozen, module = "markovfit._native")]
pub struct Fit {
    fit: Arc<markovfit::Fit>,
    /// Those learned from, if they are here.
    traces: Option<Arc<markovfit::Traces>>,
}

impl Fit {
    pub fn new(fit: markovfit::Fit, traces: Option<Arc<markovfit::Traces>>) -> Self {
        Self { fit: Arc::new(fit), traces }
    }
}

#[pymethods]
impl Fit {
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (fit, fields) = (&self.fit, PyDict::new(py));
        fields.set_item("model", Model::from(fit.model.clone()))?;
        fields.set_item("log_likelihood", fit.log_likelihood)?;
        fields.set_item("history", log_likelihoods(&fit.history))?;
        fields.set_item("stopped", fit.stopped.name())?;
        fields.set_item("engine", fit.engine.name())?;
        fields.set_item("seconds", fit.duration.as_secs_f64())?;
        fields.set_item("starts", fit.starts)?;
        fields.set_item("held_out", fit.held_out)?;
        let sizes = fit.sizes.iter().map(|own| {
            (
                own.states,
                own.log_likelihood,
                own.parameters,
                own.bic,
                own.hannan_quinn,
                own.held_out,
            )
        });
        fields.set_item("sizes", Vec::from_iter(sizes))?;
        Ok(fields)
    }

    fn save_results(&self, path: PathBuf) -> Result<()> {
        Ok(format::write_results(&path, &self.fit.history)?)
    }

    fn report(&self, py: Python, title: String) -> Result<Page> {
        let Some(traces) = self.traces.clone() else {
            return wrong("a report needs the traces, which are on other machines");
        };
        let fit = self.fit.clone();
        page(py, move || Report::of_fit(&title, &fit, &traces, Compute::default()))
    }
}

#[pyfunction]
pub fn learn(
    py: Python,
    traces: &Traces,
    start: Option<&Model>,
    test: Option<&Traces>,
    keywords: Keywords,
    progress: Option<Py<PyAny>>,
) -> Result<Fit> {
    let start = start.map(|start| start.listed(py, Some(traces))).transpose()?;
    let (options, share, mut traces) =
        (keywords.learning()?, keywords.get::<f64>("holdout")?, traces.0.clone());
    let mut search = Search {
        start: start.map(Arc::unwrap_or_clone),
        init: keywords.named("init")?.unwrap_or_default(),
        kind: keywords.named("kind")?,
        states: keywords.get::<(usize, usize)>("states")?.map(|(first, last)| first..=last),
        covariance: keywords.named("covariance")?.unwrap_or_default(),
        end_event: keywords.or_default("end_event")?,
        restarts: keywords.get("restarts")?,
        significance: keywords.get("alpha")?.unwrap_or(Search::default().significance),
        seed: keywords.or_default("seed")?,
        test: test.map(|test| test.0.as_ref().clone()),
        checkpoint: keywords.get::<PathBuf>("checkpoint")?,
    };
    let work = move |observer: &mut dyn markovfit::Observer| {
        if let Some(share) = share {
            let (kept, held) = traces.hold_out(share, search.seed)?;
            (traces, search.test) = (Arc::new(kept), Some(held));
        }
        let fit = markovfit::search(&traces, &search, &options, observer)?;
        if fit.stopped.is_final() {
            search.discard_checkpoint();
        }
        Ok(Fit::new(fit, Some(traces)))
    };
    observed(py, progress, work, |error, fit| error.value(py).setattr("fit", fit))
}

struct Callbacks<'a>(&'a Py<PyAny>, Pending);

impl Callbacks<'_> {
    fn call(&mut self, method: &str, action: Option<&str>) -> markovfit::Result<String> {
        self.1.hold(Python::attach(|py| {
            let system = self.0.bind(py);
            let label = action.map_or_else(
                || system.call_method0(method),
                |action| system.call_method1(method, (action,)),
            );
            Ok(label?.str()?.to_string())
        }))
    }
}

impl System for Callbacks<'_> {
    fn reset(&mut self) -> markovfit::Result<String> {
        self.call("reset", None)
    }

    fn step(&mut self, action: &str) -> markovfit::Result<String> {
        self.call("step", Some(action))
    }
}

#[pyfunction]
pub fn learn_actively(
    py: Python,
    system: Py<PyAny>,
    traces: &Traces,
    start: &Model,
    keywords: Keywords,
    progress: Option<Py<PyAny>>,
) -> Result<(Fit, Traces)> {
    let (start, options) = (start.listed(py, Some(traces))?, keywords.learning()?);
    let active = ActiveOptions {
        rounds: keywords.or_default("rounds")?,
        count: keywords.or_default("count")?,
        length: keywords.or_default("length")?,
        exploration: keywords.or_default("exploration")?,
        seed: keywords.or_default("seed")?,
    };
    let (mut system, mut observer) =
        (Callbacks(&system, Pending::default()), Direct(progress.as_ref(), None));
    let outcome = py.detach(|| {
        markovfit::learn_actively(&mut system, &traces.0, &start, &active, &options, &mut observer)
    });
    let (fit, all) = system.1.raise(outcome)?;
    let all = Traces::from(all);
    observer
        .1
        .map_or_else(|| Ok((Fit::new(fit, Some(all.0.clone())), all)), |error| Err(error.into()))
}

#[pyclass(frozen, module = "markovfit._native")]
pub struct Estimate {
    estimate: Arc<markovfit::Estimate>,
    traces: Arc<markovfit::Traces>,
}

#[pymethods]
impl Estimate {
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (estimate, fields) = (&self.estimate, PyDict::new(py));
        let listed = |all: &[Estimated]| {
            Vec::from_iter(all.iter().map(|own| {
                (
                    own.name.clone(),
                    own.value,
                    own.standard_error,
                    own.interval.map(<(f64, f64)>::from),
                )
            }))
        };
        fields.set_item("parameters", listed(&estimate.parameters))?;
        fields.set_item("combinations", listed(&estimate.combinations))?;
        fields.set_item("unidentifiable", &estimate.unidentifiable)?;
        fields.set_item("on_boundary", &estimate.on_boundary)?;
        fields.set_item("source", &estimate.source)?;
        fields.set_item("log_likelihood", estimate.log_likelihood)?;
        fields.set_item("cut_off", estimate.cut_off)?;
        fields.set_item("history", log_likelihoods(&estimate.history))?;
        fields.set_item("stopped", estimate.stopped.name())?;
        fields.set_item("engine", estimate.engine.name())?;
        Ok(fields)
    }

    fn report(&self, py: Python, title: String) -> Result<Page> {
        let (estimate, traces) = (self.estimate.clone(), self.traces.clone());
        page(py, move || Report::of_estimate(&title, &estimate, &traces, Compute::default()))
    }
}

#[pyfunction]
pub fn estimate(
    py: Python,
    template: &Model,
    traces: &Traces,
    keywords: Keywords,
    progress: Option<Py<PyAny>>,
) -> Result<Estimate> {
    let options = EstimateOptions {
        compute: keywords.compute()?,
        start: keywords.or_default("start")?,
        exact_entry: keywords.get("exact_entry")?,
        seed: keywords.or_default("seed")?,
        iterations: keywords.get("iterations")?,
        time: keywords.time()?,
    };
    let (loaded, traces) = (template.loaded.clone(), traces.0.clone());
    let work = move |observer: &mut dyn markovfit::Observer| {
        let program = loaded
            .program()
            .ok_or_else(|| Error::Request("only a PRISM model has constants to estimate".into()))?;
        Ok(Estimate {
            estimate: Arc::new(markovfit::estimate(program, &traces, &options, observer)?),
            traces,
        })
    };
    observed(py, progress, work, |_, _| Ok(()))
}
