//! Where a model's states lie among a diagram's indices.

use markovfit_dd::{Diagram, Exact, Full, Manager, Shape};
use markovfit_prism::Program;

use crate::engine::layout::Layout;
use crate::engine::tiling::{choose_tile, count_tiles};
use crate::{Matrix, Model, Result};

const LARGEST_TILE: usize = 16;

pub(super) enum Indexing {
    /// At their positions in the layout.
    Positions,
    /// At the members of this set, in order: the encodings of a program's reachable states.
    Members(Diagram<f64>),
}

/// A manager with a model's transitions, and room for `vectors` vectors besides.
pub(super) fn transitions(
    model: &Model,
    layout: &Layout,
    vectors: usize,
) -> Result<(Manager<f64>, Indexing, Diagram<f64>)> {
    let capacity = |tiles: usize, side: usize| {
        8 * (tiles + vectors * layout.len().div_ceil(side) + layout.class_count()) + 2048
    };
    if let Some(built) = model.program().map(Program::to_diagrams).transpose()? {
        let manager = Manager::new(
            built.manager.shape(),
            capacity(built.manager.node_count(&built.matrices), 1),
        );
        let import = |diagram| manager.import(&built.manager, diagram, |Exact(value)| value);
        let (states, matrix) = (import(&built.states)?, import(&built.matrices[0])?);
        return Ok((manager, Indexing::Members(states), matrix));
    }
    let entries = || {
        model
            .transitions()
            .entries()
            .map(|(from, to, p)| (layout.position(from as u32), layout.position(to), p))
    };
    let limit = layout.len().next_power_of_two().min(LARGEST_TILE);
    let (side, tiles) = choose_tile(limit, model.transitions().entry_count(), |side| {
        count_tiles(entries().map(|(from, to, _)| [from, to]), side)
    });
    let manager = Manager::new(Shape::covering(layout.len(), side), capacity(tiles, side));
    let matrix = manager.matrix(entries())?;
    Ok((manager, Indexing::Positions, matrix))
}

impl Indexing {
    pub fn vector(
        &self,
        manager: &Manager<f64>,
        layout: &Layout,
        by_state: &[f64],
    ) -> Result<Diagram<f64>, Full> {
        match self {
            Self::Positions => manager.vector(&layout.arrange(by_state)),
            Self::Members(states) => manager.vector_over(states, by_state),
        }
    }

    /// The indicator of each class.
    pub fn masks(
        &self,
        manager: &Manager<f64>,
        layout: &Layout,
        states: usize,
    ) -> Result<Vec<Diagram<f64>>, Full> {
        let classes = (0..layout.class_count() as u32).map(|class| layout.range(class));
        let Self::Members(members) = self else {
            return classes
                .map(|class| manager.vector_at(class.start, &vec![1.0; class.len()]))
                .collect();
        };
        let positions =
            Vec::from_iter((0..states as u32).map(|state| layout.position(state) as usize));
        let mask = |class: std::ops::Range<usize>| {
            Vec::from_iter(positions.iter().map(|position| f64::from(class.contains(position))))
        };
        classes.map(|class| manager.vector_over(members, &mask(class))).collect()
    }

    /// A vector's values by state.
    pub fn values(
        &self,
        manager: &Manager<f64>,
        layout: &Layout,
        vector: &Diagram<f64>,
    ) -> Vec<f64> {
        match self {
            Self::Positions => layout.restore(&manager.to_values(vector, layout.len())),
            Self::Members(states) => manager.values_over(states, vector),
        }
    }

    pub fn matrix(
        &self,
        manager: &Manager<f64>,
        layout: &Layout,
        matrix: &Diagram<f64>,
        states: usize,
    ) -> Matrix {
        Matrix::from_visits(states, states, |entries| match self {
            Self::Members(members) => {
                manager.for_each_entry_over(members, matrix, |from, to, p| {
                    entries.add(from, to as u32, p)
                })
            }
            Self::Positions => manager.for_each_entry(matrix, |from, to, p| {
                if let (Some(from), Some(to)) = (layout.state(from), layout.state(to)) {
                    entries.add(from as usize, to, p);
                }
            }),
        })
    }
}
