//! Vectors as diagrams, multiplied by one diagram for each term and channel.

use std::cell::Cell;
use std::collections::BTreeMap;

use markovfit_dd::{Diagram, Exact, Manager, Zero};
use markovfit_prism::{TemplateDiagrams, Terms};

use super::evidence::{Evidence, RECORDED, Sight, Viewer};
use super::lumping::{by_observation, observed_at};
use super::space::{Halt, Outcome, Space, Step, Stepped, Sum, Tally, Values, Weight};
use crate::MISSING;
use crate::engine::Real;

/// Stands for an exit rate of zero, which operations would skip.
const STUCK: f64 = f64::MIN_POSITIVE * 4.0;

struct Part<N: Real> {
    term: usize,
    channel: u32,
    matrix: Diagram<N>,
    row_sums: Diagram<N>,
}

pub(super) struct Symbolic<'d, N: Real> {
    terms: &'d Terms,
    values: Values,
    manager: Manager<N>,
    parts: Vec<Part<N>>,
    initial: Diagram<N>,
    /// The states that show each symbol; for [`MISSING`] all that are reachable.
    showing: BTreeMap<u32, Diagram<N>>,
    exits: Diagram<N>,
}

impl<'d, N: Real> Symbolic<'d, N> {
    pub fn new(
        diagrams: &'d TemplateDiagrams,
        evidence: &Evidence,
        capacity: usize,
    ) -> Outcome<Self> {
        let manager = Manager::new(diagrams.manager.shape(), capacity);
        let import = |diagram: &_| {
            manager.import(&diagrams.manager, diagram, |Exact(value)| N::from_f64(value))
        };
        let states = import(&diagrams.states)?;
        let (blocks, count) = by_observation(diagrams)?;
        let (blocks, mut viewer, mut sets) =
            (import(&blocks)?, Viewer::new(evidence), BTreeMap::new());
        for block in 1..=count {
            let set = manager
                .map(&blocks, |own| if own.to_f64() == block as f64 { N::ONE } else { N::ZERO })?;
            let sight = viewer
                .sight(&Vec::from_iter(observed_at(diagrams, &manager.member(&set, |_| false))))?;
            let all = sets.entry((sight.symbol, sight.is_inside)).or_insert_with(|| manager.zero());
            *all = manager.add(all, &set)?;
        }
        // For each sight, its states and those into which a jump from it is recorded.
        let mut recorded = Vec::new();
        for (&(symbol, is_inside), from) in sets.iter().filter(|_| !evidence.by_action) {
            let is_recorded = |to: &(u32, bool)| {
                evidence.channel(
                    Sight { symbol, is_inside },
                    0,
                    Sight { symbol: to.0, is_inside: to.1 },
                ) == RECORDED
            };
            let mut targets = sets.iter().filter(|set| is_recorded(set.0));
            recorded.push((
                from,
                targets.try_fold(manager.zero(), |all, set| manager.add(&all, set.1))?,
            ));
        }
        let mut parts = Vec::new();
        for part in &diagrams.parts {
            let whole = import(&part.matrix)?;
            let seen = recorded.iter().try_fold(manager.zero(), |sum, (from, to)| {
                manager.add_kronecker(&sum, &whole, from, to)
            })?;
            let rest = manager.zip(&whole, &seen, Zero::Neutral, |_, _| N::ZERO)?;
            for (channel, matrix) in [(part.action, rest), (RECORDED, seen)]
                .into_iter()
                .filter(|own| own.1 != manager.zero())
            {
                let row_sums = manager.matrix_times_vector(&matrix, &states, &states)?;
                parts.push(Part { term: part.term as usize, channel, matrix, row_sums });
            }
        }
        let initial = import(&diagrams.initial)?;
        let share = manager.sum(&initial).inverse();
        let initial = manager.map(&initial, |one| one * share)?;
        let showing = sets
            .into_iter()
            .map(|(sight, set)| (sight.0, set))
            .chain([(MISSING, states)])
            .collect();
        Ok(Self {
            terms: &diagrams.terms,
            values: Values::default(),
            exits: manager.zero(),
            manager,
            parts,
            initial,
            showing,
        })
    }

    /// Prepares the steps at these parameters.
    pub fn begin(&mut self, parameters: &[f64]) -> Outcome<()> {
        self.values = Values::at(parameters, self.terms)?;
        self.exits = self.manager.map(&self.showing[&MISSING], |one| one * N::from_f64(STUCK))?;
        for part in &self.parts {
            self.exits = self.plus(&self.exits, self.values.terms[part.term], &part.row_sums)?;
        }
        Ok(())
    }

