//! Simulated ratings as files.

use super::SimulatedRatings;
use crate::Error;
use absentia_io::{Output, TableWriter};
use std::path::Path;

/// Writes `log.tsv`, `survey.tsv` and `test.tsv` into `folder`, which is made if need be.
pub fn write_simulation(data: &SimulatedRatings, folder: &Path) -> Result<(), Error> {
    crate::results::make_folder(folder)?;
    let mut outputs = Vec::new();
    for (name, ratings) in [("log.tsv", &data.log), ("survey.tsv", &data.survey), ("test.tsv", &data.test)] {
        let mut output = Output::create(folder.join(name))?;
        TableWriter::new(&mut output, ["user", "item", "rating"])?.blocks(
            ratings.users().len(),
            512,
            |users, rows| {
                for user in users {
                    for (item, stars) in ratings.by_user().row(user).iter() {
                        rows.text(ratings.users().name(user as u32))
                            .text(ratings.items().name(item))
                            .single(stars)
                            .end_row();
                    }
                }
            },
        )?;
        outputs.push(output);
    }
    Ok(Output::commit_all(outputs)?)
}
