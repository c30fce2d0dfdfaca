//! Tables of measurements, read together with the layout that lets them be written back.

mod columns;
mod convert;
mod family;
mod format;
mod formats;
mod forms;
mod frame;
mod header;
mod labels;
mod layout;
mod long;
mod names;
mod pattern;
mod reading;
mod samples;
mod scan;
mod sections;
mod shape;
mod spec;
mod strays;

use absentia_matrix::{Design, LogMode, Matrix};

use crate::text::Input;
use crate::{DesignTable, Detected, Error, Output, ReadOptions, Source, TableWriter};
pub use format::Format;
pub use layout::Layout;
pub(crate) use names::bare_name;
pub(crate) use pattern::spaced;
pub(crate) use reading::read;

/// How to read a matrix. Whatever is left out is worked out from the file.
///
/// A single column is given by its name, in any letter case, or by its position from 1.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MatrixOptions {
    /// How the file is spelled.
    pub read: ReadOptions,
    /// The columns of measurements, as patterns with `*` and `?` or as ranges of positions such as `3-8`.
    pub columns: Vec<String>,
    /// The column of row labels.
    pub id_column: Option<String>,
    /// The file has a row for each sample and a column for each feature.
    pub samples_in_rows: bool,
    /// A zero is a gap, as it is anyway in most tools' tables of intensities.
    pub zero_is_missing: bool,
    /// The columns that together name the feature in each row of a long table.
    pub feature_columns: Vec<String>,
    /// The columns that together name the sample in each row of a long table.
    pub sample_columns: Vec<String>,
    /// The column of values in a long table.
    pub value_column: Option<String>,
    /// The samples to read, and what is known of them.
    pub design: Option<DesignTable>,
}

absentia_numeric::setters!(MatrixOptions {
    read: ReadOptions,
    columns: Vec<String>,
    id_column: Option<String>,
    samples_in_rows: bool,
    zero_is_missing: bool,
    feature_columns: Vec<String>,
    sample_columns: Vec<String>,
    value_column: Option<String>,
    design: Option<DesignTable>,
});

/// A matrix, and what was learned from reading it.
#[derive(Debug)]
#[non_exhaustive]
pub struct MatrixFile {
    /// The measurements, with features in rows whichever way the file has them. Rows that are kept out of the fit
    /// are not in it.
    pub matrix: Matrix,
    /// Each feature's gene, where the format has them.
    pub genes: Option<Vec<String>>,
    /// The design that the options gave, in the order of the matrix's samples.
    pub design: Option<Design>,
    /// The file, ready to be written again with other values.
    pub layout: Layout,
    /// How the file was read. Its notes name the columns left out and count the rows kept out of the fit.
    pub detected: Detected,
    /// The tool or standard that the file comes from.
    pub format: Format,
    /// Whether the file has a row for each sample.
    pub samples_in_rows: bool,
    /// Whether zeros were taken as gaps.
    pub zero_is_missing: bool,
    /// The name of the file's column of labels, if it has one.
    pub id_column: Option<String>,
    /// The columns that are neither measurements nor the labels.
    pub annotation_columns: Vec<String>,
    /// How many rows are kept out of the fit: decoys, contaminants and totals.
    pub excluded_rows: usize,
    scale: spec::Scale,
    column_ids: &'static str,
}

impl MatrixFile {
    /// `asked`, with `Auto` settled where the format is known to hold intensities, or logs, and the values agree.
    pub fn log_mode(&self, asked: LogMode) -> LogMode {
        if asked == LogMode::Auto { self.scale.log_mode(self.matrix.values()) } else { asked }
    }

    /// Writes `values`, which has the shape of the matrix, as [`write_matrix`] does and with a column of genes if the
    /// file has them.
    pub fn write_tidy(&self, values: &Matrix, output: &mut Output) -> Result<(), Error> {
        let corner = self.id_column.as_deref().filter(|_| !self.samples_in_rows).unwrap_or(self.column_ids);
        write(values, corner, self.genes.as_deref().filter(|genes| genes.len() == values.rows()), output)
    }
}

/// What the cells of a table are, which decides how readily a column is taken for an annotation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Measurements,
    Ratings,
}

/// Reads a matrix. A long table, with a row for each feature in each sample, is pivoted.
pub fn read_matrix(source: impl Into<Source>, options: &MatrixOptions) -> Result<MatrixFile, Error> {
    read(Input::open(source.into(), &options.read)?, options, Purpose::Measurements)
}

/// Writes just the labels and the values of `matrix`, as a [result table](TableWriter). A gap is `NA`.
///
/// `corner` is the name of the column of labels. Rows and columns without labels are numbered from 1.
pub fn write_matrix(matrix: &Matrix, corner: &str, output: &mut Output) -> Result<(), Error> {
    write(matrix, corner, None, output)
}

fn write(matrix: &Matrix, corner: &str, genes: Option<&[String]>, output: &mut Output) -> Result<(), Error> {
    let samples = (0..matrix.columns()).map(|column| matrix.column_label(column));
    let header = [corner].into_iter().chain(genes.map(|_| "gene")).map(str::to_owned).chain(samples);
    TableWriter::new(output, header)?.blocks(matrix.rows(), layout::BLOCK_CELLS / matrix.columns(), |block, rows| {
        for row in block {
            rows.text(&matrix.row_label(row));
            let rows = genes.into_iter().fold(&mut *rows, |rows, genes| rows.text(&genes[row]));
            matrix.row(row).iter().fold(rows, |rows, &value| rows.number(value)).end_row();
        }
    })
}
