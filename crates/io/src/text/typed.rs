//! Files of typed records, Parquet and JSON Lines, as a stream of tab-separated text with a header.

use std::io::{self, Cursor, Read};
use std::sync::{Arc, OnceLock};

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
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>, more: F) -> Self {
        let mut ready = Vec::new();
        for (column, name) in header.into_iter().enumerate() {
            ready.extend((column > 0).then_some(b'\t'));
            push_line(&mut ready, name);
        }
        ready.push(b'\n');
        Self { ready: Cursor::new(ready), more }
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

/// Appends `text` as a cell without line breaks, so that a record's line is its number.
pub(super) fn push_line(out: &mut Vec<u8>, text: &str) {
    if looks_guarded(text) {
        // The readers take a guard off, and a typed file has none.
        push_text(out, &format!("'{}", text.replace(['\n', '\r'], " ")), b'\t');
    } else if text.contains(['\n', '\r']) {
        push_text(out, &text.replace(['\n', '\r'], " "), b'\t');
    } else {
        push_text(out, text, b'\t');
    }
}

/// Whether a line among JSON records is blank, a comment or a code fence.
pub(super) fn is_remark(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [] | [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..])
}
