//! Reading UMB.

use std::ops::Range;

use markovfit_prism::{ModelType, Rewards, StateSpace};
use serde::Deserialize;
use serde_json::Value;

use super::archive::Archive;
use super::index::{Annotation, Index, System, Type};
use super::*;
use crate::ModelPart;
use crate::Result;
use crate::error::quoted;
use crate::format::exchange::Checked;
use crate::format::exchange::assembly::{Assembly, as_distribution, expected_reward, set_reward};
use crate::format::exchange::record::Record;

pub(in crate::format) fn read(input: crate::format::input::Input) -> Result<StateSpace> {
    let archive = Archive::read(input)?;
    let in_index = |cause: String| archive.fault(INDEX, cause);
    let index: Index = serde_json::from_slice(archive.bytes(INDEX)?)
        .map_err(|error| in_index(error.to_string()))?;
    let system = &index.transition_system;
    let model_type = model_type(&index).map_err(in_index)?;
    // A state that is neither a target nor has an offset takes no room, but means nothing either.
    let room = [TARGETS, CHOICE_STARTS, BRANCH_STARTS]
        .map(|member| archive.bytes(member).map_or(0, <[u8]>::len));
    let mut assembly =
        Assembly::new(model_type, system.states, room.iter().sum()).map_err(in_index)?;
    let transitions = Transitions::read(&archive, system, model_type, &mut assembly)?;

    let initial = archive.set(INITIAL, system.states)?;
    if initial.len() != system.initial_states {
        let cause = format!("it has {} states, not {}", initial.len(), system.initial_states);
        return Err(archive.fault(INITIAL, cause));
    }
    *assembly.label("init") = initial;
    for (id, description) in &index.annotations.aps {
        let name = annotation(description).map_err(in_index)?.alias.unwrap_or_else(|| id.clone());
        let states = archive.set(&annotation_member("aps", id, "states"), system.states)?;
        assembly.label(&name).extend(states);
    }
    let rewards = index.annotations.rewards.iter().map(|(id, description)| {
        transitions.rewards(&archive, id, annotation(description).map_err(in_index)?)
    });
    let mut space = assembly.finish(rewards.collect::<Result<_>>()?).map_err(in_index)?;
    if let Some(record) = Record::parse(&index.model_data.comment).map_err(in_index)? {
        record.restore(&mut space).map_err(in_index)?;
    }
    Ok(space)
}

fn model_type(index: &Index) -> Checked<ModelType> {
    let system = &index.transition_system;
    if index.format_version != 1 {
        return Err(format!("it has version {}, and version 1 is read", index.format_version));
    }
    match (&system.time[..], system.players, system.observations) {
        ("discrete", 0, 0) => Ok(ModelType::Dtmc),
        ("stochastic", 0, 0) => Ok(ModelType::Ctmc),
        ("discrete", 1, 0) => Ok(ModelType::Mdp),
        (time, players, observations) => Err(format!(
            "a model with {} time, {players} players and {observations} observations is no DTMC, \
             CTMC or MDP",
            quoted(time)
        )),
    }
}

fn annotation(description: &Value) -> Checked<Annotation> {
    let annotation = Annotation::deserialize(description).map_err(|error| error.to_string())?;
    match annotation.probability_type {
        Some(_) => Err("random annotations are not supported".into()),
        None => Ok(annotation),
    }
}

/// The choices and branches as the file numbers them.
struct Transitions {
    states: usize,
    branch_starts: Vec<usize>,
    probabilities: Vec<f64>,
    /// Each choice's number in the state space, where deadlocks have gained choices.
    numbers: Vec<usize>,
}

