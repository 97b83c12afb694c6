//! A model's numbers as a point, in a space where equal distances matter equally to the traces.

use crate::{Counts, Dynamics, Matrix, Model, Observation};

/// A leap changes the root of a positive number by a factor within these, and any other number by
/// at most this share of its scale. Shrinking is the risky way: EM hardly revives what has died.
const FACTORS: (f64, f64) = (0.75, 2.5);
const REACH: f64 = 0.5;
/// An outcome expected less often than this is rare. It is never pushed down, and if an update
/// raises it, it gets the rise of this many updates.
const RARE: f64 = 0.5;
const REVIVAL: i32 = 100;

/// The bits that are kept of values and of events. Leaps amplify noise, and rounding to fewer bits
/// than it touches lets sums in another order, as on a cluster, give the same fit.
const BITS: (u32, u32) = (26, 12);

fn rounded(number: f64, bits: u32) -> f64 {
    let half = 1 << (51 - bits);
    f64::from_bits((number.to_bits() + half) & !(2 * half - 1))
}

/// One number of a model, with the expected number of events that bear on it.
#[derive(Clone, Copy)]
pub(super) enum Coordinate {
    /// The square root of a probability, a rate or a mean count.
    Root { value: f64, events: f64 },
    /// A mean or a covariance, of which one event tells about `scale`.
    Plain { value: f64, events: f64, scale: f64 },
}

impl Coordinate {
    fn root((number, events): (f64, f64)) -> Self {
        Self::Root { value: rounded(number.sqrt(), BITS.0), events: rounded(events, BITS.1) }
    }

    fn plain(value: f64, events: f64, scale: f64) -> Self {
        let unit = rounded(scale, 0) / f64::from(1 << BITS.0);
        let value = if unit.is_normal() && (value / unit).is_finite() {
            (value / unit).round() * unit
        } else {
            value
        };
        Self::Plain { value, events: rounded(events, BITS.1), scale: rounded(scale, BITS.1) }
    }

    pub fn value(self) -> f64 {
        let (Self::Root { value, .. } | Self::Plain { value, .. }) = self;
        value
    }

    /// What the events would tell about it if no state were hidden.
    pub fn information(self) -> f64 {
        let information = match self {
            Self::Root { value, events } => 4.0 * events / (value * value),
            Self::Plain { events, scale, .. } => events / (scale * scale),
        };
        if information.is_finite() { information } else { 0.0 }
    }

    /// The number after as much of `step` as is safe. An update took it here from `before`.
    pub fn after(self, step: f64, before: f64) -> f64 {
        match self {
            Self::Plain { value, scale, .. } => value + step.max(-REACH * scale).min(REACH * scale),
            Self::Root { value, events } => {
                let mut root = (value + step).max(FACTORS.0 * value).min(FACTORS.1 * value);
                if events < RARE && value > before {
                    root = root
                        .max(value * (value / before).powi(REVIVAL).min((RARE / events).sqrt()));
                }
                if events == 0.0 || (events < RARE && root < value) {
                    value * value
                } else {
                    root * root
                }
            }
        }
    }
}

/// The places of a model that may be other than zero, which fix the order of its coordinates.
#[derive(Clone)]
pub(super) struct Axes(Model);

/// The entries of `matrix` in the places of `pattern`.
fn aligned<'a>(pattern: &'a Matrix, matrix: &'a Matrix) -> impl Iterator<Item = f64> + 'a {
    (0..pattern.rows()).flat_map(|row| {
        let (columns, own) = (pattern.row(row).columns, matrix.row(row));
        let is_same = columns == own.columns;
        columns
            .iter()
            .enumerate()
            .map(move |(k, &column)| if is_same { own.values[k] } else { own.get(column) })
    })
}

fn filled(pattern: &Matrix, numbers: &mut impl Iterator<Item = f64>) -> Matrix {
    let mut matrix = pattern.clone();
    for row in 0..matrix.rows() {
        matrix
            .row_values_mut(row)
            .iter_mut()
            .zip(&mut *numbers)
            .for_each(|(own, number)| *own = number);
    }
    matrix
}

