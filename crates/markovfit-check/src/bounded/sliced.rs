//! A sparse matrix laid out for many products with a vector.

use crate::flushed;

/// Rows are stored this many side by side and padded to one length. Short rows of varying length
/// would otherwise spend their time on mispredicted branches and on waiting for each sum.
const LANES: usize = 8;

#[derive(Clone, Copy, Default)]
struct Entries {
    columns: [u32; LANES],
    weights: [f64; LANES],
}

#[derive(Default)]
pub(super) struct Sliced {
    rows: usize,
    /// The length of each slice of rows.
    lengths: Vec<usize>,
    entries: Vec<Entries>,
}

impl Sliced {
    pub fn add_row(&mut self, row: impl Iterator<Item = (u32, f64)>) {
        let lane = self.rows % LANES;
        self.rows += 1;
        if lane == 0 {
            self.lengths.push(0);
        }
        let length = self.lengths.last_mut().expect("a slice is begun");
        let start = self.entries.len() - *length;
        for (place, (column, weight)) in row.enumerate() {
            if place == *length {
                *length += 1;
                self.entries.push(Entries::default());
            }
            self.entries[start + place].columns[lane] = column;
            self.entries[start + place].weights[lane] = weight;
        }
    }

    /// The work of one product, with the passes over the vectors that go with it.
    pub fn size(&self) -> f64 {
        (self.entries.len() * LANES + 2 * self.rows + 32) as f64
    }

    /// Replaces `product`. The vector must be finite and not empty.
    pub fn multiply(&self, vector: &[f64], product: &mut Vec<f64>) {
        product.resize(self.lengths.len() * LANES, 0.0);
        let last = vector.len().checked_sub(1).expect("the vector is not empty");
        let mut rest = &self.entries[..];
        for (&length, out) in self.lengths.iter().zip(product.as_chunks_mut::<LANES>().0) {
            let slice;
            (slice, rest) = rest.split_at(length);
            let mut sums = [0.0; LANES];
            for Entries { columns, weights } in slice {
                // Clamping changes no column, and spares a branch for each.
                sums = std::array::from_fn(|lane| {
                    sums[lane] + weights[lane] * vector[(columns[lane] as usize).min(last)]
                });
            }
            *out = sums.map(flushed);
        }
        product.truncate(self.rows);
    }
}
