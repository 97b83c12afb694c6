//! The explicit engine's steps in max-product arithmetic.

use std::borrow::Cow;

use markovfit_dd::Full;

use super::kernels::{LINE, Panel, padded};
use super::{Parameters, blocks};
use crate::engine::layout::Link;
use crate::engine::viterbi::Trellis;

/// A model's logarithms, laid out like its numbers.
pub(super) struct Logs<'a> {
    parameters: &'a Parameters,
    initial: Vec<f64>,
    transitions: Vec<f64>,
    table: Vec<f64>,
}

impl<'a> Logs<'a> {
    pub fn new(parameters: &'a Parameters) -> Self {
        let numbers =
            [&parameters.initial[..], &parameters.blocks.values, &parameters.sensors.table];
        let [initial, transitions, table] =
            numbers.map(|values| values.iter().map(|value| value.ln()).collect());
        Self { parameters, initial, transitions, table }
    }
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Sets each of `WIDTH` entries to the largest sum of an entry of `before` and the panel's below it.
#[inline(always)]
fn best_sums<const WIDTH: usize>(before: &[f64], panel: Panel<&[f64]>, out: &mut [f64]) {
    let mut best = [f64::NEG_INFINITY; WIDTH];
    for (log, row) in before.iter().zip(panel.values.as_chunks::<WIDTH>().0) {
        for k in 0..WIDTH {
            best[k] = larger(log + row[k], best[k]);
        }
    }
    out[..WIDTH].copy_from_slice(&best);
}

impl Trellis for Logs<'_> {
    type Vector = Vec<f64>;

    fn advance(
        &self,
        before: Option<(&Vec<f64>, Link)>,
        symbol: u32,
        out: &mut Vec<f64>,
    ) -> Result<(), Full> {
        let Parameters { layout, blocks, sensors, .. } = self.parameters;
        let positions = layout.range(layout.class_of(symbol));
        out.resize(padded(positions.len()), 0.0);
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                match before.map(|(before, link)| {
                    (before, blocks.find(link).map(|number| &blocks.list[number]))
                }) {
                    None => out[..positions.len()].copy_from_slice(&self.initial[positions]),
                    Some((_, None)) => out.fill(f64::NEG_INFINITY),
                    Some((before, Some(block))) => {
                        let logs = &self.transitions[block.values.clone()];
                        if let Some(cells) = blocks.cells(block) {
                            out.fill(f64::NEG_INFINITY);
                            for (&[i, j], log) in cells.iter().zip(logs) {
                                out[j as usize] = larger(before[i as usize] + log, out[j as usize]);
                            }
                        } else {
                            for (left, place, width) in blocks::panels(block.rows, block.columns) {
                                let panel = blocks::panel(&logs[place], block.rows, width);
                                match width / LINE {
                                    1 => best_sums::<8>(before, panel, &mut out[left..]),
                                    2 => best_sums::<16>(before, panel, &mut out[left..]),
                                    3 => best_sums::<24>(before, panel, &mut out[left..]),
                                    _ => best_sums::<32>(before, panel, &mut out[left..]),
                                }
                            }
                        }
                    }
                }
                let weights = self
                    .table
                    .get(layout.alphabet.tag_number(symbol) as usize * sensors.pitch..)
                    .unwrap_or_default();
                for (out, weights) in
                    out.as_chunks_mut::<LINE>().0.iter_mut().zip(weights.as_chunks::<LINE>().0)
                {
                    *out = std::array::from_fn(|k| out[k] + weights[k]);
                }
            },
        );
        sensors.add_log_densities(symbol, out);
        Ok(())
    }

    fn logs<'v>(&self, vector: &'v Vec<f64>, _: u32) -> Cow<'v, [f64]> {
        Cow::Borrowed(vector)
    }
}
