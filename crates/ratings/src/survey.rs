//! Ratings of randomly assigned items.

use crate::{Error, Ratings};

/// One survey answer, by the indices of the log; `None` is an id that the log lacks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Answer {
    /// Who was asked.
    pub user: Option<u32>,
    /// What they were asked about.
    pub item: Option<u32>,
    /// What they said.
    pub value: f32,
}

/// Ratings of items that people were assigned at random, matched to a log by
/// [`Ratings::with_survey`].
#[derive(Debug, Clone, PartialEq)]
pub struct Survey {
    answers: Vec<Answer>,
}

impl Survey {
    /// The answers, grouped by user. There is at least one.
    pub fn answers(&self) -> &[Answer] {
        &self.answers
    }

    /// Whether every index exists in `log`, as it does in the log that this survey was matched to.
    pub fn fits(&self, log: &Ratings) -> bool {
        let inside = |index: Option<u32>, len: usize| index.is_none_or(|index| (index as usize) < len);
        self.answers
            .iter()
            .all(|answer| inside(answer.user, log.users().len()) && inside(answer.item, log.items().len()))
    }
}

impl Ratings {
    /// Matches survey `answers` to this log by id. The log comes back with its scale widened to any
    /// value that only the survey has, so fit on that one.
    pub fn with_survey(&self, answers: &Ratings) -> Result<(Ratings, Survey), Error> {
        if answers.is_empty() {
            return Err(Error::Empty);
        }
        self.items().require_shared("item", answers.items().iter())?;
        self.users().require_shared("user", answers.users().iter())?;
        let mut log = self.clone();
        log.scale = self.scale().covering(answers.by_user().values(), self.len())?;
        let (users, items) = (self.users().locate(answers.users()), self.items().locate(answers.items()));
        let matched = answers.iter().map(|rating| Answer {
            user: users[rating.user as usize],
            item: items[rating.item as usize],
            value: rating.value,
        });
        Ok((log, Survey { answers: matched.collect() }))
    }
}
