//! Storm's text format, DRN.

use std::io::{self, Write};

use markovfit_prism::{ModelType, Rewards, StateSpace};

use super::Checked;
use super::assembly::{Assembly, set_reward};
use super::export::{Export, NO_ACTION, labels_by_state};
use super::record::Record;
use super::words::{Digits, Located, check_last_line, content_lines, model_type, real, whole};
use crate::Result;
use crate::error::quoted;
use crate::format::text::Text;

/// How far, relatively, rounded rates may sum from their state's exit rate.
const ROUGH_EXIT_RATE: f64 = 1e-4;
/// How many rewards a model may have beyond those that its file is long enough to spell out.
const MOST_IMPLIED_REWARDS: usize = 1 << 24;

pub(super) fn write(out: &mut dyn Write, export: &Export) -> io::Result<()> {
    let (space, labels, rewards) = (export.space, export.all_labels(), export.all_rewards());
    writeln!(out, "// {}", export.record.comment())?;
    writeln!(out, "@type: {}", space.model_type.keyword().to_uppercase())?;
    writeln!(out, "@value_type: double\n@parameters\n\n@reward_models")?;
    writeln!(out, "{}", Vec::from_iter(rewards.iter().map(|r| &r.name[..])).join(" "))?;
    writeln!(out, "@nr_states\n{}\n@nr_choices\n{}\n@model", space.states(), space.choices())?;
    let choices_earn = rewards.iter().any(|rewards| !rewards.choices.is_empty());

    for (state, own_labels) in labels_by_state(space.states(), &labels).iter().enumerate() {
        write!(out, "state {state}")?;
        if space.model_type == ModelType::Ctmc {
            write!(out, " !{}", Digits(space.branches(state).1.iter().sum()))?;
        }
        if !rewards.is_empty() {
            write_rewards(out, rewards.iter().map(|rewards| rewards.states.get(state)))?;
        }
        own_labels.iter().try_for_each(|&label| write!(out, " {}", labels[label].0))?;
        writeln!(out)?;
        for choice in space.choices_of(state) {
            let action = export.action(choice);
            write!(out, "\taction {}", if action.is_empty() { NO_ACTION } else { action })?;
            if choices_earn {
                write_rewards(out, rewards.iter().map(|rewards| rewards.choices.get(choice)))?;
            }
            writeln!(out)?;
            let (targets, weights) = space.branches(choice);
            for (target, &weight) in targets.iter().zip(weights) {
                writeln!(out, "\t\t{target} : {}", Digits(weight))?;
            }
        }
    }
    Ok(())
}

fn write_rewards<'a>(
    out: &mut dyn Write,
    values: impl Iterator<Item = Option<&'a f64>>,
) -> io::Result<()> {
    for (k, value) in values.enumerate() {
        out.write_all(if k == 0 { b" [" } else { b"," })?;
        match value {
            Some(&value) if value != 0.0 => write!(out, "{}", Digits(value))?,
            _ => out.write_all(b"0")?,
        }
    }
    out.write_all(b"]")
}

pub(super) fn is_model(text: &Text) -> bool {
    content_lines(text, "//").next().is_some_and(|line| line.starts_with("@type"))
}

/// The values of the header's sections, as slices of the file.
#[derive(Default)]
struct Header<'a> {
    model_type: Option<&'a str>,
    rewards: Option<&'a str>,
    states: Option<&'a str>,
    choices: Option<&'a str>,
}

fn read_header<'a>(text: &Text, lines: &mut impl Iterator<Item = &'a str>) -> Result<Header<'a>> {
    let (mut header, mut section) = (Header::default(), "");
    for line in lines {
        let mut value = line;
        if line.starts_with('@') {
            (section, value) = line.split_once(':').unwrap_or((line, ""));
            value = value.trim();
        }
        match section {
            "@model" => return Ok(header),
            _ if value.is_empty() => {}
            "@type" => header.model_type = Some(value),
            "@reward_models" => header.rewards = Some(value),
            "@nr_states" => header.states = Some(value),
            "@nr_choices" => header.choices = Some(value),
            "@value_type" if ["double", "rational", "exact"].contains(&value) => {}
            "@value_type" | "@parameters" | "@placeholders" => {
                return Err(text.fault_at(line, "parametric and interval models are not supported"));
            }
            _ => return Err(text.fault_at(line, format!("{} is no DRN header", quoted(line)))),
        }
    }
    Err(text.fault_at_end("the file ends before @model"))
}

/// Where a structure without a name would stand among the `names`, a slice of the file. Storm
/// writes a space after each name, so all that shows of it is a space too many.
fn place_of_unnamed(text: &Text, names: &str) -> usize {
    let before = &text.content[..names.as_ptr().addr() - text.content.as_ptr().addr()];
    let words = names.split(' ').take_while(|name| !name.is_empty());
    if before.ends_with(' ') { 0 } else { words.count() }
}

/// The reading of the lines after `@model`.
struct Body {
    assembly: Assembly,
    rewards: Vec<Rewards>,
    /// Until the first list of rewards shows whether a structure without a name exists.
    unnamed_place: Option<usize>,
    states: usize,
    choices: usize,
    first_choice_of_state: usize,
    exit_rate: Option<f64>,
}

