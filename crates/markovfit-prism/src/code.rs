//! Expressions compiled for evaluation in many states.

use crate::expr::{Expr, Fault, Form, Op, Type};

/// Inclusive ranges of integers, ascending and apart.
pub(crate) type Ranges = Vec<(i32, i32)>;

/// An expression in which the usual shapes, such as `x+1` and tests of one variable, are single steps.
pub(crate) enum Code {
    Value(f64),
    Variable(usize),
    Operand(usize),
    /// An integer variable plus an integer.
    Shifted(usize, f64),
    Between(usize, i32, i32),
    Among(usize, Ranges),
    All(Vec<Code>),
    Any(Vec<Code>),
    Conditional(Box<[Code; 3]>),
    Apply(Op, Type, Vec<Code>),
}

impl Code {
    /// Compiles an expression without parameters.
    pub fn new(expr: &Expr) -> Self {
        let (op, arguments) = match expr.form() {
            Form::Value(value) => return Self::Value(*value),
            Form::Variable(variable) if expr.ty() == Type::Bool => {
                return Self::Between(*variable, 1, 1);
            }
            Form::Variable(variable) => return Self::Variable(*variable),
            Form::Operand(number) => return Self::Operand(*number),
            Form::Parameter(_) => unreachable!("parameters are given values first"),
            Form::Apply(op, arguments) => (*op, Vec::from_iter(arguments.iter().map(Self::new))),
        };
        if let Some((variable, ranges)) = as_test(op, &arguments) {
            return match ranges[..] {
                [(low, high)] => Self::Between(variable, low, high),
                _ => Self::Among(variable, ranges),
            };
        }
        match (op, &arguments[..]) {
            (Op::Add, &[Self::Variable(variable), Self::Value(step)]) if expr.ty() == Type::Int => {
                Self::Shifted(variable, step)
            }
            (Op::And, _) => Self::All(arguments),
            (Op::Or, _) => Self::Any(arguments),
            (Op::Conditional, _) => {
                Self::Conditional(arguments.try_into().ok().expect("it has three"))
            }
            _ => Self::Apply(op, expr.ty(), arguments),
        }
    }

    /// The variable and its allowed values, if this only tests one.
    pub fn test(&self) -> Option<(usize, Ranges)> {
        match self {
            Self::Between(variable, low, high) => Some((*variable, vec![(*low, *high)])),
            Self::Among(variable, ranges) => Some((*variable, ranges.clone())),
            _ => None,
        }
    }

    /// The tests that must pass before anything else in a guard is evaluated.
    pub fn leading_tests(&self) -> Vec<(usize, Ranges)> {
        match self {
            Self::All(parts) => parts.iter().map_while(Self::test).collect(),
            _ => Vec::from_iter(self.test()),
        }
    }

    #[inline(always)]
    pub fn holds(&self, state: &[i32], operands: &[f64]) -> Result<bool, Fault> {
        match self {
            Self::Between(variable, low, high) => Ok((*low..=*high).contains(&state[*variable])),
            _ => Ok(self.evaluate_compound(state, operands)? != 0.0),
        }
    }

    #[inline(always)]
    pub fn evaluate(&self, state: &[i32], operands: &[f64]) -> Result<f64, Fault> {
        match self {
            Self::Value(value) => Ok(*value),
            Self::Variable(variable) => Ok(f64::from(state[*variable])),
            _ => self.evaluate_compound(state, operands),
        }
    }

    fn evaluate_compound(&self, state: &[i32], operands: &[f64]) -> Result<f64, Fault> {
        match self {
            Self::Value(value) => Ok(*value),
            Self::Variable(variable) => Ok(f64::from(state[*variable])),
            Self::Operand(number) => Ok(operands[*number]),
            Self::Shifted(variable, step) => {
                Op::Add.apply(Type::Int, f64::from(state[*variable]), *step)
            }
            Self::Between(variable, low, high) => {
                Ok(f64::from((*low..=*high).contains(&state[*variable])))
            }
            Self::Among(variable, ranges) => {
                let value = state[*variable];
                let range = ranges.get(ranges.partition_point(|range| range.1 < value));
                Ok(f64::from(range.is_some_and(|range| range.0 <= value)))
            }
            Self::All(parts) | Self::Any(parts) => {
                let decisive = matches!(self, Self::Any(_));
                for part in parts {
                    if part.holds(state, operands)? == decisive {
                        return Ok(f64::from(decisive));
                    }
                }
                Ok(f64::from(!decisive))
            }
            Self::Conditional(parts) => parts[if parts[0].holds(state, operands)? { 1 } else { 2 }]
                .evaluate(state, operands),
            Self::Apply(op, ty, arguments) => {
                let mut value = arguments[0].evaluate(state, operands)?;
                if arguments.len() == 1 {
                    return op.apply(*ty, value, 0.0);
                }
                for argument in &arguments[1..] {
                    value = op.apply(*ty, value, argument.evaluate(state, operands)?)?;
                }
                Ok(value)
            }
        }
    }
}

/// The operator applied to its arguments as a test of one variable, if it is one.
fn as_test(op: Op, arguments: &[Code]) -> Option<(usize, Ranges)> {
    if let &[Code::Variable(variable), Code::Value(value)] = arguments {
        let bound = Some(value as i32).filter(|&bound| f64::from(bound) == value)?;
        let ranges = match op {
            Op::Equal => vec![(bound, bound)],
            Op::AtMost => vec![(i32::MIN, bound)],
            Op::AtLeast => vec![(bound, i32::MAX)],
            Op::Unequal => complement(&[(bound, bound)]),
            Op::Greater => complement(&[(i32::MIN, bound)]),
            Op::Less => complement(&[(bound, i32::MAX)]),
            _ => return None,
        };
        return Some((variable, ranges));
    }
    if !matches!(op, Op::Not | Op::And | Op::Or) {
        return None;
    }
    let variable = arguments[0].test()?.0;
    let mut all = Vec::new();
    for argument in arguments {
        let (_, ranges) = argument.test().filter(|test| test.0 == variable)?;
        all.extend(if op == Op::And { complement(&ranges) } else { ranges });
    }
    all.sort_unstable();
    all.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    Some((variable, if op == Op::Or { all } else { complement(&all) }))
}

fn complement(ranges: &[(i32, i32)]) -> Ranges {
    let (mut gaps, mut next) = (Vec::new(), Some(i32::MIN));
    for &(low, high) in ranges {
        gaps.extend(next.filter(|&next| next < low).map(|next| (next, low - 1)));
        next = high.checked_add(1);
    }
    gaps.extend(next.map(|next| (next, i32::MAX)));
    gaps
}
