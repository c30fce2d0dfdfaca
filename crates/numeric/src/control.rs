//! Progress and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The work was stopped by [`Control::cancel`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// How far one stage of a long job has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress<'a> {
    /// What is being done, in a few words for the user.
    pub stage: &'a str,
    /// Steps finished.
    pub done: usize,
    /// The most steps that the stage may take.
    pub total: usize,
}

type Observer = dyn Fn(Progress<'_>) + Send + Sync;

/// A handle for watching a job and stopping it. Clones share one cancellation flag.
#[derive(Clone, Default)]
pub struct Control {
    cancelled: Arc<AtomicBool>,
    observer: Option<Arc<Observer>>,
}

impl Control {
    /// A control whose `observer` hears of every step, possibly from several threads.
    pub fn observed_by(observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::default() }
    }

    /// The same cancellation flag without the observer, for the inner fits of a search.
    #[must_use]
    pub fn silent(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), observer: None }
    }

    /// Asks the job to stop at its next step.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the job has been cancelled.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// Reports a step, then fails if the job has been cancelled.
    pub fn step(&self, stage: &str, done: usize, total: usize) -> Result<(), Cancelled> {
        if let Some(observer) = &self.observer {
            observer(Progress { stage, done, total });
        }
        self.check()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicUsize;

    #[test]
    fn a_silent_copy_is_cancelled_with_its_parent_but_reports_nothing() {
        let heard = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&heard);
        let control = Control::observed_by(move |progress| {
            counter.fetch_add(progress.done, Ordering::Relaxed);
        });
        let silent = control.silent();
        assert_eq!(control.step("fit", 2, 9), Ok(()));
        control.cancel();
        assert_eq!(silent.step("fit", 5, 9), Err(Cancelled));
        assert_eq!(heard.load(Ordering::Relaxed), 2);
    }
}
