//! State spaces as dictionaries of arrays, on their way to and from Storm.

use std::sync::Arc;

use markovfit::prism::{Label, ModelType, Rewards, StateSpace, Template};
use markovfit::{Error, Loaded};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::Vector;
use crate::errors::{Result, wrong};
use crate::running;

/// The fields of a [`StateSpace`].
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Space<'py> {
    model_type: String,
    choice_starts: Vec<usize>,
    branch_starts: Vec<usize>,
    targets: Vector<'py, u32>,
    weights: Vector<'py>,
    actions: Vec<String>,
    choice_actions: Vec<u32>,
    initial: Vec<u32>,
    initial_weights: Option<Vec<f64>>,
    deadlocks: Vec<u32>,
    labels: Vec<(String, Vec<u32>)>,
    observed_labels: usize,
    rewards: Vec<(String, Vec<f64>, Vec<f64>)>,
}

impl<'py> Space<'py> {
    pub fn new(py: Python<'py>, space: StateSpace) -> Self {
        Self {
            model_type: space.model_type.keyword().into(),
            choice_starts: space.choice_starts,
            branch_starts: space.branch_starts,
            targets: space.targets.into_pyarray(py),
            weights: space.weights.into_pyarray(py),
            actions: space.actions,
            choice_actions: space.choice_actions,
            initial: space.initial,
            initial_weights: space.initial_weights,
            deadlocks: space.deadlocks,
            labels: space.labels.into_iter().map(|label| (label.name, label.states)).collect(),
            observed_labels: space.observed_labels,
            rewards: space
                .rewards
                .into_iter()
                .map(|own| (own.name, own.states, own.choices))
                .collect(),
        }
    }

    /// Storm has kept the structure sound; its numbers are checked as a model's are.
    pub fn into_state_space(self) -> Result<StateSpace> {
        let types = [ModelType::Dtmc, ModelType::Ctmc, ModelType::Mdp];
        let Some(model_type) = types.into_iter().find(|own| own.keyword() == self.model_type)
        else {
            return wrong(format!("a {} is no DTMC, CTMC or MDP", self.model_type));
        };
        let space = StateSpace {
            model_type,
            choice_starts: self.choice_starts,
            branch_starts: self.branch_starts,
            targets: self.targets.readonly().as_array().to_vec(),
            weights: self.weights.readonly().as_array().to_vec(),
            actions: self.actions,
            choice_actions: self.choice_actions,
            initial: self.initial,
            initial_weights: self.initial_weights,
            deadlocks: self.deadlocks,
            labels: self.labels.into_iter().map(|(name, states)| Label { name, states }).collect(),
            observed_labels: self.observed_labels,
            rewards: self
                .rewards
                .into_iter()
                .map(|(name, states, choices)| Rewards { name, states, choices })
                .collect(),
        };
        markovfit::Model::from_space(&space)?;
        Ok(space)
    }
}

pub type Formulas = (Vec<Vec<String>>, Vec<u32>, Vec<(u32, u32, String)>);

pub fn formulas(py: Python, loaded: Arc<Loaded>, most: usize) -> Result<Formulas> {
    running::run(py, move || {
        let program =
            loaded.program().ok_or_else(|| Error::Request("it is no PRISM program".into()))?;
        let all = Template::new(program)?.formulas(most)?;
        Ok((all.labels, all.initial, all.transitions))
    })
}
