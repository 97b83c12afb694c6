//! States as bit fields in machine words.

use crate::Variable;

#[derive(Clone, Copy, Debug)]
struct Field {
    word: usize,
    shift: u32,
    mask: u64,
    low: i32,
}

/// Where each variable's bits lie. Earlier variables take higher bits, so packed states compare as
/// their valuations do.
#[derive(Clone, Debug, Default)]
pub(crate) struct Packing {
    fields: Vec<Field>,
    words: usize,
}

impl Packing {
    pub fn new(variables: &[Variable]) -> Self {
        let (mut word, mut free) = (0, u64::BITS);
        let field = |variable: &Variable| {
            let bits = variable.bits().max(1);
            if bits > free {
                (word, free) = (word + 1, u64::BITS);
            }
            free -= bits;
            Field { word, shift: free, mask: (1 << bits) - 1, low: variable.low }
        };
        Self { fields: variables.iter().map(field).collect(), words: word + 1 }
    }

    pub fn words(&self) -> usize {
        self.words
    }

    /// Flips in `words` the bits in which two values of a variable differ.
    #[inline]
    pub fn flip(&self, words: &mut [u64], variable: usize, old: i32, new: i32) {
        let Field { word, shift, low, .. } = self.fields[variable];
        words[word] ^= u64::from(old.abs_diff(low) ^ new.abs_diff(low)) << shift;
    }

    pub fn pack(&self, state: &[i32], words: &mut [u64]) {
        words.fill(0);
        (state.iter().enumerate())
            .for_each(|(k, &value)| self.flip(words, k, self.fields[k].low, value));
    }

    #[inline]
    pub fn unpack(&self, words: &[u64], state: &mut [i32]) {
        for (value, field) in state.iter_mut().zip(&self.fields) {
            *value = field.low.wrapping_add((words[field.word] >> field.shift & field.mask) as i32);
        }
    }
}
