//! Writes a table back with new values in some of its cells.

use std::fmt;
use std::ops::Range;

use absentia_matrix::Matrix;

use super::forms::Forms;
use crate::text::{Cell, Decoder, Field, Numbers, Splitter, Storage, push_number};
use crate::{Decimal, Error, Output, Separator};
use absentia_numeric::parallel;

/// About how many cells make one task for a thread.
pub(super) const BLOCK_CELLS: usize = 1 << 15;

/// A file as it was read, and where the cells of its matrix stand in it.
///
/// Whatever it writes has the file's own encoding, line ends, quotes and decimal mark. A workbook, a Parquet file
/// and a pivoted table are written as [result tables](crate::TableWriter) are, and so is any table to Parquet.
pub struct Layout {
    pub(super) text: Vec<u8>,
    /// The values of the last columns, if they come from a long table and are not in the text.
    pub(super) pivoted: Vec<Vec<f64>>,
    pub(super) storage: Storage,
    pub(super) decoder: Decoder,
    /// Whether the text was made from the file, as opposed to being the file.
    pub(super) is_converted: bool,
    /// A name for each column.
    pub(super) names: Vec<String>,
    pub(super) label: Vec<usize>,
    pub(super) forms: Option<Forms>,
    pub(super) splitter: Splitter,
    pub(super) numbers: Numbers,
    pub(super) zero_is_missing: bool,
    /// Where each row of the matrix starts, before any transposition.
    pub(super) records: Vec<usize>,
    /// Where each row that is kept out of the fit starts.
    pub(super) flagged: Vec<usize>,
    /// The field of each column of the matrix, rising.
    pub(super) columns: Vec<usize>,
    pub(super) gaps: Gaps,
    pub(super) transposed: bool,
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Layout({} by {} cells in {} bytes)", self.records.len(), self.columns.len(), self.text.len())
    }
}

/// One bit for each cell, set where it is missing.
pub(super) struct Gaps(Vec<u64>);

impl Gaps {
    pub fn of(values: &[f64]) -> Self {
        let word = |cells: &[f64]| cells.iter().rev().fold(0, |word, cell| word << 1 | u64::from(cell.is_nan()));
        Self(parallel::map(values.chunks(4 * BLOCK_CELLS), |cells| Vec::from_iter(cells.chunks(64).map(word))).concat())
    }

