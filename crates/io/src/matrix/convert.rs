//! Writes a table in another spelling than it was read in: as a result table, or as Parquet.

use super::layout::{BLOCK_CELLS, Layout, Replace};
use crate::text::{Cell, Field, looks_numeric, unguarded, whole};
use crate::{Error, Output, Rows, TableWriter};

/// What a column of annotations holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Integers,
    Numbers,
    Text,
}

impl Layout {
    /// Adds the cell as text. One that is not in the file's encoding is kept as far as it can be.
    fn push_cell<'r>(&self, text: &[u8], field: Field, rows: &'r mut Rows) -> &'r mut Rows {
        let cell = self.splitter.content(text, field);
        rows.text(unguarded(&self.decoder.decode(&cell).unwrap_or_else(|_| String::from_utf8_lossy(&cell))))
    }

    /// Whole lines of this table, in the dialect of `rows`.
    pub(super) fn respell(&self, text: &[u8], mut rows: Rows) -> Vec<u8> {
        let (mut at, mut fields) = (0, Vec::new());
        while let Some(next) = self.splitter.record(text, at, &mut fields).ok().filter(|_| at < text.len()) {
            fields.iter().fold(&mut rows, |rows, &field| self.push_cell(text, field, rows)).end_row();
            at = next;
        }
        rows.text
    }

    /// Writes a long table as the wide one that it was read as.
    pub(super) fn write_pivoted(&self, values: &[f64], replace: Replace, output: &mut Output) -> Result<(), Error> {
        let labels = self.names.len() - self.pivoted.len();
        let modelled = Vec::from_iter((labels..self.names.len()).map(|at| self.columns.binary_search(&at).ok()));
        let (count, block) = (self.records.len(), BLOCK_CELLS / self.names.len());
        TableWriter::new(output, &self.names)?.blocks(count, block, |block, rows| {
            for row in block {
                for column in 0..labels {
                    let field = self.splitter.nth_field(&self.text, self.records[row], column);
                    self.push_cell(&self.text, field.unwrap_or_default(), rows);
                }
                for (sample, column) in self.pivoted.iter().zip(&modelled) {
                    rows.number(
                        column.and_then(|it| self.replacement(values, replace, row, it)).unwrap_or(sample[row]),
                    );
                }
                rows.end_row();
            }
        })
    }

    /// Labels are text, and so is anything with a leading zero.
    fn kinds(&self, records: &[(usize, Option<usize>)]) -> Vec<Kind> {
        let (mut kinds, mut fields) = (vec![Kind::Integers; self.names.len()], Vec::new());
        self.label.iter().for_each(|&column| kinds[column] = Kind::Text);
        self.columns.iter().for_each(|&column| kinds[column] = Kind::Text);
        for &(start, _) in records {
            self.split(start, &mut fields);
            for (kind, field) in kinds.iter_mut().zip(&fields).filter(|(kind, _)| **kind != Kind::Text) {
                let cell = field.raw(&self.text);
                *kind = (*kind).max(match self.numbers.cell(cell) {
                    _ if matches!(cell, [b'0', b'0'..=b'9', ..]) => Kind::Text,
                    _ if whole(cell).is_some() => Kind::Integers,
                    Cell::Missing if !looks_numeric(cell) => Kind::Integers,
                    Cell::Number(_) => Kind::Numbers,
                    _ => Kind::Text,
                });
            }
        }
        kinds
    }

    /// Writes the header and the rows, each column with one type.
    pub(super) fn write_typed(&self, values: &[f64], replace: Replace, output: &mut Output) -> Result<(), Error> {
        let modelled = self.records.iter().enumerate().map(|(row, &start)| (start, Some(row)));
        let mut records = Vec::from_iter(modelled.chain(self.flagged.iter().map(|&start| (start, None))));
        records.sort_unstable();
        let kinds = self.kinds(&records);
        let number = |cell: &[u8]| if let Cell::Number(value) = self.numbers.cell(cell) { value } else { f64::NAN };
        let write_row = |row: Option<usize>, fields: &[Field], rows: &mut Rows| {
            for (at, (&field, kind)) in fields.iter().zip(&kinds).enumerate() {
                let cell = field.raw(&self.text);
                match (self.columns.binary_search(&at), row) {
                    (Ok(column), Some(row)) => {
                        rows.number(self.replacement(values, replace, row, column).unwrap_or_else(|| number(cell)))
                    }
                    (Ok(_), None) if replace == Replace::Everything => rows.number(self.blank(cell)),
                    (Err(_), _) if *kind == Kind::Text => self.push_cell(&self.text, field, rows),
                    (Err(_), _) if let (Kind::Integers, Some(value)) = (kind, whole(cell)) => rows.signed(value),
                    _ => rows.number(number(cell)),
                };
            }
        };
        TableWriter::new(output, &self.names)?.blocks(records.len(), BLOCK_CELLS / self.names.len(), |block, rows| {
            let mut fields = Vec::new();
            for &(start, row) in &records[block] {
                self.split(start, &mut fields);
                write_row(row, &fields, rows);
                rows.end_row();
            }
        })
    }
}
