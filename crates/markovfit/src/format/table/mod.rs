//! Traces as a table with a row for each observation.

mod cells;
mod header;
mod read;
mod write;

pub(super) use header::is_table;
pub(super) use read::read;
pub(super) use write::write;

use crate::Sampling;

/// How to read a table. Columns are found by their usual names unless they are named here.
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
    /// The columns of the observation.
    pub observe: Vec<String>,
    /// Names that the model declares. If `observe` is empty, columns with these are observed.
    pub observable: Vec<String>,
    /// The dimensions of a model of numbers. If that many columns are left, they are observed.
    pub dimensions: Option<usize>,
    /// Whether the observations are numbers or labels. With `None` they are labels, and a column
    /// that only seems to hold numbers is refused.
    pub numeric: Option<bool>,
    /// What the rows are, if they are timed.
    pub sampling: Option<Sampling>,
}
