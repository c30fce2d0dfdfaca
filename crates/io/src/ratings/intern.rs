//! Numbers the ids of one column in order of first appearance.

use std::borrow::Cow;

use absentia_ratings::Ids;
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use foldhash::HashMap;

use crate::error::Fault;
use crate::text::{Decoder, Field, Splitter, unguarded};

/// The ids of one column in one block, ready to be numbered.
pub(super) struct Keys {
    /// For an id of at most seven bytes, those bytes and their count. Otherwise [`LONG`] plus its end in `long`.
    keys: Vec<u64>,
    long: Vec<u8>,
}

const LONG: u64 = 1 << 63;

impl Keys {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { keys: Vec::with_capacity(capacity), long: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, text: &[u8], field: Field, splitter: Splitter) {
        let length = field.end - field.start;
        match text[field.start..].first_chunk() {
            Some(&word) if length < 8 && !field.quoted => {
                self.keys.push(u64::from_le_bytes(word) & ((1 << (8 * length)) - 1) | (length as u64) << 56);
            }
            _ => self.push_bytes(&splitter.content(text, field)),
        }
    }

    fn push_bytes(&mut self, id: &[u8]) {
        if id.len() < 8 {
            let word = id.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            self.keys.push(word | (id.len() as u64) << 56);
        } else {
            self.long.extend_from_slice(id);
            self.keys.push(LONG | self.long.len() as u64);
        }
    }
}

/// One column of ids.
#[derive(Default)]
pub(super) struct Interner {
    /// The ids with each byte as one character, because their encoding is only known once all are read.
    raw: Ids,
    short: HashMap<u64, u32>,
    id_bytes: usize,
    pub codes: Vec<u32>,
}

impl Interner {
    pub fn append(&mut self, block: &Keys) -> Result<(), absentia_ratings::Error> {
        let first = self.codes.len();
        self.codes.resize(first + block.keys.len(), 0);
        let mut start = 0;
        for (code, &key) in self.codes[first..].iter_mut().zip(&block.keys) {
            *code = if key >= LONG {
                let id = &block.long[start..(key - LONG) as usize];
                start += id.len();
                let known = self.raw.len();
                let code = self.raw.intern(&decode_latin1(id))?;
                self.id_bytes += (self.raw.len() - known) * id.len();
                code
            } else if let Some(&code) = self.short.get(&key) {
                code
            } else {
                let code = self.raw.intern(&decode_latin1(&key.to_le_bytes()[..(key >> 56) as usize]))?;
                self.short.insert(key, code);
                code
            };
        }
        Ok(())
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
