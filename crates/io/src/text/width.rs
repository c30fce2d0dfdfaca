//! The checks on a record as a whole.

use super::Field;
use crate::error::Fault;
use crate::words::counted;

/// Whether a record holds nothing but separators and spaces.
#[inline]
pub(crate) fn is_blank(fields: &[Field]) -> bool {
    fields.iter().all(|field| field.is_empty())
}

/// How many fields the rows of a table have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Width(pub usize);

impl Width {
    /// Refuses a record that is too short, or that has anything beyond the last column.
    #[inline]
    pub fn check(self, fields: &[Field]) -> Result<(), Fault> {
        match fields.get(self.0..) {
            Some(extra) if is_blank(extra) => Ok(()),
            _ => Err(self.mismatch(fields)),
        }
    }

    #[cold]
    fn mismatch(self, fields: &[Field]) -> Fault {
        let hint = if fields.len() < self.0 {
            "the line or the file may be cut short"
        } else {
            "a cell that holds the separator needs quotes"
        };
        let found = counted(fields.len(), "field");
        Fault::at(fields[0].start, format!("{found} where the table has {}; {hint}", self.0))
    }
}
