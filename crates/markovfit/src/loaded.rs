//! A model in whichever form its file gives it.

use std::borrow::Cow;
use std::sync::Arc;

use markovfit_prism::{Explored, Program, StateSpace};

use crate::{Kind, Model, Result, Simulation, TimeUnit, Traces};

/// What a model file holds.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "there is one for each file")]
pub enum Loaded {
    /// A learned model, or a start for learning.
    Model(Arc<Model>),
    /// A PRISM program, whose states have not been listed.
    Program(Arc<Program>),
    /// A state space from an exchange format.
    Space(StateSpace),
}

impl From<Model> for Loaded {
    fn from(model: Model) -> Self {
        Self::Model(Arc::new(model))
    }
}

impl Loaded {
    /// The model's family.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Model(model) => model.kind(),
            Self::Program(program) => program.model_type().into(),
            Self::Space(space) => space.model_type.into(),
        }
    }

    /// The program, whose names properties may use.
    pub fn program(&self) -> Option<&Program> {
        if let Self::Program(program) = self { Some(program) } else { None }
    }

    /// The unit of a CTMC's rates, if it is known.
    pub fn time_unit(&self) -> Option<TimeUnit> {
        if let Self::Model(model) = self { model.time_unit() } else { None }
    }

    /// The model with its rates in this unit. One that knows no unit is taken to be in it.
    pub fn with_time_unit(self, unit: Option<TimeUnit>) -> Result<Self> {
        match self {
            Self::Model(_) if unit.is_some() => {
                self.into_model()?.with_time_unit(unit).map(Self::from)
            }
            other => Ok(other),
        }
    }

    /// The listed states to check properties on, in whichever order comes fastest.
    pub fn to_explored(&self) -> Result<Explored> {
        match self {
            Self::Program(program) => Ok(program.explore()?),
            other => Ok(other.to_space()?.into_owned().into()),
        }
    }

    /// The state space. A program's states are in the order of their valuations, as in PRISM.
    pub fn to_space(&self) -> Result<Cow<'_, StateSpace>> {
        Ok(match self {
            Self::Model(model) => Cow::Owned(model.to_space()?),
            Self::Program(program) => Cow::Owned(program.explore()?.sorted().space),
            Self::Space(space) => Cow::Borrowed(space),
        })
    }

    /// The model, to learn from or to score with.
    pub fn to_model(&self) -> Result<Arc<Model>> {
        self.to_model_showing(&[])
    }

    /// The same, with a program's states labelled by the values of the `observed` names, if any.
    pub fn to_model_showing(&self, observed: &[String]) -> Result<Arc<Model>> {
        match self {
            Self::Model(model) => Ok(model.clone()),
            Self::Program(program) => Model::from_program(program.clone(), observed).map(Arc::new),
            Self::Space(space) => Model::from_space(space).map(Arc::new),
        }
    }

    /// The same, without a copy unless the model is shared.
    pub fn into_model(self) -> Result<Model> {
        let model = self.to_model()?;
        drop(self);
        Ok(Arc::unwrap_or_clone(model))
    }

    /// The traces' columns, if they are a program's variables, formulas or labels.
    pub fn observed_in(&self, traces: &Traces) -> Vec<String> {
        let names = traces.columns().observed.iter().map(|column| &column.0);
        let declares =
            |program: &Program| names.clone().all(|name| program.observable(name).is_ok());
        if self.program().is_some_and(declares) { names.cloned().collect() } else { Vec::new() }
    }

    /// The model as the traces show it: a program's states are labelled with the values of
    /// [the columns](Self::observed_in), if there are any.
    pub fn into_model_for(self, traces: &Traces) -> Result<Model> {
        let model = self.to_model_showing(&self.observed_in(traces))?;
        drop(self);
        Ok(Arc::unwrap_or_clone(model))
    }

    /// Draws traces. A program's state space is not built for that.
    pub fn simulate(&self, simulation: &Simulation) -> Result<Traces> {
        match self {
            Self::Program(program) => crate::simulate_program(program, simulation),
            other => crate::simulate(&*other.to_model()?, simulation),
        }
    }
}
