//! The states that the traces have reached, each expanded once.

use std::ops::Range;

use markovfit_prism::{Edge, Listing, Terms};

use super::evidence::{Evidence, Sight, Viewer};
use super::space::{Halt, Outcome, Values};

/// The most states and transitions that are stored, which take about 2.5 GB.
const MOST_STATES: usize = 1 << 24;
const MOST_LINKS: usize = 1 << 26;
/// In a larger model, the states that are met first are seldom those needed next.
const MOST_AHEAD: usize = 1 << 16;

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
pub(super) struct Link {
    pub target: u32,
    /// What the target shows.
    pub symbol: u32,
    pub term: u32,
    pub channel: u32,
    pub coefficient: f64,
}

pub(super) struct State {
    pub sight: Sight,
    /// `None` until it is expanded.
    pub links: Option<Range<u32>>,
    /// The sum of its rates, at the present parameters.
    pub exit: f64,
}

pub(super) struct Graph {
    pub terms: Terms,
    pub values: Values,
    pub initial: Vec<(u32, f64)>,
    pub states: Vec<State>,
    pub links: Vec<Link>,
    /// The most states that may be possible at once.
    pub most_possible: usize,
}

impl Graph {
    /// Prepares the steps at these parameters.
    pub fn begin(&mut self, parameters: &[f64]) -> Outcome<()> {
        self.values = Values::at(parameters, &self.terms)?;
        (0..self.states.len()).for_each(|state| self.sum_rates(state));
        Ok(())
    }

    fn sum_rates(&mut self, state: usize) {
        let own = self.states[state].links.clone().unwrap_or_default();
        let links = self.links[own.start as usize..own.end as usize].iter();
        self.states[state].exit = links
            .fold(0.0, |sum, link| sum + link.coefficient * self.values.terms[link.term as usize]);
    }
}

/// A graph that may grow, or one that threads share.
pub(super) trait Access {
    fn graph(&self) -> &Graph;

    fn expand(&mut self, state: u32) -> Outcome<()>;
}

impl Access for &Graph {
    fn graph(&self) -> &Graph {
        self
    }

    fn expand(&mut self, _: u32) -> Outcome<()> {
        Err(Halt::Unexpanded)
    }
}

pub(super) struct Growing<'e, U> {
    pub graph: Graph,
    model: U,
    viewer: Viewer<'e>,
}

impl<'e, U: Unfolding> Growing<'e, U> {
    pub fn new(
        mut model: U,
        terms: Terms,
        evidence: &'e Evidence,
        most_possible: usize,
    ) -> Outcome<Self> {
        let initial = model.initial(most_possible)?;
        let last = initial.iter().map(|entry| entry.0).max().unwrap_or(0);
        let (values, states, links) = Default::default();
        let graph = Graph { terms, values, initial, states, links, most_possible };
        let mut growing = Self { graph, model, viewer: Viewer::new(evidence) };
        growing.meet(last).map(|()| growing)
    }

    /// Expands up to `count` more states, in the order in which they were met.
    pub fn expand_ahead(&mut self, count: usize) -> Outcome<()> {
        let (mut state, mut left) = (0, count);
        while left > 0 && state < self.graph.states.len().min(MOST_AHEAD) {
            if self.graph.states[state].links.is_none() {
                match self.expand(state as u32) {
                    // A fault counts only once a trace leads to it.
                    Err(Halt::Failed(_)) => break,
                    outcome => outcome?,
                }
                left -= 1;
            }
            state += 1;
        }
        Ok(())
    }

    /// Makes room for the states up to this one.
    fn meet(&mut self, last: u32) -> Outcome<()> {
        let mut observed = Vec::new();
        for state in self.graph.states.len() as u32..=last {
            observed.clear();
            self.model.observe(state, self.viewer.evidence, &mut observed)?;
            self.graph.states.push(State {
                sight: self.viewer.sight(&observed)?,
                links: None,
                exit: 0.0,
            });
        }
        Ok(())
    }
}

impl<U: Unfolding> Access for Growing<'_, U> {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    #[cold]
    fn expand(&mut self, state: u32) -> Outcome<()> {
        let (mut edges, first) = (Vec::new(), self.graph.links.len());
        self.model.expand(state, &mut self.graph.terms, &mut edges)?;
        if first + edges.len() > MOST_LINKS || self.graph.states.len() > MOST_STATES {
            return Err(Halt::Crowded);
        }
        for Edge { target, term, action, coefficient } in edges {
            self.meet(target)?;
            let [from, to] = [state, target].map(|state| self.graph.states[state as usize].sight);
            let channel = self.viewer.evidence.channel(from, action, to);
            self.graph.links.push(Link { target, symbol: to.symbol, term, channel, coefficient });
        }
        let Graph { states, links, values, terms, .. } = &mut self.graph;
        states[state as usize].links = Some(first as u32..links.len() as u32);
        values.catch_up(terms).map(|()| self.graph.sum_rates(state as usize))
    }
}
