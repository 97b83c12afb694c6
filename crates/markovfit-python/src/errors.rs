//! The library's errors as the package's exceptions.

use std::io::ErrorKind;

use markovfit::{Error, prism};
use pyo3::prelude::*;

mod exceptions {
    pyo3::import_exception!(markovfit.errors, InputError);
    pyo3::import_exception!(markovfit.errors, ModelError);
    pyo3::import_exception!(markovfit.errors, FileError);
    pyo3::import_exception!(markovfit.errors, MissingFileError);
    pyo3::import_exception!(markovfit.errors, TooLargeError);
    pyo3::import_exception!(markovfit.errors, FitError);
}

/// An exception on its way to Python, to which `?` turns the library's errors too.
pub struct Raised(pub PyErr);

pub type Result<T> = std::result::Result<T, Raised>;

pub fn wrong<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Request(message.into()).into())
}

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        use exceptions::*;
        let message = error.to_string();
        // Keywords mirror the command's options, which the messages name.
        let message = match &error {
            Error::Input { place, cause } => format!("{place}: {}", as_keywords(cause)),
            Error::Request(_) => as_keywords(&message),
            _ => message,
        };
        Self(match error {
            Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound => {
                MissingFileError::new_err(message)
            }
            Error::Io { .. } => FileError::new_err(message),
            Error::TooLarge(_) | Error::DiagramsFull => TooLargeError::new_err(message),
            Error::Prism(own) if own.kind() == prism::ErrorKind::TooLarge => {
                TooLargeError::new_err(message)
            }
            Error::Model { .. } | Error::Prism(_) => ModelError::new_err(message),
            Error::LikelihoodFell { .. } => FitError::new_err(message),
            _ => InputError::new_err(message),
        })
    }
}

/// The message with each `--an-option` spelled `an_option=`.
fn as_keywords(message: &str) -> String {
    let mut parts = message.split(" --");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |before, part| {
        let end = part.find(|c: char| !c.is_ascii_lowercase() && c != '-').unwrap_or(part.len());
        let is_quoted = before.matches('"').count() % 2 == 1;
        if end == 0 || is_quoted {
            return format!("{before} --{part}");
        }
        format!("{before} {}={}", part[..end].replace('-', "_"), &part[end..])
    })
}

impl From<prism::Error> for Raised {
    fn from(error: prism::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<postcard::Error> for Raised {
    fn from(error: postcard::Error) -> Self {
        Error::Request(format!("this pickle is damaged, or from another release: {error}")).into()
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}

/// Keeps the exception of a callback while the library, which knows only its own errors, unwinds.
#[derive(Default)]
pub struct Pending(Option<PyErr>);

impl Pending {
    pub fn hold<T>(&mut self, outcome: PyResult<T>) -> markovfit::Result<T> {
        outcome.map_err(|error| {
            self.0 = Some(error);
            Error::Request("a callback failed".into())
        })
    }

    pub fn raise<T>(self, outcome: markovfit::Result<T>) -> Result<T> {
        self.0.map_or_else(|| Ok(outcome?), |error| Err(error.into()))
    }
}
