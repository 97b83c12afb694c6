//! Reading PRISM's explicit files, and Storm's `.tra` and `.lab`.

use std::path::Path;

use markovfit_prism::{ModelType, Rewards, StateSpace};

use super::family::{REWARD_EXTENSIONS, companion, reward_numbers};
use super::{REWARDS_COMMENT, TYPE_COMMENT, labels};
use crate::Result;
use crate::format::exchange::Checked;
use crate::format::exchange::assembly::{Assembly, expected_reward, set_reward};
use crate::format::exchange::record::{Record, mismatch};
use crate::format::exchange::words::{
    Located, check_last_line, content_lines, model_type, real, whole,
};
use crate::format::text::Text;

/// A line of a `.tra` or `.trew` file.
struct Entry<'a> {
    source: usize,
    /// Among the choices of the source; 0 in a chain.
    position: usize,
    target: usize,
    value: f64,
    action: &'a str,
    line: &'a str,
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str, is_mdp: bool) -> Checked<Self> {
        let mut words = line.split_ascii_whitespace();
        let mut word = || words.next().ok_or("the line has too few columns");
        let source = whole(word()?)?;
        let position = if is_mdp { whole(word()?)? } else { 0 };
        let (target, value) = (whole(word()?)?, real(word()?)?);
        let action = words.next().unwrap_or_default();
        if words.next().is_some() {
            return Err("the line has too many columns".into());
        }
        Ok(Self { source, position, target, value, action, line })
    }

    fn key(&self) -> (usize, usize, usize) {
        (self.source, self.position, self.target)
    }

    fn shares_choice(&self, other: &Self) -> bool {
        (self.source, self.position) == (other.source, other.position)
    }
}

/// A file that begins with a line of counts, the last of which is that of the lines after it.
struct Table<'a> {
    header: &'a str,
    counts: Vec<usize>,
    lines: Vec<&'a str>,
}

impl<'a> Table<'a> {
    fn read(text: &'a Text) -> Result<Self> {
        let mut lines = content_lines(text, "#");
        let header = lines.next().ok_or_else(|| text.fault_at_end("the counts are missing"))?;
        let counts = header.split_whitespace().map(whole).collect::<Checked<Vec<_>>>();
        let (counts, lines) = (counts.at(text, header)?, Vec::from_iter(lines));
        match counts[..] {
            [_, count] | [_, _, count] if count == lines.len() => {
                Ok(Self { header, counts, lines })
            }
            [_, count] | [_, _, count] => Err(text.fault_at_end(format!(
                "the file ends after {} entries, but declares {count}",
                lines.len()
            ))),
            _ => Err(text.fault_at(header, "two counts were expected, or three for an MDP")),
        }
    }

    /// The same for a file of rewards, which must be for a model of this size.
    fn read_for(text: &'a Text, states: usize) -> Result<Self> {
        let table = Self::read(text)?;
        if table.counts[0] != states {
            let cause =
                format!("this is for {} states, and the model has {states}", table.counts[0]);
            return Err(text.fault_at(table.header, cause));
        }
        Ok(table)
    }
}

/// What follows `start` in the first comment that begins with it.
fn comment<'a>(text: &'a Text, start: &str) -> Option<&'a str> {
    let mut comments = text.lines().map(|(_, line)| line).take_while(|line| line.starts_with('#'));
    comments.find_map(|line| line.strip_prefix(start))
}

fn sorted_entries<'a>(text: &Text, lines: &[&'a str], is_mdp: bool) -> Result<Vec<Entry<'a>>> {
    let entries = lines.iter().map(|line| Entry::parse(line, is_mdp).at(text, line));
    let mut entries = entries.collect::<Result<Vec<_>>>()?;
    entries.sort_by_key(Entry::key);
    Ok(entries)
}

/// The content of a `.tra` file.
struct Transitions<'a> {
    header: &'a str,
    model_type: ModelType,
    /// Whether the file leaves open if it holds probabilities or rates.
    is_type_guessed: bool,
    states: usize,
    entries: Vec<Entry<'a>>,
}

impl<'a> Transitions<'a> {
    fn read(text: &'a Text) -> Result<Self> {
        let mut lines = content_lines(text, "#");
        if let Some(header) = lines.next().filter(|line| line.starts_with(char::is_alphabetic)) {
            // Storm's files have the type in place of the counts.
            let model_type = model_type(header).at(text, header)?;
            let entries =
                sorted_entries(text, &Vec::from_iter(lines), model_type == ModelType::Mdp)?;
            let last = entries.iter().map(|entry| entry.source.max(entry.target)).max();
            let states = last.map_or(0, |last| last.saturating_add(1));
            return Ok(Self { header, model_type, is_type_guessed: false, states, entries });
        }

        let Table { header, counts, lines } = Table::read(text)?;
        let is_mdp = counts.len() == 3;
        let named = comment(text, TYPE_COMMENT)
            .map(|rest| model_type(rest.trim_end_matches(')')).at(text, rest))
            .transpose()?;
        let entries = sorted_entries(text, &lines, is_mdp)?;
        let model_type = match named {
            Some(named) if is_mdp == (named == ModelType::Mdp) => named,
            Some(_) => return Err(text.fault_at(header, "the counts do not suit the model type")),
            None if is_mdp => ModelType::Mdp,
            None if entries.iter().any(|entry| entry.value > 1.0 + 1e-9) => ModelType::Ctmc,
            None => ModelType::Dtmc,
        };
        let choices = entries.chunk_by(Entry::shares_choice).count();
        if is_mdp && choices != counts[1] {
            let cause = format!("{} choices are declared, but {choices} listed", counts[1]);
            return Err(text.fault_at(header, cause));
        }
        let is_type_guessed = named.is_none() && !is_mdp;
        Ok(Self { header, model_type, is_type_guessed, states: counts[0], entries })
    }

