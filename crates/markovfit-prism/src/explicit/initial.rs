//! Lists the initial states.

use crate::code::Code;
use crate::expr::{Form, Op};
use crate::{ErrorKind, Expr, Program, Result};

/// The most valuations, whole or partial, that are tried against an `init` block.
const MOST_TRIES: u64 = 1 << 28;

/// An `init` block, taken apart so that it can rule out states of which only a beginning is known.
enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    /// A part, and the number of variables that it needs.
    Part(Code, usize),
}

impl Filter {
    fn new(expr: &Expr) -> Self {
        let code = Code::new(expr);
        match expr.form() {
            Form::Apply(Op::And, parts) if code.test().is_none() => {
                Self::All(parts.iter().map(Self::new).collect())
            }
            Form::Apply(Op::Or, parts) if code.test().is_none() => {
                Self::Any(parts.iter().map(Self::new).collect())
            }
            _ => Self::Part(code, expr.variables_end()),
        }
    }

    fn may_hold(&self, beginning: &[i32]) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.may_hold(beginning)),
            Self::Any(parts) => parts.iter().any(|part| part.may_hold(beginning)),
            Self::Part(code, needed) => {
                *needed > beginning.len() || code.holds(beginning, &[]) != Ok(false)
            }
        }
    }

    /// Limits, not always the tightest, on the values that a variable can have.
    fn limits(&self, variable: usize) -> (i32, i32) {
        let (any, none) = ((i32::MIN, i32::MAX), (i32::MAX, i32::MIN));
        match self {
            Self::All(parts) => parts
                .iter()
                .map(|part| part.limits(variable))
                .fold(any, |a, b| (a.0.max(b.0), a.1.min(b.1))),
            Self::Any(parts) => parts
                .iter()
                .map(|part| part.limits(variable))
                .fold(none, |a, b| (a.0.min(b.0), a.1.max(b.1))),
            Self::Part(code, _) => match code.test().filter(|test| test.0 == variable) {
                Some((_, ranges)) => ranges
                    .first()
                    .zip(ranges.last())
                    .map_or(none, |(first, last)| (first.0, last.1)),
                None => any,
            },
        }
    }
}

/// Calls `visit` on each initial state, in ascending order.
pub(crate) fn for_each_initial_state(
    program: &Program,
    mut visit: impl FnMut(&[i32]) -> Result<()>,
) -> Result<()> {
    let Some(init) = &program.init else {
        return visit(&Vec::from_iter(program.variables.iter().map(|variable| variable.initial)));
    };
    let (filter, whole) = (Filter::new(&init.expr), Code::new(&init.expr));
    let limits = program.variables.iter().enumerate().map(|(k, variable)| {
        let (low, high) = filter.limits(k);
        (low.max(variable.low), high.min(variable.high))
    });
    let limits: Vec<(i32, i32)> = limits.collect();
    let (mut state, mut found) = (Vec::new(), false);
    let is_empty = limits.iter().any(|(low, high)| low > high);
    for _ in 0..MOST_TRIES {
        if !is_empty && filter.may_hold(&state) {
            if let Some(&(low, _)) = limits.get(state.len()) {
                state.push(low);
                continue;
            }
            if whole
                .holds(&state, &[])
                .map_err(|fault| program.fault_in_state(init.at, &state, fault))?
            {
                found = true;
                visit(&state)?;
            }
        }
        while state.last().is_some_and(|&value| value == limits[state.len() - 1].1) {
            state.pop();
        }
        match state.last_mut() {
            Some(value) => *value += 1,
            None if found => return Ok(()),
            None => return Err(program.no_initial_state()),
        }
    }
    let cause =
        format!("more than {MOST_TRIES} valuations would have to be tried against the init block");
    Err(program.source.fault(init.at, cause).of_kind(ErrorKind::TooLarge))
}

impl Program {
    pub(crate) fn no_initial_state(&self) -> crate::Error {
        self.source.fault(
            self.init.as_ref().map_or(0, |init| init.at),
            "no state satisfies the init block",
        )
    }
}
