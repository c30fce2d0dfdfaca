//! Works out which column holds the users, the items, the ratings and the times.

use absentia_ratings::Ratings;

use super::names::{COUNTS, PREDICTIONS, Role, find_named, is_column_name};
use super::planner::{Planner, Wanted};
use super::time::looks_like_time;
use crate::error::Fault;
use crate::message::message;
use crate::text::{Cell, Row, find_column, looks_numeric};
use crate::words::{counted, listed};
use crate::{Message, Setting};

/// The column of each [`Role`].
pub(super) type Places = [Option<usize>; 4];

/// The start of the table.
pub(super) struct Sample<'a> {
    pub top: &'a Row<'a>,
    /// Empty if there is no header.
    pub names: Vec<String>,
    pub width: usize,
    pub records: &'a [Row<'a>],
}

impl Sample<'_> {
    /// Whether most of the cells in `column` that hold anything pass `test`.
    fn mostly(&self, column: usize, test: impl Fn(&[u8]) -> bool) -> bool {
        let cells = self.records.iter().take(30).map(|row| row.cell(column)).filter(|cell| !cell.is_empty());
        2 * cells.clone().filter(|cell| test(cell)).count() > cells.count()
    }

    fn refusal(&self, cause: Message) -> Fault {
        let columns = match &self.names[..] {
            [] => format!("the file has {} and no header", counted(self.width, "column")),
            names => format!("the columns are {}", listed(names)),
        };
        Fault::at(self.top.start, message![cause, "; ", columns])
    }
}

fn lacking(role: Role) -> Message {
    message![format!("there is no {} column (", role.word()), role.setting(), " names one)"]
}

fn all_three() -> Message {
    message![Setting::UserColumn, ", ", Setting::ItemColumn, " and ", Setting::RatingColumn]
}

