//! `absentia ratings`.

use crate::{Desk, RATING_METHODS, cells};

#[test]
fn every_method_fits_predicts_and_recommends_the_same_at_any_thread_count() {
    let desk = Desk::with_data();
    let pairs = desk.read("test.tsv");
    for method in RATING_METHODS {
        let [one, five] = [1, 5].map(|threads| {
            desk.ok(&format!("ratings fit log.tsv -o m --method {method} --threads {threads}"));
            ["predict m test.tsv", "recommend m --top 3"]
                .map(|job| desk.ok(&format!("ratings {job} --threads {threads}")))
        });
        assert!(one == five, "{method}");
        let (predicted, lists) = (cells(&one[0]), cells(&one[1]));
        assert_eq!(predicted[0], ["user", "item", "mean", "median", "score", "known"]);
        assert_eq!(lists[0], ["user", "rank", "item", "score"]);
        assert!(predicted.iter().map(|row| &row[..2]).eq(cells(&pairs).iter().map(|row| &row[..2])));
        assert_eq!(predicted[1][2] == "NA", method == "popularity");
    }
}

#[test]
fn lists_follow_users_candidates_exclusions_and_history() {
    let desk = Desk::new();
    desk.write("log.csv", "user,item,rating\n007,a,5\n7,a,4\n7,b,3\nx,a,1\nx,b,2\nx,c,2\n007,a,3\n");
    let fitted = desk.run("ratings fit log.csv -o m --method popularity");
    assert!(String::from_utf8_lossy(&fitted.stderr).contains("Dropped 1 earlier rating"));
    for (name, text) in [
        ("users", "user\n007\nnew\n"),
        ("items", "item\nc\na\nzzz\n"),
        ("pairs", "user,item\n007,b\n"),
        ("history", "user,item,rating\nnew,a,5\nnew,zzz,1\n"),
    ] {
        desk.write(name, text);
    }
    let listed = |options: &str| {
        let table = desk.ok(&format!("ratings recommend m {options}"));
        cells(&table)[1..]
            .iter()
            .map(|row| format!("{}:{}{}", row[0], row[2], if row.get(4) == Some(&"false") { "?" } else { "" }))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(listed("--top 99"), "007:b 007:c 7:c");
    assert_eq!(listed("--top 1 --include-rated"), "007:a 7:a x:a");
    assert_eq!(listed("--users users --candidates items"), "007:c new:a? new:c?");
    assert_eq!(listed("--users users --exclude pairs --history history"), "007:c new:b new:c");
    assert_eq!(listed("--candidates pairs"), "007:b");
}

#[test]
fn mismatched_files_are_refused_by_name() {
    let desk = Desk::with_data();
    desk.ok("ratings fit log.tsv -o m --method mf");
    desk.write("cut.tsv", "user\titem\trating\n1\t1\t4\n2\t1\t3\n3\t1");
    desk.write("tens.tsv", "user\titem\trating\n1\t1\t10\n2\t1\t7\n");
    desk.write("foreign.tsv", "user\titem\trating\nu1\ti1\t4\n");
    desk.fails("ratings fit cut.tsv -o out", 1, &["cut.tsv", "4"]);
    desk.fails("ratings fit log.tsv --survey tens.tsv -o out", 1, &["tens.tsv", "another scale"]);
    desk.fails("ratings fit log.tsv --survey foreign.tsv -o out", 1, &["foreign.tsv", "`i1`"]);
    desk.fails("ratings predict m foreign.tsv -o out", 1, &["foreign.tsv", "no user or item id"]);
    desk.fails("ratings predict m test.tsv --history tens.tsv", 1, &["tens.tsv", "another scale"]);
    desk.fails("ratings predict log.tsv test.tsv", 1, &["log.tsv", "not an Absentia model"]);
    desk.fails("ratings evaluate log.tsv --split time", 1, &["log.tsv", "timestamp"]);
}

#[test]
fn options_that_cannot_apply_are_usage_errors() {
    let desk = Desk::with_data();
    desk.ok("ratings fit log.tsv -o m --method mf");
    desk.fails("ratings predict m test.tsv --probabilities", 2, &["probabilities"]);
    desk.fails("ratings predict m - --history -", 2, &["standard input"]);
    for (options, cause) in [
        ("--method mf --classes 3", "classes"),
        ("--method mf --survey survey.tsv", "survey"),
        ("--method mar --classes 99999999", "classes"),
        ("--rank 99999999", "rank"),
        ("--tol NaN", "tol"),
    ] {
        desk.fails(&format!("ratings fit log.tsv -o out {options}"), 2, &[cause]);
    }
}

#[test]
fn a_wide_log_takes_a_plain_survey() {
    let desk = Desk::new();
    desk.write("wide.txt", "5 0 3 0\n0 1 0 2\n4 0 0 1\n");
    desk.write("survey.tsv", "user\titem\trating\n1\t2\t1\n3\t3\t2\n");
    let found: serde_json::Value =
        serde_json::from_str(&desk.ok("ratings inspect wide.txt --wide --missing-value 0 --survey survey.tsv --json"))
            .unwrap();
    let figures = ["users", "items", "ratings", "mean", "survey_mean"].map(|name| found[name].as_f64().unwrap());
    assert_eq!(figures, [3.0, 4.0, 6.0, 16.0 / 6.0, 1.5]);
}
