//! The hybrid engine's matrix: a decision diagram per block, multiplied with plain vectors.

use markovfit_dd::{Diagram, Full, Manager, Shape};

use super::blocks::{Block, Blocks};
use super::kernels::{self, Input, LINE, Output, PANEL, Panel, padded};
use crate::engine::NodeCounts;
use crate::engine::tiling::{choose_tile, count_tiles};

pub(super) struct BlockDiagrams {
    manager: Manager<f64>,
    roots: Vec<Diagram<f64>>,
    peak: usize,
}

impl BlockDiagrams {
    pub fn new(blocks: &Blocks, widest: usize) -> Result<Self, Full> {
        let tiles_of = |block: &Block, side: usize| match blocks.cells(block) {
            Some(cells) => count_tiles(cells.iter().copied(), side),
            None => block.rows.div_ceil(side) * block.columns.div_ceil(side),
        };
        let (side, tiles) =
            choose_tile(widest.next_power_of_two().min(PANEL), blocks.values.len(), |side| {
                blocks.list.iter().map(|block| tiles_of(block, side)).sum()
            });
        let manager = Manager::new(Shape::covering(widest, side), 3 * tiles + 64);
        let mut diagrams = Self { manager, roots: Vec::new(), peak: 0 };
        diagrams.rebuild(blocks)?;
        Ok(diagrams)
    }

    /// Takes over the blocks' current values.
    pub fn rebuild(&mut self, blocks: &Blocks) -> Result<(), Full> {
        self.roots.clear();
        self.manager.collect_garbage();
        let side = self.manager.shape().tile;
        for block in &blocks.list {
            let values = &blocks.values[block.values.clone()];
            self.roots.push(match blocks.cells(block) {
                Some(cells) => {
                    let entries = cells.iter().zip(values).filter(|entry| *entry.1 != 0.0);
                    self.manager.matrix(entries.map(|(&[i, j], &value)| (i, j, value)))?
                }
                None => {
                    self.manager.tiled_matrix(block.rows, block.columns, |top, left, tile| {
                        for row in top..block.rows.min(top + side) {
                            let line = blocks.dense_line(block, row, left);
                            tile.extend_from_slice(&line[..line.len().min(side)]);
                            tile.resize((row - top + 1) * side, 0.0);
                        }
                    })?
                }
            });
        }
        self.peak = self.peak.max(self.manager.stored_nodes());
        Ok(())
    }

    /// Adds to each `out` row the `x` row times block `number` or its transpose.
    pub fn add_product(
        &self,
        number: usize,
        block: &Block,
        transposed: bool,
        x: Input,
        out: &mut Output,
    ) {
        let side = self.manager.shape().tile;
        if side < LINE {
            return self.for_each_entry(number, |i, j, value| {
                let (from, to) = if transposed { (j, i) } else { (i, j) };
                (0..x.len())
                    .for_each(|k| out.row(k, to + 1)[to] += x.row(k, from + 1)[from] * value);
            });
        }
        self.manager.for_each_tile(&self.roots[number], |top, left, values| {
            let (depth, width) =
                (side.min(block.rows - top), side.min(padded(block.columns) - left));
            let panel = Panel { values, depth, width, stride: side };
            if transposed {
                kernels::add_transposed(x.skip(left), panel, out.skip(top));
            } else {
                kernels::multiply(x.skip(top), panel, out.skip(left), true);
            }
        });
    }

    pub fn for_each_entry(&self, number: usize, visit: impl FnMut(usize, usize, f64)) {
        self.manager.for_each_entry(&self.roots[number], visit);
    }

    pub fn nodes(&self) -> NodeCounts {
        let model = self.manager.node_count(&self.roots);
        NodeCounts { model, peak: self.peak, tile: self.manager.shape().tile }
    }
}
