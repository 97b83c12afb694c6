//! The PRISM language and its builders.

mod corpus;
