//! Variables as bit fields of a diagram's index, and expressions as diagrams.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;

use markovfit_dd::{Axis, Diagram, Exact, Full, Manager, Shape, Zero};

use crate::expr::{Form, Op};
use crate::{Expr, Program, Variable};

/// A function of the state, or of a pair of states. A set has the values 0 and 1.
pub(super) type Function = Diagram<Exact>;

/// An expression's values, and the set of states in which it has none.
pub(super) struct Partial {
    pub value: Function,
    pub faults: Function,
}

/// Each variable is a field of index bits, with its highest bit first.
pub(super) struct Encoding<'p> {
    pub manager: Manager<Exact>,
    variables: &'p [Variable],
    fields: Vec<Range<u32>>,
    values: Vec<Function>,
    /// For each variable, the pairs of states in which it stays the same.
    unchanged: Vec<Function>,
    pub one: Function,
}

/// All values of a variable that starts at a constant and is only ever assigned constants.
fn assigned_constants(program: &Program, variable: usize) -> Option<BTreeSet<i64>> {
    let commands = program.groups.iter().flat_map(|group| &group.commands);
    let assignments =
        commands.flat_map(|command| &command.updates).flat_map(|update| &update.assignments);
    let constants = assignments.filter(|(target, _)| *target == variable).map(|(_, expr)| {
        if let Form::Value(value) = expr.form() { Some(*value as i64) } else { None }
    });
    let initial = program.init.is_none().then(|| program.variables[variable].initial.into());
    [initial].into_iter().chain(constants).collect()
}

impl<'p> Encoding<'p> {
    pub fn new(program: &'p Program, order: &[usize], capacity: usize) -> Result<Self, Full> {
        let variables = &program.variables[..];
        let (mut fields, mut bits) = (vec![0..0; variables.len()], 0);
        for &variable in order {
            fields[variable] = bits..bits + variables[variable].bits();
            bits = fields[variable].end;
        }
        let manager = Manager::new(Shape { bits, tile: 1 }, capacity);
        let one = manager.constant_vector(Exact(1.0))?;
        let mut encoding =
            Self { manager, variables, fields, values: Vec::new(), unchanged: Vec::new(), one };
        for (number, variable) in variables.iter().enumerate() {
            // A code that occurs in no state repeats a value that does, which adds no terminals.
            let occurring = assigned_constants(program, number);
            let value = |code: u64| {
                let value = (i64::from(variable.low) + code as i64).min(variable.high.into());
                let below =
                    occurring.as_ref().and_then(|values| values.range(..=value).next_back());
                Exact(*below.unwrap_or(&value) as f64)
            };
            encoding.values.push(encoding.manager.table(
                Axis::Row,
                encoding.fields[number].clone(),
                value,
            )?);
            let unchanged =
                encoding.column_bits_equal(number, |bit, _| encoding.bit(Axis::Row, bit))?;
            encoding.unchanged.push(unchanged);
        }
        Ok(encoding)
    }

    fn bit(&self, axis: Axis, bit: u32) -> Result<Function, Full> {
        self.manager.table(axis, bit..bit + 1, |digit| Exact(digit as f64))
    }

    /// The pairs in which each column bit of the variable equals `digit` of that bit and its power.
    fn column_bits_equal(
        &self,
        variable: usize,
        digit: impl Fn(u32, u32) -> Result<Function, Full>,
    ) -> Result<Function, Full> {
        self.fields[variable].clone().rev().zip(0..).try_fold(
            self.one.clone(),
            |lower, (bit, power)| {
                let equal = self.manager.zip(
                    &self.bit(Axis::Column, bit)?,
                    &digit(bit, power)?,
                    Zero::Unknown,
                    |a, b| Exact(f64::from(a == b)),
                )?;
                self.and(&equal, &lower)
            },
        )
    }

    pub fn and(&self, a: &Function, b: &Function) -> Result<Function, Full> {
        self.manager.hadamard(a, b)
    }

    pub fn or(&self, a: &Function, b: &Function) -> Result<Function, Full> {
        self.manager.zip(a, b, Zero::Neutral, |_, _| Exact(1.0))
    }

    pub fn not(&self, set: &Function) -> Result<Function, Full> {
        self.test(set, |value| value == 0.0)
    }

    /// The set where the function's value passes the test.
    pub fn test(&self, function: &Function, test: impl Fn(f64) -> bool) -> Result<Function, Full> {
        self.manager
            .zip(function, function, Zero::Unknown, |value, _| Exact(f64::from(test(value.0))))
    }

    /// The valid states that agree with `test` on each variable's number and value.
    pub fn states_where(&self, test: impl Fn(&Variable, i64) -> bool) -> Result<Function, Full> {
        self.variables.iter().zip(&self.fields).rev().try_fold(
            self.one.clone(),
            |lower, (variable, field)| {
                let passes = |code: u64| {
                    Exact(f64::from(test(variable, i64::from(variable.low) + code as i64)))
                };
                self.and(&self.manager.table(Axis::Row, field.clone(), passes)?, &lower)
            },
        )
    }

