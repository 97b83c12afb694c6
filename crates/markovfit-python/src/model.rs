//! A model in any of its forms: making, reading, writing and describing it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use markovfit::format::{self, ModelFormat};
use markovfit::prism::{Count, StateSpace};
use markovfit::{Dynamics, Kind, Loaded, Named, Observation, Scorer};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde::{Deserialize, Serialize};

use crate::arrays::{Given2, GivenMatrix, dense, entries, rows_of, table};
use crate::errors::{Result, wrong};
use crate::options::{Keywords, constants, named};
use crate::traces::Traces;
use crate::{inference, running, space};

#[pyclass(frozen, module = "markovfit._native")]
pub struct Model {
    pub loaded: Arc<Loaded>,
    /// Of the file that it came from.
    format: Option<ModelFormat>,
    /// The model with its states listed, by the program's variables that traces show.
    listed: Mutex<HashMap<Vec<String>, Arc<Scorer>>>,
}

/// A model in a pickle. Learned ones are in the format that every later release reads.
#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
enum Pickled {
    Text { name: String, text: String, constants: Vec<(String, String)> },
    Space(StateSpace),
}

impl<T: Into<Loaded>> From<T> for Model {
    fn from(model: T) -> Self {
        Self { loaded: Arc::new(model.into()), format: None, listed: Mutex::default() }
    }
}

impl Model {
    /// The model with its states listed, as these traces show it.
    pub fn scorer(&self, py: Python, traces: Option<&Traces>) -> Result<Arc<Scorer>> {
        let observed = traces.map_or_else(Vec::new, |traces| self.loaded.observed_in(&traces.0));
        self.scorer_showing(py, observed)
    }

    fn scorer_showing(&self, py: Python, observed: Vec<String>) -> Result<Arc<Scorer>> {
        let listed = || self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(scorer) = listed().get(&observed) {
            return Ok(scorer.clone());
        }
        let (loaded, names) = (self.loaded.clone(), observed.clone());
        let model = match &*self.loaded {
            Loaded::Model(model) => model.clone(),
            _ => running::run(py, move || loaded.to_model_showing(&names))?,
        };
        Ok(listed().entry(observed).or_insert(Arc::new(Scorer::new(model))).clone())
    }

    pub fn listed(&self, py: Python, traces: Option<&Traces>) -> Result<Arc<markovfit::Model>> {
        Ok(self.scorer(py, traces)?.model().clone())
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, given: Vec<(String, String)>) -> Result<Self> {
        let constants = constants(given)?;
        let (loaded, format) = running::run(py, move || {
            let found = format::read_model(&path, &constants)?;
            Ok(constants.check_all_declared().map(|()| found)?)
        })?;
        Ok(Self { format: Some(format), ..loaded.into() })
    }

    #[staticmethod]
    fn parse(py: Python, name: String, text: String, given: Vec<(String, String)>) -> Result<Self> {
        let constants = constants(given)?;
        let parse = move || {
            let loaded = format::parse_model(&name, &text, &constants)?;
            Ok(constants.check_all_declared().map(|()| loaded)?)
        };
        running::run(py, parse).map(Self::from)
    }

    #[staticmethod]
    fn build(
        kind: &str,
        initial: Vec<f64>,
        transitions: GivenMatrix,
        labels: Vec<String>,
        parts: Keywords,
    ) -> Result<Self> {
        let rows = |keyword| {
            Ok::<_, crate::errors::Raised>(parts.get::<Given2<f64>>(keyword)?.as_ref().map(rows_of))
        };
        let (kind, means) = (named("kind", kind)?, rows("means")?.unwrap_or_default());
        let observation = match (
            kind,
            parts.get::<GivenMatrix>("emissions")?,
            rows("variances")?,
            rows("covariances")?,
        ) {
            (Kind::Hmm, Some(emissions), ..) => Observation::Emissions(emissions.to_matrix()?),
            (Kind::Gaussian, _, Some(variances), None) => {
                Observation::Gaussian { means, variances }
            }
            (Kind::Gaussian, _, None, Some(covariances)) => {
                Observation::FullGaussian { means, covariances }
            }
            (Kind::Gaussian, ..) => return wrong("give either variances or covariances"),
            (Kind::Poisson, ..) => Observation::Poisson(means),
            _ => Observation::Labelling(parts.or_default("labelling")?),
        };
        let dynamics = match kind {
            Kind::Mdp => Dynamics::Actions(parts.or_default("actions")?),
            Kind::Ctmc => Dynamics::Rates,
            _ => Dynamics::Steps,
        };
        let mut model = markovfit::Model::with_dynamics(
            dynamics,
            initial,
            transitions.to_matrix()?,
            labels,
            observation,
        )?;
        if let Some(stops) = parts.get("stops")? {
            model = model.with_stops(stops)?;
        }
        if let Some(names) = parts.get("state_names")? {
            model = model.with_state_names(names)?;
        }
        Ok(model.with_time_unit(parts.named("time_unit")?)?.into())
    }

