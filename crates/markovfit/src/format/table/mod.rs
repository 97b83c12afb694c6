//! Traces as a table with a row for each observation, from a file or any other source of rows.

mod cells;
mod dates;
mod delimited;
mod grouping;
mod header;
mod reader;
mod roles;
mod times;
mod write;

pub use cells::Cell;
pub use dates::DateOrder;
pub(super) use delimited::read;
pub(super) use header::is_table;
pub use reader::TableReader;
pub(super) use roles::{NO_COLUMN, is_observation};
pub(super) use write::write;

use crate::{Kind, Loaded, Sampling, TimeUnit};

/// How to read traces. Columns are found by their usual names unless they are named here; the name
/// `none` says that there is no such column.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// The column that tells traces apart.
    pub trace_column: Option<String>,
    /// The column with the moment of each row.
    pub time_column: Option<String>,
    /// The column with the action taken after each row.
    pub action_column: Option<String>,
    /// The column with the hidden state, where it is known.
    pub state_column: Option<String>,
    /// The column that is true in a row that marks when watching stopped.
    pub end_column: Option<String>,
    /// The columns of the observation.
    pub observe: Vec<String>,
    /// Names that the model declares. If `observe` is empty, columns with these are observed.
    pub observable: Vec<String>,
    /// The dimensions of a model of numbers. If that many columns are left, they are observed.
    pub dimensions: Option<usize>,
    /// The kind of model that the traces are for. With `None` the observations are labels, and a
    /// column that only seems to hold numbers is refused.
    pub kind: Option<Kind>,
    /// What the rows are, if they are timed.
    pub sampling: Option<Sampling>,
    /// How dates are written, where they leave that open.
    pub date_order: Option<DateOrder>,
    /// The unit in which times are wanted.
    pub time_unit: Option<TimeUnit>,
    /// The unit of the numbers in the time column, if it is not `time_unit`.
    pub clock_unit: Option<TimeUnit>,
    /// The class of an Abbadingo file's strings to take, or `all`.
    pub class: Option<String>,
    /// Whether traces without a step are left out, rather than refused.
    pub skip_empty: bool,
    /// Whether times go once they have ordered the rows, if `kind` has no other use for them.
    pub drop_unused_times: bool,
}

impl TableOptions {
    /// These options with what a model says about its traces.
    pub fn for_model(mut self, model: &Loaded) -> Self {
        self.kind = Some(model.kind());
        match model {
            Loaded::Program(program) => {
                self.observable = program.observable_names().map(String::from).collect()
            }
            Loaded::Model(model) if model.kind().is_numeric() => {
                (self.observable, self.dimensions) =
                    (model.labels().to_vec(), Some(model.labels().len()))
            }
            Loaded::Model(model) => self.time_unit = self.time_unit.or(model.time_unit()),
            Loaded::Space(_) => {}
        }
        self
    }

    fn is_numeric(&self) -> bool {
        self.kind.is_some_and(Kind::is_numeric)
    }

    /// The names of columns that are given.
    fn named_columns(&self) -> impl Iterator<Item = &String> {
        let single =
            [&self.trace_column, &self.time_column, &self.action_column, &self.state_column];
        single.into_iter().flatten().chain(&self.observe)
    }
}
