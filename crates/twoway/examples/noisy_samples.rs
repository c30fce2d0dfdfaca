//! Fills the gaps of a table with two noisy samples, and names them.

use absentia_twoway::{Control, Imputer, Matrix, Role, TwoWay, TwoWaySettings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (genes, samples) = (400, 12);
    let signal = |gene: usize, sample: usize| 8.0 + (gene as f64).sin() + (gene as f64 * 0.37 + sample as f64).cos();
    let cell = |at: usize| {
        let noise = ((at * at) as f64).sin() * if [3, 8].contains(&(at % samples)) { 2.0 } else { 0.1 };
        if at % 17 == 5 { f64::NAN } else { signal(at / samples, at % samples) + noise }
    };
    let names = (1..=samples).map(|sample| format!("sample {sample}")).collect();
    let table =
        Matrix::new(genes, samples, (0..genes * samples).map(cell).collect())?.with_labels(None, Some(names))?;

    let control = Control::default();
    let model = TwoWay::fit(&table, &TwoWaySettings::default(), &control)?;
    let filled = model.fill(&table, Role::Fitted, &control)?;
    println!("rank {}; a gap is filled with {:.2} for a truth of {:.2}", model.rank(), filled[(0, 5)], signal(0, 5));
    let flags = model.noise().map(|noise| noise.flagged_columns()).unwrap_or_default();
    for sample in (0..flags.len()).filter(|&sample| flags[sample]) {
        println!("{} is noisy", table.column_label(sample));
    }
    Ok(())
}
