//! Splits text into records and fields, keeping where each field stands.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3};

use super::marks::{Marks, is_mark};
use crate::error::Fault;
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
        self.next_record(text, start, &mut self.marks(text, start), fields)
    }

    pub(super) fn marks(self, text: &[u8], start: usize) -> Marks {
        Marks::new(text, start, self.byte)
    }

    /// [`Self::record`] for a loop over many records, which share the `marks` from the first one's `start` on.
    #[inline(always)]
    pub(super) fn next_record(
        self,
        text: &[u8],
        start: usize,
        marks: &mut Marks,
        fields: &mut Vec<Field>,
    ) -> Result<usize, Fault> {
        fields.clear();
        let simple = !matches!(self.separator, Separator::Space | Separator::DoubleColon);
        let mut at = start;
        loop {
            // Most fields are bare, so that the first mark is the one that ends them.
            let end = marks.next(text);
            let stop = text.get(end).copied().unwrap_or(b'\n');
            if simple && stop == self.byte {
                fields.push(Field { start: at, end, quoted: false });
                at = end + 1;
            } else if stop == self.byte && self.is_plain_gap(text, at, end) {
                fields.push(Field { start: at, end, quoted: false });
                at = end + self.separator.symbol().len();
                marks.skip_to(text, at);
            } else if is_line_end(stop) {
                fields.push(Field { start: at, end, quoted: false });
                let next = after_line_end(text, end);
                if stop == b'\r' {
                    marks.skip_to(text, next);
                }
                return Ok(next);
            } else if simple && end > at && text.get(end + 1).is_some_and(|&next| !is_mark(next, self.byte)) {
                // This mark is inside the field, as the space between two words is.
                continue;
            } else {
                let (field, end) = self.field(text, at)?;
                fields.push(field);
                let next = self.after_separator(text, end);
                at = next.unwrap_or_else(|| after_line_end(text, self.skip_padding(text, end)));
                marks.skip_to(text, at);
                if next.is_none() {
                    return Ok(at);
                }
            }
            if fields.len() >= limits::COLUMNS {
                return Err(too_wide(start));
            }
        }
    }

    /// Whether the `:` or the space at `end` plainly separates the field from `start` from another.
    #[inline]
    fn is_plain_gap(self, text: &[u8], start: usize, end: usize) -> bool {
        text.get(end + 1).is_some_and(|&next| match self.separator {
            Separator::Space => end > start && next > b' ',
            _ => next == self.byte,
        })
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
        let blank = if self.separator == Separator::Space { b'\t' } else { self.byte };
        let next = |at: usize| {
            let end = memchr3(self.byte, b'\n', b'\r', &text[at..]).map_or(text.len(), |found| at + found);
            if blank == self.byte { end } else { memchr(blank, &text[at..end]).map_or(end, |found| at + found) }
        };
        let mut end = next(start);
        while !self.ends_field(text, end) {
            end = next(end + 1);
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

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn the_short_cuts_agree_with_the_general_rule(text in "([ab]{1,9}|::|[,:\t \"\r\n!]){0,80}", which in 0..6usize) {
            let (text, splitter) = (text.as_bytes(), Splitter::new(Separator::ALL[which]));
            let (mut at, mut marks, mut fields) = (0, splitter.marks(text, 0), Vec::new());
            while at < text.len() && let Ok(next) = splitter.next_record(text, at, &mut marks, &mut fields) {
                for (column, found) in fields.iter().enumerate() {
                    let (field, end) = splitter.field(text, at).unwrap();
                    prop_assert_eq!((found.raw(text), found.quoted), (field.raw(text), field.quoted));
                    let more = splitter.after_separator(text, end);
                    prop_assert_eq!(more.is_some(), column + 1 < fields.len());
                    at = more.unwrap_or_else(|| after_line_end(text, splitter.skip_padding(text, end)));
                }
                prop_assert_eq!(at, next);
            }
        }
    }
}
