//! Tells the columns of measurements from the labels and the annotations, where nothing says which they are.

use std::collections::HashSet;

use super::frame::Frame;
use super::names::{is_annotation_name, is_id_name, is_label_name, is_numbered, stem};
use super::scan::{Cells, Profile};
use super::shape::Shape;
use super::{Purpose, family};
use crate::Message;
use crate::error::Fault;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    /// Numbers that describe the rows.
    Annotation,
    /// No cell holds anything.
    Empty,
    Sample,
}

pub(super) struct Column<'a> {
    /// Where it is in the file.
    pub index: usize,
    /// Where it is among the cells.
    pub position: usize,
    pub name: &'a str,
    pub stem: String,
    profile: &'a Profile,
    kind: Kind,
}

/// The columns of `cells`, which are `candidates`, and what each seems to hold.
pub(super) struct Sorted<'a> {
    frame: &'a Frame,
    cells: &'a Cells,
    columns: Vec<Column<'a>>,
    is_vetted: bool,
}

impl<'a> Sorted<'a> {
    pub fn new(frame: &'a Frame, candidates: &[usize], cells: &'a Cells, purpose: Purpose) -> Self {
        let mut columns = Vec::from_iter(candidates.iter().enumerate().map(|(position, &index)| {
            let (name, profile) = (frame.names.get(index).map_or("", String::as_str), &cells.profiles[position]);
            Column { index, position, name, stem: stem(name), profile, kind: kind_of(profile) }
        }));
        let is_vetted = purpose == Purpose::Measurements && !frame.samples_in_rows;
        if frame.samples_in_rows {
            set_aside_ids(&mut columns, cells, frame.has_header());
        } else if frame.label.is_empty() && first_holds_labels(&columns, frame.has_header(), purpose) {
            columns[0].kind = Kind::Annotation;
        }
        if is_vetted {
            set_aside_by_name(&mut columns, frame.is_plain());
        }
        claim_samples_with_words(&mut columns);
        if is_vetted && frame.has_header() {
            set_aside_outliers(&mut columns);
            set_aside_counts(&mut columns, cells);
        }
        Self { frame, cells, columns, is_vetted }
    }

    fn samples(&self) -> impl Iterator<Item = &Column<'a>> {
        self.columns.iter().filter(|column| column.kind == Kind::Sample)
    }

    /// The columns that would be the samples, unless some of them are replicates by name.
    pub fn unrelated(&self) -> Option<Vec<usize>> {
        let mut stems = HashSet::new();
        self.samples().map(|column| stems.insert(&column.stem).then_some(column.index)).collect()
    }

    /// The columns of measurements, rising, and a warning about them.
    pub fn choose(mut self) -> Result<(Vec<usize>, Option<Message>), Fault> {
        let mut warning = None;
        if self.is_vetted {
            let kept;
            (kept, warning) = family::vet(self.frame, &Vec::from_iter(self.samples()), self.cells)?;
            let dropped = self.columns.iter_mut().filter(|it| kept.binary_search(&it.index).is_err());
            dropped.filter(|it| it.kind == Kind::Sample).for_each(|column| column.kind = Kind::Annotation);
        }
        Ok((with_empty_samples(&self.columns, self.frame.has_header()), warning))
    }
}

/// Where samples are in rows, every column of numbers is a variable but for ids: complete whole numbers, named as such.
fn set_aside_ids(columns: &mut [Column], cells: &Cells, has_header: bool) {
    for column in columns.iter_mut().filter(|column| column.kind == Kind::Sample) {
        let (profile, name) = (column.profile, column.name);
        let is_distinct = || {
            let mut seen = HashSet::new();
            cells.column(column.position).all(|value| seen.insert(value.to_bits()))
        };
        let is_first = column.index == 0;
        let is_named = has_header && (is_label_name(name) || (is_first && name.is_empty()));
        let counts_rows = is_first && profile.counting && profile.numbers >= 8;
        let numbers_rows = counts_rows && (!has_header || ["no", "nr", "number", "n", "x"].contains(&&*column.stem));
        let is_whole = profile.fractions == 0 && profile.numbers + profile.words == cells.rows();
        if is_whole && (is_id_name(name) || numbers_rows || (is_named && is_distinct())) {
            column.kind = Kind::Annotation;
        }
    }
}

