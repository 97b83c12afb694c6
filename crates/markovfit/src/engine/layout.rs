//! The order in which engines store states: grouped into classes that one observation allows.

use std::ops::Range;
use std::sync::Arc;

use crate::traces::Alphabet;
use crate::{Model, Observation};

/// The block of the transitions that a step uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Link {
    pub action: u32,
    /// The earlier class.
    pub from: u32,
    pub to: u32,
}

/// Labelled states have a class per label, and a vector holds only the states of one class. Other
/// models have a single class.
pub(super) struct Layout {
    pub alphabet: Arc<Alphabet>,
    /// The rows of the transitions that each state has.
    pub actions: usize,
    /// The state at each position. A label without states gets a vacant position, so that no
    /// vector is empty.
    states: Vec<Option<u32>>,
    positions: Vec<u32>,
    bounds: Vec<usize>,
    widest: usize,
}

impl Layout {
    pub fn new(model: &Model, alphabet: Arc<Alphabet>) -> Self {
        let all = 0..model.states() as u32;
        let classes: Vec<Vec<u32>> = match model.observation() {
            Observation::Labelling(labelling) if alphabet.has_classes => {
                let mut classes = vec![Vec::new(); model.labels().len()];
                all.for_each(|state| classes[labelling[state as usize] as usize].push(state));
                classes
            }
            _ => vec![all.collect()],
        };
        let (mut states, mut positions, mut bounds) =
            (Vec::new(), vec![0; model.states()], vec![0]);
        for class in &classes {
            for &state in class {
                positions[state as usize] = states.len() as u32;
                states.push(Some(state));
            }
            if class.is_empty() {
                states.push(None);
            }
            bounds.push(states.len());
        }
        let widest = classes.iter().map(Vec::len).max().unwrap_or(1);
        Self { alphabet, actions: model.rows_per_state(), states, positions, bounds, widest }
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        self.states.len()
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.positions.len()
    }

    #[inline]
    pub fn class_count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of different links that there can be.
    #[inline]
    pub fn link_count(&self) -> usize {
        self.actions * self.class_count() * self.class_count()
    }

    /// The size of the largest class.
    #[inline]
    pub fn widest(&self) -> usize {
        self.widest
    }

    #[inline]
    pub fn class_of(&self, symbol: u32) -> u32 {
        if self.class_count() == 1 { 0 } else { self.alphabet.tag(symbol).class }
    }

    /// The link between the symbols of two steps in turn.
    #[inline]
    pub fn link(&self, earlier: u32, later: u32) -> Link {
        if self.link_count() == 1 {
            return Link { action: 0, from: 0, to: 0 };
        }
        let later = self.alphabet.tag(later);
        Link { action: later.action, from: self.class_of(earlier), to: later.class }
    }

    /// The symbol that allows the same class as `symbol` and weighs all its states by 1.
    #[inline]
    pub fn blank(&self, symbol: u32) -> u32 {
        self.alphabet.first_blank + self.class_of(symbol)
    }

    /// Whether cutting traces where the state is known can give pieces that repeat.
    pub fn has_cuts(&self) -> bool {
        self.alphabet.has_classes
            && !self.alphabet.is_by_row()
            && self.bounds.windows(2).any(|pair| pair[1] - pair[0] == 1)
    }

    #[inline]
    pub fn range(&self, class: u32) -> Range<usize> {
        self.bounds[class as usize]..self.bounds[class as usize + 1]
    }

    #[inline]
    pub fn size(&self, class: u32) -> usize {
        self.bounds[class as usize + 1] - self.bounds[class as usize]
    }

    #[inline]
    pub fn position(&self, state: u32) -> u32 {
        self.positions[state as usize]
    }

    #[inline]
    pub fn state(&self, position: usize) -> Option<u32> {
        self.states[position]
    }

    pub fn states_of(&self, class: u32) -> impl Iterator<Item = usize> {
        self.states[self.range(class)].iter().flatten().map(|&state| state as usize)
    }

    /// Values by state, rearranged by position.
    pub fn arrange(&self, by_state: &[f64]) -> Vec<f64> {
        self.states.iter().map(|state| state.map_or(0.0, |s| by_state[s as usize])).collect()
    }

    /// Values by position, rearranged by state.
    pub fn restore(&self, by_position: &[f64]) -> Vec<f64> {
        self.positions.iter().map(|&position| by_position[position as usize]).collect()
    }
}
