//! Long work on a thread of its own, so that Python can take Ctrl-C and show progress meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use markovfit::{Iteration, Observer};
use pyo3::prelude::*;

use crate::errors::Result;

const POLL: Duration = Duration::from_millis(40);
/// How long interrupted work may take to end by itself. After that it ends in the background.
const GRACE: Duration = Duration::from_millis(400);
/// Parsers recurse as deep here as on a main thread.
const STACK: usize = 16 << 20;
/// Below this many multiplications, starting a thread costs more than the work.
const BRIEF: usize = 5_000_000;

enum Message<T> {
    /// The updates so far, and the latest log-likelihood.
    Updated(usize, f64),
    Done(markovfit::Result<T>),
}

struct Relay<T> {
    updates: Option<Sender<Message<T>>>,
    stop: Arc<AtomicBool>,
}

impl<T> Observer for Relay<T> {
    fn updated(&mut self, history: &[Iteration]) {
        if let (Some(updates), Some(latest)) = (&self.updates, history.last()) {
            // Nobody listens after an interruption.
            let _ = updates.send(Message::Updated(history.len(), latest.log_likelihood));
        }
    }

    fn interrupted(&mut self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// Calls Python from work on the calling thread, and keeps what it raises.
pub struct Direct<'a>(pub Option<&'a Py<PyAny>>, pub Option<PyErr>);

impl Observer for Direct<'_> {
    fn updated(&mut self, history: &[Iteration]) {
        if let (Some(progress), Some(latest), None) = (self.0, history.last(), &self.1) {
            self.1 =
                Python::attach(|py| progress.call1(py, (history.len(), latest.log_likelihood)))
                    .err();
        }
    }

    fn interrupted(&mut self) -> bool {
        self.1 = self.1.take().or_else(|| Python::attach(|py| py.check_signals()).err());
        self.1.is_some()
    }
}

/// Runs the work without the GIL. If a signal or `progress` raises, the work is told to stop, and
/// `attach` may add what it had reached to the exception.
pub fn observed<T: Send + 'static>(
    py: Python,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&mut dyn Observer) -> markovfit::Result<T> + Send + 'static,
    attach: impl FnOnce(&PyErr, T) -> PyResult<()>,
) -> Result<T> {
    let ((sender, mut receiver), stop) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
    let mut relay =
        Relay { updates: progress.is_some().then(|| sender.clone()), stop: stop.clone() };
    let thread = std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || _ = sender.send(Message::Done(work(&mut relay))));
    let (thread, mut raised) = (thread.map_err(PyErr::from)?, None::<(PyErr, Instant)>);
    loop {
        let own: &mut Receiver<_> = &mut receiver;
        let outcome = match (py.detach(move || own.recv_timeout(POLL)), raised.take()) {
            (Ok(Message::Done(result)), None) => return Ok(result?),
            (Ok(Message::Done(result)), Some((error, _))) => {
                result.map_or(Ok(()), |reached| attach(&error, reached))?;
                return Err(error.into());
            }
            (Err(RecvTimeoutError::Disconnected), _) => {
                std::panic::resume_unwind(thread.join().expect_err("it sent no result"))
            }
            (_, Some((error, since))) if since.elapsed() > GRACE => return Err(error.into()),
            (_, Some(waiting)) => Err(waiting),
            (message, None) => {
                let shown = match (message, &progress) {
                    (Ok(Message::Updated(count, log)), Some(progress)) => {
                        progress.call1(py, (count, log)).map(drop)
                    }
                    _ => Ok(()),
                };
                shown.and_then(|()| py.check_signals()).map_err(|error| (error, Instant::now()))
            }
        };
        raised = outcome.err();
        stop.store(raised.is_some(), Ordering::Relaxed);
    }
}

/// Runs work that has no updates to show.
pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> markovfit::Result<T> + Send + 'static,
) -> Result<T> {
    observed(py, None, |_| work(), |_, _| Ok(()))
}

/// The same for work of a known `cost`, which may be too brief to interrupt.
pub fn run_sized<T: Send + 'static>(
    py: Python,
    cost: usize,
    work: impl FnOnce() -> markovfit::Result<T> + Send + 'static,
) -> Result<T> {
    if cost < BRIEF { Ok(py.detach(work)?) } else { run(py, work) }
}
