//! Choosing what to ask people.

use super::Ratings;
use crate::Error;
use crate::selection::{Eligible, survey_margin};
use crate::words::{count, digits};
use absentia_io::{Output, TableWriter};
use absentia_numeric::random::rng;
use absentia_numeric::special::Z_95;

/// Unrated pairs drawn uniformly and without replacement, to be rated as a survey.
#[derive(Debug, Clone)]
pub struct SurveyPlan<'a> {
    log: &'a Ratings,
    /// The (user, item) ids, grouped by user.
    pub pairs: Vec<(&'a str, &'a str)>,
    listed: bool,
}

impl<'a> SurveyPlan<'a> {
    /// The most pairs that a survey can have.
    pub const MAX_SIZE: usize = 10_000_000;

    /// Draws `size` pairs of the log's users and items, or every unrated pair if there are fewer.
    pub fn draw(log: &'a Ratings, size: usize, seed: u64) -> Result<Self, Error> {
        let (users, items) = (log.users(), log.items());
        // Number the unrated cells user by user, draw numbers, and walk to each.
        let mut drawn = numbers(users.len() * items.len() - log.len(), size, seed)?.into_iter().peekable();
        let (mut before, mut pairs) = (0, Vec::new());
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
        Ok(Self { log, pairs, listed: false })
    }

    /// Like [`draw`](Self::draw), from the `eligible` pairs if there are any. People who never answered are among them.
    pub fn draw_among(log: &'a Ratings, eligible: Option<&'a Eligible>, size: usize, seed: u64) -> Result<Self, Error> {
        let Some(eligible) = eligible else {
            return Self::draw(log, size, seed);
        };
        let unrated = eligible.unrated(log)?;
        let pairs = numbers(unrated.len(), size, seed)?.into_iter().map(|number| unrated[number]).collect();
        Ok(Self { log, pairs, listed: true })
    }

    /// Writes the table `user item`.
    pub fn write(&self, output: &mut Output) -> Result<(), Error> {
        let mut table = TableWriter::new(output, ["user", "item"])?;
        Ok(self.pairs.iter().try_for_each(|(user, item)| table.row(|row| row.text(user).text(item)))?)
    }

    /// What that many answers buy, in plain words.
    pub fn summary(&self) -> Vec<String> {
        let (size, people) = (self.pairs.len(), self.pairs.chunk_by(|a, b| a.0 == b.0).count());
        let among = if self.listed {
            "the eligible pairs"
        } else {
            "the log's users and items; if not everyone could rate everything, give the possible pairs as `eligible`"
        };
        let mean = survey_margin(self.log, size).map_or_else(String::new, |margin| {
            format!(
                "the mean of the unrated items to about ±{} (if they spread as the log does), and ",
                digits(margin, 2)
            )
        });
        vec![
            format!("Drew {} at random, for {}, among {among}.", count(size, "unrated pair"), count(people, "user")),
            format!(
                "At 95%, that many answers pin {mean}each value's share to ±{} percentage points or better. Four times as many halve a margin.",
                digits(Z_95 * 50.0 / (size as f64).sqrt(), 2),
            ),
            "Add a `rating` column and give the file as `survey`. Ask for an answer to every pair: if people may skip, the bias comes back.".into(),
        ]
    }
}

/// `size` different numbers below `unrated`, rising; all of them if they are fewer.
fn numbers(unrated: usize, size: usize, seed: u64) -> Result<Vec<usize>, Error> {
    if !(1..=SurveyPlan::MAX_SIZE).contains(&size) {
        return Err(Error::Usage(format!("a survey has 1 to {}, not {size}", count(SurveyPlan::MAX_SIZE, "pair"))));
    }
    if unrated == 0 {
        return Err(Error::Data("every pair is rated, so there is nothing to ask".into()));
    }
    let mut drawn = rand::seq::index::sample(&mut rng(seed, 0), unrated, size.min(unrated)).into_vec();
    drawn.sort_unstable();
    Ok(drawn)
}
