//! The text of cells.

use std::borrow::Cow;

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

/// The finite number in a trimmed cell. Where commas do not separate cells, one may be the point.
#[inline]
pub(super) fn number(cell: &str, delimiter: u8) -> Result<f64, &'static str> {
    if let Ok(value) = fast_float2::parse::<f64, _>(cell) {
        return if value.is_finite() { Ok(value) } else { Err("is not a finite number") };
    }
    match cell.split_once(',') {
        Some((whole, fraction))
            if delimiter != b';'
                && fraction.len() == 3
                && whole.trim_start_matches(['-', '0']).len() % 4 > 0 =>
        {
            Err(
                "could have a decimal comma or a thousands separator; write it with a point or without the comma",
            )
        }
        Some((whole, fraction)) if !fraction.contains(',') => {
            number(&format!("{whole}.{fraction}"), delimiter)
        }
        _ => truth(cell).map(f64::from).ok_or("is not a number"),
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
