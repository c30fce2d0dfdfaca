//! Writes a table as Parquet, one row group at a time.

use std::io;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use crate::text::{push_integer, push_number};

/// A row group is made from this many bytes of cells.
const GROUP_BYTES: usize = 16 << 20;

/// A cell as [`Rows`](super::Rows) hands it over: a letter for its type, eight bytes, and then any text.
enum Tagged<'a> {
    Text(&'a [u8]),
    Number(f64),
    Integer(i64),
}

impl<'a> Tagged<'a> {
    fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let [tag, word @ ..] = *bytes.split_off(..9)?.first_chunk::<9>()?;
            Some(match tag {
                b'N' => Self::Number(f64::from_le_bytes(word)),
                b'I' => Self::Integer(i64::from_le_bytes(word)),
                _ => Self::Text(bytes.split_off(..u64::from_le_bytes(word) as usize)?),
            })
        })
    }
}

/// Takes whole rows of [`Tagged`] cells, and gives the bytes of the file.
pub(super) struct Encoder {
    names: Vec<String>,
    pending: Vec<u8>,
    /// The types of the columns are those of the first row group.
    file: Option<(SerializedFileWriter<Vec<u8>>, Vec<Physical>)>,
}

impl Encoder {
    pub fn new(mut names: Vec<String>) -> Self {
        // Readers of Parquet refuse a name that comes twice.
        let mut seen = std::collections::HashSet::new();
        for (column, name) in names.iter_mut().enumerate() {
            while !seen.insert(name.clone()) {
                *name = format!("{name}.{}", column + 1);
            }
        }
        Self { names, pending: Vec::new(), file: None }
    }

    /// Adds rows, and returns whatever is ready of the file.
    pub fn add(&mut self, rows: &[u8]) -> io::Result<Vec<u8>> {
        self.pending.extend_from_slice(rows);
        if self.pending.len() < GROUP_BYTES {
            return Ok(Vec::new());
        }
        Ok(std::mem::take(self.write_group()?.inner_mut()))
    }

    /// The rest of the file.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        self.write_group()?;
        Ok(self.file.map(|file| file.0.into_inner()).transpose()?.unwrap_or_default())
    }

    fn write_group(&mut self) -> Result<&mut SerializedFileWriter<Vec<u8>>> {
        let pending = std::mem::take(&mut self.pending);
        let cells = Vec::from_iter(Tagged::all(&pending));
        let column = |at: usize| cells.iter().skip(at).step_by(self.names.len());
        let (file, types) = match self.file.take() {
            Some(file) => self.file.insert(file),
            None => {
                let types = Vec::from_iter((0..self.names.len()).map(|at| type_of(column(at))));
                self.file.insert((start(&self.names, &types)?, types))
            }
        };
        if !cells.is_empty() {
            let mut group = file.next_row_group()?;
            for (at, &kind) in types.iter().enumerate() {
                if let Some(writer) = group.next_column()? {
                    write_column(writer, kind, column(at))?;
                }
            }
            group.close()?;
        }
        Ok(file)
    }
}

fn type_of<'a>(cells: impl Iterator<Item = &'a Tagged<'a>> + Clone) -> Physical {
    if cells.clone().any(|cell| matches!(cell, Tagged::Text(_))) || cells.clone().next().is_none() {
        return Physical::BYTE_ARRAY;
    }
    let is_whole = |cell: &Tagged| matches!(cell, Tagged::Integer(_));
    let is_gap = |cell: &Tagged| matches!(cell, Tagged::Number(value) if value.is_nan());
    let wholes = cells.clone().any(is_whole) && cells.clone().all(|cell| is_whole(cell) || is_gap(cell));
    if wholes { Physical::INT64 } else { Physical::DOUBLE }
}

fn start(names: &[String], types: &[Physical]) -> Result<SerializedFileWriter<Vec<u8>>> {
    let field = |(name, &kind): (&String, &Physical)| {
        let field = Type::primitive_type_builder(name, kind).with_repetition(Repetition::OPTIONAL);
        field.with_logical_type((kind == Physical::BYTE_ARRAY).then_some(LogicalType::String)).build().map(Arc::new)
    };
    let fields = names.iter().zip(types).map(field).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("table").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))
}

fn write_column<'a>(
    writer: SerializedColumnWriter,
    kind: Physical,
    cells: impl Iterator<Item = &'a Tagged<'a>>,
) -> Result<()> {
    match kind {
        Physical::INT64 => write::<Int64Type>(writer, cells, |cell| match *cell {
            Tagged::Integer(value) => Some(value),
            _ => None,
        }),
        Physical::DOUBLE => write::<DoubleType>(writer, cells, |cell| match *cell {
            Tagged::Number(value) => Some(value),
            Tagged::Integer(value) => Some(value as f64),
            Tagged::Text(_) => None,
        }),
        _ => write::<ByteArrayType>(writer, cells, |cell| {
            let mut text = Vec::new();
            match *cell {
                Tagged::Text(bytes) => text.extend_from_slice(bytes),
                Tagged::Integer(value) => push_integer(&mut text, value),
                Tagged::Number(value) => push_number(&mut text, value),
            }
            Some(ByteArray::from(text))
        }),
    }
}

fn write<'a, T: DataType>(
    mut writer: SerializedColumnWriter,
    cells: impl Iterator<Item = &'a Tagged<'a>>,
    convert: impl Fn(&Tagged) -> Option<T::T>,
) -> Result<()> {
    let (mut values, mut present) = (Vec::new(), Vec::new());
    for cell in cells {
        let is_gap = matches!(cell, Tagged::Number(value) if !value.is_finite());
        present.push(i16::from(!is_gap));
        if !is_gap {
            values.push(convert(cell).ok_or_else(|| ParquetError::General("a column changes its type".into()))?);
        }
    }
    writer.typed::<T>().write_batch(&values, Some(&present), None)?;
    writer.close()
}
