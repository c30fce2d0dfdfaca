//! Ratings, pairs and lists of ids.

mod amend;
mod header;
mod names;
mod places;
mod plan;
mod planner;
mod records;
mod time;
mod wide;

use absentia_ratings::{Columns, Ids, Ratings};

use crate::message::message;
use crate::text::Input;
use crate::{Detected, Error, ReadOptions, Setting, Source};
use planner::Wanted;
pub use time::read_time;

/// How to read ratings, pairs or ids. Whatever is left out is worked out from the file.
///
/// A column is given by its name, in any letter case, or by its position from 1.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RatingsOptions {
    /// How the file is spelled.
    pub read: ReadOptions,
    /// The column of users.
    pub user_column: Option<String>,
    /// The column of items.
    pub item_column: Option<String>,
    /// The column of ratings, or `none` to read each row as a click.
    pub rating_column: Option<String>,
    /// The column of times, or `none` to ignore them.
    pub time_column: Option<String>,
    /// How dates are written, in the notation of `strftime`, such as `%d/%m/%Y`.
    pub time_format: Option<String>,
    /// The ratings are a table with a row for each user and a column for each item. Pairs and ids ignore this.
    pub wide: bool,
    /// The rows are clicks, and any values are counts of them. A file without a column of ratings is clicks anyway.
    pub implicit: bool,
    /// `NULL`, `NA` and `\N` are ids like any other. By default a row with such a user or item is passed over.
    pub keep_null_ids: bool,
}

absentia_numeric::setters!(RatingsOptions {
    read: ReadOptions,
    user_column: Option<String>,
    item_column: Option<String>,
    rating_column: Option<String>,
    time_column: Option<String>,
    time_format: Option<String>,
    wide: bool,
    implicit: bool,
    keep_null_ids: bool,
});

/// Ratings, and how they were read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RatingsFile<R = Ratings> {
    /// The ratings.
    pub ratings: R,
    /// How the file was read.
    pub detected: Detected,
}

/// Pairs of a user and an item, in the order of their file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pairs {
    /// The distinct users.
    pub user_ids: Ids,
    /// The distinct items.
    pub item_ids: Ids,
    /// Each pair's user, as an index into `user_ids`.
    pub users: Vec<u32>,
    /// Each pair's item, as an index into `item_ids`.
    pub items: Vec<u32>,
    /// How the file was read.
    pub detected: Detected,
}

impl Pairs {
    fn new(columns: Columns, detected: Detected) -> Self {
        let Columns { user_ids, item_ids, users, items, .. } = columns;
        Self { user_ids, item_ids, users, items, detected }
    }

    /// The ids of each pair, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> + Clone {
        let pairs = self.users.iter().zip(&self.items);
        pairs.map(|(&user, &item)| (self.user_ids.name(user), self.item_ids.name(item)))
    }
}

/// Another system's predictions, in the order of their file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predictions {
    /// The users and the items.
    pub pairs: Pairs,
    /// The prediction for each pair.
    pub values: Vec<f64>,
}

/// The items that may be recommended.
#[derive(Clone, Debug)]
pub enum Candidates {
    /// The same for everyone.
    Items(Box<Ids>),
    /// Each user's own.
    Pairs(Box<Pairs>),
}

/// Reads a log, a survey or test ratings. A repeated pair keeps its latest rating, and repeated clicks add up.
pub fn read_ratings(source: impl Into<Source>, options: &RatingsOptions) -> Result<RatingsFile, Error> {
    let RatingsFile { ratings, detected } = read_history(source, options)?;
    let ratings = ratings.ok_or_else(|| Error::data(&detected.name, "there are no ratings in the file"))?;
    Ok(RatingsFile { ratings, detected })
}

