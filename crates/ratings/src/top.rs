//! Top N, for every model.

use crate::{Id, Ids, Recommender, Scale, Setting, User};
use absentia_numeric::{parallel, select::largest};
use std::cell::RefCell;

/// Some of a model's items, from [`Recommender::items`]. It is looked up once, to serve any number of lists.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ItemSet(Vec<u32>);

impl ItemSet {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn contains(&self, item: u32) -> bool {
        self.0.binary_search(&item).is_ok()
    }

    /// Those of the first `count` indices, in case the set was made for another model.
    fn within(&self, count: usize) -> &[u32] {
        &self.0[..self.0.partition_point(|&item| (item as usize) < count)]
    }
}

/// What may be recommended to a user.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Shortlist<'a> {
    /// The most items to return.
    pub top: usize,
    /// What to rank by.
    pub setting: Setting,
    /// The only items allowed; `None` allows all.
    pub candidates: Option<&'a ItemSet>,
    /// Items to leave out.
    pub exclude: Option<&'a ItemSet>,
    /// Whether items that the user has rated are allowed.
    pub include_rated: bool,
}

absentia_numeric::setters!(Shortlist<'a> {
    top: usize,
    setting: Setting,
    candidates: Option<&'a ItemSet>,
    exclude: Option<&'a ItemSet>,
    include_rated: bool,
});

impl Default for Shortlist<'_> {
    fn default() -> Self {
        Self { top: 10, setting: Setting::Chosen, candidates: None, exclude: None, include_rated: false }
    }
}

/// One item of a list.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Ranked<'a> {
    /// Its id.
    pub item: &'a str,
    /// Its position among the [items](crate::Ratings::items) of the model's log.
    pub index: u32,
    /// What the list is sorted by.
    pub score: f32,
}

/// One user's recommendations.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct List<'a> {
    /// The items, best first.
    pub items: Vec<Ranked<'a>>,
    /// False when nothing is known of the user, so that anyone would get this list.
    pub personal: bool,
}

/// Scoring one item costs about as much as this many in a sweep over all of them.
const SWEEP_ADVANTAGE: usize = 32;
/// How many users share one sweep over the items.
const BATCH: usize = 8;

thread_local! {
    /// Kept between calls, so that a list allocates nothing of the catalogue's size.
    static SCORES: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

fn with_buffer<T>(len: usize, work: impl FnOnce(&mut [f32]) -> T) -> T {
    let mut buffer = SCORES.take();
    buffer.resize(len.max(buffer.len()), 0.0);
    let result = work(&mut buffer[..len]);
    SCORES.set(buffer);
    result
}

/// The `top` best of some (score, index) pairs, highest first. Equal scores keep the order of their indices.
fn named(items: &Ids, mut scored: Vec<(f32, u32)>, top: usize) -> Vec<Ranked<'_>> {
    if scored.len() > top {
        let scores: Vec<f32> = scored.iter().map(|&(score, _)| score).collect();
        let best = largest(&scores, top, f32::NEG_INFINITY);
        let least = best.iter().fold(f32::INFINITY, |least, &(score, _)| least.min(score));
        scored.retain(|&(score, _)| score >= least || best.len() < top);
    }
    scored.sort_unstable_by(|a, b| (b.0 + 0.0).total_cmp(&(a.0 + 0.0)).then(a.1.cmp(&b.1)));
    scored.into_iter().take(top).map(|(score, index)| Ranked { item: items.name(index), index, score }).collect()
}

impl Shortlist<'_> {
    /// Whether it is quicker to score the candidates one by one.
    fn has_few(&self, items: &Ids) -> bool {
        self.candidates.is_some_and(|candidates| candidates.len() * SWEEP_ADVANTAGE < items.len())
    }

    fn allows(&self, item: u32) -> bool {
        self.candidates.is_none_or(|set| set.contains(item)) && !self.exclude.is_some_and(|set| set.contains(item))
    }

    /// Sets the scores of the rated and the excluded items to minus infinity.
    fn bar(&self, rated: &[u32], scores: &mut [f32]) {
        let excluded = self.exclude.map_or(&[][..], |set| set.within(scores.len()));
        for &item in if self.include_rated { &[] } else { rated }.iter().chain(excluded) {
            scores[item as usize] = f32::NEG_INFINITY;
        }
    }

    /// The list, from the scores of all items.
    fn pick<'a>(&self, items: &'a Ids, rated: &[u32], scores: &mut [f32]) -> Vec<Ranked<'a>> {
        self.bar(rated, scores);
        let scored = match self.candidates {
            None => largest(scores, self.top, f32::NEG_INFINITY),
            Some(candidates) => {
                let scored = candidates.within(items.len()).iter().map(|&item| (scores[item as usize], item));
                scored.filter(|&(score, _)| score > f32::NEG_INFINITY).collect()
            }
        };
        named(items, scored, self.top)
    }
}

