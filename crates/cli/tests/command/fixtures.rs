//! Model files of every format must always load and answer the same.
//!
//! `tests/fixtures/format-N/` holds one model of each kind, `KIND.model`, with its answers in
//! `KIND.expected`. Released fixtures are never rewritten. A new format adds its own folder:
//! `cargo test -p absentia-cli -- --ignored`.

use crate::{Desk, RATING_METHODS, cells};
use std::path::{Path, PathBuf};

const MATRIX: [&str; 4] = ["bayes", "2fa", "svd", "row-mean"];
const INPUTS: [&str; 7] =
    ["log.tsv", "pairs.tsv", "history.tsv", "table.tsv", "samples.tsv", "features.tsv", "survey.tsv"];

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn desk() -> Desk {
    let desk = Desk::new();
    INPUTS.iter().for_each(|name| desk.write(name, std::fs::read(fixtures().join(name)).unwrap()));
    desk
}

/// What the file `model` answers.
fn answers(desk: &Desk, method: &str) -> String {
    if RATING_METHODS.contains(&method) {
        ["asked", "chosen"]
            .map(|setting| {
                desk.ok(&format!("ratings predict model pairs.tsv --history history.tsv --setting {setting}"))
            })
            .concat()
    } else {
        ["table", "samples", "features"]
            .map(|table| desk.ok(&format!("matrix impute {table}.tsv --model model")))
            .concat()
    }
}

#[test]
fn saved_models_of_every_format_answer_as_they_did() {
    let desk = desk();
    for version in 1..=absentia::FORMAT_VERSION {
        for method in RATING_METHODS.iter().chain(&MATRIX) {
            let saved = fixtures().join(format!("format-{version}/{method}"));
            desk.write("model", std::fs::read(saved.with_extension("model")).unwrap());
            let (expected, found) =
                (std::fs::read_to_string(saved.with_extension("expected")).unwrap(), answers(&desk, method));
            let (expected, found) = (cells(&expected).concat(), cells(&found).concat());
            assert_eq!(expected.len(), found.len(), "{method}");
            for (expected, found) in expected.into_iter().zip(found) {
                // Other vector instructions round otherwise.
                let close =
                    expected.parse::<f64>().is_ok_and(|a| found.parse::<f64>().is_ok_and(|b| (a - b).abs() <= 2e-3));
                assert!(close || expected == found, "format {version}, {method}: {found} was {expected}");
            }
        }
    }
}

#[test]
#[ignore = "writes the fixtures of a new format"]
fn write_the_fixtures_of_this_format() {
    let (desk, folder) = (desk(), fixtures().join(format!("format-{}", absentia::FORMAT_VERSION)));
    std::fs::create_dir(&folder).expect("this format has no fixtures yet");
    for method in RATING_METHODS.iter().chain(&MATRIX) {
        let survey = if *method == "exposure" { "--survey survey.tsv" } else { "" };
        let fit =
            if RATING_METHODS.contains(method) { "ratings fit log.tsv -o" } else { "matrix impute table.tsv --save" };
        desk.ok(&format!("{fit} model --method {method} {survey}"));
        std::fs::copy(desk.0.path().join("model"), folder.join(format!("{method}.model"))).unwrap();
        std::fs::write(folder.join(format!("{method}.expected")), answers(&desk, method)).unwrap();
    }
}
