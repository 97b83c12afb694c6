//! Alergia and IOAlergia: merging the nodes of the prefix tree whose futures look alike.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Dynamics, Error, Kind, MISSING, Matrix, Model, Observation, Result, Traces};

const NONE: u32 = u32::MAX;

/// A prefix, and the step that leads to it from its parent.
#[derive(Clone, Copy)]
struct Node {
    action: u32,
    label: u32,
    depth: u32,
    first_child: u32,
    next_sibling: u32,
    /// The node that the step leads to: this one, until it is merged.
    target: u32,
    /// How often the step was taken, and how often a trace ended at this node.
    count: f64,
    ends: f64,
}

/// Node 0 comes before the first labels.
#[derive(Clone)]
struct Tree(Vec<Node>);

impl Tree {
    fn new(traces: &Traces, with_actions: bool) -> Result<Self> {
        let columns = traces.columns();
        let root = Node {
            action: 0,
            label: NONE,
            depth: 0,
            first_child: NONE,
            next_sibling: NONE,
            target: 0,
            count: 0.0,
            ends: 0.0,
        };
        let mut tree = Self(vec![root]);
        for (entry, &count) in traces.counts().iter().enumerate() {
            let (mut node, mut action) = (0, 0);
            for row in traces.steps(entry) {
                let label = columns.labels.rows[row];
                if label == MISSING || action == MISSING {
                    return Err(traces.fault_at_row(
                        row,
                        "Alergia needs the label and the action before it".into(),
                    ));
                }
                node = tree.child(node, action, label).unwrap_or_else(|| {
                    let (target, depth) = (tree.0.len() as u32, tree.0[node as usize].depth + 1);
                    tree.0.push(Node { action, label, depth, target, ..root });
                    tree.attach(target, node);
                    target
                });
                tree.0[node as usize].count += count as f64;
                action = if with_actions { columns.actions.rows[row] } else { 0 };
            }
            tree.0[node as usize].ends +=
                if traces.is_censored(entry) { 0.0 } else { count as f64 };
        }
        Ok(tree)
    }

    fn node(&self, number: u32) -> &Node {
        &self.0[number as usize]
    }

    fn children(&self, parent: u32) -> impl Iterator<Item = u32> {
        let present = |number: u32| (number != NONE).then_some(number);
        std::iter::successors(present(self.node(parent).first_child), move |&child| {
            present(self.node(child).next_sibling)
        })
    }

    fn child(&self, parent: u32, action: u32, label: u32) -> Option<u32> {
        self.children(parent)
            .find(|&child| (self.node(child).action, self.node(child).label) == (action, label))
    }

    fn attach(&mut self, child: u32, parent: u32) {
        self.0[child as usize].next_sibling =
            std::mem::replace(&mut self.0[parent as usize].first_child, child);
    }

    /// How often the action was taken at a node.
    fn taken(&self, parent: u32, action: u32) -> f64 {
        self.children(parent)
            .map(|child| self.node(child))
            .filter(|child| child.action == action)
            .map(|child| child.count)
            .sum()
    }
}

/// Hoeffding's test on the counts of the tree as it was before any merge.
struct Test {
    tree: Tree,
    factor: f64,
    with_ends: bool,
    pending: Vec<(u32, u32)>,
}

impl Test {
    fn differ(&self, (a, of_a): (f64, f64), (b, of_b): (f64, f64)) -> bool {
        of_a > 0.0
            && of_b > 0.0
            && (a / of_a - b / of_b).abs()
                >= self.factor * (of_a.sqrt().recip() + of_b.sqrt().recip())
    }

    fn are_alike(&mut self, a: u32, b: u32) -> bool {
        self.pending.clear();
        self.pending.push((a, b));
        while let Some((a, b)) = self.pending.pop() {
            let (tree, first, second) = (&self.tree, self.tree.node(a), self.tree.node(b));
            // With so few traces nothing here or below can differ.
            if !self.differ((first.count, first.count), (0.0, second.count)) {
                continue;
            }
            if self.with_ends && self.differ((first.ends, first.count), (second.ends, second.count))
            {
                return false;
            }
            for (own, other) in [(a, b), (b, a)] {
                let mut taken = (NONE, 0.0, 0.0);
                for (child, node) in tree.children(own).map(|child| (child, tree.node(child))) {
                    if taken.0 != node.action {
                        taken = (
                            node.action,
                            tree.taken(own, node.action),
                            tree.taken(other, node.action),
                        );
                    }
                    let twin = tree.child(other, node.action, node.label);
                    if self.differ(
                        (node.count, taken.1),
                        (twin.map_or(0.0, |twin| tree.node(twin).count), taken.2),
                    ) {
                        return false;
                    }
                    self.pending.extend(twin.filter(|_| own == a).map(|twin| (child, twin)));
                }
            }
        }
        true
    }
}

