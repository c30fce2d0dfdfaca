//! `reproduce` from end to end, on small simulated files under the names of the real ones.

use absentia_eval::simulate::{MatrixSimulation, RatingsSimulation};
use absentia_ratings::Ratings;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const YAHOO: &str = "ydata-ymusic-rating-study-v1_0";

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn lines(ratings: &Ratings) -> String {
    let line = |(user, item, value)| format!("{user}\t{item}\t{value}\n");
    ratings.triples().map(line).collect()
}

fn reproduce(data: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_absentia-reproduce"));
    command.args(["--small", "--data"]).arg(data);
    command.arg("--out").arg(data.join("out")).output().unwrap()
}

#[test]
fn every_data_set_found_is_run_and_reported() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path();
    let simulation = RatingsSimulation::default().with_users(120).with_items(60).with_ratings(900);
    let ratings = simulation.run().unwrap();
    for set in ["coat", "jester-selected"] {
        for (name, part) in [("log", &ratings.log), ("survey", &ratings.survey), ("test", &ratings.test)] {
            let path = data.join(format!("ratings/{set}/{name}.tsv"));
            write(&path, &format!("user\titem\trating\n{}", lines(part)));
        }
    }
    write(&data.join(format!("ratings/r3/{YAHOO}-train.txt")), &lines(&ratings.log));
    write(&data.join(format!("ratings/r3/{YAHOO}-test.txt")), &lines(&ratings.test));
    let simulation = MatrixSimulation::default().with_rows(60).with_columns(9);
    let mut table = "id\ta\tb\tc\td\te\tf\tg\th\ti\n".to_owned();
    for (row, cells) in simulation.run().unwrap().truth.iter_rows().enumerate() {
        let cells: String = cells.iter().map(|cell| format!("\t{cell}")).collect();
        table += &format!("gene{row}{cells}\n");
    }
    write(&data.join("matrix/brca/truth.tsv"), &table);

    let output = reproduce(data);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("MM/Logit-vd") && !text.contains("was not run"));

    let json = fs::read_to_string(data.join("out/results.json")).unwrap();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    for name in ["Coat", "Jester", "Yahoo! R3", "BRCA", "Simulated music"] {
        let mut claims = json["claims"].as_array().unwrap().iter();
        assert!(claims.any(|claim| claim["data"] == name && claim["holds"].is_boolean()), "{name}");
    }
    let top = ratings.log.iter().filter(|rating| rating.value == 5.0).count();
    assert_eq!(json["results"]["yahoo-r3-shares"]["chosen"][4], top as f64 / 900.0);

    let html = fs::read_to_string(data.join("out/report.html")).unwrap();
    let figures: Vec<_> = html.split("<svg").skip(1).collect();
    assert!(figures.len() > 30);
    for figure in figures {
        let figure = figure.split("</svg>").next().unwrap();
        assert!(figure.contains(">Simulated data") || figure.contains(">Real "));
    }
}

#[test]
fn a_folder_without_usable_data_is_refused_before_any_work() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = || {
        let output = reproduce(folder.path());
        assert!(!output.status.success() && !folder.path().join("out").exists());
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal().contains("has none of"));
    write(&folder.path().join(format!("{YAHOO}-train.txt")), "1\t1\t5\n2\t1\t3\n");
    assert!(refusal().contains(&format!("{YAHOO}-test.txt")));
}
