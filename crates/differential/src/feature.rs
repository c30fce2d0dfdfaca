//! The tests of one feature.

use crate::absence::{Absence, Range};
use crate::detection::Detection;
use crate::distributions::{f_tail, t_critical};
use crate::linear::{LinearFit, Residual};
use crate::model_matrix::ModelMatrix;
use crate::selection::refine;
use crate::settings::Pair;
use crate::{Estimate, Matrix, Outcome, Untested};
use absentia_numeric::cholesky;
use absentia_numeric::kernels::dot;

/// What the tests of all features share.
pub(crate) struct Shared {
    pub detection: Detection,
    pub range: Range,
    prior_df: f64,
    /// The 97.5% point of the moderated t, by a feature's own degrees of freedom.
    critical: Vec<f64>,
}

impl Shared {
    pub fn new(detection: Detection, table: &Matrix, prior_df: f64) -> Self {
        let critical = (0..table.columns()).map(|df| t_critical(prior_df + df as f64)).collect();
        Self { detection, range: Range::of(table), prior_df, critical }
    }
}

/// One feature, fitted.
pub(crate) struct Feature<'a, 'x> {
    shared: &'a Shared,
    fit: &'a mut LinearFit<'x>,
    row: &'a [f64],
    /// The row with each group that has no value as unmeasured.
    present: Vec<f64>,
    /// The number of values in each group.
    counts: Vec<usize>,
    residual: Residual,
    /// The moderated variance.
    variance: f64,
}

/// The number of values of `row` in each group.
pub(crate) fn counts(x: &ModelMatrix, row: &[f64]) -> Vec<usize> {
    let mut counts = vec![0; x.groups];
    row.iter().zip(&x.group).for_each(|(value, &group)| counts[group] += usize::from(!value.is_nan()));
    counts
}

impl<'a, 'x> Feature<'a, 'x> {
    pub fn fit(
        shared: &'a Shared,
        fit: &'a mut LinearFit<'x>,
        row: &'a [f64],
        residual: Residual,
        variance: f64,
    ) -> Self {
        fit.solve_values(row, residual.level);
        let x = fit.x;
        let counts = counts(x, row);
        let cell = |(&value, &group): (&f64, &usize)| if counts[group] > 0 { value } else { Matrix::UNMEASURED };
        let mut present: Vec<f64> = row.iter().zip(&x.group).map(cell).collect();
        // A coefficient that the values leave open would run off to explain the gaps.
        let determined = fit.rank() + counts.iter().filter(|&&count| count == 0).count() == x.fixed;
        if determined && present.iter().copied().any(Matrix::is_gap) {
            if (0..row.len()).any(|sample| !fit.has_batch_of(sample)) {
                shared.detection.model.mark_lost(&mut present);
            }
            refine(fit, &shared.detection, &present, residual.level, variance);
        }
        Self { shared, fit, row, present, counts, residual, variance }
    }

    pub fn outcome(&mut self, pair: Pair) -> Outcome {
        let (observed_a, observed_b) = (self.counts[pair.a], self.counts[pair.b]);
        let absent = |pair: Pair, sign: f64| {
            let absence = self.absence(pair).ok_or(Untested::LostBatch)?;
            Ok(absence.estimate(sign, self.residual.level, self.variance, self.shared.range))
        };
        let estimate = match (observed_a, observed_b) {
            (0, 0) => Err(Untested::NeverObserved),
            (0, 1) | (1, 0) => Err(Untested::ObservedOnce),
            (_, 0) => absent(pair, 1.0),
            (0, _) => absent(Pair { b: pair.a, a: pair.b }, -1.0),
            _ => self.moderated_t(pair),
        };
        Outcome { observed_a, observed_b, estimate }
    }

    fn absence(&self, pair: Pair) -> Option<Absence<'a>> {
        Absence::new(&self.shared.detection, self.fit, self.row, &self.present, pair)
    }

    fn df(&self) -> f64 {
        self.shared.prior_df + self.residual.df as f64
    }

    fn moderated_t(&mut self, pair: Pair) -> Result<Estimate, Untested> {
        let contrast = ModelMatrix::contrast(pair);
        let se = (self.variance * self.fit.variance(contrast.clone()).ok_or(Untested::Confounded)?).sqrt();
        let (effect, reach) = (self.fit.sum(contrast), se * self.shared.critical[self.residual.df]);
        let p = f_tail((effect / se).powi(2), 1.0, self.df());
        Ok(Estimate { effect, se, low: effect - reach, high: effect + reach, p, q: 1.0, absent: false })
    }

    /// The p-value of the least likely absence from a group, against the best observed group.
    pub fn absence_p(&self) -> Option<f64> {
        let a = self.best_group().filter(|&a| self.counts[a] > 1)?;
        let absent = (0..self.counts.len()).filter(|&group| self.counts[group] == 0);
        absent.filter_map(|b| Some(self.absence(Pair { b, a })?.p())).reduce(f64::min)
    }

    fn best_group(&self) -> Option<usize> {
        (0..self.counts.len()).max_by_key(|&group| self.counts[group])
    }

    /// The p-value of any difference: a moderated F among the groups with values, and Bonferroni's bound
    /// between that and the absences.
    pub fn any_difference_p(&mut self) -> Option<f64> {
        let among_values =
            self.best_group().and_then(|a| Differences::new(self.fit, a)).map(|own| own.p(self.variance, self.df()));
        let Some(absence) = self.absence_p() else { return among_values };
        Some((among_values.unwrap_or(1.0).min(absence) * self.counts.len() as f64).min(1.0))
    }
}

/// The differences from one group of all the groups that can be compared with it.
pub(crate) struct Differences {
    /// Their sum of squares.
    squares: f64,
    count: usize,
}

impl Differences {
    pub fn new(fit: &mut LinearFit<'_>, a: usize) -> Option<Self> {
        let (mut effects, mut whitened) = (Vec::new(), Vec::new());
        for contrast in (0..fit.x.groups).filter(|&b| b != a).map(|b| ModelMatrix::contrast(Pair { b, a })) {
            if fit.variance(contrast.clone()).is_some() {
                effects.push(fit.sum(contrast.clone()));
                whitened.push(fit.whitened(contrast).to_vec());
            }
        }
        let mut covariance: Vec<f64> = whitened.iter().flat_map(|a| whitened.iter().map(|b| dot(a, b))).collect();
        (!effects.is_empty() && cholesky::factor(&mut covariance, effects.len())).then(|| {
            cholesky::solve_lower(&covariance, &mut effects);
            Self { squares: dot(&effects, &effects), count: effects.len() }
        })
    }

    /// The p-value of the moderated F.
    pub fn p(&self, variance: f64, df: f64) -> f64 {
        f_tail(self.squares / (self.count as f64 * variance), self.count as f64, df)
    }
}
