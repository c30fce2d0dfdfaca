//! Filling a table: the stack's estimates or draws, and then the alternatives for single features.

use crate::Bayes;
use crate::alternatives::{Guess, Moments, mix, redraw};
use crate::sampling::{normal, pick};
use crate::table::{BAND, Estimate, Unit, is_gap};
use absentia_matrix::{Control, Error, Imputer, Matrix, Role};
use absentia_numeric::stats::median;
use absentia_numeric::{Cancelled, parallel, random};
use rand::RngExt;

/// Below this error in the curve's slope, one curve is as good as two.
const SURE_SLOPE: f64 = 0.15;

/// A table's cells with a value in each gap, and the standard errors of those.
pub(crate) struct Answer {
    pub values: Matrix,
    /// For each feature, those of its gaps in order.
    errors: Vec<Vec<f64>>,
}

impl Answer {
    fn new(table: &Matrix) -> Self {
        let room = |row: &[f64]| Vec::with_capacity(row.iter().filter(|value| value.is_nan()).count());
        Self { values: table.map(|value| value), errors: table.iter_rows().map(room).collect() }
    }

    /// Sets the next gap of a feature. The cell of a stray keeps its value.
    fn set(&mut self, position: usize, unit: Unit, estimate: Estimate) {
        if self.values.values()[position].is_nan() {
            let Estimate { mean, variance } = estimate.or_vague();
            self.values.values_mut()[position] = unit.restore(mean);
            self.errors[position / self.values.columns()].push(unit.scale * f64::from(variance.sqrt()));
        }
    }

    /// The standard error of each cell of `table`, which was answered.
    pub fn errors(&self, table: &Matrix) -> Matrix {
        let mut all = table.map(|value| value);
        all.change_rows(|feature, row| spread_out(&self.errors[feature], row));
        all
    }
}

/// Replaces the gaps of `row` by their `errors`, and its values by 0.
fn spread_out(errors: &[f64], row: &mut [f64]) {
    let mut errors = errors.iter().copied();
    row.iter_mut().for_each(|cell| *cell = if cell.is_nan() { errors.next().unwrap_or(0.0) } else { 0.0 });
}

impl Bayes {
    /// The estimates of the gaps of `table` or, with a `seed`, a draw of them.
    pub(crate) fn answer(
        &self,
        table: &Matrix,
        role: Role,
        seed: Option<u64>,
        control: &Control,
    ) -> Result<Answer, Error> {
        role.check(self.shape(), table)?;
        let marked = self.screen.mark(table, role, &self.frame);
        let by_stack = |seed| {
            let mut answer = Answer::new(table);
            control.step("filling gaps", 0, 1)?;
            match role == if self.frame.turned { Role::NewFeatures } else { Role::NewSamples } {
                true => self.answer_columns(&marked, seed, control, &mut answer)?,
                false => self.answer_rows(&marked, seed, control, &mut answer)?,
            }
            Ok::<_, Cancelled>(answer)
        };
        let mut answer = by_stack(None)?;
        let mut drawn = seed.map(|seed| by_stack(Some(seed))).transpose()?;
        if self.frame.turned && role == Role::Fitted && self.regressions.is_some() {
            self.widen(table, &mut answer, drawn.as_mut());
        }
        if role != Role::NewSamples {
            self.revise(table, &marked, role, &mut answer, seed.zip(drawn.as_mut()));
        }
        Ok(drawn.unwrap_or(answer))
    }

    fn answer_rows(
        &self,
        table: &Matrix,
        seed: Option<u64>,
        control: &Control,
        answer: &mut Answer,
    ) -> Result<(), Cancelled> {
        let (frame, rows) = (&self.frame, self.frame.standardise(table));
        // A slope that is not known is taken one standard deviation to either side.
        let curves = match self.stack.curve.as_ref().filter(|curve| curve.slope_error > SURE_SLOPE) {
            Some(curve) => vec![curve.limits_at(-1.0), curve.limits_at(1.0)],
            None => vec![self.stack.limits()],
        };
        let predictors: Vec<_> = curves.iter().map(|limits| self.stack.prepare(limits)).collect();
        let drawing = seed.map(|seed| {
            let rng = &mut random::rng(seed, 0);
            let predictor = &predictors[rng.random_range(0..predictors.len())];
            (seed, predictor, predictor.factors.draw_loadings(rng))
        });
        let bands = parallel::map_blocks(rows.rows(), BAND, |band| {
            control.check()?;
            let Some((seed, predictor, loadings)) = &drawing else {
                let share = (predictors.len() as f32).recip();
                let parts = predictors.iter().map(|predictor| (share, predictor.estimate(rows.slice(band.clone()))));
                return Ok(Estimate::mix_all(&parts.collect::<Vec<_>>()));
            };
            let mut rng = random::rng(*seed, 1 + band.start as u64);
            let drawn = predictor.draw(rows.slice(band), loadings, &mut rng);
            Ok(drawn.into_iter().map(|mean| Estimate { mean, variance: 0.0 }).collect())
        });
        let mut estimates = bands.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        for (row, values) in rows.iter_rows().enumerate() {
            let gaps = (0..rows.columns).filter(|&column| is_gap(values[column]));
            for (column, estimate) in gaps.zip(&mut estimates) {
                answer.set(frame.position(table, row, column), frame.columns[column], estimate);
            }
        }
        Ok(())
    }

