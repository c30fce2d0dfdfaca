//! Works out, from the head of a file, where its records start and how to read them.

use std::collections::HashSet;

use absentia_ratings::Ratings;

use super::RatingsOptions;
use super::names::{Role, is_column_name};
use super::places::{Places, Sample};
use super::planner::{Planner, Wanted};
use crate::error::Fault;
use crate::message::message;
use crate::text::{Head, Input, Numbers, Row, Splitter, Votes, Width, is_total};
use crate::words::counted;
use crate::{Message, Separator, Setting};

/// How to read the records of a file.
pub(super) struct Plan {
    pub splitter: Splitter,
    pub numbers: Numbers,
    pub width: Width,
    pub places: Places,
    /// Where the first record starts.
    pub start: usize,
    pub header: bool,
    /// The rows above the table.
    pub skipped: usize,
    pub notes: Vec<Message>,
    /// What a MatrixMarket file says of the entries that it leaves out: they are those across the diagonal, times this.
    pub mirror: Option<f32>,
    /// Whether an empty id is a null, as it is in a container with types.
    pub has_nulls: bool,
    /// Whether the last rows may be totals or remarks, as opposed to records.
    pub has_footer: bool,
}

pub(super) fn plan(
    input: &Input,
    options: &RatingsOptions,
    wanted: Wanted,
    known: Option<&Ratings>,
) -> Result<Plan, Fault> {
    let split = |separator| Head::new(&input.text, 0, input.complete, separator);
    let (decoder, numbers) = (input.storage.decoder([&input.text[..]]), Numbers::new(&options.read));
    let mut planner = Planner {
        head: split(input.separator)?,
        options,
        wanted,
        known,
        decoder,
        numbers,
        has_header: input.has_header,
    };
    // The ids of a plain list may hold spaces and commas, which the known ids reveal.
    if wanted.roles().len() == 1
        && input.separator.is_none()
        && planner.head.width > 1
        && let Ok(lines) = split(Some(Separator::Tab))
    {
        let spaced = planner.head.splitter.separator == Separator::Space;
        let hits =
            |head: &Head| head.rows.iter().filter(|row| row.cells.iter().any(|cell| planner.is_known_id(cell))).count();
        let (whole, parts) = (hits(&lines), hits(&planner.head));
        if whole > parts || (whole == parts && (whole > 0 || spaced)) {
            planner.head = lines;
        }
    }
    // A heading of one word stands over one column, however many spaces its ids have.
    if wanted == Wanted::Pairs
        && input.separator.is_none()
        && planner.head.splitter.separator == Separator::Space
        && let [heading] = &planner.head.rows[0].cells[..]
        && is_column_name(heading)
    {
        planner.head = split(Some(Separator::Tab))?;
    }
    planner.plan()
}

impl Planner<'_> {
    fn plan(&self) -> Result<Plan, Fault> {
        let head = &self.head;
        let mut plan = Plan {
            splitter: head.splitter,
            numbers: self.numbers.clone(),
            width: Width(head.width),
            places: [None; 4],
            start: head.rows.last().map_or(0, |row| row.end),
            header: false,
            skipped: 0,
            notes: Vec::new(),
            mirror: self.mirror()?,
            has_nulls: self.has_header,
            has_footer: !self.has_header
                && !self.known.is_some_and(|log| log.users().iter().any(|id| is_total(id.as_bytes()))),
        };
        let Some(top) = self.top() else {
            let unfit = head.rows.iter().find(|row| !row.is_comment());
            return unfit.map_or(Ok(plan), |row| Err(self.too_few_columns(row)));
        };
        let sample = self.sample(top.row, top.is_header)?;
        plan.places = self.places(&sample, &mut plan.notes)?;
        if let Some(rating) = plan.places[Role::Rating as usize] {
            let mut votes = Votes::default();
            sample.records.iter().for_each(|row| votes.add(row.cell(rating)));
            plan.numbers.settle(&votes, head.splitter.separator);
        }
        plan.start = sample.records.first().map_or(plan.start, |row| row.start);
        (plan.width, plan.header, plan.skipped) = (Width(sample.width), top.is_header, top.row);
        Ok(plan)
    }

    fn mirror(&self) -> Result<Option<f32>, Fault> {
        let Some(banner) = self.head.rows.first().filter(|row| row.cell(0).starts_with(b"%%MatrixMarket")) else {
            return Ok(None);
        };
        let words = String::from_utf8_lossy(&banner.cells.join(&b' ')).to_lowercase();
        if words.contains("array") || words.contains("complex") {
            return Err(Fault::at(banner.start, "only MatrixMarket's coordinate files of real numbers are read"));
        }
        Ok(words.contains("symmetric").then(|| if words.contains("skew") { -1.0 } else { 1.0 }))
    }

    fn sample(&self, first: usize, header: bool) -> Result<Sample<'_>, Fault> {
        let (top, mut records) = (&self.head.rows[first], &self.head.rows[first + usize::from(header)..]);
        if !header {
            let used = records.iter().filter(|row| row.cells.len() == self.head.width).map(Row::used).max();
            let needed = self.wanted.roles().len().min(self.head.width);
            return Ok(Sample { top, names: Vec::new(), width: used.unwrap_or(0).max(needed), records });
        }
        // A row of units has neither an id nor a digit.
        if let [units, rest @ ..] = records
            && units.cell(0).is_empty()
            && !units.cells.iter().any(|cell| cell.iter().any(u8::is_ascii_digit))
        {
            records = rest;
        }
        let mut names = top.names(records, self.decoder)?;
        // R's row names never repeat. Any other extra field, such as the 5 of an unquoted `3,5`, is a fault.
        let row_names = HashSet::<_>::from_iter(records.iter().map(|row| row.cell(0)));
        let only_halves = records.iter().all(|row| matches!(row.cell(top.cells.len()), b"" | b"0" | b"5"));
        let split_decimals = only_halves && self.head.splitter.separator == Separator::Comma;
        if top.is_one_short(records) && (row_names.len() < records.len() || split_decimals) {
            names.remove(0);
        }
        Ok(Sample { top, width: names.len(), names, records })
    }

    fn too_few_columns(&self, row: &Row) -> Fault {
        let needed = Vec::from_iter(self.wanted.roles().iter().map(|role| role.word())).join(", ");
        let (found, separator) = (counted(row.used(), "column"), self.head.splitter.separator.name());
        let cause = format!("expected the columns {needed}, but found {found} (taking {separator} as the ");
        Fault::at(row.start, message![cause, Setting::Separator, ")"])
    }
}
