//! The estimate, and what follows from it.

use crate::curve::{Curve, basis};
use crate::moments::Moments;
use crate::survey::{Answers, belief};
use crate::verdict::extremes;
use crate::{Error, Profiles, Shape, Strength};
use absentia_numeric::kernels::dot;
use absentia_numeric::newton::Posterior;
use absentia_numeric::packed;
use absentia_numeric::special::normalise;
use absentia_ratings::{Control, Ratings, Scale, Survey};
use nalgebra::DVector;
use serde::{Deserialize, Serialize};

/// What an estimate rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// The log alone: generous users have more ratings if high values are rated more often.
    Log,
    /// The log alone, in which everyone was made to rate about as many items: well-liked items have
    /// more ratings if high values are rated more often.
    LogByItem,
    /// A survey, with the estimate from the log as its prior.
    Survey,
}

impl Source {
    /// What must be true for the estimate to be right, as a clause to show beside it.
    pub fn assumption(self) -> &'static str {
        match self {
            Self::Log => "how much people rate is otherwise unrelated to how generous they are",
            Self::LogByItem => "the popularity of an item is otherwise unrelated to how well it is liked",
            Self::Survey => "the survey's items were assigned at random and answered whatever people thought of them",
        }
    }
}

absentia_numeric::validated! {
    /// How the value of a rating bears on whether it is given. Every slice has one entry per level of the
    /// log's scale.
    #[derive(Debug, Clone, PartialEq)]
    pub struct Selection {
        #[serde(with = "packed")]
        log_odds: Vec<f64>,
        #[serde(with = "packed")]
        log_odds_errors: Vec<f64>,
        #[serde(with = "packed")]
        observe_probabilities: Vec<f64>,
        #[serde(with = "packed")]
        unrated_shares: Vec<f64>,
        unrated_mean: f64,
        unrated_mean_error: f64,
        significant: bool,
        source: Source,
        answers: usize,
    }
}

/// No estimate goes beyond this, so that its exponential is safe in single precision.
const MAX_LOG_ODDS: f64 = 20.0;

impl Selection {
    /// Estimates the selection in `log`. A `survey` of randomly assigned items is matched to it by id, and
    /// counts in proportion to its size. The levels are those of the log and the survey together.
    pub fn fit(log: &Ratings, survey: Option<&Ratings>, control: &Control) -> Result<Self, Error> {
        let (log, survey) = &Survey::matched(log, survey)?;
        control.check()?;
        let (scale, basis) = (log.scale(), basis(log.scale()));
        let profiles = Profiles::of(log.by_user(), scale);
        let user_profiles = has_quota(log, &profiles).then(|| Profiles::of(log.by_item(), scale));
        let (source, moments) = match &user_profiles {
            None => (Source::Log, Moments::new(log.by_user(), scale, &basis, &profiles)),
            Some(profiles) => (Source::LogByItem, Moments::new(log.by_item(), scale, &basis, profiles)),
        };
        let curve = moments.map_or(Ok(Curve::UNKNOWN), |moments| Curve::fit(&moments, control))?;
        let belief = match survey {
            None => belief(&curve, &basis, 0.0),
            Some(survey) => Answers::new(survey, scale, &profiles).update(&curve, &basis, control)?,
        };
        let mut selection = Self::implied_by(&belief, log, &profiles);
        selection.answers = survey.as_ref().map_or(0, |survey| survey.answers().len());
        (selection.source, selection.significant) = match survey {
            None => (source, curve.significant),
            Some(_) => (Source::Survey, selection.stands_out()),
        };
        Ok(selection)
    }

    fn implied_by(belief: &Posterior, log: &Ratings, profiles: &Profiles) -> Self {
        let (values, count) = (log.scale().levels(), belief.mean.len());
        let centre = belief.mean.iter().sum::<f64>() / count as f64;
        let log_odds: Vec<f64> = belief.mean.iter().map(|x| (x - centre).clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS)).collect();
        let error = |weights: &[f64]| {
            let weights = DVector::from_row_slice(weights);
            weights.dot(&(&belief.covariance * &weights)).max(0.0).sqrt()
        };
        let error_of = |level: usize| {
            let contrast: Vec<f64> = (0..count).map(|v| f64::from(v == level) - 1.0 / count as f64).collect();
            error(&contrast)
        };

