//! The course of a fit.
//!
//! First, with some cells held out, everything is learned together, and those cells decide how
//! strongly covariances are shrunk, how the forms are weighted and how wide the errors are. Then the
//! cells are put back, all of that is held still, and plain EM finishes the fit.

use crate::BayesSettings;
use crate::clusters::{PanelFit, Prior};
use crate::detection::{Curve, Limit};
use crate::ensemble::Ensemble;
use crate::factors::FactorFit;
use crate::holdout::Holdout;
use crate::lanes::LANES;
use crate::table::{Estimate, Frame, Table, is_gap};
use absentia_numeric::{Cancelled, Control, StopReason, Trace, random};

/// What the columns share is learned from at most this many rows, which pin it down well enough.
const MOST_ROWS: usize = 20_000;
/// The vector operations in one pass of a panel beyond which the full form is left out.
const MOST_WORK: f64 = 1.5e9;

/// A panel in the making, with its prior and its weight in the ensemble.
struct Member<'a> {
    fit: PanelFit,
    prior: &'a Prior,
    weight: f32,
}

/// What the stages of the first part share.
struct Tuning<'a> {
    holdout: &'a Holdout,
    limits: &'a [Limit],
    control: &'a Control,
}

pub(crate) fn fit(
    table: &Table,
    frame: &Frame,
    settings: &BayesSettings,
    control: &Control,
) -> Result<(Ensemble, Trace), Cancelled> {
    let table = &table.sample(MOST_ROWS, settings.seed);
    let holdout = &Holdout::new(table, settings.seed);
    let mut factors = FactorFit::tune(&holdout.table, frame, settings, control)?;
    let limits = &factors.curve.as_ref().map_or_else(Vec::new, Curve::limits);
    let tuning = Tuning {
        holdout,
        limits,
        control,
    };
    let form = factors.model.prepare(limits);
    let mut candidates = vec![holdout.ask(|rows| form.estimate(rows))];

    let work = full_form_work(table);
    let (pooled_prior, cluster_prior);
    let mut families: Vec<Vec<Member<'_>>> = Vec::new();
    if settings.rank.is_none() && table.columns > 1 && work < MOST_WORK {
        pooled_prior = Prior::from_factors(&factors.model);
        let (pooled, lane) = tuning.pool(&pooled_prior, &candidates[0])?;
        cluster_prior = pooled_prior.around(&pooled, lane);
        families.push(vec![Member {
            fit: pooled,
            prior: &pooled_prior,
            weight: 1.0,
        }]);
        let restarts = settings.restarts.unwrap_or(4);
        let mut family = Vec::new();
        for restart in 0..restarts {
            let mut rng = random::rng(settings.seed, 2 + restart as u64);
            let strength = (2.0 * table.columns as f64 + 0.0) as f32;
            let mut fit = PanelFit::scattered(&cluster_prior, 1, strength, &mut rng);
            tuning.run(&mut fit, &cluster_prior, "clustering rows", 15)?;
            family.push(Member {
                fit,
                prior: &cluster_prior,
                weight: 1.0 / restarts as f32,
            });
        }
        families.extend((restarts > 0).then_some(family));
        candidates.extend(families.iter().map(|family| tuning.judge(family)));
    }
    let mut weights = holdout.stack(&candidates);
    // A form with next to no say is not worth its time.
    weights
        .iter_mut()
        .filter(|weight| **weight < 0.05)
        .for_each(|weight| *weight = 0.0);
    let total: f32 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    let counted = weights
        .iter()
        .copied()
        .zip(candidates)
        .filter(|part| part.0 > 0.0);
    let inflation = holdout.inflation(&Estimate::mix_all(&counted.collect::<Vec<_>>()));
    let mut members = Vec::new();
    for (family, &share) in families
        .into_iter()
        .zip(&weights[1..])
        .filter(|family| *family.1 > 0.0)
    {
        members.extend(family.into_iter().map(|own| Member {
            weight: own.weight * share,
            ..own
        }));
    }

    factors.reveal(table);
    let cells = table.values.iter().filter(|&&value| !is_gap(value)).count() as f64;
    let trace = finish(settings, control, || {
        let panels = members
            .iter_mut()
            .map(|own| f64::from(own.weight) * own.fit.step(table, limits, own.prior, false));
        (panels.sum::<f64>() + f64::from(weights[0]) * factors.step()) / cells
    })?;
    let ensemble = Ensemble {
        weights: weights[..1]
            .iter()
            .copied()
            .chain(members.iter().map(|own| own.weight))
            .collect(),
        panels: members.into_iter().map(|own| own.fit.panel).collect(),
        factors: factors.model,
        curve: factors.curve,
        inflation,
    };
    Ok((ensemble, trace))
}

