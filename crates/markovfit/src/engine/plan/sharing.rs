//! Cuts pieces into heads and tails, and groups them into jobs that share prefixes and suffixes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::pieces::Piece;
use super::{Budget, Job, Path, Source};
use crate::engine::layout::Layout;
use crate::workers::Workers;

/// Shorter common suffixes save less than a tail costs, and random data is full of them.
const SHORTEST_TAIL: usize = 6;
const MOST_PIECES: usize = 4096;

pub(super) fn jobs(
    pieces: &[Piece],
    numbers: Vec<usize>,
    budget: Budget,
    layout: &Layout,
    workers: &Workers,
) -> Vec<Job> {
    let bits = (layout.alphabet.tags.len() as u32 + 1).ilog2() + 1;
    let (by_prefix, by_suffix) = if layout.alphabet.is_by_row() {
        // No two rows are the same symbol, and neighbours in memory step together.
        (numbers.iter().map(|&k| (k, 0)).collect(), Vec::new())
    } else {
        let forwards = |k: usize| {
            let origin = u32::from(pieces[k].origin == Source::Initial);
            std::iter::once(origin).chain(pieces[k].symbols.iter().copied())
        };
        let sorted = |&is_forward: &bool| match is_forward {
            true => sort(&numbers, bits, forwards),
            false => sort(&numbers, bits, |k| pieces[k].symbols.iter().rev().copied()),
        };
        let mut both = if numbers.len() > MOST_PIECES {
            workers.map(&[true, false], sorted)
        } else {
            vec![sorted(&true), sorted(&false)]
        };
        (both.swap_remove(0), both.swap_remove(0))
    };
    let (prefixes, suffixes) =
        (longest(&by_prefix, pieces.len()), longest(&by_suffix, pieces.len()));
    let cut = |k: usize| cut(pieces[k].symbols.len(), prefixes[k].saturating_sub(1), suffixes[k]);

    let mut tail_users: FxHashMap<&[u32], usize> = FxHashMap::default();
    for tail in numbers.iter().map(|&k| &pieces[k].symbols[cut(k) + 1..]) {
        if !tail.is_empty() {
            *tail_users.entry(tail).or_default() += 1;
        }
    }

    let (mut jobs, mut open, mut first) = (Vec::new(), OpenJob::default(), 0);
    for (place, &(k, common)) in by_prefix.iter().enumerate() {
        let (head, tail) = pieces[k].symbols.split_at(cut(k) + 1);
        let new_nodes = head.len().saturating_sub(open.latest_head.min(common.saturating_sub(1)));
        open.latest_head = head.len();
        open.pieces += 1;
        open.nodes += new_nodes;
        open.own_nodes += new_nodes;
        if !tail.is_empty() {
            open.nodes += if open.known_tails.insert(tail) { tail.len() } else { 0 };
            open.own_nodes += tail.len() / tail_users[tail];
        }
        if open.is_complete(budget) || place + 1 == by_prefix.len() {
            jobs.push(&by_prefix[first..=place]);
            (open, first) = (OpenJob::default(), place + 1);
        }
    }
    workers.map(&jobs, |members| {
        let (mut heads, mut tails, mut items) = (Vec::new(), Vec::new(), Vec::new());
        for &(k, _) in *members {
            let (Piece { symbols, origin, count }, cut) = (&pieces[k], cut(k));
            heads.push(Path {
                symbols: &symbols[..=cut],
                source: *origin,
                blank_front: *origin == Source::Flat,
            });
            tails.push(Path { symbols: &symbols[cut..], source: Source::Flat, blank_front: true });
            items.push((k as u32, *count));
        }
        Job::new(&heads, &tails, &items, layout)
    })
}

/// The last position of the head, given how many symbols the piece shares at each end.
fn cut(length: usize, prefix: usize, suffix: usize) -> usize {
    if suffix < SHORTEST_TAIL || prefix >= length {
        return length - 1;
    }
    let before_suffix = length - suffix;
    // Where the shared ends overlap, the middle is where other pieces are likeliest to cut too.
    before_suffix.midpoint(prefix.max(before_suffix)).max(1) - 1
}

