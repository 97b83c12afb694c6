//! Checkpoints. A search is a fixed sequence of runs, so it resumes by taking the results of those
//! that a journal holds in place of making them.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::em::Progress;
use super::race::Tally;
use crate::{Error, Model, Result, format};

/// Begins a checkpoint, before the job's fingerprint and the entries.
const MARK: &[u8] = b"markovfit checkpoint\n";
/// The time between checkpoints is at least this, and at least `RARITY` times that of writing one.
const INTERVAL: Duration = Duration::from_secs(1);
const RARITY: u32 = 30;

/// A model with the way to it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub model: Model,
    pub progress: Progress,
    /// For the winner of a whole race.
    pub race: Option<Tally>,
}

struct State {
    entries: Vec<Entry>,
    /// The entries that this search has reached.
    used: usize,
    /// Whether a run was cut short, after which no result is what an unbroken search would get.
    is_closed: bool,
    due: Instant,
}

/// Without a path it keeps nothing.
pub(super) struct Journal {
    file: Option<(PathBuf, u64)>,
    state: RefCell<State>,
    /// Whether it began with entries from the file.
    pub has_resumed: bool,
}

/// A number that tells jobs apart.
pub(super) fn fingerprint(job: &impl Serialize) -> u64 {
    struct Hashing(DefaultHasher);
    impl std::io::Write for Hashing {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.write(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let out = postcard::to_io(job, std::io::BufWriter::new(Hashing(DefaultHasher::new())))
        .expect("a hasher takes any bytes");
    out.into_inner().map_or(0, |hashing| hashing.0.finish())
}

pub(super) fn is_checkpoint(path: &Path) -> bool {
    let mut start = [0; MARK.len()];
    std::fs::File::open(path)
        .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start))
        .is_ok()
        && start == MARK
}

impl Journal {
    pub fn none() -> Self {
        let state = State {
            entries: Vec::new(),
            used: 0,
            is_closed: false,
            due: Instant::now() + INTERVAL,
        };
        Self { file: None, state: RefCell::new(state), has_resumed: false }
    }

    /// The journal at `path`, with the entries that the same `job` has left there.
    pub fn open(path: &Path, job: impl FnOnce() -> u64) -> Result<Self> {
        if path.exists() && !is_checkpoint(path) {
            return Err(Error::Request(format!(
                "{} is no checkpoint, and writing one would lose it",
                path.display()
            )));
        }
        let (job, bytes) = (job(), std::fs::read(path).unwrap_or_default());
        let stored =
            postcard::from_bytes::<(u64, u64, &[u8])>(bytes.get(MARK.len()..).unwrap_or_default());
        // That of another job, or a damaged one, is only started afresh.
        let sound = stored.ok().filter(|&(own, sum, body)| own == job && sum == fingerprint(&body));
        let entries: Vec<Entry> =
            sound.and_then(|stored| postcard::from_bytes(stored.2).ok()).unwrap_or_default();
        let mut journal = Self {
            file: Some((path.to_owned(), job)),
            has_resumed: !entries.is_empty(),
            ..Self::none()
        };
        journal.state.get_mut().entries = entries;
        Ok(journal)
    }

    /// The place of the next entry.
    pub fn place(&self) -> usize {
        self.state.borrow().used
    }

    /// Takes the next entry, if there is one for a race or for a run, as asked.
    pub fn replay(&self, is_race: bool) -> Option<Entry> {
        let state = &mut *self.state.borrow_mut();
        let entry =
            state.entries.get(state.used).filter(|entry| entry.race.is_some() == is_race)?;
        state.used += 1;
        Some(entry.clone())
    }

    pub fn is_due(&self) -> bool {
        let state = self.state.borrow();
        self.file.is_some() && !state.is_closed && Instant::now() >= state.due
    }

    /// Replaces the entries from `place` on. After one that `is_cut_short`, no more are taken.
    pub fn record(&self, place: usize, is_cut_short: bool, entry: impl FnOnce() -> Entry) {
        let is_due = self.is_due();
        let (Some((path, job)), state @ State { is_closed: false, .. }) =
            (&self.file, &mut *self.state.borrow_mut())
        else {
            return;
        };
        state.entries.truncate(place);
        state.entries.push(entry());
        (state.used, state.is_closed) = (place + 1, is_cut_short);
        if is_due || is_cut_short {
            let begun = Instant::now();
            let body = postcard::to_stdvec(&state.entries).expect("memory takes any bytes");
            // A checkpoint that cannot be written is no reason to give up the fit.
            let _ = format::write_file(path, |out| {
                out.write_all(MARK)?;
                postcard::to_io(&(job, fingerprint(&&body[..]), &body[..]), out)
                    .map(drop)
                    .map_err(std::io::Error::other)
            });
            state.due = Instant::now() + INTERVAL.max(RARITY * begun.elapsed());
        }
    }
}
