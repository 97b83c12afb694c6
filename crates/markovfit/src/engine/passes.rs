//! The forward and backward passes over one job, for every algebra.

use markovfit_dd::Full;

use super::algebra::{Algebra, LEAST_TOTAL};
use super::plan::{Forest, Job, Join, Source};

/// The nodes whose transitions are counted by one matrix product.
const WINDOW: usize = 96;
/// Below this, a bound on the adjoints from the least transition says too little.
const USEFUL_TRANSITION: f64 = 1e-60;

/// The stores of a job's two forests.
#[derive(Default)]
pub(super) struct Stores<S> {
    pub heads: S,
    pub tails: S,
}

/// The vectors at chunk boundaries, by chunk: before its first step, and after its last.
pub(super) struct Boundaries<V> {
    pub before: Vec<Option<V>>,
    pub after: Vec<Option<V>>,
}

impl<V> Boundaries<V> {
    pub const NONE: Self = Self { before: Vec::new(), after: Vec::new() };
}

/// Whether the guard's share is known without a backward pass.
pub(super) fn forward_suffices(algebra: &impl Algebra) -> bool {
    algebra.least_transition() >= USEFUL_TRANSITION
}

/// Computes the vectors of all nodes, from the roots to the leaves.
pub(super) fn forward<A: Algebra>(
    algebra: &A,
    forest: &Forest,
    store: &mut A::Store,
    given: &[Option<A::Vector>],
) -> Result<(), Full> {
    algebra.begin(forest, store, given)?;
    algebra.weigh(forest, store, forest.level(0))?;
    for depth in 1..forest.depth() {
        algebra.step(forest, store, forest.level(depth))?;
        algebra.weigh(forest, store, forest.level(depth))?;
    }
    Ok(())
}

/// Runs a job's passes and adds to `counts`, if any. Gives the guard's share of the posterior.
pub(super) fn run_job<A: Algebra>(
    algebra: &A,
    job: &Job,
    stores: &mut Stores<A::Store>,
    boundaries: &Boundaries<A::Vector>,
    mut counts: Option<&mut A::Counts>,
) -> Result<f64, Full> {
    let Stores { heads, tails } = stores;
    forward(algebra, &job.heads, heads, &boundaries.before)?;
    forward(algebra, &job.tails, tails, &boundaries.after)?;
    if counts.is_none() && forward_suffices(algebra) {
        let share = algebra.unit_guard_share(heads) + algebra.unit_guard_share(tails);
        return Ok(share / algebra.least_transition());
    }
    // Chunks need the backward pass anyway, to confirm their boundaries.
    if counts.is_none() && boundaries.before.is_empty() {
        let overlaps = |join: &Join| {
            let (head, tail) = (join.head as usize, join.tail as usize);
            job.tails.level(0).contains(&tail)
                || algebra
                    .log_overlap((heads, head), (tails, tail), job.heads.symbols[head])
                    .is_ok_and(|log| log >= LEAST_TOTAL.ln())
        };
        if algebra.is_clear_of_guard(&job.heads, heads)
            && algebra.is_clear_of_guard(&job.tails, tails)
            && job.joins.iter().all(overlaps)
        {
            return Ok(0.0);
        }
    }
    let seeds = job.joins.iter().map(|join| (join.head, join.tail, join.count));
    let mut share = backward(algebra, &job.heads, heads, tails, seeds, counts.as_deref_mut())?;
    // Tails that are only roots hold no observation and no step.
    if job.tails.depth() > 1 {
        let mut seeds: Vec<_> = job.joins.iter().map(|j| (j.tail, j.head, j.count)).collect();
        seeds.sort_by_key(|seed| seed.0);
        share += backward(algebra, &job.tails, tails, heads, seeds.into_iter(), counts)?;
    }
    Ok(share)
}

/// Differentiates `forward`. Each seed is a node, the node of `other` that it joins, and a count;
/// they come in the order of the first.
fn backward<A: Algebra>(
    algebra: &A,
    forest: &Forest,
    store: &mut A::Store,
    other: &A::Store,
    seeds: impl DoubleEndedIterator<Item = (u32, u32, f64)>,
    mut counts: Option<&mut A::Counts>,
) -> Result<f64, Full> {
    let mut seeds = seeds.rev().peekable();
    let mut share = 0.0;
    let mut window = forest.len()..forest.len();
    algebra.clear_adjoints(store, forest.level(forest.depth() - 1));
    for depth in (0..forest.depth()).rev() {
        let nodes = forest.level(depth);
        if nodes.end == window.start {
            // The roots have no steps to count, and are a window of their own.
            let mut starts = (1..=depth).rev().map(|lower| forest.level(lower).start);
            let lowest = forest.level(depth.min(1)).start;
            window = starts.find(|start| nodes.end - start >= WINDOW).unwrap_or(lowest)..nodes.end;
        }
        while let Some((node, partner, count)) =
            seeds.next_if(|seed| seed.0 as usize >= nodes.start)
        {
            let symbol = forest.symbols[node as usize];
            algebra.seed((store, node as usize), (other, partner as usize), symbol, count)?;
        }
        share +=
            algebra.unweigh(forest, store, nodes.clone(), window.clone(), counts.as_deref_mut())?;
        if depth == 0 {
            break;
        }
        algebra.clear_adjoints(store, forest.level(depth - 1));
        algebra.unstep(forest, store, nodes.clone())?;
        if let Some(counts) = counts.as_deref_mut().filter(|_| nodes.start == window.start) {
            algebra.count_steps(forest, store, window.clone(), counts)?;
        }
    }
    if let Some(counts) = counts {
        for root in forest.level(0).filter(|&root| forest.sources[root] == Source::Initial) {
            algebra.count_start(store, root, forest.symbols[root], counts)?;
        }
    }
    Ok(share)
}
