//! Numbers and missing values as tables spell them.

use std::borrow::Cow;

use crate::message::message;
use crate::words::quoted;
use crate::{Decimal, Matrix, Message, ReadOptions, Separator, Setting};

/// A cell as its file stores it.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Text(&'a [u8]),
    /// A number that the file stores as one. A null is NaN.
    Number(f64),
}

impl<'a> Value<'a> {
    /// The cell as a table of text would have it.
    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            Self::Number(number) => {
                let mut text = Vec::new();
                push_float(&mut text, number);
                Cow::Owned(text)
            }
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            Self::Number(number) => number.is_nan(),
        }
    }
}

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell {
    /// A finite number.
    Number(f64),
    Missing,
    /// Anything else.
    Word,
}

const INFINITY: &[u8] = b"Inf";
const MISSING: [&[u8]; 12] =
    [b"", b"NA", b"NaN", b"-NaN", b"null", b"#N/A", b"N/A", b"<NA>", b"None", b"\\N", b"Filtered", b"NaT"];

/// Reads the cells of one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Numbers {
    /// `None` until the file shows which mark it uses. Either is then taken where it is unambiguous.
    pub decimal: Option<Decimal>,
    /// Whether the file is known to separate thousands, so that `1,234` can be read as such.
    grouped: bool,
    missing_words: Vec<Vec<u8>>,
    missing_numbers: Vec<f64>,
}

impl Numbers {
    pub fn new(options: &ReadOptions) -> Self {
        let mut numbers = Self { decimal: options.decimal, grouped: options.decimal.is_some(), ..Self::default() };
        for value in &options.missing_values {
            let value = value.trim().as_bytes();
            match numbers.cell(value) {
                Cell::Number(number) => numbers.missing_numbers.push(number),
                _ => numbers.missing_words.push(value.to_vec()),
            }
        }
        numbers
    }

    /// The same with a format's own words for a gap. Its zeros are the caller's to handle.
    pub fn with_missing(mut self, words: &[&str]) -> Self {
        self.missing_words.extend(words.iter().map(|word| word.as_bytes().to_vec()));
        self
    }

    /// Takes the decimal mark from the votes of the file's cells, unless an option gave it.
    pub fn settle(&mut self, votes: &Votes, separator: Separator) {
        if self.decimal.is_none() {
            self.grouped = votes.grouped;
            self.decimal = if votes.comma > votes.point {
                Some(Decimal::Comma)
            } else if votes.point > 0 {
                Some(Decimal::Point)
            } else {
                // Semicolons exist to leave the comma free for decimals.
                (separator == Separator::Semicolon && votes.comma_or_thousands > 0).then_some(Decimal::Comma)
            };
        }
    }

    #[inline(never)]
    pub fn cell(&self, text: &[u8]) -> Cell {
        self.parse(text)
    }

    #[inline(always)]
    fn parse(&self, text: &[u8]) -> Cell {
        let plain = match *text {
            [digit @ b'0'..=b'9'] => Some(f64::from(digit - b'0')),
            [] | [b'N', b'A'] => return Cell::Missing,
            _ if self.decimal == Some(Decimal::Comma) => None,
            _ => fast_float2::parse(text).ok(),
        };
        match plain.or_else(|| self.localised(text)) {
            Some(number) if self.missing_numbers.contains(&number) => Cell::Missing,
            Some(number) if number.is_finite() => Cell::Number(number),
            Some(number) if number.is_nan() || number < 0.0 => Cell::Missing,
            _ if self.is_missing(text) => Cell::Missing,
            _ => Cell::Word,
        }
    }

    /// Like [`Self::cell`], for the loops over all cells, which may be stored as numbers.
    #[inline(always)]
    pub fn value(&self, value: Value) -> Cell {
        match value {
            Value::Text(text) => self.parse(text),
            Value::Number(number) if self.missing_numbers.contains(&number) => Cell::Missing,
            Value::Number(number) if number.is_finite() => Cell::Number(number),
            Value::Number(f64::INFINITY) if !self.is_missing(INFINITY) => Cell::Word,
            Value::Number(_) => Cell::Missing,
        }
    }

    fn is_missing(&self, text: &[u8]) -> bool {
        MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)) || self.is_named_missing(text)
    }

    /// Whether an option or the format says that this word is a gap.
    #[inline]
    pub fn is_named_missing(&self, text: &[u8]) -> bool {
        self.missing_words.iter().any(|word| word.eq_ignore_ascii_case(text))
    }

    fn localised(&self, text: &[u8]) -> Option<f64> {
        let allowed = |reading: &Reading| !reading.could_be_either || self.grouped;
        let reading = match self.decimal {
            Some(decimal) => read(text, decimal).filter(allowed),
            None => match (read(text, Decimal::Point), read(text, Decimal::Comma)) {
                (Some(point), Some(comma)) if point.value != comma.value => None,
                (point, comma) => point.or(comma),
            },
        };
        reading.map(|reading| reading.value)
    }

    /// Why `text`, which [`Self::cell`] called a word, is refused.
    pub fn complaint(&self, text: &[u8]) -> Message {
        let (cell, mark) = (quoted(text), |mark| Setting::Decimal.to(mark));
        match read(text, Decimal::Point).or_else(|| read(text, Decimal::Comma)) {
            Some(reading) if reading.value.is_infinite() => message![cell, " is infinite"],
            Some(reading) if reading.value.abs() > Matrix::MAX_VALUE => message![cell, " is too large"],
            Some(_) if self.decimal.is_none() => {
                let doubt = " may have a decimal comma or a thousands separator; say which with ";
                message![cell, doubt, mark("comma"), " or ", mark("point")]
            }
            Some(_) => {
                let cause = " does not use the same decimal mark as the rest of the file (";
                message![cell, cause, Setting::Decimal, " sets the mark)"]
            }
            None => message![cell, " is not a number (if it means missing, name it with ", Setting::MissingValue, ")"],
        }
    }
}