/// About how many vector operations one pass of a panel takes.
fn full_form_work(table: &Table) -> f64 {
    let columns = table.columns as f64;
    let row = |row: &[f32]| {
        let gaps = row.iter().filter(|&&value| is_gap(value)).count() as f64;
        columns * (columns + gaps) + gaps.powi(3)
    };
    table.iter_rows().map(row).sum::<f64>() + 20.0 * columns.powi(3)
}

impl Tuning<'_> {
    fn run(
        &self,
        fit: &mut PanelFit,
        prior: &Prior,
        stage: &str,
        passes: usize,
    ) -> Result<(), Cancelled> {
        for pass in 0..passes {
            self.control.step(stage, pass, passes)?;
            fit.step(&self.holdout.table, self.limits, prior, true);
        }
        Ok(())
    }

    /// Fits one covariance to all rows under sixteen priors, and elects the lane that predicts best,
    /// with errors measured against the variances of `yardstick`.
    fn pool(&self, prior: &Prior, yardstick: &[Estimate]) -> Result<(PanelFit, usize), Cancelled> {
        let mut fit = PanelFit::pooled(prior);
        self.run(&mut fit, prior, "learning the covariance", 6)?;
        let means = self
            .holdout
            .ask(|rows| fit.panel.means_by_lane(rows, self.limits));
        let mut losses = [0.0; LANES];
        for ((means, truth), usual) in means.iter().zip(self.holdout.truths()).zip(yardstick) {
            for (loss, mean) in losses.iter_mut().zip(means.0) {
                *loss += f64::from(((mean - truth).powi(2) / usual.variance).min(100.0));
            }
        }
        let lane = (0..LANES)
            .min_by(|&a, &b| losses[a].total_cmp(&losses[b]))
            .unwrap_or(0);
        fit.elect(lane);
        Ok((fit, lane))
    }

    /// What a family of panels makes of the held-out cells.
    fn judge(&self, family: &[Member<'_>]) -> Vec<Estimate> {
        let ask = |own: &Member<'_>| {
            (
                own.weight,
                self.holdout
                    .ask(|rows| own.fit.panel.estimate(rows, self.limits)),
            )
        };
        Estimate::mix_all(&family.iter().map(ask).collect::<Vec<_>>())
    }
}

/// Repeats `step`, which returns the objective for each observed cell, until that stops rising.
fn finish(
    settings: &BayesSettings,
    control: &Control,
    mut step: impl FnMut() -> f64,
) -> Result<Trace, Cancelled> {
    let (most, tolerance) = (
        settings.max_iter.unwrap_or(30),
        settings.tol.unwrap_or(1e-3),
    );
    let mut trace = Trace {
        objective: Vec::new(),
        stop: StopReason::MaxIterations,
    };
    for iteration in 0..most {
        control.step("finishing the fit", iteration, most)?;
        let objective = step();
        if !objective.is_finite() {
            trace.stop = StopReason::Stalled;
            break;
        }
        let gain = trace.objective.last().map(|last| (objective - last).abs());
        trace.objective.push(objective);
        if gain.is_some_and(|gain| gain < tolerance) {
            trace.stop = StopReason::Converged;
            break;
        }
    }
    Ok(trace)
}
