//! How the two sides of a model are serialised: by name, and without what only a fit needs.

use crate::{Side, Table};
use absentia_numeric::packed;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;

#[derive(Serialize, Deserialize)]
struct Sides<'a> {
    users: Users<'a>,
    items: Cow<'a, Side>,
}

/// The users' variances are left out, as no answer depends on them.
#[derive(Serialize, Deserialize)]
struct Users<'a> {
    factors: Cow<'a, Table>,
    #[serde(with = "packed")]
    penalties: Vec<f32>,
    loadings: Option<Table>,
}

pub fn serialize<S: Serializer>([users, items]: &[Side; 2], serializer: S) -> Result<S::Ok, S::Error> {
    let (factors, penalties, loadings) =
        (Cow::Borrowed(&users.factors), users.penalties.clone(), users.loadings.clone());
    Sides { users: Users { factors, penalties, loadings }, items: Cow::Borrowed(items) }.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[Side; 2], D::Error> {
    let Sides { users: Users { factors, penalties, loadings }, items } = Sides::deserialize(deserializer)?;
    Ok([Side { factors: factors.into_owned(), variances: None, penalties, loadings }, items.into_owned()])
}
