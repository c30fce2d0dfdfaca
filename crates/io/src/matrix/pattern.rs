//! The patterns in which the table of formats names columns.
//!
//! A pattern is words in lower case. `*` stands for one or more words and `#` for a number; a pattern with neither
//! also matches the same letters spaced differently. `a|b` is `a`, or else `b`. `a,b` is the columns of both, and `a+b`
//! is the two columns that together make an id.

/// The words of a name in lower case, with one space between them, so that R's dots equal spaces.
pub(crate) fn spaced(name: &str) -> String {
    const MOST_WORDS: usize = 64;
    let mut key = String::with_capacity(name.len());
    for word in name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).take(MOST_WORDS) {
        key.extend((!key.is_empty()).then_some(' '));
        key.extend(word.chars().flat_map(char::to_lowercase));
    }
    key
}

fn first_word(words: &str) -> (&str, &str) {
    words.split_once(' ').unwrap_or((words, ""))
}

fn fits_by_words(pattern: &str, key: &str) -> bool {
    let ((wanted, more_wanted), (word, more)) = (first_word(pattern), first_word(key));
    match wanted {
        _ if pattern.is_empty() || key.is_empty() => pattern == key,
        "*" => fits_by_words(more_wanted, more) || fits_by_words(pattern, more),
        "#" => word.bytes().all(|byte| byte.is_ascii_digit()) && fits_by_words(more_wanted, more),
        _ => wanted == word && fits_by_words(more_wanted, more),
    }
}

/// The test of one pattern on a [`spaced`] name.
fn test(pattern: &str) -> impl Fn(&str) -> bool {
    let is_wild = pattern.contains(['*', '#']);
    let letters = |words| str::bytes(words).filter(|&byte| byte != b' ');
    let initial = pattern.bytes().next().filter(u8::is_ascii_alphanumeric);
    move |key| match pattern {
        _ if initial.is_some() && initial != key.bytes().next() => false,
        "<unnamed>" => key.is_empty(),
        _ if is_wild => fits_by_words(pattern, key),
        _ => !key.is_empty() && letters(pattern).eq(key.bytes().filter(|&byte| byte != b' ')),
    }
}

/// The [`spaced`] names of a table's columns.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a>(pub &'a [String]);

impl Keys<'_> {
    fn position(self, pattern: &str) -> Option<usize> {
        let test = test(pattern);
        self.0.iter().position(|key| test(key))
    }

    /// The column that fits the first of `patterns` that any does.
    pub fn first(self, patterns: &str) -> Option<usize> {
        patterns.split('|').find_map(|pattern| self.position(pattern))
    }

    /// Like [`Self::first`], where a choice may be several columns. Empty if none fits.
    pub fn id(self, patterns: &str) -> Vec<usize> {
        let parts = |choice: &str| choice.split('+').map(|part| self.position(part)).collect();
        patterns.split('|').find_map(parts).unwrap_or_default()
    }

    /// Every column that fits any of `patterns`, rising.
    pub fn all(self, patterns: &str) -> Vec<usize> {
        let tests = Vec::from_iter(patterns.split(['|', ',']).filter(|pattern| !pattern.is_empty()).map(test));
        (0..self.0.len()).filter(|&column| tests.iter().any(|test| test(&self.0[column]))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_words() {
        let keys = ["", "ProteinIDs", "Intensity", "Intensity.L..1", "Reporter 2 a", "Reporter a 2"].map(spaced);
        let keys = Keys(&keys);
        assert_eq!(keys.all("intensity *|reporter # *"), [3, 4]);
        assert_eq!(keys.all("* 2,protein ids"), [1, 5]);
        assert_eq!(keys.all(""), [] as [usize; 0]);
        assert_eq!(keys.first("protein|<unnamed>|intensity"), Some(0));
        assert_eq!(keys.id("intensity+charge|intensity+protein ids"), [2, 1]);
    }
}
