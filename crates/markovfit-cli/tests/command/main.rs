//! The real binary, run in scratch folders.

mod checking;
mod estimating;
mod failures;
mod learning;
mod logs;
mod robustness;
mod scratch;
