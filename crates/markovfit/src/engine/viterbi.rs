//! The likeliest sequence of states, by the forward pass in max-product arithmetic on logarithms.
//!
//! Stretches of traces are decoded in batches. A long trace is cut into chunks, each decoded with
//! some steps before and after it. A chunk's result stands if it began with the vector that the one
//! before ended with, and ended in the state that the one after began in; otherwise it is redone.

use std::ops::Range;
use std::sync::Mutex;

use markovfit_dd::Full;
use pulp::Simd;

use super::arrays::{Buffer, padded, zeros};
use super::arrivals::{Arrivals, first_best};
use super::layout::{Layout, Link};
use super::per_node::{PerNode, Vectors};
use super::plan::{Direction, Source};
use super::wide::Tropical;
use crate::traces::Encoded;
use crate::workers::{Pool, Workers};
use crate::{Model, Path};

/// The stretches in a batch, and the numbers that its vectors may hold.
pub(super) const MOST_ROWS: usize = 24;
const MOST_VALUES: usize = 1 << 22;
/// The steps beside a chunk that are tried in turn.
const REACHES: [usize; 6] = [8, 24, 48, 128, 384, 1536];
/// How far the logarithms of two vectors may differ, once their largest are equal.
const MATCH: f64 = 1e-10;

/// For each state, the log-probability of the best path that ends there.
pub(super) trait Trellis: Sync {
    /// Computes the vectors for symbols of one class, from those before them or from the initial
    /// distribution. Vectors are padded, and `pitch` apart.
    fn advance<S: Simd>(
        &self,
        simd: S,
        before: Option<(&[f64], Link)>,
        symbols: &[u32],
        out: &mut [f64],
        pitch: usize,
    ) -> Result<(), Full>;
}

impl<V: Vectors<Number = Tropical>> Trellis for PerNode<V> {
    fn advance<S: Simd>(
        &self,
        _: S,
        before: Option<(&[f64], Link)>,
        symbols: &[u32],
        out: &mut [f64],
        pitch: usize,
    ) -> Result<(), Full> {
        for (k, &symbol) in symbols.iter().enumerate() {
            let class = self.0.layout().class_of(symbol);
            let arriving = match before {
                Some((rows, link)) => {
                    let logs = rows[k * pitch..][..self.0.layout().size(link.from)]
                        .iter()
                        .map(|&log| Tropical(log));
                    self.0.step(
                        &self.0.vector(logs.collect(), link.from)?,
                        link,
                        Direction::Forward,
                    )?
                }
                None => self.0.source(Source::Initial, class)?,
            };
            let (weighed, shift) = self.weighed(&arriving, symbol, 0.0)?;
            out[k * pitch..]
                .iter_mut()
                .zip(self.0.values(&weighed, class))
                .for_each(|(out, log)| *out = log.0 + shift);
        }
        Ok(())
    }
}

/// Steps of one trace to decode.
#[derive(Clone)]
struct Stretch<'a> {
    /// The whole trace.
    symbols: &'a [u32],
    /// The steps that are computed, and among them those that are wanted.
    steps: Range<usize>,
    wanted: Range<usize>,
    /// The vector before the steps, unless they begin the trace. Without one, all states are alike.
    before: Option<&'a [f64]>,
    /// The position at the last step; by default the best.
    end: Option<usize>,
}

/// What a stretch shows at the step before the wanted ones, or at the last of them.
#[derive(Clone, Default)]
struct Seam {
    /// Less their largest; empty at an end of the trace.
    logs: Vec<f64>,
    largest: f64,
    position: usize,
}

#[derive(Clone, Default)]
struct Decoded {
    states: Vec<u32>,
    entry: Seam,
    exit: Seam,
    is_impossible: bool,
}

impl Seam {
    fn matches(&self, other: &Self) -> bool {
        self.logs.iter().zip(&other.logs).all(|(a, b)| a == b || (a - b).abs() <= MATCH)
    }
}

