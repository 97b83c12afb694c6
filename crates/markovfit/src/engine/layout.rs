//! The order in which engines store states: grouped into classes that one observation allows.

use std::ops::Range;

use crate::{Model, Observation};

/// A chain has a class per label, and a vector holds only the states of one class. An HMM has one
/// class. A symbol is a label's number, or a class's blank, which weighs all its states by 1.
#[derive(Clone)]
pub(super) struct Layout {
    /// The state at each position. A label without states gets a vacant position, so that no
    /// vector is empty.
    states: Vec<Option<u32>>,
    positions: Vec<u32>,
    bounds: Vec<usize>,
    /// The blank symbol of a single class; a chain's labels are their own blanks.
    shared_blank: Option<u32>,
    widest: usize,
}

impl Layout {
    pub fn new(model: &Model) -> Self {
        let all = 0..model.states() as u32;
        let (classes, shared_blank): (Vec<Vec<u32>>, _) = match model.observation() {
            Observation::Labelling(labelling) => {
                let mut classes = vec![Vec::new(); model.labels().len()];
                all.for_each(|state| classes[labelling[state as usize] as usize].push(state));
                (classes, None)
            }
            Observation::Emissions(_) => (vec![all.collect()], Some(model.labels().len() as u32)),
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
        Self { states, positions, bounds, shared_blank, widest }
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn class_count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The size of the largest class.
    pub fn widest(&self) -> usize {
        self.widest
    }

    #[inline]
    pub fn class_of(&self, symbol: u32) -> u32 {
        if self.shared_blank.is_some() { 0 } else { symbol }
    }

    /// The symbol that allows the same states as `symbol` and weighs them all by 1.
    #[inline]
    pub fn blank(&self, symbol: u32) -> u32 {
        self.shared_blank.unwrap_or(symbol)
    }

    /// Whether seeing `symbol` tells the state, and nothing else.
    #[inline]
    pub fn reveals_state(&self, symbol: u32) -> bool {
        self.shared_blank.is_none() && self.size(symbol) == 1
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

    /// Values by state, rearranged by position.
    pub fn arrange(&self, by_state: &[f64]) -> Vec<f64> {
        self.states.iter().map(|state| state.map_or(0.0, |s| by_state[s as usize])).collect()
    }

    /// Values by position, rearranged by state.
    pub fn restore(&self, by_position: &[f64]) -> Vec<f64> {
        self.positions.iter().map(|&position| by_position[position as usize]).collect()
    }
}
