//! Options that say how to read traces.

use std::path::{Path, PathBuf};

use clap::Args;
use markovfit::format::{self, DateOrder, TableOptions};
use markovfit::{Kind, Loaded, Model, Sampling, TimeUnit, Traces};

use crate::Failure;
use crate::options::{Common, named};

#[derive(Args)]
#[command(next_help_heading = "Reading traces")]
pub struct Table {
    /// The column that tells traces apart, or `none` [default: trace, case, case:concept:name, ...]
    #[arg(long, value_name = "NAME")]
    trace_column: Option<String>,
    /// The column with the moment of each row, or `none` [default: time, timestamp, date, ...]
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The column with the action taken after each row, or `none` [default: action]
    #[arg(long, value_name = "NAME")]
    action_column: Option<String>,
    /// A column with the hidden state, where it is known
    #[arg(long, value_name = "NAME")]
    state_column: Option<String>,
    /// The column that marks when watching stopped, or `none` [default: end]
    #[arg(long, value_name = "NAME")]
    end_column: Option<String>,
    /// The columns that are observed [default: label, activity, event, concept:name, ...]
    #[arg(long, value_name = "a,b", value_delimiter = ',')]
    observe: Vec<String>,
    /// What the rows of a timed table are
    #[arg(long, value_parser = named::<Sampling>())]
    sampling: Option<Sampling>,
    /// How dates such as 03/04/2012 are meant
    #[arg(long, value_name = "ORDER", value_parser = named::<DateOrder>())]
    date_order: Option<DateOrder>,
    /// The unit of the numbers in the time column [default: the time unit]
    #[arg(long, value_name = "UNIT", hide_possible_values = true, value_parser = named::<TimeUnit>())]
    clock_unit: Option<TimeUnit>,
    /// The class of an Abbadingo file's strings to take, or `all`
    #[arg(long)]
    class: Option<String>,
    /// Leave out traces without a step, rather than refuse them
    #[arg(long)]
    skip_empty: bool,
}

impl Table {
    /// Reads traces for the given model or, without one, for a model of the given kind.
    pub fn read(
        &self,
        path: &Path,
        model: Option<&Loaded>,
        kind: Option<Kind>,
        common: &Common,
    ) -> markovfit::Result<Traces> {
        let options = TableOptions {
            trace_column: self.trace_column.clone(),
            time_column: self.time_column.clone(),
            action_column: self.action_column.clone(),
            state_column: self.state_column.clone(),
            end_column: self.end_column.clone(),
            observe: self.observe.clone(),
            kind,
            sampling: self.sampling,
            date_order: self.date_order,
            time_unit: common.time_unit,
            clock_unit: self.clock_unit,
            class: self.class.clone(),
            skip_empty: self.skip_empty,
            drop_unused_times: true,
            ..Default::default()
        };
        format::read_traces(path, &model.into_iter().fold(options, TableOptions::for_model))
    }
}

/// The arguments of a command that applies a model to traces.
#[derive(Args)]
pub struct ModelAndTraces {
    /// The model
    model: PathBuf,
    /// The traces, or - for standard input
    traces: PathBuf,
    #[command(flatten)]
    table: Table,
}

impl ModelAndTraces {
    pub fn read(&self, common: &Common) -> Result<(Model, Traces), Failure> {
        let (loaded, _) = common.load(&self.model)?;
        let traces = self.table.read(&self.traces, Some(&loaded), None, common)?;
        Ok((loaded.into_model_for(&traces)?, traces))
    }
}
