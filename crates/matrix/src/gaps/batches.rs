//! Batches, found from the gaps alone: sets of samples that are missing together and seldom apart.

use crate::{Design, Factor, Matrix};
use absentia_numeric::stats::{mean, median, quantile};

/// The features that are looked at.
const MOST_ROWS: usize = 4096;
/// A batch is lost whole from at least this many features,
const FEWEST_LOSSES: u32 = 8;
/// and this many times as often as all but one of its samples are. A detection limit has no such step.
const STEP: u32 = 12;
/// Of the features that miss most of a batch, at least this share miss all of it.
const WHOLE: f64 = 0.8;
/// The search ends when this many samples in a row have belonged to no batch.
const PATIENCE: usize = 24;

/// A set of rows, as bits.
#[derive(Clone)]
struct Rows(Vec<u64>);

impl Rows {
    fn of(members: impl ExactSizeIterator<Item = bool>) -> Self {
        let mut words = vec![0; members.len().div_ceil(64)];
        members.enumerate().for_each(|(row, member)| words[row / 64] |= u64::from(member) << (row % 64));
        Self(words)
    }

    fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn shared(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a & b).count_ones()).sum()
    }
}

/// The batches that `design` gives, or else those that are found in `table`. Found batches that are just
/// the design's groups do not count: features are then absent from groups.
pub fn batches_of(table: &Matrix, design: Option<&Design>) -> Option<Factor> {
    let sorted = |factor: &Factor| std::collections::BTreeSet::from_iter(factor.members());
    let groups = design.and_then(Design::group).map(sorted);
    let found = || find_batches(table).filter(|found| Some(sorted(found)) != groups);
    design.and_then(Design::batch).cloned().or_else(found)
}

/// The batches of `table`, if its features go missing by batch, as those of a TMT plex do.
///
/// Samples that are never lost together make up one more batch. Features that are absent from one
/// group of samples leave the same trace as one lost batch, so a lone batch counts only if it loses
/// faint features.
pub fn find_batches(table: &Matrix) -> Option<Factor> {
    let seen_twice = |row: &&[f64]| row.iter().filter(|value| !value.is_nan()).nth(1).is_some();
    let rows: Vec<&[f64]> = table.iter_rows().step_by(table.rows().div_ceil(MOST_ROWS)).filter(seen_twice).collect();
    if rows.len() < FEWEST_LOSSES as usize {
        return None;
    }
    let gaps_of = |column: usize| Rows::of(rows.iter().map(|row| Matrix::is_gap(row[column])));
    let gaps: Vec<Rows> = (0..table.columns()).map(gaps_of).collect();

    let (mut codes, mut batches, mut failures) = (vec![0; gaps.len()], Vec::new(), 0);
    for seed in (0..gaps.len()).filter(|&column| gaps[column].len() >= FEWEST_LOSSES) {
        if codes[seed] > 0 || failures == PATIENCE {
            continue;
        }
        let free = (0..gaps.len()).filter(|&column| codes[column] == 0 && column != seed);
        failures += 1;
        let seldom_apart = |(members, lost): &(Vec<usize>, u32)| {
            let missing = |row: &[f64]| members.iter().filter(|&&column| Matrix::is_gap(row[column])).count();
            let mostly_missing = rows.iter().filter(|&&row| 2 * missing(row) > members.len()).count();
            f64::from(*lost) >= WHOLE * mostly_missing as f64
        };
        if let Some((members, _)) = grow(&gaps, seed, free.collect()).filter(seldom_apart) {
            members.iter().for_each(|&column| codes[column] = batches.len() + 1);
            batches.push(members);
            failures = 0;
        }
    }
    let in_batches = codes.iter().filter(|&&code| code > 0).count();
    let convincing = match &batches[..] {
        [] => false,
        [only] => 6 * in_batches >= codes.len().min(30) && are_faint(&rows, |row| lacks(row, only)),
        _ => 5 * in_batches >= 3 * codes.len(),
    };
    let cut_off = || batches.iter().filter(|samples| is_cut_off(&rows, samples)).count();
    (convincing && 2 * cut_off() < batches.len())
        .then(|| Factor::new("batch", Factor::new("", codes).codes().iter().map(|code| code + 1)))
}

