//! Tables of measurements, read together with the layout that lets them be written back.

mod format;
mod frame;
mod header;
mod layout;
mod names;
mod samples;
mod scan;

use absentia_matrix::Matrix;

use crate::error::{Fault, listed};
use crate::text::{Input, Numbers};
use crate::{Detected, Error, Output, ReadOptions, Source, TableWriter};
pub use format::Format;
use frame::Frame;
pub use layout::Layout;

/// How to read a matrix. Whatever is left out is worked out from the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MatrixOptions {
    /// How the file is spelled.
    pub read: ReadOptions,
    /// The columns of measurements, as patterns with `*` and `?`. A column is used if any pattern matches its name.
    pub columns: Vec<String>,
    /// The column of row labels, by name or by position from 1.
    pub id_column: Option<String>,
    /// The file has a row for each sample and a column for each feature.
    pub samples_in_rows: bool,
    /// A zero is a gap, as it is anyway in MaxQuant's, FragPipe's and DIA-NN's files.
    pub zero_is_missing: bool,
}

/// A matrix, and what was learned from reading it.
#[derive(Debug)]
#[non_exhaustive]
pub struct MatrixFile {
    /// The measurements, with features in rows whichever way the file has them. Rows that are kept out of the fit
    /// are not in it.
    pub matrix: Matrix,
    /// The file, ready to be written again with other values.
    pub layout: Layout,
    /// How the file was read. Its notes name the columns left out and count the rows kept out of the fit.
    pub detected: Detected,
    /// The tool or standard that the file comes from.
    pub format: Format,
    /// Whether zeros were taken as gaps.
    pub zero_is_missing: bool,
    /// The name of the column of row labels, if it has one.
    pub id_column: Option<String>,
    /// The columns that are neither measurements nor the labels.
    pub annotation_columns: Vec<String>,
    /// How many rows are kept out of the fit: decoys, contaminants and totals.
    pub excluded_rows: usize,
}

/// What the cells of a table are, which decides how readily a column is taken for an annotation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Measurements,
    Ratings,
}

/// Reads a matrix.
pub fn read_matrix(source: impl Into<Source>, options: &MatrixOptions) -> Result<MatrixFile, Error> {
    read(Input::open(source.into(), &options.read)?, options, Purpose::Measurements)
}

/// Writes just the labels and the values of `matrix`, as a [result table](TableWriter). A gap is `NA`.
///
/// `corner` is the name of the column of labels. Rows and columns without labels are numbered from 1.
pub fn write_matrix(matrix: &Matrix, corner: &str, output: &mut Output) -> Result<(), Error> {
    let header = (0..matrix.columns()).map(|column| matrix.column_label(column));
    let mut table = TableWriter::new(output, std::iter::once(corner.to_owned()).chain(header))?;
    table.blocks(matrix.rows(), layout::BLOCK_CELLS / matrix.columns(), |block, rows| {
        for row in block {
            rows.text(&matrix.row_label(row));
            matrix.row(row).iter().fold(&mut *rows, |rows, &value| rows.number(value)).end_row();
        }
    })
}

pub(crate) fn read(mut input: Input, options: &MatrixOptions, purpose: Purpose) -> Result<MatrixFile, Error> {
    input.read_all()?;
    let mut file = interpret(&input, options, purpose).map_err(|fault| input.locate(fault))?;
    file.layout.text = input.text;
    Ok(file)
}

/// Everything but the layout's text, which the caller moves in.
fn interpret(input: &Input, options: &MatrixOptions, purpose: Purpose) -> Result<MatrixFile, Fault> {
    let text = &input.text[..];
    let decoder = input.storage.decoder([text]);
    let frame = Frame::find(input, options, purpose, decoder)?;
    let zero_is_missing = options.zero_is_missing || frame.format.zero_is_missing();
    let (candidates, certain) = samples::candidates(&frame, options)?;

    let mut records = scan::records(text, &frame)?;
    let flagged = scan::remove_flagged(text, &frame, &mut records)?;
    frame.check_row_count(records.len())?;
    let mut numbers = Numbers::new(&options.read);
    numbers.settle(&scan::votes(text, &frame, &records, &candidates), frame.splitter.separator);
    let mut cells = scan::cells(text, &frame, &records, &candidates, &numbers, zero_is_missing)?;

    let choice = samples::choose(&frame, &candidates, &cells.profiles, certain, purpose)?;
    let labels =
        |records: &[usize]| choice.label.map(|column| scan::labels(text, &frame, records, column, decoder)).transpose();
    let kept = Vec::from_iter(choice.samples.iter().filter_map(|column| candidates.binary_search(column).ok()));
    let strays = kept.iter().filter_map(|&at| Some((cells.profiles[at].first_word?, candidates[at])));
    if let Some((field, column)) = strays.min_by_key(|(field, _)| field.start) {
        let record = records[records.partition_point(|&start| start <= field.start) - 1];
        let row = labels(&[record])?.map_or(String::new(), |label| format!("row {}, ", listed(label)));
        let (column, complaint) = (listed([frame.name(column)]), numbers.complaint(field.raw(text)));
        return Err(Fault::at(field.start, format!("{row}column {column}: {complaint}")));
    }
    cells.keep_columns(&kept);

    let row_labels = labels(&records)?;
    let column_labels =
        frame.has_header().then(|| choice.samples.iter().map(|&column| frame.names[column].clone()).collect());
    let matrix = Matrix::new(records.len(), kept.len(), cells.values)
        .and_then(|matrix| matrix.with_labels(row_labels, column_labels));
    let matrix = matrix.map_err(|cause| Fault::general(cause.to_string()))?;

    let is_annotation =
        |&column: &usize| choice.samples.binary_search(&column).is_err() && choice.label != Some(column);
    let annotation_columns = Vec::from_iter((0..frame.width.0).filter(is_annotation).map(|column| frame.name(column)));
    let mut detected = Detected::new(input, frame.splitter.separator, numbers.decimal, frame.has_header());
    detected.notes.extend(decoder.note());
    detected.note(frame.title_rows, "line", "above the table passed over");
    detected.note(frame.annotation_rows, "row", "of annotations below the header passed over");
    detected.note(flagged.len(), "row", "marked as decoy, contaminant or site-only kept out of the fit");
    detected.note(frame.total_rows, "row", "of totals kept out of the fit");
    let hint = if purpose == Purpose::Measurements { " (--columns picks the columns)" } else { "" };
    detected.note(annotation_columns.len(), "column", &format!("not modelled: {}{hint}", listed(&annotation_columns)));
    Ok(MatrixFile {
        format: frame.format,
        zero_is_missing,
        id_column: choice.label.and_then(|column| frame.names.get(column)).filter(|name| !name.is_empty()).cloned(),
        annotation_columns,
        excluded_rows: flagged.len() + frame.total_rows,
        detected,
        layout: Layout {
            text: Vec::new(),
            storage: input.storage.clone(),
            splitter: frame.splitter,
            gaps: layout::Gaps::of(&matrix),
            numbers,
            zero_is_missing,
            records,
            flagged,
            columns: choice.samples,
            transposed: options.samples_in_rows,
        },
        matrix: if options.samples_in_rows { matrix.transposed() } else { matrix },
    })
}
