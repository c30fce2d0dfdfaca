//! The rating methods by name, and their settings.

use super::{RatingModel, Ratings};
use crate::names::{named, refuse_lacking};
use crate::words::{count, fitted};
use crate::{Control, Error};
use absentia_baselines::{
    Biases, BiasesSettings, Constant, ItemKnn, ItemKnnSettings, LogisticMf, LogisticMfSettings, Mf, MfSettings,
    Popularity,
};
use absentia_exposure::{Exposure, ExposureSettings};
use absentia_mixture::{Missing, Mixture, MixtureSettings};
use absentia_selection::Selection;
use serde::{Deserialize, Serialize};

named! {
    /// A way to model ratings.
    Method, "rating method" {
        /// What people rate and how they rate it, modelled together.
        #[default]
        Exposure = "exposure",
        /// The mixture of Marlin et al. that ignores selection.
        Mar = "mar",
        /// Their mixture in which the chance of being rated depends on the value.
        CptV = "cpt-v",
        /// Their mixture in which it depends on the value and the item.
        LogitVd = "logit-vd",
        /// Matrix factorisation with biases.
        Mf = "mf",
        /// Item-based nearest neighbours.
        ItemKnn = "item-knn",
        /// The mean plus a bias for the user and one for the item.
        Biases = "biases",
        /// The same answer for every pair.
        Constant = "constant",
        /// Items ranked by how often they are rated; it predicts no rating.
        Popularity = "popularity",
        /// The same in the last tenth of the log, by time.
        RecentPopularity = "recent-popularity",
    }
}

impl Method {
    /// Whether the method models selection, and so can learn from a survey.
    pub fn takes_survey(self) -> bool {
        matches!(self, Self::Exposure | Self::CptV | Self::LogitVd)
    }

    /// Whether the method can rank the items of a log of clicks.
    pub fn takes_clicks(self) -> bool {
        matches!(self, Self::Exposure | Self::Popularity | Self::RecentPopularity)
    }

    fn is_mixture(self) -> bool {
        matches!(self, Self::Mar | Self::CptV | Self::LogitVd)
    }

    fn has_rank(self) -> bool {
        matches!(self, Self::Exposure | Self::Mf)
    }

    fn iterates(self) -> bool {
        self.is_mixture() || self.has_rank() || self == Self::Biases
    }
}

/// How to fit a rating model. A setting that is `None` takes the method's default, which that method's own settings
/// state. Giving one that the method lacks is a usage error.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FitOptions {
    /// The method.
    pub method: Method,
    /// The number of classes of a mixture; chosen on held-out ratings when `None`.
    pub classes: Option<usize>,
    /// The most factors of `exposure` and `mf`.
    pub rank: Option<usize>,
    /// The most iterations.
    pub max_iter: Option<usize>,
    /// The relative change at which iterations stop; zero runs exactly `max_iter` of them.
    pub tol: Option<f64>,
    /// The number of starts of a mixture, of which the best is kept.
    pub restarts: Option<usize>,
    /// Whether a mixture, `mf` or `item-knn` takes the form that it has in Marlin et al.
    pub paper: bool,
    /// The seed.
    pub seed: u64,
}

absentia_numeric::setters!(FitOptions {
    method: Method,
    classes: Option<usize>,
    rank: Option<usize>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    restarts: Option<usize>,
    paper: bool,
    seed: u64,
});

impl FitOptions {
    /// These settings for `method`, less those that it lacks.
    pub(super) fn for_method(&self, method: Method) -> Self {
        Self {
            method,
            classes: self.classes.filter(|_| method.is_mixture()),
            rank: self.rank.filter(|_| method.has_rank()),
            max_iter: self.max_iter.filter(|_| method.iterates()),
            tol: self.tol.filter(|_| method.iterates()),
            restarts: self.restarts.filter(|_| method.is_mixture()),
            paper: self.paper && (method.is_mixture() || matches!(method, Method::Mf | Method::ItemKnn)),
            seed: self.seed,
        }
    }

