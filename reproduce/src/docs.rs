//! Keeps docs/reproduction.md in step with a run.
//!
//! The page asks for a table of verdicts with the line `<!-- table claims -->` or `<!-- table beyond -->`, which
//! the table follows, and for a figure by showing `figures/NAME.svg`.

use super::findings::{Findings, REPRODUCED};
use super::sources::FROM_FILES;
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

const PAGE: &str = "reproduction.md";

fn read(folder: &Path) -> Result<String> {
    let path = folder.join(PAGE);
    std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// Rewrites the page's tables and figures. Nothing is written unless the run has them all.
pub fn update(folder: &Path, findings: &Findings) -> Result<()> {
    let lacking = |name: &str| format!("{PAGE} shows {name}, which this run does not have");
    let (old, mut page, mut files) = (read(folder)?, String::new(), Vec::new());
    let mut lines = old.lines().peekable();
    while let Some(line) = lines.next() {
        page.extend([line, "\n"]);
        if let Some(name) = between(line, "<!-- table ", " -->") {
            let table = match name {
                "claims" => findings.own_claims(),
                "beyond" => findings.further_claims(),
                _ => bail!(lacking(name)),
            };
            page += &table.to_markdown();
            while lines.next_if(|line| line.starts_with('|')).is_some() {}
        } else if let Some(name) = between(line, "](figures/", ".svg)") {
            let figure = findings.find_figure(name).with_context(|| lacking(name))?;
            files.push((format!("figures/{name}.svg"), figure.to_svg()));
        }
    }
    files.push((PAGE.to_owned(), page));
    std::fs::create_dir_all(folder.join("figures"))?;
    (files.iter()).try_for_each(|(name, text)| super::write(&folder.join(name), text))
}

fn between<'a>(line: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(line.split_once(before)?.1.split_once(after)?.0)
}

/// Each claim that the page's tables of verdicts uphold, with the data set on which they do.
fn upheld(page: &str) -> Vec<(&str, &str)> {
    let mut upheld = Vec::new();
    for table in page.split("<!-- table ").skip(1) {
        // The rows come after the name, the header and its rule.
        for row in table.lines().skip(3).take_while(|line| line.starts_with('|')) {
            match row.split('|').map(str::trim).collect::<Vec<_>>()[..] {
                ["", claim, data, REPRODUCED, _, ""] => upheld.push((claim, data)),
                ["", claim, holds_on, _, ""] => {
                    let names = holds_on.split(['(', ')']).step_by(2).flat_map(|outside| outside.split(','));
                    upheld.extend(names.map(str::trim).filter(|data| !data.is_empty()).map(|data| (claim, data)));
                }
                _ => {}
            }
        }
    }
    upheld
}

/// Fails unless every claim that the page upholds does hold. Those on real data that the run did
/// not have are passed over. Returns a sentence on what was checked.
pub fn check(folder: &Path, findings: &Findings) -> Result<String> {
    let (mut held, mut passed_over, mut failures) = (0, 0, Vec::new());
    for (claim, data) in upheld(&read(folder)?) {
        let mut claims = findings.claims.iter();
        match claims.find(|found| (found.claim, found.data) == (claim, data)) {
            Some(found) if found.holds => held += 1,
            Some(found) => failures.push(format!("{claim} [{data}]: {}", found.evidence)),
            None if FROM_FILES.contains(&data) && !findings.ran(data) => passed_over += 1,
            None => failures.push(format!("{claim} [{data}]: this run has no such claim")),
        }
    }
    ensure!(failures.is_empty(), "{PAGE} says that these claims hold, but they do not:\n{}", failures.join("\n"));
    ensure!(held > 0, "{PAGE} upholds no claim of this run");
    Ok(format!("Checked: {held} claims that {PAGE} upholds do hold; {passed_over} more need --data."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::Author;
    use crate::sources::Source;
    use absentia_report::Figure;

    /// A run in which each data set named gives the claim this verdict.
    fn findings(verdicts: &[(&'static str, bool)]) -> Findings {
        let mut findings = Findings::new(0, true);
        for &(name, holds) in verdicts {
            let description = "Made up.".to_owned();
            let source = Source { name, description };
            findings.section(&source);
            findings.claim(&source, (Author::Paper, "It works"), holds, "1, 2".to_owned());
            findings.figure(&source, "plot", Figure::lines("A plot", []), "");
        }
        findings
    }

    fn folder(page: &str) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(PAGE), page).unwrap();
        folder
    }

    #[test]
    fn the_check_fails_only_on_a_promise_that_is_broken() {
        let folder = folder("<!-- table claims -->\n\n<!-- table beyond -->\n");
        let passes = |verdicts: &[_]| check(folder.path(), &findings(verdicts)).is_ok();
        assert!(!passes(&[("one", true)]), "the page promises nothing");
        let promised = [("one", true), ("two", false), ("Coat", true)];
        update(folder.path(), &findings(&promised)).unwrap();
        assert!(passes(&promised) && passes(&[("one", true), ("two", true)]));
        assert!(!passes(&[("one", false), ("Coat", true)]));
        assert!(!passes(&[("one", true), ("Coat", false)]));
        assert!(!passes(&[("Coat", true)]), "a simulated set is gone");
        update(folder.path(), &findings(&[("Coat", true), ("BRCA", true), ("one", true)])).unwrap();
        assert!(passes(&[("one", true)]) && !passes(&[("one", true), ("BRCA", false)]));
        assert!(!passes(&[("Coat", true)]), "a set that is listed after some evidence is gone");
    }

    #[test]
    fn an_update_replaces_tables_and_figures_and_keeps_the_prose() {
        let old = "Before\n<!-- table beyond -->\n| old |\n\n![A plot](figures/one-plot.svg)\n";
        let folder = folder(old);
        assert!(update(folder.path(), &findings(&[("two", true)])).is_err());
        assert_eq!(read(folder.path()).unwrap(), old);

        update(folder.path(), &findings(&[("one", true), ("Coat", true), ("two", false)])).unwrap();
        let table = "| claim | holds on | fails on |\n| --- | --- | --- |\n| It works | one, Coat (1, 2) | two |\n";
        assert_eq!(read(folder.path()).unwrap(), old.replace("| old |\n", table));
        let figure = std::fs::read_to_string(folder.path().join("figures/one-plot.svg"));
        assert!(figure.unwrap().contains("Made up."));
    }
}
