//! A model under the names that a format allows.

use markovfit_prism::{Rewards, StateSpace};
use rustc_hash::FxHashSet;

use super::identifiers::{Identifiers, KEYWORDS};
use super::record::{Alias, Record};
use crate::error::quoted;
use crate::format::ModelFormat;

/// DRN's word for a choice without an action.
pub(super) const NO_ACTION: &str = "__NOLABEL__";

/// How many observed labels become reward structures however large the model is.
const SURE_LABEL_REWARDS: usize = 32;
/// How many values the reward structures of more labels than that may spell out.
const MOST_LABEL_REWARD_VALUES: usize = 1 << 22;

/// What a writer puts into its file beside the transitions.
pub(super) struct Export<'a> {
    pub space: &'a StateSpace,
    /// The labels other than the built-in `init` and `deadlock`.
    pub labels: Vec<(String, &'a [u32])>,
    pub rewards: Vec<(String, &'a Rewards)>,
    /// The observed labels as reward structures, worth 1 in these states.
    pub label_rewards: Vec<(String, &'a [u32])>,
    /// The identifier of each action; empty for none.
    pub actions: Vec<String>,
    pub record: Record,
    /// Sources of further identifiers.
    pub label_identifiers: Identifiers,
    pub action_identifiers: Identifiers,
    labels_without_reward: usize,
}

impl<'a> Export<'a> {
    pub fn new(space: &'a StateSpace, format: ModelFormat) -> Self {
        let keywords = if format == ModelFormat::Prism { KEYWORDS } else { "" };
        let mut export = Self {
            space,
            labels: Vec::new(),
            rewards: Vec::new(),
            label_rewards: Vec::new(),
            actions: Vec::new(),
            record: Record::new(),
            label_identifiers: Identifiers::avoiding(&[keywords, "init deadlock"]),
            action_identifiers: Identifiers::avoiding(&[keywords, NO_ACTION]),
            labels_without_reward: 0,
        };
        export.record.initial_weights.clone_from(&space.initial_weights);
        export.record.observed_labels = space.observed_labels;
        export.name_labels();
        export.name_actions();
        let most_label_rewards = match format {
            ModelFormat::Prism => usize::MAX,
            // Each takes a file of its own.
            ModelFormat::Tra => SURE_LABEL_REWARDS,
            _ => SURE_LABEL_REWARDS.max(MOST_LABEL_REWARD_VALUES / space.states()),
        };
        export.name_rewards(Identifiers::avoiding(&[keywords]), most_label_rewards);
        export
    }

    fn name_labels(&mut self) {
        let space = self.space;
        let identifiers = self.label_identifiers.assign(space.labels.iter().map(|l| &l.name[..]));
        for (label, mut identifier) in space.labels.iter().zip(identifiers) {
            match &label.name[..] {
                "init" if label.states == space.initial => identifier.clone_from(&label.name),
                "deadlock" if label.states == space.deadlocks => identifier.clone_from(&label.name),
                _ => self.labels.push((identifier.clone(), &label.states)),
            }
            self.record.labels.push((identifier, label.name.clone()));
        }
    }

    fn name_actions(&mut self) {
        let names = &self.space.actions;
        self.actions = self.action_identifiers.assign(names.iter().map(|name| &name[..]));
        for (identifier, name) in self.actions.iter_mut().zip(names) {
            if name.is_empty() {
                identifier.clear();
            }
            self.record.actions.push((identifier.clone(), name.clone()));
        }
    }

    fn name_rewards(&mut self, mut identifiers: Identifiers, most_label_rewards: usize) {
        let space = self.space;
        let declared = space.rewards.iter().map(|rewards| &rewards.name[..]);
        let shadowed: FxHashSet<_> = declared.clone().collect();
        let mut observed: Vec<_> = space.labels[..space.observed_labels]
            .iter()
            .filter(|label| !shadowed.contains(&label.name[..]))
            .collect();
        self.labels_without_reward = observed.len().saturating_sub(most_label_rewards);
        observed.truncate(most_label_rewards);

        let mut assigned = identifiers.assign(declared.chain(observed.iter().map(|l| &l.name[..])));
        self.record.label_rewards = assigned.split_off(space.rewards.len());
        for (identifier, rewards) in assigned.into_iter().zip(&space.rewards) {
            self.record.rewards.push((identifier.clone(), rewards.name.clone()));
            self.rewards.push((identifier, rewards));
        }
        let states = observed.iter().map(|label| &label.states[..]);
        self.label_rewards = self.record.label_rewards.iter().cloned().zip(states).collect();
    }

    /// Every label, the built-in ones first.
    pub fn all_labels(&self) -> Vec<(&str, &'a [u32])> {
        let built_in = [("init", &self.space.initial[..]), ("deadlock", &self.space.deadlocks[..])];
        let declared = self.labels.iter().map(|(identifier, states)| (&identifier[..], *states));
        built_in.into_iter().chain(declared).collect()
    }

    /// Every reward structure under its identifier, the declared ones first.
    pub fn all_rewards(&self) -> Vec<Rewards> {
        let declared = self.rewards.iter().map(|(identifier, rewards)| Rewards {
            name: identifier.clone(),
            ..Rewards::clone(rewards)
        });
        let observed = self.label_rewards.iter().map(|(identifier, members)| {
            let mut states = vec![0.0; self.space.states()];
            members.iter().for_each(|&state| states[state as usize] = 1.0);
            Rewards { name: identifier.clone(), states, choices: Vec::new() }
        });
        declared.chain(observed).collect()
    }

    /// The identifier of a choice's action; empty for none.
    pub fn action(&self, choice: usize) -> &str {
        self.space.choice_actions.get(choice).map_or("", |&action| &self.actions[action as usize])
    }

    /// What someone who opens the file in another tool should know.
    pub fn remarks(&self) -> Vec<String> {
        let Record { labels, rewards, actions, label_rewards, .. } = &self.record;
        let mut remarks = Vec::new();
        for (noun, aliases) in [("label", labels), ("reward", rewards), ("action", actions)] {
            remarks.extend(renaming(noun, aliases));
        }
        if let Some(identifier) = label_rewards.iter().find(|reward| *reward == "init_")
            && labels.iter().any(|(identifier, _)| identifier == "init")
        {
            remarks.push(format!(
                "\"init\" is a keyword, so other tools count visits to it as R{{\"{identifier}\"}}"
            ));
        }
        if let Some(identifier) = &self.record.deadlock_label {
            remarks.push(format!(
                "the deadlocks have loops, without which Storm drops their rewards; \
                 other tools know them by the label \"{identifier}\""
            ));
        }
        if self.labels_without_reward > 0 {
            remarks.push(format!(
                "to keep the export small, only the first {} labels are reward structures too and \
                 {} are not; the prism format has them all",
                label_rewards.len(),
                self.labels_without_reward
            ));
        }
        remarks
    }
}

fn renaming(noun: &str, aliases: &[Alias]) -> Option<String> {
    const MOST_SHOWN: usize = 5;
    let changed =
        aliases.iter().filter(|(identifier, name)| identifier != name && !name.is_empty());
    let shown: Vec<_> = changed
        .clone()
        .take(MOST_SHOWN)
        .map(|(identifier, name)| format!("{} as {}", quoted(name), quoted(identifier)))
        .collect();
    let more = if changed.count() > MOST_SHOWN { ", and more" } else { "" };
    (!shown.is_empty()).then(|| format!("other tools see the {noun} {}{more}", shown.join(", ")))
}

/// The numbers of each state's labels.
pub(super) fn labels_by_state(states: usize, labels: &[(&str, &[u32])]) -> Vec<Vec<usize>> {
    let mut by_state = vec![Vec::new(); states];
    for (number, (_, members)) in labels.iter().enumerate() {
        members.iter().for_each(|&state| by_state[state as usize].push(number));
    }
    by_state
}
