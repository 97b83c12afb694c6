//! Writing PRISM source.

use std::collections::BTreeMap;
use std::io::{self, Write};

use markovfit_prism::{ModelType, Rewards, StateSpace};
use rustc_hash::FxHashMap;

use super::expression::{condition, literal, lookup};
use crate::format::exchange::export::Export;

/// Up to this many choices, each has a command of its own. Model checkers try every command in
/// every state, so in a larger model neighbouring states share one.
const MOST_PLAIN_CHOICES: usize = 4096;
/// The number of neighbours that then share a command.
const BLOCK: usize = 256;
/// Up to this many different rewards in a row are listed one by one.
const MOST_PLAIN_REWARDS: usize = 64;
/// How far from 1 a sum may be, with a margin to PRISM's 1e-12.
const LARGEST_DEFECT: f64 = 5e-13;

/// A model, and the commands that will stand for it.
pub(in crate::format::exchange) struct Commands<'a> {
    pub export: Export<'a>,
    /// The identifiers of the choices that cannot use that of their action.
    own_actions: FxHashMap<usize, String>,
}

impl<'a> Commands<'a> {
    pub fn new(mut export: Export<'a>) -> Self {
        let space = export.space;
        if deadlocks_earn(space) {
            let identifier = export.label_identifiers.fresh("deadlock");
            export.labels.push((identifier.clone(), &space.deadlocks));
            export.record.deadlock_label = Some(identifier);
        }
        Self { own_actions: separate_rewarded_choices(&mut export), export }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (export, space) = (&self.export, self.export.space);
        writeln!(out, "// {}\n", export.record.comment())?;
        writeln!(out, "{}\n\nmodule exported", space.model_type.keyword())?;
        write!(out, "  s : [0..{}]", (space.states() - 1).max(1))?;
        if let [only] = space.initial[..] {
            write!(out, " init {only}")?;
        }
        writeln!(out, ";\n")?;
        self.write_commands(out)?;
        writeln!(out, "endmodule\n")?;
        if space.initial.len() > 1 {
            writeln!(out, "init {} endinit\n", condition(&space.initial))?;
        }
        for (identifier, states) in &export.labels {
            writeln!(out, "label \"{identifier}\" = {};", condition(states))?;
        }
        for (identifier, rewards) in &export.rewards {
            writeln!(out, "\nrewards \"{identifier}\"")?;
            self.write_rewards(out, rewards)?;
            writeln!(out, "endrewards")?;
        }
        writeln!(out)?;
        for (identifier, states) in &export.label_rewards {
            writeln!(out, "rewards \"{identifier}\" {} : 1; endrewards", condition(states))?;
        }
        Ok(())
    }

    fn action(&self, choice: usize) -> &str {
        self.own_actions.get(&choice).map_or_else(|| self.export.action(choice), String::as_str)
    }

    fn write_commands(&self, out: &mut dyn Write) -> io::Result<()> {
        let space = self.export.space;
        let is_left_out = |state: usize| {
            self.export.record.deadlock_label.is_none()
                && space.deadlocks.binary_search(&(state as u32)).is_ok()
        };
        let block = if space.choices() > MOST_PLAIN_CHOICES { BLOCK } else { 1 };
        for start in (0..space.states()).step_by(block) {
            let mut commands = BTreeMap::<_, Vec<_>>::new();
            for state in (start..space.states().min(start + block)).filter(|&s| !is_left_out(s)) {
                for (position, choice) in space.choices_of(state).enumerate() {
                    let row = Row::new(space, state, choice);
                    commands.entry((position, self.action(choice))).or_default().push(row);
                }
            }
            commands.iter().try_for_each(|((_, action), rows)| write_command(out, action, rows))?;
        }
        if space.deadlocks.len() == space.states() && is_left_out(0) {
            // Storm refuses a module without commands.
            writeln!(out, "  [] s<0 -> true;")?;
        }
        Ok(())
    }

