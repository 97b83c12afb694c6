//! What a caller wants to know of an operator's values.

use markovfit_prism::Optimum;

/// What an [`Optimum`] means for numbers. In a chain both optima give the same.
pub(crate) trait Optimise: Copy {
    fn opposite(self) -> Self;
    /// Whether `a` is strictly better than `b`.
    fn prefers<T: PartialOrd>(self, a: &T, b: &T) -> bool;
    /// The best of some values that are not negative.
    fn of(self, values: impl Iterator<Item = f64>) -> f64;
}

impl Optimise for Optimum {
    fn opposite(self) -> Self {
        match self {
            Self::Minimum => Self::Maximum,
            Self::Maximum => Self::Minimum,
        }
    }

    #[inline]
    fn prefers<T: PartialOrd>(self, a: &T, b: &T) -> bool {
        if self == Self::Minimum { a < b } else { a > b }
    }

    #[inline]
    fn of(self, values: impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::Minimum => values.fold(f64::INFINITY, |a, b| if b < a { b } else { a }),
            Self::Maximum => values.fold(0.0, |a, b| if b > a { b } else { a }),
        }
    }
}

/// How much has to be computed.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    Values,
    /// The values of other states may be anything.
    ValuesIn(&'a [u32]),
    /// Only whether each probability is 0, 1 or [`UNDECIDED`], which the graph tells exactly.
    Verdicts,
}

impl Need<'_> {
    pub fn concerns(self, set: &[bool]) -> bool {
        match self {
            Self::ValuesIn(states) => states.iter().any(|&state| set[state as usize]),
            _ => set.contains(&true),
        }
    }
}

/// Stands for any probability strictly between 0 and 1.
pub(crate) const UNDECIDED: f64 = 0.5;

pub(crate) fn verdict(possible: bool, certain: bool) -> f64 {
    match (possible, certain) {
        (_, true) => 1.0,
        (true, false) => UNDECIDED,
        (false, false) => 0.0,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Aim<'a> {
    pub optimum: Optimum,
    pub need: Need<'a>,
}

impl Aim<'_> {
    /// The same for all states, as an earlier stage of a computation needs it.
    pub fn everywhere(self) -> Self {
        match self.need {
            Need::ValuesIn(_) => Self { need: Need::Values, ..self },
            _ => self,
        }
    }
}
