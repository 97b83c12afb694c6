//! Checked properties.
//!
//! The types that describe operators take the types of their state formulas (`E`) and of their
//! numbers (`N`) as parameters only so that the parser can use them too.

use crate::resolve::{Names, Resolver};
use crate::syntax::Parser;
use crate::{Constants, Expr, Program, Result, Source};

/// The scheduler that an operator on an MDP asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimum {
    /// `min`
    Minimum,
    /// `max`
    Maximum,
}

/// The relation in a threshold such as `P>=0.5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `>`
    Greater,
    /// `>=`
    AtLeast,
}

/// The steps or times in which a path formula looks. Limits are finite and not negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bound<N = f64> {
    /// The earliest, if there is one.
    pub lower: Option<N>,
    /// The latest, if there is one.
    pub upper: Option<N>,
    /// Whether the earliest is itself left out.
    pub lower_is_strict: bool,
    /// Whether the latest is itself left out.
    pub upper_is_strict: bool,
}

/// What `P` measures.
#[derive(Clone, Debug)]
pub enum PathFormula<E = Expr, N = f64> {
    /// `X goal`
    Next(E),
    /// `hold U goal`; `F goal` is `true U goal`.
    Until {
        /// Holds until the goal.
        hold: E,
        /// When the goal counts.
        bound: Bound<N>,
        /// Is reached.
        goal: E,
    },
    /// `hold W goal`, which is `!(!goal U (!hold & !goal))`; `G hold` is `hold W false`.
    WeakUntil {
        /// Holds until the goal, or for ever.
        hold: E,
        /// When a failure to hold counts.
        bound: Bound<N>,
        /// May be reached.
        goal: E,
    },
}

/// What `R` measures.
#[derive(Clone, Debug)]
pub enum RewardFormula<E = Expr, N = f64> {
    /// `F goal`
    Reaching(E),
    /// `C<=t`
    Cumulative(N),
    /// `C`
    Total,
    /// `I=t`
    Instantaneous(N),
    /// `S`
    LongRun,
}

/// The reward structure of an `R` operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RewardName {
    /// Counted from 0. A bare `R` means the first.
    Numbered(usize),
    /// `R{"name"}`
    Named(String),
}

/// The number that an operator computes in each state.
#[derive(Clone, Debug)]
pub enum Measure<E = Expr, N = f64> {
    /// `P`
    Probability(PathFormula<E, N>),
    /// `R`
    Reward(RewardName, RewardFormula<E, N>),
    /// `S`: the long-run share of these states.
    LongRun(E),
    /// `T`: the expected steps or time to reach these states.
    Time(E),
}

/// `P`, `R`, `S` or `T`. Its value is Boolean if it has a threshold.
#[derive(Clone, Debug)]
pub struct Operator<E = Expr, N = f64> {
    /// What it computes.
    pub measure: Measure<E, N>,
    /// `min` or `max`, if written.
    pub optimum: Option<Optimum>,
    /// `None` for `=?`.
    pub threshold: Option<(Comparison, N)>,
}

/// A part of a property whose values the checker supplies.
#[derive(Clone, Debug)]
pub enum Operand {
    /// A label of the model.
    Label(String),
    /// An operator, whose expressions use only earlier operands.
    Operator(Operator),
}

/// A property, as an expression over the model's variables and its own operands.
#[derive(Clone, Debug)]
pub struct Property {
    /// The name that a file of properties gives it.
    pub name: Option<String>,
    /// As written.
    pub text: String,
    /// Its labels and operators, inner ones first, each with its offset in the source.
    pub operands: Vec<(Operand, usize)>,
    /// The whole property.
    pub expr: Expr,
    source: Source,
}

impl Property {
    /// Parses one property or a file of them. They may use the names that `program` declares.
    pub fn parse(
        source: &Source,
        program: Option<&Program>,
        constants: &Constants,
    ) -> Result<Vec<Self>> {
        let file = Parser::new(source)?.properties()?;
        if file.queries.is_empty() {
            return Err(source.general("it holds no property"));
        }
        let none = Names::default();
        let outer = program.map_or(&none, |program| &program.names);
        let properties = file.queries.iter().map(|query| {
            let mut resolver = Resolver::for_property(source, &file, constants, outer)?;
            let expr = resolver.expression(&query.formula)?;
            let (name, text) = (query.name.map(String::from), query.text.to_owned());
            Ok(Self { name, text, operands: resolver.operands, expr, source: source.clone() })
        });
        properties.collect()
    }

    /// An error that shows the place of an operand.
    pub fn fault(&self, operand: usize, cause: impl AsRef<str>) -> crate::Error {
        self.source.fault(self.operands[operand].1, cause)
    }
}
