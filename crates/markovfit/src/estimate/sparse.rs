//! Vectors as lists of the states that are possible.

use std::ops::Range;

use markovfit_prism::Terms;
use smallvec::SmallVec;

use super::graph::{Access, State};
use super::space::{Halt, Outcome, Space, Step, Stepped, Sum, Tally, Weight};
use crate::engine::Real;

/// Entries that are not zero, in no order.
type Vector<N> = SmallVec<[(u32, N); 4]>;

/// A dense vector that remembers where it is not zero.
struct Scratch<N> {
    values: Vec<N>,
    touched: Vec<u32>,
}

impl<N: Real> Scratch<N> {
    #[inline]
    fn add(&mut self, state: u32, value: N) {
        let sum = &mut self.values[state as usize];
        if sum.is_zero() && !value.is_zero() {
            self.touched.push(state);
        }
        *sum = *sum + value;
    }

    #[inline]
    fn add_all(&mut self, sum: Sum<Vector<N>>) {
        for &(weight, vector) in sum {
            let weight = N::from_f64(weight);
            vector.iter().for_each(|&(state, value)| self.add(state, weight * value));
        }
    }

    #[inline]
    fn drain(&mut self) -> impl ExactSizeIterator<Item = (u32, N)> {
        self.touched
            .drain(..)
            .map(|state| (state, std::mem::replace(&mut self.values[state as usize], N::ZERO)))
    }
}

pub(super) struct Sparse<'a, A, N> {
    access: &'a mut A,
    scratch: Scratch<N>,
}

impl<'a, A: Access, N: Real> Sparse<'a, A, N> {
    pub fn new(access: &'a mut A) -> Self {
        let scratch =
            Scratch { values: vec![N::ZERO; access.graph().states.len()], touched: Vec::new() };
        Self { access, scratch }
    }

    /// Where a state's transitions are, and its exit rate.
    #[inline(always)]
    fn row(&mut self, state: u32) -> Outcome<(Range<usize>, f64)> {
        if self.access.graph().states[state as usize].links.is_none() {
            self.access.expand(state)?;
            self.scratch.values.resize(self.access.graph().states.len(), N::ZERO);
        }
        let State { links, exit, .. } = &self.access.graph().states[state as usize];
        Ok((links.as_ref().map_or(0..0, |links| links.start as usize..links.end as usize), *exit))
    }
}

impl<A: Access, N: Real> Space for Sparse<'_, A, N> {
    type Number = N;
    type Vector = Vector<N>;
    const COST: usize = 1;

    fn terms(&self) -> &Terms {
        &self.access.graph().terms
    }

    fn initial(&self) -> Vector<N> {
        self.access
            .graph()
            .initial
            .iter()
            .map(|&(state, mass)| (state, N::from_f64(mass)))
            .collect()
    }

    fn step(&mut self, from: &Vector<N>, step: &Step, cutoff: f64) -> Outcome<Stepped<Self>> {
        let only_looks = (step.stay, step.leave) == (Weight::ONE, Weight::NONE);
        for &(state, mass) in from {
            let (own, exit) = if only_looks { (0..0, 0.0) } else { self.row(state)? };
            let values = &self.access.graph().values.terms;
            if matches!(step.stay, Weight::Idle(rate) if exit > rate) {
                self.scratch.drain().for_each(drop);
                return Err(Halt::Faster(exit));
            }
            let (stay, leave) = (step.stay.at::<N>(exit).0, mass * step.leave.at::<N>(exit).0);
            if step.admits(self.access.graph().states[state as usize].sight.symbol) {
                self.scratch.add(state, mass * stay);
            }
            for link in &self.access.graph().links[own] {
                if step.via.is_none_or(|via| via == link.channel) && step.admits(link.symbol) {
                    let rate = link.coefficient * values[link.term as usize];
                    self.scratch.add(link.target, leave * N::from_f64(rate));
                }
            }
        }
        let count = self.scratch.touched.len();
        let mut next =
            Stepped::<Self> { vector: Vector::with_capacity(count), total: N::ZERO, cut: 0.0 };
        for (state, mass) in self.scratch.drain() {
            if mass.to_f64() < cutoff {
                next.cut += mass.to_f64();
            } else {
                next.total = next.total + mass;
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
        from: &Vector<N>,
        step: &Step,
        after: Sum<Vector<N>>,
        tallies: &mut [Tally],
    ) -> Outcome<Vector<N>> {
        let only_looks = (step.stay, step.leave) == (Weight::ONE, Weight::NONE);
        self.scratch.add_all(after);
        let mut before = Vector::from_slice(from);
        for (state, value) in &mut before {
            let (own, exit) = if only_looks { (0..0, 0.0) } else { self.row(*state)? };
            let values = &self.access.graph().values.terms;
            let (stay, leave, mass) = (step.stay.at::<N>(exit), step.leave.at::<N>(exit), *value);
            let (links, here, mut onward) =
                (&self.access.graph().links[own], self.scratch.values[*state as usize], N::ZERO);
            for link in links.iter().filter(|link| step.via.is_none_or(|via| via == link.channel)) {
                let reached =
                    N::from_f64(link.coefficient) * self.scratch.values[link.target as usize];
                tallies[link.term as usize].firings += (mass * leave.0 * reached).to_f64();
                onward = onward + reached * N::from_f64(values[link.term as usize]);
            }
            let by_exit = (mass * (stay.1 * here + leave.1 * onward)).to_f64();
            links.iter().for_each(|link| {
                tallies[link.term as usize].exposure += by_exit * link.coefficient
            });
            *value = stay.0 * here + leave.0 * onward;
        }
        self.scratch.drain().for_each(drop);
        Ok(before)
    }

    fn add(&mut self, sum: Sum<Vector<N>>) -> Outcome<Vector<N>> {
        self.scratch.add_all(sum);
        Ok(self.scratch.drain().collect())
    }

    fn map(&mut self, mut vector: Vector<N>, change: impl Fn(N) -> N) -> Outcome<Vector<N>> {
        vector.iter_mut().for_each(|entry| entry.1 = change(entry.1));
        Ok(vector)
    }

    fn exit_range(&mut self, vector: &Vector<N>) -> Outcome<(f64, f64)> {
        vector.iter().try_fold((f64::INFINITY, 0.0), |(least, most): (f64, f64), entry| {
            self.row(entry.0).map(|(_, exit)| (least.min(exit), most.max(exit)))
        })
    }

    fn size(&self, vector: &Vector<N>) -> usize {
        vector.len()
    }
}
