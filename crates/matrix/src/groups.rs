//! Groups of samples, found from the values when no design gives them.
//!
//! The samples are split in two, and each half again, for as long as many features agree on a split.
//! A few dozen spiked proteins among thousands are enough, because each feature is judged by its own noise.

use crate::{Factor, Matrix};
use absentia_numeric::special::{logistic, logit, softplus};
use absentia_numeric::stats::{mean, mean_variance};

/// The most variable features are looked at: at most so many, and so many cells.
const MOST_FEATURES: usize = 300;
const MOST_CELLS: usize = 20_000;
/// The features that each propose a split: the most variable, and those that split most cleanly.
const PROPOSALS: usize = 8;
/// The prior share of those features that differ between two groups.
const CHANGED: f64 = 0.05;
/// The prior variance of such a difference, as a multiple of the noise variance.
const EFFECT: f64 = 50.0;
const DEEPEST: usize = 4;

/// The groups that the samples of `table` fall into, if they do. Each has at least two samples.
pub fn find_groups(table: &Matrix) -> Option<Factor> {
    let features = variable_features(table);
    let (mut codes, mut open, mut found) = (vec![0; table.columns()], vec![(Vec::from_iter(0..table.columns()), 0)], 0);
    while let Some((samples, depth)) = open.pop() {
        let rows = Vec::from_iter(features.iter().map(|row| Vec::from_iter(samples.iter().map(|&at| row[at]))));
        let Some(sides) = (samples.len() >= 4 && depth < DEEPEST).then(|| best_split(&rows)).flatten() else {
            found += 1;
            samples.iter().for_each(|&sample| codes[sample] = found);
            continue;
        };
        let side = |wanted: bool| samples.iter().zip(&sides).filter(|own| *own.1 == wanted).map(|own| *own.0).collect();
        open.extend([(side(true), depth + 1), (side(false), depth + 1)]);
    }
    (found > 1).then(|| Factor::new("group", Factor::new("", codes).codes().iter().map(|code| code + 1)))
}

/// The most variable features, without the samples' offsets.
fn variable_features(table: &Matrix) -> Vec<Vec<f64>> {
    let offsets = table.sample_offsets();
    let levelled = |row: usize| table.row(row).iter().zip(&offsets).map(|(value, offset)| value - offset);
    let variance = |row: usize| Some((mean_variance(levelled(row))?.1, row));
    let mut rows =
        Vec::from_iter((0..table.rows()).step_by(table.values().len().div_ceil(2_000_000)).filter_map(variance));
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let most = (MOST_CELLS / table.columns()).clamp(40, MOST_FEATURES);
    rows.iter().take(most).map(|&(_, row)| levelled(row).collect()).collect()
}

/// The side of each sample in the split that the `rows` support best, unless chance could explain it.
fn best_split(rows: &[Vec<f64>]) -> Option<Vec<bool>> {
    let mut proposals = Vec::from_iter(rows.iter().filter_map(|row| {
        let sides = own_split(row)?;
        Some((Difference::of(row, &sides)?.evidence, sides))
    }));
    proposals.iter_mut().take(PROPOSALS / 2).for_each(|most_variable| most_variable.0 = f64::INFINITY);
    proposals.sort_by(|a, b| b.0.total_cmp(&a.0));
    let refined = proposals.iter().take(PROPOSALS).map(|(_, sides)| refine(rows, &refine(rows, sides)));
    let sized = refined.filter(|sides| (2..=sides.len() - 2).contains(&sides.iter().filter(|&&side| side).count()));
    let (support, sides) = sized.map(|sides| (support(rows, &sides), sides)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    // There are 2ⁿ splits to choose from.
    (support > sides.len() as f64 * std::f64::consts::LN_2).then_some(sides)
}

/// The split of one feature's values that leaves the least variance, with two values or more on each side.
fn own_split(row: &[f64]) -> Option<Vec<bool>> {
    let centre = mean(row.iter().copied())?;
    let mut sorted = Vec::from_iter(row.iter().filter(|value| !value.is_nan()).map(|value| value - centre));
    sorted.sort_unstable_by(f64::total_cmp);
    let (count, mut sum) = (sorted.len(), 0.0);
    let cuts = sorted.iter().zip(1..).filter_map(|(&value, below)| {
        sum += value;
        (below >= 2 && below + 2 <= count).then(|| (sum * sum / (below * (count - below)) as f64, value))
    });
    let cut = cuts.max_by(|a, b| a.0.total_cmp(&b.0))?.1;
    Some(row.iter().map(|value| value - centre > cut).collect())
}

/// Moves each sample to the side that the features which differ say it is nearer to.
fn refine(rows: &[Vec<f64>], sides: &[bool]) -> Vec<bool> {
    let mut votes = vec![0.0; sides.len()];
    for (row, Difference { means, variance, evidence }) in
        rows.iter().filter_map(|row| Some((row, Difference::of(row, sides)?)))
    {
        let chance = logistic(evidence + logit(CHANGED));
        for (vote, value) in votes.iter_mut().zip(row).filter(|cell| !cell.1.is_nan()) {
            let ln_odds = (means[1] - means[0]) * (value - 0.5 * (means[0] + means[1])) / variance;
            *vote += chance * ln_odds.clamp(-4.0, 4.0);
        }
    }
    votes.into_iter().map(|vote| vote > 0.0).collect()
}

/// The log of the Bayes factor for a split, without the one feature that supports it most.
fn support(rows: &[Vec<f64>], sides: &[bool]) -> f64 {
    let own =
        |row: &Vec<f64>| Some(softplus(Difference::of(row, sides)?.evidence + logit(CHANGED)) + (1.0 - CHANGED).ln());
    let all = Vec::from_iter(rows.iter().filter_map(own));
    all.iter().sum::<f64>() - all.iter().copied().fold(0.0, f64::max)
}

/// One feature on the two sides of a split.
struct Difference {
    means: [f64; 2],
    /// The variance within the sides.
    variance: f64,
    /// The log of the Bayes factor for a difference, under Zellner's g-prior.
    evidence: f64,
}

impl Difference {
    fn of(row: &[f64], sides: &[bool]) -> Option<Self> {
        let origin = row.iter().find(|value| !value.is_nan())?;
        let (mut counts, mut sums, mut squares) = ([0.0; 2], [0.0; 2], 0.0);
        for (value, &side) in row.iter().zip(sides).filter(|cell| !cell.0.is_nan()) {
            counts[usize::from(side)] += 1.0;
            sums[usize::from(side)] += value - origin;
            squares += (value - origin).powi(2);
        }
        let (count, means) = (counts[0] + counts[1], [sums[0] / counts[0], sums[1] / counts[1]]);
        let (total, size) = (squares - (sums[0] + sums[1]).powi(2) / count, counts[0] * counts[1] / count);
        let explained = size * (means[1] - means[0]).powi(2) * (1.0 - 1.0 / (1.0 + EFFECT * size));
        let evidence = -0.5 * ((1.0 + EFFECT * size).ln() + (count - 1.0) * (1.0 - explained / total).ln());
        evidence.is_finite().then(|| Self {
            means: means.map(|mean| mean + origin),
            variance: (total - explained) / count,
            evidence,
        })
    }
}
