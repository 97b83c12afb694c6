//! A transition matrix as one dense or sparse block for each pair of classes that it connects.

use std::ops::Range;
use std::sync::OnceLock;

use aligned_vec::{AVec, ConstAlign};
use rustc_hash::FxHashMap;

use super::kernels::{self, Input, LINE, Output, PANEL, Panel, padded};
use super::sparse::Pattern;
use super::weighing;
use crate::Matrix;
use crate::engine::layout::{Layout, Link};

/// The dense kernels do this many entries in the time the sparse ones need for one.
const DENSE_ADVANTAGE: usize = 12;
/// From this many vectors on, a transposed copy of a dense block pays.
const TRANSPOSE_FROM: usize = 4;
/// Up to this many possible links, blocks are found in a table rather than by hashing.
const TABLE_LINKS: usize = 1 << 16;

/// Numbers that begin on a cache line.
pub(in crate::engine) type Buffer = AVec<f64, ConstAlign<64>>;

pub(in crate::engine) fn zeros(length: usize) -> Buffer {
    let mut buffer = Buffer::with_capacity(0, length);
    crate::prefer_huge_pages(buffer.as_ptr(), length);
    buffer.resize(length, 0.0);
    buffer
}

pub(super) struct Block {
    pub link: Link,
    pub rows: usize,
    pub columns: usize,
    /// Its place among the values. A dense block is a series of panels, each stored by rows.
    pub values: Range<usize>,
    /// Where a sparse block's `[row, column]` cells begin.
    first_cell: Option<usize>,
    transposed: OnceLock<Buffer>,
}

/// The first column, the place in the values and the width of each panel of a dense block.
pub(super) fn panels(
    rows: usize,
    columns: usize,
) -> impl Iterator<Item = (usize, Range<usize>, usize)> {
    (0..columns.div_ceil(PANEL)).map(move |panel| {
        let left = panel * PANEL;
        let width = padded(columns - left).min(PANEL);
        (left, left * rows..(left + width) * rows, width)
    })
}

#[inline]
fn dense_slot(rows: usize, columns: usize, row: usize, column: usize) -> usize {
    let left = column / PANEL * PANEL;
    left * rows + row * padded(columns - left).min(PANEL) + column - left
}

pub(super) fn panel<V>(values: V, depth: usize, width: usize) -> Panel<V> {
    Panel { values, depth, width, stride: width }
}

fn multiply_dense(
    values: &[f64],
    [rows, columns]: [usize; 2],
    x: Input,
    out: &mut Output,
    add: bool,
) {
    for (left, place, width) in panels(rows, columns) {
        kernels::multiply(x, panel(&values[place], rows, width), out.skip(left), add);
    }
}

#[inline]
fn table_place(link: Link, classes: usize) -> usize {
    (link.action as usize * classes + link.from as usize) * classes + link.to as usize
}

enum Directory {
    Table(usize, Vec<Option<u32>>),
    Hashed(FxHashMap<Link, u32>),
}

/// Counts of transitions are laid out like `values`.
pub(super) struct Blocks {
    pub values: Buffer,
    /// Ordered by action and classes.
    pub list: Vec<Block>,
    cells: Vec<[u32; 2]>,
    directory: Directory,
}

