//! `absentia matrix test`.

use crate::{Desk, cells};

const TEST: &str = "matrix test input.tsv --design design.tsv";

fn study(options: &str) -> Desk {
    let desk = Desk::new();
    desk.ok(&format!("matrix simulate -o . --rows 400 {options}"));
    desk
}

#[test]
fn the_discoveries_are_the_simulated_changes_whatever_the_seed_and_the_scale() {
    let desk = study("--groups 2 --replicates 8 --batches 2 --changed 0.2");
    let (output, truth) = (desk.ok(TEST), desk.read("truth.tsv"));
    let (table, truth) = (cells(&output), cells(&truth));
    assert_eq!(table[0].join(" "), "id contrast effect se low high p q observed_a observed_b note");
    let number = |cell: &str| cell.parse().unwrap_or(f64::NAN);
    let found: Vec<_> = table.iter().zip(&truth).filter(|(row, _)| number(row[7]) <= 0.05).collect();
    let right = found.iter().filter(|(row, truth)| row[0] == truth[0] && number(row[2]) * number(truth[1]) > 0.0);
    assert!(found.len() > 50 && right.count() * 10 > found.len() * 9);
    assert_eq!(desk.ok(&format!("{TEST} --seed 7 --threads 1")), output);

    let unlogged = |cell: &str| cell.parse::<f64>().map_or(cell.to_owned(), |value| value.exp2().to_string());
    let line = |row: &Vec<&str>| Vec::from_iter(row.iter().copied().map(unlogged)).join("\t") + "\n";
    desk.write("input.tsv", String::from_iter(cells(&desk.read("input.tsv")).iter().map(line)));
    let again = desk.ok(TEST);
    assert!(cells(&again).iter().zip(&table).all(|(a, b)| a[2] == b[2] || (number(a[2]) - number(b[2])).abs() < 1e-3));
}

#[test]
fn groups_are_tested_against_the_reference_or_by_contrast() {
    let desk = study("--groups 3");
    let contrasts = |options: &str| {
        let output = desk.ok(&format!("{TEST} {options}"));
        assert!(cells(&output)[0].contains(&"q_any"));
        Vec::from_iter(cells(&output).iter().skip(1).step_by(400).map(|row| row[1].to_owned()))
    };
    assert_eq!(contrasts(""), ["B vs A", "C vs A"]);
    assert_eq!(contrasts("--reference C"), ["A vs C", "B vs C"]);
    assert_eq!(contrasts("--contrast C B --contrast A B"), ["C vs B", "A vs B"]);
    desk.fails(&format!("{TEST} --contrast D A"), 2, &["no group `D`"]);
    desk.fails("matrix test input.tsv", 2, &["--design"]);
}

#[test]
fn a_confounded_design_is_refused_and_leaves_nothing() {
    let desk = study("--groups 2 --replicates 2");
    desk.write("design.tsv", "sample,condition,plex\nA1,wt,1\nA2,wt,1\nB1,ko,2\nB2,ko,2\n");
    desk.fails(&format!("{TEST} -o out.tsv --report out.html"), 1, &["design.tsv", "`condition` and `plex`"]);
    desk.fails(&format!("{TEST} -o design.tsv"), 2, &["is an input"]);
}

#[test]
fn the_report_has_its_figures_and_says_how_it_was_made() {
    let desk = study("--groups 2 --batches 2");
    desk.write("input.tsv", desk.read("input.tsv") + "<b>KO\t26\t26.2\t25.9\t26.1\t26\tNA\tNA\tNA\tNA\tNA\n");
    let output = desk.ok(&format!("{TEST} --report page.html"));
    assert!(output.ends_with("\t5\t0\tabsent from B\n"));
    let page = desk.read("page.html");
    for part in ["Volcano", "P-values", "Top features", "by group", "by batch", "before", "after", "Sample weights"] {
        assert!(page.split("<title>").any(|rest| rest.split('<').next().unwrap().contains(part)), "{part}");
    }
    assert_eq!([page.matches("Save as SVG").count(), page.matches("<figcaption> ").count()], [8, 0]);
    assert!(page.contains("absentia matrix test input.tsv --design design.tsv --report page.html"));
    assert!(page.contains("&lt;b&gt;KO") && !page.contains("<b>"));
}
