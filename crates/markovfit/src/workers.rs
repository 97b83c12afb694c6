//! Threads whose results do not depend on how many there are.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// More threads than this are never started, whatever is asked for.
const MOST_THREADS: usize = 256;

/// The calling thread and its helpers, which start only once there is work for them.
pub(crate) struct Workers {
    threads: Option<NonZeroUsize>,
    helpers: OnceLock<Option<ThreadPool>>,
}

impl Workers {
    /// `None` stands for all cores.
    pub fn new(threads: Option<NonZeroUsize>) -> Self {
        Self { threads, helpers: OnceLock::new() }
    }

    /// Only the calling thread.
    pub fn alone() -> Self {
        Self::new(Some(NonZeroUsize::MIN))
    }

    /// The threads that `tasks` tasks would keep busy.
    pub fn busy_with(&self, tasks: usize) -> usize {
        (tasks > 1)
            .then(|| self.helpers())
            .flatten()
            .map_or(1, |helpers| tasks.min(helpers.current_num_threads() + 1))
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = || {
            let threads = self.threads.or_else(|| std::thread::available_parallelism().ok())?;
            let helpers = NonZeroUsize::new(threads.get().min(MOST_THREADS) - 1)?;
            // If the system grants no threads, the caller does all the work.
            ThreadPoolBuilder::new().num_threads(helpers.get()).build().ok()
        };
        self.helpers.get_or_init(start).as_ref()
    }

    /// Runs `work` on the tasks in parallel and hands the results to `merge` in the tasks' order.
    /// Stops at the first error in that order.
    pub fn fold<I: Sync, T: Send, E: Send>(
        &self,
        tasks: &[I],
        work: impl Fn(&I) -> Result<T, E> + Sync,
        mut merge: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let Some(helpers) = (tasks.len() > 1).then(|| self.helpers()).flatten() else {
            return tasks.iter().try_for_each(|task| merge(work(task)?));
        };
        let next = AtomicUsize::new(0);
        let queue = Mutex::new((0, BTreeMap::new(), merge, Ok(())));
        let serve = || {
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                let Some(task) = tasks.get(number) else { break };
                let result = work(task);
                let (due, waiting, merge, status) = &mut *lock(&queue);
                waiting.insert(number, result);
                while status.is_ok()
                    && let Some(result) = waiting.remove(due)
                {
                    *status = result.and_then(&mut *merge);
                    *due += 1;
                }
                if status.is_err() {
                    break;
                }
            }
        };
        helpers.in_place_scope(|scope| {
            for _ in 0..helpers.current_num_threads().min(tasks.len() - 1) {
                scope.spawn(|_| serve());
            }
            serve();
        });
        queue.into_inner().unwrap_or_else(PoisonError::into_inner).3
    }

    /// The results of `work` on the tasks, in order.
    pub fn map<I: Sync, T: Send>(&self, tasks: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
        let Ok(results) = self.try_map(tasks, |task| Ok::<_, Infallible>(work(task)));
        results
    }

    /// The results of `work` on the tasks, in order, or the first error.
    pub fn try_map<I: Sync, T: Send, E: Send>(
        &self,
        tasks: &[I],
        work: impl Fn(&I) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let mut results = Vec::with_capacity(tasks.len());
        self.fold(tasks, work, |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }
}

/// Scratch values kept for reuse, since fresh memory costs a page fault for every 4 kB.
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    pub fn take(&self) -> Option<T> {
        lock(&self.0).pop()
    }

    pub fn give(&self, value: T) {
        lock(&self.0).push(value);
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R
    where
        T: Default,
    {
        let mut value = self.take().unwrap_or_default();
        let result = work(&mut value);
        self.give(value);
        result
    }
}

/// A panic in another thread is passed on by its scope, so poison adds nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