        let inverse_odds: Vec<f64> = log_odds.iter().map(|x| (-x).exp()).collect();
        let mut shares = vec![0.0; count];
        profiles.unselected(None, &inverse_odds, &mut shares);
        // A trace of the overall shares keeps them defined when every cell is rated.
        let mut unrated: Vec<f64> = shares.iter().map(|share| 1e-9 * share).collect();
        for (item, counts) in profiles.iter().enumerate() {
            let gaps = log.users().len() as f64 - f64::from(counts.iter().sum::<u32>());
            profiles.unselected(Some(item), &inverse_odds, &mut shares);
            unrated.iter_mut().zip(&shares).for_each(|(sum, share)| *sum += gaps * share);
        }
        let chance = |(rated, unrated): (&f64, &f64)| rated / (rated + unrated);
        let observe_probabilities = profiles.totals().iter().zip(&unrated).map(chance).collect();
        normalise(&mut unrated);
        let unrated_mean = dot(&unrated, values);
        let leverage: Vec<f64> =
            unrated.iter().zip(values).map(|(share, value)| share * (value - unrated_mean)).collect();
        Self {
            log_odds,
            log_odds_errors: (0..count).map(error_of).collect(),
            observe_probabilities,
            unrated_shares: unrated,
            unrated_mean,
            unrated_mean_error: error(&leverage),
            significant: false,
            source: Source::Log,
            answers: 0,
        }
    }

    /// Whether some level lies further from the average than chance explains.
    fn stands_out(&self) -> bool {
        self.log_odds.iter().zip(&self.log_odds_errors).any(|(x, error)| x.abs() > 2.5 * error)
    }

    fn validate(&self) -> Result<(), &'static str> {
        let levels = self.log_odds.len();
        let others = [&self.log_odds_errors, &self.observe_probabilities, &self.unrated_shares];
        let sound = (1..=Scale::MAX_LEVELS).contains(&levels)
            && others.iter().all(|other| other.len() == levels)
            && self.log_odds.iter().all(|x| x.abs() <= MAX_LOG_ODDS)
            && self.observe_probabilities.iter().chain(&self.unrated_shares).all(|p| (0.0..=1.0).contains(p))
            && (self.unrated_mean + self.unrated_mean_error).is_finite();
        sound.then_some(()).ok_or("the selection estimate is damaged")
    }

    /// σ_v: what each level adds to the log-odds that a given user rates a given item, centred on
    /// zero. Multiplying a distribution of chosen ratings by exp(−σ_v) gives that of unrated cells.
    pub fn log_odds(&self) -> &[f64] {
        &self.log_odds
    }

    /// The standard errors of [`log_odds`](Self::log_odds), if the [`Source::assumption`] holds.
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

    /// The standard error of [`unrated_mean`](Self::unrated_mean).
    pub fn unrated_mean_error(&self) -> f64 {
        self.unrated_mean_error
    }

    /// The odds of being rated at the most favoured level over those at the least.
    pub fn odds_ratio(&self) -> f64 {
        let (low, high) = extremes(&self.log_odds);
        (high - low).exp()
    }

    /// How strong the bias is.
    pub fn strength(&self) -> Strength {
        if self.significant { Strength::of(self.odds_ratio()) } else { Strength::None }
    }

    /// Which values are favoured.
    pub fn shape(&self) -> Shape {
        if self.strength() == Strength::None { Shape::Flat } else { Shape::of(&self.log_odds) }
    }

    /// What the estimate rests on.
    pub fn source(&self) -> Source {
        self.source
    }

    /// The number of survey answers that went into it.
    pub fn answers(&self) -> usize {
        self.answers
    }
}

/// Whether the users' numbers of ratings vary far less than chance alone would make them, as when
/// everyone is told to rate the same number. They then say nothing about selection.
fn has_quota(log: &Ratings, profiles: &Profiles) -> bool {
    let users = log.users().len() as f64;
    let rated_share = |counts: &[u32]| f64::from(counts.iter().sum::<u32>()) / users;
    let by_chance: f64 = profiles.iter().map(rated_share).map(|p| p * (1.0 - p)).sum();
    let lengths = log.by_user().iter().map(|row| row.len() as f64);
    absentia_numeric::stats::mean_variance(lengths)
        .is_some_and(|(mean, variance)| mean >= 5.0 && variance < 0.4 * by_chance)
}
