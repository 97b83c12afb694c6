//! What can happen next in a state.

use std::ops::Range;

use super::Packing;
use super::guards::Guards;
use crate::code::Code;
use crate::{Error, ModelType, Program, Result};

/// How far from 1 a command's probabilities may sum, as in PRISM.
const SUM_TOLERANCE: f64 = 1e-12;

impl Program {
    /// Whether a command's weights may not have this sum.
    pub(crate) fn is_wrong_sum(&self, total: f64) -> bool {
        if self.model_type == ModelType::Ctmc || self.is_skeleton {
            total == 0.0
        } else {
            (total - 1.0).abs() > SUM_TOLERANCE
        }
    }
}

struct Update {
    weight: Code,
    assignments: Vec<(usize, Code)>,
}

/// A program's commands, compiled.
pub(crate) struct Compiled<'p> {
    pub program: &'p Program,
    pub packing: Packing,
    guards: Vec<Guards>,
    /// By group and command.
    updates: Vec<Vec<Vec<Update>>>,
}

impl<'p> Compiled<'p> {
    pub fn new(program: &'p Program) -> Result<Self> {
        program.require_values()?;
        let update = |update: &crate::program::Update| Update {
            weight: Code::new(&update.weight),
            assignments: update
                .assignments
                .iter()
                .map(|(variable, value)| (*variable, Code::new(value)))
                .collect(),
        };
        let groups = program.groups.iter().map(|group| &group.commands);
        Ok(Self {
            program,
            packing: Packing::new(&program.variables),
            guards: groups
                .clone()
                .map(|commands| Guards::new(commands.iter().map(|c| &c.guard), &program.variables))
                .collect(),
            updates: groups
                .map(|commands| {
                    commands.iter().map(|c| c.updates.iter().map(update).collect()).collect()
                })
                .collect(),
        })
    }

    #[cold]
    pub fn failure(
        &self,
        group: usize,
        command: usize,
        state: &[i32],
        cause: impl std::fmt::Display,
    ) -> Error {
        let group = &self.program.groups[group];
        let cause = format!("in this command of module {}, {cause}", group.module);
        self.program.fault_in_state(group.commands[command].at, state, cause)
    }
}

/// The enabled commands of one state, not yet combined into choices. Four lists nest: an enabled
/// synchronisation has parts, one for each group; a part has commands; a command has branches.
pub(crate) struct Stepper<'c> {
    compiled: &'c Compiled<'c>,
    /// The action and the parts of each enabled synchronisation.
    pub enabled: Vec<(usize, Range<usize>)>,
    pub parts: Vec<Range<usize>>,
    /// Each command's number in its group, and its branches.
    pub commands: Vec<(usize, Range<usize>)>,
    pub weights: Vec<f64>,
    /// In a template's skeleton, each branch's group, command and update.
    pub origins: Vec<[usize; 3]>,
    /// For each branch, the bits of the packed state that it flips. Modules flip different bits.
    flips: Vec<u64>,
    picks: Vec<usize>,
    choice: (Vec<f64>, Vec<u64>),
}

impl<'c> Stepper<'c> {
    pub fn new(compiled: &'c Compiled) -> Self {
        let (enabled, parts, commands, weights, origins, flips, picks, choice) = Default::default();
        Self { compiled, enabled, parts, commands, weights, origins, flips, picks, choice }
    }

