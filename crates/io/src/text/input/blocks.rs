//! Hands out the records of an input in blocks.

use std::io::{self, Cursor, Read};
use std::iter::from_fn;

use super::{Input, Reader};
use crate::error::{Fault, count_lines};
use crate::text::Splitter;
use crate::text::pick::{Block, Pick, Picking};
use crate::{Error, limits};

/// Blocks are about this long, so that one stays in a core's cache between the passes over it.
const BLOCK_BYTES: usize = 96 << 10;

/// The last block is at least this long, so that it holds everything below the table.
const TAIL_BYTES: usize = 4 << 10;

impl Input {
    /// Says that only these columns will be looked at from now on, which lets a container skip the others.
    pub fn need_only(&self, picks: &[Pick]) {
        self.needed.get_or_init(|| picks.iter().map(|pick| pick.column()).collect());
    }

    /// How many records a container says that it has, or else 0.
    pub fn promised_rows(&self) -> usize {
        #[cfg(feature = "parquet")]
        if let Some(table) = &self.parquet {
            return table.rows();
        }
        0
    }

    /// The records from `text` on. Those of a Parquet file are all its rows.
    pub(in crate::text) fn blocks(
        &mut self,
        picking: &Picking,
    ) -> Box<dyn Iterator<Item = Result<Block, Error>> + Send + '_> {
        #[cfg(feature = "parquet")]
        if let Some(table) = self.parquet.take() {
            (self.text, self.reader) = (Vec::new(), Box::new(io::empty()));
            let mut batches = crate::text::parquet::Batches::new(table, picking.picks.clone());
            return Box::new(from_fn(move || {
                batches.next_block().map_err(|it| super::malformed(&self.name, it)).transpose()
            }));
        }
        self.need_only(&picking.picks);
        // Cutting blocks off the front of a long text would copy the rest each time.
        let rest: Reader = if self.complete { Box::new(io::empty()) } else { self.take_reader() };
        (self.reader, self.complete) = (Box::new(Cursor::new(std::mem::take(&mut self.text)).chain(rest)), false);
        let splitter = picking.splitter;
        Box::new(from_fn(move || self.next_block(splitter).transpose()))
    }

    fn next_block(&mut self, splitter: Splitter) -> Result<Option<Block>, Error> {
        let end = loop {
            let boundary = splitter.boundary(&self.text, 0, BLOCK_BYTES);
            match boundary.filter(|end| end + TAIL_BYTES <= self.text.len()) {
                Some(end) => break end,
                None if self.complete => break self.text.len(),
                None if self.text.len() > 2 * limits::LINE_BYTES => {
                    return Err(self.unclosed_quote(splitter));
                }
                None if self.text.len() < BLOCK_BYTES => self.fill(BLOCK_BYTES + 2 * TAIL_BYTES - self.text.len())?,
                None => self.fill(self.text.len() / 2)?,
            }
        };
        let rest = self.text.split_off(end);
        let (text, line) = (std::mem::replace(&mut self.text, rest), self.line);
        self.line += count_lines(&text);
        Ok((end > 0).then_some(Block::Text { text, line, is_last: self.text.is_empty() }))
    }

    fn unclosed_quote(&self, splitter: Splitter) -> Error {
        let (mut at, mut fields) = (0, Vec::new());
        while at < self.text.len() {
            match splitter.record(&self.text, at, &mut fields) {
                Ok(next) => at = next,
                Err(fault) => return self.locate(fault),
            }
        }
        self.locate(Fault::general("a quoted cell is longer than the limit on a line"))
    }
}
