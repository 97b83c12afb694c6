//! Reading numbers out of diagrams.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::manager::{Edge, Scope, id};
use crate::{Diagram, Manager, Number};

impl<N: Number> Manager<N> {
    /// The sum of a vector's entries.
    pub fn sum(&self, vector: &Diagram<N>) -> N {
        self.with(|scope| sum(scope, scope.edge(vector), 0, &mut FxHashMap::default()))
    }

    /// The first `length` entries of a vector.
    pub fn to_values(&self, vector: &Diagram<N>, length: usize) -> Vec<N> {
        let mut values = vec![N::ZERO; length];
        self.with(|scope| copy_vector(scope, scope.edge(vector), 0, &mut values));
        values
    }

    /// Calls `visit` with the first row, first column and values of each tile that is not zero.
    /// Within a row of tiles, columns ascend.
    #[inline]
    pub fn for_each_tile(&self, matrix: &Diagram<N>, mut visit: impl FnMut(usize, usize, &[N])) {
        self.with(|scope| visit_tiles(scope, scope.edge(matrix), 0, 0, 0, &mut visit));
    }

    /// Calls `visit` with each entry that is not zero. Within a row, columns ascend.
    pub fn for_each_entry(&self, matrix: &Diagram<N>, mut visit: impl FnMut(usize, usize, N)) {
        let side = self.shape().tile;
        self.for_each_tile(matrix, |top, left, tile| {
            for (row, line) in (top..).zip(tile.chunks_exact(side)) {
                for (column, &value) in (left..).zip(line).filter(|entry| !entry.1.is_zero()) {
                    visit(row, column, value);
                }
            }
        });
    }

    /// The number of distinct inner nodes and terminals in the diagrams.
    pub fn node_count<'a>(&self, diagrams: impl IntoIterator<Item = &'a Diagram<N>>) -> usize {
        self.with(|scope| {
            let mut seen = FxHashSet::default();
            let mut pending: Vec<_> = diagrams.into_iter().map(|root| scope.edge(root)).collect();
            while let Some(edge) = pending.pop() {
                if seen.insert(id(edge)) {
                    pending.extend(scope.halves(edge, scope.level(edge)));
                }
            }
            seen.len()
        })
    }
}

fn sum<'id, N: Number>(
    scope: Scope<'_, 'id, N>,
    edge: Edge<'_, 'id>,
    bit: u32,
    memo: &mut FxHashMap<[u32; 2], N>,
) -> N {
    if bit == scope.shape.bits || scope.is_zero(edge) {
        return scope.values(edge).iter().fold(N::ZERO, |sum, &value| sum + value);
    }
    if let Some(&known) = memo.get(&[bit, id(edge)]) {
        return known;
    }
    let [low, high] = scope.halves(edge, 2 * bit);
    let total = sum(scope, low, bit + 1, memo) + sum(scope, high, bit + 1, memo);
    memo.insert([bit, id(edge)], total);
    total
}

fn copy_vector<'id, N: Number>(
    scope: Scope<'_, 'id, N>,
    edge: Edge<'_, 'id>,
    bit: u32,
    out: &mut [N],
) {
    if out.is_empty() || scope.is_zero(edge) {
        return;
    }
    if bit == scope.shape.bits {
        return out.copy_from_slice(&scope.values(edge)[..out.len()]);
    }
    let [low, high] = scope.halves(edge, 2 * bit);
    let (first, second) = out.split_at_mut(scope.shape.span(bit + 1).min(out.len()));
    copy_vector(scope, low, bit + 1, first);
    copy_vector(scope, high, bit + 1, second);
}

fn visit_tiles<'id, N: Number>(
    scope: Scope<'_, 'id, N>,
    edge: Edge<'_, 'id>,
    bit: u32,
    top: usize,
    left: usize,
    visit: &mut impl FnMut(usize, usize, &[N]),
) {
    if scope.is_zero(edge) {
        return;
    }
    if bit == scope.shape.bits {
        return visit(top, left, scope.values(edge));
    }
    let half = scope.shape.span(bit + 1);
    for (r, line) in scope.quarters(edge, bit).into_iter().enumerate() {
        for (c, quarter) in line.into_iter().enumerate() {
            visit_tiles(scope, quarter, bit + 1, top + r * half, left + c * half, visit);
        }
    }
}
