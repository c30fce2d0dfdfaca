//! What a reader worked out about a file.

use std::fmt;

use crate::text::Input;
use crate::words::counted;
use crate::{Decimal, Message, Separator};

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
    /// Decisions that the user should hear of: what was passed over, and why.
    pub notes: Vec<Message>,
    /// Doubts that the user should settle.
    pub warnings: Vec<Message>,
    container: Option<&'static str>,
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
            warnings: Vec::new(),
            container: input.container,
        }
    }

    /// Notes that `count` of `noun` were treated in some way, unless there are none.
    pub(crate) fn note(&mut self, count: usize, noun: &str, treatment: impl Into<Message>) {
        if count > 0 {
            self.notes.push(Message::from(counted(count, noun) + " ").then(treatment));
        }
    }
}

impl fmt::Display for Detected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.container {
            Some(container) if self.sheet.is_none() => return f.write_str(container),
            Some(container) => f.write_str(container)?,
            None => write!(f, "{}-separated", self.separator.name())?,
        }
        if self.decimal == Decimal::Comma {
            write!(f, ", decimal commas")?;
        }
        write!(f, ", {} header", if self.header { "with a" } else { "no" })
    }
}
