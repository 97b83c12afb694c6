//! Commands as relations between states.

use std::cell::RefCell;
use std::collections::BTreeMap;

use markovfit_dd::{Exact, Full, Zero};

use super::encoding::{Encoding, Function};
use crate::program::{Command, Update};
use crate::{Program, Terms};

/// Weights, by the factors of a template that they are multiplied by.
type Weights = BTreeMap<Vec<u32>, Function>;

/// Some choices of a model, as functions over the row bits and the written variables' column bits.
pub(super) struct Moves {
    pub action: usize,
    /// Whether each variable is written. The others keep their values.
    pub written: Vec<bool>,
    /// The number of choices in each state.
    pub choices: Function,
    /// The number of choices that lead from each state to each other.
    pub links: Function,
    /// The sum of the choices' probabilities or rates. Empty unless it was asked for.
    pub weights: Weights,
    /// The states in which a guard has no value.
    guard_faults: Function,
    /// The states in which a choice has an invalid update.
    update_faults: Function,
}

impl Moves {
    /// The states in which the explicit builder would report an error.
    pub fn faults(&self, encoding: &Encoding) -> Result<Function, Full> {
        encoding.or(&self.guard_faults, &self.update_faults)
    }
}

pub(super) struct Translator<'a> {
    pub program: &'a Program,
    pub encoding: &'a Encoding<'a>,
    pub with_weights: bool,
    /// Numbers the factors, if the program is a template's skeleton.
    pub terms: Option<&'a RefCell<Terms>>,
}

