//! Reads the records of a file in blocks, in parallel, without ever holding all of its text.

use absentia_ratings::{Columns, Ratings};
use rayon::prelude::*;

use super::intern::{Interner, Keys};
use super::names::Role;
use super::plan::{Plan, Wanted, plan};
use super::time::{Time, Times};
use super::{RatingsOptions, amend};
use crate::error::{Fault, quoted};
use crate::memory::Growth;
use crate::message::message;
use crate::text::{Block, Cell, Field, Input, is_blank, trim_footer};
use crate::{Detected, Error, Message, Setting, limits};

pub(super) struct Records {
    /// Only the columns that were wanted hold anything.
    pub columns: Columns,
    pub detected: Detected,
    /// Why the times were left out, if they could not be trusted.
    pub doubt_about_times: Option<Message>,
    /// Whether the file has a column of values, as opposed to clicks alone.
    pub has_values: bool,
}

/// What the records say apart from their ids.
#[derive(Default)]
struct Values {
    ratings: Vec<f32>,
    times: Times,
    unrated: usize,
    totals: usize,
}

impl Values {
    fn append(&mut self, other: &Self) {
        self.ratings.extend_from_slice(&other.ratings);
        self.times.append(&other.times);
        self.unrated += other.unrated;
        self.totals += other.totals;
    }
}

/// The records of one block as [`Keys`], or of the whole file as [`Interner`]s.
#[derive(Default)]
struct Parsed<T> {
    users: T,
    items: T,
    values: Values,
}

pub(super) fn read(
    mut input: Input,
    options: &RatingsOptions,
    wanted: Wanted,
    known: Option<&Ratings>,
) -> Result<Records, Error> {
    let plan = plan(&input, options, wanted, known).map_err(|fault| input.locate(fault))?;
    let mut detected = Detected::new(&input, plan.splitter.separator, plan.numbers.decimal, plan.header);
    input.need_only(plan.places.into_iter().flatten().collect());
    input.skip(plan.start);
    let Parsed { users, items, values } = rayon::scope(|_| read_blocks(&mut input, &plan, options))?;

    let unusual = Vec::from_iter(users.unusual().take(1000).chain(items.unusual().take(1000)));
    let decoder = input.storage.decoder(unusual.iter().map(|id| &id[..]));
    let finish = |ids: Interner| ids.finish(decoder).map_err(|fault| input.locate(fault));
    let ((user_ids, users), (item_ids, items)) = (finish(users)?, finish(items)?);
    let times = values.times.finish();
    let doubt_about_times = times.as_ref().err().cloned();
    detected.notes.extend(plan.notes.iter().cloned().chain(decoder.note()));
    detected.warnings.extend(doubt_about_times.clone().map(|doubt| message!["the times are ignored, because ", doubt]));
    detected.note(plan.skipped, "line", "above the table passed over");
    detected.note(values.unrated, "row", "without a rating passed over");
    detected.note(values.totals, "row", "of totals passed over");
    let mut columns =
        Columns { user_ids, item_ids, users, items, values: values.ratings, times: times.unwrap_or_default() };
    if let Some(sign) = plan.mirror {
        let added = amend::mirror(&mut columns, sign).map_err(|cause| Error::data(&input.name, cause.to_string()))?;
        detected.note(added, "rating", "added across the diagonal of a symmetric matrix");
    }
    Ok(Records { columns, detected, doubt_about_times, has_values: plan.places[Role::Rating as usize].is_some() })
}

