//! Learn Markov models from traces.
//!
//! Data flows one way: [`Traces`] and a starting [`Model`] go into [`learn`], which gives a
//! [`Fit`]. The [`format`](mod@format) module reads and writes files. The library neither prints nor
//! exits: progress goes to an [`Observer`], which can also stop a run.
//!
//! ```
//! use markovfit::{Kind, LearnOptions, Traces};
//!
//! let traces = Traces::from_sequences([["sun", "sun", "rain"], ["rain", "sun", "sun"]])?;
//! let start = markovfit::random_start(&traces, Kind::Chain, 2, 1)?;
//! let fit = markovfit::learn(&traces, &start, &LearnOptions::default(), &mut ())?;
//! assert_eq!(fit.model.transitions().dense_row(0), [2.0 / 3.0, 1.0 / 3.0]);
//! # Ok::<(), markovfit::Error>(())
//! ```

mod constraints;
mod engine;
mod error;
mod estimate;
mod filter;
pub mod format;
mod infer;
mod learn;
mod loaded;
mod matrix;
mod memory;
mod model;
mod names;
mod observed;
mod random;
mod simulate;
mod start;
mod state_space;
mod summary;
mod time_unit;
mod traces;
mod update;
mod variance_floor;
mod workers;

pub use constraints::{Constraints, Fixed};
pub use engine::{Engine, NodeCounts};
pub use error::{Error, ModelPart, Result};
pub use estimate::{Estimate, EstimateOptions, Estimated, estimate};
pub use filter::{Event, Filter, filter};
pub use infer::{Path, Prediction, Scorer, decode, predict, score, smooth};
pub use learn::{
    ActiveOptions, Compute, ExpectedCounts, Fit, Iteration, LearnOptions, Method, Observer,
    Scheduler, Search, SizeTried, Stopped, System, alergia, learn, learn_actively,
    learn_from_counts, search,
};
pub use loaded::Loaded;
pub use markovfit_check as check;
pub use markovfit_prism as prism;
pub use matrix::{Matrix, Row};
pub use memory::{prefer_huge_pages, require_memory};
pub use model::{Annotations, Dynamics, Kind, Model, Observation};
pub use names::Named;
pub use observed::{Checked, Observed, share_interval};
pub use random::DEFAULT_SEED;
pub use simulate::{Simulation, simulate, simulate_program};
pub use start::{Covariance, Init, random_start, reinitialise};
pub use summary::Summary;
pub use time_unit::{Clock, TimeUnit};
pub use traces::{Categories, Columns, MISSING, Numbering, Sampling, Traces, TracesBuilder};
pub(crate) use update::Counts;
