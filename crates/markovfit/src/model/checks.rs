//! Checks that the parts of a model share.

use rustc_hash::FxHashSet;

use crate::error::quoted;
use crate::{Error, ModelPart, Result};

/// How far from 1 a distribution may sum. Six significant digits, as CuPAAL writes, are well within.
const ROUGH_SUM: f64 = 1e-4;
/// A sum this close to 1 is left alone, so that a saved model reads back bit for bit.
const EXACT_SUM: f64 = 1e-10;

pub(super) fn fault<T>(part: ModelPart, cause: String) -> Result<T> {
    Err(Error::Model { part, cause })
}

/// Checks a distribution, and removes the error of rounded numbers from its sum.
pub(crate) fn normalise(
    values: &mut [f64],
    part: ModelPart,
    name: impl Fn() -> String,
) -> Result<()> {
    if let Some(value) = values.iter().find(|value| !(0.0..=1.0 + ROUGH_SUM).contains(*value)) {
        return fault(part, format!("{} include {value}, which is no probability", name()));
    }
    let sum = values.iter().fold(0.0, |sum, value| sum + value);
    if (sum - 1.0).abs() > ROUGH_SUM {
        return fault(part, format!("{} sum to {}, not to 1", name(), sum as f32));
    }
    if (sum - 1.0).abs() > EXACT_SUM {
        values.iter_mut().for_each(|value| *value /= sum);
    }
    Ok(())
}

pub(super) fn check_distinct<'a>(
    names: impl IntoIterator<Item = &'a String>,
    part: ModelPart,
    noun: &str,
) -> Result<()> {
    let mut seen = FxHashSet::default();
    match names.into_iter().find(|name| !seen.insert(name.as_str())) {
        Some(name) => fault(part, format!("the {noun} {} is listed twice", quoted(name))),
        None => Ok(()),
    }
}
