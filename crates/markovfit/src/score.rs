//! The likelihood of traces under a model.

use crate::engine::Run;
use crate::workers::Workers;
use crate::{Compute, Model, Result, Traces};

/// The natural logarithm of each entry's probability: minus infinity for a trace that the model
/// cannot produce.
///
/// # Errors
///
/// If a trace has a label that the model lacks.
pub fn score(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<f64>> {
    let (encoded, workers) = (traces.encode(model)?, Workers::new(compute.threads));
    Run::new(compute.engine, model, &encoded, &workers)?.score()
}