/// Overlaps three stages: reading the next blocks, parsing these, and numbering the ids of the last.
fn read_blocks(input: &mut Input, plan: &Plan, options: &RatingsOptions) -> Result<Parsed<Interner>, Error> {
    let name = input.name.clone();
    let (mut next_blocks, mut growth) = (|| input.next_blocks(plan.splitter), Growth::default());
    let parse =
        |block: Block| parse(&block, plan, options).map_err(|fault| fault.locate(&name, &block.text, block.line));
    let (mut blocks, mut parsed, mut all) = (next_blocks()?, Vec::<Parsed<Keys>>::new(), Parsed::<Interner>::default());
    while !blocks.is_empty() || !parsed.is_empty() {
        let (mut next, mut numbered) = (Ok(Vec::new()), (Ok(()), Ok(())));
        let results: Vec<_> = rayon::scope(|scope| {
            scope.spawn(|_| next = next_blocks());
            scope.spawn(|_| numbered.0 = parsed.iter().try_for_each(|block| all.users.append(&block.users)));
            scope.spawn(|_| numbered.1 = parsed.iter().try_for_each(|block| all.items.append(&block.items)));
            scope.spawn(|_| parsed.iter().for_each(|block| all.values.append(&block.values)));
            blocks.into_par_iter().with_max_len(1).map(parse).collect()
        });
        numbered.0.and(numbered.1).map_err(|cause| Error::data(&name, cause.to_string()))?;
        (parsed, blocks) = (results.into_iter().collect::<Result<_, _>>()?, next?);
        let rows = all.users.codes.len().max(all.items.codes.len());
        // The columns' buffers double as they grow, and sorting them takes a copy.
        let row_bytes = if plan.places[Role::Time as usize].is_some() { 24 } else { 16 };
        let bytes = rows * row_bytes + 2 * (all.users.bytes() + all.items.bytes());
        growth.reach(bytes).map_err(|cause| Error::data(&name, cause))?;
        if rows > limits::RECORDS {
            return Err(Error::data(&name, format!("more than {} rows, which is the limit", limits::RECORDS)));
        }
    }
    Ok(all)
}

fn parse(block: &Block, plan: &Plan, options: &RatingsOptions) -> Result<Parsed<Keys>, Fault> {
    let (splitter, [user, item, rating, time]) = (plan.splitter, plan.places);
    let has_footer = block.is_last && plan.has_footer;
    let (end, totals) = if has_footer { trim_footer(&block.text, 0, splitter) } else { (block.text.len(), 0) };
    let text = &block.text[..end];
    let expected = text.len() / 10;
    let (mut users, mut items) = (Keys::with_capacity(expected), Keys::with_capacity(expected));
    let mut values = Values { ratings: Vec::with_capacity(expected), totals, ..Values::default() };
    let (mut at, mut fields) = (0, Vec::new());
    while at < text.len() {
        at = splitter.record(text, at, &mut fields)?;
        if is_blank(&fields) {
            continue;
        }
        plan.width.check(&fields)?;
        if let Some(column) = rating {
            let field = fields[column];
            match plan.numbers.cell(field.raw(text)) {
                Cell::Number(value) if value.abs() <= Ratings::MAX_VALUE => values.ratings.push(value as f32),
                Cell::Missing if field.start < text.len() => {
                    values.unrated += 1;
                    continue;
                }
                cell => return Err(bad_rating(cell, field, text, plan)),
            }
        }
        if let Some(column) = user {
            users.push(text, present(fields[column], Role::User, plan)?, splitter);
        }
        if let Some(column) = item {
            items.push(text, present(fields[column], Role::Item, plan)?, splitter);
        }
        if let Some(column) = time {
            let cell = fields[column].raw(text);
            let time = Time::read(cell, options.time_format.as_deref(), &plan.numbers).ok_or_else(|| {
                let hint =
                    message![Setting::TimeFormat, " says how times are written, and ", Setting::TimeColumn.to("none")];
                Fault::at(fields[column].start, message![quoted(cell), " is not a time (", hint, " ignores them)"])
            })?;
            values.times.push(time);
        }
    }
    Ok(Parsed { users, items, values })
}

#[inline]
fn present(id: Field, role: Role, plan: &Plan) -> Result<Field, Fault> {
    if id.is_empty() && !plan.has_nulls {
        Err(Fault::at(id.start, format!("the {} id is empty", role.word())))
    } else {
        Ok(id)
    }
}

#[cold]
fn bad_rating(cell: Cell, field: Field, text: &[u8], plan: &Plan) -> Fault {
    let cause = match cell {
        Cell::Number(_) => {
            message![
                quoted(field.raw(text)),
                " is too large for a rating (",
                Setting::RatingColumn,
                " names the column)"
            ]
        }
        Cell::Missing => "the file ends where a rating should be; it may be cut short".into(),
        Cell::Word => message!["the rating ", plan.numbers.complaint(field.raw(text))],
    };
    Fault::at(field.start, cause)
}
