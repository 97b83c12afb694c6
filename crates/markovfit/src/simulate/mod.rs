//! Random traces from a model or a PRISM program.

mod model;
mod program;
mod timed;

use std::num::NonZeroUsize;
use std::ops::Range;

use markovfit_prism::{Program, Simulator};

use crate::random::{self, Rng};
use crate::workers::{Pool, Workers};
use crate::{Clock, Columns, Error, Kind, MISSING, Model, Result, Sampling, Traces, TracesBuilder};

/// The most observations drawn in one call.
const MOST_ROWS: usize = 1 << 28;
const ROWS_PER_TASK: usize = 1 << 16;

/// What traces to draw. Each ends at `length` or `until`, whichever comes first.
#[derive(Clone, Debug, Default)]
pub struct Simulation {
    /// The number of traces.
    pub count: usize,
    /// The most observations in each.
    pub length: Option<usize>,
    /// For a CTMC, the time at which watching stops.
    pub until: Option<f64>,
    /// For a CTMC, the time between snapshots.
    pub every: Option<f64>,
    /// For a CTMC, what the rows are: by default snapshots with `every`, and otherwise jumps.
    pub sampling: Option<Sampling>,
    /// With snapshots, a label whose entry gets a row at its exact time.
    pub exact_entry: Option<String>,
    /// A program's variables, formulas and labels to record. By default, its labels are joined.
    pub observe: Vec<String>,
    /// Each trace depends only on this and its number.
    pub seed: u64,
    /// By default one for each core.
    pub threads: Option<NonZeroUsize>,
}

impl Simulation {
    /// `count` traces of `length` observations.
    pub fn new(count: usize, length: usize, seed: u64) -> Self {
        Self { count, length: Some(length), seed, ..Default::default() }
    }

    fn check(&self, kind: Kind) -> Result<()> {
        let is_timed = self.until.or(self.every).is_some() || self.sampling.is_some();
        let snapshots =
            self.sampling.map_or(self.every.is_some(), |sampling| sampling == Sampling::Snapshots);
        let objection = if self.length.is_none() && self.until.is_none() {
            "traces need a length or a time to end at".to_owned()
        } else if !matches!(self.count.checked_mul(self.length.unwrap_or(1)), Some(1..=MOST_ROWS)) {
            format!("the count times the length must be from 1 to {MOST_ROWS}")
        } else if is_timed && kind != Kind::Ctmc {
            format!("this {kind} has steps and no time, so its traces can only be given a length")
        } else if !self.until.iter().chain(&self.every).all(|time| time.is_finite() && *time > 0.0)
        {
            "times must be positive".to_owned()
        } else if snapshots != self.every.is_some() || (self.exact_entry.is_some() && !snapshots) {
            "snapshots need the time between them, and an exact entry needs snapshots".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Request(objection))
    }
}

struct Jump {
    action: u32,
    exit_rate: f64,
}

/// Something with a current state, which moves at random.
trait Process: Send {
    fn restart(&mut self, trace: usize, rng: &mut Rng);
    /// Whether the trace ends in the state that was just entered.
    fn stops(&mut self, _rng: &mut Rng) -> bool {
        false
    }
    /// Takes a transition, or gives `None` at a deadlock.
    fn step(&mut self, rng: &mut Rng) -> Result<Option<Jump>>;
    /// Appends what the current state shows.
    fn observe(&mut self, columns: &mut Columns, rng: &mut Rng) -> Result<()>;
    fn is_in_exact_entry(&mut self) -> Result<bool>;
    /// Gives the columns the names that their numbers stand for.
    fn name(&self, columns: &mut Columns);
}

/// Draws traces from a model. An MDP takes each of a state's actions equally often.
pub fn simulate(model: &Model, simulation: &Simulation) -> Result<Traces> {
    simulation.check(model.kind())?;
    if !simulation.observe.is_empty() || simulation.exact_entry.is_some() {
        return Err(Error::Request(
            "only a PRISM model has variables and formulas to observe".into(),
        ));
    }
    let tables = model::Tables::new(model);
    run(
        || Ok(model::ModelProcess::new(model, &tables)),
        model.kind(),
        model.time_unit().map_or(Clock::Plain, Clock::Unit),
        simulation,
    )
}

