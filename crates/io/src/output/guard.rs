//! Keeps users' text from being run: by a spreadsheet as a formula, or by a terminal as an escape code.

use std::borrow::Cow;

/// Whether a spreadsheet takes `text` for a formula. A number such as `-17` is not one, nor is a lone `+`.
#[inline]
pub(super) fn is_formula(text: &str) -> bool {
    let is_number = || crate::text::looks_numeric(text.as_bytes());
    text.starts_with(['\t', '\r'])
        || (text.trim_start().starts_with(['=', '+', '-', '@']) && text.len() > 1 && !is_number())
}

/// Whether a formula is a bare name, such as the handle `@ann`, which can call nothing.
pub(super) fn is_inert(formula: &str) -> bool {
    let name = formula.strip_prefix(['+', '-', '@']);
    name.is_some_and(|name| name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter)))
}

/// Whether `text` would be read as a formula with a guard in front, and so needs one more.
#[inline]
pub(crate) fn looks_guarded(text: &str) -> bool {
    text.starts_with('\'') && is_formula(text.trim_start_matches('\''))
}

/// A label without the `'` that our own outputs put in front of a formula.
#[inline]
pub(crate) fn unguarded(text: &str) -> &str {
    if looks_guarded(text) { &text[1..] } else { text }
}

/// `text` with its control characters spelled out, but for tabs and line ends, so that a terminal obeys none of them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_code = |letter: char| letter.is_control() && !matches!(letter, '\t' | '\n');
    if !text.contains(is_code) {
        return Cow::Borrowed(text);
    }
    let spell = |letter: char| if is_code(letter) { letter.escape_default().to_string() } else { letter.to_string() };
    Cow::Owned(text.replace("\r\n", "\n").chars().map(spell).collect())
}
