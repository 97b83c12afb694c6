//! Classical diagrams, with one number in each terminal, as functions of bit fields and as sets.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::manager::{Edge, Owned, Scope, id};
use crate::{Diagram, Full, Manager, Number};

/// Which index of a matrix a bit field belongs to. Vectors use the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The source of a transition.
    Row,
    /// Its target.
    Column,
}

/// A count that may be too large for an integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    /// The count, if it fits.
    pub exact: Option<u64>,
    /// The nearest float, up to rounding in sums.
    pub rough: f64,
}

impl From<u64> for Count {
    fn from(count: u64) -> Self {
        Self { exact: Some(count), rough: count as f64 }
    }
}

impl std::ops::Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            exact: self.exact.zip(other.exact).and_then(|(a, b)| a.checked_add(b)),
            rough: self.rough + other.rough,
        }
    }
}

/// These need a shape whose tiles hold one number. A *set* is a vector of zeros and ones.
impl<N: Number> Manager<N> {
    /// The function that takes the number in a field of index bits to `value` of that number.
    pub fn table(
        &self,
        axis: Axis,
        field: Range<u32>,
        value: impl Fn(u64) -> N,
    ) -> Result<Diagram<N>, Full> {
        self.with(|scope| Ok(scope.finish(table(scope, axis as u32, field, 0, &value)?)))
    }

    /// Sums `weight` of a matrix's entries over the rows in `set` and the column bits marked in
    /// `columns`. The matrix must not depend on other column bits.
    pub fn count(
        &self,
        set: &Diagram<N>,
        matrix: &Diagram<N>,
        columns: &[bool],
        weight: impl Fn(N) -> Count,
    ) -> Count {
        self.with(|scope| {
            let mut counter = Counter { scope, columns, weight, memo: FxHashMap::default() };
            counter.below(0, scope.edge(set), scope.edge(matrix))
        })
    }

    /// The index bits of a member of a set that is not empty. Where both values of a bit lead to
    /// members, `choose` gets the share of those with a 0, and gives the bit.
    pub fn member(&self, set: &Diagram<N>, mut choose: impl FnMut(f64) -> bool) -> Vec<bool> {
        self.with(|scope| {
            let (mut edge, mut sizes) = (scope.edge(set), Sizes::new(scope));
            let next_bit = |bit: u32| {
                let halves = scope.halves(edge, 2 * bit);
                let [low, high] = halves.map(|half| sizes.of(bit + 1, half));
                let is_one = low == 0.0 || (high > 0.0 && choose(low / (low + high)));
                edge = halves[usize::from(is_one)];
                is_one
            };
            (0..scope.shape.bits).map(next_bit).collect()
        })
    }

    /// A vector's value at the index with these bits.
    pub fn value_at(&self, vector: &Diagram<N>, bits: &[bool]) -> N {
        self.with(|scope| {
            let half = |edge, (bit, &is_one): (u32, &bool)| {
                scope.halves(edge, 2 * bit)[usize::from(is_one)]
            };
            let terminal = (0..).zip(bits).fold(scope.edge(vector), half);
            scope.values(terminal).first().copied().unwrap_or(N::ZERO)
        })
    }

    /// The set whose only member has these index bits.
    pub fn singleton(&self, bits: &[bool]) -> Result<Diagram<N>, Full> {
        let one = self.constant_vector(N::ONE)?;
        self.with(|scope| {
            let mut below = scope.own(scope.edge(&one));
            for (bit, &is_one) in bits.iter().enumerate().rev() {
                below = scope.node(
                    2 * bit as u32,
                    if is_one { [scope.zero(), below] } else { [below, scope.zero()] },
                )?;
            }
            Ok(scope.finish(below))
        })
    }

    /// The vector that gives the members of `set`, in ascending order, these values.
    pub fn vector_over(&self, set: &Diagram<N>, values: &[N]) -> Result<Diagram<N>, Full> {
        self.with(|scope| {
            Ok(scope.finish(vector_over(scope, 0, scope.edge(set), &mut values.iter())?))
        })
    }

    /// A vector's values at the members of `set`, in ascending order.
    pub fn values_over(&self, set: &Diagram<N>, vector: &Diagram<N>) -> Vec<N> {
        let mut values = Vec::new();
        self.with(|scope| values_over(scope, 0, scope.edge(set), scope.edge(vector), &mut values));
        values
    }

    /// Calls `visit` with each entry between members of `set` that is not zero, giving the row and
    /// column as places among the members. Within a row, columns ascend.
    pub fn for_each_entry_over(
        &self,
        set: &Diagram<N>,
        matrix: &Diagram<N>,
        mut visit: impl FnMut(usize, usize, N),
    ) {
        self.with(|scope| {
            let whole = (scope.edge(set), 0);
            entries_over(&mut Sizes::new(scope), 0, whole, whole, scope.edge(matrix), &mut visit);
        });
    }
}

