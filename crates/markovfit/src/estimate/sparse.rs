//! Vectors as lists of the states that are possible.

use std::ops::Range;

use markovfit_prism::Terms;
use smallvec::SmallVec;

use super::graph::Access;
use super::space::{Halt, Outcome, Space, Step, Stepped, Sum, Tally, Weight};

/// Cutting off saves too little in a vector of at most this many states.
const FEW: usize = 32;

/// Entries that are not zero, in no order.
type Vector = SmallVec<[(u32, f64); 4]>;

/// A dense vector that remembers where it is not zero.
struct Scratch {
    values: Vec<f64>,
    touched: Vec<u32>,
}

impl Scratch {
    #[inline]
    fn add(&mut self, state: u32, value: f64) {
        let sum = &mut self.values[state as usize];
        if *sum == 0.0 && value != 0.0 {
            self.touched.push(state);
        }
        *sum += value;
    }

    #[inline]
    fn add_all(&mut self, sum: Sum<Vector>) {
        for (weight, vector) in sum {
            vector.iter().for_each(|&(state, value)| self.add(state, weight * value));
        }
    }

    #[inline]
    fn drain(&mut self) -> impl ExactSizeIterator<Item = (u32, f64)> {
        self.touched
            .drain(..)
            .map(|state| (state, std::mem::take(&mut self.values[state as usize])))
    }
}

pub(super) struct Sparse<A> {
    access: A,
    scratch: Scratch,
}

impl<A: Access> Sparse<A> {
    pub fn new(access: A) -> Self {
        let scratch =
            Scratch { values: vec![0.0; access.graph().states.len()], touched: Vec::new() };
        Self { access, scratch }
    }

    /// Where a state's transitions are, and its exit rate.
    #[inline(always)]
    fn row(&mut self, state: u32) -> Outcome<(Range<usize>, f64)> {
        if self.access.graph().states[state as usize].links.is_none() {
            self.access.expand(state)?;
            self.scratch.values.resize(self.access.graph().states.len(), 0.0);
        }
        let graph = self.access.graph();
        let own = graph.states[state as usize]
            .links
            .as_ref()
            .map_or(0..0, |links| links.start as usize..links.end as usize);
        let rates = graph.links[own.clone()]
            .iter()
            .map(|link| link.coefficient * graph.values.terms[link.term as usize]);
        Ok((own, rates.fold(0.0, |sum, rate| sum + rate)))
    }
}

impl<A: Access> Space for Sparse<A> {
    type Vector = Vector;
    const COST: usize = 1;

    fn terms(&self) -> &Terms {
        &self.access.graph().terms
    }

    fn initial(&self) -> Vector {
        Vector::from_slice(&self.access.graph().initial)
    }

    fn step(&mut self, from: &Vector, step: &Step, cutoff: f64) -> Outcome<Stepped<Vector>> {
        let only_looks = (step.stay, step.leave) == (Weight::ONE, Weight::NONE);
        for &(state, mass) in from {
            let (own, exit) = if only_looks { (0..0, 0.0) } else { self.row(state)? };
            let values = &self.access.graph().values.terms;
            let (stay, leave) = (step.stay.at(exit).0, mass * step.leave.at(exit).0);
            if stay < 0.0 {
                self.scratch.drain().for_each(drop);
                return Err(Halt::Faster(exit));
            }
            if step.admits(self.access.graph().states[state as usize].sight.symbol) {
                self.scratch.add(state, mass * stay);
            }
            for link in &self.access.graph().links[own] {
                if step.via.is_none_or(|via| via == link.channel) && step.admits(link.symbol) {
                    self.scratch
                        .add(link.target, leave * link.coefficient * values[link.term as usize]);
                }
            }
        }
        let count = self.scratch.touched.len();
        let cutoff = if count > FEW { cutoff } else { 0.0 };
        let mut next = Stepped { vector: Vector::with_capacity(count), total: 0.0, cut: 0.0 };
        for (state, mass) in self.scratch.drain() {
            if mass < cutoff {
                next.cut += mass;
            } else {
                next.total += mass;
                next.vector.push((state, mass));
            }
        }
        if next.vector.len() > self.access.graph().most_possible {
            Err(Halt::Crowded)
        } else {
            Ok(next)
        }
    }

    fn step_back(
        &mut self,
        from: &Vector,
        step: &Step,
        after: Sum<Vector>,
        tallies: &mut [Tally],
    ) -> Outcome<Vector> {
        let only_looks = (step.stay, step.leave) == (Weight::ONE, Weight::NONE);
        self.scratch.add_all(after);
        let mut before = from.clone();
        for (state, value) in &mut before {
            let (own, exit) = if only_looks { (0..0, 0.0) } else { self.row(*state)? };
            let values = &self.access.graph().values.terms;
            let (stay, leave, mass) = (step.stay.at(exit), step.leave.at(exit), *value);
            let (links, here, mut onward) =
                (&self.access.graph().links[own], self.scratch.values[*state as usize], 0.0);
            for link in links.iter().filter(|link| step.via.is_none_or(|via| via == link.channel)) {
                let reached = link.coefficient * self.scratch.values[link.target as usize];
                tallies[link.term as usize].firings += mass * leave.0 * reached;
                onward += reached * values[link.term as usize];
            }
            let by_exit = mass * (stay.1 * here + leave.1 * onward);
            links.iter().for_each(|link| {
                tallies[link.term as usize].exposure -= by_exit * link.coefficient
            });
            *value = stay.0 * here + leave.0 * onward;
        }
        self.scratch.drain().for_each(drop);
        Ok(before)
    }

    fn add(&mut self, sum: Sum<Vector>) -> Outcome<Vector> {
        self.scratch.add_all(sum);
        Ok(self.scratch.drain().collect())
    }

    fn map(&mut self, mut vector: Vector, change: impl Fn(f64) -> f64) -> Outcome<Vector> {
        vector.iter_mut().for_each(|entry| entry.1 = change(entry.1));
        Ok(vector)
    }

    fn exit_range(&mut self, vector: &Vector) -> Outcome<(f64, f64)> {
        vector.iter().try_fold((f64::INFINITY, 0.0), |(least, most): (f64, f64), entry| {
            self.row(entry.0).map(|(_, exit)| (least.min(exit), most.max(exit)))
        })
    }

    fn size(&self, vector: &Vector) -> usize {
        vector.len()
    }
}
