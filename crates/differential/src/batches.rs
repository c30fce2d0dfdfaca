//! Batches that the design does not name, but the gaps reveal.

use crate::checks::check;
use crate::{Design, Factor, FoundBatches, Matrix};
use absentia_matrix::gaps::{are_faint, find_batches};

/// Looks for batches in the gaps of `table`, and marks each one that a feature lacks as unmeasured, so that
/// its loss is no evidence of a change. A design without batches takes them, unless that confounds it.
pub(crate) fn account_for(table: &mut Matrix, design: &mut Design) -> Option<FoundBatches> {
    let batches = find_batches(table)?;
    let members = batches.members();
    let is_lost = |row: &[f64], samples: &[usize]| samples.iter().all(|&sample| row[sample].is_nan());
    let losing = |row: &[f64]| members.iter().any(|samples| is_lost(row, samples));
    // Features that are absent from whole groups leave the same trace, but are no fainter than the rest.
    if design.group().is_some_and(|group| keeps_groups_whole(&batches, group))
        && !are_faint(&Vec::from_iter(table.iter_rows()), losing)
    {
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
