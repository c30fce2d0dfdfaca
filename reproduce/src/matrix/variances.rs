//! Figure 1, Figure 4 and Table 1: the noise that was added, and the noise that 2FA finds.

use super::{Base, paper_settings};
use crate::findings::{Author, Findings};
use absentia_eval::simulate::SimulatedMatrix;
use absentia_matrix::{Control, Imputer, Noise};
use absentia_numeric::stats::median;
use absentia_report::{Figure, Series, Table};
use absentia_twoway::{Estimator, Method, TwoWay};
use anyhow::{Context, Result};
use serde::Serialize;

const NOISE_RATIO: f64 = 10.0;
const TABLE_1: [f64; 4] = [0.01, 91.67, 91.67, 183.34];

/// Figure 1.
pub(super) fn show_design(findings: &mut Findings, base: &Base) -> Result<()> {
    let data = base.corrupted(NOISE_RATIO, 0)?;
    let [rows, columns] = [data.noise.rows, data.noise.columns].map(|mut variances| {
        variances.sort_by(f64::total_cmp);
        variances
    });
    let (height, width) = (rows.len(), columns.len());
    let title = "Figure 1. The four regions of two-way noise";
    let variance = |row: usize, column: usize| rows[row] + columns[column];
    let mut figure = Figure::heat_map(title, (height, width), [""; 0], "Noise variance", variance);
    for region in 0..4 {
        let middle = |noisy: usize, lines: usize| (2 + 3 * noisy) as f64 * lines as f64 / 6.0;
        let (x, y) = (middle(region % 2, width), middle(region / 2, height));
        figure = figure.annotate(format!("Region {}", region + 1), x, y);
    }
    let details = format!("Noise ratio {NOISE_RATIO}; rows and columns are sorted by their noise.");
    findings.figure(&base.source, "regions", figure.x_label("Column").y_label("Row"), &details);
    Ok(())
}

/// What one estimator finds over all runs.
#[derive(Serialize)]
struct Recovery {
    /// The median variance of each region's cells.
    medians: [f64; 4],
    /// The share of rows and columns that are flagged if and only if they are noisy.
    flagged_correctly: f64,
    #[serde(skip)]
    cells: [Vec<f64>; 4],
}

impl Recovery {
    fn new(base: &Base, noise: impl Fn(&SimulatedMatrix, u64) -> Result<Noise>) -> Result<Self> {
        let mut cells: [Vec<f64>; 4] = Default::default();
        let mut correct = 0;
        for run in 0..base.runs {
            let data = base.corrupted(NOISE_RATIO, run)?;
            let noise = noise(&data, run)?;
            for (row, own) in noise.rows.iter().enumerate() {
                for (column, other) in noise.columns.iter().enumerate() {
                    cells[usize::from(data.region(row, column)) - 1].push(own + other);
                }
            }
            let flags = [noise.flagged_rows(), noise.flagged_columns()].concat();
            let truth = data.noisy_rows.iter().chain(&data.noisy_columns);
            correct += flags.iter().zip(truth).filter(|(a, b)| a == b).count();
        }
        let lines = (base.signal.rows() + base.signal.columns()) as f64 * base.runs as f64;
        Ok(Self {
            medians: (cells.each_ref()).map(|all| median(all.iter().copied()).unwrap_or(f64::NAN)),
            flagged_correctly: correct as f64 / lines,
            cells,
        })
    }
}

/// Figure 4 and Table 1.
pub(super) fn recover(findings: &mut Findings, base: &Base) -> Result<()> {
    let estimate = |estimator| {
        Recovery::new(base, |data, seed| {
            let settings = paper_settings(Method::TwoWay, seed).with_estimator(estimator);
            let model = TwoWay::fit(&data.input, &settings, &Control::default())?;
            model.noise().context("2FA gave no variances")
        })
    };
    let truth = Recovery::new(base, |data, _| Ok(data.noise.clone()))?.medians;
    let (paper, ours) = (estimate(Estimator::Point)?, estimate(Estimator::default())?);
    let source = &base.source;
    let result = serde_json::json!({ "true": truth, "paper": paper, "ours": ours });
    findings.result(source, "variances", &result)?;

    let regions = [1, 2, 3, 4].map(|region| format!("Region {region}"));
    let boxes = (0..4).flat_map(|region| {
        [("2FA", &paper), ("ours", &ours)].into_iter().enumerate().map(move |(colour, (form, found))| {
            let name = format!("{}: {form}", region + 1);
            Series::new(name, found.cells[region].iter().copied()).colour(colour)
        })
    });
    let figure = Figure::boxes("Figure 4. The estimated noise variance in each region", boxes)
        .log_y()
        .x_label("Region and estimator")
        .y_label("Variance of a cell");
    let figure = [0, 1, 3].iter().fold(figure, |figure, &at| figure.reference("", truth[at]));
    let details =
        format!("Noise ratio {NOISE_RATIO}; all cells of {} runs. The dashed lines are the true variances.", base.runs);
    findings.figure(source, "variances", figure, &details);

    let rows = [
        ("the paper's Table 1", TABLE_1),
        ("true in this simulation", truth),
        ("median by 2FA", paper.medians),
        ("median by 2FA, ours", ours.medians),
    ];
    let rows = rows.map(|(name, values)| [name.to_owned()].into_iter().chain(values.map(variance_text)));
    let table = Table::new(["Variance".to_owned()].into_iter().chain(regions));
    findings.table(table.rows(rows));

    let misses = [0, 1, 2, 3].map(|region| paper.medians[region] / truth[region] - 1.0);
    let evidence = misses.map(|miss| format!("{:+.1}%", 100.0 * miss)).join(", ");
    findings.claim(
        source,
        (Author::Paper, "2FA recovers the variances of Table 1, to within 15%"),
        misses.iter().all(|miss| miss.abs() <= 0.15),
        format!("the medians of the four regions are off by {evidence}"),
    );
    findings.claim(
        source,
        (Author::Paper, "A threshold on the variances sorts 99% of rows and columns into good and bad"),
        paper.flagged_correctly >= 0.99,
        format!("{:.2}% sorted correctly", 100.0 * paper.flagged_correctly),
    );
    Ok(())
}

fn variance_text(variance: f64) -> String {
    format!("{variance:.*}", if variance < 1.0 { 4 } else { 2 })
}
