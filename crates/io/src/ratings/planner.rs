//! What is known when the head of a file is looked at: its rows, the options, and what the caller wants.

use absentia_ratings::{Ids, Ratings};

use super::RatingsOptions;
use super::names::Role;
use crate::text::{Decoder, Head, Numbers};

/// What the caller wants from the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    /// Ratings, or else clicks.
    Ratings,
    Predictions,
    Pairs,
    Users,
    Items,
    /// Items, with their users if the file has them.
    Candidates,
}

impl Wanted {
    pub fn has_values(self) -> bool {
        matches!(self, Self::Ratings | Self::Predictions)
    }

    /// The roles that the file usually has.
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Ratings | Self::Predictions => &Role::ALL[..3],
            Self::Pairs => &Role::ALL[..2],
            Self::Users => &Role::ALL[..1],
            Self::Items | Self::Candidates => &Role::ALL[1..2],
        }
    }
}

pub(super) struct Planner<'a> {
    pub head: Head<'a>,
    pub options: &'a RatingsOptions,
    pub wanted: Wanted,
    pub decoder: Decoder,
    pub numbers: Numbers,
    pub has_header: bool,
    pub known: Option<&'a Ratings>,
}

impl Planner<'_> {
    pub fn is_known(&self, ids: fn(&Ratings) -> &Ids, cell: &[u8]) -> bool {
        self.known.is_some_and(|log| self.decoder.decode(cell).is_ok_and(|id| ids(log).index(&id).is_some()))
    }

    pub fn is_known_id(&self, cell: &[u8]) -> bool {
        self.is_known(Ratings::users, cell) || self.is_known(Ratings::items, cell)
    }

    pub fn option(&self, role: Role) -> Option<&str> {
        let options = self.options;
        [&options.user_column, &options.item_column, &options.rating_column, &options.time_column][role as usize]
            .as_deref()
    }
}
