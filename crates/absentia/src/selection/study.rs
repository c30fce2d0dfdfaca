//! A log with its selection estimated, and the propensities of its ratings.

use super::{Bias, Eligible};
use crate::ratings::{Model, Ratings, checked, doubtful_value};
use crate::words::{count, digits, percent};
use crate::{Control, Error};
use absentia_io::{Output, TableWriter};
use absentia_numeric::stats::extremes;
use absentia_selection::Correction;

/// A log, with what is known of who could have rated what and of why they did.
pub struct Study {
    log: Ratings,
    pub(super) correction: Correction,
    pub(super) bias: Bias,
    /// The log, its selection and who counts as everyone, in plain words.
    pub(super) summary: Vec<String>,
}

impl Study {
    /// Studies `log`, with the answers to a `survey` and the `eligible` pairs if there are any.
    pub fn of_log(
        log: &Ratings,
        survey: Option<&Ratings>,
        eligible: Option<&Eligible>,
        control: &Control,
    ) -> Result<Self, Error> {
        let log = checked(with_ratings(log)?, survey)?;
        let (population, correction) = (listed(&log, eligible)?, Correction::fit(&log, survey, eligible, control)?);
        Ok(Self::new(log, correction, population))
    }

    /// Studies the log that `model` was fitted on, with the survey that it was given.
    pub fn of_model(model: &Model, eligible: Option<&Eligible>, control: &Control) -> Result<Self, Error> {
        let log = with_ratings(model.rating_model().log())?;
        let Some(selection) = model.selection() else {
            return Self::of_log(log, None, eligible, control);
        };
        let (population, correction) = (listed(log, eligible)?, Correction::refit(log, selection, eligible, control)?);
        Ok(Self::new(log.clone(), correction, population))
    }

    fn new(log: Ratings, correction: Correction, listed: Option<Vec<String>>) -> Self {
        let population = listed.unwrap_or_else(|| vec![implied(&correction)]);
        let bias = Bias::of(correction.selection(), &log);
        let summary = bias.sentences().into_iter().chain(population).chain(doubtful_value(&log)).collect();
        Self { log, correction, bias, summary }
    }

    /// The log, on the scale that it shares with the survey.
    pub fn log(&self) -> &Ratings {
        &self.log
    }

    /// The chance that each rating of the log was given.
    pub fn propensities(&self) -> Propensities<'_> {
        Propensities { study: self, chances: self.correction.propensities() }
    }

    /// A warning that the `results` lack the correction, if they do.
    pub(super) fn warning(&self, results: &str) -> Option<String> {
        let unknown = !self.correction.selection().is_bounded() && self.correction.rated_share() < 1.0;
        unknown.then(|| format!("Warning: the selection is unknown, so {results}."))
    }
}

fn with_ratings(log: &Ratings) -> Result<&Ratings, Error> {
    if log.is_clicks() { Err(Error::Data("a log of clicks has no ratings to correct".into())) } else { Ok(log) }
}

/// Who counts as everyone, if a list says.
fn listed(log: &Ratings, eligible: Option<&Eligible>) -> Result<Option<Vec<String>>, Error> {
    let Some(eligible) = eligible else {
        return Ok(None);
    };
    let unrated = eligible.unrated(log).map_err(|error| Error::from(error).about("the eligible pairs"))?.len();
    let (pairs, unlisted) = (log.len() + unrated, log.len() + unrated - eligible.pairs());
    let rate = percent(log.len() as f64 / pairs as f64);
    let mut lines = vec![format!("Everyone means {}, of which {rate} are rated.", count(pairs, "eligible pair"))];
    lines.extend((unlisted > 0).then(|| {
        format!(
            "Warning: the eligible pairs lack {} of the log, which were added to them.",
            count(unlisted, "rated pair")
        )
    }));
    Ok(Some(lines))
}

/// Who counts as everyone when no list says.
fn implied(correction: &Correction) -> String {
    match correction.response_rate() {
        Some(rate) => format!(
            "Everyone includes those who never answered. The response rate is not known, and is estimated at {} ± {:.0} points; a list of who was eligible would settle it.",
            percent(rate.mean),
            100.0 * rate.error,
        ),
        None => "Everyone means every user of the log, for every item. If only some could rate each item, give those pairs as `eligible`.".into(),
    }
}

/// The chance that each rating of a log was given.
pub struct Propensities<'a> {
    study: &'a Study,
    /// In the order of [`Ratings::triples`].
    pub chances: Vec<f64>,
}

impl Propensities<'_> {
    /// That of one pair, if it is rated.
    pub fn of(&self, user: &str, item: &str) -> Option<f64> {
        Some(self.chances[self.study.correction.position(user, item)?])
    }

    /// Writes the table `user item rating propensity`.
    pub fn write(&self, output: &mut Output) -> Result<(), Error> {
        let mut table = TableWriter::new(output, ["user", "item", "rating", "propensity"])?;
        for ((user, item, rating), &chance) in self.study.log.triples().zip(&self.chances) {
            table.row(|row| row.text(user).text(item).single(rating as f32).single(chance as f32))?;
        }
        Ok(())
    }

    /// What they rest on and how uneven they are, in plain words.
    pub fn summary(&self) -> Vec<String> {
        let weights = |power: i32| self.chances.iter().map(|chance| chance.powi(-power)).sum::<f64>();
        let (low, high) = extremes(self.chances.iter().copied()).unwrap_or_default();
        let [low, high] = [low, high].map(|chance| digits(chance, 2));
        let spread = format!(
            "Propensities run from {low} to {high}. Weighted by 1 / propensity, the log is as precise as {} of equal weight.",
            count((weights(1).powi(2) / weights(2)).round() as usize, "rating"),
        );
        let warning = self.study.warning("the propensities follow activity and popularity, and hardly the rating");
        self.study.summary.iter().cloned().chain([spread]).chain(warning).collect()
    }
}
