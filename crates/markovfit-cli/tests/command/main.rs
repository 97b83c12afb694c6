//! The real binary, run in scratch folders.

mod checking;
mod failures;
mod learning;
mod scratch;
