//! Result tables: tab-separated, or comma-separated when the name ends in `.csv`.

use std::ops::Range;

use rayon::prelude::*;

use super::Output;
use crate::Error;
use crate::text::push_number;

/// Streams a table with a header to an [`Output`].
///
/// ```no_run
/// use absentia_io::{Output, TableWriter};
///
/// let mut output = Output::create("scores.csv")?;
/// let mut table = TableWriter::new(&mut output, ["user", "score"])?;
/// table.row(|row| row.text("ada").number(4.5))?;
/// output.commit()?;
/// # Ok::<(), absentia_io::Error>(())
/// ```
pub struct TableWriter<'a> {
    output: &'a mut Output,
    rows: Rows,
}

impl<'a> TableWriter<'a> {
    /// Starts a table by writing its header.
    pub fn new<T: AsRef<str>>(output: &'a mut Output, header: impl IntoIterator<Item = T>) -> Result<Self, Error> {
        output.expect_text()?;
        let rows = Rows { text: Vec::new(), separator: output.separator.symbol().as_bytes()[0], in_row: false };
        let mut table = Self { output, rows };
        table.row(|row| header.into_iter().fold(row, |row, name| row.text(name.as_ref())))?;
        Ok(table)
    }

    /// Writes the row whose cells `fill` adds.
    pub fn row(&mut self, fill: impl FnOnce(&mut Rows) -> &mut Rows) -> Result<(), Error> {
        self.rows.text.clear();
        fill(&mut self.rows).end_row();
        self.output.write_bytes(&self.rows.text)
    }

    /// Writes, in order, the rows that `fill` makes for each block of at most `block` indices below `count`.
    ///
    /// The blocks are filled in parallel, a few at a time, so memory stays bounded. `fill` ends each of its rows.
    pub fn blocks(
        &mut self,
        count: usize,
        block: usize,
        fill: impl Fn(Range<usize>, &mut Rows) + Sync,
    ) -> Result<(), Error> {
        let separator = self.rows.separator;
        self.output.write_blocks(count, block, |range| {
            let mut rows = Rows { text: Vec::new(), separator, in_row: false };
            fill(range, &mut rows);
            rows.text
        })
    }
}

impl Output {
    /// Writes the text that `make` gives for each block of indices, making the next few while the last are written.
    pub(crate) fn write_blocks(
        &mut self,
        count: usize,
        block: usize,
        make: impl Fn(Range<usize>) -> Vec<u8> + Sync,
    ) -> Result<(), Error> {
        let block = block.clamp(1, count.max(1));
        let (blocks, batch) = (count.div_ceil(block), 8 * rayon::current_num_threads());
        let mut ready: Vec<Vec<u8>> = Vec::new();
        for first in (0..blocks).step_by(batch) {
            let indices = (first..blocks.min(first + batch)).into_par_iter();
            let (written, made) = rayon::join(
                || ready.iter().try_for_each(|text| self.write_bytes(text)),
                || indices.map(|index| make(index * block..count.min((index + 1) * block))).collect(),
            );
            written?;
            ready = made;
        }
        ready.iter().try_for_each(|text| self.write_bytes(text))
    }
}

/// Rows of a table being put together, cell by cell.
pub struct Rows {
    text: Vec<u8>,
    separator: u8,
    in_row: bool,
}

impl Rows {
    #[inline]
    fn next_cell(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.in_row, true) {
            self.text.push(self.separator);
        }
        &mut self.text
    }

    /// Adds an id, a label or a word. In CSV, one that a spreadsheet would run as a formula gets a `'` in front.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        let separator = self.separator;
        if separator == b',' && is_formula(text) {
            push_text(self.next_cell(), &format!("'{text}"), separator);
        } else {
            push_text(self.next_cell(), text, separator);
        }
        self
    }

    /// Adds a number with the digits needed to read it back exactly, or `NA` if it is not finite.
    #[inline]
    pub fn number(&mut self, value: f64) -> &mut Self {
        push_number(self.next_cell(), value);
        self
    }

    /// Like [`number`](Self::number) in single precision, which takes about seven digits.
    #[inline]
    pub fn single(&mut self, value: f32) -> &mut Self {
        push_number(self.next_cell(), value);
        self
    }

    /// Adds a count or a rank.
    #[inline]
    pub fn integer(&mut self, value: usize) -> &mut Self {
        self.next_cell().extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        self
    }

    /// Ends the row.
    #[inline]
    pub fn end_row(&mut self) {
        self.text.push(b'\n');
        self.in_row = false;
    }
}

fn is_formula(text: &str) -> bool {
    let is_number = || fast_float2::parse::<f64, _>(text).is_ok_and(f64::is_finite);
    text.starts_with(['\t', '\r']) || (text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number())
}

/// Appends `text` as one cell, in quotes if it needs them.
#[inline]
pub(crate) fn push_text(out: &mut Vec<u8>, text: &str, separator: u8) {
    // Many spreadsheets split CSV at semicolons and tabs, which would let a formula start inside the cell.
    let splits = |byte| byte == separator || (separator == b',' && matches!(byte, b';' | b'\t'));
    if text.bytes().any(|byte| splits(byte) || matches!(byte, b'"' | b'\n' | b'\r')) {
        out.push(b'"');
        out.extend_from_slice(text.replace('"', "\"\"").as_bytes());
        out.push(b'"');
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}
