//! Values given for undefined constants.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// Names with values, as in `N=4,p=0.5,reset=true`. It notes which of them a source has declared.
#[derive(Clone, Debug, Default)]
pub struct Constants(Vec<(String, String, Arc<AtomicBool>)>);

impl Constants {
    /// Adds a value, written as in PRISM.
    pub fn set(&mut self, name: &str, value: impl Into<String>) -> Result<()> {
        if self.0.iter().any(|given| given.0 == name) {
            return Err(Error::new(format!("the constant {name} is given twice")));
        }
        self.0.push((name.to_owned(), value.into(), Arc::default()));
        Ok(())
    }

    pub(crate) fn take(&self, name: &str) -> Option<&str> {
        let (_, value, declared) = self.0.iter().find(|given| given.0 == name)?;
        declared.store(true, Ordering::Relaxed);
        Some(value)
    }

    /// Fails if no source that was parsed with these values has declared one of them.
    pub fn check_all_declared(&self) -> Result<()> {
        match self.0.iter().find(|given| !given.2.load(Ordering::Relaxed)) {
            Some((name, ..)) => Err(Error::new(format!(
                "a value is given for {name}, but there is no such constant"
            ))),
            None => Ok(()),
        }
    }
}

impl FromStr for Constants {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut constants = Self::default();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let Some((name, value)) = item.split_once('=') else {
                return Err(Error::new(format!("expected NAME=VALUE, but found {item:?}")));
            };
            constants.set(name.trim(), value.trim())?;
        }
        Ok(constants)
    }
}
