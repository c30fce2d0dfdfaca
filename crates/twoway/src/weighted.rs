//! Weighted low-rank approximation (Srebro and Jaakkola, ICML 2003), the paper's equation 1.

use crate::lanes::Lanes;
use crate::lines::Lines;
use crate::objective::{Data, Objective};
use crate::settings::{check_rank, stopping};
use crate::start::{ROUGH, sides};
use crate::svd::Svd;
use crate::tiles::{Margins, Tiles};
use crate::{Control, Error, Trace, descent};
use absentia_numeric::settings::require;
use nalgebra::DMatrix;

/// The least penalty on the scaled problem. It settles the factors of a line that has no weight.
const LEAST_PENALTY: f64 = 1e-12;

/// Settings for [`WeightedLowRank::fit`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct WeightedSettings {
    /// Adds this much times ‖U‖² + ‖V‖² to the objective; none by default.
    pub penalty: f64,
    /// The most iterations; 1,000 by default.
    pub max_iter: Option<usize>,
    /// The fit ends when an iteration lowers the objective by less than this share; 10⁻⁸ by default.
    /// Zero runs exactly `max_iter` iterations.
    pub tol: Option<f64>,
    /// Seeds the start.
    pub seed: u64,
}

absentia_numeric::setters!(WeightedSettings { penalty: f64, max_iter: Option<usize>, tol: Option<f64>, seed: u64 });

absentia_numeric::validated! {
    /// The U and V that minimise Σ wᵢⱼ (Yᵢⱼ − (U Vᵀ)ᵢⱼ)², for any weights.
    ///
    /// ```
    /// use absentia_twoway::nalgebra::DMatrix;
    /// use absentia_twoway::{Control, WeightedLowRank, WeightedSettings};
    ///
    /// let values = DMatrix::from_row_slice(3, 2, &[1.0, 2.0, 2.0, 4.0, 3.0, 99.0]);
    /// let weights = DMatrix::from_row_slice(3, 2, &[1.0, 1.0, 0.5, 2.0, 1.0, 0.0]);
    /// let settings = WeightedSettings::default();
    /// let fit = WeightedLowRank::fit(&values, &weights, 1, &settings, &Control::default())?;
    /// assert!((fit.reconstruction()[(2, 1)] - 6.0).abs() < 1e-4);
    /// # Ok::<(), absentia_twoway::Error>(())
    /// ```
    #[derive(Debug, Clone, PartialEq)]
    pub struct WeightedLowRank {
        row_factors: DMatrix<f64>,
        column_factors: DMatrix<f64>,
        trace: Trace,
    }
}

impl WeightedLowRank {
    /// Approximates `values` at this `rank`. A cell that is NaN, or has a weight of zero, is ignored.
    pub fn fit(
        values: &DMatrix<f64>,
        weights: &DMatrix<f64>,
        rank: usize,
        settings: &WeightedSettings,
        control: &Control,
    ) -> Result<Self, Error> {
        let budget = stopping(settings.max_iter, settings.tol, 1e-8)?;
        require((0.0..f64::INFINITY).contains(&settings.penalty), "penalty", "finite, and 0 or more")?;
        if weights.shape() != values.shape() {
            return Err(Error::Weights("have the shape of the values"));
        }
        if !weights.iter().all(|weight| (0.0..=1e100).contains(weight)) {
            return Err(Error::Weights("lie between 0 and 1e100"));
        }
        let values = values.zip_map(weights, |y, w| if w > 0.0 { y } else { f64::NAN });
        let cells = Tiles::new(&(&values).try_into()?);
        check_rank(Some(rank), values.nrows(), values.ncols())?;
        let weights = Tiles::new(&weights.try_into()?);
        let observed = cells.margins(|_, _, _, _| 1.0).total();
        if observed == 0.0 {
            return Err(absentia_matrix::Error::Empty.into());
        }

        // The problem is solved at a mean weight of 1 and a weighted mean square of 1.
        let mean = |weights: &Tiles, term: fn(f64, f64) -> f64| {
            let term = |tile, line: usize, lane: usize, y| term(weights.tile(tile)[line][lane], y);
            cells.margins(term).total() / observed
        };
        let unit = mean(&weights, |weight, _| weight);
        let weights = weights.map(|_, _, weights| Lanes::from_fn(|lane| weights[lane] / unit));
        let scale = mean(&weights, |weight, y| weight * y * y).sqrt();
        let scale = if scale > 1e-150 { scale } else { 1.0 };
        let kept = mean(&weights, |weight, _| weight.min(1.0)) * observed / values.len() as f64;
        let cells = cells.map(|_, _, cells| Lanes::from_fn(|lane| cells[lane] / scale));

        // The start shrinks the cells of less than average weight toward zero.
        let shrunk = cells.map(|tile, line, cells| {
            let weights = &weights.tile(tile)[line];
            Lanes::from_fn(|lane| match cells[lane] {
                value if value.is_nan() => 0.0,
                value => value * weights[lane].min(1.0) / kept,
            })
        });
        let svd = Svd::new(&shrunk, rank, ROUGH, settings.seed, control)?;
        let precision = (settings.penalty / unit / scale).clamp(LEAST_PENALTY, 1e100);
        let even = Margins::constant(&cells, 1.0);
        let (long, short) = sides(&cells, &svd, &even, None, precision);
        let data = Data { cells: &cells, weights: Some(&weights), observed };
        let mut objective = Objective::new(data, long, short);
        let mut trace = descent::minimise(&mut objective, budget, control)?;

        for cost in &mut trace.objective {
            *cost = (*cost * 2.0 * observed * unit * scale * scale).min(f64::MAX);
        }
        let (rows, columns) = cells.orient((objective.long, objective.short));
        Ok(Self {
            row_factors: Lines::new(&rows).matrix(rank, scale.sqrt()),
            column_factors: Lines::new(&columns).matrix(rank, scale.sqrt()),
            trace,
        })
    }

    /// U, with a row for each row of the table.
    pub fn row_factors(&self) -> &DMatrix<f64> {
        &self.row_factors
    }

    /// V, with a row for each column of the table.
    pub fn column_factors(&self) -> &DMatrix<f64> {
        &self.column_factors
    }

    /// U Vᵀ.
    pub fn reconstruction(&self) -> DMatrix<f64> {
        &self.row_factors * self.column_factors.transpose()
    }

    /// The weighted sum of squares, with the penalty, after each iteration.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    fn validate(&self) -> Result<(), Error> {
        let (rows, columns) = (&self.row_factors, &self.column_factors);
        let valid = rows.ncols() == columns.ncols()
            && !(rows.is_empty() || columns.is_empty())
            && rows.iter().chain(columns).all(|factor| factor.is_finite());
        valid.then_some(()).ok_or(Error::Damaged)
    }
}
