//! The estimate, as models keep it.

use crate::frame::Frame;
use crate::survey::Answers;
use crate::{Error, Reason, Shape, Source, Strength};
use absentia_numeric::kernels::dot;
use absentia_numeric::packed;
use absentia_numeric::stats::extremes;
use absentia_ratings::{Ratings, Scale};
use nalgebra::DMatrix;

absentia_numeric::validated! {
    /// How the value of a rating bears on whether it is given. Every slice has one entry for each of the
    /// [`levels`](Self::levels).
    #[derive(Debug, Clone, PartialEq)]
    pub struct Selection {
        #[serde(with = "packed")]
        levels: Vec<f64>,
        #[serde(with = "packed")]
        log_odds: Vec<f64>,
        #[serde(with = "packed")]
        log_odds_errors: Vec<f64>,
        /// That of the log-odds, levels × levels.
        #[serde(with = "packed")]
        covariance: Vec<f64>,
        #[serde(with = "packed")]
        observe_probabilities: Vec<f64>,
        #[serde(with = "packed")]
        unrated_shares: Vec<f64>,
        unrated_mean: f64,
        unrated_mean_error: f64,
        /// Whether the estimate stands clear of chance and of confounding.
        significant: bool,
        /// Why it is not known, if it is not.
        unknown: Option<Reason>,
        source: Source,
        answers: usize,
        survey: Answers,
        /// The number of ratings in the log.
        ratings: usize,
    }
}

/// An estimate without its covariance or its survey, as the first model files hold it. Each field is what the
/// method of [`Selection`] with that name gives.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub struct Summary {
    pub log_odds: Vec<f64>,
    pub log_odds_errors: Vec<f64>,
    pub observe_probabilities: Vec<f64>,
    pub unrated_shares: Vec<f64>,
    pub unrated_mean: f64,
    pub unrated_mean_error: f64,
    /// Whether the estimate stands clear of chance.
    pub significant: bool,
    pub source: Source,
    pub answers: usize,
}

/// No estimate goes beyond this, so that its exponential is safe in single precision.
const MAX_LOG_ODDS: f64 = 20.0;
/// Selection is absent if the root mean square of σ over the ratings is below this, at about 95%. It can then
/// move a mean by no more than so many standard deviations of the ratings.
const NEGLIGIBLE: f64 = 0.3;

pub(crate) fn centred(log_odds: &[f64]) -> Vec<f64> {
    let centre = log_odds.iter().sum::<f64>() / log_odds.len() as f64;
    log_odds.iter().map(|x| (x - centre).clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS)).collect()
}

/// The variance of a function with this `gradient`, by the delta method.
pub(crate) fn variance(covariance: &[f64], gradient: &[f64]) -> f64 {
    covariance.chunks_exact(gradient.len()).zip(gradient).map(|(row, g)| g * dot(row, gradient)).sum::<f64>().max(0.0)
}

/// The standard error of each level's log-odds less their mean by these `weights`.
fn contrast_errors(covariance: &[f64], weights: &[f64]) -> Vec<f64> {
    let contrast =
        |level: usize| weights.iter().enumerate().map(|(v, w)| f64::from(v == level) - w).collect::<Vec<_>>();
    (0..weights.len()).map(|level| variance(covariance, &contrast(level)).sqrt()).collect()
}