fn table<'m, 'id, N: Number>(
    scope: Scope<'m, 'id, N>,
    axis: u32,
    mut field: Range<u32>,
    prefix: u64,
    value: &impl Fn(u64) -> N,
) -> Result<Owned<'m, 'id, N>, Full> {
    let Some(bit) = field.next() else { return scope.terminal(smallvec![value(prefix)]) };
    let half = |digit| table(scope, axis, field.clone(), 2 * prefix + digit, value);
    scope.node(2 * bit + axis, [half(0)?, half(1)?])
}

struct Counter<'m, 'id, 'c, N: Number, W> {
    scope: Scope<'m, 'id, N>,
    columns: &'c [bool],
    weight: W,
    memo: FxHashMap<[u32; 3], Count>,
}

impl<'id, N: Number, W: Fn(N) -> Count> Counter<'_, 'id, '_, N, W> {
    fn below(&mut self, bit: u32, set: Edge<'_, 'id>, matrix: Edge<'_, 'id>) -> Count {
        let scope = self.scope;
        if scope.is_zero(set) || scope.is_zero(matrix) {
            return Count::from(0);
        }
        if bit == scope.shape.bits {
            return (self.weight)(scope.values(matrix)[0]);
        }
        let key = [bit, id(set), id(matrix)];
        if let Some(&known) = self.memo.get(&key) {
            return known;
        }
        let columns = if self.columns.get(bit as usize) == Some(&true) { 2 } else { 1 };
        let mut total = Count::from(0);
        for (half, line) in scope.halves(set, 2 * bit).into_iter().zip(scope.quarters(matrix, bit))
        {
            for &quarter in &line[..columns] {
                total = total + self.below(bit + 1, half, quarter);
            }
        }
        self.memo.insert(key, total);
        total
    }
}

/// The sizes of the parts of sets.
struct Sizes<'m, 'id, N: Number> {
    scope: Scope<'m, 'id, N>,
    memo: FxHashMap<[u32; 2], f64>,
}

impl<'m, 'id, N: Number> Sizes<'m, 'id, N> {
    fn new(scope: Scope<'m, 'id, N>) -> Self {
        Self { scope, memo: FxHashMap::default() }
    }

    fn of(&mut self, bit: u32, set: Edge<'_, 'id>) -> f64 {
        if self.scope.is_zero(set) || bit == self.scope.shape.bits {
            return f64::from(!self.scope.is_zero(set));
        }
        if let Some(&known) = self.memo.get(&[bit, id(set)]) {
            return known;
        }
        let size = self.scope.halves(set, 2 * bit).map(|half| self.of(bit + 1, half)).iter().sum();
        self.memo.insert([bit, id(set)], size);
        size
    }
}

fn vector_over<'m, 'id, N: Number>(
    scope: Scope<'m, 'id, N>,
    bit: u32,
    set: Edge<'_, 'id>,
    values: &mut std::slice::Iter<N>,
) -> Result<Owned<'m, 'id, N>, Full> {
    if scope.is_zero(set) {
        return Ok(scope.zero());
    }
    if bit == scope.shape.bits {
        return scope.terminal(values.next().into_iter().copied().collect());
    }
    let [low, high] = scope.halves(set, 2 * bit);
    scope.node(
        2 * bit,
        [vector_over(scope, bit + 1, low, values)?, vector_over(scope, bit + 1, high, values)?],
    )
}

fn values_over<'id, N: Number>(
    scope: Scope<'_, 'id, N>,
    bit: u32,
    set: Edge<'_, 'id>,
    vector: Edge<'_, 'id>,
    values: &mut Vec<N>,
) {
    if scope.is_zero(set) {
        return;
    }
    if bit == scope.shape.bits {
        return values.push(*scope.values(vector).first().unwrap_or(&N::ZERO));
    }
    for (set, vector) in scope.halves(set, 2 * bit).into_iter().zip(scope.halves(vector, 2 * bit)) {
        values_over(scope, bit + 1, set, vector, values);
    }
}

/// `rows` and `columns` are parts of the set, each with the place of its first member.
fn entries_over<'id, N: Number>(
    sizes: &mut Sizes<'_, 'id, N>,
    bit: u32,
    rows: (Edge<'_, 'id>, usize),
    columns: (Edge<'_, 'id>, usize),
    matrix: Edge<'_, 'id>,
    visit: &mut impl FnMut(usize, usize, N),
) {
    let scope = sizes.scope;
    if scope.is_zero(matrix) || scope.is_zero(rows.0) || scope.is_zero(columns.0) {
        return;
    }
    if bit == scope.shape.bits {
        return visit(rows.1, columns.1, scope.values(matrix)[0]);
    }
    let [rows, columns] = [rows, columns].map(|(set, first)| {
        let [low, high] = scope.halves(set, 2 * bit);
        [(low, first), (high, first + sizes.of(bit + 1, low) as usize)]
    });
    for (rows, line) in rows.into_iter().zip(scope.quarters(matrix, bit)) {
        for (columns, quarter) in columns.into_iter().zip(line) {
            entries_over(sizes, bit + 1, rows, columns, quarter, visit);
        }
    }
}
