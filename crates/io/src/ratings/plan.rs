//! Works out, from the head of a file, where its records start and which column holds what.

use std::collections::HashSet;

use absentia_ratings::{Ids, Ratings};

use super::RatingsOptions;
use super::names::{Role, is_column_name};
use super::time::looks_like_time;
use crate::Separator;
use crate::error::{Fault, counted, listed};
use crate::text::{
    Cell, Decoder, Head, Input, Numbers, Row, Splitter, Votes, Width, find_column, looks_numeric,
};

/// What the caller wants from the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    Ratings,
    Pairs,
    Users,
    /// Items, with their users if the file has them.
    Candidates,
}

impl Wanted {
    /// The roles that the file must have.
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Ratings => &Role::ALL[..3],
            Self::Pairs => &Role::ALL[..2],
            Self::Users => &Role::ALL[..1],
            Self::Candidates => &Role::ALL[1..2],
        }
    }
}

/// The column of each [`Role`].
type Places = [Option<usize>; 4];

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
    pub notes: Vec<String>,
}

pub(super) struct Planner<'a> {
    pub head: Head<'a>,
    pub options: &'a RatingsOptions,
    pub wanted: Wanted,
    pub decoder: Decoder,
    pub numbers: Numbers,
    known: Option<&'a Ratings>,
}

/// The start of the table.
struct Sample<'a> {
    top: &'a Row<'a>,
    /// Empty if there is no header.
    names: Vec<String>,
    width: usize,
    records: &'a [Row<'a>],
}

impl Sample<'_> {
    /// Whether most of the cells in `column` that hold anything pass `test`.
    fn mostly(&self, column: usize, test: impl Fn(&[u8]) -> bool) -> bool {
        let cells = self
            .records
            .iter()
            .take(30)
            .map(|row| row.cell(column))
            .filter(|cell| !cell.is_empty());
        2 * cells.clone().filter(|cell| test(cell)).count() > cells.count()
    }

    fn refusal(&self, cause: &str) -> Fault {
        let columns = match &self.names[..] {
            [] => format!(
                "the file has {} and no header",
                counted(self.width, "column")
            ),
            names => format!("the columns are {}", listed(names)),
        };
        Fault::at(self.top.start, format!("{cause}; {columns}"))
    }
}

