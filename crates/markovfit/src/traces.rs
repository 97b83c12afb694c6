//! Sequences of labels, with where they came from.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::error::quoted;
use crate::{Error, Model, Result};

/// A list of traces, none of them empty. An entry may stand for several equal traces.
#[derive(Clone, Debug, PartialEq)]
pub struct Traces {
    labels: Vec<String>,
    symbols: Vec<u32>,
    bounds: Vec<usize>,
    counts: Vec<u64>,
    /// The file, and each entry's line in it.
    origin: Option<(String, Vec<usize>)>,
}

/// Gives labels numbers in the order of their appearance.
#[derive(Default)]
pub(crate) struct Numbering {
    pub names: Vec<String>,
    numbers: FxHashMap<Box<str>, u32>,
}

impl Numbering {
    #[inline]
    pub fn number(&mut self, name: &str) -> u32 {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        self.numbers.insert(name.into(), self.names.len() as u32);
        self.names.push(name.to_owned());
        self.names.len() as u32 - 1
    }
}

/// Collects traces label by label.
#[derive(Default)]
pub(crate) struct TracesBuilder {
    labels: Numbering,
    symbols: Vec<u32>,
    ends: Vec<usize>,
    counts: Vec<u64>,
    lines: Vec<usize>,
}

impl TracesBuilder {
    #[inline]
    pub fn push(&mut self, label: &str) {
        self.symbols.push(self.labels.number(label));
    }

    /// Ends the current trace. Gives false, and adds nothing, if it has no labels.
    pub fn end_trace(&mut self, count: u64, line: usize) -> bool {
        let has_labels = self.symbols.len() > *self.ends.last().unwrap_or(&0);
        if has_labels {
            self.ends.push(self.symbols.len());
            self.counts.push(count);
            self.lines.push(line);
        }
        has_labels
    }

    pub fn finish(mut self, file: Option<&str>) -> Result<Traces> {
        if self.ends.is_empty() {
            return Err(match file {
                Some(file) => {
                    Error::Input { place: file.to_owned(), cause: "it holds no traces".into() }
                }
                None => Error::Request("there are no traces".into()),
            });
        }
        self.ends.insert(0, 0);
        self.symbols.shrink_to_fit();
        let origin = file.map(|file| (file.to_owned(), self.lines));
        Ok(Traces {
            labels: self.labels.names,
            symbols: self.symbols,
            bounds: self.ends,
            counts: self.counts,
            origin,
        })
    }
}

impl Traces {
    /// Traces from sequences of labels.
    pub fn from_sequences(
        sequences: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>,
    ) -> Result<Self> {
        let mut builder = TracesBuilder::default();
        for (number, sequence) in (1..).zip(sequences) {
            sequence.into_iter().for_each(|label| builder.push(label.as_ref()));
            if !builder.end_trace(1, number) {
                return Err(Error::Input {
                    place: format!("trace {number}"),
                    cause: "it is empty".into(),
                });
            }
        }
        builder.finish(None)
    }

    /// Traces of one length, from the numbers of their labels.
    pub(crate) fn rectangular(labels: Vec<String>, symbols: Vec<u32>, length: usize) -> Self {
        let count = symbols.len() / length;
        Self {
            labels,
            symbols,
            bounds: (0..=count).map(|k| k * length).collect(),
            counts: vec![1; count],
            origin: None,
        }
    }

    /// The number of entries.
    #[expect(clippy::len_without_is_empty, reason = "there is always a trace")]
    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// The names of the labels.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The numbers of an entry's labels.
    pub fn symbols(&self, entry: usize) -> &[u32] {
        &self.symbols[self.bounds[entry]..self.bounds[entry + 1]]
    }

    /// An entry's labels.
    pub fn sequence(&self, entry: usize) -> impl Iterator<Item = &str> {
        self.symbols(entry).iter().map(|&symbol| self.labels[symbol as usize].as_str())
    }

    /// The number of traces that each entry stands for.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// The number of labels in all traces.
    pub fn observations(&self) -> f64 {
        (0..self.len())
            .map(|entry| self.symbols(entry).len() as f64 * self.counts[entry] as f64)
            .sum()
    }

    /// An error about one entry.
    pub(crate) fn fault(&self, entry: usize, cause: String) -> Error {
        match &self.origin {
            Some((file, lines)) => Error::at_line(file, lines[entry], cause),
            None => Error::Input { place: format!("trace {}", entry + 1), cause },
        }
    }

    /// The traces with the model's numbers for their labels.
    pub(crate) fn encode(&self, model: &Model) -> Result<Encoded<'_>> {
        const UNKNOWN: u32 = u32::MAX;
        let label_count = model.labels().len();
        if model.labels().starts_with(&self.labels) {
            return Ok(Encoded {
                traces: self,
                symbols: Cow::Borrowed(&self.symbols),
                label_count,
            });
        }
        let known: FxHashMap<&str, u32> =
            model.labels().iter().map(String::as_str).zip(0..).collect();
        let numbers: Vec<u32> =
            self.labels.iter().map(|name| *known.get(name.as_str()).unwrap_or(&UNKNOWN)).collect();
        let symbols: Vec<u32> =
            self.symbols.iter().map(|&symbol| numbers[symbol as usize]).collect();
        if let Some(place) = symbols.iter().position(|&symbol| symbol == UNKNOWN) {
            let entry = self.bounds.partition_point(|&bound| bound <= place) - 1;
            let mut listed: Vec<_> =
                model.labels().iter().take(8).map(|label| quoted(label)).collect();
            listed.extend((label_count > 8).then(|| format!("and {} more", label_count - 8)));
            let cause = format!(
                "unknown label {} at step {}; the model has {}",
                quoted(&self.labels[self.symbols[place] as usize]),
                place - self.bounds[entry] + 1,
                listed.join(", ")
            );
            return Err(self.fault(entry, cause));
        }
        Ok(Encoded { traces: self, symbols: Cow::Owned(symbols), label_count })
    }
}

/// Traces in the label numbers of a model.
pub(crate) struct Encoded<'a> {
    pub traces: &'a Traces,
    symbols: Cow<'a, [u32]>,
    label_count: usize,
}

impl Encoded<'_> {
    pub fn len(&self) -> usize {
        self.traces.len()
    }

    pub fn label_count(&self) -> usize {
        self.label_count
    }

    pub fn symbols(&self, entry: usize) -> &[u32] {
        &self.symbols[self.traces.bounds[entry]..self.traces.bounds[entry + 1]]
    }

    pub fn count(&self, entry: usize) -> u64 {
        self.traces.counts[entry]
    }
}