impl Blocks {
    pub fn new(matrix: &Matrix, layout: &Layout) -> Self {
        let classes = layout.class_count();
        let mut places = vec![(0, 0); matrix.columns()];
        for class in 0..classes as u32 {
            for (column, state) in layout.range(class).filter_map(|p| layout.state(p)).enumerate() {
                places[state as usize] = (class, column as u32);
            }
        }
        let rows_of = |action: u32, class| {
            layout
                .states_of(class)
                .map(move |state| matrix.row(state * layout.actions + action as usize))
        };
        let sources = (0..layout.actions as u32)
            .flat_map(|action| (0..classes as u32).map(move |class| (action, class)));

        let (mut list, mut length, mut cell_count) = (Vec::new(), 0usize, 0);
        let (mut entries, mut targets) = (vec![0; classes], Vec::new());
        for (action, from) in sources.clone() {
            for row in rows_of(action, from) {
                for run in
                    row.columns.chunk_by(|&a, &b| places[a as usize].0 == places[b as usize].0)
                {
                    let to = places[run[0] as usize].0;
                    if entries[to as usize] == 0 {
                        targets.push(to);
                    }
                    entries[to as usize] += run.len();
                }
            }
            targets.sort_unstable();
            for to in targets.drain(..) {
                let (rows, columns) = (layout.size(from), layout.size(to));
                let (used, area) =
                    (std::mem::take(&mut entries[to as usize]), rows * padded(columns));
                let dense = columns > 1 && used * DENSE_ADVANTAGE >= area;
                let start = if dense { length.next_multiple_of(LINE) } else { length };
                length = start + if dense { area } else { used };
                let first_cell = (!dense).then_some(cell_count);
                cell_count += if dense { 0 } else { used };
                let transposed = OnceLock::new();
                list.push(Block {
                    link: Link { action, from, to },
                    rows,
                    columns,
                    values: start..length,
                    first_cell,
                    transposed,
                });
            }
        }

        let numbered = list.iter().map(|block| block.link).zip(0..);
        let directory = if layout.link_count() <= TABLE_LINKS {
            let mut table = vec![None; layout.link_count()];
            numbered.for_each(|(link, number)| table[table_place(link, classes)] = Some(number));
            Directory::Table(classes, table)
        } else {
            Directory::Hashed(numbered.collect())
        };
        let mut blocks =
            Self { values: zeros(length), list, cells: vec![[0, 0]; cell_count], directory };

        let mut filled = vec![0; blocks.list.len()];
        for (action, from) in sources {
            for (i, row) in rows_of(action, from).enumerate() {
                let mut values = row.values.iter();
                for run in
                    row.columns.chunk_by(|&a, &b| places[a as usize].0 == places[b as usize].0)
                {
                    let number = blocks
                        .find(Link { action, from, to: places[run[0] as usize].0 })
                        .expect("listed above");
                    let block = &blocks.list[number];
                    let own = &mut blocks.values[block.values.clone()];
                    for (j, &value) in
                        run.iter().map(|&state| places[state as usize].1).zip(&mut values)
                    {
                        if let Some(first) = block.first_cell {
                            blocks.cells[first + filled[number]] = [i as u32, j];
                            own[filled[number]] = value;
                            filled[number] += 1;
                        } else {
                            own[dense_slot(block.rows, block.columns, i, j as usize)] = value;
                        }
                    }
                }
            }
        }
        blocks
    }

    /// The number of a link's block, unless it is all zero.
    #[inline]
    pub fn find(&self, link: Link) -> Option<usize> {
        let number = match &self.directory {
            Directory::Table(classes, table) => table[table_place(link, *classes)],
            Directory::Hashed(numbers) => numbers.get(&link).copied(),
        };
        number.map(|number| number as usize)
    }

    /// A sparse block's cells, in the order of its values.
    #[inline]
    pub fn cells(&self, block: &Block) -> Option<&[[u32; 2]]> {
        block.first_cell.map(|first| &self.cells[first..first + block.values.len()])
    }

    /// The values of a dense block's row from `column` to the end of that panel.
    pub fn dense_line(&self, block: &Block, row: usize, column: usize) -> &[f64] {
        let length = (padded(block.columns) - column).min(PANEL - column % PANEL);
        &self.values[block.values.start + dense_slot(block.rows, block.columns, row, column)..]
            [..length]
    }

    /// Calls `visit` with the row, the column and the place among the values of each stored entry.
    #[inline]
    pub fn for_each_slot(&self, block: &Block, mut visit: impl FnMut(usize, usize, usize)) {
        if let Some(cells) = self.cells(block) {
            let slots = cells.iter().zip(block.values.clone());
            return slots.for_each(|(&[i, j], slot)| visit(i as usize, j as usize, slot));
        }
        for i in 0..block.rows {
            for (left, place, width) in panels(block.rows, block.columns) {
                let start = block.values.start + place.start + i * width;
                (0..width.min(block.columns - left)).for_each(|j| visit(i, left + j, start + j));
            }
        }
    }

    /// Each `out` row becomes, or with `add` is increased by, the `x` row times the block or its
    /// transpose.
    #[inline]
    pub fn multiply(&self, block: &Block, transposed: bool, x: Input, out: &mut Output, add: bool) {
        let values = &self.values[block.values.clone()];
        let (rows, columns) = (block.rows, block.columns);
        let cells = self.cells(block);
        if cells.is_none() && !transposed {
            return multiply_dense(values, [rows, columns], x, out, add);
        }
        if cells.is_none() && x.len() >= TRANSPOSE_FROM {
            let copy = block.transposed.get_or_init(|| self.transpose(block));
            return multiply_dense(copy, [columns, rows], x, out, add);
        }
        if !add {
            clear(out, if transposed { rows } else { columns });
        }
        match cells {
            Some(cells) if transposed => {
                Pattern { cells, sizes: [rows, columns] }.add_products::<1, 0>(values, x, out)
            }
            Some(cells) => {
                Pattern { cells, sizes: [rows, columns] }.add_products::<0, 1>(values, x, out)
            }
            None => panels(rows, columns).for_each(|(left, place, width)| {
                kernels::add_transposed(
                    x.skip(left),
                    panel(&values[place], rows, width),
                    out.skip(0),
                );
            }),
        }
    }

