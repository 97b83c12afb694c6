//! State elimination without subtraction, after Grassmann, Taksar and Heyman.
//!
//! A state's chance of moving on is always the sum of its ways out, never one minus its loop. So
//! no digits cancel, and the relative error does not depend on how stiff the chain is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Question;
use super::equations::Equations;
use super::number::Number;
use crate::components::NONE;

/// Elimination is abandoned when fill-in reaches this many entries, about 1.5 GB.
const MOST_FILL: usize = 40_000_000;

struct Row<N> {
    branches: Vec<(u32, N)>,
    exit: N,
    gain: N,
}

/// How far an elimination got.
pub(super) enum Progress<N> {
    Solved(Vec<N>),
    /// The budget is spent. The run can be resumed.
    Paused,
    /// The fill-in is too large to store.
    TooDense,
    /// Some states never leave, so the equations have no single solution.
    Trapped,
}

pub(super) struct Elimination<N> {
    question: Question,
    zero: N,
    rows: Vec<Row<N>>,
    /// The states that lead to each state, among them some that are already eliminated.
    sources: Vec<Vec<u32>>,
    source_counts: Vec<u32>,
    eliminated: Vec<bool>,
    order: Vec<u32>,
    /// States by their cost when they were queued. Each has an entry at or below its true cost.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    queued_costs: Vec<u64>,
    /// Where each state is among the pivot's branches.
    places: Vec<u32>,
    fill: usize,
}

impl<N: Number> Elimination<N> {
    /// Prepares to solve the chain in which each state takes the given choice for the given gain.
    pub fn new(
        equations: &Equations,
        choices: impl Iterator<Item = (usize, N)>,
        question: Question,
        bits: usize,
    ) -> Self {
        let states = equations.states();
        let mut sources = vec![Vec::new(); states];
        let mut places = vec![NONE; states];
        let mut rows = Vec::with_capacity(states);
        for (state, (choice, gain)) in (0..).zip(choices) {
            let mut branches: Vec<(u32, N)> = Vec::new();
            for (target, weight) in equations.branches(choice) {
                let weight = N::new(weight, bits);
                // Merging an end component can give a choice the same target twice.
                if let Some(earlier) = branches.get_mut(places[target] as usize) {
                    earlier.1 = earlier.1.plus(&weight);
                } else {
                    places[target] = branches.len() as u32;
                    sources[target].push(state);
                    branches.push((target as u32, weight));
                }
            }
            branches.iter().for_each(|branch| places[branch.0 as usize] = NONE);
            rows.push(Row { branches, exit: N::new(equations.exits[choice], bits), gain });
        }
        let mut elimination = Self {
            question,
            zero: N::new(0.0, bits),
            rows,
            source_counts: sources.iter().map(|sources| sources.len() as u32).collect(),
            sources,
            eliminated: vec![false; states],
            order: Vec::with_capacity(states),
            queue: BinaryHeap::with_capacity(states),
            queued_costs: vec![u64::MAX; states],
            places,
            fill: 0,
        };
        (0..states).for_each(|state| elimination.enqueue_if_cheaper(state));
        elimination
    }

    /// Markowitz's bound on the fill-in that eliminating a state would cause.
    fn cost(&self, state: usize) -> u64 {
        u64::from(self.source_counts[state]) * self.rows[state].branches.len() as u64
    }

    fn enqueue_if_cheaper(&mut self, state: usize) {
        let cost = self.cost(state);
        if cost < self.queued_costs[state] {
            self.queued_costs[state] = cost;
            self.queue.push(Reverse((cost, state as u32)));
        }
    }

    /// Eliminates states, cheapest first, and takes the entries that it touches off `budget`.
    pub fn run(&mut self, budget: &mut usize) -> Progress<N> {
        while self.order.len() < self.rows.len() {
            if self.fill > MOST_FILL {
                return Progress::TooDense;
            } else if *budget == 0 {
                return Progress::Paused;
            }
            let Reverse((cost, state)) = self.queue.pop().expect("every state left is queued");
            let state = state as usize;
            if self.eliminated[state] || cost != self.queued_costs[state] {
                continue;
            } else if cost < self.cost(state) {
                self.queued_costs[state] = u64::MAX;
                self.enqueue_if_cheaper(state);
                continue;
            }
            let Row { branches, exit, gain } = &mut self.rows[state];
            let leaving = match self.question {
                Question::Average if branches.is_empty() => {
                    return Progress::Solved(vec![gain.over(exit)]);
                }
                Question::Average => self.zero.clone(),
                Question::Total => exit.clone(),
            };
            let total = branches.iter().fold(leaving, |sum, branch| sum.plus(&branch.1));
            if total.is_zero() {
                return Progress::Trapped;
            }
            let numbers = branches.iter_mut().map(|branch| &mut branch.1).chain([exit, gain]);
            numbers.for_each(|number| *number = number.over(&total));
            *budget = budget.saturating_sub(self.bypass(state));
        }
        Progress::Solved(self.substitute_back())
    }

    /// Redirects the branches into `pivot` to where it leads. Gives the work done.
    fn bypass(&mut self, pivot: usize) -> usize {
        /// The bookkeeping for one row, in entries.
        const OVERHEAD: usize = 16;
        self.eliminated[pivot] = true;
        self.order.push(pivot as u32);
        let onward = std::mem::take(&mut self.rows[pivot].branches);
        let (exit, gain) = (self.rows[pivot].exit.clone(), self.rows[pivot].gain.clone());
        (0..).zip(&onward).for_each(|(place, branch)| self.places[branch.0 as usize] = place);
        let mut last_merged_into = vec![NONE; onward.len()];
        let mut work = OVERHEAD;
        for source in std::mem::take(&mut self.sources[pivot]) {
            if self.eliminated[source as usize] {
                continue;
            }
            let row = &mut self.rows[source as usize];
            work += OVERHEAD + row.branches.len() + onward.len();
            let place = row.branches.iter().position(|branch| branch.0 as usize == pivot);
            let share = row.branches.swap_remove(place.expect("it is a source")).1;
            row.exit = row.exit.plus(&share.times(&exit));
            row.gain = row.gain.plus(&share.times(&gain));
            for (target, weight) in &mut row.branches {
                let place = self.places[*target as usize] as usize;
                if let Some(branch) = onward.get(place) {
                    *weight = weight.plus(&share.times(&branch.1));
                    last_merged_into[place] = source;
                }
            }
            for ((target, weight), &merged_into) in onward.iter().zip(&last_merged_into) {
                if merged_into != source && *target != source {
                    row.branches.push((*target, share.times(weight)));
                    self.sources[*target as usize].push(source);
                    self.source_counts[*target as usize] += 1;
                    self.fill += 1;
                }
            }
            self.enqueue_if_cheaper(source as usize);
        }
        for &(target, _) in &onward {
            self.places[target as usize] = NONE;
            self.source_counts[target as usize] -= 1;
            self.enqueue_if_cheaper(target as usize);
        }
        self.rows[pivot].branches = onward;
        work
    }

    fn substitute_back(&self) -> Vec<N> {
        let mut values = vec![self.zero.clone(); self.rows.len()];
        for &state in self.order.iter().rev() {
            let row = &self.rows[state as usize];
            values[state as usize] = row.branches.iter().fold(row.gain.clone(), |sum, branch| {
                sum.plus(&branch.1.times(&values[branch.0 as usize]))
            });
        }
        values
    }
}
