//! Runs work without the GIL, on threads that survive a fork, until it ends or Ctrl-C is pressed.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use absentia::io::Hint;
use absentia::{Control, Error};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use rayon::ThreadPool;

/// How often Python gets to handle its signals.
const PATIENCE: Duration = Duration::from_millis(50);

/// A pool is kept between calls, with the process that started it and its number of threads.
static POOLS: Mutex<Vec<(u32, usize, Arc<ThreadPool>)>> = Mutex::new(Vec::new());

/// Rayon's global pool is never used, because a forked child would wait for threads that it does not have.
fn pool(threads: usize) -> Result<Arc<ThreadPool>, Error> {
    let (process, mut pools) = (std::process::id(), POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some((_, _, pool)) = pools.iter().find(|pool| (pool.0, pool.1) == (process, threads)) {
        return Ok(Arc::clone(pool));
    }
    let pool = Arc::new(absentia::thread_pool(Some(threads))?);
    pools.push((process, threads, Arc::clone(&pool)));
    Ok(pool)
}

/// Runs `job` on `threads` threads, or on every core if that is 0.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    job: impl FnOnce(&Control) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (pool, control) = (pool(threads).map_err(raise)?, &Control::default());
    let (mut result, mut signal) = (Err(Error::Cancelled), Ok(()));
    py.detach(|| {
        pool.in_place_scope(|scope| {
            // Nothing is ever sent: the job's end, by a panic too, closes the channel.
            let (running, ended) = channel::<()>();
            scope.spawn(|_| {
                let _running = running;
                result = job(control);
            });
            while signal.is_ok() && ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                signal = Python::attach(|py| py.check_signals());
            }
            control.cancel();
        });
    });
    signal?;
    result.map_err(raise)
}

/// An option as a keyword argument.
pub fn keyword(hint: &Hint) -> String {
    if hint.setting.is_switch() { format!("{}=True", hint.setting.name()) } else { hint.to_string() }
}

/// The Python exception for an error.
pub fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::Io(absentia::io::Error::Io { file, cause }) => {
            std::io::Error::new(cause.kind(), format!("{file}: {cause}")).into()
        }
        error => PyValueError::new_err(error.worded(keyword)),
    }
}

/// The choice called `name`.
pub fn choice<T: Copy, const N: usize>(what: &str, name: &str, choices: [(&str, T); N]) -> PyResult<T> {
    let found = choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1);
    found.ok_or_else(|| {
        PyValueError::new_err(format!("{what} is one of {}, not {name:?}", choices.map(|choice| choice.0).join(", ")))
    })
}
