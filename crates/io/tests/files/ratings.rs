use absentia_io::{Decimal, RatingsOptions, ReadOptions, read_history, read_ratings};

use crate::{assert_refused, gzip, source, utf16, windows, workbook};

const CLEAN: &str = "user,item,rating\n007,10,4.5\n007,20,0\n7,10,-2\n";
const EXPECTED: &str = "007 10 4.5, 007 20 0, 7 10 -2";

pub fn read_with(bytes: impl AsRef<[u8]>, options: &RatingsOptions) -> String {
    let text = String::from_utf8_lossy(bytes.as_ref());
    let file = read_ratings(source(&bytes), options).unwrap_or_else(|error| panic!("{error}\n{text}"));
    Vec::from_iter(file.ratings.triples().map(|(user, item, value)| format!("{user} {item} {value}"))).join(", ")
}

pub fn read(bytes: impl AsRef<[u8]>) -> String {
    read_with(bytes, &RatingsOptions::default())
}

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, parts: &[&str]) {
    assert_refused(read_ratings(source(bytes), &RatingsOptions::default()), parts);
}

#[test]
fn every_separator_and_line_end_with_a_header_or_none() {
    for separator in [",", "\t", ";", " ", "::", "|", ", ", " ; ", "   "] {
        for end in ["\n", "\r\n", "\r", "\n\n", "\r\r\n"] {
            for text in [CLEAN, CLEAN.split_once('\n').unwrap().1, CLEAN.trim_end()] {
                let text = text.replace(',', separator).replace('\n', end);
                assert_eq!(read(&text), EXPECTED, "{text:?}");
            }
        }
    }
}

#[test]
fn the_forms_that_people_save() {
    for text in [
        "user;item;rating\n007;10;4,5\n007;20;0\n7;10;-2\n",
        "007;10;4,5\n007;20;0,0\n7;10;-2,0\n",
        "007\t10\t4,5\n007\t20\t0\n7\t10\t\u{2212}2\n",
        "user,item,rating\n007,10,\"4,5\"\n007,20,0\n7,10,-2\n",
        "\"user\",\"item\",\"rating\"\n\"007\",\"10\",\"4.5\"\n\"007\",\"20\",\"0\"\n\"7\",\"10\",\"-2\"\n",
        "Stars,Note,Movie ID,USER_ID\n4.5,\"good,\n\"\"very\"\"\",10,007\n0,5\" disk,20,007\n-2,\"Al\" said so,10,7\n",
        "title,item_id:token,user_id:token,Rating (1-5)\nA,10,007,4.5\nB,20,007,0\nA,10,7,-2\n",
        ",user,item,rating\n0,007,10,4.5\n1,007,20,0\n2,7,10,-2\n",
        ",a,b,c\n0,007,10,4.5\n1,007,20,0\n2,7,10,-2\n",
        "\"user\" \"item\" \"rating\"\n\"1\" \"007\" 10 4.5\n\"2\" \"007\" 20 0\n\"3\" \"7\" 10 -2\n",
        "V1,V2,V3\n007,10,4.5\n007,20,0\n7,10,-2\n",
        "who,what,how good\n007,10,4.5\n007,20,0\n7,10,-2\n",
        "sep=;\nuser;item;rating\n007;10;4.5\n007;20;0\n7;10;-2\n",
        "My ratings, 2024\n\nuser,item,rating\n007,10,4.5\n \n007,20,0\n,,\n7,10,-2\n,,\n",
        "Ratings,,\nRows:,3,\n,,\nuser,item,rating\n007,10,4.5\n007,20,0\n7,10,-2\nTotal,,2.5\n",
        "Ratings of the shop\n007 10 4.5\n007 20 0\n7 10 -2\n",
        "# exported, at last, today\n007,10,4.5\n007,20,0\n7,10,-2\n# the end\n",
        "%%MatrixMarket matrix coordinate real general\n% made up\n7 20 3\n007 10 4.5\n007 20 0\n7 10 -2\n",
        "```csv\nuser,item,rating\n007,10,4.5\n007,20,0\n7,10,-2\n```\n",
        "user,item,rating\n007,10,4.5\n007,20,0\n7,10,-2\n\x1a",
        "user,item,rating,\n007,10,4.5,\n007,20,0,\n7,10,-2\n",
        "user,item,rating\n007,10,4.5,\n007,20,0,\n7,10,-2,\n",
        "user,item,rating\n007,10,45e-1\n007,30,NA\n007,20,-0.0\n8,10,\n7,10,-2\n",
        "007::10::4.5::978300760\n007::20::0::978300761\n7::10::-2::978300762\n",
        "007,10,978300760,4.5\n007,20,978300761,0\n7,10,978300762,-2\n",
    ] {
        assert_eq!(read(text), EXPECTED, "{text:?}");
    }
}

