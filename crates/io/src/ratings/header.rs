//! Finds the first row of a table of ratings or ids, and whether it is a header.

use std::cmp::Reverse;

use super::names::{Role, is_column_name};
use super::planner::Planner;
use crate::text::{Cell, Row, looks_numeric, name_key};

/// The first row of the table.
pub(super) struct Top {
    pub row: usize,
    pub is_header: bool,
}

impl Planner<'_> {
    /// `None` if no row has enough cells.
    pub fn top(&self) -> Option<Top> {
        const TITLES: usize = 8;
        let (rows, needed) = (&self.head.rows, self.wanted.roles().len());
        if self.has_header {
            return (!rows.is_empty()).then_some(Top { row: 0, is_header: true });
        }
        let first = self.first_table_row()?;
        if self.options.read.header == Some(false) {
            return Some(Top { row: first, is_header: false });
        }
        let is_record = |row: &Row| row.filled() >= self.head.width.min(3) && self.has_data(row);
        let above_records =
            rows.iter().enumerate().take(first + TITLES).take_while(|&(at, row)| at < first || !is_record(row));
        let wide_enough = |(_, row): &(usize, &Row)| row.cells.len() >= self.head.width.min(needed);
        let named = above_records.filter(wide_enough).map(|(at, row)| (self.named_roles(row), Reverse(at))).max();
        Some(match named {
            Some((roles, Reverse(row))) if roles >= needed.min(2) => Top { row, is_header: true },
            _ => {
                let is_header =
                    self.options.read.header.unwrap_or_else(|| self.is_header(&rows[first], &rows[first + 1..]));
                Top { row: first, is_header }
            }
        })
    }

    /// The first row that is not a title or a comment. A faulty record is not a title.
    fn first_table_row(&self) -> Option<usize> {
        let head = &self.head;
        // A MatrixMarket file gives its size in a row that looks like a rating.
        let size_rows = usize::from(head.rows.first()?.cell(0).starts_with(b"%%MatrixMarket"));
        let fewest = if head.body().iter().all(|row| row.filled() > 1) { 2 } else { self.wanted.roles().len().min(2) };
        let first = head.content().skip(size_rows).find(|row| {
            let fits = row.filled() >= fewest && row.cells.len().abs_diff(head.width) <= 1;
            let is_phrase = row.cells.len() < head.width.min(3) && row.cell(0).iter().any(|byte| b" :".contains(byte));
            let is_title = (is_phrase || row.used() > head.width) && !self.has_data(row);
            let only_numbers = row.cells.iter().all(|cell| cell.is_empty() || looks_numeric(cell));
            (fits && !is_title) || only_numbers
        })?;
        head.rows.iter().position(|row| row.start == first.start)
    }

    /// Whether `row` has a number or a known id, and is not clearly a header all the same.
    fn has_data(&self, row: &Row) -> bool {
        let named = Role::ALL.iter().filter(|role| role.find(&row.cells).is_some()).count();
        named < 3 && row.cells.iter().any(|cell| looks_numeric(cell) || (named < 2 && self.is_known_id(cell)))
    }

    /// How many roles the cells of `row` name.
    fn named_roles(&self, row: &Row) -> usize {
        let by_option = |role| {
            let wanted = self.option(role).filter(|name| name.parse::<usize>().is_err()).map(name_key);
            let is_wanted = |cell: &[u8]| self.decoder.decode(cell).is_ok_and(|name| Some(name_key(&*name)) == wanted);
            wanted.is_some() && row.cells.iter().any(|cell| is_wanted(cell))
        };
        let has_data = self.has_data(row);
        Role::ALL.into_iter().filter(|&role| by_option(role) || (!has_data && role.find(&row.cells).is_some())).count()
    }

    /// Whether `row`, whose names are not the usual ones, is a header all the same.
    ///
    /// Ids that are merely unknown do not make one: dropping a pair would shift every answer after it.
    fn is_header(&self, row: &Row, below: &[Row]) -> bool {
        let ids = 0..self.wanted.roles().len().min(2);
        let like_an_id = |column: usize| {
            let cell = row.cell(column);
            looks_numeric(cell) || self.is_known_id(cell) || below.iter().any(|other| other.cell(column) == cell)
        };
        if self.wanted.has_values() && !like_an_id(0) && (row.cell(0).is_empty() || is_column_name(row.cell(0))) {
            return true;
        }
        if ids.clone().any(like_an_id) || row.cells.iter().any(|cell| looks_numeric(cell)) {
            return false;
        }
        let word_above_numbers = |column: usize| {
            let numeric = below.iter().filter(|other| looks_numeric(other.cell(column))).count();
            self.numbers.cell(row.cell(column)) == Cell::Word && 2 * numeric >= below.len()
        };
        // `u1, i1, oops` is a faulty record, and `V1, V2, V3` a header.
        let has_digit = |column| row.cell(column).iter().any(u8::is_ascii_digit);
        let numbered_ids = ids.clone().all(has_digit) && !has_digit(2);
        ids.clone().all(|column| is_column_name(row.cell(column)))
            || (!numbered_ids && (2..row.cells.len()).any(word_above_numbers))
    }
}
