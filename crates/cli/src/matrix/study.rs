//! The commands that fill nothing: `inspect` and `evaluate`.

use super::reading::Reading;
use super::{Scale, Settings, methods};
use crate::Console;
use crate::files::{Findings, Inputs, title};
use absentia::Error;
use absentia::matrix::{self, EvaluateOptions, FitOptions, Inspection, Method};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Inspect {
    /// The table, with features in rows; - is standard input
    table: PathBuf,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    scale: Scale,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let findings = self.findings.open(&Inputs::new([Some(&self.table), self.reading.design.as_ref()])?)?;
        let file = self.reading.table(&self.table, console)?;
        let options = FitOptions::default()
            .with_seed(seed)
            .with_log(file.log_mode(self.scale.log))
            .with_design(file.design.clone());
        let found = Inspection::of(&file.matrix, &options, &console.control)
            .map_err(|error| error.about(&file.detected.name))?;
        console.say(found.summary());
        findings.write(&found, &found.quality.sample_results(), || found.report(&title(&self.table), &file.matrix))
    }
}

#[derive(clap::Args)]
pub struct Evaluate {
    /// The table, with features in rows; - is standard input
    table: PathBuf,
    /// A method to compare; may be repeated [default: all]
    #[arg(long, value_name = "M", value_delimiter = ',', value_parser = methods())]
    method: Vec<Method>,
    /// The share of the observed cells that each mask hides
    #[arg(long, value_name = "SHARE", default_value_t = EvaluateOptions::default().holdout)]
    holdout: f64,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    reading: Reading,
}

impl Evaluate {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let findings = self.findings.open(&Inputs::new([Some(&self.table), self.reading.design.as_ref()])?)?;
        let file = self.reading.table(&self.table, console)?;
        let fit = self.settings.options(Method::default(), seed);
        let log = file.log_mode(fit.log);
        let options = EvaluateOptions::default()
            .with_methods(self.method)
            .with_holdout(self.holdout)
            .with_fit(fit.with_log(log).with_design(file.design.clone()));
        let found = matrix::evaluate(&file.matrix, &options, &console.control)
            .map_err(|error| error.about(&file.detected.name))?;
        console.say(found.summary());
        findings.write(&found, &found.results(), || found.report(&title(&self.table)))
    }
}