#[test]
fn every_container_and_encoding() {
    let text = "user,item,rating\nJosé,Amélie à Paris,4\nZoë,Le dîner de cons,3\n";
    let book = workbook(&[("Read me", "About\nThese are ratings"), ("Data", text)]);
    let two_members = [gzip(&text[..20]), gzip(&text[20..])].concat();
    let (little, big) = (utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes));
    for bytes in [format!("\u{feff}{text}").into_bytes(), gzip(&little), little, big, windows(text), two_members, book]
    {
        assert_eq!(read(bytes), "José Amélie à Paris 4, Zoë Le dîner de cons 3");
    }
    let bare = &utf16(CLEAN, u16::to_le_bytes)[2..];
    refused(bare, &["--encoding utf-16le"]);
    let read = ReadOptions::default().with_encoding(Some("utf-16le".into()));
    assert_eq!(read_with(bare, &RatingsOptions::default().with_read(read)), EXPECTED);
}

#[test]
fn a_sheet_is_picked_by_name_or_position() {
    let book = workbook(&[("Old", "u,i,r\na,x,1\nb,x,1"), ("New", "u,i,r,date\na,x,2,@2024-03-01\na,x,3,@2024-02-01")]);
    let options =
        |sheet: &str| RatingsOptions::default().with_read(ReadOptions::default().with_sheet(Some(sheet.into())));
    assert_eq!(read(&book), "a x 1, b x 1");
    assert_eq!(read_with(&book, &options("new")), "a x 2");
    assert_eq!(read_with(&book, &options("2")), "a x 2");
    assert_refused(read_ratings(source(&book), &options("Other")), &["Other", "\"Old\", \"New\""]);
}

#[test]
fn columns_are_named_by_option() {
    let name = |name: &str| Some(name.to_owned());
    let by_name = RatingsOptions::default()
        .with_user_column(name("WHO"))
        .with_item_column(name("what"))
        .with_rating_column(name("price"));
    let text = "rating,price,what,who\n1,4.5,10,007\n1,0,20,007\n1,-2,10,7\n";
    assert_eq!(read_with(text, &by_name), EXPECTED);
    assert_eq!(read_with(CLEAN, &by_name), EXPECTED, "a plain survey beside an unusual log");
    assert_refused(read_ratings(source(text.replace("price", "cost")), &by_name), &["line 1", "\"price\"", "\"cost\""]);
    let by_position = RatingsOptions::default().with_user_column(name("3")).with_item_column(name("1"));
    assert_eq!(read_with("10,4.5,007\n20,0,007\n10,-2,7\n", &by_position), EXPECTED);
}

#[test]
fn a_repeated_pair_keeps_its_latest_rating() {
    for (later, earlier) in [
        ("1000", "999"),
        ("12.5", "12.25"),
        ("5", ""),
        ("2024-01-10", "2023-12-31"),
        ("2024-01-01 10:00:00", "2024-01-01 9:00"),
        ("2024-01-01T10:00:00Z", "2024-01-01T11:00:00+02:00"),
        ("2024-01-01 10:00:00.5 UTC", "2024-01-01T11:00+01:00"),
        ("01/02/2024", "13/01/2024"),
        ("2/1/2024 1:05 PM", "1/13/2024 11:05 PM"),
        ("01.02.2024", "02.01.2024"),
        ("Feb 1, 2024", "Jan 30, 2024"),
    ] {
        assert_eq!(
            read(format!("user\titem\trating\tdate\na\tx\t5\t{later}\na\tx\t1\t{earlier}\n")),
            "a x 5",
            "{later}"
        );
    }
    assert_eq!(read("a,x,5\na,x,1\n"), "a x 1");
}