struct Decoder<'a, T> {
    trellis: &'a T,
    layout: &'a Layout,
    arrivals: Arrivals,
    pitch: usize,
    workers: &'a Workers,
    buffers: Pool<Option<Buffer>>,
}

/// Each entry's likeliest path.
pub(super) fn decode<T: Trellis>(
    trellis: &T,
    model: &Model,
    layout: &Layout,
    traces: &Encoded,
    workers: &Workers,
) -> Result<Vec<Path>, Full> {
    let (arrivals, pitch) = (Arrivals::new(model, layout), padded(layout.widest()));
    let decoder = Decoder { trellis, layout, arrivals, pitch, workers, buffers: Pool::default() };
    let longest = (0..traces.len())
        .map(|entry| traces.symbols(entry))
        .max_by_key(|own| own.len())
        .expect("there is a trace");
    let reach = decoder.reach(longest)?;
    let most = (MOST_VALUES / pitch / if reach.is_some() { MOST_ROWS / 2 } else { 1 })
        .max(longest.len().isqrt());
    let chunk =
        reach.map_or(most.min(4096), |reach| (24 * reach).max(256).min(most).max(4 * reach));

    let mut stretches = Vec::with_capacity(traces.len());
    let chunk_count = |symbols: &[u32]| {
        if symbols.len() <= (2 * chunk).min(most) { 1 } else { symbols.len().div_ceil(chunk) }
    };
    for symbols in (0..traces.len()).map(|entry| traces.symbols(entry)) {
        let (count, length) = (chunk_count(symbols), symbols.len());
        for wanted in (0..count).map(|k| k * length / count..(k + 1) * length / count) {
            let steps = match reach {
                Some(reach) => wanted.start.saturating_sub(reach)..length.min(wanted.end + reach),
                // Without a guess at its start, a later chunk has to wait for the one before.
                None if wanted.start > 0 => 0..0,
                None => wanted.clone(),
            };
            stretches.push(Stretch { symbols, steps, wanted, before: None, end: None });
        }
    }
    let mut decoded = stretches.iter().zip(decoder.decode_all(&stretches)?);
    if stretches.len() == traces.len() {
        return Ok(decoded.map(|(_, whole)| whole.into_path()).collect());
    }
    let traces = (0..traces.len()).map(|entry| {
        Mutex::new(Vec::from_iter(decoded.by_ref().take(chunk_count(traces.symbols(entry)))))
    });
    workers.try_map(&Vec::from_iter(traces), |chunks| {
        decoder.join(std::mem::take(&mut chunks.lock().expect("only this task has it")))
    })
}

impl Decoded {
    fn into_path(self) -> Path {
        match self.is_impossible {
            true => Path { states: Vec::new(), log_probability: f64::NEG_INFINITY },
            false => Path {
                states: self.states,
                log_probability: self.exit.largest - self.entry.largest,
            },
        }
    }
}

