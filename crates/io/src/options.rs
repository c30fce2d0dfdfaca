//! The reading options that every kind of file shares.

use std::str::FromStr;

use crate::Error;

/// How a file is spelled. Whatever is left as `None` is worked out from the file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// What stands between the cells.
    pub separator: Option<Separator>,
    /// Whether the table starts with a row of column names.
    pub header: Option<bool>,
    /// The worksheet of an xlsx file, by name or by position from 1. The default is the first that holds a table.
    pub sheet: Option<String>,
    /// The text encoding, by a WHATWG label such as `windows-1252` or `utf-16le`.
    pub encoding: Option<String>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// Words or numbers that mean "missing", besides the usual ones.
    pub missing_values: Vec<String>,
}

absentia_numeric::setters!(ReadOptions {
    separator: Option<Separator>,
    header: Option<bool>,
    sheet: Option<String>,
    encoding: Option<String>,
    decimal: Option<Decimal>,
    missing_values: Vec<String>,
});

/// What stands between the cells of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Separator {
    /// A tab.
    Tab,
    /// `,`
    Comma,
    /// `;`
    Semicolon,
    /// `|`
    Pipe,
    /// `::`, as in the older MovieLens files.
    DoubleColon,
    /// Any run of spaces and tabs.
    Space,
}

impl Separator {
    /// Every separator, in the order of preference when several fit a file equally well.
    pub(crate) const ALL: [Self; 6] =
        [Self::Tab, Self::DoubleColon, Self::Semicolon, Self::Comma, Self::Pipe, Self::Space];

    /// The separator as it is written in a file.
    pub const fn symbol(self) -> &'static str {
        match self {
            Self::Tab => "\t",
            Self::Comma => ",",
            Self::Semicolon => ";",
            Self::Pipe => "|",
            Self::DoubleColon => "::",
            Self::Space => " ",
        }
    }

    /// The separator in a word.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Tab => "tab",
            Self::Comma => "comma",
            Self::Semicolon => "semicolon",
            Self::Pipe => "pipe",
            Self::DoubleColon => "double-colon",
            Self::Space => "space",
        }
    }
}

/// Takes a separator's name or symbol, or `\t`.
impl FromStr for Separator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = if text == "\\t" { "\t" } else { text };
        let named = |it: &Self| it.symbol() == text || it.name().eq_ignore_ascii_case(text);
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            Error::Usage(format!("{text:?} is not a separator; use tab, comma, semicolon, pipe, space or ::"))
        })
    }
}

/// The mark between the whole and the fractional part of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `3.5`
    Point,
    /// `3,5`
    Comma,
}

/// Takes `point`, `comma` or the mark itself.
impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "." | "point" | "dot" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(Error::Usage(format!("{text:?} is not a decimal mark; use point or comma"))),
        }
    }
}