    /// Finds the enabled commands of a state, and checks and evaluates their updates.
    pub fn enter(&mut self, state: &[i32]) -> Result<()> {
        let compiled = self.compiled;
        self.enabled.clear();
        self.parts.clear();
        self.commands.clear();
        self.weights.clear();
        self.origins.clear();
        self.flips.clear();
        'next: for synchronisation in &compiled.program.synchronisations {
            let (first_part, first_command) = (self.parts.len(), self.commands.len());
            for &group in &synchronisation.groups {
                let start = self.commands.len();
                for command in compiled.guards[group].holding(state) {
                    let command = command.map_err(|(command, fault)| {
                        compiled.failure(group, command, state, fault)
                    })?;
                    self.commands.push((command, 0..0));
                }
                if self.commands.len() == start {
                    self.parts.truncate(first_part);
                    self.commands.truncate(first_command);
                    continue 'next;
                }
                self.parts.push(start..self.commands.len());
            }
            for (part, &group) in (first_part..).zip(&synchronisation.groups) {
                for place in self.parts[part].clone() {
                    self.commands[place].1 =
                        self.add_branches(group, self.commands[place].0, state)?;
                }
            }
            self.enabled.push((synchronisation.action, first_part..self.parts.len()));
        }
        Ok(())
    }

    #[inline]
    fn add_branches(
        &mut self,
        group: usize,
        command: usize,
        state: &[i32],
    ) -> Result<Range<usize>> {
        let compiled @ Compiled { program, packing, .. } = self.compiled;
        let failure = |cause: String| compiled.failure(group, command, state, cause);
        let evaluate =
            |code: &Code| code.evaluate(state, &[]).map_err(|fault| failure(fault.to_string()));
        let (first, mut total) = (self.weights.len(), 0.0);
        for (place, update) in compiled.updates[group][command].iter().enumerate() {
            let weight = evaluate(&update.weight)?;
            if weight == 0.0 {
                continue;
            }
            if !(weight > 0.0 && weight.is_finite()) {
                let problem = if weight < 0.0 {
                    format!("negative ({weight})")
                } else {
                    "not a finite number".into()
                };
                return Err(failure(format!("a probability or rate is {problem}")));
            }
            total += weight;
            self.weights.push(weight);
            if program.is_skeleton {
                self.origins.push([group, command, place]);
            }
            let start = self.flips.len();
            self.flips.extend(std::iter::repeat_n(0, packing.words()));
            for (number, code) in &update.assignments {
                let (value, variable) = (evaluate(code)? as i32, &program.variables[*number]);
                if !(variable.low..=variable.high).contains(&value) {
                    let crate::Variable { name, low, high, .. } = variable;
                    return Err(failure(format!(
                        "{name} would become {value}, outside its range [{low}..{high}]"
                    )));
                }
                packing.flip(&mut self.flips[start..], *number, state[*number], value);
            }
        }
        match program.model_type {
            _ if !program.is_wrong_sum(total) => Ok(first..self.weights.len()),
            ModelType::Ctmc => Err(failure("the rates sum to 0".into())),
            _ => Err(failure(format!("the probabilities sum to {total}, not to 1"))),
        }
    }

    /// The branches of all commands of a part.
    pub fn branches_of(&self, part: usize) -> Range<usize> {
        let commands = &self.commands[self.parts[part].clone()];
        commands[0].1.start..commands[commands.len() - 1].1.end
    }

    /// The number of branches in all choices, which can be exponential in the number of modules.
    pub fn branch_count(&self) -> f64 {
        let of_parts = |parts: &Range<usize>| {
            parts.clone().map(|part| self.branches_of(part).len() as f64).product::<f64>()
        };
        self.enabled.iter().map(|(_, parts)| of_parts(parts)).sum()
    }

    /// Takes a branch in a packed state.
    #[inline]
    pub fn take(&self, branch: usize, packed: &mut [u64]) {
        let flips = &self.flips[branch * packed.len()..];
        packed.iter_mut().zip(flips).for_each(|(word, flip)| *word ^= flip);
    }

    /// Calls `visit` with the action, the weights and the packed targets of each choice.
    #[inline]
    pub fn for_each_choice(
        &mut self,
        packed: &[u64],
        mut visit: impl FnMut(usize, &[f64], &[u64]),
    ) {
        let (mut picks, (mut weights, mut targets)) =
            (std::mem::take(&mut self.picks), std::mem::take(&mut self.choice));
        for (action, parts) in &self.enabled {
            let parts = &self.parts[parts.clone()];
            picks.clear();
            picks.extend(parts.iter().map(|commands| commands.start));
            loop {
                self.combine(&picks, packed, &mut weights, &mut targets);
                visit(*action, &weights, &targets);
                let Some(part) = (0..parts.len()).rfind(|&part| picks[part] + 1 < parts[part].end)
                else {
                    break;
                };
                picks[part] += 1;
                (part + 1..parts.len()).for_each(|later| picks[later] = parts[later].start);
            }
        }
        (self.picks, self.choice) = (picks, (weights, targets));
    }

    /// Lists every way to take one branch of each of the commands.
    #[inline]
    fn combine(
        &self,
        commands: &[usize],
        packed: &[u64],
        weights: &mut Vec<f64>,
        targets: &mut Vec<u64>,
    ) {
        let words = packed.len();
        weights.clear();
        targets.clear();
        weights.push(1.0);
        targets.extend(packed.iter().copied());
        for &command in commands {
            let (branches, count) = (self.commands[command].1.clone(), weights.len());
            for _ in 1..branches.len() {
                weights.extend_from_within(..count);
                targets.extend_from_within(..count * words);
            }
            for (copy, branch) in branches.enumerate() {
                for k in copy * count..(copy + 1) * count {
                    weights[k] *= self.weights[branch];
                    self.take(branch, &mut targets[k * words..][..words]);
                }
            }
        }
    }
}
