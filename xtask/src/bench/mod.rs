//! `cargo xtask bench`: every job through every front, beside the tools that people would otherwise use.
//!
//! Each measurement is a process of its own. This one holds no data, because a child's peak memory
//! starts from its parent's.

mod compare;
mod process;
mod rows;
mod scale;
mod table;
mod tools;

use anyhow::{Context, Result, ensure};
use rows::{ROWS, Size};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use tools::{Front, Tools};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the rows or cases whose names contain one of these
    names: Vec<String>,
    /// Run the scale cases instead, through the command on every core
    #[arg(long, conflicts_with_all = ["sizes", "fronts", "threads", "no_peers"])]
    scale: bool,
    /// The sizes of input
    #[arg(long, value_delimiter = ',', default_value = "small,large")]
    sizes: Vec<Size>,
    /// The fronts to time; the crate always is
    #[arg(long, value_delimiter = ',', default_value = "crate,command,python")]
    fronts: Vec<Front>,
    /// The threads of Absentia and of each peer
    #[arg(long, default_value = "1")]
    threads: NonZeroUsize,
    /// Leave the peers out
    #[arg(long)]
    no_peers: bool,
    /// The seed of the inputs [default: a fresh one]
    #[arg(long)]
    seed: Option<u64>,
    /// Where the peers are installed and the inputs written [default: target/bench]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// A Python environment to use with the peers that it has; the Python front installs Absentia into it
    #[arg(long, value_name = "DIR")]
    venv: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let known: Vec<&str> = if options.scale {
        scale::CASES.iter().map(|&(name, _)| name).collect()
    } else {
        ROWS.iter().map(|row| row.name).collect()
    };
    for name in &options.names {
        ensure!(
            known.iter().any(|known| known.contains(name)),
            "nothing is called `{name}`; there are {}",
            known.join(", ")
        );
    }
    let wanted = |name: &str| options.names.is_empty() || options.names.iter().any(|part| name.contains(part));
    let seed = options.seed.unwrap_or(std::time::UNIX_EPOCH.elapsed()?.subsec_micros().into());
    let mut tools = Tools::new(options.scratch.as_deref(), options.venv.as_deref(), seed)?;
    if options.scale {
        println!("Seed {seed}.\n");
        return scale::run(&mut tools, scale::CASES.iter().filter(|(name, _)| wanted(name)));
    }
    println!("Seed {seed}, threads {}.\n", options.threads);
    table::print_header(compare::COLUMNS);
    for row in ROWS.iter().filter(|row| wanted(row.name)) {
        for &size in &options.sizes {
            if let Some(data) = row.data[size as usize] {
                let cells = compare::measure(&mut tools, row, size, data, options);
                table::print_row(&cells.with_context(|| format!("{} on {data}", row.name))?);
            }
        }
    }
    Ok(())
}
