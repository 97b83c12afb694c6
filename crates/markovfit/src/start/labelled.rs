//! Starts for chains, MDPs and CTMCs, whose states each have a label.

use std::collections::{BTreeMap, BinaryHeap};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashMap;

use super::{check_size, normalised, uneven_distribution};
use crate::random::Rng;
use crate::{Dynamics, Error, Kind, MISSING, Matrix, Model, Observation, Result, Traces};

/// The rows from which each label's need for states is judged.
const JUDGED_ROWS: usize = 1 << 20;

pub(crate) struct Profile<'a> {
    traces: &'a Traces,
    dynamics: Dynamics,
    /// How often a trace begins with each label.
    begins: Vec<f64>,
    /// For each label and action, how often each label follows.
    successors: Vec<BTreeMap<u32, f64>>,
    /// For each label, how much the traces ask for more than one state.
    needs: Vec<f64>,
    /// For each label, some of its stays.
    stays: Vec<Vec<f64>>,
}

impl<'a> Profile<'a> {
    pub fn new(traces: &'a Traces, kind: Kind, every_pair: bool) -> Result<Self> {
        let (columns, labels) = (traces.columns(), traces.labels().len());
        if !columns.states.numbering.names().is_empty() {
            return Err(
                traces.general(format!("known states of this {kind} need a start that has them"))
            );
        }
        let dynamics = match kind {
            Kind::Mdp => Dynamics::Actions(columns.actions.numbering.names().to_vec()),
            Kind::Ctmc => Dynamics::Rates,
            _ => Dynamics::Steps,
        };
        let actions = if kind == Kind::Mdp { columns.actions.numbering.names().len() } else { 1 };
        let action = |row: usize| if kind == Kind::Mdp { columns.actions.rows[row] } else { 0 };
        let (mut begins, mut stays) = (vec![0.0; labels], vec![Vec::new(); labels]);
        let (mut pairs, mut triples) =
            (FxHashMap::<[u32; 3], f64>::default(), FxHashMap::<[u32; 4], f64>::default());
        let (symbols, resolution) = (&columns.labels.rows, traces.resolution().unwrap_or(1.0));
        for (entry, &count) in traces.counts().iter().enumerate() {
            let steps = traces.steps(entry);
            begins
                .get_mut(symbols[steps.start] as usize)
                .into_iter()
                .for_each(|begins| *begins += count as f64);
            for row in steps.start..steps.end - 1 {
                let step = [symbols[row], action(row), symbols[row + 1]];
                *pairs.entry(step).or_default() += count as f64;
                if row < JUDGED_ROWS && !step.contains(&MISSING) {
                    let before = if row == steps.start { MISSING } else { symbols[row - 1] };
                    *triples.entry([step[0], step[1], step[2], before]).or_default() +=
                        count as f64;
                    let stay = columns.times.get(row..row + 2).filter(|_| kind == Kind::Ctmc);
                    stays[step[0] as usize]
                        .extend(stay.map(|times| (times[1] - times[0]).max(resolution / 2.0)));
                }
            }
        }
        let mut successors = vec![BTreeMap::new(); labels * actions];
        for ([from, action, to], count) in
            pairs.into_iter().filter(|(step, _)| !step.contains(&MISSING))
        {
            successors[from as usize * actions + action as usize].insert(to, count);
        }
        if every_pair || symbols.contains(&MISSING) {
            check_size((labels * actions) as f64 * labels as f64, labels)?;
            successors.iter_mut().for_each(|row| {
                (0..labels as u32).for_each(|to| *row.entry(to).or_default() += 0.1)
            });
            begins.iter_mut().for_each(|count| *count += 0.1);
        }
        // Nothing is known of what follows a label that only ends traces.
        for (label, rows) in (0..)
            .zip(successors.chunks_mut(actions))
            .filter(|(_, rows)| kind != Kind::Ctmc && rows.iter().all(BTreeMap::is_empty))
        {
            rows.iter_mut().for_each(|row| _ = row.insert(label, 1.0));
        }
        stays.iter_mut().for_each(|stays| stays.sort_unstable_by(f64::total_cmp));
        let needs = needs(Vec::from_iter(triples), &stays);
        Ok(Self { traces, dynamics, begins, successors, needs, stays })
    }

    pub fn labels(&self) -> usize {
        self.begins.len()
    }

