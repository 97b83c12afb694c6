//! A template's states, found and expanded one at a time.

use super::{Template, Terms};
use crate::code::Code;
use crate::explicit::{Compiled, StateStore, Stepper, for_each_initial_state};
use crate::{ErrorKind, ModelType, Result};

/// How far from 1 a command's probabilities may sum at arbitrary values of the parameters.
pub(crate) const PROBE_TOLERANCE: f64 = 1e-9;
/// The most states and factors of a survey.
const SURVEYED: (usize, usize) = (10_000, 1000);
/// The most transitions of one state.
const MOST_BRANCHES: f64 = 1e7;

/// A transition whose weight is `coefficient` times a term.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The state that it leads to.
    pub target: u32,
    /// The number of its term.
    pub term: u32,
    /// The number of its action.
    pub action: u32,
    /// The part of its weight that the parameters leave alone.
    pub coefficient: f64,
}

/// The states met so far.
pub struct Listing<'t> {
    compiled: &'t Compiled<'t>,
    stepper: Stepper<'t>,
    store: StateStore,
    by_action: bool,
    /// The inputs of each update's atom, by group, command and update.
    inputs: Vec<Vec<Vec<Vec<Code>>>>,
    /// Each branch's factor, if it has one.
    factors: Vec<Option<u32>>,
    probes: Vec<f64>,
    state: Vec<i32>,
}

impl Template {
    /// The terms of the first states of a breadth-first search, if an atom reads the state. They
    /// keep an estimate valid in states that no trace reaches.
    pub fn surveyed_terms(&self) -> Result<Terms> {
        let mut terms = self.terms();
        self.with_listing(false, |mut listing| {
            let reads_state =
                listing.inputs.iter().flatten().flatten().any(|inputs| !inputs.is_empty());
            let (mut state, mut edges) = (0, Vec::new());
            // A fault ends the survey. It is an error only if a trace reaches it.
            let mut goes_on = reads_state && listing.initial(SURVEYED.0).is_ok();
            while goes_on
                && state < listing.store.len().min(SURVEYED.0)
                && terms.factor_count() < SURVEYED.1
            {
                edges.clear();
                goes_on = listing.expand(state as u32, &mut terms, &mut edges).is_ok()
                    && listing.store.len() < 100 * SURVEYED.0;
                state += 1;
            }
        })?;
        Ok(terms)
    }

    /// Calls `work` with a listing that has met no state yet. A discrete model takes all choices
    /// equally often or, `by_action`, all those with the same action.
    pub fn with_listing<T>(&self, by_action: bool, work: impl FnOnce(Listing) -> T) -> Result<T> {
        let compiled = &Compiled::new(&self.skeleton)?;
        let inputs = |update: &crate::program::Update| {
            update.atom.iter().flat_map(|atom| &atom.inputs).map(Code::new).collect()
        };
        let of_group = |group: &crate::program::Group| {
            group
                .commands
                .iter()
                .map(|command| command.updates.iter().map(inputs).collect())
                .collect()
        };
        Ok(work(Listing {
            compiled,
            stepper: Stepper::new(compiled),
            store: StateStore::new(compiled.packing.words()),
            by_action,
            inputs: self.skeleton.groups.iter().map(of_group).collect(),
            factors: Vec::new(),
            probes: Vec::new(),
            state: vec![0; self.skeleton.variables.len()],
        }))
    }
}