impl Selection {
    /// Restores the estimate for `log` from its `summary`, with those numbers unchanged. If they found no
    /// selection, the shape is unknown unless their errors are small.
    pub fn from_summary(summary: Summary, log: &Ratings) -> Result<Self, Error> {
        let mut selection = Self::assemble(summary, log);
        let levels = selection.levels.len();
        selection.covariance = vec![0.0; levels * levels];
        selection.validate().map_err(|_| Error::OtherLog)?;
        // Independent errors, and one in the slope that makes up the error of the unrated mean.
        let slope: Vec<f64> = selection.levels.iter().map(|value| value - selection.unrated_mean).collect();
        let gradient: Vec<f64> = slope.iter().zip(&selection.unrated_shares).map(|(x, share)| x * share).collect();
        let alone: f64 = gradient.iter().zip(&selection.log_odds_errors).map(|(g, error)| (g * error).powi(2)).sum();
        let shared =
            (selection.unrated_mean_error.powi(2) - alone).max(0.0) / dot(&gradient, &slope).powi(2).max(1e-12);
        let entry = |v: usize, w: usize| {
            shared * slope[v] * slope[w] + f64::from(v == w) * selection.log_odds_errors[v].powi(2)
        };
        selection.covariance = (0..levels * levels).map(|at| entry(at / levels, at % levels)).collect();
        let shares = selection.unrated_shares.clone();
        Ok(selection.judged(&shares, if levels == 1 { Reason::OneValue } else { Reason::Weak }))
    }

    pub(crate) fn new(
        summary: Summary,
        frame: &Frame,
        covariance: &DMatrix<f64>,
        survey: Answers,
        reason: Reason,
    ) -> Self {
        let (covariance, levels, shares) = (covariance.as_slice().to_vec(), frame.heights.len(), &frame.shares);
        let log_odds_errors = contrast_errors(&covariance, &vec![1.0 / levels as f64; levels]);
        let mut selection = Self { log_odds_errors, covariance, survey, ..Self::assemble(summary, &frame.log) };
        if selection.source == Source::Survey {
            selection.significant = selection.stands_out(shares);
        }
        selection.judged(shares, reason)
    }

    fn assemble(summary: Summary, log: &Ratings) -> Self {
        Self {
            levels: log.scale().levels().to_vec(),
            log_odds: summary.log_odds,
            log_odds_errors: summary.log_odds_errors,
            covariance: Vec::new(),
            observe_probabilities: summary.observe_probabilities,
            unrated_shares: summary.unrated_shares,
            unrated_mean: summary.unrated_mean,
            unrated_mean_error: summary.unrated_mean_error,
            significant: summary.significant,
            unknown: None,
            source: summary.source,
            answers: summary.answers,
            survey: Answers::default(),
            ratings: log.len(),
        }
    }

    /// Whether the slope of σ, or one of its levels, lies further from zero than chance explains.
    fn stands_out(&self, shares: &[f64]) -> bool {
        let mean = dot(shares, &self.levels);
        let slope: Vec<f64> = shares.iter().zip(&self.levels).map(|(share, value)| share * (value - mean)).collect();
        dot(&slope, &self.log_odds).abs() > 2.2 * self.variance(&slope).sqrt()
            || self.log_odds.iter().zip(&self.log_odds_errors).any(|(x, error)| x.abs() > 2.5 * error)
    }

    /// Marks the estimate as unknown for this `reason`, unless it shows either a selection or its absence.
    /// The levels count by their `shares`.
    fn judged(mut self, shares: &[f64], reason: Reason) -> Self {
        let root_mean_square = |x: Vec<f64>| x.iter().zip(shares).map(|(x, share)| share * x * x).sum::<f64>().sqrt();
        let centre = dot(shares, &self.log_odds);
        let size = root_mean_square(self.log_odds.iter().map(|x| x - centre).collect());
        let error = root_mean_square(contrast_errors(&self.covariance, shares));
        let present = self.significant && Strength::of(self.odds_ratio()) != Strength::None;
        let reason =
            if self.source == Source::Survey && reason != Reason::OneValue { Reason::SmallSurvey } else { reason };
        // The items' popularity has too many other causes to show an absence on its own.
        let absent = !matches!(reason, Reason::OneValue | Reason::EvenUsers) && size + 2.0 * error < NEGLIGIBLE;
        self.unknown = (!absent && !present).then_some(reason);
        self
    }

