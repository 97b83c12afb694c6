//! The order of the variables in a diagram.

use std::collections::BTreeSet;

use crate::Program;

/// The variables as declared, but with *hubs* last: the globals, and a module that synchronises with
/// each of the others apart. Saturation works from the bottom up, and a hub at the top would leave
/// it no transition that stays below.
pub(super) fn hubs_last(program: &Program) -> Vec<usize> {
    let modules: BTreeSet<usize> = program.groups.iter().map(|group| group.owner).collect();
    let owners =
        |groups: &[usize]| Vec::from_iter(groups.iter().map(|&group| program.groups[group].owner));
    let pairs = program
        .synchronisations
        .iter()
        .filter(|sync| sync.groups.len() == 2)
        .map(|sync| owners(&sync.groups));
    let links: BTreeSet<(usize, usize)> =
        pairs.flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])]).collect();
    let is_hub = |owner: usize| {
        owner == 0
            || (modules.len() > 2
                && links.range((owner, 0)..(owner + 1, 0)).count() + 1 == modules.len())
    };
    let mut order: Vec<usize> = (0..program.variables.len()).collect();
    order.sort_by_key(|&variable| is_hub(program.variables[variable].owner));
    order
}
