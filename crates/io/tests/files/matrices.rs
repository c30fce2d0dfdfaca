use absentia_io::{Matrix, MatrixOptions, ReadOptions, read_matrix};

use crate::{assert_refused, filled, gzip, shown, source, table, utf16, windows, workbook, written};

const EXPECTED: &str = "a b | g1: 1.5 NaN | g2: -2 3.25";

#[track_caller]
fn refused(text: &str, parts: &[&str]) {
    assert_refused(read_matrix(source(text), &MatrixOptions::default()), parts);
}

fn read_with(text: &str, options: MatrixOptions) -> String {
    shown(&read_matrix(source(text), &options).unwrap().matrix)
}

/// `?` stands for the gap.
#[test]
fn every_form_gives_the_same_matrix_and_is_written_back_as_it_was() {
    for (form, fill) in [
        ("id,a,b\ng1,1.50,?\ng2,-2,3.25\n", "9.5"),
        ("id\ta\tb\r\ng1\t1.5\t?\r\ng2\t-2.0\t325e-2", "9.5"),
        ("id|a|b\rg1|1.5|?\rg2|-2|3.25\r", "9.5"),
        ("id;a;b\ng1;1,5;?\ng2;-2;3,25\n", "9,5"),
        ("id\ta\tb\ng1\t1,5\t?\ng2\t-2\t3,25\n", "9,5"),
        ("id,a,b\ng1,\"1,5\",?\ng2,-2,\"3,25\"\n", "\"9,5\""),
        ("\"\",\"a\",\"b\"\n\"g1\",\"1.5\",\"?\"\n\"g2\",\"-2\",\"3.25\"\n", "9.5"),
        ("a,b\ng1,1.5,?\ng2,-2,3.25\n", "9.5"),
        ("id, a, b\ng1 , 1.5 , ?\ng2, -2, 3.25\n", "9.5"),
        ("id,a,b,\ng1,1.5,?,\n\n,,,\ng2,-2,3.25,\n,,,\n", "9.5"),
        (",id,a,b\n,g1,1.5,?\n,g2,-2,3.25\n", "9.5"),
        ("My study\n\nid,a,b\ng1,1.5,?\ng2,-2,3.25\nTotal,-0.5,3.25\n", "9.5"),
        ("My study, in brief\nid,a,b\ng1,1.5,?\ng2,-2,3.25\n", "9.5"),
        ("Study,,\nDate:,2024,\n,,\nid,a,b\ng1,1.5,?\ng2,-2,3.25\n", "9.5"),
        ("# made by hand\n#id,a,b\ng1,1.5,?\ng2,-2,3.25\n", "9.5"),
        (",Control,Control\nid,a,b\n,ng,ng\ng1,1.5,?\ng2,-2,3.25\n", "9.5"),
        ("id,a,b\nLabel,0,1\ng1,1.5,?\ng2,-2,3.25\n", "9.5"),
        ("id,about,a,b,note\ng1,\"x,\ny\",1.5,?,\ng2,5' end,-2,3.25,odd\n", "9.5"),
        ("a,b,gene\n1.5,?,g1\n-2,3.25,g2\n", "9.5"),
        ("id,CloneID,Peptides,a,b,Mol. weight [kDa]\ng1,77,3,1.5,?,20.5\ng2,78,,-2,3.25,31.1\n", "9.5"),
    ] {
        for gap in ["", "NA", "NaN", "nan", "null", "#N/A", "n/a", "Filtered", "-Inf"] {
            let file = table(form.replace('?', gap));
            assert_eq!(shown(&file.matrix), EXPECTED, "{form:?} with {gap:?}");
            assert_eq!(String::from_utf8(filled(&file)).unwrap(), form.replace('?', fill));
        }
    }
}

#[test]
fn the_encoding_is_kept() {
    let text = "gène,à,b\r\nprotéine liée,1.5,NA\r\nunité,2,3\r\n";
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        windows,
    ];
    for encode in forms {
        let file = table(gzip(encode(text)));
        assert_eq!(shown(&file.matrix), "à b | protéine liée: 1.5 NaN | unité: 2 3");
        assert_eq!(filled(&file), encode(&text.replace("NA", "9.5")));
    }
}

#[test]
fn a_unit_from_windows_is_read_as_such() {
    assert_eq!(shown(&table(windows("id,5 µg,b\ng,1,2\n")).matrix), "5 µg b | g: 1 2");
}

