//! The commands that use a saved model: `predict`, `recommend` and `similar`.

use super::reading::Reading;
use crate::Console;
use crate::files::Inputs;
use crate::options::one_of;
use absentia::io::{self, RatingsOptions};
use absentia::ratings::{
    self, Ids, Model, Pairs, RecommendOptions, Recommendations, Recommender, Setting, SimilarItems,
};
use absentia::{Error, ModelFile};
use std::path::{Path, PathBuf};

const SETTINGS: [(&str, Setting); 2] = [("asked", Setting::Asked), ("chosen", Setting::Chosen)];

pub(super) fn load(path: &Path, console: &Console) -> Result<Model, Error> {
    let model = Model::load_with(path, &console.control)?;
    console.say(model.migration().map(String::from));
    Ok(model)
}

/// The ids that were `typed`, and then those of a file; `None` if there are neither.
fn named(typed: &[String], file: Option<Ids>) -> Result<Option<Ids>, Error> {
    if typed.is_empty() {
        return Ok(file);
    }
    let mut ids = Ids::default();
    for id in typed.iter().map(String::as_str).chain(file.iter().flat_map(Ids::iter)) {
        ids.intern(id)?;
    }
    Ok(Some(ids))
}

#[derive(clap::Args)]
struct Serving {
    /// A model from `ratings fit`
    model: PathBuf,
    /// Write here and not to standard output; comma-separated if the name ends in .csv
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Ratings or clicks since the fit, by new or known users; they count at once
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
}

impl Serving {
    /// Runs `job` on the model together with the history, and shows it the history's users.
    fn serve(
        &self,
        options: &RatingsOptions,
        console: &Console,
        job: impl for<'a> FnOnce(&'a Recommender<'a>, Option<&'a Ids>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let model = load(&self.model, console)?;
        let Some(path) = &self.history else {
            return job(&model.recommender(None)?, None);
        };
        let implicit = options.implicit || model.rating_model().log().is_clicks();
        let history = io::read_history(path, &options.clone().with_implicit(implicit))?;
        let recommender =
            model.recommender(history.ratings.as_ref()).map_err(|error| error.about(&history.detected.name))?;
        let (ratings, unknown) =
            (history.ratings.as_ref().map_or(0, |ratings| ratings.len()), recommender.unknown_history_items());
        let noun = match history.ratings.as_ref().is_some_and(|ratings| ratings.is_clicks()) {
            true if model.rating_model().log().is_clicks() => "clicks",
            true => "clicks, taken as high ratings",
            false => "ratings",
        };
        console.read(
            &history.detected,
            [format!("{ratings} new {noun}, {unknown} of them of unknown items and so unused")],
        );
        job(&recommender, Some(history.ratings.as_ref().map_or(&Ids::default(), |ratings| ratings.users())))
    }
}

