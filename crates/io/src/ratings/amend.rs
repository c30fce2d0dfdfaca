//! What is done to the records of a log once all are read, and the doubts that the whole of it raises.

use absentia_ratings::{Columns, Error, Ids, Ratings};

use super::RatingsOptions;
use crate::message::message;
use crate::{Message, Setting};

/// What databases, R and pandas write for an unknown id. `Nan` and `None` may be somebody's name.
const NULLS: [&str; 9] = ["NULL", "null", "NA", "\\N", "NaN", "nan", "N/A", "#N/A", "<NA>"];

fn retain<T>(values: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    values.retain(|_| kept.next() == Some(&true));
}

/// Numbers the ids that `codes` still use, in order of first appearance.
fn renumber(ids: &mut Ids, codes: &mut [u32]) -> Result<(), Error> {
    let (old, mut numbers) = (std::mem::take(ids), foldhash::HashMap::default());
    for code in codes {
        *code = match numbers.get(code) {
            Some(&number) => number,
            None => *numbers.entry(*code).or_insert(ids.intern(old.name(*code))?),
        };
    }
    Ok(())
}

/// Drops the records whose user or item is null, or only those in which it is empty, and counts them.
pub(super) fn drop_null_ids(columns: &mut Columns, only_empty: bool) -> Result<usize, Error> {
    let nulls = |ids: &Ids| {
        let names = NULLS.into_iter().filter(|_| !only_empty).chain([""]);
        Vec::from_iter(names.filter_map(|name| ids.index(name)))
    };
    let (users, items) = (nulls(&columns.user_ids), nulls(&columns.item_ids));
    if users.is_empty() && items.is_empty() {
        return Ok(0);
    }
    let pairs = columns.users.iter().zip(&columns.items);
    let kept = Vec::from_iter(pairs.map(|(user, item)| !users.contains(user) && !items.contains(item)));
    retain(&mut columns.users, &kept);
    retain(&mut columns.items, &kept);
    retain(&mut columns.values, &kept);
    retain(&mut columns.times, &kept);
    renumber(&mut columns.user_ids, &mut columns.users)?;
    renumber(&mut columns.item_ids, &mut columns.items)?;
    Ok(kept.len() - columns.users.len())
}

/// Adds the entry across the diagonal from each, times `sign`, and counts them.
pub(super) fn mirror(columns: &mut Columns, sign: f32) -> Result<usize, Error> {
    let count = columns.users.len().min(columns.items.len());
    for at in 0..count {
        let user = columns.user_ids.name(columns.users[at]).to_owned();
        let item = columns.item_ids.name(columns.items[at]).to_owned();
        if user != item {
            columns.users.push(columns.user_ids.intern(&item)?);
            columns.items.push(columns.item_ids.intern(&user)?);
            columns.values.extend(columns.values.get(at).map(|value| sign * value));
            columns.times.extend(columns.times.get(at).copied());
        }
    }
    Ok(columns.users.len() - count)
}

/// Warns of columns that may be swapped, and of zeros that may mean "unrated".
pub(super) fn doubts(log: &Ratings, options: &RatingsOptions, has_header: bool) -> Vec<Message> {
    const FEWEST: usize = 200;
    let mut doubts = Vec::new();
    if log.len() < FEWEST {
        return doubts;
    }
    let (users, items) = (log.users().len(), log.items().len());
    let is_by_position = !has_header && !options.wide && options.user_column.is_none() && options.item_column.is_none();
    if is_by_position && users > 1 && 3 * users < items {
        let cause =
            format!("without a header the first column is the users, which gives {users} users of {items} items");
        let swapped = message![Setting::UserColumn.to(2), " ", Setting::ItemColumn.to(1)];
        doubts.push(message![cause, "; if the columns are swapped, say ", swapped]);
    }
    let values = log.by_user().values();
    let count = |test: fn(f32) -> bool| values.iter().filter(|&&value| test(value)).count();
    let zeros = if options.read.missing_values.is_empty() { count(|value| value == 0.0) } else { 0 };
    // Among real answers, 0 is about as common as 1.
    if 5 * zeros > values.len() && zeros > 3 * count(|it| it != 0.0 && it <= 1.0) && count(|it| it > 2.0) > 0 {
        let cause = format!("{zeros} of the {} ratings are 0; if 0 means unrated, say ", values.len());
        doubts.push(message![cause, Setting::MissingValue.to(0)]);
    }
    doubts
}
