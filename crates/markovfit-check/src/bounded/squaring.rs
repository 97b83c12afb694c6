//! Very many steps of a small chain, by squaring its matrix.

use super::Live;
use crate::flushed;

const MOST_STATES: usize = 2500;

/// The work of so many steps, in entries of a sparse product.
pub(super) fn cost(states: usize, steps: f64) -> f64 {
    if states > MOST_STATES {
        return f64::INFINITY;
    }
    (steps.log2().max(0.0) + 1.0) * (states as f64 + 4.0).powi(3) / 2.0
}

/// A number of equal steps, each with at most one jump, that stands for a stretch of continuous
/// time with so many uniformised jumps. The relative error comes from two jumps falling into one
/// step. That matters for a decay to no less than `e^-700`, and along paths without repeats.
pub(super) fn steps_for_time(states: usize, jumps: f64) -> f64 {
    (1e10 * (700.0 * jumps + (states as f64).powi(2))).log2().ceil().exp2()
}

/// The values after `steps` steps, in each of which weights and gains count `scale` times.
pub(super) fn values(live: &Live, scale: f64, mut steps: f64) -> Vec<f64> {
    // Two more columns hold each state's chance of having left, and what it has gained.
    let states = live.states.len();
    let (exit, gain, width) = (states, states + 1, states + 2);
    let mut power = vec![0.0; states * width];
    for (state, row) in power.chunks_mut(width).enumerate() {
        live.row(state, scale).for_each(|(column, weight)| row[column as usize] += weight);
        (row[exit], row[gain]) = (live.exits[state] * scale, live.gains[state] * scale);
    }
    let mut values = live.terminal.clone();
    loop {
        if steps % 2.0 == 1.0 {
            let step = |row: &[f64]| values.iter().zip(row).fold(row[gain], |s, (v, p)| s + v * p);
            values = power.chunks(width).map(step).collect();
        }
        steps = (steps / 2.0).floor();
        if steps == 0.0 {
            return values;
        }
        let mut square = vec![0.0; power.len()];
        for (row, out) in power.chunks(width).zip(square.chunks_mut(width)) {
            out[exit..].copy_from_slice(&row[exit..]);
            for (&weight, next) in row.iter().zip(power.chunks(width)).filter(|pair| *pair.0 > 0.0)
            {
                out.iter_mut().zip(next).for_each(|(sum, entry)| *sum += weight * entry);
            }
            // Left alone, an error in a row's sum would double with every squaring.
            let total: f64 = out[..=exit].iter().sum();
            out[..=exit].iter_mut().for_each(|entry| *entry = flushed(*entry / total));
        }
        power = square;
    }
}
