//! A template as diagrams, one for each term.

use std::cell::RefCell;
use std::collections::BTreeMap;

use markovfit_dd::{Diagram, Exact, Manager, Zero};

use super::encoding::Function;
use super::{Failure, Reached, any_state};
use crate::template::PROBE_TOLERANCE;
use crate::{ModelType, Observable, Result, Template, Terms};

/// The coefficients of one term.
pub struct Part {
    /// The action, if choices are told apart by it, and otherwise 0.
    pub action: u32,
    /// The number of the term.
    pub term: u32,
    /// The coefficients, in the rows of the reachable states.
    pub matrix: Diagram<Exact>,
}

/// A template's transitions and what can be observed of its states.
pub struct TemplateDiagrams {
    /// Owns the diagrams.
    pub manager: Manager<Exact>,
    /// The set of reachable states.
    pub states: Diagram<Exact>,
    /// The set of initial states.
    pub initial: Diagram<Exact>,
    /// The matrix is the sum of these, each times its term.
    pub parts: Vec<Part>,
    /// The terms of the parts.
    pub terms: Terms,
    /// The values of each observable.
    pub observed: Vec<Diagram<Exact>>,
}

impl Template {
    /// Builds the diagrams, and gives up after about `steps` steps for the transitions. Choices are
    /// weighed as in [`Self::with_listing`].
    pub fn to_diagrams(
        &self,
        by_action: bool,
        observables: &[Observable],
        steps: Option<usize>,
    ) -> Result<TemplateDiagrams> {
        self.skeleton.with_encoding(|encoding| {
            encoding.manager.set_budget(steps);
            let terms = RefCell::new(self.terms());
            let reached = Reached::new(&self.skeleton, encoding, true, Some(&terms))?;
            reached.encoding.manager.set_budget(steps);
            let mut terms = terms.into_inner();
            let parts = self.parts(&reached, by_action, &mut terms)?;
            let mut observed = Vec::new();
            for observable in observables {
                let values = reached.encoding.evaluate(&observable.expr)?;
                let improper = reached.encoding.test(&values.value, |value| !value.is_finite())?;
                if let Some(state) = any_state(
                    &reached.encoding,
                    &reached.states,
                    &reached.encoding.or(&values.faults, &improper)?,
                )? {
                    observable.value(&state)?;
                }
                observed.push(values.value);
            }
            let Reached { encoding, states, initial, .. } = reached;
            encoding.manager.set_budget(None);
            Ok(TemplateDiagrams {
                manager: encoding.manager,
                states,
                initial,
                parts,
                terms,
                observed,
            })
        })
    }

    fn parts(
        &self,
        reached: &Reached,
        by_action: bool,
        terms: &mut Terms,
    ) -> Result<Vec<Part>, Failure> {
        let (encoding, manager) = (&reached.encoding, &reached.encoding.manager);
        let is_timed = self.model_type() == ModelType::Ctmc;
        let mut matrices: BTreeMap<(u32, u32), Function> = BTreeMap::new();
        let mut add = |key: (u32, u32), more: Function| {
            let sum = matrices.entry(key).or_insert_with(|| manager.zero());
            manager.add(sum, &more).map(|total| *sum = total)
        };
        for moves in &reached.moves {
            let action = if by_action { moves.action as u32 } else { 0 };
            let choices = if by_action {
                let rivals = reached.moves.iter().filter(|other| other.action == moves.action);
                reached.sum(rivals, |moves| Ok(moves.choices.clone()))?
            } else {
                reached.choices.clone()
            };
            let mut total = manager.zero();
            for (factors, weights) in &moves.weights {
                let mut matrix = reached.whole(moves, weights)?;
                if !is_timed {
                    let probe: f64 = factors.iter().map(|&factor| terms.probe(factor)).product();
                    let sums =
                        manager.matrix_times_vector(&matrix, &encoding.one, &reached.states)?;
                    total =
                        manager.add(&total, &manager.map(&sums, |sum| Exact(sum.0 * probe))?)?;
                    matrix = manager.zip(&matrix, &choices, Zero::Absorbing, |weight, count| {
                        Exact(weight.0 / count.0)
                    })?;
                }
                add((action, terms.product(&mut factors.clone())), matrix)?;
            }
            let is_off = |sum: Exact, count: Exact| {
                Exact(f64::from(!is_timed && (sum.0 - count.0).abs() > PROBE_TOLERANCE))
            };
            if let Some(state) = any_state(
                encoding,
                &reached.states,
                &manager.zip(&total, &moves.choices, Zero::Ordinary, is_off)?,
            )? {
                // One state is enough for the listing to say what is wrong.
                self.with_listing(by_action, |mut listing| {
                    let number = listing.number(&state);
                    listing.expand(number, &mut self.terms(), &mut Vec::new())
                })??;
            }
        }
        if !is_timed {
            add((0, 0), reached.deadlock_loops()?)?;
        }
        let mut parts = Vec::new();
        for ((action, term), matrix) in matrices {
            let matrix = manager.hadamard(&reached.states, &matrix)?;
            parts.extend((matrix != manager.zero()).then_some(Part { action, term, matrix }));
        }
        Ok(parts)
    }
}
