//! The grammar of expressions.

use super::parser::{Kind, MOST_NESTING, Parser};
use super::{Ast, Node};
use crate::Result;
use crate::expr::{Op, Type};

/// How tightly operators bind, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Conditional,
    Implies,
    Iff,
    Or,
    And,
    Not,
    Equality,
    Relation,
    Sum,
    Product,
    Power,
    Negation,
}

/// An infix operator with its own level and that of its right operand.
fn infix(token: &str) -> Option<(Op, Level, Level)> {
    Some(match token {
        "?" => (Op::Conditional, Level::Conditional, Level::Conditional),
        "=>" => (Op::Implies, Level::Implies, Level::Implies),
        "<=>" => (Op::Iff, Level::Iff, Level::Or),
        "|" => (Op::Or, Level::Or, Level::And),
        "&" => (Op::And, Level::And, Level::Not),
        "=" => (Op::Equal, Level::Equality, Level::Relation),
        "!=" => (Op::Unequal, Level::Equality, Level::Relation),
        "<" => (Op::Less, Level::Relation, Level::Sum),
        "<=" => (Op::AtMost, Level::Relation, Level::Sum),
        ">" => (Op::Greater, Level::Relation, Level::Sum),
        ">=" => (Op::AtLeast, Level::Relation, Level::Sum),
        "+" | "-" => (Op::Add, Level::Sum, Level::Product),
        "*" => (Op::Multiply, Level::Product, Level::Power),
        "/" => (Op::Divide, Level::Product, Level::Power),
        "^" => (Op::Power, Level::Power, Level::Power),
        _ => return None,
    })
}

/// A function with the least and most arguments it takes.
fn function(name: &str) -> Option<(Op, usize, usize)> {
    Some(match name {
        "min" => (Op::Min, 2, usize::MAX),
        "max" => (Op::Max, 2, usize::MAX),
        "floor" => (Op::Floor, 1, 1),
        "ceil" => (Op::Ceil, 1, 1),
        "round" => (Op::Round, 1, 1),
        "pow" => (Op::Power, 2, 2),
        "mod" => (Op::Modulo, 2, 2),
        "log" => (Op::Log, 2, 2),
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    pub(super) fn expression(&mut self) -> Result<Ast<'s>> {
        self.expression_from(Level::Conditional)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    pub(super) fn expression_from(&mut self, least: Level) -> Result<Ast<'s>> {
        self.nested(|parser| {
            let mut left = parser.operand()?;
            while let Some((op, _, right_level)) =
                infix(parser.peek()).filter(|infix| infix.1 >= least)
            {
                let (at, token) = (parser.at(), parser.advance());
                let mut right = parser.expression_from(right_level)?;
                if token == "-" {
                    right = parser.apply(at, Op::Negate, vec![right])?;
                }
                left = parser.extend(at, op, left, right)?;
            }
            Ok(left)
        })
    }

    /// Applies an infix operator. Chains of one operator stay flat, so that their length has no limit.
    fn extend(&mut self, at: usize, op: Op, mut left: Ast<'s>, right: Ast<'s>) -> Result<Ast<'s>> {
        match &mut left.node {
            Node::Apply(own, arguments)
                if *own == op && matches!(op, Op::And | Op::Or | Op::Add | Op::Multiply) =>
            {
                left.depth = left.depth.max(right.depth + 1);
                arguments.push(right);
                Ok(left)
            }
            _ if op == Op::Conditional => {
                self.expect(":")?;
                let otherwise = self.expression()?;
                self.apply(at, op, vec![left, right, otherwise])
            }
            _ => self.apply(at, op, vec![left, right]),
        }
    }

    fn apply(&self, at: usize, op: Op, arguments: Vec<Ast<'s>>) -> Result<Ast<'s>> {
        let depth = 1 + arguments.iter().map(|argument| argument.depth).max().unwrap_or(0);
        if depth > MOST_NESTING {
            Err(self.too_deep())
        } else {
            Ok(Ast { at, depth, node: Node::Apply(op, arguments) })
        }
    }

    fn operand(&mut self) -> Result<Ast<'s>> {
        let at = self.at();
        if self.take("(") {
            return self.until(")", Self::expression);
        }
        for (token, op, level) in [("!", Op::Not, Level::Not), ("-", Op::Negate, Level::Negation)] {
            if self.take(token) {
                let argument = self.expression_from(level)?;
                return self.apply(at, op, vec![argument]);
            }
        }
        if self.in_property && self.sees_operator() {
            return self.operator();
        }
        if self.peek_at(1).text == "(" && (self.peek() == "func" || function(self.peek()).is_some())
        {
            return self.call();
        }
        Ok(Ast { at, depth: 1, node: self.leaf()? })
    }

    fn leaf(&mut self) -> Result<Node<'s>> {
        let (at, token) = (self.at(), self.peek_at(0));
        let node = match token.kind {
            Kind::Integer => match token.text.parse::<i32>() {
                Ok(value) => Node::Literal(value.into(), Type::Int),
                Err(_) => return Err(self.fault(at, "this integer does not fit in 32 bits")),
            },
            Kind::Real => Node::Literal(
                fast_float2::parse(token.text).expect("the token is a number"),
                Type::Real,
            ),
            Kind::Quoted if self.in_property => Node::Label(token.text.trim_matches('"')),
            _ if matches!(token.text, "true" | "false") => {
                Node::Literal(f64::from(token.text == "true"), Type::Bool)
            }
            _ if self.sees_name() => Node::Name(token.text),
            _ => return Err(self.unexpected("an expression")),
        };
        self.advance();
        Ok(node)
    }

    /// `max(a, b)`, or the old form `func(max, a, b)`.
    fn call(&mut self) -> Result<Ast<'s>> {
        let (at, mut name) = (self.at(), self.advance());
        self.expect("(")?;
        if name == "func" {
            name = self.until(",", Self::name)?.text;
        }
        let Some((op, least, most)) = function(name) else {
            return Err(self.fault(at, format!("there is no function {name}")));
        };
        let arguments = self.until(")", |parser| parser.separated(",", Self::expression))?;
        if !(least..=most).contains(&arguments.len()) {
            let more = if most > least { " or more" } else { "" };
            return Err(self.fault(
                at,
                format!("{name} takes {least}{more} arguments, not {}", arguments.len()),
            ));
        }
        self.apply(at, op, arguments)
    }
}
