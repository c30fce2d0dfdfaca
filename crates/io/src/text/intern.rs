//! Numbers the ids of one column in order of first appearance.

use std::borrow::Cow;
use std::sync::Arc;

use absentia_ratings::{Error, Ids};
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use foldhash::HashMap;

use super::column::{Column, Entries, Span};
use super::{Decoder, unguarded};
use crate::error::Fault;

/// The number of an entry of a dictionary that no row has used yet.
const UNSEEN: u32 = u32::MAX;

/// The last long id and the last short one, with their numbers. A sorted file repeats one many times over.
#[derive(Default)]
struct Last<'a> {
    long: (&'a [u8], u32),
    short: (u64, u32),
}

/// One column of ids.
#[derive(Default)]
pub(crate) struct Interner {
    /// The ids with each byte as one character, because their encoding is only known once all are read.
    raw: Ids,
    /// Ids of at most seven bytes, by those bytes and their count.
    short: HashMap<u64, u32>,
    id_bytes: usize,
    /// The last dictionary, and the number of each of its entries.
    dictionary: Option<Arc<Entries>>,
    numbers: Vec<u32>,
    /// The number of each row's id.
    pub codes: Vec<u32>,
}

impl Interner {
    /// Adds the rows of a column that was picked as text.
    pub fn append(&mut self, column: &Column) -> Result<(), Error> {
        let Entries::Texts(text, spans) = &*column.entries else { unreachable!("ids are picked as text") };
        let mut all = std::mem::take(&mut self.codes);
        if let Some(codes) = &column.codes {
            if !self.dictionary.as_ref().is_some_and(|last| Arc::ptr_eq(last, &column.entries)) {
                (self.dictionary, self.numbers) = (Some(column.entries.clone()), vec![UNSEEN; spans.len()]);
            }
            let (mut numbers, mut outcome) = (std::mem::take(&mut self.numbers), Ok(()));
            let known = &mut numbers[..];
            all.extend(codes.iter().map(|&code| {
                let number = &mut known[code as usize];
                if *number == UNSEEN {
                    *number = self.entry(text, spans[code as usize], &mut outcome);
                }
                *number
            }));
            self.numbers = numbers;
            outcome?;
        } else {
            let (first, mut last) = (all.len(), Last::default());
            all.resize(first + spans.len(), 0);
            for (code, &span) in all[first..].iter_mut().zip(spans) {
                *code = self.number(text, span, &mut last)?;
            }
        }
        self.codes = all;
        Ok(())
    }

    /// The number of an entry of a dictionary. A failure goes to `outcome`, so that the loop over rows has no exit.
    #[inline(never)]
    fn entry(&mut self, text: &[u8], span: Span, outcome: &mut Result<(), Error>) -> u32 {
        self.number(text, span, &mut Last::default()).unwrap_or_else(|cause| {
            *outcome = Err(cause);
            0
        })
    }

    #[inline(always)]
    fn number<'a>(&mut self, text: &'a [u8], span: Span, last: &mut Last<'a>) -> Result<u32, Error> {
        let (start, length) = (span[0] as usize, (span[1] - span[0]) as usize);
        let id = &text[start..start + length];
        if length >= 8 {
            if last.long.0 != id {
                last.long = (id, self.intern(id)?);
            }
            return Ok(last.long.1);
        }
        let word = match text[start..].first_chunk() {
            Some(&word) => u64::from_le_bytes(word) & ((1 << (8 * length)) - 1),
            None => id.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let key = word | (length as u64 + 1) << 56;
        if last.short.0 != key {
            last.short = (key, if let Some(&number) = self.short.get(&key) { number } else { self.rare(id, key)? });
        }
        Ok(last.short.1)
    }

    /// A short id is cached only when it comes again, which the users of a sorted log never do.
    #[inline(never)]
    fn rare(&mut self, id: &[u8], key: u64) -> Result<u32, Error> {
        let (known, number) = (self.raw.len(), self.intern(id)?);
        if (number as usize) < known {
            self.short.insert(key, number);
        }
        Ok(number)
    }

    fn intern(&mut self, id: &[u8]) -> Result<u32, Error> {
        let known = self.raw.len();
        let number = self.raw.intern(&decode_latin1(id))?;
        self.id_bytes += (self.raw.len() - known) * id.len();
        Ok(number)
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
