//! The first records of a file, from which its separator and the place of its table are worked out.

use std::borrow::Cow;
use std::cmp::Reverse;

use memchr::{memchr2, memrchr2};

use super::split::after_line_end;
use super::{Decoder, Splitter, looks_numeric, unguarded};
use crate::Separator;
use crate::error::Fault;

/// The head stops at this many records, or sooner if they are wide.
const RECORDS: usize = 200;
const FEWEST_RECORDS: usize = 40;
const CELLS: usize = 20_000;
const MOST_CELLS: usize = 4_000_000;

/// A record that is neither blank nor a code fence.
#[derive(Clone, Debug)]
pub(crate) struct Row<'a> {
    pub start: usize,
    pub end: usize,
    pub cells: Vec<Cow<'a, [u8]>>,
}

impl Row<'_> {
    /// The cell in `column`; empty beyond the end of the row.
    pub fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |cell| cell)
    }

    /// The number of cells that hold anything.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last that holds anything.
    pub fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether this header lacks a name for the first column of the rows `below`, as R writes it.
    pub fn is_one_short(&self, below: &[Row]) -> bool {
        let longer = Vec::from_iter(below.iter().filter(|row| row.cells.len() == self.cells.len() + 1));
        // Rows that merely end with a separator are longer too.
        let reaches = longer.iter().any(|row| row.used() > self.used());
        2 * longer.len() > below.len() && reaches && !self.cell(0).is_empty()
    }

    /// The names that this header gives to the columns of the rows `below`. An unnamed column has an empty name.
    pub fn names(&self, below: &[Row], decoder: Decoder) -> Result<Vec<String>, Fault> {
        let mut names = Vec::from_iter(self.is_one_short(below).then(String::new));
        let unnamed = below.iter().filter(|row| row.cells.len() == self.cells.len()).map(Row::used);
        for cell in &self.cells[..unnamed.fold(self.used(), usize::max)] {
            names.push(unguarded(decoder.decode(cell).map_err(|fault| fault.moved_to(self.start))?.trim()).to_owned());
        }
        Ok(names)
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.cell(0), [b'#' | b'%' | b'!', ..] | [b'/', b'/', ..])
    }
}

/// The first records under one separator.
pub(crate) struct Head<'a> {
    pub splitter: Splitter,
    pub rows: Vec<Row<'a>>,
    /// The most common number of fields in a row.
    pub width: usize,
    /// What stopped the splitting, if anything did.
    pub fault: Option<Fault>,
}

impl<'a> Head<'a> {
    /// Splits the records from `start` on, by `separator` or else by the one that fits best.
    /// `complete` says whether `text` reaches the end of the file.
    pub fn new(text: &'a [u8], start: usize, complete: bool, separator: Option<Separator>) -> Result<Self, Fault> {
        let (start, declared) = separator_line(text, start);
        let split = |separator| Self::split(text, start, complete, separator);
        let mut head = match separator.or(declared) {
            Some(separator) => split(separator),
            None => Self::best(split),
        };
        match head.fault.take() {
            Some(fault) if head.rows.len() < 2 => Err(fault),
            _ => Ok(head),
        }
    }

    fn split(text: &'a [u8], mut start: usize, complete: bool, separator: Separator) -> Self {
        let splitter = Splitter::new(separator);
        let mut head = Self { splitter, rows: Vec::new(), width: 0, fault: None };
        let (mut fields, mut cells) = (Vec::new(), 0);
        let mut comments = 0;
        while start < text.len() && head.rows.len() < comments + if cells < CELLS { RECORDS } else { FEWEST_RECORDS } {
            let end = match splitter.record(text, start, &mut fields) {
                Ok(end) if complete || end < text.len() => end,
                stopped => {
                    head.fault = stopped.err();
                    break;
                }
            };
            let row = Row { start, end, cells: fields.iter().map(|&field| splitter.content(text, field)).collect() };
            if row.filled() > 0 && !row.cell(0).starts_with(b"```") {
                cells += fields.len();
                comments += usize::from(row.is_comment() && comments < 10 * RECORDS);
                head.rows.push(row);
            }
            start = if cells < MOST_CELLS || head.rows.len() < 4 { end } else { text.len() };
        }
        let mut widths = Vec::from_iter(head.content().map(|row| row.cells.len()));
        widths.sort_unstable();
        let commonest = widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
        head.width = commonest.map_or(0, |run| run[0]);
        head
    }

