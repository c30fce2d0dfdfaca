//! The crate's error.

use std::io;

use memchr::memchr_iter;

use crate::{Hint, Message};

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused, or a compressed stream is damaged.
    #[error("{file}: {cause}")]
    Io {
        /// The file as the user named it.
        file: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// The content is malformed, ambiguous or beyond a [limit](crate::limits).
    #[error("{}", self.worded(Hint::to_string))]
    Data {
        /// The file as the user named it.
        file: String,
        /// The line at fault, counted from 1, when a single line is.
        line: Option<u64>,
        /// What is wrong, and the option that resolves it where one does.
        cause: Message,
    },
    /// An option or argument makes no sense whatever the file holds.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// The message, with each option that it suggests spelled by `spell`.
    pub fn worded(&self, spell: impl Fn(&Hint) -> String) -> String {
        match self {
            Self::Data { file, line: Some(line), cause } => format!("{file}, line {line}: {}", cause.worded(spell)),
            Self::Data { file, line: None, cause } => format!("{file}: {}", cause.worded(spell)),
            other => other.to_string(),
        }
    }

    /// Whether the reader of our output went away, as `head` does. A command exits quietly on this.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    pub(crate) fn io(file: &str, cause: io::Error) -> Self {
        let file = file.to_owned();
        Self::Io { file, cause }
    }

    pub(crate) fn data(file: &str, cause: impl Into<Message>) -> Self {
        Fault::general(cause).locate(file, b"", 1)
    }
}

/// A problem found in a piece of text by code that knows neither the file nor its line numbers.
#[derive(Debug)]
pub(crate) struct Fault {
    offset: Option<usize>,
    cause: Message,
}

impl Fault {
    pub fn at(offset: usize, cause: impl Into<Message>) -> Self {
        let (offset, cause) = (Some(offset), cause.into());
        Self { offset, cause }
    }

    pub fn general(cause: impl Into<Message>) -> Self {
        let (offset, cause) = (None, cause.into());
        Self { offset, cause }
    }

    pub fn moved_to(self, offset: usize) -> Self {
        Self::at(offset, self.cause)
    }

    /// The line and the cause of a fault in `text`, which starts on `first_line`.
    pub fn on_line(self, text: &[u8], first_line: u64) -> (Option<u64>, Message) {
        (self.offset.map(|offset| first_line + count_lines(&text[..offset.min(text.len())])), self.cause)
    }

    /// The error for such a fault in `file`.
    pub fn locate(self, file: &str, text: &[u8], first_line: u64) -> Error {
        let (line, cause) = self.on_line(text, first_line);
        Error::Data { file: file.to_owned(), line, cause }
    }
}

/// The number of line ends in `text`.
pub(crate) fn count_lines(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}
