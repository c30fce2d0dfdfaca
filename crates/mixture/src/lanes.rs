//! Tables with one number per class, laid out for vector instructions.

use absentia_numeric::parallel;
use fearless_simd::{f32x16, prelude::*};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Sixteen classes' numbers. Lanes past the last class hold harmless numbers.
pub(crate) use absentia_numeric::lanes::{LANES, Lanes};

/// The lanes of a row, one class after another.
pub(crate) fn values(row: &[Lanes]) -> impl Iterator<Item = f64> + Clone {
    row.iter().flat_map(|lanes| lanes.0).map(f64::from)
}

/// A row that holds `values`, and `padding` in the lanes left over.
pub(crate) fn row_of(values: &[f64], padding: f32) -> Vec<Lanes> {
    let pack = |chunk: &[f64]| Lanes::from_fn(|lane| chunk.get(lane).map_or(padding, |&x| x as f32));
    values.chunks(LANES).map(pack).collect()
}

/// Sums the `rows` of `table`, each as wide as `sum`. Both halves of EM spend their time here.
#[inline(always)]
pub(crate) fn sum_rows<S: Simd>(simd: S, table: &[Lanes], rows: &[u32], sum: &mut [Lanes]) {
    let (width, zero) = (sum.len(), f32x16::splat(simd, 0.0));
    let (pairs, single) = sum.as_chunks_mut::<2>();
    for (pair, sum) in pairs.iter_mut().enumerate() {
        let (mut first, mut second) = (zero, zero);
        for &row in rows {
            let at = row as usize * width + 2 * pair;
            second += table[at + 1].get(simd);
            first += table[at].get(simd);
        }
        sum[0].set(first);
        sum[1].set(second);
    }
    if let [sum] = single {
        let mut last = zero;
        for &row in rows {
            last += table[row as usize * width + width - 1].get(simd);
        }
        sum.set(last);
    }
}

/// Runs `work` in parallel on blocks of the records of `table`, each `stride` long, and returns the
/// results in order. The blocks do not depend on the number of threads.
pub(crate) fn map_records<T: Send>(
    table: &mut [Lanes],
    stride: usize,
    work: impl Fn(Range<usize>, &mut [Lanes]) -> T + Sync,
) -> Vec<T> {
    let block = (table.len() / stride / 64).clamp(16, 256);
    let blocks = table.chunks_mut(block * stride).enumerate();
    parallel::map(blocks, |(index, part)| work(index * block..index * block + part.len() / stride, part))
}

/// The sums by class of some rows.
pub(crate) fn total<'a>(rows: impl Iterator<Item = &'a [Lanes]>, classes: usize) -> Vec<f64> {
    let mut total = vec![0.0; classes];
    for row in rows {
        for (total, lanes) in total.chunks_mut(LANES).zip(row) {
            total.iter_mut().zip(lanes.0).for_each(|(sum, x)| *sum += f64::from(x));
        }
    }
    total
}

/// Has each thread read a table in order before it reads it at random.
///
/// Other threads have just written much of the table. Fetching it from their caches is many times
/// quicker in order, where the processor reads ahead, than one line at a time.
pub(crate) struct Warmer<'a> {
    table: &'a [Lanes],
    /// By thread; empty when warming would not pay.
    done: Vec<AtomicBool>,
}

impl<'a> Warmer<'a> {
    /// For a table from which the threads will read this many `vectors` in all.
    pub fn new(table: &'a [Lanes], vectors: usize) -> Self {
        const CACHE: usize = 16 << 20;
        let threads = rayon::current_num_threads();
        let pays = threads > 1 && size_of_val(table) <= CACHE && vectors >= 2 * threads * table.len();
        let done = (0..if pays { threads } else { 0 }).map(|_| AtomicBool::new(false));
        Self { table, done: done.collect() }
    }

    /// Reads the table, unless this thread already has.
    pub fn warm(&self) {
        let done = rayon::current_thread_index().and_then(|thread| self.done.get(thread));
        if done.is_some_and(|done| !done.load(Relaxed) && !done.swap(true, Relaxed)) {
            std::hint::black_box(self.table.iter().fold(0, |bits, lanes| bits ^ lanes.0[0].to_bits()));
        }
    }
}