/// Sorts pieces by the sequences that `read` gives, whose items plus one fit in `bits` bits. Gives
/// each with the number of items that it has in common with the one before.
fn sort<I: Iterator<Item = u32>>(
    numbers: &[usize],
    bits: u32,
    read: impl Fn(usize) -> I,
) -> Vec<(usize, usize)> {
    let packed = (u64::BITS / bits) as usize;
    let key = |k: usize| {
        let shifts = (1..=packed as u32).map(|place| u64::BITS - place * bits);
        read(k).zip(shifts).fold(0u64, |key, (item, shift)| key | u64::from(item + 1) << shift)
    };
    let mut keyed: Vec<(u64, usize)> = numbers.iter().map(|&k| (key(k), k)).collect();
    keyed.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| read(a.1).cmp(read(b.1))));
    let common = |a: (u64, usize), b: (u64, usize)| match a.0 ^ b.0 {
        0 => read(a.1).zip(read(b.1)).take_while(|(x, y)| x == y).count(),
        difference => (difference.leading_zeros() / bits) as usize,
    };
    (0..keyed.len())
        .map(|k| (keyed[k].1, k.checked_sub(1).map_or(0, |j| common(keyed[j], keyed[k]))))
        .collect()
}

/// For each piece, the most items that it has in common with any other.
fn longest(sorted: &[(usize, usize)], pieces: usize) -> Vec<usize> {
    let mut lengths = vec![0; pieces];
    for (place, &(k, common)) in sorted.iter().enumerate() {
        lengths[k] = common.max(sorted.get(place + 1).map_or(0, |next| next.1));
    }
    lengths
}

#[derive(Default)]
struct OpenJob<'a> {
    pieces: usize,
    /// The length of the last head added.
    latest_head: usize,
    known_tails: FxHashSet<&'a [u32]>,
    /// An upper bound on the nodes.
    nodes: usize,
    /// The nodes if each tail were divided among all the pieces that end with it.
    own_nodes: usize,
}

impl OpenJob<'_> {
    fn is_complete(&self, budget: Budget) -> bool {
        let tails_have_paid_off = self.nodes <= 2 * self.own_nodes;
        let large_enough = self.own_nodes >= budget.preferred_nodes || self.pieces >= MOST_PIECES;
        self.nodes >= budget.most_nodes
            || (large_enough && tails_have_paid_off && self.pieces.is_multiple_of(budget.paths))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use crate::engine::layout::Layout;
    use crate::engine::plan::Plan;
    use crate::random::Rng;
    use crate::{Kind, Traces};

    fn planned_nodes(kind: Kind, states: usize, sequences: &[Vec<String>]) -> usize {
        let traces = Traces::from_sequences(sequences).unwrap();
        let model = crate::random_start(&traces, kind, states, 1).unwrap();
        let encoded = traces.encode(&model, crate::traces::Purpose::Likelihood).unwrap();
        let layout = Layout::new(&model, encoded.alphabet.clone()).into();
        let plan = Plan::new(
            &encoded,
            layout,
            model.transitions().entry_count(),
            &crate::workers::Workers::new(None),
        );
        plan.nodes()
    }

    fn words(count: usize, length: usize, seed: u64) -> Vec<Vec<String>> {
        let mut rng = Rng::seed_from_u64(seed);
        let mut word = || (0..length).map(|_| rng.random_range(0..8).to_string()).collect();
        (0..count).map(|_| word()).collect()
    }

    #[test]
    fn every_prefix_with_every_suffix_takes_a_tenth_of_the_steps() {
        let (prefixes, suffixes) = (words(30, 100, 1), words(30, 100, 2));
        let all: Vec<_> = prefixes
            .iter()
            .flat_map(|p| suffixes.iter().map(move |s| [&p[..], s].concat()))
            .collect();
        let nodes = planned_nodes(Kind::Hmm, 4, &all);
        assert!(nodes < 18_000, "{nodes} nodes for 180,000 labels in 60 distinct halves");
    }

    #[test]
    fn a_chain_with_one_state_per_label_has_a_node_per_pair_of_labels() {
        assert!(planned_nodes(Kind::Chain, 8, &words(200, 500, 3)) <= 64 + 3 * 8);
    }
}
