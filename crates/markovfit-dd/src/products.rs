//! Products between vectors and matrices.

use smallvec::smallvec;

use crate::elementwise::zip;
use crate::manager::{Edge, Memo, Owned, Scope, id};
use crate::tile::Values;
use crate::{Diagram, Full, Manager, Number, Zero};

impl<N: Number> Manager<N> {
    /// `vector · matrix`, computed only where `mask` is not zero and multiplied by it.
    pub fn vector_times_matrix(
        &self,
        vector: &Diagram<N>,
        matrix: &Diagram<N>,
        mask: &Diagram<N>,
    ) -> Result<Diagram<N>, Full> {
        self.product(vector, matrix, mask, false)
    }

    /// `matrix · vector`, computed only where `mask` is not zero and multiplied by it.
    pub fn matrix_times_vector(
        &self,
        matrix: &Diagram<N>,
        vector: &Diagram<N>,
        mask: &Diagram<N>,
    ) -> Result<Diagram<N>, Full> {
        self.product(vector, matrix, mask, true)
    }

    /// `sum + matrix ∘ (rows ⊗ columns)`: the Kronecker product of two vectors, formed only where
    /// the Hadamard product with `matrix` keeps it, so that a sparse matrix stays sparse.
    pub fn add_kronecker(
        &self,
        sum: &Diagram<N>,
        matrix: &Diagram<N>,
        rows: &Diagram<N>,
        columns: &Diagram<N>,
    ) -> Result<Diagram<N>, Full> {
        self.with(|scope| {
            let operands = [sum, matrix, rows, columns].map(|diagram| scope.edge(diagram));
            Ok(scope.finish(add_kronecker(scope, operands, &mut Memo::new())?))
        })
    }

    fn product(
        &self,
        vector: &Diagram<N>,
        matrix: &Diagram<N>,
        mask: &Diagram<N>,
        transposed: bool,
    ) -> Result<Diagram<N>, Full> {
        self.with(|scope| {
            let mut product = Product { scope, transposed, memo: Memo::new(), sums: Memo::new() };
            let operands = [vector, matrix, mask].map(|diagram| scope.edge(diagram));
            Ok(scope.finish(product.below(0, operands)?))
        })
    }
}

struct Product<'m, 'id, N: Number> {
    scope: Scope<'m, 'id, N>,
    transposed: bool,
    memo: Memo<'m, 'id, N, 4>,
    /// Its operands are results in `memo`, which keeps them alive.
    sums: Memo<'m, 'id, N, 2>,
}

impl<'m, 'id, N: Number> Product<'m, 'id, N> {
    fn below(&mut self, bit: u32, operands: [Edge<'_, 'id>; 3]) -> Result<Owned<'m, 'id, N>, Full> {
        let scope = self.scope;
        if operands.iter().any(|&edge| scope.is_zero(edge)) {
            return Ok(scope.zero());
        }
        let [vector, matrix, mask] = operands;
        // The bit is part of the key because a variable that no operand tests is still summed over.
        let key = [bit, id(vector), id(matrix), id(mask)];
        if let Some(known) = self.memo.get(scope, key) {
            return Ok(known);
        }
        let result = if bit == scope.shape.bits {
            scope.terminal(self.of_tiles(operands.map(|edge| scope.values(edge))))?
        } else {
            let (vector, mask) = (scope.halves(vector, 2 * bit), scope.halves(mask, 2 * bit));
            let quarters = scope.quarters(matrix, bit);
            let mut half = |to: usize| {
                let [first, second] =
                    if self.transposed { quarters[to] } else { [quarters[0][to], quarters[1][to]] };
                let first = self.below(bit + 1, [vector[0], first, mask[to]])?;
                let second = self.below(bit + 1, [vector[1], second, mask[to]])?;
                let (a, b) = (first.borrowed(), second.borrowed());
                zip(scope, a, b, Zero::Neutral, &|x, y| x + y, &mut self.sums)
            };
            scope.node(2 * bit, [half(0)?, half(1)?])?
        };
        Ok(self.memo.keep(scope, key, result))
    }

    fn of_tiles(&self, [vector, matrix, mask]: [&[N]; 3]) -> Values<N> {
        let mut result: Values<N> = smallvec![N::ZERO; vector.len()];
        let rows = matrix.chunks_exact(vector.len());
        if self.transposed {
            for (out, row) in result.iter_mut().zip(rows) {
                *out = row.iter().zip(vector).fold(N::ZERO, |sum, (&a, &x)| sum.plus_product(a, x));
            }
        } else {
            for (&x, row) in vector.iter().zip(rows) {
                result.iter_mut().zip(row).for_each(|(out, &a)| *out = out.plus_product(a, x));
            }
        }
        result.iter_mut().zip(mask).for_each(|(out, &weight)| *out = *out * weight);
        result
    }
}

fn add_kronecker<'m, 'id, N: Number>(
    scope: Scope<'m, 'id, N>,
    operands: [Edge<'_, 'id>; 4],
    memo: &mut Memo<'m, 'id, N, 4>,
) -> Result<Owned<'m, 'id, N>, Full> {
    let [sum, matrix, rows, columns] = operands;
    if operands[1..].iter().any(|&edge| scope.is_zero(edge)) {
        return Ok(scope.own(sum));
    }
    let key = operands.map(id);
    if let Some(known) = memo.get(scope, key) {
        return Ok(known);
    }
    let bit = operands.iter().map(|&edge| scope.level(edge) / 2).min().expect("there are four");
    let result = if bit == scope.shape.bits {
        let [sum, matrix, rows, columns] = operands.map(|edge| scope.values(edge));
        let mut values = Values::from_slice(sum);
        values.resize(matrix.len(), N::ZERO);
        let lines = values.chunks_exact_mut(rows.len()).zip(matrix.chunks_exact(rows.len()));
        for ((out, line), &x) in lines.zip(rows) {
            for ((out, &a), &y) in out.iter_mut().zip(line).zip(columns) {
                *out = out.plus_product(a, y * x);
            }
        }
        scope.terminal(values)?
    } else {
        let (sum, matrix) = (scope.quarters(sum, bit), scope.quarters(matrix, bit));
        let (rows, columns) = (scope.halves(rows, 2 * bit), scope.halves(columns, 2 * bit));
        let mut half = |r: usize| {
            let mut quarter = |c: usize| {
                add_kronecker(scope, [sum[r][c], matrix[r][c], rows[r], columns[c]], memo)
            };
            scope.node(2 * bit + 1, [quarter(0)?, quarter(1)?])
        };
        scope.node(2 * bit, [half(0)?, half(1)?])?
    };
    Ok(memo.keep(scope, key, result))
}
