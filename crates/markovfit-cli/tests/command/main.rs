//! The real binary, run in scratch folders.

mod failures;
mod learning;
mod scratch;
