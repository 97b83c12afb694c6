//! Strongly connected components and end components.

use crate::graph::{Backward, complement};

/// Stands for no state or component.
pub(crate) const NONE: u32 = u32::MAX;

/// Disjoint sets of states.
pub(crate) struct Components {
    /// Each state's component, or [`NONE`].
    pub of: Vec<u32>,
    starts: Vec<usize>,
    states: Vec<u32>,
}

impl Components {
    /// The strongly connected components that can be reached from `roots`, each after all that it
    /// leads to. This is Tarjan's algorithm, on the successors as they are stored and with a stack
    /// of its own.
    pub fn strongly_connected<'a>(
        states: usize,
        roots: impl Iterator<Item = usize>,
        successors: impl Fn(usize) -> &'a [u32],
    ) -> Self {
        const UNSEEN: u32 = 0;
        let mut found = Self { of: vec![NONE; states], starts: vec![0], states: Vec::new() };
        // A state's place in `open`, from 1, and NONE once its component is complete.
        let mut places = vec![UNSEEN; states];
        let mut open = Vec::new();
        let mut path = Vec::new();
        for root in roots {
            let mut entering = (places[root] == UNSEEN).then_some(root);
            loop {
                if let Some(state) = entering.take() {
                    open.push(state as u32);
                    places[state] = open.len() as u32;
                    path.push((places[state], places[state], successors(state).iter()));
                }
                let Some((place, lowest, rest)) = path.last_mut() else { break };
                for &next in rest {
                    if places[next as usize] == UNSEEN {
                        entering = Some(next as usize);
                        break;
                    }
                    *lowest = places[next as usize].min(*lowest);
                }
                if entering.is_some() {
                    continue;
                }
                let (place, lowest) = (*place, *lowest);
                path.pop();
                if lowest == place {
                    let component = &mut open[place as usize - 1..];
                    component.sort_unstable();
                    for &state in &*component {
                        places[state as usize] = NONE;
                        found.of[state as usize] = found.count() as u32;
                    }
                    found.states.extend(open.drain(place as usize - 1..));
                    found.starts.push(found.states.len());
                } else if let Some(parent) = path.last_mut() {
                    parent.1 = parent.1.min(lowest);
                }
            }
        }
        found
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The states of each component, ascending.
    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.windows(2).map(|ends| &self.states[ends[0]..ends[1]])
    }
}

/// The largest sets of states in which a scheduler can stay for ever and visit every state.
pub(crate) struct EndComponents {
    pub components: Components,
    /// The choices that stay within their component.
    pub inner: Vec<bool>,
}

impl EndComponents {
    /// Those within a set of states that use only the `inner` choices.
    pub fn new(backward: &Backward, within: &[bool], mut inner: Vec<bool>) -> Self {
        let graph = backward.graph;
        let mut outside = complement(within);
        loop {
            for (state, outside) in outside.iter_mut().enumerate() {
                *outside |= !inner[graph.choices_of(state)].contains(&true);
            }
            outside = backward.grow_unavoidably(outside, within, &mut inner);
            let (mut starts, mut targets) = (vec![0], Vec::new());
            for (state, &outside) in outside.iter().enumerate() {
                for choice in graph.choices_of(state) {
                    inner[choice] &= !outside;
                    if inner[choice] {
                        targets.extend_from_slice(graph.targets_of(choice));
                    }
                }
                starts.push(targets.len());
            }
            let remaining = || (0..graph.states()).filter(|&state| !outside[state]);
            let components = Components::strongly_connected(graph.states(), remaining(), |state| {
                &targets[starts[state]..starts[state + 1]]
            });
            let mut settled = true;
            for state in remaining() {
                let leaves = |&target: &u32| components.of[target as usize] != components.of[state];
                for choice in graph.choices_of(state) {
                    if inner[choice] && graph.targets_of(choice).iter().any(leaves) {
                        inner[choice] = false;
                        settled = false;
                    }
                }
            }
            if settled {
                return Self { components, inner };
            }
        }
    }
}
