//! The hybrid engine's model: blocks of states that behave alike whatever the parameters are.
//!
//! The blocks are found on diagrams, by splitting until all states of a block show the same and have,
//! for each term, the same coefficients into each block. The vectors then have one entry per block.

use std::cell::RefCell;
use std::collections::BTreeSet;

use markovfit_dd::{Diagram, Exact, Full, Manager, Number, Zero};
use markovfit_prism::{Edge, TemplateDiagrams, Terms};
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::graph::Unfolding;
use super::space::{Halt, Outcome};

const MOST_BLOCKS: usize = 1 << 18;

pub(super) struct Lumped<'d> {
    diagrams: &'d TemplateDiagrams,
    manager: Manager<f64>,
    matrices: Vec<Diagram<f64>>,
    states: Diagram<f64>,
    /// Each reachable state's block, counted from 1.
    blocks: Diagram<f64>,
    /// The blocks that have been met, as states, and a member of each.
    numbers: FxHashMap<u32, u32>,
    members: Vec<Vec<bool>>,
}

/// Splits blocks by a function. Gives the new blocks, counted from 1, and their number.
fn split<N: Number>(
    manager: &Manager<N>,
    blocks: &Diagram<N>,
    by: &Diagram<N>,
    number: fn(f64) -> N,
) -> Result<(Diagram<N>, usize), Full> {
    let numbers = RefCell::new(FxHashMap::default());
    let finer = manager.zip(blocks, by, Zero::Ordinary, |block, value| {
        if block.is_zero() {
            return block;
        }
        let mut numbers = numbers.borrow_mut();
        let next = numbers.len() + 1;
        number(*numbers.entry((block.fingerprint(), value.fingerprint())).or_insert(next) as f64)
    })?;
    Ok((finer, numbers.into_inner().len()))
}

/// The reachable states in blocks by what they show.
pub(super) fn by_observation(diagrams: &TemplateDiagrams) -> Result<(Diagram<Exact>, usize), Full> {
    let finer = |(blocks, _), observed| split(&diagrams.manager, &blocks, observed, Exact);
    diagrams.observed.iter().try_fold((diagrams.states.clone(), 1), finer)
}

/// The values of the observables in the state with these bits.
pub(super) fn observed_at<'a>(
    diagrams: &'a TemplateDiagrams,
    bits: &'a [bool],
) -> impl Iterator<Item = f64> {
    diagrams.observed.iter().map(|observed| diagrams.manager.value_at(observed, bits).0)
}

impl<'d> Lumped<'d> {
    /// Gives up after about `steps` steps on diagrams, or if a block has under `least_gain` states on average.
    pub fn new(
        diagrams: &'d TemplateDiagrams,
        steps: Option<usize>,
        least_gain: f64,
    ) -> Outcome<Self> {
        let manager = Manager::new(diagrams.manager.shape(), 4 * MOST_BLOCKS);
        let import = |diagram| manager.import_exact(&diagrams.manager, diagram);
        let matrices = diagrams
            .parts
            .iter()
            .map(|part| import(&part.matrix))
            .collect::<Result<Vec<_>, _>>()?;
        let (shown, mut count) = by_observation(diagrams)?;
        let (states, mut blocks) = (import(&diagrams.states)?, import(&shown)?);
        let mut rng = crate::random::stream(0, 0);
        let state_count = manager.sum(&states);
        manager.set_budget(steps);
        // Two rows with different sums into some block differ, almost surely, in their products with
        // random values for the blocks. A second quiet round guards against the rest.
        let mut quiet_rounds = 0;
        while quiet_rounds < 2 {
            let (marks, before) =
                (Vec::from_iter((0..=count).map(|_| rng.random_range(1.0..2.0))), count);
            let marked =
                manager.zip(&blocks, &blocks, Zero::Absorbing, |block, _| marks[block as usize])?;
            for matrix in &matrices {
                let sums = manager.matrix_times_vector(matrix, &marked, &states)?;
                (blocks, count) = split(&manager, &blocks, &sums, |number| number)?;
            }
            if count > MOST_BLOCKS || least_gain * count as f64 > state_count {
                return Err(Halt::Crowded);
            }
            quiet_rounds = if count == before { quiet_rounds + 1 } else { 0 };
        }
        manager.set_budget(None);
        Ok(Self {
            diagrams,
            manager,
            matrices,
            states,
            blocks,
            numbers: FxHashMap::default(),
            members: Vec::new(),
        })
    }

    /// A vector's sum over each block in which it is not zero.
    fn sums(&mut self, vector: &Diagram<f64>) -> Outcome<Vec<(u32, f64)>> {
        let (manager, met) = (&self.manager, RefCell::new(BTreeSet::new()));
        let own = manager.zip(vector, &self.blocks, Zero::Absorbing, |_, block| {
            met.borrow_mut().insert(block as u32);
            block
        })?;
        let sum = |block: u32| {
            let inside = manager.zip(vector, &own, Zero::Absorbing, |value, own| {
                value * f64::from(own as u32 == block)
            })?;
            let number = *self.numbers.entry(block).or_insert_with(|| {
                self.members.push(manager.member(&inside, |_| false));
                self.members.len() as u32 - 1
            });
            Ok((number, manager.sum(&inside)))
        };
        met.into_inner().into_iter().map(sum).collect()
    }
}

impl Unfolding for Lumped<'_> {
    fn initial(&mut self, _: usize) -> Outcome<Vec<(u32, f64)>> {
        let set = self.manager.import_exact(&self.diagrams.manager, &self.diagrams.initial)?;
        let size = self.manager.sum(&set);
        Ok(self.sums(&set)?.into_iter().map(|(block, count)| (block, count / size)).collect())
    }

    fn expand(&mut self, state: u32, _: &mut Terms, edges: &mut Vec<Edge>) -> Outcome<()> {
        let member = self.manager.singleton(&self.members[state as usize])?;
        for (place, part) in self.diagrams.parts.iter().enumerate() {
            let row =
                self.manager.vector_times_matrix(&member, &self.matrices[place], &self.states)?;
            let edge = |(target, coefficient)| Edge {
                target,
                term: part.term,
                action: part.action,
                coefficient,
            };
            edges.extend(self.sums(&row)?.into_iter().map(edge));
        }
        Ok(())
    }

    fn observe(&mut self, state: u32, _: &Evidence, values: &mut Vec<f64>) -> Outcome<()> {
        values.extend(observed_at(self.diagrams, &self.members[state as usize]));
        Ok(())
    }
}
