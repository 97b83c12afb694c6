//! The E-step over a whole plan: in a fast algebra, and again in an exact one where that fails.

use markovfit_dd::Full;

use super::algebra::{Algebra, GUARD, NEGLIGIBLE, Tolerance};
use super::passes::{self, Boundaries, Stores};
use super::plan::{Job, Join, Plan};
use crate::workers::{Pool, Workers};

/// How well a guessed forward boundary must match, even where it is tiny.
const FORWARD_MATCH: Tolerance = Tolerance { relative: 2e-11, absolute: 0.0 };
/// A backward one may be off where it is tiny: the guard's check has shown that its overlap with
/// the forward vector is far larger.
const BACKWARD_MATCH: Tolerance = Tolerance { absolute: 1e-200, ..FORWARD_MATCH };

/// Why an E-step gave no result.
pub(super) enum Stop {
    Full,
    /// Counts were asked of a piece that has probability zero.
    Impossible(usize),
}

impl From<Full> for Stop {
    fn from(_: Full) -> Self {
        Self::Full
    }
}

/// Expected counts, in two parts that add up.
pub(super) struct Counts<Fast, Exact> {
    pub fast: Fast,
    /// What the guard may have added to a fast count. A count up to this is no evidence.
    pub noise: f64,
    pub exact: Option<Exact>,
}

/// A path through the guard adds its share to at most one count per step.
pub(super) fn noise(guard_share: f64, plan: &Plan) -> f64 {
    4.0 * guard_share * plan.pieces.longest() as f64 + GUARD
}

/// Each piece's log-probability, and the counts if they were asked for.
pub(super) type Expectation<Fast, Exact> = (Vec<f64>, Option<Counts<Fast, Exact>>);

/// One algebra at work on a plan.
pub(super) struct Lane<'a, A: Algebra> {
    pub algebra: &'a A,
    pub stores: &'a Pool<Stores<A::Store>>,
    pub plan: &'a Plan<'a>,
    pub workers: &'a Workers,
    pub counting: bool,
    /// Whether the exact algebra is the faster, and does all the work.
    pub prefers_exact: bool,
}

/// What some jobs came to.
struct Outcome<'j, A: Algebra> {
    counts: Option<A::Counts>,
    guard_share: f64,
    /// Log-probabilities by piece; those of a piece's chunks add up.
    logs: Vec<(u32, f64)>,
    /// Jobs in which the guard mattered. Nothing else here includes them.
    failed: Vec<&'j Job>,
    /// Whether every guessed boundary vector was found to be the true one.
    boundaries_hold: bool,
}

impl<'a, F: Algebra> Lane<'a, F> {
    /// Runs one of several parts of the plan, making the `exact` algebra only if it is needed. The
    /// first part has all long pieces.
    pub fn run<E: Algebra>(
        &self,
        (part, parts): (usize, usize),
        exact: impl FnOnce() -> Result<E, Full>,
    ) -> Result<Expectation<F::Counts, E::Counts>, Stop> {
        let mut logs = vec![0.0; self.plan.pieces.list.len()];
        let mut record =
            |found: &[(u32, f64)]| found.iter().for_each(|&(k, log)| logs[k as usize] += log);

        let jobs = Vec::from_iter(self.plan.jobs.iter().skip(part).step_by(parts));
        let mut fast = match self.prefers_exact {
            true => Outcome { failed: jobs, ..Outcome::empty() },
            false => self.run_jobs(&jobs, None, false)?,
        };
        let mut chunks_failed = part == 0 && !self.plan.chunks.is_empty();
        if chunks_failed && !self.prefers_exact {
            let long = self.run_chunks(true)?;
            chunks_failed = !long.failed.is_empty();
            if !chunks_failed {
                self.merge(&mut fast, long)?;
            }
        }
        record(&fast.logs);

        let mut exact_counts = None;
        if chunks_failed || !fast.failed.is_empty() {
            let (algebra, stores) = (&exact()?, &Pool::default());
            let lane = Lane {
                algebra,
                stores,
                plan: self.plan,
                workers: self.workers,
                counting: self.counting,
                prefers_exact: false,
            };
            let mut outcome = lane.run_jobs(&fast.failed, None, false)?;
            if chunks_failed {
                lane.merge(&mut outcome, lane.run_chunks(false)?)?;
            }
            record(&outcome.logs);
            exact_counts = outcome.counts;
        }
        let noise = noise(fast.guard_share, self.plan);
        let counts = self.counting.then(|| Counts {
            fast: fast.counts.unwrap_or_else(|| self.algebra.no_counts()),
            noise,
            exact: exact_counts,
        });
        Ok((logs, counts))
    }

    fn needs_backward(&self) -> bool {
        self.counting || !passes::forward_suffices(self.algebra)
    }

