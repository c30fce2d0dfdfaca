//! Running a job on a given number of threads.

use crate::Error;

/// The most threads that a job can be given.
pub const MAX_THREADS: usize = 1024;

/// Runs `job` on this many threads; `None` or 0 uses every core. The result is the same for any number.
pub fn with_threads<T: Send>(
    threads: Option<usize>,
    job: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    thread_pool(threads)?.install(job)
}

/// The threads of [`with_threads`], for keeping between jobs.
pub fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool, Error> {
    let threads = threads.unwrap_or(0);
    if threads > MAX_THREADS {
        return Err(Error::Usage(format!("{threads} threads is above the limit of {MAX_THREADS}")));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::Usage(format!("cannot start the threads: {cause}")))
}
