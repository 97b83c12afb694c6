//! Where traces came from, for messages and reports.

use serde::{Deserialize, Serialize};

/// Many short texts in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Names {
    text: String,
    ends: Vec<u32>,
}

impl Names {
    pub fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len() as u32);
    }

    /// Empty where there is none.
    #[inline]
    pub fn get(&self, number: usize) -> &str {
        let end = |number: usize| self.ends.get(number).map_or(0, |&end| end as usize);
        self.text.get(end(number.wrapping_sub(1))..end(number)).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub file: Option<String>,
    /// The line on which each entry begins.
    pub lines: Vec<u32>,
    /// What the file calls each entry.
    pub names: Names,
    /// Each role in a table, with the name of its column.
    pub columns: Vec<(String, String)>,
}
