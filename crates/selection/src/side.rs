//! What the users, or the items, say of the selection.
//!
//! If high values are rated more often, generous users and well-liked items end up with more ratings. The
//! statistic is β, the covariance over rows of their traits T with z, the log-odds that their cells are rated.
//! It is measured through an [`Instrument`].

use crate::effects::Effects;
use crate::frame::Count;
use crate::instrument::Instrument;
use crate::population::{Implied, Population, density, map_eigenvalues, square};
use crate::rows::Row;
use absentia_numeric::stats::{median, quantile};
use nalgebra::{Matrix2, Vector2};

/// Fewer rows than this with two ratings or more say nothing.
const FEWEST_ROWS: usize = 8;
/// The relative error of the approximations in what a selection predicts.
const MODEL_ERROR: f64 = 0.15;
/// People rate a likely cell whatever they think of it, so busy rows look harsh. This is the strength of that
/// effect, with its error: 1 if chances level off as the logistic function does, and 0 if they do not level off.
const SATURATION: (f64, f64) = (0.75, 0.25);
/// To keep that effect small, a row gets half its weight at so many times the median share of rated cells, or at this
/// share if that is more.
const BUSY: (f64, f64) = (2.5, 0.03);

/// A normal prior on the correlation between a row's generosity and its activity or popularity.
#[derive(Clone, Copy)]
pub(crate) struct Confounding {
    pub mean: f64,
    pub sd: f64,
}

/// The covariance of the traits is as precise as that of so many normal draws with this covariance.
type Draws = (f64, Matrix2<f64>);

pub(crate) struct RowEvidence {
    /// β and its sampling covariance.
    covariance: Vector2<f64>,
    noise: Matrix2<f64>,
    /// The covariance with z of the chance π of a row's rated cells, less the part that the traits explain.
    saturation: f64,
    population: Population,
    /// How h bends in z, which adds a second-order term to β.
    curvature: f64,
    /// The covariance of β if the rows' own activity had a correlation of one with their traits.
    confounding: Matrix2<f64>,
    draws: Draws,
    /// The probability that rows were free to have any number of ratings, and had no quota.
    pub free: f64,
}

impl RowEvidence {
    /// `shares` are the rows' mean shares of the levels, and `variance` is that of their log-odds.
    pub fn new(
        rows: &[Row],
        effects: &Effects,
        (basis, shares): (&[Vector2<f64>], &[f64]),
        variance: f64,
        free: f64,
    ) -> Option<Self> {
        let (between, within, draws) = covariances(rows, effects)?;
        let population = Population::matching(basis, shares, between);
        let between = population.between();

        let busy = (BUSY.0 * median(rows.iter().map(|row| row.count.rate()))?).max(BUSY.1);
        let weight = |count: Count| effects.precision(count.rated) / (1.0 + (count.rate() / busy).powi(2));
        // One bot must not outweigh the other rows.
        let limit = |p| quantile(rows.iter().map(|row| row.count.log_odds()), p);
        let (low, high) = (limit(0.002)?, limit(0.998)?);
        let h = Instrument::new(rows, |count| count.log_odds().clamp(low, high), weight)?;
        let (mut covariance, mut noise, mut saturation) = (Vector2::zeros(), Matrix2::zeros(), 0.0);
        for (row, h) in rows.iter().zip(h.values.iter().map(|value| value / h.slope)) {
            covariance += row.residuals * (h / row.weights[0]);
            saturation += row.chances * h / row.weights[0];
            noise += (between + within * (row.weights[1] / row.weights[0].powi(2))) * (h * h);
        }
        // With two values in use, x² is constant or follows x.
        noise += Matrix2::identity() * (1e-4 * noise.trace() + 1e-12);

        // The population describes the rows as `pair_weight` weighs them, and that weight rises with z too.
        let sum = |term: &dyn Fn(&Row) -> f64| rows.iter().map(term).sum::<f64>();
        let weight = |rated: f64| pair_weight(effects, rated);
        let rise = sum(&|row| row.information * (weight(row.count.rated) - weight(row.count.rated - 1.0)));
        let curvature = (h.curvature - 2.0 * rise / sum(&|row| weight(row.count.rated))).clamp(-2.0, 2.0);

        let explained = covariance.x.powi(2) / (between.m11 + 1e-9);
        let variance = variance.max(explained);
        let unexplained = (1.0 - explained / variance).max(0.1);
        Some(Self {
            covariance,
            noise,
            saturation: saturation * unexplained,
            population,
            confounding: between * variance,
            curvature,
            draws,
            free,
        })
    }

