//! Traces reduced to distinct, independent pieces.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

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

/// The pieces in order of appearance.
pub(in crate::engine) struct Pieces<'a> {
    pub list: Vec<Piece<'a>>,
    traces: &'a Encoded<'a>,
    numbers: HashTable<u32>,
    /// Each trace's piece, unless traces are cut.
    whole: Vec<u32>,
    /// Whether each symbol leaves only one state; empty if none does.
    cuts: Vec<bool>,
}

/// A trace's pieces, each with what it begins with.
fn parts<'s>(symbols: &'s [u32], cuts: &[bool]) -> impl Iterator<Item = (&'s [u32], Source)> {
    let (mut first, mut origin) = (0, Source::Initial);
    let lasts = if cuts.is_empty() { symbols.len() - 1 } else { 0 }..symbols.len();
    lasts.filter(move |&last| last + 1 == symbols.len() || cuts[symbols[last] as usize]).map(
        move |last| {
            (
                &symbols[std::mem::replace(&mut first, last)..=last],
                std::mem::replace(&mut origin, Source::Flat),
            )
        },
    )
}

impl Piece<'_> {
    #[inline]
    fn is(&self, symbols: &[u32], origin: Source) -> bool {
        // Most pieces of a chain are too short for a call to pay.
        self.origin == origin
            && if symbols.len() < 8 {
                self.symbols.iter().eq(symbols)
            } else {
                self.symbols == symbols
            }
    }
}

impl<'a> Pieces<'a> {
    pub fn new(traces: &'a Encoded, layout: &Layout) -> Self {
        let is_cut = |symbol| layout.size(layout.class_of(symbol as u32)) == 1;
        let cuts = Vec::from_iter(
            (0..if layout.has_cuts() { layout.alphabet.tags.len() } else { 0 }).map(is_cut),
        );
        // Growing the table would hash every trace again.
        let distinct =
            if cuts.is_empty() && !layout.alphabet.is_by_row() { traces.len() } else { 0 };
        let (mut list, mut numbers, mut whole) =
            (Vec::<Piece>::new(), HashTable::with_capacity(distinct), Vec::new());
        let mut latest = 0;
        for entry in 0..traces.len() {
            for (symbols, origin) in parts(traces.symbols(entry), &cuts) {
                // An absorbing state repeats one piece to the end of the trace.
                if !list.get(latest).is_some_and(|piece| piece.is(symbols, origin)) {
                    latest = list.len();
                    if !layout.alphabet.is_by_row() {
                        let (hash, piece) = (
                            |symbols: &[u32]| FxBuildHasher.hash_one(symbols),
                            |number: &u32| &list[*number as usize],
                        );
                        let entry = numbers.entry(
                            hash(symbols),
                            |own| piece(own).is(symbols, origin),
                            |own| hash(piece(own).symbols),
                        );
                        latest = *entry.or_insert(latest as u32).get() as usize;
                    }
                    list.extend((latest == list.len()).then_some(Piece {
                        symbols,
                        origin,
                        count: 0.0,
                    }));
                }
                list[latest].count += traces.count(entry) as f64;
            }
            whole.extend(cuts.is_empty().then_some(latest as u32));
        }
        Self { list, traces, numbers, whole, cuts }
    }

    /// The numbers of a trace's pieces. Finding them again takes less than keeping them would.
    fn numbers_in(&self, entry: usize) -> impl Iterator<Item = usize> {
        let mut latest = self.whole.get(entry).map_or(0, |&number| number as usize);
        parts(self.traces.symbols(entry), &self.cuts).map(move |(symbols, origin)| {
            if self.whole.is_empty() && !self.list[latest].is(symbols, origin) {
                let found = self.numbers.find(FxBuildHasher.hash_one(symbols), |&own| {
                    self.list[own as usize].is(symbols, origin)
                });
                latest = *found.expect("every piece was listed") as usize;
            }
            latest
        })
    }

    /// The log-likelihood of all traces, from that of each piece.
    pub fn total(&self, logs: &[f64]) -> f64 {
        self.list.iter().zip(logs).map(|(piece, log)| piece.count * log).sum()
    }

    /// Each trace's log-probability, from that of each piece.
    pub fn per_trace(&self, logs: &[f64]) -> Vec<f64> {
        (0..self.traces.len())
            .map(|entry| self.numbers_in(entry).map(|piece| logs[piece]).sum())
            .collect()
    }

    pub fn first_trace_with(&self, piece: usize) -> usize {
        let holds = |&entry: &usize| self.numbers_in(entry).any(|own| own == piece);
        (0..self.traces.len()).find(holds).expect("every piece comes from a trace")
    }

    pub fn longest(&self) -> usize {
        self.list.iter().map(|piece| piece.symbols.len()).max().unwrap_or(0)
    }
}
