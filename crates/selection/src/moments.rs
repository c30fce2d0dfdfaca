//! The two moment conditions that a log offers.
//!
//! Weigh each rating by the inverse of its odds of being given. With the right odds, a user's total
//! weight measures how much they rate and no longer how generous they are. So the weighted mean, over
//! ratings, of the mean of the user's *other* ratings equals the plain mean over users. That holds for
//! the value x and for its square. Rows are users and columns items, unless the two swap roles.

use crate::curve::{Pair, Square, dot};
use crate::profiles::{Profiles, SMOOTHING};
use absentia_numeric::parallel::map_blocks;
use absentia_numeric::stats::mean;
use absentia_ratings::{Row, Scale, Sparse};

/// Beyond this many ratings, evenly spaced rows stand for the rest.
const MAX_RATINGS: usize = 5_000_000;
/// No row counts for more than this many typical ones, so that one bot cannot drown the others.
const MAX_WEIGHT: f64 = 10.0;
/// The largest share of the signal that is taken to be lost to a minimum number of ratings.
const MAX_TRUNCATION: f64 = 0.6;
/// A row's mean is taken mainly over the cells whose chance of being rated is below this, or else over
/// its least likely ones. People rate a likely cell whatever they think of it, which makes busy users
/// look harsh and hides much of the selection.
const UNLIKELY: f32 = 0.002;
const BLOCK: usize = 512;

struct Entry {
    column: u32,
    level: u32,
    /// The mean of (x, x²) over the row's other ratings, less their columns' means.
    others: [f32; 2],
}

struct SampledRow {
    entries: Vec<Entry>,
    /// The mean of (x, x²) over all the row's ratings, less their columns' means.
    mean: Pair,
}

/// How far the conditions are from holding.
pub(crate) struct Gap {
    pub mean: Pair,
    /// The sampling covariance of `mean`.
    pub covariance: Square,
}

pub(crate) struct Moments<'a> {
    basis: &'a [Pair],
    profiles: &'a Profiles,
    /// The number of rows in the whole log.
    population: f64,
    rows: Vec<SampledRow>,
    plain_mean: Pair,
    /// The fewest ratings in a row. Logs are often cut to users who have at least 10 or 20.
    fewest: usize,
    /// The share of the link between weight and generosity that this cut hides, to first order.
    truncation: f64,
    /// Each row's part of the gap when no selection is assumed.
    unweighted: Vec<Pair>,
}

impl<'a> Moments<'a> {
    /// `None` if the rows are too few, or too alike in length, to compare.
    pub fn new(ratings: &Sparse, scale: &Scale, basis: &'a [Pair], profiles: &'a Profiles) -> Option<Self> {
        let columns = columns(basis, profiles);
        let stride = ratings.values().len().div_ceil(MAX_RATINGS).max(1);
        let rated: Vec<Row<'_>> = ratings.iter().filter(|row| !row.is_empty()).step_by(stride).collect();
        let sample = |block: std::ops::Range<usize>| -> Vec<_> {
            rated[block].iter().map(|&row| sample_row(row, scale, basis, &columns)).collect()
        };
        let rows: Vec<SampledRow> = map_blocks(rated.len(), BLOCK, sample).into_iter().flatten().collect();

        let fewest = rated.iter().map(Row::len).min()?;
        let longer = rated.iter().filter(|row| row.len() > fewest).count();
        if longer < 20 {
            return None;
        }
        // For Poisson counts, P(n ≥ m) rises with the log of the rate at m P(n = m).
        let hazard = fewest as f64 * (1.0 - longer as f64 / rows.len() as f64);
        let mean_length = mean(rated.iter().map(|row| row.len() as f64))?;
        let mut moments = Self {
            basis,
            profiles,
            population: ratings.rows() as f64,
            plain_mean: [0, 1].map(|k| mean(rows.iter().map(|row| row.mean[k])).unwrap_or(0.0)),
            rows,
            fewest,
            truncation: (hazard * (1.0 - fewest as f64 / mean_length)).min(MAX_TRUNCATION),
            unweighted: Vec::new(),
        };
        moments.unweighted = moments.terms([0.0; 2]);
        Some(moments)
    }

    /// The gap under the log-odds t x + c x², for `curve` = (t, c).
    pub fn gap(&self, curve: Pair) -> Gap {
        let mut terms = if curve == [0.0; 2] { self.unweighted.clone() } else { self.terms(curve) };
        for (term, unweighted) in terms.iter_mut().zip(&self.unweighted) {
            *term = [0, 1].map(|k| term[k] + self.truncation * (unweighted[k] - term[k]));
        }
        let count = terms.len() as f64;
        let mean = [0, 1].map(|k| terms.iter().map(|term| term[k]).sum::<f64>() / count);
        let product =
            |j: usize, k: usize| -> f64 { terms.iter().map(|term| (term[j] - mean[j]) * (term[k] - mean[k])).sum() };
        let covariance = [0, 1].map(|j| [0, 1].map(|k| product(j, k) / (count * count)));
        Gap { mean, covariance }
    }

