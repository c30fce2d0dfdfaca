//! From a path to cells: what the readers of ratings and of matrices share.
//!
//! The readers work on bytes in an ASCII-compatible encoding, and decode only the labels. That is what lets a
//! matrix be written back byte for byte.

mod batch;
mod column;
mod encoding;
mod gzip;
mod head;
mod input;
mod intern;
#[cfg(feature = "json")]
mod json;
mod marks;
mod number;
#[cfg(feature = "parquet")]
mod parquet;
mod pick;
mod split;
#[cfg_attr(not(any(feature = "json", feature = "parquet")), allow(dead_code))]
mod typed;
mod width;
#[cfg(feature = "xlsx")]
mod xlsx;

pub(crate) use crate::output::unguarded;
pub(crate) use batch::{Batch, read_batches};
pub(crate) use column::Column;
pub(crate) use encoding::{Decoder, Storage};
pub(crate) use head::{Head, Row, find_column, is_total, name_key, trim_footer};
pub(crate) use input::Input;
pub use input::Source;
pub(crate) use intern::Interner;
pub(crate) use number::{
    Cell, Numbers, Value, Votes, looks_numeric, push_integer, push_number, resembles_number, whole,
};
pub(crate) use pick::{Pick, Picking};
pub(crate) use split::{Field, Splitter};
pub(crate) use width::{Width, is_blank};