#[derive(clap::Args)]
pub struct Predict {
    #[command(flatten)]
    serving: Serving,
    /// The users and items to predict; a third column is ignored
    pairs: PathBuf,
    /// asked: what they would say if asked; chosen: what they gave, given that they chose to rate it
    #[arg(long, default_value = "asked", value_parser = one_of(SETTINGS))]
    setting: Setting,
    /// Add the probability of each value of the scale
    #[arg(long)]
    probabilities: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Predict {
    pub fn run(self, console: &Console) -> Result<(), Error> {
        let (serving, options) = (&self.serving, self.reading.options());
        let inputs = Inputs::new([Some(&serving.model), Some(&self.pairs), serving.history.as_ref()])?;
        let mut output = inputs.output(serving.output.as_ref())?;
        serving.serve(&options, console, |recommender, _| {
            let pairs = io::read_pairs(&self.pairs, &options, Some(recommender.model().log()))?;
            console.read(&pairs.detected, []);
            let predictions =
                ratings::predict(recommender, (&pairs).into(), self.setting, self.probabilities, &console.control);
            let predictions = predictions.and_then(|predictions| predictions.require_known().map(|()| predictions));
            let predictions = predictions.map_err(|error| error.about(&pairs.detected.name))?;
            console.say(predictions.summary());
            predictions.write(&mut output)
        })?;
        Ok(output.commit()?)
    }
}

#[derive(clap::Args)]
pub struct Recommend {
    #[command(flatten)]
    serving: Serving,
    /// The most items on a list
    #[arg(long, value_name = "N", default_value_t = RecommendOptions::default().top)]
    top: usize,
    /// chosen: rank by the chance of picking an item and rating it highly; asked: by the rating alone
    #[arg(long, default_value = "chosen", value_parser = one_of(SETTINGS))]
    setting: Setting,
    /// A user to recommend to; may be repeated [default: those of --history, or else all]
    #[arg(long, value_name = "ID")]
    user: Vec<String>,
    /// A file of such users
    #[arg(long, value_name = "FILE")]
    users: Option<PathBuf>,
    /// With --history, recommend to the users of the log as well
    #[arg(long, conflicts_with_all = ["user", "users"])]
    all_users: bool,
    /// Add the column `because`: the user's own item that most supports each one
    #[arg(long)]
    explain: bool,
    /// The only items allowed: one list for everyone, or pairs of a user and an item
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    /// Pairs of a user and an item never to recommend
    #[arg(long, value_name = "FILE")]
    exclude: Option<PathBuf>,
    /// Allow items that the user has already rated
    #[arg(long)]
    include_rated: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Recommend {
    pub fn run(self, console: &Console) -> Result<(), Error> {
        let (serving, read) = (&self.serving, self.reading.options());
        let (users, candidates, exclude) = (self.users.as_ref(), self.candidates.as_ref(), self.exclude.as_ref());
        let inputs = Inputs::new([Some(&serving.model), serving.history.as_ref(), users, candidates, exclude])?;
        let mut output = inputs.output(serving.output.as_ref())?;
        serving.serve(&read, console, |recommender, updated| {
            let log = Some(recommender.model().log());
            let users = named(&self.user, users.map(|path| io::read_users(path, &read, log)).transpose()?)?;
            let allowed = candidates.map(|path| io::read_candidates(path, &read, log)).transpose()?;
            let exclude = exclude.map(|path| io::read_pairs(path, &read, log)).transpose()?;
            let has_own = matches!(allowed, Some(io::Candidates::Pairs(_)));
            let options = RecommendOptions::default()
                .with_top(self.top)
                .with_setting(self.setting)
                .with_users(users.as_ref().or(updated.filter(|_| !self.all_users && !has_own)))
                .with_explain(self.explain)
                .with_candidates(allowed.as_ref().map(Into::into).unwrap_or_default())
                .with_exclude(exclude.as_ref().map(Pairs::from))
                .with_include_rated(self.include_rated);
            let lists = Recommendations::new(recommender, options)?;
            lists.require_known().map_err(|error| error.about(candidates.unwrap_or(&serving.model).display()))?;
            console.say(lists.summary());
            lists.write(&mut output, &console.control)
        })?;
        Ok(output.commit()?)
    }
}

#[derive(clap::Args)]
pub struct Similar {
    /// A model from `ratings fit`
    model: PathBuf,
    /// Write here and not to standard output; comma-separated if the name ends in .csv
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// An item to find others like; may be repeated [default: all]
    #[arg(long, value_name = "ID")]
    item: Vec<String>,
    /// A file of such items
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// The most items on a list
    #[arg(long, value_name = "N", default_value_t = RecommendOptions::default().top)]
    top: usize,
    #[command(flatten)]
    reading: Reading,
}

impl Similar {
    pub fn run(self, console: &Console) -> Result<(), Error> {
        let mut output = Inputs::new([Some(&self.model), self.items.as_ref()])?.output(self.output.as_ref())?;
        let model = load(&self.model, console)?;
        let (recommender, log) = (model.recommender(None)?, model.rating_model().log());
        let listed =
            self.items.as_ref().map(|path| io::read_items(path, &self.reading.options(), Some(log))).transpose()?;
        let items = named(&self.item, listed)?;
        log.items().require_shared("item", items.iter().flat_map(Ids::iter))?;
        let lists = SimilarItems::new(&recommender, items.as_ref(), self.top)?;
        console.say(lists.summary());
        lists.write(&mut output, &console.control)?;
        Ok(output.commit()?)
    }
}
