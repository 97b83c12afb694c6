//! The seam between the passes and an engine's storage.
//!
//! # The guard against underflow
//!
//! Scaling each step is not enough: a state whose share drops below the smallest float is lost,
//! though later evidence may favour it. So a fast algebra adds [`GUARD`] to every entry it weighs,
//! which makes each vector an upper bound. The backward pass is the derivative of the forward pass
//! and thus measures exactly how much of the posterior those additions carry. That share bounds
//! both what they added and what underflow could have lost. Unless it is below [`NEGLIGIBLE`], the
//! work is redone in an exact algebra, with wide exponents and no guard.

use std::ops::Range;

use markovfit_dd::Full;

use super::plan::Forest;

/// Far above the smallest float, yet small enough that its inverse times a count cannot overflow.
pub(super) const GUARD: f64 = 1e-290;
/// The largest share of the posterior that the guard may carry.
pub(super) const NEGLIGIBLE: f64 = 1e-150;

/// See [`Algebra::is_clear_of_guard`].
pub(super) const GAP: (f64, f64) = (1e-200, 1e-100);
pub(super) const LEAST_TOTAL: f64 = 1e-50;

/// Operations on the vectors of a forest's nodes, a level at a time.
///
/// Each vector is scaled to sum to 1. A node's *adjoint* is the derivative of the log-likelihood
/// by its vector, so the two multiplied are the expected visits to each state there.
pub(super) trait Algebra: Sync {
    /// A single vector, kept at the boundary between chunks.
    type Vector: Clone + Send + Sync;
    /// The vectors and adjoints of one forest; reused from forest to forest.
    type Store: Default + Send;
    /// Expected counts.
    type Counts: Send;

    fn no_counts(&self) -> Self::Counts;
    fn add_counts(&self, total: &mut Self::Counts, part: Self::Counts) -> Result<(), Full>;

    /// The least probability of a step between two states that observations allow in turn, or 0
    /// if unknown. It bounds the adjoints, which spares scoring its backward pass.
    fn least_transition(&self) -> f64 {
        0.0
    }

    /// Makes room for the forest and puts the roots' sources in place.
    fn begin(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        given: &[Option<Self::Vector>],
    ) -> Result<(), Full>;
    /// Multiplies the vectors of the nodes' parents by the transition matrix.
    fn step(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
    ) -> Result<(), Full>;
    /// Weighs the nodes' vectors by their symbols, and scales them.
    fn weigh(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
    ) -> Result<(), Full>;

    /// The logarithm of all that scaling took out between the root and the node.
    fn log_scale(&self, store: &Self::Store, node: usize) -> f64;
    /// The guard's share of the posterior if no adjoint entry exceeded 1.
    fn unit_guard_share(&self, _store: &Self::Store) -> f64 {
        f64::INFINITY
    }
    /// Whether no entry lies in [`GAP`], and no step scaled by less than [`LEAST_TOTAL`]. Then what is
    /// below the gap has never had a visible share of what is above it, where the guard is not felt.
    fn is_clear_of_guard(&self, _forest: &Forest, _store: &Self::Store) -> bool {
        false
    }
    /// The logarithm of the dot product of two vectors over the states that `symbol` allows.
    fn log_overlap(
        &self,
        a: (&Self::Store, usize),
        b: (&Self::Store, usize),
        symbol: u32,
    ) -> Result<f64, Full>;

    /// Sets the adjoints of a level to zero.
    fn clear_adjoints(&self, store: &mut Self::Store, nodes: Range<usize>);
    /// Adds to a node's adjoint the other vector of its join, times `count` over their overlap.
    fn seed(
        &self,
        own: (&mut Self::Store, usize),
        other: (&Self::Store, usize),
        symbol: u32,
        count: f64,
    ) -> Result<(), Full>;
    /// Counts a root's expected visits as initial ones.
    fn count_start(
        &self,
        store: &Self::Store,
        node: usize,
        symbol: u32,
        counts: &mut Self::Counts,
    ) -> Result<(), Full>;
    /// The reverse of `weigh`, for a level within `window`, the nodes that `count_steps` will get.
    /// Counts the observations, and gives the guard's share of the posterior.
    fn unweigh(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
        window: Range<usize>,
        counts: Option<&mut Self::Counts>,
    ) -> Result<f64, Full>;
    /// The reverse of `step`: adds to the adjoints of the nodes' parents.
    fn unstep(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
    ) -> Result<(), Full>;
    /// Counts the transitions into the nodes of a window.
    fn count_steps(
        &self,
        forest: &Forest,
        store: &Self::Store,
        nodes: Range<usize>,
        counts: &mut Self::Counts,
    ) -> Result<(), Full>;

    fn vector(&self, store: &Self::Store, node: usize, symbol: u32) -> Self::Vector;
    /// A root's adjoint after the backward pass, scaled to sum to 1.
    fn root_adjoint(
        &self,
        store: &Self::Store,
        node: usize,
        symbol: u32,
    ) -> Result<Self::Vector, Full>;
    /// Whether all entries are within the tolerance.
    fn agree(&self, a: &Self::Vector, b: &Self::Vector, tolerance: Tolerance)
    -> Result<bool, Full>;
}

/// How far two numbers may be apart and still count as one.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

impl Tolerance {
    pub fn allows(self, a: f64, b: f64) -> bool {
        (a - b).abs() <= self.relative * a.max(b) + self.absolute
    }
}