impl<'a> User<'a> {
    /// The `top` unrated items that this user is most likely to pick and rate highly.
    pub fn recommend(&self, top: usize) -> Vec<Ranked<'a>> {
        self.rank(&Shortlist::default().with_top(top))
    }

    /// The best of the shortlist, highest score first. Equal scores keep the order of the log.
    pub fn rank(&self, shortlist: &Shortlist<'_>) -> Vec<Ranked<'a>> {
        let items = self.model.log().items();
        match self.without_sweep(shortlist) {
            Some(scored) => named(items, scored, shortlist.top),
            None => with_buffer(items.len(), |scores| {
                self.state.score_all(shortlist.setting, scores);
                shortlist.pick(items, &self.rated, scores)
            }),
        }
    }

    /// Calls `read` with a score for every item of the log, in its order. An item that is rated or excluded has
    /// minus infinity, and so may one that is not among the shortlist's best.
    pub fn with_scores<T>(&self, shortlist: &Shortlist<'_>, read: impl FnOnce(&mut [f32]) -> T) -> T {
        with_buffer(self.model.log().items().len(), |scores| {
            if let Some(scored) = self.without_sweep(shortlist) {
                scores.fill(f32::NEG_INFINITY);
                scored.into_iter().for_each(|(score, item)| scores[item as usize] = score);
            } else {
                self.state.score_all(shortlist.setting, scores);
                shortlist.bar(&self.rated, scores);
            }
            read(scores)
        })
    }

    /// Allowed items that include the best, if they can be found without scoring every item.
    fn without_sweep(&self, shortlist: &Shortlist<'_>) -> Option<Vec<(f32, u32)>> {
        let (&Shortlist { top, setting, candidates, exclude, include_rated }, items) =
            (shortlist, self.model.log().items());
        let score = |items: &[u32]| {
            let mut scores = vec![0.0; items.len()];
            if !self.state.score_items(setting, items, &mut scores) {
                let probabilities = &mut [0.0; Scale::MAX_LEVELS][..self.model.log().scale().levels().len()];
                let predict = |&item: &u32| self.state.predict(Some(item), setting, probabilities).score as f32;
                scores = items.iter().map(predict).collect();
            }
            scores.into_iter().zip(items.iter().copied()).collect::<Vec<_>>()
        };
        let among_best = |wanted: usize| {
            let mut scored = self.state.contenders(setting, wanted)?;
            scored.retain(|&(_, item)| shortlist.allows(item));
            let enough = scored.len() >= top;
            if enough && include_rated {
                scored.extend(score(&self.rated).into_iter().filter(|&(_, item)| shortlist.allows(item)));
            }
            enough.then_some(scored)
        };
        let Some(candidates) = candidates else {
            return among_best(top).or_else(|| among_best(top.saturating_add(exclude?.len())));
        };
        among_best(0).or_else(|| {
            let is_open =
                |&item: &u32| shortlist.allows(item) && (include_rated || self.rated.binary_search(&item).is_err());
            let is_quicker = shortlist.has_few(items) || !self.model.sweeps(setting);
            is_quicker
                .then(|| score(&candidates.within(items.len()).iter().copied().filter(is_open).collect::<Vec<_>>()))
        })
    }

    /// For each item of a list, the item of this user's that most supports it, if any does. `None` if the
    /// model [has no similar items](crate::RatingModel::similar_items).
    pub fn explain(&self, list: &[Ranked<'_>]) -> Option<Vec<Option<&'a str>>> {
        let items = self.model.log().items();
        let listed: Vec<u32> = list.iter().map(|ranked| items.index(ranked.item).unwrap_or(u32::MAX)).collect();
        Some(self.state.reasons(&listed)?.into_iter().map(|reason| reason.map(|item| items.name(item))).collect())
    }
}

impl<'a> Recommender<'a> {
    /// The items with these ids, for a [`Shortlist`]. Those that the model lacks are passed over.
    pub fn items<I: Id>(&self, ids: impl IntoIterator<Item = I>) -> ItemSet {
        let items = self.model().log().items();
        let mut indices: Vec<u32> = ids.into_iter().filter_map(|id| items.index(&id.text())).collect();
        indices.sort_unstable();
        indices.dedup();
        ItemSet(indices)
    }

    /// Up to `top` items that are most like this one, best first; none for an item that the model lacks. `None`
    /// if the model [has no similar items](crate::RatingModel::similar_items).
    pub fn similar(&self, item: impl Id, top: usize) -> Option<Vec<Ranked<'a>>> {
        let items = self.model().log().items();
        Some(named(items, self.model().similar_items(items.index(&item.text()))?, top))
    }

    /// [`User::rank`] for many users, in parallel and in order. To bound memory, call it for a few
    /// thousand users at a time.
    pub fn rank_many(&self, requests: &[(&str, Shortlist<'_>)]) -> Vec<List<'a>> {
        parallel::map(requests.chunks(BATCH), |batch| self.rank_batch(batch)).into_iter().flatten().collect()
    }

    fn rank_batch(&self, batch: &[(&str, Shortlist<'_>)]) -> Vec<List<'a>> {
        let (model, setting) = (self.model(), batch[0].1.setting);
        let (log, items) = (model.log(), model.log().items());
        // Only users who stand as they were fitted can share a sweep.
        let sweeps = |(id, shortlist): &(&str, Shortlist<'_>)| {
            let plain = model.sweeps(setting) && shortlist.setting == setting && !shortlist.has_few(items);
            plain.then(|| log.users().index(id))?.filter(|_| !self.is_updated(id))
        };
        let swept: Vec<Option<u32>> = batch.iter().map(sweeps).collect();
        let users: Vec<u32> = swept.iter().flatten().copied().collect();
        let shared: Vec<Option<List<'a>>> = with_buffer(users.len() * items.len(), |scores| {
            if !users.is_empty() {
                model.score_users(&users, setting, scores);
            }
            let mut rows = scores.chunks_exact_mut(items.len());
            let list = |(user, (_, shortlist)): (&Option<u32>, &(&str, Shortlist<'_>))| {
                let rated = log.by_user().row((*user)? as usize).indices;
                Some(List { items: shortlist.pick(items, rated, rows.next()?), personal: !rated.is_empty() })
            };
            swept.iter().zip(batch).map(list).collect()
        });
        let alone = |(id, shortlist): &(&str, Shortlist<'_>)| {
            let user = self.user(id);
            List { items: user.rank(shortlist), personal: user.is_known() }
        };
        shared.into_iter().zip(batch).map(|(list, request)| list.unwrap_or_else(|| alone(request))).collect()
    }
}
