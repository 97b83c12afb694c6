//! The text of programs and properties, parsed but not yet checked.

mod declarations;
mod expressions;
mod parser;
mod properties;

use crate::expr::{Op, Type};
use crate::{ModelType, Operator};
pub(crate) use parser::{MOST_NESTING, Parser};

/// A name and its byte offset in the source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'s> {
    pub text: &'s str,
    pub at: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Ast<'s> {
    pub at: usize,
    pub depth: usize,
    pub node: Node<'s>,
}

#[derive(Clone, Debug)]
pub(crate) enum Node<'s> {
    Literal(f64, Type),
    Name(&'s str),
    Apply(Op, Vec<Ast<'s>>),
    Label(&'s str),
    Operator(Box<Operator<Ast<'s>, Ast<'s>>>),
}

pub(crate) struct Constant<'s> {
    pub name: Name<'s>,
    pub ty: Type,
    pub value: Option<Ast<'s>>,
}

pub(crate) enum Domain<'s> {
    Bool,
    Unbounded,
    Range(Ast<'s>, Ast<'s>),
}

pub(crate) struct Variable<'s> {
    pub name: Name<'s>,
    pub domain: Domain<'s>,
    pub initial: Option<Ast<'s>>,
}

pub(crate) struct Update<'s> {
    pub weight: Option<Ast<'s>>,
    pub assignments: Vec<(Name<'s>, Ast<'s>)>,
}

pub(crate) struct Command<'s> {
    /// Empty for no action; its offset is the command's.
    pub action: Name<'s>,
    pub guard: Ast<'s>,
    pub updates: Vec<Update<'s>>,
}

pub(crate) enum Module<'s> {
    Own { variables: Vec<Variable<'s>>, commands: Vec<Command<'s>> },
    Renamed { base: Name<'s>, pairs: Vec<(Name<'s>, Name<'s>)> },
}

pub(crate) struct RewardItem<'s> {
    /// `None` for a state reward.
    pub action: Option<Name<'s>>,
    pub guard: Ast<'s>,
    pub value: Ast<'s>,
}

/// Which actions the two sides of a parallel composition take together.
pub(crate) enum Shared<'s> {
    Common,
    Listed(Vec<Name<'s>>),
}

pub(crate) enum System<'s> {
    Module(Name<'s>),
    /// The first operand, composed with each further one in turn.
    Parallel(Box<System<'s>>, Vec<(Shared<'s>, System<'s>)>),
    /// Renames actions, one list after the other; hiding renames to the empty name.
    Renamed(Box<System<'s>>, Vec<Vec<(Name<'s>, &'s str)>>),
}

/// A property with its name, if any, and its text.
pub(crate) struct Query<'s> {
    pub name: Option<&'s str>,
    pub text: &'s str,
    pub formula: Ast<'s>,
}

/// A model file or a file of properties.
#[derive(Default)]
pub(crate) struct File<'s> {
    pub model_type: Option<ModelType>,
    pub constants: Vec<Constant<'s>>,
    pub formulas: Vec<(Name<'s>, Ast<'s>)>,
    pub labels: Vec<(Name<'s>, Ast<'s>)>,
    pub globals: Vec<Variable<'s>>,
    pub modules: Vec<(Name<'s>, Module<'s>)>,
    pub rewards: Vec<(Name<'s>, Vec<RewardItem<'s>>)>,
    pub init: Option<Ast<'s>>,
    pub system: Option<(usize, System<'s>)>,
    pub queries: Vec<Query<'s>>,
}
