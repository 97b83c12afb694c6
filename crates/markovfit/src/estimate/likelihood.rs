//! The likelihood of all traces as a function of the parameters, on each kind of vector.

use markovfit_prism::{TemplateDiagrams, Terms};

use super::evidence::{Course, Evidence};
use super::graph::{Access, Growing, Unfolding};
use super::pass::{self, Effort, Evaluation};
use super::space::{Halt, Outcome};
use super::sparse::Sparse;
use super::symbolic::Symbolic;
use crate::engine::Wide;
use crate::workers::Workers;

/// The traces are summed in this many shares, whatever the number of threads.
const SHARES: usize = 32;
/// A pass with less work is left to one thread.
const WORK_FOR_THREADS: usize = 20_000;
/// States are expanded before they are needed, so that fewer shares are redone, at a small part of a pass's cost.
const WORK_PER_STATE_AHEAD: usize = 200;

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
        self.growing.graph.begin(parameters)?;
        let shares =
            Vec::from_iter(evidence.courses.chunks(evidence.courses.len().div_ceil(SHARES)));
        let add = |total: &mut Evaluation, own: Evaluation| {
            total.add(&own);
            if total.work > effort.budget { Err(Halt::Costly) } else { Ok(()) }
        };
        let mut done = 0;
        while done < shares.len() {
            let work = self.work.max(total.work);
            if work > WORK_FOR_THREADS && done + 1 < shares.len() {
                let graph = &self.growing.graph;
                let attempt =
                    |share: &&[Course]| evaluate_on_lists(&mut &*graph, evidence, share, effort);
                match self
                    .workers
                    .fold(&shares[done..], attempt, |own| add(&mut total, own).map(|()| done += 1))
                {
                    Ok(()) => break,
                    Err(Halt::Unexpanded) => {
                        self.growing.expand_ahead(work / WORK_PER_STATE_AHEAD)?
                    }
                    Err(halt) => return Err(halt),
                }
            }
            add(&mut total, evaluate_on_lists(&mut self.growing, evidence, shares[done], effort)?)?;
            done += 1;
        }
        self.work = total.work;
        Ok(total)
    }

    fn first_exits(&mut self, parameters: &[f64]) -> Outcome<Vec<f64>> {
        self.growing.graph.begin(parameters)?;
        pass::first_exits(&mut Sparse::<_, f64>::new(&mut self.growing))
    }
}

fn evaluate_on_lists(
    access: &mut impl Access,
    evidence: &Evidence,
    share: &[Course],
    effort: Effort,
) -> Outcome<Evaluation> {
    pass::in_enough_range(effort, |is_wide, effort| match is_wide {
        false => pass::evaluate(&mut Sparse::<_, f64>::new(access), evidence, share, effort),
        true => pass::evaluate(&mut Sparse::<_, Wide>::new(access), evidence, share, effort),
    })
}

pub(super) struct OnDiagrams<'a> {
    diagrams: &'a TemplateDiagrams,
    evidence: &'a Evidence,
    capacity: usize,
    space: Symbolic<'a, f64>,
    /// Made when floats first fall short.
    wide: Option<Symbolic<'a, Wide>>,
}

impl<'a> OnDiagrams<'a> {
    pub fn new(
        diagrams: &'a TemplateDiagrams,
        evidence: &'a Evidence,
        capacity: usize,
    ) -> Outcome<Self> {
        let space = Symbolic::new(diagrams, evidence, capacity)?;
        Ok(Self { diagrams, evidence, capacity, space, wide: None })
    }
}

impl Likelihood for OnDiagrams<'_> {
    fn terms(&self) -> &Terms {
        &self.diagrams.terms
    }

    fn evaluate(&mut self, parameters: &[f64], effort: Effort) -> Outcome<Evaluation> {
        self.space.begin(parameters)?;
        let Self { diagrams, evidence, capacity, .. } = *self;
        pass::in_enough_range(effort, |is_wide, effort| {
            if !is_wide {
                return pass::evaluate(&mut self.space, evidence, &evidence.courses, effort);
            }
            let wide = match &mut self.wide {
                Some(wide) => wide,
                none => none.insert(Symbolic::new(diagrams, evidence, capacity)?),
            };
            wide.begin(parameters)?;
            pass::evaluate(wide, evidence, &evidence.courses, effort)
        })
    }

    fn first_exits(&mut self, parameters: &[f64]) -> Outcome<Vec<f64>> {
        self.space.begin(parameters)?;
        pass::first_exits(&mut self.space)
    }
}
