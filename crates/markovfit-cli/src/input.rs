//! Options that say how to read traces.

use std::path::Path;

use clap::Args;
use markovfit::format::{self, TableOptions};
use markovfit::{Kind, Loaded, Model, Sampling, Traces};

use crate::Failure;
use crate::options::{Common, named};

#[derive(Args)]
#[command(next_help_heading = "Tables of traces")]
pub struct Table {
    /// The column that tells traces apart [default: trace]
    #[arg(long, value_name = "NAME")]
    trace_column: Option<String>,
    /// The column with the moment of each row [default: time]
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The column with the action taken after each row [default: action]
    #[arg(long, value_name = "NAME")]
    action_column: Option<String>,
    /// A column with the hidden state, where it is known
    #[arg(long, value_name = "NAME")]
    state_column: Option<String>,
    /// The columns that are observed [default: label]
    #[arg(long, value_name = "a,b", value_delimiter = ',')]
    observe: Vec<String>,
    /// What the rows of a timed table are
    #[arg(long, value_parser = named::<Sampling>())]
    sampling: Option<Sampling>,
}

impl Table {
    /// Reads traces for the given model or, without one, for a model of the given kind.
    pub fn read(
        &self,
        path: &Path,
        model: Option<&Loaded>,
        kind: Option<Kind>,
    ) -> markovfit::Result<Traces> {
        let (mut observable, mut kind, mut dimensions) = (Vec::new(), kind, None);
        match model {
            Some(Loaded::Program(program)) => {
                observable.extend(program.observable_names().map(String::from))
            }
            Some(Loaded::Model(model)) if model.kind().is_numeric() => {
                (observable, kind, dimensions) =
                    (model.labels().to_vec(), Some(model.kind()), Some(model.labels().len()));
            }
            _ => {}
        }
        let options = TableOptions {
            trace_column: self.trace_column.clone(),
            time_column: self.time_column.clone(),
            action_column: self.action_column.clone(),
            state_column: self.state_column.clone(),
            observe: self.observe.clone(),
            observable,
            dimensions,
            numeric: kind.map(Kind::is_numeric).or(model.map(|_| false)),
            sampling: self.sampling,
        };
        format::read_traces(path, &options)
    }
}

/// The arguments of a command that applies a model to traces.
#[derive(Args)]
pub struct ModelAndTraces {
    /// The model
    model: std::path::PathBuf,
    /// The traces
    traces: std::path::PathBuf,
    #[command(flatten)]
    table: Table,
}

impl ModelAndTraces {
    pub fn read(&self, common: &Common) -> Result<(Model, Traces), Failure> {
        let (loaded, _) = common.load(&self.model)?;
        let traces = self.table.read(&self.traces, Some(&loaded), None)?;
        Ok((loaded.into_model_for(&traces)?, traces))
    }
}

/// Each entry's result, as often as the entry occurs.
pub fn each_trace<'a, T>(traces: &'a Traces, results: &'a [T]) -> impl Iterator<Item = &'a T> {
    results.iter().zip(traces.counts()).flat_map(|(result, &count)| (0..count).map(move |_| result))
}
