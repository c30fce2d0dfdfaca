//! Predictions for a list of pairs.

use super::model::level_names;
use super::{Ids, Known, Prediction, Ratings, Recommender, Setting};
use crate::words::count;
use crate::{Control, Error};
use absentia_io::{Output, TableWriter};
use absentia_numeric::parallel;
use absentia_ratings::UserState;

/// Pairs of a user and an item, as vocabularies and one index into each per pair.
#[derive(Debug, Clone, Copy)]
pub struct Pairs<'a> {
    /// The distinct users.
    pub user_ids: &'a Ids,
    /// The distinct items.
    pub item_ids: &'a Ids,
    /// Each pair's user.
    pub users: &'a [u32],
    /// Each pair's item.
    pub items: &'a [u32],
}

impl<'a> From<&'a absentia_io::Pairs> for Pairs<'a> {
    fn from(pairs: &'a absentia_io::Pairs) -> Self {
        Self { user_ids: &pairs.user_ids, item_ids: &pairs.item_ids, users: &pairs.users, items: &pairs.items }
    }
}

impl Pairs<'_> {
    pub(super) fn check(&self) -> Result<(), Error> {
        let inside = |codes: &[u32], ids: &Ids| codes.iter().all(|&code| (code as usize) < ids.len());
        let sound = self.users.len() == self.items.len()
            && inside(self.users, self.user_ids)
            && inside(self.items, self.item_ids);
        sound.then_some(()).ok_or_else(|| Error::Data("every pair needs one user and one item".into()))
    }
}

/// The answers for some [`Pairs`], in their order.
#[derive(Debug, Clone)]
pub struct Predictions<'a> {
    /// The prediction for each pair.
    pub predictions: Vec<Prediction>,
    /// Which of each pair's ids the model knows.
    pub known: Vec<Known>,
    /// One probability per level of the scale for each pair; empty unless asked for.
    pub probabilities: Vec<f64>,
    pairs: Pairs<'a>,
    log: &'a Ratings,
    width: usize,
}

/// Predicts `pairs`, with the whole distribution if `probabilities` is set. Any id may be unknown.
pub fn predict<'a>(
    recommender: &Recommender<'a>,
    pairs: Pairs<'a>,
    setting: Setting,
    probabilities: bool,
    control: &Control,
) -> Result<Predictions<'a>, Error> {
    answer(recommender, pairs, probabilities, control, &|user, item, chances| user.predict(item, setting, chances))
}

/// [`predict`] with NaN for every score. In the `chosen` setting, the default method is then many times quicker.
pub fn estimate<'a>(
    recommender: &Recommender<'a>,
    pairs: Pairs<'a>,
    setting: Setting,
    probabilities: bool,
    control: &Control,
) -> Result<Predictions<'a>, Error> {
    answer(recommender, pairs, probabilities, control, &|user, item, chances| Prediction {
        estimate: user.estimate(item, setting, chances),
        score: f64::NAN,
    })
}

/// What is asked of a user about an item, with room for its probabilities.
type Question<'a> = &'a (dyn Fn(&dyn UserState, Option<u32>, &mut [f64]) -> Prediction + Sync);

