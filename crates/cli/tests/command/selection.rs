//! Averages, propensities and corrected scores.

use crate::{Desk, cells};

/// Each of 1,200 customers bought one of six products, and the happier ones answered more often.
fn shop() -> Desk {
    let (mut log, mut everyone) = (String::from("user,item,rating\n"), String::from("user,item,rating\n"));
    for customer in 0..1200 {
        let (product, mood, luck) = (customer % 6, customer / 6 % 4, customer / 24 % 10);
        let stars = 1 + mood + product / 3;
        let line = format!("c{customer},<p{product}>,{stars}\n");
        everyone += &line;
        log += if luck < stars * 2 - 2 || luck == 0 { &line } else { "" };
    }
    let desk = Desk::new();
    desk.write("log.csv", log);
    desk.write("everyone.csv", everyone);
    desk
}

fn column(table: &str, name: &str) -> Vec<f64> {
    crate::column(table, name).iter().map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
}

#[test]
fn one_answer_each_is_unknown_until_a_follow_up() {
    let desk = shop();
    let found = desk.ok("ratings inspect log.csv --json");
    assert!(found.contains(r#""pattern": "unknown""#) && found.contains("A survey would settle it"), "{found}");
    desk.ok("ratings fit log.csv --method biases -o plain.model");
    let unknown = desk.run("ratings averages plain.model");
    assert!(String::from_utf8_lossy(&unknown.stderr).contains("Warning: the selection is unknown"));
    assert!(column(&String::from_utf8_lossy(&unknown.stdout), "low").iter().all(|low| low.is_nan()));

    let (log, everyone) = (desk.read("log.csv"), desk.read("everyone.csv"));
    let questions = desk.ok("ratings survey log.csv --eligible everyone.csv --size 300");
    let answer =
        |row: &Vec<&str>| everyone.lines().find(|line| line.starts_with(&format!("{},", row.join(",")))).unwrap();
    let answers: Vec<&str> = cells(&questions).iter().map(answer).collect();
    assert!(answers.len() == 301 && answers[1..].iter().all(|answer| !log.contains(answer)));
    desk.write("answers.csv", answers.join("\n"));
    desk.ok("ratings fit log.csv --survey answers.csv -o shop.model");
    let averages = desk.ok("ratings averages shop.model --eligible everyone.csv --report shop.html");
    assert_eq!(cells(&averages)[0][..6], ["item", "ratings", "raw_mean", "mean", "low", "high"]);
    let [raw, means] = ["raw_mean", "mean"].map(|name| column(&averages, name));
    for ((raw, mean), truth) in raw.into_iter().zip(means).zip([3.5, 3.5, 3.5, 2.5, 2.5, 2.5]) {
        assert!((mean - truth).abs() < 0.15 && raw - truth > 0.4, "{averages}");
    }
    let direct = desk.ok("ratings averages log.csv --survey answers.csv --eligible everyone.csv");
    assert_eq!(column(&direct, "mean"), column(&averages, "mean"));
    desk.fails("ratings averages shop.model --survey answers.csv", 2, &["holds its own survey"]);
    assert!(desk.read("shop.html").contains("&lt;p5&gt;"));
}

#[test]
fn propensities_and_scores_have_their_columns() {
    let desk = Desk::with_data();
    let table = desk.ok("ratings propensities log.tsv --survey survey.tsv");
    let rows = cells(&table);
    assert_eq!(
        (&rows[0][..], rows.len()),
        (&["user", "item", "rating", "propensity"][..], desk.read("log.tsv").lines().count())
    );
    assert!(column(&table, "propensity").iter().all(|&chance| chance > 0.0 && chance < 1.0));

    let guesses: String = rows[1..].iter().map(|row| format!("{},{},5\n", row[0], row[1])).collect();
    desk.write("guesses.csv", format!("user,item,prediction\n{guesses}"));
    let scores = desk.ok("ratings score log.tsv guesses.csv --survey survey.tsv");
    assert_eq!(cells(&scores)[0][..5], ["metric", "naive", "corrected", "low", "high"]);
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let [chosen, random] = [table.clone(), desk.read("test.tsv")].map(|table| 5.0 - mean(column(&table, "rating")));
    let [naive, corrected] = ["naive", "corrected"].map(|name| column(&scores, name)[0]);
    assert!((naive - chosen).abs() < 1e-3 && (corrected - random).abs() < 0.5 * (random - chosen), "{scores}");
}

#[test]
fn files_that_do_not_belong_are_named() {
    let desk = shop();
    desk.write("other.csv", "user,item,prediction\nC1,<p1>,3\n");
    desk.write("empty.csv", "user,item\n");
    desk.write("clicks.csv", "user,item\na,x\nb,y\n");
    desk.fails("ratings propensities log.csv --eligible other.csv", 1, &["other.csv", "no user id", "`C1`"]);
    desk.fails("ratings survey log.csv --eligible empty.csv", 1, &["empty.csv", "no eligible pairs"]);
    desk.fails("ratings survey log.csv --eligible log.csv", 1, &["nothing to ask"]);
    desk.fails("ratings score log.csv other.csv", 1, &["other.csv", "none of the predicted pairs"]);
    desk.fails("ratings propensities clicks.csv", 1, &["clicks.csv", "a log of clicks has no ratings"]);
    desk.fails("ratings inspect log.csv --eligible everyone.csv -o everyone.csv", 2, &["is an input"]);
}

#[test]
fn a_comparison_opens_with_its_winner() {
    let desk = Desk::with_data();
    desk.ok("ratings evaluate log.tsv --test test.tsv --method biases --method cpt-v --report methods.html");
    let page = desk.read("methods.html");
    assert!(page.find("cpt-v is best at predicting the random ratings").unwrap() < page.find("<ul>").unwrap());
}
