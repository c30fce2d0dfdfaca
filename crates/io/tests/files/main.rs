//! Reads and writes small files in every form that the crate knows.

mod containers;
mod damaged;
mod lists;
mod long;
mod matrices;
mod outputs;
mod parquet;
mod properties;
mod ratings;
mod tools;
mod unknown;
mod vendors;

use std::io::Write;

use absentia_io::{Error, Matrix, MatrixFile, MatrixOptions, Output, Source, read_matrix};

fn source(bytes: impl AsRef<[u8]>) -> Source {
    Source::Bytes { name: "data".into(), bytes: bytes.as_ref().to_vec() }
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
}

fn windows(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}

/// A workbook whose sheets are given as comma-separated text.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut book = rust_xlsxwriter::Workbook::new();
    let date_format = rust_xlsxwriter::Format::new().set_num_format("yyyy-mm-dd");
    for (name, text) in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        for (line, row) in text.lines().zip(0..) {
            for (cell, column) in line.split(',').zip(0..) {
                let date =
                    cell.strip_prefix('@').map(|date| rust_xlsxwriter::ExcelDateTime::parse_from_str(date).unwrap());
                match (cell.parse::<f64>(), date) {
                    (Ok(number), _) => sheet.write(row, column, number),
                    (_, Some(date)) => sheet.write_with_format(row, column, &date, &date_format),
                    _ => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
    }
    book.save_to_buffer().unwrap()
}

/// What `write` puts into a file called `name`.
fn written(name: &str, write: impl FnOnce(&mut Output) -> Result<(), Error>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut output = Output::create(folder.path().join(name)).unwrap();
    write(&mut output).unwrap();
    output.commit().unwrap();
    std::fs::read(folder.path().join(name)).unwrap()
}

fn table(bytes: impl AsRef<[u8]>) -> MatrixFile {
    let text = String::from_utf8_lossy(bytes.as_ref());
    read_matrix(source(&bytes), &MatrixOptions::default()).unwrap_or_else(|error| panic!("{error}\n{text:.500}"))
}

/// The file with 9.5 in each of its gaps.
fn filled(file: &MatrixFile) -> Vec<u8> {
    let values = file.matrix.map(|value| if value.is_nan() { 9.5 } else { -77.0 });
    written("out", |output| file.layout.write_filled(&values, output))
}

/// A matrix as `columns | row: values | row: values`.
fn shown(matrix: &Matrix) -> String {
    let columns = Vec::from_iter((0..matrix.columns()).map(|column| matrix.column_label(column))).join(" ");
    let rows = (0..matrix.rows()).map(|row| {
        let values = Vec::from_iter(matrix.row(row).iter().map(f64::to_string));
        format!(" | {}: {}", matrix.row_label(row), values.join(" "))
    });
    columns + &String::from_iter(rows)
}

/// A hint as a command would spell it.
fn flag(hint: &absentia_io::Hint) -> String {
    format!("--{} {}", hint.setting.name().replace('_', "-"), hint.values.join(" ")).trim_end().to_owned()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, parts: &[&str]) {
    let message = result.expect_err(parts[0]).worded(flag);
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