fn answer<'a>(
    recommender: &Recommender<'a>,
    pairs: Pairs<'a>,
    probabilities: bool,
    control: &Control,
    ask: Question<'_>,
) -> Result<Predictions<'a>, Error> {
    pairs.check()?;
    let (model, len) = (recommender.model(), pairs.users.len());
    if probabilities && model.output() != super::Output::Distribution {
        return Err(Error::Usage("this method gives no probabilities".into()));
    }
    let (log, levels) = (model.log(), model.log().scale().levels().len());
    let known_users: Vec<bool> = pairs.user_ids.iter().map(|id| recommender.knows(id)).collect();
    let items = log.items().locate(pairs.item_ids);
    let item = |at: usize| items[pairs.items[at] as usize];
    let known = (0..len).map(|at| Known::of(known_users[pairs.users[at] as usize], item(at).is_some())).collect();

    // Each user is worked out once, wherever their pairs stand in the list.
    let width = if probabilities { levels } else { 0 };
    let mut order: Vec<(u32, usize)> = pairs.users.iter().copied().zip(0..).collect();
    order.sort_unstable();
    let users: Vec<_> = order.chunk_by(|a, b| a.0 == b.0).collect();
    let of_user = |group: &[(u32, usize)]| {
        control.check()?;
        let user = recommender.user(pairs.user_ids.name(group[0].0));
        let (mut slots, mut all) = (vec![0.0; levels], Vec::with_capacity(group.len() * width));
        let one = |&(_, at): &(u32, usize)| {
            let prediction = ask(user.state(), item(at), &mut slots);
            all.extend(&slots[..width]);
            prediction
        };
        Ok((group.iter().map(one).collect::<Vec<_>>(), all))
    };
    let groups: Vec<(Vec<Prediction>, Vec<f64>)> =
        parallel::map_each(users.len(), users.len().div_ceil(256), |at| of_user(users[at]))
            .into_iter()
            .collect::<Result<_, Error>>()?;
    let (mut predictions, mut probabilities) =
        (vec![Prediction { estimate: None, score: 0.0 }; len], vec![0.0; len * width]);
    let mut places = order.iter().map(|&(_, at)| at);
    for (answers, distributions) in groups {
        for ((number, answer), at) in answers.into_iter().enumerate().zip(&mut places) {
            predictions[at] = answer;
            probabilities[at * width..][..width].copy_from_slice(&distributions[number * width..][..width]);
        }
    }
    Ok(Predictions { predictions, known, probabilities, pairs, log, width })
}

impl Predictions<'_> {
    /// Fails if the pairs share no id at all with the model, so that every answer is the same. In a whole file,
    /// that is a mistake.
    pub fn require_known(&self) -> Result<(), Error> {
        if self.known.iter().all(|&known| known == Known::None) {
            self.log.items().require_shared("user or item", self.pairs.item_ids.iter())?;
        }
        Ok(())
    }

    /// Writes the table `user item mean median score known`, and `p_VALUE` for each level if there are
    /// probabilities.
    pub fn write(&self, output: &mut Output) -> Result<(), Error> {
        let levels = level_names(self.log).into_iter().take(self.width).map(|name| format!("p_{name}"));
        let header = ["user", "item", "mean", "median", "score", "known"].map(String::from).into_iter().chain(levels);
        let Pairs { user_ids, item_ids, users, items } = self.pairs;
        Ok(TableWriter::new(output, header)?.blocks(users.len(), 8192, |block, rows| {
            for at in block {
                let Prediction { estimate, score } = self.predictions[at];
                let (mean, median) = estimate.map_or((f64::NAN, f64::NAN), |estimate| (estimate.mean, estimate.median));
                let row = rows.text(user_ids.name(users[at])).text(item_ids.name(items[at]));
                let row = row.number(mean).number(median).number(score).text(self.known[at].name());
                self.probabilities[at * self.width..][..self.width].iter().fold(row, |row, &p| row.number(p)).end_row();
            }
        })?)
    }

    /// How many pairs there were, and how many had an id that the model does not know.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = vec![format!("Predicted {}.", count(self.known.len(), "pair"))];
        for (kind, other, ids) in [("user", Known::Item, self.log.users()), ("item", Known::User, self.log.items())] {
            let unknown = self.known.iter().filter(|&&known| known == other || known == Known::None).count();
            if unknown == self.known.len() && unknown > 0 {
                lines.push(format!("No {kind} id here is in the log, whose {kind} ids look like `{}`.", ids.name(0)));
            } else if unknown > 0 {
                lines.push(format!("The {kind} is unknown in {}; see the column `known`.", count(unknown, "pair")));
            }
        }
        lines
    }
}
