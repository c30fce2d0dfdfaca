//! Fills a small proteomics study in which one protein is knocked out, with and without its design.

use absentia_bayes::{Bayes, BayesSettings, Control, Design, Factor, Imputer, Matrix, Role};

const PROTEINS: usize = 400;
const GROUPS: [&str; 8] = ["wt", "wt", "wt", "wt", "ko", "ko", "ko", "ko"];
const LIMIT: f64 = 21.0;

/// Log2 intensities from 20 to 28. Those below the limit are missing, and so is protein 0 in the knock-outs.
fn study() -> Vec<f64> {
    let scatter = |at: usize| ((at as f64 * 12.9898).sin() * 43_758.5).fract();
    let cell = |at: usize| {
        let (protein, sample) = (at / GROUPS.len(), at % GROUPS.len());
        let value = 28.0 - 8.0 * protein as f64 / PROTEINS as f64 + 0.5 * scatter(at);
        if value < LIMIT || protein == 0 && GROUPS[sample] == "ko" { f64::NAN } else { value }
    };
    (0..PROTEINS * GROUPS.len()).map(cell).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (table, control) = (Matrix::new(PROTEINS, GROUPS.len(), study())?, Control::default());
    let design = Design::new(GROUPS.len()).with_group(Factor::new("genotype", GROUPS))?;
    for (name, design) in [("without the design", None), ("with the design", Some(design))] {
        let model = Bayes::fit(&table, &BayesSettings::default().with_design(design), &control)?;
        let (filled, errors) = model.fill_with_errors(&table, Role::Fitted, &control)?;
        println!("{name}: the knocked-out protein is filled at {:.1} ± {:.1}", filled[(0, 4)], errors[(0, 4)]);
        if let Some(limit) = model.detection() {
            println!("  a value of {:.1} is detected half of the time", limit.midpoint);
        }
    }
    Ok(())
}