#[test]
fn dates_that_can_be_read_two_ways_are_not_guessed() {
    let text = "user,item,rating,date\na,x,5,01/02/2024\na,x,1,02/01/2024\n";
    refused(text, &["rated twice", "--time-format"]);
    let options = |format: &str| RatingsOptions::default().with_time_format(Some(format.into()));
    assert_eq!(read_with(text, &options("%d/%m/%Y")), "a x 5");
    assert_eq!(read_with(text, &options("%m/%d/%Y")), "a x 1");
    let unrepeated = read_ratings(source(text.replacen("a,x", "b,x", 1)), &Default::default()).unwrap();
    assert!(unrepeated.ratings.times().is_none());
    assert!(unrepeated.detected.warnings.iter().any(|note| note.worded(crate::flag).contains("--time-format")));
}

#[test]
fn a_comma_before_three_digits_is_not_guessed() {
    let text = "a\tx\t1,250\nb\tx\t2,500\n";
    refused(text, &["line 1", "1,250", "--decimal"]);
    let options = |decimal| RatingsOptions::default().with_read(ReadOptions::default().with_decimal(Some(decimal)));
    assert_eq!(read_with(text, &options(Decimal::Comma)), "a x 1.25, b x 2.5");
    assert_eq!(read_with(text, &options(Decimal::Point)), "a x 1250, b x 2500");
}

#[test]
fn wide_tables() {
    let options = |missing: &[&str]| {
        RatingsOptions::default()
            .with_wide(true)
            .with_read(ReadOptions::default().with_missing_values(missing.iter().map(|&word| word.into()).collect()))
    };
    for text in ["user,10,20,30\n007,4.5,0,\n7,-2,NA,\n", ",10,20,30\n007,4.5,0,\n7,-2,,\n"] {
        assert_eq!(read_with(text, &options(&[])), EXPECTED);
    }
    assert_eq!(read_with("name,Mass,Time\nann,1,\nbo,,2\n", &options(&[])), "ann Mass 1, bo Time 2");
    let zeros = "0 3 0 0 0\n1 0 0 0 2\n0 0 5 0 0\n";
    assert_eq!(read_with(zeros, &options(&["0"])), "1 2 3, 2 1 1, 2 5 2, 3 3 5");
    assert_refused(read_ratings(source(zeros), &options(&[])), &["--missing-value 0"]);
    refused(zeros, &["--wide"]);
    refused("user,Alien,Brazil,Casablanca\nann,1,2,3\nbo,4,5,1\n", &["--wide"]);
}

#[test]
fn faults_name_the_file_the_line_and_the_cause() {
    refused("user,item,price\n1,2,3\n", &["no rating column", "\"price\""]);
    refused("user,item,rating\r\n1,2,3\r\n\r\n1,3,good\r\n", &["line 4", "\"good\" is not a number"]);
    refused("1,2,good\n1,3,4\n2,3,4\n", &["line 1", "\"good\""]);
    refused("u1,i1,good\nu2,i2,4\nu3,i3,4\n", &["line 1", "\"good\""]);
    refused("1,2\n1,3,4\n2,3,4\n", &["line 1", "2 fields"]);
    refused("a,x\nb,y,4\nc,y,4\n", &["line 1", "2 fields"]);
    refused("user,item,rating\n1,2,3\n1,3,inf\n", &["line 3", "infinite"]);
    refused("user,item,rating\n1,2,3\n,3,4\n", &["line 3", "user id is empty"]);
    refused("user,item,rating\n1,2,3\n1,3,4,5\n2,2,2\n", &["line 3", "4 fields"]);
    refused("user,item,rating\n1,2,3,5\n1,3,4,5\n", &["4 fields"]);
    refused("user,item,rating,time\n1,2,3,5\n1,3,4,6\n1,4,4,soon\n", &["line 4", "\"soon\" is not a time"]);
    refused("", &["no ratings"]);
    refused(b"PAR1\x15\x04\x15", &["Parquet"]);
    assert_refused(read_ratings("no/such/file.csv", &Default::default()), &["no/such/file.csv"]);
}

