//! The indices that relations lead to, found by saturation.
//!
//! Saturation closes each part of a set under the relations that lie wholly within its bits before
//! it applies any that reach higher. Where relations are local, that keeps the intermediate sets far
//! smaller than the layers of a breadth-first search.

use crate::manager::{Edge, Memo, Owned, Scope, id};
use crate::{Diagram, Full, Manager, Number};

/// A relation between indices that changes only some of their bits.
#[derive(Clone)]
pub struct Relation<N: Number> {
    /// Zeros and ones, over the row bits and the written column bits.
    pub pairs: Diagram<N>,
    /// Whether each bit is written. The others keep their values.
    pub written: Vec<bool>,
}

impl<N: Number> Manager<N> {
    /// The set of all indices that the relations lead to from `start`, in any number of steps.
    /// Tiles must hold one number.
    pub fn reachable(
        &self,
        start: &Diagram<N>,
        relations: &[Relation<N>],
    ) -> Result<Diagram<N>, Full> {
        self.with(|scope| {
            let mut events: Vec<Event> = (relations.iter())
                .filter_map(|relation| {
                    let (pairs, written) = (scope.edge(&relation.pairs), &relation.written[..]);
                    let (first, last) =
                        (written.iter().position(|&w| w)?, written.iter().rposition(|&w| w)?);
                    Some(Event {
                        pairs,
                        written,
                        top: (scope.level(pairs) / 2).min(first as u32),
                        end: last as u32 + 1,
                    })
                })
                .collect();
            events.sort_by_key(|event| event.top);
            let mut search = Search {
                scope,
                events: &events,
                closures: Memo::new(),
                images: Memo::new(),
                unions: Memo::new(),
            };
            Ok(scope.finish(search.saturate(scope.edge(start), 0)?))
        })
    }
}

struct Event<'a, 'id> {
    pairs: Edge<'a, 'id>,
    written: &'a [bool],
    /// The first bit that it reads or writes.
    top: u32,
    /// One past the last bit that it writes.
    end: u32,
}

/// Every set made here is a result in one of the memos, which thus keep their operands alive.
struct Search<'m, 'id, 'a, N: Number> {
    scope: Scope<'m, 'id, N>,
    events: &'a [Event<'a, 'id>],
    closures: Memo<'m, 'id, N, 2>,
    images: Memo<'m, 'id, N, 3>,
    unions: Memo<'m, 'id, N, 2>,
}

impl<'m, 'id, N: Number> Search<'m, 'id, '_, N> {
    /// Closes the set under the events from `first` on.
    fn saturate(&mut self, set: Edge<'_, 'id>, first: usize) -> Result<Owned<'m, 'id, N>, Full> {
        let (scope, events) = (self.scope, self.events);
        if first == events.len() || scope.is_zero(set) {
            return Ok(scope.own(set));
        }
        let key = [id(set), first as u32];
        if let Some(known) = self.closures.get(scope, key) {
            return Ok(known);
        }
        let (level, top) = (scope.level(set), events[first].top);
        let closed = if level < 2 * top {
            let [low, high] = scope.halves(set, level);
            scope.node(level, [self.saturate(low, first)?, self.saturate(high, first)?])?
        } else {
            let lower = first + events[first..].partition_point(|event| event.top == top);
            let mut current = scope.own(set);
            loop {
                current = self.saturate(current.borrowed(), lower)?;
                let before = id(current.borrowed());
                for (number, event) in events.iter().enumerate().take(lower).skip(first) {
                    let image = self.image(current.borrowed(), event.pairs, number)?;
                    current = self.union(current.borrowed(), image.borrowed())?;
                }
                if id(current.borrowed()) == before {
                    break current;
                }
            }
        };
        Ok(self.closures.keep(scope, key, closed))
    }

    fn image(
        &mut self,
        set: Edge<'_, 'id>,
        pairs: Edge<'_, 'id>,
        number: usize,
    ) -> Result<Owned<'m, 'id, N>, Full> {
        let (scope, event) = (self.scope, &self.events[number]);
        if scope.is_zero(set) || scope.is_zero(pairs) {
            return Ok(scope.zero());
        }
        let bit = scope.level(set).min(scope.level(pairs)) / 2;
        if bit >= event.end && scope.level(pairs) == 2 * scope.shape.bits {
            return Ok(scope.own(set));
        }
        let key = [id(set), id(pairs), number as u32];
        if let Some(known) = self.images.get(scope, key) {
            return Ok(known);
        }
        let (set, pairs) = (scope.halves(set, 2 * bit), scope.quarters(pairs, bit));
        let mut half = |to: usize| {
            if !event.written[bit as usize] {
                return self.image(set[to], pairs[to][to], number);
            }
            let (from_zero, from_one) = (
                self.image(set[0], pairs[0][to], number)?,
                self.image(set[1], pairs[1][to], number)?,
            );
            self.union(from_zero.borrowed(), from_one.borrowed())
        };
        let image = scope.node(2 * bit, [half(0)?, half(1)?])?;
        Ok(self.images.keep(scope, key, image))
    }

    fn union(&mut self, a: Edge<'_, 'id>, b: Edge<'_, 'id>) -> Result<Owned<'m, 'id, N>, Full> {
        let scope = self.scope;
        let is_everything = |set| scope.level(set) == 2 * scope.shape.bits && !scope.is_zero(set);
        if id(a) == id(b) || scope.is_zero(b) || is_everything(a) {
            return Ok(scope.own(a));
        }
        if scope.is_zero(a) || is_everything(b) {
            return Ok(scope.own(b));
        }
        let key = [id(a).min(id(b)), id(a).max(id(b))];
        if let Some(known) = self.unions.get(scope, key) {
            return Ok(known);
        }
        let level = scope.level(a).min(scope.level(b));
        let (a, b) = (scope.halves(a, level), scope.halves(b, level));
        let union = scope.node(level, [self.union(a[0], b[0])?, self.union(a[1], b[1])?])?;
        Ok(self.unions.keep(scope, key, union))
    }
}
