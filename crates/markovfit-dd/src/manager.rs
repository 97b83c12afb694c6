//! The OxiDD manager behind the diagrams, and the node-level access that every operation uses.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use oxidd_core::function::Function as _;
use oxidd_core::util::{DropWith, EdgeDropGuard, Own, Ref};
use oxidd_core::{
    DiagramRules, HasLevel, InnerNode, Manager as _, ManagerEventSubscriber, ManagerRef as _, Node,
};
use oxidd_manager_index::manager::{self as index, DiagramRulesCons, ManagerDataCons};
use oxidd_manager_index::node::fixed_arity::{NodeWithLevel, NodeWithLevelCons};
use oxidd_manager_index::terminal_manager::{DynamicTerminalManager, DynamicTerminalManagerCons};
use oxidd_rules_mtbdd::MTBDDRules;
use rustc_hash::FxHashMap;

use crate::Number;
use crate::tile::{Tile, Values};

const MAX_TERMINALS: usize = 1 << 30;
/// OxiDD hands inner nodes to threads in chunks of 2^16, and touches their memory only on use.
const MIN_INNER_NODES: usize = 1 << 24;
const INNER_NODES_PER_TERMINAL: usize = 16;

type Nodes = NodeWithLevelCons<2>;
type Terminals<N> = DynamicTerminalManagerCons<Tile<N>>;
type Function<N> = index::Function<Nodes, (), Terminals<N>, Rules, NoCache, MAX_TERMINALS>;
type ManagerRef<N> = index::ManagerRef<Nodes, (), Terminals<N>, Rules, NoCache, MAX_TERMINALS>;
type RawNode<'id> = NodeWithLevel<'id, (), 2>;
type RawTerminals<'id, N> = DynamicTerminalManager<'id, Tile<N>, RawNode<'id>, (), MAX_TERMINALS>;
type Raw<'id, N> =
    index::Manager<'id, RawNode<'id>, (), RawTerminals<'id, N>, MTBDDRules, NoCache, MAX_TERMINALS>;

/// A borrowed reference to a node.
pub(crate) type Edge<'a, 'id> = Ref<'a, index::Edge<'id, RawNode<'id>, ()>>;
/// A reference that keeps its node alive.
pub(crate) type Owned<'m, 'id, N> = EdgeDropGuard<'m, Raw<'id, N>>;

pub(crate) struct Rules;

impl<N: Number> DiagramRulesCons<Nodes, (), Terminals<N>, NoCache, MAX_TERMINALS> for Rules {
    type T<'id> = MTBDDRules;
}

/// Operations take closures, which a shared cache cannot key on, so each call has a [`Memo`].
pub(crate) struct NoCache;

impl<N: Number> ManagerDataCons<Nodes, (), Terminals<N>, Rules, MAX_TERMINALS> for NoCache {
    type T<'id> = NoCache;
}

impl<E: oxidd_core::Edge> DropWith<E> for NoCache {
    fn drop_with(self, _: impl Fn(Own<E>)) {}
}

impl<N: Number> ManagerEventSubscriber<Raw<'_, N>> for NoCache {}

/// The manager has no room for more nodes. [`Manager::import`] moves diagrams to a larger one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the decision diagrams have outgrown their manager")]
pub struct Full;

/// How indices are split between decision variables and tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Index bits that are decision variables. Bit `k`, most significant first, is at level `2k`
    /// for rows and vectors, and at level `2k + 1` for columns.
    pub bits: u32,
    /// The side of a tile, a power of two.
    pub tile: usize,
}

impl Shape {
    /// The smallest shape with room for `size` indices.
    pub fn covering(size: usize, tile: usize) -> Self {
        Self { bits: size.div_ceil(tile).next_power_of_two().trailing_zeros(), tile }
    }

    /// The number of indices that remain once the bits before `bit` are decided.
    pub(crate) fn span(self, bit: u32) -> usize {
        self.tile << (self.bits - bit)
    }
}

/// The nodes, as all diagrams share them. OxiDD frees a tile only in a collection, not when it is dropped.
struct Store<N: Number> {
    raw: ManagerRef<N>,
    has_tiles: bool,
}