    fn for_mf(&self) -> MfSettings {
        MfSettings::default().with_rank(self.rank).with_max_iter(self.max_iter).with_tol(self.tol).with_seed(self.seed)
    }

    /// Fails if a setting, or a survey, is given that the method lacks.
    pub fn check(&self, with_survey: bool) -> Result<(), Error> {
        self.check_among(&[self.method], with_survey)
    }

    /// Fails if a setting, or a survey, is given that none of `methods` takes.
    pub(super) fn check_among(&self, methods: &[Method], with_survey: bool) -> Result<(), Error> {
        let lacking =
            |given: fn(&Self) -> bool| given(self) && !methods.iter().any(|&method| given(&self.for_method(method)));
        let options = [
            ("survey", with_survey && !methods.iter().any(|method| method.takes_survey())),
            ("classes", lacking(|options| options.classes.is_some())),
            ("rank", lacking(|options| options.rank.is_some())),
            ("max-iter", lacking(|options| options.max_iter.is_some())),
            ("tol", lacking(|options| options.tol.is_some())),
            ("restarts", lacking(|options| options.restarts.is_some())),
            ("paper", lacking(|options| options.paper)),
        ];
        refuse_lacking(methods[0].name(), &options)
    }
}

/// A model of any method.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fitted {
    Exposure(Box<Exposure>),
    Mixture(Box<Mixture>),
    Mf(Box<Mf>),
    LogisticMf(Box<LogisticMf>),
    ItemKnn(Box<ItemKnn>),
    Biases(Box<Biases>),
    Constant(Box<Constant>),
    Popularity(Box<Popularity>),
    RecentPopularity(Box<Popularity>),
}

impl Fitted {
    pub fn new(
        log: &Ratings,
        survey: Option<&Ratings>,
        options: &FitOptions,
        control: &Control,
    ) -> Result<Self, Error> {
        let &FitOptions { method, classes, rank, max_iter, tol, restarts, paper, seed } = options;
        let mixture = |missing| -> Result<Self, Error> {
            let form = if paper { MixtureSettings::paper(missing) } else { MixtureSettings::new(missing) };
            let settings = form
                .with_classes(classes)
                .with_max_iter(max_iter)
                .with_tol(tol)
                .with_restarts(restarts)
                .with_seed(seed);
            Ok(Self::Mixture(Mixture::fit(log, survey, &settings, control)?.into()))
        };
        Ok(match method {
            Method::Exposure => {
                let settings =
                    ExposureSettings::default().with_rank(rank).with_max_iter(max_iter).with_tol(tol).with_seed(seed);
                Self::Exposure(Exposure::fit(log, survey, &settings, control)?.into())
            }
            Method::Mar => mixture(Missing::Mar)?,
            Method::CptV => mixture(Missing::CptV)?,
            Method::LogitVd => mixture(Missing::LogitVd)?,
            Method::Mf if paper => {
                let settings = LogisticMfSettings::default().with_rank(rank).with_max_iter(max_iter).with_tol(tol);
                Self::LogisticMf(LogisticMf::fit(log, &settings.with_seed(seed), control)?.into())
            }
            Method::Mf => Self::Mf(Mf::fit(log, &options.for_mf(), control)?.into()),
            Method::ItemKnn => {
                let form = if paper { ItemKnnSettings::paper() } else { ItemKnnSettings::default() };
                let settings = form.with_seed(seed);
                Self::ItemKnn(ItemKnn::fit(log, &settings, control)?.into())
            }
            Method::Biases => {
                let settings = BiasesSettings::default().with_max_iter(max_iter).with_tol(tol);
                Self::Biases(Biases::fit(log, &settings, control)?.into())
            }
            Method::Constant => Self::Constant(Constant::fit(log)?.into()),
            Method::Popularity => Self::Popularity(Popularity::fit(log)?.into()),
            Method::RecentPopularity => Self::RecentPopularity(Popularity::fit_recent(log)?.into()),
        })
    }