impl Transitions {
    fn read(
        archive: &Archive,
        system: &System,
        model_type: ModelType,
        assembly: &mut Assembly,
    ) -> Result<Self> {
        let reals = |member, count, value_type: &Option<Type>| match value_type {
            Some(value_type) => archive.reals(member, count, value_type),
            None => Err(archive.fault(INDEX, format!("it gives no type for {member}"))),
        };
        let targets = archive.whole(TARGETS, system.branches, 8)?;
        let mut transitions = Self {
            states: system.states,
            branch_starts: archive.starts(BRANCH_STARTS, system.choices, system.branches)?,
            probabilities: reals(PROBABILITIES, system.branches, &system.branch_probability_type)?,
            numbers: Vec::new(),
        };
        let choice_starts = archive.starts(CHOICE_STARTS, system.states, system.choices)?;
        let actions = read_actions(archive, system)?;
        let is_ctmc = model_type == ModelType::Ctmc;
        let exit_rates = is_ctmc.then(|| reals(EXIT_RATES, system.states, &system.exit_rate_type));
        let exit_rates = exit_rates.transpose()?;
        let rates =
            archive.has(RATES).then(|| archive.reals(RATES, targets.len(), &Type::double()));
        let rates = rates.transpose()?.unwrap_or_default();

        let in_probabilities = |cause| archive.fault(PROBABILITIES, cause);
        for state in 0..system.states {
            for choice in choice_starts[state]..choice_starts[state + 1] {
                let branches = transitions.branches(choice);
                let mut weights = transitions.probabilities[branches.clone()].to_vec();
                if let Some(exit_rate) = exit_rates.as_ref().map(|rates| rates[state]) {
                    if !(exit_rate.is_finite() && exit_rate >= 0.0) {
                        return Err(archive.fault(EXIT_RATES, format!("{exit_rate} is no rate")));
                    }
                    let exact = rates.get(branches.clone()).unwrap_or_default();
                    to_rates(&mut weights, state, exit_rate, exact).map_err(in_probabilities)?;
                }
                for (&target, weight) in targets[branches].iter().zip(weights) {
                    assembly.state(target).map_err(|cause| archive.fault(TARGETS, cause))?;
                    assembly.branch(target, weight).map_err(in_probabilities)?;
                }
                let number = assembly.choice(state, actions.get(choice).unwrap_or(&""));
                transitions.numbers.push(number.map_err(in_probabilities)?);
            }
        }
        Ok(transitions)
    }

    fn branches(&self, choice: usize) -> Range<usize> {
        self.branch_starts[choice]..self.branch_starts[choice + 1]
    }

    fn rewards(&self, archive: &Archive, id: &str, annotation: Annotation) -> Result<Rewards> {
        // Storm files a structure without a name under "default".
        let name = annotation.alias.unwrap_or_else(|| if id == "default" { "" } else { id }.into());
        let mut rewards = Rewards { name, ..Rewards::default() };
        let mut by_choice = vec![0.0; self.numbers.len()];
        for entities in &annotation.applies_to {
            let member = annotation_member("rewards", id, entities);
            let values = |count| archive.reals(&member, count, &annotation.value_type);
            match &entities[..] {
                "states" => rewards.states = values(self.states)?,
                "choices" => {
                    let values = values(by_choice.len())?;
                    by_choice.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                }
                "branches" => {
                    let values = values(self.probabilities.len())?;
                    for (choice, sum) in by_choice.iter_mut().enumerate() {
                        let branch = |k: usize| (self.probabilities[k], values[k]);
                        *sum += expected_reward(self.branches(choice).map(branch));
                    }
                }
                _ => return Err(archive.fault(&member, "such rewards are not supported")),
            }
        }
        for (&number, value) in self.numbers.iter().zip(by_choice) {
            set_reward(&mut rewards.choices, number, value);
        }
        Ok(rewards)
    }
}

/// Turns jump probabilities into rates: the `exact` ones, if they give just these probabilities.
fn to_rates(weights: &mut [f64], state: usize, exit_rate: f64, exact: &[f64]) -> Checked {
    let is_exact = exact.iter().map(|rate| rate / exit_rate).eq(weights.iter().copied());
    if exit_rate > 0.0 {
        as_distribution(weights, ModelPart::Transitions(state))?;
    }
    if is_exact {
        weights.copy_from_slice(exact);
    } else {
        weights.iter_mut().for_each(|weight| *weight *= exit_rate);
    }
    Ok(())
}

/// The name of each choice's action, or nothing if the file names none.
fn read_actions<'a>(archive: &'a Archive, system: &System) -> Result<Vec<&'a str>> {
    if system.choice_actions == 0 || !archive.has(ACTION_NAME_STARTS) {
        return Ok(Vec::new());
    }
    let bytes = archive.bytes(ACTION_NAMES)?;
    let starts = archive.starts(ACTION_NAME_STARTS, system.choice_actions, bytes.len())?;
    let names = starts.windows(2).map(|ends| str::from_utf8(&bytes[ends[0]..ends[1]]));
    let names: Vec<_> = names
        .collect::<Result<_, _>>()
        .map_err(|_| archive.fault(ACTION_NAMES, "a name is not UTF-8"))?;
    if !archive.has(ACTIONS) {
        return Ok(vec![names[0]; system.choices]);
    }
    let name = |action: usize| {
        let unknown = || archive.fault(ACTIONS, format!("there is no action {action}"));
        names.get(action).copied().ok_or_else(unknown)
    };
    archive.whole(ACTIONS, system.choices, 4)?.into_iter().map(name).collect()
}
