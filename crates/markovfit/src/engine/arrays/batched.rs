//! The fast algebra on arrays, in which a level of a forest is a matrix product.

use std::ops::Range;

use markovfit_dd::Full;

use super::blocks::{self, Buffer, zeros};
use super::kernels::{Input, LINE, Output, padded};
use super::weighing::{self, Reversal, Weights};
use super::{Counts, Parameters};
use crate::engine::algebra::{Algebra, GUARD, LEAST_TOTAL, Tolerance};
use crate::engine::layout::Link;
use crate::engine::plan::{Direction, Forest, Source};

/// A running product of totals goes into the logarithm before the next could make it underflow.
const SMALLEST_PRODUCT: f64 = 1e-200;

/// The product of the totals from a root to a node, partly as a logarithm, since taking one for
/// every step would cost more than the step.
#[derive(Clone, Copy, Default)]
struct Scale {
    product: f64,
    log: f64,
}

pub(super) struct Store {
    vectors: Buffer,
    /// What each vector summed to before scaling.
    totals: Vec<f64>,
    scales: Vec<Scale>,
    /// The adjoints of the level that begins with node `level_start`.
    adjoints: Buffer,
    level_start: usize,
    /// The adjoints before weighing, of the window that begins with node `window_start`.
    unweighed: Buffer,
    window_start: usize,
    /// Where each row is a symbol: the nodes' weights, what was taken out of them as a logarithm,
    /// and the expected visits of one run.
    weights: Buffer,
    shifts: Vec<f64>,
    visits: Buffer,
    /// 0, 1, 2 and so on, to pick consecutive rows with.
    numbers: Vec<u32>,
}

impl Default for Store {
    fn default() -> Self {
        let (totals, scales, shifts, numbers, level_start, window_start) = Default::default();
        let [vectors, adjoints, unweighed, weights, visits] = [0; 5].map(zeros);
        Self {
            vectors,
            totals,
            scales,
            adjoints,
            level_start,
            unweighed,
            window_start,
            weights,
            shifts,
            visits,
            numbers,
        }
    }
}

/// Makes room for `length` numbers. The old ones may be lost.
#[inline]
fn reserve(buffer: &mut Buffer, length: usize) {
    if buffer.len() < length {
        *buffer = zeros(0);
        *buffer = zeros(length + length / 8);
    }
}

impl Parameters {
    /// The distance between vectors. An odd number of lines spreads them over all cache sets.
    #[inline]
    fn stride(&self) -> usize {
        let width = self.sensors.pitch;
        if width >= 8 * LINE { width | LINE } else { width }
    }

    #[inline]
    fn size_of(&self, symbol: u32) -> usize {
        self.layout.size(self.layout.class_of(symbol))
    }

    #[inline]
    fn row<'a>(&self, buffer: &'a [f64], row: usize, symbol: u32) -> &'a [f64] {
        &buffer[row * self.stride()..][..padded(self.size_of(symbol))]
    }

    /// The weights for nodes of one class.
    #[inline]
    fn weights_of<'a>(&'a self, symbols: &'a [u32]) -> Weights<'a> {
        let size = self.size_of(symbols[0]);
        let mask = &self.masks[self.layout.widest() - size..][..padded(size)];
        let (table, pitch) = if self.sensors.table.is_empty() {
            (mask, 0)
        } else {
            (&self.sensors.table[..], self.sensors.pitch)
        };
        Weights { mask, table, pitch, symbols, stride: self.stride() }
    }

    /// Splits nodes into runs of one class.
    #[inline]
    fn class_runs(
        &self,
        forest: &Forest,
        nodes: Range<usize>,
        mut visit: impl FnMut(Range<usize>),
    ) {
        if self.layout.class_count() == 1 {
            return visit(nodes);
        }
        let mut first = nodes.start;
        for run in forest.symbols[nodes]
            .chunk_by(|&a, &b| self.layout.class_of(a) == self.layout.class_of(b))
        {
            visit(first..first + run.len());
            first += run.len();
        }
    }

    /// Steps vectors over a link, with time or against it.
    #[inline]
    fn multiply(&self, link: Link, direction: Direction, x: Input, mut out: Output, add: bool) {
        let transposed = direction == Direction::Backward;
        let number = self.blocks.find(link);
        if let (Some(number), None) = (number, &self.diagrams) {
            return self.blocks.multiply(&self.blocks.list[number], transposed, x, &mut out, add);
        }
        if !add {
            blocks::clear(&mut out, self.layout.size(direction.in_time(link.from, link.to).1));
        }
        if let (Some(number), Some(diagrams)) = (number, &self.diagrams) {
            diagrams.add_product(number, &self.blocks.list[number], transposed, x, &mut out);
        }
    }
}

impl Algebra for Parameters {
    type Vector = Vec<f64>;
    type Store = Store;
    type Counts = Counts;

    fn no_counts(&self) -> Counts {
        self.zero_counts()
    }

    fn add_counts(&self, total: &mut Counts, part: Counts) -> Result<(), Full> {
        self.merge_counts(total, part);
        Ok(())
    }

