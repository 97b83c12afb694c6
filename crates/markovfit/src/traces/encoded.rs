//! Traces as symbols that one model's engines can read.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;

use markovfit_prism::suggestion;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::{Categories, Columns, MISSING, Sampling, Traces};
use crate::error::quoted;
use crate::variance_floor::ValueSample;
use crate::{Dynamics, Error, Kind, Model, Observation, Result};

/// Numbers beyond this would overflow when squared and summed.
const LARGEST_VALUE: f64 = 1e140;

/// What the symbols are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The probability of whole traces.
    Likelihood,
    /// The same, with each row's state distribution kept.
    Smoothing,
    /// The state distribution at the last row of traces that go on.
    Prediction,
    /// What each row shows, without its stay or whether the trace ends there.
    Filtering,
}

/// What is known about a row apart from its numbers and times. Unknown parts are [`MISSING`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tag {
    /// The label that all possible states have, or 0 if states are not grouped by label.
    pub class: u32,
    /// The label, unless the class tells it.
    pub label: u32,
    /// The action that led here.
    pub action: u32,
    pub state: u32,
    /// Whether the trace ends here, if that is an event.
    pub ends: Option<bool>,
}

/// How long a CTMC stayed in a row's state.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stay {
    Unknown,
    /// Until a jump. Zero stands for less than the clock's resolution.
    Exactly(f64),
    AtLeast(f64),
}

/// The meaning of the symbols. A symbol is the number of a tag or, if rows differ in more than their
/// tags, of a row. Each class also has a *blank* symbol, which tells nothing but the class.
pub(crate) struct Alphabet {
    /// Whether states are grouped by label. A missing label allows them all, and prevents that.
    pub has_classes: bool,
    pub tags: Vec<Tag>,
    /// Each symbol's tag; empty if symbols are tags.
    pub row_tags: Vec<u32>,
    /// The blank symbol of class 0. The others follow.
    pub first_blank: u32,
    /// Holds the rows' numbers, in the order of the model's dimensions.
    numbers: Option<Arc<Columns>>,
    /// Whether any of them is missing.
    pub lacks_values: bool,
    pub stays: Vec<Stay>,
    /// The shortest stay that the clock has shown.
    pub resolution: f64,
    /// The rows whose state distributions are wanted; empty for none.
    pub wanted: Vec<bool>,
    /// Whether a tag says more than its label and action.
    pub has_extras: bool,
}

impl Alphabet {
    #[inline]
    pub fn values(&self) -> &[f64] {
        self.numbers.as_ref().map_or(&[], |columns| &columns.values)
    }

    #[inline]
    pub fn tag_number(&self, symbol: u32) -> u32 {
        self.row_tags.get(symbol as usize).copied().unwrap_or(symbol)
    }

    #[inline]
    pub fn tag(&self, symbol: u32) -> &Tag {
        &self.tags[self.tag_number(symbol) as usize]
    }

    /// Whether each row is a symbol of its own.
    pub fn is_by_row(&self) -> bool {
        !self.row_tags.is_empty()
    }
}

pub(crate) struct Encoded<'a> {
    pub traces: &'a Traces,
    pub alphabet: Arc<Alphabet>,
    symbols: Cow<'a, [u32]>,
}

impl Encoded<'_> {
    pub fn len(&self) -> usize {
        self.traces.len()
    }

    /// An entry's symbols. A row that marks when watching stopped has none.
    pub fn symbols(&self, entry: usize) -> &[u32] {
        &self.symbols[self.traces.steps(entry)]
    }

    /// The values in each of the model's dimensions.
    pub fn samples(&self) -> Vec<ValueSample> {
        let (values, size) = (self.alphabet.values(), self.traces.columns.dimensions());
        ValueSample::of_columns(values, size.min(values.len()))
    }

    pub fn count(&self, entry: usize) -> u64 {
        self.traces.counts()[entry]
    }
}

