//! Checks the operators of properties.

use super::Resolver;
use crate::syntax::Ast;
use crate::{Bound, Expr, Measure, Operand, Operator, PathFormula, Result, RewardFormula, Type};

impl<'a> Resolver<'a> {
    pub(super) fn operator(
        &mut self,
        operator: &'a Operator<Ast<'a>, Ast<'a>>,
        at: usize,
    ) -> Result<Expr> {
        let measure = match &operator.measure {
            Measure::Probability(path) => Measure::Probability(self.path(path)?),
            Measure::Reward(name, formula) => {
                Measure::Reward(name.clone(), self.reward_formula(formula)?)
            }
            Measure::LongRun(states) => Measure::LongRun(self.states(states)?),
            Measure::Time(goal) => Measure::Time(self.states(goal)?),
        };
        let mut threshold = None;
        if let Some((comparison, ast)) = &operator.threshold {
            let value = self.limit(ast, "a threshold")?;
            if value > 1.0 && matches!(measure, Measure::Probability(_) | Measure::LongRun(_)) {
                return Err(self.source.fault(ast.at, format!("{value} is no probability")));
            }
            threshold = Some((*comparison, value));
        }
        let ty = if threshold.is_some() { Type::Bool } else { Type::Real };
        Ok(self.operand(
            Operand::Operator(Operator { measure, optimum: operator.optimum, threshold }),
            ty,
            at,
        ))
    }

    fn states(&mut self, ast: &'a Ast<'a>) -> Result<Expr> {
        self.typed(ast, Type::Bool, "a set of states")
    }

    fn limit(&mut self, ast: &'a Ast<'a>, role: &str) -> Result<f64> {
        match self.value(ast, Type::Real, role)? {
            value if value.is_finite() && value >= 0.0 => Ok(value),
            value => Err(self.source.fault(
                ast.at,
                format!("{role} must be finite and not negative, but this is {value}"),
            )),
        }
    }

    fn bound(&mut self, bound: &'a Bound<Ast<'a>>) -> Result<Bound> {
        let mut limit = |ast: &'a Option<Ast<'a>>| {
            ast.as_ref().map(|ast| self.limit(ast, "a bound")).transpose()
        };
        let (lower, upper) = (limit(&bound.lower)?, limit(&bound.upper)?);
        match &bound.upper {
            Some(ast) if lower > upper => {
                Err(self.source.fault(ast.at, "this bound is below the one before it"))
            }
            _ => Ok(Bound {
                lower,
                upper,
                lower_is_strict: bound.lower_is_strict,
                upper_is_strict: bound.upper_is_strict,
            }),
        }
    }

    fn path(&mut self, path: &'a PathFormula<Ast<'a>, Ast<'a>>) -> Result<PathFormula> {
        Ok(match path {
            PathFormula::Next(goal) => PathFormula::Next(self.states(goal)?),
            PathFormula::Until { hold, bound, goal } => PathFormula::Until {
                hold: self.states(hold)?,
                bound: self.bound(bound)?,
                goal: self.states(goal)?,
            },
            PathFormula::WeakUntil { hold, bound, goal } => PathFormula::WeakUntil {
                hold: self.states(hold)?,
                bound: self.bound(bound)?,
                goal: self.states(goal)?,
            },
        })
    }

    fn reward_formula(
        &mut self,
        formula: &'a RewardFormula<Ast<'a>, Ast<'a>>,
    ) -> Result<RewardFormula> {
        Ok(match formula {
            RewardFormula::Reaching(goal) => RewardFormula::Reaching(self.states(goal)?),
            RewardFormula::Cumulative(limit) => {
                RewardFormula::Cumulative(self.limit(limit, "a bound")?)
            }
            RewardFormula::Instantaneous(limit) => {
                RewardFormula::Instantaneous(self.limit(limit, "a bound")?)
            }
            RewardFormula::Total => RewardFormula::Total,
            RewardFormula::LongRun => RewardFormula::LongRun,
        })
    }
}