impl<N: Number> Store<N> {
    fn collect_garbage(&self) {
        self.raw.with_manager_shared(|raw| raw.gc());
    }
}

impl<N: Number> Drop for Store<N> {
    fn drop(&mut self) {
        if self.has_tiles {
            self.collect_garbage();
        }
    }
}

/// A vector or a matrix. Equal handles hold equal values.
#[derive(Clone)]
pub struct Diagram<N: Number> {
    root: Function<N>,
    /// Dropped after the root, so that the last collection finds nothing in use.
    store: Arc<Store<N>>,
}

impl<N: Number> PartialEq for Diagram<N> {
    fn eq(&self, other: &Self) -> bool {
        self.root == other.root
    }
}

/// Owns the nodes of diagrams of one [`Shape`]. Threads may share it.
pub struct Manager<N: Number> {
    shape: Shape,
    capacity: usize,
    budget: AtomicUsize,
    zero: Diagram<N>,
}

impl<N: Number> Manager<N> {
    /// A manager with room for `capacity` terminals. Dead nodes are collected when it fills up.
    pub fn new(shape: Shape, capacity: usize) -> Self {
        let capacity = capacity.clamp(16, MAX_TERMINALS);
        let inner = (capacity * INNER_NODES_PER_TERMINAL).clamp(MIN_INNER_NODES, 1 << 31);
        let raw: ManagerRef<N> = index::new_manager(inner as u32, capacity as u32, 1, NoCache);
        let root = raw.with_manager_exclusive(|manager| {
            manager.add_vars(2 * shape.bits);
            let zero = manager.get_terminal(Tile::new(Values::new())).expect("it is empty");
            Function::from_edge(manager, zero)
        });
        let zero = Diagram { root, store: Arc::new(Store { raw, has_tiles: shape.tile > 1 }) };
        Self { shape, capacity, budget: AtomicUsize::new(usize::MAX), zero }
    }

    /// The index space.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of terminals there is room for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The zero vector, which is also the zero matrix.
    pub fn zero(&self) -> Diagram<N> {
        self.zero.clone()
    }

    /// Makes operations fail with [`Full`] after about this many steps; `None` lifts the limit.
    pub fn set_budget(&self, steps: Option<usize>) {
        self.budget.store(steps.unwrap_or(usize::MAX), Relaxed);
    }

    /// Frees the nodes that no diagram uses.
    pub fn collect_garbage(&self) {
        self.zero.store.collect_garbage();
    }

    /// The inner nodes and terminals now stored, dead ones included.
    pub fn stored_nodes(&self) -> usize {
        self.zero.store.raw.with_manager_shared(|raw| raw.num_inner_nodes() + raw.num_terminals())
    }

    pub(crate) fn with<T>(&self, work: impl for<'m, 'id> FnOnce(Scope<'m, 'id, N>) -> T) -> T {
        self.zero.store.raw.with_manager_shared(|raw| {
            let zero = self.zero.root.as_edge(raw);
            work(Scope {
                raw,
                store: &self.zero.store,
                zero,
                shape: self.shape,
                capacity: self.capacity,
                budget: &self.budget,
            })
        })
    }
}

/// Access to the nodes for the length of one operation.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'m, 'id, N: Number> {
    raw: &'m Raw<'id, N>,
    store: &'m Arc<Store<N>>,
    zero: Edge<'m, 'id>,
    capacity: usize,
    budget: &'m AtomicUsize,
    pub shape: Shape,
}

