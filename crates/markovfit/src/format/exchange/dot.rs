//! Graphviz's DOT, for looking at a model.

use std::io::{self, Write};

use markovfit_prism::{ModelType, StateSpace};

use super::export::labels_by_state;

pub(super) fn write(out: &mut dyn Write, space: &StateSpace) -> io::Result<()> {
    writeln!(out, "digraph {} {{", space.model_type.keyword())?;
    writeln!(out, "  rankdir=LR;\n  node [shape=box, style=rounded];")?;
    let labels = Vec::from_iter(space.labels.iter().map(|l| (&l.name[..], &l.states[..])));
    for (state, own_labels) in labels_by_state(space.states(), &labels).iter().enumerate() {
        write!(out, "  {state} [label=\"{state}")?;
        own_labels.iter().try_for_each(|&label| write!(out, "\\n{}", escaped(labels[label].0)))?;
        writeln!(out, "\"];")?;
    }
    for (k, state) in space.initial.iter().enumerate() {
        let weight = space.initial_weights.as_ref().map(|weights| rounded(weights[k]));
        writeln!(out, "  start{state} [shape=none, label=\"{}\"];", weight.unwrap_or_default())?;
        writeln!(out, "  start{state} -> {state};")?;
    }
    for state in 0..space.states() {
        for choice in space.choices_of(state) {
            let mut source = state.to_string();
            if space.model_type == ModelType::Mdp {
                let action = escaped(&space.actions[space.choice_actions[choice] as usize]);
                source = format!("choice{choice}");
                writeln!(out, "  {source} [shape=point];")?;
                writeln!(out, "  {state} -> {source} [label=\"{action}\", arrowhead=none];")?;
            }
            let (targets, weights) = space.branches(choice);
            for (target, &weight) in targets.iter().zip(weights) {
                writeln!(out, "  {source} -> {target} [label=\"{}\"];", rounded(weight))?;
            }
        }
    }
    writeln!(out, "}}")
}

/// Four significant digits.
fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if (1e-4..1e6).contains(&short) { short.to_string() } else { format!("{short:e}") }
}

/// The inside of a string that Graphviz shows as the name, with control characters spelled out.
fn escaped(name: &str) -> String {
    let mut inside = String::new();
    for character in name.chars() {
        match character {
            '"' => inside.push_str("&quot;"),
            '&' => inside.push_str("&amp;"),
            '<' => inside.push_str("&lt;"),
            '>' => inside.push_str("&gt;"),
            '\\' => inside.push_str("\\\\"),
            _ if character.is_control() => {
                inside.push_str(&format!("\\{}", character.escape_default()))
            }
            _ => inside.push(character),
        }
    }
    inside
}
