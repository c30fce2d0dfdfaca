//! Finds the header of a table by reading its first rows against the columns that hold numbers further down.

use std::cmp::Reverse;

use super::names::{is_annotation_row, is_label_name};
use super::{MatrixOptions, Purpose};
use crate::text::{Cell, Head, Numbers, Row, looks_numeric, whole};

/// Where the header and the first row of measurements are among the rows of the head.
#[derive(Clone, Copy)]
pub(super) struct Top {
    pub header: Option<usize>,
    pub data: usize,
}

/// `known` is the header, if its names gave it away.
pub(super) fn find(head: &Head, known: Option<usize>, options: &MatrixOptions, purpose: Purpose) -> Top {
    let mut finder = Finder { head, numbers: Numbers::new(&options.read), numeric: Vec::new(), body: head.body() };
    let is_numeric =
        |&column: &usize| !finder.tally(finder.body.iter().rev().take(9).map(|row| row.cell(column))).is_words();
    finder.numeric = (0..head.width).filter(is_numeric).collect();
    // The first column may hold numeric labels.
    if finder.numeric.len() > 1 {
        finder.numeric.retain(|&column| column > 0);
    }

    let first = finder.first_table_row();
    let header = match options.read.header {
        Some(false) => None,
        stated => known
            .or_else(|| finder.worded_header(first))
            .or_else(|| (stated.is_some() || finder.is_unworded_header(first)).then_some(first)),
    };
    let Some(header) = header else {
        return Top { header, data: finder.include_empty_rows(first) };
    };
    let describes_samples = |row: &&Row| {
        let tally = finder.tally(finder.over_numbers(row));
        let has_fractions = finder.over_numbers(row).any(|cell| looks_numeric(cell) && whole(cell).is_none());
        let is_named = purpose == Purpose::Measurements && is_annotation_row(row.cell(0), has_fractions);
        let is_words = tally.numbers == 0 && tally.words > 1 && 2 * tally.words > finder.numeric.len();
        let is_units = row.cell(0).is_empty() && tally.numbers == 0 && tally.words > 0;
        // A labelled row of one word over and over, such as `ND`, is a feature whose gaps must be reported.
        is_named || (is_words && finder.distinct(row) > 1) || is_units
    };
    Top {
        header: Some(header),
        data: header + 1 + head.rows[header + 1..].iter().take_while(describes_samples).count(),
    }
}

struct Finder<'a> {
    head: &'a Head<'a>,
    numbers: Numbers,
    /// The columns in which numbers are at least as common as words.
    numeric: Vec<usize>,
    body: Vec<&'a Row<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    numbers: usize,
    words: usize,
}

impl Tally {
    fn is_words(self) -> bool {
        self.words > self.numbers
    }
}

