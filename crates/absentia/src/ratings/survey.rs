//! Choosing what to ask people.

use super::Ratings;
use crate::Error;
use crate::words::{count, digits};
use absentia_io::{Output, TableWriter};
use absentia_numeric::{random::rng, stats::mean_variance};

/// Unrated pairs drawn uniformly and without replacement, to be rated as a survey.
#[derive(Debug, Clone)]
pub struct SurveyPlan<'a> {
    log: &'a Ratings,
    /// The (user, item) ids, grouped by user.
    pub pairs: Vec<(&'a str, &'a str)>,
}

impl<'a> SurveyPlan<'a> {
    /// The most pairs that a survey can have.
    pub const MAX_SIZE: usize = 10_000_000;

    /// Draws `size` pairs, or every unrated pair if there are fewer.
    pub fn draw(log: &'a Ratings, size: usize, seed: u64) -> Result<Self, Error> {
        if !(1..=Self::MAX_SIZE).contains(&size) {
            return Err(Error::Usage(format!("a survey has 1 to {}, not {size}", count(Self::MAX_SIZE, "pair"))));
        }
        let (users, items) = (log.users(), log.items());
        let unrated = users.len() * items.len() - log.len();
        if unrated == 0 {
            return Err(Error::Data("every user has rated every item, so there is nothing to ask".into()));
        }
        // Number the unrated cells user by user, draw numbers, and walk to each.
        let mut drawn = rand::seq::index::sample(&mut rng(seed, 0), unrated, size.min(unrated)).into_vec();
        drawn.sort_unstable();
        let (mut drawn, mut before, mut pairs) = (drawn.into_iter().peekable(), 0, Vec::new());
        for (user, row) in users.iter().zip(log.by_user().iter()) {
            let (end, mut skipped) = (before + items.len() - row.len(), 0);
            while let Some(number) = drawn.next_if(|&number| number < end) {
                while row.indices.get(skipped).is_some_and(|&rated| rated as usize <= number - before + skipped) {
                    skipped += 1;
                }
                pairs.push((user, items.name((number - before + skipped) as u32)));
            }
            before = end;
        }
        Ok(Self { log, pairs })
    }

    /// Writes the table `user item`.
    pub fn write(&self, output: &mut Output) -> Result<(), Error> {
        let mut table = TableWriter::new(output, ["user", "item"])?;
        Ok(self.pairs.iter().try_for_each(|(user, item)| table.row(|row| row.text(user).text(item)))?)
    }

    /// What that many answers buy, in plain words.
    pub fn summary(&self) -> Vec<String> {
        let ratings = self.log.by_user().values().iter().map(|&value| f64::from(value));
        let (spread, size) = (mean_variance(ratings).map_or(0.0, |(_, variance)| variance.sqrt()), self.pairs.len());
        let margin = |spread: f64| digits(1.96 * spread / (size as f64).sqrt(), 2);
        let people = self.pairs.chunk_by(|a, b| a.0 == b.0).count();
        vec![
            format!("Drew {} at random, for {}.", count(size, "unrated pair"), count(people, "user")),
            format!(
                "That many answers pin the mean of the unrated items to about ±{} (95%, if they spread as the log does), and each value's share to ±{} percentage points or better. Four times as many halve both.",
                margin(spread),
                margin(50.0),
            ),
            "Add a `rating` column and pass the file as --survey. Ask for an answer to every pair: if people may skip, the bias comes back.".into(),
        ]
    }
}
