//! Finds the bytes at which a field may end, 64 at a time, so that no search waits for the one before it.

/// The places of the separators, quotes, spaces and control bytes in some text, in order.
pub(super) struct Marks {
    separator: u8,
    /// A bit for each mark that is left among the 64 bytes from `base`.
    bits: u64,
    base: usize,
}

/// Whether `byte` may be anything but part of a bare field.
#[inline(always)]
pub(super) fn is_mark(byte: u8, separator: u8) -> bool {
    (byte <= b'"') | (byte == separator)
}

impl Marks {
    #[inline]
    pub fn new(text: &[u8], start: usize, separator: u8) -> Self {
        Self { separator, bits: marks_of(text, start, separator), base: start }
    }

    /// Takes the next mark. Everything from the end of `text` on is one.
    #[inline(always)]
    pub fn next(&mut self, text: &[u8]) -> usize {
        while self.bits == 0 {
            *self = Self::new(text, self.base + 64, self.separator);
        }
        let at = self.base + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        at
    }

    /// Passes over the marks before `at`.
    #[inline(always)]
    pub fn skip_to(&mut self, text: &[u8], at: usize) {
        match at.checked_sub(self.base) {
            Some(passed @ ..64) => self.bits &= u64::MAX << passed,
            _ => *self = Self::new(text, at, self.separator),
        }
    }
}

#[inline(never)]
fn marks_of(text: &[u8], start: usize, separator: u8) -> u64 {
    let (rest, mut padded) = (text.get(start..).unwrap_or_default(), [0; 64]);
    let bytes = rest.first_chunk().unwrap_or_else(|| {
        padded[..rest.len()].copy_from_slice(rest);
        &padded
    });
    let mut flags = [0; 64];
    flags.iter_mut().zip(bytes).for_each(|(flag, &byte)| *flag = u8::from(is_mark(byte, separator)));
    // The product gathers the lowest bit of each of eight bytes in its highest byte.
    let gather = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |bits, (at, flags)| bits | gather(flags) << (8 * at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_look_at_each_byte_does() {
        let text = Vec::from_iter((0..700u32).map(|at| if at / 150 == 2 { b'x' } else { (at * at % 251) as u8 }));
        for start in 0..=text.len() {
            let mut marks = Marks::new(&text, start - start % 100, b',');
            marks.skip_to(&text, start);
            let expected = (start..=text.len()).filter(|&at| text.get(at).is_none_or(|&it| it == b',' || it < b'#'));
            expected.for_each(|at| assert_eq!(marks.next(&text), at));
        }
    }
}
