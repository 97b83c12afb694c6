//! Brings the rows of each trace together and into the order of their times, in place.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::Columns;
use crate::traces::Names;

/// Which trace each row belongs to.
#[derive(Default)]
pub(super) struct Grouping {
    pub names: Names,
    numbers: HashTable<u32>,
    /// For each trace, its rows and the line of the first.
    lengths: Vec<u32>,
    pub lines: Vec<u32>,
    /// Each row's trace, kept only once the traces have turned out to be interleaved.
    traces: Vec<u32>,
    current: u32,
}

impl Grouping {
    /// Makes a new trace the current one, whatever its name.
    pub fn begin(&mut self, name: &str) {
        self.current = self.lengths.len() as u32;
        self.names.push(name);
        self.lengths.push(0);
    }

    /// Makes the trace with this name the current one.
    #[inline]
    pub fn select(&mut self, name: &str) {
        if !self.numbers.is_empty() && self.names.get(self.current as usize) == name {
            return;
        }
        let (hash, names) = (|name: &str| FxBuildHasher.hash_one(name), &self.names);
        let name_of = |number: &u32| names.get(*number as usize);
        let entry =
            self.numbers.entry(hash(name), |own| name_of(own) == name, |own| hash(name_of(own)));
        self.current = *entry.or_insert(self.lengths.len() as u32).get();
        if self.current as usize == self.lengths.len() {
            self.begin(name);
        } else if self.traces.is_empty() {
            for (trace, &length) in (0..).zip(&self.lengths) {
                self.traces.extend(std::iter::repeat_n(trace, length as usize));
            }
        }
    }

    /// Adds a row to the current trace.
    #[inline]
    pub fn push(&mut self, line: usize) {
        if self.lengths.is_empty() {
            self.begin("");
        }
        if self.lines.len() < self.lengths.len() {
            self.lines.push(line as u32);
        }
        self.lengths[self.current as usize] += 1;
        if !self.traces.is_empty() {
            self.traces.push(self.current);
        }
    }

    /// Orders the rows, and with them the `ends`, if there are any. Gives where each trace ends.
    pub fn arrange(&mut self, columns: &mut Columns, ends: &mut [u32]) -> Vec<u32> {
        self.numbers = HashTable::new();
        let (mut places, mut bounds, mut total) =
            (std::mem::take(&mut self.traces), std::mem::take(&mut self.lengths), 0);
        let is_grouped = places.is_empty();
        for bound in &mut bounds {
            total += *bound;
            *bound = if is_grouped { total } else { total - *bound };
        }
        for place in &mut places {
            let next = &mut bounds[*place as usize];
            (*place, *next) = (*next, *next + 1);
        }
        move_rows(columns, ends, 0, &mut places);
        let (mut first, mut order) = (0, Vec::new());
        for end in bounds.iter().map(|&end| end as usize) {
            let times = columns.times.get(first..end).unwrap_or_default();
            if !times.is_sorted() {
                // Equal times keep their file order.
                order.clear();
                order.extend(0..times.len() as u32);
                order.sort_by(|&a, &b| {
                    times[a as usize].partial_cmp(&times[b as usize]).expect("times are finite")
                });
                places.resize(times.len(), 0);
                (0..).zip(&order).for_each(|(place, &row)| places[row as usize] = place);
                move_rows(columns, ends, first, &mut places);
            }
            first = end;
        }
        bounds
    }
}

/// Moves row `first + k` to `first + places[k]`.
fn move_rows(columns: &mut Columns, ends: &mut [u32], first: usize, places: &mut [u32]) {
    /// The cycles that are followed side by side, so that their waits for memory overlap.
    const TOGETHER: usize = 16;
    let size = columns.dimensions();
    let Columns { labels, actions, states, times, values, .. } = columns;
    let mut coded = vec![&mut labels.rows[..], &mut actions.rows, &mut states.rows, ends];
    coded.retain(|column| !column.is_empty());
    let (mut open, mut next) = (Vec::new(), 0..places.len());
    loop {
        open.extend(next.by_ref().take(TOGETHER - open.len()));
        if open.is_empty() {
            return;
        }
        open.retain(|&k| {
            let place = places[k] as usize;
            let (a, b) = (first + k, first + place);
            places.swap(k, place);
            coded.iter_mut().for_each(|column| column.swap(a, b));
            if !times.is_empty() {
                times.swap(a, b);
            }
            (0..size).for_each(|j| values.swap(a * size + j, b * size + j));
            place != k
        });
    }
}
