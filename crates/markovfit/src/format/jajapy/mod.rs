//! Jajapy's models and sets: one Python literal on each line.

mod literal;
mod parametric;
mod read;
mod sets;
mod write;

pub(super) use read::read_model;
pub(super) use sets::{read_set, write_set};
pub(super) use write::{check_initial, remark, write_model};

use super::text::Text;

pub(super) const MODEL_KINDS: [&str; 6] = ["MC", "HMM", "MDP", "CTMC", "GoHMM", "PCTMC"];
/// The label of the states in which Jajapy's labelled models start.
const INIT: &str = "init";

/// The first line, if the next one holds a list.
fn heading(text: &Text) -> Option<&str> {
    let mut lines = text.lines().map(|(_, line)| line);
    let (first, second) = (lines.next()?, lines.next()?);
    let opening = second.strip_prefix('[')?;
    opening.starts_with(|c: char| c.is_ascii_digit() || "'\"[]-n".contains(c)).then_some(first)
}

pub(super) fn is_model(text: &Text) -> bool {
    heading(text).is_some_and(|first| MODEL_KINDS.contains(&first))
}

/// Older sets have a truth value, for whether they have actions, where the type's number belongs.
pub(super) fn is_set(text: &Text) -> bool {
    heading(text).is_some_and(|first| ["0", "1", "2", "3", "4", "False", "True"].contains(&first))
}

/// The initial distribution that Jajapy gives a labelled model, if it has a state labelled `init`.
fn implied_initial(labels: &[String], labelling: &[u32]) -> Option<Vec<f64>> {
    let is_initial = |label: &u32| labels[*label as usize] == INIT;
    let count = labelling.iter().filter(|label| is_initial(label)).count();
    (count > 0).then(|| {
        labelling.iter().map(|label| f64::from(is_initial(label)) / count as f64).collect()
    })
}

/// The names that Jajapy's unnamed dimensions get.
fn dimension_names(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|number| format!("x{number}"))
}
