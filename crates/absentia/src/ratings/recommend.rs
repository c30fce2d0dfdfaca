//! Top N for many users, in bounded memory.

use super::{Ids, List, Pairs, Recommender, Setting, Shortlist};
use crate::words::{count, some_of};
use crate::{Control, Error};
use absentia_io::{Output, TableWriter};

/// About this many recommended items are held at a time.
const HELD: usize = 1 << 18;

/// The items that may be recommended.
#[derive(Debug, Clone, Copy, Default)]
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
    /// Whether items that a user has rated may be recommended to them.
    pub include_rated: bool,
}

absentia_numeric::setters!(RecommendOptions<'a> {
    top: usize,
    setting: Setting,
    users: Option<&'a Ids>,
    candidates: Candidates<'a>,
    exclude: Option<Pairs<'a>>,
    include_rated: bool,
});

impl Default for RecommendOptions<'_> {
    fn default() -> Self {
        let Shortlist { top, setting, include_rated, .. } = Shortlist::default();
        Self { top, setting, users: None, candidates: Candidates::All, exclude: None, include_rated }
    }
}

/// The model's indices of each user's items.
struct ByUser<'a>(&'a Ids, Vec<Vec<u32>>);

impl<'a> ByUser<'a> {
    fn new(pairs: Pairs<'a>, items: &Ids) -> Result<Self, Error> {
        pairs.check()?;
        let (located, mut lists) = (items.locate(pairs.item_ids), vec![Vec::new(); pairs.user_ids.len()]);
        pairs
            .users
            .iter()
            .zip(pairs.items)
            .for_each(|(&user, &item)| lists[user as usize].extend(located[item as usize]));
        Ok(Self(pairs.user_ids, lists))
    }

    fn of(&self, user: &str) -> &[u32] {
        self.0.index(user).map_or(&[], |user| &self.1[user as usize])
    }
}

/// Lists that are worked out as they are asked for.
pub struct Recommendations<'a> {
    recommender: &'a Recommender<'a>,
    options: RecommendOptions<'a>,
    users: Vec<&'a str>,
    shared_candidates: Option<Vec<u32>>,
    own_candidates: Option<ByUser<'a>>,
    excluded: Option<ByUser<'a>>,
    unknown_candidates: usize,
}

impl<'a> Recommendations<'a> {
    /// Matches the options' ids to the model.
    pub fn new(recommender: &'a Recommender<'a>, options: RecommendOptions<'a>) -> Result<Self, Error> {
        if options.top == 0 {
            return Err(Error::Usage("a list has at least 1 item".into()));
        }
        let items = recommender.model().log().items();
        let (named, pairs) = match options.candidates {
            Candidates::All => (None, None),
            Candidates::Items(ids) => (Some(ids), None),
            Candidates::Pairs(pairs) => (Some(pairs.item_ids), Some(pairs)),
        };
        items
            .require_shared("item", named.into_iter().flat_map(Ids::iter))
            .map_err(|error| Error::from(error).about("the candidates"))?;
        let located = named.map(|ids| items.locate(ids));
        let users = options.users.or(pairs.map(|pairs| pairs.user_ids));
        Ok(Self {
            recommender,
            options,
            users: users.map_or_else(|| recommender.users().collect(), |ids| ids.iter().collect()),
            unknown_candidates: located.iter().flatten().filter(|index| index.is_none()).count(),
            shared_candidates: located.map(|located| located.into_iter().flatten().collect()),
            own_candidates: pairs.map(|pairs| ByUser::new(pairs, items)).transpose()?,
            excluded: options.exclude.map(|pairs| ByUser::new(pairs, items)).transpose()?,
        })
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
        let items = self.recommender.model().log().items().len();
        // Small enough to hold, and to be done within a moment, so that cancelling is prompt.
        let size = (HELD / top.min(items)).min(500_000_000 / items).max(64);
        for (number, users) in self.users.chunks(size).enumerate() {
            control.step("ranking", number * size, self.users.len())?;
            let request = |&user: &&'a str| {
                let candidates =
                    self.own_candidates.as_ref().map(|own| own.of(user)).or(self.shared_candidates.as_deref());
                let exclude = self.excluded.as_ref().map_or(&[][..], |excluded| excluded.of(user));
                (user, Shortlist { top, setting, candidates, exclude, include_rated })
            };
            take(users, &self.recommender.rank_many(&users.iter().map(request).collect::<Vec<_>>()))?;
        }
        Ok(())
    }

    fn strangers(&self) -> impl Iterator<Item = &&'a str> + Clone {
        self.users.iter().filter(|user| !self.recommender.knows(user))
    }

    /// Writes the table `user rank item score`. If the model knows nothing of some user, a last column
    /// `personal` says `false` on that user's rows.
    pub fn write(&self, output: &mut Output, control: &Control) -> Result<(), Error> {
        let marked = self.strangers().next().is_some();
        let mut table = TableWriter::new(
            output,
            ["user", "rank", "item", "score"].into_iter().chain(marked.then_some("personal")),
        )?;
        self.for_each_batch(control, |users, lists| {
            Ok(table.blocks(users.len(), users.len().div_ceil(16), |block, rows| {
                for (user, list) in users[block.clone()].iter().zip(&lists[block]) {
                    for (rank, ranked) in list.items.iter().enumerate() {
                        let row = rows.text(user).integer(rank + 1).text(ranked.item).single(ranked.score);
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
        lines.extend(
            (self.unknown_candidates > 0).then(|| {
                format!("Left out {} that the model has not seen.", count(self.unknown_candidates, "candidate"))
            }),
        );
        let applies = |excluded: &ByUser<'_>| {
            excluded.0.is_empty() || self.users.iter().any(|user| !excluded.of(user).is_empty())
        };
        if self.excluded.as_ref().is_some_and(|excluded| !applies(excluded)) {
            lines
                .push("Nothing was excluded: no pair to exclude has one of these users and an item of the log.".into());
        }
        lines
    }
}
