//! Splits text into records and fields, keeping where each field stands.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

use crate::error::Fault;
use crate::words::counted;
use crate::{Separator, limits};

/// Where a field's content stands in the text, without its quotes and surrounding spaces.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Field {
    pub start: usize,
    pub end: usize,
    pub quoted: bool,
}

impl Field {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// The content as written.
    #[inline]
    pub fn raw(self, text: &[u8]) -> &[u8] {
        &text[self.start..self.end]
    }
}

/// Splits by one separator. A line ends with LF, CRLF or CR.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Splitter {
    pub separator: Separator,
    byte: u8,
}

/// What follows an opening quote.
enum Quote {
    ClosesAt(usize),
    /// The quote is part of an unquoted field, as in `"Weird Al" Yankovic`.
    Literal,
    /// The search for the closing quote ended here.
    Unclosed(usize),
}

impl Splitter {
    pub fn new(separator: Separator) -> Self {
        let byte = separator.symbol().as_bytes()[0];
        Self { separator, byte }
    }

    /// Puts the fields of the record at `start` into `fields`, and returns where the next record starts.
    /// There is always at least one field.
    #[inline(never)]
    pub fn record(self, text: &[u8], start: usize, fields: &mut Vec<Field>) -> Result<usize, Fault> {
        self.record_inlined(text, start, fields)
    }

    /// [`Self::record`] for a loop over short records.
    #[inline(always)]
    pub fn record_inlined(self, text: &[u8], start: usize, fields: &mut Vec<Field>) -> Result<usize, Fault> {
        fields.clear();
        let simple = !matches!(self.separator, Separator::Space | Separator::DoubleColon);
        let mut at = start;
        loop {
            // Most fields are short and bare, so that the first unusual byte is the one that ends them.
            let end = next_unusual(text, at, self.byte);
            let stop = text.get(end).copied().unwrap_or(b'\n');
            if simple && stop == self.byte {
                fields.push(Field { start: at, end, quoted: false });
                at = end + 1;
            } else if simple && is_line_end(stop) {
                fields.push(Field { start: at, end, quoted: false });
                return Ok(after_line_end(text, end));
            } else {
                let (field, end) = self.field(text, at)?;
                fields.push(field);
                match self.after_separator(text, end) {
                    Some(next) => at = next,
                    None => return Ok(after_line_end(text, self.skip_padding(text, end))),
                }
            }
            if fields.len() >= limits::COLUMNS {
                return Err(too_wide(start));
            }
        }
    }

    /// The field in `column` of the record at `start`, which must have one.
    pub fn nth_field(self, text: &[u8], mut start: usize, column: usize) -> Result<Field, Fault> {
        for _ in 0..column {
            let (_, end) = self.field(text, start)?;
            start = self.after_separator(text, end).unwrap_or(end);
        }
        Ok(self.field(text, start)?.0)
    }

