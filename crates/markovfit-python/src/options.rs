//! Keywords as the library's options.

use std::num::NonZeroUsize;
use std::time::Duration;

use markovfit::format::TableOptions;
use markovfit::prism::{Constants, suggestion};
use markovfit::{Compute, Constraints, LearnOptions, Named};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{Result, wrong};

/// The value of an enum that has this name. `keyword` is for the message.
pub fn named<T: Named>(keyword: &str, name: &str) -> Result<T> {
    T::from_name(name).map_or_else(
        || {
            let names = || T::ALL.iter().map(|value| value.name());
            let listed = Vec::from_iter(names().map(|name| format!("{name:?}"))).join(", ");
            wrong(format!(
                "{keyword} must be one of {listed}, not {name:?}{}",
                suggestion(name, names())
            ))
        },
        Ok,
    )
}

pub fn constants(given: Vec<(String, String)>) -> Result<Constants> {
    let mut constants = Constants::default();
    given.into_iter().try_for_each(|(name, value)| constants.set(&name, value))?;
    Ok(constants)
}

/// Keywords, of which those that are absent or `None` take their defaults.
#[derive(FromPyObject)]
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, keyword: &str) -> Result<Option<T>> {
        let Some(value) = self.0.get_item(keyword)?.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        value
            .extract()
            .map(Some)
            .or_else(|_| wrong(format!("{keyword} cannot be {}", value.repr()?)))
    }

    pub fn or_default<T: FromPyObjectOwned<'py> + Default>(&self, keyword: &str) -> Result<T> {
        Ok(self.get(keyword)?.unwrap_or_default())
    }

    pub fn named<T: Named>(&self, keyword: &str) -> Result<Option<T>> {
        self.get::<String>(keyword)?.map(|name| named(keyword, &name)).transpose()
    }

    pub fn time(&self) -> Result<Option<Duration>> {
        match self.get::<f64>("time")? {
            Some(seconds) if seconds.is_nan() || seconds < 0.0 => wrong("time must be 0 or more"),
            seconds => Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())),
        }
    }

    pub fn compute(&self) -> Result<Compute> {
        Ok(Compute {
            engine: self.named("engine")?.unwrap_or_default(),
            threads: self.get::<NonZeroUsize>("threads")?,
        })
    }

    pub fn constraints(&self) -> Result<Constraints> {
        let fixed = self
            .or_default::<Vec<String>>("fix")?
            .iter()
            .map(|part| part.parse())
            .collect::<markovfit::Result<_>>()?;
        Ok(Constraints {
            fixed,
            tied: self.or_default("tie")?,
            pseudocount: self.or_default("pseudocount")?,
        })
    }

    pub fn learning(&self) -> Result<LearnOptions> {
        Ok(LearnOptions {
            compute: self.compute()?,
            method: self.named("method")?.unwrap_or_default(),
            epsilon: self.get("epsilon")?.unwrap_or(LearnOptions::default().epsilon),
            iterations: self.get("iterations")?,
            time: self.time()?,
            constraints: self.constraints()?,
        })
    }

    pub fn table(&self) -> Result<TableOptions> {
        Ok(TableOptions {
            trace_column: self.get("trace_column")?,
            time_column: self.get("time_column")?,
            action_column: self.get("action_column")?,
            state_column: self.get("state_column")?,
            end_column: self.get("end_column")?,
            observe: self.or_default("observe")?,
            kind: self.named("kind")?,
            sampling: self.named("sampling")?,
            date_order: self.named("date_order")?,
            time_unit: self.named("time_unit")?,
            clock_unit: self.named("clock_unit")?,
            class: self.get("class_")?,
            skip_empty: self.or_default("skip_empty")?,
            ..Default::default()
        })
    }
}
