//! A model in whichever form its file gives it.

use std::sync::Arc;

use markovfit_prism::{Explored, Program, StateSpace};

use crate::{Model, Result, Simulation, Traces};

/// What a model file holds.
pub enum Loaded {
    /// A learned model, or a start for learning.
    Model(Model),
    /// A PRISM program, whose states have not been listed.
    Program(Arc<Program>),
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

    /// The model as the traces show it: where their columns are a program's variables, formulas or
    /// labels, its states are labelled with the values of those.
    pub fn into_model_for(self, traces: &Traces) -> Result<Model> {
        let observed: Vec<String> =
            traces.columns().observed.iter().map(|column| column.0.clone()).collect();
        match self {
            Self::Program(program)
                if observed.iter().all(|name| program.observable(name).is_ok()) =>
            {
                Model::from_program(program, &observed)
            }
            other => other.into_model(),
        }
    }

    /// Draws traces. A program's state space is not built for that.
    pub fn simulate(self, simulation: &Simulation) -> Result<Traces> {
        match self {
            Self::Program(program) => crate::simulate_program(&program, simulation),
            other => crate::simulate(&other.into_model()?, simulation),
        }
    }

    /// The model, to learn from or to score with.
    pub fn into_model(self) -> Result<Model> {
        match self {
            Self::Model(model) => Ok(model),
            Self::Program(program) => Model::from_program(program, &[]),
            other => Model::from_space(&other.into_space()?),
        }
    }
}
