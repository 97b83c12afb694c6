//! Writing UMB.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use markovfit_prism::{ModelType, Rewards, StateSpace};
use serde_json::{Value, json};

use super::index::{Annotation, Annotations, Index, ModelData, System, Type};
use super::*;
use crate::format::exchange::export::Export;

/// The size of a tar header, and the unit to which members are padded.
const TAR_BLOCK: u64 = 512;

/// An archive that is being written.
struct Packer<'a> {
    archive: tar::Builder<GzEncoder<&'a mut dyn Write>>,
    bytes: u64,
}

impl Packer<'_> {
    fn add(&mut self, name: &str, content: &[u8]) -> io::Result<()> {
        self.bytes += content.len() as u64 + 2 * TAR_BLOCK;
        if self.bytes > MOST_BYTES {
            let limit = MOST_BYTES >> 30;
            return Err(io::Error::other(format!("it would unpack to over {limit} GiB; use drn")));
        }
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        self.archive.append_data(&mut header, name, content)
    }

    fn add_whole(&mut self, name: &str, values: impl Iterator<Item = usize>) -> io::Result<()> {
        self.add(name, &Vec::from_iter(values.flat_map(|value| (value as u64).to_le_bytes())))
    }

    fn add_reals(&mut self, name: &str, values: impl Iterator<Item = f64>) -> io::Result<()> {
        self.add(name, &Vec::from_iter(values.flat_map(f64::to_le_bytes)))
    }

    fn add_set(&mut self, name: &str, states: usize, members: &[u32]) -> io::Result<()> {
        let mut bits = vec![0; states.div_ceil(64) * 8];
        members.iter().for_each(|&state| bits[state as usize / 8] |= 1 << (state % 8));
        self.add(name, &bits)
    }
}

pub(in crate::format::exchange) fn write(out: &mut dyn Write, export: &Export) -> io::Result<()> {
    let (space, rewards) = (export.space, export.all_rewards());
    // The initial states have a member of their own.
    let labels = &export.all_labels()[1..];
    let archive = tar::Builder::new(GzEncoder::new(out, Compression::fast()));
    let mut packer = Packer { archive, bytes: 0 };
    packer.add(INDEX, &serde_json::to_vec_pretty(&index(export, labels, &rewards))?)?;
    packer.add_set(INITIAL, space.states(), &space.initial)?;
    add_transitions(&mut packer, space)?;
    if space.model_type == ModelType::Mdp {
        add_actions(&mut packer, export)?;
    }
    for (number, (_, states)) in labels.iter().enumerate() {
        packer.add_set(&annotation_member("aps", &id(number), "states"), space.states(), states)?;
    }
    for (number, rewards) in rewards.iter().enumerate() {
        for entities in rewarded_entities(space, rewards) {
            let name = annotation_member("rewards", &id(number), entities);
            match entities {
                "branches" => packer.add_reals(&name, for_each_branch(space, &rewards.choices))?,
                "choices" => packer.add_reals(&name, rewards.choices.iter().copied())?,
                _ => {
                    let value = |state| rewards.states.get(state).copied().unwrap_or(0.0);
                    packer.add_reals(&name, (0..space.states()).map(value))?;
                }
            }
        }
    }
    packer.archive.into_inner()?.finish().map(drop)
}

/// What someone who opens the archive in Storm should know.
pub(in crate::format::exchange) fn remark(space: &StateSpace) -> Option<String> {
    let on_branches = |rewards| rewarded_entities(space, rewards).contains(&"branches");
    space.rewards.iter().any(on_branches).then(|| {
        "Storm cannot check C<=t for a CTMC's transition rewards in the form that PRISM needs in \
         this format; give it drn for that"
            .into()
    })
}

/// An annotation's folder, which unlike its name may not have capitals. Tools that sort the folders
/// keep the order, and with it the meaning of a bare `R`.
fn id(number: usize) -> String {
    format!("a{number:07}")
}

