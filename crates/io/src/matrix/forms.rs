//! MaxQuant's site tables, which give each sample a column for each form of a site: `___1` where the peptide carried one
//! modification, `___2` for two, and `___3` for more. Each form is a feature of its own.

use std::collections::{HashMap, HashSet};

use absentia_matrix::Matrix;

use super::pattern::{Keys, spaced};

/// A column's name without its form, and the form.
pub(super) fn split(name: &str) -> (&str, Option<usize>) {
    match name.as_bytes() {
        [_, .., b'_', b'_', b'_', form @ b'1'..=b'3'] => (&name[..name.len() - 4], Some(usize::from(form - b'1'))),
        _ => (name, None),
    }
}

const FORMS: usize = 3;

/// Whether a table with these columns may be of sites, as opposed to protein groups or peptides.
pub(super) fn may_be_sites(keys: Keys) -> bool {
    keys.first("proteins|leading proteins").is_some() && keys.first("protein ids|sequence").is_none()
}

/// Puts `___` back where a tool that tidies names has made `a 1`, `a_2` or `a.3` of it, or the forms would pass for
/// replicates. Three columns in a row are forms if they add 1, 2 and 3 to another column's name or to a TMT channel's.
pub(super) fn restore(names: &mut [String]) {
    let keys = Vec::from_iter(names.iter().map(|name| spaced(name)));
    let stem = |at: usize, form: usize| keys.get(at)?.strip_suffix(['1', '2', '3', '4'][form])?.strip_suffix(' ');
    let known = HashSet::<_>::from_iter(keys.iter().map(String::as_str));
    let is_channel =
        |stem: &str| stem.starts_with("reporter intensity") && stem.contains(|it: char| it.is_ascii_digit());
    let starts_forms = |&at: &usize| match stem(at, 0) {
        Some(first) if (1..=FORMS).all(|form| (stem(at + form, form) == Some(first)) == (form < FORMS)) => {
            match first {
                // The forms of the total follow it. Samples that are called 1, 2 and 3 come later.
                "intensity" => at > 0 && keys[at - 1] == first,
                _ => is_channel(first) || (first.starts_with("intensity") && known.contains(first)),
            }
        }
        _ => false,
    };
    let starts = Vec::from_iter((0..keys.len()).filter(starts_forms));
    let is_rewritten = starts.iter().any(|&at| stem(at, 0) != Some("intensity"));
    if is_rewritten && names.iter().all(|name| split(name).1.is_none()) {
        for (at, form) in starts.iter().flat_map(|&at| (at..).zip(1..=FORMS)) {
            let is_joint = |letter: char| !letter.is_alphanumeric();
            let name = names[at].trim_end_matches(is_joint).trim_end_matches(char::is_numeric);
            names[at] = format!("{}___{form}", name.trim_end_matches(is_joint));
        }
    }
}

/// How the cells of a site table make a matrix with a row for each form that was seen at all.
pub(super) struct Forms {
    pub samples: Vec<String>,
    /// The sample and the form of each column of the file.
    columns: Vec<(usize, usize)>,
    /// The row of the file and the form that each row of the matrix stands for.
    pub rows: Vec<(usize, usize)>,
    records: usize,
}

impl Forms {
    /// `None` unless each of `names` has a form. `cells` are those of the file, row after row.
    pub fn of(names: &[String], cells: &[f64]) -> Option<Self> {
        let (mut samples, mut numbers) = (Vec::new(), HashMap::new());
        let place = |name| {
            let (sample, form) = split(name);
            let (form, next) = (form?, numbers.len());
            let number = *numbers.entry(sample).or_insert(next);
            samples.extend((number == next).then(|| sample.to_owned()));
            Some((number, form))
        };
        let columns: Vec<_> = names.iter().map(String::as_str).map(place).collect::<Option<_>>()?;
        if columns.len() == samples.len() {
            return None;
        }
        let mut rows = Vec::new();
        for (record, row) in cells.chunks_exact(columns.len()).enumerate() {
            let is_seen = |form: &usize| row.iter().zip(&columns).any(|(cell, at)| at.1 == *form && !cell.is_nan());
            rows.extend((0..FORMS).filter(is_seen).map(|form| (record, form)));
        }
        Some(Self { samples, records: cells.len() / columns.len(), columns, rows })
    }

    /// Each cell of the matrix with the cell of the file that it is.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        self.rows.iter().enumerate().flat_map(move |(row, &(record, form))| {
            let columns = self.columns.iter().enumerate().filter(move |(_, place)| place.1 == form);
            columns.map(move |(at, place)| (row * self.samples.len() + place.0, record * self.columns.len() + at))
        })
    }

    /// The matrix's cells from the file's.
    pub fn unfold(&self, cells: &[f64]) -> Vec<f64> {
        let mut values = vec![f64::NAN; self.rows.len() * self.samples.len()];
        self.places().for_each(|(ours, theirs)| values[ours] = cells[theirs]);
        values
    }

    /// The file's cells from the matrix, with NaN for the forms that were never seen.
    pub fn fold(&self, matrix: &Matrix) -> Vec<f64> {
        let mut cells = vec![f64::NAN; self.records * self.columns.len()];
        self.places().for_each(|(ours, theirs)| cells[theirs] = matrix.values()[ours]);
        cells
    }
}
