//! Numbers the ids of one column in order of first appearance.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::mem::take;
use std::sync::Arc;

use absentia_ratings::{Error, Ids};
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use foldhash::HashMap;

use super::column::{Column, Entries, Span, cell};
use super::{Decoder, unguarded};
use crate::error::Fault;

/// The number of an id that is not in the cache.
const UNSEEN: u32 = u32::MAX;

/// Set in the key of an id of more than seven bytes, which is only a hash. A shorter id is its own key.
const LONG: u64 = 1 << 63;

/// One column of ids.
#[derive(Default)]
pub(crate) struct Interner {
    /// The ids with each byte as one character, because their encoding is only known once all are read.
    raw: Ids,
    id_bytes: usize,
    /// Numbers by key. An id gets here when it comes again, which the users of a sorted log never do.
    cache: HashMap<u64, u32>,
    /// The entries of the last column, with the key and the number of each.
    entries: Option<Arc<Entries>>,
    keys: Vec<u64>,
    numbers: Vec<u32>,
    /// The number of each row's id.
    pub codes: Vec<u32>,
}

impl Interner {
    /// Adds the rows of a column that was picked as text.
    pub fn append(&mut self, column: &Column) -> Result<(), Error> {
        let Entries::Texts(text, spans) = &*column.entries else { unreachable!("ids are picked as text") };
        if !self.entries.as_ref().is_some_and(|last| Arc::ptr_eq(last, &column.entries)) {
            self.look_up(text, spans);
            self.entries = column.codes.as_ref().map(|_| column.entries.clone());
        }
        let (mut all, mut numbers, mut outcome) = (take(&mut self.codes), take(&mut self.numbers), Ok(()));
        let known = &mut numbers[..];
        if let Some(codes) = &column.codes {
            all.extend(codes.iter().map(|&code| {
                let (entry, number) = (code as usize, &mut known[code as usize]);
                if *number == UNSEEN {
                    *number = self.add(cell(text, spans[entry]), self.keys[entry], &mut outcome);
                }
                *number
            }));
        } else {
            let mut last = (0, &text[..0], UNSEEN);
            for (entry, number) in known.iter_mut().enumerate().filter(|(_, number)| **number == UNSEEN) {
                let (key, id) = (self.keys[entry], || cell(text, spans[entry]));
                if key != last.0 || (key >= LONG && id() != last.1) {
                    last = (key, id(), self.add(id(), key, &mut outcome));
                }
                *number = last.2;
            }
            all.extend_from_slice(known);
        }
        (self.codes, self.numbers) = (all, numbers);
        outcome
    }

    /// Finds the entries that are in the cache. Each step is a loop of its own, so that its waits for memory overlap.
    fn look_up(&mut self, text: &[u8], spans: &[Span]) {
        const STEP: usize = 512;
        let Self { raw, cache, keys, numbers, .. } = self;
        keys.clear();
        keys.extend(spans.iter().map(|&span| key(text, span, cache.hasher())));
        let mut last = (0, UNSEEN);
        numbers.clear();
        numbers.extend(keys.iter().map(|&key| {
            if key != last.0 {
                last = (key, cache.get(&key).copied().unwrap_or(UNSEEN));
            }
            last.1
        }));
        if keys.iter().fold(0, |any, key| any | key) < LONG {
            return;
        }
        for (numbers, spans) in numbers.chunks_mut(STEP).zip(spans.chunks(STEP)) {
            let names = Vec::from_iter(numbers.iter().map(|&it| if it == UNSEEN { "" } else { raw.name(it) }));
            for ((number, &span), name) in numbers.iter_mut().zip(spans).zip(names) {
                let id = cell(text, span);
                if id.len() >= 8 && (id != name.as_bytes() || !id.is_ascii()) {
                    *number = UNSEEN;
                }
            }
        }
    }

    /// The number of an id that was not found. A failure goes to `outcome`, so that the loops over rows have no exit.
    #[inline(never)]
    fn add(&mut self, id: &[u8], key: u64, outcome: &mut Result<(), Error>) -> u32 {
        let known = self.raw.len();
        let number = self.raw.intern(&decode_latin1(id)).unwrap_or_else(|cause| {
            *outcome = Err(cause);
            UNSEEN
        });
        if (number as usize) < known {
            self.cache.insert(key, number);
        } else {
            self.id_bytes += id.len();
        }
        number
    }

    /// About how many bytes the distinct ids take.
    pub fn bytes(&self) -> usize {
        self.id_bytes + 48 * self.raw.len()
    }

    /// The bytes of the ids that are not plain ASCII.
    pub fn unusual(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.raw.iter().filter(|id| !id.is_ascii()).map(encode_latin1_lossy)
    }

    /// The ids as text, and each record's index among them.
    pub fn finish(mut self, decoder: Decoder) -> Result<(Ids, Vec<u32>), Fault> {
        if self.raw.iter().all(|id| id.is_ascii() && unguarded(id) == id) {
            return Ok((self.raw, self.codes));
        }
        // Two ids become one when they differ only by a no-break space at an end, or by the guard on a formula.
        let (mut ids, mut renumbered) = (Ids::default(), Vec::with_capacity(self.raw.len()));
        for id in self.raw.iter() {
            let code = ids.intern(unguarded(decoder.decode(&encode_latin1_lossy(id))?.trim()));
            renumbered.push(code.map_err(|cause| Fault::general(cause.to_string()))?);
        }
        self.codes.iter_mut().for_each(|code| *code = renumbered[*code as usize]);
        Ok((ids, self.codes))
    }
}

/// The key of the id at `span`. It is never 0.
#[inline(always)]
fn key(text: &[u8], span: Span, hasher: &impl BuildHasher) -> u64 {
    let (start, length) = (span[0] as usize, (span[1] - span[0]) as usize);
    let word = match text[start..].first_chunk() {
        _ if length >= 8 => return LONG | hasher.hash_one(cell(text, span)),
        Some(&word) => u64::from_le_bytes(word) & ((1 << (8 * length)) - 1),
        None => cell(text, span).iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    word | (length as u64 + 1) << 56
}