    pub fn weighted(log: &Ratings, weights: &[f32], options: &FitOptions, control: &Control) -> Result<Self, Error> {
        if (options.method, options.paper) != (Method::Mf, false) {
            return Err(Error::Usage(format!(
                "only mf in its usual form takes weights, and this is {}{}",
                options.method,
                if options.paper { " in the paper's form" } else { "" },
            )));
        }
        Ok(Self::Mf(Mf::fit_weighted(log, Some(weights), &options.for_mf(), control)?.into()))
    }

    pub fn model(&self) -> &dyn RatingModel {
        match self {
            Self::Exposure(model) => &**model,
            Self::Mixture(model) => &**model,
            Self::Mf(model) => &**model,
            Self::LogisticMf(model) => &**model,
            Self::ItemKnn(model) => &**model,
            Self::Biases(model) => &**model,
            Self::Constant(model) => &**model,
            Self::Popularity(model) => &**model,
            Self::RecentPopularity(model) => &**model,
        }
    }

    pub fn method(&self) -> Method {
        match self {
            Self::Exposure(_) => Method::Exposure,
            Self::Mixture(model) => match model.missing() {
                Missing::Mar => Method::Mar,
                Missing::CptV => Method::CptV,
                _ => Method::LogitVd,
            },
            Self::Mf(_) | Self::LogisticMf(_) => Method::Mf,
            Self::ItemKnn(_) => Method::ItemKnn,
            Self::Biases(_) => Method::Biases,
            Self::Constant(_) => Method::Constant,
            Self::Popularity(_) => Method::Popularity,
            Self::RecentPopularity(_) => Method::RecentPopularity,
        }
    }

    pub fn selection(&self) -> Option<&Selection> {
        match self {
            Self::Exposure(model) => Some(model.selection()).filter(|_| !model.log().is_clicks()),
            Self::Mixture(model) => model.selection(),
            _ => None,
        }
    }

    /// The learned chance that each level is rated.
    pub fn observe_probabilities(&self) -> Option<Vec<f64>> {
        match self {
            Self::Mixture(model) => model.observe_probabilities(None),
            _ => Some(self.selection()?.observe_probabilities().to_vec()),
        }
    }

    /// What was fitted and how the fit ended, in words.
    pub fn summary(&self) -> Vec<String> {
        let (method, model) = (self.method(), self.model());
        let mut lines = match self {
            Self::Exposure(model) => describe_exposure(model),
            _ => vec![fitted(method.name(), self.details(), model.trace())],
        };
        if model.log().scale().levels().len() == 1 && !model.log().is_clicks() {
            lines.push(if method.takes_clicks() {
                "The ratings are all equal, so they are ranked as clicks.".into()
            } else {
                format!("Warning: the ratings are all equal, so {method} cannot tell items apart; the default method ranks them as clicks.")
            });
        }
        if method == Method::RecentPopularity && model.log().times().is_none() {
            lines.push("Warning: the log has no times, so this is plain popularity.".into());
        }
        lines
    }

    fn details(&self) -> Vec<String> {
        match self {
            Self::Mixture(model) => {
                vec![format!("{} class{}", model.classes(), if model.classes() == 1 { "" } else { "es" })]
            }
            Self::Mf(model) => vec![count(model.rank(), "factor")],
            Self::LogisticMf(model) => vec![count(model.rank(), "factor")],
            _ => Vec::new(),
        }
    }
}

fn describe_exposure(model: &Exposure) -> Vec<String> {
    let stages = |converged: bool| {
        let stages = model.stages().iter().filter(|stage| stage.converged == converged && stage.iterations > 0);
        stages
            .map(|stage| format!("{} ({})", stage.name, count(stage.iterations, "step")))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut line = format!("Method exposure: {}.", count(model.rank(), "factor"));
    for (outcome, stages) in [("Converged", stages(true)), ("Ran all their iterations", stages(false))] {
        if !stages.is_empty() {
            line += &format!(" {outcome}: {stages}.");
        }
    }
    let recency = "Lists are for what comes next: they weigh recency as the end of the log suggests.";
    [line].into_iter().chain(model.uses_time().then(|| recency.into())).collect()
}
