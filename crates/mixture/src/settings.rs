//! What to fit, and how.

use absentia_numeric::settings::{SettingError, Stopping, non_negative, require, within};
use serde::{Deserialize, Serialize};

/// The missing-data model: the chance μ_vd that item d is rated by someone who would give it level v.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Missing {
    /// Missing at random: the gaps are ignored.
    Mar,
    /// One chance per level, μ_v (equation 5).
    CptV,
    /// logistic(σ_v + ω_d), with a term for the level and one for the item (equation 6).
    #[default]
    LogitVd,
}

/// The priors. A count is the number of imaginary observations, one less than the parameter of the
/// Dirichlet or beta distribution, so zero is flat.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Priors {
    /// Imaginary users in each class (α − 1, equation 1).
    pub class_count: f64,
    /// Imaginary ratings of each level, for each item and class (φ − 1, equation 2).
    pub value_count: f64,
    /// Further imaginary ratings for each item and class, spread over the levels as the item's and the
    /// class's own profiles suggest.
    pub centred_count: f64,
    /// Whether the log-odds of the levels keep the shape of the selection estimate, tilted so that the
    /// model agrees with its mean of the unrated cells. Otherwise they only start there.
    pub anchored: bool,
    /// CPT-v, not anchored: imaginary rated cells, and as many unrated ones, at each level.
    pub observe_count: f64,
    /// Logit-vd, not anchored: the precision of the normal prior on σ_v.
    pub level_precision: f64,
    /// Logit-vd: the precision of the normal prior on ω_d.
    pub item_precision: f64,
}

absentia_numeric::setters!(Priors {
    class_count: f64,
    value_count: f64,
    centred_count: f64,
    anchored: bool,
    observe_count: f64,
    level_precision: f64,
    item_precision: f64,
});

/// As [`Priors::PAPER`], but anchored, with a `value_count` of 0.5 and a `centred_count` of 20.
impl Default for Priors {
    fn default() -> Self {
        Self { value_count: 0.5, centred_count: 20.0, anchored: true, ..Self::PAPER }
    }
}

impl Priors {
    /// The paper's broad priors, under which EM learns everything.
    pub const PAPER: Self = Self {
        class_count: 1.0,
        value_count: 1.0,
        centred_count: 0.0,
        anchored: false,
        observe_count: 1.0,
        level_precision: 0.01,
        item_precision: 0.1,
    };

    /// No priors: maximum likelihood.
    pub const FLAT: Self = Self {
        class_count: 0.0,
        value_count: 0.0,
        centred_count: 0.0,
        anchored: false,
        observe_count: 0.0,
        level_precision: 0.0,
        item_precision: 0.0,
    };
}

/// The settings of [`Mixture::fit`](crate::Mixture::fit).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MixtureSettings {
    /// The missing-data model.
    pub missing: Missing,
    /// The number of classes K, up to [`MAX_CLASSES`](Self::MAX_CLASSES). When `None` it starts at 16, and is doubled
    /// up to 64 while the likelihood of 15% held-out ratings clearly rises, or else halved while that holds. Above two
    /// million ratings the search runs on a sample of users, and its answer is doubled. It passes 16 only while the
    /// tables fit in 1 GB.
    pub classes: Option<usize>,
    /// The most EM iterations of a run; 200 when `None`.
    pub max_iter: Option<usize>,
    /// A run stops when an iteration changes the objective by less than this share of it; 1e-5 when
    /// `None`. Zero runs exactly `max_iter` iterations.
    pub tol: Option<f64>,
    /// The number of runs from different starts, of which the best is kept; when `None`, three up to
    /// 200,000 ratings and one beyond.
    pub restarts: Option<usize>,
    /// The priors.
    pub priors: Priors,
    /// Whether to take longer steps than plain EM, as by default. One that lowers the objective is taken back.
    pub accelerate: bool,
    /// The seed of the starts and of the held-out ratings.
    pub seed: u64,
}

absentia_numeric::setters!(MixtureSettings {
    missing: Missing,
    classes: Option<usize>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    restarts: Option<usize>,
    priors: Priors,
    accelerate: bool,
    seed: u64,
});

impl Default for MixtureSettings {
    fn default() -> Self {
        Self::new(Missing::default())
    }
}

impl MixtureSettings {
    /// The most classes.
    pub const MAX_CLASSES: usize = 256;
    /// The most memory that the tables of a fit may take.
    pub const MAX_BYTES: u64 = 16_000_000_000;

    /// The defaults for a missing-data model.
    pub fn new(missing: Missing) -> Self {
        Self {
            missing,
            classes: None,
            max_iter: None,
            tol: None,
            restarts: None,
            priors: Priors::default(),
            accelerate: true,
            seed: 0,
        }
    }

    /// The paper's own form: [`Priors::PAPER`] and plain EM.
    pub fn paper(missing: Missing) -> Self {
        Self { priors: Priors::PAPER, accelerate: false, ..Self::new(missing) }
    }

    pub(crate) fn stopping(&self) -> Result<Stopping, SettingError> {
        Stopping { max_iter: 200, tol: 1e-5 }.or_given(self.max_iter, self.tol)
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        within("classes", self.classes, 1..=Self::MAX_CLASSES)?;
        require(self.restarts != Some(0), "restarts", "at least 1")?;
        self.stopping()?;
        let priors = self.priors;
        let strengths = [
            priors.class_count,
            priors.value_count,
            priors.centred_count,
            priors.observe_count,
            priors.level_precision,
            priors.item_precision,
        ];
        strengths.into_iter().try_for_each(|strength| non_negative("each prior", Some(strength)))
    }
}
