//! The commands about who chose to rate: `inspect`, `survey`, `averages`, `propensities` and `score`.

use super::reading::Reading;
use super::serve::load;
use crate::Console;
use crate::files::{Findings, Inputs, title};
use absentia::ratings::{Inspection, Ratings, SurveyPlan};
use absentia::selection::{Eligible, Study};
use absentia::{Error, io, is_model_file};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give each item's average as it would be if everyone had answered
    #[command(after_help = "Example:\n  absentia ratings averages log.tsv --survey survey.tsv --report averages.html")]
    Averages(Averages),
    /// Give the chance that each rating of a log was given
    #[command(after_help = "Example:\n  absentia ratings propensities log.tsv -o propensities.tsv")]
    Propensities(Propensities),
    /// Score another system's predictions, naively and corrected for selection
    #[command(
        after_help = "Example:\n  awk '{ print $1, $2, (NR > 1 ? 3 : \"prediction\") }' log.tsv > always-3.txt\n  absentia ratings score log.tsv always-3.txt --survey survey.tsv"
    )]
    Score(Score),
    /// Draw random unrated pairs to ask people about
    #[command(after_help = "Example:\n  absentia ratings survey log.tsv --size 500 -o questions.tsv")]
    Survey(Survey),
    /// Show the size, the scale and the selection bias of a log
    #[command(after_help = "Example:\n  absentia ratings inspect log.tsv --report log.html")]
    Inspect(Inspect),
}

impl Command {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        match self {
            Self::Averages(command) => command.run(console),
            Self::Propensities(command) => command.run(console),
            Self::Score(command) => command.run(console),
            Self::Survey(command) => command.run(seed, console),
            Self::Inspect(command) => command.run(console),
        }
    }
}

#[derive(clap::Args)]
struct Eligibility {
    /// Pairs of a user and an item that could have been rated, such as enrolments
    #[arg(long = "eligible", value_name = "FILE")]
    path: Option<PathBuf>,
}

impl Eligibility {
    fn read(&self, log: &Ratings, reading: &Reading, console: &Console) -> Result<Option<Eligible>, Error> {
        let Some(path) = &self.path else { return Ok(None) };
        let pairs = io::read_pairs(path, &reading.options(), Some(log))?;
        console.read(&pairs.detected, []);
        let checked = Eligible::from_pairs(pairs.iter()).and_then(|eligible| eligible.check(log).map(|()| eligible));
        checked.map(Some).map_err(|error| Error::from(error).about(&pairs.detected.name))
    }
}

/// A log, and what else is known of its selection.
#[derive(clap::Args)]
struct Sources {
    /// The ratings that people chose to give; - is standard input
    log: PathBuf,
    /// Ratings of randomly assigned items, or a follow-up of people who never answered
    #[arg(long, value_name = "FILE")]
    survey: Option<PathBuf>,
    #[command(flatten)]
    eligible: Eligibility,
}

impl Sources {
    fn inputs<'a>(&'a self, another: Option<&'a PathBuf>) -> Result<Inputs<'a>, Error> {
        Inputs::new([Some(&self.log), self.survey.as_ref(), self.eligible.path.as_ref(), another])
    }

    fn read(
        &self,
        reading: &Reading,
        console: &Console,
    ) -> Result<(Ratings, Option<Ratings>, Option<Eligible>), Error> {
        let log = reading.log(&self.log, console)?;
        let survey = reading.beside(&log, self.survey.as_ref(), console)?;
        let eligible = self.eligible.read(&log, reading, console)?;
        Ok((log, survey, eligible))
    }

    fn study(&self, reading: &Reading, console: &Console) -> Result<Study, Error> {
        let (log, survey, eligible) = self.read(reading, console)?;
        Study::of_log(&log, survey.as_ref(), eligible.as_ref(), &console.control)
            .map_err(|error| error.about(self.log.display()))
    }
}

