//! Finds the plexes of a table of intensities, and scores the baselines on three kinds of gap.

use absentia_matrix::{
    Control, Imputer, LogMode, LowFill, LowValue, Matrix, Neighbours, Role, RowMean, Scale, gaps, mask,
};

const PROTEINS: usize = 600;
const SAMPLES: usize = 12;

/// Raw intensities in three plexes of four. Each plex has lost a tenth of the proteins.
fn intensities() -> Vec<f64> {
    let scatter = |at: usize| ((at as f64 * 12.9898).sin() * 43_758.5).fract();
    let cell = |at: usize| {
        let (protein, sample) = (at / SAMPLES, at % SAMPLES);
        let logged = 24.0 + 4.0 * scatter(protein) + scatter(protein + 7) * (sample % 2) as f64 + 0.3 * scatter(at);
        if protein % 10 == sample / 4 { f64::NAN } else { logged.exp2() }
    };
    (0..PROTEINS * SAMPLES).map(cell).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let raw = Matrix::new(PROTEINS, SAMPLES, intensities())?;
    let scale = Scale::choose(&raw, LogMode::Auto);
    let (table, plexes) = (scale.apply(&raw)?, gaps::find_batches(&raw).ok_or("no batches were found")?);
    println!("scale: {scale}; plexes: {:?}", plexes.members());

    let masks = [
        ("at random", mask::at_random(&table, 0.1, 1)),
        ("low values", mask::low_first(&table, 0.1, 1)),
        ("whole plexes", mask::whole_batches(&table, &plexes, 0.1, 1)),
    ];
    for (kind, masked) in masks {
        let imputers: [(&str, Box<dyn Imputer>); 3] = [
            ("row means", Box::new(RowMean::fit(&masked.table)?)),
            ("neighbours", Box::new(Neighbours::fit(&masked.table)?)),
            ("down-shift", Box::new(LowFill::fit(&masked.table, LowValue::DownShifted, true, 1)?)),
        ];
        for (name, imputer) in imputers {
            let filled = imputer.fill(&masked.table, Role::Fitted, &Control::default())?;
            let squares: f64 = masked.hidden.iter().map(|&(at, truth)| (filled.values()[at] - truth).powi(2)).sum();
            println!("{kind:>12}  {name:<10}  RMSE {:.2}", (squares / masked.hidden.len() as f64).sqrt());
        }
    }
    Ok(())
}