    /// The pairs in which the variable takes the value, and the states in which that is in its range.
    pub fn assignment(
        &self,
        variable: usize,
        value: &Function,
    ) -> Result<(Function, Function), Full> {
        let Variable { low, high, .. } = self.variables[variable];
        let fits = self.test(value, |value| (low.into()..=high.into()).contains(&value))?;
        let digit = |_, power: u32| {
            self.test(value, |value| (value - f64::from(low)) as u64 >> power & 1 == 1)
        };
        Ok((self.and(&self.column_bits_equal(variable, digit)?, &fits)?, fits))
    }

    /// The pairs of states that agree on the variables that `keeps` picks.
    pub fn keeping(&self, keeps: impl Fn(usize) -> bool) -> Result<Function, Full> {
        let mut kept = (0..self.variables.len()).rev().filter(|&variable| keeps(variable));
        kept.try_fold(self.one.clone(), |lower, variable| {
            self.and(&self.unchanged[variable], &lower)
        })
    }

    /// For each bit, whether it belongs to one of the marked variables.
    pub fn bits_of(&self, marked: &[bool]) -> Vec<bool> {
        let mut bits = vec![false; self.manager.shape().bits as usize];
        for (field, &marked) in self.fields.iter().zip(marked) {
            bits[field.start as usize..field.end as usize].fill(marked);
        }
        bits
    }

    /// The valuation that an index stands for.
    pub fn decode(&self, bits: &[bool]) -> Vec<i32> {
        let code = |field: &Range<u32>| {
            field.clone().fold(0, |code, bit| 2 * code + i32::from(bits[bit as usize]))
        };
        self.variables
            .iter()
            .zip(&self.fields)
            .map(|(variable, field)| variable.low + code(field))
            .collect()
    }

    pub fn evaluate(&self, expr: &Expr) -> Result<Partial, Full> {
        let total = |value| Partial { value, faults: self.manager.zero() };
        match expr.form() {
            Form::Value(value) => Ok(total(self.manager.constant_vector(Exact(*value))?)),
            Form::Variable(variable) => Ok(total(self.values[*variable].clone())),
            Form::Parameter(_) | Form::Operand(_) => unreachable!("the program has neither"),
            Form::Apply(Op::Conditional, arguments) => self.conditional(arguments),
            Form::Apply(op, arguments) => {
                let first = self.evaluate(&arguments[0])?;
                if arguments.len() == 1 {
                    return self.combine(*op, expr, &first, &first);
                }
                arguments[1..].iter().try_fold(first, |left, right| {
                    self.combine(*op, expr, &left, &self.evaluate(right)?)
                })
            }
        }
    }

    fn combine(
        &self,
        op: Op,
        whole: &Expr,
        left: &Partial,
        right: &Partial,
    ) -> Result<Partial, Full> {
        let (a, b) = (&left.value, &right.value);
        let (value, new_faults) = match op {
            // The right side is evaluated only where the left does not decide.
            Op::And => (self.and(a, b)?, self.and(a, &right.faults)?),
            Op::Or if right.faults == self.manager.zero() => (self.or(a, b)?, self.manager.zero()),
            Op::Or => (self.or(a, b)?, self.and(&self.not(a)?, &right.faults)?),
            _ => {
                let failed = Cell::new(false);
                let apply = |a: Exact, b: Exact| {
                    op.apply(whole.ty(), a.0, b.0).inspect_err(|_| failed.set(true))
                };
                let value = self
                    .manager
                    .zip(a, b, Zero::Unknown, |a, b| Exact(apply(a, b).unwrap_or(0.0)))?;
                let own = || {
                    self.manager
                        .zip(a, b, Zero::Unknown, |a, b| Exact(f64::from(apply(a, b).is_err())))
                };
                (
                    value,
                    if failed.get() {
                        self.or(&own()?, &right.faults)?
                    } else {
                        right.faults.clone()
                    },
                )
            }
        };
        Ok(Partial { value, faults: self.or(&left.faults, &new_faults)? })
    }

    fn conditional(&self, arguments: &[Expr]) -> Result<Partial, Full> {
        let condition = self.evaluate(&arguments[0])?;
        let mut result = Partial { value: self.manager.zero(), faults: condition.faults };
        for (states, arm) in
            [self.not(&condition.value)?, condition.value].iter().rev().zip(&arguments[1..])
        {
            let arm = self.evaluate(arm)?;
            result.value = self.manager.add(&result.value, &self.and(states, &arm.value)?)?;
            result.faults = self.or(&result.faults, &self.and(states, &arm.faults)?)?;
        }
        Ok(result)
    }
}
