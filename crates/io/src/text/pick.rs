//! What a reader asks of a file's records, and the blocks in which it gets them.

#[cfg(feature = "parquet")]
use super::column::Column;
use super::{Splitter, Width};

/// A column of the file, and what is wanted of it. Parquet hands over numbers and times without spelling them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pick {
    Text(usize),
    Number(usize),
    /// Numbers, or dates as seconds since 1970.
    Time(usize),
}

impl Pick {
    pub fn column(self) -> usize {
        let (Self::Text(column) | Self::Number(column) | Self::Time(column)) = self;
        column
    }
}

/// What to take from the records of a file.
pub(crate) struct Picking {
    pub splitter: Splitter,
    pub width: Width,
    pub picks: Vec<Pick>,
    /// Whether the last rows may be totals or remarks, as opposed to records.
    pub has_footer: bool,
}

/// Some records that are yet to be split.
pub(super) enum Block {
    Text {
        text: Vec<u8>,
        line: u64,
        is_last: bool,
    },
    #[cfg(feature = "parquet")]
    Typed {
        columns: Vec<Column>,
        line: u64,
    },
}
