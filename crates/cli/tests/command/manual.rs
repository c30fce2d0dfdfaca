//! The commands in the README, the guides and `--help` all run.
#![cfg(unix)]

use crate::Desk;
use std::path::Path;

fn assert_runs(desk: &Desk, script: &str, source: &str) {
    let output = desk.shell(script);
    assert!(output.status.success(), "{source}:\n{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// A page's `sh` blocks that use the command run in order, in one empty folder.
#[test]
fn the_commands_of_every_page_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let mut blocks = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")) {
        let (text, desk) = (std::fs::read_to_string(&page).unwrap(), Desk::new());
        let scripts = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        for script in scripts.filter(|script| script.lines().any(|line| line.starts_with("absentia "))) {
            assert_runs(&desk, script, &page.display().to_string());
            blocks += 1;
        }
    }
    assert!(blocks >= 10, "only {blocks} blocks were found");
}

#[test]
fn every_command_has_an_example_that_runs() {
    let desk = Desk::new();
    let jobs = |side: &str| {
        let help = desk.ok(&format!("{side} --help"));
        let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let mut jobs: Vec<&str> = names.filter(|job| !["", "help"].contains(job)).collect();
        // The others need its files.
        jobs.sort_by_key(|&job| job != "simulate");
        jobs.iter().map(|job| format!("{side} {job}")).collect::<Vec<_>>()
    };
    let commands = [jobs("ratings"), jobs("matrix"), vec!["upgrade".into(), "completions".into()]].concat();
    assert!(commands.len() > 12, "{commands:?}");
    for command in &commands {
        let help = desk.ok(&format!("{command} --help"));
        let example = help.split_once("Example:\n").expect("an example").1;
        assert!(example.contains(command));
        assert_runs(&desk, example, command);
    }
    assert!(desk.ok("completions zsh").contains("--zero-is-missing"));
}
