//! The rows of all traces, column by column.

use markovfit_prism::Type;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Stands for a label, action or state that was not recorded.
pub const MISSING: u32 = u32::MAX;

/// Gives names numbers in the order of their appearance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Numbering {
    names: Vec<String>,
    numbers: FxHashMap<Box<str>, u32>,
}

impl Numbering {
    /// The name's number, which is the next free one if it is new.
    #[inline]
    pub fn number(&mut self, name: &str) -> u32 {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        self.numbers.insert(name.into(), self.names.len() as u32);
        self.names.push(name.to_owned());
        self.names.len() as u32 - 1
    }

    /// The names, by number.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

impl From<Vec<String>> for Numbering {
    fn from(names: Vec<String>) -> Self {
        names.iter().collect()
    }
}

impl From<Numbering> for Vec<String> {
    fn from(numbering: Numbering) -> Self {
        numbering.names
    }
}

impl<S: AsRef<str>> FromIterator<S> for Numbering {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut numbering = Self::default();
        names.into_iter().for_each(|name| _ = numbering.number(name.as_ref()));
        numbering
    }
}

/// The first rows need no copy.
fn extend<T>(rows: &mut Vec<T>, more: Vec<T>) {
    if rows.is_empty() { *rows = more } else { rows.extend(more) }
}

/// A column of names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Categories {
    /// The distinct names.
    pub numbering: Numbering,
    /// For each row, its name's number or [`MISSING`].
    pub rows: Vec<u32>,
}

impl Categories {
    /// Appends a row.
    #[inline]
    pub fn push(&mut self, name: Option<&str>) {
        self.rows.push(name.map_or(MISSING, |name| self.numbering.number(name)));
    }

    /// Appends other rows. New names are numbered in the order of their rows.
    fn append(&mut self, mut other: Self) {
        if !self.numbering.names.starts_with(&other.numbering.names) {
            let mut numbers = vec![None; other.numbering.names.len()];
            for row in other.rows.iter_mut().filter(|row| **row != MISSING) {
                let name = &other.numbering.names[*row as usize];
                *row = *numbers[*row as usize].get_or_insert_with(|| self.numbering.number(name));
            }
        }
        extend(&mut self.rows, other.rows);
    }

    /// Spells accents in one way, since macOS writes them as characters of their own.
    pub(super) fn compose_accents(&mut self) {
        if self.numbering.names.iter().all(|name| is_nfc(name)) {
            return;
        }
        let names = std::mem::take(&mut self.numbering).names;
        let numbers = Vec::from_iter(
            names.iter().map(|name| self.numbering.number(&String::from_iter(name.nfc()))),
        );
        self.rows
            .iter_mut()
            .filter(|row| **row != MISSING)
            .for_each(|row| *row = numbers[*row as usize]);
    }

    /// A row's name.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.numbering.names.get(*self.rows.get(row)? as usize).map(String::as_str)
    }
}

/// Observations, with what else is known at each. A column that the traces lack is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    /// The observed labels.
    pub labels: Categories,
    /// The names and types of the observed numbers or, with labels, of the columns that they join.
    pub observed: Vec<(String, Type)>,
    /// The observed numbers, row by row; NaN for one that is missing.
    pub values: Vec<f64>,
    /// The action taken after each row.
    pub actions: Categories,
    /// The moment of each row.
    pub times: Vec<f64>,
    /// The hidden state, where it is known, by name or number.
    pub states: Categories,
}

impl Columns {
    /// The numbers in each row.
    pub fn dimensions(&self) -> usize {
        if self.values.is_empty() { 0 } else { self.observed.len() }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.dimensions()).unwrap_or(self.labels.rows.len())
    }

    /// A row's numbers.
    pub fn values_of(&self, row: usize) -> &[f64] {
        &self.values[row * self.dimensions()..][..self.dimensions()]
    }

    /// Appends the rows of like columns.
    pub(crate) fn append(&mut self, other: Self) {
        self.labels.append(other.labels);
        self.actions.append(other.actions);
        self.states.append(other.states);
        extend(&mut self.values, other.values);
        extend(&mut self.times, other.times);
    }

    /// The columns with only these rows, in this order.
    pub(crate) fn picked(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let pick = |column: &Categories| Categories {
            numbering: column.numbering.clone(),
            rows: rows.clone().map_while(|row| column.rows.get(row).copied()).collect(),
        };
        Self {
            labels: pick(&self.labels),
            observed: self.observed.clone(),
            values: rows.clone().flat_map(|row| self.values_of(row)).copied().collect(),
            actions: pick(&self.actions),
            times: rows.clone().map_while(|row| self.times.get(row).copied()).collect(),
            states: pick(&self.states),
        }
    }
}
