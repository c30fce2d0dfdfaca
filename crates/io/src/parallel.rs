//! Parallel work on a few large tasks. All of it goes through one function, so that Rayon's code is compiled once.

use rayon::prelude::*;

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

fn run(mut tasks: Vec<Task>) {
    match tasks.len() {
        1 => tasks.swap_remove(0)(),
        _ => tasks.into_par_iter().with_max_len(1).for_each(|task| task()),
    }
}

/// What `work` makes of each item, in order.
pub(crate) fn map<I: Send, T: Send>(items: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    let (items, work) = (Vec::from_iter(items), &work);
    let mut results = Vec::from_iter(items.iter().map(|_| None));
    let pairs = items.into_iter().zip(&mut results);
    run(pairs.map(|(item, result)| Box::new(move || *result = Some(work(item))) as Task).collect());
    results.into_iter().flatten().collect()
}

/// What `work` makes of each item, for items so light that a task takes `count` of them. The first error is kept.
pub(crate) fn try_map<I: Sync, T: Send, E: Send>(
    items: &[I],
    count: usize,
    work: impl Fn(&I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let mut all = Vec::with_capacity(items.len());
    for part in map(items.chunks(count), |part| part.iter().map(&work).collect::<Result<Vec<_>, _>>()) {
        all.append(&mut part?);
    }
    Ok(all)
}

/// Runs two tasks, side by side if a thread is free.
pub(crate) fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut a, mut b) = (None, None);
    run(vec![Box::new(|| a = Some(first())), Box::new(|| b = Some(second()))]);
    a.zip(b).expect("both tasks have run")
}
