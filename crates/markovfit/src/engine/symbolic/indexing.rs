//! A manager, and where a model's states lie among its indices.

use std::sync::Arc;

use markovfit_dd::{Diagram, Exact, Full, Manager, Shape};
use markovfit_prism::Program;

use crate::engine::layout::Layout;
use crate::engine::tiling::{choose_tile, count_tiles};
use crate::engine::wide::Real;
use crate::state_space::action_name;
use crate::{Dynamics, Matrix, Model, Result};

const LARGEST_TILE: usize = 16;

pub(super) struct Indexing<N: Real> {
    pub manager: Manager<N>,
    pub layout: Arc<Layout>,
    /// The encodings of a program's reachable states, which the states take in order. Without
    /// these they lie at their positions in the layout.
    members: Option<Diagram<N>>,
}

impl Indexing<f64> {
    /// The indexing for a model, with room for `vectors` vectors, and each action's jump probabilities.
    pub fn new(
        model: &Model,
        layout: Arc<Layout>,
        vectors: usize,
    ) -> Result<(Self, Vec<Diagram<f64>>)> {
        let capacity = |tiles: usize, side: usize| {
            8 * (tiles + vectors * layout.len().div_ceil(side) + layout.class_count()) + 2048
        };
        if let Some(program) = model.program() {
            let built = program.to_diagrams()?;
            let manager = Manager::new(
                built.manager.shape(),
                capacity(2 * built.manager.node_count(&built.matrices), 1),
            );
            let members = Some(manager.import_exact(&built.manager, &built.states)?);
            let indexing = Self { manager, layout, members };
            let matrices = (0..model.rows_per_state())
                .map(|action| indexing.jumps_of(model, program, &built, action));
            let matrices = matrices.collect::<Result<_, _>>()?;
            return Ok((indexing, matrices));
        }
        let (jumps, actions) = (model.jump_probabilities(), layout.actions);
        let entries = |action: usize| {
            let rows = (0..model.states())
                .map(|state| (layout.position(state as u32), jumps.row(state * actions + action)));
            Vec::from_iter(
                rows.flat_map(|(from, row)| row.iter().map(move |(to, p)| (from, to, p)))
                    .map(|(from, to, p)| (from, layout.position(to), p)),
            )
        };
        let entries = Vec::from_iter((0..actions).map(entries));
        let count = |side| {
            entries
                .iter()
                .map(|own| count_tiles(own.iter().map(|&(from, to, _)| [from, to]), side))
                .sum()
        };
        let (side, tiles) = choose_tile(
            layout.len().next_power_of_two().min(LARGEST_TILE),
            jumps.entry_count(),
            count,
        );
        let manager = Manager::new(Shape::covering(layout.len(), side), capacity(tiles, side));
        let matrices =
            entries.into_iter().map(|own| manager.matrix(own)).collect::<Result<_, _>>()?;
        Ok((Self { manager, layout, members: None }, matrices))
    }

    fn jumps_of(
        &self,
        model: &Model,
        program: &Program,
        built: &markovfit_prism::Diagrams,
        action: usize,
    ) -> Result<Diagram<f64>, Full> {
        let own = model
            .actions()
            .get(action)
            .and_then(|name| program.actions().iter().position(|own| action_name(own) == name));
        let matrix = self.manager.import(
            &built.manager,
            &built.matrices[own.unwrap_or(0)],
            |Exact(value)| value,
        )?;
        if *model.dynamics() != Dynamics::Rates {
            return Ok(matrix);
        }
        let stays = self.by_state(&Vec::from_iter(
            model.transitions().row_sums().into_iter().map(Real::inverse),
        ))?;
        self.manager.add_kronecker(
            &self.manager.zero(),
            &matrix,
            &stays,
            &self.manager.constant_vector(1.0)?,
        )
    }

    /// One matrix for each action, as the rows of a model.
    pub fn to_matrix(&self, matrices: &[Diagram<f64>]) -> Matrix {
        let (layout, states) = (&self.layout, self.layout.state_count());
        Matrix::from_visits(states * matrices.len(), states, |entries| {
            for (action, matrix) in matrices.iter().enumerate() {
                let mut add = |from: usize, to: usize, value| {
                    entries.add(from * matrices.len() + action, to as u32, value)
                };
                match &self.members {
                    Some(members) => self.manager.for_each_entry_over(members, matrix, add),
                    None => self.manager.for_each_entry(matrix, |from, to, value| {
                        layout
                            .state(from)
                            .zip(layout.state(to))
                            .into_iter()
                            .for_each(|(from, to)| add(from as usize, to as usize, value));
                    }),
                }
            }
        })
    }

    pub fn by_state(&self, values: &[f64]) -> Result<Diagram<f64>, Full> {
        match &self.members {
            Some(members) => self.manager.vector_over(members, values),
            None => self.manager.vector(&self.layout.arrange(values)),
        }
    }

    pub fn to_states(&self, vector: &Diagram<f64>) -> Vec<f64> {
        match &self.members {
            Some(members) => self.manager.values_over(members, vector),
            None => self.layout.restore(&self.manager.to_values(vector, self.layout.len())),
        }
    }
}

impl<N: Real> Indexing<N> {
    /// The same indexing in a new manager, of any number type.
    pub fn moved<M: Real>(&self, capacity: usize) -> Result<Indexing<M>, Full> {
        let mut moved = Indexing {
            manager: Manager::new(self.manager.shape(), capacity),
            layout: self.layout.clone(),
            members: None,
        };
        moved.members =
            self.members.as_ref().map(|members| moved.import(self, members)).transpose()?;
        Ok(moved)
    }

    pub fn import<S: Real>(
        &self,
        source: &Indexing<S>,
        diagram: &Diagram<S>,
    ) -> Result<Diagram<N>, Full> {
        self.manager.import(&source.manager, diagram, |value| N::from_f64(value.to_f64()))
    }

    /// The vector with these values for the states of a class, and zero elsewhere.
    pub fn by_class(&self, values: &[N], class: u32) -> Result<Diagram<N>, Full> {
        let Some(members) = &self.members else {
            return self.manager.vector_at(self.layout.range(class).start, values);
        };
        let mut by_state = vec![N::ZERO; self.layout.state_count()];
        self.layout
            .states_of(class)
            .zip(values)
            .for_each(|(state, &value)| by_state[state] = value);
        self.manager.vector_over(members, &by_state)
    }

    pub fn to_class(&self, vector: &Diagram<N>, class: u32) -> Vec<N> {
        let positions = self.layout.range(class);
        let Some(members) = &self.members else {
            return self.manager.to_values(vector, positions.end).split_off(positions.start);
        };
        let by_state = self.manager.values_over(members, vector);
        positions
            .map(|position| {
                self.layout.state(position).map_or(N::ZERO, |state| by_state[state as usize])
            })
            .collect()
    }
}
