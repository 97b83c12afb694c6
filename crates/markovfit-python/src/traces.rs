//! Traces from files, frames, arrays and lists.

use std::path::PathBuf;
use std::sync::Arc;

use markovfit::format::{self, Cell, TableOptions, TableReader, TraceFormat};
use markovfit::prism::Type;
use markovfit::{Categories, Clock, MISSING, Named, Numbering, TracesBuilder};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyString};

use crate::arrays::{Given1, Given2, Vector, table, with_room};
use crate::errors::{Result, wrong};
use crate::model::Model;
use crate::options::Keywords;
use crate::running;

/// NumPy's mark for a missing date.
const NOT_A_TIME: i64 = i64::MIN;

#[pyclass(frozen, module = "markovfit._native")]
pub struct Traces(pub Arc<markovfit::Traces>);

impl From<markovfit::Traces> for Traces {
    fn from(traces: markovfit::Traces) -> Self {
        Self(Arc::new(traces))
    }
}

/// A frame's column, as Python hands it over.
#[derive(FromPyObject)]
enum GivenColumn<'py> {
    Integers(Given1<'py, i64>),
    Numbers(Given1<'py, f64>),
    /// Ticks, and how many make a second.
    Moments(Given1<'py, i64>, i64),
    /// Places among the distinct values, negative where there is none.
    Coded(Given1<'py, i64>, Vec<Bound<'py, PyAny>>),
}

enum Column {
    Integers(Vec<i64>),
    Numbers(Vec<f64>),
    Moments(Vec<i64>, i64),
    Coded(Vec<i64>, Vec<Option<String>>),
}

impl Column {
    fn new(given: GivenColumn) -> Result<Self> {
        Ok(match given {
            GivenColumn::Integers(values) => Self::Integers(values.as_array().to_vec()),
            GivenColumn::Numbers(values) => Self::Numbers(values.as_array().to_vec()),
            GivenColumn::Moments(ticks, rate) => Self::Moments(ticks.as_array().to_vec(), rate),
            GivenColumn::Coded(codes, values) => Self::Coded(
                codes.as_array().to_vec(),
                values.iter().map(label).collect::<Result<_>>()?,
            ),
        })
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Integers(values) => Cell::Integer(values[row]),
            Self::Numbers(values) => Cell::Number(values[row]),
            Self::Moments(ticks, _) if ticks[row] == NOT_A_TIME => Cell::Missing,
            Self::Moments(ticks, rate) => Cell::Moment(
                ticks[row].div_euclid(*rate),
                (ticks[row].rem_euclid(*rate) * (1_000_000_000 / rate)) as u32,
            ),
            Self::Coded(codes, names) => names
                .get(codes[row] as usize)
                .and_then(Option::as_deref)
                .map_or(Cell::Missing, Cell::Name),
        }
    }
}

/// A value as a label: text as it is, a number as a table would show it, and nothing for what is missing.
fn label(value: &Bound<PyAny>) -> Result<Option<String>> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(Some(text.to_str()?.to_owned()));
    }
    if let Ok(truth) = value.extract::<bool>() {
        return Ok(Some(truth.to_string()));
    }
    if let Ok(number) = value.cast::<PyFloat>() {
        return Ok(Some(number.value())
            .filter(|number| !number.is_nan())
            .map(|number| number.to_string()));
    }
    if value.len().is_ok() {
        return wrong(format!(
            "{} is no label; vectors of numbers need a kind such as \"gaussian\"",
            value.repr()?
        ));
    }
    Ok(if value.is_none() { None } else { Some(value.str()?.to_string()) })
}