#[test]
fn a_truncated_file_is_refused() {
    for end in ["2", "2,", "2,5", "2,5,", "2,\"5", "2,5,-"] {
        refused(format!("user,item,rating\n1,2,3\n1,3,4\n{end}"), &["line 4"]);
    }
    let packed = gzip(CLEAN);
    (2..packed.len()).for_each(|end| refused(&packed[..end], &["cut short"]));
    let book = workbook(&[("Data", CLEAN)]);
    refused(&book[..book.len() / 2], &["damaged"]);
}

#[test]
fn a_stray_quote_does_not_swallow_rows() {
    assert_eq!(read("1\t\"Heat\t3\n1\tx\t4\n2\t12\"\t4\n"), "1 \"Heat 3, 1 x 4, 2 12\" 4");
}

#[test]
fn a_log_without_ratings_is_clicks() {
    let clicks = |text: &str, options: &RatingsOptions| {
        let log = read_ratings(source(text), options).unwrap().ratings;
        assert!(log.is_clicks(), "{text:?}");
        (read_with(text, options), log.times().map(<[i64]>::to_vec))
    };
    let (plain, expected) = (RatingsOptions::default(), "1 2 1, 3 4 1".to_owned());
    for text in ["user,item\n1,2\n3,4\n1,2\n", "1 2\n3 4\n", "visitorid,event,itemid\n1,view,2\n3,buy,4\n"] {
        assert_eq!(clicks(text, &plain), (expected.clone(), None));
    }
    for text in ["user,item,date\n1,2,1970-01-02\n3,4,2001-01-01\n", "1,2,1970-01-02\n3,4,978307200\n"] {
        assert_eq!(clicks(text, &plain), (expected.clone(), Some(vec![86_400, 978_307_200])));
    }
    let counts = "user,item,plays\n1,2,40\n3,4,1\n5,6,0\n";
    refused(counts, &["--rating-column", "--implicit"]);
    assert_eq!(clicks(counts, &plain.clone().with_implicit(true)).0, expected);
    assert_eq!(clicks("user,item,price\n1,2,9\n3,4,0\n", &plain.with_rating_column("none".to_owned())).0, expected);
}

#[test]
fn one_time_is_read_like_a_column_of_them() {
    let time = |text| absentia_io::read_time(text, None).ok();
    assert_eq!(
        ["1970-01-02", "13/01/1970", "1/13/1970", "250"].map(time),
        [86_400.0, 1_036_800.0, 1_036_800.0, 250.0].map(Some)
    );
    assert_eq!(["01/02/2024", "soon", ""].map(time), [None; 3]);
}

#[test]
fn a_history_may_be_empty() {
    for text in ["", "\n", "user,item,rating\n"] {
        assert!(read_history(source(text), &Default::default()).unwrap().ratings.is_none());
    }
}

#[test]
fn a_user_called_total_is_not_a_row_of_totals() {
    assert_eq!(read("total,x,1\nann,x,2\ntotal,y,3\n"), "total x 1, total y 3, ann x 2");
}

#[test]
fn a_file_of_many_blocks_reads_like_a_small_one() {
    let row =
        |n: usize| (format!("{} number {}", ["user", "usér"][n % 2], n % 7001), format!("{}", n % 613), (n % 5) as f64);
    let line = |n| format!("{},{},{},\"two\r\n\"\"lines\"\", {n}\"\r\n", row(n).0, row(n).1, row(n).2);
    let text = "user,item,rating,comment\r\n".to_owned() + &String::from_iter((0..90_000).map(line));
    let expected = absentia_io::Ratings::from_triples((0..90_000).map(row)).unwrap();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let found = pool.install(|| read_ratings(source(&text), &Default::default())).unwrap().ratings;
        assert!(found.triples().eq(expected.triples()));
    }
    refused(text + "a,b,c,d\r\n", &["line 180002"]);
}

#[test]
fn an_endless_line_is_refused() {
    refused("1,2,3\n".to_owned() + &"7".repeat(absentia_io::limits::LINE_BYTES), &["line 2", "limit"]);
    refused(",1".repeat(absentia_io::limits::COLUMNS), &["line 1", "limit"]);
}
