//! Diagrams from arrays, lists of entries and other managers.

use smallvec::smallvec;

use crate::manager::{Edge, Memo, Owned, Scope, id};
use crate::tile::Values;
use crate::{Diagram, Exact, Full, Manager, Number};

impl Manager<f64> {
    /// Copies a diagram of exact floats, whose near values may then share terminals.
    pub fn import_exact(
        &self,
        source: &Manager<Exact>,
        diagram: &Diagram<Exact>,
    ) -> Result<Diagram<f64>, Full> {
        self.import(source, diagram, |Exact(value)| value)
    }
}

impl<N: Number> Manager<N> {
    /// The vector with `value` at every index of the manager's shape.
    pub fn constant_vector(&self, value: N) -> Result<Diagram<N>, Full> {
        self.with(|scope| Ok(scope.finish(scope.terminal(smallvec![value; scope.shape.tile])?)))
    }

    /// The vector that begins with `values` and is zero after them.
    pub fn vector(&self, values: &[N]) -> Result<Diagram<N>, Full> {
        self.vector_at(0, values)
    }

    /// The vector that holds `values` from index `first` on, and zero elsewhere.
    pub fn vector_at(&self, first: usize, values: &[N]) -> Result<Diagram<N>, Full> {
        self.with(|scope| Ok(scope.finish(vector(scope, 0, 0, first, values)?)))
    }

    /// The matrix with the given `(row, column, value)` entries, each position at most once.
    pub fn matrix(
        &self,
        entries: impl IntoIterator<Item = (u32, u32, N)>,
    ) -> Result<Diagram<N>, Full> {
        let mut entries: Vec<_> = entries.into_iter().collect();
        self.with(|scope| Ok(scope.finish(sparse_matrix(scope, 0, &mut entries)?)))
    }

    /// The matrix of `rows` by `columns` whose tiles `fill` writes. It gets a tile's first row and
    /// column, and appends the tile's values, by rows, to an empty list.
    pub fn tiled_matrix(
        &self,
        rows: usize,
        columns: usize,
        mut fill: impl FnMut(usize, usize, &mut Vec<N>),
    ) -> Result<Diagram<N>, Full> {
        self.with(|scope| {
            Ok(scope.finish(tiled_matrix(scope, 0, [0, 0], [rows, columns], &mut fill)?))
        })
    }

    /// Copies a diagram from a manager of the same shape, converting its numbers. Zero stays zero.
    pub fn import<S: Number>(
        &self,
        source: &Manager<S>,
        diagram: &Diagram<S>,
        convert: impl Fn(S) -> N,
    ) -> Result<Diagram<N>, Full> {
        assert_eq!(self.shape(), source.shape());
        self.with(|to| {
            source.with(|from| {
                Ok(to.finish(import(from, to, from.edge(diagram), &convert, &mut Memo::new())?))
            })
        })
    }
}

fn vector<'m, 'id, N: Number>(
    scope: Scope<'m, 'id, N>,
    bit: u32,
    start: usize,
    first: usize,
    values: &[N],
) -> Result<Owned<'m, 'id, N>, Full> {
    let span = scope.shape.span(bit);
    if start + span <= first || start >= first + values.len() {
        return Ok(scope.zero());
    }
    if bit == scope.shape.bits {
        let value = |index: usize| *values.get(index.wrapping_sub(first)).unwrap_or(&N::ZERO);
        return scope.terminal((start..start + span).map(value).collect());
    }
    let low = vector(scope, bit + 1, start, first, values)?;
    let high = vector(scope, bit + 1, start + span / 2, first, values)?;
    scope.node(2 * bit, [low, high])
}

fn sparse_matrix<'m, 'id, N: Number>(
    scope: Scope<'m, 'id, N>,
    level: u32,
    entries: &mut [(u32, u32, N)],
) -> Result<Owned<'m, 'id, N>, Full> {
    let tile = scope.shape.tile;
    if entries.is_empty() {
        return Ok(scope.zero());
    }
    if level == 2 * scope.shape.bits {
        let mut values: Values<N> = smallvec![N::ZERO; tile * tile];
        for &(row, column, value) in &*entries {
            values[(row as usize & (tile - 1)) * tile + (column as usize & (tile - 1))] = value;
        }
        return scope.terminal(values);
    }
    let mask = scope.shape.span(level / 2 + 1) as u32;
    let mut middle = 0;
    for position in 0..entries.len() {
        let (row, column, _) = entries[position];
        if [row, column][level as usize % 2] & mask == 0 {
            entries.swap(position, middle);
            middle += 1;
        }
    }
    let (low, high) = entries.split_at_mut(middle);
    scope.node(
        level,
        [sparse_matrix(scope, level + 1, low)?, sparse_matrix(scope, level + 1, high)?],
    )
}

fn tiled_matrix<'m, 'id, N: Number>(
    scope: Scope<'m, 'id, N>,
    level: u32,
    corner: [usize; 2],
    size: [usize; 2],
    fill: &mut impl FnMut(usize, usize, &mut Vec<N>),
) -> Result<Owned<'m, 'id, N>, Full> {
    if corner[0] >= size[0] || corner[1] >= size[1] {
        return Ok(scope.zero());
    }
    if level == 2 * scope.shape.bits {
        let area = scope.shape.tile * scope.shape.tile;
        let mut values = Vec::with_capacity(area);
        fill(corner[0], corner[1], &mut values);
        values.resize(area, N::ZERO);
        return scope.terminal(Values::from_vec(values));
    }
    let mut far = corner;
    far[level as usize % 2] += scope.shape.span(level / 2 + 1);
    let low = tiled_matrix(scope, level + 1, corner, size, fill)?;
    let high = tiled_matrix(scope, level + 1, far, size, fill)?;
    scope.node(level, [low, high])
}

fn import<'m, 'id, 'source, S: Number, N: Number>(
    from: Scope<'_, 'source, S>,
    to: Scope<'m, 'id, N>,
    edge: Edge<'_, 'source>,
    convert: &impl Fn(S) -> N,
    memo: &mut Memo<'m, 'id, N, 1>,
) -> Result<Owned<'m, 'id, N>, Full> {
    if let Some(known) = memo.get(to, [id(edge)]) {
        return Ok(known);
    }
    let level = from.level(edge);
    let copy = if level == 2 * from.shape.bits {
        to.terminal(from.values(edge).iter().map(|&value| convert(value)).collect())?
    } else {
        let [low, high] = from.halves(edge, level);
        let low = import(from, to, low, convert, memo)?;
        to.node(level, [low, import(from, to, high, convert, memo)?])?
    };
    Ok(memo.keep(to, [id(edge)], copy))
}