    #[staticmethod]
    fn from_space(space: space::Space) -> Result<Self> {
        Ok(Loaded::Space(space.into_state_space()?).into())
    }

    #[new]
    fn from_bytes(py: Python, bytes: &[u8]) -> Result<Self> {
        match postcard::from_bytes(bytes)? {
            Pickled::Text { name, text, constants } => Self::parse(py, name, text, constants),
            Pickled::Space(space) => Ok(Loaded::Space(space).into()),
        }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyBytes>,)> {
        let pickled = py.detach(|| match &*self.loaded {
            Loaded::Model(model) => Pickled::Text {
                name: "the pickle".into(),
                text: format::to_json(model),
                constants: Vec::new(),
            },
            Loaded::Program(program) => Pickled::Text {
                name: program.source().name().into(),
                text: program.source().text().into(),
                constants: program
                    .given_constants()
                    .map(|(name, value)| (name.into(), value.into()))
                    .collect(),
            },
            Loaded::Space(space) => Pickled::Space(space.clone()),
        });
        Ok((PyBytes::new(py, &postcard::to_stdvec(&pickled)?),))
    }

    fn equals(&self, other: &Self) -> bool {
        match (&*self.loaded, &*other.loaded) {
            (Loaded::Model(a), Loaded::Model(b)) => a == b,
            (Loaded::Space(a), Loaded::Space(b)) => a == b,
            (Loaded::Program(a), Loaded::Program(b)) => {
                a.source().text() == b.source().text()
                    && a.given_constants().eq(b.given_constants())
            }
            _ => false,
        }
    }

