//! Long-run averages: one for each part that a run can stay in, weighted by the chance of ending
//! there.

use markovfit_prism::{ModelType, StateSpace};

use super::equations::Equations;
use super::{Question, Total, chain};
use crate::components::{Components, EndComponents, NONE};
use crate::error::{Error, Result};
use crate::graph::{Backward, Graph};
use crate::{MOST_WORK, Optimise, Optimum, TOLERANCE, range};

/// The average of the choices' `rewards` per step, or per time unit in a CTMC, from each state.
pub(crate) fn long_run_average(
    space: &StateSpace,
    backward: &Backward,
    rewards: &[f64],
    optimum: Optimum,
) -> Result<Vec<f64>> {
    let mut values = vec![0.0; space.states()];
    let mut unknown = vec![true; space.states()];
    let mut places = vec![0; space.states()];
    let mut total =
        Total { space, optimum, unknown: &[], rewards: &[], merged: None, staying: &[] };
    let mut number = |members: &[u32]| {
        (0..).zip(members).for_each(|(place, &state)| places[state as usize] = place);
    };
    if space.model_type == ModelType::Mdp {
        let ends = EndComponents::new(backward, &unknown, vec![true; space.choices()]);
        let free = rewards.iter().map(|&reward| reward == 0.0).collect();
        let free = EndComponents::new(backward, &unknown, free).components;
        ends.components.iter().for_each(number);
        let average = |members: &[u32]| {
            let can_idle = members.iter().any(|&state| free.of[state as usize] != NONE);
            if optimum == Optimum::Minimum && can_idle {
                return Ok(0.0);
            }
            best_average(space, members, &places, &ends.inner, rewards, optimum)
        };
        let staying = ends.components.iter().map(average).collect::<Result<Vec<f64>>>()?;
        Total { unknown: &unknown, merged: Some(&ends), staying: &staying, ..total }
            .solve(&mut values)?;
        return Ok(values);
    }
    let (graph, states) = (Graph::of(space), space.states());
    let blocks = Components::strongly_connected(states, 0..states, |s| graph.successors(s));
    blocks.iter().for_each(&mut number);
    for (block, members) in (0..).zip(blocks.iter()) {
        let mut next = members.iter().flat_map(|&state| graph.successors(state as usize));
        if next.all(|&target| blocks.of[target as usize] == block) {
            let average = chain_average(space, members, &places, rewards)?;
            for &state in members {
                (values[state as usize], unknown[state as usize]) = (average, false);
            }
        }
    }
    total.unknown = &unknown;
    total.solve(&mut values)?;
    Ok(values)
}

fn chain_average(
    space: &StateSpace,
    members: &[u32],
    places: &[u32],
    rewards: &[f64],
) -> Result<f64> {
    let (least, greatest) = range(members.iter().map(|&state| rewards[state as usize]));
    if least == greatest {
        return Ok(least);
    }
    let mut block = Equations::new();
    let mut durations = Vec::with_capacity(members.len());
    for &state in members {
        let (targets, weights) = space.branches(state as usize);
        for (&target, &weight) in targets.iter().zip(weights).filter(|branch| *branch.0 != state) {
            block.add_branch(places[target as usize], weight);
        }
        durations.push(block.end_choice(0.0, Some(rewards[state as usize])).recip());
        block.end_state();
    }
    block.exits = durations;
    Ok(chain::solve(&block, Question::Average, TOLERANCE)?[0])
}

/// The optimal average in an end component, by relative value iteration: the least and the
/// greatest change in a step enclose it.
fn best_average(
    space: &StateSpace,
    members: &[u32],
    places: &[u32],
    inner: &[bool],
    rewards: &[f64],
    optimum: Optimum,
) -> Result<f64> {
    /// Taking only part of each step keeps periodic components from oscillating.
    const PACE: f64 = 0.75;
    let choices = |state: u32| space.choices_of(state as usize).filter(|&choice| inner[choice]);
    let all_choices = || members.iter().flat_map(|&state| choices(state));
    let (least, greatest) = range(all_choices().map(|choice| rewards[choice]));
    if least == greatest {
        return Ok(least);
    }
    let size: usize = all_choices().map(|choice| space.branches(choice).0.len() + 4).sum();
    let mut biases = vec![0.0; members.len()];
    let mut changes = biases.clone();
    for _ in 0..((MOST_WORK / 64.0) as usize / size).min(10_000_000) {
        let mut largest_term = 0.0f64;
        for ((&state, change), own) in members.iter().zip(&mut changes).zip(&biases) {
            *change = optimum.of(choices(state).map(|choice| {
                let (targets, weights) = space.branches(choice);
                targets.iter().zip(weights).fold(rewards[choice], |sum, (&target, weight)| {
                    let term = weight * (biases[places[target as usize] as usize] - own);
                    largest_term = largest_term.max(term.abs() * targets.len() as f64);
                    sum + term
                })
            }));
        }
        let (least, greatest) = range(changes.iter().copied());
        let rounding = 4.0 * f64::EPSILON * largest_term;
        if greatest - least + rounding <= TOLERANCE * least {
            return Ok(least.midpoint(greatest));
        } else if greatest - least <= rounding {
            break;
        }
        biases.iter_mut().zip(&changes).for_each(|(bias, change)| *bias += PACE * (change - least));
    }
    Err(Error::Unconverged { states: members.len() })
}
