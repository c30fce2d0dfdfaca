//! The passes over a normalised table: least squares, the account of the gaps, and the tests.

use crate::detection::Detection;
use crate::feature::{Differences, Feature, Shared, counts};
use crate::linear::{LinearFit, Residual};
use crate::model_matrix::ModelMatrix;
use crate::moderation::{Moderated, moderate};
use crate::settings::Pair;
use crate::{Control, Error, FEWEST_FEATURES, Factor, Matrix, Outcome, Untested};
use absentia_numeric::parallel;
use absentia_numeric::stats::mean;

/// Features with a p-value below this are left out when the account of the gaps is fitted. Otherwise many
/// changes in one direction would pass for a difference between the samples' detection rates.
const SUSPECT: f64 = 0.01;
/// Features whose values give a p-value below this show how the gaps respond to a change.
const CLEAR: f64 = 0.001;
/// The first fit of the gaps, which only screens the absences, uses at most this many features.
const SCREENING_ROWS: usize = 300;

/// One feature's tests, before false discovery rates.
pub(crate) struct Tests {
    pub outcomes: Vec<Outcome>,
    pub any_difference: Option<f64>,
}

fn without_replicates(x: &ModelMatrix, row: &[f64], pairs: &[Pair]) -> Tests {
    let (counts, estimate) = (counts(x, row), Err(Untested::NoReplicates));
    let outcome = |pair: &Pair| Outcome { observed_a: counts[pair.a], observed_b: counts[pair.b], estimate };
    Tests { outcomes: pairs.iter().map(outcome).collect(), any_difference: None }
}

/// What a feature's values alone say about the groups.
struct Screen {
    differences: Option<Differences>,
    /// Each group's difference from the first, if the values determine them all.
    effects: Option<Vec<f64>>,
}

impl Screen {
    fn new(fit: &mut LinearFit<'_>) -> Self {
        let effects = (0..fit.x.groups).map(|b| fit.sum(ModelMatrix::contrast(Pair { b, a: 0 })));
        Self { effects: (fit.rank() == fit.x.fixed).then(|| effects.collect()), differences: Differences::new(fit, 0) }
    }

    /// Each cell's departure from the mean of the observed ones, as far as its group explains it.
    fn departures(&self, x: &ModelMatrix, row: &[f64]) -> Option<Vec<f64>> {
        let effects = self.effects.as_ref()?;
        let level =
            mean(row.iter().zip(&x.group).filter(|(value, _)| !value.is_nan()).map(|(_, &group)| effects[group]))?;
        Some(x.group.iter().map(|&group| effects[group] - level).collect())
    }
}

/// A normalised table with its model.
pub(crate) struct Study<'a> {
    pub table: &'a Matrix,
    pub batches: Option<&'a Factor>,
    pub x: &'a ModelMatrix,
    pub control: &'a Control,
}

impl Study<'_> {
    /// The tests of each feature, whose variances are raised by `inflation`, and the prior's degrees of freedom.
    pub fn test(&self, pairs: &[Pair], inflation: f64) -> Result<(Vec<Tests>, f64), Error> {
        let Self { table, x, .. } = *self;
        let (residuals, screens): (Vec<Residual>, Vec<Screen>) =
            self.each_feature(|fit, row, _| (fit.least_squares(row), Screen::new(fit)))?.into_iter().unzip();
        let gap_share = |row: &[f64]| row.iter().filter(|value| value.is_nan()).count() as f64 / row.len() as f64;
        let Some(mut moderated) = moderate(&residuals, &Vec::from_iter(table.iter_rows().map(gap_share))) else {
            return Ok((table.iter_rows().map(|row| without_replicates(x, row, pairs)).collect(), 0.0));
        };
        moderated.variances.iter_mut().for_each(|variance| *variance *= inflation);
        let shared = self.learn_gaps(&residuals, &screens, &moderated)?;
        let tests = self.each_feature(|fit, row, at| {
            let mut feature = Feature::fit(&shared, fit, row, residuals[at], moderated.variances[at]);
            let outcomes = pairs.iter().map(|&pair| feature.outcome(pair)).collect();
            Tests { outcomes, any_difference: if x.groups > 2 { feature.any_difference_p() } else { None } }
        })?;
        Ok((tests, moderated.prior_df))
    }

    /// Applies `job` to each row and its position, in parallel.
    fn each_feature<T: Send>(
        &self,
        job: impl Fn(&mut LinearFit<'_>, &[f64], usize) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let blocks = parallel::map_blocks(self.table.rows(), 128, |block| {
            let mut fit = LinearFit::new(self.x);
            self.control.check().map(|()| Vec::from_iter(block.map(|at| job(&mut fit, self.table.row(at), at))))
        });
        Ok(blocks.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Fits the account of the gaps to the features whose values show no change, and then again without
    /// those whose absence from a group it cannot explain.
    fn learn_gaps(&self, residuals: &[Residual], screens: &[Screen], moderated: &Moderated) -> Result<Shared, Error> {
        let Moderated { prior_df, variances } = moderated;
        let p =
            |at: usize| Some(screens[at].differences.as_ref()?.p(variances[at], prior_df + residuals[at].df as f64));
        let by_values: Vec<f64> = (0..screens.len()).map(|at| p(at).unwrap_or(1.0)).collect();
        let changed: Vec<bool> = by_values.iter().map(|&p| p < SUSPECT).collect();
        let mut shared = Shared::new(self.detection_without(&changed, SCREENING_ROWS)?, self.table, *prior_df);

        let suspects = self.each_feature(|fit, row, at| {
            let lacks_a_group = screens[at].effects.is_none() && row.iter().copied().any(Matrix::is_gap);
            let mut absence_p = || Feature::fit(&shared, fit, row, residuals[at], variances[at]).absence_p();
            changed[at] || lacks_a_group && absence_p().is_some_and(|p| p < SUSPECT)
        })?;
        shared.detection = self.detection_without(&suspects, usize::MAX)?;
        let clear = self.table.iter_rows().zip(screens).zip(by_values).filter(|&(_, p)| p < CLEAR);
        let clear = clear.filter_map(|((row, screen), _)| Some((row, screen.departures(self.x, row)?)));
        shared.detection.learn_slope(&Vec::from_iter(clear));
        Ok(shared)
    }

    fn detection_without(&self, suspects: &[bool], most: usize) -> Result<Detection, Error> {
        let rows: Vec<_> =
            self.table.iter_rows().zip(suspects).filter(|(_, suspect)| !**suspect).map(|row| row.0).collect();
        let rows = Vec::from_iter(rows.iter().copied().step_by(rows.len().div_ceil(most).max(1)));
        Ok(match rows.len() {
            ..FEWEST_FEATURES => Detection::fit(self.table, self.batches),
            count => Detection::fit(&Matrix::new(count, self.table.columns(), rows.concat())?, self.batches),
        })
    }
}
