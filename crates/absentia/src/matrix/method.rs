//! The matrix methods by name, and their settings.

use super::{Design, Imputer, LogMode, Matrix, Missing, Scale};
use crate::names::{named, refuse_lacking};
use crate::words::count;
use crate::{Control, Error};
use absentia_bayes::{Bayes, BayesSettings};
use absentia_matrix::{LowFill, LowValue, Neighbours, RowMean};
use absentia_twoway::{self as twoway, TwoWay, TwoWaySettings};
use serde::{Deserialize, Serialize};

named! {
    /// A way to fill a table.
    Method, "matrix method" {
        /// Factors integrated out, with two-way noise, heavy tails, clusters and a detection curve.
        #[default]
        Bayes = "bayes",
        /// Two-way factor analysis: noise by row and by column (Sodebayashi et al.).
        TwoWay = "2fa",
        /// Factor analysis: noise by row.
        Fa = "fa",
        /// Factor analysis by columns: noise by column.
        FaColumns = "fac",
        /// Probabilistic PCA: one noise variance.
        Ppca = "ppca",
        /// One truncated singular value decomposition.
        Svd = "svd",
        /// The mean of each row.
        RowMean = "row-mean",
        /// The mean of the ten nearest features.
        Knn = "knn",
        /// A normal draw far below the sample's mean, as in Perseus.
        DownShift = "down-shift",
        /// The sample's 1% quantile, also known as MinDet.
        LowQuantile = "low-quantile",
        /// Half of the feature's least value.
        HalfMin = "half-min",
    }
}

const TWO_WAY: [(Method, twoway::Method); 5] = [
    (Method::TwoWay, twoway::Method::TwoWay),
    (Method::Fa, twoway::Method::Fa),
    (Method::FaColumns, twoway::Method::FaColumns),
    (Method::Ppca, twoway::Method::Ppca),
    (Method::Svd, twoway::Method::Svd),
];

const LOW: [(Method, LowValue); 3] = [
    (Method::DownShift, LowValue::DownShifted),
    (Method::LowQuantile, LowValue::Quantile),
    (Method::HalfMin, LowValue::HalfMinimum),
];

impl Method {
    /// Whether the method gives standard errors and draws.
    pub fn gives_uncertainty(self) -> bool {
        self == Self::Bayes
    }

    /// Whether the method estimates noise variances.
    pub fn gives_noise(self) -> bool {
        self.has_factors() && self != Self::Svd
    }

    /// Whether the method has a rank and iterates.
    pub(super) fn has_factors(self) -> bool {
        self == Self::Bayes || TWO_WAY.iter().any(|pair| pair.0 == self)
    }
}

/// How to fit a matrix model. A setting that is given is used as given. Giving
/// one that the method lacks is a usage error.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FitOptions {
    /// The method.
    pub method: Method,
    /// The number of factors, which is otherwise chosen from the data.
    pub rank: Option<usize>,
    /// Why cells are missing. Only `bayes` can do other than take them as random.
    pub missing: Missing,
    /// The samples' groups, batches and covariates. Only `bayes` fills by them, and a saved model keeps
    /// only what it needs of them.
    #[serde(skip)]
    pub design: Option<Design>,
    /// Whether to model the table on the log scale.
    pub log: LogMode,
    /// The most iterations, if not the method's own default.
    pub max_iter: Option<usize>,
    /// The change at which iterations stop, if not the method's own default; zero runs exactly `max_iter` of them.
    pub tol: Option<f64>,
    /// The seed.
    pub seed: u64,
    /// Whether the model is wanted only for the noise and the gaps, and need not fill well.
    #[serde(skip)]
    pub(super) inspecting: bool,
}

absentia_numeric::setters!(FitOptions {
    method: Method,
    rank: Option<usize>,
    missing: Missing,
    design: Option<Design>,
    log: LogMode,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
});

