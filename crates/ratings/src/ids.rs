//! Opaque ids and their dense indices.

use crate::Error;
use absentia_numeric::packed;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::hash::BuildHasher;

/// A user's or an item's id: text or an integer. The integer `7` and the text `"7"` are one id.
pub trait Id {
    /// The id as text.
    fn text(&self) -> Cow<'_, str>;
}

macro_rules! ids {
    ($convert:expr => $($type:ty),*) => {$(
        impl Id for $type {
            #[inline]
            fn text(&self) -> Cow<'_, str> {
                $convert(self)
            }
        }
    )*};
}
ids!(Cow::Borrowed::<str> => str, String, Box<str>, Cow<'_, str>, std::sync::Arc<str>, std::rc::Rc<str>);
ids!(|id: &Self| id.to_string().into() => u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

impl<T: Id + ?Sized> Id for &T {
    #[inline]
    fn text(&self) -> Cow<'_, str> {
        (**self).text()
    }
}

/// A vocabulary of ids, numbered in order of first appearance. Ids are compared as text, so `007`
/// is not `7`.
#[derive(Debug, Clone, Default)]
pub struct Ids {
    text: String,
    ends: Vec<u32>,
    table: HashTable<u32>,
    hasher: RandomState,
}

#[inline]
fn slice<'a>(text: &'a str, ends: &[u32], index: u32) -> &'a str {
    let start = index.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &text[start as usize..ends[index as usize] as usize]
}

impl Ids {
    /// How many ids there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The id with this index.
    ///
    /// # Panics
    /// If the index is not below [`len`](Self::len).
    #[inline]
    pub fn name(&self, index: u32) -> &str {
        slice(&self.text, &self.ends, index)
    }

    /// The index of `id`, if it is known.
    #[inline]
    pub fn index(&self, id: &str) -> Option<u32> {
        self.table.find(self.hasher.hash_one(id), |&index| self.name(index) == id).copied()
    }

    /// The index of `id`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, id: &str) -> Result<u32, Error> {
        if let Some(index) = self.index(id) {
            return Ok(index);
        }
        let end = u32::try_from(self.text.len() + id.len()).map_err(|_| Error::TooMany("bytes of ids"))?;
        let index = self.ends.len() as u32;
        let Self { text, ends, table, hasher } = self;
        text.push_str(id);
        ends.push(end);
        table.insert_unique(hasher.hash_one(id), index, |&other| hasher.hash_one(slice(text, ends, other)));
        Ok(index)
    }

    /// The ids in index order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|index| self.name(index))
    }

    /// For each of `other`'s ids, its index here.
    pub fn locate(&self, other: &Ids) -> Vec<Option<u32>> {
        other.iter().map(|id| self.index(id)).collect()
    }

    /// Fails if `others` has ids, and none of them is known here. `kind` is `user` or `item`.
    pub fn require_shared<'a>(
        &self,
        kind: &'static str,
        others: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), Error> {
        let mut others = others.into_iter().peekable();
        let Some(&first) = others.peek() else {
            return Ok(());
        };
        if others.any(|id| self.index(id).is_some()) {
            return Ok(());
        }
        let expected = self.iter().next().unwrap_or_default().to_owned();
        Err(Error::NoSharedId { kind, expected, found: first.to_owned() })
    }
}

impl PartialEq for Ids {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.ends == other.ends
    }
}

/// Ids in a binary format: all their text, and where each ends. JSON gets a list.
#[derive(Serialize, Deserialize)]
struct Joined {
    #[serde(with = "packed")]
    text: Vec<u8>,
    #[serde(with = "packed")]
    ends: Vec<u32>,
}

impl Serialize for Ids {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_seq(self.iter()),
            false => Joined { text: self.text.clone().into(), ends: self.ends.clone() }.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ids = if deserializer.is_human_readable() {
            Self::distinct(Vec::<String>::deserialize(deserializer)?.iter().map(|id| Some(&id[..])))
        } else {
            let Joined { text, ends } = Joined::deserialize(deserializer)?;
            let text = String::from_utf8(text).map_err(serde::de::Error::custom)?;
            let start = |at: usize| at.checked_sub(1).map_or(0, |before| ends[before] as usize);
            Self::distinct((0..ends.len()).map(|at| text.get(start(at)..ends[at] as usize)))
        };
        ids.ok_or_else(|| serde::de::Error::custom("an id is repeated or cut short"))
    }
}

impl Ids {
    /// These ids, if all are there and none is repeated.
    fn distinct<'a>(listed: impl ExactSizeIterator<Item = Option<&'a str>>) -> Option<Self> {
        let mut ids = Self { table: HashTable::with_capacity(listed.len()), ..Self::default() };
        for (position, id) in listed.enumerate() {
            ids.intern(id?).ok().filter(|&index| index as usize == position)?;
        }
        Some(ids)
    }
}
