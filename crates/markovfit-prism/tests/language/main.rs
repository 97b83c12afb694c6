//! The PRISM language and its builders.

mod corpus;
mod errors;
mod random_programs;
mod semantics;

use markovfit_prism::{Constants, Program, Result, Source};

fn parse(text: &str) -> Result<Program> {
    Program::parse(Source::new("model.prism", text), &Constants::default())
}