/// Adds the samples most like `seed`, one at a time, until a batch is complete. Returns its samples
/// and how many rows lost it.
fn grow(gaps: &[Rows], seed: usize, mut others: Vec<usize>) -> Option<(Vec<usize>, u32)> {
    let likeness = |&column: &usize| {
        let shared = u64::from(gaps[seed].shared(&gaps[column]));
        std::cmp::Reverse((shared << 20) / (u64::from(gaps[seed].len() + gaps[column].len()) - shared))
    };
    others.sort_by_cached_key(likeness);
    let (mut all, mut all_but_one) = (gaps[seed].clone(), Rows(gaps[seed].0.iter().map(|word| !word).collect()));
    let mut batch = None;
    for (added, &column) in others.iter().enumerate() {
        for ((all, all_but_one), gap) in all.0.iter_mut().zip(&mut all_but_one.0).zip(&gaps[column].0) {
            (*all, *all_but_one) = (*all & gap, (*all_but_one & gap) | (*all & !gap));
        }
        if all.len() >= FEWEST_LOSSES.max(STEP * all_but_one.len()) {
            batch = Some((added, all.len()));
        } else if batch.is_some() || all.len() < FEWEST_LOSSES {
            break;
        }
    }
    batch.map(|(last, lost)| ([&[seed], &others[..=last]].concat(), lost))
}

fn lacks(row: &[f64], samples: &[usize]) -> bool {
    samples.iter().all(|&sample| Matrix::is_gap(row[sample]))
}

/// Whether a sharp limit explains why `rows` lose these `samples` together. It does that to replicates which
/// agree closely. The values then end abruptly, and the features that lack the samples are within reach of that end.
fn is_cut_off(rows: &[&[f64]], samples: &[usize]) -> bool {
    let all = Vec::from_iter(0..rows[0].len());
    abrupt_end(rows, samples).or_else(|| abrupt_end(rows, &all)).is_some_and(|floor| {
        let others = Vec::from_iter(all.iter().copied().filter(|sample| !samples.contains(sample)));
        let level = |row: &[f64], samples: &[usize]| mean(samples.iter().map(|&sample| row[sample]));
        let squares = rows.iter().filter_map(|row| Some((level(row, &others)? - level(row, samples)?).powi(2)));
        let losing = rows.iter().filter(|row| lacks(row, samples)).filter_map(|row| level(row, &others));
        quantile(losing, 0.9).zip(mean(squares)).is_some_and(|(high, square)| high < floor + 3.0 * square.sqrt())
    })
}

/// About the lowest value of these `samples`, if their values end there without a tail.
fn abrupt_end(rows: &[&[f64]], samples: &[usize]) -> Option<f64> {
    /// The lowest tenth of a normal distribution is 2.6 times as wide as the next.
    const ABRUPT: f64 = 1.8;
    let some = rows.iter().step_by((rows.len() * samples.len()).div_ceil(20_000));
    let values = Vec::from_iter(some.flat_map(|row| samples.iter().map(|&sample| row[sample])));
    let [floor, low, next] = [0.01, 0.1, 0.19].map(|p| quantile(values.iter().copied(), p));
    (low? - floor? < ABRUPT * (next? - low?)).then_some(floor?)
}

/// Whether more than half of the `chosen` ones among `rows` lie below the median feature, by three standard errors.
pub fn are_faint(rows: &[&[f64]], chosen: impl Fn(&[f64]) -> bool) -> bool {
    let levels = Vec::from_iter(rows.iter().filter_map(|&row| Some((mean(row.iter().copied())?, chosen(row)))));
    let middle = median(levels.iter().map(|own| own.0)).unwrap_or(0.0);
    let chosen = levels.iter().filter(|own| own.1);
    let (faint, count) = (chosen.clone().filter(|own| own.0 < middle).count() as f64, chosen.count() as f64);
    2.0 * faint - count > 3.0 * count.sqrt()
}