    /// The field at `start` in full generality, and where its separator or line end stands.
    fn field(self, text: &[u8], start: usize) -> Result<(Field, usize), Fault> {
        let start = self.skip_padding(text, start);
        if text.get(start) == Some(&b'"') {
            match self.closing_quote(text, start) {
                Quote::ClosesAt(close) => {
                    let end = match self.separator {
                        Separator::Space => close + 1,
                        _ => self.skip_padding(text, close + 1),
                    };
                    return Ok((trimmed(text, start + 1, close, true), end));
                }
                Quote::Unclosed(_) => {
                    let cause = "a quote opens here and is never closed; the file may be cut short";
                    return Err(Fault::at(start, cause));
                }
                Quote::Literal => {}
            }
        }
        let mut end = next_unusual(text, start, self.byte);
        while !self.ends_field(text, end) {
            end = next_unusual(text, end + 1, self.byte);
        }
        Ok((trimmed(text, start, end, false), end))
    }

    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.separator != Separator::Tab)
    }

    fn skip_padding(self, text: &[u8], at: usize) -> usize {
        at + text[at..].iter().take_while(|&&byte| self.is_padding(byte)).count()
    }

    fn ends_field(self, text: &[u8], at: usize) -> bool {
        text.get(at).is_none_or(|&byte| {
            is_line_end(byte)
                || match self.separator {
                    Separator::Space => self.is_padding(byte),
                    Separator::DoubleColon => text[at..].starts_with(b"::"),
                    _ => byte == self.byte,
                }
        })
    }

    /// Where the next field starts, if the one that ends at `end` is not the record's last.
    fn after_separator(self, text: &[u8], end: usize) -> Option<usize> {
        let (probe, next) = match self.separator {
            Separator::Space => (self.skip_padding(text, end), end + 1),
            separator => (end, end + separator.symbol().len()),
        };
        (!is_line_end(*text.get(probe)?)).then_some(next)
    }

    /// R's `write.table` puts a backslash before a quote, where CSV doubles it.
    fn has_backslash_escapes(self) -> bool {
        matches!(self.separator, Separator::Space | Separator::Tab)
    }

    fn closing_quote(self, text: &[u8], open: usize) -> Quote {
        let quote = self.matching_quote(text, open);
        // Many tools write tabs and never quote. A cell with both tabs and line breaks would be their rows, swallowed.
        let swallows_rows = |end: usize| {
            let cell = &text[open..end];
            self.separator == Separator::Tab && memchr(b'\t', cell).is_some() && memchr2(b'\n', b'\r', cell).is_some()
        };
        match quote {
            Quote::ClosesAt(end) | Quote::Unclosed(end) if swallows_rows(end) => Quote::Literal,
            quote => quote,
        }
    }

    fn matching_quote(self, text: &[u8], open: usize) -> Quote {
        let ends = |at| self.ends_field(text, at) || self.ends_field(text, self.skip_padding(text, at));
        let mut at = open + 1;
        while let Some(found) = memchr(b'"', &text[at..]) {
            let quote = at + found;
            at = quote + 1;
            if self.has_backslash_escapes() && text[quote - 1] == b'\\' {
                let doubled = text.get(at) == Some(&b'"') && !ends(at + 1);
                if self.separator == Separator::Tab && ends(at) {
                    return Quote::ClosesAt(quote);
                }
                at += usize::from(doubled);
            } else if text.get(at) == Some(&b'"') {
                at += 1;
            } else if ends(at) {
                return Quote::ClosesAt(quote);
            } else if memchr2(b'\n', b'\r', &text[open..quote]).is_none() {
                return Quote::Literal;
            } else {
                return Quote::Unclosed(quote);
            }
        }
        Quote::Unclosed(text.len())
    }

    /// The content of a field, with escaped quotes resolved.
    #[inline]
    pub fn content(self, text: &[u8], field: Field) -> Cow<'_, [u8]> {
        let raw = field.raw(text);
        if field.quoted && raw.contains(&b'"') { Cow::Owned(self.unescape(raw)) } else { Cow::Borrowed(raw) }
    }

    /// Makes a field's text its [content](Self::content). What that frees is blanked, so the lines stay as they are.
    #[inline]
    pub fn unquote(self, text: &mut [u8], field: &mut Field) {
        if let Cow::Owned(content) = self.content(text, *field) {
            let end = field.start + content.len();
            text[field.start..end].copy_from_slice(&content);
            text[end..field.end].fill(b' ');
            field.end = end;
        }
        field.quoted = false;
    }

    #[cold]
    fn unescape(self, mut raw: &[u8]) -> Vec<u8> {
        let mut content = Vec::with_capacity(raw.len());
        loop {
            let (byte, rest) = match raw {
                [b'"', b'"', rest @ ..] => (b'"', rest),
                [b'\\', b'"', rest @ ..] if self.has_backslash_escapes() && !rest.starts_with(b"\"") => (b'"', rest),
                [byte, rest @ ..] => (*byte, rest),
                [] => return content,
            };
            content.push(byte);
            raw = rest;
        }
    }

    /// The end of the record that covers `target`, given that a record starts at `start`.
    /// `None` when `text` stops before that end can be known.
    pub fn boundary(self, text: &[u8], start: usize, target: usize) -> Option<usize> {
        let mut at = start;
        loop {
            let from = at.max(target);
            let line_end = from + memchr2(b'\n', b'\r', text.get(from..)?)?;
            while at <= line_end {
                let Some(found) = memchr(b'"', &text[at..line_end]) else {
                    return (line_end + 1 < text.len()).then(|| after_line_end(text, line_end));
                };
                let quote = at + found;
                at = quote + 1;
                if self.starts_field(&text[start..quote]) {
                    match self.closing_quote(text, quote) {
                        Quote::ClosesAt(close) => at = close + 1,
                        Quote::Literal => {}
                        Quote::Unclosed(_) => return None,
                    }
                }
            }
        }
    }

    /// Whether a field starts right after `before`.
    fn starts_field(self, before: &[u8]) -> bool {
        let padding = before.iter().rev().take_while(|&&byte| self.is_padding(byte)).count();
        let before = &before[..before.len() - padding];
        before.last().is_none_or(|&byte| is_line_end(byte))
            || before.ends_with(self.separator.symbol().as_bytes())
            || (self.separator == Separator::Space && padding > 0)
    }
}

