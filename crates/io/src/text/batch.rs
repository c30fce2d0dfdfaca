//! Records in batches, column by column. Logs and long tables are read from these, so their rules hold for text and for
//! Parquet alike.

use std::sync::Arc;

use super::column::{Column, Entries, Span};
use super::pick::{Block, Pick, Picking};
use super::{Input, is_blank, trim_footer};
use crate::error::{Fault, count_lines};
use crate::{Error, Message};
use absentia_numeric::parallel;

/// What tells the line of a row.
enum Origin {
    /// The text of the block, and where its records end.
    Text(Arc<Vec<u8>>, usize),
    /// The rows' places in the block, once any is dropped.
    #[cfg(feature = "parquet")]
    Rows(Option<Vec<u32>>),
}

/// The picked cells of some records, as far as the first that is at fault.
pub(crate) struct Batch {
    columns: Vec<(Pick, Column)>,
    origin: Origin,
    first_line: u64,
    fault: Option<(Option<u64>, Message)>,
    /// The rows of totals that were passed over.
    pub totals: usize,
}

impl Batch {
    fn new(block: Block, picking: &Picking) -> Self {
        match block {
            Block::Text { text, line, is_last } => Self::split(text, line, is_last && picking.has_footer, picking),
            #[cfg(feature = "parquet")]
            Block::Typed { columns, line } => {
                let columns = picking.picks.iter().copied().zip(columns).collect();
                Self { columns, origin: Origin::Rows(None), first_line: line, fault: None, totals: 0 }
            }
        }
    }

    fn split(mut text: Vec<u8>, first_line: u64, has_footer: bool, picking: &Picking) -> Self {
        let (end, totals) = if has_footer { trim_footer(&text, 0, picking.splitter) } else { (text.len(), 0) };
        let most_rows = end / (2 * picking.width.0).max(8);
        let spans = |pick: &Pick| (pick.column(), Vec::with_capacity(most_rows));
        let mut spans = Vec::from_iter(picking.picks.iter().map(spans));
        let fault = split_records(&mut text[..end], picking, &mut spans).err();
        let fault = fault.map(|fault| fault.on_line(&text, first_line));
        let text = Arc::new(text);
        let columns = spans.into_iter().map(|(_, spans)| Column::plain(Entries::Texts(text.clone(), spans)));
        let columns = picking.picks.iter().copied().zip(columns).collect();
        Self { columns, origin: Origin::Text(text, end), first_line, fault, totals }
    }

    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.len())
    }

    /// # Panics
    /// If `pick` was not asked for.
    pub fn column(&self, pick: Pick) -> &Column {
        &self.columns.iter().find(|(other, _)| *other == pick).expect("the column was picked").1
    }

    /// Keeps the rows that pass `test`, and counts the others.
    pub fn retain(&mut self, test: impl Fn(usize) -> bool) -> usize {
        let (before, kept) = (self.len(), Vec::from_iter((0..self.len() as u32).filter(|&row| test(row as usize))));
        self.select(kept);
        before - self.len()
    }

    fn select(&mut self, kept: Vec<u32>) {
        self.columns.iter_mut().for_each(|(_, column)| column.select(&kept));
        #[cfg(feature = "parquet")]
        if let Origin::Rows(rows) = &mut self.origin {
            *rows =
                Some(rows.as_ref().map(|rows| kept.iter().map(|&row| rows[row as usize]).collect()).unwrap_or(kept));
        }
    }

    /// Whether the text stops where a cell should be.
    pub fn ends_at(&self, row: usize, pick: Pick) -> bool {
        matches!(self.origin, Origin::Text(_, end) if self.column(pick).offset(row) >= end)
    }

    /// Finds fault with a cell. Its row and all after it are dropped, so a later call can only find an earlier fault.
    pub fn refuse(&mut self, row: usize, pick: Pick, cause: impl Into<Message>) {
        let lines = match &self.origin {
            Origin::Text(text, _) => count_lines(&text[..self.column(pick).offset(row)]),
            #[cfg(feature = "parquet")]
            Origin::Rows(rows) => rows.as_ref().map_or(row as u64, |rows| rows[row].into()),
        };
        self.fault = Some((Some(self.first_line + lines), cause.into()));
        self.select((0..row as u32).collect());
    }

    /// Fails with the first fault, if there is one.
    pub fn check(&self, file: &str) -> Result<(), Error> {
        self.fault.clone().map_or(Ok(()), |(line, cause)| Err(Error::Data { file: file.to_owned(), line, cause }))
    }
}

/// Adds the cells of each record to the `spans` of their columns. Escaped quotes are resolved in place.
fn split_records(text: &mut [u8], picking: &Picking, spans: &mut [(usize, Vec<Span>)]) -> Result<(), Fault> {
    let (mut at, mut marks, mut fields) = (0, picking.splitter.marks(text, 0), Vec::new());
    while at < text.len() {
        at = picking.splitter.next_record(text, at, &mut marks, &mut fields)?;
        if is_blank(&fields) {
            continue;
        }
        picking.width.check(&fields)?;
        for (column, spans) in &mut *spans {
            let field = &mut fields[*column];
            if field.quoted {
                picking.splitter.unquote(text, field);
            }
            spans.push([field.start as u32, field.end as u32]);
        }
    }
    Ok(())
}

/// Reads the rest of `input` without ever holding all of it. Three stages overlap: reading the next blocks, applying
/// `parse` to these in parallel, and handing the last to `add` in order.
pub(crate) fn read_batches<T: Send>(
    input: &mut Input,
    picking: &Picking,
    parse: impl Fn(Batch) -> T + Sync,
    mut add: impl FnMut(Vec<T>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    // A lone thread has nothing to overlap, and one block stays in its cache.
    let count = 12 * rayon::current_num_threads() - 11;
    let mut blocks = input.blocks(picking);
    let mut read = || blocks.by_ref().take(count).collect::<Result<Vec<_>, _>>();
    let parse = |block| parse(Batch::new(block, picking));
    let (mut next, mut parsed) = (read(), Vec::new());
    while let Ok(blocks) = next.as_mut().map(std::mem::take)
        && !blocks.is_empty()
    {
        let ahead = || parallel::join(|| parallel::map(blocks, parse), &mut read);
        let added;
        (added, (parsed, next)) = parallel::join(|| add(parsed), ahead);
        added?;
    }
    add(parsed).and(next.map(drop))
}
