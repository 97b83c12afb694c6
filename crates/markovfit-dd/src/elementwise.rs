//! Operations that combine diagrams entry by entry.

use crate::manager::{Edge, Memo, Owned, Scope, id};
use crate::tile::Values;
use crate::{Diagram, Full, Manager, Number};

/// What a zero operand does in an operation, which lets whole zero regions be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zero {
    /// The result is the other operand.
    Neutral,
    /// The result is zero.
    Absorbing,
    /// The result is zero, and where one operand is 1 it is the other.
    Product,
    /// Only two zeros are known to give zero.
    Ordinary,
    /// Even two zeros may give something else. Tiles must hold one number.
    Unknown,
}

impl<N: Number> Manager<N> {
    /// The sum of two vectors or two matrices.
    pub fn add(&self, a: &Diagram<N>, b: &Diagram<N>) -> Result<Diagram<N>, Full> {
        self.zip(a, b, Zero::Neutral, |x, y| x + y)
    }

    /// The Hadamard product of two vectors or two matrices.
    pub fn hadamard(&self, a: &Diagram<N>, b: &Diagram<N>) -> Result<Diagram<N>, Full> {
        self.zip(a, b, Zero::Product, |x, y| x * y)
    }

    /// Applies `change`, which must take zero to zero, to every entry.
    pub fn map(&self, a: &Diagram<N>, change: impl Fn(N) -> N) -> Result<Diagram<N>, Full> {
        self.zip(a, a, Zero::Absorbing, |x, _| change(x))
    }

    /// Combines the entries of two vectors or two matrices.
    pub fn zip(
        &self,
        a: &Diagram<N>,
        b: &Diagram<N>,
        zero: Zero,
        combine: impl Fn(N, N) -> N,
    ) -> Result<Diagram<N>, Full> {
        self.with(|scope| {
            let (a, b) = (scope.edge(a), scope.edge(b));
            Ok(scope.finish(zip(scope, a, b, zero, &combine, &mut Memo::new())?))
        })
    }
}

pub(crate) fn zip<'m, 'id, N: Number>(
    scope: Scope<'m, 'id, N>,
    a: Edge<'_, 'id>,
    b: Edge<'_, 'id>,
    zero: Zero,
    combine: &impl Fn(N, N) -> N,
    memo: &mut Memo<'m, 'id, N, 2>,
) -> Result<Owned<'m, 'id, N>, Full> {
    let is_identity =
        |edge| matches!(scope.values(edge), [only] if only.fingerprint() == N::ONE.fingerprint());
    match (zero, scope.is_zero(a), scope.is_zero(b)) {
        (Zero::Ordinary, true, true)
        | (Zero::Absorbing | Zero::Product, true, _)
        | (Zero::Absorbing | Zero::Product, _, true) => {
            return Ok(scope.zero());
        }
        (Zero::Neutral, true, _) => return Ok(scope.own(b)),
        (Zero::Neutral, _, true) => return Ok(scope.own(a)),
        (Zero::Product, ..) if is_identity(a) => return Ok(scope.own(b)),
        (Zero::Product, ..) if is_identity(b) => return Ok(scope.own(a)),
        _ => {}
    }
    let key = [id(a), id(b)];
    if let Some(known) = memo.get(scope, key) {
        return Ok(known);
    }
    let level = scope.level(a).min(scope.level(b));
    let result = if level == 2 * scope.shape.bits {
        let values: Values<N> = match (scope.values(a), scope.values(b)) {
            ([], []) => Values::from_elem(combine(N::ZERO, N::ZERO), 1),
            ([], b) => b.iter().map(|&y| combine(N::ZERO, y)).collect(),
            (a, []) => a.iter().map(|&x| combine(x, N::ZERO)).collect(),
            (a, b) => {
                let mut values = Values::from_slice(a);
                values.iter_mut().zip(b).for_each(|(x, &y)| *x = combine(*x, y));
                values
            }
        };
        scope.terminal(values)?
    } else {
        let (a, b) = (scope.halves(a, level), scope.halves(b, level));
        let low = zip(scope, a[0], b[0], zero, combine, memo)?;
        scope.node(level, [low, zip(scope, a[1], b[1], zero, combine, memo)?])?
    };
    Ok(memo.keep(scope, key, result))
}