impl Listing<'_> {
    /// The number of the state with these values, which is the next free one if it is new.
    pub(crate) fn number(&mut self, state: &[i32]) -> u32 {
        let mut packed = vec![0; self.compiled.packing.words()];
        self.compiled.packing.pack(state, &mut packed);
        self.store.number(&packed)
    }

    /// The initial states. Fails with [`ErrorKind::TooLarge`] if there are more than `most`.
    pub fn initial(&mut self, most: usize) -> Result<Vec<u32>> {
        let (program, mut initial) = (self.compiled.program, Vec::new());
        for_each_initial_state(program, |state| {
            initial.push(self.number(state));
            let too_many = || {
                program
                    .source
                    .general("there are too many initial states to list")
                    .of_kind(ErrorKind::TooLarge)
            };
            if initial.len() > most { Err(too_many()) } else { Ok(()) }
        })?;
        Ok(initial)
    }

    pub(super) fn states(&self) -> usize {
        self.store.len()
    }

    /// The values of a state's variables.
    pub fn valuation(&mut self, state: u32) -> &[i32] {
        self.compiled.packing.unpack(self.store.state(state as usize), &mut self.state);
        &self.state
    }

    /// Appends a state's transitions. At a deadlock a discrete model stays where it is.
    pub fn expand(&mut self, state: u32, terms: &mut Terms, edges: &mut Vec<Edge>) -> Result<()> {
        self.valuation(state);
        self.stepper.enter(&self.state)?;
        let program = self.compiled.program;
        if self.stepper.branch_count() > MOST_BRANCHES {
            return Err(program
                .source
                .general("a state has too many transitions to list")
                .of_kind(ErrorKind::TooLarge));
        }
        self.find_factors(terms)?;
        let Self { stepper, store, factors, by_action, .. } = self;
        let is_timed = program.model_type == ModelType::Ctmc;
        if stepper.enabled.is_empty() && !is_timed {
            edges.push(Edge { target: state, term: 0, action: 0, coefficient: 1.0 });
        }
        let (mut branches, mut product, mut packed) = (Vec::new(), Vec::new(), Vec::new());
        for (action, parts) in &stepper.enabled {
            let rivals = stepper.enabled.iter().filter(|other| !*by_action || other.0 == *action);
            let choices = |parts: &std::ops::Range<usize>| {
                stepper.parts[parts.clone()].iter().map(|part| part.len() as f64).product::<f64>()
            };
            let share = if is_timed {
                1.0
            } else {
                1.0 / rivals.map(|other| choices(&other.1)).sum::<f64>()
            };
            branches.clear();
            branches.extend(parts.clone().map(|part| stepper.branches_of(part)));
            for combination in 0..branches.iter().map(|own| own.len()).product() {
                let (mut rest, mut coefficient): (usize, f64) = (combination, share);
                store.state(state as usize).clone_into(&mut packed);
                product.clear();
                for own in &branches {
                    let branch = own.start + rest % own.len();
                    rest /= own.len();
                    coefficient *= stepper.weights[branch];
                    product.extend(factors[branch]);
                    stepper.take(branch, &mut packed);
                }
                let (target, term) = (store.number(&packed), terms.product(&mut product));
                edges.push(Edge { target, term, action: *action as u32, coefficient });
            }
        }
        Ok(())
    }

    /// Also checks that each command's probabilities sum to 1.
    fn find_factors(&mut self, terms: &mut Terms) -> Result<()> {
        let program = self.compiled.program;
        self.factors.clear();
        for &[group, command, update] in &self.stepper.origins {
            // An input without a value lies in an arm that is not taken, or makes the factor invalid.
            let inputs = self.inputs[group][command][update]
                .iter()
                .map(|code| code.evaluate(&self.state, &[]).unwrap_or(f64::NAN));
            let atom = program.groups[group].commands[command].updates[update].atom.as_ref();
            self.factors.push(atom.map(|atom| terms.factor(atom.number, &Vec::from_iter(inputs))));
        }
        if program.model_type == ModelType::Ctmc {
            return Ok(());
        }
        self.probes.extend(
            (self.probes.len()..terms.factor_count()).map(|factor| terms.probe(factor as u32)),
        );
        for (_, branches) in &self.stepper.commands {
            let weight = |branch: usize| {
                self.stepper.weights[branch]
                    * self.factors[branch].map_or(1.0, |factor| self.probes[factor as usize])
            };
            let (total, size) = branches
                .clone()
                .map(weight)
                .fold((0.0, 0.0), |sums, weight| (sums.0 + weight, sums.1 + weight.abs()));
            if (total - 1.0).abs() > PROBE_TOLERANCE * size {
                let [group, command, _] = self.stepper.origins[branches.start];
                let cause = "the probabilities must sum to 1 whatever the constants are; write one as 1 minus the others";
                return Err(self.compiled.failure(group, command, &self.state, cause));
            }
        }
        Ok(())
    }
}
