//! A simulated study as files.

use super::{SimulatedStudy, level_of};
use crate::{Cell, Error, Results};
use absentia_io::{Output, write_matrix};
use std::path::Path;

/// The files that [`write_study`] writes: the table, its design, and each feature's true difference from A.
pub const STUDY_FILES: [&str; 3] = ["input.tsv", "design.tsv", "truth.tsv"];

/// Writes the [`STUDY_FILES`] into `folder`, which is made if need be.
pub fn write_study(study: &SimulatedStudy, folder: &Path) -> Result<(), Error> {
    crate::results::make_folder(folder)?;
    let [input, design, truth] = STUDY_FILES.map(|name| Output::create(folder.join(name)));
    let (mut input, mut design, mut truth) = (input?, design?, truth?);
    for (table, output) in [(&study.input, &mut input), (&study.effects, &mut truth)] {
        write_matrix(&table.map(|value| (value * 1e4).round() / 1e4), "id", output)?;
    }
    let line = |sample: usize| {
        let mut cells = vec![("sample", Cell::Text(study.input.column_label(sample)))];
        cells.extend(level_of(study.design.group(), sample).map(|group| ("group", group.into())));
        cells.extend(level_of(study.design.batch(), sample).map(|batch| ("batch", batch.into())));
        cells
    };
    Results::of((0..study.design.samples()).map(line)).write(&mut design)?;
    Ok(Output::commit_all([input, design, truth])?)
}