    pub fn has(&self, cell: usize) -> bool {
        self.0[cell / 64] >> (cell % 64) & 1 == 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Replace {
    Gaps,
    Everything,
}

impl Layout {
    /// Whether what is written to a file of text holds all that the file did, so that it may take the file's place.
    pub fn is_verbatim(&self) -> bool {
        !self.is_converted
    }

    /// Writes the file with its gaps filled from `filled`, which has the shape of the matrix that was read.
    ///
    /// Every other byte stays as it was, and so does a gap that is still NaN.
    pub fn write_filled(&self, filled: &Matrix, output: &mut Output) -> Result<(), Error> {
        self.write(filled, Replace::Gaps, output)
    }

    /// Writes the file with every measurement replaced from `values`, such as standard errors. NaN becomes `NA`.
    ///
    /// Rows that were kept out of the fit get 0 where they have a value and `NA` where they have none.
    pub fn write_replaced(&self, values: &Matrix, output: &mut Output) -> Result<(), Error> {
        self.write(values, Replace::Everything, output)
    }

    fn write(&self, values: &Matrix, replace: Replace, output: &mut Output) -> Result<(), Error> {
        let (rows, columns) = (self.records.len(), self.columns.len());
        let shape = match &self.forms {
            Some(forms) => (forms.rows.len(), forms.samples.len()),
            None if self.transposed => (columns, rows),
            None => (rows, columns),
        };
        if (values.rows(), values.columns()) != shape {
            let (rows, columns) = (values.rows(), values.columns());
            return Err(Error::Usage(format!(
                "a {rows} by {columns} matrix does not fit a {} by {} table",
                shape.0, shape.1
            )));
        }
        let folded = self.forms.as_ref().map(|forms| forms.fold(values));
        let values = folded.as_deref().unwrap_or(values.values());
        if !self.pivoted.is_empty() {
            return self.write_pivoted(values, replace, output);
        }
        if output.is_parquet() {
            return self.write_typed(values, replace, output);
        }
        output.write_bytes(&self.storage.mark)?;
        let blank = output.rows();
        output.write_blocks(rows, BLOCK_CELLS / columns, &|block| {
            let text = self.patch(block, values, replace);
            if self.is_converted { self.respell(&text, blank.clone()) } else { self.storage.restore(text) }
        })
    }

    /// The text from the start of a block of rows to the start of the next, patched.
    fn patch(&self, block: Range<usize>, values: &[f64], replace: Replace) -> Vec<u8> {
        let start = if block.start == 0 { 0 } else { self.records[block.start] };
        let end = self.records.get(block.end).copied().unwrap_or(self.text.len());
        let mut patcher = Patcher { layout: self, out: Vec::with_capacity((end - start) * 3 / 2), copied: start };
        let flagged = if replace == Replace::Everything { &self.flagged[..] } else { &[] };
        let mut flagged = flagged[flagged.partition_point(|&at| at < start)..].iter().copied().peekable();
        let mut fields = Vec::new();
        for row in block {
            while let Some(record) = flagged.next_if(|&at| at < self.records[row]) {
                patcher.blank_out(record, &mut fields);
            }
            self.split(self.records[row], &mut fields);
            for (column, &field) in self.columns.iter().enumerate() {
                if let Some(value) = self.replacement(values, replace, row, column) {
                    patcher.put(fields[field], value);
                }
            }
        }
        flagged.take_while(|&at| at < end).for_each(|record| patcher.blank_out(record, &mut fields));
        patcher.out.extend_from_slice(&self.text[patcher.copied..end]);
        patcher.out
    }

    /// The value that takes the place of a cell of the matrix, if any does.
    #[inline]
    pub(super) fn replacement(&self, values: &[f64], replace: Replace, row: usize, column: usize) -> Option<f64> {
        let cell = row * self.columns.len() + column;
        let value = || values[if self.transposed { column * self.records.len() + row } else { cell }];
        (replace == Replace::Everything || (self.gaps.has(cell) && value().is_finite())).then(value)
    }

    /// What stands for a cell that is kept out of the fit, in a table of standard errors.
    pub(super) fn blank(&self, cell: &[u8]) -> f64 {
        let observed = matches!(self.numbers.cell(cell), Cell::Number(value) if value != 0.0 || !self.zero_is_missing);
        if observed { 0.0 } else { f64::NAN }
    }

    pub(super) fn split(&self, record: usize, fields: &mut Vec<Field>) {
        let split = self.splitter.record(&self.text, record, fields);
        debug_assert!(split.is_ok(), "reading split this very record");
    }
}

/// Copies the text of a layout while replacing fields, from left to right.
struct Patcher<'a> {
    layout: &'a Layout,
    out: Vec<u8>,
    copied: usize,
}

impl Patcher<'_> {
    #[inline]
    fn put(&mut self, field: Field, value: f64) {
        self.out.extend_from_slice(&self.layout.text[self.copied..field.start]);
        self.copied = field.end;
        let start = self.out.len();
        push_number(&mut self.out, value);
        if self.layout.numbers.decimal == Some(Decimal::Comma)
            && let Some(point) = self.out[start..].iter_mut().find(|byte| **byte == b'.')
        {
            *point = b',';
            if self.layout.splitter.separator == Separator::Comma && !field.quoted {
                self.out.insert(start, b'"');
                self.out.push(b'"');
            }
        }
    }

    fn blank_out(&mut self, record: usize, fields: &mut Vec<Field>) {
        let layout = self.layout;
        layout.split(record, fields);
        for field in layout.columns.iter().map(|&column| fields[column]) {
            self.put(field, layout.blank(field.raw(&layout.text)));
        }
    }
}
