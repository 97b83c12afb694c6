//! The choice of a diagram's tile size.

use rustc_hash::FxHashSet;

/// A node costs as much time as many zeros, so a tile pays while one entry in this many is used.
const SPARSEST_TILE: usize = 64;
/// Past this many numbers memory counts too, and one in this many must be.
const LARGE_MATRIX: (usize, usize) = (1 << 23, 8);

/// The largest side up to `limit` at which tiles are well filled, and the number of tiles then.
/// `count` gives that number for a side.
pub(super) fn choose_tile(
    limit: usize,
    entries: usize,
    count: impl Fn(usize) -> usize,
) -> (usize, usize) {
    let sides = (0..=limit.ilog2()).rev().map(|bits| 1 << bits);
    let mut candidates = sides.map(|side| (side, count(side)));
    let most = (SPARSEST_TILE * entries).min(LARGE_MATRIX.0).max(LARGE_MATRIX.1 * entries);
    candidates.find(|(side, tiles)| tiles * side * side <= most).unwrap_or((1, entries))
}

/// The number of tiles with the given side that hold any of the `[row, column]` cells.
pub(super) fn count_tiles(cells: impl Iterator<Item = [u32; 2]>, side: usize) -> usize {
    let (mut tiles, mut previous) = (FxHashSet::default(), None);
    for tile in cells.map(|cell| cell.map(|index| index >> side.ilog2())) {
        if previous.replace(tile) != Some(tile) {
            tiles.insert(tile);
        }
    }
    tiles.len()
}
