//! Estimating the undefined constants of a PRISM program from partial observations.

mod climb;
mod evidence;
mod graph;
mod likelihood;
mod lumping;
mod pass;
mod search;
mod space;
mod sparse;
mod start;
mod symbolic;
mod uncertainty;

use std::time::{Duration, Instant};

use markovfit_prism::{Program, Template};

use crate::error::quoted;
use crate::workers::Workers;
use crate::{Compute, Engine, Error, Iteration, Observer, Result, Stopped, Traces};
use evidence::Evidence;
use graph::Growing;
use likelihood::{OnDiagrams, OnLists};
use lumping::Lumped;
use search::Search;
use space::{Halt, Outcome};

/// The states that may be possible at once before `auto` tries diagrams, and in any case.
const MOST_POSSIBLE: [usize; 2] = [100_000, 1 << 23];
/// The steps on diagrams that `auto` spends on building a model, and again on finding its blocks.
const TRIAL_STEPS: usize = 20_000_000;
/// With fewer variables, or fewer states in a block, listing the states is as fast as finding blocks.
const FEWEST_COMPONENTS: usize = 10;
const LEAST_LUMPING: f64 = 32.0;
/// The terminals that the symbolic engine has room for, tried in turn.
const CAPACITIES: [usize; 2] = [1 << 16, 1 << 22];

/// How to estimate, and when to stop early.
#[derive(Clone, Debug, Default)]
pub struct EstimateOptions {
    /// The engine and threads.
    pub compute: Compute,
    /// Values to start from, for any of the constants.
    pub start: Vec<(String, f64)>,
    /// With snapshots, a label whose entry has a row at its exact time.
    pub exact_entry: Option<String>,
    /// Of the further starts.
    pub seed: u64,
    /// The most steps from each start.
    pub iterations: Option<usize>,
    /// Begin no step after this much time.
    pub time: Option<Duration>,
}

/// A constant, or a combination of constants.
#[derive(Clone, Debug)]
pub struct Estimated {
    /// Its name, or an expression such as `beta * plock`.
    pub name: String,
    /// Its value at the maximum. For an unidentifiable constant this is one of many that fit as well.
    pub value: f64,
    /// `None` if it is unidentifiable or on a boundary, or if the search stopped early.
    pub standard_error: Option<f64>,
    /// A 95% interval, where there is a standard error.
    pub interval: Option<[f64; 2]>,
}

/// The maximum of the likelihood, and how well the traces pin it down.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// The undefined constants, in the order of their declarations.
    pub parameters: Vec<Estimated>,
    /// Groups of constants that can change together without changing the likelihood.
    pub unidentifiable: Vec<Vec<String>>,
    /// What the traces do determine of those groups.
    pub combinations: Vec<Estimated>,
    /// The constants whose best value lies at the edge of their range.
    pub on_boundary: Vec<String>,
    /// The program's source with the constants filled in.
    pub source: String,
    /// The log-likelihood of all traces.
    pub log_likelihood: f64,
    /// How much of the log-likelihood may be lost by cutting off improbable states and long paths.
    pub cut_off: f64,
    /// The steps from the start that led here.
    pub history: Vec<Iteration>,
    /// Why there were no more.
    pub stopped: Stopped,
    /// The engine that did the work, never `Auto`.
    pub engine: Engine,
}