impl Planner<'_> {
    /// The columns that options and usual names give.
    fn named_places(&self, sample: &Sample) -> Result<Places, Fault> {
        let (mut places, names) = ([None; 4], &sample.names);
        for role in Role::ALL {
            let Some(wanted) = self.option(role) else {
                continue;
            };
            places[role as usize] = find_column(names, sample.width, wanted);
            // One set of options serves all of a command's files, and a list of ids or a survey may well be plainer.
            let optional =
                self.wanted != Wanted::Ratings || wanted == "none" || (role == Role::Time && sample.width <= 3);
            let is_plain = sample.width <= 3
                && (names.is_empty() || role.find(names).is_some())
                && wanted.parse::<usize>().is_err();
            if places[role as usize].is_none() && !optional && !is_plain {
                return Err(sample.refusal(message![format!("no column is called {wanted:?} ("), role.setting(), ")"]));
            }
        }
        let usual = match self.wanted {
            Wanted::Predictions => find_named(PREDICTIONS, names),
            _ => find_named(COUNTS, names).filter(|_| self.options.implicit),
        };
        places[Role::Rating as usize] = places[Role::Rating as usize].or(usual);
        for role in Role::ALL {
            if places[role as usize].is_none() {
                let free = names.iter().enumerate().map(
                    |(column, name)| {
                        if places.contains(&Some(column)) { "" } else { name }
                    },
                );
                places[role as usize] = role.find(&Vec::from_iter(free));
            }
        }
        Ok(places)
    }

    /// The named columns, with the others taken in order.
    pub fn places(&self, sample: &Sample, notes: &mut Vec<Message>) -> Result<Places, Fault> {
        let named = self.named_places(sample)?;
        // An unnamed first column holds the row numbers of R or pandas, unless it is needed.
        let unnamed = sample.names.first().is_some_and(|name| name.is_empty() || name == "Unnamed: 0");
        let first = usize::from(unnamed && sample.width > self.wanted.roles().len());
        let free = Vec::from_iter((first..sample.width).filter(|&column| !named.contains(&Some(column))));
        let mut spare = free.iter().copied();
        let has_users = !matches!(self.wanted, Wanted::Items | Wanted::Candidates)
            || self.candidates_have_users(sample, &free, named[1].is_some());
        let user = named[0].or_else(|| has_users.then(|| spare.next()).flatten());
        let item = (self.wanted != Wanted::Users).then(|| named[1].or_else(|| spare.next())).flatten();
        let mut places = [user, item, None, None];
        if let Some(role) = self.wanted.roles().iter().take(2).find(|&&role| places[role as usize].is_none()) {
            return Err(sample.refusal(lacking(*role)));
        }
        if !self.wanted.has_values() {
            return Ok(places);
        }

        let (times, others): (Vec<_>, Vec<_>) = spare.partition(|&column| sample.mostly(column, looks_like_time));
        let guessed_ids = named[..2].contains(&None);
        if named[1..3] == [None, None] && item.is_some_and(|item| self.looks_wide(sample, item, &others)) {
            let cause = "this looks like a table of users by items: read it with ";
            return Err(sample.refusal(message![cause, Setting::Wide, ", or name the columns with ", all_three()]));
        }
        if guessed_ids && !sample.names.is_empty() && others.len() > usize::from(named[2].is_none()) {
            return Err(sample.refusal(message!["cannot tell which column is which: name them with ", all_three()]));
        }
        // An unusual name beside two usual ones may well be a price or a count.
        let by_position = guessed_ids || sample.names.is_empty();
        let rating = named[2].or(others.first().copied().filter(|_| by_position));
        places[2] = rating.filter(|_| self.option(Role::Rating) != Some("none"));
        if rating.is_none() && self.option(Role::Rating) != Some("none") {
            self.expect_clicks(sample, &others)?;
        }
        let time = named[3].or(times.first().copied().filter(|_| by_position));
        places[3] = time.and_then(|column| self.usable_times(sample, column, notes));
        if !sample.names.is_empty() && (sample.width > 3 || guessed_ids) {
            let used = Role::ALL
                .iter()
                .zip(places)
                .filter_map(|(role, place)| Some(format!("{} from {:?}", role.word(), sample.names.get(place?)?)));
            notes.push(Vec::from_iter(used).join(", ").into());
        }
        let name = places[2].and_then(|column| sample.names.get(column..=column));
        if !self.options.implicit && name.is_some_and(|name| find_named(COUNTS, name).is_some()) {
            notes.push(message!["the counts are taken as ratings (", Setting::Implicit, " takes them as clicks)"]);
        }
        Ok(places)
    }

    /// A file without ratings is a log of clicks, unless one of its `other` columns might hold them.
    fn expect_clicks(&self, sample: &Sample, others: &[usize]) -> Result<(), Fault> {
        let is_id = |column: usize| sample.names.get(column).is_some_and(|name| is_column_name(name.as_bytes()));
        let has_numbers = others.iter().any(|&column| !is_id(column) && sample.mostly(column, looks_numeric));
        match self.wanted {
            Wanted::Predictions => {
                Err(sample.refusal(message!["there is no prediction column (", Setting::RatingColumn, " names one)"]))
            }
            _ if has_numbers && !self.options.implicit => Err(sample.refusal(message![
                lacking(Role::Rating),
                ", and ",
                Setting::Implicit,
                " reads the rows as clicks"
            ])),
            _ => Ok(()),
        }
    }

    /// Whether the first of the `free` columns holds users, as opposed to items or something about them.
    fn candidates_have_users(&self, sample: &Sample, free: &[usize], items_are_named: bool) -> bool {
        let holds = |column, ids| sample.mostly(column, |cell| self.is_known(ids, cell));
        match (free, items_are_named) {
            (&[first, ..], true) => holds(first, Ratings::users) && !holds(first, Ratings::items),
            (&[first, second, ..], false) => holds(second, Ratings::items) || !holds(first, Ratings::items),
            _ => false,
        }
    }

    fn usable_times(&self, sample: &Sample, column: usize, notes: &mut Vec<Message>) -> Option<usize> {
        let stated = self.option(Role::Time).is_some() || self.options.time_format.is_some();
        let unreadable = |cell: &[u8]| self.numbers.cell(cell) == Cell::Word && !looks_like_time(cell);
        if !stated && sample.mostly(column, unreadable) {
            let cause = "the times were not understood and are ignored (";
            notes.push(message![cause, Setting::TimeFormat, " says how they are written)"]);
            return None;
        }
        (self.option(Role::Time) != Some("none")).then_some(column)
    }

    /// Whether the supposed `item` column and the `others` after it all look like ratings.
    fn looks_wide(&self, sample: &Sample, item: usize, others: &[usize]) -> bool {
        let cells =
            |column: usize| sample.records.iter().map(move |row| row.cell(column)).map(|cell| self.numbers.cell(cell));
        let highest = |column| {
            cells(column).map(|cell| if let Cell::Number(value) = cell { value } else { 0.0 }).fold(0.0, f64::max)
        };
        let is_numeric = |column| cells(column).all(|cell| cell != Cell::Word) || sample.mostly(column, looks_numeric);
        let top = others.iter().map(|&column| highest(column)).fold(5.0, f64::max);
        others.len() > 1
            && is_numeric(item)
            && others.iter().all(|&column| is_numeric(column))
            && (others.len() > 6 || (highest(item) <= top && top <= 100.0))
    }
}
