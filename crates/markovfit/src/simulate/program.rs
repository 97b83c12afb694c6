//! Paths through a PRISM program.

use markovfit_prism::{Observable, Program, Simulator, Type, Walk};
use rand::RngExt;

use super::{Jump, Process, Simulation};
use crate::random::{self, Rng};
use crate::state_space::{JoinedLabels, action_name};
use crate::{Columns, Error, Result};

pub(super) struct ProgramProcess<'s> {
    program: &'s Program,
    walk: Walk<'s>,
    starts: Vec<Vec<i32>>,
    observables: Vec<Observable>,
    exact_entry: Option<Observable>,
    declared: Vec<&'s str>,
    joined: JoinedLabels,
    own: Vec<u32>,
}

impl<'s> ProgramProcess<'s> {
    pub fn new(
        program: &'s Program,
        simulator: &'s Simulator,
        simulation: &Simulation,
    ) -> Result<Self> {
        let exact_entry =
            simulation.exact_entry.as_deref().map(|name| program.observable(name)).transpose()?;
        if let Some(entry) = exact_entry.as_ref().filter(|entry| entry.ty != Type::Bool) {
            return Err(Error::Request(format!(
                "{} is a number, not a set of states to enter",
                entry.name
            )));
        }
        let mut rng = random::stream(simulation.seed, u64::MAX);
        Ok(Self {
            program,
            walk: simulator.walk(),
            starts: simulator.initial_states(simulation.count, || rng.random())?,
            observables: simulation
                .observe
                .iter()
                .map(|name| program.observable(name))
                .collect::<Result<_, _>>()?,
            exact_entry,
            declared: program.label_names().collect(),
            joined: JoinedLabels::default(),
            own: Vec::new(),
        })
    }
}

impl Process for ProgramProcess<'_> {
    fn restart(&mut self, trace: usize, _: &mut Rng) {
        self.walk.restart(&self.starts[trace % self.starts.len()]);
    }

    fn step(&mut self, rng: &mut Rng) -> Result<Option<Jump>> {
        Ok(self
            .walk
            .step(rng)?
            .map(|step| Jump { action: step.action as u32, exit_rate: step.exit_rate }))
    }

    fn observe(&mut self, columns: &mut Columns, _: &mut Rng) -> Result<()> {
        for observable in &self.observables {
            columns.values.push(self.walk.observe(observable)?);
        }
        if self.observables.is_empty() {
            self.walk.labels(&mut self.own)?;
            columns
                .labels
                .rows
                .push(self.joined.number(&self.declared, &self.own, || self.walk.is_initial())?);
        }
        Ok(())
    }

    fn is_in_exact_entry(&mut self) -> Result<bool> {
        Ok(self.exact_entry.as_ref().map(|entry| self.walk.observe(entry)).transpose()?
            == Some(1.0))
    }

    fn name(&self, columns: &mut Columns) {
        columns.labels.numbering = self.joined.numbering.clone();
        columns.actions.numbering =
            self.program.actions().iter().map(|name| action_name(name)).collect();
        columns.observed = self
            .observables
            .iter()
            .map(|observable| (observable.name.clone(), observable.ty))
            .collect();
    }
}
