//! Principal components of the samples.

use crate::Matrix;
use crate::best_observed::best_observed;
use absentia_numeric::gemm::{View, gemm};
use absentia_numeric::kernels::{axpy, dot};
use absentia_numeric::random::uniform_at;
use absentia_numeric::stats::mean;

const STEPS: usize = 30;

/// One principal component of the samples.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Component {
    /// Each sample's place along it.
    pub scores: Vec<f64>,
    /// Its share of the variance.
    pub share: f64,
}

/// The leading components of the samples of `table`, from its best observed features. Each feature is
/// centred, and its gaps count as its mean.
pub fn principal_components(table: &Matrix, count: usize) -> Vec<Component> {
    let centred = |row: &[f64]| {
        let level = mean(row.iter().copied()).unwrap_or(0.0);
        Vec::from_iter(row.iter().map(|value| if value.is_nan() { 0.0 } else { value - level }))
    };
    let cells: Vec<f64> = best_observed(table).into_iter().flat_map(centred).collect();
    let total = dot(&cells, &cells).max(f64::MIN_POSITIVE);
    let component = |(squares, vector): (f64, Vec<f64>)| Component {
        scores: vector.iter().map(|entry| entry * squares.sqrt()).collect(),
        share: squares / total,
    };
    leading(&cells, table.columns(), count).into_iter().map(component).collect()
}

/// The leading eigenvalues and eigenvectors of ZᵀZ, for Z with these `cells`, by orthogonal iteration.
pub(crate) fn leading(cells: &[f64], columns: usize, count: usize) -> Vec<(f64, Vec<f64>)> {
    let rows = cells.len() / columns;
    let z = View::new(cells, rows, columns);
    // With few columns, ZᵀZ is cheaper to form once than to apply in two parts at every step.
    let product = (columns < 2 * count * STEPS).then(|| {
        let mut product = vec![0.0; columns * columns];
        gemm(1.0, z.t(), z, 0.0, &mut product);
        product
    });
    let mut vectors: Vec<f64> = (0..count * columns).map(|at| uniform_at(0, at as u64) - 0.5).collect();
    let (mut values, mut scores) = (vec![0.0; count], vec![0.0; count * rows]);
    for _ in 0..STEPS {
        let before = vectors.clone();
        let before = View::new(&before, count, columns);
        if let Some(product) = &product {
            gemm(1.0, before, View::new(product, columns, columns), 0.0, &mut vectors);
        } else {
            gemm(1.0, before, z.t(), 0.0, &mut scores);
            gemm(1.0, View::new(&scores, count, rows), z, 0.0, &mut vectors);
        }
        for (at, value) in values.iter_mut().enumerate() {
            let (earlier, later) = vectors.split_at_mut(at * columns);
            let vector = &mut later[..columns];
            earlier.chunks_exact(columns).for_each(|other| axpy(-dot(other, vector), other, vector));
            *value = dot(vector, vector).sqrt();
            vector.iter_mut().for_each(|entry| *entry /= value.max(f64::MIN_POSITIVE));
        }
    }
    values.into_iter().zip(vectors.chunks_exact(columns).map(Vec::from)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_axes_of_a_hand_made_table() {
        let table = Matrix::new(2, 4, vec![13.0, 13.0, 7.0, 7.0, 1.0, -1.0, 1.0, -1.0]).unwrap();
        let found = principal_components(&table, 2);
        assert!((found[0].share - 0.9).abs() < 1e-9 && (found[1].share - 0.1).abs() < 1e-9);
        assert!(
            (found[0].scores[0].abs() - 3.0).abs() < 1e-9 && (found[0].scores[0] + found[0].scores[3]).abs() < 1e-9
        );
    }
}
