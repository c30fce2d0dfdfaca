//! Growing the t mixture out of the factor model: first one covariance for all rows, then clusters.

use super::Budget;
use crate::BayesSettings;
use crate::detection::Limit;
use crate::factors::Factors;
use crate::lanes::{LANES, Lanes};
use crate::mixture::{MixtureFit, Prior};
use crate::stacking::Holdout;
use crate::table::{Estimate, Table};
use absentia_numeric::parallel;
use absentia_numeric::stats::median;
use absentia_numeric::{Cancelled, Control, random};

/// Restarts that the user asks for are run, whatever the budget, on up to this many columns.
const MOST_CLUSTERED: usize = 150;
/// The first passes of a mixture each see another part of the table, of about this many rows.
const PART_ROWS: usize = 1000;
const PART_PASSES: usize = 3;
/// The lane of the pooled covariance that fills the gaps until the held-out cells have chosen.
const FIRST_LANE: usize = 4;

/// Panels that share a prior, and count equally.
pub(crate) struct Family {
    pub prior: Prior,
    pub fits: Vec<MixtureFit>,
    /// What each makes of the held-out cells.
    estimates: Vec<Vec<Estimate>>,
}

impl Family {
    /// What the family makes of the held-out cells.
    pub fn estimate(&self) -> Vec<Estimate> {
        let weight = (self.fits.len() as f32).recip();
        Estimate::mix_all(&Vec::from_iter(self.estimates.iter().map(|own| (weight, own.clone()))))
    }
}

/// The pooled covariance and the mixtures, as far as they are wanted. `rival` is what the factors make
/// of the held-out cells.
pub(crate) fn fit_mixtures(
    holdout: &Holdout,
    budget: Budget,
    factors: &Factors,
    rival: &[Estimate],
    limits: &[Limit],
    settings: &BayesSettings,
    control: &Control,
) -> Result<Vec<Family>, Cancelled> {
    let table = holdout.table.head(budget.rows);
    let asked = settings.restarts.filter(|_| budget.every_lane || table.columns <= MOST_CLUSTERED);
    let (restarts, parts) = (asked.unwrap_or(budget.restarts), (table.rows() / PART_ROWS).max(1));
    let parts = (0..parts).map(|part| table.deal(part, parts)).collect();
    let tuning = Tuning { holdout, rival, limits, control, whole: table.deal(0, 1), parts };
    let (pooled, lane) = if budget.every_lane { tuning.pool(factors) } else { tuning.pool_in_one_lane(factors) }?;
    if restarts == 0 {
        return Ok(vec![pooled]);
    }
    let prior = pooled.fits[0].as_prior(&pooled.prior, lane);
    let mut clusters = Family { prior, fits: Vec::new(), estimates: Vec::new() };
    // Clusters are given up if the held-out cells have no use for a first few, or a first one if they
    // had none for the pooled covariance either.
    let trial = 1 + usize::from(holdout.has_use_for_last(&[rival.to_vec(), pooled.estimate()]));
    tuning.restart(&mut clusters, trial.min(restarts), settings.seed)?;
    let is_idle = || !holdout.has_use_for_last(&[rival.to_vec(), pooled.estimate(), clusters.estimate()]);
    if asked.is_none() && is_idle() {
        return Ok(vec![pooled]);
    }
    tuning.restart(&mut clusters, restarts, settings.seed)?;
    Ok(vec![pooled, clusters])
}

struct Tuning<'a> {
    holdout: &'a Holdout,
    rival: &'a [Estimate],
    limits: &'a [Limit],
    control: &'a Control,
    whole: Table,
    parts: Vec<Table>,
}

