//! One module for each command: its arguments, and what it does with them.

pub mod check;
pub mod convert;
pub mod decode;
pub mod estimate;
pub mod info;
pub mod learn;
pub mod predict;
pub mod score;
pub mod simulate;
