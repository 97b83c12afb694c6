//! A model in whichever form its file gives it.

use markovfit_prism::{Explored, Program, StateSpace};

use crate::{Model, Result};

/// What a model file holds.
pub enum Loaded {
    /// A learned model, or a start for learning.
    Model(Model),
    /// A PRISM program, whose states have not been listed.
    Program(Box<Program>),
    /// A state space from an exchange format.
    Space(StateSpace),
}

impl Loaded {
    /// The program, whose names properties may use.
    pub fn program(&self) -> Option<&Program> {
        if let Self::Program(program) = self { Some(program) } else { None }
    }

    /// The listed states to check properties on, in whichever order comes fastest.
    pub fn into_explored(self) -> Result<Explored> {
        Ok(match self {
            Self::Model(model) => model.to_space()?.into(),
            Self::Program(program) => program.explore()?,
            Self::Space(space) => space.into(),
        })
    }

    /// The state space. A program's states are in the order of their valuations, as in PRISM.
    pub fn into_space(self) -> Result<StateSpace> {
        Ok(self.into_explored()?.sorted().space)
    }

    /// The model, to learn from or to score with.
    pub fn into_model(self) -> Result<Model> {
        match self {
            Self::Model(model) => Ok(model),
            other => Model::from_space(&other.into_space()?),
        }
    }
}