    fn validate(&self) -> Result<(), &'static str> {
        let levels = self.levels.len();
        let others = [&self.log_odds, &self.log_odds_errors, &self.observe_probabilities, &self.unrated_shares];
        let sound = (1..=Scale::MAX_LEVELS).contains(&levels)
            && others.iter().all(|other| other.len() == levels)
            && self.covariance.len() == levels * levels
            && self.log_odds.iter().all(|x| x.abs() <= MAX_LOG_ODDS)
            && self.observe_probabilities.iter().chain(&self.unrated_shares).all(|p| (0.0..=1.0).contains(p))
            && (self.unrated_mean + self.unrated_mean_error).is_finite();
        sound.then_some(()).ok_or("the selection estimate is damaged")
    }

    /// This estimate from a sample, as that of the whole `log`.
    pub(crate) fn of_whole(self, log: &Ratings) -> Self {
        Self { ratings: log.len(), ..self }
    }

    pub(crate) fn is_of(&self, log: &Ratings) -> bool {
        self.ratings == log.len() && self.levels == log.scale().levels() && self.survey.are_of(log)
    }

    pub(crate) fn survey(&self) -> &Answers {
        &self.survey
    }

    /// The variance that the error of σ gives to a function with this `gradient`.
    pub(crate) fn variance(&self, gradient: &[f64]) -> f64 {
        variance(&self.covariance, gradient)
    }

    /// Whether the errors can be stood behind. Without a survey they cannot, if the shape is unknown.
    pub fn is_bounded(&self) -> bool {
        self.unknown.is_none_or(|reason| reason == Reason::SmallSurvey)
    }

    /// The value of each level.
    pub fn levels(&self) -> &[f64] {
        &self.levels
    }

    /// σ_v: what each level adds to the log-odds that a given user rates a given item, centred on
    /// zero. Multiplying a distribution of chosen ratings by exp(−σ_v) gives that of unrated cells.
    /// Where the log cannot show them they are zero, or nearly.
    pub fn log_odds(&self) -> &[f64] {
        &self.log_odds
    }

    /// The standard errors of [`log_odds`](Self::log_odds). They allow for as much confounding as is usual.
    pub fn log_odds_errors(&self) -> &[f64] {
        &self.log_odds_errors
    }

    /// μ_v: the share of all cells of each level that are in the log. Unlike the log-odds, it also
    /// reflects that popular items may be better liked.
    pub fn observe_probabilities(&self) -> &[f64] {
        &self.observe_probabilities
    }

    /// The share of each level among the unrated cells.
    pub fn unrated_shares(&self) -> &[f64] {
        &self.unrated_shares
    }

    /// The mean rating of the unrated cells.
    pub fn unrated_mean(&self) -> f64 {
        self.unrated_mean
    }

    /// The standard error of [`unrated_mean`](Self::unrated_mean). Show it only if the estimate
    /// [`is_bounded`](Self::is_bounded).
    pub fn unrated_mean_error(&self) -> f64 {
        self.unrated_mean_error
    }

    /// The odds of being rated at the most favoured level over those at the least.
    pub fn odds_ratio(&self) -> f64 {
        let (low, high) = extremes(self.log_odds.iter().copied()).unwrap_or_default();
        (high - low).exp()
    }

    /// How strong the bias is.
    pub fn strength(&self) -> Strength {
        match self.unknown {
            Some(_) => Strength::Unknown,
            None if self.significant => Strength::of(self.odds_ratio()),
            None => Strength::None,
        }
    }

    /// Which values are favoured.
    pub fn shape(&self) -> Shape {
        match self.strength() {
            Strength::Unknown => Shape::Unknown,
            Strength::None => Shape::Flat,
            _ => Shape::of(&self.log_odds),
        }
    }

    /// Why the shape is unknown, if it is.
    pub fn reason(&self) -> Option<Reason> {
        self.unknown
    }

    /// What the estimate rests on.
    pub fn source(&self) -> Source {
        self.source
    }

    /// The number of survey answers that went into it: those about pairs that are not in the log.
    pub fn answers(&self) -> usize {
        self.answers
    }
}
