//! Which samples and features are suspect, and why.

use super::{Factor, Matrix, Noise};
use crate::words::{count, digits, percent, some_of};
use crate::{Cell, Results};
use absentia_matrix::find_groups;
use absentia_numeric::parallel;
use absentia_numeric::stats::{mean, mean_variance, median, quantile};
use serde::Serialize;

/// A sample stands out when it is this many robust standard deviations from the median sample.
const STANDS_OUT: f64 = 4.0;
/// Fewer samples than this have no majority to stand out from.
const FEWEST_SAMPLES: usize = 4;
/// A low detection rate must rest on at least this many cells.
const FEWEST_LOST: f64 = 8.0;
/// Offsets and agreement are measured on about this many cells, and at least 2,000 rows.
const SAMPLED_CELLS: usize = 2_000_000;

/// What is known of one sample or feature.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Verdict {
    /// Its label, or its number from 1.
    pub label: String,
    /// Its noise variance on the modelled scale, if a model estimated it.
    pub variance: Option<f64>,
    /// The share of its cells that is observed.
    pub detection_rate: f64,
    /// For a sample, the median of its distances above each feature's median.
    pub offset: Option<f64>,
    /// For a sample, the median size of those distances once the offset is taken off.
    pub scatter: Option<f64>,
    /// For a sample, its correlation with the mean of the other samples.
    pub agreement: Option<f64>,
    /// For a sample, the group within which it was judged, given or found.
    pub group: Option<String>,
    /// Why it is flagged; empty if it is not.
    pub reasons: Vec<String>,
}

/// A verdict on every feature and sample, in the table's order.
#[derive(Debug, Clone, PartialEq)]
pub struct Quality {
    /// The rows.
    pub features: Vec<Verdict>,
    /// The columns.
    pub samples: Vec<Verdict>,
}

impl Quality {
    /// Judges a table on its modelled scale, with the noise that a model found in it. What sets a
    /// whole group apart is biology, so it is judged within the `given` groups, or else those that it shows.
    pub(super) fn of(table: &Matrix, noise: Option<&Noise>, given: Option<Factor>, one_unit: bool) -> Self {
        let (in_rows, in_columns) = table.observed_counts();
        let verdicts = |observed: &[usize], across: &[usize], label: fn(&Matrix, usize) -> String| -> Vec<Verdict> {
            let cells = across.iter().filter(|&&count| count > 0).count().max(1) as f64;
            let verdict = |(at, &count)| Verdict {
                label: label(table, at),
                detection_rate: count as f64 / cells,
                reasons: if count == 0 { vec!["nothing observed".into()] } else { Vec::new() },
                ..Verdict::default()
            };
            observed.iter().enumerate().map(verdict).collect()
        };
        let mut features = verdicts(&in_rows, &in_columns, Matrix::row_label);
        let mut samples = verdicts(&in_columns, &in_rows, Matrix::column_label);
        let is_given = given.is_some();
        let groups = given.or_else(|| find_groups(table));
        let members = groups.as_ref().map_or_else(Vec::new, Factor::members);
        for (sample, &code) in samples.iter_mut().zip(groups.iter().flat_map(Factor::codes)) {
            sample.group = groups.as_ref().map(|groups| groups.levels()[code].clone());
        }
        if let Some(noise) = noise {
            let noise = if one_unit { &within_groups(table, noise, &members) } else { noise };
            // Features in different units have no usual variance.
            add_noise(&mut features, &noise.rows, if one_unit { noise.row_ratios() } else { Vec::new() });
            add_noise(&mut samples, &noise.columns, noise.column_ratios());
        }
        measure_samples(table, &mut samples);
        // Two samples that are found to be alike may have failed alike.
        flag_samples(
            &mut samples,
            &Vec::from_iter(members.into_iter().filter(|own| own.len() > 2 - usize::from(is_given))),
            table.rows(),
        );
        Self { features, samples }
    }

