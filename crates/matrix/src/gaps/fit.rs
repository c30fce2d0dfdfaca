//! Fitting the account of the gaps, by Newton steps with the outer products of the rows' gradients
//! for the information (Berndt, Hall, Hall and Hausman).

use super::absence::{SWITCHED, ln_switched};
use super::parameter::*;
use super::{GapModel, is_empty};
use crate::{Factor, Matrix};
use absentia_numeric::special::{logistic, logit, softplus};
use absentia_numeric::stats::{mean, mean_variance};
use absentia_numeric::{cholesky, parallel};

/// The parameters are learned from about this many cells, and at least `FEWEST_ROWS`.
const CELLS: usize = 20_000;
const FEWEST_ROWS: usize = 150;
const MOST_STEPS: usize = 25;
/// The fit ends at this gain in log-likelihood.
const TOLERANCE: f64 = 0.5;
/// The means and precisions of weak normal priors on the parameters.
const PRIOR_MEANS: [f64; COUNT] = [1.0, 1.0, 0.0, 0.0, 0.3, -4.0, 1.0, 1.0, 0.0, 0.3];
const PRIOR_PRECISIONS: [f64; COUNT] = [0.05, 1.0, 0.1, 1.0, 2.0, 0.5, 0.05, 1.0, 0.1, 2.0];

/// The log posterior, its gradient and the information.
struct Local {
    objective: f64,
    gradient: Vec<f64>,
    information: Vec<f64>,
}

impl GapModel {
    /// Fits the gaps of `table`, whose samples were measured in `batches`. Empty rows and
    /// [`Matrix::UNMEASURED`] cells play no part.
    ///
    /// `departures` has each cell's d, row after row. It must be predicted from the row's other cells
    /// alone, or an observed cell's own noise leaks into b.
    ///
    /// # Panics
    /// If `batches` or `departures` are of another size than the table.
    pub fn fit(table: &Matrix, batches: Option<&Factor>, departures: Option<&[f64]>) -> Self {
        let columns = table.columns();
        assert!(batches.is_none_or(|batches| batches.codes().len() == columns), "a batch for each sample");
        assert!(departures.is_none_or(|all| all.len() == table.values().len()), "a departure for each cell");
        let seen = |row: &usize| table.row(*row).iter().any(|value| !value.is_nan());
        let rows: Vec<usize> = (0..table.rows()).filter(seen).collect();
        let some = |most: usize| rows.iter().step_by(rows.len().div_ceil(most).max(1));
        let batches = batches.map_or_else(|| vec![(0..columns).collect()], Factor::members);
        let mut model = Self::start(&Vec::from_iter(some(4096).map(|&row| table.row(row))), batches);

        let own = |&row: &usize| (table.row(row), departures.map_or(&[][..], |all| &all[row * columns..][..columns]));
        let rows: Vec<_> = some(FEWEST_ROWS.max(CELLS / columns)).map(own).collect();
        let mut local = model.evaluate(&rows);
        for _ in 0..MOST_STEPS {
            let Some((better, found)) = model.step(&local, &rows) else { break };
            let gain = found.objective - local.objective;
            (model, local) = (better, found);
            if gain < TOLERANCE {
                break;
            }
        }
        model
    }

