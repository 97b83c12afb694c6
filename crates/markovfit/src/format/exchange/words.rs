//! The numbers and lines of the text formats.

use std::fmt;

use markovfit_prism::ModelType;

use super::Checked;
use crate::Result;
use crate::error::quoted;
use crate::format::text::Text;

/// Prints the shortest digits that read back as the same number.
pub(super) struct Digits(pub f64);

impl fmt::Display for Digits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(zmij::Buffer::new().format(self.0))
    }
}

/// A count, or the number of a state, choice or label.
pub(super) fn whole(word: &str) -> Checked<usize> {
    word.parse().map_err(|_| format!("{} is not a whole number", quoted(word)))
}

/// A finite decimal, or a fraction as exact engines write it.
pub(super) fn real(word: &str) -> Checked<f64> {
    let decimal = |digits: &str| fast_float2::parse::<f64, _>(digits).ok();
    let fraction = || word.split_once('/').and_then(|(a, b)| Some(decimal(a)? / decimal(b)?));
    let value = decimal(word).or_else(fraction).filter(|value| value.is_finite());
    value.ok_or_else(|| format!("{} is not a finite number", quoted(word)))
}

/// The model type with this keyword, in either case.
pub(super) fn model_type(word: &str) -> Checked<ModelType> {
    [ModelType::Dtmc, ModelType::Ctmc, ModelType::Mdp]
        .into_iter()
        .find(|known| known.keyword().eq_ignore_ascii_case(word))
        .ok_or_else(|| format!("the model type {} is not DTMC, CTMC or MDP", quoted(word)))
}

/// The lines that are neither blank nor comments.
pub(super) fn content_lines<'a>(
    text: &'a Text,
    comment_mark: &'static str,
) -> impl Iterator<Item = &'a str> {
    text.lines().map(|(_, line)| line).filter(move |line| !line.starts_with(comment_mark))
}

/// Fails for one of our own files that stops within a line, where a number may have lost digits.
pub(super) fn check_last_line(text: &Text) -> Result<()> {
    let content = text.content.trim_end_matches([' ', '\t']);
    if ["\n", "\r", ";", "endmodule", "endrewards", "endinit"]
        .iter()
        .any(|end| content.ends_with(end))
    {
        return Ok(());
    }
    Err(text.fault_at_end(
        "the file ends in the middle of a line; if nothing is missing, add a line end",
    ))
}

/// Gives a fault the place where it was found.
pub(super) trait Located<T> {
    /// On the line where `part`, a slice of the text, begins.
    fn at(self, text: &Text, part: &str) -> Result<T>;
}

impl<T> Located<T> for Checked<T> {
    fn at(self, text: &Text, part: &str) -> Result<T> {
        self.map_err(|cause| text.fault_at(part, cause))
    }
}
