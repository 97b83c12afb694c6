//! Single vectors as arrays, in plain loops over any kind of number.

use std::marker::PhantomData;

use markovfit_dd::Full;

use super::{Counts, Parameters};
use crate::engine::algebra::Tolerance;
use crate::engine::layout::Link;
use crate::engine::per_node::Vectors;
use crate::engine::plan::{Direction, Source};
use crate::engine::sensors::{Evidence, Sensors};
use crate::engine::wide::Real;

pub(super) struct PlainVectors<'a, N>(pub &'a Parameters, pub PhantomData<N>);

impl<N: Real> Vectors for PlainVectors<'_, N> {
    type Number = N;
    type Vector = Vec<N>;
    type Counts = Counts;

    fn sensors(&self) -> &Sensors {
        &self.0.sensors
    }

    fn vector(&self, values: Vec<N>, _: u32) -> Result<Vec<N>, Full> {
        Ok(values)
    }

    fn values(&self, vector: &Vec<N>, _: u32) -> Vec<N> {
        vector.clone()
    }

    fn source(&self, source: Source, class: u32) -> Result<Vec<N>, Full> {
        let entry = |(k, position): (usize, usize)| match source {
            Source::Initial => self.0.initial[position],
            Source::Uneven => Source::uneven(k),
            _ => 1.0,
        };
        Ok(self.0.layout.range(class).enumerate().map(entry).map(N::from_f64).collect())
    }

    fn step(&self, vector: &Vec<N>, link: Link, direction: Direction) -> Result<Vec<N>, Full> {
        let mut out = vec![N::ZERO; self.0.layout.size(direction.in_time(link.from, link.to).1)];
        let mut add = |i: usize, j: usize, value: f64| {
            if value != 0.0 {
                let (own, other) = direction.in_time(i, j);
                out[other] = out[other] + vector[own] * N::from_f64(value);
            }
        };
        let blocks = &self.0.blocks;
        match (blocks.find(link), &self.0.diagrams) {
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

    fn weigh(&self, vector: &Vec<N>, symbol: u32, _: f64) -> Result<Vec<N>, Full> {
        let Some(weights) = self.0.sensors.tag_weights(symbol) else { return Ok(vector.clone()) };
        Ok(vector.iter().zip(weights).map(|(&x, &weight)| x * N::from_f64(weight)).collect())
    }

    fn scale(&self, vector: &Vec<N>, factor: N) -> Result<Vec<N>, Full> {
        Ok(vector.iter().map(|&x| x * factor).collect())
    }

    fn add(&self, a: &Vec<N>, b: &Vec<N>) -> Result<Vec<N>, Full> {
        Ok(a.iter().zip(b).map(|(&a, &b)| a + b).collect())
    }

    fn hadamard(&self, a: &Vec<N>, b: &Vec<N>) -> Result<Vec<N>, Full> {
        Ok(a.iter().zip(b).map(|(&a, &b)| a * b).collect())
    }

    fn sum(&self, vector: &Vec<N>) -> N {
        vector.iter().fold(N::ZERO, |sum, &x| sum + x)
    }

    fn agree(&self, a: &Vec<N>, b: &Vec<N>, tolerance: Tolerance) -> Result<bool, Full> {
        Ok(a.iter().zip(b).all(|(a, b)| tolerance.allows(a.to_f64(), b.to_f64())))
    }

    fn no_counts(&self) -> Counts {
        self.0.zero_counts()
    }

    fn add_counts(&self, total: &mut Counts, part: Counts) -> Result<(), Full> {
        self.0.merge_counts(total, part);
        Ok(())
    }

    fn count_start(&self, visits: &Vec<N>, class: u32, counts: &mut Counts) -> Result<(), Full> {
        let initial = &mut counts.initial[self.0.layout.range(class)];
        initial.iter_mut().zip(visits).for_each(|(count, visits)| *count += visits.to_f64());
        Ok(())
    }

    fn evidence<'c>(&self, counts: &'c mut Counts) -> &'c mut Evidence {
        &mut counts.evidence
    }

    fn count_symbol(&self, visits: &Vec<N>, symbol: u32, counts: &mut Counts) -> Result<(), Full> {
        self.0.sensors.count_tag(
            symbol,
            visits.iter().map(|visits| visits.to_f64()),
            &mut counts.evidence,
        );
        Ok(())
    }

    fn count_step(
        &self,
        (earlier, later): (&Vec<N>, &Vec<N>),
        link: Link,
        counts: &mut Counts,
    ) -> Result<(), Full> {
        let blocks = &self.0.blocks;
        if let Some(number) = blocks.find(link) {
            blocks.for_each_slot(&blocks.list[number], |i, j, slot| {
                if blocks.values[slot] != 0.0 {
                    let count = earlier[i] * N::from_f64(blocks.values[slot]) * later[j];
                    counts.transitions[slot] += count.to_f64();
                }
            });
        }
        Ok(())
    }
}
