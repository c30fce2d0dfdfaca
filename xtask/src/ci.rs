//! `cargo xtask ci`: every check on the Rust code.

use anyhow::{Context, Result, ensure};

/// Each step is a cargo command. None needs Python, as the bindings are behind a feature, and none a release build.
const STEPS: [&str; 5] = [
    "fmt --all --check",
    "clippy --profile ci --locked --all-targets -- -D warnings",
    "doc --profile ci --locked --no-deps",
    "test --profile ci --locked --no-fail-fast",
    "test --profile ci --locked --workspace --test claims -- --ignored",
];

/// Runs the steps in order, and stops at the first that fails.
pub fn run() -> Result<()> {
    for step in STEPS {
        eprintln!("$ cargo {step}");
        let mut cargo = crate::cargo();
        cargo.args(step.split(' ')).current_dir(crate::root()).env("RUSTDOCFLAGS", "-D warnings");
        ensure!(cargo.status().context("cannot start cargo")?.success(), "`cargo {step}` failed");
    }
    Ok(())
}