impl<T: Trellis> Decoder<'_, T> {
    /// The steps in which the model forgets where it started, if the trace is long beside them.
    fn reach(&self, symbols: &[u32]) -> Result<Option<usize>, Full> {
        const PROBES: usize = 6;
        for reach in REACHES.into_iter().take_while(|reach| 48 * reach <= symbols.len()) {
            let probe = |k: usize| {
                let end = (k / 2 + 1) * symbols.len() / (PROBES + 1);
                // Half the reach must do at these few places, so that the whole does nearly everywhere.
                Stretch {
                    symbols,
                    steps: end - reach / (1 + k % 2)..end,
                    wanted: end - 1..end,
                    before: None,
                    end: None,
                }
            };
            let found = self.decode_all(&Vec::from_iter((0..2 * PROBES).map(probe)))?;
            if found.as_chunks().0.iter().all(|[a, b]| a.exit.matches(&b.exit)) {
                return Ok(Some(reach));
            }
        }
        Ok(None)
    }

    /// The path through the chunks of one trace, after redoing those whose guesses were wrong.
    fn join(&self, mut chunks: Vec<(&Stretch, Decoded)>) -> Result<Path, Full> {
        let redo = |chunks: &[(&Stretch, Decoded)], k: usize, end: Option<usize>| {
            let (own, before) = (chunks[k].0, k.checked_sub(1).map(|k| &chunks[k].1.exit.logs[..]));
            let last = if end.is_some() {
                own.wanted.end
            } else {
                own.symbols.len().min(own.wanted.end + REACHES[1])
            };
            Ok::<_, Full>(
                self.decode_batch(&[&Stretch {
                    steps: own.wanted.start..last,
                    before,
                    end,
                    ..own.clone()
                }])?
                .remove(0),
            )
        };
        for k in 0..chunks.len() {
            if k > 0
                && (chunks[k].0.steps.is_empty()
                    || !chunks[k].1.entry.matches(&chunks[k - 1].1.exit))
            {
                chunks[k].1 = redo(&chunks, k, None)?;
            }
            if chunks[k].1.is_impossible {
                return Ok(chunks.swap_remove(k).1.into_path());
            }
        }
        for k in (1..chunks.len()).rev() {
            if chunks[k - 1].1.exit.position != chunks[k].1.entry.position {
                chunks[k - 1].1 = redo(&chunks, k - 1, Some(chunks[k].1.entry.position))?;
            }
        }
        let mut path =
            Path { states: Vec::with_capacity(chunks[0].0.symbols.len()), log_probability: 0.0 };
        for part in chunks.into_iter().map(|chunk| chunk.1.into_path()) {
            path.states.extend(part.states);
            path.log_probability += part.log_probability;
        }
        Ok(path)
    }

    /// Decodes the stretches that have steps, in batches of like lengths.
    fn decode_all(&self, stretches: &[Stretch]) -> Result<Vec<Decoded>, Full> {
        let mut order =
            Vec::from_iter((0..stretches.len()).filter(|&k| !stretches[k].steps.is_empty()));
        order.sort_by_key(|&k| std::cmp::Reverse(stretches[k].steps.len()));
        let (mut batches, mut rest) = (Vec::new(), &order[..]);
        while let Some(&first) = rest.first() {
            let rows =
                (MOST_VALUES / self.pitch / stretches[first].steps.len()).clamp(1, MOST_ROWS);
            batches.extend(rest.split_off(..rows.min(rest.len())));
        }
        let (mut decoded, mut places) = (vec![Decoded::default(); stretches.len()], order.iter());
        let work = |batch: &&[usize]| {
            self.decode_batch(&Vec::from_iter(batch.iter().map(|&k| &stretches[k])))
        };
        self.workers.fold(&batches, work, |found| {
            found.into_iter().zip(&mut places).for_each(|(own, &k)| decoded[k] = own);
            Ok(())
        })?;
        Ok(decoded)
    }

    /// The stretches must descend in length.
    fn decode_batch(&self, batch: &[&Stretch]) -> Result<Vec<Decoded>, Full> {
        self.buffers.with(|buffer| {
            let size = (batch[0].steps.len() + 1) * batch.len() * self.pitch;
            buffer.take_if(|own| own.len() < size);
            sweep(self, batch, buffer.get_or_insert_with(|| zeros(size)))
        })
    }

    fn seam(&self, stretch: &Stretch, step: usize, row: &[f64], position: usize) -> Seam {
        let logs = &row[..self.layout.size(self.layout.class_of(stretch.symbols[step]))];
        let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let is_inner = step + 1 < stretch.symbols.len();
        Seam {
            logs: if is_inner {
                logs.iter().map(|log| log - largest).collect()
            } else {
                Vec::new()
            },
            largest,
            position,
        }
    }
}

