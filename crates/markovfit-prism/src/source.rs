//! Source text, and errors that show their line.

use std::sync::Arc;

/// The characters of a long line that are shown on either side of a fault.
const CONTEXT: usize = 70;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a program or property, with its place and source line where it has them.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: Box<str>,
    kind: ErrorKind,
}

/// What a caller might do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The input is wrong.
    Invalid,
    /// A constant needs a value.
    Undefined,
    /// The model is past a limit of this builder; another may manage it.
    TooLarge,
}

impl Error {
    /// An error without a place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into().into(), kind: ErrorKind::Invalid }
    }

    /// What can be done about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }
}

/// A text and the name under which errors cite it.
#[derive(Clone, Debug)]
pub struct Source(Arc<(String, String)>);

impl Source {
    /// A source with this name and text.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Arc::new((name.into(), text.into())))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.0
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.0.1
    }

    /// An error about the whole text.
    pub(crate) fn general(&self, cause: impl AsRef<str>) -> Error {
        Error::new(format!("{}: {}", self.name(), cause.as_ref()))
    }

    /// An error at a byte offset.
    pub(crate) fn fault(&self, at: usize, cause: impl AsRef<str>) -> Error {
        let (before, after) = self.text().split_at(at);
        let line = 1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let shown = |characters: &mut dyn Iterator<Item = char>| -> Vec<char> {
            let own = characters.take_while(|c| !matches!(c, '\n' | '\r')).take(CONTEXT);
            own.map(|c| if c.is_control() { ' ' } else { c }).collect()
        };
        let (left, right) = (shown(&mut before.chars().rev()), shown(&mut after.chars()));
        let excerpt: String = left.iter().rev().chain(&right).collect();
        let (name, cause, indent) = (self.name(), cause.as_ref(), left.len());
        Error::new(format!(
            "{name}, line {line}: {cause}\n  | {}\n  | {:indent$}^",
            excerpt.trim_end(),
            ""
        ))
    }
}
