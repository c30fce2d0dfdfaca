//! From a path to cells: what the readers of ratings and of matrices share.
//!
//! The readers work on bytes in an ASCII-compatible encoding, and decode only the labels. That is what lets a
//! matrix be written back byte for byte.

mod encoding;
mod head;
mod input;
mod number;
mod split;
mod xlsx;

pub(crate) use encoding::{Decoder, Storage};
pub(crate) use head::{Head, Row, find_column, is_total, name_key, trim_footer};
pub use input::Source;
pub(crate) use input::{Block, Input};
pub(crate) use number::{Cell, Numbers, Votes, looks_numeric, push_number, resembles_number};
pub(crate) use split::{Field, Splitter, Width, count_lines, is_blank};
