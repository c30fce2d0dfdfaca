//! A fitted rating model of any method.

use super::checks::checked;
use super::inspect::{Bias, describe};
use super::method::Fitted;
use super::{FitOptions, Method, RatingModel, Ratings, Recommender};
use crate::words::{digits, fitted, percent};
use crate::{Control, Error};

use serde::{Deserialize, Serialize};

/// A rating model of any method, which can be saved. It holds the log that it was fitted on, to leave
/// rated items out of lists and to add new ratings to old ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    settings: Option<FitOptions>,
    #[serde(rename = "parameters")]
    fitted: Fitted,
    #[serde(skip)]
    pub(crate) migration: Option<String>,
}

impl Model {
    /// Fits `log`, the ratings that people chose to give. A `survey` holds ratings of randomly assigned
    /// items, and is matched to the log by id.
    pub fn fit(
        log: &Ratings,
        survey: Option<&Ratings>,
        options: &FitOptions,
        control: &Control,
    ) -> Result<Self, Error> {
        options.check(survey.is_some())?;
        control.check()?;
        let log = checked(log, survey)?;
        let fitted = Fitted::new(&log, survey, options, control)?;
        Ok(Self { settings: Some(options.clone()), fitted, migration: None })
    }

    /// The settings that it was fitted with, unless it comes from a file that did not record them.
    pub fn settings(&self) -> Option<&FitOptions> {
        self.settings.as_ref()
    }

    /// What had to be done to open the earlier release's file that it comes from, if that changed its answers.
    pub fn migration(&self) -> Option<&str> {
        self.migration.as_deref()
    }

    /// The method.
    pub fn method(&self) -> Method {
        self.fitted.method()
    }

    /// The model proper, with its log, scale and trace.
    pub fn rating_model(&self) -> &dyn RatingModel {
        self.fitted.model()
    }

    /// Serves the model by id, with any `history` of newer ratings added to what it knows of each user.
    pub fn recommender<'a>(&'a self, history: Option<&'a Ratings>) -> Result<Recommender<'a>, Error> {
        let Some(history) = history else {
            return Ok(Recommender::new(self.rating_model()));
        };
        Recommender::with_history(self.rating_model(), history).map_err(|error| Error::from(error).about("the history"))
    }

    /// The selection bias that the model corrects for, if it corrects for any.
    pub fn bias(&self) -> Option<Bias> {
        Some(Bias::of(self.fitted.selection()?, self.rating_model().log()))
    }

    /// The learned chance that each level of the scale is rated, if the method models it.
    pub fn observe_probabilities(&self) -> Option<Vec<f64>> {
        self.fitted.observe_probabilities()
    }

    /// What was fitted and what it found, in plain words.
    pub fn summary(&self) -> Vec<String> {
        let model = self.rating_model();
        let mut lines = describe(model.log());
        lines.push(fitted(self.method().name(), self.fitted.details(), model.trace()));
        lines.extend(self.bias().into_iter().flat_map(|bias| [bias.verdict, bias.assumption]));
        if let Some(chances) = self.observe_probabilities() {
            let each = |(name, chance): (String, f64)| format!("{name}: {}", percent(chance));
            let names = level_names(model.log()).into_iter();
            lines.push(format!(
                "Chance of being rated, by value: {}.",
                names.zip(chances).map(each).collect::<Vec<_>>().join(", ")
            ));
        }
        lines.extend(self.migration.clone());
        lines
    }
}

/// Each level of the scale as a short number.
pub(super) fn level_names(log: &Ratings) -> Vec<String> {
    let name = |&level: &f64| {
        if log.scale().is_continuous() { digits(level, 4) } else { level.to_string() }
    };
    log.scale().levels().iter().map(name).collect()
}
