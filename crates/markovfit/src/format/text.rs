//! Text files, and errors that name their lines.

use std::io::{self, Write};
use std::path::Path;

use crate::error::quoted;
use crate::{Error, ModelPart, Result};

/// A file's name and content.
pub(super) struct Text {
    pub name: String,
    pub content: String,
}

impl Text {
    pub fn read(path: &Path) -> Result<Self> {
        super::input::Input::open(path)?.into_text()
    }

    /// The lines that are not blank, trimmed and with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let mut start = 0;
        let lines =
            line_ends(self.content.as_bytes()).chain([self.content.len()]).map(move |end| {
                let line = &self.content[start..end];
                start = end + 1;
                line.trim()
            });
        (1..).zip(lines).filter(|(_, line)| !line.is_empty())
    }

    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr().saturating_sub(self.content.as_ptr().addr())
    }

    /// One of [`Self::lines`] with the space that was trimmed from its start.
    pub fn whole_line(&self, line: &str) -> &str {
        let start = self.content[..self.offset(line)].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        &self.content[start..self.offset(line) + line.len()]
    }

    /// An error on the line of the byte at `offset`.
    pub fn fault(&self, offset: usize, cause: impl Into<String>) -> Error {
        let line = 1 + line_ends(self.content.as_bytes()).take_while(|&end| end < offset).count();
        Error::at_line(&self.name, line, cause)
    }

    /// An error on the line where `part`, a slice of the content, begins.
    pub fn fault_at(&self, part: &str, cause: impl Into<String>) -> Error {
        self.fault(self.offset(part), cause)
    }

    /// An error on the last line that is not blank.
    pub fn fault_at_end(&self, cause: impl Into<String>) -> Error {
        self.fault(self.content.trim_end().len(), cause)
    }

    /// Adds to an error about a model the line that `locate` finds for the part at fault.
    pub fn place<'a>(&self, error: Error, locate: impl FnOnce(ModelPart) -> &'a str) -> Error {
        match error {
            Error::Model { part, cause } => self.fault_at(locate(part), cause),
            other => other,
        }
    }

    /// The value of `word`, a slice of the content.
    #[inline]
    pub fn number(&self, word: &str) -> Result<f64> {
        fast_float2::parse(word)
            .map_err(|_| self.fault_at(word, format!("{} is not a number", quoted(word))))
    }
}

/// The offset of each line's last byte: a line feed, or a carriage return without one.
pub(super) fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&end| !bytes[end..].starts_with(b"\r\n"))
}

/// The words of a line.
pub(super) fn for_each_word<'a>(
    line: &'a str,
    mut visit: impl FnMut(&'a str) -> Result<()>,
) -> Result<()> {
    // Splitting bytes is several times faster than splitting characters.
    if line.is_ascii() {
        line.split_ascii_whitespace().try_for_each(&mut visit)
    } else {
        line.split_whitespace().try_for_each(&mut visit)
    }
}

/// Whether the name reads back as one word.
pub(super) fn is_word(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}')
}

/// Writes the shortest digits that read back as the same numbers.
pub(super) fn write_numbers(
    out: &mut dyn Write,
    values: &[f64],
    separator: &str,
) -> io::Result<()> {
    let (mut line, mut digits) = (String::with_capacity(8 * values.len()), zmij::Buffer::new());
    for (k, &value) in values.iter().enumerate() {
        line.push_str(if k == 0 { "" } else { separator });
        line.push_str(digits.format(value));
    }
    out.write_all(line.as_bytes())
}
