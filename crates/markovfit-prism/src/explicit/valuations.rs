//! The values of the variables in each listed state.

use super::Packing;
use crate::code::Code;
use crate::{Error, Expr, Program, Result, StateSpace, Variable};

/// The variables of a program, and their values in each state. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Valuations {
    variables: Vec<Variable>,
    packing: Packing,
    states: Vec<u64>,
}

impl Valuations {
    pub(crate) fn new(program: &Program, packing: Packing, states: Vec<u64>) -> Self {
        Self { variables: program.variables.clone(), packing, states }
    }

    /// The variables.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Their values in a state.
    pub fn of(&self, state: usize) -> Vec<i32> {
        let mut values = vec![0; self.variables.len()];
        self.packing.unpack(self.packed(state), &mut values);
        values
    }

    fn packed(&self, state: usize) -> &[u64] {
        &self.states[state * self.packing.words()..][..self.packing.words()]
    }
}

/// A state space whose states may have valuations.
#[derive(Clone, Debug)]
pub struct Explored {
    /// The states and transitions.
    pub space: StateSpace,
    /// Empty unless the space was built from a program.
    pub valuations: Valuations,
}

impl From<StateSpace> for Explored {
    fn from(space: StateSpace) -> Self {
        Self { space, valuations: Valuations::default() }
    }
}

impl Explored {
    /// The value in each state of an expression from a [`Property`](crate::Property) that was parsed
    /// for this model. `operands` holds the values, by state, of the operands that it may use.
    pub fn evaluate(&self, expr: &Expr, operands: &[Vec<f64>]) -> Result<Vec<f64>> {
        if let Some(operand) = expr.operand() {
            return Ok(operands[operand].clone());
        }
        let code = Code::new(expr);
        let (mut values, mut own) = (vec![0; expr.variables_end()], vec![0.0; operands.len()]);
        let in_state = |state: usize| {
            self.valuations.packing.unpack(self.valuations.packed(state), &mut values);
            own.iter_mut().zip(operands).for_each(|(own, operand)| *own = operand[state]);
            code.evaluate(&values, &own).map_err(|fault| {
                Error::new(format!("the property has no value in some state: {fault}"))
            })
        };
        (0..self.space.states()).map(in_state).collect()
    }

    /// The same model with its states in the order of their valuations, as PRISM numbers them.
    pub fn sorted(self) -> Self {
        let mut order: Vec<u32> = (0..self.space.states() as u32).collect();
        let packed = |state: &u32| self.valuations.packed(*state as usize);
        if order.is_sorted_by_key(packed) {
            return self;
        }
        order.sort_unstable_by_key(packed);
        let states = order.iter().flat_map(packed).copied().collect();
        Self {
            space: self.space.reordered(&order),
            valuations: Valuations { states, ..self.valuations },
        }
    }
}
