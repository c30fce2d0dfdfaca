//! Reads the records of a log, of pairs or of ids.

use absentia_ratings::{Columns, Ratings};

use super::names::Role;
use super::plan::{Plan, plan};
use super::planner::Wanted;
use super::time::{Time, Times};
use super::{RatingsOptions, amend};
use crate::memory::Growth;
use crate::message::message;
use crate::text::{Batch, Cell, Input, Interner, Pick, Picking, Value, read_batches};
use crate::words::quoted;
use crate::{Detected, Error, Message, Setting, limits};
use absentia_numeric::parallel;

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

/// The records of the whole file.
#[derive(Default)]
struct Parsed {
    users: Interner,
    items: Interner,
    values: Values,
}

pub(super) fn read(
    mut input: Input,
    options: &RatingsOptions,
    wanted: Wanted,
    known: Option<&Ratings>,
) -> Result<Records, Error> {
    input.read_head()?;
    let plan = plan(&input, options, wanted, known).map_err(|fault| input.locate(fault))?;
    let mut detected = Detected::new(&input, plan.splitter.separator, plan.numbers.decimal, plan.header);
    input.skip(plan.start);
    let Parsed { users, items, values } = read_rows(&mut input, &plan, options.time_format.as_deref())?;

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

fn read_rows(input: &mut Input, plan: &Plan, time_format: Option<&str>) -> Result<Parsed, Error> {
    let [user, item, rating, time] = plan.places;
    let (user, item, rating) = (user.map(Pick::Text), item.map(Pick::Text), rating.map(Pick::Number));
    let time = time.map(if time_format.is_some() { Pick::Text } else { Pick::Time });
    let picks = [user, item, rating, time].into_iter().flatten().collect();
    let picking = Picking { splitter: plan.splitter, width: plan.width, picks, has_footer: plan.has_footer };
    let parse = |mut batch: Batch| {
        let mut values = Values { totals: batch.totals, ..Values::default() };
        if let Some(pick) = rating {
            (values.ratings, values.unrated) = ratings(&mut batch, pick, plan);
        }
        // A null in a list of ids is a blank line.
        if let [pick] = picking.picks[..]
            && plan.has_nulls
        {
            let is_null = batch.column(pick).map(|cell| cell.is_empty());
            batch.retain(|row| !is_null[row]);
        }
        for (role, pick) in [(Role::User, user), (Role::Item, item)] {
            if let Some(pick) = pick.filter(|_| !plan.has_nulls)
                && let Some(row) = batch.column(pick).first_empty()
            {
                batch.refuse(row, pick, format!("the {} id is empty", role.word()));
            }
        }
        if let Some(pick) = time {
            values.times = times(&mut batch, pick, time_format, plan);
        }
        (batch, values)
    };
    let (name, mut all, mut growth) = (input.name.clone(), Parsed::default(), Growth::default());
    // Room that is not granted is taken later, when the rows prove to be there.
    let room = |pick: Option<Pick>| pick.map_or(0, |_| input.promised_rows().min(limits::RECORDS));
    let _ = (all.users.codes.try_reserve_exact(room(user)), all.items.codes.try_reserve_exact(room(item)));
    let _ = all.values.ratings.try_reserve_exact(room(rating));
    read_batches(input, &picking, parse, |parsed| {
        parsed.iter().try_for_each(|(batch, _)| batch.check(&name))?;
        let number = |ids: &mut Interner, pick: Option<Pick>| {
            parsed.iter().filter_map(|(batch, _)| Some(batch.column(pick?))).try_for_each(|column| ids.append(column))
        };
        let numbered = parallel::join(|| number(&mut all.users, user), || number(&mut all.items, item));
        numbered.0.and(numbered.1).map_err(|cause| Error::data(&name, cause.to_string()))?;
        parsed.iter().for_each(|(_, values)| all.values.append(values));
        let rows = all.users.codes.len().max(all.items.codes.len());
        // The columns' buffers double as they grow, and sorting them takes a copy.
        let bytes = rows * if time.is_some() { 24 } else { 16 } + 2 * (all.users.bytes() + all.items.bytes());
        growth.reach(bytes).map_err(|cause| Error::data(&name, cause))?;
        match rows > limits::RECORDS {
            true => Err(Error::data(&name, format!("more than {} rows, which is the limit", limits::RECORDS))),
            false => Ok(()),
        }
    })?;
    Ok(all)
}

/// The ratings of `batch`, and how many rows it loses for having none.
fn ratings(batch: &mut Batch, pick: Pick, plan: &Plan) -> (Vec<f32>, usize) {
    let mut ratings = batch.column(pick).map(
        #[inline(always)]
        |cell| match plan.numbers.value(cell) {
            Cell::Number(value) if value.abs() <= Ratings::MAX_VALUE => value as f32,
            Cell::Missing => f32::NAN,
            _ => f32::INFINITY,
        },
    );
    if ratings.iter().fold(true, |all, rating| all & rating.is_finite()) {
        return (ratings, 0);
    }
    if let Some(row) = ratings.iter().position(|rating| rating.is_infinite()) {
        batch.refuse(row, pick, bad_rating(batch.column(pick).get(row), plan));
    } else if batch.ends_at(batch.len() - 1, pick) {
        batch.refuse(batch.len() - 1, pick, "the file ends where a rating should be; it may be cut short");
    }
    let unrated = batch.retain(|row| !ratings[row].is_nan());
    ratings.retain(|rating| !rating.is_nan());
    (ratings, unrated)
}

fn bad_rating(cell: Value, plan: &Plan) -> Message {
    match plan.numbers.value(cell) {
        Cell::Number(_) => {
            message![quoted(cell.text()), " is too large for a rating (", Setting::RatingColumn, " names the column)"]
        }
        _ => message!["the rating ", plan.numbers.complaint(&cell.text())],
    }
}

fn times(batch: &mut Batch, pick: Pick, format: Option<&str>, plan: &Plan) -> Times {
    if format.is_none()
        && let Some(times) = Times::of_numbers(batch.column(pick), &plan.numbers)
    {
        return times;
    }
    let (mut times, read) = (Times::default(), batch.column(pick).map(|cell| Time::read(cell, format, &plan.numbers)));
    if let Some(row) = read.iter().position(Option::is_none) {
        let hint = message![Setting::TimeFormat, " says how times are written, and ", Setting::TimeColumn.to("none")];
        let cell = quoted(batch.column(pick).get(row).text());
        batch.refuse(row, pick, message![cell, " is not a time (", hint, " ignores them)"]);
    }
    read.into_iter().flatten().for_each(|time| times.push(time));
    times
}
