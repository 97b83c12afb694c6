//! Users' text and numbers, made fit for a page.

/// The text with characters that XML forbids spelled out, and cut to `longest` characters.
pub(crate) fn shortened(text: &str, longest: usize) -> String {
    let mut shown = String::new();
    for character in text.chars().take(longest) {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown + if text.chars().nth(longest).is_some() { "…" } else { "" }
}

/// The text as HTML or SVG that shows just that text.
pub(crate) fn escaped(text: &str) -> String {
    quick_xml::escape::escape(shortened(text, usize::MAX - 1)).into_owned()
}

/// A number with this many significant digits, and an exponent only if it is very large or small.
pub fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", digits - 1).parse().expect("it was a number");
    let is_plain = value == 0.0 || (1e-4..1e7).contains(&value.abs());
    if is_plain { value.to_string() } else { format!("{value:e}") }
}

/// A table of plain texts.
pub(crate) fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let row = |tag: &str, cells: &[&str]| {
        let cells =
            String::from_iter(cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))));
        format!("<tr>{cells}</tr>\n")
    };
    let body =
        rows.into_iter().map(|cells| row("td", &Vec::from_iter(cells.iter().map(String::as_str))));
    format!("<table>\n{}{}</table>\n", row("th", headings), String::from_iter(body))
}
