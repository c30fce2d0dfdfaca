//! The commands that need no model: `inspect` and `survey`.

use super::reading::Reading;
use crate::Console;
use crate::files::{Findings, Inputs, title};
use absentia::Error;
use absentia::ratings::{self, SurveyPlan};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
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
            Self::Survey(command) => command.run(seed, console),
            Self::Inspect(command) => command.run(console),
        }
    }
}

#[derive(clap::Args)]
pub struct Inspect {
    /// The ratings that people chose to give; - is standard input
    log: PathBuf,
    /// Ratings of randomly assigned items, to set beside the log
    #[arg(long, value_name = "FILE")]
    survey: Option<PathBuf>,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self, console: &Console) -> Result<(), Error> {
        let findings = self.findings.open(&Inputs::new([Some(&self.log), self.survey.as_ref()])?)?;
        let log = self.reading.log(&self.log, console)?;
        let survey = self.reading.beside(&log, self.survey.as_ref(), console)?;
        let found = ratings::inspect(&log, survey.as_ref(), &console.control)?;
        console.say(found.summary());
        findings.write(&found, &found.results(), || found.report(&title(&self.log)))
    }
}

#[derive(clap::Args)]
pub struct Survey {
    /// The ratings that people chose to give; - is standard input
    log: PathBuf,
    /// The number of pairs
    #[arg(long, value_name = "N", default_value_t = 1000)]
    size: usize,
    /// Write here and not to standard output; comma-separated if the name ends in .csv
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Survey {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let mut output = Inputs::new([Some(&self.log)])?.output(self.output.as_ref())?;
        let log = self.reading.log(&self.log, console)?;
        let plan = SurveyPlan::draw(&log, self.size, seed).map_err(|error| error.about(self.log.display()))?;
        console.say(plan.summary());
        plan.write(&mut output)?;
        Ok(output.commit()?)
    }
}
