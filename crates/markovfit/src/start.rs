//! Starting models for learning.

use std::collections::BinaryHeap;

use rand::seq::SliceRandom;
use rustc_hash::FxHashSet;

use crate::random::{self, Rng};
use crate::{Error, Kind, Matrix, Model, Observation, Result, Traces};

/// The most entries of a matrix that is drawn at random: 16,384 states if it is dense.
const MOST_DRAWN: usize = 1 << 28;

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

fn check_size(entries: Option<usize>, states: usize) -> Result<()> {
    match entries {
        Some(entries) if entries <= MOST_DRAWN => Ok(()),
        _ => Err(Error::Request(format!(
            "a random start with {states} states would have more than the limit of {MOST_DRAWN} probabilities; \
             give fewer states, or a sparse start"
        ))),
    }
}

fn redraw(matrix: &Matrix, init: Init, rng: &mut Rng) -> Result<Matrix> {
    if init != Init::Structure {
        check_size(matrix.rows().checked_mul(matrix.columns()), matrix.rows())?;
    }
    let mut drawn = Matrix::with_columns(matrix.columns());
    let mut values = Vec::new();
    for row in 0..matrix.rows() {
        let own = matrix.row(row).columns;
        match init {
            Init::Structure => values = random_distribution(own.len(), rng),
            Init::Shuffled if row > 0 => values.shuffle(rng),
            _ => values = random_distribution(matrix.columns(), rng),
        }
        let column = |k: usize| if init == Init::Structure { own[k] } else { k as u32 };
        drawn.push_row(values.iter().enumerate().map(|(k, &value)| (column(k), value)));
    }
    Ok(drawn)
}

/// The model with its transitions and emissions drawn anew. Its initial distribution stays.
pub fn reinitialise(model: Model, init: Init, seed: u64) -> Result<Model> {
    if init == Init::Keep {
        return Ok(model);
    }
    let rng = &mut random::stream(seed, 0);
    let transitions = redraw(model.transitions(), init, rng)?;
    let emissions = match model.observation() {
        Observation::Emissions(emissions) => Some(redraw(emissions, init, rng)?),
        Observation::Labelling(_) => None,
    };
    Ok(model.with_numbers(model.initial().to_vec(), transitions, emissions))
}

/// A random model of the given kind and size that can produce the traces.
pub fn random_start(traces: &Traces, kind: Kind, states: usize, seed: u64) -> Result<Model> {
    let rng = &mut random::stream(seed, 0);
    let labels = traces.labels().to_vec();
    match kind {
        Kind::Chain => return random_chain(traces, states, rng),
        Kind::Hmm => {}
        Kind::Mdp | Kind::Ctmc => {
            return Err(Error::Request(format!(
                "only an mc or an hmm can be learned, not a {kind}"
            )));
        }
    }
    check_size(states.checked_mul(states.max(labels.len())), states)?;
    let mut draw = |columns| {
        Matrix::from_rows(&Vec::from_iter((0..states).map(|_| random_distribution(columns, rng))))
    };
    let (transitions, emissions) = (draw(states), draw(labels.len()));
    Model::new(
        random_distribution(states, rng),
        transitions,
        labels,
        Observation::Emissions(emissions),
    )
}

/// A chain that steps only between labels that follow each other in the traces.
fn random_chain(traces: &Traces, states: usize, rng: &mut Rng) -> Result<Model> {
    let labels = traces.labels().len();
    if states < labels {
        return Err(Error::Request(format!(
            "a chain needs a state for each of the {labels} labels in the traces, so {states} are too few; \
             an HMM can have fewer states than labels"
        )));
    }
    let (mut frequency, mut begins, mut pairs) =
        (vec![0; labels], vec![false; labels], FxHashSet::default());
    for (entry, count) in traces.counts().iter().enumerate() {
        let symbols = traces.symbols(entry);
        begins[symbols[0] as usize] = true;
        for pair in symbols.windows(2) {
            frequency[pair[0] as usize] += count;
            pairs.insert((pair[0] as usize, pair[1] as usize));
        }
    }
    let mut successors = vec![Vec::new(); labels];
    pairs.into_iter().for_each(|(from, to)| successors[from].push(to));
    for (label, successors) in successors.iter_mut().enumerate() {
        successors.extend(successors.is_empty().then_some(label));
        successors.sort_unstable();
    }

    // Some label has at least its share of the states, and those have successors.
    check_size(
        (states / labels).checked_mul(states / labels).map(|least| least.max(states)),
        states,
    )?;
    let shares = share_states(&frequency, states);
    let width = |label: usize| successors[label].iter().map(|&next| shares[next]).sum::<usize>();
    check_size(Some((0..labels).map(|label| shares[label] * width(label)).sum()), states)?;

    let labelling: Vec<u32> =
        (0..labels).flat_map(|label| vec![label as u32; shares[label]]).collect();
    let states_of = |label: usize| {
        let first = labelling.partition_point(|&own| (own as usize) < label);
        first as u32..(first + shares[label]) as u32
    };
    let mut transitions = Matrix::with_columns(states);
    for &label in &labelling {
        let targets = successors[label as usize].iter().flat_map(|&next| states_of(next));
        transitions.push_row(targets.zip(random_distribution(width(label as usize), rng)));
    }
    let weight = |&label: &u32| if begins[label as usize] { random::positive(rng) } else { 0.0 };
    let initial = normalised(labelling.iter().map(weight).collect());
    Model::new(initial, transitions, traces.labels().to_vec(), Observation::Labelling(labelling))
}

/// Gives each label a state, and the rest in proportion to the square root of its frequency.
fn share_states(frequency: &[u64], states: usize) -> Vec<usize> {
    let mut shares = vec![1; frequency.len()];
    // The bits of floats that are not negative are ordered as the floats are.
    let claim = |label: usize, share: usize| {
        (((frequency[label] as f64).sqrt() / share as f64).to_bits(), label)
    };
    let mut claims: BinaryHeap<_> = (0..frequency.len()).map(|label| claim(label, 1)).collect();
    for _ in frequency.len()..states {
        let mut strongest = claims.peek_mut().expect("there is a label");
        let label = strongest.1;
        shares[label] += 1;
        *strongest = claim(label, shares[label]);
    }
    shares
}