    fn write_rewards(&self, out: &mut dyn Write, rewards: &Rewards) -> io::Result<()> {
        let space = self.export.space;
        let mut by_action = BTreeMap::<_, Vec<_>>::new();
        for state in 0..space.states() {
            let own = rewards.states.get(state).map(|&value| (None, value));
            let choices = space.choices_of(state).filter_map(|choice| {
                rewards.choices.get(choice).map(|&value| (Some(self.action(choice)), value))
            });
            for (action, value) in own.into_iter().chain(choices).filter(|item| item.1 != 0.0) {
                by_action.entry(action).or_default().push((state as u32, value));
            }
        }
        if by_action.is_empty() {
            // Storm refuses a structure without items.
            return writeln!(out, "  true : 0;");
        }
        for (action, mut values) in by_action {
            values.dedup();
            let prefix = action.map(|action| format!("[{action}] ")).unwrap_or_default();
            let runs = Vec::from_iter(values.chunk_by(|a, b| a.1 == b.1));
            for item in if runs.len() > MOST_PLAIN_REWARDS { vec![&values[..]] } else { runs } {
                let guard = condition(&Vec::from_iter(item.iter().map(|&(state, _)| state)));
                let value = lookup(item.iter().map(|&(state, value)| (state, literal(value))));
                writeln!(out, "  {prefix}{guard} : {value};")?;
            }
        }
        Ok(())
    }
}

/// Whether a deadlock has a reward, which Storm would drop unless the state has a command.
fn deadlocks_earn(space: &StateSpace) -> bool {
    let earns = |values: &[f64], place: usize| values.get(place).is_some_and(|&value| value != 0.0);
    space.deadlocks.iter().map(|&state| state as usize).any(|state| {
        space.observed_labels > 0
            || space.rewards.iter().any(|rewards| {
                earns(&rewards.states, state) || earns(&rewards.choices, space.choice_starts[state])
            })
    })
}

/// PRISM gives rewards to a state and an action, so choices that share both but earn differently
/// need identifiers of their own.
fn separate_rewarded_choices(export: &mut Export) -> FxHashMap<usize, String> {
    let space = export.space;
    let earnings = |choice: usize| space.rewards.iter().map(move |r| r.choices.get(choice));
    let (mut variants, mut own_actions) = (FxHashMap::default(), FxHashMap::default());
    for state in (0..space.states()).filter(|&state| space.choices_of(state).len() > 1) {
        let mut firsts = FxHashMap::default();
        for (position, choice) in space.choices_of(state).enumerate() {
            let action = space.choice_actions[choice] as usize;
            if earnings(choice).ne(earnings(*firsts.entry(action).or_insert(choice))) {
                let identifier: &String = variants.entry((action, position)).or_insert_with(|| {
                    let identifier = export.action_identifiers.fresh(&space.actions[action]);
                    export.record.actions.push((identifier.clone(), space.actions[action].clone()));
                    identifier
                });
                own_actions.insert(choice, identifier.clone());
            }
        }
    }
    own_actions
}

/// One state's part in a command.
struct Row<'a> {
    state: u32,
    targets: &'a [u32],
    weights: &'a [f64],
    /// 1, unless the probabilities' sum is too rough for PRISM.
    divisor: f64,
}

impl<'a> Row<'a> {
    fn new(space: &'a StateSpace, state: usize, choice: usize) -> Self {
        let (targets, weights) = space.branches(choice);
        let sum: f64 = weights.iter().sum();
        let is_rough = space.model_type != ModelType::Ctmc && (sum - 1.0).abs() > LARGEST_DEFECT;
        Self { state: state as u32, targets, weights, divisor: if is_rough { sum } else { 1.0 } }
    }
}

/// Rows shorter than the longest are filled with branches of weight 0, which both tools drop.
fn write_command(out: &mut dyn Write, action: &str, rows: &[Row]) -> io::Result<()> {
    let guard = condition(&Vec::from_iter(rows.iter().map(|row| row.state)));
    write!(out, "  [{action}] {guard} ->")?;
    for k in 0..rows.iter().map(|row| row.targets.len()).max().unwrap_or(0) {
        let weight = |row: &Row| literal(row.weights.get(k).map_or(0.0, |w| w / row.divisor));
        let weights = lookup(rows.iter().map(|row| (row.state, weight(row))));
        let target = |row: &Row| Some((row.state, row.targets.get(k)?.to_string()));
        let targets = lookup(rows.iter().filter_map(target));
        write!(out, "{} {weights}:(s'={targets})", if k == 0 { "" } else { " +" })?;
    }
    writeln!(out, ";")
}
