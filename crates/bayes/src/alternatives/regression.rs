//! A feature that follows the design, or a few other features, in a way that most features do not.
//!
//! Heavy tails keep such rare features from shaping what the stack learns, so it shrinks them towards
//! the rest. A regression of the feature's own values does not.

use super::{Guess, gaps};
use crate::detection::Detection;
use absentia_matrix::{Design, Factor, Matrix};
use absentia_numeric::kernels::dot;
use absentia_numeric::parallel;
use absentia_numeric::special::logistic;
use absentia_numeric::stats::{mean, mean_variance, median};
use absentia_numeric::{cholesky, packed};
use serde::{Deserialize, Serialize};

/// A feature is rare when its variance is this many times the typical one.
const RARE: f64 = 36.0;
const MOST_RARE: usize = 32;
/// The most terms of a design. Batches are left out if they do not fit.
const MOST_TERMS: usize = 48;
/// The prior variance of an effect of the design, as a multiple of the noise variance.
const EFFECT: f64 = 25.0;
/// The log prior odds that a regression describes a feature.
const LN_ODDS: f64 = -3.0;
/// The weight, in cells, of the typical variance in that of a feature.
const PRIOR_CELLS: f64 = 2.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Regressions {
    /// How far each sample lies above the features' means.
    #[serde(with = "packed")]
    offsets: Vec<f64>,
    /// The variance of a typical feature about them; 0 where each has its own unit.
    typical_variance: f64,
    /// The design matrix, sample after sample, with an intercept first. Empty without a design.
    #[serde(with = "packed")]
    design: Vec<f64>,
    /// Each sample's group.
    #[serde(with = "packed")]
    groups: Vec<u32>,
    /// The rare features, less the offsets.
    rare: Vec<Vec<Option<f64>>>,
}

impl Regressions {
    pub fn new(table: &Matrix, design: Option<&Design>, one_unit: bool) -> Self {
        let (samples, groups) = (table.columns(), design.and_then(Design::group));
        let mut own = Self {
            offsets: vec![0.0; samples],
            typical_variance: 0.0,
            design: design.map_or_else(Vec::new, design_matrix),
            groups: (0..samples).map(|sample| groups.map_or(0, |groups| groups.codes()[sample] as u32)).collect(),
            rare: Vec::new(),
        };
        if one_unit {
            own.offsets = table.sample_offsets();
            let variances = parallel::map_each(table.rows(), 256, |row| own.variance(table.row(row)));
            own.typical_variance = median(variances.iter().copied().filter(|&variance| variance > 0.0)).unwrap_or(0.0);
            let mut rare =
                Vec::from_iter((0..table.rows()).filter(|&row| variances[row] > RARE * own.typical_variance));
            rare.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
            let pattern = |&row: &usize| own.levelled(table.row(row)).map(|x| (!x.is_nan()).then_some(x)).collect();
            own.rare = rare.iter().take(MOST_RARE).map(pattern).collect();
        }
        own
    }