fn kind_of(profile: &Profile) -> Kind {
    // One word over and over among numbers, such as `ND`, marks gaps in a sample; it must be reported.
    let marks_gaps = profile.numbers > 0 && !profile.varied_words;
    match (profile.numbers, profile.words) {
        (0, 0) => Kind::Empty,
        (numbers, words) if numbers >= words || marks_gaps => Kind::Sample,
        _ => Kind::Text,
    }
}

fn is_fractional(profile: &Profile) -> bool {
    2 * profile.fractions > profile.numbers
}

/// Whether the first column, though it holds numbers, holds the labels.
fn first_holds_labels(columns: &[Column], has_header: bool, purpose: Purpose) -> bool {
    let [first, others @ ..] = columns else {
        return false;
    };
    let (profile, mut others) = (first.profile, others.iter().filter(|column| column.kind == Kind::Sample));
    if first.index != 0 || first.kind != Kind::Sample || others.clone().next().is_none() {
        return false;
    }
    if has_header && (first.name.is_empty() || is_label_name(first.name)) {
        return true;
    }
    if has_header && others.clone().any(|other| other.stem == first.stem) {
        return false;
    }
    let rows = profile.numbers + profile.words;
    let is_complete = others.clone().all(|other| other.profile.numbers + other.profile.words <= rows);
    let among_fractions =
        profile.fractions == 0 && is_complete && rows >= 4 && others.clone().all(|other| is_fractional(other.profile));
    let rises_alone = profile.rising && rows >= 8 && !others.any(|other| other.profile.rising);
    let counts = profile.counting && has_header && purpose == Purpose::Ratings;
    among_fractions || rises_alone || counts
}

/// Sets aside the columns named like annotations. A plain table keeps them if no other holds numbers.
fn set_aside_by_name(columns: &mut [Column], is_plain: bool) {
    // A sample may be called `patient`, but ids have no fractions.
    let holds_ids = |column: &Column| !is_fractional(column.profile) && is_label_name(column.name);
    let named = Vec::from_iter(columns.iter().map(|column| is_annotation_name(column.name) || holds_ids(column)));
    if !is_plain || columns.iter().zip(&named).any(|(column, named)| column.kind == Kind::Sample && !named) {
        let annotations = columns.iter_mut().zip(named).filter(|(column, named)| *named && column.kind != Kind::Text);
        annotations.for_each(|(column, _)| column.kind = Kind::Annotation);
    }
}

fn stems(columns: &[Column], test: impl Fn(&Column) -> bool) -> HashSet<String> {
    let named = columns.iter().filter(|column| column.kind == Kind::Sample && !column.name.is_empty());
    named.filter(|column| test(column)).map(|column| column.stem.clone()).collect()
}

/// A column of mostly words is still a sample if its name or its place says so, and its words are then errors.
fn claim_samples_with_words(columns: &mut [Column]) {
    let stems = stems(columns, |_| true);
    for at in usize::from(columns[0].index == 0)..columns.len() {
        let (column, profile) = (&columns[at], columns[at].profile);
        if column.kind != Kind::Text || is_annotation_name(column.name) || is_label_name(column.name) {
            continue;
        }
        let neighbours = [at.wrapping_sub(1), at + 1]
            .iter()
            .filter_map(|&at| columns.get(at))
            .filter(|other| other.kind == Kind::Sample)
            .count();
        // A shared stem alone is not enough, since R calls all its columns `V1`, `V2` and so on.
        let is_replicate = stems.contains(&column.stem) && (profile.numbers > 0 || !profile.varied_words);
        let has_values = profile.numbers > 0 || profile.words == 1;
        if is_replicate || (neighbours > 0 && 10 * profile.fractions > profile.words) || (neighbours == 2 && has_values)
        {
            columns[at].kind = Kind::Sample;
        }
    }
}

