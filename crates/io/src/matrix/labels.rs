//! Chooses and reads the labels of a table's rows.

use foldhash::{HashSet, HashSetExt};

use super::frame::Frame;
use super::names::is_label_name;
use crate::error::Fault;
use crate::message::message;
use crate::text::{Decoder, looks_numeric, unguarded};
use crate::words::{counted, quoted};
use crate::{Message, Setting};
use absentia_numeric::parallel;

/// The text of some rows of a table.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub text: &'a [u8],
    pub frame: &'a Frame,
    pub records: &'a [usize],
    pub decoder: Decoder,
}

impl<'a> Rows<'a> {
    /// The cells of `column` as they are written.
    pub fn cells(self, column: usize) -> impl Iterator<Item = &'a [u8]> + Clone {
        let field = move |&start: &usize| self.frame.splitter.nth_field(self.text, start, column).unwrap_or_default();
        self.records.iter().map(move |start| field(start).raw(self.text))
    }

    /// Each row's cells in `columns`, joined by `_`. `None` if there are no columns.
    pub fn read(self, columns: &[usize]) -> Result<Option<Vec<String>>, Fault> {
        let (text, splitter) = (self.text, self.frame.splitter);
        let label = |&start: &usize| {
            let mut label = String::new();
            for &column in columns {
                let cell = splitter.content(text, splitter.nth_field(text, start, column)?);
                let cell = self.decoder.decode(&cell).map_err(|fault| fault.moved_to(start))?;
                label.extend((!label.is_empty() && !cell.is_empty()).then_some('_'));
                label.push_str(unguarded(cell.trim()));
            }
            Ok(label)
        };
        if columns.is_empty() {
            return Ok(None);
        }
        let mut labels = Vec::with_capacity(self.records.len());
        let read = |starts: &[usize]| starts.iter().map(label).collect::<Result<Vec<_>, Fault>>();
        for part in parallel::map(self.records.chunks(4096), read) {
            labels.append(&mut part?);
        }
        Ok(Some(labels))
    }

    /// Whether the first column begins with many different words, so that it need not be read as numbers.
    pub fn starts_with_words(self) -> bool {
        const ROWS: usize = 50;
        let is_word = |cell: &&[u8]| cell.first().is_some_and(u8::is_ascii_alphabetic);
        HashSet::from_iter(self.cells(0).take(ROWS).take_while(is_word)).len() == ROWS
    }

    /// The likeliest column of labels among those that are not `samples`: the first if it can be.
    pub fn choose(self, samples: &[usize]) -> Option<usize> {
        const ROWS: usize = 500;
        const COLUMNS: usize = 50;
        let (frame, top) = (self.frame, Self { records: &self.records[..self.records.len().min(ROWS)], ..self });
        let merit = |column: usize| {
            let cells = Vec::from_iter(top.cells(column).filter(|cell| !cell.is_empty() && *cell != b"NA"));
            let name = frame.names.get(column).map_or("", String::as_str);
            let text = 2 * cells.iter().filter(|cell| looks_numeric(cell)).count() < cells.len();
            let (named, first) = (is_label_name(name), column == 0 && !name.eq_ignore_ascii_case("description"));
            let ranks = [first && (text || named || name.is_empty()), text && named, text, first || named];
            let distinct = HashSet::from_iter(&cells).len();
            let (is_category, is_flawed) = (2 * distinct <= top.records.len(), distinct < top.records.len());
            // Samples are told apart by their labels, so a column such as `sex` or `site` is not theirs.
            let is_usable = distinct > 0 && !(frame.samples_in_rows && is_flawed && !(named && first));
            Some((is_category, ranks.iter().position(|&holds| holds).filter(|_| is_usable)?, is_flawed, column))
        };
        let is_free = |column: &usize| samples.binary_search(column).is_err() && !frame.barred.contains(column);
        let mut merits = (0..frame.width.0).filter(is_free).take(COLUMNS).filter_map(merit).peekable();
        merits.next_if(|merit| (merit.0, merit.1) == (false, 0)).or_else(|| merits.min()).map(|merit| merit.3)
    }
}

/// A warning if some of the `labels` from the column called `name` are blank or repeat.
pub(super) fn flaws(name: &str, labels: &[String]) -> Option<Message> {
    let mut seen = HashSet::with_capacity(labels.len());
    let blanks = labels.iter().filter(|label| label.is_empty()).count();
    let mut repeats = labels.iter().filter(|label| !label.is_empty() && !seen.insert(label.as_str()));
    let repeats =
        repeats.next().map(|first| format!("{}, such as {}", counted(repeats.count() + 1, "repeat"), quoted(first)));
    let flaws = Vec::from_iter((blanks > 0).then(|| counted(blanks, "blank")).into_iter().chain(repeats));
    let cause = format!("the labels from {} have {} (", quoted(name), flaws.join(" and "));
    (!flaws.is_empty()).then(|| message![cause, Setting::IdColumn, " picks another column)"])
}
