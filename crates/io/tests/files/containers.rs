//! Parquet, JSON Lines, and the corners of gzip, xlsx and MatrixMarket.

use absentia_io::{MatrixOptions, RatingsOptions, TableWriter, read_matrix, read_ratings};

use crate::ratings::{read, read_with};
use crate::{assert_refused, flag, gzip, shown, source, table, workbook, written};

#[test]
fn parquet_keeps_ids_as_text_across_row_groups() {
    const ROWS: usize = 700_000;
    let bytes = written("log.parquet", |output| {
        TableWriter::new(output, ["user", "item", "rating"])?.blocks(ROWS, 5000, |block, rows| {
            block.for_each(|n| {
                rows.text(&format!("=0{}", n / 10)).integer(n % 10).number((n % 3) as f64 / 2.0).end_row()
            });
        })
    });
    let log = read_ratings(source(&bytes), &RatingsOptions::default()).unwrap().ratings;
    assert_eq!((log.len(), log.triples().last()), (ROWS, Some(("=069999", "9", 0.0))));
    assert_refused(read_ratings(source(&bytes[..bytes.len() / 2]), &RatingsOptions::default()), &["Parquet"]);
}

#[test]
fn a_filled_table_becomes_parquet_with_all_its_rows_and_columns() {
    let file = table("Protein IDs,Peptides,LFQ intensity a,LFQ intensity b,Reverse\n007,3,0,2.5,\n8,,0,4,+\n");
    let values = file.matrix.map(|value| if value.is_nan() { 9.5 } else { value });
    let again = table(written("out.parquet", |output| file.layout.write_filled(&values, output)));
    let text = written("out.csv", |output| again.layout.write_filled(&again.matrix, output));
    assert_eq!(
        String::from_utf8(text).unwrap(),
        "Protein IDs,Peptides,LFQ intensity a,LFQ intensity b,Reverse\n007,3,9.5,2.5,\n8,,0,4,+\n"
    );
}

#[test]
fn json_lines() {
    let text = "{\"who\": \"a\\tb\", \"tags\": [1], \"what\": 7, \"mark\": 4.5}\n\n{\"mark\": 2, \"what\": \"x\", \"who\": \"c\"}\n{\"who\": null, \"what\": 7, \"mark\": 1}\n";
    assert_eq!(read(gzip(format!("```json\n{text}```\n"))), "a\tb 7 4.5, c x 2");
    let refused = |text: String, parts| assert_refused(read_ratings(source(text), &RatingsOptions::default()), parts);
    refused(text.replace("\"c\"}", "\"c\""), &["line 3", "JSON Lines"]);
    refused(text.replace(": 2,", ": \"good\","), &["line 3", "good"]);
    refused("[{\"user\": 1}]".into(), &["JSON Lines"]);
}

#[test]
fn zeros_after_a_gzip_stream_are_padding() {
    assert_eq!(read([gzip("a,x,1\n"), vec![0; 100_000], gzip("b,x,2\n"), vec![0; 7]].concat()), "a x 1, b x 2");
}

#[test]
fn a_workbook_s_text_stays_text_and_its_far_corners_are_refused() {
    let file = table(workbook(&[("Data", "id,a\n=1+1,-2.5")]));
    assert_eq!(shown(&file.matrix), "a | =1+1: -2.5");
    assert_eq!(written("out.csv", |output| file.layout.write_filled(&file.matrix, output)), b"id,a\n'=1+1,-2.5\n");
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet();
    (0..62_000).for_each(|row| drop(sheet.write(row, if row < 61_999 { 0 } else { 16_383 }, 1)));
    assert_refused(read_matrix(source(book.save_to_buffer().unwrap()), &MatrixOptions::default()), &["XFD"]);
}

#[test]
fn a_formula_without_a_value_is_not_a_gap() {
    let bytes = include_bytes!("../data/formula_without_value.xlsx");
    assert_refused(read_matrix(source(bytes), &MatrixOptions::default()), &["C5", "formula"]);
}

#[test]
fn matrix_market_s_banner_is_obeyed() {
    let file = |kind: &str, value: &str| {
        format!("%%MatrixMarket matrix coordinate {kind}\n%\n3 3 2\n2 1{value}\n3 3{value}\n")
    };
    assert_eq!(read(file("integer symmetric", " 4")), "2 1 4, 3 3 4, 1 2 4");
    assert_eq!(read(file("real skew-symmetric", " 4")), "2 1 4, 3 3 4, 1 2 -4");
    assert_eq!(read(file("pattern general", "")), "2 1 1, 3 3 1");
}

#[test]
fn null_ids_are_passed_over_and_counted() {
    let text = "user,item,rating\nNULL,y,1\na,x,2\nb,\\N,3\nNan,NA,4\n";
    let file = read_ratings(source(text), &RatingsOptions::default()).unwrap();
    assert_eq!((file.ratings.users().len(), file.ratings.items().len()), (1, 1));
    assert_eq!(file.detected.notes[0].worded(flag), "3 rows with a null id passed over (--keep-null-ids keeps them)");
    assert_eq!(
        read_with(text, &RatingsOptions::default().with_keep_null_ids(true)),
        "NULL y 1, a x 2, b \\N 3, Nan NA 4"
    );
}

#[test]
fn swapped_columns_and_unrated_zeros_are_suspected() {
    let warnings = |row: fn(usize) -> String| {
        let file = read_ratings(source(String::from_iter((0..300).map(row))), &RatingsOptions::default()).unwrap();
        String::from_iter(file.detected.warnings.iter().map(|warning| warning.worded(flag)))
    };
    assert!(warnings(|n| format!("i{},u{n},4\n", n % 10)).contains("--user-column 2 --item-column 1"));
    assert!(warnings(|n| format!("u{n},i{},{}\n", n % 7, [0, 0, 4, 5][n % 4])).contains("--missing-value 0"));
    assert_eq!(warnings(|n| format!("u{n},i{},{}\n", n % 7, n % 4)), "");
}
