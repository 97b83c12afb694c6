//! An algebra from operations on one vector at a time, for vectors that gain nothing from batches.

use std::ops::Range;

use markovfit_dd::{Full, Number};

use super::algebra::{Algebra, Tolerance};
use super::layout::{Layout, Link};
use super::plan::{Direction, Forest, Source};
use super::sensors::{Evidence, Sensors};
use super::wide::Real;

/// Operations on single vectors. Each vector is over the states of one class.
pub(super) trait Vectors: Sync {
    type Number: Real;
    type Vector: Clone + Send + Sync;
    type Counts: Send;

    fn sensors(&self) -> &Sensors;
    fn layout(&self) -> &Layout {
        &self.sensors().layout
    }
    /// The vector with these values for the states of a class.
    fn vector(&self, values: Vec<Self::Number>, class: u32) -> Result<Self::Vector, Full>;
    fn values(&self, vector: &Self::Vector, class: u32) -> Vec<Self::Number>;
    /// The vector for any source but a given one.
    fn source(&self, source: Source, class: u32) -> Result<Self::Vector, Full>;
    /// One step through the matrix, with time or against it.
    fn step(
        &self,
        vector: &Self::Vector,
        link: Link,
        direction: Direction,
    ) -> Result<Self::Vector, Full>;
    /// The same step, of which only the entries count where `within` is not zero.
    fn step_within(
        &self,
        vector: &Self::Vector,
        link: Link,
        direction: Direction,
        _within: &Self::Vector,
    ) -> Result<Self::Vector, Full> {
        self.step(vector, link, direction)
    }
    /// The vector times the weights of the symbol's tag, plus `guard` in each state of its class.
    fn weigh(&self, vector: &Self::Vector, symbol: u32, guard: f64) -> Result<Self::Vector, Full>;
    fn scale(&self, vector: &Self::Vector, factor: Self::Number) -> Result<Self::Vector, Full>;
    fn add(&self, a: &Self::Vector, b: &Self::Vector) -> Result<Self::Vector, Full>;
    fn hadamard(&self, a: &Self::Vector, b: &Self::Vector) -> Result<Self::Vector, Full>;
    fn sum(&self, vector: &Self::Vector) -> Self::Number;
    fn agree(&self, a: &Self::Vector, b: &Self::Vector, tolerance: Tolerance)
    -> Result<bool, Full>;

    fn no_counts(&self) -> Self::Counts;
    fn add_counts(&self, total: &mut Self::Counts, part: Self::Counts) -> Result<(), Full>;
    fn count_start(
        &self,
        visits: &Self::Vector,
        class: u32,
        counts: &mut Self::Counts,
    ) -> Result<(), Full>;
    fn evidence<'c>(&self, counts: &'c mut Self::Counts) -> &'c mut Evidence;
    /// Adds expected visits to those of the symbol's tag.
    fn count_symbol(
        &self,
        visits: &Self::Vector,
        symbol: u32,
        counts: &mut Self::Counts,
    ) -> Result<(), Full>;
    /// Adds the matrix times the outer product of the two vectors.
    fn count_step(
        &self,
        vectors: (&Self::Vector, &Self::Vector),
        link: Link,
        counts: &mut Self::Counts,
    ) -> Result<(), Full>;
}

pub(super) struct PerNode<V>(pub V);

pub(super) struct Store<N, V> {
    vectors: Vec<V>,
    /// What each vector was multiplied by to sum to 1.
    factors: Vec<N>,
    log_scales: Vec<f64>,
    /// `None` stands for zero.
    adjoints: Vec<Option<V>>,
    /// The adjoints before weighing, for the current window.
    unweighed: Vec<Option<V>>,
    window_start: usize,
}

impl<N, V> Default for Store<N, V> {
    fn default() -> Self {
        let (vectors, factors, log_scales, adjoints, unweighed) = Default::default();
        Self { vectors, factors, log_scales, adjoints, unweighed, window_start: 0 }
    }
}

