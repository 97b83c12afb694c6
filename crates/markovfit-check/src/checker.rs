//! Whole properties: their labels and nested operators, and the answer for the initial states.

use markovfit_prism::{
    Error, Explored, Expr, Operand, Property, Result, StateSpace, Type, suggestion,
};

use crate::operator::{Evaluation, listed, worth_one};
use crate::solver::Solver;
use crate::{Need, range};

/// A property's value for a model as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// Whether a Boolean property holds in every initial state.
    Truth(bool),
    /// The mean over the initial distribution. It may be infinite, but is never NaN.
    Number(f64),
    /// The extremes over several initial states that have no distribution.
    Range {
        /// The least value.
        minimum: f64,
        /// The greatest value.
        maximum: f64,
    },
}

/// Checks properties of one model.
///
/// A call fails if the property does not fit the model, or if no method reaches the promised
/// accuracy within the limits on work and memory.
pub struct Checker<'a> {
    model: &'a Explored,
    solver: Solver<'a>,
}

impl<'a> Checker<'a> {
    /// A checker for properties that were parsed for this model.
    pub fn new(model: &'a Explored) -> Self {
        Self { model, solver: Solver::new(&model.space) }
    }

    /// The answer for the initial states.
    pub fn check(&self, property: &Property) -> Result<Answer> {
        let space = &self.model.space;
        let everywhere = self.evaluate(property, Need::ValuesIn(&space.initial))?;
        let values = space.initial.iter().map(|&state| everywhere[state as usize]);
        let (minimum, maximum) = range(values.clone());
        require_numbers(property, values.clone())?;
        if property.expr.ty() == Type::Bool {
            return Ok(Answer::Truth(minimum != 0.0));
        }
        let Some(weights) = &space.initial_weights else {
            return Ok(Answer::Range { minimum, maximum });
        };
        let terms = values.zip(weights).filter(|term| *term.1 > 0.0);
        let mean: f64 = terms.map(|(value, weight)| value * weight).sum();
        require_numbers(property, [mean].into_iter())?;
        // The weights add up to 1 only roughly, and a probability of exactly 1 should stay that.
        Ok(Answer::Number(mean.clamp(minimum, maximum)))
    }

    /// The value in each state, with 0 and 1 for false and true.
    pub fn values(&self, property: &Property) -> Result<Vec<f64>> {
        let values = self.evaluate(property, Need::Values)?;
        require_numbers(property, values.iter().copied())?;
        Ok(values)
    }

    /// The value in each state of a formula within the property's only operator. `None` if the
    /// property has several operators, or a fault.
    pub fn state_formula(&self, property: &Property, formula: &Expr) -> Option<Vec<f64>> {
        let of_label = |(operand, _): &(Operand, usize)| match operand {
            Operand::Label(name) => label(&self.model.space, name).ok(),
            Operand::Operator(_) => None,
        };
        let labels =
            property.operands.split_last()?.1.iter().map(of_label).collect::<Option<Vec<_>>>()?;
        self.model.evaluate(formula, &labels).ok()
    }

    fn evaluate(&self, property: &Property, need: Need) -> Result<Vec<f64>> {
        let mut operands = Vec::with_capacity(property.operands.len());
        for (number, (operand, _)) in property.operands.iter().enumerate() {
            let values = match operand {
                Operand::Label(name) => label(&self.model.space, name),
                Operand::Operator(operator) => {
                    let is_whole = property.expr.operand() == Some(number);
                    let Self { model, solver } = self;
                    let evaluation = Evaluation { model, solver, operands: &operands };
                    let need = if is_whole { need } else { Need::Values };
                    evaluation.operator(operator, need).map_err(|error| error.to_string())
                }
            };
            operands.push(values.map_err(|cause| property.fault(number, cause))?);
        }
        self.model.evaluate(&property.expr, &operands)
    }
}

fn label(space: &StateSpace, name: &str) -> Result<Vec<f64>, String> {
    space.label(name).map(|states| worth_one(space, states)).ok_or_else(|| {
        let names = space.labels.iter().map(|label| &*label.name);
        format!(
            "the model has no label {name:?}{}{}",
            listed(names.clone()),
            suggestion(name, names)
        )
    })
}

fn require_numbers(property: &Property, mut values: impl Iterator<Item = f64>) -> Result<()> {
    if values.any(f64::is_nan) {
        let text = &property.text;
        return Err(Error::new(format!("{text} has no value: it comes to something like 0/0")));
    }
    Ok(())
}