    /// A model that matches the detection rates of the samples and the batches.
    fn start(rows: &[&[f64]], batches: Vec<Vec<usize>>) -> Self {
        // The logit over 1.7 is close to the probit.
        let probit = |[seen, missed]: [f64; 2]| logit((seen + 0.5) / (seen + missed + 1.0)) / 1.7;
        let mut by_sample = vec![[0.0; 2]; batches.iter().map(Vec::len).sum()];
        let mut by_batch = vec![[0.0; 2]; batches.len()];
        for row in rows {
            for (samples, counts) in batches.iter().zip(&mut by_batch) {
                let lost = is_empty(row, samples);
                counts[usize::from(lost)] += 1.0;
                for &sample in samples.iter().filter(|_| !lost || samples.len() == 1) {
                    by_sample[sample][0] += f64::from(!row[sample].is_nan());
                    by_sample[sample][1] += f64::from(Matrix::is_gap(row[sample]));
                }
            }
        }
        // The typical probit, and each one's distance from it, shrunk by as much as chance explains.
        let centred = |counts: Vec<[f64; 2]>| {
            let (typical, variance) = mean_variance(counts.iter().copied().map(probit)).unwrap_or_default();
            let error = |own: &[f64; 2]| own.iter().map(|count| 1.0 / (1.7 * 1.7 * (count + 0.5))).sum::<f64>();
            let real = (variance - mean(counts.iter().map(error)).unwrap_or(0.0)).max(0.0);
            (typical, Vec::from_iter(counts.iter().map(|own| (probit(*own) - typical) * real / (real + error(own)))))
        };
        let ((intercept, sample_rates), (kept, batch_rates)) = (centred(by_sample), centred(by_batch));
        let values = rows.iter().step_by(rows.len() / 500 + 1).flat_map(|row| row.iter().copied());
        let (centre, variance) = mean_variance(values).unwrap_or((0.0, 1.0));
        let mut parameters = PRIOR_MEANS;
        (parameters[INTERCEPT], parameters[KEPT]) = (intercept, kept);
        parameters[LOSS] = (-1.7 * intercept - 1.5).min(-2.0);
        Self { parameters, centre, scale: variance.sqrt().max(1e-150), sample_rates, batches, batch_rates }
    }

    fn evaluate(&self, rows: &[(&[f64], &[f64])]) -> Local {
        let gather = |band: std::ops::Range<usize>| {
            let mut sums = Local { objective: 0.0, gradient: vec![0.0; COUNT], information: vec![0.0; COUNT * COUNT] };
            for &(row, departures) in &rows[band] {
                let integral = self.integrate(row, departures);
                // A feature that is absent from some samples says nothing about the others' gaps.
                let odds = SWITCHED.ln() + ln_switched(row) - integral.ln_likelihood;
                let gradient = integral.gradient.map(|slope| slope * logistic(-odds));
                sums.objective += integral.ln_likelihood + softplus(odds);
                for (i, products) in sums.information.chunks_exact_mut(COUNT).enumerate() {
                    sums.gradient[i] += gradient[i];
                    products.iter_mut().zip(gradient).for_each(|(sum, slope)| *sum += gradient[i] * slope);
                }
            }
            sums
        };
        let mut local = parallel::reduce_blocks(rows.len(), 256, gather, |a, b| Local {
            objective: a.objective + b.objective,
            gradient: parallel::add(a.gradient, b.gradient),
            information: parallel::add(a.information, b.information),
        });
        let pull = local.gradient.clone();
        for (k, precision) in PRIOR_PRECISIONS.into_iter().enumerate() {
            // Centring the gradients keeps the steps long while the fit is far off.
            (0..COUNT).for_each(|j| local.information[k * COUNT + j] -= pull[k] * pull[j] / rows.len().max(1) as f64);
            let distance = self.parameters[k] - PRIOR_MEANS[k];
            local.objective -= 0.5 * precision * distance * distance;
            local.gradient[k] -= precision * distance;
            local.information[k * COUNT + k] += precision;
        }
        local
    }

    /// A better model along the Newton direction, if there is one.
    fn step(&self, local: &Local, rows: &[(&[f64], &[f64])]) -> Option<(Self, Local)> {
        let (mut root, mut direction) = (local.information.clone(), local.gradient.clone());
        cholesky::factor(&mut root, COUNT).then(|| cholesky::solve(&root, &mut direction))?;
        let longest = direction.iter().fold(1.0, |longest, step| f64::max(longest, step.abs() / 2.0));
        [1.0, 0.3, 0.05].into_iter().find_map(|length| {
            let mut moved = self.clone();
            moved.parameters.iter_mut().zip(&direction).for_each(|(own, step)| *own += step * length / longest);
            let found = moved.evaluate(rows);
            (found.objective > local.objective).then_some((moved, found))
        })
    }
}
