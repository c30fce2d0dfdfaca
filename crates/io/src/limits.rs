//! The largest inputs that the readers take. Anything larger is refused before it is stored, and so is input
//! that would not fit in the memory at hand.

/// Bytes in one line, or in one record whose quoted cells span several lines.
pub const LINE_BYTES: usize = 64 << 20;
/// Columns in a file.
pub const COLUMNS: usize = 2_000_000;
/// Rows of ratings, pairs or ids in a file.
pub const RECORDS: usize = 2_000_000_000;
/// Cells in a matrix or a wide table of ratings.
pub const CELLS: usize = 1_000_000_000;
/// Bytes of text in a matrix file, a wide table or a worksheet, after decompression.
pub const TABLE_BYTES: u64 = 16 << 30;

/// Fails, naming `file`, unless `bytes` more of memory can be had. A job asks this before it works on what it has read.
pub fn ensure_memory(file: &str, bytes: usize) -> Result<(), crate::Error> {
    crate::memory::ensure(bytes).map_err(|cause| crate::Error::data(file, cause))
}

pub(crate) fn check_cells(rows: usize, columns: usize) -> Result<(), String> {
    let fits = rows.saturating_mul(columns) <= CELLS;
    fits.then_some(()).ok_or_else(|| format!("the table has more than {CELLS} cells, which is the limit"))
}