/// What a reward structure is attached to.
fn rewarded_entities(space: &StateSpace, rewards: &Rewards) -> Vec<&'static str> {
    // PRISM misreads a CTMC's rewards on choices.
    let steps = if space.model_type == ModelType::Ctmc { "branches" } else { "choices" };
    match (rewards.states.is_empty(), rewards.choices.is_empty()) {
        (_, true) => vec!["states"],
        (true, false) => vec![steps],
        (false, false) => vec!["states", steps],
    }
}

/// Repeats each choice's value for its branches.
fn for_each_branch<'a>(space: &'a StateSpace, values: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    let repeated = |(choice, &value)| std::iter::repeat_n(value, space.branches(choice).0.len());
    values.iter().enumerate().flat_map(repeated)
}

fn add_transitions(packer: &mut Packer, space: &StateSpace) -> io::Result<()> {
    if space.model_type == ModelType::Mdp {
        packer.add_whole(CHOICE_STARTS, space.choice_starts.iter().copied())?;
    }
    packer.add_whole(BRANCH_STARTS, space.branch_starts.iter().copied())?;
    packer.add_whole(TARGETS, space.targets.iter().map(|&target| target as usize))?;
    let weights = space.weights.iter().copied();
    if space.model_type != ModelType::Ctmc {
        return packer.add_reals(PROBABILITIES, weights);
    }
    let exit_rates = Vec::from_iter((0..space.states()).map(|s| space.branches(s).1.iter().sum()));
    let with_exit_rates = weights.clone().zip(for_each_branch(space, &exit_rates));
    packer.add_reals(PROBABILITIES, with_exit_rates.map(|(rate, exit_rate)| rate / exit_rate))?;
    packer.add_reals(EXIT_RATES, exit_rates.iter().copied())?;
    packer.add_reals(RATES, weights)
}

fn add_actions(packer: &mut Packer, export: &Export) -> io::Result<()> {
    let actions = export.space.choice_actions.iter().flat_map(|action| action.to_le_bytes());
    packer.add(ACTIONS, &Vec::from_iter(actions))?;
    let ends = export.actions.iter().scan(0, |end, name| {
        *end += name.len();
        Some(*end)
    });
    packer.add_whole(ACTION_NAME_STARTS, [0].into_iter().chain(ends))?;
    packer.add(ACTION_NAMES, export.actions.concat().as_bytes())
}

fn index(export: &Export, labels: &[(&str, &[u32])], rewards: &[Rewards]) -> Index {
    let space = export.space;
    let is_ctmc = space.model_type == ModelType::Ctmc;
    let annotation = |name: &str, entities: Vec<&str>, value_type| -> Value {
        let applies_to = entities.into_iter().map(String::from).collect();
        json!(Annotation {
            alias: Some(name.into()),
            applies_to,
            value_type,
            probability_type: None
        })
    };
    let aps = labels.iter().map(|(name, _)| annotation(name, vec!["states"], Type::boolean()));
    let rewards =
        rewards.iter().map(|r| annotation(&r.name, rewarded_entities(space, r), Type::double()));
    Index {
        format_version: 1,
        format_revision: 0,
        model_data: ModelData { comment: export.record.comment() },
        file_data: json!({ "tool": "markovfit", "tool-version": env!("CARGO_PKG_VERSION") }),
        transition_system: System {
            time: if is_ctmc { "stochastic" } else { "discrete" }.into(),
            players: usize::from(space.model_type == ModelType::Mdp),
            states: space.states(),
            initial_states: space.initial.len(),
            choices: space.choices(),
            choice_actions: export.actions.len(),
            branches: space.targets.len(),
            branch_actions: 0,
            observations: 0,
            branch_probability_type: Some(Type::double()),
            exit_rate_type: is_ctmc.then(Type::double),
        },
        annotations: Annotations {
            aps: (0..).map(id).zip(aps).collect(),
            rewards: (0..).map(id).zip(rewards).collect(),
        },
    }
}