/// Like [`read_ratings`], but a file without ratings gives `None`.
pub fn read_history(
    source: impl Into<Source>,
    options: &RatingsOptions,
) -> Result<RatingsFile<Option<Ratings>>, Error> {
    let input = Input::open(source.into(), &options.read)?;
    let records = if options.wide && !input.text.trim_ascii().is_empty() {
        wide::read(input, options)?
    } else {
        records::read(input, options, Wanted::Ratings, None)?
    };
    let (mut columns, mut detected) = (records.columns, records.detected);
    let refusal = |cause: absentia_ratings::Error| Error::data(&detected.name, cause.to_string());
    let nulls = amend::drop_null_ids(&mut columns, options.keep_null_ids).map_err(refusal)?;
    let is_clicks = options.implicit || !records.has_values;
    let build = if is_clicks { Columns::build_clicks } else { Columns::build };
    let ratings = (!columns.users.is_empty()).then(|| build(columns)).transpose().map_err(refusal)?;
    detected.note(nulls, "row", message!["with a null id passed over (", Setting::KeepNullIds, " keeps them)"]);
    if let Some(ratings) = &ratings {
        detected.notes.extend((!records.has_values).then(|| "no ratings, so each row is a click".into()));
        detected.warnings.extend(amend::doubts(ratings, options, detected.header));
    }
    match records.doubt_about_times {
        Some(doubt) if !is_clicks && ratings.as_ref().is_some_and(|ratings| ratings.repeats() > 0) => {
            Err(Error::data(&detected.name, message!["some pairs are rated twice, and ", doubt]))
        }
        _ => Ok(RatingsFile { ratings, detected }),
    }
}

/// The positions of the user, the item, the rating and the time among the `names` of some columns, going by their
/// usual names in any letter case.
pub fn usual_columns(names: &[String]) -> [Option<usize>; 4] {
    names::Role::ALL.map(|role| role.find(names))
}

fn read_ids(source: Source, options: &RatingsOptions, wanted: Wanted, known: Option<&Ratings>) -> Result<Pairs, Error> {
    let records = records::read(Input::open(source, &options.read)?, options, wanted, known)?;
    Ok(Pairs::new(records.columns, records.detected))
}

/// Reads pairs of a user and an item. Other columns are ignored, and there may be no pairs.
///
/// `known` is the log whose ids the file is expected to use. It only helps to tell the file's layout.
pub fn read_pairs(
    source: impl Into<Source>,
    options: &RatingsOptions,
    known: Option<&Ratings>,
) -> Result<Pairs, Error> {
    read_ids(source.into(), options, Wanted::Pairs, known)
}

/// Reads the distinct users of a list, or of the user column of a table, in order. `known` is as in [`read_pairs`].
pub fn read_users(source: impl Into<Source>, options: &RatingsOptions, known: Option<&Ratings>) -> Result<Ids, Error> {
    Ok(read_ids(source.into(), options, Wanted::Users, known)?.user_ids)
}

/// Like [`read_users`], for items.
pub fn read_items(source: impl Into<Source>, options: &RatingsOptions, known: Option<&Ratings>) -> Result<Ids, Error> {
    Ok(read_ids(source.into(), options, Wanted::Items, known)?.item_ids)
}

/// Reads a user, an item and a prediction from each row. `known` is as in [`read_pairs`].
pub fn read_predictions(
    source: impl Into<Source>,
    options: &RatingsOptions,
    known: Option<&Ratings>,
) -> Result<Predictions, Error> {
    let records = records::read(Input::open(source.into(), &options.read)?, options, Wanted::Predictions, known)?;
    let values = records.columns.values.iter().copied().map(f64::from).collect();
    Ok(Predictions { pairs: Pairs::new(records.columns, records.detected), values })
}

/// Reads a list of items, or pairs of a user and an item. `known` is as in [`read_pairs`].
pub fn read_candidates(
    source: impl Into<Source>,
    options: &RatingsOptions,
    known: Option<&Ratings>,
) -> Result<Candidates, Error> {
    let pairs = read_ids(source.into(), options, Wanted::Candidates, known)?;
    Ok(if pairs.users.is_empty() {
        Candidates::Items(Box::new(pairs.item_ids))
    } else {
        Candidates::Pairs(Box::new(pairs))
    })
}
