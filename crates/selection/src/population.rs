//! How the rows of one side differ in the levels that they give, and what a selection would make of that.
//!
//! A row gives level v with a chance proportional to exp(α_v + θ₁ x_v + θ₂ x_v²), with θ normal over the rows.
//! Its *traits* are its means of x and x². Under the log-odds σ, the values of its cells add
//! z = −ln E[exp(−σ_v)] to the log-odds that they are rated, so z covaries with the traits.

use absentia_numeric::special::softmax;
use nalgebra::{Matrix2, Vector2};

/// Five-point Gauss-Hermite quadrature for a standard normal: each node with its weight.
const QUADRATURE: [(f64, f64); 5] = [
    (-2.856_970_013_872_806, 0.011_257_411_327_720_69),
    (-1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (0.0, 0.533_333_333_333_333_3),
    (1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (2.856_970_013_872_806, 0.011_257_411_327_720_69),
];
const ROUNDS: usize = 30;
/// The largest variance of θ in any direction.
const MAX_VARIANCE: f64 = 25.0;

/// A kind of row.
struct Node {
    weight: f64,
    shares: Vec<f64>,
    traits: Vector2<f64>,
}

pub(crate) struct Population {
    /// (x, x²) for each level.
    basis: Vec<Vector2<f64>>,
    nodes: Vec<Node>,
}

/// The mean of (x, x²), whose values are the `basis`, under these `shares` of the levels.
pub(crate) fn traits(basis: &[Vector2<f64>], shares: &[f64]) -> Vector2<f64> {
    shares.iter().zip(basis).map(|(&share, x)| x * share).sum()
}

/// The same once the shares are weighted by the `inverse_odds`, and the mean of those.
pub(crate) fn unrated_traits(basis: &[Vector2<f64>], shares: &[f64], inverse_odds: &[f64]) -> (Vector2<f64>, f64) {
    let (mut sum, mut total) = (Vector2::zeros(), 0.0);
    for ((share, weight), x) in shares.iter().zip(inverse_odds).zip(basis) {
        sum += x * (share * weight);
        total += share * weight;
    }
    (sum / total, total)
}

/// x xᵀ.
pub(crate) fn square(x: Vector2<f64>) -> Matrix2<f64> {
    x * x.transpose()
}

/// The density of a bivariate Student t, up to a constant. Its tails keep one odd figure from ruling all out.
pub(crate) fn density(x: Vector2<f64>, scale: Matrix2<f64>) -> f64 {
    const DEGREES: i32 = 30;
    let determinant = scale.determinant().max(1e-100);
    let distance = (scale.m22 * x.x * x.x - 2.0 * scale.m12 * x.x * x.y + scale.m11 * x.y * x.y) / determinant;
    (1.0 + distance.max(0.0) / f64::from(DEGREES)).powi(-DEGREES / 2 - 1) / determinant.sqrt()
}

/// `matrix` with each eigenvalue replaced by `map` of it.
pub(crate) fn map_eigenvalues(matrix: Matrix2<f64>, map: impl Fn(f64) -> f64) -> Matrix2<f64> {
    let (half, radius) = (0.5 * matrix.trace(), (0.5 * (matrix.m11 - matrix.m22)).hypot(matrix.m12));
    let (high, low) = (map(half + radius), map(half - radius));
    let turn = if radius > 0.0 { 0.5 * (high - low) / radius } else { 0.0 };
    Matrix2::identity() * (0.5 * (high + low) - turn * half) + matrix * turn
}

impl Population {
    /// The population with these mean `shares` of the levels, whose traits have the covariance `between`.
    pub fn matching(basis: &[Vector2<f64>], shares: &[f64], between: Matrix2<f64>) -> Self {
        let mut intercepts: Vec<f64> = shares.iter().map(|share| share.ln()).collect();
        let mut spread = Matrix2::zeros();
        let mut population = Self::new(basis, &intercepts, spread);
        for _ in 0..ROUNDS {
            // The traits move with θ by the covariance of (x, x²) within a row.
            let inverse = map_eigenvalues(population.within(), |variance| 1.0 / (variance + 1e-3));
            spread += inverse * (between - population.between()) * inverse * 0.6;
            spread = map_eigenvalues(spread, |variance| variance.clamp(0.0, MAX_VARIANCE));
            for (level, intercept) in intercepts.iter_mut().enumerate() {
                let found: f64 = population.nodes.iter().map(|node| node.weight * node.shares[level]).sum();
                *intercept += (shares[level] / found.max(1e-300)).ln();
            }
            population = Self::new(basis, &intercepts, spread);
        }
        population
    }

    fn new(basis: &[Vector2<f64>], intercepts: &[f64], spread: Matrix2<f64>) -> Self {
        let root = map_eigenvalues(spread, |variance| variance.max(0.0).sqrt());
        let node = |(first, second): ((f64, f64), (f64, f64))| {
            let theta = root * Vector2::new(first.0, second.0);
            let mut shares: Vec<f64> = intercepts.iter().zip(basis).map(|(alpha, x)| alpha + theta.dot(x)).collect();
            softmax(&mut shares);
            let traits = traits(basis, &shares);
            Node { weight: first.1 * second.1, shares, traits }
        };
        let pairs = QUADRATURE.into_iter().flat_map(|first| QUADRATURE.map(|second| (first, second)));
        Self { basis: basis.to_vec(), nodes: pairs.map(node).collect() }
    }

    fn mean(&self) -> Vector2<f64> {
        self.nodes.iter().map(|node| node.traits * node.weight).sum()
    }

    /// The covariance of the traits.
    pub fn between(&self) -> Matrix2<f64> {
        let mean = self.mean();
        self.nodes.iter().map(|node| square(node.traits - mean) * node.weight).sum()
    }

    fn within(&self) -> Matrix2<f64> {
        let of = |node: &Node| {
            let squares = node.shares.iter().zip(&self.basis).map(|(&share, x)| square(*x) * share);
            (squares.sum::<Matrix2<f64>>() - square(node.traits)) * node.weight
        };
        self.nodes.iter().map(of).sum()
    }

    /// What the `inverse_odds` exp(−σ) imply.
    pub fn under(&self, inverse_odds: &[f64]) -> Implied {
        let (mean, mut mean_z) = (self.mean(), 0.0);
        let [mut linear, mut quadratic, mut shift] = [Vector2::zeros(); 3];
        for node in &self.nodes {
            let (unrated, total) = unrated_traits(&self.basis, &node.shares, inverse_odds);
            let (z, traits) = (-total.ln(), (node.traits - mean) * node.weight);
            mean_z += z * node.weight;
            linear += traits * z;
            quadratic += traits * (0.5 * z * z);
            shift += (unrated - node.traits) * node.weight;
        }
        Implied { linear, quadratic: quadratic - linear * mean_z, shift }
    }
}

/// What a selection implies for the traits.
pub(crate) struct Implied {
    /// Their covariance with z, and with half the square of its departure from the mean.
    pub linear: Vector2<f64>,
    pub quadratic: Vector2<f64>,
    /// How far those of a row's unrated cells lie from those of its rated ones.
    pub shift: Vector2<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weak_selection_covaries_as_the_traits_do() {
        let basis = [-1.0, -0.5, 0.0, 0.5, 1.0].map(|x| Vector2::new(x, x * x));
        let between = Matrix2::new(0.08, 0.01, 0.01, 0.02);
        let population = Population::matching(&basis, &[0.1, 0.15, 0.3, 0.3, 0.15], between);
        assert!((population.between() - between).amax() < 1e-3);
        // To first order z is a row's mean of σ, which is linear in its traits.
        let curve = Vector2::new(0.01, -0.02);
        let covariance = population.under(&basis.map(|x| (-curve.dot(&x)).exp())).linear;
        assert!((covariance - between * curve).amax() < 2e-5, "{covariance}");
    }
}