#[test]
fn a_workbook_becomes_tab_separated_text() {
    let file = table(workbook(&[("Empty", ""), ("Data", "\n,id,a,b\n,g1,1.5,\n,g2,-2,3.25")]));
    assert_eq!(shown(&file.matrix), EXPECTED);
    assert_eq!(filled(&file), b"\nid\ta\tb\ng1\t1.5\t9.5\ng2\t-2\t3.25\n");
}

#[test]
fn labels_are_optional_and_may_be_numbers() {
    for (text, expected) in [
        ("1.5,NA\n-2,3\n", "1 2 | 1: 1.5 NaN | 2: -2 3"),
        (",2.5\n-2,3\n", "1 2 | 1: NaN 2.5 | 2: -2 3"),
        ("1 2 3\n2 4 NA\n3 6 9\n", "1 2 3 | 1: 1 2 3 | 2: 2 4 NaN | 3: 3 6 9"),
        ("NA,NA,NA\n1,2,3\n4,5,6\n", "1 2 3 | 1: NaN NaN NaN | 2: 1 2 3 | 3: 4 5 6"),
        ("a,b\n1,NA\n2,3\n", "a b | 1: 1 NaN | 2: 2 3"),
        ("g1,1.5,NA\ng1,-2,3\n", "1 2 | g1: 1.5 NaN | g1: -2 3"),
        ("g0,,\ng1,1.5,2\ng2,-2,3\n", "1 2 | g0: NaN NaN | g1: 1.5 2 | g2: -2 3"),
        ("id,a,b\n007,1,2\n7,3,4\n", "a b | 007: 1 2 | 7: 3 4"),
        (",0,1\n0,1.5,2.5\n1,3.5,\n", "0 1 | 0: 1.5 2.5 | 1: 3.5 NaN"),
        ("gene,0,0.5,7\ng1,1,2,3\n", "0 0.5 7 | g1: 1 2 3"),
        ("clock,0,7,14\ng1,1.5,2.5,3.5\n", "0 7 14 | g1: 1.5 2.5 3.5"),
        ("id,patient,control\ntreatment,1.5,2.5\n", "patient control | treatment: 1.5 2.5"),
        ("id,a\ng1,1\ng2,NA\n", "a | g1: 1 | g2: NaN"),
        ("id,a,b,c\ng1,NA,1,\ng2,NA,2,\n", "a b c | g1: NaN 1 NaN | g2: NaN 2 NaN"),
        ("id,A,B\ng0,,\ng1,1,2\n", "A B | g0: NaN NaN | g1: 1 2"),
        ("id;a;b\np1,p2;1.234,5;1\u{a0}000,5\np3;1.234;2\n", "a b | p1,p2: 1234.5 1000.5 | p3: 1234 2"),
        ("id,a,b\np1;p2,\"1,234.5\",\"1,000\"\np3;p4,1,2\n", "a b | p1;p2: 1234.5 1000 | p3;p4: 1 2"),
    ] {
        assert_eq!(shown(&table(text).matrix), expected, "{text:?}");
    }
}

#[test]
fn numeric_annotations_are_told_from_samples_without_a_known_name() {
    let rows = (0..8).map(|row| format!("g{row},{}.5,text {row},{},{row}.25,{row},2.5,3.5,{row}\n", 40 + row, row % 3));
    let file = table("id,heft,about,hits,ctrl_1,odd,case_1,case_2,case_3\n".to_owned() + &String::from_iter(rows));
    assert_eq!(file.annotation_columns, ["heft", "about", "hits"]);
    assert_eq!(file.matrix.column_labels().unwrap(), ["ctrl_1", "odd", "case_1", "case_2", "case_3"]);
}