    /// The noise table: `axis label variance flagged reason detection_rate offset agreement`. Features
    /// are the rows of a file unless it has `samples_in_rows`.
    pub fn results(&self, samples_in_rows: bool) -> Results {
        let (rows, columns) =
            if samples_in_rows { (&self.samples, &self.features) } else { (&self.features, &self.samples) };
        Results::of(rows.iter().map(|row| row.cells("row")).chain(columns.iter().map(|column| column.cells("column"))))
    }

    /// The samples' part of the noise table, without the column `axis`.
    pub fn sample_results(&self) -> Results {
        Results::of(self.samples.iter().map(|sample| sample.cells("").split_off(1)))
    }

    /// Which samples are flagged, and how many features, in plain words.
    pub fn summary(&self) -> Vec<String> {
        let flagged = |verdict: &&Verdict| verdict.detection_rate > 0.0 && !verdict.reasons.is_empty();
        let samples: Vec<String> =
            self.samples.iter().filter(flagged).map(|v| format!("{} ({})", v.label, v.reasons.join("; "))).collect();
        let mut lines = vec![match samples.len() {
            0 => "No sample stands out as noisy.".into(),
            found => format!("Warning: flagged {}: {}.", count(found, "sample"), some_of(samples)),
        }];
        let features = self.features.iter().filter(flagged).count();
        lines.extend((features > 0).then(|| {
            format!("Flagged {} as noisy, and removed none; the noise table names them.", count(features, "feature"))
        }));
        lines
    }
}

impl Verdict {
    fn cells(&self, axis: &str) -> Vec<(&'static str, Cell)> {
        vec![
            ("axis", axis.into()),
            ("label", self.label.as_str().into()),
            ("variance", Cell::Number(self.variance)),
            ("flagged", Cell::Flag(!self.reasons.is_empty())),
            ("reason", Cell::Text(self.reasons.join("; "))),
            ("detection_rate", Cell::Number(Some(self.detection_rate))),
            ("offset", Cell::Number(self.offset)),
            ("agreement", Cell::Number(self.agreement)),
        ]
    }
}

fn add_noise(verdicts: &mut [Verdict], variances: &[f64], ratios: Vec<f64>) {
    for (verdict, &variance) in verdicts.iter_mut().zip(variances) {
        verdict.variance = variance.is_finite().then_some(variance);
    }
    for (verdict, ratio) in verdicts.iter_mut().zip(ratios).filter(|own| own.1 > Noise::FLAG_RATIO) {
        verdict.reasons.push(format!("variance {} times the usual", digits(ratio, 2)));
    }
}

/// `noise` with each feature's variance held to what it has within the `groups`, if those explain most of it.
fn within_groups(table: &Matrix, noise: &Noise, groups: &[Vec<usize>]) -> Noise {
    let (offsets, mut noise) = (table.sample_offsets(), noise.clone());
    let of_samples = median(noise.columns.iter().copied()).unwrap_or(0.0);
    for (row, variance) in table.iter_rows().zip(&mut noise.rows) {
        let (mut squares, mut freedom) = (0.0, 0.0);
        for samples in groups {
            let values = samples.iter().map(|&at| row[at] - offsets[at]).filter(|value| !value.is_nan());
            let count = values.clone().count() as f64;
            squares += mean_variance(values).map_or(0.0, |moments| moments.1 * count);
            freedom += (count - 1.0).max(0.0);
        }
        let within = squares / freedom;
        if 2.0 * within < *variance + of_samples {
            *variance = (within - of_samples).max(0.0);
        }
    }
    noise
}

