//! Layouts of no known tool, which must earn trust.

use absentia_io::{Error, MatrixFile, MatrixOptions, Setting, read_matrix};

use crate::{assert_refused, flag, shown, source, table};

/// A number from 0 to 1 that is all over the place.
fn scatter(row: usize, stream: usize) -> f64 {
    let mixed = ((row * 131 + stream + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64 / (1u64 << 53) as f64
}

/// 200 rows under `header`, in which a letter after each name says what the column holds.
fn made(header: &str) -> String {
    let columns = Vec::from_iter(header.split(',').map(|column| column.rsplit_once(':').unwrap_or((column, "i"))));
    let cell = |row: usize, column: usize| {
        let (own, log) = (scatter(row, column + 1), |column| 18.0 + 12.0 * scatter(row, 0) + scatter(row, column + 1));
        match columns[column].1 {
            "i" => format!("{:.1}", log(column).exp2()),
            "log" => format!("{:.3}", log(column)),
            "copy" => format!("{:.3}", log(column - 2).exp2() * 1.3),
            "sum" => format!("{:.1}", (0..column).map(|column| log(column).exp2()).sum::<f64>()),
            "blank" => format!("{:.1}", 1e4 + 1e5 * own),
            "ratio" => format!("{:.3}", 2.0 * own - 1.0),
            "p" => format!("{own:.4}"),
            "mass" => format!("{:.2}", 5.0 + 60.0 * own),
            "count" => format!("{}", (own * 4.0) as u8),
            _ if row % 9 == 4 => "2;3".into(),
            _ => format!("{:.2}", 5.0 + 60.0 * own),
        }
    };
    let row =
        |row| format!("f{row},{}\n", Vec::from_iter((0..columns.len()).map(|column| cell(row, column))).join(","));
    format!("id,{}\n{}", Vec::from_iter(columns.iter().map(|it| it.0)).join(","), String::from_iter((0..200).map(row)))
}

fn samples(file: &MatrixFile) -> String {
    file.matrix.column_labels().unwrap().join(",")
}

#[test]
fn a_plain_family_is_taken() {
    for (header, expected) in [
        ("liver,brain,heart", "liver,brain,heart"),
        ("ctrl_1,ctrl_2,norm_1x,raw_3,raw_4", "ctrl_1,ctrl_2,norm_1x,raw_3,raw_4"),
        ("s1,s2,s3,mean_of_all,pvalue_1v2:p,log2FC x:ratio", "s1,s2,s3"),
        ("heft:mass,Total area,a area,b area,c area", "a area,b area,c area"),
        ("a Area,b Area,a Score:mass,b Score:mass", "a Area,b Area"),
        ("s1:log,s2:log,s3:log,isotope mass:mass", "s1:log,s2:log,s3:log"),
        ("input,ip1,ip2,ip3", "input,ip1,ip2,ip3"),
        ("wt,wt.1,ko,ko.1", "wt,wt.1,ko,ko.1"),
        ("s1,s2,s3,everything:sum", "s1,s2,s3"),
        ("KO:count,WT:count,KO1,KO2,WT1,WT2", "KO1,KO2,WT1,WT2"),
    ] {
        let file = table(made(header));
        assert_eq!((samples(&file), file.detected.warnings.len()), (expected.replace(":log", ""), 0));
    }
}

#[test]
fn a_doubt_is_an_error_whose_first_option_settles_it() {
    for (header, expected) in [
        ("a_area,b_area,a_height,b_height", "a_area,b_area"),
        ("s1,s2,s1_norm,s2_norm", "s1,s2"),
        ("x,y,u:copy,v:copy", "x,y"),
        ("s1,s2,s3,foo1:p,foo2:p", "s1,s2,s3"),
        ("s1,s2,s3,s4:log", "s1,s2,s3"),
        ("liver:log,brain:log,heart:log,heft:mass", "liver,brain,heart"),
        ("a:ratio,b:ratio,c:ratio,sure:p", "a,b,c"),
        ("Intensity a,Intensity b,pool", "Intensity a,Intensity b"),
        ("wt_1,wt_2,ko_1,ko_2,wt,ko", "wt_1,wt_2,ko_1,ko_2"),
        ("s1:log,s2:log,s3:log,s_centered:ratio", "s1,s2,s3"),
        ("s1:mass,s2:mass,zs:list", "s1,s2"),
    ] {
        let error = read_matrix(source(made(header)), &MatrixOptions::default()).expect_err(header);
        let Error::Data { cause, .. } = &error else { panic!("{error}") };
        let hint = cause.hints().next().unwrap();
        assert!(hint.setting == Setting::Columns && !error.worded(flag).contains("--missing-value"), "{error}");
        let options = MatrixOptions::default().with_columns(hint.values.clone());
        assert_eq!(samples(&read_matrix(source(made(header)), &options).unwrap()), expected, "{error}");
    }
}

#[test]
fn a_faint_replicate_is_a_sample_with_a_warning() {
    let file = table(made("run1,run2,run3,run4:blank"));
    assert_eq!(samples(&file), "run1,run2,run3,run4");
    assert!(file.detected.warnings[0].to_string().contains("run4"));
}

#[test]
fn columns_of_one_name_are_picked_by_position() {
    let options = MatrixOptions::default().with_columns(vec!["4-5".into()]);
    assert_eq!(shown(&read_matrix(source("id,a,b,a,b\ng,1,2,3,4\n"), &options).unwrap().matrix), "a b | g: 3 4");
    assert_refused(read_matrix(source("id,a\ng,1\n"), &options), &["4-5"]);
}

#[test]
fn with_samples_in_rows_every_numeric_column_is_a_variable() {
    let read = |header: &str, options: MatrixOptions| {
        let rows = (0..12)
            .map(|row| format!("{},{},{row}.5,{},{}\n", 40 + row, ["x", "y"][row % 2], row % 2, ["", "90"][row % 2]));
        read_matrix(source(format!("{header}\n{}", String::from_iter(rows))), &options.with_samples_in_rows(true))
            .unwrap()
    };
    let file = read("age,site,bmi,sex,weight", MatrixOptions::default());
    assert_eq!(file.matrix.row_labels().unwrap(), ["age", "bmi", "sex", "weight"]);
    assert_eq!(file.matrix.column_labels(), None);
    let file = read("patient,site,bmi,sex,weight", MatrixOptions::default().with_columns(vec!["bmi".into()]));
    assert_eq!(file.matrix.column_label(1), "41");
    assert!(file.detected.notes.iter().any(|note| note.to_string().starts_with("6 gaps left")));
}

#[test]
fn years_and_times_name_the_columns_of_whole_numbers() {
    let body = "g1,49,52,46,39\ng2,,64,51,55\ng3,7,3,9,8\n";
    for (header, first) in [("shop,2018,2019,2020,2021", "2018"), ("hour,0,2,8,24", "0"), ("g0,3,5,8,24", "1")] {
        assert_eq!(table(format!("{header}\n{body}")).matrix.column_label(0), first);
        assert_eq!(table(format!("{header}\n{body}").replace('\n', ",\n")).matrix.column_label(0), first);
    }
}

#[test]
fn labels_with_blanks_or_repeats_are_reported() {
    let text = "kind,id,gene,a\nx,p1,A,1\nx,p2,A,2\nx,p3,,3\n";
    assert_eq!((table(text).id_column.as_deref(), table(text).detected.warnings.len()), (Some("id"), 0));
    let file = read_matrix(source(text), &MatrixOptions::default().with_id_column("gene".to_owned())).unwrap();
    assert!(file.detected.warnings[0].to_string().contains("1 blank and 1 repeat"));
}