impl Finder<'_> {
    fn tally<'c>(&self, cells: impl Iterator<Item = &'c [u8]>) -> Tally {
        let mut tally = Tally::default();
        for cell in cells {
            match self.numbers.cell(cell) {
                Cell::Word if !looks_numeric(cell) => tally.words += 1,
                Cell::Missing if !looks_numeric(cell) => {}
                _ => tally.numbers += 1,
            }
        }
        tally
    }

    /// The cells of `row` that stand over numbers.
    fn over_numbers<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r [u8]> {
        let shift = usize::from(row.cells.len() + 1 == self.head.width);
        self.numeric.iter().map(move |&column| row.cell(column.saturating_sub(shift)))
    }

    /// The first row that is not a title or a comment. A faulty row of numbers is not a title.
    fn first_table_row(&self) -> usize {
        let full = self.body.iter().map(|row| row.used()).max().unwrap_or(0);
        let ids_look_like_comments = self.body.iter().all(|row| row.is_comment());
        let is_table_row = |row: &Row| {
            let tally = self.tally(row.cells.iter().skip(1).map(|cell| &cell[..]));
            // A title has a cell or two, though a spreadsheet pads it to the full width.
            let is_title = (row.filled() == 1 && full > 1 && (full > 2 || row.cell(0).contains(&b' ')))
                || (row.filled() == 2 && row.used() + 1 < full && tally.numbers == 0)
                || (row.used() < full && row.cell(0).ends_with(b":"));
            let is_comment = row.is_comment() && 2 * row.filled() <= full && !ids_look_like_comments;
            (row.cells.len() + 1 >= self.head.width || tally.numbers > tally.words + 1) && !is_title && !is_comment
        };
        self.head.rows.iter().position(is_table_row).unwrap_or(0)
    }

    /// Without a header, a label with no values at the top is a row of gaps and not a title.
    fn include_empty_rows(&self, first: usize) -> usize {
        let is_empty_row =
            |row: &&Row| row.cells.len() == self.head.width && !row.is_comment() && !row.cell(0).contains(&b' ');
        first - self.head.rows[..first].iter().rev().take_while(is_empty_row).count()
    }

    /// Of the rows of words from `first` on, the one that tells the columns apart best.
    fn worded_header(&self, first: usize) -> Option<usize> {
        let rows = self.head.rows.iter().enumerate().skip(first);
        // A row with a number or two in a few cells, such as `Rows:,120`, may stand above the header too.
        let above_data = rows.take_while(|&(at, row)| {
            let tally = self.tally(self.over_numbers(row));
            (tally.is_words() && (at == first || tally.numbers == 0)) || (row.used() <= 2 && self.head.width > 3)
        });
        let worded = above_data.filter(|(_, row)| self.tally(self.over_numbers(row)).is_words());
        let merit = |&(at, row): &(usize, &Row)| (self.distinct(row), row.cells.len() >= self.head.width, Reverse(at));
        worded.max_by_key(merit).map(|(at, _)| at)
    }

    /// How many different things `row` says over the numbers.
    fn distinct(&self, row: &Row) -> usize {
        let mut cells = Vec::from_iter(self.over_numbers(row).filter(|cell| self.numbers.cell(cell) != Cell::Missing));
        cells.sort_unstable();
        cells.dedup();
        cells.len()
    }

    /// Whether `row` is a word and then years or times, above rows that are no such series.
    fn is_series(&self, row: &Row, below: &[Row]) -> bool {
        let series = |row: &Row| {
            let cells: Vec<i64> =
                self.over_numbers(row).filter(|cell| !cell.is_empty()).map(whole).collect::<Option<_>>()?;
            let years = cells.iter().all(|year| (1800..2200).contains(year));
            let ordered = cells.is_sorted_by(|a, b| a < b) || (years && cells.is_sorted_by(|a, b| a > b));
            (ordered && cells.len() > 1).then_some((years, cells))
        };
        let has_digit = |row: &Row| {
            let label = row.cells.iter().find(|cell| self.tally(std::iter::once(&cell[..])).is_words());
            label.is_none_or(|label| label.iter().any(u8::is_ascii_digit))
        };
        let Some((years, cells)) = series(row).filter(|_| !has_digit(row) && below.len() > 2) else {
            return false;
        };
        let step = |pair: &[i64]| pair[1].wrapping_sub(pair[0]);
        let even = cells.windows(2).all(|pair| step(pair) == step(&cells));
        let alike = below.iter().filter(|row| series(row).is_some_and(|found| found.0 == years)).count();
        4 * alike < below.len() && (years || (cells.len() > 3 && (even || below.iter().all(has_digit))))
    }

    /// Whether the row at `at` names the columns although it has mostly numbers over the numbers, as time points do.
    fn is_unworded_header(&self, at: usize) -> bool {
        let (row, below) = (&self.head.rows[at], &self.head.rows[at + 1..]);
        let (corner, labels) = (row.cell(0), self.tally(below.iter().map(|row| row.cell(0))));
        let labelled = labels.numbers + labels.words == below.len();
        let word_over_numbers = self.tally(std::iter::once(corner)).is_words() && labelled && labels.words == 0;
        if below.is_empty()
            || row.is_one_short(below)
            || word_over_numbers
            || self.is_series(row, below)
            || is_label_name(&String::from_utf8_lossy(corner))
        {
            return !below.is_empty() || self.tally(row.cells.iter().map(|cell| &cell[..])).numbers == 0;
        }
        let names = Vec::from_iter(self.over_numbers(row).take(row.used().saturating_sub(1)).map(whole));
        let rising = names.len() > 1 && names.iter().all(Option::is_some) && names.is_sorted_by(|a, b| a < b);
        let cells = || self.body.iter().take(20).flat_map(|row| self.over_numbers(row));
        let over_fractions = 4 * cells().filter_map(whole).count() < self.tally(cells()).numbers;
        let all_whole = names.iter().all(Option::is_some);
        let numbered_rows = below.iter().all(|row| whole(row.cell(0)).is_some());
        let unnamed_labels =
            corner.is_empty() && labelled && (labels.is_words() || (numbered_rows && (rising || over_fractions)));
        // pandas numbers its columns from 0.
        let counting =
            rising && names.len() > 5 && whole(corner) == Some(0) && names.last() == Some(&Some(names.len() as i64));
        unnamed_labels
            || counting
            || (over_fractions && (rising || (all_whole && names.len() > 5 && !names.contains(&Some(0)))))
    }
}