/// Whole numbers as labels, which are numbered in ascending order.
fn whole_labels(values: &[i64]) -> Categories {
    // Joining the bits bounds small numbers, and is much faster than comparing.
    let (least, most) = match values.iter().fold(0, |bits, value| bits | value) {
        bits @ 0..1024 => (0, bits),
        _ => values
            .iter()
            .fold((i64::MAX, i64::MIN), |(low, high), &value| (low.min(value), high.max(value))),
    };
    let (mut distinct, mut rows) = (Vec::new(), with_room(values.len()));
    if most.abs_diff(least) <= 1024 + values.len() as u64 {
        let mut numbers = vec![MISSING; most.abs_diff(least) as usize + 1];
        values.iter().for_each(|value| numbers[(value - least) as usize] = 0);
        for (offset, number) in numbers.iter_mut().enumerate().filter(|own| *own.1 == 0) {
            *number = distinct.len() as u32;
            distinct.push(least + offset as i64);
        }
        rows.extend(values.iter().map(|value| numbers[(value - least) as usize]));
    } else {
        distinct = values.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        rows.extend(values.iter().map(|value| distinct.partition_point(|own| own < value) as u32));
    }
    Categories { numbering: distinct.iter().map(i64::to_string).collect(), rows }
}

/// The labels of all rows, from an array of whole numbers or from any iterable.
fn categories(given: &Bound<PyAny>) -> Result<Categories> {
    if let Ok(array) = given.extract::<Given1<i64>>() {
        return Ok(array
            .as_slice()
            .map_or_else(|_| whole_labels(&array.as_array().to_vec()), whole_labels));
    }
    // As long as all are whole numbers, they wait to be put in order.
    let (mut wholes, mut labels) = (Vec::new(), Categories::default());
    for value in given.try_iter()? {
        let value = value?;
        let text = value.cast::<PyString>().ok();
        if labels.rows.is_empty()
            && text.is_none()
            && !value.is_instance_of::<PyBool>()
            && let Ok(whole) = value.extract::<i64>()
        {
            wholes.push(whole);
            continue;
        }
        wholes.drain(..).for_each(|whole| labels.push(Some(&whole.to_string())));
        match text {
            Some(text) => labels.push(Some(text.to_str()?)),
            None => labels.push(label(&value)?.as_deref()),
        }
    }
    Ok(if wholes.is_empty() { labels } else { whole_labels(&wholes) })
}

fn table_options(keywords: &Keywords, model: Option<&Model>) -> Result<TableOptions> {
    let options = keywords.table()?;
    Ok(match model {
        Some(model) => options.for_model(&model.loaded),
        None => options,
    })
}

#[pymethods]
impl Traces {
    #[staticmethod]
    fn read(py: Python, path: PathBuf, model: Option<&Model>, keywords: Keywords) -> Result<Self> {
        let options = table_options(&keywords, model)?;
        running::run(py, move || format::read_traces(&path, &options)).map(Self::from)
    }

    /// `fetch` gives the column at a place, and is asked only for those that have a role.
    #[staticmethod]
    fn from_frame(
        names: Vec<String>,
        rows: usize,
        fetch: &Bound<PyAny>,
        model: Option<&Model>,
        keywords: Keywords,
    ) -> Result<Self> {
        let mut columns = Vec::from_iter(names.iter().map(|_| Column::Integers(Vec::new())));
        let mut reader = TableReader::new(names, &table_options(&keywords, model)?)?;
        for place in reader.used_columns() {
            columns[place] = Column::new(fetch.call1((place,))?.extract()?)?;
        }
        let read = move || {
            (0..rows).try_for_each(|row| reader.push(row + 1, |place| columns[place].cell(row)))?;
            reader.finish()
        };
        running::run_sized(fetch.py(), 200 * rows, read).map(Self::from)
    }

