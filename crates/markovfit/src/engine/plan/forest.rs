//! Prefix and suffix trees, stored level by level so that a level is one batch.

use std::cmp::Ordering;
use std::ops::Range;

use crate::engine::layout::{Layout, Link};

/// The way in which time runs from the roots to the leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::engine) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub fn reversed(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }

    /// A parent and its child, as the earlier and the later one.
    #[inline]
    pub fn in_time<T>(self, parent: T, child: T) -> (T, T) {
        if self == Self::Forward { (parent, child) } else { (child, parent) }
    }
}

/// The vector at a root, before its observation weighs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::engine) enum Source {
    Initial,
    /// All ones.
    Flat,
    /// Unequal positive values, to see whether the start still matters after some steps.
    Uneven,
    /// A boundary vector, by number.
    Given(u32),
}

impl Source {
    /// The entry of [`Source::Uneven`] for the `k`th state of a class.
    pub fn uneven(k: usize) -> f64 {
        0.01 + (k as f64 * 0.618_033_988_749_895).fract()
    }
}

/// Symbols in the order of time, whichever way they are read.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Path<'a> {
    pub symbols: &'a [u32],
    pub source: Source,
    /// The earliest observation is counted elsewhere, and here only narrows the states.
    pub blank_front: bool,
}

impl Path<'_> {
    /// An order in which tails with a common suffix are neighbours.
    pub fn compare_as_tails(&self, other: &Self, layout: &Layout) -> Ordering {
        let order = self.symbols[1..].iter().rev().cmp(other.symbols[1..].iter().rev());
        order.then_with(|| layout.blank(self.symbols[0]).cmp(&layout.blank(other.symbols[0])))
    }

    #[inline]
    fn symbol(&self, depth: usize, direction: Direction, layout: &Layout) -> u32 {
        let time =
            if direction == Direction::Forward { depth } else { self.symbols.len() - 1 - depth };
        let symbol = self.symbols[time];
        if time == 0 && self.blank_front { layout.blank(symbol) } else { symbol }
    }
}

/// The first and last node of a path.
#[derive(Clone, Copy, Default)]
pub(in crate::engine) struct Ends {
    pub root: u32,
    pub last: u32,
}

/// A node's vector is its parent's, stepped once and weighed by the node's symbol.
pub(in crate::engine) struct Forest {
    pub direction: Direction,
    pub symbols: Vec<u32>,
    /// A root is its own parent.
    pub parents: Vec<u32>,
    /// One for each root; the roots are the first level.
    pub sources: Vec<Source>,
    bounds: Vec<u32>,
}

impl Forest {
    /// Neighbouring paths share the nodes in which they agree. Gives each path's ends.
    pub fn new(direction: Direction, paths: &[Path], layout: &Layout) -> (Self, Vec<Ends>) {
        let most = paths.iter().map(|path| path.symbols.len()).sum();
        let mut forest = Self {
            direction,
            symbols: Vec::with_capacity(most),
            parents: Vec::with_capacity(most),
            sources: Vec::new(),
            bounds: vec![0],
        };
        let mut ends = vec![Ends::default(); paths.len()];
        for (path, ends) in paths.iter().zip(&mut ends) {
            let symbol = path.symbol(0, direction, layout);
            if forest.symbols.last() != Some(&symbol) || forest.sources.last() != Some(&path.source)
            {
                forest.parents.push(forest.len() as u32);
                forest.symbols.push(symbol);
                forest.sources.push(path.source);
            }
            *ends = Ends { root: forest.len() as u32 - 1, last: forest.len() as u32 - 1 };
        }
        let mut active: Vec<usize> = (0..paths.len()).collect();
        let mut grouping = Grouping::default();
        let mut depth = 0;
        loop {
            depth += 1;
            let have_parted = forest.len() - forest.bounds[depth - 1] as usize == active.len();
            if have_parted && direction == Direction::Forward && layout.link_count() == 1 {
                depth = forest.add_straight_levels(depth, paths, &active, &mut ends);
            }
            let first = forest.len();
            forest.bounds.push(first as u32);
            let mut previous = None;
            active.retain(|&k| {
                if depth == paths[k].symbols.len() {
                    return false;
                }
                let node = (ends[k].last, paths[k].symbol(depth, direction, layout));
                if previous.replace(node) != Some(node) {
                    forest.parents.push(node.0);
                    forest.symbols.push(node.1);
                }
                ends[k].last = forest.len() as u32 - 1;
                true
            });
            if active.is_empty() {
                break;
            }
            if layout.link_count() > 1 && forest.len() > first + 2 {
                let moved = grouping.by_block(&mut forest, first, layout);
                active.iter().for_each(|&k| ends[k].last = moved[ends[k].last as usize - first]);
            }
        }
        forest.symbols.shrink_to_fit();
        forest.parents.shrink_to_fit();
        (forest, ends)
    }

