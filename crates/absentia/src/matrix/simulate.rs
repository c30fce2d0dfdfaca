//! A simulated table as files.

use super::SimulatedMatrix;
use crate::{Cell, Error, Results};
use absentia_io::{Output, write_matrix};
use std::path::Path;

/// Writes into `folder`, which is made if need be: `input.tsv`; `truth.tsv`; `region1.tsv`, which has 1
/// where neither the row nor the column is noisy; and `noise.tsv`, the true variances.
pub fn write_simulation(data: &SimulatedMatrix, folder: &Path) -> Result<(), Error> {
    crate::results::make_folder(folder)?;
    let (mut quiet, width) = (data.truth.clone(), data.truth.columns());
    quiet
        .values_mut()
        .iter_mut()
        .enumerate()
        .for_each(|(at, cell)| *cell = f64::from(data.region(at / width, at % width) == 1));
    let mut outputs = Vec::new();
    for (name, table) in [("input.tsv", &data.input), ("truth.tsv", &data.truth), ("region1.tsv", &quiet)] {
        let mut output = Output::create(folder.join(name))?;
        write_matrix(&table.map(|value| (value * 1e6).round() / 1e6), "id", &mut output)?;
        outputs.push(output);
    }
    let line = |axis: &str, label, variance, noisy| {
        vec![
            ("axis", axis.into()),
            ("label", Cell::Text(label)),
            ("variance", Cell::Number(Some(variance))),
            ("flagged", Cell::Flag(noisy)),
        ]
    };
    let rows = (0..quiet.rows()).map(|at| line("row", quiet.row_label(at), data.noise.rows[at], data.noisy_rows[at]));
    let columns =
        (0..width).map(|at| line("column", quiet.column_label(at), data.noise.columns[at], data.noisy_columns[at]));
    let mut output = Output::create(folder.join("noise.tsv"))?;
    Results::of(rows.chain(columns)).write(&mut output)?;
    Ok(Output::commit_all(outputs.into_iter().chain([output]))?)
}
