//! Tells the columns of measurements from the labels and the annotations.

use std::collections::HashSet;

use wildmatch::WildMatch;

use super::frame::Frame;
use super::names::{is_annotation_name, is_label_name, is_numbered, stem};
use super::scan::Profile;
use super::{Format, MatrixOptions, Purpose};
use crate::error::Fault;

/// The columns that may hold measurements, rising, and whether an option or the format says that they all do.
pub(super) fn candidates(frame: &Frame, options: &MatrixOptions) -> Result<(Vec<usize>, bool), Fault> {
    let all = (0..frame.width.0).filter(|&column| frame.label != Some(column));
    let (columns, certain) = if !options.columns.is_empty() {
        let mut chosen = vec![false; frame.width.0];
        for pattern in &options.columns {
            let matchers = [WildMatch::new(pattern), WildMatch::new_case_insensitive(pattern)];
            let matcher =
                matchers.iter().find(|matcher| all.clone().any(|column| matcher.matches(&frame.name(column))));
            let matcher = matcher.ok_or_else(|| {
                Fault::general(format!("no column matches --columns {pattern:?}; there are {}", frame.listed()))
            })?;
            all.clone().for_each(|column| chosen[column] |= matcher.matches(&frame.name(column)));
        }
        (Vec::from_iter(all.filter(|&column| chosen[column])), true)
    } else if let Some(shape) = frame.gct {
        (all.filter(|&column| column >= shape.leading_columns).collect(), true)
    } else if let Some(mut columns) = frame.format.sample_columns(&frame.keys) {
        // MaxQuant's site tables repeat each sample for every multiplicity, as `Intensity A___1`.
        let is_repeat = |column: usize| frame.format == Format::MaxQuant && frame.names[column].contains("___");
        columns.retain(|&column| frame.label != Some(column) && !is_repeat(column));
        (columns, frame.format != Format::DiaNn)
    } else {
        (all.collect(), frame.format == Format::Geo)
    };
    if columns.is_empty() { Err(no_samples(frame)) } else { Ok((columns, certain)) }
}

fn no_samples(frame: &Frame) -> Fault {
    let (names, separator) = (frame.listed(), frame.splitter.separator.name());
    Fault::general(format!(
        "no column holds measurements; the columns are {names} (taking {separator} as the --separator)"
    ))
}

pub(super) struct Choice {
    /// The columns of measurements, rising.
    pub samples: Vec<usize>,
    pub label: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    /// Numbers that describe the rows.
    Annotation,
    /// No cell holds anything.
    Empty,
    Sample,
}

struct Column<'a> {
    index: usize,
    name: &'a str,
    stem: String,
    profile: &'a Profile,
    kind: Kind,
}

pub(super) fn choose(
    frame: &Frame,
    candidates: &[usize],
    profiles: &[Profile],
    certain: bool,
    purpose: Purpose,
) -> Result<Choice, Fault> {
    let mut columns = Vec::from_iter(candidates.iter().zip(profiles).map(|(&index, profile)| {
        let name = frame.names.get(index).map_or("", String::as_str);
        Column { index, name, stem: stem(name), profile, kind: kind_of(profile) }
    }));
    let (samples, label) = if certain {
        // A pattern such as `*` also matches the labels.
        let is_label = |column: &Column| column.index == 0 && column.profile.numbers == 0 && column.kind == Kind::Text;
        let samples = Vec::from_iter(columns.iter().filter(|column| !is_label(column)).map(|column| column.index));
        let first_is_label = columns.first().is_some_and(|first| first.index > 0 || is_label(first));
        (samples, first_is_label.then_some(0))
    } else {
        if frame.label.is_none() && first_holds_labels(&columns, frame.has_header(), purpose) {
            columns[0].kind = Kind::Annotation;
        }
        if purpose == Purpose::Measurements {
            set_aside_by_name(&mut columns);
        }
        claim_samples_with_words(&mut columns);
        if purpose == Purpose::Measurements && frame.has_header() {
            set_aside_outliers(&mut columns);
            set_aside_counts(&mut columns);
        }
        (with_empty_samples(&columns, frame.has_header()), label_of(&columns))
    };
    if samples.is_empty() { Err(no_samples(frame)) } else { Ok(Choice { samples, label: frame.label.or(label) }) }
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

/// The first column if it can be, and otherwise the likeliest.
fn label_of(columns: &[Column]) -> Option<usize> {
    let described = columns
        .iter()
        .filter(|column| column.kind != Kind::Sample && column.profile.numbers + column.profile.words > 0);
    let merit = |column: &Column| {
        let (text, named, first) = (column.kind == Kind::Text, is_label_name(column.name), column.index == 0);
        [first && (text || named || column.name.is_empty()), text && named, text, first || named]
            .iter()
            .position(|&holds| holds)
    };
    described.filter_map(|column| Some((merit(column)?, column.index))).min().map(|(_, index)| index)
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

/// Sets aside the columns named like annotations, unless no other holds numbers.
fn set_aside_by_name(columns: &mut [Column]) {
    // A sample may be called `patient`, but ids have no fractions.
    let holds_ids = |column: &Column| is_label_name(column.name) && !is_fractional(column.profile);
    let named = Vec::from_iter(columns.iter().map(|column| is_annotation_name(column.name) || holds_ids(column)));
    if columns.iter().zip(&named).any(|(column, named)| column.kind == Kind::Sample && !named) {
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
    for at in 1..columns.len() {
        let (column, profile) = (&columns[at], columns[at].profile);
        if column.kind != Kind::Text || is_annotation_name(column.name) || is_label_name(column.name) {
            continue;
        }
        let neighbours = [at - 1, at + 1]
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
fn set_aside_counts(columns: &mut [Column]) {
    const EVIDENCE: usize = 6;
    let measured = |column: &Column| column.kind == Kind::Sample && is_fractional(column.profile);
    let (Some(first), Some(last)) = (columns.iter().position(measured), columns.iter().rposition(measured)) else {
        return;
    };
    let stems = stems(columns, |column| column.profile.fractions > 0);
    let is_count = |(at, column): &(usize, &Column)| {
        let whole = column.profile.fractions == 0 && column.profile.numbers >= EVIDENCE;
        column.kind == Kind::Sample && whole && !(first..=last).contains(at) && !stems.contains(&column.stem)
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
    let is_real = |column: &Column| {
        if has_header { !column.name.is_empty() } else { column.index + 1 < columns.len() }
    };
    let kept = runs.flatten().filter(|column| column.kind == Kind::Sample || is_real(column));
    kept.map(|column| column.index).collect()
}