    /// Traces of these lengths, from the labels of all their rows, or the numbers in some parts.
    #[staticmethod]
    fn from_rows(
        lengths: Vec<usize>,
        labels: Option<&Bound<PyAny>>,
        values: Option<Vec<Bound<PyAny>>>,
        more: Option<Keywords>,
    ) -> Result<Self> {
        let (mut builder, mut counts) = (TracesBuilder::default(), vec![1; lengths.len()]);
        let columns = &mut builder.columns;
        columns.labels = labels.map(categories).transpose()?.unwrap_or_default();
        // NumPy's borrows of one buffer are checked against each other, so only one is held.
        for part in values.unwrap_or_default() {
            let part: Given2<f64> = part.extract()?;
            let array = part.as_array();
            if columns.observed.is_empty() {
                columns.values = with_room(lengths.iter().sum::<usize>() * array.ncols());
                columns.observed =
                    (1..=array.ncols()).map(|k| (format!("x{k}"), Type::Real)).collect();
            }
            match array.as_slice() {
                Some(values) => columns.values.extend_from_slice(values),
                None => columns.values.extend(array),
            }
        }
        if let Some(more) = more {
            let named =
                |keyword| more.get::<Bound<PyAny>>(keyword)?.as_ref().map(categories).transpose();
            (columns.actions, columns.states) =
                (named("actions")?.unwrap_or_default(), named("states")?.unwrap_or_default());
            columns.times = more
                .get::<Given1<f64>>("times")?
                .map_or_else(Vec::new, |times| times.as_array().to_vec());
            builder.sampling = more.named("sampling")?;
            builder.clock = more.named("time_unit")?.map_or(Clock::Plain, Clock::Unit);
            counts = more.get("counts")?.unwrap_or(counts);
        }
        if counts.len() != lengths.len() || counts.contains(&0) {
            return wrong("each trace needs a count of 1 or more");
        }
        let mut end = 0;
        for (length, count) in lengths.into_iter().zip(counts) {
            end = length.saturating_add(end);
            builder.end_trace_at(end, count, false, 0);
        }
        Ok(builder.finish(None)?.into())
    }

    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(postcard::from_bytes::<markovfit::Traces>(bytes)?.into())
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &py.detach(|| postcard::to_stdvec(&*self.0))?),))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[getter]
    fn observations(&self) -> f64 {
        self.0.observations()
    }

    /// The traces with labels in place of any numbers.
    fn labelled(&self) -> Self {
        if self.0.columns().values.is_empty() {
            Self(self.0.clone())
        } else {
            self.0.with_numbers_as_labels().into()
        }
    }

    #[getter]
    fn resolution(&self) -> Option<f64> {
        self.0.resolution()
    }

    #[getter]
    fn columns_taken(&self) -> Vec<(String, String)> {
        self.0.columns_taken().to_vec()
    }

    /// The entry behind each trace, unless each stands for just one.
    fn repeats<'py>(&self, py: Python<'py>) -> Option<Vector<'py, i64>> {
        let each = (0..)
            .zip(self.0.counts())
            .flat_map(|(entry, &count)| std::iter::repeat_n(entry, count as usize));
        self.0.counts().iter().any(|&count| count != 1).then(|| PyArray1::from_iter(py, each))
    }

    /// Everything about the rows, as arrays.
    fn columns<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        let (traces, columns, all) = (&self.0, self.0.columns(), PyDict::new(py));
        let coded = |Categories { numbering, rows }: &Categories| {
            (!rows.is_empty()).then(|| {
                (
                    PyArray1::from_iter(py, rows.iter().map(|&own| own as i32)),
                    Numbering::names(numbering).to_vec(),
                )
            })
        };
        let entries = || 0..traces.len();
        all.set_item(
            "bounds",
            PyArray1::from_iter(
                py,
                [0].into_iter().chain(entries().map(|k| traces.rows(k).end as i64)),
            ),
        )?;
        all.set_item(
            "censored",
            PyArray1::from_iter(py, entries().map(|k| traces.is_censored(k))),
        )?;
        all.set_item("names", Vec::from_iter(entries().map_while(|k| traces.name(k))))?;
        all.set_item("labels", coded(&columns.labels))?;
        all.set_item("actions", coded(&columns.actions))?;
        all.set_item("states", coded(&columns.states))?;
        all.set_item(
            "times",
            (!columns.times.is_empty()).then(|| columns.times.clone().into_pyarray(py)),
        )?;
        all.set_item(
            "values",
            (columns.dimensions() > 0)
                .then(|| table(py, columns.values.clone(), columns.dimensions()))
                .transpose()?,
        )?;
        all.set_item(
            "dimensions",
            Vec::from_iter(columns.observed.iter().map(|column| &column.0)),
        )?;
        all.set_item("sampling", traces.sampling().map(Named::name))?;
        Ok(all)
    }

    fn save(&self, py: Python, path: PathBuf, keywords: Keywords) -> Result<()> {
        let format =
            keywords.named("format")?.unwrap_or_else(|| TraceFormat::choose(Some(&path), &self.0));
        format.check_fits(&self.0)?;
        Ok(py.detach(|| format::write_file(&path, |out| format.write(out, &self.0)))?)
    }
}