    /// The rows that are not comments, unless most of the last ones look like comments, as ids such as `#17` do.
    pub fn content(&self) -> impl Iterator<Item = &Row<'a>> + Clone {
        let all = self.rows.iter().rev().take(2).all(Row::is_comment);
        self.rows.iter().filter(move |row| all || !row.is_comment())
    }

    /// The later half of the rows of the usual width: data, whatever stands above the table.
    pub fn body(&self) -> Vec<&Row<'a>> {
        let mut rows = Vec::from_iter(self.content().filter(|row| row.cells.len() == self.width));
        rows.split_off(rows.len() / 2)
    }

    /// The cells of `body` that are numbers.
    fn numbers(&self) -> usize {
        let rows = self.body().into_iter().rev().take(5);
        rows.flat_map(|row| &row.cells).filter(|cell| looks_numeric(cell)).count()
    }

    /// Whether the separator occurs in the table at all, as opposed to in a title or an odd cell.
    fn is_viable(&self) -> bool {
        let rows = Vec::from_iter(self.content());
        let later = &rows[rows.len() / 2..];
        let split = |rows: &[&Row]| rows.iter().filter(|row| row.cells.len() > 1).count();
        self.width > 1 && (2 * split(later) > later.len() || 3 * split(&rows) >= 2 * rows.len() || rows.len() == 2)
    }

    /// The cells that seem to be parts of a quoted cell, which the wrong separator cuts up.
    fn torn_quotes(&self) -> usize {
        let is_torn =
            |cell: &&Cow<[u8]>| cell.starts_with(b"\"") && cell.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        self.content().flat_map(|row| &row.cells).filter(is_torn).count()
    }

    fn best(split: impl Fn(Separator) -> Self) -> Self {
        let tabs = split(Separator::Tab);
        let has_tabs = tabs.is_viable() && tabs.body().iter().any(|row| row.filled() > 1);
        if has_tabs && tabs.fault.is_none() && tabs.torn_quotes() == 0 {
            return tabs;
        }
        // Rows of even width come first, then whole quotes, then cells that are numbers, then the header's agreement.
        let merit = |head: &Self| {
            let even = head.content().filter(|row| row.cells.len() == head.width).count();
            (2 * even > head.content().count(), Reverse(head.torn_quotes()), head.numbers(), even)
        };
        let others = [Separator::DoubleColon, Separator::Semicolon, Separator::Comma, Separator::Pipe];
        let (viable, unfit): (Vec<_>, Vec<_>) = others.into_iter().map(&split).partition(Self::is_viable);
        let best = viable.into_iter().min_by_key(|head| Reverse(merit(head)));
        let commas = match best {
            _ if has_tabs && best.as_ref().is_none_or(|best| merit(&tabs) >= merit(best)) => {
                return tabs;
            }
            Some(best) if best.splitter.separator != Separator::Comma => return best,
            commas => commas,
        };
        let spaces = split(Separator::Space);
        let numbers_after_label = |row: &&Row| row.cells[1..].iter().all(|cell| cell.len() <= 2 || looks_numeric(cell));
        let is_numeric = spaces.width > 2 && spaces.body().iter().all(numbers_after_label);
        match commas {
            // What looked like separators are the decimal commas of a table set out with spaces.
            Some(commas) if is_numeric && spaces.numbers() > commas.numbers() => spaces,
            Some(commas) => commas,
            None if spaces.is_viable() => spaces,
            // A separator that fails on the first line has the most to say about what is wrong.
            None => unfit.into_iter().find(|head| head.rows.is_empty()).unwrap_or(tabs),
        }
    }
}

/// Reads Excel's `sep=;` line: where the text goes on, and the separator that the line names.
fn separator_line(text: &[u8], start: usize) -> (usize, Option<Separator>) {
    let end = memchr2(b'\n', b'\r', &text[start..]).map_or(text.len(), |at| start + at);
    let line = &text[start..end];
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let named = line
        .strip_prefix(b"sep=")
        .and_then(|rest| Separator::ALL.into_iter().find(|separator| rest.starts_with(separator.symbol().as_bytes())));
    (if named.is_some() { after_line_end(text, end) } else { start }, named)
}

/// A column name in lower case without spaces or punctuation, so that `User ID` equals `user_id`.
pub(crate) fn name_key(name: impl AsRef<[u8]>) -> String {
    let name = String::from_utf8_lossy(name.as_ref());
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The column that an option asks for: by its name, exact or loosely spelled, or by its position from 1.
pub(crate) fn find_column(names: &[String], width: usize, wanted: &str) -> Option<usize> {
    let key = name_key(wanted);
    (names.iter().position(|name| name == wanted))
        .or_else(|| names.iter().position(|name| !key.is_empty() && name_key(name) == key))
        .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < width))
}

/// Whether `label` names a row or column that sums up the others.
pub(crate) fn is_total(label: &[u8]) -> bool {
    const TOTALS: [&str; 9] = ["total", "totals", "grandtotal", "sum", "summe", "gesamt", "mean", "average", "median"];
    label.len() < 16 && TOTALS.contains(&name_key(label).as_str())
}

/// Where the table in `text[start..]` ends, and how many rows of totals stand below it.
/// Blank rows, a closing code fence and comments are passed over too.
pub(crate) fn trim_footer(text: &[u8], start: usize, splitter: Splitter) -> (usize, usize) {
    /// What `copy a+b` leaves on Windows.
    const END_OF_FILE: u8 = 0x1a;
    let (mut end, mut totals, mut fields) = (text.len(), 0, Vec::new());
    loop {
        let last = start + text[start..end].trim_ascii_end().len();
        let line = memrchr2(b'\n', b'\r', &text[start..last]).map_or(start, |at| start + at + 1);
        if line == start || splitter.record(&text[..end], line, &mut fields).is_err() {
            return (end, totals);
        }
        // A line with an odd number of quotes may be the end of a cell that began above it.
        let whole = text[line..last].iter().filter(|&&byte| byte == b'"').count() % 2 == 0;
        let mut cells = fields.iter().filter(|field| !field.is_empty()).map(|field| field.raw(text));
        match cells.next() {
            None => {}
            Some([b'#', ..] | [b'`', b'`', b'`', ..] | [END_OF_FILE]) if whole && fields.len() == 1 => {}
            // A label that also occurs above is somebody's name.
            Some(label) if whole && is_total(label) && !occurs_as_label(&text[start..line], label, splitter) => {
                totals += 1
            }
            Some(_) => return (end, totals),
        }
        end = line;
    }
}

fn occurs_as_label(text: &[u8], label: &[u8], splitter: Splitter) -> bool {
    let separator = splitter.separator.symbol().as_bytes()[0];
    let edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == separator || b"\"\r\n".contains(&byte));
    let recent = &text[text.len().saturating_sub(1 << 20)..];
    memchr::memmem::find_iter(recent, label).any(|at| edge(recent[..at].last()) && edge(recent.get(at + label.len())))
}
