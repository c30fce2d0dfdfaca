//! How a log is serialised: by user only, and one byte a rating where the scale allows.

use crate::ratings::Details;
use crate::{Error, Ids, Ratings, Scale, Sparse};
use absentia_numeric::packed;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize)]
struct Saving<'a> {
    users: &'a Ids,
    items: &'a Ids,
    scale: &'a Scale,
    #[serde(with = "packed")]
    offsets: &'a [u32],
    #[serde(with = "packed")]
    indices: &'a [u32],
    #[serde(with = "packed")]
    levels: Vec<u8>,
    #[serde(with = "packed")]
    values: &'a [f32],
    clicks: bool,
    #[serde(with = "packed")]
    times: &'a [i64],
    #[serde(with = "packed")]
    counts: &'a [f32],
}

/// `values` is filled for a continuous scale, and `levels` for any other.
#[derive(Deserialize)]
struct Loaded {
    users: Arc<Ids>,
    items: Arc<Ids>,
    scale: Scale,
    #[serde(with = "packed")]
    offsets: Vec<u32>,
    #[serde(with = "packed")]
    indices: Vec<u32>,
    #[serde(with = "packed")]
    levels: Vec<u8>,
    #[serde(with = "packed")]
    values: Vec<f32>,
    #[serde(default)]
    clicks: bool,
    #[serde(default, with = "packed")]
    times: Vec<i64>,
    #[serde(default, with = "packed")]
    counts: Vec<f32>,
}

impl Serialize for Ratings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (scale, Sparse { offsets, indices, values, .. }) = (self.scale(), self.by_user());
        let (levels, values) =
            if scale.is_continuous() { (Vec::new(), &values[..]) } else { (scale.levels_of(values), &[][..]) };
        let times = self.times().unwrap_or_default();
        let (users, items, clicks, counts) =
            (self.users(), self.items(), self.is_clicks(), self.counts().unwrap_or_default());
        Saving { users, items, scale, offsets, indices, levels, values, clicks, times, counts }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Ratings {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Loaded::deserialize(deserializer)?.checked().map_err(serde::de::Error::custom)
    }
}

impl Loaded {
    fn checked(self) -> Result<Ratings, Error> {
        let Self { users, items, scale, offsets, indices, levels, mut values, clicks, times, counts } = self;
        if !scale.is_continuous() {
            let mut value_of = [f32::NAN; 256];
            value_of.iter_mut().zip(scale.levels()).for_each(|(value, &level)| *value = level as f32);
            values = levels.iter().map(|&level| value_of[usize::from(level)]).collect();
        }
        let range = scale.min() as f32..=scale.max() as f32;
        if !values.iter().fold(true, |inside, value| inside & range.contains(value)) {
            return Err(Error::Inconsistent("a rating is off the scale"));
        }
        let by_user = Sparse::new(items.len(), offsets, indices, values)?;
        if by_user.rows() != users.len() || users.is_empty() || items.is_empty() {
            return Err(Error::Inconsistent("the ids do not match the shape"));
        }
        let whole = [times.len(), counts.len()].iter().all(|length| [0, by_user.values().len()].contains(length));
        if !whole || !counts.iter().all(|&count| count > 0.0) {
            return Err(Error::Inconsistent("the times or the counts do not match the ratings"));
        }
        let details = Details { times, counts, clicks, repeats: 0 };
        Ok(Ratings::assemble((users, items), scale, by_user, details))
    }
}
