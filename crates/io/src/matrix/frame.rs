//! The outline of a table: its format, its columns, and where its rows begin and end.

use std::ops::Range;

use super::format::{Format, GctShape, geo_table};
use super::header::{self, Top};
use super::{MatrixOptions, Purpose};
use crate::error::{Fault, counted, listed};
use crate::limits;
use crate::text::{Decoder, Head, Input, Row, Splitter, Width, find_column, name_key, trim_footer};

pub(super) struct Frame {
    pub format: Format,
    pub splitter: Splitter,
    pub width: Width,
    /// A name for each column, or none at all.
    pub names: Vec<String>,
    /// The [`name_key`] of each name.
    pub keys: Vec<String>,
    /// The text of the rows of measurements.
    pub data: Range<usize>,
    /// The column of labels, if an option or the format says.
    pub label: Option<usize>,
    pub gct: Option<GctShape>,
    pub title_rows: usize,
    pub annotation_rows: usize,
    pub total_rows: usize,
}

impl Frame {
    pub fn find(input: &Input, options: &MatrixOptions, purpose: Purpose, decoder: Decoder) -> Result<Self, Fault> {
        let geo = geo_table(&input.text)?;
        let table = geo.clone().unwrap_or(0..input.text.len());
        let text = &input.text[..table.end];
        let head = Head::new(text, table.start, true, input.separator)?;
        let last = head.rows.last().ok_or_else(|| Fault::general("the file holds no table"))?;
        let gct = GctShape::of(&head.rows)?;
        let top = match gct {
            Some(_) if head.rows.len() < 3 => {
                return Err(Fault::at(last.start, "the file ends before its header; it is cut short"));
            }
            Some(_) => Top { header: Some(2), data: 3 },
            None if geo.is_some() => Top { header: Some(0), data: 1 },
            None => header::find(&head, options, purpose),
        };

        let (header, below) = (top.header.map(|at| &head.rows[at]), &head.rows[top.data..]);
        let names =
            header.map_or(Ok(Vec::new()), |header| header.names(if gct.is_some() { &[] } else { below }, decoder))?;

        let width = if header.is_some() { names.len() } else { head.width };
        let keys = Vec::from_iter(names.iter().map(name_key));
        let is_short = header.is_some_and(|header| header.is_one_short(below));
        let is_pcl = input.name.to_lowercase().trim_end_matches(".gz").ends_with(".pcl")
            || head.rows[..top.data].iter().any(|row| row.cell(0) == b"EWEIGHT");
        let format = (gct.map(|_| Format::Gct).or(geo.map(|_| Format::Geo)))
            .or_else(|| Format::of_header(&keys))
            .or(is_pcl.then_some(Format::Pcl))
            .unwrap_or(if is_short { Format::RTable } else { Format::Plain });

        let start = match (gct, header) {
            (Some(shape), Some(header)) => skip_gct_annotations(text, header, shape, head.splitter)?,
            _ => below.first().map_or(last.end, |row| row.start),
        };
        let (end, total_rows) = if gct.is_some() { (text.len(), 0) } else { trim_footer(text, start, head.splitter) };
        let mut frame = Self {
            label: format.label_column(&keys).or(is_short.then_some(0)),
            format,
            splitter: head.splitter,
            width: Width(width),
            names,
            keys,
            data: start..end,
            gct,
            title_rows: if gct.is_some() { 0 } else { top.header.unwrap_or(top.data) },
            annotation_rows: top.header.map_or(0, |header| top.data - header - 1),
            total_rows,
        };
        if let Some(wanted) = &options.id_column {
            let absent = || Fault::general(format!("no column is called {wanted:?}; there are {}", frame.listed()));
            frame.label = Some(find_column(&frame.names, width, wanted).ok_or_else(absent)?);
        }
        Ok(frame)
    }

    pub fn has_header(&self) -> bool {
        !self.names.is_empty()
    }

    /// A column's name, or else its number.
    pub fn name(&self, column: usize) -> String {
        self.names.get(column).filter(|name| !name.is_empty()).map_or_else(|| (column + 1).to_string(), String::clone)
    }

    /// The columns, for a message.
    pub fn listed(&self) -> String {
        listed((0..self.width.0).map(|column| self.name(column)))
    }

    pub fn check_row_count(&self, rows: usize) -> Result<(), Fault> {
        match self.gct {
            Some(shape) if shape.rows != rows => {
                let cause = format!(
                    "line 2 promises {} and the file has {rows}; it may be cut short",
                    counted(shape.rows, "row")
                );
                Err(Fault::at(self.data.end.saturating_sub(1), cause))
            }
            _ if rows == 0 => Err(Fault::general("the table has no rows of measurements")),
            _ if rows.saturating_mul(self.width.0) > limits::CELLS => {
                Err(Fault::general(format!("the table has more than {} cells, which is the limit", limits::CELLS)))
            }
            _ => Ok(()),
        }
    }
}

fn skip_gct_annotations(text: &[u8], header: &Row, shape: GctShape, splitter: Splitter) -> Result<usize, Fault> {
    let expected = shape.leading_columns + shape.samples;
    if header.used() != expected {
        return Err(Fault::at(
            header.start,
            format!("{} where line 2 promises {expected}", counted(header.used(), "column")),
        ));
    }
    let (mut at, mut fields) = (header.end, Vec::new());
    for _ in 0..shape.annotation_rows.min(text.len()) {
        at = splitter.record(text, at, &mut fields)?;
    }
    Ok(at)
}
