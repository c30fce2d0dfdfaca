//! Cells that the stack must not take at face value: strays, and the gaps of a lost batch.

use crate::alternatives::Absence;
use crate::table::{Frame, Table, is_gap};
use crate::{BayesSettings, Missing};
use absentia_matrix::gaps::{GapModel, are_even, batches_of};
use absentia_matrix::{Matrix, Role, strays};
use absentia_numeric::parallel;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A cell of a new sample is a stray this many times as far out as any of the fitted table.
const FENCE: f32 = 10.0;

/// What is needed to mark such cells as [`Matrix::UNMEASURED`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Screen {
    /// The least range of a feature, against which strays are judged.
    least_range: Option<f64>,
    /// The standardised size beyond which a cell of a new sample is a stray.
    fence: Option<f64>,
    /// The account of the gaps, unless they are said to be random or fall evenly on the features.
    pub absence: Option<Absence>,
}

impl Screen {
    /// The screen of `table`, and the table with its cells marked.
    pub fn new<'a>(table: &'a Matrix, one_unit: bool, settings: &BayesSettings) -> (Self, Cow<'a, Matrix>) {
        let least_range = if one_unit { strays::least_range(table) } else { 0.0 };
        let mut marked = mark_features(Cow::Borrowed(table), |row| strays::find(row, least_range));
        let mut absence = None;
        if one_unit && settings.missing == Missing::Auto && !are_even(table) {
            let design = settings.design.as_ref();
            let gaps = GapModel::fit(&marked, batches_of(table, design).as_ref(), None);
            marked = mark_features(marked, |row| gaps.lost_samples(row));
            absence = Some(Absence::new(&marked, gaps, design));
        }
        (Self { least_range: Some(least_range), fence: None, absence }, marked)
    }

    pub fn set_fence(&mut self, fitted: &Table) {
        let sizes = fitted.values.iter().filter(|&&value| !is_gap(value)).map(|value| value.abs());
        self.fence = Some(f64::from(FENCE * sizes.fold(3.0, f32::max)));
    }

    /// `table` with its cells marked.
    pub fn mark<'a>(&self, table: &'a Matrix, role: Role, frame: &Frame) -> Cow<'a, Matrix> {
        let mut marked = Cow::Borrowed(table);
        if role != Role::NewSamples {
            if let Some(least_range) = self.least_range {
                marked = mark_features(marked, |row| strays::find(row, least_range));
            }
            if let Some(absence) = &self.absence {
                marked = mark_features(marked, |row| absence.gaps.lost_samples(row));
            }
        } else if let Some(fence) = self.fence {
            let own =
                (0..if frame.turned { 0 } else { table.columns() }).map(|sample| frame.unit(table.column(sample)));
            let (own, samples) = (Vec::from_iter(own), table.columns());
            for (at, value) in table.values().iter().enumerate() {
                let unit = if frame.turned { frame.columns[at / samples] } else { own[at % samples] };
                if (value - unit.centre).abs() > fence * unit.scale {
                    marked.to_mut().values_mut()[at] = Matrix::UNMEASURED;
                }
            }
        }
        marked
    }
}

/// Marks the samples that `find` names in each feature. The table is copied only if there are any.
fn mark_features(mut table: Cow<'_, Matrix>, find: impl Fn(&[f64]) -> Vec<usize> + Sync) -> Cow<'_, Matrix> {
    let cells = |row: usize| find(table.row(row)).into_iter().map(move |sample| (row, sample));
    let found = parallel::map_blocks(table.rows(), 512, |rows| Vec::from_iter(rows.flat_map(cells)));
    found.into_iter().flatten().for_each(|cell| table.to_mut()[cell] = Matrix::UNMEASURED);
    table
}