struct Reading {
    value: f64,
    /// Whether a point or comma was taken as separating thousands.
    grouped: bool,
    /// Whether that separator could have been a decimal mark, as in `1,234`.
    could_be_either: bool,
}

/// Reads a number with the given decimal mark, thousands in groups of three, and a typographic minus.
fn read(text: &[u8], decimal: Decimal) -> Option<Reading> {
    const SPACES: [&[u8]; 5] = [b" ", b"'", b"\xa0", "\u{a0}".as_bytes(), "\u{202f}".as_bytes()];
    let (mark, other): (u8, &[u8]) = match decimal {
        Decimal::Point => (b'.', b","),
        Decimal::Comma => (b',', b"."),
    };
    let mut plain = [0; 64];
    let (sign, unsigned) = match text {
        [b'-', rest @ ..] | [0xe2, 0x88, 0x92, rest @ ..] => (-1.0, rest),
        _ => (1.0, text),
    };
    if unsigned.len() > plain.len() || unsigned.starts_with(b"-") {
        return None;
    }
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut length = digits(unsigned);
    plain[..length].copy_from_slice(&unsigned[..length]);
    let (mut rest, mut groups) = (&unsigned[length..], 0);
    if (1..=3).contains(&length) && unsigned[0] != b'0' {
        while let Some(group) = [other].iter().chain(&SPACES).find_map(|gap| rest.strip_prefix(*gap))
            && digits(group) == 3
        {
            groups += usize::from(rest.starts_with(other));
            plain[length..length + 3].copy_from_slice(&group[..3]);
            (length, rest) = (length + 3, &group[3..]);
        }
    }
    for &byte in rest {
        if byte == other[0] {
            return None;
        }
        plain[length] = if byte == mark { b'.' } else { byte };
        length += 1;
    }
    Some(Reading {
        value: sign * fast_float2::parse::<f64, _>(&plain[..length]).ok()?,
        grouped: groups > 0,
        could_be_either: groups == 1 && !rest.contains(&mark),
    })
}

/// The number in `text`, if it is written as an integer.
pub(crate) fn whole(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Whether `text` is a number under either decimal mark.
pub(crate) fn looks_numeric(text: &[u8]) -> bool {
    let finite = |decimal| read(text, decimal).is_some_and(|reading| reading.value.is_finite());
    finite(Decimal::Point) || finite(Decimal::Comma)
}

/// Like [`looks_numeric`], but infinity counts too.
pub(crate) fn resembles_number(text: &[u8]) -> bool {
    read(text, Decimal::Point).or_else(|| read(text, Decimal::Comma)).is_some()
}

/// What a file's cells say about its decimal mark.
#[derive(Debug, Default)]
pub(crate) struct Votes {
    point: usize,
    comma: usize,
    comma_or_thousands: usize,
    grouped: bool,
}

impl Votes {
    pub fn add(&mut self, text: &[u8]) {
        if !text.iter().any(|byte| b".,".contains(byte)) {
            return;
        }
        match (read(text, Decimal::Point), read(text, Decimal::Comma)) {
            (Some(_), Some(_)) => self.comma_or_thousands += usize::from(text.contains(&b',')),
            (Some(reading), None) => {
                self.point += 1;
                self.grouped |= reading.grouped;
            }
            (None, Some(reading)) => {
                self.comma += 1;
                self.grouped |= reading.grouped;
            }
            (None, None) => {}
        }
    }

    /// Whether further cells are unlikely to change the outcome.
    pub fn are_enough(&self) -> bool {
        self.point + self.comma >= 500
    }
}

/// Appends the shortest text that reads back as `value`, without a trailing `.0`; `NA` if it is not finite.
#[inline]
pub(crate) fn push_number<T: zmij::Float + Into<f64> + Copy>(out: &mut Vec<u8>, value: T) {
    if value.into().is_finite() {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(value).as_bytes();
        out.extend_from_slice(text.strip_suffix(b".0").unwrap_or(text));
    } else {
        out.extend_from_slice(b"NA");
    }
}

/// The number that `value` is written as: 0.1, not 0.10000000149.
#[cfg(feature = "parquet")]
#[inline]
pub(super) fn as_written(value: f32) -> f64 {
    let is_short = value.abs() < 1e4 && 4.0 * value == (4.0 * value) as i32 as f32;
    let written = || fast_float2::parse(zmij::Buffer::new().format_finite(value)).ok();
    (!is_short && value.is_finite()).then(written).flatten().unwrap_or(value.into())
}

/// Like [`push_number`], for a value of an input, whose infinity must not pass for a gap.
pub(super) fn push_float<T: zmij::Float + Into<f64> + Copy>(out: &mut Vec<u8>, value: T) {
    if value.into() == f64::INFINITY { out.extend_from_slice(INFINITY) } else { push_number(out, value) }
}

#[inline]
pub(crate) fn push_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}
