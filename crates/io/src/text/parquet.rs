//! Parquet, read a few thousand rows at a time. Columns of lists and structs are left out.

use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use jiff::{SignedDuration, Timestamp};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::push_number;
use super::typed::{Lines, Malformed, Needed, push_line};

/// About this many cells are turned into text at a time.
const BATCH_CELLS: usize = 1 << 17;

/// Runs a step of the decoder, which panics on some kinds of damage.
fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T, Malformed> {
    let result = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(ParquetError::General("bad data".into())));
    result.map_err(|cause| Malformed { line: None, cause: format!("this Parquet file cannot be read ({cause})") })
}

pub(super) fn open(file: impl ChunkReader + 'static, needed: Needed) -> Result<Box<dyn Read + Send>, Malformed> {
    let file = guarded(|| SerializedFileReader::new(file))?;
    let columns = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
    let columns = Vec::from_iter(columns.filter(|(_, it)| it.max_rep_level() == 0 && it.path().parts().len() == 1));
    let header = Vec::from_iter(columns.iter().map(|(_, column)| column.name().to_owned()));
    let mut reader = Reader { file: Box::new(file), columns, needed, next_group: 0, rows_left: 0, open: Vec::new() };
    Ok(Box::new(Lines::new(header.iter().map(String::as_str), move |out| guarded(|| reader.batch(out)))))
}

struct Reader {
    file: Box<dyn FileReader>,
    /// The plain columns, with their places in the file.
    columns: Vec<(usize, ColumnDescPtr)>,
    needed: Needed,
    next_group: usize,
    rows_left: usize,
    /// The readers of the row group that is being read.
    open: Vec<ColumnReader>,
}

/// The cells of one column as text, and where each ends.
#[derive(Default)]
struct Cells {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Reader {
    fn batch(&mut self, out: &mut Vec<u8>) -> Result<()> {
        while self.rows_left == 0 {
            if self.next_group == self.file.num_row_groups() || self.columns.is_empty() {
                return Ok(());
            }
            let group = self.file.get_row_group(self.next_group)?;
            self.open = self.columns.iter().map(|column| group.get_column_reader(column.0)).collect::<Result<_>>()?;
            self.rows_left = usize::try_from(group.metadata().num_rows())?;
            self.next_group += 1;
        }
        let rows = self.rows_left.min(BATCH_CELLS.div_ceil(self.columns.len()));
        self.rows_left -= rows;
        let mut columns = Vec::new();
        for (at, (reader, (_, column))) in self.open.iter_mut().zip(&self.columns).enumerate() {
            let is_needed = self.needed.get().is_none_or(|needed| needed.contains(&at));
            columns.push(is_needed.then(|| cells(reader, column, rows)).transpose()?);
        }
        for row in 0..rows {
            for cells in &columns {
                if let Some(Cells { text, ends }) = cells {
                    out.extend_from_slice(&text[ends[row]..ends[row + 1]]);
                }
                out.push(b'\t');
            }
            out.pop();
            out.push(b'\n');
        }
        Ok(())
    }
}

fn cells(reader: &mut ColumnReader, column: &ColumnDescriptor, rows: usize) -> Result<Cells> {
    let whole = |out: &mut Vec<u8>, value: i64| push_whole(out, value, column);
    let bytes = |out: &mut Vec<u8>, value: &[u8]| push_bytes(out, value, column);
    match reader {
        ColumnReader::BoolColumnReader(it) => {
            read(it, rows, |out, &truth| push_line(out, ["false", "true"][truth as usize]))
        }
        ColumnReader::Int32ColumnReader(it) => read(it, rows, |out, &value| match column.converted_type() {
            ConvertedType::UINT_32 => whole(out, value.cast_unsigned().into()),
            _ => whole(out, value.into()),
        }),
        ColumnReader::Int64ColumnReader(it) => read(it, rows, |out, &value| whole(out, value)),
        ColumnReader::Int96ColumnReader(it) => {
            read(it, rows, |out, time| push_time(out, SignedDuration::from_micros(time.to_micros())))
        }
        ColumnReader::FloatColumnReader(it) => read(it, rows, |out, &value| push_float(out, value)),
        ColumnReader::DoubleColumnReader(it) => read(it, rows, |out, &value| push_float(out, value)),
        ColumnReader::ByteArrayColumnReader(it) => read(it, rows, |out, value| bytes(out, value.data())),
        ColumnReader::FixedLenByteArrayColumnReader(it) => read(it, rows, |out, value| bytes(out, value.data())),
    }
}

fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    push: impl Fn(&mut Vec<u8>, &T::T),
) -> Result<Cells> {
    let (mut present, mut values, mut cells) = (Vec::new(), Vec::new(), Cells::default());
    if reader.read_records(rows, Some(&mut present), None, &mut values)?.0 != rows {
        return Err(ParquetError::EOF("a column ends early".into()));
    }
    let mut values = values.iter();
    cells.ends.push(0);
    for row in 0..rows {
        if present.get(row) != Some(&0) {
            values.next().into_iter().for_each(|value| push(&mut cells.text, value));
        }
        cells.ends.push(cells.text.len());
    }
    Ok(cells)
}

