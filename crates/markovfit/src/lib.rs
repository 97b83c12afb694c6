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

mod engine;
mod error;
pub mod format;
mod learn;
mod loaded;
mod matrix;
mod model;
mod names;
mod random;
mod score;
mod simulate;
mod start;
mod state_space;
mod summary;
mod support;
mod traces;
mod workers;

pub use engine::{Engine, NodeCounts};
pub use error::{Error, ModelPart, Result};
pub use learn::{Compute, Fit, Iteration, LearnOptions, Method, Observer, Stopped, learn};
pub use loaded::Loaded;
pub use markovfit_check as check;
pub use markovfit_prism as prism;
pub use matrix::{Matrix, Row};
pub use model::{Annotations, Kind, Model, Observation};
pub use names::Named;
pub use random::DEFAULT_SEED;
pub use score::score;
pub use simulate::{Simulation, simulate, simulate_program};
pub use start::{Init, random_start, reinitialise};
pub use summary::Summary;
pub use traces::{Categories, Columns, MISSING, Numbering, Sampling, Traces, TracesBuilder};
