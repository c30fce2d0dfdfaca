//! Matches a header with the table of formats.

use std::fmt;

use super::formats::{BY_HEADER, PLAIN};
use super::pattern::Keys;
use super::spec::{Measurements, Scale, Spec};

/// The tool or standard that a table comes from. It displays as a name such as `MaxQuant table`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(pub(super) &'static str);

impl Format {
    /// Any table of no known format.
    pub const PLAIN: Self = Self(PLAIN.name);
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl Spec {
    /// The format of a table with these columns.
    pub fn of_header(keys: Keys) -> Option<Self> {
        // A table of thousands of samples is passed over quickly, since annotations stand at its ends.
        const END: usize = 100;
        let ends =
            [&keys.0[..keys.0.len().min(END)], &keys.0[keys.0.len().saturating_sub(END).max(END).min(keys.0.len())..]];
        let is_signed = |spec: &&Self| {
            ends.iter().any(|end| Keys(end).first(spec.signature[0]).is_some())
                && spec.signature[1..].iter().all(|columns| keys.first(columns).is_some())
        };
        let signed = Vec::from_iter(BY_HEADER.iter().filter(is_signed));
        // Where the measurements were renamed, the tool is still known but its scale is not.
        let renamed = signed.iter().find(|spec| matches!(spec.measurements, Measurements::Named(_)));
        let renamed = renamed.map(|&&spec| Self { measurements: Measurements::Rest, scale: Scale::Unknown, ..spec });
        signed.into_iter().find(|spec| spec.has_measurements(keys)).copied().or(renamed)
    }
}
