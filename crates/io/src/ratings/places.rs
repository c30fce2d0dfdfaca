//! Works out which column holds the users, the items, the ratings and the times.

use absentia_ratings::Ratings;

use super::names::Role;
use super::plan::{Planner, Wanted};
use super::time::looks_like_time;
use crate::error::{Fault, counted, listed};
use crate::text::{Cell, Row, find_column, looks_numeric};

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

    fn refusal(&self, cause: &str) -> Fault {
        let columns = match &self.names[..] {
            [] => format!("the file has {} and no header", counted(self.width, "column")),
            names => format!("the columns are {}", listed(names)),
        };
        Fault::at(self.top.start, format!("{cause}; {columns}"))
    }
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
                self.wanted != Wanted::Ratings || (role == Role::Time && (wanted == "none" || sample.width <= 3));
            let is_plain = sample.width <= 3
                && (names.is_empty() || role.find(names).is_some())
                && wanted.parse::<usize>().is_err();
            if places[role as usize].is_none() && !optional && !is_plain {
                return Err(sample.refusal(&format!("no column is called {wanted:?} (--{}-column)", role.word())));
            }
        }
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
    pub fn places(&self, sample: &Sample, notes: &mut Vec<String>) -> Result<Places, Fault> {
        let named = self.named_places(sample)?;
        // An unnamed first column holds the row numbers of R or pandas, unless it is needed.
        let unnamed = sample.names.first().is_some_and(|name| name.is_empty() || name == "Unnamed: 0");
        let first = usize::from(unnamed && sample.width > self.wanted.roles().len());
        let free = Vec::from_iter((first..sample.width).filter(|&column| !named.contains(&Some(column))));
        let mut spare = free.iter().copied();
        let has_users =
            self.wanted != Wanted::Candidates || self.candidates_have_users(sample, &free, named[1].is_some());
        let user = named[0].or_else(|| has_users.then(|| spare.next()).flatten());
        let item = (self.wanted != Wanted::Users).then(|| named[1].or_else(|| spare.next())).flatten();
        let mut places = [user, item, None, None];
        if let Some(role) = self.wanted.roles().iter().take(2).find(|&&role| places[role as usize].is_none()) {
            return Err(sample.refusal(&format!("there is no {0} column (--{0}-column names one)", role.word())));
        }
        if self.wanted != Wanted::Ratings {
            return Ok(places);
        }

        let (times, others): (Vec<_>, Vec<_>) = spare.partition(|&column| sample.mostly(column, looks_like_time));
        let guessed_ids = named[..2].contains(&None);
        if named[1..3] == [None, None] && item.is_some_and(|item| self.looks_wide(sample, item, &others)) {
            return Err(sample.refusal("this looks like a table of users by items: read it with --wide, or name the columns with --user-column, --item-column and --rating-column"));
        }
        if guessed_ids && !sample.names.is_empty() && others.len() > usize::from(named[2].is_none()) {
            return Err(sample.refusal(
                "cannot tell which column is which: name them with --user-column, --item-column and --rating-column",
            ));
        }
        // An unusual name beside two usual ones may well be a price or a count.
        let by_position = guessed_ids || sample.names.is_empty();
        let rating = named[2].or(others.first().copied().filter(|_| by_position));
        places[2] =
            Some(rating.ok_or_else(|| sample.refusal("there is no rating column (--rating-column names one)"))?);
        let time = named[3].or(times.first().copied().filter(|_| by_position));
        places[3] = time.and_then(|column| self.usable_times(sample, column, notes));
        if !sample.names.is_empty() && (sample.width > 3 || guessed_ids) {
            let used = Role::ALL
                .iter()
                .zip(places)
                .filter_map(|(role, place)| Some(format!("{} from {:?}", role.word(), sample.names.get(place?)?)));
            notes.push(Vec::from_iter(used).join(", "));
        }
        Ok(places)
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

    fn usable_times(&self, sample: &Sample, column: usize, notes: &mut Vec<String>) -> Option<usize> {
        let stated = self.option(Role::Time).is_some() || self.options.time_format.is_some();
        let unreadable = |cell: &[u8]| self.numbers.cell(cell) == Cell::Word && !looks_like_time(cell);
        if !stated && sample.mostly(column, unreadable) {
            notes
                .push("the times were not understood and are ignored (--time-format says how they are written)".into());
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
