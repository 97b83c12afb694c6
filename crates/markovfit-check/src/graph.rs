//! What follows from a model's graph alone, without arithmetic.

use std::ops::Range;

use markovfit_prism::StateSpace;

use crate::Optimum;

/// States, their choices and the choices' targets, laid out as in a [`StateSpace`].
#[derive(Clone, Copy)]
pub(crate) struct Graph<'a> {
    pub choice_starts: &'a [usize],
    pub branch_starts: &'a [usize],
    pub targets: &'a [u32],
}

impl<'a> Graph<'a> {
    pub fn of(space: &'a StateSpace) -> Self {
        let StateSpace { choice_starts, branch_starts, targets, .. } = space;
        Self { choice_starts, branch_starts, targets }
    }

    pub fn states(self) -> usize {
        self.choice_starts.len() - 1
    }

    pub fn choices(self) -> usize {
        self.branch_starts.len() - 1
    }

    pub fn choices_of(self, state: usize) -> Range<usize> {
        self.choice_starts[state]..self.choice_starts[state + 1]
    }

    pub fn targets_of(self, choice: usize) -> &'a [u32] {
        &self.targets[self.branch_starts[choice]..self.branch_starts[choice + 1]]
    }

    /// The targets of all of a state's choices.
    pub fn successors(self, state: usize) -> &'a [u32] {
        let choices = self.choices_of(state);
        &self.targets[self.branch_starts[choices.start]..self.branch_starts[choices.end]]
    }
}

pub(crate) fn complement(set: &[bool]) -> Vec<bool> {
    set.iter().map(|member| !member).collect()
}

pub(crate) fn difference(set: &[bool], without: &[bool]) -> Vec<bool> {
    set.iter().zip(without).map(|(member, removed)| member & !removed).collect()
}

pub(crate) fn members(set: &[bool]) -> Vec<u32> {
    (0..).zip(set).filter_map(|(state, &member)| member.then_some(state)).collect()
}

/// A graph with its edges reversed.
pub(crate) struct Backward<'a> {
    pub graph: Graph<'a>,
    starts: Vec<usize>,
    /// The state and choice of each branch, grouped by target.
    sources: Vec<(u32, u32)>,
}

impl<'a> Backward<'a> {
    pub fn new(graph: Graph<'a>) -> Self {
        let mut starts = vec![0; graph.states() + 1];
        graph.targets.iter().for_each(|&target| starts[target as usize] += 1);
        (0..graph.states()).for_each(|state| starts[state + 1] += starts[state]);
        let mut sources = vec![(0, 0); graph.targets.len()];
        for state in 0..graph.states() {
            for choice in graph.choices_of(state) {
                for &target in graph.targets_of(choice) {
                    starts[target as usize] -= 1;
                    sources[starts[target as usize]] = (state as u32, choice as u32);
                }
            }
        }
        Self { graph, starts, sources }
    }

    /// Grows a set backwards. `joins` is asked about each state outside it, with a choice that
    /// leads into it.
    pub fn grow(
        &self,
        mut set: Vec<bool>,
        mut joins: impl FnMut(usize, usize) -> bool,
    ) -> Vec<bool> {
        let mut queue = members(&set);
        let mut done = 0;
        while let Some(&target) = queue.get(done) {
            done += 1;
            let place = self.starts[target as usize]..self.starts[target as usize + 1];
            for &(state, choice) in &self.sources[place] {
                if !set[state as usize] && joins(state as usize, choice as usize) {
                    set[state as usize] = true;
                    queue.push(state);
                }
            }
        }
        set
    }

    /// Adds to `set` the states of `through` whose `usable` choices all risk entering it. Such
    /// choices cease to be usable.
    pub fn grow_unavoidably(
        &self,
        set: Vec<bool>,
        through: &[bool],
        usable: &mut [bool],
    ) -> Vec<bool> {
        self.grow(set, |state, choice| {
            std::mem::take(&mut usable[choice])
                && through[state]
                && !usable[self.graph.choices_of(state)].contains(&true)
        })
    }

    /// The states with a path through `stay` to `goal`.
    pub fn reaching(&self, stay: &[bool], goal: Vec<bool>) -> Vec<bool> {
        self.grow(goal, |state, _| stay[state])
    }

    /// Where the optimal probability of `stay U goal` is above 0, and where it is 1.
    pub fn possible_and_certain(
        &self,
        stay: &[bool],
        goal: &[bool],
        optimum: Optimum,
    ) -> (Vec<bool>, Vec<bool>) {
        let on_the_way = difference(stay, goal);
        let has_choice = self.graph.choices() > self.graph.states();
        let mut usable = vec![true; self.graph.choices()];
        let possible = if has_choice && optimum == Optimum::Minimum {
            self.grow_unavoidably(goal.to_vec(), stay, &mut usable)
        } else {
            self.reaching(stay, goal.to_vec())
        };
        let mut risky = complement(&possible);
        if !has_choice || optimum == Optimum::Minimum {
            return (possible, complement(&self.reaching(&on_the_way, risky)));
        }
        loop {
            let safe = complement(&self.grow_unavoidably(risky, &on_the_way, &mut usable));
            let certain = self.grow(goal.to_vec(), |state, choice| safe[state] && usable[choice]);
            if certain == safe {
                return (possible, certain);
            }
            risky = complement(&certain);
        }
    }
}