    /// Each row's part of the gap.
    fn terms(&self, curve: Pair) -> Vec<Pair> {
        let inverse_odds: Vec<f64> = self.basis.iter().map(|&x| (-dot(x, curve)).exp()).collect();
        // e_d: the odds that a column is rated, with the effect of its values taken out.
        let exposure_of = |counts: &[u32]| {
            let weighted: f64 = counts.iter().zip(&inverse_odds).map(|(&n, w)| f64::from(n) * w).sum();
            weighted / (1.0 + self.population - f64::from(counts.iter().sum::<u32>()))
        };
        let exposure: Vec<f64> = self.profiles.iter().map(exposure_of).collect();
        let total: f64 = exposure.iter().sum();
        let weigh = |row: &SampledRow| {
            let rated: f64 = row.entries.iter().map(|entry| exposure[entry.column as usize]).sum();
            let unrated = (total - rated).max(0.0);
            let (mut weight, mut others) = (0.0, [0.0; 2]);
            for entry in &row.entries {
                let w = inverse_odds[entry.level as usize] / (exposure[entry.column as usize] + unrated);
                weight += w;
                others = [0, 1].map(|k| others[k] + w * f64::from(entry.others[k]));
            }
            (weight, others.map(|sum| sum / weight))
        };
        let blocks = map_blocks(self.rows.len(), BLOCK, |block| self.rows[block].iter().map(weigh).collect::<Vec<_>>());
        let mut weighed = blocks.concat();

        let cap = MAX_WEIGHT * mean(weighed.iter().map(|(weight, _)| weight.ln())).unwrap_or(0.0).exp();
        for ((weight, _), row) in weighed.iter_mut().zip(&self.rows) {
            // The other ratings of a shortest row are a history that the log cannot contain.
            let counts = f64::from(row.entries.len() > self.fewest);
            *weight *= counts / (1.0 + (*weight / cap).powi(2)).sqrt();
        }
        let mean_weight = mean(weighed.iter().map(|&(weight, _)| weight)).unwrap_or(1.0);
        let term = |(&(weight, others), row): (&(f64, Pair), &SampledRow)| {
            [0, 1].map(|k| weight / mean_weight * (others[k] - self.plain_mean[k]) - (row.mean[k] - self.plain_mean[k]))
        };
        weighed.iter().zip(&self.rows).map(term).collect()
    }
}

/// What the conditions need to know of a column.
struct Column {
    /// The smoothed mean of (x, x²). Busy users reach further into the unpopular items, and
    /// subtracting it keeps the quality of those items from passing for their generosity.
    mean: [f32; 2],
    /// Its share of all the ratings.
    share: f32,
}

fn columns(basis: &[Pair], profiles: &Profiles) -> Vec<Column> {
    let ratings: f64 = profiles.totals().iter().sum();
    let of = |counts: &[u32]| {
        let (mut sum, mut total) = ([0.0; 2], 0.0);
        for ((&count, share), x) in counts.iter().zip(profiles.overall()).zip(basis) {
            let smoothed = f64::from(count) + SMOOTHING * share;
            sum = [0, 1].map(|k| sum[k] + smoothed * x[k]);
            total += smoothed;
        }
        Column { mean: sum.map(|sum| (sum / total) as f32), share: ((total - SMOOTHING) / ratings) as f32 }
    };
    profiles.iter().map(of).collect()
}

fn sample_row(row: Row<'_>, scale: &Scale, basis: &[Pair], columns: &[Column]) -> SampledRow {
    let weight = |column: u32| {
        let chance = row.len() as f32 * columns[column as usize].share;
        f64::from(1.0 / (1.0 + (chance / UNLIKELY).powi(2)))
    };
    let (mut sum, mut total) = ([0.0; 2], 0.0);
    let own = |(column, value): (u32, f32)| {
        let (level, weight) = (scale.level(value), weight(column));
        let residual = [0, 1].map(|k| basis[level][k] as f32 - columns[column as usize].mean[k]);
        sum = [0, 1].map(|k| sum[k] + weight * f64::from(residual[k]));
        total += weight;
        Entry { column, level: level as u32, others: residual }
    };
    let mut entries: Vec<Entry> = row.iter().map(own).collect();
    for entry in &mut entries {
        let own = weight(entry.column);
        let per_weight = 1.0 / (total - own).max(1e-12 * total);
        entry.others = [0, 1].map(|k| ((sum[k] - own * f64::from(entry.others[k])) * per_weight) as f32);
    }
    SampledRow { entries, mean: sum.map(|sum| sum / total) }
}
