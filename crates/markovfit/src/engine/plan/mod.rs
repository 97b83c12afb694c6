//! The arrangement of traces that lets the passes do the least work, in batches.
//!
//! A plan depends on the traces and the model's shape, never on the number of threads.

mod forest;
mod pieces;
mod sharing;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub(super) use forest::{Direction, Forest, Path, Source};
pub(super) use pieces::{Piece, Pieces};

use super::layout::Layout;
use crate::traces::Encoded;
use crate::workers::Workers;

/// The numbers that a job's vectors may hold, about 32 MB.
const JOB_VALUES: usize = 1 << 22;
/// The numbers with which a job still runs from the second-level cache.
const CACHED_VALUES: usize = 1 << 15;
/// A chunk should be much longer than the steps that a model takes to forget its start.
const SHORTEST_CHUNK: usize = 256;
const LONGEST_CHUNK: usize = 2048;
const MOST_SHARDS: usize = 256;

/// Pieces that are computed together. Each is cut once, into a head read forwards and a tail read
/// backwards; its probability is the product of the two vectors at the cut.
pub(super) struct Job {
    pub heads: Forest,
    pub tails: Forest,
    /// Ordered by head.
    pub joins: Vec<Join>,
}

/// Where a piece's head and tail meet.
#[derive(Clone, Copy)]
pub(super) struct Join {
    /// The root of the head.
    pub root: u32,
    pub head: u32,
    pub tail: u32,
    /// The piece, or in a job of chunks the chunk.
    pub item: u32,
    pub count: f64,
}

impl Job {
    /// `tails[k]` completes `heads[k]`, and `items[k]` gives its number and count.
    fn new(heads: &[Path], tails: &[Path], items: &[(u32, f64)], layout: &Layout) -> Self {
        let (head_forest, head_ends) = Forest::new(Direction::Forward, heads, layout);
        let mut order: Vec<usize> = (0..tails.len()).collect();
        order.sort_by(|&a, &b| tails[a].compare_as_tails(&tails[b], layout));
        let sorted: Vec<Path> = order.iter().map(|&k| tails[k]).collect();
        let (tail_forest, tail_ends) = Forest::new(Direction::Backward, &sorted, layout);
        let mut joins: Vec<Join> = (order.iter().zip(tail_ends))
            .map(|(&k, tail)| {
                let (item, count) = items[k];
                Join {
                    root: head_ends[k].root,
                    head: head_ends[k].last,
                    tail: tail.last,
                    item,
                    count,
                }
            })
            .collect();
        joins.sort_by_key(|join| join.head);
        Self { heads: head_forest, tails: tail_forest, joins }
    }

    fn nodes(&self) -> usize {
        self.heads.len() + self.tails.len()
    }
}

/// A stretch of a long piece. Neighbours share one position, whose observation the earlier counts.
pub(super) struct Chunk<'a> {
    pub piece: usize,
    /// The whole piece.
    pub symbols: &'a [u32],
    pub first: usize,
    pub last: usize,
    /// What the piece begins with.
    pub origin: Source,
}

impl Chunk<'_> {
    pub fn begins_piece(&self) -> bool {
        self.first == 0
    }

    pub fn ends_piece(&self) -> bool {
        self.last + 1 == self.symbols.len()
    }

    /// The chunk read forwards, from boundary vector `number` unless it begins its piece.
    pub fn forwards(&self, number: usize) -> Path<'_> {
        let begins = self.begins_piece();
        Path {
            symbols: &self.symbols[self.first..=self.last],
            source: if begins { self.origin } else { Source::Given(number as u32) },
            blank_front: !begins || self.origin == Source::Flat,
        }
    }

    /// The positions from `first` to the chunk's last, read backwards from boundary vector `number`
    /// unless it ends its piece.
    pub fn backwards(&self, number: usize, first: usize) -> Path<'_> {
        Path {
            symbols: &self.symbols[first..=self.last],
            source: if self.ends_piece() { Source::Flat } else { Source::Given(number as u32) },
            blank_front: true,
        }
    }
}

/// How large jobs should be for a model.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Paths that should step together.
    pub paths: usize,
    pub preferred_nodes: usize,
    pub most_nodes: usize,
}

