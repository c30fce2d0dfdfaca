//! Files of typed records, Parquet and JSON Lines, as a stream of tab-separated text with a header.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, OnceLock};

use super::split::is_line_end;
use crate::output::{looks_guarded, push_text};

/// The only columns that the reader will look at, once it knows them. The others may then be left empty.
pub(super) type Needed = Arc<OnceLock<Vec<usize>>>;

/// A fault in a typed file, on its way through [`Read`].
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(super) struct Malformed {
    pub line: Option<u64>,
    pub cause: String,
}

/// Reads the lines that a function appends, until it appends none.
pub(super) struct Lines<F> {
    ready: Cursor<Vec<u8>>,
    more: F,
}

impl<F: FnMut(&mut Vec<u8>) -> Result<(), Malformed>> Lines<F> {
    pub fn new(more: F) -> Self {
        Self { ready: Cursor::default(), more }
    }
}

impl<F: FnMut(&mut Vec<u8>) -> Result<(), Malformed>> Read for Lines<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            self.ready.set_position(0);
            self.ready.get_mut().clear();
            (self.more)(self.ready.get_mut()).map_err(io::Error::other)?;
        }
        self.ready.read(out)
    }
}

/// The line that names the columns.
pub(super) fn header<'a>(names: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut line = Vec::new();
    for (column, name) in names.enumerate() {
        line.extend((column > 0).then_some(b'\t'));
        push_line(&mut line, name);
    }
    line.push(b'\n');
    line
}

/// `text` as the readers take a cell. It has no line breaks, so that a record's line is its number.
#[inline]
pub(super) fn as_cell(text: &str) -> Cow<'_, str> {
    if looks_guarded(text) {
        // The readers take a guard off, and a typed file has none.
        format!("'{}", text.replace(['\n', '\r'], " ")).into()
    } else if text.bytes().fold(false, |found, byte| found | is_line_end(byte)) {
        text.replace(['\n', '\r'], " ").into()
    } else {
        text.into()
    }
}

/// Appends `text` as a cell of tab-separated text.
pub(super) fn push_line(out: &mut Vec<u8>, text: &str) {
    push_text(out, &as_cell(text), b'\t');
}

/// Whether a line among JSON records is blank, a comment or a code fence.
pub(super) fn is_remark(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [] | [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..])
}