/// Finds the values of a program's undefined real constants under which the traces are most likely.
///
/// ```
/// use markovfit::prism::{Constants, Program, Source};
///
/// let text = "dtmc const double p; module coin heads : bool;
///             [] true -> p : (heads'=true) + 1-p : (heads'=false); endmodule label \"h\" = heads;";
/// let program = Program::parse(Source::new("coin.prism", text), &Constants::default())?;
/// let traces = markovfit::Traces::from_sequences([["init", "h", "h", "init", "h"]])?;
/// let estimate = markovfit::estimate(&program, &traces, &Default::default(), &mut ())?;
/// assert!((estimate.parameters[0].value - 0.75).abs() < 1e-3);
/// # Ok::<(), markovfit::Error>(())
/// ```
pub fn estimate(
    program: &Program,
    traces: &Traces,
    options: &EstimateOptions,
    observer: &mut dyn Observer,
) -> Result<Estimate> {
    let (begun, template) = (Instant::now(), &Template::new(program)?);
    let evidence = &Evidence::new(program, template, traces, options.exact_entry.as_deref())?;
    let mut given = vec![None; template.parameters().len()];
    for (name, value) in &options.start {
        let Some(place) = template.parameters().iter().position(|own| own == name) else {
            let names = template.parameters().join(", ");
            return Err(Error::Request(format!(
                "a start is given for {}, but the undefined constants are {names}{}",
                quoted(name),
                markovfit_prism::suggestion(name, template.parameters().iter().map(String::as_str))
            )));
        };
        given[place] = Some(*value);
    }
    let search = Search { template, evidence, options, given, begun };
    let attempts = match options.compute.engine {
        Engine::Auto => {
            let trial = |least_gain| Attempt::Hybrid { steps: Some(TRIAL_STEPS), least_gain };
            let first = may_have_like_components(program, evidence).then(|| trial(LEAST_LUMPING));
            Vec::from_iter(first.into_iter().chain([
                Attempt::Explicit(MOST_POSSIBLE[0]),
                trial(0.0),
                Attempt::Explicit(MOST_POSSIBLE[1]),
                Attempt::Symbolic(Some(TRIAL_STEPS)),
            ]))
        }
        Engine::Explicit => vec![Attempt::Explicit(MOST_POSSIBLE[1])],
        Engine::Hybrid => vec![Attempt::Hybrid { steps: None, least_gain: 0.0 }],
        Engine::Symbolic => vec![Attempt::Symbolic(None)],
    };
    for attempt in attempts {
        return match attempt.run(&search, observer) {
            Ok(estimate) => Ok(estimate),
            Err(Halt::Crowded) => continue,
            Err(Halt::Failed(error)) => Err(error),
            Err(Halt::Impossible(entry, step)) => {
                let row = traces.rows(entry).start + step;
                let shown = traces.columns().labels.get(row).map_or_else(|| "this".into(), quoted);
                Err(traces.fault_at_row(
                    row,
                    format!("the model cannot show {shown} after the steps before"),
                ))
            }
            Err(_) => Err(Error::Request(
                "the likelihood has no finite slope here; give another --start".into(),
            )),
        };
    }
    let advice = if options.compute.engine == Engine::Auto { "" } else { "try another --engine, " };
    Err(Error::Request(format!(
        "too many states are possible at once to hold them in memory; {advice}observe more variables or more often, or declare variables that interact close together"
    )))
}

/// Many independent variables, mostly hidden, that share a few constants.
fn may_have_like_components(program: &Program, evidence: &Evidence) -> bool {
    let named = program.parameters().len().max(evidence.observables.len());
    program.actions().iter().all(String::is_empty)
        && program.variables().len() >= (3 * named).max(FEWEST_COMPONENTS)
}

/// An engine, with the most possible states or steps on diagrams before it gives up.
enum Attempt {
    Explicit(usize),
    /// It also gives up unless a block has `least_gain` states on average.
    Hybrid {
        steps: Option<usize>,
        least_gain: f64,
    },
    Symbolic(Option<usize>),
}

impl Attempt {
    fn run(self, search: &Search, observer: &mut dyn Observer) -> Outcome<Estimate> {
        let Search { template, evidence, .. } = *search;
        let workers = &Workers::new(search.options.compute.threads);
        let build = |steps| template.to_diagrams(evidence.by_action, &evidence.observables, steps);
        match self {
            Self::Explicit(most) => template.with_listing(evidence.by_action, |listing| {
                let growing = Growing::new(listing, template.surveyed_terms()?, evidence, most)?;
                search.run(
                    &mut OnLists { growing, evidence, workers, work: 0 },
                    Engine::Explicit,
                    observer,
                )
            })?,
            Self::Hybrid { steps, least_gain } => {
                let diagrams = build(steps)?;
                let growing = Growing::new(
                    Lumped::new(&diagrams, steps, least_gain)?,
                    diagrams.terms.clone(),
                    evidence,
                    usize::MAX,
                )?;
                search.run(
                    &mut OnLists { growing, evidence, workers, work: 0 },
                    Engine::Hybrid,
                    observer,
                )
            }
            Self::Symbolic(steps) => {
                let diagrams = build(steps)?;
                let run = |capacity| {
                    search.run(
                        &mut OnDiagrams::new(&diagrams, evidence, capacity)?,
                        Engine::Symbolic,
                        observer,
                    )
                };
                CAPACITIES
                    .into_iter()
                    .map(run)
                    .find(|outcome| !matches!(outcome, Err(Halt::Crowded)))
                    .unwrap_or(Err(Halt::Crowded))
            }
        }
    }
}