impl<'m, 'id, N: Number> Scope<'m, 'id, N> {
    pub fn edge<'a>(self, diagram: &'a Diagram<N>) -> Edge<'a, 'id> {
        diagram.root.as_edge(self.raw)
    }

    pub fn finish(self, edge: Owned<'m, 'id, N>) -> Diagram<N> {
        Diagram { root: Function::from_edge(self.raw, edge.into_edge()), store: self.store.clone() }
    }

    pub fn own(self, edge: Edge<'_, 'id>) -> Owned<'m, 'id, N> {
        EdgeDropGuard::new(self.raw, self.raw.clone_edge(edge))
    }

    pub fn zero(self) -> Owned<'m, 'id, N> {
        self.own(self.zero)
    }

    pub fn is_zero(self, edge: Edge<'_, 'id>) -> bool {
        edge.node_id() == self.zero.node_id()
    }

    /// The level of the node's variable; terminals lie below all variables.
    pub fn level(self, edge: Edge<'_, 'id>) -> u32 {
        match self.raw.get_node(edge) {
            Node::Inner(node) => node.level(),
            Node::Terminal(_) => 2 * self.shape.bits,
        }
    }

    /// A terminal's numbers: none for zero, and none for an inner node.
    pub fn values<'a>(self, edge: Edge<'a, 'id>) -> &'a [N]
    where
        'm: 'a,
    {
        match self.raw.get_node(edge) {
            Node::Terminal(tile) => tile.values(),
            Node::Inner(_) => &[],
        }
    }

    /// The functions left when the variable at `level` is 0 and 1.
    pub fn halves<'a>(self, edge: Edge<'a, 'id>, level: u32) -> [Edge<'a, 'id>; 2]
    where
        'm: 'a,
    {
        match self.raw.get_node(edge) {
            Node::Inner(node) if node.level() == level => [node.child(1), node.child(0)],
            _ => [edge, edge],
        }
    }

    /// A matrix's quarters, by row half and then column half.
    pub fn quarters<'a>(self, edge: Edge<'a, 'id>, bit: u32) -> [[Edge<'a, 'id>; 2]; 2]
    where
        'm: 'a,
    {
        self.halves(edge, 2 * bit).map(|half| self.halves(half, 2 * bit + 1))
    }

    pub fn terminal(self, values: Values<N>) -> Result<Owned<'m, 'id, N>, Full> {
        // OxiDD consumes the tile even when it has no room, so make room first. The margin is for
        // other threads.
        if self.raw.num_terminals() >= self.capacity - self.capacity / 8 {
            self.raw.gc();
            if self.raw.num_terminals() > self.capacity / 2 {
                return Err(Full);
            }
        }
        let edge = self.raw.get_terminal(Tile::new(values)).map_err(|_| Full)?;
        Ok(EdgeDropGuard::new(self.raw, edge))
    }

    pub fn node(
        self,
        level: u32,
        halves: [Owned<'m, 'id, N>; 2],
    ) -> Result<Owned<'m, 'id, N>, Full> {
        match self.budget.load(Relaxed) {
            0 => return Err(Full),
            usize::MAX => {}
            left => self.budget.store(left - 1, Relaxed),
        }
        let [low, high] = halves.map(EdgeDropGuard::into_edge);
        let reduced = <MTBDDRules as DiagramRules<_, _, _>>::reduce(self.raw, level, [high, low]);
        let edge = reduced.then_insert(self.raw, level).map_err(|_| Full)?;
        Ok(EdgeDropGuard::new(self.raw, edge))
    }
}

/// The results of one recursive operation, by its operands. The operands must outlive it, or their
/// numbers could be given to other nodes.
pub(crate) struct Memo<'m, 'id, N: Number, const K: usize>(FxHashMap<[u32; K], Owned<'m, 'id, N>>);

impl<'m, 'id, N: Number, const K: usize> Memo<'m, 'id, N, K> {
    pub fn new() -> Self {
        Self(FxHashMap::default())
    }

    pub fn get(&self, scope: Scope<'m, 'id, N>, key: [u32; K]) -> Option<Owned<'m, 'id, N>> {
        self.0.get(&key).map(|edge| scope.own(edge.borrowed()))
    }

    pub fn keep(
        &mut self,
        scope: Scope<'m, 'id, N>,
        key: [u32; K],
        result: Owned<'m, 'id, N>,
    ) -> Owned<'m, 'id, N> {
        self.0.insert(key, scope.own(result.borrowed()));
        result
    }
}

/// A node's number, for memo keys.
pub(crate) fn id(edge: Edge<'_, '_>) -> u32 {
    edge.node_id() as u32
}