impl<V: Vectors> PerNode<V> {
    /// The vector times all of the symbol's weights plus `guard`, and the logarithm taken out of them.
    pub fn weighed(
        &self,
        vector: &V::Vector,
        symbol: u32,
        guard: f64,
    ) -> Result<(V::Vector, f64), Full> {
        let Some((densities, shift)) = self.0.sensors().densities(symbol) else {
            return Ok((self.0.weigh(vector, symbol, guard)?, 0.0));
        };
        let densities = self.0.vector(densities, self.0.layout().class_of(symbol))?;
        Ok((self.0.weigh(&self.0.hadamard(vector, &densities)?, symbol, guard)?, shift))
    }

    fn count_visits(
        &self,
        vector: &V::Vector,
        adjoint: &V::Vector,
        symbol: u32,
        counts: &mut V::Counts,
    ) -> Result<(), Full> {
        let sensors = self.0.sensors();
        if sensors.table.is_empty() && !sensors.alphabet().is_by_row() {
            return Ok(());
        }
        let visits = self.0.hadamard(vector, adjoint)?;
        if sensors.alphabet().is_by_row() {
            let mut row = Vec::from_iter(
                self.0
                    .values(&visits, sensors.layout.class_of(symbol))
                    .into_iter()
                    .map(Real::to_f64),
            );
            row.resize(super::arrays::padded(row.len()), 0.0);
            sensors.count_rows(&[symbol], &row, 0, self.0.evidence(counts));
        }
        self.0.count_symbol(&visits, symbol, counts)
    }

    fn overlap(&self, a: &V::Vector, b: &V::Vector) -> Result<V::Number, Full> {
        Ok(self.0.sum(&self.0.hadamard(a, b)?))
    }

    fn add_to(&self, sum: &mut Option<V::Vector>, part: V::Vector) -> Result<(), Full> {
        *sum = Some(match sum {
            Some(sum) => self.0.add(sum, &part)?,
            None => part,
        });
        Ok(())
    }
}

impl<N, V> Store<N, V> {
    fn adjoint(&self, node: usize) -> &V {
        self.adjoints[node].as_ref().expect("every node has a child or a join")
    }

    fn unweighed(&self, node: usize) -> &V {
        self.unweighed[node - self.window_start].as_ref().expect("the node is in the window")
    }
}

impl<V: Vectors> Algebra for PerNode<V> {
    type Vector = V::Vector;
    type Store = Store<V::Number, V::Vector>;
    type Counts = V::Counts;

    fn no_counts(&self) -> V::Counts {
        self.0.no_counts()
    }

    fn add_counts(&self, total: &mut V::Counts, part: V::Counts) -> Result<(), Full> {
        self.0.add_counts(total, part)
    }

    fn begin(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        given: &[Option<V::Vector>],
    ) -> Result<(), Full> {
        *store = Store { adjoints: vec![None; forest.len()], ..Store::default() };
        for (&source, &symbol) in forest.sources.iter().zip(&forest.symbols) {
            store.vectors.push(match source {
                Source::Given(k) => given[k as usize].clone().expect("the boundary is known"),
                _ => self.0.source(source, self.0.layout().class_of(symbol))?,
            });
        }
        Ok(())
    }

    fn step(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
    ) -> Result<(), Full> {
        for node in nodes {
            let parent = &store.vectors[forest.parents[node] as usize];
            let stepped =
                self.0.step(parent, forest.link(node, self.0.layout()), forest.direction)?;
            store.vectors.push(stepped);
        }
        Ok(())
    }

    fn weigh(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
    ) -> Result<(), Full> {
        for node in nodes {
            let (weighed, shift) =
                self.weighed(&store.vectors[node], forest.symbols[node], V::Number::GUARD)?;
            let total = self.0.sum(&weighed);
            store.vectors[node] = self.0.scale(&weighed, total.inverse())?;
            store.factors.push(total.inverse());
            let inherited = store.log_scales.get(forest.parents[node] as usize).unwrap_or(&0.0);
            store.log_scales.push(inherited + shift + total.ln());
        }
        Ok(())
    }