impl Body {
    /// Splits off a leading list of rewards; without one, there are no values.
    fn reward_list<'a>(&mut self, rest: &'a str) -> Checked<(Vec<f64>, &'a str)> {
        let Some(list) = rest.strip_prefix('[') else { return Ok((Vec::new(), rest)) };
        let (list, rest) = list.split_once(']').ok_or("the list of rewards has no end")?;
        let values = list.split(',').map(|word| real(word.trim())).collect::<Checked<Vec<_>>>()?;
        if let Some(place) = self.unnamed_place.take()
            && values.len() == self.rewards.len() + 1
        {
            self.rewards.insert(place.min(self.rewards.len()), Rewards::default());
        }
        if values.len() != self.rewards.len() {
            let (values, structures) = (values.len(), self.rewards.len());
            return Err(format!("there are {values} rewards for {structures} reward structures"));
        }
        Ok((values, rest.trim_start()))
    }

    /// Reads what follows the word `state`.
    fn state(&mut self, rest: &str) -> Checked {
        let (number, mut rest) = first_word(rest);
        if whole(number)? != self.states {
            return Err(format!("state {} was expected here", self.states));
        }
        let state = self.assembly.state(self.states)?;
        self.exit_rate = None;
        if let Some(marked) = rest.strip_prefix('!') {
            let (rate, after) = first_word(marked);
            (self.exit_rate, rest) = (Some(real(rate)?), after);
        }
        let (values, mut rest) = self.reward_list(rest)?;
        for (rewards, value) in self.rewards.iter_mut().zip(values) {
            set_reward(&mut rewards.states, self.states, value);
        }
        while !rest.is_empty() {
            let (label, after) = match rest.strip_prefix('"') {
                Some(inside) => inside.split_once('"').ok_or("a label's quotes have no end")?,
                None => first_word(rest),
            };
            self.assembly.label(label).push(state);
            rest = after.trim_start();
        }
        self.states += 1;
        self.first_choice_of_state = self.choices;
        Ok(())
    }

    /// Reads a line `target : weight`, and gives the weight.
    fn branch(&mut self, line: &str) -> Checked<f64> {
        let (target, weight) = line.split_once(':').ok_or("\"target : value\" was expected")?;
        let weight = real(weight.trim())?;
        self.assembly.branch(whole(target.trim())?, weight)?;
        Ok(weight)
    }

    /// Reads what follows the word `action`, after branches whose weights have the sum `total`.
    fn choice(&mut self, rest: &str, total: f64) -> Checked {
        let state = self.states.checked_sub(1).ok_or("this action belongs to no state")?;
        if let Some(rate) = self.exit_rate
            && (total - rate).abs() > ROUGH_EXIT_RATE * rate
        {
            return Err(format!("the rates sum to {total}, but the exit rate is {rate}"));
        }
        let (name, rest) = first_word(rest);
        let (values, rest) = self.reward_list(rest)?;
        if !rest.is_empty() {
            return Err(format!("{} was not expected after the action", quoted(rest)));
        }
        // A model without actions has the positions of its choices in their place.
        let unnamed =
            name == NO_ACTION || name.parse() == Ok(self.choices - self.first_choice_of_state);
        let choice = self.assembly.choice(state, if unnamed { "" } else { name })?;
        for (rewards, value) in self.rewards.iter_mut().zip(values) {
            set_reward(&mut rewards.choices, choice, value);
        }
        self.choices += 1;
        Ok(())
    }
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    (word, rest.trim_start())
}

pub(super) fn read(text: &Text) -> Result<StateSpace> {
    let record = Record::find(text, "//")?;
    let mut lines = content_lines(text, "//").peekable();
    let header = read_header(text, &mut lines)?;
    let (Some(keyword), Some(count)) = (header.model_type, header.states) else {
        return Err(text.fault(0, "the header needs @type and @nr_states"));
    };
    let (model_type, states) =
        (model_type(keyword).at(text, keyword)?, whole(count).at(text, count)?);
    let names = header.rewards.unwrap_or_default().split_whitespace();
    let mut body = Body {
        assembly: Assembly::new(model_type, states, text.content.len()).at(text, count)?,
        rewards: names.map(|name| Rewards { name: name.into(), ..Rewards::default() }).collect(),
        unnamed_place: Some(header.rewards.map_or(0, |names| place_of_unnamed(text, names))),
        states: 0,
        choices: 0,
        first_choice_of_state: 0,
        exit_rate: None,
    };
    if body.rewards.len().saturating_mul(states) > text.content.len() + MOST_IMPLIED_REWARDS {
        return Err(text.fault_at(count, "the file is too short for the rewards of these states"));
    }

    while let Some(line) = lines.next() {
        match first_word(line) {
            ("state", rest) => body.state(rest).at(text, line)?,
            ("action", rest) => {
                let mut total = 0.0;
                while let Some(branch) = lines.next_if(|next| next.as_bytes()[0].is_ascii_digit()) {
                    total += body.branch(branch).at(text, branch)?;
                }
                body.choice(rest, total).at(text, line)?;
            }
            _ => return Err(text.fault_at(line, "a state or an action was expected here")),
        }
    }
    let choices = header.choices.map(|count| whole(count).at(text, count)).transpose()?;
    let choices = choices.unwrap_or(body.choices.max(states));
    if (body.states, body.choices) != (states, choices) {
        return Err(text.fault_at_end(format!(
            "the file ends after {} of {states} states and {} of {choices} choices",
            body.states, body.choices
        )));
    }

    // A label without states appears nowhere else in the file.
    for (identifier, _) in record.iter().flat_map(|(record, _)| &record.labels) {
        body.assembly.label(identifier);
    }
    let mut space = body.assembly.finish(body.rewards).map_err(|cause| text.fault_at_end(cause))?;
    if let Some((record, line)) = record {
        check_last_line(text)?;
        record.restore(&mut space).at(text, line)?;
    }
    Ok(space)
}
