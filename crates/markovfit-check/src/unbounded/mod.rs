//! Properties without a bound: equations, solved one strongly connected block at a time.

mod chain;
mod decision;
mod elimination;
mod equations;
mod long_run;
mod number;
mod policy;

use markovfit_prism::StateSpace;

use crate::components::{Components, EndComponents, NONE};
use crate::error::{Error, Result};
use crate::{MOST_WORK, Optimise, Optimum, TOLERANCE};
use equations::Equations;
pub(crate) use long_run::long_run_average;

/// Blocks of up to this many states are eliminated without trying to iterate.
const SMALL_BLOCK: usize = 64;
/// The time that elimination takes for an entry, in entries of a sweep.
const ELIMINATION_COST: usize = 2;

/// What is asked of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Question {
    /// What each state gains until it leaves.
    Total,
    /// The gain per unit of time in a block that is never left. Each choice's mean duration stands
    /// in place of its exit.
    Average,
}

/// The sweeps in each round of a race between two methods. Which one suits a block is hard to tell
/// beforehand, and doubling their turns costs only a small multiple of the better one's time.
fn rounds(block: &Equations) -> impl Iterator<Item = usize> {
    let most = (MOST_WORK / 16.0) as usize / block.size();
    std::iter::successors(Some(32), move |&sweeps| (sweeps < most).then_some(2 * sweeps))
}

/// What a run collects until it leaves a set of states, plus the value of where it leaves to.
pub(crate) struct Total<'a> {
    pub space: &'a StateSpace,
    pub optimum: Optimum,
    /// The states to solve for. Each can leave the set. With the end components merged, a
    /// scheduler that never does so must collect infinity and be minimising.
    pub unknown: &'a [bool],
    /// What each choice earns, per time unit in a CTMC. Empty for nothing.
    pub rewards: &'a [f64],
    /// Sets of unknown states between which a scheduler moves for free.
    pub merged: Option<&'a EndComponents>,
    /// What staying for ever is worth in each of those. Empty if that is not allowed.
    pub staying: &'a [f64],
}

impl Total<'_> {
    /// Fills in the unknown states' values, given the others'.
    pub fn solve(&self, values: &mut [f64]) -> Result<()> {
        // End components come first, under their own numbers.
        let components = self.merged.map(|merged| &merged.components);
        let mut numbers = components.map_or_else(|| vec![NONE; values.len()], |c| c.of.clone());
        let mut singles = Vec::new();
        for (state, number) in numbers.iter_mut().enumerate() {
            if self.unknown[state] && *number == NONE {
                *number = (components.map_or(0, Components::count) + singles.len()) as u32;
                singles.push(state as u32);
            }
        }
        let groups = components.into_iter().flat_map(Components::iter).chain(singles.chunks(1));
        let mut equations = Equations::new();
        for (number, group) in groups.enumerate() {
            for choice in group.iter().flat_map(|&state| self.space.choices_of(state as usize)) {
                let (mut exit, mut gain) = (0.0, self.rewards.get(choice).copied().unwrap_or(0.0));
                let mut finite = true;
                let (targets, weights) = self.space.branches(choice);
                for (&target, &weight) in targets.iter().zip(weights) {
                    match numbers[target as usize] {
                        NONE => {
                            exit += weight;
                            gain += weight * values[target as usize];
                            finite &= values[target as usize].is_finite();
                        }
                        target if target as usize == number => {}
                        target => equations.add_branch(target, weight),
                    }
                }
                equations.end_choice(exit, finite.then_some(gain));
            }
            if let Some(&worth) = self.staying.get(number) {
                equations.end_choice(1.0, Some(worth));
            }
            equations.end_state();
        }
        let solution = solve_by_blocks(&equations, self.optimum)?;
        for (value, number) in values.iter_mut().zip(numbers).filter(|entry| entry.1 != NONE) {
            *value = solution[number as usize];
        }
        Ok(())
    }
}

fn solve_by_blocks(equations: &Equations, optimum: Optimum) -> Result<Vec<f64>> {
    let (graph, states) = (equations.graph(), equations.states());
    let blocks = Components::strongly_connected(states, 0..states, |s| graph.successors(s));
    let tolerance = TOLERANCE / f64::from(most_cycles_in_a_row(equations, &blocks).max(1));
    let mut values = vec![0.0; states];
    let mut places = vec![0; states];
    for members in blocks.iter() {
        if let &[state] = members {
            let choices = graph.choices_of(state as usize);
            values[state as usize] = optimum.of(choices.map(|c| equations.worth(c, &values)));
            continue;
        }
        (0..).zip(members).for_each(|(place, &state)| places[state as usize] = place);
        let mut block = Equations::new();
        for &state in members {
            for choice in graph.choices_of(state as usize) {
                let (mut exit, mut gain) = (equations.exits[choice], equations.gains[choice]);
                for (target, weight) in equations.branches(choice) {
                    if blocks.of[target] == blocks.of[state as usize] {
                        block.add_branch(places[target], weight);
                    } else {
                        exit += weight;
                        gain += weight * values[target];
                    }
                }
                block.end_choice(exit, Some(gain));
            }
            block.end_state();
        }
        let solution = if block.gains.iter().all(|&gain| gain == 0.0) {
            continue;
        } else if block.gains.len() == block.states() {
            chain::solve(&block, Question::Total, tolerance)?
        } else {
            decision::solve(&block, optimum, tolerance)?
        };
        members.iter().zip(solution).for_each(|(&state, value)| values[state as usize] = value);
    }
    if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(Error::Overflow) }
}

/// The most blocks of several states that one path meets. Their errors add up.
fn most_cycles_in_a_row(equations: &Equations, blocks: &Components) -> u32 {
    if blocks.count() == equations.states() {
        return 0;
    }
    let mut depths = vec![0; blocks.count()];
    for (block, members) in blocks.iter().enumerate() {
        let next = members.iter().flat_map(|&state| equations.graph().successors(state as usize));
        let below = next.map(|&target| depths[blocks.of[target as usize] as usize]).max();
        depths[block] = below.unwrap_or(0) + u32::from(members.len() > 1);
    }
    depths.into_iter().max().unwrap_or(0)
}