#[test]
fn a_stray_word_is_an_error_that_names_its_cell() {
    refused("id,a,b\ng1,1,2\ng2,3,oops\ng3,4,5\n", &["data, line 3", "row \"g2\"", "column \"b\"", "\"oops\""]);
    refused("id,a,b\ng1,oops,2\ng2,3,4\n", &["line 2", "column \"a\""]);
    refused("id,a,b\ng1,1,2\ng2,3,oops\n", &["line 3", "column \"b\""]);
    refused("id,a,b\ng1,ND,2\ng2,ND,4\ng3,ND,5\ng4,1,5\n", &["line 2", "--missing-value"]);
    refused("id,s1,s2\ng1,1,NA\ng2,2,failed\n", &["line 3", "column \"s2\""]);
    refused("id,a,b\ng1,<0.1,2\ng2,<0.2,4\ng3,0.5,5\n", &["line 2", "<0.1"]);
    refused("id,a,b\ng1,ND,ND\ng2,1,2\ng3,2,3\n", &["line 2", "\"ND\""]);
    refused("g1,oops,2,3\ng2,3,4,5\ng3,3,4,5\n", &["line 1", "\"oops\""]);
    refused("id\ta\tb\ng1\t1.5\t2.5\ng2\t1,5\t2\n", &["line 3", "decimal mark"]);
    refused("id\ta\tb\ng1\t1.5\t2.5\ng2\t1,500\t2\n", &["line 3", "decimal mark"]);
    refused("id\ta\tb\ng1\t1\t1,234\ng2\t2\t2,345\n", &["line 2", "--decimal"]);
    refused("id,a,b\ng1,1,Inf\n", &["infinite"]);
    refused("id,a,b\ng1,1,2\ng2,1,1e200\n", &["line 3", "too large"]);
}

#[test]
fn a_ragged_or_empty_table_is_refused() {
    refused("id,a,b\ng1,1,2\ng2,3,4\ng3,5", &["line 4", "cut short"]);
    refused("id,a,b\ng1,1\ng2,3,4\ng3,5,6\n", &["line 2"]);
    refused("id,a,b\ng1,1,2\ng2,3,4,5\ng3,5,6\n", &["line 3", "4 fields"]);
    refused("id,a,b\n", &["no rows"]);
    refused("", &["no table"]);
    refused("id,a\ng1,x\ng2,y\n", &["no column holds measurements"]);
}

#[test]
fn options_override_what_is_detected() {
    let text = "id,name,count,x_1,x_2,y\ng1,n1,3,0,ND,5\ng2,n2,4,1,2,6\n";
    let read = ReadOptions::default().with_missing_values(vec!["ND".into()]);
    let options = MatrixOptions::default()
        .with_columns(vec!["X_?".into(), "count".into()])
        .with_id_column(Some("Name".into()))
        .with_zero_is_missing(true)
        .with_read(read);
    assert_eq!(read_with(text, options), "count x_1 x_2 | n1: 3 NaN NaN | n2: 4 1 2");
    assert_refused(
        read_matrix(source(text), &MatrixOptions::default().with_columns(vec!["z*".into()])),
        &["z*", "\"x_1\""],
    );
    assert_eq!(read_with("id,a\ng,1\n", MatrixOptions::default().with_columns(vec!["*".into()])), "a | g: 1");
    let header = |header| MatrixOptions::default().with_read(ReadOptions::default().with_header(Some(header)));
    assert_eq!(read_with("5,3\n1,2\n", header(true)), "5 3 | 1: 1 2");
    assert_eq!(read_with("gene,5,3\ng,1,2\n", header(false)), "1 2 | gene: 5 3 | g: 1 2");
}

#[test]
fn samples_in_rows_are_transposed_both_ways() {
    let text = "sample,group,g1,g2,g3\na,x,1,NA,3\nb,y,NA,5,NA\n";
    let file = read_matrix(source(text), &MatrixOptions::default().with_samples_in_rows(true)).unwrap();
    assert_eq!(shown(&file.matrix), "a b | g1: 1 NaN | g2: NaN 5 | g3: 3 NaN");
    let values = Matrix::new(3, 2, vec![10.0, 11.0, 12.0, 13.0, 14.0, f64::NAN]).unwrap();
    assert_eq!(
        written("out", |output| file.layout.write_filled(&values, output)),
        b"sample,group,g1,g2,g3\na,x,1,12,3\nb,y,11,5,NA\n"
    );
    assert_eq!(
        written("out", |output| file.layout.write_replaced(&values, output)),
        b"sample,group,g1,g2,g3\na,x,10,12,14\nb,y,11,13,NA\n"
    );
    assert_refused(file.layout.write_filled(&values.transposed(), &mut absentia_io::Output::stdout()), &["2 by 3"]);
}

#[test]
fn a_table_of_many_blocks_is_patched_in_order() {
    let text = |gap: &str| {
        let line = |row: usize| format!("g{row},1.{row},{},0.75\n", if row.is_multiple_of(3) { gap } else { "1.5" });
        "id,a,b,c\n".to_owned() + &String::from_iter((0..100_000).map(line))
    };
    assert!(filled(&table(text("NA"))) == text("9.5").into_bytes());
    refused(&(text("NA") + "last,1,x,2\n"), &["line 100002", "\"last\""]);
}
