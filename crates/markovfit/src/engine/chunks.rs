//! The vectors at the boundaries between the chunks of long pieces.
//!
//! They are all that is kept of a long piece between jobs, so they also bound its memory.

use std::sync::atomic::Ordering::Relaxed;

use markovfit_dd::Full;

use super::algebra::{Algebra, Tolerance};
use super::expectation::Lane;
use super::passes::{self, Boundaries};
use super::plan::{Chunk, Direction, Forest, Path, Source};

const SHORTEST_RUN_UP: usize = 16;
/// Beyond this many chunk lengths, run-ups in batches cost more than one serial sweep.
const LONGEST_RUN_UP: usize = 4;

/// Two starts may be much closer to each other than to the truth, so they must agree far better
/// than a guess has to.
const FORGOTTEN: Tolerance = Tolerance { relative: 2e-14, absolute: 0.0 };

type Vectors<A> = Vec<Option<<A as Algebra>::Vector>>;

impl<A: Algebra> Lane<'_, A> {
    /// Guesses each boundary vector by a run-up over the steps beside it, all in parallel. Gives
    /// nothing for a model that is too slow to forget where such a run-up starts.
    pub fn guess_boundaries(&self, both_ways: bool) -> Result<Option<Boundaries<A::Vector>>, Full> {
        let Some(before) = self.guess(Direction::Forward)? else { return Ok(None) };
        let after = if both_ways { self.guess(Direction::Backward)? } else { Some(Vec::new()) };
        Ok(after.map(|after| Boundaries { before, after }))
    }

    /// Computes the boundary vectors by sweeping each piece from end to end.
    pub fn sweep_boundaries(&self, both_ways: bool) -> Result<Boundaries<A::Vector>, Full> {
        let directions = [Direction::Forward, Direction::Backward];
        let mut sweeps = self
            .workers
            .try_map(&directions[..=usize::from(both_ways)], |&direction| self.sweep(direction))?
            .into_iter();
        let mut next = || sweeps.next().unwrap_or_default();
        Ok(Boundaries { before: next(), after: next() })
    }

    fn guess(&self, direction: Direction) -> Result<Option<Vectors<A>>, Full> {
        let chunks = &self.plan.chunks;
        let mut vectors = vec![None; chunks.len()];
        let mut open: Vec<usize> =
            (0..chunks.len()).filter(|&k| !is_outermost(&chunks[k], direction)).collect();
        let longest = LONGEST_RUN_UP * (chunks[0].last - chunks[0].first);
        // A model changes little from pass to pass, and so does the length that it needs.
        let usual = &self.plan.run_ups[usize::from(direction == Direction::Backward)];
        let (mut steps, all) = (
            (usual.load(Relaxed) * 7 / 8).clamp(SHORTEST_RUN_UP, longest.max(SHORTEST_RUN_UP)),
            open.len(),
        );
        let mut is_usual = true;
        while !open.is_empty() {
            if steps > longest {
                usual.store(2 * longest, Relaxed);
                return Ok(None);
            }
            let budget = self.plan.budget;
            let size = (budget.paths.min(budget.most_nodes / steps) / 2).max(1);
            let groups: Vec<&[usize]> = open.chunks(size).collect();
            // The first group shows cheaply whether this length stands a chance.
            let mut found = vec![self.run_up(groups[0], direction, steps)?];
            if 2 * found[0].iter().flatten().count() >= groups[0].len() {
                found.extend(
                    self.workers.try_map(&groups[1..], |g| self.run_up(g, direction, steps))?,
                );
            }
            open.iter()
                .zip(found.into_iter().flatten())
                .for_each(|(&k, vector)| vectors[k] = vector);
            open.retain(|&k| vectors[k].is_none());
            if is_usual {
                usual.store(steps, Relaxed);
            }
            is_usual = 4 * open.len() > all;
            steps += steps / 2;
        }
        Ok(Some(vectors))
    }

    /// For each chunk, the vector that two different starts `steps` away both lead to, if any.
    fn run_up(
        &self,
        numbers: &[usize],
        direction: Direction,
        steps: usize,
    ) -> Result<Vectors<A>, Full> {
        let paths: Vec<Path> = (numbers.iter())
            .flat_map(|&k| {
                [Source::Flat, Source::Uneven]
                    .map(|s| approach(&self.plan.chunks[k], direction, steps, s))
            })
            .collect();
        let ends = self.last_vectors(direction, &paths, &[])?;
        let agreed =
            |[a, b]: &[A::Vector; 2]| Ok(self.algebra.agree(a, b, FORGOTTEN)?.then(|| a.clone()));
        ends.as_chunks().0.iter().map(agreed).collect()
    }

    fn sweep(&self, direction: Direction) -> Result<Vectors<A>, Full> {
        let chunks = &self.plan.chunks;
        let mut vectors = vec![None; chunks.len()];
        let mut front: Vec<usize> =
            (0..chunks.len()).filter(|&k| is_outermost(&chunks[k], direction)).collect();
        let size = self.plan.chunk_jobs[0].joins.len();
        while !front.is_empty() {
            for group in front.chunks_mut(size) {
                let read = |&k: &usize| match direction {
                    Direction::Forward => chunks[k].forwards(k),
                    Direction::Backward => chunks[k].backwards(k, chunks[k].first),
                };
                let paths: Vec<Path> = group.iter().map(read).collect();
                for (k, vector) in
                    group.iter_mut().zip(self.last_vectors(direction, &paths, &vectors)?)
                {
                    *k = if direction == Direction::Forward { *k + 1 } else { *k - 1 };
                    vectors[*k] = Some(vector);
                }
            }
            front.retain(|&k| !is_outermost(&chunks[k], direction.reversed()));
        }
        Ok(vectors)
    }

    fn last_vectors(
        &self,
        direction: Direction,
        paths: &[Path],
        given: &[Option<A::Vector>],
    ) -> Result<Vec<A::Vector>, Full> {
        let (forest, ends) = Forest::new(direction, paths, &self.plan.layout);
        self.stores.with(|stores| {
            passes::forward(self.algebra, &forest, &mut stores.heads, given)?;
            let lasts = ends.iter().map(|ends| ends.last as usize);
            Ok(lasts
                .map(|node| self.algebra.vector(&stores.heads, node, forest.symbols[node]))
                .collect())
        })
    }
}

/// Whether reading the piece in `direction` begins with this chunk.
fn is_outermost(chunk: &Chunk, direction: Direction) -> bool {
    if direction == Direction::Forward { chunk.begins_piece() } else { chunk.ends_piece() }
}

/// The `steps` that lead up to a chunk, from `guess` unless they reach the piece's true end.
fn approach<'a>(chunk: &Chunk<'a>, direction: Direction, steps: usize, guess: Source) -> Path<'a> {
    let (symbols, truth) = match direction {
        Direction::Forward => (&chunk.symbols[..=chunk.first], chunk.origin),
        Direction::Backward => (&chunk.symbols[chunk.last..], Source::Flat),
    };
    let blank_front = direction == Direction::Backward;
    if symbols.len() <= steps {
        return Path { symbols, source: truth, blank_front };
    }
    let symbols = if blank_front { &symbols[..steps] } else { &symbols[symbols.len() - steps..] };
    Path { symbols, source: guess, blank_front }
}
