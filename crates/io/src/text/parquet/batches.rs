//! Reads some columns of a Parquet file page by page, keeping their dictionaries.
//!
//! The `parquet` crate looks each row up in the dictionary as it decodes. Given the dictionary 0, 1, 2 and so on, it
//! yields the rows' codes instead, so that each distinct id is spelled and numbered only once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, Type};

use super::cells::{self, ends_early};
use super::{Table, guarded};
use crate::text::column::{Column, Entries};
use crate::text::pick::{Block, Pick};
use crate::text::typed::Malformed;

const MOST_ROWS: usize = 1 << 15;

pub(in crate::text) struct Batches {
    table: Table,
    picks: Vec<Pick>,
    next_group: usize,
    rows_left: usize,
    chunks: Vec<Chunk>,
    line: u64,
}

impl Batches {
    pub fn new(table: Table, picks: Vec<Pick>) -> Self {
        Self { table, picks, next_group: 0, rows_left: 0, chunks: Vec::new(), line: 1 }
    }

    /// The next rows, up to the nearest end of a page.
    pub fn next_block(&mut self) -> Result<Option<Block>, Malformed> {
        guarded(|| {
            while self.rows_left == 0 {
                if self.next_group == self.table.file.num_row_groups() || self.picks.is_empty() {
                    return Ok(None);
                }
                self.open_group()?;
            }
            let mut rows = self.rows_left.min(MOST_ROWS);
            for chunk in &mut self.chunks {
                rows = rows.min(chunk.rows_in_page()?);
            }
            let (columns, line) = (self.chunks.iter_mut().map(|it| it.read(rows)).collect::<Result<_>>()?, self.line);
            (self.rows_left, self.line) = (self.rows_left - rows, line + rows as u64);
            Ok(Some(Block::Typed { columns, line }))
        })
    }

    fn open_group(&mut self) -> Result<()> {
        let group = self.table.file.get_row_group(self.next_group)?;
        let open = |&pick: &Pick| {
            let (place, column) = self.table.columns.get(pick.column()).ok_or_else(ends_early)?;
            let (pages, plain) = (group.get_column_page_reader(*place)?, Decoder::new(column.clone()));
            Ok(Chunk { pick, column: column.clone(), pages, plain, coded: None, is_coded: false, rows_left: 0 })
        };
        self.chunks = self.picks.iter().map(open).collect::<Result<_>>()?;
        self.rows_left = usize::try_from(group.metadata().num_rows())?;
        self.next_group += 1;
        Ok(())
    }
}

/// One column of a row group. Writers go over to plain pages when a dictionary grows too large.
struct Chunk {
    pick: Pick,
    column: ColumnDescPtr,
    pages: Box<dyn PageReader>,
    plain: Decoder,
    /// The decoder of the codes, and their dictionary, whose last entry is null.
    coded: Option<(Decoder, Arc<Entries>)>,
    /// Whether the open page holds codes.
    is_coded: bool,
    rows_left: usize,
}

impl Chunk {
    /// How many rows are left of the open page, or else of the next.
    fn rows_in_page(&mut self) -> Result<usize> {
        while self.rows_left == 0 {
            let page = self.pages.get_next_page()?.ok_or_else(ends_early)?;
            if page.is_dictionary_page() {
                self.coded = Some(self.dictionary(&page)?);
            } else if page.num_values() > 0 {
                self.is_coded = matches!(page.encoding(), Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
                self.rows_left = page.num_values() as usize;
                self.coded.as_ref().filter(|_| self.is_coded).map_or(&self.plain, |coded| &coded.0).push(page);
            }
        }
        Ok(self.rows_left)
    }

    fn dictionary(&self, page: &Page) -> Result<(Decoder, Arc<Entries>)> {
        let (column, buf, num_values) = (&self.column, page.buffer().clone(), page.num_values());
        if num_values as usize > 8 * buf.len() {
            return Err(ends_early());
        }
        let like = |kind, levels| Arc::new(ColumnDescriptor::new(kind, levels, 0, column.path().clone()));
        let (encoding, def_level_encoding, rep_level_encoding) = (Encoding::PLAIN, Encoding::RLE, Encoding::RLE);
        let mut values = Decoder::new(like(column.self_type_ptr(), 0));
        values.push(Page::DataPage {
            buf,
            num_values,
            encoding,
            def_level_encoding,
            rep_level_encoding,
            statistics: None,
        });
        let mut entries = cells::entries(&mut values.reader, column, num_values as usize, self.pick)?;
        match &mut entries {
            Entries::Texts(_, spans) => spans.push([0, 0]),
            Entries::Numbers(numbers) => numbers.push(f64::NAN),
        }

        let integers = Type::primitive_type_builder(column.name(), Physical::INT32).build()?;
        let codes = Decoder::new(like(Arc::new(integers), column.max_def_level()));
        let buf = Vec::from_iter((0..num_values).map(u32::to_le_bytes)).into_flattened().into();
        codes.push(Page::DictionaryPage { buf, num_values, encoding, is_sorted: true });
        Ok((codes, Arc::new(entries)))
    }

    fn read(&mut self, rows: usize) -> Result<Column> {
        self.rows_left -= rows;
        match &mut self.coded {
            Some((Decoder { reader: ColumnReader::Int32ColumnReader(codes), .. }, entries)) if self.is_coded => {
                let codes = cells::map(codes, rows, entries.len() as u32 - 1, i32::cast_unsigned)?;
                Ok(Column { entries: entries.clone(), codes: Some(codes) })
            }
            _ => cells::entries(&mut self.plain.reader, &self.column, rows, self.pick).map(Column::plain),
        }
    }
}

/// Decodes the pages that it is handed.
struct Decoder {
    queue: Queue,
    reader: ColumnReader,
}

impl Decoder {
    fn new(column: ColumnDescPtr) -> Self {
        let queue = Queue::default();
        Self { reader: get_column_reader(column, Box::new(queue.clone())), queue }
    }

    fn push(&self, page: Page) {
        self.queue.0.lock().unwrap_or_else(PoisonError::into_inner).push_back(page);
    }
}

#[derive(Clone, Default)]
struct Queue(Arc<Mutex<VecDeque<Page>>>);

impl Iterator for Queue {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop_front().map(Ok)
    }
}

impl PageReader for Queue {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Err(ParquetError::General("pages are never skipped".into()))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.peek_next_page().map(drop)
    }
}
