//! What learning may not change, or must change alike.

use std::str::FromStr;

use crate::error::quoted;
use crate::{Error, Kind, Model, Result};

/// Parameters that keep the start's values. `None` stands for all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fixed {
    /// The initial probability of a state.
    Initial(Option<usize>),
    /// The transition from one state to another, under every action.
    Transitions(Option<usize>, Option<usize>),
    /// What a state emits; for an HMM of labels, perhaps only one label's probability.
    Emissions(Option<usize>, Option<String>),
}

impl FromStr for Fixed {
    type Err = Error;

    /// `initial`, `transitions` or `emissions`, narrowed by `:STATE` and then `:STATE` or `:LABEL`.
    /// A `*` stands for all.
    fn from_str(text: &str) -> Result<Self> {
        let wrong = || {
            Error::Request(format!(
                "expected initial[:STATE], transitions[:FROM[:TO]] or emissions[:STATE[:LABEL]], not {}",
                quoted(text)
            ))
        };
        let mut parts = text.splitn(3, ':');
        let (name, mut next) = (parts.next(), || parts.next().filter(|part| *part != "*"));
        let state =
            |part: Option<&str>| part.map(|part| part.parse().map_err(|_| wrong())).transpose();
        match (name, state(next())?, next()) {
            (Some("initial"), first, None) => Ok(Self::Initial(first)),
            (Some("transitions"), from, to) => Ok(Self::Transitions(from, state(to)?)),
            (Some("emissions"), first, label) => {
                Ok(Self::Emissions(first, label.map(String::from)))
            }
            _ => Err(wrong()),
        }
    }
}

/// Limits on learning, beyond that zeros stay zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    /// Parameters that keep the start's values.
    pub fixed: Vec<Fixed>,
    /// Groups of states that share their emissions, beginning with the mean of the start's.
    pub tied: Vec<Vec<usize>>,
    /// Added to the expected count of each probability that is free and not zero.
    pub pseudocount: f64,
}

fn covers(chosen: Option<usize>, state: usize) -> bool {
    chosen.is_none_or(|chosen| chosen == state)
}

impl Constraints {
    pub(crate) fn fixes_initial(&self, state: usize) -> bool {
        self.fixed.iter().any(|fixed| matches!(*fixed, Fixed::Initial(own) if covers(own, state)))
    }

    pub(crate) fn fixes_transition(&self, from: usize, to: usize) -> bool {
        self.fixed.iter().any(
            |fixed| matches!(*fixed, Fixed::Transitions(a, b) if covers(a, from) && covers(b, to)),
        )
    }

    /// Whether the emission is fixed for any state of a tied group.
    pub(crate) fn fixes_emission(&self, group: &[usize], label: &str) -> bool {
        self.fixed.iter().any(|fixed| {
            matches!(fixed, Fixed::Emissions(own, name) if group.iter().any(|&state| covers(*own, state)) && name.as_ref().is_none_or(|name| name == label))
        })
    }

    /// The states that share their emissions with this one, itself included.
    pub(crate) fn group<'a>(&'a self, state: &'a usize) -> &'a [usize] {
        self.tied
            .iter()
            .find(|group| group.contains(state))
            .map_or(std::slice::from_ref(state), |group| group)
    }

    /// Checks the constraints against a start, and gives it with tied emissions made equal.
    pub(crate) fn apply(&self, start: &Model) -> Result<Option<Model>> {
        let (mut states, kind) = (self.tied.concat(), start.kind());
        states.sort_unstable();
        let mut objection =
            (!states.is_sorted_by(|a, b| a < b)).then(|| "a state is tied twice".to_owned());
        let mut touches_emissions = !self.tied.is_empty();
        for fixed in &self.fixed {
            match fixed {
                Fixed::Initial(state) => states.extend(state),
                Fixed::Transitions(from, to) => states.extend(from.iter().chain(to)),
                Fixed::Emissions(state, label) => {
                    states.extend(state);
                    touches_emissions |= state.is_some();
                    let unknown = label
                        .as_ref()
                        .filter(|label| kind != Kind::Hmm || !start.labels().contains(label));
                    objection = objection.or(unknown
                        .map(|label| format!("the model emits no label {} to fix", quoted(label))));
                }
            }
        }
        let missing = states.iter().find(|&&state| state >= start.states());
        let objection = objection
            .or(missing.map(|state| {
                format!(
                    "there is no state {state}; they are numbered from 0 to {}",
                    start.states() - 1
                )
            }))
            .or((touches_emissions && kind.is_labelled())
                .then(|| format!("the states of this {kind} have labels, not emissions")))
            .or((!(0.0..f64::INFINITY).contains(&self.pseudocount))
                .then(|| "the pseudocount must be 0 or more".to_owned()));
        if let Some(objection) = objection {
            return Err(Error::Request(objection));
        }
        Ok((!self.tied.is_empty()).then(|| {
            let mean = |rows: &[Vec<f64>], group: &[usize]| {
                Vec::from_iter((0..rows[0].len()).map(|k| {
                    group.iter().map(|&state| rows[state][k]).sum::<f64>() / group.len() as f64
                }))
            };
            let observation = start.observation().map_states(|rows| {
                (0..rows.len()).map(|state| mean(rows, self.group(&state))).collect()
            });
            start.with_numbers(
                start.initial().to_vec(),
                start.transitions().clone(),
                Some(observation),
            )
        }))
    }
}
