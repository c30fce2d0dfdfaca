//! Clicks, times, similar items and explanations.

use crate::{Desk, cells, column};

/// `clicks.csv` has 300 users of three shelves, `dated.csv` the same on days of 2024, and `counted.csv` with counts.
fn shop() -> Desk {
    let desk = Desk::new();
    let rows = (0..300)
        .flat_map(|user| (0..6).map(move |k| (user, k, (user / 3 + k * k * (1 + user % 2)) % 20 * 3 + user % 3)));
    let table = |header: &str, extra: fn(u32, u32) -> String| {
        rows.clone()
            .fold(format!("{header}\n"), |text, (user, k, item)| text + &format!("u{user},{item}{}\n", extra(user, k)))
    };
    desk.write("clicks.csv", table("user,item", |_, _| String::new()));
    desk.write("dated.csv", table("user,item,time", |user, k| format!(",2024-0{}-{:02}", k + 1, user % 28 + 1)));
    desk.write(
        "counted.csv",
        table("user,item,plays", |user, k| format!(",{}", if user + k == 0 { 400 } else { 1 + k % 4 })),
    );
    desk
}

#[test]
fn clicks_are_fitted_served_and_explained() {
    let desk = shop();
    desk.write("today.csv", "user,item\nnew,4\nu1,7\n");
    desk.fails("ratings fit counted.csv --rating-column plays -o m", 1, &["400", "--implicit"]);
    desk.fails("ratings fit clicks.csv -o m --method mf", 1, &["clicks.csv", "only clicks"]);
    desk.fails("ratings fit clicks.csv --survey today.csv -o m", 1, &["survey needs ratings"]);
    for log in ["clicks.csv", "dated.csv", "counted.csv --implicit"] {
        desk.ok(&format!("ratings fit {log} -o m"));
        let lists = desk.ok("ratings recommend m --history today.csv --top 2 --explain");
        assert_eq!(column(&lists, "user"), ["new", "new", "u1", "u1"]);
        assert_eq!(column(&lists, "because")[..2], ["4", "4"]);
        assert!(column(&lists, "item").iter().all(|item| item.parse::<u32>().unwrap() % 3 == 1), "{log}: {lists}");
    }
    assert_eq!(column(&desk.ok("ratings recommend m --history today.csv --top 1 --all-users"), "user").len(), 301);
    assert_eq!(column(&desk.ok("ratings recommend m --user u9 --user nobody --top 1"), "personal"), ["true", "false"]);
    assert_eq!(column(&desk.ok("ratings predict m today.csv"), "mean"), ["NA", "NA"]);
}

#[test]
fn similar_items_are_listed_for_some_or_all() {
    let desk = shop();
    desk.ok("ratings fit clicks.csv -o m");
    desk.write("items.csv", "item\n5\nunheard-of\n");
    let table = desk.ok("ratings similar m --item 3 --items items.csv --top 2");
    assert_eq!(cells(&table)[0], ["item", "rank", "similar", "score"]);
    assert_eq!(column(&table, "item"), ["3", "3", "5", "5"]);
    let shelves: Vec<u32> = column(&table, "similar").iter().map(|item| item.parse::<u32>().unwrap() % 3).collect();
    assert_eq!(shelves, [0, 0, 2, 2]);
    assert_eq!(column(&desk.ok("ratings similar m --top 1"), "item").len(), 60);
    desk.fails("ratings similar m --item unheard-of", 1, &["unheard-of"]);
    desk.ok("ratings fit clicks.csv -o m --method popularity");
    desk.fails("ratings similar m", 2, &["similar items"]);
    desk.fails("ratings recommend m --explain", 2, &["explain"]);
}

#[test]
fn clicks_are_evaluated_at_any_length_and_from_any_date() {
    let desk = shop();
    desk.write("later.csv", "user,item\nu0,57\nu1,58\nu2,unheard-of\n");
    let table = desk.ok("ratings evaluate dated.csv --split time --date 2024-06-01 --top 5 --test later.csv");
    assert_eq!(column(&table, "method"), ["exposure", "popularity", "recent-popularity"]);
    assert_eq!((column(&table, "holdout_users")[0], column(&table, "test_users")[0]), ("300", "3"));
    let figure = |name, row: usize| column(&table, name)[row].parse::<f64>().unwrap();
    assert!(figure("recall@5_low", 0) > figure("recall@5_high", 1) && figure("ndcg@5_diff_high", 1) < 0.0, "{table}");
    desk.fails("ratings evaluate dated.csv --split time --date 2031-01-01", 1, &["dated.csv", "that date"]);
    desk.fails("ratings evaluate dated.csv --date 2024-06-01", 2, &["split by time"]);
}

#[test]
fn a_refitted_model_keeps_what_its_survey_taught() {
    /// The MSE of that file's `asked` means on `test.tsv`, in the release that wrote it.
    const RELEASED_MSE: f64 = 0.5245;
    let (desk, fixtures) = (Desk::new(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    for (name, path) in [
        ("old", "format-1/complaints-exposure.model"),
        ("log.tsv", "complaints/log.tsv"),
        ("test.tsv", "complaints/test.tsv"),
    ] {
        desk.write(name, std::fs::read(fixtures.join(path)).unwrap());
    }
    let said = String::from_utf8(desk.run("upgrade old -o upgraded").stderr).unwrap();
    assert!(said.contains("refitted from the stored log, with what its survey taught"), "{said}");
    desk.ok("ratings fit log.tsv -o untaught");
    let [upgraded, untaught] = ["upgraded", "untaught"].map(|model| {
        let (predicted, test) = (desk.ok(&format!("ratings predict {model} test.tsv")), desk.read("test.tsv"));
        let error =
            |(mean, truth): (&str, &str)| (mean.parse::<f64>().unwrap() - truth.parse::<f64>().unwrap()).powi(2);
        column(&predicted, "mean").into_iter().zip(column(&test, "rating")).map(error).sum::<f64>() / 600.0
    });
    assert!(upgraded < RELEASED_MSE && untaught > 1.01 * upgraded, "{upgraded} and {untaught}");
}
