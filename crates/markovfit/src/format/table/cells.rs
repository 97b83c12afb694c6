//! The text of cells.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether the trimmed cell stands for a missing value.
pub(super) fn is_missing(cell: &str) -> bool {
    cell.is_empty() || cell == "NA"
}

/// Whether a spreadsheet would run the text as a formula, or reading would change it.
fn needs_apostrophes(text: &str) -> bool {
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    is_formula || is_missing(text) || text.trim() != text || text.starts_with('\'')
}

/// The cell for a name. An apostrophe in front is how spreadsheets mark text; a second one after
/// trailing space keeps that from being trimmed.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    match needs_apostrophes(text) {
        true if text.trim_end_matches('\'').ends_with(char::is_whitespace) => {
            format!("'{text}'").into()
        }
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

/// The name in a trimmed cell, if it has one.
#[inline]
pub(super) fn name(cell: &str) -> Option<&str> {
    let Some(rest) = cell.strip_prefix('\'') else { return (!is_missing(cell)).then_some(cell) };
    let inner = rest
        .strip_suffix('\'')
        .filter(|_| rest.trim_end_matches('\'').ends_with(char::is_whitespace));
    Some(Some(inner.unwrap_or(rest)).filter(|text| needs_apostrophes(text)).unwrap_or(cell))
}

pub(super) fn truth(cell: &str) -> Option<bool> {
    let is = |words: [&str; 3]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    if is(["true", "1", "yes"]) {
        Some(true)
    } else {
        (is(["false", "0", "no"]) || is_missing(cell)).then_some(false)
    }
}

/// A cell without the spaces around it, and without the quotation marks that those hid from the parser.
#[inline]
pub(super) fn unpadded(cell: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    let text = cell.trim_ascii();
    let text = if is_plain(text.as_bytes().first()) && is_plain(text.as_bytes().last()) {
        text
    } else {
        text.trim()
    };
    let inner = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| !cell.starts_with('"')).map_or(text, str::trim)
}

pub(super) const NO_NUMBER: &str = "is not a number";

/// How a table has written its numbers so far.
#[derive(Default)]
pub(super) struct Notation {
    /// Whether a comma is a decimal one even before three digits.
    pub has_decimal_commas: bool,
    has_comma: bool,
    /// Whether a point has stood where it could separate thousands.
    has_doubtful_point: bool,
}

/// Whether the mark between these digits could separate thousands.
#[inline]
fn could_group((whole, fraction): (&str, &str)) -> bool {
    let digits = whole.trim_start_matches(['-', '+']);
    fraction.len() == 3 && (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

impl Notation {
    /// The finite number in a trimmed cell.
    #[inline]
    fn number(&mut self, cell: &str) -> Result<f64, &'static str> {
        let value = match (fast_float2::parse::<f64, _>(cell), cell.as_bytes()) {
            (Ok(value), [.., b'.', _, _, _]) => {
                self.has_doubtful_point |= cell.split_once('.').is_some_and(could_group);
                value
            }
            (Ok(value), _) => value,
            _ => match cell.split_once(',') {
                Some(parts) if !self.has_decimal_commas && could_group(parts) => {
                    return Err(
                        "could have a decimal comma or a thousands separator; write it with a point or without the comma",
                    );
                }
                Some((whole, fraction)) => {
                    let value =
                        fast_float2::parse(format!("{whole}.{fraction}")).map_err(|_| NO_NUMBER)?;
                    (self.has_comma, self.has_decimal_commas) = (true, true);
                    value
                }
                None => truth(cell).map(f64::from).ok_or(NO_NUMBER)?,
            },
        };
        if self.has_comma && self.has_doubtful_point {
            return Err(
                "is among numbers with decimal commas and with points that could separate thousands; write all alike",
            );
        }
        if value.is_finite() { Ok(value) } else { Err("is not a finite number") }
    }
}

/// What a table holds in one place.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    /// Text as typed into a file: it may say `NA`, or have an apostrophe in front.
    Text(&'a str),
    /// Text that is what it says.
    Name(&'a str),
    /// A whole number.
    Integer(i64),
    /// Any number; NaN is missing.
    Number(f64),
    /// Seconds and nanoseconds since a fixed moment.
    Moment(i64, u32),
    /// Nothing.
    Missing,
    /// Something that no role can take, and why.
    Unusable(&'static str),
}

impl<'a> Cell<'a> {
    /// The cell as a label, written into `scratch` if it is a number.
    #[inline]
    pub(super) fn name<'s>(self, scratch: &'s mut String) -> Result<Option<&'s str>, &'static str>
    where
        'a: 's,
    {
        scratch.clear();
        let written = match self {
            Self::Text(text) => return Ok(name(text)),
            Self::Name(text) => return Ok(Some(text)),
            Self::Integer(number) => write!(scratch, "{number}"),
            Self::Number(number) if !number.is_nan() => write!(scratch, "{number}"),
            Self::Moment(seconds, nanoseconds) => write!(scratch, "{seconds}.{nanoseconds:09}"),
            Self::Number(_) | Self::Missing => return Ok(None),
            Self::Unusable(problem) => return Err(problem),
        };
        written.expect("a string takes any text");
        Ok(Some(scratch))
    }

    /// The cell as a finite number, or NaN if it is missing.
    #[inline]
    pub(super) fn number(self, notation: &mut Notation) -> Result<f64, &'static str> {
        match self {
            Self::Text(text) | Self::Name(text) if !is_missing(text) => notation.number(text),
            Self::Integer(number) => Ok(number as f64),
            Self::Number(number) if number.is_infinite() => Err("is not a finite number"),
            Self::Number(number) => Ok(number),
            Self::Moment(..) => Err(NO_NUMBER),
            Self::Unusable(problem) => Err(problem),
            _ => Ok(f64::NAN),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_reads_back_and_none_is_a_formula() {
        for text in [
            "a", "=1+1", "-1", "-x", "@a", "", "NA", " a", "a ", "a '", "'", "'a'", "'=1", "\t=1",
            "' '",
        ] {
            let cell = escape(text);
            assert_eq!(name(cell.trim()), Some(text), "{cell}");
            assert!(text == "-1" || !cell.starts_with(['=', '+', '-', '@', '\t']), "{cell}");
        }
        assert_eq!(name("'tis"), Some("'tis"));
    }
}
