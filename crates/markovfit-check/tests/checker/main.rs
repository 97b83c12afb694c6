//! The checker against references that share no code with it.

mod closed_forms;
mod corpus;
mod kit;
mod random_models;
mod semantics;