/// Sets aside the columns of whole numbers, such as ids and counts, that flank columns of fractions.
fn set_aside_counts(columns: &mut [Column], cells: &Cells) {
    const EVIDENCE: usize = 6;
    let measured = |column: &Column| column.kind == Kind::Sample && is_fractional(column.profile);
    let (Some(first), Some(last)) = (columns.iter().position(measured), columns.iter().rposition(measured)) else {
        return;
    };
    let stems = stems(columns, |column| column.profile.fractions > 0);
    let reference =
        Shape::of(cells, columns[(first + last) / 2..].iter().find(|it| measured(it)).map_or(first, |it| it.position));
    // A sample may have been rounded, and a count may be named after its group.
    let is_sample = |column: &Column| match Shape::of(cells, column.position).zip(reference.as_ref()) {
        Some((shape, reference)) if shape.distance(reference) > 100.0 => {
            stems.contains(&column.stem) && is_numbered(column.name)
        }
        Some((shape, reference)) if shape.distance(reference) == 1.0 && shape.correlation(reference) > Some(0.8) => {
            true
        }
        _ => stems.contains(&column.stem),
    };
    let is_count = |(at, column): &(usize, &Column)| {
        let whole = column.profile.fractions == 0 && column.profile.numbers >= EVIDENCE;
        column.kind == Kind::Sample && whole && !(first..=last).contains(at) && !is_sample(column)
    };
    let counts = Vec::from_iter(columns.iter().enumerate().filter(is_count).map(|(at, _)| at));
    // A table of counts may have the odd column of fractions.
    if counts.len() <= columns.iter().filter(|column| measured(column)).count() {
        counts.into_iter().for_each(|at| columns[at].kind = Kind::Annotation);
    }
}

/// Sets aside the few columns of numbers that columns of text cut off from the main run of samples.
fn set_aside_outliers(columns: &mut [Column]) {
    let samples = |run: &[Column]| run.iter().filter(|column| column.kind == Kind::Sample).count();
    let is_text = |column: &Column| column.kind == Kind::Text;
    let Some(main) = columns.split(is_text).max_by_key(|run| samples(run)) else {
        return;
    };
    let (most, stems) = (samples(main), stems(main, |_| true));
    for run in columns.split_mut(is_text).filter(|run| 2 * samples(run) < most) {
        let outliers = run.iter_mut().filter(|column| !stems.contains(&column.stem) && !is_numbered(column.name));
        outliers.for_each(|column| column.kind = Kind::Annotation);
    }
}

/// The samples, with the empty columns that stand among or beside them: samples in which nothing was detected.
fn with_empty_samples(columns: &[Column], has_header: bool) -> Vec<usize> {
    let runs = columns.split(|column| matches!(column.kind, Kind::Text | Kind::Annotation));
    let runs = runs.filter(|run| run.iter().any(|column| column.kind == Kind::Sample));
    // Without a name, an empty last column is only a separator at the end of each line.
    // Among numbered replicates, one with an odd name is an annotation that nothing was written in.
    let (stems, are_numbered) = (stems(columns, |_| true), stems(columns, |it| !is_numbered(it.name)).is_empty());
    let fits = |column: &Column| !are_numbered || is_numbered(column.name) || stems.contains(&column.stem);
    let is_real = |column: &Column| {
        if has_header { !column.name.is_empty() && fits(column) } else { column.position + 1 < columns.len() }
    };
    let kept = runs.flatten().filter(|column| column.kind == Kind::Sample || is_real(column));
    kept.map(|column| column.index).collect()
}
