//! The weight that each symbol gives each state, and the evidence that visits give about it.
//!
//! A symbol's weight is that of its tag, from a table, times the density of its row's numbers or stay.

mod density;
mod families;

use std::sync::Arc;

pub(super) use density::fused;
use density::{Density, Lanes, Rows};
pub(crate) use families::log_stay;

use super::arrays::{Buffer, padded, zeros};
use super::layout::Layout;
use super::wide::Real;
use crate::traces::{Alphabet, Tag};
use crate::{Counts, MISSING, Matrix, Model, Observation, Result};

pub(super) struct Sensors {
    pub layout: Arc<Layout>,
    /// A row for each tag, `pitch` apart, over the states of its class. Empty if all would be ones.
    pub table: Buffer,
    pub pitch: usize,
    density: Option<Density>,
}

/// What expected visits say about the observations.
#[derive(Clone)]
pub(super) struct Evidence {
    /// By tag, laid out like the table.
    pub visits: Buffer,
    moments: Vec<Lanes>,
    /// Rows whose state distributions are wanted, and in turn the expected visits at each over its class.
    pub wanted_rows: Vec<u32>,
    pub posteriors: Vec<f64>,
}

impl Evidence {
    pub fn clear(&mut self) {
        self.visits.fill(0.0);
        self.moments.as_flattened_mut().fill(0.0);
        self.wanted_rows.clear();
        self.posteriors.clear();
    }

    pub fn add(&mut self, other: &mut Self) {
        let sums = self.visits.iter_mut().chain(self.moments.as_flattened_mut());
        sums.zip(other.visits.iter().chain(other.moments.as_flattened()))
            .for_each(|(sum, part)| *sum += part);
        self.wanted_rows.append(&mut other.wanted_rows);
        self.posteriors.append(&mut other.posteriors);
    }
}

fn tag_weight(model: &Model, tag: &Tag, state: usize) -> f64 {
    let shown = match model.observation() {
        _ if tag.label == MISSING => 1.0,
        Observation::Labelling(labelling) => f64::from(labelling[state] == tag.label),
        Observation::Emissions(emissions) => emissions.get(state, tag.label as usize),
        _ => 1.0,
    };
    let ending = tag
        .ends
        .zip(model.stops())
        .map_or(1.0, |(ends, stops)| if ends { stops[state] } else { 1.0 - stops[state] });
    if tag.state == MISSING || tag.state as usize == state { shown * ending } else { 0.0 }
}

impl Sensors {
    pub fn new(model: &Model, layout: Arc<Layout>) -> Result<Self> {
        let (alphabet, pitch) = (&layout.alphabet, padded(layout.widest()));
        let is_needed =
            alphabet.has_extras || matches!(model.observation(), Observation::Emissions(_));
        let mut table = zeros(if is_needed { alphabet.tags.len() * pitch } else { 0 });
        for (row, tag) in table.chunks_exact_mut(pitch).zip(&alphabet.tags) {
            for (weight, state) in row.iter_mut().zip(layout.states_of(tag.class)) {
                *weight = tag_weight(model, tag, state);
            }
        }
        Ok(Self { density: Density::new(model, &layout)?, layout, table, pitch })
    }

    pub fn alphabet(&self) -> &Alphabet {
        &self.layout.alphabet
    }

    pub fn no_evidence(&self) -> Evidence {
        let moments = self.density.as_ref().map_or_else(Vec::new, Density::no_moments);
        Evidence {
            visits: zeros(self.table.len()),
            moments,
            wanted_rows: Vec::new(),
            posteriors: Vec::new(),
        }
    }

    /// The table's row for a symbol, unless there is no table.
    #[inline]
    pub fn tag_weights(&self, symbol: u32) -> Option<&[f64]> {
        let start = self.alphabet().tag_number(symbol) as usize * self.pitch;
        self.table.get(start..start + self.pitch)
    }

    /// Writes the weights of symbols of one class into padded rows, `stride` apart. Each row's
    /// densities are divided by their largest, whose logarithm goes to `shifts`.
    pub fn write_weights(
        &self,
        symbols: &[u32],
        mask: &[f64],
        rows: &mut [f64],
        stride: usize,
        shifts: &mut [f64],
    ) {
        match self.rows(symbols, stride) {
            Some(own) => density::write_scaled(own, mask, rows, shifts),
            None => (0..symbols.len()).for_each(|k| {
                rows[k * stride..][..mask.len()].copy_from_slice(mask);
                shifts[k] = 0.0;
            }),
        }
        for (k, &symbol) in symbols.iter().enumerate().filter(|_| !self.table.is_empty()) {
            let weights = self.tag_weights(symbol).unwrap_or_default();
            rows[k * stride..][..mask.len()]
                .iter_mut()
                .zip(weights)
                .for_each(|(value, weight)| *value *= weight);
        }
    }

