//! The progress bar, and Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use markovfit::{Iteration, Observer};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Shows the updates on standard error if that is a terminal, and passes Ctrl-C on.
pub struct Progress(ProgressBar);

impl Progress {
    /// From now on the first Ctrl-C stops learning and the second ends the process.
    pub fn start(most_iterations: Option<usize>) -> Self {
        // Without a handler Ctrl-C still ends the process, so a failure to set one is no reason to stop.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(crate::INTERRUPTED.into());
            }
        });
        let (bar, template) = match most_iterations {
            Some(most) => {
                (ProgressBar::new(most as u64), "{bar:24} {elapsed} update {pos}/{len} {msg}")
            }
            None => (ProgressBar::no_length(), "{spinner} {elapsed} update {pos} {msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }
}

impl Observer for Progress {
    fn updated(&mut self, history: &[Iteration]) {
        if let Some(latest) = history.last().filter(|_| !self.0.is_hidden()) {
            self.0.set_position(history.len() as u64);
            self.0.set_message(format!("log-likelihood {:.4}", latest.log_likelihood));
        }
    }

    fn interrupted(&mut self) -> bool {
        INTERRUPTED.load(Ordering::Relaxed)
    }
}
