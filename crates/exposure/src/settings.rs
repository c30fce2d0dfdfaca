//! What a caller may choose.

/// How to fit [`Exposure`](crate::Exposure).
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ExposureSettings {
    /// The most factors of the model of the ratings, up to 256; 23 when `None`. Those that explain nothing are
    /// dropped. For clicks, the factors of the ranker; up to 64 when `None`.
    pub rank: Option<usize>,
    /// The most sweeps of each factorisation of the ratings, and the most passes of the ranker over its examples.
    /// The explicit factors may take as many again once the held-out ratings have joined them.
    pub max_iter: Option<usize>,
    /// A part has converged when an iteration changes its objective by less than this share.
    pub tol: Option<f64>,
    /// Seeds the starting points and the choice of held-out ratings.
    pub seed: u64,
}

absentia_numeric::setters!(ExposureSettings {
    rank: Option<usize>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
});
