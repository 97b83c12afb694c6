//! Writing PRISM's explicit files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use markovfit_prism::{ModelType, StateSpace};

use super::family::{REWARD_EXTENSIONS, check_name, clash, companion, reward_numbers};
use super::{REWARDS_COMMENT, TYPE_COMMENT};
use crate::format::exchange::export::{Export, labels_by_state};
use crate::format::exchange::words::Digits;
use crate::format::{check_writable, write_file};
use crate::{Error, Result};

type Content<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// A file beside the `.tra` file, or that file itself.
struct Part<'a> {
    path: PathBuf,
    /// The lines after the header.
    entries: usize,
    content: Content<'a>,
}

pub(in crate::format::exchange) fn write(tra: &Path, export: &mut Export) -> Result<()> {
    check_name(tra)?;
    let (space, rewards) = (export.space, export.all_rewards());
    let mut parts = vec![label_part(companion(tra, None, "lab"), export)];
    for (k, structure) in (1..).zip(&rewards) {
        let number = (rewards.len() > 1).then_some(k);
        let namesake = companion(tra, number, "tra");
        if number.is_some() && namesake.exists() {
            return Err(clash(tra, &namesake));
        }
        let [srew, trew] = REWARD_EXTENSIONS.map(|extension| companion(tra, number, extension));
        if !structure.states.is_empty() || structure.choices.is_empty() {
            parts.push(state_reward_part(srew, space, &structure.name, &structure.states));
        }
        if !structure.choices.is_empty() {
            parts.push(choice_reward_part(trew, space, &structure.name, &structure.choices));
        }
    }
    export.record.companion_entries = parts.iter().map(|part| part.entries).collect();
    parts.insert(0, transition_part(tra.to_owned(), export));

    let earlier = reward_numbers(tra)
        .into_iter()
        .flat_map(|number| REWARD_EXTENSIONS.map(|extension| companion(tra, number, extension)));
    let stale: Vec<_> = earlier
        .chain([companion(tra, None, "sta")])
        .filter(|path| path.exists() && parts.iter().all(|part| part.path != *path))
        .collect();
    stale.iter().try_for_each(|path| check_writable(path))?;
    write_together(&parts)?;
    stale.iter().try_for_each(|path| {
        let file = path.display().to_string();
        std::fs::remove_file(path).map_err(|cause| Error::Io { file, action: "remove", cause })
    })
}

/// Writes each file from within the writing of the one before, so that none replaces an old one
/// until all are complete.
fn write_together(parts: &[Part]) -> Result<()> {
    let Some((part, others)) = parts.split_first() else { return Ok(()) };
    let mut failure_of_others = None;
    let outcome = write_file(&part.path, |out| {
        (part.content)(out)?;
        out.flush()?;
        failure_of_others = write_together(others).err();
        if failure_of_others.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
    });
    failure_of_others.map_or(outcome, Err)
}

/// Writes the counts, and a line for each branch of the `listed` choices that `finish` ends.
fn write_table(
    out: &mut dyn Write,
    space: &StateSpace,
    entries: usize,
    listed: impl Fn(usize) -> bool,
    finish: impl Fn(&mut dyn Write, usize, f64) -> io::Result<()>,
) -> io::Result<()> {
    let in_mdp = |number: usize| match space.model_type {
        ModelType::Mdp => format!(" {number}"),
        _ => String::new(),
    };
    writeln!(out, "{}{} {entries}", space.states(), in_mdp(space.choices()))?;
    for state in 0..space.states() {
        for (position, choice) in space.choices_of(state).enumerate().filter(|c| listed(c.1)) {
            let (source, (targets, weights)) = (in_mdp(position), space.branches(choice));
            for (target, &weight) in targets.iter().zip(weights) {
                write!(out, "{state}{source} {target} ")?;
                finish(out, choice, weight)?;
            }
        }
    }
    Ok(())
}

fn transition_part<'a>(path: PathBuf, export: &'a Export) -> Part<'a> {
    let (space, entries) = (export.space, export.space.targets.len());
    let content = move |out: &mut dyn Write| {
        writeln!(out, "{TYPE_COMMENT}{})", space.model_type.keyword().to_uppercase())?;
        writeln!(out, "# {}", export.record.comment())?;
        let finish = |out: &mut dyn Write, choice, weight| match export.action(choice) {
            "" => writeln!(out, "{}", Digits(weight)),
            action => writeln!(out, "{} {action}", Digits(weight)),
        };
        write_table(out, space, entries, |_| true, finish)
    };
    Part { path, entries, content: Box::new(content) }
}

fn label_part(path: PathBuf, export: &Export) -> Part<'static> {
    let labels = export.all_labels();
    let declarations = labels.iter().enumerate().map(|(k, (name, _))| format!("{k}=\"{name}\""));
    let declarations = Vec::from_iter(declarations).join(" ");
    let by_state = labels_by_state(export.space.states(), &labels).into_iter().enumerate();
    let lines = Vec::from_iter(by_state.filter(|(_, labels)| !labels.is_empty()));
    let entries = lines.len();
    let content = move |out: &mut dyn Write| {
        writeln!(out, "# Labels\n{declarations}")?;
        lines.iter().try_for_each(|(state, labels)| {
            write!(out, "{state}:")?;
            labels.iter().try_for_each(|label| write!(out, " {label}"))?;
            writeln!(out)
        })
    };
    Part { path, entries, content: Box::new(content) }
}

fn state_reward_part<'a>(
    path: PathBuf,
    space: &'a StateSpace,
    name: &'a str,
    values: &'a [f64],
) -> Part<'a> {
    let earning = || values.iter().enumerate().filter(|&(_, &value)| value != 0.0);
    let entries = earning().count();
    let content = move |out: &mut dyn Write| {
        writeln!(out, "{REWARDS_COMMENT} \"{name}\"\n# State rewards")?;
        writeln!(out, "{} {entries}", space.states())?;
        earning().try_for_each(|(state, &value)| writeln!(out, "{state} {}", Digits(value)))
    };
    Part { path, entries, content: Box::new(content) }
}

fn choice_reward_part<'a>(
    path: PathBuf,
    space: &'a StateSpace,
    name: &'a str,
    values: &'a [f64],
) -> Part<'a> {
    let earns = move |choice: usize| values[choice] != 0.0;
    let earning = (0..space.choices()).filter(|&choice| earns(choice));
    let entries = earning.map(|choice| space.branches(choice).0.len()).sum();
    let content = move |out: &mut dyn Write| {
        writeln!(out, "{REWARDS_COMMENT} \"{name}\"\n# Transition rewards")?;
        write_table(out, space, entries, earns, |out, choice, _| {
            writeln!(out, "{}", Digits(values[choice]))
        })
    };
    Part { path, entries, content: Box::new(content) }
}
