//! The PRISM language.

mod space;

pub use space::{Label, ModelType, Rewards, StateSpace};