impl FitOptions {
    /// These settings for `method`, less those that it lacks.
    pub(super) fn for_method(&self, method: Method) -> Self {
        Self {
            method,
            rank: self.rank.filter(|_| method.has_factors()),
            max_iter: self.max_iter.filter(|_| method.has_factors()),
            tol: self.tol.filter(|_| method.has_factors()),
            ..self.clone()
        }
    }

    /// Fails if a setting is given that the method lacks.
    pub fn check(&self) -> Result<(), Error> {
        let kept = self.for_method(self.method);
        let lacking = [
            ("rank", self.rank != kept.rank),
            ("max-iter", self.max_iter != kept.max_iter),
            ("tol", self.tol.is_some() != kept.tol.is_some()),
        ];
        refuse_lacking(self.method.name(), &lacking)
    }
}

/// A model of any method.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fitted {
    Bayes(Box<Bayes>),
    TwoWay(Box<TwoWay>),
    RowMean(RowMean),
    Knn(Neighbours),
    Low(LowFill),
}

impl Fitted {
    pub fn new(table: &Matrix, scale: &Scale, options: &FitOptions, control: &Control) -> Result<Self, Error> {
        let &FitOptions { rank, missing, max_iter, tol, seed, inspecting, .. } = options;
        if let Some(&(_, value)) = LOW.iter().find(|pair| pair.0 == options.method) {
            return Ok(Self::Low(LowFill::fit(table, value, scale.shared().is_some_and(|own| own.is_log()), seed)?));
        }
        Ok(match TWO_WAY.iter().find(|(method, _)| *method == options.method) {
            Some(&(_, method)) => {
                let settings = TwoWaySettings::default()
                    .with_method(method)
                    .with_rank(rank)
                    .with_max_iter(max_iter)
                    .with_tol(tol)
                    .with_seed(seed);
                Self::TwoWay(TwoWay::fit(table, &settings, control)?.into())
            }
            None if options.method == Method::RowMean => Self::RowMean(RowMean::fit(table)?),
            None if options.method == Method::Knn => Self::Knn(Neighbours::fit(table)?),
            None => {
                let settings = BayesSettings::default()
                    .with_rank(rank)
                    .with_missing(missing)
                    .with_factors_only(inspecting)
                    .with_design(options.design.clone())
                    .with_one_unit(scale.shared().is_some())
                    .with_max_iter(max_iter)
                    .with_tol(tol)
                    .with_seed(seed);
                Self::Bayes(Bayes::fit(table, &settings, control)?.into())
            }
        })
    }

    pub fn imputer(&self) -> &dyn Imputer {
        match self {
            Self::Bayes(model) => &**model,
            Self::TwoWay(model) => &**model,
            Self::RowMean(model) => model,
            Self::Knn(model) => model,
            Self::Low(model) => model,
        }
    }

    pub fn method(&self) -> Method {
        match self {
            Self::Bayes(_) => Method::Bayes,
            Self::TwoWay(model) => {
                TWO_WAY.iter().find(|(_, inner)| *inner == model.method()).map_or(Method::TwoWay, |pair| pair.0)
            }
            Self::RowMean(_) => Method::RowMean,
            Self::Knn(_) => Method::Knn,
            Self::Low(model) => LOW.iter().find(|pair| pair.1 == model.value()).map_or(Method::HalfMin, |pair| pair.0),
        }
    }

    pub fn is_low(&self) -> bool {
        matches!(self, Self::Low(_))
    }

    pub fn bayes(&self) -> Option<&Bayes> {
        if let Self::Bayes(model) = self { Some(model) } else { None }
    }

    /// The settings that were given or chosen, in words.
    pub fn details(&self) -> Vec<String> {
        match self {
            Self::Bayes(model) => vec![count(model.rank(), "factor"), count(model.clusters(), "cluster")],
            Self::TwoWay(model) => vec![count(model.rank(), "factor")],
            _ => Vec::new(),
        }
    }
}
