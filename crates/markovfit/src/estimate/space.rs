//! What an engine supplies for estimation: one linear step on vectors, and its derivative.

use markovfit_prism::{ErrorKind, Terms};

use crate::engine::Real;
use crate::{Error, MISSING};

/// Why a pass over the traces gave no likelihood.
pub(super) enum Halt {
    /// This factor is negative or not finite.
    Invalid(usize),
    /// No state fits this row of this entry.
    Impossible(usize, usize),
    /// The work allowed is used up.
    Costly,
    /// There are more states than this engine should hold.
    Crowded,
    /// A state has this exit rate, which is above the rate of uniformisation.
    Faster(f64),
    /// A state is so improbable that floats might lose it, or too many are to keep them all.
    Faint,
    /// A state has to be expanded, which threads that share the graph cannot do.
    Unexpanded,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        match error.into() {
            Error::DiagramsFull => Self::Crowded,
            Error::Prism(error) if error.kind() == ErrorKind::TooLarge => Self::Crowded,
            error => Self::Failed(error),
        }
    }
}

pub(super) type Outcome<T> = Result<T, Halt>;

/// A function of a state's exit rate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weight {
    Fixed(f64),
    Inverse,
    /// The chance to stay for `time`, relative to that at the exit rate `least`.
    Survival {
        time: f64,
        least: f64,
    },
    /// The mean chance to stay, over the times up to this one.
    Brief(f64),
    /// The chance that a tick of a clock with this rate is no jump.
    Idle(f64),
}

impl Weight {
    pub const NONE: Self = Self::Fixed(0.0);
    pub const ONE: Self = Self::Fixed(1.0);

    /// The value, and how fast it falls as the exit rate grows.
    #[inline(always)]
    pub fn at<N: Real>(self, exit: f64) -> (N, N) {
        let (value, fall) = match self {
            Self::Fixed(value) => (value, 0.0),
            Self::Inverse if exit == 0.0 => (0.0, 0.0),
            Self::Inverse => (exit.recip(), exit.powi(-2)),
            Self::Survival { time, least } => {
                let value = N::from_ln((least - exit).min(0.0) * time);
                return (value, N::from_f64(time) * value);
            }
            Self::Brief(time) if exit * time < 1e-6 => (1.0 - exit * time / 2.0, time / 2.0),
            Self::Brief(time) => {
                let value = -(-exit * time).exp_m1() / (exit * time);
                (value, (value - (-exit * time).exp()) / exit)
            }
            Self::Idle(rate) => (1.0 - exit / rate, rate.recip()),
        };
        (N::from_f64(value), N::from_f64(fall))
    }
}

/// The matrix `diag(stay) + diag(leave) · R`, where `R` has the transitions of the channel `via`,
/// in the columns of the states that show `symbol`.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub stay: Weight,
    pub leave: Weight,
    pub via: Option<u32>,
    pub symbol: u32,
}

impl Step {
    pub fn staying(stay: Weight, symbol: u32) -> Self {
        Self { stay, leave: Weight::NONE, via: None, symbol }
    }

    pub fn leaving(leave: Weight, via: Option<u32>, symbol: u32) -> Self {
        Self { stay: Weight::NONE, leave, via, symbol }
    }

    /// One tick of the uniformised chain, without the jumps that would have been recorded.
    pub fn tick(rate: f64) -> Self {
        Self {
            stay: Weight::Idle(rate),
            leave: Weight::Fixed(rate.recip()),
            via: Some(0),
            symbol: MISSING,
        }
    }

    #[inline]
    pub fn admits(&self, symbol: u32) -> bool {
        self.symbol == MISSING || self.symbol == symbol
    }
}

/// A vector after a step.
pub(super) struct Stepped<S: Space> {
    pub vector: S::Vector,
    pub total: S::Number,
    /// The sum of the entries that were cut off.
    pub cut: f64,
}

/// The derivative of the log-likelihood by a term is `firings - exposure`. Times the term, they are
/// the number of its jumps to expect given the traces, and given only the stays.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub firings: f64,
    pub exposure: f64,
}

/// The terms' values at one choice of the parameters.
#[derive(Default)]
pub(super) struct Values {
    parameters: Vec<f64>,
    factors: Vec<f64>,
    pub terms: Vec<f64>,
}

impl Values {
    pub fn at(parameters: &[f64], terms: &Terms) -> Outcome<Self> {
        let mut values = Self { parameters: parameters.to_vec(), ..Default::default() };
        values.catch_up(terms).map(|()| values)
    }

    /// Computes the terms that have been met since the last call.
    pub fn catch_up(&mut self, terms: &Terms) -> Outcome<()> {
        for factor in self.factors.len()..terms.factor_count() {
            let value = terms.factor_at(factor, &self.parameters).value;
            if !(0.0..1e150).contains(&value) {
                return Err(Halt::Invalid(factor));
            }
            self.factors.push(value);
        }
        for product in &terms.products()[self.terms.len()..] {
            self.terms.push(product.iter().map(|&factor| self.factors[factor as usize]).product());
        }
        Ok(())
    }
}

/// A weighted sum of vectors.
pub(super) type Sum<'a, V> = &'a [(f64, &'a V)];

pub(super) trait Space: Sized {
    type Number: Real;
    type Vector: Clone;
    /// The work of a step for each unit of [`Self::size`], relative to that on plain numbers.
    const COST: usize;

    fn terms(&self) -> &Terms;

    /// The initial distribution.
    fn initial(&self) -> Self::Vector;

    /// `from` times the step's matrix. An engine may drop entries below `cutoff`.
    fn step(&mut self, from: &Self::Vector, step: &Step, cutoff: f64) -> Outcome<Stepped<Self>>;

    /// The step's matrix times `after`, where `from` is not zero. Adds the derivatives of
    /// `from · matrix · after` to the tallies. `after` must be zero where the step leads nowhere.
    fn step_back(
        &mut self,
        from: &Self::Vector,
        step: &Step,
        after: Sum<Self::Vector>,
        tallies: &mut [Tally],
    ) -> Outcome<Self::Vector>;

    fn add(&mut self, sum: Sum<Self::Vector>) -> Outcome<Self::Vector>;

    /// Changes each entry that is not zero.
    fn map(
        &mut self,
        vector: Self::Vector,
        change: impl Fn(Self::Number) -> Self::Number,
    ) -> Outcome<Self::Vector>;

    /// The least and the greatest exit rate where the vector is not zero.
    fn exit_range(&mut self, vector: &Self::Vector) -> Outcome<(f64, f64)>;

    /// The entries or nodes of a vector, as a measure of work and memory.
    fn size(&self, vector: &Self::Vector) -> usize;
}
