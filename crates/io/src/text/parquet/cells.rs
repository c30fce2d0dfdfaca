//! Parquet's values as text or as numbers.

use std::io::Write;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, Int96};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use crate::text::column::{Entries, Span};
use crate::text::number::{as_written, push_float};
use crate::text::pick::Pick;
use crate::text::typed::as_cell;
use crate::text::{push_integer, push_number};

/// Appends a string in some spelling.
type PushStr = fn(&mut Vec<u8>, &str);

pub(super) fn ends_early() -> ParquetError {
    ParquetError::EOF("a column ends early".into())
}

/// What `convert` makes of the next `rows` values, with `null` for those that are null.
pub(super) fn map<T: DataType, U: Copy>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    null: U,
    convert: impl FnMut(T::T) -> U,
) -> Result<Vec<U>> {
    let (mut present, mut values) = (Vec::new(), Vec::new());
    if reader.read_records(rows, Some(&mut present), None, &mut values)?.0 != rows {
        return Err(ends_early());
    }
    let values = Vec::from_iter(values.into_iter().map(convert));
    if values.len() == rows {
        return Ok(values);
    }
    let mut values = values.into_iter();
    Ok(present.iter().map(|&level| if level == 0 { null } else { values.next().unwrap_or(null) }).collect())
}

/// What the whole numbers of a column stand for.
#[derive(Clone, Copy, PartialEq)]
enum Whole {
    Signed,
    Unsigned,
    Decimal,
    Time(TimeUnit),
    Days,
}

impl Whole {
    fn of(column: &ColumnDescriptor) -> Self {
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) => Self::Time(time.unit),
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Time(TimeUnit::MICROS),
            (_, ConvertedType::TIMESTAMP_MILLIS) => Self::Time(TimeUnit::MILLIS),
            (_, ConvertedType::DATE) => Self::Days,
            (_, ConvertedType::DECIMAL) => Self::Decimal,
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ => Self::Signed,
        }
    }

    fn widen(self, value: i32) -> i64 {
        if self == Self::Unsigned { value.cast_unsigned().into() } else { value.into() }
    }

    #[inline]
    fn since_1970(self, value: i64) -> Option<SignedDuration> {
        match self {
            Self::Time(TimeUnit::NANOS) => Some(SignedDuration::from_nanos(value)),
            Self::Time(TimeUnit::MICROS) => Some(SignedDuration::from_micros(value)),
            Self::Time(TimeUnit::MILLIS) => Some(SignedDuration::from_millis(value)),
            Self::Days => Some(SignedDuration::from_secs(value.saturating_mul(86_400))),
            _ => None,
        }
    }

    #[inline]
    fn number(self, value: i64) -> f64 {
        match self.since_1970(value) {
            Some(time) => seconds(time),
            None if self == Self::Unsigned => value.cast_unsigned() as f64,
            None => value as f64,
        }
    }

    #[inline]
    fn push(self, out: &mut Vec<u8>, value: i64, column: &ColumnDescriptor) {
        match self.since_1970(value) {
            Some(time) => push_time(out, time),
            None if self == Self::Decimal => push_decimal(out, value.into(), column),
            None if self == Self::Unsigned => push_integer(out, value.cast_unsigned()),
            None => push_integer(out, value),
        }
    }
}

/// The next `rows` cells of `column`, as numbers where `pick` and their type allow.
pub(super) fn entries(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    rows: usize,
    pick: Pick,
) -> Result<Entries> {
    let (whole, null) = (Whole::of(column), f64::NAN);
    let is_wanted = match pick {
        Pick::Text(_) => false,
        Pick::Number(_) => matches!(whole, Whole::Signed | Whole::Unsigned),
        Pick::Time(_) => whole != Whole::Decimal,
    };
    Ok(Entries::Numbers(match reader {
        ColumnReader::Int32ColumnReader(it) if is_wanted => map(it, rows, null, |it| whole.number(whole.widen(it)))?,
        ColumnReader::Int64ColumnReader(it) if is_wanted => map(it, rows, null, |it| whole.number(it))?,
        ColumnReader::FloatColumnReader(it) if is_wanted => {
            // A report repeats a protein's quantity for each of its peptides.
            let mut last = (f32::NAN, null);
            map(it, rows, null, |value| {
                last = if value == last.0 { last } else { (value, as_written(value)) };
                last.1
            })?
        }
        ColumnReader::DoubleColumnReader(it) if is_wanted => map(it, rows, null, |it| it)?,
        ColumnReader::Int96ColumnReader(it) if matches!(pick, Pick::Time(_)) => {
            map(it, rows, null, |it| seconds(spark_time(it)))?
        }
        _ => {
            let bare = |out: &mut Vec<u8>, text: &str| out.extend_from_slice(as_cell(text).as_bytes().trim_ascii());
            let (text, spans) = texts(reader, column, rows, bare)?;
            return Ok(Entries::Texts(Arc::new(text), spans));
        }
    }))
}

