//! The grammar of properties.

use super::expressions::Level;
use super::parser::{Kind, Parser};
use super::{Ast, File, Node, Query};
use crate::{
    Bound, Comparison, Measure, Operator, Optimum, PathFormula, Result, RewardFormula, RewardName,
    Type,
};

fn comparison(token: &str) -> Option<Comparison> {
    match token {
        "<" => Some(Comparison::Less),
        "<=" => Some(Comparison::AtMost),
        ">" => Some(Comparison::Greater),
        ">=" => Some(Comparison::AtLeast),
        _ => None,
    }
}

fn optimum(token: &str) -> Option<Optimum> {
    match token {
        "min" => Some(Optimum::Minimum),
        "max" => Some(Optimum::Maximum),
        _ => None,
    }
}

impl<'s> Parser<'s> {
    /// Parses properties, with any constants, formulas and labels among them.
    pub fn properties(mut self) -> Result<File<'s>> {
        self.in_property = true;
        let mut file = File::default();
        while !self.sees(Kind::End) {
            if self.take(";") || self.definition(&mut file)? {
                continue;
            }
            let is_named = self.sees(Kind::Quoted) && self.peek_at(1).text == ":";
            let name = if is_named { Some(self.until(":", Self::quoted)?.text) } else { None };
            if self.peek() == "filter" {
                return Err(self.fault(self.at(), "filters are not supported"));
            }
            let (start, formula) = (self.at(), self.expression()?);
            file.queries.push(Query { name, text: self.text_since(start), formula });
        }
        Ok(file)
    }

    /// Whether `P`, `R`, `S` or `T` begins an operator here. `T` is also a usual name for a constant.
    pub(super) fn sees_operator(&self) -> bool {
        let ahead = |count| self.peek_at(count).text;
        match self.peek().split_at_checked(1) {
            Some(("T", "")) => {
                ahead(2) == "?" && ahead(1) == "="
                    || comparison(ahead(1)).is_some() && ahead(3) == "["
            }
            Some(("P" | "R" | "S" | "T", rest)) => rest.is_empty() || optimum(rest).is_some(),
            _ => false,
        }
    }

    pub(super) fn operator(&mut self) -> Result<Ast<'s>> {
        // An operator takes several frames of the stack, and so counts as several levels.
        self.nested(|parser| parser.nested(|parser| parser.nested(Self::operator_parts)))
    }

    fn operator_parts(&mut self) -> Result<Ast<'s>> {
        let (at, (letter, rest)) = (self.at(), self.advance().split_at(1));
        let structure = if letter == "R" && self.take("{") {
            self.until("}", Self::reward_name)?
        } else {
            RewardName::Numbered(0)
        };
        let optimum =
            optimum(rest).or_else(|| optimum(self.peek()).inspect(|_| _ = self.advance()));
        let threshold = match comparison(self.peek()) {
            Some(comparison) => {
                self.advance();
                Some((comparison, self.expression_from(Level::Sum)?))
            }
            None if self.take("=") && self.take("?") => None,
            None => return Err(self.unexpected("=? or a threshold")),
        };
        self.expect("[")?;
        let measure = match letter {
            "P" => Measure::Probability(self.path()?),
            "R" => Measure::Reward(structure, self.reward_formula()?),
            "S" => Measure::LongRun(self.expression()?),
            _ => Measure::Time(self.expect("F").and_then(|()| self.expression())?),
        };
        if matches!(self.peek(), "{" | "U" | "W") {
            return Err(
                self.fault(self.at(), "filters and nested temporal operators are not supported")
            );
        }
        self.expect("]")?;
        Ok(Ast {
            at,
            depth: 1,
            node: Node::Operator(Box::new(Operator { measure, optimum, threshold })),
        })
    }

    fn reward_name(&mut self) -> Result<RewardName> {
        if let Ok(number @ 1..) = self.peek().parse::<usize>() {
            self.advance();
            return Ok(RewardName::Numbered(number - 1));
        }
        Ok(RewardName::Named(self.quoted()?.text.to_owned()))
    }

    fn reward_formula(&mut self) -> Result<RewardFormula<Ast<'s>, Ast<'s>>> {
        if self.take("F") {
            Ok(RewardFormula::Reaching(self.state_formula()?))
        } else if self.take("C") {
            Ok(if self.take("<=") {
                RewardFormula::Cumulative(self.expression()?)
            } else {
                RewardFormula::Total
            })
        } else if self.take("I") {
            self.expect("=").and_then(|()| self.expression()).map(RewardFormula::Instantaneous)
        } else if self.take("S") {
            Ok(RewardFormula::LongRun)
        } else {
            Err(self.unexpected("F, C<=, I= or S"))
        }
    }

    fn state_formula(&mut self) -> Result<Ast<'s>> {
        if matches!(self.peek(), "X" | "F" | "G") {
            return Err(self.fault(self.at(), "nested temporal operators are not supported"));
        }
        self.expression()
    }

    fn path(&mut self) -> Result<PathFormula<Ast<'s>, Ast<'s>>> {
        let at = self.at();
        let truth = |value| Ast { at, depth: 1, node: Node::Literal(value, Type::Bool) };
        if self.take("X") {
            return Ok(PathFormula::Next(self.state_formula()?));
        }
        if self.take("F") {
            return Ok(PathFormula::Until {
                hold: truth(1.0),
                bound: self.bound()?,
                goal: self.state_formula()?,
            });
        }
        if self.take("G") {
            return Ok(PathFormula::WeakUntil {
                bound: self.bound()?,
                hold: self.state_formula()?,
                goal: truth(0.0),
            });
        }
        let hold = self.expression()?;
        if self.take("U") {
            Ok(PathFormula::Until { hold, bound: self.bound()?, goal: self.state_formula()? })
        } else if self.take("W") {
            Ok(PathFormula::WeakUntil { hold, bound: self.bound()?, goal: self.state_formula()? })
        } else {
            Err(self.unexpected("U or W, or X, F or G before this"))
        }
    }

    fn bound(&mut self) -> Result<Bound<Ast<'s>>> {
        let mut bound =
            Bound { lower: None, upper: None, lower_is_strict: false, upper_is_strict: false };
        if self.take("[") {
            bound.lower = Some(self.until(",", Self::expression)?);
            bound.upper = Some(self.until("]", Self::expression)?);
        } else if let Some(comparison) = comparison(self.peek()) {
            self.advance();
            let limit = Some(self.expression_from(Level::Sum)?);
            match comparison {
                Comparison::Less | Comparison::AtMost => bound.upper = limit,
                Comparison::Greater | Comparison::AtLeast => bound.lower = limit,
            }
            bound.upper_is_strict = comparison == Comparison::Less;
            bound.lower_is_strict = comparison == Comparison::Greater;
        } else if self.take("=") {
            bound.lower = Some(self.expression_from(Level::Sum)?);
            bound.upper = bound.lower.clone();
        }
        Ok(bound)
    }
}
