//! What a format cannot hold, kept in a comment that other tools pass over.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use markovfit_prism::{Label, Rewards, StateSpace};

use super::Checked;
use super::assembly::{Numbering, as_distribution};
use super::words::Located;
use crate::error::quoted;
use crate::format::text::Text;
use crate::{ModelPart, Result};

const MARK: &str = "markovfit-record:";
const VERSION: u32 = 1;

/// An identifier in the file, and the name that it stands for.
pub(super) type Alias = (String, String);

/// The difference between a model and its export.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Record {
    pub version: u32,
    /// In the order of the initial states' numbers.
    pub initial_weights: Option<Vec<f64>>,
    pub observed_labels: usize,
    pub labels: Vec<Alias>,
    pub rewards: Vec<Alias>,
    /// The reward structures that only repeat an observed label.
    pub label_rewards: Vec<String>,
    /// Several identifiers may stand for one action.
    pub actions: Vec<Alias>,
    /// The label of the deadlocks, where PRISM source has to give them a command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadlock_label: Option<String>,
    /// The number of entries in each file beside a `.tra` file, in the order of reading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub companion_entries: Vec<usize>,
}

impl Record {
    pub fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    /// One line of printable ASCII, which no name can end or turn into markup.
    pub fn comment(&self) -> String {
        let mut comment = format!("{MARK} ");
        for unit in serde_json::to_string(self).expect("it is plain data").encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ b' '..=b'~') if !b"<>&".contains(&byte) => comment.push(byte.into()),
                _ => comment.push_str(&format!("\\u{unit:04x}")),
            }
        }
        comment
    }

    /// The record in a comment, if it holds one.
    pub fn parse(comment: &str) -> Checked<Option<Self>> {
        let Some(json) = comment.trim_start().strip_prefix(MARK) else { return Ok(None) };
        match serde_json::from_str::<Self>(json) {
            Ok(record) if record.version == VERSION => Ok(Some(record)),
            Ok(Self { version, .. }) => Err(format!(
                "the record has version {version}, and this release reads version {VERSION}"
            )),
            Err(error) => Err(format!("the record is damaged: {}", quoted(&error.to_string()))),
        }
    }

    /// The record among the comments that open a file, with its line.
    pub fn find<'a>(text: &'a Text, comment_mark: &str) -> Result<Option<(Self, &'a str)>> {
        for comment in text.lines().map_while(|(_, line)| line.strip_prefix(comment_mark)) {
            if let Some(record) = Self::parse(comment).at(text, comment)? {
                return Ok(Some((record, comment)));
            }
        }
        Ok(None)
    }

    /// Undoes the export. Labels, rewards and actions that were added to the file since are kept.
    pub fn restore(mut self, space: &mut StateSpace) -> Checked {
        self.restore_actions(space);
        self.restore_labels(space)
            .and_then(|()| self.restore_rewards(space))
            .and_then(|()| self.restore_weights(space))
            .map_err(mismatch)
    }

    fn restore_weights(&mut self, space: &mut StateSpace) -> Checked {
        let Some(mut weights) = self.initial_weights.take() else { return Ok(()) };
        if weights.len() != space.initial.len() {
            let (weights, states) = (weights.len(), space.initial.len());
            return Err(format!("there are {weights} weights for {states} initial states"));
        }
        as_distribution(&mut weights, ModelPart::Initial)?;
        space.initial_weights = Some(weights);
        Ok(())
    }

    fn restore_labels(&self, space: &mut StateSpace) -> Checked {
        let mut found = Unclaimed::new(std::mem::take(&mut space.labels), |label| &label.name);
        if let Some(identifier) = &self.deadlock_label {
            space.deadlocks = found.claim(identifier, "label")?.states;
        }
        for (identifier, name) in &self.labels {
            let states = match &identifier[..] {
                "init" => space.initial.clone(),
                "deadlock" => space.deadlocks.clone(),
                _ => found.claim(identifier, "label")?.states,
            };
            space.labels.push(Label { name: name.clone(), states });
        }
        space.labels.extend(found.rest());
        let mut names = FxHashSet::default();
        if let Some(label) = space.labels.iter().find(|label| !names.insert(&label.name)) {
            return Err(format!("two labels are named {}", quoted(&label.name)));
        }

        let observed = space.labels.get(..self.observed_labels).ok_or("labels are missing")?;
        let mut covered = Vec::from_iter(observed.iter().flat_map(|label| &label.states).copied());
        covered.sort_unstable();
        if !observed.is_empty() && !covered.into_iter().eq(0..space.states() as u32) {
            return Err("not every state has exactly one of the observed labels".into());
        }
        space.observed_labels = self.observed_labels;
        Ok(())
    }

    fn restore_rewards(&self, space: &mut StateSpace) -> Checked {
        let mut found = Unclaimed::new(std::mem::take(&mut space.rewards), |rewards| &rewards.name);
        for identifier in &self.label_rewards {
            // They say nothing new, so the file may well do without them.
            found.claim(identifier, "reward structure").ok();
        }
        for (identifier, name) in &self.rewards {
            let rewards = found.claim(identifier, "reward structure")?;
            space.rewards.push(Rewards { name: name.clone(), ..rewards });
        }
        space.rewards.extend(found.rest());
        Ok(())
    }

    fn restore_actions(&self, space: &mut StateSpace) {
        let mut actions = Numbering::default();
        let known: FxHashMap<_, _> =
            self.actions.iter().map(|(identifier, name)| (identifier, actions.of(name))).collect();
        let mut numbers = Vec::from_iter(space.actions.iter().map(|a| known.get(a).copied()));
        for action in &mut space.choice_actions {
            let old = *action as usize;
            *action = *numbers[old].get_or_insert_with(|| actions.of(&space.actions[old]));
        }
        space.actions = actions.names;
    }
}

/// The message for a file that differs from what its record says.
pub(super) fn mismatch(cause: String) -> String {
    format!("{cause}, which contradicts the record; if that is intended, delete the record")
}

/// Named things from a file, which the record claims one by one.
struct Unclaimed<T> {
    items: Vec<Option<T>>,
    places: FxHashMap<String, usize>,
}

impl<T> Unclaimed<T> {
    fn new(items: Vec<T>, name: impl Fn(&T) -> &String) -> Self {
        let places = items.iter().map(|item| name(item).clone()).zip(0..).collect();
        Self { items: items.into_iter().map(Some).collect(), places }
    }

    fn claim(&mut self, identifier: &str, noun: &str) -> Checked<T> {
        let item = self.places.get(identifier).and_then(|&place| self.items[place].take());
        item.ok_or_else(|| format!("the {noun} {} is missing", quoted(identifier)))
    }

    fn rest(self) -> impl Iterator<Item = T> {
        self.items.into_iter().flatten()
    }
}