    /// Adds the levels from `depth` on that all `active` paths have, when each has a node of its
    /// own in the last. Gives the depth after them.
    fn add_straight_levels(
        &mut self,
        depth: usize,
        paths: &[Path],
        active: &[usize],
        ends: &mut [Ends],
    ) -> usize {
        let (first, width) = (self.len(), active.len());
        let end = active.iter().map(|&k| paths[k].symbols.len()).min().unwrap_or(depth);
        let count = (end - depth) * width;
        self.symbols.resize(first + count, 0);
        self.parents.extend((first - width) as u32..(first - width + count) as u32);
        self.bounds.extend((0..end - depth).map(|level| (first + level * width) as u32));
        for (place, &k) in active.iter().enumerate() {
            let levels = self.symbols[first..].chunks_exact_mut(width);
            levels
                .zip(&paths[k].symbols[depth..end])
                .for_each(|(level, &symbol)| level[place] = symbol);
            ends[k].last += count as u32;
        }
        end
    }

    pub fn len(&self) -> usize {
        self.symbols.len()
    }

    pub fn depth(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn level(&self, depth: usize) -> Range<usize> {
        self.bounds[depth] as usize..self.bounds[depth + 1] as usize
    }

    /// The link between a node and its parent.
    #[inline]
    pub fn link(&self, node: usize, layout: &Layout) -> Link {
        let (earlier, later) =
            self.direction.in_time(self.symbols[self.parents[node] as usize], self.symbols[node]);
        layout.link(earlier, later)
    }

    /// Splits nodes into runs with the same link.
    #[inline]
    pub fn runs(
        &self,
        mut nodes: Range<usize>,
        layout: &Layout,
    ) -> impl Iterator<Item = (Range<usize>, Link)> {
        std::iter::from_fn(move || {
            let first = nodes.next()?;
            let link = self.link(first, layout);
            if layout.link_count() == 1 {
                nodes.start = nodes.end;
            }
            while nodes.start < nodes.end && self.link(nodes.start, layout) == link {
                nodes.start += 1;
            }
            Some((first..nodes.start, link))
        })
    }
}

/// Scratch space for ordering a level.
#[derive(Default)]
struct Grouping {
    nodes: Vec<(u64, u32, u32, u32)>,
    moved: Vec<u32>,
}

impl Grouping {
    /// Brings together the nodes from `first` on that use the same block; gives their new numbers.
    fn by_block(&mut self, forest: &mut Forest, first: usize, layout: &Layout) -> &[u32] {
        self.nodes.clear();
        self.nodes.extend((first..forest.len()).map(|node| {
            let Link { action, from, to } = forest.link(node, layout);
            let (parent, own) = forest.direction.in_time(from, to);
            let block = u64::from(own) << 32
                | (u64::from(action) * layout.class_count() as u64 + u64::from(parent));
            (block, (node - first) as u32, forest.parents[node], forest.symbols[node])
        }));
        self.nodes.sort_unstable_by_key(|node| node.0);
        self.moved.resize(self.nodes.len(), 0);
        for (node, &(_, old, parent, symbol)) in (first..).zip(&self.nodes) {
            (forest.parents[node], forest.symbols[node]) = (parent, symbol);
            self.moved[old as usize] = node as u32;
        }
        &self.moved
    }
}