    fn log_scale(&self, store: &Self::Store, node: usize) -> f64 {
        store.log_scales[node]
    }

    fn is_clear_of_guard(&self, _: &Forest, _: &Self::Store) -> bool {
        V::Number::GUARD == 0.0
    }

    fn log_overlap(
        &self,
        a: (&Self::Store, usize),
        b: (&Self::Store, usize),
        _: u32,
    ) -> Result<f64, Full> {
        Ok(self.overlap(&a.0.vectors[a.1], &b.0.vectors[b.1])?.ln())
    }

    fn clear_adjoints(&self, store: &mut Self::Store, nodes: Range<usize>) {
        // Those of deeper levels have been used up.
        store.adjoints.truncate(nodes.end);
    }

    fn seed(
        &self,
        (store, node): (&mut Self::Store, usize),
        other: (&Self::Store, usize),
        _: u32,
        count: f64,
    ) -> Result<(), Full> {
        let partner = &other.0.vectors[other.1];
        let factor =
            V::Number::from_f64(count) * self.overlap(&store.vectors[node], partner)?.inverse();
        self.add_to(&mut store.adjoints[node], self.0.scale(partner, factor)?)
    }

    fn count_start(
        &self,
        store: &Self::Store,
        node: usize,
        symbol: u32,
        counts: &mut V::Counts,
    ) -> Result<(), Full> {
        let visits = self.0.hadamard(&store.vectors[node], store.adjoint(node))?;
        self.0.count_start(&visits, self.0.layout().class_of(symbol), counts)
    }

    fn unweigh(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
        window: Range<usize>,
        mut counts: Option<&mut V::Counts>,
    ) -> Result<f64, Full> {
        store.window_start = window.start;
        store.unweighed.resize(window.len(), None);
        let mut share = V::Number::ZERO;
        for node in nodes {
            let (adjoint, symbol) = (store.adjoint(node), forest.symbols[node]);
            if let Some(counts) = counts.as_deref_mut() {
                self.count_visits(&store.vectors[node], adjoint, symbol, counts)?;
            }
            let scaled = self.0.scale(adjoint, store.factors[node])?;
            share = share + self.0.sum(&scaled);
            store.unweighed[node - window.start] = Some(self.weighed(&scaled, symbol, 0.0)?.0);
        }
        Ok((share * V::Number::from_f64(V::Number::GUARD)).to_f64())
    }

    fn unstep(
        &self,
        forest: &Forest,
        store: &mut Self::Store,
        nodes: Range<usize>,
    ) -> Result<(), Full> {
        for node in nodes {
            let link = forest.link(node, self.0.layout());
            let (parent, back) = (forest.parents[node] as usize, forest.direction.reversed());
            let part =
                self.0.step_within(store.unweighed(node), link, back, &store.vectors[parent])?;
            self.add_to(&mut store.adjoints[parent], part)?;
        }
        Ok(())
    }

    fn count_steps(
        &self,
        forest: &Forest,
        store: &Self::Store,
        nodes: Range<usize>,
        counts: &mut V::Counts,
    ) -> Result<(), Full> {
        for node in nodes {
            let parent = &store.vectors[forest.parents[node] as usize];
            let vectors = forest.direction.in_time(parent, store.unweighed(node));
            self.0.count_step(vectors, forest.link(node, self.0.layout()), counts)?;
        }
        Ok(())
    }

    fn vector(&self, store: &Self::Store, node: usize, _: u32) -> V::Vector {
        store.vectors[node].clone()
    }

    fn root_adjoint(&self, store: &Self::Store, node: usize, _: u32) -> Result<V::Vector, Full> {
        self.0.scale(store.adjoint(node), self.0.sum(store.adjoint(node)).inverse())
    }

    fn agree(&self, a: &V::Vector, b: &V::Vector, tolerance: Tolerance) -> Result<bool, Full> {
        self.0.agree(a, b, tolerance)
    }
}
