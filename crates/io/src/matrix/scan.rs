//! The passes over the rows of a table.

use memchr::memchr2;

use super::frame::Frame;
use super::layout::BLOCK_CELLS;
use super::names::is_annotation_name;
use super::sections::is_tagged;
use super::spec::is_flag;
use crate::error::Fault;
use crate::text::{Cell, Field, Numbers, Value, Votes, is_blank, resembles_number};
use crate::words::quoted;
use crate::{Matrix, Separator, memory};
use absentia_numeric::parallel;

/// Where each row that is not blank starts.
pub(super) fn records(text: &[u8], frame: &Frame) -> Result<Vec<usize>, Fault> {
    let text = &text[..frame.data.end];
    let (mut starts, mut at, mut fields) = (Vec::new(), frame.data.start, Vec::new());
    let separator = frame.splitter.separator.symbol().as_bytes()[0];
    // A row's place, its label, and the copies of both that a fit makes.
    const ROW_BYTES: usize = 96;
    let mut growth = memory::Growth::default();
    while at < text.len() {
        let start = at;
        if frame.row_tag.is_some_and(|tag| !is_tagged(&text[at..], tag)) {
            at = memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |end| at + end + 1);
            continue;
        }
        // Only a row that may be blank, or too short to be worth a row of memory, needs splitting here.
        let is_plain = |&end: &usize| {
            end - start >= frame.width.0 && text[start..end].iter().any(|&byte| byte > b'"' && byte != separator)
        };
        if let Some(end) = frame.splitter.boundary(text, start, start).filter(is_plain) {
            at = end;
        } else {
            at = frame.splitter.record(text, start, &mut fields)?;
            if is_blank(&fields) {
                continue;
            }
            frame.width.check(&fields)?;
        }
        growth.reach(starts.len() * ROW_BYTES).map_err(Fault::general)?;
        starts.push(start);
    }
    Ok(starts)
}

/// Takes the rows that the format keeps out of the fit, such as decoys, out of `records`, and returns them.
pub(super) fn remove_flagged(text: &[u8], frame: &Frame, records: &mut Vec<usize>) -> Result<Vec<usize>, Fault> {
    let flags = frame.keys().all(frame.spec.flags);
    if flags.is_empty() && frame.spec.skipped_labels.is_empty() {
        return Ok(Vec::new());
    }
    let label = frame.label.first().copied().unwrap_or(0);
    let verdicts = parallel::map(records.chunks(1024), |starts| {
        let mut fields = Vec::new();
        let is_flagged = |&start: &usize| -> Result<bool, Fault> {
            frame.splitter.record(text, start, &mut fields)?;
            frame.width.check(&fields)?;
            Ok(frame.spec.skips(fields[label].raw(text)) || flags.iter().any(|&it| is_flag(fields[it].raw(text))))
        };
        Vec::from_iter(starts.iter().map(is_flagged))
    });
    let mut flagged = Vec::new();
    for (start, verdict) in std::mem::take(records).into_iter().zip(verdicts.into_iter().flatten()) {
        if verdict? { &mut flagged } else { &mut *records }.push(start);
    }
    Ok(flagged)
}

/// What the cells of `columns` say about the decimal mark.
pub(super) fn votes(text: &[u8], frame: &Frame, records: &[usize], columns: &[usize]) -> Votes {
    const VOTERS: usize = 1000;
    let is_voter =
        |&column: &usize| column > 0 && !frame.names.get(column).is_some_and(|name| is_annotation_name(name));
    let voters = Vec::from_iter(columns.iter().copied().filter(is_voter).take(VOTERS));
    let voters = if voters.is_empty() { columns } else { &voters };
    let (mut votes, mut fields) = (Votes::default(), Vec::new());
    let comma = if frame.splitter.separator == Separator::Comma { b'"' } else { b',' };
    for (row, &start) in records.iter().enumerate() {
        let line = &text[start..records.get(row + 1).copied().unwrap_or(frame.data.end)];
        if memchr2(b'.', comma, line).is_some() && frame.splitter.record(text, start, &mut fields).is_ok() {
            voters.iter().filter_map(|&column| fields.get(column)).for_each(|field| votes.add(field.raw(text)));
        }
        if votes.are_enough() {
            break;
        }
    }
    votes
}

/// What the cells of one column are like.
#[derive(Clone, Default)]
pub(super) struct Profile {
    pub numbers: usize,
    /// The numbers that are not whole.
    pub fractions: usize,
    pub words: usize,
    pub first_word: Option<Field>,
    /// Whether any word differs from the first.
    pub varied_words: bool,
    /// Whether the column holds whole numbers, each greater than the last.
    pub rising: bool,
    /// Whether it counts the rows, from 0 or 1.
    pub counting: bool,
}

impl Profile {
    fn add_words(&mut self, count: usize, first: Field, text: &[u8]) {
        self.words += count;
        self.varied_words |= self.first_word.get_or_insert(first).raw(text) != first.raw(text);
    }

