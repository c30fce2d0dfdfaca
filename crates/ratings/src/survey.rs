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

    /// [`Ratings::with_survey`] for `answers` that may be absent. Every `fit` that takes a survey starts here.
    pub fn matched(log: &Ratings, answers: Option<&Ratings>) -> Result<(Ratings, Option<Self>), Error> {
        let matched = answers.map(|answers| log.with_survey(answers)).transpose()?;
        Ok(matched.map_or_else(|| (log.clone(), None), |(log, survey)| (log, Some(survey))))
    }
}

impl Ratings {
    /// Matches survey `answers` to this log by id. The log comes back with its scale widened to any
    /// value that only the survey has. The survey's users need not be in the log, since a follow-up asks
    /// those who never answered.
    pub fn with_survey(&self, answers: &Ratings) -> Result<(Ratings, Survey), Error> {
        if answers.is_empty() {
            return Err(Error::Empty);
        }
        if self.is_clicks() || answers.is_clicks() {
            return Err(Error::Clicks);
        }
        self.items().require_shared("item", answers.items().iter())?;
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
