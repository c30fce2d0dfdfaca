//! The methods compared, and the settings that the paper tries for each.

use absentia_baselines::{ItemKnn, ItemKnnSettings, LogisticMf, LogisticMfSettings, Mf, MfSettings};
use absentia_exposure::{Exposure, ExposureSettings};
use absentia_mixture::{Missing, Mixture, MixtureSettings};
use absentia_ratings::{Control, RatingModel, Ratings};
use anyhow::Result;
use serde::Serialize;

const SIZES: [usize; 4] = [1, 5, 10, 20];
const PENALTIES: [f64; 4] = [0.1, 1.0, 5.0, 10.0];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Knn,
    Mf,
    Mixture(Missing),
    Exposure,
}

/// The paper's five methods, then our default.
pub const METHODS: [Method; 6] = [
    Method::Knn,
    Method::Mf,
    Method::Mixture(Missing::Mar),
    Method::Mixture(Missing::CptV),
    Method::Mixture(Missing::LogitVd),
    Method::Exposure,
];

/// A method as the paper describes it, or as this workspace fits it by default.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Paper,
    Ours,
    /// MF as a bare inner product, with neither the paper's logistic function nor our mean.
    Bare,
}

impl Form {
    pub const BOTH: [Self; 2] = [Self::Paper, Self::Ours];
    pub const ALL: [Self; 3] = [Self::Paper, Self::Ours, Self::Bare];

    pub fn name(self) -> &'static str {
        match self {
            Self::Paper => "paper's form",
            Self::Ours => "our form",
            Self::Bare => "bare product",
        }
    }
}

/// A method with its settings.
pub enum Candidate {
    Knn(ItemKnnSettings),
    Mf(MfSettings),
    LogisticMf(LogisticMfSettings),
    Mixture(MixtureSettings),
    Exposure(ExposureSettings),
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Knn => "iKNN",
            Self::Mf => "MF",
            Self::Mixture(Missing::Mar) => "MM/MAR",
            Self::Mixture(Missing::CptV) => "MM/CPT-v",
            Self::Mixture(_) => "MM/Logit-vd",
            Self::Exposure => "exposure",
        }
    }

    /// Whether it takes the ratings to be missing at random.
    pub fn ignores_selection(self) -> bool {
        matches!(self, Self::Knn | Self::Mf | Self::Mixture(Missing::Mar))
    }

    /// The settings to choose among, simplest first; none if the method has no such form.
    pub fn candidates(self, form: Form, seed: u64) -> Vec<Candidate> {
        let mf = MfSettings::default().with_seed(seed);
        let grid = SIZES.iter().flat_map(|&rank| PENALTIES.map(|penalty| (rank, penalty)));
        match (self, form) {
            (Self::Knn, Form::Paper) => vec![Candidate::Knn(ItemKnnSettings::paper())],
            (Self::Knn, Form::Ours) => vec![Candidate::Knn(ItemKnnSettings::default())],
            (Self::Mf, Form::Paper) => {
                let usual = LogisticMfSettings::default().with_seed(seed);
                let settings = grid.map(|(rank, penalty)| usual.clone().with_rank(rank).with_penalty(penalty));
                settings.map(Candidate::LogisticMf).collect()
            }
            (Self::Mf, Form::Bare) => {
                let settings = grid.map(|(rank, penalty)| mf.clone().with_rank(rank).with_penalty(penalty));
                settings.map(|settings| Candidate::Mf(settings.with_biases(false))).collect()
            }
            (Self::Mf, Form::Ours) => vec![Candidate::Mf(mf)],
            (Self::Mixture(missing), Form::Paper) => {
                let candidate = |classes| Candidate::Mixture(mixture(missing, form, Some(classes), seed));
                SIZES.map(candidate).into()
            }
            (Self::Mixture(missing), Form::Ours) => {
                vec![Candidate::Mixture(mixture(missing, form, None, seed))]
            }
            (Self::Exposure, Form::Paper) | (_, Form::Bare) => Vec::new(),
            (Self::Exposure, Form::Ours) => {
                vec![Candidate::Exposure(ExposureSettings::default().with_seed(seed))]
            }
        }
    }
}

pub fn mixture(missing: Missing, form: Form, classes: Option<usize>, seed: u64) -> MixtureSettings {
    let usual = match form {
        Form::Paper => MixtureSettings::paper(missing),
        _ => MixtureSettings::new(missing),
    };
    usual.with_classes(classes).with_seed(seed)
}

impl Candidate {
    pub fn fit(&self, log: &Ratings) -> Result<Box<dyn RatingModel>> {
        let control = Control::default();
        Ok(match self {
            Self::Knn(settings) => Box::new(ItemKnn::fit(log, settings, &control)?),
            Self::Mf(settings) => Box::new(Mf::fit(log, settings, &control)?),
            Self::LogisticMf(settings) => Box::new(LogisticMf::fit(log, settings, &control)?),
            Self::Mixture(settings) => Box::new(Mixture::fit(log, None, settings, &control)?),
            Self::Exposure(settings) => Box::new(Exposure::fit(log, None, settings, &control)?),
        })
    }

    /// What sets it apart from the method's other candidates.
    pub fn label(&self) -> String {
        let label = match self {
            Self::Mf(MfSettings { rank, penalty, .. }) | Self::LogisticMf(LogisticMfSettings { rank, penalty, .. }) => {
                rank.zip(*penalty).map(|(rank, penalty)| format!("K = {rank}, λ = {penalty}"))
            }
            Self::Mixture(settings) => settings.classes.map(|classes| format!("K = {classes}")),
            Self::Knn(_) | Self::Exposure(_) => None,
        };
        label.unwrap_or_default()
    }
}
