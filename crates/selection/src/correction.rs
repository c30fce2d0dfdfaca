//! A log with all that is needed to undo its selection.

use crate::curve::{Curve, item_likelihood};
use crate::evidence::{Background, Evidence};
use crate::frame::{Frame, ITEMS, USERS};
use crate::outcome::{Grid, Outcome, Tilted, add};
use crate::selection::{Selection, Summary, centred, variance};
use crate::side::RowEvidence;
use crate::survey::Answers;
use crate::{Eligible, Error, Source};
use absentia_numeric::kernels::dot;
use absentia_numeric::parallel;
use absentia_numeric::random::uniform_at;
use absentia_numeric::special::normalise;
use absentia_numeric::stats::mean;
use absentia_ratings::{Control, Ratings};

/// Beyond this many ratings, a random sample of users stands for the rest in [`Selection::fit`].
const MAX_RATINGS: usize = 1_000_000;

/// A log and its estimated selection, from which follow fair [averages](Self::averages),
/// [propensities](Self::propensities) and [scores](Self::score).
///
/// These describe *everyone*: the [`Eligible`] pairs if there are any, and otherwise every user of the log
/// with every item.
pub struct Correction {
    pub(crate) frame: Frame,
    pub(crate) outcome: Outcome,
    pub(crate) selection: Selection,
    pub(crate) tilted: Tilted,
    /// The histogram of μ over the unrated cells.
    pub(crate) unrated: Grid,
    response_rate: Option<ResponseRate>,
}

/// The share of those who were asked that are in the log, where only an estimate can say.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ResponseRate {
    /// The posterior mean.
    pub mean: f64,
    /// The posterior standard deviation.
    pub error: f64,
}

impl Selection {
    /// Estimates the selection in `log`. A `survey` of randomly assigned items is matched to it by id, and
    /// counts in proportion to its size. The levels are those of the log and the survey together.
    ///
    /// Of a log with over a million ratings, a random sample of users with about that many is used.
    pub fn fit(log: &Ratings, survey: Option<&Ratings>, control: &Control) -> Result<Self, Error> {
        let (log, answers) = Answers::matched(log, survey)?;
        let sample = (log.len() > MAX_RATINGS).then(|| {
            let share = MAX_RATINGS as f64 / log.len() as f64;
            let mut kept: Vec<bool> = (0..log.users().len()).map(|user| uniform_at(0, user as u64) < share).collect();
            answers.iter().filter_map(|answer| answer.user).for_each(|user| kept[user as usize] = true);
            log.filter(|_, rating| kept[rating.user as usize])
        });
        Ok(Correction::new(sample.as_ref().unwrap_or(&log), answers, None, control)?.selection.of_whole(&log))
    }
}

impl Correction {
    /// Estimates the selection in `log`, with a `survey` of unrated pairs and the `eligible` pairs if there are any.
    pub fn fit(
        log: &Ratings,
        survey: Option<&Ratings>,
        eligible: Option<&Eligible>,
        control: &Control,
    ) -> Result<Self, Error> {
        let (log, answers) = Answers::matched(log, survey)?;
        Self::new(&log, answers, eligible, control)
    }

    /// Like [`fit`](Self::fit), with the survey that an `earlier` estimate for this `log` was given. A model
    /// keeps both.
    pub fn refit(
        log: &Ratings,
        earlier: &Selection,
        eligible: Option<&Eligible>,
        control: &Control,
    ) -> Result<Self, Error> {
        if !earlier.is_of(log) {
            return Err(Error::OtherLog);
        }
        let mut correction = Self::new(log, earlier.survey().clone(), eligible, control)?;
        if earlier.answers() > earlier.survey().len() {
            // The answers were not kept, so the earlier estimate is all that is left of them.
            (correction.selection, correction.tilted) =
                (earlier.clone(), correction.outcome.tilted(earlier.log_odds()));
        }
        Ok(correction)
    }