    /// How many standard errors the link between generosity and the number of ratings is above zero.
    pub fn z_score(&self) -> f64 {
        self.free * self.covariance.x / self.noise.m11.sqrt()
    }

    /// The likelihood of β under each of the `priors` on confounding, if levels have these `inverse_odds`,
    /// which are close to those of the `curve` (t, c).
    pub fn likelihoods<const N: usize>(
        &self,
        inverse_odds: &[f64],
        curve: Vector2<f64>,
        priors: [Confounding; N],
    ) -> [f64; N] {
        let Implied { linear, quadratic, shift } = self.population.under(inverse_odds);
        let (direct, saturated) = (linear + quadratic * self.curvature, shift * self.saturation);
        let predicted = direct + saturated * SATURATION.0;
        let (count, draw) = self.draws;
        let error = (draw * curve.dot(&(draw * curve)) + square(draw * curve)) / count
            + square(direct * MODEL_ERROR)
            + self.population.between() * (direct.dot(&curve).abs() * MODEL_ERROR.powi(2))
            + square(quadratic * 0.5)
            + square(saturated * SATURATION.1);
        let along = self.confounding.column(0) / self.confounding.m11.sqrt().max(1e-9);
        let under = |prior: Confounding, predicted: Vector2<f64>, error: Matrix2<f64>| {
            density(
                self.covariance - along * prior.mean - predicted,
                self.noise + self.confounding * prior.sd.powi(2) + error,
            )
        };
        // Under a quota, β says nothing of the selection or of confounding.
        let bound = priors.iter().map(|&prior| under(prior, Vector2::zeros(), Matrix2::zeros())).fold(0.0, f64::max);
        priors.map(|prior| self.free * under(prior, predicted, error) + (1.0 - self.free) * bound)
    }
}

/// The precision of the mean product of two different ratings, in a row with so many.
fn pair_weight(effects: &Effects, rated: f64) -> f64 {
    effects.precision((rated * (rated - 1.0)).abs().sqrt()).powi(2)
}

/// The covariances of the residuals between and within rows, and the precision of the first. It comes from
/// products of two different ratings of a row, which share nothing but its traits.
fn covariances(rows: &[Row], effects: &Effects) -> Option<(Matrix2<f64>, Matrix2<f64>, Draws)> {
    let long = || rows.iter().filter(|row| row.count.rated > 1.0);
    long().nth(FEWEST_ROWS - 1)?;
    let weight = |row: &Row| pair_weight(effects, row.count.rated);
    let total: f64 = long().map(weight).sum();
    let (mut mean, mut products, mut noise, mut concentration) = (Vector2::zeros(), Matrix2::zeros(), 0.0, 0.0);
    let mut squares = Matrix2::zeros();
    for row in long() {
        let (share, [sum, sum_of_squares]) = (weight(row) / total, row.weights);
        let pairs = sum * sum - sum_of_squares;
        mean += row.residuals * (share / sum);
        products += (square(row.residuals) - row.squares) * (share / pairs);
        squares += row.squares * (share / sum_of_squares);
        noise += share * sum_of_squares / (sum * pairs.sqrt());
        concentration += share * share;
    }
    let [between, within] = [products - square(mean), squares - products]
        .map(|matrix| map_eigenvalues(matrix, |variance| variance.max(0.0)));
    Some((between, within, (1.0 / concentration, between + within * noise)))
}
