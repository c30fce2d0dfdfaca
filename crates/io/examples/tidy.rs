//! Turns any tool's export into a plain table of ids, genes and samples, and says how it was read.
//!
//! `cargo run -p absentia-io --example tidy -- report.parquet proteins.csv`

use absentia_io::{MatrixOptions, Output, Source, read_matrix};

/// What is read if no file is named: a few rows of a DIA-NN report.
const REPORT: &str = "Run,Protein.Group,Genes,PG.MaxLFQ,Precursor.Id
control,P04637,TP53,81500,ELNEALELK2
treated,P04637,TP53,243000,ELNEALELK2
treated,P01106,MYC,56100,SFFALR2
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let example = || Source::Bytes { name: "example".into(), bytes: REPORT.into() };
    let export = arguments.next().map_or_else(example, Source::from);
    let mut output = Output::create(arguments.next().as_deref().unwrap_or("-"))?;
    let file = read_matrix(export, &MatrixOptions::default())?;

    let (table, detected) = (&file.matrix, &file.detected);
    eprintln!("{}: {} features by {} samples, {} gaps", file.format, table.rows(), table.columns(), table.missing());
    detected.notes.iter().chain(&detected.warnings).for_each(|note| eprintln!("{note}"));
    file.write_tidy(table, &mut output)?;
    Ok(output.commit()?)
}
