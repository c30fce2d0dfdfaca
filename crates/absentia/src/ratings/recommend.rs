//! Top N for many users, in bounded memory.

use super::{Ids, ItemSet, List, Pairs, Recommender, Setting, Shortlist};
use crate::words::{count, some_of};
use crate::{Control, Error};
use absentia_io::{Output, TableWriter};
use absentia_numeric::parallel;

/// About this many recommended items are held at a time.
const HELD: usize = 1 << 18;

/// The items that may be recommended.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub enum Candidates<'a> {
    /// Any item of the model.
    #[default]
    All,
    /// These, for everyone.
    Items(&'a Ids),
    /// Each user's own. A user without any gets no list.
    Pairs(Pairs<'a>),
}

impl<'a> From<&'a absentia_io::Candidates> for Candidates<'a> {
    fn from(candidates: &'a absentia_io::Candidates) -> Self {
        match candidates {
            absentia_io::Candidates::Items(items) => Self::Items(items),
            absentia_io::Candidates::Pairs(pairs) => Self::Pairs((&**pairs).into()),
        }
    }
}

/// Whom to recommend to, and what.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct RecommendOptions<'a> {
    /// The most items on a list.
    pub top: usize,
    /// What to rank by.
    pub setting: Setting,
    /// The users; by default those of per-user candidates, or else all of the log and the history.
    pub users: Option<&'a Ids>,
    /// The items that may be recommended.
    pub candidates: Candidates<'a>,
    /// Pairs never to recommend.
    pub exclude: Option<Pairs<'a>>,
    /// Items to recommend to nobody.
    pub exclude_items: Option<&'a Ids>,
    /// Whether items that a user has rated may be recommended to them.
    pub include_rated: bool,
    /// Whether each recommendation comes with the user's own item that most supports it.
    pub explain: bool,
}

absentia_numeric::setters!(RecommendOptions<'a> {
    top: usize,
    setting: Setting,
    users: Option<&'a Ids>,
    candidates: Candidates<'a>,
    exclude: Option<Pairs<'a>>,
    exclude_items: Option<&'a Ids>,
    include_rated: bool,
    explain: bool,
});

impl Default for RecommendOptions<'_> {
    fn default() -> Self {
        let Shortlist { top, setting, include_rated, .. } = Shortlist::default();
        Self {
            top,
            setting,
            users: None,
            candidates: Candidates::All,
            exclude: None,
            exclude_items: None,
            include_rated,
            explain: false,
        }
    }
}

/// Each user's own items, and those of anyone else.
struct ByUser<'a> {
    users: Option<&'a Ids>,
    sets: Vec<ItemSet>,
    others: ItemSet,
}

impl<'a> ByUser<'a> {
    /// Everyone has the `shared` items, besides those of their `pairs`.
    fn new(recommender: &Recommender<'_>, pairs: Option<Pairs<'a>>, shared: Option<&Ids>) -> Result<Self, Error> {
        let shared = || shared.into_iter().flat_map(Ids::iter);
        let mut sets = Vec::new();
        if let Some(pairs) = pairs {
            pairs.check()?;
            let mut lists = vec![Vec::new(); pairs.user_ids.len()];
            pairs.users.iter().zip(pairs.items).for_each(|(&user, &item)| lists[user as usize].push(item));
            let set =
                |list: Vec<u32>| recommender.items(list.iter().map(|&item| pairs.item_ids.name(item)).chain(shared()));
            sets.extend(lists.into_iter().map(set));
        }
        Ok(Self { users: pairs.map(|pairs| pairs.user_ids), sets, others: recommender.items(shared()) })
    }

    fn of(&self, user: &str) -> &ItemSet {
        self.users.and_then(|users| users.index(user)).map_or(&self.others, |user| &self.sets[user as usize])
    }
}

/// Lists that are worked out as they are asked for.
pub struct Recommendations<'a> {
    recommender: &'a Recommender<'a>,
    options: RecommendOptions<'a>,
    users: Vec<&'a str>,
    /// The ids of all candidates, and who has which.
    candidates: Option<(&'a Ids, ByUser<'a>)>,
    excluded: ByUser<'a>,
}

impl<'a> Recommendations<'a> {
    /// Matches the options' ids to the model. Any of them may be unknown.
    pub fn new(recommender: &'a Recommender<'a>, options: RecommendOptions<'a>) -> Result<Self, Error> {
        super::checks::check_top(options.top)?;
        if options.explain && recommender.user("").explain(&[]).is_none() {
            return Err(Error::Usage("this method cannot explain its lists; the default method can".into()));
        }
        let candidates = match options.candidates {
            Candidates::All => None,
            Candidates::Items(ids) => Some((ids, ByUser::new(recommender, None, Some(ids))?)),
            Candidates::Pairs(pairs) => Some((pairs.item_ids, ByUser::new(recommender, Some(pairs), None)?)),
        };
        let users = options.users.or(candidates.as_ref().and_then(|(_, own)| own.users));
        Ok(Self {
            recommender,
            options,
            users: users.map_or_else(|| recommender.users().collect(), |ids| ids.iter().collect()),
            candidates,
            excluded: ByUser::new(recommender, options.exclude, options.exclude_items)?,
        })
    }