    fn answer_columns(
        &self,
        table: &Matrix,
        seed: Option<u64>,
        control: &Control,
        answer: &mut Answer,
    ) -> Result<(), Cancelled> {
        let (frame, rows) = (&self.frame, self.memory.rows());
        let forms = self.memory.predictors(&self.stack);
        let cells = |column| (0..rows).map(move |row| frame.position(table, row, column));
        let columns = parallel::map_blocks(table.values().len() / rows, 1, |column| {
            control.check()?;
            let values = cells(column.start).map(|position| table.values()[position]);
            let unit = frame.unit(values.clone());
            if !values.clone().any(f64::is_nan) {
                return Ok((unit, Vec::new()));
            }
            let values: Vec<f32> = values.map(|value| unit.standardise(value)).collect();
            let curve = || (self.stack.curve.as_ref()).map(|own| own.for_new_column(unit.within(frame.overall)));
            let Some(seed) = seed else {
                let parts = forms.iter().map(|(weight, form)| (*weight, form.estimate(&values, curve(), None)));
                return Ok((unit, Estimate::mix_all(&parts.collect::<Vec<_>>())));
            };
            let rng = &mut random::rng(seed, column.start as u64);
            let form = &forms[pick(&forms.iter().map(|form| form.0).collect::<Vec<_>>(), rng.random())].1;
            let mut drawn = form.estimate(&values, curve(), Some(rng));
            drawn.iter_mut().for_each(|own| own.mean += own.variance.sqrt() * normal(rng));
            Ok((unit, drawn))
        });
        for (column, found) in columns.into_iter().enumerate() {
            let (unit, estimates) = found?;
            let gaps = cells(column).filter(|&position| table.values()[position].is_nan());
            gaps.zip(estimates).for_each(|(position, estimate)| answer.set(position, unit, estimate));
        }
        Ok(())
    }

    /// Widens the errors and the draws of the features of a turned table that have few values for their
    /// loadings. The held-out cells have set the width only for a typical feature.
    fn widen(&self, table: &Matrix, answer: &mut Answer, mut drawn: Option<&mut Answer>) {
        let (seen, loadings) = (table.observed_counts().0, (self.rank() + 1) as f64);
        // A regression's variance is underestimated by k / n, and its predictions add as much again.
        let excess = |count: f64| 1.0 + 2.0 * loadings / count.max(loadings);
        let typical = excess(median(seen.iter().map(|&count| count as f64)).unwrap_or(1.0));
        for (feature, count) in seen.into_iter().enumerate() {
            let widening = (excess(count as f64) / typical).sqrt().max(1.0);
            answer.errors[feature].iter_mut().for_each(|error| *error *= widening);
            let Some(drawn) = &mut drawn else { continue };
            for (sample, mean) in answer.values.row(feature).iter().enumerate() {
                drawn.values[(feature, sample)] += (widening - 1.0) * (drawn.values[(feature, sample)] - mean);
            }
        }
    }

    /// Mixes the alternatives for each feature into `answer`, and draws from them into the table `drawn`.
    fn revise(
        &self,
        table: &Matrix,
        marked: &Matrix,
        role: Role,
        answer: &mut Answer,
        drawn: Option<(u64, &mut Answer)>,
    ) {
        let (samples, limits, detection) = (table.columns(), self.stack.limits(), self.detection());
        let shared_limit = detection.filter(|_| !self.has_limit_by_feature());
        let variety = self.frame.variety();
        let unknowns = (self.rank() + 2) as f64 * self.stack.factors.typical_noise().min(1.0);
        let mut rows =
            Vec::from_iter(answer.values.values_mut().chunks_exact_mut(samples).zip(&mut answer.errors).enumerate());
        let revise = |feature: usize, means: &mut [f64], of_gaps: &mut [f64]| {
            let (given, row, mut kept) = (table.row(feature), marked.row(feature), Vec::new());
            let Some(regressions) = self.regressions.as_ref().filter(|_| !of_gaps.is_empty()) else {
                return kept;
            };
            let errors = &mut given.to_vec();
            spread_out(of_gaps, errors);
            let mut consider = |mut guesses: Vec<Guess>, means: &mut [f64], errors: &mut [f64]| {
                guesses.retain(|guess| given[guess.sample].is_nan());
                mix(&guesses, means, errors);
                kept.extend((drawn.is_some() && !guesses.is_empty()).then_some(guesses));
            };
            if self.frame.turned && role == Role::Fitted {
                let (unit, limit) = (self.frame.columns[feature], limits.get(feature).copied());
                let usual = self.frame.feature_scale.map_or(0.0, |scale| (scale / unit.scale).ln().clamp(-3.0, 3.0));
                let moments = Moments { unit, limit, usual, variety, unknowns };
                consider(moments.guess(row), means, errors);
            }
            if detection.is_none() || shared_limit.is_some() {
                consider(regressions.by_partners(row, errors, shared_limit), means, errors);
                consider(regressions.by_design(row, errors, shared_limit), means, errors);
            }
            consider(self.blocks.guess(row), means, errors);
            if let Some(absence) = &self.screen.absence {
                consider(absence.guess(row, means, errors), means, errors);
                if detection.is_some() {
                    consider(absence.hold_up(row, means, errors), means, errors);
                }
            }
            let revised = errors.iter().zip(given).filter(|cell| cell.1.is_nan());
            of_gaps.iter_mut().zip(revised).for_each(|(error, revised)| *error = *revised.0);
            kept
        };
        let guesses = parallel::map(rows.chunks_mut(BAND), |band| {
            Vec::from_iter(band.iter_mut().map(|(feature, (means, of_gaps))| revise(*feature, means, of_gaps)))
        });
        let Some((seed, drawn)) = drawn else { return };
        let rng = &mut random::rng(seed, u64::MAX);
        for (alternatives, row) in guesses.iter().flatten().zip(drawn.values.values_mut().chunks_exact_mut(samples)) {
            alternatives.iter().for_each(|guesses| redraw(guesses, row, rng));
        }
    }
}
