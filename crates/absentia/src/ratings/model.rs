//! A fitted rating model of any method.

use super::checks::checked;
use super::inspect::{Bias, describe};
use super::method::Fitted;
use super::{FitOptions, Method, RatingModel, Ratings, Recommender, Setting};
use crate::words::{digits, percent};
use crate::{Control, Error};

use absentia_exposure::Exposure;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A rating model of any method, which can be saved. It holds the log that it was fitted on, to leave
/// rated items out of lists and to add new ratings to old ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    settings: Option<FitOptions>,
    #[serde(rename = "parameters")]
    fitted: Fitted,
    #[serde(default)]
    metadata: BTreeMap<String, String>,
    #[serde(skip)]
    pub(crate) migration: Option<String>,
}

impl Model {
    /// Fits `log`, the ratings that people chose to give, or their clicks. A `survey` holds ratings of randomly assigned
    /// items, and is matched to the log by id.
    pub fn fit(
        log: &Ratings,
        survey: Option<&Ratings>,
        options: &FitOptions,
        control: &Control,
    ) -> Result<Self, Error> {
        let log = Self::prepare(log, survey, options, control)?;
        Ok(Self::of(Fitted::new(&log, survey, options, control)?, Some(options)))
    }

    /// Fits `mf` with a weight for each rating, in the order of [`Ratings::iter`].
    pub fn fit_weighted(
        log: &Ratings,
        weights: &[f32],
        options: &FitOptions,
        control: &Control,
    ) -> Result<Self, Error> {
        let log = Self::prepare(log, None, options, control)?;
        Ok(Self::of(Fitted::weighted(&log, weights, options, control)?, Some(options)))
    }

    fn prepare(
        log: &Ratings,
        survey: Option<&Ratings>,
        options: &FitOptions,
        control: &Control,
    ) -> Result<Ratings, Error> {
        options.check(survey.is_some())?;
        control.check()?;
        if log.is_clicks() && !options.method.takes_clicks() && options.method != Method::Constant {
            let method = options.method;
            return Err(Error::Data(format!(
                "{method} predicts ratings, and this log has only clicks; exposure and popularity rank those"
            )));
        }
        checked(log, survey)
    }

    fn of(fitted: Fitted, settings: Option<&FitOptions>) -> Self {
        Self { settings: settings.cloned(), fitted, metadata: BTreeMap::new(), migration: None }
    }

    /// An exposure model that was fitted again for the sake of an earlier release's file.
    pub(crate) fn refitted(model: Exposure, note: String) -> Self {
        Self { migration: Some(note), ..Self::of(Fitted::Exposure(model.into()), None) }
    }

    /// This model with a note of the caller's own, which is saved with it.
    #[must_use]
    pub fn with_metadata(mut self, key: &str, value: &str) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// The note under `key`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(String::as_str)
    }

    /// The selection estimate, if the method makes one.
    pub fn selection(&self) -> Option<&absentia_selection::Selection> {
        self.fitted.selection()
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

    /// The share of each user's clicks or high ratings in `test` that is in their `top` unrated items, averaged over
    /// the users who have any.
    pub fn recall(&self, test: &Ratings, top: usize, control: &Control) -> Result<Option<f64>, Error> {
        let lists = absentia_eval::ranking::score(&self.recommender(None)?, test, top, Setting::Chosen, control)?;
        Ok(lists.recall.value())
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
        lines.extend(self.fitted.summary());
        lines.extend(self.bias().into_iter().flat_map(|bias| [bias.verdict, bias.assumption]));
        let is_known = self.fitted.selection().is_none_or(|selection| selection.reason().is_none());
        if let Some(chances) = self.observe_probabilities().filter(|_| is_known) {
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