    fn candidate_ids(&self) -> impl Iterator<Item = &'a str> {
        self.candidates.iter().flat_map(|(ids, _)| ids.iter())
    }

    /// Fails if the model knows none of the candidates, so that every list is empty. In a whole file, that is a
    /// mistake.
    pub fn require_known(&self) -> Result<(), Error> {
        let known = self.recommender.model().log().items().require_shared("item", self.candidate_ids());
        known.map_err(|error| Error::from(error).about("the candidates"))
    }

    /// For each item of each user's list, their own item that most supports it. Empty unless the options ask for it.
    pub fn reasons(&self, users: &[&str], lists: &[List<'_>]) -> Vec<Vec<Option<&'a str>>> {
        let explain =
            |(user, list): (&&str, &List<'_>)| self.recommender.user(user).explain(&list.items).unwrap_or_default();
        if self.options.explain { parallel::map(users.iter().zip(lists), explain) } else { Vec::new() }
    }

    /// The users, in the order of their lists.
    pub fn users(&self) -> &[&'a str] {
        &self.users
    }

    /// Calls `take` with one batch of users and their lists after another.
    pub fn for_each_batch(
        &self,
        control: &Control,
        mut take: impl FnMut(&[&'a str], &[List<'a>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let RecommendOptions { top, setting, include_rated, .. } = self.options;
        let shortlist = Shortlist::default().with_top(top).with_setting(setting).with_include_rated(include_rated);
        let items = self.recommender.model().log().items().len();
        // Small enough to hold, and to be done within a moment, so that cancelling is prompt.
        let size = (HELD / top.min(items)).min(500_000_000 / items).max(64);
        for (number, users) in self.users.chunks(size).enumerate() {
            control.step("ranking", number * size, self.users.len())?;
            let request = |&user: &&'a str| {
                let candidates = self.candidates.as_ref().map(|(_, own)| own.of(user));
                (user, shortlist.with_candidates(candidates).with_exclude(self.excluded.of(user)))
            };
            take(users, &self.recommender.rank_many(&users.iter().map(request).collect::<Vec<_>>()))?;
        }
        Ok(())
    }

    fn strangers(&self) -> impl Iterator<Item = &&'a str> + Clone {
        self.users.iter().filter(|user| !self.recommender.knows(user))
    }

    /// Writes the table `user rank item score`, and `because` if it is to be explained. If the model knows nothing of some user, a last column
    /// `personal` says `false` on that user's rows.
    pub fn write(&self, output: &mut Output, control: &Control) -> Result<(), Error> {
        let marked = self.strangers().next().is_some();
        let mut table = TableWriter::new(
            output,
            ["user", "rank", "item", "score"]
                .into_iter()
                .chain(self.options.explain.then_some("because"))
                .chain(marked.then_some("personal")),
        )?;
        self.for_each_batch(control, |users, lists| {
            let reasons = self.reasons(users, lists);
            Ok(table.blocks(users.len(), users.len().div_ceil(16), |block, rows| {
                for at in block {
                    let (user, list) = (users[at], &lists[at]);
                    for (rank, ranked) in list.items.iter().enumerate() {
                        let row = rows.text(user).integer(rank + 1).text(ranked.item).single(ranked.score);
                        if let Some(reasons) = reasons.get(at) {
                            row.text(reasons[rank].unwrap_or_default());
                        }
                        if marked {
                            row.text(if list.personal { "true" } else { "false" });
                        }
                        row.end_row();
                    }
                }
            })?)
        })
    }

    /// Who gets a list, and which ids the model does not know.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = vec![format!("Top {} for {}.", self.options.top, count(self.users.len(), "user"))];
        let (strangers, names) = (self.strangers().count(), self.strangers().map(|user| user.to_string()));
        lines.extend((strangers > 0).then(|| {
            format!("The list is not personal for {} ({}).", count(strangers, "unknown user"), some_of(names))
        }));
        let items = self.recommender.model().log().items();
        let unknown = self.candidate_ids().filter(|item| items.index(item).is_none()).count();
        lines.extend(
            (unknown > 0).then(|| format!("Left out {} that the model has not seen.", count(unknown, "candidate"))),
        );
        let has_pairs = self.excluded.users.is_some_and(|users| !users.is_empty());
        if has_pairs && self.users.iter().all(|user| self.excluded.of(user).is_empty()) {
            lines
                .push("Nothing was excluded: no pair to exclude has one of these users and an item of the log.".into());
        }
        lines
    }
}
