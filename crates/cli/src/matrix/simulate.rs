//! `absentia matrix simulate`.

use crate::Console;
use crate::files::Folder;
use absentia::Error;
use absentia::differential::{STUDY_FILES, StudySimulation, write_study};
use absentia::matrix::{MatrixSimulation, write_simulation};

const TABLE_FILES: [&str; 4] = ["input.tsv", "truth.tsv", "region1.tsv", "noise.tsv"];

#[derive(clap::Args)]
pub struct Simulate {
    #[command(flatten)]
    folder: Folder,
    /// The number of features
    #[arg(long, value_name = "N", default_value_t = MatrixSimulation::default().rows)]
    rows: usize,
    /// The number of samples
    #[arg(long, value_name = "N", default_value_t = MatrixSimulation::default().columns)]
    columns: usize,
    /// The rank of the signal [default: 3, or the shorter side if that is less]
    #[arg(long, value_name = "K")]
    rank: Option<usize>,
    /// The variance of a noisy row or column over that of the signal; a third of each is noisy
    #[arg(long, value_name = "A", default_value_t = MatrixSimulation::default().noise_ratio)]
    noise_ratio: f64,
    /// The share of the cells to hide
    #[arg(long, value_name = "SHARE", default_value_t = MatrixSimulation::default().missing)]
    gaps: f64,
    /// Hide low values first
    #[arg(long)]
    detection_limit: bool,
    #[command(flatten)]
    study: Study,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A study with known changes, for `matrix test`")]
struct Study {
    /// Simulate this many groups of samples, under a detection limit, and write their design.tsv
    #[arg(long, value_name = "N", conflicts_with_all = ["columns", "rank", "noise_ratio"])]
    groups: Option<usize>,
    /// The number of samples in each group
    #[arg(long, value_name = "N", requires = "groups", default_value_t = StudySimulation::default().replicates)]
    replicates: usize,
    /// The number of batches; as many as replicates make pairs
    #[arg(long, value_name = "N", requires = "groups", default_value_t = StudySimulation::default().batches)]
    batches: usize,
    /// The share of the features that differ from the first group, in each other one
    #[arg(long, value_name = "SHARE", requires = "groups", default_value_t = StudySimulation::default().changed)]
    changed: f64,
    /// The share of the changes that are rises
    #[arg(long, value_name = "SHARE", requires = "groups", default_value_t = StudySimulation::default().rising)]
    rising: f64,
}

impl Simulate {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let files: &[&str] = if self.study.groups.is_some() { &STUDY_FILES } else { &TABLE_FILES };
        let folder = self.folder.free_of(files)?;
        match self.study.groups {
            Some(groups) => write_study(&self.study().with_groups(groups).with_seed(seed).run()?, folder)?,
            None => write_simulation(&self.table().with_seed(seed).run()?, folder)?,
        }
        console.say([format!("Wrote {} in {}.", files.join(", "), folder.display())]);
        Ok(())
    }

    fn table(&self) -> MatrixSimulation {
        let usual = MatrixSimulation::default();
        let rank = self.rank.unwrap_or(usual.rank.min(self.rows).min(self.columns));
        usual
            .with_rows(self.rows)
            .with_columns(self.columns)
            .with_rank(rank)
            .with_noise_ratio(self.noise_ratio)
            .with_missing(self.gaps)
            .with_detection_limit(self.detection_limit)
    }

    fn study(&self) -> StudySimulation {
        StudySimulation::default()
            .with_rows(self.rows)
            .with_missing(self.gaps)
            .with_replicates(self.study.replicates)
            .with_batches(self.study.batches)
            .with_changed(self.study.changed)
            .with_rising(self.study.rising)
    }
}
