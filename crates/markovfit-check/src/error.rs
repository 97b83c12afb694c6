//! Why a property has no value.

/// Why a property has no value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The property does not fit the model.
    #[error("{0}")]
    Unsuitable(String),
    /// An expression has no value in some state.
    #[error(transparent)]
    Expression(#[from] markovfit_prism::Error),
    /// No method reached the promised accuracy within the limits on work and memory.
    #[error(
        "no value with a guaranteed error was found: {states} states that depend on each other \
         converge too slowly to iterate and are too entangled to eliminate"
    )]
    Unconverged { states: usize },
    /// A step or time bound needs too much work.
    #[error(
        "the bound needs about {steps:.1e} steps, and the values do not settle earlier; \
         use a smaller bound or none"
    )]
    BoundTooLarge { steps: f64 },
    /// A value is finite but does not fit a float.
    #[error("a value is finite but above 1.8e308, the largest floating-point number")]
    Overflow,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