pub(super) struct Plan<'a> {
    pub layout: Arc<Layout>,
    pub pieces: Pieces<'a>,
    pub jobs: Vec<Job>,
    /// The chunks of all long pieces, each piece's in order.
    pub chunks: Vec<Chunk<'a>>,
    pub chunk_jobs: Vec<Job>,
    pub budget: Budget,
    /// The length of the run-ups that most chunks needed in the last pass, in each direction.
    pub run_ups: [AtomicUsize; 2],
    /// The nodes worth a separate set of counts.
    shard_nodes: usize,
}

impl<'a> Plan<'a> {
    pub fn new(
        traces: &'a Encoded,
        layout: Arc<Layout>,
        transitions: usize,
        workers: &Workers,
    ) -> Self {
        let pieces = Pieces::new(traces, &layout);
        let width = layout.widest().next_multiple_of(8);
        let blocks = layout.link_count().min(transitions).max(1);
        let budget = Budget {
            paths: if width > 32 { 24 } else { 48 } * blocks.min(8),
            preferred_nodes: CACHED_VALUES / width,
            most_nodes: JOB_VALUES / width,
        };
        let steps: usize = pieces.list.iter().map(|piece| piece.symbols.len()).sum();
        let chunk_steps =
            (steps / 192).min(budget.most_nodes / 48).clamp(SHORTEST_CHUNK, LONGEST_CHUNK);

        let (short, long): (Vec<usize>, Vec<usize>) =
            (0..pieces.list.len()).partition(|&k| pieces.list[k].symbols.len() <= 2 * chunk_steps);
        let jobs = sharing::jobs(&pieces.list, short, budget, &layout, workers);
        let chunks: Vec<Chunk> =
            long.into_iter().flat_map(|piece| split(&pieces, piece, chunk_steps)).collect();
        let per_job = budget.paths.min(budget.most_nodes / chunk_steps).max(1);
        let numbers: Vec<usize> = (0..chunks.len()).collect();
        let chunk_jobs = workers.map(&Vec::from_iter(numbers.chunks(per_job)), |job| {
            chunk_job(&chunks, job, &pieces, &layout)
        });
        let shard_nodes = 32 * (blocks + layout.alphabet.tags.len() / width);
        Self {
            layout,
            pieces,
            jobs,
            chunks,
            chunk_jobs,
            budget,
            run_ups: Default::default(),
            shard_nodes,
        }
    }

    /// The steps that are left after sharing.
    pub fn nodes(&self) -> usize {
        self.jobs.iter().chain(&self.chunk_jobs).map(Job::nodes).sum()
    }

    /// Splits jobs into runs that each add up their own counts. Adding the runs in order makes
    /// the total the same however threads divide them.
    pub fn shards<'s, 'j>(&self, jobs: &'s [&'j Job]) -> Vec<&'s [&'j Job]> {
        let nodes: usize = jobs.iter().map(|job| job.nodes()).sum();
        let count = (nodes / self.shard_nodes).clamp(1, MOST_SHARDS);
        jobs.chunks(jobs.len().div_ceil(count).max(1)).collect()
    }
}

fn split<'a>(
    pieces: &Pieces<'a>,
    piece: usize,
    steps: usize,
) -> impl Iterator<Item = Chunk<'a>> + use<'a> {
    let (symbols, origin) = (pieces.list[piece].symbols, pieces.list[piece].origin);
    let total = symbols.len() - 1;
    let count = total.div_ceil(steps);
    let bound = move |k: usize| k * total / count;
    (0..count).map(move |k| Chunk { piece, symbols, first: bound(k), last: bound(k + 1), origin })
}

fn chunk_job(chunks: &[Chunk], numbers: &[usize], pieces: &Pieces, layout: &Layout) -> Job {
    let heads: Vec<_> = numbers.iter().map(|&k| chunks[k].forwards(k)).collect();
    let tails: Vec<_> = numbers.iter().map(|&k| chunks[k].backwards(k, chunks[k].last)).collect();
    let items: Vec<_> =
        numbers.iter().map(|&k| (k as u32, pieces.list[chunks[k].piece].count)).collect();
    Job::new(&heads, &tails, &items, layout)
}
