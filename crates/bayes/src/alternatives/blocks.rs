//! Blocks of samples that share no feature with one another. Nothing carries over between them.

use super::{Guess, gaps};
use absentia_matrix::Matrix;
use absentia_numeric::stats::mean_variance;
use serde::{Deserialize, Serialize};

/// The block of each sample, numbered from 0. Empty if the table is all of one piece.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Blocks(#[serde(with = "absentia_numeric::packed")] Vec<u32>);

impl Blocks {
    pub fn of(table: &Matrix) -> Self {
        fn root(parents: &mut [usize], mut sample: usize) -> usize {
            while parents[sample] != sample {
                parents[sample] = parents[parents[sample]];
                sample = parents[sample];
            }
            sample
        }
        let (mut parents, mut count) = (Vec::from_iter(0..table.columns()), table.columns());
        for row in table.iter_rows() {
            let mut seen = (0..row.len()).filter(|&sample| !row[sample].is_nan());
            let Some(first) = seen.next().map(|first| root(&mut parents, first)) else { continue };
            for sample in seen {
                let own = root(&mut parents, sample);
                count -= usize::from(own != first);
                parents[own] = first;
            }
            if count == 1 {
                return Self::default();
            }
        }
        let roots = Vec::from_iter((0..parents.len()).map(|sample| root(&mut parents, sample)));
        Self(absentia_matrix::Factor::new("block", roots).codes().iter().map(|&code| code as u32).collect())
    }

    pub fn count(&self) -> usize {
        self.0.iter().max().map_or(1, |&last| last as usize + 1)
    }

    /// The feature's own mean and spread, for its gaps in blocks where it has no value.
    pub fn guess(&self, row: &[f64]) -> Vec<Guess> {
        let own: Vec<u32> = self.0.iter().zip(row).filter(|cell| !cell.1.is_nan()).map(|cell| *cell.0).collect();
        let Some((mean, variance)) = mean_variance(row.iter().copied()).filter(|_| own.len() > 2) else {
            return Vec::new();
        };
        // The variance of Student's t for one more value.
        let count = own.len() as f64;
        let own_variance = variance * count / (count - 3.0).max(1.0);
        let guess =
            |sample| Guess { sample, weight: 1.0, mean, shared_variance: own_variance / count, own_variance, set: 0 };
        gaps(row).filter(|&sample| !own.contains(&self.0[sample])).map(guess).collect()
    }

    pub fn is_valid(&self, samples: usize) -> bool {
        self.0.is_empty() || self.0.len() == samples
    }
}