/// Learns a chain, or an MDP by IOAlergia, in which a state has at most one successor for each label
/// and action. `significance` is the level of the tests; a smaller one merges more.
pub fn alergia(traces: &Traces, kind: Kind, significance: f64, end_event: bool) -> Result<Model> {
    let (columns, is_mdp) = (traces.columns(), kind == Kind::Mdp);
    if !(significance > 0.0 && significance <= 2.0) {
        return Err(Error::Request(format!(
            "Alergia's level must be above 0 and at most 2, not {significance}"
        )));
    }
    if traces.labels().is_empty() || (is_mdp && columns.actions.numbering.names().is_empty()) {
        return Err(traces.general("Alergia needs labels, and for an MDP actions"));
    }
    let mut tree = Tree::new(traces, is_mdp)?;
    let mut test = Test {
        tree: tree.clone(),
        factor: (0.5 * (2.0 / significance).ln()).sqrt(),
        with_ends: end_event,
        pending: Vec::new(),
    };
    // The kept nodes are the states. The candidates are their other children, shallowest first.
    let (mut kept, mut by_label, mut states) =
        (Vec::new(), vec![Vec::new(); traces.labels().len()], vec![NONE; tree.0.len()]);
    let rank = |node: u32, test: &Test| {
        Reverse((test.tree.node(node).depth, Reverse(test.tree.node(node).count as u64), node))
    };
    let mut candidates = BinaryHeap::from_iter(tree.children(0).map(|node| rank(node, &test)));
    let mut folds = Vec::new();
    while let Some(Reverse((.., node))) = candidates.pop() {
        let same_label = &mut by_label[tree.node(node).label as usize];
        let Some(&twin) = same_label.iter().find(|&&twin| test.are_alike(twin, node)) else {
            states[node as usize] = kept.len() as u32;
            kept.push(node);
            same_label.push(node);
            candidates.extend(tree.children(node).map(|child| rank(child, &test)));
            continue;
        };
        tree.0[node as usize].target = twin;
        folds.push((node, twin));
        while let Some((from, into)) = folds.pop() {
            tree.0[into as usize].ends += tree.node(from).ends;
            let mut child = tree.node(from).first_child;
            while child != NONE {
                let Node { action, label, count, next_sibling, .. } = *tree.node(child);
                if let Some(same) = tree.child(into, action, label) {
                    tree.0[same as usize].count += count;
                    folds.push((child, tree.node(same).target));
                } else {
                    tree.attach(child, into);
                    candidates.extend((states[into as usize] != NONE).then(|| rank(child, &test)));
                }
                child = next_sibling;
            }
        }
    }

    let actions = if is_mdp { columns.actions.numbering.names().to_vec() } else { Vec::new() };
    let row = |parent: u32, action: u32| {
        let (total, steps) =
            (tree.taken(parent, action), tree.children(parent).map(|child| tree.node(child)));
        Vec::from_iter(
            steps
                .filter(|step| step.action == action)
                .map(|step| (states[step.target as usize], step.count / total)),
        )
    };
    let (mut initial, mut transitions, mut stops) =
        (vec![0.0; kept.len()], Matrix::with_columns(kept.len()), Vec::new());
    row(0, 0).into_iter().for_each(|(state, p)| initial[state as usize] += p);
    for (state, &node) in (0..).zip(&kept) {
        let (onward, ends) = (
            tree.children(node).map(|child| tree.node(child).count).sum::<f64>(),
            tree.node(node).ends,
        );
        stops.push(if ends > 0.0 { ends / (ends + onward) } else { 0.0 });
        for action in 0..actions.len().max(1) as u32 {
            transitions.push_row(if onward > 0.0 { row(node, action) } else { vec![(state, 1.0)] });
        }
    }
    let labelling =
        Observation::Labelling(kept.iter().map(|&node| tree.node(node).label).collect());
    let dynamics = if is_mdp { Dynamics::Actions(actions) } else { Dynamics::Steps };
    let model =
        Model::with_dynamics(dynamics, initial, transitions, traces.labels().to_vec(), labelling)?;
    if end_event { model.with_stops(stops) } else { Ok(model) }
}