/// The next `rows` cells of `column` as text, and where each stands in it. A null is empty.
pub(super) fn texts(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    rows: usize,
    push_str: PushStr,
) -> Result<(Vec<u8>, Vec<Span>)> {
    let whole = Whole::of(column);
    let bytes = |out: &mut Vec<u8>, value: &[u8]| push_bytes(out, value, column, push_str);
    match reader {
        ColumnReader::BoolColumnReader(it) => spell(it, rows, |out, it| push_str(out, ["false", "true"][it as usize])),
        ColumnReader::Int32ColumnReader(it) => spell(it, rows, |out, it| whole.push(out, whole.widen(it), column)),
        ColumnReader::Int64ColumnReader(it) => spell(it, rows, |out, it| whole.push(out, it, column)),
        ColumnReader::Int96ColumnReader(it) => spell(it, rows, |out, it| push_time(out, spark_time(it))),
        ColumnReader::FloatColumnReader(it) => spell(it, rows, push_float),
        ColumnReader::DoubleColumnReader(it) => spell(it, rows, push_float),
        ColumnReader::ByteArrayColumnReader(it) => spell(it, rows, |out, it| bytes(out, it.data())),
        ColumnReader::FixedLenByteArrayColumnReader(it) => spell(it, rows, |out, it| bytes(out, it.data())),
    }
}

fn spell<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    push: impl Fn(&mut Vec<u8>, T::T),
) -> Result<(Vec<u8>, Vec<Span>)> {
    let mut text = Vec::with_capacity(8 * rows);
    let spans = map(reader, rows, [0, 0], |value| {
        let start = text.len() as u32;
        push(&mut text, value);
        [start, text.len() as u32]
    })?;
    u32::try_from(text.len()).map_err(|_| ParquetError::General("its cells are too long".into()))?;
    Ok((text, spans))
}

fn spark_time(time: Int96) -> SignedDuration {
    SignedDuration::from_micros(time.to_micros())
}

/// A time beyond the calendar is null, here and in [`push_time`].
#[inline]
fn seconds(since_1970: SignedDuration) -> f64 {
    Timestamp::from_duration(since_1970).map_or(f64::NAN, |_| since_1970.as_secs_f64())
}

// Writing to a vector cannot fail.
fn push_time(out: &mut Vec<u8>, since_1970: SignedDuration) {
    let _ = Timestamp::from_duration(since_1970).map(|time| write!(out, "{time}"));
}

fn push_decimal(out: &mut Vec<u8>, digits: i128, column: &ColumnDescriptor) {
    match column.type_scale() {
        0 => push_integer(out, digits),
        scale => push_number(out, digits as f64 / 10f64.powi(scale)),
    }
}

fn push_bytes(out: &mut Vec<u8>, value: &[u8], column: &ColumnDescriptor, push_str: PushStr) {
    if column.converted_type() == ConvertedType::DECIMAL {
        let sign = -i128::from(value.first().is_some_and(|&byte| byte >= 0x80));
        return push_decimal(out, value.iter().fold(sign, |digits, &byte| digits << 8 | i128::from(byte)), column);
    }
    match str::from_utf8(value) {
        Ok(text) if column.logical_type_ref() != Some(&LogicalType::Uuid) => push_str(out, text),
        _ => {
            for (at, byte) in value.iter().enumerate() {
                let dash = if value.len() == 16 && matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
                let _ = write!(out, "{dash}{byte:02x}");
            }
        }
    }
}
