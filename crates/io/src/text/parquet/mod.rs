//! Parquet, as tab-separated text or in batches. Columns of lists and structs are left out.

mod batches;
mod cells;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::column::reader::ColumnReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;

use super::column::cell;
use super::typed::{Lines, Malformed, Needed, push_line};
pub(super) use batches::Batches;

/// The first rows that are turned into text are enough to show the layout. Later about this many cells are, at a time.
const FIRST_ROWS: usize = 512;
const MOST_CELLS: usize = 1 << 17;

/// Runs a step of the decoder, which panics on some kinds of damage.
fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T, Malformed> {
    let result = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(ParquetError::General("bad data".into())));
    result.map_err(|cause| Malformed { line: None, cause: format!("this Parquet file cannot be read ({cause})") })
}

#[derive(Clone)]
pub(super) struct Table {
    file: Arc<dyn FileReader>,
    /// The plain columns, with their places in the file.
    columns: Vec<(usize, ColumnDescPtr)>,
}

impl Table {
    pub fn open(file: impl ChunkReader + 'static) -> Result<Self, Malformed> {
        let file = guarded(|| SerializedFileReader::new(file))?;
        let columns = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
        let columns = columns.filter(|(_, it)| it.max_rep_level() == 0 && it.path().parts().len() == 1).collect();
        Ok(Self { file: Arc::new(file), columns })
    }

    pub fn rows(&self) -> usize {
        self.file.metadata().file_metadata().num_rows().try_into().unwrap_or(0)
    }

    /// The header as a line of text, and a reader of the rows below it.
    pub fn text(&self, needed: Needed) -> (Vec<u8>, impl Read + Send + use<>) {
        let mut rows =
            Rows { table: self.clone(), needed, next_group: 0, rows_left: 0, step: FIRST_ROWS, open: Vec::new() };
        let header = super::typed::header(self.columns.iter().map(|(_, column)| column.name()));
        (header, Lines::new(move |out: &mut Vec<u8>| guarded(|| rows.push_next(out))))
    }
}

struct Rows {
    table: Table,
    needed: Needed,
    next_group: usize,
    rows_left: usize,
    step: usize,
    /// The readers of the row group that is being read.
    open: Vec<ColumnReader>,
}

impl Rows {
    fn push_next(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let Table { file, columns } = &self.table;
        while self.rows_left == 0 {
            if self.next_group == file.num_row_groups() || columns.is_empty() {
                return Ok(());
            }
            let group = file.get_row_group(self.next_group)?;
            self.open = columns.iter().map(|column| group.get_column_reader(column.0)).collect::<Result<_>>()?;
            self.rows_left = usize::try_from(group.metadata().num_rows())?;
            self.next_group += 1;
        }
        let rows = self.rows_left.min(self.step).min(MOST_CELLS.div_ceil(columns.len()));
        (self.rows_left, self.step) = (self.rows_left - rows, 2 * rows);
        let mut texts = Vec::new();
        for (at, (reader, (_, column))) in self.open.iter_mut().zip(columns).enumerate() {
            let is_needed = self.needed.get().is_none_or(|needed| needed.contains(&at));
            texts.push(is_needed.then(|| cells::texts(reader, column, rows, push_line)).transpose()?);
        }
        for row in 0..rows {
            for cells in &texts {
                if let Some((text, spans)) = cells {
                    out.extend_from_slice(cell(text, spans[row]));
                }
                out.push(b'\t');
            }
            out.pop();
            out.push(b'\n');
        }
        Ok(())
    }
}
