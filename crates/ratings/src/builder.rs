//! Ratings given one at a time.

use crate::{Columns, Error, Id, Ratings};

/// Collects ratings one at a time. Of a repeated pair the latest is kept: the one with the greatest
/// time, and among equal or absent times the one pushed last.
#[derive(Debug, Clone, Default)]
pub struct RatingsBuilder {
    /// Its times stay empty until a rating has one.
    columns: Columns,
}

impl RatingsBuilder {
    /// Adds a rating. Times may be in any unit, as only their order matters.
    #[inline]
    pub fn push(&mut self, user: impl Id, item: impl Id, value: f64, time: Option<i64>) -> Result<(), Error> {
        if value.is_nan() || value.abs() > Ratings::MAX_VALUE {
            return Err(Error::BadValue(value));
        }
        let columns = &mut self.columns;
        if columns.values.len() >= u32::MAX as usize {
            return Err(Error::TooMany("ratings"));
        }
        let (user, item) = (columns.user_ids.intern(&user.text())?, columns.item_ids.intern(&item.text())?);
        if let Some(time) = time {
            columns.times.resize(columns.values.len(), i64::MIN);
            columns.times.push(time);
        }
        columns.users.push(user);
        columns.items.push(item);
        columns.values.push(value as f32);
        Ok(())
    }

    /// Sorts the ratings, drops the repeats and finds the scale.
    pub fn build(self) -> Result<Ratings, Error> {
        self.finish().build()
    }

    /// Builds a log of clicks, in which the values were counts: see [`Columns::build_clicks`].
    pub fn build_clicks(self) -> Result<Ratings, Error> {
        self.finish().build_clicks()
    }

    fn finish(self) -> Columns {
        let mut columns = self.columns;
        if !columns.times.is_empty() {
            columns.times.resize(columns.values.len(), i64::MIN);
        }
        columns
    }
}

impl Ratings {
    /// Builds a log from (user, item, rating) triples. Of a repeated pair the last is kept.
    pub fn from_triples<U: Id, I: Id>(triples: impl IntoIterator<Item = (U, I, f64)>) -> Result<Self, Error> {
        let mut builder = RatingsBuilder::default();
        for (user, item, value) in triples {
            builder.push(user, item, value, None)?;
        }
        builder.build()
    }

    /// Builds a log of clicks from (user, item) pairs. A repeated pair counts for more.
    pub fn from_clicks<U: Id, I: Id>(pairs: impl IntoIterator<Item = (U, I)>) -> Result<Self, Error> {
        let mut builder = RatingsBuilder::default();
        for (user, item) in pairs {
            builder.push(user, item, 1.0, None)?;
        }
        builder.build_clicks()
    }
}
