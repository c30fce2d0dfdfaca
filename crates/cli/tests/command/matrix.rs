//! `absentia matrix`.

use crate::{Desk, cells};

#[test]
fn every_method_fills_the_gaps_and_changes_nothing_else() {
    let desk = Desk::with_data();
    let input = desk.read("input.tsv");
    for method in ["bayes", "2fa", "fa", "fac", "ppca", "svd", "row-mean"] {
        let filled = desk.ok(&format!("matrix impute input.tsv --method {method} --save m --threads 1"));
        assert_eq!(filled, desk.ok(&format!("matrix impute input.tsv --method {method} --threads 5")));
        assert_eq!(filled, desk.ok("matrix impute input.tsv --model m"));
        let (given, found) = (cells(&input).concat(), cells(&filled).concat());
        assert_eq!(given.len(), found.len());
        assert!(given.iter().zip(found).all(|(&given, found)| if given == "NA" {
            found.parse::<f64>().is_ok()
        } else {
            given == found
        }));
    }
}

#[test]
fn errors_draws_and_noise_line_up_with_the_table() {
    let desk = Desk::new();
    desk.ok("matrix simulate -o . --rows 300 --columns 30");
    desk.ok("matrix impute input.tsv -o out.tsv --se se.tsv --noise found.tsv --draws 2");
    let texts = ["input.tsv", "se.tsv", "out.draw1.tsv", "out.draw2.tsv"].map(|name| desk.read(name));
    let [given, errors, first, second] =
        texts.each_ref().map(|text| cells(text)[1..].iter().flat_map(|row| row[1..].to_vec()).collect::<Vec<_>>());
    for at in 0..given.len() {
        let gap = given[at] == "NA";
        assert_eq!((errors[at].parse::<f64>().unwrap() > 0.0, first[at] != second[at]), (gap, gap));
    }
    let (truth, found) = (desk.read("noise.tsv"), desk.read("found.tsv"));
    let agreeing =
        cells(&truth).iter().zip(cells(&found)).filter(|(a, b)| (a[0], a[1], a[3]) == (b[0], b[1], b[3])).count();
    assert!(agreeing >= 325, "{agreeing} of 331 lines agree");
}

#[test]
fn samples_in_rows_give_the_same_fill() {
    let desk = Desk::with_data();
    let turned = |text: &str| {
        let rows = cells(text);
        (0..rows[0].len())
            .map(|column| rows.iter().map(|row| row[column]).collect::<Vec<_>>().join("\t") + "\n")
            .collect::<String>()
    };
    desk.write("turned.tsv", turned(&desk.read("input.tsv")));
    let filled = desk.ok("matrix impute turned.tsv --samples-in-rows --noise found.tsv");
    assert_eq!(turned(&filled), desk.ok("matrix impute input.tsv"));
    assert_eq!(cells(&desk.read("found.tsv"))[1][..2], ["row", "s1"]);
}

#[test]
fn tidy_output_is_just_ids_and_logged_samples() {
    let desk = Desk::new();
    desk.write("raw.csv", "id,gene,a,b,c\np1,ACTB,1024,0,4096\np2,TP53,2,4,8\n");
    let tidy = desk.ok("matrix impute raw.csv --tidy --zero-is-missing --log always --method row-mean");
    assert_eq!(cells(&tidy), [["id", "a", "b", "c"], ["p1", "10", "11", "12"], ["p2", "1", "2", "3"]]);
}

#[test]
fn a_tool_s_intensities_are_logged_and_a_design_picks_among_them() {
    let desk = Desk::new();
    let header = "Protein IDs,Gene names,Intensity a,LFQ intensity a,LFQ intensity b,LFQ intensity c";
    desk.write("groups.csv", format!("{header}\np1,ACTB,9,1,9,2\np2,TP53,9,0.5,9,0\n"));
    desk.write("design.csv", "sample,group\nc,x\na,y\n");
    let tidy = desk.ok("matrix impute groups.csv --design design.csv --tidy --method row-mean");
    let expected = [
        ["Protein IDs", "gene", "LFQ intensity a", "LFQ intensity c"],
        ["p1", "ACTB", "0", "1"],
        ["p2", "TP53", "-1", "-1"],
    ];
    assert_eq!(cells(&tidy), expected);
    desk.fails("matrix inspect groups.csv --design design.csv --batch day", 1, &["design.csv", "--batch day"]);
    desk.fails("matrix impute groups.csv --design design.csv -o design.csv", 2, &["would be lost"]);
}

#[test]
fn normalising_takes_a_sample_s_offset_out_of_the_tidy_table() {
    let desk = Desk::new();
    let cell = |row: usize, column: usize| {
        (row % 17) as f64 + ((row * 7 + column * 13) % 11) as f64 / 50.0 + f64::from(column == 0)
    };
    let row =
        |row| format!("g{row},{}\n", Vec::from_iter((0..4).map(|column| cell(row, column).to_string())).join(","));
    desk.write("t.csv", "id,s1,s2,s3,s4\n".to_owned() + &String::from_iter((0..200).map(row)));
    let lead = |how: &str| {
        let tidy = desk.ok(&format!("matrix impute t.csv --tidy --log never --method row-mean --normalise {how}"));
        let number = |cell: &str| cell.parse::<f64>().unwrap();
        cells(&tidy)[1..].iter().map(|row| number(row[1]) - number(row[2])).sum::<f64>() / 200.0
    };
    assert!((lead("none") - 1.0).abs() < 0.05 && lead("auto").abs() < 0.05);
}

#[test]
fn two_kinds_of_columns_are_refused_with_the_option_to_type() {
    let desk = Desk::new();
    desk.write("peaks.csv", "id,a area,b area,a height,b height\np,1,2,3,4\n");
    desk.fails("matrix impute peaks.csv", 1, &["--columns '* area'", "--columns '* height'"]);
}

#[test]
fn bad_tables_and_options_are_refused() {
    let desk = Desk::with_data();
    desk.write("word.csv", "id,a,b\nx,1.5,2.5\ny,2.5,oops\nz,1.5,3.5\nw,0.5,2.5\n");
    desk.fails("matrix impute word.csv -o out --noise noise", 1, &["word.csv", "3", "oops"]);
    desk.fails("matrix impute input.tsv --log always", 1, &["input.tsv", "no logarithm"]);
    for options in [
        "--method 2fa --se se",
        "--method svd --noise n",
        "--method row-mean --rank 2",
        "--rank 99999999",
        "--draws 2",
        "--se -",
    ] {
        desk.fails(&format!("matrix impute input.tsv {options}"), 2, &[]);
    }
}

#[test]
fn labels_stay_text_in_pages_and_spreadsheets() {
    let desk = Desk::with_data();
    desk.write("odd.tsv", desk.read("input.tsv").replacen("s1", "<script>x</script>", 1).replacen("s2", "=SUM(A1)", 1));
    desk.ok("matrix impute odd.tsv --report page.html --noise noise.csv");
    assert!(desk.read("page.html").contains("&lt;script&gt;") && !desk.read("page.html").contains("<script>"));
    assert!(desk.read("noise.csv").contains("column,'=SUM(A1),"));
}