impl Axes {
    pub fn new(model: Model) -> Self {
        Self(model)
    }

    /// The coordinates of a model that has no entries but these.
    pub fn locate(&self, model: &Model, counts: &Counts) -> Vec<Coordinate> {
        let (root, plain) = (Coordinate::root, Coordinate::plain);
        let mut point = Vec::from_iter(
            model.initial().iter().copied().zip(counts.initial.iter().copied()).map(root),
        );
        let mut add = |pattern, matrix, counts| {
            aligned(pattern, matrix)
                .zip(aligned(pattern, counts))
                .for_each(|entry| point.push(root(entry)))
        };
        add(self.0.transitions(), model.transitions(), &counts.transitions);
        if let (Observation::Emissions(pattern), Observation::Emissions(own)) =
            (self.0.observation(), model.observation())
        {
            add(pattern, own, &counts.emissions);
        }
        for (stop, &[on, off]) in model.stops().unwrap_or_default().iter().zip(&counts.stops) {
            point.extend([root((1.0 - stop, on)), root((*stop, off))]);
        }
        let size = model.labels().len();
        for (state, sums) in counts.moments.iter().enumerate() {
            match model.observation() {
                Observation::Gaussian { means, variances } => {
                    for (k, (&mean, &variance)) in
                        means[state].iter().zip(&variances[state]).enumerate()
                    {
                        let events = sums[3 * k];
                        point.extend([
                            plain(mean, events, variance.sqrt()),
                            plain(variance, events / 2.0, variance),
                        ]);
                    }
                }
                Observation::FullGaussian { means, covariances } => {
                    let (own, events) = (&covariances[state], sums[0]);
                    let spread = |k: usize| own[k * (size + 1)].sqrt();
                    point.extend((0..size).map(|k| plain(means[state][k], events, spread(k))));
                    point.extend(
                        (0..size * size).map(|k| {
                            plain(own[k], events / 2.0, spread(k / size) * spread(k % size))
                        }),
                    );
                }
                Observation::Poisson(means) => {
                    point.extend((0..size).map(|k| root((means[state][k], sums[2 * k + 1]))))
                }
                Observation::Labelling(_) | Observation::Emissions(_) => {}
            }
        }
        point
    }

    /// Counts, shaped like `real` ones, whose update takes `model` to these numbers. Going through
    /// the update keeps every constraint.
    pub fn counts_towards(
        &self,
        mut numbers: impl Iterator<Item = f64>,
        model: &Model,
        real: Counts,
    ) -> Counts {
        let initial = numbers.by_ref().take(model.states()).collect();
        let transitions = filled(self.0.transitions(), &mut numbers);
        let emissions = match self.0.observation() {
            Observation::Emissions(pattern) => filled(pattern, &mut numbers),
            _ => real.emissions,
        };
        let mut next = || numbers.next().expect("there is a number for each coordinate");
        let stops = real.stops.iter().map(|_| [next(), next()]).collect();
        let of_state = |state: usize| match model.observation() {
            Observation::Gaussian { means, .. } => (means[state].iter())
                .flat_map(|mean| {
                    let shift = next() - mean;
                    [1.0, shift, next() + shift * shift]
                })
                .collect(),
            Observation::FullGaussian { means, .. } => {
                let shifts = Vec::from_iter(means[state].iter().map(|mean| next() - mean));
                let products = shifts.iter().flat_map(|a| shifts.iter().map(move |b| a * b));
                [1.0]
                    .into_iter()
                    .chain(shifts.iter().copied())
                    .chain(products.map(|product| product + next()))
                    .collect()
            }
            Observation::Poisson(means) => {
                means[state].iter().flat_map(|_| [1.0, next()]).collect()
            }
            // In one unit of time, a count is a rate.
            _ => vec![1.0, f64::from(*model.dynamics() == Dynamics::Rates)],
        };
        let moments = (0..real.moments.len()).map(of_state).collect();
        Counts { initial, transitions, emissions, stops, moments }
    }
}