    pub(crate) fn new(
        log: &Ratings,
        answers: Answers,
        eligible: Option<&Eligible>,
        control: &Control,
    ) -> Result<Self, Error> {
        let step = |done| control.step("estimating the selection", done, 3);
        step(0)?;
        let frame = Frame::new(log, eligible)?;
        let (outcome, background) = parallel::join(|| Outcome::fit(&frame, control), || Background::fit(&frame));
        let outcome = outcome?;
        step(1)?;
        let (evidence, mut unrated) =
            parallel::join(|| Evidence::gather(&frame, &outcome, background), || outcome.all_unrated_cells(&frame));
        let curve = Curve::fit(&frame, &evidence);
        step(2)?;
        let belief = answers.update(&frame, &outcome, &curve, control)?;
        let log_odds = centred(belief.mean.as_slice());
        let tilted = outcome.tilted(&log_odds);
        // Where every cell is rated, a trace of a typical one stands for anyone who is not in the log.
        add(&mut unrated, outcome.mean([None; 2]), 1e-6);
        let response_rate = response_rate(&frame, &answers, &tilted, evidence.sides[ITEMS].as_ref());
        if let Some(rate) = response_rate {
            normalise(&mut unrated);
            unrated = unrated.map(|share| share * log.len() as f64 * (1.0 - rate.mean) / rate.mean);
        }

        let mut unrated_shares = tilted.totals(&unrated);
        let observe_probabilities =
            frame.totals.iter().zip(&unrated_shares).map(|(rated, unrated)| rated / (rated + unrated)).collect();
        let cells = normalise(&mut unrated_shares);
        let gradient: Vec<f64> =
            tilted.derivatives(log.scale().levels()).iter().map(|by| dot(by, &unrated) / cells).collect();
        let summary = Summary {
            source: match answers.len() {
                0 if !evidence.compares(USERS) && evidence.compares(ITEMS) => Source::LogByItem,
                0 => Source::Log,
                _ => Source::Survey,
            },
            answers: answers.len(),
            significant: curve.support >= 0.5,
            unrated_mean: dot(&unrated_shares, log.scale().levels()),
            unrated_mean_error: variance(belief.covariance.as_slice(), &gradient).sqrt(),
            log_odds,
            log_odds_errors: Vec::new(),
            observe_probabilities,
            unrated_shares,
        };
        let selection = Selection::new(summary, &frame, &belief.covariance, answers, evidence.reason(&frame));
        Ok(Self { frame, outcome, selection, tilted, unrated, response_rate })
    }

    /// The estimate that everything here rests on.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The estimated response rate, if the survey follows up people who are not in the log and no list says how
    /// many were eligible. It then decides how much the log counts beside those who kept silent.
    pub fn response_rate(&self) -> Option<ResponseRate> {
        self.response_rate
    }

    /// The share of everyone's opinions that is in the log.
    pub fn rated_share(&self) -> f64 {
        self.response_rate.map_or(self.frame.total().rate(), |rate| rate.mean)
    }

    /// The number of pairs that could have been rated.
    pub fn pairs(&self) -> usize {
        self.frame.total().cells as usize
    }
}

/// If most people gave one answer and the survey asked others, each of them had about one thing to rate, and
/// users × items says nothing of how many kept silent. The items do: their counts follow the *chances* of the
/// levels, the survey gives the *odds*, and the two differ by the response rate. Its prior is Beta(2, 4).
fn response_rate(
    frame: &Frame,
    answers: &Answers,
    tilted: &Tilted,
    items: Option<&RowEvidence>,
) -> Option<ResponseRate> {
    const STEPS: i32 = 40;
    let strangers = mean(answers.iter().map(|answer| f64::from(answer.user.is_none())))?;
    let raters = frame.counts[USERS].iter().filter(|count| count.rated > 0.0);
    let follow_up = strangers * mean(raters.map(|count| f64::from(count.rated == 1.0)))?;
    let normaliser = dot(&frame.shares, &tilted.inverse_odds);
    let rates: Vec<f64> = (0..STEPS).map(|step| f64::from(step) / f64::from(STEPS)).collect();
    let posterior = |&rate: &f64| {
        let prior = if rate == 0.0 {
            1.0 - follow_up
        } else {
            follow_up * 20.0 * rate * (1.0 - rate).powi(3) / f64::from(STEPS)
        };
        let inverse_chances: Vec<f64> =
            tilted.inverse_odds.iter().map(|w| rate + (1.0 - rate) * w / normaliser).collect();
        prior * item_likelihood(items, &inverse_chances)
    };
    let mut mass: Vec<f64> = rates.iter().map(posterior).collect();
    normalise(&mut mass);
    let mean = dot(&mass, &rates);
    let variance: f64 = mass.iter().zip(&rates).map(|(mass, rate)| mass * (rate - mean).powi(2)).sum();
    // With few items, users × items may stand for fewer people than kept silent.
    let matters = mean > frame.total().rate() || mass[0] < 0.5;
    (frame.listed.is_none() && mean > 0.01 && matters).then(|| ResponseRate { mean, error: variance.sqrt() })
}