    fn least_transition(&self) -> f64 {
        *self.least_transition.get_or_init(|| self.blocks.least_entry())
    }

    fn begin(
        &self,
        forest: &Forest,
        store: &mut Store,
        given: &[Option<Vec<f64>>],
    ) -> Result<(), Full> {
        reserve(&mut store.vectors, forest.len() * self.stride());
        if self.layout.alphabet.is_by_row() {
            reserve(&mut store.weights, forest.len() * self.stride());
            store.shifts.resize(forest.len(), 0.0);
        }
        store.totals.resize(forest.len(), 0.0);
        store.scales.resize(forest.len(), Scale::default());
        store.numbers.extend(store.numbers.len() as u32..forest.len() as u32);
        let rows = store.vectors.chunks_exact_mut(self.stride());
        for ((row, source), &symbol) in rows.zip(&forest.sources).zip(&forest.symbols) {
            let positions = self.layout.range(self.layout.class_of(symbol));
            let (row, padding) = row[..padded(positions.len())].split_at_mut(positions.len());
            padding.fill(0.0);
            match source {
                Source::Initial => row.copy_from_slice(&self.initial[positions]),
                Source::Flat => row.fill(1.0),
                Source::Uneven => {
                    row.iter_mut().enumerate().for_each(|(k, x)| *x = Source::uneven(k))
                }
                // Scoring by the forward pass alone has no backward boundaries, and reads none.
                Source::Given(k) => match given.get(*k as usize) {
                    Some(Some(vector)) => row.copy_from_slice(vector),
                    _ => row.fill(1.0),
                },
            }
        }
        Ok(())
    }

    fn step(&self, forest: &Forest, store: &mut Store, nodes: Range<usize>) -> Result<(), Full> {
        let stride = self.stride();
        let (earlier, level) = store.vectors.split_at_mut(nodes.start * stride);
        for (run, link) in forest.runs(nodes.clone(), &self.layout) {
            let x = Input::new(earlier, &forest.parents[run.clone()], 0, stride);
            let out = Output::new(level, &store.numbers[run], nodes.start, stride);
            self.multiply(link, forest.direction, x, out, false);
        }
        Ok(())
    }

    fn weigh(&self, forest: &Forest, store: &mut Store, nodes: Range<usize>) -> Result<(), Full> {
        self.class_runs(forest, nodes.clone(), |run| {
            let (mut weights, start) =
                (self.weights_of(&forest.symbols[run.clone()]), run.start * self.stride());
            if self.layout.alphabet.is_by_row() {
                let (rows, shifts) = (&mut store.weights[start..], &mut store.shifts[run.clone()]);
                self.sensors.write_weights(
                    weights.symbols,
                    weights.mask,
                    rows,
                    weights.stride,
                    shifts,
                );
                weights = weights.by_node(rows, &store.numbers);
            }
            weighing::weigh(weights, &mut store.vectors[start..], &mut store.totals[run]);
        });
        let (earlier, level) = store.scales.split_at_mut(nodes.start);
        let steps = forest.parents[nodes.clone()].iter().zip(&store.totals[nodes.clone()]);
        for (scale, (&parent, total)) in level.iter_mut().zip(steps) {
            let Scale { product, log } =
                *earlier.get(parent as usize).unwrap_or(&Scale { product: 1.0, log: 0.0 });
            *scale = if product * total >= SMALLEST_PRODUCT {
                Scale { product: product * total, log }
            } else {
                Scale { product: 1.0, log: log + product.ln() + total.ln() }
            };
        }
        let shifts = store.shifts.get(nodes).unwrap_or_default();
        level.iter_mut().zip(shifts).for_each(|(scale, shift)| scale.log += shift);
        Ok(())
    }

    fn log_scale(&self, store: &Store, node: usize) -> f64 {
        store.scales[node].log + store.scales[node].product.ln()
    }

    fn unit_guard_share(&self, store: &Store) -> f64 {
        let least = store
            .totals
            .iter()
            .fold(1.0, |least, &total| if total < least { total } else { least });
        GUARD / least * (store.totals.len() * self.layout.widest()) as f64
    }

    fn is_clear_of_guard(&self, forest: &Forest, store: &Store) -> bool {
        let mut is_clear = store.totals.iter().all(|&total| total >= LEAST_TOTAL);
        self.class_runs(forest, 0..forest.len(), |run| {
            let rows = Input::new(&store.vectors, &store.numbers[run.clone()], 0, self.stride());
            is_clear = is_clear
                && weighing::avoids_gap(rows, padded(self.size_of(forest.symbols[run.start])));
        });
        is_clear
    }

    fn log_overlap(
        &self,
        a: (&Store, usize),
        b: (&Store, usize),
        symbol: u32,
    ) -> Result<f64, Full> {
        Ok(weighing::dot(self.row(&a.0.vectors, a.1, symbol), self.row(&b.0.vectors, b.1, symbol))
            .ln())
    }

    fn clear_adjoints(&self, store: &mut Store, nodes: Range<usize>) {
        reserve(&mut store.adjoints, nodes.len() * self.stride());
        store.adjoints[..nodes.len() * self.stride()].fill(0.0);
        store.level_start = nodes.start;
    }