    /// The model so far, and the number that each listed choice has in it.
    fn assemble(&self, text: &Text) -> Result<(Assembly, Vec<usize>)> {
        let mut assembly = Assembly::new(self.model_type, self.states, text.content.len())
            .at(text, self.header)?;
        let explain = |cause: String| match self.is_type_guessed {
            true => format!("{cause}; a CTMC needs the first line \"{TYPE_COMMENT}CTMC)\""),
            false => cause,
        };
        let mut numbers = Vec::new();
        for choice in self.entries.chunk_by(Entry::shares_choice) {
            for entry in choice {
                assembly.branch(entry.target, entry.value).at(text, entry.line)?;
            }
            let Entry { source, action, line, .. } = choice[0];
            assembly.state(source).at(text, line)?;
            numbers.push(assembly.choice(source, action).map_err(explain).at(text, line)?);
        }
        Ok((assembly, numbers))
    }

    /// The expected reward of each listed choice, from the lines of a `.trew` file.
    fn choice_rewards(&self, text: &Text, lines: &[&str]) -> Result<Vec<f64>> {
        let mut branches = Vec::from_iter(self.entries.iter().map(|entry| (entry.value, 0.0)));
        let rewards = sorted_entries(text, lines, self.model_type == ModelType::Mdp)?;
        // A chain may list one pair of states for each of several actions.
        for parallel in rewards.chunk_by(|a, b| a.key() == b.key()) {
            let key = parallel[0].key();
            let start = self.entries.partition_point(|entry| entry.key() < key);
            let end = self.entries.partition_point(|entry| entry.key() <= key);
            if parallel.len() > end - start {
                return Err(
                    text.fault_at(parallel[end - start].line, "there is no such transition")
                );
            }
            for (k, place) in (start..end).enumerate() {
                let reward = match parallel {
                    _ if parallel.iter().any(|reward| !reward.action.is_empty()) => {
                        parallel.iter().find(|reward| reward.action == self.entries[place].action)
                    }
                    [for_all] => Some(for_all),
                    _ => parallel.get(k),
                };
                branches[place].1 = reward.map_or(0.0, |reward| reward.value);
            }
        }
        let mut branches = branches.into_iter();
        let expected = |choice: &[Entry]| {
            expected_reward(Vec::from_iter(branches.by_ref().take(choice.len())).into_iter())
        };
        Ok(self.entries.chunk_by(Entry::shares_choice).map(expected).collect())
    }
}

fn read_state_reward(line: &str, assembly: &Assembly, values: &mut Vec<f64>) -> Checked {
    let (state, value) = line.split_once([' ', '\t']).ok_or("\"state reward\" was expected")?;
    set_reward(values, assembly.state(whole(state)?)? as usize, real(value.trim())?);
    Ok(())
}

pub(in crate::format::exchange) fn read(tra: &Path, text: &Text) -> Result<StateSpace> {
    let record = Record::find(text, "#")?;
    let open = |number, extension| -> Result<Option<Text>> {
        let path = companion(tra, number, extension);
        let text = path.exists().then(|| Text::read(&path)).transpose()?;
        text.iter().filter(|_| record.is_some()).try_for_each(check_last_line)?;
        Ok(text)
    };
    let transitions = Transitions::read(text)?;
    let (mut assembly, choice_numbers) = transitions.assemble(text)?;

    let mut companion_entries = Vec::new();
    match open(None, "lab")? {
        Some(text) => companion_entries.push(labels::read(&text, &mut assembly)?),
        None => assembly.label("init").push(0),
    }
    let mut structures = Vec::new();
    for number in reward_numbers(tra) {
        let mut rewards = Rewards::default();
        for extension in REWARD_EXTENSIONS {
            let Some(text) = open(number, extension)? else { continue };
            if let Some(name) = comment(&text, REWARDS_COMMENT) {
                rewards.name = name.trim_start_matches(':').trim().trim_matches('"').into();
            }
            let lines = Table::read_for(&text, transitions.states)?.lines;
            companion_entries.push(lines.len());
            if extension == "srew" {
                for line in lines {
                    read_state_reward(line, &assembly, &mut rewards.states).at(&text, line)?;
                }
            } else {
                let values = transitions.choice_rewards(&text, &lines)?;
                for (&number, value) in choice_numbers.iter().zip(values) {
                    set_reward(&mut rewards.choices, number, value);
                }
            }
        }
        structures.push(rewards);
    }

    let mut space = assembly.finish(structures).at(text, transitions.header)?;
    if let Some((record, line)) = record {
        check_last_line(text)?;
        if record.companion_entries != companion_entries {
            let cause = "a .lab, .srew or .trew file beside this one is missing, extra or changed";
            return Err(text.fault_at(line, mismatch(cause.into())));
        }
        record.restore(&mut space).at(text, line)?;
    }
    Ok(space)
}
