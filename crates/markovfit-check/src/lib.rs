//! PRISM properties, solved with a guaranteed relative error.
//!
//! A [`Checker`] evaluates a property's operators from the inside out. Graph analysis settles the
//! values that are 0, 1 or infinite. The others come from methods that subtract nothing or prove
//! their own bounds, so each is within a relative 1e-6, or else the call fails.
//!
//! ```
//! use markovfit_check::{Answer, Checker};
//! use markovfit_prism::{Constants, Program, Property, Source};
//!
//! let text = "dtmc module coin heads : bool;
//!             [] !heads -> 0.25 : (heads'=true) + 0.75 : true; endmodule";
//! let constants = Constants::default();
//! let program = Program::parse(Source::new("coin.prism", text), &constants)?;
//! let tosses = Property::parse(&Source::new("tosses", "T=? [F heads]"), Some(&program), &constants)?;
//! assert_eq!(Checker::new(&program.explore()?).check(&tosses[0])?, Answer::Number(4.0));
//! # Ok::<(), markovfit_prism::Error>(())
//! ```

mod aim;
mod bounded;
mod checker;
mod components;
mod error;
mod graph;
mod operator;
mod solver;
mod unbounded;

use markovfit_prism::Optimum;

use aim::{Aim, Need, Optimise, UNDECIDED, verdict};
pub use checker::{Answer, Checker};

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