    /// A vector times a function of the exit rate.
    fn weigh(&self, vector: &Diagram<N>, weight: impl Fn(f64) -> N) -> Outcome<Diagram<N>> {
        let weighed = |value: N, exit: N| {
            let exit = exit.to_f64();
            value * weight(if exit <= 2.0 * STUCK { 0.0 } else { exit })
        };
        Ok(self.manager.zip(vector, &self.exits, Zero::Absorbing, weighed)?)
    }

    fn plus(&self, sum: &Diagram<N>, weight: f64, vector: &Diagram<N>) -> Outcome<Diagram<N>> {
        let weight = N::from_f64(weight);
        Ok(self.manager.zip(sum, vector, Zero::Ordinary, |sum, value| sum + weight * value)?)
    }

    fn dot(&self, a: &Diagram<N>, b: &Diagram<N>) -> Outcome<f64> {
        Ok(self.manager.sum(&self.manager.hadamard(a, b)?).to_f64())
    }

    fn taken(&self, step: &Step) -> impl Iterator<Item = &Part<N>> {
        self.parts.iter().filter(|part| {
            step.leave != Weight::NONE && step.via.is_none_or(|via| via == part.channel)
        })
    }
}

impl<N: Real> Space for Symbolic<'_, N> {
    type Number = N;
    type Vector = Diagram<N>;
    const COST: usize = 200;

    fn terms(&self) -> &Terms {
        self.terms
    }

    fn initial(&self) -> Diagram<N> {
        self.initial.clone()
    }

    fn step(&mut self, from: &Diagram<N>, step: &Step, _: f64) -> Outcome<Stepped<Self>> {
        if let Weight::Idle(rate) = step.stay
            && let (_, fastest) = self.exit_range(from)?
            && fastest > rate
        {
            return Err(Halt::Faster(fastest));
        }
        let mask = self.showing.get(&step.symbol).cloned().unwrap_or_else(|| self.manager.zero());
        let mut vector =
            self.manager.hadamard(&self.weigh(from, |exit| step.stay.at(exit).0)?, &mask)?;
        let leaving = self.weigh(from, |exit| step.leave.at(exit).0)?;
        for part in self.taken(step) {
            let arriving = self.manager.vector_times_matrix(&leaving, &part.matrix, &mask)?;
            vector = self.plus(&vector, self.values.terms[part.term], &arriving)?;
        }
        Ok(Stepped { total: self.manager.sum(&vector), vector, cut: 0.0 })
    }

    fn step_back(
        &mut self,
        from: &Diagram<N>,
        step: &Step,
        after: Sum<Diagram<N>>,
        tallies: &mut [Tally],
    ) -> Outcome<Diagram<N>> {
        let (after, possible) = (self.add(after)?, self.map(from.clone(), |_| N::ONE)?);
        let (leaving, mut onward) =
            (self.weigh(from, |exit| step.leave.at(exit).0)?, self.manager.zero());
        for part in self.taken(step) {
            let reached = self.manager.matrix_times_vector(&part.matrix, &after, &possible)?;
            tallies[part.term].firings += self.dot(&leaving, &reached)?;
            onward = self.plus(&onward, self.values.terms[part.term], &reached)?;
        }
        let here = self.manager.hadamard(&after, &possible)?;
        let mixed = |pick: fn((N, N)) -> N| -> Outcome<Diagram<N>> {
            let staying = self.weigh(&here, |exit| pick(step.stay.at(exit)))?;
            Ok(self
                .manager
                .add(&staying, &self.weigh(&onward, |exit| pick(step.leave.at(exit)))?)?)
        };
        let by_exit = self.manager.hadamard(from, &mixed(|weight| weight.1)?)?;
        for part in &self.parts {
            tallies[part.term].exposure += self.dot(&by_exit, &part.row_sums)?;
        }
        mixed(|weight| weight.0)
    }

    fn add(&mut self, sum: Sum<Diagram<N>>) -> Outcome<Diagram<N>> {
        sum.iter().try_fold(self.manager.zero(), |total, (weight, vector)| {
            self.plus(&total, *weight, vector)
        })
    }

    fn map(&mut self, vector: Diagram<N>, change: impl Fn(N) -> N) -> Outcome<Diagram<N>> {
        Ok(self.manager.zip(&vector, &vector, Zero::Absorbing, |value, _| change(value))?)
    }

    fn exit_range(&mut self, vector: &Diagram<N>) -> Outcome<(f64, f64)> {
        let range = Cell::new((f64::INFINITY, 0.0_f64));
        self.weigh(vector, |exit| {
            range.update(|(least, most)| (least.min(exit), most.max(exit)));
            N::ZERO
        })?;
        Ok(range.get())
    }

    fn size(&self, vector: &Diagram<N>) -> usize {
        self.manager.node_count([vector])
    }
}
