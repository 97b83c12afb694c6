//! Alergia and IOAlergia: merging the nodes of the prefix tree whose futures look alike.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::{Dynamics, Error, Kind, MISSING, Matrix, Model, Observation, Result, Traces};

const NONE: u32 = u32::MAX;
const ENDED: u64 = u64::MAX;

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

/// The rest of a trace, and the action and label that it took last.
struct Cursor {
    step: u64,
    rows: Range<usize>,
    count: f64,
    ends: bool,
}

/// Node 0 comes before the first labels.
#[derive(Clone)]
struct Tree(Vec<Node>);

impl Tree {
    /// Splits the traces by their next step, again and again. Siblings then lie side by side, and a
    /// branch's nodes close together.
    fn new(traces: &Traces, with_actions: bool) -> Result<Self> {
        let (labels, actions) = (&traces.columns().labels.rows, &traces.columns().actions.rows);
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
        let cursor = |entry: usize| {
            let (rows, count) = (traces.steps(entry), traces.counts()[entry] as f64);
            Cursor { step: 0, rows, count, ends: !traces.is_censored(entry) }
        };
        let (mut tree, mut cursors) =
            (Self(vec![root]), Vec::from_iter((0..traces.len()).map(cursor)));
        let mut pending = vec![(0, 0..cursors.len())];
        while let Some((parent, range)) = pending.pop() {
            let (mut start, own) = (range.start, &mut cursors[range]);
            for cursor in own.iter_mut() {
                cursor.step = match cursor.rows.next() {
                    None => ENDED,
                    Some(row) => {
                        let action = if with_actions && parent != 0 { actions[row - 1] } else { 0 };
                        if labels[row] == MISSING || action == MISSING {
                            let cause = "Alergia needs the label and the action before it";
                            return Err(traces.fault_at_row(row, cause.into()));
                        }
                        u64::from(action) << 32 | u64::from(labels[row])
                    }
                };
            }
            own.sort_unstable_by_key(|cursor| cursor.step);
            for alike in own.chunk_by(|a, b| a.step == b.step) {
                let (step, target) = (alike[0].step, tree.0.len() as u32);
                if step == ENDED {
                    tree.0[parent as usize].ends =
                        alike.iter().filter(|cursor| cursor.ends).map(|cursor| cursor.count).sum();
                    break;
                }
                let (count, depth) =
                    (alike.iter().map(|cursor| cursor.count).sum(), tree.node(parent).depth + 1);
                tree.0.push(Node {
                    action: (step >> 32) as u32,
                    label: step as u32,
                    depth,
                    target,
                    count,
                    ..root
                });
                tree.attach(target, parent);
                pending.push((target, start..start + alike.len()));
                start += alike.len();
            }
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
    Ok(merge_states(traces, kind, significance, end_event)?.0)
}

/// The model and its log-likelihood. Each trace has one path, so the merged counts give that.
pub(super) fn merge_states(
    traces: &Traces,
    kind: Kind,
    significance: f64,
    end_event: bool,
) -> Result<(Model, f64)> {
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
    let weighed =
        |count: f64, total: f64| if count > 0.0 { count * (count / total).ln() } else { 0.0 };
    let of_steps = |parent: u32| -> f64 {
        let steps = tree.children(parent).map(|child| tree.node(child));
        steps.map(|step| weighed(step.count, tree.taken(parent, step.action))).sum()
    };
    let mut log_likelihood = of_steps(0);
    for (state, &node) in (0..).zip(&kept) {
        let (onward, ends) = (
            tree.children(node).map(|child| tree.node(child).count).sum::<f64>(),
            tree.node(node).ends,
        );
        log_likelihood += of_steps(node);
        if end_event {
            log_likelihood += weighed(ends, ends + onward) + weighed(onward, ends + onward);
        }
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
    Ok((if end_event { model.with_stops(stops)? } else { model }, log_likelihood))
}
