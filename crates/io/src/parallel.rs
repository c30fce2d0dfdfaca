//! Parallel work on a few large tasks.

pub(crate) use absentia_numeric::parallel::{map, map_each};

/// Runs two tasks, side by side if a thread is free.
pub(crate) fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut a, mut b) = (None, None);
    run([Box::new(|| a = Some(first())), Box::new(|| b = Some(second()))]);
    a.zip(b).expect("both tasks have run")
}

fn run(tasks: [Box<dyn FnOnce() + Send + '_>; 2]) {
    map(tasks, |task| task());
}