impl Translator<'_> {
    /// All choices of the program. Commands that need no partner are grouped by the variables that
    /// they write, which keeps each relation as local as it can be.
    pub fn all_moves(&self) -> Result<Vec<Moves>, Full> {
        let mut all = Vec::new();
        for synchronisation in &self.program.synchronisations {
            let commands_of = |group: usize| Vec::from_iter(&self.program.groups[group].commands);
            if let [group] = synchronisation.groups[..] {
                let mut commands = commands_of(group);
                commands.sort_by_cached_key(|command| self.written(&[command]));
                for alike in commands.chunk_by(|a, b| self.written(&[a]) == self.written(&[b])) {
                    all.push(self.alternatives(synchronisation.action, alike)?);
                }
            } else {
                let mut parts =
                    synchronisation.groups.iter().rev().map(|&group| {
                        self.alternatives(synchronisation.action, &commands_of(group))
                    });
                let last = parts.next().expect("a synchronisation has a group")?;
                all.push(parts.try_fold(last, |later, earlier| self.together(earlier?, later))?);
            }
        }
        Ok(all)
    }

    fn written(&self, commands: &[&Command]) -> Vec<bool> {
        let mut written = vec![false; self.program.variables.len()];
        let updates = commands.iter().flat_map(|command| &command.updates);
        updates
            .flat_map(|update| &update.assignments)
            .for_each(|assignment| written[assignment.0] = true);
        written
    }

    /// The choices of commands of which one is taken.
    fn alternatives(&self, action: usize, commands: &[&Command]) -> Result<Moves, Full> {
        let (encoding, manager) = (self.encoding, &self.encoding.manager);
        let [choices, links, guard_faults, update_faults] = [(); 4].map(|()| manager.zero());
        let mut moves = Moves {
            action,
            written: self.written(commands),
            choices,
            links,
            weights: Weights::new(),
            guard_faults,
            update_faults,
        };
        for command in commands {
            let guard = encoding.evaluate(&command.guard)?;
            moves.guard_faults = encoding.or(&moves.guard_faults, &guard.faults)?;
            if guard.value == manager.zero() {
                continue;
            }
            let [mut links, mut total, mut faults] = [(); 3].map(|()| manager.zero());
            for update in &command.updates {
                let weight = encoding.evaluate(&update.weight)?;
                let taken = encoding.test(&weight.value, |weight| weight != 0.0)?;
                let (pairs, invalid) = self.update(update, &moves.written)?;
                let improper = encoding
                    .test(&weight.value, |weight| !(weight >= 0.0 && weight.is_finite()))?;
                for more in [weight.faults, improper, encoding.and(&taken, &invalid)?] {
                    faults = encoding.or(&faults, &more)?;
                }
                total = manager.add(&total, &weight.value)?;
                links = encoding.or(&links, &encoding.and(&taken, &pairs)?)?;
                if self.with_weights {
                    let weighed = manager.hadamard(&weight.value, &pairs)?;
                    for (factors, states) in self.factors(update, &guard.value)? {
                        self.add(&mut moves.weights, factors, &encoding.and(&states, &weighed)?)?;
                    }
                }
            }
            let wrong_total = encoding.test(&total, |total| self.program.is_wrong_sum(total))?;
            let guarded = |function: &Function| encoding.and(&guard.value, function);
            moves.update_faults = encoding
                .or(&moves.update_faults, &guarded(&encoding.or(&faults, &wrong_total)?)?)?;
            moves.choices = manager.add(&moves.choices, &guard.value)?;
            moves.links = manager.add(&moves.links, &guarded(&links)?)?;
        }
        Ok(moves)
    }

    fn add(
        &self,
        weights: &mut Weights,
        mut factors: Vec<u32>,
        more: &Function,
    ) -> Result<(), Full> {
        factors.sort_unstable();
        let sum = weights.entry(factors).or_insert_with(|| self.encoding.manager.zero());
        self.encoding.manager.add(sum, more).map(|total| *sum = total)
    }

    /// Splits the states of a guard by the update's factor in them.
    fn factors(
        &self,
        update: &Update,
        guard: &Function,
    ) -> Result<Vec<(Vec<u32>, Function)>, Full> {
        let Some((atom, terms)) = update.atom.as_ref().zip(self.terms) else {
            return Ok(vec![(Vec::new(), guard.clone())]);
        };
        let (encoding, mut cases) = (self.encoding, vec![(Vec::new(), guard.clone())]);
        for input in &atom.inputs {
            let input = encoding.evaluate(input)?.value;
            for (known, mut rest) in std::mem::take(&mut cases) {
                while rest != encoding.manager.zero() {
                    let Exact(value) = encoding
                        .manager
                        .value_at(&input, &encoding.manager.member(&rest, |_| false));
                    let is_same = |own: Exact, other: Exact| {
                        Exact(own.0 * f64::from(other.0.total_cmp(&value).is_eq()))
                    };
                    let same = encoding.manager.zip(&rest, &input, Zero::Ordinary, is_same)?;
                    rest = encoding.and(&rest, &encoding.not(&same)?)?;
                    cases.push(([&known[..], &[value]].concat(), same));
                }
            }
        }
        Ok(cases
            .into_iter()
            .map(|(inputs, states)| (vec![terms.borrow_mut().factor(atom.number, &inputs)], states))
            .collect())
    }

    /// The pairs of states that an update links, and the states in which it is invalid.
    fn update(&self, update: &Update, written: &[bool]) -> Result<(Function, Function), Full> {
        let encoding = self.encoding;
        let is_assigned =
            |variable| update.assignments.iter().any(|assignment| assignment.0 == variable);
        let mut pairs = encoding.keeping(|variable| written[variable] && !is_assigned(variable))?;
        let mut invalid = encoding.manager.zero();
        for (variable, expr) in &update.assignments {
            let value = encoding.evaluate(expr)?;
            let (assigned, fits) = encoding.assignment(*variable, &value.value)?;
            pairs = encoding.and(&pairs, &assigned)?;
            invalid = encoding.or(&invalid, &encoding.or(&value.faults, &encoding.not(&fits)?)?)?;
        }
        Ok((pairs, invalid))
    }

    /// The choices that pair one of each. The later guards count only where an earlier one holds.
    fn together(&self, earlier: Moves, later: Moves) -> Result<Moves, Full> {
        let encoding = self.encoding;
        let where_enabled = |moves: &Moves, set: &Function| {
            encoding.and(&encoding.test(&moves.choices, |count| count > 0.0)?, set)
        };
        let mut weights = Weights::new();
        for (first, own) in &earlier.weights {
            for (second, other) in &later.weights {
                self.add(
                    &mut weights,
                    [&first[..], second].concat(),
                    &encoding.manager.hadamard(own, other)?,
                )?;
            }
        }
        Ok(Moves {
            action: earlier.action,
            written: earlier.written.iter().zip(&later.written).map(|(a, b)| a | b).collect(),
            choices: encoding.manager.hadamard(&earlier.choices, &later.choices)?,
            links: encoding.manager.hadamard(&earlier.links, &later.links)?,
            weights,
            guard_faults: encoding
                .or(&earlier.guard_faults, &where_enabled(&earlier, &later.guard_faults)?)?,
            update_faults: encoding.or(
                &where_enabled(&earlier, &later.update_faults)?,
                &where_enabled(&later, &earlier.update_faults)?,
            )?,
        })
    }
}
