//! Numbers packed states in the order in which they are found.

use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

pub(crate) struct StateStore {
    words: usize,
    states: Vec<u64>,
    numbers: HashTable<u32>,
}

#[inline]
fn hash(state: &[u64]) -> u64 {
    let mut hasher = FxHasher::default();
    // The fields fill words from the top, and a multiplying hash mixes only upwards.
    state.iter().for_each(|word| hasher.write_u64(word ^ word >> 29 ^ word >> 47));
    hasher.finish()
}

impl StateStore {
    pub fn new(words: usize) -> Self {
        Self { words, states: Vec::new(), numbers: HashTable::new() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    #[inline]
    pub fn state(&self, number: usize) -> &[u64] {
        &self.states[number * self.words..][..self.words]
    }

    /// The state's number, which is the next free one if it is new.
    #[inline]
    pub fn number(&mut self, state: &[u64]) -> u32 {
        let (next, words) = (self.len() as u32, self.words);
        let stored = |number: &u32| &self.states[*number as usize * words..][..words];
        let entry = self.numbers.entry(
            hash(state),
            |number| stored(number).iter().eq(state),
            |number| hash(stored(number)),
        );
        let number = *entry.or_insert(next).get();
        if number == next {
            self.states.extend_from_slice(state);
        }
        number
    }

    pub fn into_states(self) -> Vec<u64> {
        self.states
    }
}
