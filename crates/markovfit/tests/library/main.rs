//! The library through its public interface, against independent references.

mod engines;
mod exchange;
mod formats;
mod hard_cases;
mod kit;
mod leader_election;
mod learning;
mod oracles;
mod programs;
mod tables;
