//! The types of operators, and the folding of constant arguments.

use super::Resolver;
use crate::Result;
use crate::code::Code;
use crate::expr::{Expr, Form, Op, Type};
use crate::syntax::Ast;

impl<'a> Resolver<'a> {
    pub(super) fn application(&mut self, op: Op, asts: &'a [Ast<'a>], at: usize) -> Result<Expr> {
        let mut arguments = Vec::with_capacity(asts.len());
        for ast in asts {
            arguments.push(self.expression(ast)?);
        }
        match result_type(op, &arguments) {
            Ok(ty) => Ok(apply(op, arguments, ty)),
            Err((wrong, needed)) => {
                let cause =
                    format!("expected {needed}, but this is {}", arguments[wrong].ty().described());
                Err(self.source.fault(asts.get(wrong).map_or(at, |ast| ast.at), cause))
            }
        }
    }
}

/// The operator's type, or the first argument that does not fit and what it should be.
fn result_type(op: Op, arguments: &[Expr]) -> Result<Type, (usize, &'static str)> {
    let require = |first: usize, needed: &'static str, fits: fn(Type) -> bool| {
        (first..arguments.len())
            .find(|&k| !fits(arguments[k].ty()))
            .map_or(Ok(()), |wrong| Err((wrong, needed)))
    };
    let booleans = |first| require(first, "a Boolean", |ty| ty == Type::Bool).map(|()| Type::Bool);
    let numbers = |first: usize| {
        let is_real = arguments[first..].iter().any(|argument| argument.ty() == Type::Real);
        require(first, "a number", |ty| ty != Type::Bool)
            .map(|()| if is_real { Type::Real } else { Type::Int })
    };
    let alike = |first: usize| {
        if arguments[first].ty() == Type::Bool { booleans(first) } else { numbers(first) }
    };
    match op {
        Op::Not | Op::And | Op::Or | Op::Iff | Op::Implies => booleans(0),
        Op::Conditional if arguments[0].ty() != Type::Bool => Err((0, "a Boolean")),
        Op::Conditional => alike(1),
        Op::Equal | Op::Unequal => alike(0).map(|_| Type::Bool),
        Op::Less | Op::AtMost | Op::Greater | Op::AtLeast => numbers(0).map(|_| Type::Bool),
        Op::Negate | Op::Add | Op::Multiply | Op::Power | Op::Min | Op::Max => numbers(0),
        Op::Divide | Op::Log => numbers(0).map(|_| Type::Real),
        Op::Floor | Op::Ceil | Op::Round => numbers(0).map(|_| Type::Int),
        Op::Modulo => require(0, "an integer", |ty| ty == Type::Int).map(|()| Type::Int),
    }
}

/// The operator applied to arguments of the right types, computed as far as they are constant.
pub(crate) fn apply(op: Op, mut arguments: Vec<Expr>, ty: Type) -> Expr {
    match op {
        Op::Implies => {
            arguments[0] = apply(Op::Not, vec![arguments[0].clone()], ty);
            return apply(Op::Or, arguments, ty);
        }
        Op::And | Op::Or => {
            let decisive = f64::from(op == Op::Or);
            arguments.retain(|argument| argument.value() != Some(1.0 - decisive));
            match &arguments[..] {
                [] => return Expr::constant(1.0 - decisive, ty),
                [only] => return only.clone(),
                _ if arguments.iter().any(|argument| argument.value() == Some(decisive)) => {
                    return Expr::constant(decisive, ty);
                }
                _ => {}
            }
        }
        Op::Conditional => {
            let chosen = arguments[0]
                .value()
                .map(|condition| &arguments[if condition == 0.0 { 2 } else { 1 }]);
            if let Some(chosen) = chosen.filter(|chosen| chosen.ty() == ty) {
                return chosen.clone();
            }
        }
        _ => {}
    }
    let is_constant = arguments.iter().all(|argument| argument.value().is_some());
    let expr = Expr::new(Form::Apply(op, arguments), ty);
    // A constant without a value is an error only where it is evaluated.
    match is_constant.then(|| Code::new(&expr).evaluate(&[], &[])) {
        Some(Ok(value)) => Expr::constant(value, ty),
        _ => expr,
    }
}