    fn transpose(&self, block: &Block) -> Buffer {
        let mut copy = zeros(block.columns * padded(block.rows));
        self.for_each_slot(block, |i, j, slot| {
            copy[dense_slot(block.columns, block.rows, j, i)] = self.values[slot];
        });
        copy
    }

    /// Adds to `sums`, at the block's stored entries, the outer products of the rows.
    #[inline]
    pub fn add_outer(&self, block: &Block, left: Input, right: Input, sums: &mut [f64]) {
        let sums = &mut sums[block.values.clone()];
        let Some(cells) = self.cells(block) else {
            return panels(block.rows, block.columns).for_each(|(column, place, width)| {
                kernels::add_outer(
                    left,
                    right.skip(column),
                    panel(&mut sums[place], block.rows, width),
                );
            });
        };
        Pattern { cells, sizes: [block.rows, block.columns] }.add_outer(left, right, sums);
    }

    /// Makes each row its counts over their total. A row without counts stays as it is.
    pub fn set_from_counts(&mut self, counts: &[f64]) {
        let ones = [1.0; PANEL];
        for row_of_blocks in self
            .list
            .chunk_by_mut(|a, b| (a.link.action, a.link.from) == (b.link.action, b.link.from))
        {
            let mut totals = vec![0.0; row_of_blocks[0].rows];
            let cells_of = |block: &Block| block.first_cell.map(|first| &self.cells[first..]);
            for block in &*row_of_blocks {
                let counts = &counts[block.values.clone()];
                match cells_of(block) {
                    Some(cells) => (counts.iter().zip(cells))
                        .for_each(|(c, cell)| totals[cell[0] as usize] += c),
                    None => panels(block.rows, block.columns).for_each(|(_, place, width)| {
                        let (ones, out) =
                            (Input::new(&ones, &[0], 0, 0), Output::new(&mut totals, &[0], 0, 0));
                        kernels::add_transposed(
                            ones,
                            panel(&counts[place], block.rows, width),
                            out,
                        );
                    }),
                }
            }
            for block in row_of_blocks {
                block.transposed.take();
                let (values, counts) =
                    (&mut self.values[block.values.clone()], &counts[block.values.clone()]);
                match cells_of(block) {
                    Some(cells) => {
                        for ((value, count), cell) in values.iter_mut().zip(counts).zip(cells) {
                            if totals[cell[0] as usize] > 0.0 {
                                *value = count / totals[cell[0] as usize];
                            }
                        }
                    }
                    None => panels(block.rows, block.columns).for_each(|(_, place, width)| {
                        let values = panel(&mut values[place.clone()], block.rows, width);
                        weighing::divide_rows(values, &counts[place], &totals);
                    }),
                }
            }
        }
    }

    /// The least entry of the blocks that are not all zero.
    pub fn least_entry(&self) -> f64 {
        let mut least = 1.0f64;
        for block in &self.list {
            let (mut low, mut high) = (1.0f64, 0.0f64);
            self.for_each_slot(block, |_, _, slot| {
                (low, high) = (low.min(self.values[slot]), high.max(self.values[slot]));
            });
            if high > 0.0 {
                least = least.min(if block.values.len() < block.rows * block.columns {
                    0.0
                } else {
                    low
                });
            }
        }
        least
    }

    /// Numbers that are laid out like the values, as the rows of a model.
    pub fn to_matrix(&self, values: &[f64], layout: &Layout) -> Matrix {
        Matrix::from_visits(
            layout.state_count() * layout.actions,
            layout.state_count(),
            |entries| {
                for block in &self.list {
                    let (top, left) =
                        (layout.range(block.link.from).start, layout.range(block.link.to).start);
                    self.for_each_slot(block, |i, j, slot| {
                        if let (Some(from), Some(to)) =
                            (layout.state(top + i), layout.state(left + j))
                        {
                            entries.add(
                                from as usize * layout.actions + block.link.action as usize,
                                to,
                                values[slot],
                            );
                        }
                    });
                }
            },
        )
    }
}

/// Sets the first `size` entries of each row, and their padding, to zero.
#[inline]
pub(super) fn clear(out: &mut Output, size: usize) {
    (0..out.len()).for_each(|k| out.row(k, padded(size)).fill(0.0));
}
