//! A model as decision diagrams, and the vector operations of the passes on them.

use std::sync::Arc;

use markovfit_dd::{Diagram, Full, Manager, Zero};

use crate::engine::algebra::Tolerance;
use crate::engine::layout::Layout;
use crate::engine::per_node::Vectors;
use crate::engine::plan::{Direction, Source};
use crate::engine::wide::Real;

/// A model's numbers, or the expected counts that update them.
#[derive(Clone)]
pub(super) struct Numbers<N: Real> {
    pub initial: Diagram<N>,
    pub transitions: Diagram<N>,
    /// A vector over the states for each label of an HMM; none for a chain.
    pub emissions: Vec<Diagram<N>>,
}

impl<N: Real> Numbers<N> {
    pub fn iter(&self) -> impl Iterator<Item = &Diagram<N>> {
        [&self.initial, &self.transitions].into_iter().chain(&self.emissions)
    }

    pub fn map<M: Real>(
        &self,
        change: impl Fn(&Diagram<N>) -> Result<Diagram<M>, Full>,
    ) -> Result<Numbers<M>, Full> {
        Ok(Numbers {
            initial: change(&self.initial)?,
            transitions: change(&self.transitions)?,
            emissions: self.emissions.iter().map(change).collect::<Result<_, _>>()?,
        })
    }
}

/// Vectors span all states, and are zero outside their class.
#[derive(Clone)]
pub(super) struct Diagrams<N: Real> {
    pub manager: Arc<Manager<N>>,
    pub layout: Arc<Layout>,
    pub model: Numbers<N>,
    /// The indicator of each class.
    pub masks: Vec<Diagram<N>>,
    /// The values of [`Source::Uneven`] in all states.
    pub uneven: Diagram<N>,
}

impl<N: Real> Diagrams<N> {
    /// A copy in a new manager, in any number type.
    pub fn moved<M: Real>(&self, capacity: usize) -> Result<Diagrams<M>, Full> {
        let manager = Arc::new(Manager::new(self.manager.shape(), capacity));
        let copy = |diagram: &Diagram<N>| {
            manager.import(&self.manager, diagram, |x| M::from_f64(x.to_f64()))
        };
        let (model, masks) =
            (self.model.map(copy)?, self.masks.iter().map(copy).collect::<Result<_, _>>()?);
        let uneven = copy(&self.uneven)?;
        Ok(Diagrams { manager, layout: self.layout.clone(), model, masks, uneven })
    }

    fn add_to(&self, sum: &mut Diagram<N>, part: &Diagram<N>) -> Result<(), Full> {
        *sum = self.manager.add(sum, part)?;
        Ok(())
    }
}

impl<N: Real> Vectors for Diagrams<N> {
    type Number = N;
    type Vector = Diagram<N>;
    type Counts = Numbers<N>;

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn source(&self, source: Source, class: u32) -> Result<Diagram<N>, Full> {
        let mask = &self.masks[class as usize];
        match source {
            Source::Initial => self.manager.hadamard(&self.model.initial, mask),
            Source::Uneven => self.manager.hadamard(&self.uneven, mask),
            _ => Ok(mask.clone()),
        }
    }

    fn step(
        &self,
        vector: &Diagram<N>,
        classes: (u32, u32),
        direction: Direction,
    ) -> Result<Diagram<N>, Full> {
        let (matrix, mask) = (&self.model.transitions, &self.masks[classes.1 as usize]);
        match direction {
            Direction::Forward => self.manager.vector_times_matrix(vector, matrix, mask),
            Direction::Backward => self.manager.matrix_times_vector(matrix, vector, mask),
        }
    }

    fn weigh(&self, vector: &Diagram<N>, symbol: u32, guard: f64) -> Result<Diagram<N>, Full> {
        let weighed = match self.model.emissions.get(symbol as usize) {
            Some(weights) => self.manager.hadamard(vector, weights)?,
            None => vector.clone(),
        };
        if guard == 0.0 {
            return Ok(weighed);
        }
        let (mask, guard) =
            (&self.masks[self.layout.class_of(symbol) as usize], N::from_f64(guard));
        self.manager.zip(&weighed, mask, Zero::Ordinary, |x, allowed| x + guard * allowed)
    }

    fn scale(&self, vector: &Diagram<N>, factor: N) -> Result<Diagram<N>, Full> {
        self.manager.map(vector, |x| x * factor)
    }

    fn add(&self, a: &Diagram<N>, b: &Diagram<N>) -> Result<Diagram<N>, Full> {
        self.manager.add(a, b)
    }

    fn hadamard(&self, a: &Diagram<N>, b: &Diagram<N>) -> Result<Diagram<N>, Full> {
        self.manager.hadamard(a, b)
    }

    fn sum(&self, vector: &Diagram<N>) -> N {
        self.manager.sum(vector)
    }

    fn agree(&self, a: &Diagram<N>, b: &Diagram<N>, tolerance: Tolerance) -> Result<bool, Full> {
        let differs = |x: N, y: N| {
            if tolerance.allows(x.to_f64(), y.to_f64()) { N::ZERO } else { N::ONE }
        };
        Ok(self.manager.zip(a, b, Zero::Ordinary, differs)? == self.manager.zero())
    }

    fn no_counts(&self) -> Numbers<N> {
        let zero = self.manager.zero();
        Numbers {
            emissions: vec![zero.clone(); self.model.emissions.len()],
            initial: zero.clone(),
            transitions: zero,
        }
    }

    fn add_counts(&self, total: &mut Numbers<N>, part: Numbers<N>) -> Result<(), Full> {
        let sums =
            [&mut total.initial, &mut total.transitions].into_iter().chain(&mut total.emissions);
        sums.zip(part.iter()).try_for_each(|(sum, part)| self.add_to(sum, part))
    }

    fn count_start(
        &self,
        visits: &Diagram<N>,
        _: u32,
        counts: &mut Numbers<N>,
    ) -> Result<(), Full> {
        self.add_to(&mut counts.initial, visits)
    }

    fn counts_symbols(&self) -> bool {
        !self.model.emissions.is_empty()
    }

    fn count_symbol(
        &self,
        visits: &Diagram<N>,
        symbol: u32,
        counts: &mut Numbers<N>,
    ) -> Result<(), Full> {
        counts.emissions.get_mut(symbol as usize).map_or(Ok(()), |sum| self.add_to(sum, visits))
    }

    fn count_step(
        &self,
        (earlier, later): (&Diagram<N>, &Diagram<N>),
        _: (u32, u32),
        counts: &mut Numbers<N>,
    ) -> Result<(), Full> {
        counts.transitions = self.manager.add_kronecker(
            &counts.transitions,
            &self.model.transitions,
            earlier,
            later,
        )?;
        Ok(())
    }
}
