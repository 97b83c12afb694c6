//! Starting models for learning.

mod hidden;
mod labelled;
pub(crate) mod regrouped;

use rand::seq::SliceRandom;

use crate::random::{self, Rng};
use crate::{Error, Kind, Matrix, Model, Observation, Result, Traces, memory};

/// The most entries of a matrix that is drawn at random: 16,384 states if it is dense.
const MOST_DRAWN: usize = 1 << 28;
/// For the start, the result, the engine's copies and the counts of each thread.
const BYTES_PER_ENTRY: f64 = 80.0;

crate::names::named_enum! {
    /// What to take from a given start.
    #[derive(Default)]
    pub enum Init {
        /// Its values.
        #[default]
        Keep = "keep",
        /// Its labels, with dense random rows.
        Random = "random",
        /// Its labels, with one random row shuffled for each state.
        Shuffled = "shuffled",
        /// Its labels and transitions, with random values.
        Structure = "structure",
        /// No given start, but the model that Alergia finds.
        Alergia = "alergia",
    }
}

crate::names::named_enum! {
    /// How the dimensions of a Gaussian may depend on each other.
    #[derive(Default)]
    pub enum Covariance {
        /// Not at all.
        #[default]
        Diagonal = "diagonal",
        /// In any way.
        Full = "full",
    }
}

fn normalised(mut weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

fn random_distribution(size: usize, rng: &mut Rng) -> Vec<f64> {
    normalised((0..size).map(|_| random::positive(rng)).collect())
}

/// Weights of very unequal size, which set states further apart than even ones do.
fn uneven_distribution(size: usize, rng: &mut Rng) -> Vec<f64> {
    normalised((0..size).map(|_| random::positive(rng).ln().powi(2) + 0.01).collect())
}

/// Fails if learning a model with this many `entries` is past the limit or the memory.
fn check_size(entries: f64, states: usize) -> Result<()> {
    let (bytes, job) =
        (BYTES_PER_ENTRY * entries, || format!("learning a model with {states} states"));
    if entries > MOST_DRAWN as f64 {
        return Err(Error::TooLarge(format!(
            "{} would need about {} of memory, and is past the limit of {MOST_DRAWN} probabilities; \
             give fewer states, or a sparse start",
            job(),
            memory::size(bytes)
        )));
    }
    memory::require_memory(bytes, job)
}

/// Draws each row anew. It keeps its sum, so that rates keep their scale and empty rows stay empty.
fn redraw(matrix: &Matrix, init: Init, rng: &mut Rng) -> Result<Matrix> {
    if init != Init::Structure {
        check_size(matrix.rows() as f64 * matrix.columns() as f64, matrix.columns())?;
    }
    let mut drawn = Matrix::with_columns(matrix.columns());
    let mut values = Vec::new();
    for (row, sum) in matrix.row_sums().into_iter().enumerate() {
        let (own, sum) =
            (matrix.row(row).columns, if (sum - 1.0).abs() < 1e-9 { 1.0 } else { sum });
        match init {
            Init::Structure => values = random_distribution(own.len(), rng),
            Init::Shuffled if row > 0 => values.shuffle(rng),
            _ => values = random_distribution(matrix.columns(), rng),
        }
        let column = |k: usize| if init == Init::Structure { own[k] } else { k as u32 };
        drawn.push_row(values.iter().enumerate().map(|(k, &value)| (column(k), value * sum)));
    }
    Ok(drawn)
}

/// The model with its transitions, and any emissions of labels, drawn anew. The rest stays.
pub fn reinitialise(model: Model, init: Init, seed: u64) -> Result<Model> {
    match init {
        Init::Keep => return Ok(model),
        Init::Alergia => {
            return Err(Error::Request(
                "Alergia finds its own start, and takes no given one".into(),
            ));
        }
        Init::Random | Init::Shuffled | Init::Structure => {}
    }
    let rng = &mut random::stream(seed, 0);
    let transitions = redraw(model.transitions(), init, rng)?;
    let emissions = match model.observation() {
        Observation::Emissions(emissions) => {
            Some(Observation::Emissions(redraw(emissions, init, rng)?))
        }
        _ => None,
    };
    Ok(model.with_numbers(model.initial().to_vec(), transitions, emissions))
}

/// A model of the given kind and size that can produce the traces, drawn at random near them.
pub fn random_start(traces: &Traces, kind: Kind, states: usize, seed: u64) -> Result<Model> {
    Starts::new(traces, kind, Covariance::Diagonal, false)?.draw(
        states,
        0,
        1,
        &mut random::stream(seed, 0),
    )
}

/// Draws starts from what the traces show.
pub(crate) enum Starts<'a> {
    Labelled(labelled::Profile<'a>),
    Hidden(hidden::Profile<'a>),
}

impl<'a> Starts<'a> {
    /// With `every_pair`, labelled states also connect where the traces show no such step.
    pub fn new(
        traces: &'a Traces,
        kind: Kind,
        covariance: Covariance,
        every_pair: bool,
    ) -> Result<Self> {
        let columns = traces.columns();
        let lacking = match kind {
            _ if kind.is_numeric() => columns.values.is_empty().then_some("numbers"),
            Kind::Mdp if columns.actions.numbering.names().is_empty() => Some("actions"),
            _ => traces.labels().is_empty().then_some("labels"),
        };
        match lacking {
            Some(lacking) => Err(traces.general(format!(
                "a model of kind {kind} needs {lacking}, and the traces have none"
            ))),
            None if kind.is_labelled() => {
                labelled::Profile::new(traces, kind, every_pair).map(Self::Labelled)
            }
            None => Ok(Self::Hidden(hidden::Profile::new(traces, kind, covariance))),
        }
    }

    /// The fewest states that can produce the traces.
    pub fn fewest_states(&self) -> usize {
        match self {
            Self::Labelled(profile) => profile.labels(),
            Self::Hidden(profile) => profile.known_states(),
        }
    }

    /// Start number `number` of `count`. The numbers choose different sorts of start.
    pub fn draw(&self, states: usize, number: usize, count: usize, rng: &mut Rng) -> Result<Model> {
        match self {
            Self::Labelled(profile) => profile.draw(states, number, rng),
            Self::Hidden(profile) => profile.draw(states, number, count, rng),
        }
    }
}

/// The model with the end of a trace as an event, if it is none yet.
pub(crate) fn with_end_event(model: Model, traces: &Traces) -> Result<Model> {
    let share = traces.counts().iter().sum::<u64>() as f64 / (traces.observations() + 1.0);
    let stops = model.stops().map_or_else(|| vec![share; model.states()], <[_]>::to_vec);
    model.with_stops(stops)
}