fn push_float<T: zmij::Float + Into<f64> + Copy>(out: &mut Vec<u8>, value: T) {
    if value.into() == f64::INFINITY { out.extend_from_slice(b"Inf") } else { push_number(out, value) }
}

// Writing to a vector cannot fail.
fn push_time(out: &mut Vec<u8>, since_1970: SignedDuration) {
    let _ = Timestamp::from_duration(since_1970).map(|time| write!(out, "{time}"));
}

fn push_whole(out: &mut Vec<u8>, value: i64, column: &ColumnDescriptor) {
    let unit = match column.logical_type_ref() {
        Some(LogicalType::Timestamp(time)) => Some(&time.unit),
        _ => None,
    };
    match (column.converted_type(), unit) {
        (_, Some(TimeUnit::NANOS)) => push_time(out, SignedDuration::from_nanos(value)),
        (ConvertedType::TIMESTAMP_MICROS, _) | (_, Some(TimeUnit::MICROS)) => {
            push_time(out, SignedDuration::from_micros(value))
        }
        (ConvertedType::TIMESTAMP_MILLIS, _) | (_, Some(TimeUnit::MILLIS)) => {
            push_time(out, SignedDuration::from_millis(value))
        }
        (ConvertedType::DATE, _) => push_time(out, SignedDuration::from_secs(value.saturating_mul(86_400))),
        (ConvertedType::DECIMAL, _) => push_decimal(out, value.into(), column),
        (ConvertedType::UINT_64, _) => {
            out.extend_from_slice(itoa::Buffer::new().format(value.cast_unsigned()).as_bytes())
        }
        _ => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
    }
}

fn push_decimal(out: &mut Vec<u8>, digits: i128, column: &ColumnDescriptor) {
    match column.type_scale() {
        0 => out.extend_from_slice(itoa::Buffer::new().format(digits).as_bytes()),
        scale => push_number(out, digits as f64 / 10f64.powi(scale)),
    }
}

fn push_bytes(out: &mut Vec<u8>, value: &[u8], column: &ColumnDescriptor) {
    if column.converted_type() == ConvertedType::DECIMAL {
        let sign = -i128::from(value.first().is_some_and(|&byte| byte >= 0x80));
        return push_decimal(out, value.iter().fold(sign, |digits, &byte| digits << 8 | i128::from(byte)), column);
    }
    match str::from_utf8(value) {
        Ok(text) if column.logical_type_ref() != Some(&LogicalType::Uuid) => push_line(out, text),
        _ => {
            for (at, byte) in value.iter().enumerate() {
                let dash = if value.len() == 16 && matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
                let _ = write!(out, "{dash}{byte:02x}");
            }
        }
    }
}
