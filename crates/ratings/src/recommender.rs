//! Any rating model, served by id.

use crate::{Error, Estimate, Id, Prediction, RatingModel, Ratings, Row, Scale, Setting, UpdatedHistory, UserState};
use std::borrow::Cow;

/// Which of a pair's ids the model knows anything about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Known {
    /// The user and the item.
    Both,
    /// Only the user.
    User,
    /// Only the item.
    Item,
    /// Neither.
    None,
}

impl Known {
    /// The case for a user and an item that are each known or not.
    pub fn of(user: bool, item: bool) -> Self {
        match (user, item) {
            (true, true) => Self::Both,
            (true, false) => Self::User,
            (false, true) => Self::Item,
            (false, false) => Self::None,
        }
    }

    /// `both`, `user`, `item` or `none`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Both => "both",
            Self::User => "user",
            Self::Item => "item",
            Self::None => "none",
        }
    }
}

/// A model together with ratings that have come in since it was fitted.
pub struct Recommender<'a> {
    model: &'a dyn RatingModel,
    /// The new ratings, and the model's index of each of their items.
    history: Option<(&'a Ratings, Vec<Option<u32>>)>,
}

impl<'a> Recommender<'a> {
    /// Serves `model` as it was fitted.
    pub fn new(model: &'a dyn RatingModel) -> Self {
        Self { model, history: None }
    }

    /// Serves `model` with `history` added to what it knows of each user, known or new. A rating in
    /// the history replaces the log's rating of the same pair, and counts as later than all of the log. For a
    /// model of clicks every entry is a click, and for a model of ratings a click is a high rating.
    pub fn with_history(model: &'a dyn RatingModel, history: &'a Ratings) -> Result<Self, Error> {
        let log = model.log();
        // A history may well hold only low ratings, so just its extremes are held to the scale.
        let extremes = [history.scale().min() as f32, history.scale().max() as f32];
        if !log.is_clicks() && !history.is_clicks() && log.scale().covering(&extremes, log.len()).is_err() {
            return Err(Error::OtherScale { expected: log.scale().to_string(), found: history.scale().to_string() });
        }
        Ok(Self { model, history: Some((history, log.items().locate(history.items()))) })
    }

    /// The model.
    pub fn model(&self) -> &'a dyn RatingModel {
        self.model
    }

    /// How many ratings of the history are of items that the model does not know, and so go unused.
    pub fn unknown_history_items(&self) -> usize {
        self.history.as_ref().map_or(0, |(history, items)| {
            history.by_user().indices().iter().filter(|&&item| items[item as usize].is_none()).count()
        })
    }

    /// The ids of the log's users, then of those that only the history has.
    pub fn users(&self) -> impl Iterator<Item = &'a str> {
        let logged = self.model.log().users();
        let added = self.history.iter().flat_map(|(history, _)| history.users().iter());
        logged.iter().chain(added.filter(|id| logged.index(id).is_none()))
    }

    /// Whether the log or the history has a rating by this user that the model can use.
    pub fn knows(&self, id: impl Id) -> bool {
        let (log, id) = (self.model.log(), &*id.text());
        let logged = log.users().index(id).is_some_and(|user| !log.by_user().row(user as usize).is_empty());
        logged || self.is_updated(id)
    }

    /// Whether the history has a rating by this user of an item that the model knows.
    pub(crate) fn is_updated(&self, id: &str) -> bool {
        self.history.as_ref().is_some_and(|(history, places)| {
            let row = history.users().index(id).map(|user| history.by_user().row(user as usize));
            row.unwrap_or_default().indices.iter().any(|&item| places[item as usize].is_some())
        })
    }

    /// The user with this id. One that neither the log nor the history has gets non-personal answers.
    pub fn user(&self, id: impl Id) -> User<'a> {
        let (model, log, id) = (self.model, self.model.log(), &*id.text());
        let index = log.users().index(id);
        if let Some((history, places)) = self.history.as_ref().filter(|_| self.is_updated(id))
            && let Some(row) = history.users().index(id)
        {
            return self.updated(UpdatedHistory::new(log, index, history.history(row), places, history.is_clicks()));
        }
        let rated = index.map(|user| log.by_user().row(user as usize)).unwrap_or_default();
        let state = index.map_or_else(|| model.infer_user(Row::default()), |user| model.known_user(user));
        User { model, state, rated: Cow::Borrowed(rated.indices) }
    }

    /// Someone who is known only by these (item, rating) pairs. Items that the model lacks are passed over. For
    /// a model of clicks, any number will do as the rating.
    pub fn newcomer<I: Id>(&self, ratings: impl IntoIterator<Item = (I, f64)>) -> Result<User<'a>, Error> {
        let (model, log) = (self.model, self.model.log());
        let history = match Ratings::from_triples(ratings.into_iter().map(|(item, value)| ("", item, value))) {
            Err(Error::Empty) => {
                return Ok(User { model, state: model.infer_user(Row::default()), rated: Cow::default() });
            }
            history => history?,
        };
        Recommender::with_history(model, &history)?;
        Ok(self.updated(UpdatedHistory::new(
            log,
            None,
            history.history(0),
            &log.items().locate(history.items()),
            false,
        )))
    }

    fn updated(&self, updated: UpdatedHistory) -> User<'a> {
        User {
            model: self.model,
            state: self.model.updated_user(updated.history()),
            rated: Cow::Owned(updated.indices),
        }
    }
}

/// One user of a [`Recommender`], ready for any number of questions.
pub struct User<'a> {
    pub(crate) model: &'a dyn RatingModel,
    pub(crate) state: Box<dyn UserState + 'a>,
    pub(crate) rated: Cow<'a, [u32]>,
}

impl User<'_> {
    /// Whether the answers rest on any rating of this user.
    pub fn is_known(&self) -> bool {
        !self.rated.is_empty()
    }

    /// The model's view of this user, for questions by item index.
    pub fn state(&self) -> &dyn UserState {
        &*self.state
    }

    /// The prediction for the item with this id. It is always the model's, even for a rated item.
    pub fn predict(&self, item: impl Id, setting: Setting) -> Prediction {
        let probabilities = &mut [0.0; Scale::MAX_LEVELS][..self.model.log().scale().levels().len()];
        self.state.predict(self.model.log().items().index(&item.text()), setting, probabilities)
    }

    /// The rating alone, which can be much quicker than [`predict`](Self::predict) with its score.
    pub fn estimate(&self, item: impl Id, setting: Setting) -> Option<Estimate> {
        let probabilities = &mut [0.0; Scale::MAX_LEVELS][..self.model.log().scale().levels().len()];
        self.state.estimate(self.model.log().items().index(&item.text()), setting, probabilities)
    }

    /// The probability of each level of the scale, if the model gives a distribution.
    pub fn probabilities(&self, item: impl Id, setting: Setting) -> Option<Vec<f64>> {
        let mut probabilities = vec![f64::NAN; self.model.log().scale().levels().len()];
        self.state.estimate(self.model.log().items().index(&item.text()), setting, &mut probabilities);
        (!probabilities[0].is_nan()).then_some(probabilities)
    }
}
