//! Batches that the design does not name, but the gaps reveal.

use crate::model_matrix::check;
use crate::{Design, Factor, FoundBatches, Matrix};
use absentia_matrix::gaps::find_batches;
use absentia_numeric::stats::median;

/// Looks for batches in the gaps of `table`, and marks each one that a feature lacks as unmeasured, so that
/// its loss is no evidence of a change. A design without batches takes them, unless that confounds it.
pub(crate) fn account_for(table: &mut Matrix, design: &mut Design) -> Option<FoundBatches> {
    let batches = find_batches(table)?;
    let members = batches.members();
    let is_lost = |row: &[f64], samples: &[usize]| samples.iter().all(|&sample| row[sample].is_nan());
    let losing = |row: &[f64]| members.iter().any(|samples| is_lost(row, samples));
    // Features that are absent from whole groups leave the same trace, but are no fainter than the rest.
    if design.group().is_some_and(|group| keeps_groups_whole(&batches, group)) && !are_faint(table, losing) {
        return None;
    }
    let columns = table.columns();
    for row in table.values_mut().chunks_exact_mut(columns) {
        for samples in &members {
            if is_lost(row, samples) {
                samples.iter().for_each(|&sample| row[sample] = Matrix::UNMEASURED);
            }
        }
    }
    let adjusted =
        design.clone().with_batch(batches.clone()).ok().filter(|new| design.batch().is_none() && check(new).is_ok());
    let found = FoundBatches { batches, adjusted: adjusted.is_some() };
    adjusted.into_iter().for_each(|adjusted| *design = adjusted);
    Some(found)
}

fn keeps_groups_whole(batches: &Factor, group: &Factor) -> bool {
    let batch = |sample: &usize| batches.codes()[*sample];
    group.members().iter().all(|samples| samples.iter().all(|sample| batch(sample) == batch(&samples[0])))
}

/// Whether more than half of the `chosen` rows lie below the median feature, by three standard errors.
fn are_faint(table: &Matrix, chosen: impl Fn(&[f64]) -> bool) -> bool {
    let levels = table.row_means();
    let middle = median(levels.iter().copied()).unwrap_or(0.0);
    let chosen = table.iter_rows().zip(levels).filter(|(row, level)| !level.is_nan() && chosen(row));
    let (lead, count) =
        chosen.fold((0.0, 0.0f64), |(lead, count), (_, level)| (lead + (middle - level).signum(), count + 1.0));
    lead > 3.0 * count.sqrt()
}
