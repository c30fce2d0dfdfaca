//! Parquet as other programs write it must read as the same table does in text.

use std::sync::Arc;

use absentia_io::{MatrixOptions, RatingsOptions, read_matrix, read_pairs, read_ratings, read_users};
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::{assert_refused, damaged, shown, source, table};

/// `rows` of comma-separated cells under `schema`, with an empty cell for a null.
fn encode(schema: &str, rows: &[String], group: usize, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message table {{ {schema} }}")).unwrap());
    let properties = properties.set_write_batch_size(7).set_data_page_row_count_limit(90).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    for rows in rows.chunks(group) {
        let (mut group, mut at) = (file.next_row_group().unwrap(), 0);
        while let Some(mut column) = group.next_column().unwrap() {
            let cells = rows.iter().map(|row| row.split(',').nth(at).unwrap());
            let levels = Vec::from_iter(cells.clone().map(|cell| i16::from(!cell.is_empty())));
            let cells = cells.filter(|cell| !cell.is_empty());
            macro_rules! put {
                ($writer:ident, $convert:expr) => {
                    $writer.write_batch(&Vec::from_iter(cells.map($convert)), Some(&levels), None).unwrap()
                };
            }
            match column.untyped() {
                ColumnWriter::Int64ColumnWriter(it) => put!(it, |cell| cell.parse().unwrap()),
                ColumnWriter::FloatColumnWriter(it) => put!(it, |cell| cell.parse().unwrap()),
                ColumnWriter::DoubleColumnWriter(it) => put!(it, |cell| cell.parse().unwrap()),
                ColumnWriter::ByteArrayColumnWriter(it) => put!(it, |cell| cell.into()),
                _ => unreachable!(),
            };
            column.close().unwrap();
            at += 1;
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

/// With dictionaries, with ones that overflow, without any, and in the second version's pages and encodings.
fn spellings(schema: &str, rows: &[String]) -> [Vec<u8>; 4] {
    let usual = WriterProperties::builder;
    [
        usual().set_compression(Compression::SNAPPY),
        usual().set_dictionary_page_size_limit(400),
        usual().set_dictionary_enabled(false),
        usual().set_writer_version(WriterVersion::PARQUET_2_0).set_dictionary_page_size_limit(400),
    ]
    .map(|properties| encode(schema, rows, 400, properties))
}

const LOG: &str = "optional binary user (STRING); required int64 item; optional float rating; \
    optional int64 time (TIMESTAMP(MILLIS,true));";

/// Every so many rows lack a user, a rating or a time, and some pairs come twice.
fn log() -> Vec<String> {
    let unless = |period: usize, n: usize, cell: String| if n % period == period - 1 { String::new() } else { cell };
    let row = |n: usize| {
        let user = unless(31, n, format!("{}{}", ["u", " a long name "][n % 2], n * 7 % 150));
        let (rating, time) = (unless(17, n, format!("{}.1", n % 5)), unless(13, n, format!("{}000", 5000 - n)));
        format!("{user},{},{rating},{time}", n * n % 83)
    };
    (0..1000).map(row).collect()
}

#[test]
fn a_log_reads_as_its_text_does() {
    let (rows, options) = (log(), RatingsOptions::default());
    let in_seconds = |row: &String| {
        let row = row.strip_suffix("000").unwrap_or(row);
        format!("{}{row}\n", if row.starts_with(',') { "NULL" } else { "" })
    };
    let text = "user,item,rating,time\n".to_owned() + &String::from_iter(rows.iter().map(in_seconds));
    let expected = read_ratings(source(text), &options).unwrap();
    assert!(expected.ratings.repeats() > 0 && expected.detected.notes.len() == 3);
    for bytes in spellings(LOG, &rows) {
        let found = read_ratings(source(&bytes), &options).unwrap();
        assert!(found.ratings.triples().eq(expected.ratings.triples()));
        assert_eq!(found.ratings.times(), expected.ratings.times());
        assert_eq!(found.detected.notes, expected.detected.notes);
        assert_eq!(read_users(source(&bytes), &options, None).unwrap().len(), 150);
        assert_eq!(read_pairs(source(&bytes), &options, None).unwrap().iter().nth(999), Some(("a long name 93", "9")));
    }
}

#[test]
fn a_fault_is_on_the_line_of_its_row() {
    let mut rows = log();
    (rows[700], rows[800]) = ("u,1,inf,".into(), "u,1,1e30,".into());
    for bytes in spellings(LOG, &rows) {
        assert_refused(read_ratings(source(bytes), &RatingsOptions::default()), &["line 701", "\"Inf\" is infinite"]);
    }
}

#[test]
fn a_report_reads_as_its_text_does() {
    let schema = "required binary Run (STRING); optional binary Protein.Group (STRING); optional binary Genes (STRING); \
        required int64 Decoy; optional float PG.MaxLFQ; optional double Q.Value;";
    let row = |n: usize| {
        let (run, protein) = (n / 250, n % 250 / 2);
        let value = if (run + protein) % 9 == 0 { String::new() } else { format!("{}.3", 100 * protein + run) };
        format!("run{run},P{protein},G{protein},{},{value},0.01", usize::from(protein % 50 == 3))
    };
    let mut rows = Vec::from_iter((0..1000).map(row));
    let expected = table(format!("Run,Protein.Group,Genes,Decoy,PG.MaxLFQ,Q.Value\n{}\n", rows.join("\n")));
    assert_eq!((expected.matrix.row(1)[2], expected.excluded_rows), (102.3, 24));
    for found in spellings(schema, &rows).map(table) {
        assert_eq!((shown(&found.matrix), found.excluded_rows), (shown(&expected.matrix), 24));
        assert_eq!(found.genes, expected.genes);
    }
    rows[860] = "run0,P1,G1,0,7,".into();
    for bytes in spellings(schema, &rows) {
        assert_refused(read_matrix(source(bytes), &MatrixOptions::default()), &["line 861", "second, different"]);
    }
}

#[test]
fn a_file_that_is_changed_anywhere() {
    let file = encode(LOG, &log()[..20], 20, WriterProperties::builder());
    for at in (4..file.len()).step_by(3) {
        damaged::read_every_way(&[&file[..at], &[!file[at]], &file[at + 1..]].concat());
    }
}
