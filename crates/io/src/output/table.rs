//! Result tables: tab-separated, or else CSV or Parquet as the ending of the name says.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Output;
use super::guard::{is_formula, is_inert, looks_guarded};
use crate::Error;
use crate::text::{push_integer, push_number};
use absentia_numeric::parallel;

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
        let mut table = Self { rows: output.rows(), output };
        #[cfg(feature = "parquet")]
        if table.output.is_parquet() {
            let names = header.into_iter().map(|name| name.as_ref().to_owned()).collect();
            table.output.parquet = Some(super::parquet::Encoder::new(names));
            return Ok(table);
        }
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
        let blank = self.output.rows();
        self.output.write_blocks(count, block, &|range| {
            let mut rows = blank.clone();
            fill(range, &mut rows);
            rows.text
        })
    }
}

impl Output {
    /// No rows yet, in this output's dialect.
    pub(crate) fn rows(&self) -> Rows {
        Rows { text: Vec::new(), dialect: self.dialect, in_row: false, bare_formula: self.bare_formula.clone() }
    }

    /// Writes the text that `make` gives for each block of indices, making the next few while the last are written.
    pub(crate) fn write_blocks(
        &mut self,
        count: usize,
        block: usize,
        make: &(dyn Fn(Range<usize>) -> Vec<u8> + Sync),
    ) -> Result<(), Error> {
        let block = block.clamp(1, count.max(1));
        let (blocks, batch) = (count.div_ceil(block), 8 * rayon::current_num_threads());
        let mut ready: Vec<Vec<u8>> = Vec::new();
        for first in (0..blocks).step_by(batch) {
            let ranges = (first..blocks.min(first + batch)).map(|index| index * block..count.min((index + 1) * block));
            let (written, made) = parallel::join(
                || ready.iter().try_for_each(|text| self.write_bytes(text)),
                || parallel::map(ranges, make),
            );
            written?;
            ready = made;
        }
        ready.iter().try_for_each(|text| self.write_bytes(text))
    }
}

/// How a table is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Csv,
    Tsv,
    /// Tab-separated, for another program to read.
    Piped,
    /// Cells with their types, for the encoder of Parquet.
    Parquet,
}

/// Rows of a table being put together, cell by cell.
#[derive(Clone)]
pub struct Rows {
    pub(crate) text: Vec<u8>,
    dialect: Dialect,
    in_row: bool,
    bare_formula: Arc<OnceLock<String>>,
}

impl Rows {
    #[inline]
    fn separator(&self) -> u8 {
        if self.dialect == Dialect::Csv { b',' } else { b'\t' }
    }

    #[inline]
    fn next_cell(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.in_row, true) {
            self.text.push(self.separator());
        }
        &mut self.text
    }

    fn tagged(&mut self, tag: u8, word: [u8; 8], text: &str) -> &mut Self {
        self.text.push(tag);
        self.text.extend_from_slice(&word);
        self.text.extend_from_slice(text.as_bytes());
        self
    }

    /// Adds an id, a label or a word. In a file of text, one that a spreadsheet would run gets a `'` in front, which the
    /// readers take off again.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        if self.dialect == Dialect::Parquet {
            return self.tagged(b'T', (text.len() as u64).to_le_bytes(), text);
        }
        let separator = self.separator();
        if looks_guarded(text) || (is_formula(text) && self.guards(text)) {
            push_text(self.next_cell(), &format!("'{text}"), separator);
        } else {
            push_text(self.next_cell(), text, separator);
        }
        self
    }

    /// Programs read tab-separated tables, so their ids change only where that stops a formula that could act.
    #[cold]
    fn guards(&self, formula: &str) -> bool {
        let guards = self.dialect == Dialect::Csv || (self.dialect == Dialect::Tsv && !is_inert(formula));
        if !guards {
            self.bare_formula.get_or_init(|| formula.to_owned());
        }
        guards
    }

    /// Adds a number with the digits needed to read it back exactly, or `NA` if it is not finite.
    #[inline]
    pub fn number(&mut self, value: f64) -> &mut Self {
        if self.dialect == Dialect::Parquet {
            return self.tagged(b'N', value.to_le_bytes(), "");
        }
        push_number(self.next_cell(), value);
        self
    }

    /// Like [`number`](Self::number) in single precision, which takes about seven digits.
    #[inline]
    pub fn single(&mut self, value: f32) -> &mut Self {
        if self.dialect == Dialect::Parquet {
            return self.number(value.into());
        }
        push_number(self.next_cell(), value);
        self
    }

    /// Adds a count or a rank.
    #[inline]
    pub fn integer(&mut self, value: usize) -> &mut Self {
        self.signed(value as i64)
    }

    #[inline]
    pub(crate) fn signed(&mut self, value: i64) -> &mut Self {
        if self.dialect == Dialect::Parquet {
            return self.tagged(b'I', value.to_le_bytes(), "");
        }
        push_integer(self.next_cell(), value);
        self
    }

    /// Ends the row.
    #[inline]
    pub fn end_row(&mut self) {
        self.text.extend((self.dialect != Dialect::Parquet).then_some(b'\n'));
        self.in_row = false;
    }
}

/// Appends `text` as one cell, in quotes if it needs them.
#[inline]
pub(crate) fn push_text(out: &mut Vec<u8>, text: &str, separator: u8) {
    // Many spreadsheets split CSV at semicolons and tabs, which would let a formula start inside the cell.
    let splits = |byte| byte == separator || (separator == b',' && matches!(byte, b';' | b'\t'));
    let needs_quotes = |byte| splits(byte) || matches!(byte, b'\n' | b'\r');
    // Inside quotes, a backslash before a quote would pass for R's escape.
    let is_safer_bare = || text.contains("\\\"") && !text.starts_with('"') && !text.bytes().any(needs_quotes);
    if text.bytes().any(|byte| needs_quotes(byte) || byte == b'"') && !is_safer_bare() {
        out.push(b'"');
        out.extend_from_slice(text.replace('"', "\"\"").as_bytes());
        out.push(b'"');
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}
