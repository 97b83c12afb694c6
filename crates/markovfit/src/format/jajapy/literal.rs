//! Python's lists, strings and numbers, as Jajapy writes them.

use std::borrow::Cow;
use std::fmt::Write;

use crate::error::quoted;
use crate::format::text::Text;
use crate::{Error, Result};

/// Reads the literals on one line of a file.
pub(super) struct Literal<'a> {
    text: &'a Text,
    rest: &'a str,
}

impl<'a> Literal<'a> {
    /// Reads the whole of `line` with `read`.
    pub fn parse<T>(
        text: &'a Text,
        line: &'a str,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut literal = Self { text, rest: line };
        let value = read(&mut literal)?;
        if literal.rest.trim().is_empty() {
            Ok(value)
        } else {
            Err(literal.unexpected("the end of the line"))
        }
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = if self.rest.is_empty() {
            "the line ends".into()
        } else {
            format!("found {}", quoted(self.rest))
        };
        self.text.fault_at(self.rest, format!("expected {expected}, but {found}"))
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(&quoted(token))) }
    }

    /// Reads a list, with `item` for each element.
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.items(["[", "]"], item)
    }

    fn items<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(item(self)?);
            if !self.take(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    /// Reads a dictionary from strings to numbers.
    pub fn dictionary(&mut self) -> Result<Vec<(Cow<'a, str>, f64)>> {
        self.items(["{", "}"], |literal| {
            Ok((literal.label()?, literal.expect(":").and_then(|()| literal.number())?))
        })
    }

    /// Whether a list comes next.
    pub fn sees_list(&self) -> bool {
        self.rest.trim_start().starts_with('[')
    }

    /// Reads a value, which NumPy 2 may have wrapped as in `np.float64(0.5)`.
    fn scalar<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if !self.take("np.") {
            return read(self);
        }
        self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        self.expect("(")?;
        let value = read(self)?;
        self.expect(")").map(|()| value)
    }

    fn bare_word(&mut self, expected: &str) -> Result<&'a str> {
        let end = self
            .rest
            .bytes()
            .position(|byte| !(byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)));
        match self.rest.split_at(end.unwrap_or(self.rest.len())) {
            ("", _) => Err(self.unexpected(expected)),
            (word, rest) => {
                self.rest = rest;
                Ok(word)
            }
        }
    }

    pub fn number(&mut self) -> Result<f64> {
        self.rest = self.rest.trim_start();
        self.scalar(|literal| literal.text.number(literal.bare_word("a number")?))
    }

    /// Reads a string, or a whole number as its digits.
    pub fn label(&mut self) -> Result<Cow<'a, str>> {
        self.scalar(|literal| match literal.rest.chars().next() {
            Some(quote @ ('\'' | '"')) => literal.string(quote),
            _ => {
                let before = literal.rest;
                let word = literal.bare_word("a label")?;
                if word.parse::<i64>().is_err() {
                    literal.rest = before;
                    return Err(literal.unexpected("a label"));
                }
                Ok(word.into())
            }
        })
    }

    fn string(&mut self, quote: char) -> Result<Cow<'a, str>> {
        let mut value = Cow::Borrowed("");
        self.rest = &self.rest[1..];
        loop {
            let (plain, rest) =
                self.rest.split_at(self.rest.find([quote, '\\']).unwrap_or(self.rest.len()));
            value += plain;
            self.rest = rest;
            if let Some(rest) = rest.strip_prefix(quote) {
                self.rest = rest;
                return Ok(value);
            }
            let Some((character, length)) = rest.get(1..).and_then(unescape) else {
                return Err(self.unexpected("the rest of a string"));
            };
            value.to_mut().push(character);
            self.rest = &rest[1 + length..];
        }
    }
}

/// The character that the text after a backslash stands for, and the length of that text.
fn unescape(text: &str) -> Option<(char, usize)> {
    let digits = match text.chars().next()? {
        'n' => return Some(('\n', 1)),
        'r' => return Some(('\r', 1)),
        't' => return Some(('\t', 1)),
        itself @ ('\\' | '\'' | '"') => return Some((itself, 1)),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let code = u32::from_str_radix(text.get(1..=digits)?, 16).ok()?;
    Some((char::from_u32(code)?, 1 + digits))
}

/// A Python string in ASCII, which reads the same in any encoding that Python opens the file with.
pub(super) fn string(text: &str) -> String {
    let mut literal = String::from("'");
    for character in text.chars() {
        match character {
            '\\' | '\'' => literal.extend(['\\', character]),
            ' '..='~' => literal.push(character),
            _ => {
                write!(literal, "\\U{:08x}", u32::from(character)).expect("a string takes any text")
            }
        }
    }
    literal + "'"
}