    fn run_chunks(&self, guess: bool) -> Result<Outcome<'a, F>, Stop> {
        let run = |boundaries, verify| {
            let jobs = Vec::from_iter(&self.plan.chunk_jobs);
            self.run_jobs(&jobs, Some(&boundaries), verify)
        };
        if guess && let Some(boundaries) = self.guess_boundaries(self.needs_backward())? {
            let outcome = run(boundaries, true)?;
            if outcome.boundaries_hold {
                return Ok(outcome);
            }
        }
        run(self.sweep_boundaries(self.needs_backward())?, false)
    }

    /// Runs jobs of pieces or, given boundaries, of chunks.
    fn run_jobs<'j>(
        &self,
        jobs: &[&'j Job],
        boundaries: Option<&Boundaries<F::Vector>>,
        verify: bool,
    ) -> Result<Outcome<'j, F>, Stop> {
        let mut total = Outcome::empty();
        self.workers.fold(
            &self.plan.shards(jobs),
            |shard| {
                let mut outcome = self.run_shard(shard, boundaries, verify)?;
                // Failed jobs have spoilt the counts. One failed chunk fails them all anyway.
                if self.counting && boundaries.is_none() && !outcome.failed.is_empty() {
                    let failed = outcome.failed;
                    let mut sound = shard.to_vec();
                    sound.retain(|job| !failed.iter().any(|other| std::ptr::eq(*other, *job)));
                    outcome = Outcome { failed, ..self.run_shard(&sound, None, false)? };
                }
                Ok::<_, Stop>(outcome)
            },
            |outcome| Ok(self.merge(&mut total, outcome)?),
        )?;
        Ok(total)
    }

    fn run_shard<'j>(
        &self,
        jobs: &[&'j Job],
        boundaries: Option<&Boundaries<F::Vector>>,
        verify: bool,
    ) -> Result<Outcome<'j, F>, Stop> {
        let mut outcome = Outcome::<F>::empty();
        outcome.counts = self.counting.then(|| self.algebra.no_counts());
        let none = Boundaries::NONE;
        self.stores.with(|stores| {
            for &job in jobs {
                let given = boundaries.unwrap_or(&none);
                let share =
                    passes::run_job(self.algebra, job, stores, given, outcome.counts.as_mut())?;
                if verify && outcome.boundaries_hold {
                    outcome.boundaries_hold = self.boundaries_hold(job, stores, given)?;
                }
                if share.is_nan() || share > NEGLIGIBLE {
                    outcome.failed.push(job);
                    continue;
                }
                outcome.guard_share += share;
                for join in &job.joins {
                    let (piece, log) =
                        self.log_probability(job, join, stores, boundaries.is_some())?;
                    if self.counting && log == f64::NEG_INFINITY {
                        return Err(Stop::Impossible(piece));
                    }
                    outcome.logs.push((piece as u32, log));
                }
            }
            Ok(outcome)
        })
    }

    /// The piece that a join belongs to, and what the join adds to its log-probability.
    fn log_probability(
        &self,
        job: &Job,
        join: &Join,
        stores: &Stores<F::Store>,
        is_chunk: bool,
    ) -> Result<(usize, f64), Full> {
        let (head, tail) = (join.head as usize, join.tail as usize);
        let log = self.algebra.log_scale(&stores.heads, head);
        if is_chunk {
            return Ok((self.plan.chunks[join.item as usize].piece, log));
        }
        if job.tails.level(0).contains(&tail) {
            return Ok((join.item as usize, log));
        }
        let symbol = job.heads.symbols[head];
        let overlap =
            self.algebra.log_overlap((&stores.heads, head), (&stores.tails, tail), symbol)?;
        Ok((join.item as usize, log + overlap + self.algebra.log_scale(&stores.tails, tail)))
    }

    /// Whether each chunk ended, both ways, with the vector that its neighbour began with. Then
    /// by induction from the piece's two ends all guesses were right.
    fn boundaries_hold(
        &self,
        job: &Job,
        stores: &Stores<F::Store>,
        boundaries: &Boundaries<F::Vector>,
    ) -> Result<bool, Full> {
        for join in &job.joins {
            let (k, root, head) = (join.item as usize, join.root as usize, join.head as usize);
            if let Some(Some(guess)) = boundaries.before.get(k + 1) {
                let found = self.algebra.vector(&stores.heads, head, job.heads.symbols[head]);
                if !self.algebra.agree(guess, &found, FORWARD_MATCH)? {
                    return Ok(false);
                }
            }
            if let Some(Some(guess)) = boundaries.after.get(k.wrapping_sub(1)) {
                let found =
                    self.algebra.root_adjoint(&stores.heads, root, job.heads.symbols[root])?;
                if !self.algebra.agree(guess, &found, BACKWARD_MATCH)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn merge<'j>(&self, total: &mut Outcome<'j, F>, part: Outcome<'j, F>) -> Result<(), Full> {
        match (&mut total.counts, part.counts) {
            (Some(sum), Some(counts)) => self.algebra.add_counts(sum, counts)?,
            (sum @ None, counts) => *sum = counts,
            (Some(_), None) => {}
        }
        total.guard_share += part.guard_share;
        total.logs.extend(part.logs);
        total.failed.extend(part.failed);
        total.boundaries_hold &= part.boundaries_hold;
        Ok(())
    }
}

impl<A: Algebra> Outcome<'_, A> {
    fn empty() -> Self {
        Self {
            counts: None,
            guard_share: 0.0,
            logs: Vec::new(),
            failed: Vec::new(),
            boundaries_hold: true,
        }
    }
}
