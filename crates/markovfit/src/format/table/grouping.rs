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
    /// Each trace's number, by the serial number in its name or else by the name.
    by_serial: Vec<u32>,
    numbers: HashTable<u32>,
    /// What the first name has before its digits, and their count if zeros pad them.
    stem: Option<String>,
    width: Option<Option<usize>>,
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

    /// The number in a name that differs from the first only by that, as most do. Only one
    /// spelling of each counts: with zeros in front as the first has them, or without any.
    #[inline]
    fn serial(&mut self, name: &str) -> Option<usize> {
        let stem = self
            .stem
            .get_or_insert_with(|| name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned());
        // `strip_prefix` calls `memcmp`, which is very slow on an empty stem's dangling address.
        let (start, digits) = name.as_bytes().split_at_checked(stem.len())?;
        if !(1..=7).contains(&digits.len()) || start.iter().zip(stem.bytes()).any(|(&a, b)| a != b)
        {
            return None;
        }
        let digit = |byte: &u8| byte.is_ascii_digit().then(|| usize::from(byte - b'0'));
        let serial = digits.iter().try_fold(0, |serial, byte| Some(10 * serial + digit(byte)?))?;
        let first = *self
            .width
            .get_or_insert((digits[0] == b'0' && digits.len() > 1).then_some(digits.len()));
        first
            .map_or(digits[0] != b'0' || digits.len() == 1, |width| width == digits.len())
            .then_some(serial)
    }

    /// Makes the trace with this name the current one.
    #[inline]
    pub fn select(&mut self, name: &str) {
        let next = self.lengths.len() as u32;
        let number = match self.serial(name) {
            Some(serial) => {
                if serial >= self.by_serial.len() {
                    self.by_serial.resize((serial + 1).next_multiple_of(1 << 12), u32::MAX);
                }
                self.by_serial[serial] = self.by_serial[serial].min(next);
                self.by_serial[serial]
            }
            None if !self.numbers.is_empty() && self.names.get(self.current as usize) == name => {
                return;
            }
            None => {
                let (hash, names) = (|name: &str| FxBuildHasher.hash_one(name), &self.names);
                let name_of = |number: &u32| names.get(*number as usize);
                *self
                    .numbers
                    .entry(hash(name), |own| name_of(own) == name, |own| hash(name_of(own)))
                    .or_insert(next)
                    .get()
            }
        };
        if std::mem::replace(&mut self.current, number) == number && next > 0 {
            return;
        }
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
        (self.numbers, self.by_serial) = Default::default();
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