/// Draws traces from a PRISM program, without building its state space. An MDP takes each of a
/// state's choices equally often.
pub fn simulate_program(program: &Program, simulation: &Simulation) -> Result<Traces> {
    simulation.check(program.model_type().into())?;
    let simulator = Simulator::new(program)?;
    // Only a process that meets all sets of labels can tell that two of them join alike.
    let may_clash = simulation.observe.is_empty()
        && program.label_names().any(|name| name.contains('_') || name == "empty");
    let simulation = &Simulation {
        threads: if may_clash { NonZeroUsize::new(1) } else { simulation.threads },
        ..simulation.clone()
    };
    run(
        || program::ProgramProcess::new(program, &simulator, simulation),
        program.model_type().into(),
        Clock::Plain,
        simulation,
    )
}

fn too_many_rows() -> Error {
    Error::Request(format!("the traces would have more than {MOST_ROWS} rows"))
}

fn run<P: Process>(
    new_process: impl Fn() -> Result<P> + Sync,
    kind: Kind,
    clock: Clock,
    simulation: &Simulation,
) -> Result<Traces> {
    let (mut builder, first, idle) = (TracesBuilder::default(), new_process()?, Pool::default());
    first.name(&mut builder.columns);
    idle.give(first);
    let count = simulation.count;
    let size = simulation.length.map_or(count / 64, |length| ROWS_PER_TASK / length).max(1);
    let tasks =
        Vec::from_iter((0..count).step_by(size).map(|first| first..count.min(first + size)));
    let work = |traces: &Range<usize>| {
        let mut process = idle.take().map_or_else(&new_process, Ok)?;
        let part = draw(&mut process, kind, simulation, traces.clone());
        idle.give(process);
        part
    };
    Workers::new(simulation.threads).fold(&tasks, work, |(part, ends)| {
        let before = builder.columns.rows();
        if before + part.rows() > MOST_ROWS {
            return Err(too_many_rows());
        }
        builder.require_room(part.rows())?;
        builder.columns.append(part);
        ends.into_iter()
            .for_each(|(end, censored)| builder.end_trace_at(before + end, 1, censored, 0));
        Ok(())
    })?;
    (builder.clock, builder.sampling) =
        (clock, (kind == Kind::Ctmc).then(|| timed::sampling(simulation)));
    builder.finish(None)
}

/// The rows of these traces, with where each ends and whether it is censored.
fn draw(
    process: &mut impl Process,
    kind: Kind,
    simulation: &Simulation,
    traces: Range<usize>,
) -> Result<(Columns, Vec<(usize, bool)>)> {
    let (mut columns, mut ends, mut rows) = (Columns::default(), Vec::new(), 0);
    for trace in traces {
        let (rng, columns) = (&mut random::stream(simulation.seed, trace as u64), &mut columns);
        process.restart(trace, rng);
        let mut censored = false;
        if kind == Kind::Ctmc {
            censored = timed::draw(process, simulation, columns, rng)?;
            rows = columns.times.len();
        } else {
            let length = simulation.length.expect("only timed traces may lack one");
            process.observe(columns, rng)?;
            rows += 1;
            for _ in 1..length {
                if process.stops(rng) {
                    break;
                }
                rows += 1;
                // A deadlock repeats its state.
                let action = process.step(rng)?.map_or(0, |jump| jump.action);
                columns.actions.rows.extend((kind == Kind::Mdp).then_some(action));
                process.observe(columns, rng)?;
            }
            columns.actions.rows.extend((kind == Kind::Mdp).then_some(MISSING));
        }
        ends.push((rows, censored));
    }
    process.name(&mut columns);
    Ok((columns, ends))
}