    fn merge(&mut self, later: &Self, text: &[u8]) {
        self.numbers += later.numbers;
        self.fractions += later.fractions;
        self.varied_words |= later.varied_words;
        if let Some(first) = later.first_word {
            self.add_words(later.words, first, text);
        }
    }
}

/// The values of some columns, row after row, with NaN for whatever is not a number.
pub(super) struct Cells {
    pub values: Vec<f64>,
    pub profiles: Vec<Profile>,
}

impl Cells {
    /// The `columns` of a pivoted table, which are among its `samples`.
    pub fn pivoted(samples: &[Vec<f64>], frame: &Frame, rows: usize, columns: &[usize]) -> Result<Self, Fault> {
        let sample = |&column: &usize| {
            let sample = (column + samples.len()).checked_sub(frame.width.0).and_then(|at| samples.get(at));
            let lacking = || Fault::general(format!("{} is not a sample", quoted(frame.name(column))));
            sample.map(Vec::as_slice).filter(|sample| sample.len() == rows).ok_or_else(lacking)
        };
        let samples: Vec<_> = columns.iter().map(sample).collect::<Result<_, _>>()?;
        let mut values = Vec::with_capacity(rows * samples.len());
        (0..rows).for_each(|row| values.extend(samples.iter().map(|sample| sample[row])));
        Ok(Self { values, profiles: vec![Profile::default(); columns.len()] })
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.profiles.len()
    }

    pub fn column(&self, position: usize) -> impl Iterator<Item = f64> {
        self.values[position..].iter().step_by(self.profiles.len()).copied()
    }

    /// Drops all but the columns at `kept`, which rise.
    pub fn keep_columns(&mut self, kept: &[usize]) {
        let width = self.profiles.len();
        if kept.len() < width {
            let (rows, runs) = (self.rows(), Vec::from_iter(kept.chunk_by(|a, b| a + 1 == *b)));
            for row in 0..rows {
                let mut to = row * kept.len();
                for run in &runs {
                    self.values.copy_within(row * width + run[0]..row * width + run[0] + run.len(), to);
                    to += run.len();
                }
            }
            self.values.truncate(rows * kept.len());
            self.values.shrink_to_fit();
        }
    }
}

/// Reads `columns` of every row, in parallel.
pub(super) fn cells(
    text: &[u8],
    frame: &Frame,
    records: &[usize],
    columns: &[usize],
    numbers: &Numbers,
    zero_is_missing: bool,
) -> Result<Cells, Fault> {
    let width = columns.len();
    // A fit needs the values on its own scale, and the filled table, beside these.
    memory::ensure(3 * size_of::<f64>() * records.len() * width).map_err(Fault::general)?;
    let mut values = vec![0.0; records.len() * width];
    // Few enough blocks that their profiles take no memory to speak of.
    let block = (BLOCK_CELLS / width).max(records.len() / (16 * rayon::current_num_threads())).max(16);
    let read_block = |(values, starts): (&mut [f64], &[usize])| {
        let (mut profiles, mut fields) = (vec![Profile::default(); width], Vec::new());
        for (row, &start) in values.chunks_exact_mut(width).zip(starts) {
            frame.splitter.record(&text[..frame.data.end], start, &mut fields)?;
            frame.width.check(&fields)?;
            for ((value, profile), &column) in row.iter_mut().zip(&mut profiles).zip(columns) {
                *value = f64::NAN;
                match numbers.value(Value::Text(fields[column].raw(text))) {
                    Cell::Number(number) if number.abs() <= Matrix::MAX_VALUE => {
                        profile.numbers += 1;
                        profile.fractions += usize::from(number != number as i64 as f64);
                        *value = if zero_is_missing && number == 0.0 { f64::NAN } else { number };
                    }
                    Cell::Missing => {}
                    _ => {
                        // A number that is refused must not make its column pass for text.
                        profile.numbers += usize::from(resembles_number(fields[column].raw(text)));
                        profile.add_words(1, fields[column], text);
                    }
                }
            }
        }
        Ok(profiles)
    };
    let blocks: Vec<Result<_, Fault>> =
        parallel::map(values.chunks_mut(block * width).zip(records.chunks(block)), read_block);
    let mut profiles = vec![Profile::default(); width];
    for block in blocks {
        profiles.iter_mut().zip(&block?).for_each(|(profile, later)| profile.merge(later, text));
    }
    for (column, profile) in profiles.iter_mut().enumerate() {
        if profile.numbers == records.len() && profile.words == 0 && profile.fractions == 0 {
            let cell = |row: usize| values[row * width + column].max(0.0);
            profile.rising = (1..records.len()).all(|row| cell(row - 1) < cell(row));
            profile.counting =
                profile.rising && cell(0) <= 1.0 && cell(records.len() - 1) - cell(0) + 1.0 == records.len() as f64;
        }
    }
    Ok(Cells { values, profiles })
}