    #[inline]
    fn rows<'a>(&'a self, symbols: &'a [u32], stride: usize) -> Option<Rows<'a>> {
        self.density.as_ref().map(|density| Rows { density, layout: &self.layout, symbols, stride })
    }

    /// Adds the log densities of symbols of one class to padded rows, `stride` apart.
    #[inline]
    pub fn add_log_densities(&self, symbols: &[u32], rows: &mut [f64], stride: usize) {
        self.rows(symbols, stride).into_iter().for_each(|own| density::add_logs(own, rows));
    }

    /// The symbol's densities over their largest, and that one's logarithm; `None` without densities.
    pub fn densities<N: Real>(&self, symbol: u32) -> Option<(Vec<N>, f64)> {
        self.density.as_ref()?;
        let size = self.layout.size(self.layout.class_of(symbol));
        let mut logs = vec![0.0; padded(size)];
        self.add_log_densities(&[symbol], &mut logs, 0);
        let top = logs[..size].iter().copied().fold(f64::MIN, f64::max);
        Some((logs[..size].iter().map(|log| N::from_ln(log - top)).collect(), top))
    }

    /// Takes in the expected visits at rows of one class, padded and `stride` apart, for all but
    /// the table.
    pub fn count_rows(
        &self,
        symbols: &[u32],
        visits: &[f64],
        stride: usize,
        evidence: &mut Evidence,
    ) {
        self.rows(symbols, stride)
            .into_iter()
            .for_each(|rows| density::count(rows, visits, &mut evidence.moments));
        if self.alphabet().wanted.is_empty() {
            return;
        }
        let (wanted, size) =
            (&self.alphabet().wanted, self.layout.size(self.layout.class_of(symbols[0])));
        for (k, &symbol) in symbols
            .iter()
            .enumerate()
            .filter(|(_, symbol)| wanted.get(**symbol as usize) == Some(&true))
        {
            evidence.wanted_rows.push(symbol);
            evidence.posteriors.extend(&visits[k * stride..][..size]);
        }
    }

    /// Adds expected visits to those of the symbol's tag.
    #[inline]
    pub fn count_tag(
        &self,
        symbol: u32,
        visits: impl Iterator<Item = f64>,
        evidence: &mut Evidence,
    ) {
        let row = evidence
            .visits
            .get_mut(self.alphabet().tag_number(symbol) as usize * self.pitch..)
            .unwrap_or_default();
        row.iter_mut().zip(visits).for_each(|(sum, visits)| *sum += visits);
    }

    /// Sets to zero the evidence that may be only the guard's doing.
    pub fn drop_noise(&self, evidence: &mut Evidence, noise: f64) {
        let visits = evidence.visits.iter_mut().chain(&mut evidence.posteriors);
        visits.filter(|visits| **visits <= noise).for_each(|visits| *visits = 0.0);
        self.density.iter().for_each(|density| density.drop_noise(&mut evidence.moments, noise));
    }

    /// Counts in the model's own terms. `initial` is by state.
    pub fn to_counts(
        &self,
        model: &Model,
        initial: Vec<f64>,
        transitions: Matrix,
        evidence: &Evidence,
    ) -> Counts {
        let has_emissions = matches!(model.observation(), Observation::Emissions(_));
        let mut emissions =
            vec![vec![0.0; model.labels().len()]; if has_emissions { model.states() } else { 0 }];
        let mut stops = vec![[0.0; 2]; model.stops().map_or(0, <[_]>::len)];
        for (row, tag) in evidence.visits.chunks_exact(self.pitch).zip(&self.alphabet().tags) {
            for (visits, state) in row.iter().zip(self.layout.states_of(tag.class)) {
                if let Some(count) =
                    emissions.get_mut(state).and_then(|row| row.get_mut(tag.label as usize))
                {
                    *count += visits;
                }
                tag.ends.into_iter().for_each(|ends| stops[state][usize::from(ends)] += visits);
            }
        }
        let moments = self.density.as_ref().map_or_else(Vec::new, |density| {
            density.by_state(model, &self.layout, &evidence.moments)
        });
        Counts { initial, transitions, emissions: Matrix::from_rows(&emissions), stops, moments }
    }
}