    fn levelled<'a>(&'a self, row: &'a [f64]) -> impl Iterator<Item = f64> + Clone {
        row.iter().zip(&self.offsets).map(|(value, offset)| value - offset)
    }

    fn variance(&self, row: &[f64]) -> f64 {
        mean_variance(self.levelled(row)).map_or(0.0, |moments| moments.1)
    }

    /// The guesses of a regression on the design. Each counts by how much narrower it is than the
    /// estimate so far, whose standard errors are `errors`.
    pub fn by_design(&self, row: &[f64], errors: &[f64], limit: Option<Detection>) -> Vec<Guess> {
        let terms = self.design.len() / row.len();
        let Some((centre, variance)) = mean_variance(self.levelled(row)).filter(|_| terms > 0) else {
            return Vec::new();
        };
        let (mut precision, mut effects, mut seen) = (vec![0.0; terms * terms], vec![0.0; terms], 0.0);
        (1..terms).for_each(|term| precision[term * terms + term] = EFFECT.recip());
        for (x, value) in self.design.chunks_exact(terms).zip(self.levelled(row)).filter(|cell| !cell.1.is_nan()) {
            seen += 1.0;
            for (i, &own) in x.iter().enumerate().filter(|term| *term.1 != 0.0) {
                effects[i] += own * (value - centre);
                precision[i * terms..][..=i].iter_mut().zip(x).for_each(|(sum, other)| *sum += own * other);
            }
        }
        if seen < 3.0 || !cholesky::factor(&mut precision, terms) {
            return Vec::new();
        }
        cholesky::solve_lower(&precision, &mut effects);
        let explained = dot(&effects, &effects);
        cholesky::solve_upper(&precision, &mut effects);
        let prior_cells = if self.typical_variance > 0.0 { PRIOR_CELLS } else { 0.0 };
        let (total, dof) = (seen * variance + prior_cells * self.typical_variance, seen - 1.0 + prior_cells);
        let occam = cholesky::ln_det(&precision, terms) + (terms - 1) as f64 * EFFECT.ln() - seen.ln();
        let chance = logistic(LN_ODDS - 0.5 * (dof * (1.0 - explained / total).ln() + occam));
        let own_variance = (total - explained) / (dof - 2.0).max(1.0);
        let guess = |sample: usize| {
            let mut x = self.design[sample * terms..][..terms].to_vec();
            let mean = centre + self.offsets[sample] + dot(&x, &effects);
            cholesky::solve_lower(&precision, &mut x);
            let shared_variance = own_variance * dot(&x, &x);
            let narrowing = errors[sample].powi(2) / (own_variance + shared_variance);
            let weight = chance * (1.0 - narrowing.powi(-2)).max(0.0);
            clear_of(
                limit,
                Guess { sample, weight, mean, shared_variance, own_variance, set: self.groups[sample] as usize },
            )
        };
        gaps(row).filter(|_| chance > 0.01).map(guess).collect()
    }

    /// For a rare feature, the average of its regressions on each of the other rare ones. A line counts
    /// for less where it must extrapolate, and where it is wider than the estimate so far.
    pub fn by_partners(&self, row: &[f64], errors: &[f64], limit: Option<Detection>) -> Vec<Guess> {
        let rarity = if self.rare.is_empty() { 0.0 } else { 1.0 - RARE * self.typical_variance / self.variance(row) };
        if rarity <= 0.0 {
            return Vec::new();
        }
        let lines = Vec::from_iter(self.rare.iter().filter_map(|partner| Some((partner, self.line(row, partner)?))));
        let guess = |sample: usize| {
            let predict = |(partner, line): &(&Vec<Option<f64>>, Line)| {
                let (mean, variance) = line.at(partner[sample]?);
                let narrowing = (errors[sample].powi(2) / variance).min(1.0);
                Some((rarity * line.chance * narrowing * (line.noise / variance).powi(2), (mean, variance)))
            };
            let parts = Vec::from_iter(lines.iter().filter_map(predict));
            let total: f64 = parts.iter().map(|part| part.0).sum();
            let mean = parts.iter().map(|(weight, (mean, _))| weight * mean).sum::<f64>() / total;
            let own_variance = parts.iter().map(|(weight, (_, variance))| weight * variance).sum::<f64>() / total;
            let (weight, mean) = (total / (1.0 + total), mean + self.offsets[sample]);
            clear_of(limit, Guess { sample, weight, mean, shared_variance: 0.0, own_variance, set: 0 })
        };
        gaps(row).map(guess).collect()
    }

    /// The regression of `row` on `partner`, unless they share too few samples or are the same feature.
    fn line(&self, row: &[f64], partner: &[Option<f64>]) -> Option<Line> {
        let both = partner.iter().zip(self.levelled(row)).filter_map(|(&x, y)| Some((x?, y)).filter(|_| !y.is_nan()));
        let (count, prior) = (both.clone().count() as f64, PRIOR_CELLS * self.typical_variance);
        if count < 4.0 || both.clone().all(|(x, y)| x == y) {
            return None;
        }
        let (x, y) = (mean_variance(both.clone().map(|pair| pair.0))?, mean_variance(both.clone().map(|pair| pair.1))?);
        let slope = mean(both.map(|pair| (pair.0 - x.0) * (pair.1 - y.0)))? / x.1;
        let (total, left) = (count * y.1 + prior, count * (y.1 - slope * slope * x.1) + prior);
        let evidence = 0.5 * ((count - 2.0) * (total / left).ln() - count.ln());
        let chance = logistic(evidence + LN_ODDS - (self.rare.len() as f64).ln());
        slope.is_finite().then_some(Line {
            chance,
            centre: (x.0, y.0),
            slope,
            spread: x.1,
            noise: left / (count - 2.0),
            count,
        })
    }

    pub fn is_valid(&self, samples: usize) -> bool {
        [self.offsets.len(), self.groups.len()]
            .into_iter()
            .chain(self.rare.iter().map(Vec::len))
            .all(|len| len == samples)
            && self.design.len().is_multiple_of(samples)
            && self.design.len() <= MOST_TERMS * samples
            && self.groups.iter().all(|&group| (group as usize) < samples)
    }
}

/// A straight line through `count` points.
struct Line {
    /// The posterior chance that it is real.
    chance: f64,
    centre: (f64, f64),
    slope: f64,
    /// The variance of the predictor, and that about the line.
    spread: f64,
    noise: f64,
    count: f64,
}

impl Line {
    /// The predictive mean and variance at `x`.
    fn at(&self, x: f64) -> (f64, f64) {
        let distance = x - self.centre.0;
        (
            self.centre.1 + self.slope * distance,
            self.noise * (1.0 + (1.0 + distance * distance / self.spread) / self.count),
        )
    }
}

/// `guess`, counted only as far as chance and not the `limit` explains its gap: it knows nothing of that limit.
fn clear_of(limit: Option<Detection>, guess: Guess) -> Guess {
    let low = guess.mean - (guess.shared_variance + guess.own_variance).sqrt();
    let by_chance =
        limit.map_or(1.0, |limit| limit.random_loss / (1.0 - limit.probability(low)).max(limit.random_loss));
    Guess { weight: guess.weight * by_chance, ..guess }
}

/// An intercept, a 0/1 term for each group and batch, and the standardised covariates.
fn design_matrix(design: &Design) -> Vec<f64> {
    let mut terms = vec![vec![1.0; design.samples()]];
    let indicators = |factor: &Factor| {
        let term = |level| Vec::from_iter(factor.codes().iter().map(|&code| f64::from(code == level)));
        Vec::from_iter((0..factor.levels().len().min(MOST_TERMS)).map(term))
    };
    let standardised = design.covariates().iter().filter_map(|covariate| {
        let (centre, variance) =
            mean_variance(covariate.values.iter().copied()).filter(|moments| moments.1.is_normal())?;
        Some(vec![covariate.values.iter().map(|value| (value - centre) / variance.sqrt()).collect()])
    });
    for more in design.group().map(indicators).into_iter().chain(standardised).chain(design.batch().map(indicators)) {
        if terms.len() + more.len() <= MOST_TERMS {
            terms.extend(more);
        }
    }
    let samples = if terms.len() > 1 { design.samples() } else { 0 };
    (0..samples).flat_map(|sample| terms.iter().map(move |term| term[sample])).collect()
}
