//! A model as decision diagrams, and the vector operations of the passes on them.

use std::sync::Arc;

use markovfit_dd::{Diagram, Full, Manager, Zero};

use super::indexing::Indexing;
use crate::engine::algebra::Tolerance;
use crate::engine::layout::{Layout, Link};
use crate::engine::per_node::Vectors;
use crate::engine::plan::{Direction, Source};
use crate::engine::sensors::{Evidence, Sensors};
use crate::engine::wide::Real;
use crate::{Model, Result};

/// A row is sparse if it has fewer entries than the largest class has states, by this factor.
const SPARSE: usize = 16;

/// A model's numbers, or the expected counts that update them.
#[derive(Clone)]
pub(super) struct Numbers<N: Real> {
    pub initial: Diagram<N>,
    /// A matrix for each action.
    pub transitions: Vec<Diagram<N>>,
    /// A vector for each row of the sensors' table.
    pub tags: Vec<Diagram<N>>,
}

impl<N: Real> Numbers<N> {
    pub fn iter(&self) -> impl Iterator<Item = &Diagram<N>> {
        [&self.initial].into_iter().chain(&self.transitions).chain(&self.tags)
    }

    pub fn map<M: Real>(
        &self,
        change: impl Fn(&Diagram<N>) -> Result<Diagram<M>, Full>,
    ) -> Result<Numbers<M>, Full> {
        let all = |diagrams: &[Diagram<N>]| diagrams.iter().map(&change).collect::<Result<_, _>>();
        Ok(Numbers {
            initial: change(&self.initial)?,
            transitions: all(&self.transitions)?,
            tags: all(&self.tags)?,
        })
    }
}

/// Vectors span all states, and are zero outside their class.
pub(super) struct Diagrams<N: Real> {
    pub indexing: Arc<Indexing<N>>,
    pub sensors: Arc<Sensors>,
    pub model: Numbers<N>,
    /// The indicator of each class.
    masks: Vec<Diagram<N>>,
    /// Whether few states are likely to be possible at once.
    pub is_sparse: bool,
}

impl Diagrams<f64> {
    pub fn new(model: &Model, layout: Arc<Layout>) -> Result<Self> {
        let sensors = Arc::new(Sensors::new(model, layout.clone())?);
        let rows = sensors.table.chunks_exact(sensors.pitch).zip(&layout.alphabet.tags);
        let (indexing, transitions) = Indexing::new(model, layout.clone(), rows.len() + 3)?;
        let tags = rows
            .map(|(row, tag)| indexing.by_class(&row[..layout.size(tag.class)], tag.class))
            .collect::<Result<_, _>>()?;
        let masks = (0..layout.class_count() as u32)
            .map(|class| indexing.by_class(&vec![1.0; layout.size(class)], class));
        let (masks, initial) =
            (masks.collect::<Result<_, _>>()?, indexing.by_state(model.initial())?);
        let (jumps, has_tiles) = (model.transitions(), indexing.manager.shape().tile > 1);
        let is_sparse = !has_tiles || jumps.entry_count() * SPARSE < jumps.rows() * layout.widest();
        Ok(Self {
            indexing: Arc::new(indexing),
            sensors,
            model: Numbers { initial, transitions, tags },
            masks,
            is_sparse,
        })
    }
}

impl<N: Real> Diagrams<N> {
    pub fn manager(&self) -> &Manager<N> {
        &self.indexing.manager
    }

    /// A copy in a new manager, in any number type.
    pub fn moved<M: Real>(&self, capacity: usize) -> Result<Diagrams<M>, Full> {
        let indexing = self.indexing.moved(capacity)?;
        let copy = |diagram: &Diagram<N>| indexing.import(&self.indexing, diagram);
        let (model, masks) =
            (self.model.map(copy)?, self.masks.iter().map(copy).collect::<Result<_, _>>()?);
        Ok(Diagrams {
            indexing: Arc::new(indexing),
            sensors: self.sensors.clone(),
            model,
            masks,
            is_sparse: self.is_sparse,
        })
    }

    fn masked_step(
        &self,
        vector: &Diagram<N>,
        link: Link,
        direction: Direction,
        mask: &Diagram<N>,
    ) -> Result<Diagram<N>, Full> {
        let matrix = &self.model.transitions[link.action as usize];
        match direction {
            Direction::Forward => self.manager().vector_times_matrix(vector, matrix, mask),
            Direction::Backward => self.manager().matrix_times_vector(matrix, vector, mask),
        }
    }

    fn add_to(&self, sum: &mut Diagram<N>, part: &Diagram<N>) -> Result<(), Full> {
        *sum = self.manager().add(sum, part)?;
        Ok(())
    }
}

impl<N: Real> Vectors for Diagrams<N> {
    type Number = N;
    type Vector = Diagram<N>;
    type Counts = (Numbers<N>, Evidence);

    fn sensors(&self) -> &Sensors {
        &self.sensors
    }

