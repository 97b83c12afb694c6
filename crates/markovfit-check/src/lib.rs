//! PRISM properties, solved with a guaranteed relative error.

mod aim;
mod bounded;
mod components;
mod error;
mod graph;
mod solver;
mod unbounded;

use aim::{Aim, Need, Optimum, UNDECIDED, verdict};
pub use error::Error;

/// The relative error of one stage of a computation. No operator has more than three.
const TOLERANCE: f64 = 1e-7;

/// Below this, floats are about to lose digits and become slow, and no relative error is promised.
const NEGLIGIBLE: f64 = 1e-300;

/// The most matrix entries that one computation may visit: about a quarter of an hour.
const MOST_WORK: f64 = 1e12;

#[inline]
fn flushed(value: f64) -> f64 {
    if value < f64::MIN_POSITIVE { 0.0 } else { value }
}

/// The least and the greatest of some values.
fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, greatest), value| {
        (least.min(value), greatest.max(value))
    })
}