/// Whether a record holds nothing but separators and spaces.
#[inline]
pub(crate) fn is_blank(fields: &[Field]) -> bool {
    fields.iter().all(|field| field.is_empty())
}

/// How many fields the rows of a table have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Width(pub usize);

impl Width {
    /// Refuses a record that is too short, or that has anything beyond the last column.
    #[inline]
    pub fn check(self, fields: &[Field]) -> Result<(), Fault> {
        match fields.get(self.0..) {
            Some(extra) if is_blank(extra) => Ok(()),
            _ => Err(self.mismatch(fields)),
        }
    }

    #[cold]
    fn mismatch(self, fields: &[Field]) -> Fault {
        let hint = if fields.len() < self.0 {
            "the line or the file may be cut short"
        } else {
            "a cell that holds the separator needs quotes"
        };
        let found = counted(fields.len(), "field");
        Fault::at(fields[0].start, format!("{found} where the table has {}; {hint}", self.0))
    }
}

#[cold]
fn too_wide(start: usize) -> Fault {
    Fault::at(start, format!("more than {} columns, which is the limit", limits::COLUMNS))
}

#[inline]
pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

#[inline]
pub(crate) fn after_line_end(text: &[u8], at: usize) -> usize {
    match text.get(at) {
        Some(b'\r') if text.get(at + 1) == Some(&b'\n') => at + 2,
        Some(_) => at + 1,
        None => text.len(),
    }
}

fn trimmed(text: &[u8], start: usize, end: usize, quoted: bool) -> Field {
    let start = end - text[start..end].trim_ascii_start().len();
    let end = start + text[start..end].trim_ascii_end().len();
    Field { start, end, quoted }
}

/// The first separator, quote, space or control byte from `at` on, found eight bytes at a time.
#[inline(always)]
fn next_unusual(text: &[u8], mut at: usize, separator: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    const FIRST_USUAL: u8 = b'"' + 1;
    while let Some(word) = text[at..].first_chunk() {
        let word = u64::from_le_bytes(*word);
        let others = word ^ (ONES * u64::from(separator));
        let low = word.wrapping_sub(ONES * u64::from(FIRST_USUAL)) & !word;
        let equal = others.wrapping_sub(ONES) & !others;
        let found = (low | equal) & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    let usual = |&&byte: &&u8| byte >= FIRST_USUAL && byte != separator;
    at + text[at..].iter().take_while(usual).count()
}
