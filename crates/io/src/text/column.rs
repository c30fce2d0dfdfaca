//! The cells of one column in a run of records, whichever kind of file they come from.

use std::sync::Arc;

use super::Value;

/// Where a cell starts and ends in some text.
pub(super) type Span = [u32; 2];

#[inline(always)]
pub(super) fn cell(text: &[u8], [start, end]: Span) -> &[u8] {
    &text[start as usize..end as usize]
}

/// The cells of a column in order, or else its dictionary.
pub(super) enum Entries {
    Texts(Arc<Vec<u8>>, Vec<Span>),
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Numbers(Vec<f64>),
}

impl Entries {
    pub fn len(&self) -> usize {
        match self {
            Self::Texts(_, spans) => spans.len(),
            Self::Numbers(numbers) => numbers.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, entry: usize) -> Value<'_> {
        match self {
            Self::Texts(text, spans) => Value::Text(cell(text, spans[entry])),
            Self::Numbers(numbers) => Value::Number(numbers[entry]),
        }
    }
}

pub(crate) struct Column {
    pub(super) entries: Arc<Entries>,
    /// Each row's entry. `None` if the entries are the rows.
    pub(super) codes: Option<Vec<u32>>,
}

impl Column {
    pub(super) fn plain(entries: Entries) -> Self {
        Self { entries: Arc::new(entries), codes: None }
    }

    pub fn len(&self) -> usize {
        self.codes.as_ref().map_or(self.entries.len(), Vec::len)
    }

    #[inline(always)]
    fn entry(&self, row: usize) -> usize {
        self.codes.as_ref().map_or(row, |codes| codes[row] as usize)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        self.entries.get(self.entry(row))
    }

    /// What `read` makes of each row's cell. A short dictionary is read only once.
    #[inline]
    pub fn map<T: Copy>(&self, read: impl Fn(Value) -> T) -> Vec<T> {
        if self.entries.len() > self.len() {
            return (0..self.len()).map(|row| read(self.get(row))).collect();
        }
        let all: Vec<T> = match &*self.entries {
            Entries::Texts(text, spans) => spans.iter().map(|&span| read(Value::Text(cell(text, span)))).collect(),
            Entries::Numbers(numbers) => numbers.iter().map(|&number| read(Value::Number(number))).collect(),
        };
        match &self.codes {
            Some(codes) => codes.iter().map(|&code| all[code as usize]).collect(),
            None => all,
        }
    }

    /// The first row whose cell is empty.
    pub fn first_empty(&self) -> Option<usize> {
        let is_whole = match (&*self.entries, &self.codes) {
            (Entries::Texts(_, spans), None) => spans.iter().fold(true, |all, [start, end]| all & (start < end)),
            _ => false,
        };
        (0..if is_whole { 0 } else { self.len() }).find(|&row| self.get(row).is_empty())
    }

    /// Where the cell of `row` starts in the text that it is part of.
    pub(super) fn offset(&self, row: usize) -> usize {
        match &*self.entries {
            Entries::Texts(_, spans) => spans[self.entry(row)][0] as usize,
            Entries::Numbers(_) => 0,
        }
    }

    pub(super) fn select(&mut self, rows: &[u32]) {
        self.codes = Some(rows.iter().map(|&row| self.entry(row as usize) as u32).collect());
    }
}