pub(super) fn plan(
    input: &Input,
    options: &RatingsOptions,
    wanted: Wanted,
    known: Option<&Ratings>,
) -> Result<Plan, Fault> {
    let split = |separator| Head::new(&input.text, 0, input.complete, separator);
    let (decoder, numbers) = (
        input.storage.decoder([&input.text[..]]),
        Numbers::new(&options.read),
    );
    let mut planner = Planner {
        head: split(input.separator)?,
        options,
        wanted,
        known,
        decoder,
        numbers,
    };
    // The ids of a plain list may hold spaces and commas, which the known ids reveal.
    if wanted.roles().len() == 1
        && input.separator.is_none()
        && planner.head.width > 1
        && let Ok(lines) = split(Some(Separator::Tab))
    {
        let spaced = planner.head.splitter.separator == Separator::Space;
        let hits = |head: &Head| {
            head.rows
                .iter()
                .filter(|row| row.cells.iter().any(|cell| planner.is_known_id(cell)))
                .count()
        };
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
    fn is_known(&self, ids: fn(&Ratings) -> &Ids, cell: &[u8]) -> bool {
        self.known.is_some_and(|log| {
            self.decoder
                .decode(cell)
                .is_ok_and(|id| ids(log).index(&id).is_some())
        })
    }

    pub fn is_known_id(&self, cell: &[u8]) -> bool {
        self.is_known(Ratings::users, cell) || self.is_known(Ratings::items, cell)
    }

    pub fn option(&self, role: Role) -> Option<&str> {
        let options = self.options;
        [
            &options.user_column,
            &options.item_column,
            &options.rating_column,
            &options.time_column,
        ][role as usize]
            .as_deref()
    }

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
        };
        let Some(top) = self.top() else {
            let unfit = head.rows.iter().find(|row| !row.is_comment());
            return unfit.map_or(Ok(plan), |row| Err(self.too_few_columns(row)));
        };
        let sample = self.sample(top.row, top.is_header)?;
        plan.places = self.places(&sample, &mut plan.notes)?;
        if let Some(rating) = plan.places[Role::Rating as usize] {
            let mut votes = Votes::default();
            sample
                .records
                .iter()
                .for_each(|row| votes.add(row.cell(rating)));
            plan.numbers.settle(&votes, head.splitter.separator);
        }
        plan.start = sample.records.first().map_or(plan.start, |row| row.start);
        (plan.width, plan.header, plan.skipped) = (Width(sample.width), top.is_header, top.row);
        Ok(plan)
    }

    fn sample(&self, first: usize, header: bool) -> Result<Sample<'_>, Fault> {
        let (top, mut records) = (
            &self.head.rows[first],
            &self.head.rows[first + usize::from(header)..],
        );
        if !header {
            let used = records
                .iter()
                .filter(|row| row.cells.len() == self.head.width)
                .map(Row::used)
                .max();
            let needed = self.wanted.roles().len().min(self.head.width);
            return Ok(Sample {
                top,
                names: Vec::new(),
                width: used.unwrap_or(0).max(needed),
                records,
            });
        }
        // A row of units has neither an id nor a digit.
        if let [units, rest @ ..] = records
            && units.cell(0).is_empty()
            && !units
                .cells
                .iter()
                .any(|cell| cell.iter().any(u8::is_ascii_digit))
        {
            records = rest;
        }
        let mut names = top.names(records, self.decoder)?;
        // R's row names never repeat. Any other extra field, such as the 5 of an unquoted `3,5`, is a fault.
        let row_names = HashSet::<_>::from_iter(records.iter().map(|row| row.cell(0)));
        let only_halves = records
            .iter()
            .all(|row| matches!(row.cell(top.cells.len()), b"" | b"0" | b"5"));
        let split_decimals = only_halves && self.head.splitter.separator == Separator::Comma;
        if top.is_one_short(records) && (row_names.len() < records.len() || split_decimals) {
            names.remove(0);
        }
        Ok(Sample {
            top,
            width: names.len(),
            names,
            records,
        })
    }

    /// The columns that options and usual names give.
    fn named_places(&self, sample: &Sample) -> Result<Places, Fault> {
        let (mut places, names) = ([None; 4], &sample.names);
        for role in Role::ALL {
            let Some(wanted) = self.option(role) else {
                continue;
            };
            places[role as usize] = find_column(names, sample.width, wanted);
            // One set of options serves all of a command's files, and a list of ids or a survey may well be plainer.
            let optional = self.wanted != Wanted::Ratings
                || (role == Role::Time && (wanted == "none" || sample.width <= 3));
            let is_plain = sample.width <= 3
                && (names.is_empty() || role.find(names).is_some())
                && wanted.parse::<usize>().is_err();
            if places[role as usize].is_none() && !optional && !is_plain {
                return Err(sample.refusal(&format!(
                    "no column is called {wanted:?} (--{}-column)",
                    role.word()
                )));
            }
        }
        for role in Role::ALL {
            if places[role as usize].is_none() {
                let free = names.iter().enumerate().map(|(column, name)| {
                    if places.contains(&Some(column)) {
                        ""
                    } else {
                        name
                    }
                });
                places[role as usize] = role.find(&Vec::from_iter(free));
            }
        }
        Ok(places)
    }

    /// The named columns, with the others taken in order.
    fn places(&self, sample: &Sample, notes: &mut Vec<String>) -> Result<Places, Fault> {
        let named = self.named_places(sample)?;
        // An unnamed first column holds the row numbers of R or pandas, unless it is needed.
        let unnamed = sample
            .names
            .first()
            .is_some_and(|name| name.is_empty() || name == "Unnamed: 0");
        let first = usize::from(unnamed && sample.width > self.wanted.roles().len());
        let free =
            Vec::from_iter((first..sample.width).filter(|&column| !named.contains(&Some(column))));
        let mut spare = free.iter().copied();
        let has_users = self.wanted != Wanted::Candidates
            || self.candidates_have_users(sample, &free, named[1].is_some());
        let user = named[0].or_else(|| has_users.then(|| spare.next()).flatten());
        let item = (self.wanted != Wanted::Users)
            .then(|| named[1].or_else(|| spare.next()))
            .flatten();
        let mut places = [user, item, None, None];
        if let Some(role) = self
            .wanted
            .roles()
            .iter()
            .take(2)
            .find(|&&role| places[role as usize].is_none())
        {
            return Err(sample.refusal(&format!(
                "there is no {0} column (--{0}-column names one)",
                role.word()
            )));
        }
        if self.wanted != Wanted::Ratings {
            return Ok(places);
        }

        let (times, others): (Vec<_>, Vec<_>) =
            spare.partition(|&column| sample.mostly(column, looks_like_time));
        let guessed_ids = named[..2].contains(&None);
        if named[1..3] == [None, None]
            && item.is_some_and(|item| self.looks_wide(sample, item, &others))
        {
            return Err(sample.refusal("this looks like a table of users by items: read it with --wide, or name the columns with --user-column, --item-column and --rating-column"));
        }
        if guessed_ids && !sample.names.is_empty() && others.len() > usize::from(named[2].is_none())
        {
            return Err(sample.refusal("cannot tell which column is which: name them with --user-column, --item-column and --rating-column"));
        }
        // An unusual name beside two usual ones may well be a price or a count.
        let by_position = guessed_ids || sample.names.is_empty();
        let rating = named[2].or(others.first().copied().filter(|_| by_position));
        places[2] = Some(rating.ok_or_else(|| {
            sample.refusal("there is no rating column (--rating-column names one)")
        })?);
        let time = named[3].or(times.first().copied().filter(|_| by_position));
        places[3] = time.and_then(|column| self.usable_times(sample, column, notes));
        if !sample.names.is_empty() && (sample.width > 3 || guessed_ids) {
            let used = Role::ALL.iter().zip(places).filter_map(|(role, place)| {
                Some(format!(
                    "{} from {:?}",
                    role.word(),
                    sample.names.get(place?)?
                ))
            });
            notes.push(Vec::from_iter(used).join(", "));
        }
        Ok(places)
    }

    /// Whether the first of the `free` columns holds users, as opposed to items or something about them.
    fn candidates_have_users(
        &self,
        sample: &Sample,
        free: &[usize],
        items_are_named: bool,
    ) -> bool {
        let holds = |column, ids| sample.mostly(column, |cell| self.is_known(ids, cell));
        match (free, items_are_named) {
            (&[first, ..], true) => holds(first, Ratings::users) && !holds(first, Ratings::items),
            (&[first, second, ..], false) => {
                holds(second, Ratings::items) || !holds(first, Ratings::items)
            }
            _ => false,
        }
    }

    fn usable_times(
        &self,
        sample: &Sample,
        column: usize,
        notes: &mut Vec<String>,
    ) -> Option<usize> {
        let stated = self.option(Role::Time).is_some() || self.options.time_format.is_some();
        let unreadable =
            |cell: &[u8]| self.numbers.cell(cell) == Cell::Word && !looks_like_time(cell);
        if !stated && sample.mostly(column, unreadable) {
            notes.push("the times were not understood and are ignored (--time-format says how they are written)".into());
            return None;
        }
        (self.option(Role::Time) != Some("none")).then_some(column)
    }

    /// Whether the supposed `item` column and the `others` after it all look like ratings.
    fn looks_wide(&self, sample: &Sample, item: usize, others: &[usize]) -> bool {
        let cells = |column: usize| {
            sample
                .records
                .iter()
                .map(move |row| row.cell(column))
                .map(|cell| self.numbers.cell(cell))
        };
        let highest = |column| {
            cells(column)
                .map(|cell| {
                    if let Cell::Number(value) = cell {
                        value
                    } else {
                        0.0
                    }
                })
                .fold(0.0, f64::max)
        };
        let is_numeric = |column| {
            cells(column).all(|cell| cell != Cell::Word) || sample.mostly(column, looks_numeric)
        };
        let top = others
            .iter()
            .map(|&column| highest(column))
            .fold(5.0, f64::max);
        others.len() > 1
            && is_numeric(item)
            && others.iter().all(|&column| is_numeric(column))
            && (others.len() > 6 || (highest(item) <= top && top <= 100.0))
    }

    fn too_few_columns(&self, row: &Row) -> Fault {
        let needed = Vec::from_iter(self.wanted.roles().iter().map(|role| role.word())).join(", ");
        let (found, separator) = (
            counted(row.used(), "column"),
            self.head.splitter.separator.name(),
        );
        Fault::at(
            row.start,
            format!(
                "expected the columns {needed}, but found {found} (taking {separator} as the --separator)"
            ),
        )
    }
}
