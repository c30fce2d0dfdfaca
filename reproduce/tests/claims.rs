//! The claims that docs/reproduction.md upholds, at the papers' sizes.

#[test]
#[ignore = "takes a minute; `cargo xtask ci` runs it"]
fn the_upheld_claims_hold() {
    let out = tempfile::tempdir().unwrap();
    let mut reproduce = std::process::Command::new(env!("CARGO_BIN_EXE_absentia-reproduce"));
    let output = reproduce.args(["--check", "--out"]).arg(out.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
