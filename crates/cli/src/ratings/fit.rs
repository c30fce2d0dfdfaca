//! The commands that fit models: `fit` and `evaluate`.

use super::reading::Reading;
use crate::Console;
use crate::files::{Findings, Inputs, not_parquet, title, write_model};
use crate::options::{Effort, FITTING, one_of};
use absentia::Error;
use absentia::ratings::{self, EvaluateOptions, FitOptions, Method, Model, SplitKind};
use clap::builder::TypedValueParser;
use std::path::PathBuf;

fn methods() -> impl TypedValueParser<Value = Method> {
    one_of(Method::ALL.iter().map(|&method| (method.name(), method)))
}

#[derive(clap::Args)]
#[command(next_help_heading = FITTING)]
struct Settings {
    /// The number of classes of a mixture
    #[arg(long, value_name = "K")]
    classes: Option<usize>,
    /// How often a mixture is started afresh; the best run is kept
    #[arg(long, value_name = "N")]
    restarts: Option<usize>,
    /// Use a mixture, mf or item-knn in the form that it has in Marlin et al.
    #[arg(long)]
    paper: bool,
    #[command(flatten)]
    effort: Effort,
}

impl Settings {
    fn options(&self, method: Method, seed: u64) -> FitOptions {
        let &Self { classes, restarts, paper, effort: Effort { rank, max_iter, tol } } = self;
        FitOptions::default()
            .with_method(method)
            .with_classes(classes)
            .with_rank(rank)
            .with_max_iter(max_iter)
            .with_tol(tol)
            .with_restarts(restarts)
            .with_paper(paper)
            .with_seed(seed)
    }
}

#[derive(clap::Args)]
pub struct Fit {
    /// The ratings that people chose to give, or their clicks; - is standard input
    log: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The method
    #[arg(long, value_name = "M", default_value_t, value_parser = methods())]
    method: Method,
    /// Ratings of randomly assigned items, which pin down the selection bias
    #[arg(long, value_name = "FILE")]
    survey: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    reading: Reading,
}

impl Fit {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let options = self.settings.options(self.method, seed);
        options.check(self.survey.is_some())?;
        let mut output =
            not_parquet(Inputs::new([Some(&self.log), self.survey.as_ref()])?.output(Some(&self.output))?)?;
        let log = self.reading.log(&self.log, console)?;
        let survey = self.reading.beside(&log, self.survey.as_ref(), console)?;
        let model = Model::fit(&log, survey.as_ref(), &options, &console.control)
            .map_err(|error| error.about(self.log.display()))?;
        write_model(&model, &mut output)?;
        output.commit()?;
        console.say(model.summary());
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Evaluate {
    /// The ratings that people chose to give, or their clicks; - is standard input
    log: PathBuf,
    /// Which part of the log is held out
    #[arg(long, default_value_t, value_parser = one_of(SplitKind::ALL.iter().map(|&split| (split.name(), split))))]
    split: SplitKind,
    /// The share of the ratings, or of the users, that is held out
    #[arg(long, value_name = "SHARE", default_value_t = EvaluateOptions::default().holdout)]
    holdout: f64,
    /// With --split time: hold out everything from this date on, such as 2024-03-01
    #[arg(long, conflicts_with = "holdout")]
    date: Option<String>,
    /// The length of the lists that are scored
    #[arg(long, value_name = "N", default_value_t = EvaluateOptions::default().top)]
    top: usize,
    /// Ratings of randomly assigned items, or clicks that the log lacks, for scoring only
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Ratings of randomly assigned items to learn from; without --test, they are cross-validated
    #[arg(long, value_name = "FILE")]
    survey: Option<PathBuf>,
    /// A method to compare; may be repeated [default: all]
    #[arg(long, value_name = "M", value_delimiter = ',', value_parser = methods())]
    method: Vec<Method>,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    reading: Reading,
}

impl Evaluate {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let format = self.reading.options().time_format;
        let date = self.date.as_ref().map(|date| absentia::io::read_time(date, format.as_deref())).transpose()?;
        let findings =
            self.findings.open(&Inputs::new([Some(&self.log), self.survey.as_ref(), self.test.as_ref()])?)?;
        let log = self.reading.log(&self.log, console)?;
        let survey = self.reading.beside(&log, self.survey.as_ref(), console)?;
        let test = self.reading.beside(&log, self.test.as_ref(), console)?;
        let fit = self.settings.options(Method::default(), seed);
        let options = EvaluateOptions::default()
            .with_methods(self.method)
            .with_split(self.split)
            .with_holdout(self.holdout)
            .with_date(date)
            .with_top(self.top)
            .with_fit(fit);
        let found = ratings::evaluate(&log, survey.as_ref(), test.as_ref(), &options, &console.control);
        let found = found.map_err(|error| error.about(self.log.display()))?;
        console.say(found.summary());
        findings.write(&found, &found.results(), || found.report(&title(&self.log)))
    }
}
