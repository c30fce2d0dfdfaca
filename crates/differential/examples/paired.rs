//! Tests tumours against normal tissue from the same four patients, and prints what changed.

use absentia_differential::{Comparison, Control, Design, Factor, Matrix, Settings};

/// Made-up log2 intensities: each patient's normal tissue, then the tumour.
const TABLE: &str = "\
ACTB  30.1 30.2 29.6 29.5 30.4 30.5 29.9 29.8
GAPDH 29.0 29.1 28.2 28.4 29.5 29.3 28.8 28.9
MKI67 21.2 23.4 20.1 22.0 22.3 24.6   NA 21.9
CDH1  25.3 24.1 26.8 25.4 24.9 23.9 26.0 24.7
ALB   27.7 27.5 25.1 25.4 28.8 28.7 26.2 26.0
KRT5  20.4   NA 20.9 20.7   NA 20.2 20.6 20.8
PTEN  26.5   NA 26.9   NA 26.1   NA 26.6   NA";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let genes: Vec<String> = TABLE.lines().flat_map(|line| line.split(' ').next()).map(String::from).collect();
    let cells = TABLE.lines().flat_map(|line| line.split_whitespace().skip(1));
    let values = cells.map(|cell| cell.parse().unwrap_or(f64::NAN)).collect();
    let table = Matrix::new(genes.len(), 8, values)?.with_labels(Some(genes), None)?;

    let design = Design::new(8)
        .with_group(Factor::new("tissue", ["normal", "tumour"].repeat(4)))?
        .with_batch(Factor::new("patient", [1, 1, 2, 2, 3, 3, 4, 4]))?;
    let comparison = Comparison::fit(&table, &design, &Settings::default(), &Control::default())?;

    for (row, outcome) in comparison.contrasts[0].features.iter().enumerate() {
        let gene = table.row_label(row);
        match outcome.estimate {
            Ok(own) => {
                let mark = if own.absent { ", absent from one group" } else { "" };
                println!("{gene:6}{:+.2} ({:+.2} to {:+.2}), q = {:.3}{mark}", own.effect, own.low, own.high, own.q);
            }
            Err(reason) => println!("{gene:6}{reason}"),
        }
    }
    Ok(())
}
