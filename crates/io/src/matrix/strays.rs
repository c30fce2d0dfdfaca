//! Words among the numbers, and what they are likely to be.

use super::columns;
use super::labels::Rows;
use super::names::stem;
use super::scan::Cells;
use crate::error::Fault;
use crate::message::message;
use crate::text::{Numbers, resembles_number};
use crate::words::{listed, quoted};

/// Fails with the first cell of `samples` that is not a number. They are at `kept` among the `cells`.
pub(super) fn refuse(
    rows: Rows,
    numbers: &Numbers,
    samples: &[usize],
    kept: &[usize],
    cells: &Cells,
    label: &[usize],
) -> Result<(), Fault> {
    let strays =
        kept.iter().zip(samples).filter_map(|(&at, &column)| Some((cells.profiles[at].first_word?, at, column)));
    let Some((field, at, column)) = strays.min_by_key(|stray| stray.0.start) else {
        return Ok(());
    };
    let (frame, word, profile) = (rows.frame, field.raw(rows.text), &cells.profiles[at]);
    let records = &rows.records[rows.records.partition_point(|&start| start <= field.start) - 1..][..1];
    let row = Rows { records, ..rows }.read(label)?.map_or(String::new(), |it| format!("row {}, ", listed(it)));
    let place = format!("{row}column {}: ", quoted(frame.name(column)));
    // A code for a gap is one word, over and over. Lists, and many different words, are an annotation's.
    let is_replicate = samples.iter().any(|&it| it != column && stem(&frame.name(it)) == stem(&frame.name(column)));
    let is_annotation = word.contains(&b';') || (profile.varied_words && !word.starts_with(b"<") && !is_replicate);
    let others = kept.iter().zip(samples).filter(|(at, it)| **it != column && cells.profiles[**at].numbers > 0);
    let others = Vec::from_iter(others.map(|(_, &column)| column));
    let end = rows.records.iter().find(|&&start| start > field.start).map_or(usize::MAX, |&next| next);
    let in_row = kept.iter().filter_map(|&at| cells.profiles[at].first_word).filter(|word| word.start < end);
    let words_in_row = foldhash::HashSet::from_iter(in_row.map(|word| word.raw(rows.text))).len();
    let cause = if words_in_row > 2 && 2 * words_in_row > kept.len() {
        message![quoted(word), " is not a number, and its row seems to describe the columns: remove the row"]
    } else if is_annotation && !resembles_number(word) && !others.is_empty() {
        let cause = " is not a number; if the column is not a sample, say ";
        message![quoted(word), cause, columns::hint(frame, &others)]
    } else {
        numbers.complaint(word)
    };
    Err(Fault::at(field.start, message![place, cause]))
}
