//! `absentia matrix test`.

use super::reading::Reading;
use super::{Scale, normalise_modes};
use crate::console::{Console, typed};
use crate::files::{Findings, Inputs, title};
use absentia::Error;
use absentia::differential::{self, Normalise, Settings, TestOptions};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("design", |design| design.required(true)))]
pub struct Test {
    /// The table, with features in rows and its gaps unfilled; - is standard input
    table: PathBuf,
    /// The group to test each other one against [default: one named like a control, or else the first by alphabet]
    #[arg(long, value_name = "LEVEL", allow_negative_numbers = true)]
    reference: Option<String>,
    /// Test B against A instead; may be repeated
    #[arg(long, num_args = 2, value_names = ["B", "A"], allow_negative_numbers = true)]
    contrast: Vec<String>,
    /// auto lines up the features that appear unchanged; none is for a table that is normalised already
    #[arg(long, alias = "normalize", default_value = "auto", value_parser = normalise_modes())]
    normalise: Normalise,
    #[command(flatten)]
    findings: Findings,
    #[command(flatten)]
    scale: Scale,
    #[command(flatten)]
    reading: Reading,
}

impl Test {
    pub fn run(self, console: &Console) -> Result<(), Error> {
        let findings = self.findings.open(&Inputs::new([Some(&self.table), self.reading.design.as_ref()])?)?;
        let file = self.reading.table(&self.table, console)?;
        let (Some(design), Some(sheet)) = (&file.design, &self.reading.design) else {
            return Err(Error::Usage("a test needs --design".into()));
        };
        let contrasts = self.contrast.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
        let settings =
            Settings::default().with_reference(self.reference).with_contrasts(contrasts).with_normalise(self.normalise);
        let options = TestOptions::default().with_settings(settings).with_log(file.log_mode(self.scale.log));
        let changes = differential::test(&file.matrix, design, &options, &console.control)
            .map_err(|error| error.about(format!("{} with {}", file.detected.name, sheet.display())))?
            .with_genes(file.genes)?;
        console.say(changes.summary());
        findings.write(&changes, &changes.results(), || changes.report(&title(&self.table), &command_line()))
    }
}

/// The command as one would type it again.
fn command_line() -> String {
    let arguments = std::env::args_os().skip(1).map(|argument| typed(&argument.to_string_lossy()));
    Vec::from_iter(["absentia".to_owned()].into_iter().chain(arguments)).join(" ")
}
