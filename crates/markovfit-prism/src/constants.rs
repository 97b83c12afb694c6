//! Values given for undefined constants.

use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Error, Result, suggestion};

/// Names with values, as in `N=4,p=0.5,reset=true`. It notes which of them a source has declared.
#[derive(Clone, Debug, Default)]
pub struct Constants {
    given: Vec<(String, String)>,
    /// The names that sources have asked for.
    declared: Arc<Mutex<Vec<String>>>,
}

impl Constants {
    /// Adds a value, written as in PRISM.
    pub fn set(&mut self, name: &str, value: impl Into<String>) -> Result<()> {
        if self.given.iter().any(|given| given.0 == name) {
            return Err(Error::new(format!("the constant {name} is given twice")));
        }
        self.given.push((name.to_owned(), value.into()));
        Ok(())
    }

    fn declared(&self) -> MutexGuard<'_, Vec<String>> {
        self.declared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take(&self, name: &str) -> Option<&str> {
        self.declared().push(name.to_owned());
        self.given.iter().find(|given| given.0 == name).map(|given| &given.1[..])
    }

    /// The end of a message about a constant without a value: the given name most like it.
    pub(crate) fn misspelling_of(&self, name: &str) -> String {
        let given = self.given.iter().find(|given| {
            !suggestion(&given.0, [name]).is_empty() && !self.declared().contains(&given.0)
        });
        given.map_or_else(String::new, |given| {
            format!("; a value is given for {}: did you mean {name:?}?", given.0)
        })
    }

    /// Fails if no source that was parsed with these values has declared one of them.
    pub fn check_all_declared(&self) -> Result<()> {
        let declared = self.declared();
        let Some((name, _)) = self.given.iter().find(|given| !declared.contains(&given.0)) else {
            return Ok(());
        };
        let hint = suggestion(name, declared.iter().map(String::as_str));
        Err(Error::new(format!("a value is given for {name}, but there is no such constant{hint}")))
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
