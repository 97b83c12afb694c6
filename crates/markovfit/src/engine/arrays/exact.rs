//! The exact algebra on arrays: plain loops over numbers with wide exponents.

use markovfit_dd::{Full, Number};

use super::{Counts, Parameters};
use crate::engine::algebra::Tolerance;
use crate::engine::layout::Layout;
use crate::engine::per_node::Vectors;
use crate::engine::plan::{Direction, Source};
use crate::engine::wide::{Real, Wide};

pub(super) struct WideVectors<'a>(pub &'a Parameters);

fn add_visits(counts: &mut [f64], visits: &[Wide]) {
    counts.iter_mut().zip(visits).for_each(|(count, visits)| *count += visits.to_f64());
}

impl Vectors for WideVectors<'_> {
    type Number = Wide;
    type Vector = Vec<Wide>;
    type Counts = Counts;

    fn layout(&self) -> &Layout {
        &self.0.layout
    }

    fn source(&self, source: Source, class: u32) -> Result<Vec<Wide>, Full> {
        let entry = |(k, position): (usize, usize)| match source {
            Source::Initial => self.0.initial[position],
            Source::Uneven => Source::uneven(k),
            _ => 1.0,
        };
        Ok(self.0.layout.range(class).enumerate().map(entry).map(Wide::from_f64).collect())
    }

    fn step(
        &self,
        vector: &Vec<Wide>,
        classes: (u32, u32),
        direction: Direction,
    ) -> Result<Vec<Wide>, Full> {
        let mut out = vec![Wide::ZERO; self.0.layout.size(classes.1)];
        let (from, to) = direction.in_time(classes.0, classes.1);
        let mut add = |i: usize, j: usize, value: f64| {
            if value != 0.0 {
                let (own, other) = direction.in_time(i, j);
                out[other] = out[other] + vector[own] * Wide::from_f64(value);
            }
        };
        let blocks = &self.0.blocks;
        match (blocks.find(from, to), &self.0.diagrams) {
            (Some(number), Some(diagrams)) => diagrams.for_each_entry(number, add),
            (Some(number), None) => {
                blocks.for_each_slot(&blocks.list[number], |i, j, slot| {
                    add(i, j, blocks.values[slot])
                });
            }
            (None, _) => {}
        }
        Ok(out)
    }

    fn weigh(&self, vector: &Vec<Wide>, symbol: u32, _: f64) -> Result<Vec<Wide>, Full> {
        if self.0.weights.is_empty() {
            return Ok(vector.clone());
        }
        let weights = &self.0.weights[symbol as usize * self.0.pitch()..];
        Ok(vector.iter().zip(weights).map(|(&x, &weight)| x * Wide::from_f64(weight)).collect())
    }

    fn scale(&self, vector: &Vec<Wide>, factor: Wide) -> Result<Vec<Wide>, Full> {
        Ok(vector.iter().map(|&x| x * factor).collect())
    }

    fn add(&self, a: &Vec<Wide>, b: &Vec<Wide>) -> Result<Vec<Wide>, Full> {
        Ok(a.iter().zip(b).map(|(&a, &b)| a + b).collect())
    }

    fn hadamard(&self, a: &Vec<Wide>, b: &Vec<Wide>) -> Result<Vec<Wide>, Full> {
        Ok(a.iter().zip(b).map(|(&a, &b)| a * b).collect())
    }

    fn sum(&self, vector: &Vec<Wide>) -> Wide {
        vector.iter().fold(Wide::ZERO, |sum, &x| sum + x)
    }

    fn agree(&self, a: &Vec<Wide>, b: &Vec<Wide>, tolerance: Tolerance) -> Result<bool, Full> {
        Ok(a.iter().zip(b).all(|(a, b)| tolerance.allows(a.to_f64(), b.to_f64())))
    }

    fn no_counts(&self) -> Counts {
        self.0.zero_counts()
    }

    fn add_counts(&self, total: &mut Counts, part: Counts) -> Result<(), Full> {
        self.0.merge_counts(total, part);
        Ok(())
    }

    fn count_start(&self, visits: &Vec<Wide>, class: u32, counts: &mut Counts) -> Result<(), Full> {
        add_visits(&mut counts.initial[self.0.layout.range(class)], visits);
        Ok(())
    }

    fn counts_symbols(&self) -> bool {
        !self.0.weights.is_empty()
    }

    fn count_symbol(
        &self,
        visits: &Vec<Wide>,
        symbol: u32,
        counts: &mut Counts,
    ) -> Result<(), Full> {
        add_visits(&mut counts.visits[symbol as usize * self.0.pitch()..], visits);
        Ok(())
    }

    fn count_step(
        &self,
        (earlier, later): (&Vec<Wide>, &Vec<Wide>),
        (from, to): (u32, u32),
        counts: &mut Counts,
    ) -> Result<(), Full> {
        let blocks = &self.0.blocks;
        if let Some(number) = blocks.find(from, to) {
            blocks.for_each_slot(&blocks.list[number], |i, j, slot| {
                if blocks.values[slot] != 0.0 {
                    let count = earlier[i] * Wide::from_f64(blocks.values[slot]) * later[j];
                    counts.transitions[slot] += count.to_f64();
                }
            });
        }
        Ok(())
    }
}
