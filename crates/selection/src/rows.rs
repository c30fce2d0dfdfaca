//! Sums over the ratings of each user, or of each item.

use crate::frame::{Count, Frame};
use crate::population::square;
use nalgebra::{Matrix2, Vector2};

/// A cell gets half its weight at this chance of being rated.
const LIKELY: f64 = 0.05;

/// Sums over the ratings of one row. A residual is (x, x²) less the column's effects.
#[derive(Clone, Default)]
pub(crate) struct Row {
    pub count: Count,
    /// Σ (1 − π).
    pub information: f64,
    /// A likely cell says little of the selection, and gets a low weight c. These are Σ c and Σ c².
    pub weights: [f64; 2],
    /// Σ c e and Σ c² e eᵀ, over the residuals e.
    pub residuals: Vector2<f64>,
    pub squares: Matrix2<f64>,
    /// Σ c (π − the column's mean π).
    pub chances: f64,
}

impl Row {
    /// The rows that have ratings. `columns` has each rating's column effects on x and on x².
    pub fn all(frame: &Frame, side: usize, basis: &[Vector2<f64>], columns: [&[f32]; 2], chances: &[f32]) -> Vec<Self> {
        let mut departures = chances.to_vec();
        frame.centre(1 - side, &mut departures);
        let mut rows: Vec<Self> = frame.counts[side].iter().map(|&count| Self { count, ..Self::default() }).collect();
        for (at, &row) in frame.rows(side).iter().enumerate() {
            let (row, chance) = (&mut rows[row as usize], f64::from(chances[at]));
            let residual = basis[usize::from(frame.levels[at])] - Vector2::from(columns.map(|all| f64::from(all[at])));
            let weight = LIKELY / (LIKELY + chance);
            row.information += 1.0 - chance;
            row.weights = [row.weights[0] + weight, row.weights[1] + weight * weight];
            row.residuals += residual * weight;
            row.squares += square(residual * weight);
            row.chances += weight * f64::from(departures[at]);
        }
        rows.retain(|row| row.count.rated > 0.0);
        rows
    }
}
