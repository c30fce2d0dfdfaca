//! Model files of every format must always load, and answer as they did.
//!
//! `tests/fixtures/format-N/` holds one model for each of [`cases`], with its answers to each of
//! [`Case::questions`]. Released fixtures are never rewritten. A new format adds its own folder:
//! `cargo test -p absentia-cli -- --ignored`.

use crate::{Desk, RATING_METHODS, cells};
use std::path::{Path, PathBuf};

/// An answer is recorded up to about this many cells.
const RECORDED: usize = 2000;

struct Case {
    name: String,
    /// The folder of inputs that take the place of the usual ones.
    inputs: &'static str,
    method: &'static str,
    options: &'static str,
    /// The first format that has it.
    since: u32,
}

fn cases() -> Vec<Case> {
    const SURVEY: &str = "--survey survey.tsv";
    let usual = RATING_METHODS.into_iter().chain(["bayes", "2fa", "svd", "row-mean"]);
    let usual = usual.map(|method| ("", method, if method == "exposure" { SURVEY } else { "" }));
    let others = [
        ("", "mf", "--paper"),
        ("", "item-knn", "--paper"),
        ("", "logit-vd", "--paper"),
        // Low ratings are favoured, which only the survey shows.
        ("complaints", "exposure", SURVEY),
        ("complaints", "logit-vd", SURVEY),
        ("continuous", "exposure", ""),
        ("continuous", "mf", ""),
        ("continuous", "cpt-v", ""),
        ("wide", "bayes", ""),
        ("wide", "2fa", ""),
        ("censored", "bayes", ""),
        ("clustered", "bayes", ""),
        // Too large for full covariances.
        ("large", "bayes", ""),
    ];
    let added = [
        ("", "recent-popularity", ""),
        ("clicks", "exposure", ""),
        ("", "knn", ""),
        ("censored", "down-shift", ""),
        ("designed", "bayes", "--design design.tsv"),
        ("mixed", "bayes", ""),
    ];
    let case = |(inputs, method, options): (&'static str, _, _), since| {
        let parts = [inputs, method, if options == "--paper" { "paper" } else { "" }];
        let name = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
        Case { name, inputs, method, options, since }
    };
    usual.chain(others).map(|old| case(old, 1)).chain(added.map(|new| case(new, 2))).collect()
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

impl Case {
    fn is_ratings(&self) -> bool {
        self.method.parse::<absentia::ratings::Method>().is_ok()
    }

    fn file(&self, version: u32, ending: &str) -> PathBuf {
        fixtures().join(format!("format-{version}/{}.{ending}", self.name))
    }

    fn desk(&self) -> Desk {
        let desk = Desk::new();
        for folder in [fixtures(), fixtures().join(self.inputs)] {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
                let name = path.file_name().unwrap().to_str().unwrap();
                desk.write(name.trim_end_matches(".gz"), std::fs::read(&path).unwrap());
            }
        }
        desk
    }

    /// The commands that question the file `model`, under the ending of the file that holds their answers.
    fn questions(&self) -> Vec<(&'static str, Vec<String>)> {
        let settings = |ask: &str| {
            ["asked", "chosen"].map(|setting| format!("ratings {ask} --history history.tsv --setting {setting}"))
        };
        let tables = |more: &str| {
            ["table", "samples", "features"].map(|table| format!("matrix impute {table}.tsv --model model {more}"))
        };
        match self.method {
            _ if self.is_ratings() => vec![
                ("expected", settings("predict model pairs.tsv").into()),
                ("lists", settings("recommend model --top 3 --users users.tsv").into()),
            ],
            "bayes" => vec![("expected", tables("").into()), ("errors", tables("-o filled.tsv --se -").into())],
            _ => vec![("expected", tables("").into())],
        }
    }
}

fn answers(desk: &Desk, commands: &[String]) -> String {
    let start = |answer: String| {
        let lines = RECORDED / cells(&answer)[0].len();
        answer.split_inclusive('\n').take(lines).collect::<String>()
    };
    commands.iter().map(|command| start(desk.ok(command))).collect()
}

fn assert_same(expected: &str, found: &str, about: &str) {
    let (expected, found) = (cells(expected).concat(), cells(found).concat());
    assert_eq!(expected.len(), found.len(), "{about}");
    for (expected, found) in expected.into_iter().zip(found) {
        // Other vector instructions round otherwise.
        let close = |a: f64| found.parse::<f64>().is_ok_and(|b| (a - b).abs() <= 2e-3 * (a.abs() / 25.0).max(1.0));
        assert!(expected == found || expected.parse().is_ok_and(close), "{about}: {found} was {expected}");
    }
}

#[test]
fn saved_models_of_every_format_answer_as_they_did() {
    for case in cases() {
        let desk = case.desk();
        for version in case.since..=absentia::FORMAT_VERSION {
            desk.write("model", std::fs::read(case.file(version, "model")).unwrap());
            if (version, case.method) == (1, "exposure") {
                // It is fitted again, and held to its old accuracy elsewhere.
                continue;
            }
            for (ending, commands) in case.questions() {
                let expected = std::fs::read_to_string(case.file(version, ending)).unwrap();
                assert_same(
                    &expected,
                    &answers(&desk, &commands),
                    &format!("format {version}, {}.{ending}", case.name),
                );
            }
        }
    }
}

#[test]
fn an_upgraded_file_answers_as_the_old_one_does() {
    for case in cases().iter().filter(|case| case.since == 1) {
        let (desk, commands) = (case.desk(), case.questions().swap_remove(0).1);
        desk.write("model", std::fs::read(case.file(1, "model")).unwrap());
        let before = answers(&desk, &commands);
        desk.ok("upgrade model -o model");
        let bytes = std::fs::read(desk.0.path().join("model")).unwrap();
        assert_eq!(bytes[8..12], absentia::FORMAT_VERSION.to_le_bytes());
        assert_eq!(answers(&desk, &commands), before, "{}", case.name);
    }
}

#[test]
#[ignore = "writes the fixtures that this format lacks"]
fn write_the_fixtures_of_this_format() {
    let version = absentia::FORMAT_VERSION;
    std::fs::create_dir_all(fixtures().join(format!("format-{version}"))).unwrap();
    for case in cases() {
        let (desk, model) = (case.desk(), case.file(version, "model"));
        if !model.exists() {
            let fit = if case.is_ratings() { "ratings fit log.tsv -o" } else { "matrix impute table.tsv --save" };
            desk.ok(&format!("{fit} model --method {} {}", case.method, case.options));
            std::fs::copy(desk.0.path().join("model"), &model).unwrap();
        }
        desk.write("model", std::fs::read(model).unwrap());
        for (ending, commands) in case.questions().iter().filter(|(ending, _)| !case.file(version, ending).exists()) {
            std::fs::write(case.file(version, ending), answers(&desk, commands)).unwrap();
        }
    }
}
