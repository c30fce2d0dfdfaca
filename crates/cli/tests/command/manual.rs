//! The manual is true: its commands run and print what it shows, its options exist, and its links lead somewhere.
#![cfg(unix)]

use crate::Desk;
use std::path::{Path, PathBuf};

/// How far a shown number may lie from the printed one, as a share of it. Fits differ between processors.
const TOLERANCE: f64 = 0.05;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn read(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap()
}

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let pages = entries(folder).flat_map(|path| if path.is_dir() { pages_under(&path) } else { vec![path] });
    pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")).collect()
}

fn manual() -> Vec<PathBuf> {
    [vec![root().join("README.md")], pages_under(&root().join("docs"))].concat()
}

/// Every piece of `text` that stands between `open` and `close`.
fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

/// Runs a script that must succeed, and returns what a terminal would show.
fn printed_by(desk: &Desk, script: &str) -> String {
    let output = desk.shell(&format!("exec 2>&1\n{script}"));
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{script}\n{printed}");
    printed
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

fn same_word(shown: &str, printed: &str) -> bool {
    let number =
        |word: &str| word.trim_start_matches('(').trim_end_matches([',', '.', ':', ';', '%', ')']).parse().ok();
    let close = |(shown, printed): (f64, f64)| (shown - printed).abs() <= TOLERANCE * shown.abs();
    shown == printed || number(shown).zip(number(printed)).is_some_and(close)
}

/// Whether `shown` is `printed`, word for word, where `...` stands for any run of words.
fn shows(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        (["...", rest @ ..], _) => (0..=printed.len()).any(|skipped| shows(rest, &printed[skipped..])),
        ([word, shown @ ..], [other, printed @ ..]) => same_word(word, other) && shows(shown, printed),
        _ => shown.is_empty() && printed.is_empty(),
    }
}

#[test]
fn shown_output_may_be_shortened_but_not_changed() {
    let fits = |shown: &str| shows(&words(shown), &words("Filled 845 gaps.\nid\tmean\nA\t3.02"));
    assert!(["Filled 845 gaps. id mean A 3.02", "... 846 gaps. ...", "... A 3.0 ..."].into_iter().all(fits));
    assert!(!["Filled 845 gaps.", "... 700 gaps. ...", "... mean id ...", "... B 3.02", ""].into_iter().any(fits));
}

/// A page's `console` blocks run in order, in a copy of `examples/`. A command follows `$ `, and any lines
/// below it are what it prints.
#[test]
fn the_commands_of_every_page_print_what_it_shows() {
    let (mut checked, mut wrong) = (0, Vec::new());
    for page in manual() {
        let (text, desk) = (read(&page), Desk::new());
        for example in entries(&root().join("examples")).filter(|path| path.is_file()) {
            desk.write(example.file_name().unwrap().to_str().unwrap(), std::fs::read(&example).unwrap());
        }
        for step in between(&text, "```console", "```").flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let (printed, shown) = (printed_by(&desk, command), words(shown));
            checked += usize::from(!shown.is_empty());
            if !shown.is_empty() && !shows(&shown, &words(&printed)) {
                wrong.push(format!("{} shows\n$ {step}\nbut that prints\n{printed}", page.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(checked >= 20, "only {checked} outputs were found");
}

/// The name by which a link finds a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, heading) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let has_heading = || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading);
    target.exists() && (heading.is_empty() || has_heading())
}

#[test]
fn every_link_leads_somewhere() {
    let readmes = entries(&root().join("crates")).map(|folder| folder.join("README.md")).filter(|page| page.exists());
    let (mut reached, mut broken) = (Vec::new(), Vec::new());
    for page in manual().into_iter().chain(readmes) {
        let text = read(&page);
        for link in between(&text, "](", ")").filter(|link| !link.contains("://")) {
            if !leads_somewhere(&page, link) {
                broken.push(format!("{}: {link}", page.display()));
            } else if page == root().join("README.md") {
                reached.push(root().join(link));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    for page in pages_under(&root().join("docs")) {
        assert!(reached.contains(&page), "the README has no link to {}", page.display());
    }
}

/// Every command, such as `ratings fit`. Those that simulate come first, because the others need their files.
fn commands(desk: &Desk) -> Vec<String> {
    let jobs = |side: &str| {
        let help = desk.ok(&format!("{side} --help"));
        let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let mut jobs: Vec<&str> = names.filter(|job| !["", "help"].contains(job)).collect();
        jobs.sort_by_key(|&job| job != "simulate");
        jobs.iter().map(|job| format!("{side} {job}")).collect::<Vec<_>>()
    };
    let commands = [jobs("ratings"), jobs("matrix"), vec!["upgrade".into(), "completions".into()]].concat();
    assert!(commands.len() > 12, "{commands:?}");
    commands
}

#[test]
fn every_option_that_a_page_names_exists() {
    let desk = Desk::new();
    let help: String = commands(&desk).iter().map(|command| desk.ok(&format!("{command} --help"))).collect();
    let options = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
        words.filter(|word| word.starts_with("--") && !word.ends_with('-')).map(String::from).collect()
    };
    let known = options(&help);
    for page in ["guides", "reference", "models"].iter().flat_map(|part| pages_under(&root().join("docs").join(part))) {
        for line in read(&page).lines().filter(|line| !line.contains("cargo ")) {
            assert!(options(line).iter().all(|option| known.contains(option)), "{}: {line}", page.display());
        }
    }
}

#[test]
fn every_command_has_an_example_that_runs() {
    let desk = Desk::new();
    for command in commands(&desk) {
        let help = desk.ok(&format!("{command} --help"));
        let example = help.split_once("Example:\n").expect("an example").1;
        assert!(example.contains(&command));
        printed_by(&desk, example);
    }
    assert!(desk.ok("completions zsh").contains("--zero-is-missing"));
}
