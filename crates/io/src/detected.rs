//! What a reader worked out about a file.

use std::fmt;

use crate::error::counted;
use crate::text::Input;
use crate::{Decimal, Separator};

/// How a file was read. It displays as a phrase such as `comma-separated, with a header`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detected {
    /// What messages call the file.
    pub name: String,
    /// The worksheet, if the file is a workbook.
    pub sheet: Option<String>,
    /// What stands between the cells.
    pub separator: Separator,
    /// The decimal mark.
    pub decimal: Decimal,
    /// Whether there is a row of column names.
    pub header: bool,
    /// Decisions that the user should hear of, each a clause in lower case: what was passed over, and why.
    pub notes: Vec<String>,
}

impl Detected {
    pub(crate) fn new(input: &Input, separator: Separator, decimal: Option<Decimal>, header: bool) -> Self {
        Self {
            name: input.name.clone(),
            sheet: input.sheet.clone(),
            separator,
            decimal: decimal.unwrap_or(Decimal::Point),
            header,
            notes: input.notes.clone(),
        }
    }

    /// Notes that `count` of `noun` were treated in some way, unless there are none.
    pub(crate) fn note(&mut self, count: usize, noun: &str, treatment: &str) {
        if count > 0 {
            self.notes.push(format!("{} {treatment}", counted(count, noun)));
        }
    }
}

impl fmt::Display for Detected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sheet {
            Some(_) => write!(f, "xlsx")?,
            None => write!(f, "{}-separated", self.separator.name())?,
        }
        if self.decimal == Decimal::Comma {
            write!(f, ", decimal commas")?;
        }
        write!(f, ", {} header", if self.header { "with a" } else { "no" })
    }
}