    #[getter]
    fn kind(&self) -> &'static str {
        self.loaded.kind().name()
    }

    #[getter]
    fn time_unit(&self) -> Option<&'static str> {
        self.loaded.time_unit().map(Named::name)
    }

    /// The name of its source, if it is a PRISM program.
    #[getter]
    fn program(&self) -> Option<&str> {
        self.loaded.program().map(|program| program.source().name())
    }

    #[getter]
    fn undefined_constants(&self) -> Vec<String> {
        self.loaded.program().map_or_else(Vec::new, |program| program.parameters().to_vec())
    }

    /// The program with values for more of its constants.
    fn with_constants(&self, py: Python, mut given: Vec<(String, String)>) -> Result<Self> {
        let Some(program) = self.loaded.program() else {
            return wrong("only a PRISM model has constants");
        };
        given.extend(program.given_constants().map(|(name, value)| (name.into(), value.into())));
        Self::parse(py, program.source().name().into(), program.source().text().into(), given)
    }

    fn in_time_unit(&self, unit: &str) -> Result<Self> {
        Ok(Loaded::clone(&self.loaded).with_time_unit(Some(named("time_unit", unit)?))?.into())
    }

    /// The program's variables that these traces show.
    fn observed_in(&self, traces: &Traces) -> Vec<String> {
        self.loaded.observed_in(&traces.0)
    }

    /// The model with its states listed, and showing those variables.
    fn showing(&self, py: Python, observed: Vec<String>) -> Result<Self> {
        Ok(Loaded::Model(self.scorer_showing(py, observed)?.model().clone()).into())
    }

    /// One of the listed model's parts, or `None` if its kind has no such part.
    fn part<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        let model = self.listed(py, None)?;
        let by_state = |rows: &[Vec<f64>]| table(py, rows.concat(), rows[0].len());
        Ok(match (name, model.observation()) {
            ("states", _) => model.states().into_bound_py_any(py),
            ("labels", _) => model.labels().into_bound_py_any(py),
            ("actions", _) => model.actions().into_bound_py_any(py),
            ("state_names", _) => model.state_names().into_bound_py_any(py),
            ("initial", _) => PyArray1::from_slice(py, model.initial()).into_bound_py_any(py),
            ("stops", _) => {
                model.stops().map(|stops| PyArray1::from_slice(py, stops)).into_bound_py_any(py)
            }
            ("transitions", _) => dense(py, model.transitions())?.into_bound_py_any(py),
            ("entries", _) => entries(py, model.transitions()).into_bound_py_any(py),
            ("emissions", _) => dense(py, &model.emissions())?.into_bound_py_any(py),
            ("labelling", Observation::Labelling(labelling)) => labelling.into_bound_py_any(py),
            ("means", own) => own.means().map(by_state).transpose()?.into_bound_py_any(py),
            ("variances", Observation::Gaussian { variances, .. }) => {
                by_state(variances)?.into_bound_py_any(py)
            }
            ("covariances", Observation::FullGaussian { covariances, .. }) => {
                by_state(covariances)?.into_bound_py_any(py)
            }
            _ => Ok(py.None().into_bound(py)),
        }?)
    }

    fn info<'py>(&self, py: Python<'py>, keywords: Keywords) -> Result<Bound<'py, PyDict>> {
        let (loaded, engine, info) =
            (self.loaded.clone(), keywords.compute()?.engine, PyDict::new(py));
        let summary = running::run(py, move || loaded.summary(engine))?;
        let count = |count: Count| {
            count.exact.map_or_else(
                || count.rough.into_bound_py_any(py),
                |exact| exact.into_bound_py_any(py),
            )
        };
        let counts = summary
            .size
            .map(|size| [size.states, size.transitions, size.initial_states, size.choices]);
        info.set_item("kind", summary.kind.name())?;
        for (place, key) in
            ["states", "transitions", "initial_states", "choices"].into_iter().enumerate()
        {
            info.set_item(key, counts.map(|counts| count(counts[place])).transpose()?)?;
        }
        info.set_item("parameters", summary.parameters)?;
        info.set_item("labels", summary.labels)?;
        info.set_item("undefined_constants", summary.undefined_constants)?;
        Ok(info)
    }

    /// Gives the remarks about the file.
    fn save(&self, py: Python, path: PathBuf, keywords: Keywords) -> Result<Vec<String>> {
        let format = keywords.named("format")?.unwrap_or(ModelFormat::for_path(&path, self.format));
        let is_source = |name: &str| {
            std::fs::canonicalize(name)
                .is_ok_and(|own| std::fs::canonicalize(&path).is_ok_and(|other| own == other))
        };
        if self.program().is_some_and(is_source) {
            return wrong(format!(
                "writing {} would lose the program that it holds",
                path.display()
            ));
        }
        format.check_name(&path)?;
        let loaded = self.loaded.clone();
        running::run(py, move || format::save(&path, &loaded, format))
    }

    fn space<'py>(&self, py: Python<'py>) -> Result<space::Space<'py>> {
        let loaded = self.loaded.clone();
        Ok(space::Space::new(py, running::run(py, move || Ok(loaded.to_space()?.into_owned()))?))
    }

    /// A template's labels by state, its initial states, and its transitions with their formulas.
    fn formulas(&self, py: Python, most: usize) -> Result<space::Formulas> {
        space::formulas(py, self.loaded.clone(), most)
    }

    fn svg(&self, py: Python) -> Result<String> {
        let model = self.listed(py, None)?;
        running::run(py, move || Ok(markovfit_report::graph(&model)))
    }

    fn score<'py>(
        &self,
        py: Python<'py>,
        traces: &Traces,
        keywords: Option<Keywords>,
    ) -> Result<Bound<'py, PyAny>> {
        inference::score(py, self, traces, keywords)
    }

    /// `task` is `decode`, `smooth`, `filter` or `predict`.
    fn infer<'py>(
        &self,
        py: Python<'py>,
        task: &str,
        traces: &Traces,
        keywords: Keywords,
    ) -> Result<Bound<'py, PyAny>> {
        inference::infer(
            py,
            task,
            self.listed(py, Some(traces))?,
            traces.0.clone(),
            keywords.compute()?,
        )
    }

    fn simulate(&self, py: Python, keywords: Keywords) -> Result<Traces> {
        inference::simulate(py, self.loaded.clone(), &keywords)
    }

    fn check<'py>(
        &self,
        py: Python<'py>,
        properties: Vec<String>,
        given: Vec<(String, String)>,
        traces: Option<&Traces>,
    ) -> Result<Bound<'py, PyAny>> {
        inference::check(
            py,
            self.loaded.clone(),
            properties,
            constants(given)?,
            traces.map(|traces| traces.0.clone()),
        )
    }
}
