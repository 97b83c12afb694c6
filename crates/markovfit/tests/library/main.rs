//! The library through its public interface, against independent references.

mod accelerating;
mod constrained;
mod degenerate;
mod dense_likelihood;
mod engines;
mod estimating;
mod exchange;
mod formats;
mod hard_cases;
mod improbable_states;
mod kinds;
mod kit;
mod leader_election;
mod learning;
mod logs;
mod long_traces;
mod merging;
mod oracles;
mod paths;
mod programs;
mod searching;
mod tables;