/// Decodes a batch. Level `t + 1` of the buffer gets the vectors of each stretch's step `t`.
#[pulp::with_simd(sweep = pulp::Arch::new())]
#[inline(always)]
fn sweep_with<'a, S: Simd, T: Trellis>(
    simd: S,
    decoder: &'a Decoder<'a, T>,
    batch: &'a [&'a Stretch<'a>],
    buffer: &'a mut [f64],
) -> Result<Vec<Decoded>, Full> {
    let Decoder { layout, pitch, .. } = *decoder;
    let (width, depth) = (batch.len() * pitch, batch[0].steps.len());
    let own = Vec::from_iter(batch.iter().map(|stretch| &stretch.symbols[stretch.steps.clone()]));
    for (stretch, row) in batch.iter().zip(buffer.chunks_exact_mut(pitch)) {
        row.fill(0.0);
        stretch.before.into_iter().for_each(|logs| row[..logs.len()].copy_from_slice(logs));
    }
    let link = |k: usize, step: usize| {
        let (symbols, at) = (batch[k].symbols, batch[k].steps.start + step);
        at.checked_sub(1).map(|before| layout.link(symbols[before], symbols[at]))
    };
    let (mut symbols, mut rows) = ([0; MOST_ROWS], batch.len());
    for step in 0..depth {
        while own[rows - 1].len() <= step {
            rows -= 1;
        }
        for (symbol, own) in symbols.iter_mut().zip(&own[..rows]) {
            *symbol = own[step];
        }
        let (before, level) = buffer[step * width..].split_at_mut(width);
        let mut first = 0;
        while first < rows {
            let (own_link, mut end) = (link(first, step), first + 1);
            if layout.link_count() == 1 && step > 0 {
                end = rows;
            }
            while end < rows
                && link(end, step) == own_link
                && layout.class_of(symbols[end]) == layout.class_of(symbols[first])
            {
                end += 1;
            }
            let before = own_link.map(|link| (&before[first * pitch..], link));
            decoder.trellis.advance(
                simd,
                before,
                &symbols[first..end],
                &mut level[first * pitch..],
                pitch,
            )?;
            first = end;
        }
    }

    let row = |k: usize, level: usize| &buffer[level * width + k * pitch..][..pitch];
    // The positions at each level. The rows go back together, so that their waits overlap.
    let (mut positions, mut decoded) =
        (vec![[0u32; MOST_ROWS]; depth + 1], vec![Decoded::default(); batch.len()]);
    for (k, stretch) in batch.iter().enumerate() {
        let (last, level) = (layout.range(layout.class_of(own[k][own[k].len() - 1])), own[k].len());
        let candidates = last.zip(row(k, level).iter().copied());
        let (position, log) = first_best(candidates);
        (positions[level][k], decoded[k].is_impossible) =
            (stretch.end.unwrap_or(position) as u32, log == f64::NEG_INFINITY);
    }
    for step in (0..depth).rev() {
        while rows < batch.len() && own[rows].len() > step {
            rows += 1;
        }
        let [earlier, later] = positions.get_disjoint_mut([step, step + 1]).expect("they differ");
        for k in 0..rows {
            let is_uniform = layout.link_count() == 1;
            let Some(link) = (if is_uniform { Some(layout.link(0, 0)) } else { link(k, step) })
            else {
                continue;
            };
            earlier[k] = decoder.arrivals.best_source(simd, layout, row(k, step), link, later[k]);
        }
    }
    for (k, (stretch, decoded)) in
        batch.iter().zip(&mut decoded).enumerate().filter(|own| !own.1.1.is_impossible)
    {
        let (wanted, level) = (stretch.wanted.clone(), |step: usize| step - stretch.steps.start);
        let (first, last) = (level(wanted.start), level(wanted.end));
        let state = |own: &[u32; MOST_ROWS]| layout.state(own[k] as usize).unwrap_or_default();
        decoded.states = positions[first + 1..=last].iter().map(state).collect();
        decoded.exit =
            decoder.seam(stretch, wanted.end - 1, row(k, last), positions[last][k] as usize);
        if wanted.start > 0 {
            decoded.entry = decoder.seam(
                stretch,
                wanted.start - 1,
                row(k, first),
                positions[first][k] as usize,
            );
        }
    }
    Ok(decoded)
}
