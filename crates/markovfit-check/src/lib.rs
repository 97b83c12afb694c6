//! PRISM properties, solved on a state space with a guaranteed error.