impl Traces {
    /// The traces as symbols for this model, or for any with its kind, names and number of states.
    pub(crate) fn encode(&self, model: &Model, purpose: Purpose) -> Result<Encoded<'_>> {
        self.encode_with(model, purpose, None)
    }

    /// The same with another clock's resolution than the one that the traces show.
    pub(crate) fn encode_with(
        &self,
        model: &Model,
        purpose: Purpose,
        resolution: Option<f64>,
    ) -> Result<Encoded<'_>> {
        let (kind, rows) = (model.kind(), self.columns.rows());
        let (numbers, lacks_values) = self.values_for(model)?;
        let labels = if kind.is_numeric() {
            Cow::default()
        } else {
            self.renumber(&self.columns.labels, model.labels(), "label")?
        };
        let (actions, states) = (self.actions_for(model)?, self.states_for(model)?);
        let stays = if purpose == Purpose::Filtering { Vec::new() } else { self.stays_for(model)? };
        let has_missing = labels.contains(&MISSING);
        let has_classes = kind.is_labelled() && !has_missing;
        let has_ends = model.stops().is_some() && purpose != Purpose::Filtering;
        let has_extras = has_ends || has_missing || !states.is_empty();

        let tag_of_label = |label: u32| {
            let (class, label) = if has_classes { (label, MISSING) } else { (0, label) };
            Tag { class, label, action: 0, state: MISSING, ends: None }
        };
        let label_count = if kind.is_numeric() { 0 } else { model.labels().len() as u32 };
        let mut tags: Vec<Tag> =
            (0..label_count).chain((!has_classes).then_some(MISSING)).map(tag_of_label).collect();
        let blank_tags = if has_classes { 0..label_count } else { label_count..label_count + 1 };
        let mut symbols = if kind.is_numeric() { Cow::Owned(vec![0; rows]) } else { labels };
        if has_extras || !actions.is_empty() {
            let mut numbers: FxHashMap<Tag, u32> = tags.iter().copied().zip(0..).collect();
            let symbols = symbols.to_mut();
            for (entry, steps) in (0..self.len()).map(|entry| (entry, self.steps(entry))) {
                let is_open = purpose == Purpose::Prediction;
                for row in steps.clone() {
                    let is_last = row + 1 == steps.end;
                    let tag = Tag {
                        action: if row == steps.start {
                            0
                        } else {
                            actions.get(row - 1).copied().unwrap_or(0)
                        },
                        state: states.get(row).copied().unwrap_or(MISSING),
                        ends: (has_ends && !(is_last && is_open))
                            .then_some(is_last && !self.is_censored(entry)),
                        ..tag_of_label(if kind.is_numeric() { MISSING } else { symbols[row] })
                    };
                    if tag.action == MISSING {
                        return Err(self.fault_at_row(row - 1, "the action is missing".into()));
                    }
                    symbols[row] = *numbers.entry(tag).or_insert_with(|| {
                        tags.push(tag);
                        tags.len() as u32 - 1
                    });
                }
            }
        }

        let mut wanted =
            vec![
                purpose == Purpose::Smoothing;
                if matches!(purpose, Purpose::Smoothing | Purpose::Prediction) { rows } else { 0 }
            ];
        if purpose == Purpose::Prediction {
            (0..self.len()).for_each(|entry| wanted[self.steps(entry).end - 1] = true);
        }
        let (mut row_tags, mut first_blank) = (Vec::new(), blank_tags.start);
        if !(numbers.is_none() && stays.is_empty() && wanted.is_empty()) {
            row_tags = std::mem::replace(&mut symbols, (0..rows as u32).collect()).into_owned();
            row_tags.extend(blank_tags);
            first_blank = rows as u32;
        }
        let resolution = if stays.is_empty() {
            1.0
        } else {
            resolution.or_else(|| self.resolution()).unwrap_or(1.0)
                * self.time_factor(model.time_unit())?
        };
        let alphabet = Alphabet {
            has_classes,
            tags,
            row_tags,
            first_blank,
            numbers,
            lacks_values,
            stays,
            resolution,
            wanted,
            has_extras,
        };
        Ok(Encoded { traces: self, alphabet: Arc::new(alphabet), symbols })
    }

    /// A column in the numbers that `known` gives its names.
    pub(crate) fn renumber<'a>(
        &self,
        column: &'a Categories,
        known: &[String],
        noun: &str,
    ) -> Result<Cow<'a, [u32]>> {
        const UNKNOWN: u32 = MISSING - 1;
        if column.rows.is_empty() {
            return Err(self.general(format!("the model needs {noun}s, and the traces have none")));
        }
        if known.starts_with(column.numbering.names()) {
            return Ok(Cow::Borrowed(&column.rows));
        }
        let numbers: FxHashMap<&str, u32> = known.iter().map(String::as_str).zip(0..).collect();
        let composed: LazyCell<FxHashMap<String, u32>, _> =
            LazyCell::new(|| known.iter().map(|name| name.nfc().collect()).zip(0..).collect());
        let number = |name: &String| {
            let respelled = || composed.get(&String::from_iter(name.nfc()));
            numbers.get(name.as_str()).or_else(respelled).copied()
        };
        let numbers = Vec::from_iter(
            column.numbering.names().iter().map(|name| number(name).unwrap_or(UNKNOWN)),
        );
        let rows = Vec::from_iter(
            column.rows.iter().map(|&own| *numbers.get(own as usize).unwrap_or(&MISSING)),
        );
        let Some(row) = rows.iter().position(|&number| number == UNKNOWN) else {
            return Ok(Cow::Owned(rows));
        };
        let mut listed: Vec<_> = known.iter().take(8).map(|name| quoted(name)).collect();
        listed.extend((known.len() > 8).then(|| format!("and {} more", known.len() - 8)));
        let (entry, step) = self.place_of(row);
        let name = column.get(row).unwrap_or_default();
        let (hint, name) = (suggestion(name, known.iter().map(String::as_str)), quoted(name));
        Err(self.fault(
            entry,
            format!(
                "unknown {noun} {name} at step {step}; the model has {}{hint}",
                listed.join(", ")
            ),
        ))
    }

    fn actions_for(&self, model: &Model) -> Result<Cow<'_, [u32]>> {
        if model.kind() == Kind::Mdp {
            self.renumber(&self.columns.actions, model.actions(), "action")
        } else {
            Ok(Cow::default())
        }
    }

    fn states_for(&self, model: &Model) -> Result<Cow<'_, [u32]>> {
        if self.columns.states.numbering.names().is_empty() {
            return Ok(Cow::default());
        }
        let numbered = || (0..model.states()).map(|state| state.to_string()).collect();
        self.renumber(
            &self.columns.states,
            &model.state_names().map_or_else(numbered, <[_]>::to_vec),
            "state",
        )
    }

    /// The rows of the columns that match the model's dimensions, by name or else by position, and
    /// whether a number is missing.
    fn values_for(&self, model: &Model) -> Result<(Option<Arc<Columns>>, bool)> {
        if !model.kind().is_numeric() {
            return Ok(Default::default());
        }
        let (names, size) = (model.labels(), self.columns.dimensions());
        if size != names.len() {
            return Err(self.general(format!(
                "the model shows {} numbers at each step, and the traces have {size}",
                names.len()
            )));
        }
        let by_name = names
            .iter()
            .map(|name| self.columns.observed.iter().position(|column| column.0 == *name));
        let columns: Vec<usize> =
            by_name.collect::<Option<_>>().unwrap_or_else(|| (0..size).collect());
        let is_count = model.kind() == Kind::Poisson;
        let is_wrong = |value: &f64| {
            value.abs() > LARGEST_VALUE
                || (is_count && !value.is_nan() && (*value < 0.0 || value.fract() != 0.0))
        };
        // One pass without branches clears the usual case.
        let is_plain = !is_count
            && self
                .columns
                .values
                .iter()
                .fold(true, |all, value| all & (value.abs() <= LARGEST_VALUE));
        let lacks_values = !is_plain && self.columns.values.iter().any(|value| value.is_nan());
        if !is_plain && let Some(place) = self.columns.values.iter().position(is_wrong) {
            let rule = if is_count {
                "no count".to_owned()
            } else {
                format!("beyond the limit of {LARGEST_VALUE:e}")
            };
            return Err(self.fault_at_row(
                place / size,
                format!("{:?} is {rule}", self.columns.values[place]),
            ));
        }
        if columns.is_sorted() {
            return Ok((Some(self.columns.clone()), lacks_values));
        }
        let values = self
            .columns
            .values
            .chunks_exact(size)
            .flat_map(|row| columns.iter().map(|&column| row[column]))
            .collect();
        Ok((Some(Arc::new(Columns { values, ..Default::default() })), lacks_values))
    }

    fn stays_for(&self, model: &Model) -> Result<Vec<Stay>> {
        let times = &self.columns.times;
        if times.is_empty() || *model.dynamics() != Dynamics::Rates {
            return Ok(Vec::new());
        }
        let hides_jumps = || match model.observation() {
            Observation::Labelling(labelling) => model
                .transitions()
                .entries()
                .any(|(from, to, _)| labelling[from] == labelling[to as usize]),
            _ => true,
        };
        self.check_rows_are_jumps(hides_jumps)?;
        let (mut stays, factor) =
            (vec![Stay::Unknown; times.len()], self.time_factor(model.time_unit())?);
        for entry in 0..self.len() {
            let rows = self.rows(entry);
            for row in rows.start..rows.end - 1 {
                let is_cut_short = row + 2 == rows.end && self.is_censored(entry);
                stays[row] = if is_cut_short { Stay::AtLeast } else { Stay::Exactly }(
                    (times[row + 1] - times[row]) * factor,
                );
            }
        }
        Ok(stays)
    }

    /// Fails unless each timed row is a jump. Changes are, unless the model `hides_jumps`.
    pub(crate) fn check_rows_are_jumps(&self, hides_jumps: impl FnOnce() -> bool) -> Result<()> {
        match self.sampling {
            Some(Sampling::Jumps) => Ok(()),
            Some(Sampling::Changes) if !hides_jumps() => Ok(()),
            Some(other) => Err(Error::Request(format!(
                "rows that are {other} leave jumps of this model unseen; a CTMC is learned and scored on jumps"
            ))),
            None => Err(self.unknown_sampling()),
        }
    }

    pub(crate) fn unknown_sampling(&self) -> Error {
        self.general(
            "say with --sampling what the timed rows are, since each choice gives other rates: `jumps` has a row for every \
             transition, `changes` one whenever the observation changes, and `snapshots` rows at unrelated times",
        )
    }
}