    fn vector(&self, values: Vec<N>, class: u32) -> Result<Diagram<N>, Full> {
        self.indexing.by_class(&values, class)
    }

    fn values(&self, vector: &Diagram<N>, class: u32) -> Vec<N> {
        self.indexing.to_class(vector, class)
    }

    fn source(&self, source: Source, class: u32) -> Result<Diagram<N>, Full> {
        let mask = &self.masks[class as usize];
        match source {
            Source::Initial => self.manager().hadamard(&self.model.initial, mask),
            Source::Uneven => self.vector(
                (0..self.layout().size(class)).map(Source::uneven).map(N::from_f64).collect(),
                class,
            ),
            _ => Ok(mask.clone()),
        }
    }

    fn step(
        &self,
        vector: &Diagram<N>,
        link: Link,
        direction: Direction,
    ) -> Result<Diagram<N>, Full> {
        let class = if direction == Direction::Forward { link.to } else { link.from };
        self.masked_step(vector, link, direction, &self.masks[class as usize])
    }

    fn step_within(
        &self,
        vector: &Diagram<N>,
        link: Link,
        direction: Direction,
        within: &Diagram<N>,
    ) -> Result<Diagram<N>, Full> {
        // A guard leaves no zeros.
        if N::GUARD > 0.0 {
            return self.step(vector, link, direction);
        }
        let mask = self.manager().map(within, |x| if x.is_zero() { x } else { N::ONE })?;
        self.masked_step(vector, link, direction, &mask)
    }

    fn weigh(&self, vector: &Diagram<N>, symbol: u32, guard: f64) -> Result<Diagram<N>, Full> {
        let weighed = match self.model.tags.get(self.sensors.alphabet().tag_number(symbol) as usize)
        {
            Some(weights) => self.manager().hadamard(vector, weights)?,
            None => vector.clone(),
        };
        if guard == 0.0 {
            return Ok(weighed);
        }
        let (mask, guard) =
            (&self.masks[self.layout().class_of(symbol) as usize], N::from_f64(guard));
        self.manager().zip(&weighed, mask, Zero::Ordinary, |x, allowed| x + guard * allowed)
    }

    fn scale(&self, vector: &Diagram<N>, factor: N) -> Result<Diagram<N>, Full> {
        self.manager().map(vector, |x| x * factor)
    }

    fn add(&self, a: &Diagram<N>, b: &Diagram<N>) -> Result<Diagram<N>, Full> {
        self.manager().add(a, b)
    }

    fn hadamard(&self, a: &Diagram<N>, b: &Diagram<N>) -> Result<Diagram<N>, Full> {
        self.manager().hadamard(a, b)
    }

    fn sum(&self, vector: &Diagram<N>) -> N {
        self.manager().sum(vector)
    }

    fn agree(&self, a: &Diagram<N>, b: &Diagram<N>, tolerance: Tolerance) -> Result<bool, Full> {
        let differs =
            |x: N, y: N| if tolerance.allows(x.to_f64(), y.to_f64()) { N::ZERO } else { N::ONE };
        Ok(self.manager().zip(a, b, Zero::Ordinary, differs)? == self.manager().zero())
    }

    fn no_counts(&self) -> Self::Counts {
        let zeros = self.model.map(|_| Ok(self.manager().zero())).expect("zero is always there");
        (zeros, self.sensors.no_evidence())
    }

    fn add_counts(
        &self,
        (total, evidence): &mut Self::Counts,
        mut part: Self::Counts,
    ) -> Result<(), Full> {
        evidence.add(&mut part.1);
        let sums =
            [&mut total.initial].into_iter().chain(&mut total.transitions).chain(&mut total.tags);
        sums.zip(part.0.iter()).try_for_each(|(sum, part)| self.add_to(sum, part))
    }

    fn evidence<'c>(&self, counts: &'c mut Self::Counts) -> &'c mut Evidence {
        &mut counts.1
    }

    fn count_start(
        &self,
        visits: &Diagram<N>,
        _: u32,
        counts: &mut Self::Counts,
    ) -> Result<(), Full> {
        self.add_to(&mut counts.0.initial, visits)
    }

    fn count_symbol(
        &self,
        visits: &Diagram<N>,
        symbol: u32,
        counts: &mut Self::Counts,
    ) -> Result<(), Full> {
        let tag = self.sensors.alphabet().tag_number(symbol);
        counts.0.tags.get_mut(tag as usize).map_or(Ok(()), |sum| self.add_to(sum, visits))
    }

    fn count_step(
        &self,
        (earlier, later): (&Diagram<N>, &Diagram<N>),
        link: Link,
        counts: &mut Self::Counts,
    ) -> Result<(), Full> {
        let (sum, matrix) = (
            &mut counts.0.transitions[link.action as usize],
            &self.model.transitions[link.action as usize],
        );
        *sum = self.manager().add_kronecker(sum, matrix, earlier, later)?;
        Ok(())
    }
}
