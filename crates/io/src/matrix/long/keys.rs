//! Numbers the features or the samples of a long table, which several columns may name together.

use foldhash::HashMap;

use crate::error::Fault;
use crate::text::{Batch, Decoder, Interner, Pick};

/// Ends each cell of a key.
const JOINT: u8 = 0x1f;

/// The cells that name one feature or sample.
#[derive(Clone)]
pub(super) struct Key(pub Vec<u8>);

impl Key {
    pub fn of(batch: &Batch, row: usize, picks: impl IntoIterator<Item = Pick>) -> Self {
        let mut key = Vec::new();
        for pick in picks {
            key.extend_from_slice(&batch.column(pick).get(row).text());
            key.push(JOINT);
        }
        Self(key)
    }

    pub fn cell(&self, at: usize) -> &[u8] {
        self.0.split(|&byte| byte == JOINT).nth(at).unwrap_or_default()
    }

    /// What the keys share whose first `count` cells are the same.
    pub fn start(&self, count: usize) -> &[u8] {
        &self.0[..self.0.split_inclusive(|&byte| byte == JOINT).take(count).map(<[u8]>::len).sum()]
    }

    /// The first `count` cells as one label.
    pub fn label(&self, count: usize, decoder: Decoder) -> Result<String, Fault> {
        let mut label = String::new();
        for cell in (0..count).map(|at| self.cell(at)).filter(|cell| !cell.is_empty()) {
            label.extend((!label.is_empty()).then_some('_'));
            label.push_str(&decoder.decode(cell)?);
        }
        Ok(label)
    }
}

/// One of the columns of a key.
struct Part {
    pick: Pick,
    cells: Interner,
    /// The numbers of the keys as far as this column, by that as far as the last and that of this one's cell.
    keys: HashMap<(u32, u32), u32>,
}

/// Numbers keys in order of first appearance.
pub(super) struct Numbering {
    parts: Vec<Part>,
    pub keys: Vec<Key>,
}

impl Numbering {
    pub fn new(columns: &[usize]) -> Self {
        let part = |&column| Part { pick: Pick::Text(column), cells: Interner::default(), keys: HashMap::default() };
        Self { parts: columns.iter().map(part).collect(), keys: Vec::new() }
    }

    /// The number of each row's key.
    pub fn number(&mut self, batch: &Batch) -> Result<Vec<u32>, absentia_ratings::Error> {
        let mut numbers = Vec::new();
        for (at, Part { pick, cells, keys }) in self.parts.iter_mut().enumerate() {
            cells.append(batch.column(*pick))?;
            if at == 0 {
                std::mem::swap(&mut numbers, &mut cells.codes);
            }
            for (number, cell) in numbers.iter_mut().zip(cells.codes.drain(..)) {
                let next = keys.len() as u32;
                *number = *keys.entry((*number, cell)).or_insert(next);
            }
        }
        for (row, &number) in numbers.iter().enumerate() {
            if number as usize == self.keys.len() {
                self.keys.push(Key::of(batch, row, self.parts.iter().map(|part| part.pick)));
            }
        }
        Ok(numbers)
    }
}
