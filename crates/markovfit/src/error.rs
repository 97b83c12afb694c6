//! Everything that can go wrong.

use std::io;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message is written for the person who gave the input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{file}: cannot {action} it: {cause}")]
    Io {
        /// The file's name.
        file: String,
        /// "read" or "write".
        action: &'static str,
        /// What the system said.
        cause: io::Error,
    },
    /// A file or a trace is not usable.
    #[error("{place}: {cause}")]
    Input {
        /// The file and line, or the trace's number.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// Numbers or names that do not make a model.
    #[error("{cause}")]
    Model {
        /// Where the fault lies.
        part: ModelPart,
        /// What is wrong there.
        cause: String,
    },
    /// A PRISM program or property is not usable.
    #[error(transparent)]
    Prism(#[from] markovfit_prism::Error),
    /// A request that cannot be met with this input.
    #[error("{0}")]
    Request(String),
    /// A job past a limit, or too large for the memory.
    #[error("{0}")]
    TooLarge(String),
    /// The decision diagrams grew past what their library can hold.
    #[error("the decision diagrams have grown too large; try the explicit engine")]
    DiagramsFull,
    /// Learning made the model worse, which only a numerical failure can do.
    #[error("the log-likelihood fell from {before} to {after}, so the fit cannot be trusted")]
    LikelihoodFell {
        /// Before the update.
        before: f64,
        /// After it.
        after: f64,
    },
}

/// A part of a model, by which a reader finds the line of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelPart {
    /// The number or the names of the states.
    States,
    /// The names of the labels.
    Labels,
    /// The initial distribution.
    Initial,
    /// The transitions from one state.
    Transitions(usize),
    /// The label or the emissions of one state.
    Observation(usize),
    /// The labels and rewards kept for properties.
    Annotations,
}

impl Error {
    pub(crate) fn at_line(file: &str, line: usize, cause: impl Into<String>) -> Self {
        Self::Input { place: format!("{file}, line {line}"), cause: cause.into() }
    }
}

impl From<markovfit_dd::Full> for Error {
    fn from(_: markovfit_dd::Full) -> Self {
        Self::DiagramsFull
    }
}

/// Text from a file, quoted for a message: shortened, and with control characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let shown: String = text.chars().take(LONGEST).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