#[derive(clap::Args)]
#[command(mut_arg("log", |log| log.help(LOG_OR_MODEL).value_name("LOG_OR_MODEL")))]
pub struct Averages {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    reading: Reading,
}

const LOG_OR_MODEL: &str = "The ratings that people chose to give, or a model from `ratings fit`, which holds them";

impl Averages {
    fn run(self, console: &Console) -> Result<(), Error> {
        let (findings, path) = (self.findings.open(&self.sources.inputs(None)?)?, &self.sources.log);
        let study =
            if is_model_file(path) { self.study_of_model(console) } else { self.sources.study(&self.reading, console) };
        let averages = study?.averages();
        console.say(averages.summary());
        findings.write(&averages, &averages.results(), || averages.report(&title(path)))
    }

    fn study_of_model(&self, console: &Console) -> Result<Study, Error> {
        let Sources { log: path, survey, eligible } = &self.sources;
        if survey.is_some() {
            return Err(Error::Usage("a model holds its own survey: give --survey with the log instead".into()));
        }
        let model = load(path, console)?;
        let eligible = eligible.read(model.rating_model().log(), &self.reading, console)?;
        Study::of_model(&model, eligible.as_ref(), &console.control).map_err(|error| error.about(path.display()))
    }
}

#[derive(clap::Args)]
pub struct Propensities {
    #[command(flatten)]
    sources: Sources,
    /// Write here and not to standard output; CSV or Parquet if the name ends in .csv or .parquet
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Propensities {
    fn run(self, console: &Console) -> Result<(), Error> {
        let mut output = self.sources.inputs(None)?.output(self.output.as_ref())?;
        let study = self.sources.study(&self.reading, console)?;
        let propensities = study.propensities();
        console.say(propensities.summary());
        propensities.write(&mut output)?;
        Ok(output.commit()?)
    }
}

#[derive(clap::Args)]
pub struct Score {
    #[command(flatten)]
    sources: Sources,
    /// A user, an item and a prediction, for pairs of the log that the system did not train on
    predictions: PathBuf,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    reading: Reading,
}

impl Score {
    fn run(self, console: &Console) -> Result<(), Error> {
        let findings = self.findings.open(&self.sources.inputs(Some(&self.predictions))?)?;
        let study = self.sources.study(&self.reading, console)?;
        let predictions = io::read_predictions(&self.predictions, &self.reading.options(), Some(study.log()))?;
        console.read(&predictions.pairs.detected, []);
        let scoring = study.score_file(&predictions)?;
        console.say(scoring.summary());
        findings.write(&scoring, &scoring.results(), || scoring.report(&title(&self.predictions)))
    }
}

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    fn run(self, console: &Console) -> Result<(), Error> {
        let findings = self.findings.open(&self.sources.inputs(None)?)?;
        let (log, survey, eligible) = self.sources.read(&self.reading, console)?;
        let found = Inspection::of(&log, survey.as_ref(), eligible.as_ref(), &console.control)?;
        console.say(found.summary());
        findings.write(&found, &found.results(), || found.report(&title(&self.sources.log)))
    }
}

#[derive(clap::Args)]
pub struct Survey {
    /// The ratings that people chose to give; - is standard input
    log: PathBuf,
    /// The number of pairs
    #[arg(long, value_name = "N", default_value_t = 1000)]
    size: usize,
    #[command(flatten)]
    eligible: Eligibility,
    /// Write here and not to standard output; CSV or Parquet if the name ends in .csv or .parquet
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Survey {
    fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let mut output = Inputs::new([Some(&self.log), self.eligible.path.as_ref()])?.output(self.output.as_ref())?;
        let log = self.reading.log(&self.log, console)?;
        let eligible = self.eligible.read(&log, &self.reading, console)?;
        let plan = SurveyPlan::draw_among(&log, eligible.as_ref(), self.size, seed);
        let plan = plan.map_err(|error| error.about(self.log.display()))?;
        console.say(plan.summary());
        plan.write(&mut output)?;
        Ok(output.commit()?)
    }
}
