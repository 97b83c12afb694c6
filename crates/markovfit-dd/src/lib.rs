//! Vectors and matrices as algebraic decision diagrams on OxiDD.
//!
//! A [`Manager`] owns the nodes of all diagrams over one index space. The high bits of an index are
//! decision variables, with row and column bits interleaved; the low bits address a dense *tile*
//! stored in a terminal. A tile of one number gives the classical ADD.
//!
//! ```
//! use markovfit_dd::{Manager, Shape};
//!
//! let manager = Manager::<f64>::new(Shape::covering(2, 1), 1024);
//! let matrix = manager.matrix([(0, 1, 1.0), (1, 0, 0.25), (1, 1, 0.75)])?;
//! let vector = manager.vector(&[0.0, 2.0])?;
//! let product = manager.vector_times_matrix(&vector, &matrix, &manager.constant_vector(1.0)?)?;
//! assert_eq!(manager.to_values(&product, 2), [0.5, 1.5]);
//! # Ok::<(), markovfit_dd::Full>(())
//! ```

mod construct;
mod elementwise;
mod inspect;
mod manager;
mod number;
mod products;
mod reachability;
mod sets;
mod tile;

pub use elementwise::Zero;
pub use manager::{Diagram, Full, Manager, Shape};
pub use number::{Exact, Number};
pub use reachability::Relation;
pub use sets::{Axis, Count};
