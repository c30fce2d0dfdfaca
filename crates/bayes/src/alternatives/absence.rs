//! A feature that is absent from some samples lies below everything that was measured.

use super::{Guess, gaps};
use absentia_matrix::gaps::{GapModel, absent_share};
use absentia_matrix::{Design, Factor, Matrix};
use absentia_numeric::special::{logistic, logit};
use absentia_numeric::stats::{mean_variance, quantile};
use serde::{Deserialize, Serialize};

/// A chance below this does not reach into a 95% interval, and is left out.
const NEGLIGIBLE: f64 = 0.025;
/// Without a design, the chance that a feature with unexplained gaps is absent, and not just hard to
/// measure. The table cannot tell, and this is enough for a 95% interval to reach below the limit.
const LOW_SHARE: f64 = 0.3;
/// Under a limit, no vague estimate lies more than this many times as deep as an absent feature.
const DEEPEST: f64 = 6.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Absence {
    pub gaps: GapModel,
    /// The samples of each group of the design.
    groups: Vec<Vec<usize>>,
    /// The shares of the features that are absent from a group, and from any other set of samples.
    group_share: f64,
    anywhere_share: f64,
    /// The chance that gaps which nothing explains, and which follow no group, are low values.
    low_share: f64,
    /// The lowest hundredth of the observed values lies below this.
    floor: f64,
    /// How far below that an absent feature is expected, which is also the standard deviation.
    depth: f64,
}

impl Absence {
    /// `table` has its lost batches marked.
    pub fn new(table: &Matrix, gaps: GapModel, design: Option<&Design>) -> Self {
        let rows = table.iter_rows().step_by(table.values().len().div_ceil(20_000).min(table.rows().div_ceil(200)));
        let values = rows.clone().flatten().copied();
        let variance = mean_variance(values.clone()).map_or(0.0, |moments| moments.1);
        let between = mean_variance(rows.filter_map(|row| Some(mean_variance(row.iter().copied())?.0)));
        let groups = design.and_then(Design::group).map_or_else(Vec::new, Factor::members);
        Self {
            group_share: absent_share(table, |row| Some(gaps.absence_from_groups(row, &groups)?.1)),
            anywhere_share: absent_share(table, |row| gaps.absence_anywhere(row)),
            // Features that are absent have levels, as intensities do and ratios do not.
            low_share: LOW_SHARE * between.map_or(0.0, |between| (between.1 / variance.max(1e-300)).min(1.0)),
            floor: quantile(values, 0.01).unwrap_or(0.0),
            depth: 0.5 * variance.sqrt(),
            gaps,
            groups,
        }
    }

    /// The guesses for the gaps of `row` whose estimates, the `means`, are not low already.
    pub fn guess(&self, row: &[f64], means: &[f64], errors: &[f64]) -> Vec<Guess> {
        let by_group = self.gaps.absence_from_groups(row, &self.groups);
        let by_group = by_group.map(|(samples, evidence)| (samples, logistic(evidence + logit(self.group_share))));
        // Even odds count for nothing: in any table, the row with most gaps has a few too many by chance.
        let posterior =
            self.gaps.absence_anywhere(row).map_or(0.0, |evidence| logistic(evidence + logit(self.anywhere_share)));
        let anywhere = self.low_share * (2.0 * posterior - 1.0).max(0.0).powi(2);
        let (samples, chance) =
            by_group.filter(|own| own.1 > anywhere).unwrap_or_else(|| (gaps(row).collect(), anywhere));
        if chance <= NEGLIGIBLE {
            return Vec::new();
        }
        // A gap that is known better than the others has observed samples like it, and was more likely lost
        // by chance. Its estimate moves less, while its interval still reaches as far.
        let usual = quantile(samples.iter().map(|&sample| errors[sample]), 0.75).filter(|_| chance == anywhere);
        let guess = |sample: usize| {
            let unknown = usual.map_or(1.0, |usual| (1.15 * errors[sample] / usual).min(1.0).powi(6));
            let held_back = (1.0 - unknown) * (means[sample] - self.floor + self.depth);
            Guess {
                sample,
                weight: (chance - NEGLIGIBLE) / (1.0 - NEGLIGIBLE),
                mean: self.floor - self.depth + held_back,
                shared_variance: 0.75 * self.depth.powi(2) + 1.5 * held_back.powi(2),
                own_variance: 0.25 * self.depth.powi(2),
                set: 0,
            }
        };
        let too_high = |&sample: &usize| !Matrix::is_unmeasured(row[sample]) && means[sample] > self.floor;
        samples.into_iter().filter(too_high).map(guess).collect()
    }

    /// Guesses in place of those vague `means` of `row` that lie absurdly far below anything measured. A normal
    /// tail puts them there when a feature is bright in a few samples and unseen in very many.
    pub fn hold_up(&self, row: &[f64], means: &[f64], errors: &[f64]) -> Vec<Guess> {
        let (lowest, variance) = (row.iter().copied().fold(self.floor, f64::min), (2.0 * self.depth).powi(2));
        let mean = lowest - DEEPEST * self.depth;
        let guess =
            |sample| Guess { sample, weight: 1.0, mean, shared_variance: variance, own_variance: variance, set: 0 };
        gaps(row).filter(|&sample| means[sample] < mean && errors[sample] > 2.0 * self.depth).map(guess).collect()
    }

    pub fn is_valid(&self, samples: usize) -> bool {
        self.gaps.is_valid(samples)
            && self.groups.iter().flatten().all(|&sample| sample < samples)
            && [self.group_share, self.anywhere_share, self.low_share].iter().all(|share| (0.0..=1.0).contains(share))
    }
}
