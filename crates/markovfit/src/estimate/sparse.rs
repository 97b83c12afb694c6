//! Vectors as lists of the states that are possible, each expanded when a trace first reaches it.

use std::ops::Range;

use markovfit_prism::{Edge, Listing, Terms};
use smallvec::SmallVec;

use super::evidence::{Evidence, Sight, Viewer};
use super::space::{Halt, Outcome, Space, Step, Stepped, Sum, Tally, Values, Weight};

/// The most transitions that are stored, which take 3 GB.
const MOST_LINKS: usize = 1 << 27;
/// Cutting off saves too little in a vector of at most this many states.
const FEW: usize = 32;

/// A model that numbers its states as it meets them.
pub(super) trait Unfolding {
    /// The initial distribution, unless it has over `most` states.
    fn initial(&mut self, most: usize) -> Outcome<Vec<(u32, f64)>>;

    fn expand(&mut self, state: u32, terms: &mut Terms, edges: &mut Vec<Edge>) -> Outcome<()>;

    /// Appends the values of the evidence's observables.
    fn observe(&mut self, state: u32, evidence: &Evidence, values: &mut Vec<f64>) -> Outcome<()>;
}

impl Unfolding for Listing<'_> {
    fn initial(&mut self, most: usize) -> Outcome<Vec<(u32, f64)>> {
        let states = Listing::initial(self, most)?;
        Ok(states.iter().map(|&state| (state, 1.0 / states.len() as f64)).collect())
    }

    fn expand(&mut self, state: u32, terms: &mut Terms, edges: &mut Vec<Edge>) -> Outcome<()> {
        Ok(Listing::expand(self, state, terms, edges)?)
    }

    fn observe(&mut self, state: u32, evidence: &Evidence, values: &mut Vec<f64>) -> Outcome<()> {
        let valuation = self.valuation(state);
        evidence.observables.iter().try_for_each(|observable| {
            observable.value(valuation).map(|value| values.push(value))
        })?;
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Link {
    target: u32,
    /// What the target shows.
    symbol: u32,
    term: u32,
    channel: u32,
    coefficient: f64,
}

struct State {
    sight: Sight,
    /// `None` until it is expanded.
    links: Option<Range<u32>>,
}

/// Entries that are not zero, in no order.
type Vector = SmallVec<[(u32, f64); 4]>;

/// A dense vector that remembers where it is not zero.
#[derive(Default)]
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

pub(super) struct Sparse<'e, U> {
    model: U,
    viewer: Viewer<'e>,
    terms: Terms,
    values: Values,
    initial: Vector,
    states: Vec<State>,
    links: Vec<Link>,
    scratch: Scratch,
    /// The most entries of a vector.
    most_possible: usize,
}

impl<'e, U: Unfolding> Sparse<'e, U> {
    pub fn new(
        mut model: U,
        terms: Terms,
        evidence: &'e Evidence,
        most_possible: usize,
    ) -> Outcome<Self> {
        let (initial, viewer) =
            (Vector::from_vec(model.initial(most_possible)?), Viewer::new(evidence));
        let (values, states, links, scratch) = Default::default();
        let mut space =
            Self { model, viewer, terms, values, initial, states, links, scratch, most_possible };
        space.meet(space.initial.iter().map(|entry| entry.0).max().unwrap_or(0))?;
        Ok(space)
    }

    /// Makes room for the states up to this one.
    fn meet(&mut self, last: u32) -> Outcome<()> {
        let mut observed = Vec::new();
        for state in self.states.len() as u32..=last {
            observed.clear();
            self.model.observe(state, self.viewer.evidence, &mut observed)?;
            self.states.push(State { sight: self.viewer.sight(&observed)?, links: None });
            self.scratch.values.push(0.0);
        }
        Ok(())
    }

    #[cold]
    fn expand(&mut self, state: u32) -> Outcome<()> {
        let (mut edges, first) = (Vec::new(), self.links.len());
        self.model.expand(state, &mut self.terms, &mut edges)?;
        if first + edges.len() > MOST_LINKS {
            return Err(Halt::Crowded);
        }
        for Edge { target, term, action, coefficient } in edges {
            self.meet(target)?;
            let [from, to] = [state, target].map(|state| self.states[state as usize].sight);
            let channel = self.viewer.evidence.channel(from, action, to);
            self.links.push(Link { target, symbol: to.symbol, term, channel, coefficient });
        }
        self.states[state as usize].links = Some(first as u32..self.links.len() as u32);
        self.values.catch_up(&self.terms)
    }

    /// Where a state's transitions are, and its exit rate.
    #[inline(always)]
    fn row(&mut self, state: u32) -> Outcome<(Range<usize>, f64)> {
        if self.states[state as usize].links.is_none() {
            self.expand(state)?;
        }
        let own = self.states[state as usize]
            .links
            .as_ref()
            .map_or(0..0, |links| links.start as usize..links.end as usize);
        let rates = self.links[own.clone()]
            .iter()
            .map(|link| link.coefficient * self.values.terms[link.term as usize]);
        Ok((own, rates.fold(0.0, |sum, rate| sum + rate)))
    }
}

impl<U: Unfolding> Space for Sparse<'_, U> {
    type Vector = Vector;
    const COST: usize = 1;

    fn terms(&self) -> &Terms {
        &self.terms
    }

    fn begin(&mut self, parameters: &[f64]) -> Outcome<Vector> {
        self.scratch.drain().for_each(drop);
        self.values = Values::at(parameters, &self.terms)?;
        Ok(self.initial.clone())
    }

    fn step(&mut self, from: &Vector, step: &Step, cutoff: f64) -> Outcome<Stepped<Vector>> {
        let only_looks = (step.stay, step.leave) == (Weight::ONE, Weight::NONE);
        for &(state, mass) in from {
            let (own, exit) = if only_looks { (0..0, 0.0) } else { self.row(state)? };
            let (stay, leave) = (step.stay.at(exit).0, mass * step.leave.at(exit).0);
            if stay < 0.0 {
                self.scratch.drain().for_each(drop);
                return Err(Halt::Faster(exit));
            }
            if step.admits(self.states[state as usize].sight.symbol) {
                self.scratch.add(state, mass * stay);
            }
            for link in &self.links[own] {
                if step.via.is_none_or(|via| via == link.channel) && step.admits(link.symbol) {
                    self.scratch.add(
                        link.target,
                        leave * link.coefficient * self.values.terms[link.term as usize],
                    );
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
        if next.vector.len() > self.most_possible { Err(Halt::Crowded) } else { Ok(next) }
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
            let (stay, leave, mass) = (step.stay.at(exit), step.leave.at(exit), *value);
            let (links, here, mut onward) =
                (&self.links[own], self.scratch.values[*state as usize], 0.0);
            for link in links.iter().filter(|link| step.via.is_none_or(|via| via == link.channel)) {
                let reached = link.coefficient * self.scratch.values[link.target as usize];
                tallies[link.term as usize].firings += mass * leave.0 * reached;
                onward += reached * self.values.terms[link.term as usize];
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
