//! Traces reduced to distinct, independent pieces.

use rustc_hash::FxHashMap;

use super::Source;
use crate::engine::layout::Layout;
use crate::traces::Encoded;

/// A trace, or the part of one between two positions where the state is known.
pub(in crate::engine) struct Piece<'a> {
    pub symbols: &'a [u32],
    /// The initial distribution, or flat for a piece that begins in a known state, whose
    /// observation the piece before has counted.
    pub origin: Source,
    /// How often it occurs in all traces.
    pub count: f64,
}

pub(in crate::engine) struct Pieces<'a> {
    pub list: Vec<Piece<'a>>,
    /// For each trace, its number among the distinct traces.
    distinct: Vec<u32>,
    /// The pieces of distinct trace `k` are `parts[bounds[k]..bounds[k + 1]]`.
    parts: Vec<u32>,
    bounds: Vec<usize>,
}

/// Numbers pieces in order of appearance and adds up their counts.
#[derive(Default)]
struct Tally<'a> {
    list: Vec<Piece<'a>>,
    numbers: FxHashMap<(&'a [u32], bool), u32>,
    latest: u32,
}

impl<'a> Tally<'a> {
    fn add(&mut self, symbols: &'a [u32], origin: Source, count: f64) -> u32 {
        // An absorbing state repeats one piece to the end of the trace.
        let repeats = |piece: &Piece| piece.origin == origin && piece.symbols.iter().eq(symbols);
        if !self.list.get(self.latest as usize).is_some_and(repeats) {
            let key = (symbols, origin == Source::Initial);
            self.latest = *self.numbers.entry(key).or_insert_with(|| {
                self.list.push(Piece { symbols, origin, count: 0.0 });
                self.list.len() as u32 - 1
            });
        }
        self.list[self.latest as usize].count += count;
        self.latest
    }
}

impl<'a> Pieces<'a> {
    pub fn new(traces: &'a Encoded, layout: &Layout) -> Self {
        let mut whole = Tally::default();
        whole.numbers.reserve(traces.len());
        let distinct = (0..traces.len())
            .map(|k| whole.add(traces.symbols(k), Source::Initial, traces.count(k) as f64))
            .collect();
        if !layout.has_cuts() {
            let count = whole.list.len();
            let (parts, bounds) = ((0..count as u32).collect(), (0..=count).collect());
            return Self { list: whole.list, distinct, parts, bounds };
        }
        let (mut cut, mut parts, mut bounds) = (Tally::default(), Vec::new(), vec![0]);
        for Piece { symbols, mut origin, count } in whole.list {
            let mut first = 0;
            for (last, &symbol) in symbols.iter().enumerate() {
                if layout.size(layout.class_of(symbol)) == 1 || last + 1 == symbols.len() {
                    parts.push(cut.add(&symbols[first..=last], origin, count));
                    (first, origin) = (last, Source::Flat);
                }
            }
            bounds.push(parts.len());
        }
        Self { list: cut.list, distinct, parts, bounds }
    }

    fn parts_of(&self, distinct: usize) -> &[u32] {
        &self.parts[self.bounds[distinct]..self.bounds[distinct + 1]]
    }

    /// The log-likelihood of all traces, from that of each piece.
    pub fn total(&self, logs: &[f64]) -> f64 {
        self.list.iter().zip(logs).map(|(piece, log)| piece.count * log).sum()
    }

    /// Each trace's log-probability, from that of each piece.
    pub fn per_trace(&self, logs: &[f64]) -> Vec<f64> {
        let sums: Vec<f64> = (0..self.bounds.len() - 1)
            .map(|k| self.parts_of(k).iter().map(|&piece| logs[piece as usize]).sum())
            .collect();
        self.distinct.iter().map(|&k| sums[k as usize]).collect()
    }

    pub fn first_trace_with(&self, piece: usize) -> usize {
        let holds = |&k: &u32| self.parts_of(k as usize).contains(&(piece as u32));
        self.distinct.iter().position(holds).expect("every piece comes from a trace")
    }

    pub fn longest(&self) -> usize {
        self.list.iter().map(|piece| piece.symbols.len()).max().unwrap_or(0)
    }
}