    fn seed(
        &self,
        (store, node): (&mut Store, usize),
        other: (&Store, usize),
        symbol: u32,
        count: f64,
    ) -> Result<(), Full> {
        let partner = self.row(&other.0.vectors, other.1, symbol);
        let factor = count / weighing::dot(self.row(&store.vectors, node, symbol), partner);
        let adjoint = &mut store.adjoints[(node - store.level_start) * self.stride()..];
        adjoint.iter_mut().zip(partner).for_each(|(adjoint, value)| *adjoint += factor * value);
        Ok(())
    }

    fn count_start(
        &self,
        store: &Store,
        node: usize,
        symbol: u32,
        counts: &mut Counts,
    ) -> Result<(), Full> {
        let visits = self.row(&store.vectors, node, symbol).iter().zip(self.row(
            &store.adjoints,
            node,
            symbol,
        ));
        let initial = &mut counts.initial[self.layout.range(self.layout.class_of(symbol))];
        initial
            .iter_mut()
            .zip(visits)
            .for_each(|(count, (value, adjoint))| *count += value * adjoint);
        Ok(())
    }

    fn unweigh(
        &self,
        forest: &Forest,
        store: &mut Store,
        nodes: Range<usize>,
        window: Range<usize>,
        counts: Option<&mut Counts>,
    ) -> Result<f64, Full> {
        let stride = self.stride();
        reserve(&mut store.unweighed, window.len() * stride);
        store.window_start = window.start;
        let (mut evidence, mut share) = (counts.map(|counts| &mut counts.evidence), 0.0);
        let is_by_row = self.layout.alphabet.is_by_row();
        self.class_runs(forest, nodes.clone(), |run| {
            let symbols = &forest.symbols[run.clone()];
            let mut weights = self.weights_of(symbols);
            let mut visits =
                evidence.as_deref_mut().map_or(&mut [][..], |evidence| &mut evidence.visits);
            if is_by_row {
                weights = weights.by_node(&store.weights[run.start * stride..], &store.numbers);
                reserve(&mut store.visits, run.len() * stride);
                visits = &mut store.visits[..run.len() * stride];
                visits.fill(0.0);
            }
            let reversal = Reversal {
                vectors: &store.vectors[run.start * stride..],
                totals: &store.totals[run.clone()],
                adjoints: &store.adjoints[(run.start - nodes.start) * stride..],
                unweighed: &mut store.unweighed[(run.start - window.start) * stride..],
                visits,
            };
            share += weighing::unweigh(weights, reversal);
            if let Some(evidence) = evidence.as_deref_mut().filter(|_| is_by_row) {
                self.sensors.count_rows(symbols, &store.visits, stride, evidence);
                for (&symbol, row) in symbols
                    .iter()
                    .zip(store.visits.chunks(stride))
                    .filter(|_| !self.sensors.table.is_empty())
                {
                    self.sensors.count_tag(
                        symbol,
                        row[..weights.mask.len()].iter().copied(),
                        evidence,
                    );
                }
            }
        });
        Ok(share)
    }

    fn unstep(&self, forest: &Forest, store: &mut Store, nodes: Range<usize>) -> Result<(), Full> {
        let stride = self.stride();
        for (run, link) in forest.runs(nodes, &self.layout) {
            let x = Input::new(
                &store.unweighed,
                &store.numbers[run.clone()],
                store.window_start,
                stride,
            );
            let out =
                Output::new(&mut store.adjoints, &forest.parents[run], store.level_start, stride);
            self.multiply(link, forest.direction.reversed(), x, out, true);
        }
        Ok(())
    }

    fn count_steps(
        &self,
        forest: &Forest,
        store: &Store,
        nodes: Range<usize>,
        counts: &mut Counts,
    ) -> Result<(), Full> {
        let stride = self.stride();
        for (run, link) in forest.runs(nodes, &self.layout) {
            let Some(number) = self.blocks.find(link) else { continue };
            let parents = Input::new(&store.vectors, &forest.parents[run.clone()], 0, stride);
            let adjoints =
                Input::new(&store.unweighed, &store.numbers[run], store.window_start, stride);
            let (left, right) = forest.direction.in_time(parents, adjoints);
            self.blocks.add_outer(&self.blocks.list[number], left, right, &mut counts.transitions);
        }
        Ok(())
    }

    fn vector(&self, store: &Store, node: usize, symbol: u32) -> Vec<f64> {
        self.row(&store.vectors, node, symbol)[..self.size_of(symbol)].to_vec()
    }

    fn root_adjoint(&self, store: &Store, node: usize, symbol: u32) -> Result<Vec<f64>, Full> {
        let adjoint = &self.row(&store.adjoints, node, symbol)[..self.size_of(symbol)];
        let total: f64 = adjoint.iter().sum();
        Ok(adjoint.iter().map(|value| value / total).collect())
    }

    fn agree(&self, a: &Vec<f64>, b: &Vec<f64>, tolerance: Tolerance) -> Result<bool, Full> {
        Ok(a.iter().zip(b).all(|(&a, &b)| tolerance.allows(a, b)))
    }
}
