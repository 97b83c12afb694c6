//! The explicit engine's steps in max-product arithmetic.

use markovfit_dd::Full;
use pulp::Simd;

use super::Parameters;
use super::blocks::{self, Buffer};
use super::kernels::{self, Input, Output, padded};
use crate::engine::layout::Link;
use crate::engine::viterbi::{MOST_ROWS, Trellis};

/// A model's logarithms, laid out like its numbers.
pub(super) struct Logs<'a> {
    parameters: &'a Parameters,
    initial: Buffer,
    transitions: Buffer,
    table: Buffer,
    /// 0, 1, 2 and so on, to pick consecutive rows with.
    numbers: [u32; MOST_ROWS],
}

impl<'a> Logs<'a> {
    pub fn new(parameters: &'a Parameters) -> Self {
        let numbers =
            [&parameters.initial[..], &parameters.blocks.values, &parameters.sensors.table];
        let [initial, transitions, table] =
            numbers.map(|values| Buffer::from_iter(0, values.iter().map(|value| value.ln())));
        Self { parameters, initial, transitions, table, numbers: std::array::from_fn(|k| k as u32) }
    }
}

impl Trellis for Logs<'_> {
    #[inline(always)]
    fn advance<S: Simd>(
        &self,
        simd: S,
        before: Option<(&[f64], Link)>,
        symbols: &[u32],
        out: &mut [f64],
        pitch: usize,
    ) -> Result<(), Full> {
        let Parameters { layout, blocks, sensors, .. } = self.parameters;
        let positions = layout.range(layout.class_of(symbols[0]));
        let (width, picks) = (padded(positions.len()), &self.numbers[..symbols.len()]);
        let block =
            before.and_then(|(_, link)| blocks.find(link)).map(|number| &blocks.list[number]);
        match (before, block) {
            (Some((before, _)), Some(block)) if blocks.cells(block).is_none() => {
                let (logs, x) =
                    (&self.transitions[block.values.clone()], Input::new(before, picks, 0, pitch));
                for (left, place, width) in blocks::panels(block.rows, block.columns) {
                    let mut out = Output::new(out, picks, 0, pitch);
                    kernels::best_sums(
                        simd,
                        x,
                        blocks::panel(&logs[place], block.rows, width),
                        out.skip(left),
                    );
                }
            }
            _ => {
                for k in 0..symbols.len() {
                    let out = &mut out[k * pitch..][..width];
                    out.fill(f64::NEG_INFINITY);
                    let Some((before, _)) = before else {
                        out[..positions.len()].copy_from_slice(&self.initial[positions.clone()]);
                        continue;
                    };
                    let Some(block) = block else { continue };
                    let cells = blocks.cells(block).unwrap_or_default();
                    for (&[i, j], log) in cells.iter().zip(&self.transitions[block.values.clone()])
                    {
                        let (sum, best) =
                            (before[k * pitch + i as usize] + log, &mut out[j as usize]);
                        *best = if sum > *best { sum } else { *best };
                    }
                }
            }
        }
        for (k, &symbol) in symbols.iter().enumerate().filter(|_| !self.table.is_empty()) {
            let weights =
                &self.table[layout.alphabet.tag_number(symbol) as usize * sensors.pitch..][..width];
            for (out, &weight) in S::as_mut_simd_f64s(&mut out[k * pitch..][..width])
                .0
                .iter_mut()
                .zip(S::as_simd_f64s(weights).0)
            {
                *out = simd.add_f64s(*out, weight);
            }
        }
        sensors.add_log_densities(symbols, out, pitch);
        Ok(())
    }
}
