//! Parallel composition: which groups of commands move together.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::program::Synchronisation;
use crate::syntax::{Name, Shared, System};
use crate::{Result, Source};

const MOST_SYNCHRONISATIONS: usize = 1 << 20;

/// Numbers the actions, with 0 for none.
pub(crate) struct Actions<'a>(FxHashMap<&'a str, usize>);

impl Default for Actions<'_> {
    fn default() -> Self {
        Self(FxHashMap::from_iter([("", 0)]))
    }
}

impl<'a> Actions<'a> {
    pub fn number(&mut self, name: &'a str) -> usize {
        let next = self.0.len();
        *self.0.entry(name).or_insert(next)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.0.get(name).copied()
    }

    pub fn into_names(self) -> Vec<String> {
        let mut names = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(name, number)| names[number] = name.to_owned());
        names
    }
}

/// A module's name, and its group for each of its actions.
pub(crate) type Alphabet<'a> = (&'a str, Vec<(usize, usize)>);

/// For each action of a part of the system, the sets of groups that can take it. An action with
/// none is blocked.
type Moves = BTreeMap<usize, Vec<Vec<usize>>>;

/// Composes the modules as the `system` block says, or else over their common actions.
pub(crate) fn compose<'a>(
    source: &Source,
    system: Option<&(usize, System<'a>)>,
    modules: &[Alphabet<'a>],
    actions: &mut Actions<'a>,
) -> Result<Vec<Synchronisation>> {
    let at = system.map_or(0, |system| system.0);
    let mut composer = Composer { source, at, modules, actions, used: vec![false; modules.len()] };
    let moves = match system {
        Some((_, system)) => composer.moves(system)?,
        None => (0..modules.len()).try_fold(Moves::new(), |left, module| {
            let right = composer.module(module);
            composer.parallel(left, right, &Shared::Common)
        })?,
    };
    if let Some(unused) = composer.used.iter().position(|used| !used) {
        return Err(source
            .fault(at, format!("the system block leaves out the module {}", modules[unused].0)));
    }
    let of_action = |(action, sets): (usize, Vec<Vec<usize>>)| {
        sets.into_iter().map(move |groups| Synchronisation { action, groups })
    };
    Ok(moves.into_iter().flat_map(of_action).collect())
}

struct Composer<'c, 'a> {
    source: &'c Source,
    at: usize,
    modules: &'c [Alphabet<'a>],
    actions: &'c mut Actions<'a>,
    used: Vec<bool>,
}

impl<'a> Composer<'_, 'a> {
    fn module(&mut self, module: usize) -> Moves {
        self.used[module] = true;
        self.modules[module].1.iter().map(|&(action, group)| (action, vec![vec![group]])).collect()
    }

    fn action(&self, name: Name) -> Result<usize> {
        self.actions
            .find(name.text)
            .ok_or_else(|| self.source.fault(name.at, format!("{} is not an action", name.text)))
    }

    fn moves(&mut self, system: &System<'a>) -> Result<Moves> {
        match system {
            System::Module(name) => {
                match self.modules.iter().position(|module| module.0 == name.text) {
                    Some(module) if !self.used[module] => Ok(self.module(module)),
                    Some(_) => Err(self
                        .source
                        .fault(name.at, format!("{} stands twice in the system block", name.text))),
                    None => {
                        Err(self.source.fault(name.at, format!("{} is not a module", name.text)))
                    }
                }
            }
            System::Parallel(first, rest) => {
                rest.iter().try_fold(self.moves(first)?, |left, (shared, right)| {
                    let right = self.moves(right)?;
                    self.parallel(left, right, shared)
                })
            }
            System::Renamed(inner, renamings) => {
                renamings.iter().try_fold(self.moves(inner)?, |moves, pairs| {
                    let mut new_names = FxHashMap::default();
                    for &(old, new) in pairs {
                        new_names.insert(self.action(old)?, self.actions.number(new));
                    }
                    let mut renamed = Moves::new();
                    for (action, sets) in moves {
                        renamed
                            .entry(*new_names.get(&action).unwrap_or(&action))
                            .or_default()
                            .extend(sets);
                    }
                    Ok(renamed)
                })
            }
        }
    }

    fn parallel(&self, mut left: Moves, mut right: Moves, shared: &Shared) -> Result<Moves> {
        let mut together: Vec<usize> = match shared {
            Shared::Common => right
                .keys()
                .copied()
                .filter(|action| *action != 0 && left.contains_key(action))
                .collect(),
            Shared::Listed(names) => {
                names.iter().map(|name| self.action(*name)).collect::<Result<_>>()?
            }
        };
        together.sort_unstable();
        together.dedup();
        for action in together {
            let (ours, theirs) =
                (left.entry(action).or_default(), right.remove(&action).unwrap_or_default());
            if ours.len() * theirs.len() > MOST_SYNCHRONISATIONS {
                return Err(self.source.fault(
                    self.at,
                    format!("an action can be taken in more than {MOST_SYNCHRONISATIONS} ways"),
                ));
            }
            *ours = ours
                .iter()
                .flat_map(|a| theirs.iter().map(move |b| [&a[..], b].concat()))
                .collect();
        }
        right.into_iter().for_each(|(action, sets)| left.entry(action).or_default().extend(sets));
        Ok(left)
    }
}