    pub fn draw(&self, states: usize, number: usize, rng: &mut Rng) -> Result<Model> {
        let (labels, actions) = (self.labels(), self.successors.len() / self.labels());
        if states < labels {
            return Err(Error::Request(format!(
                "this kind of model needs a state for each of the {labels} labels in the traces, so {states} are too few; \
                 an HMM can have fewer states than labels"
            )));
        }
        check_size(((states / labels) as f64).powi(2).max(states as f64), states)?;
        let spread = if number.is_multiple_of(2) { 0.0 } else { 1.5 };
        let shares = share_states(
            &Vec::from_iter(
                self.needs.iter().map(|need| need * f64::exp(spread * rng.random_range(-1.0..1.0))),
            ),
            states,
        );
        let width = |row: usize| {
            self.successors[row].keys().map(|&next| shares[next as usize]).sum::<usize>()
        };
        check_size(
            (0..labels * actions).map(|row| (shares[row / actions] * width(row)) as f64).sum(),
            states,
        )?;

        let labelling: Vec<u32> =
            (0..labels).flat_map(|label| vec![label as u32; shares[label]]).collect();
        let first_of = |label: u32| labelling.partition_point(|&own| own < label);
        // Spreads each label's count over its states.
        let spread = |counts: &mut dyn Iterator<Item = (u32, f64)>,
                      is_split: bool,
                      rng: &mut Rng| {
            let (mut targets, mut weights) = (Vec::new(), Vec::new());
            for (label, count) in counts {
                let (first, size) = (first_of(label) as u32, shares[label as usize]);
                let weight = if is_split { count * rng.random_range(0.1..1.0) } else { count };
                targets.extend(first..first + size as u32);
                weights
                    .extend(uneven_distribution(size, rng).into_iter().map(|share| share * weight));
            }
            targets.into_iter().zip(normalised(weights))
        };
        let mut transitions = Matrix::with_columns(states);
        for (state, &label) in labelling.iter().enumerate() {
            let (size, rank) = (shares[label as usize], state - first_of(label));
            let rate = self.exit_rate(label as usize, rank, size, rng);
            for row in &self.successors[label as usize * actions..][..actions] {
                transitions.push_row(
                    spread(&mut row.iter().map(|(&to, &count)| (to, count)), size > 1, rng)
                        .map(|(to, p)| (to, p * rate)),
                );
            }
        }
        let initial = spread(&mut (0..).zip(self.begins.iter().copied()), false, rng)
            .map(|(_, p)| p)
            .collect();
        Model::with_dynamics(
            self.dynamics.clone(),
            initial,
            transitions,
            self.traces.labels().to_vec(),
            Observation::Labelling(labelling),
        )?
        .with_time_unit(self.traces.clock().unit())
    }

    /// The states of a label take their rates from its shortest stays to its longest.
    fn exit_rate(&self, label: usize, rank: usize, size: usize, rng: &mut Rng) -> f64 {
        let known = if self.stays[label].is_empty() {
            self.stays.iter().max_by_key(|stays| stays.len()).expect("there is a label")
        } else {
            &self.stays[label]
        };
        let own = &known[rank * known.len() / size..((rank + 1) * known.len()).div_ceil(size)];
        match own.choose(rng) {
            Some(stay) => 2.0 / (stay + own.iter().sum::<f64>() / own.len() as f64),
            None => 1.0,
        }
    }
}

/// For each label, about the square root of what more states could gain in log-likelihood: by how
/// much the label before it tells about the next, and how far its stays are from exponential.
fn needs(mut triples: Vec<([u32; 4], f64)>, stays: &[Vec<f64>]) -> Vec<f64> {
    triples.sort_unstable_by_key(|triple| triple.0);
    let mut gains = vec![0.0; stays.len()];
    for context in triples.chunk_by(|a, b| a.0[..2] == b.0[..2]) {
        let (mut by_before, total) =
            (FxHashMap::<u32, f64>::default(), context.iter().map(|triple| triple.1).sum::<f64>());
        context.iter().for_each(|(step, count)| *by_before.entry(step[3]).or_default() += count);
        let (mut gain, nexts) = (0.0, context.chunk_by(|a, b| a.0[2] == b.0[2]));
        for same_next in nexts.clone() {
            let share = same_next.iter().map(|triple| triple.1).sum::<f64>() / total;
            gain += same_next
                .iter()
                .map(|(step, count)| count * (count / by_before[&step[3]] / share).ln())
                .sum::<f64>();
        }
        let choices = nexts.count() - 1;
        let by_chance = (choices * (by_before.len() - 1)) as f64 / 2.0;
        // Memory may also lie further back, or have to be carried through this label.
        gains[context[0].0[0] as usize] +=
            (gain - by_chance).max(0.0) + total * if choices > 0 { 1e-2 } else { 1e-4 };
    }
    for (gain, stays) in gains.iter_mut().zip(stays).filter(|label| label.1.len() > 1) {
        let (count, mean) = (stays.len() as f64, stays.iter().sum::<f64>() / stays.len() as f64);
        // For exponential stays the mean logarithm is that of the mean less Euler's constant.
        let excess = -stays.iter().map(|stay| (stay / mean).ln()).sum::<f64>() / count - 0.5772;
        *gain += count * excess.abs().min(excess * excess);
    }
    gains.into_iter().map(|gain| gain.sqrt() + 1e-9).collect()
}

/// Gives each label a state, and the rest in proportion to the needs.
fn share_states(needs: &[f64], states: usize) -> Vec<usize> {
    let mut shares = vec![1; needs.len()];
    // The bits of floats that are not negative are ordered as the floats are. Single precision
    // keeps rounding, and so the unit of time, from breaking ties.
    let claim =
        |label: usize, share: usize| (((needs[label] / share as f64) as f32).to_bits(), label);
    let mut claims: BinaryHeap<_> = (0..needs.len()).map(|label| claim(label, 1)).collect();
    for _ in needs.len()..states {
        let mut strongest = claims.peek_mut().expect("there is a label");
        let label = strongest.1;
        shares[label] += 1;
        *strongest = claim(label, shares[label]);
    }
    shares
}