/// Sets each sample's offset, scatter and agreement.
fn measure_samples(table: &Matrix, samples: &mut [Verdict]) {
    let stride = table.rows().div_ceil((SAMPLED_CELLS / table.columns()).max(2000));
    let rows: Vec<&[f64]> = table.iter_rows().step_by(stride).collect();
    let describe = |at: usize| {
        let observed = rows[at].iter().copied().filter(|value| !value.is_nan());
        let (centre, total, count) = (median(observed.clone()), observed.clone().sum::<f64>(), observed.count());
        centre.filter(|_| count > 1).map(|centre| (centre, total, count as f64))
    };
    let features = parallel::map_each(rows.len(), 256, describe);
    let measure = |(column, sample): (usize, &mut Verdict)| {
        let cells = rows.iter().zip(&features).filter_map(|(row, feature)| Some((row[column], (*feature)?)));
        // Each cell's value, its distance above the feature's median, and the mean of the others.
        let cells: Vec<[f64; 3]> = cells
            .filter(|(x, _)| !x.is_nan())
            .map(|(x, (centre, total, count))| [x, x - centre, (total - x) / (count - 1.0)])
            .collect();
        let offset = median(cells.iter().map(|cell| cell[1]))?;
        let [own, others] = [0, 2].map(|part| mean(cells.iter().map(|cell| cell[part])).unwrap_or(0.0));
        let moment = |a: usize, b: usize| {
            cells.iter().map(|cell| [cell[0] - own, cell[2] - others]).map(|d| d[a] * d[b]).sum::<f64>()
        };
        let agreement = moment(0, 1) / (moment(0, 0).sqrt() * moment(1, 1).sqrt());
        (sample.offset, sample.agreement) =
            (Some(offset), (cells.len() > 2 && agreement.is_finite()).then_some(agreement));
        sample.scatter = median(cells.iter().map(|cell| (cell[1] - offset).abs()));
        Some(())
    };
    parallel::map(samples.iter_mut().enumerate(), measure);
}

/// Flags what stands out from the other samples and is also large enough to matter, unless the rest of
/// its group is much the same.
fn flag_samples(samples: &mut [Verdict], groups: &[Vec<usize>], features: usize) {
    let scatter = median(samples.iter().filter_map(|sample| sample.scatter)).unwrap_or(0.0);
    let mut flag = |figure: fn(&Verdict) -> Option<f64>, reason: &dyn Fn(f64, f64) -> Option<String>| {
        let figure = |sample: &Verdict| figure(sample).filter(|_| sample.detection_rate > 0.0);
        let all: Vec<f64> = samples.iter().filter_map(figure).collect();
        let Some(usual) = median(all.iter().copied()).filter(|_| all.len() >= FEWEST_SAMPLES) else {
            return;
        };
        let spread = 1.4826 * median(all.iter().map(|x| (x - usual).abs())).unwrap_or(0.0);
        for at in 0..samples.len() {
            let Some(own) = figure(&samples[at]).filter(|x| (x - usual).abs() > STANDS_OUT * spread) else { continue };
            // What its group shares: the figure that three quarters of the others in it go beyond.
            let peers = groups.iter().filter(|group| group.contains(&at)).flatten().filter(|&&peer| peer != at);
            let shared =
                quantile(peers.filter_map(|&peer| figure(&samples[peer])), if own > usual { 0.25 } else { 0.75 });
            if shared.is_none_or(|shared| reason(own, shared).is_some()) {
                samples[at].reasons.extend(reason(own, usual));
            }
        }
    };
    flag(|sample| Some(sample.detection_rate), &|rate, usual| {
        (rate < 0.8 * usual && (usual - rate) * features as f64 >= FEWEST_LOST)
            .then(|| format!("detection rate {} against the usual {}", percent(rate), percent(usual)))
    });
    flag(|sample| sample.offset, &|offset, usual| {
        ((offset - usual).abs() > 2.0 * scatter)
            .then(|| format!("offset of {} from the others", digits(offset - usual, 2)))
    });
    // A model's variance tells noise from structure, which the scatter cannot.
    flag(|sample| sample.scatter.filter(|_| sample.variance.is_none()), &|scatter, usual| {
        (usual > 0.0 && scatter > 2.0 * usual)
            .then(|| format!("scatter {} times the usual", digits(scatter / usual, 2)))
    });
    flag(|sample| sample.agreement, &|agreement, usual| {
        (usual > 0.5 && 1.0 - agreement > 3.0 * (1.0 - usual) + 0.05)
            .then(|| format!("agreement {agreement:.2} against the usual {usual:.2}"))
    });
}
