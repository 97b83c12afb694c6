//! The likelihood of all traces as a function of the parameters, on each kind of vector.

use markovfit_prism::Terms;

use super::evidence::{Course, Evidence};
use super::graph::{Growing, Unfolding};
use super::pass::{self, Effort, Evaluation};
use super::space::{Halt, Outcome, Values};
use super::sparse::Sparse;
use super::symbolic::Symbolic;
use crate::workers::Workers;

/// The traces are summed in this many shares, whatever the number of threads.
const SHARES: usize = 32;
/// A pass with less work is left to one thread.
const WORK_FOR_THREADS: usize = 20_000;

pub(super) trait Likelihood {
    fn terms(&self) -> &Terms;

    fn evaluate(&mut self, parameters: &[f64], effort: Effort) -> Outcome<Evaluation>;

    /// See [`pass::first_exits`].
    fn first_exits(&mut self, parameters: &[f64]) -> Outcome<Vec<f64>>;
}

pub(super) struct OnLists<'a, U> {
    pub growing: Growing<'a, U>,
    pub evidence: &'a Evidence,
    pub workers: &'a Workers,
    /// The work of the last pass.
    pub work: usize,
}

impl<U: Unfolding> Likelihood for OnLists<'_, U> {
    fn terms(&self) -> &Terms {
        &self.growing.graph.terms
    }

    /// Threads try the shares on the graph as it is. One that needs a new state is redone alone.
    fn evaluate(&mut self, parameters: &[f64], effort: Effort) -> Outcome<Evaluation> {
        let (evidence, mut total) = (self.evidence, Evaluation::default());
        self.growing.graph.values = Values::at(parameters, self.terms())?;
        let shares =
            Vec::from_iter(evidence.courses.chunks(evidence.courses.len().div_ceil(SHARES)));
        let mut add = |own: Evaluation| {
            total.add(&own);
            if total.work > effort.budget { Err(Halt::Costly) } else { Ok(()) }
        };
        let mut done = 0;
        while done < shares.len() {
            if self.work > WORK_FOR_THREADS && done + 1 < shares.len() {
                let graph = &self.growing.graph;
                let attempt = |share: &&[Course]| {
                    pass::evaluate(&mut Sparse::new(graph), evidence, share, effort)
                };
                match self
                    .workers
                    .fold(&shares[done..], attempt, |own| add(own).map(|()| done += 1))
                {
                    Ok(()) => break,
                    Err(Halt::Unexpanded) => {}
                    Err(halt) => return Err(halt),
                }
            }
            add(pass::evaluate(
                &mut Sparse::new(&mut self.growing),
                evidence,
                shares[done],
                effort,
            )?)?;
            done += 1;
        }
        self.work = total.work;
        Ok(total)
    }

    fn first_exits(&mut self, parameters: &[f64]) -> Outcome<Vec<f64>> {
        self.growing.graph.values = Values::at(parameters, self.terms())?;
        pass::first_exits(&mut Sparse::new(&mut self.growing))
    }
}

pub(super) struct OnDiagrams<'a> {
    pub space: Symbolic<'a>,
    pub evidence: &'a Evidence,
}

impl Likelihood for OnDiagrams<'_> {
    fn terms(&self) -> &Terms {
        self.space.terms
    }

    fn evaluate(&mut self, parameters: &[f64], effort: Effort) -> Outcome<Evaluation> {
        self.space.begin(parameters)?;
        pass::evaluate(&mut self.space, self.evidence, &self.evidence.courses, effort)
    }

    fn first_exits(&mut self, parameters: &[f64]) -> Outcome<Vec<f64>> {
        self.space.begin(parameters)?;
        pass::first_exits(&mut self.space)
    }
}