impl Tuning<'_> {
    fn judge(&self, fit: &MixtureFit) -> Vec<Estimate> {
        let predictor = fit.mixture.prepare(self.limits);
        let found = self.holdout.ask(|rows| predictor.estimate(self.holdout.table.slice(rows)));
        found.into_iter().zip(self.rival).map(|(own, &rival)| own.unwrap_or(rival)).collect()
    }

    /// Passes over parts of the table from the `first` on, and then `passes` over all of it.
    fn warm_up(&self, fit: &mut MixtureFit, prior: &Prior, first: usize, passes: usize) -> Result<(), Cancelled> {
        let parts = self.parts.iter().cycle().skip(first).take(PART_PASSES);
        for table in parts.chain(std::iter::repeat_n(&self.whole, passes)) {
            self.control.check()?;
            fit.step(table, self.limits, prior, true);
        }
        Ok(())
    }

    /// Fits one covariance to all rows under sixteen strengths of prior, and returns it with the lane
    /// that suits the typical column.
    fn pool(&self, factors: &Factors) -> Result<(Family, usize), Cancelled> {
        const PASSES: usize = 3;
        self.control.step("learning the covariance", 0, PASSES + 1)?;
        let rough = Prior::from_factors(factors);
        let mut fit = MixtureFit::pooled(&rough);
        // With many rows the priors differ little in what they make of the gaps, so one can start them all.
        if self.whole.rows() >= 6 * self.whole.columns {
            fit.choose(FIRST_LANE);
        }
        self.warm_up(&mut fit, &rough, 0, 1)?;
        let prior = fit.sharpen(&rough);
        fit.mixture.column_weights.fill(Lanes::all(1.0 / LANES as f32));
        for pass in 1..=PASSES {
            self.control.step("learning the covariance", pass, PASSES + 1)?;
            fit.step(&self.whole, self.limits, &prior, false);
        }
        let lane = self.elect(&mut fit);
        Ok((Family { prior, estimates: vec![self.judge(&fit)], fits: vec![fit] }, lane))
    }

    /// Fits one covariance to all rows, and climbs to the one strength of prior that the held-out cells like best.
    fn pool_in_one_lane(&self, factors: &Factors) -> Result<(Family, usize), Cancelled> {
        const PASSES: usize = 2;
        const STRIDE: usize = 3;
        self.control.step("learning the covariance", 0, PASSES + 1)?;
        let rough = Prior::from_factors(factors);
        let mut fit = MixtureFit::pooled(&rough);
        fit.choose(FIRST_LANE);
        fit.mixture.selective = true;
        fit.step(&self.whole, self.limits, &rough, false);
        let prior = fit.sharpen(&rough);
        for pass in 1..=PASSES {
            self.control.step("learning the covariance", pass, PASSES + 1)?;
            fit.step(&self.whole, self.limits, &prior, false);
        }
        let mut try_lane = |lane: usize| {
            fit.choose(lane);
            let estimates = self.judge(&fit);
            let loss =
                self.holdout.loss(estimates.iter().zip(self.rival).map(|(own, rival)| (own.mean, rival.variance)));
            (lane, loss, estimates)
        };
        let mut best = try_lane(FIRST_LANE);
        for lane in (FIRST_LANE + STRIDE..LANES).step_by(STRIDE) {
            self.control.check()?;
            let found = try_lane(lane);
            if found.1 >= best.1 {
                break;
            }
            best = found;
        }
        fit.choose(best.0);
        Ok((Family { prior, estimates: vec![best.2], fits: vec![fit] }, best.0))
    }

    /// Gives each column its strength of prior. The less of a column the others explain, the more it
    /// needs, so the held-out cells choose a line from the log of the unexplained variance to the lane.
    fn elect(&self, fit: &mut MixtureFit) -> usize {
        const SLOPES: [f64; 4] = [0.0, 1.5, 3.0, 4.5];
        let (holdout, mixture) = (self.holdout, &fit.mixture);
        let found = holdout.ask(|rows| mixture.estimate_by_lane(holdout.table.slice(rows), self.limits));
        let difficulty: Vec<f64> = mixture.unexplained(LANES / 2).map(f64::ln).collect();
        let typical = median(difficulty.iter().copied()).unwrap_or(0.0);
        let column_weights = |(lane, slope): (usize, f64)| -> Vec<Lanes> {
            let position = |own: &f64| lane as f64 + slope * (own - typical);
            difficulty.iter().map(|own| crate::lanes::around(position(own) as f32)).collect()
        };
        let loss = |column_weights: &[Lanes]| {
            holdout.loss(holdout.cells.iter().zip(&found).map(|(cell, (means, usual))| {
                let weighted = means.iter().zip(column_weights[cell.column].0).map(|(mean, weight)| mean * weight);
                (weighted.sum(), usual.variance)
            }))
        };
        let lines = (0..LANES).flat_map(|lane| SLOPES.map(|slope| (lane, slope)));
        let best = lines.map(|line| (loss(&column_weights(line)), line)).min_by(|a, b| a.0.total_cmp(&b.0));
        // Too few cells to go by mean a small table, which needs a strong prior.
        let line = best.filter(|_| holdout.cells.len() >= 20).map_or((LANES / 2, 0.0), |best| best.1);
        fit.mixture.column_weights = column_weights(line);
        line.0
    }

    /// Adds differently started mixtures to `family` until it has `count`.
    fn restart(&self, family: &mut Family, count: usize, seed: u64) -> Result<(), Cancelled> {
        self.control.step("clustering rows", family.fits.len(), count)?;
        let start = |restart: usize| {
            let mut fit = MixtureFit::scattered(&family.prior, &mut random::rng(seed, 2 + restart as u64));
            self.warm_up(&mut fit, &family.prior, restart, 2).map(|()| (self.judge(&fit), fit))
        };
        let fits = parallel::map(family.fits.len()..count, start);
        for (estimates, fit) in fits.into_iter().collect::<Result<Vec<_>, _>>()? {
            family.estimates.push(estimates);
            family.fits.push(fit);
        }
        Ok(())
    }
}
