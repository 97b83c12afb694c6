//! The PRISM language: programs, properties and the models that they describe.
//!
//! [`Program::parse`] checks a source file. One checked program feeds the explicit builder
//! ([`Program::explore`]), the symbolic builder and the simulator. Where PRISM and Storm differ, this
//! follows PRISM.
//!
//! ```
//! use markovfit_prism::{Constants, Program, Source};
//!
//! let text = "dtmc const double p; module coin heads : bool;
//!             [] !heads -> p : (heads'=true) + 1-p : true; endmodule";
//! let program = Program::parse(Source::new("coin.prism", text), &"p=0.25".parse::<Constants>()?)?;
//! let space = program.explore()?.space;
//! assert_eq!(space.branches(0), (&[0, 1][..], &[0.75, 0.25][..]));
//! # Ok::<(), markovfit_prism::Error>(())
//! ```

mod code;
mod constants;
mod elaborate;
mod explicit;
mod expr;
mod program;
mod property;
mod resolve;
mod simulator;
mod source;
mod space;
mod suggest;
mod symbolic;
mod syntax;
mod system;
mod template;

pub use constants::Constants;
pub use explicit::{Explored, Valuations};
pub use expr::{Expr, Type};
pub use markovfit_dd::Count;
pub use program::{Program, Variable};
pub use property::{
    Bound, Comparison, Measure, Operand, Operator, Optimum, PathFormula, Property, RewardFormula,
    RewardName,
};
pub use simulator::{Observable, Simulator, Step, Walk};
pub use source::{Error, ErrorKind, Result, Source};
pub use space::{Label, ModelType, Rewards, StateSpace};
pub use suggest::suggestion;
pub use symbolic::{Diagrams, Part, Size, TemplateDiagrams};
pub use template::{Derived, Edge, Formulas, Listing, Template, Terms};
