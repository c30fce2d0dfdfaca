//! The columns that an option, a design or the format picks, and the option that would pick some others.

use std::collections::HashSet;

use absentia_matrix::Design;
use wildmatch::WildMatch;

use super::frame::Frame;
use super::names::bare_name;
use super::pattern::spaced;
use super::spec::Measurements;
use super::{MatrixOptions, forms};
use crate::design::Spellings;
use crate::error::Fault;
use crate::message::message;
use crate::words::listed;
use crate::{DesignTable, Error, Hint, Setting};

/// The columns that may hold measurements, rising.
pub(super) struct Candidates {
    pub columns: Vec<usize>,
    /// Whether they all do.
    pub certain: bool,
}

pub(super) fn candidates(frame: &Frame, options: &MatrixOptions) -> Result<Candidates, Fault> {
    let (mut columns, certain) = if !options.columns.is_empty() {
        (selected(frame, &options.columns).map_err(|pattern| frame.no_match(Setting::Columns, pattern))?, true)
    } else if let Some(declared) = &frame.declared {
        (declared.clone(), true)
    } else if frame.has_header() {
        let mut columns = frame.spec.columns(frame.keys());
        columns.retain(|column| frame.barred.binary_search(column).is_err());
        // A site's column without a form is the sum of its forms, and stands for the site.
        let is_whole = |column: &usize| forms::split(&frame.names[*column]).1.is_none();
        let is_named = matches!(frame.spec.measurements, Measurements::Named(_));
        if is_named && columns.iter().any(is_whole) {
            columns.retain(is_whole);
        }
        (columns, is_named)
    } else {
        ((0..frame.width.0).collect(), false)
    };
    columns.retain(|column| !frame.label.contains(column));
    if columns.is_empty() { Err(no_samples(frame)) } else { Ok(Candidates { columns, certain }) }
}

pub(super) fn no_samples(frame: &Frame) -> Fault {
    let (names, separator) = (frame.listed(), frame.splitter.separator.name());
    Fault::general(if frame.is_plain() {
        let cause = format!("no column holds measurements; the columns are {names} (taking {separator} as the ");
        message![cause, Setting::Separator, ")"]
    } else {
        let cause = format!("this {} has no column of quantities for each sample; it has {names} (", frame.format);
        message![cause, Setting::Columns, " picks some)"]
    })
}

/// The columns that `patterns` match, or else the pattern that matches none.
pub(super) fn selected<'p>(frame: &Frame, patterns: &'p [String]) -> Result<Vec<usize>, &'p str> {
    let names = Vec::from_iter((0..frame.width.0).map(|column| frame.name(column)));
    let mut chosen = vec![false; names.len()];
    for pattern in patterns {
        let matching = |matches: &dyn Fn(&str) -> bool| {
            let columns = (0..names.len()).filter(|&column| !frame.label.contains(&column) && matches(&names[column]));
            Some(Vec::from_iter(columns)).filter(|columns| !columns.is_empty())
        };
        let (exact, loose) = (WildMatch::new(pattern), WildMatch::new_case_insensitive(pattern));
        let found = matching(&|name| exact.matches(name)).or_else(|| matching(&|name| loose.matches(name)));
        let found = found.or_else(|| positions(pattern, names.len())).ok_or(pattern.as_str())?;
        found.into_iter().for_each(|column| chosen[column] = true);
    }
    Ok((0..names.len()).filter(|&column| chosen[column]).collect())
}

/// The columns of a range such as `3-8`, counted from 1.
fn positions(range: &str, width: usize) -> Option<Vec<usize>> {
    let (first, last) = range.split_once('-')?;
    let (first, last) = (first.parse::<usize>().ok()?.checked_sub(1)?, last.parse().ok()?);
    (first < last && last <= width).then(|| (first..last).collect())
}

/// The shortest option that picks just `columns`, which rise.
pub(super) fn hint(frame: &Frame, columns: &[usize]) -> Hint {
    const MOST: usize = 6;
    let names = Vec::from_iter(columns.iter().map(|&column| frame.name(column)));
    let first = names.first().map_or("", String::as_str);
    let cuts = || first.char_indices().map(|(at, _)| at).chain([first.len()]).take(200);
    let start = cuts().map(|at| &first[..at]).filter(|start| names.iter().all(|name| name.starts_with(start))).last();
    let end = cuts().map(|at| &first[at..]).find(|end| names.iter().all(|name| name.ends_with(end)));
    let (start, end) = (start.unwrap_or(""), end.unwrap_or(""));
    let mut seen = HashSet::new();
    let by_stem = names.iter().map(|name| match name.find(|letter: char| letter.is_ascii_digit()) {
        Some(at) if at > 0 => format!("{}*", &name[..at]),
        _ => name.clone(),
    });
    let by_stem = Vec::from_iter(by_stem.filter(|pattern| seen.insert(pattern.clone())));
    let shared = [format!("{start}*"), format!("*{end}"), format!("{start}*{end}")];
    let choices =
        shared.into_iter().filter(|_| names.len() > 1).map(|pattern| vec![pattern]).chain([by_stem, names.clone()]);
    let mut exact = choices.filter(|it| it.len() <= MOST && selected(frame, it).is_ok_and(|found| found == columns));
    let runs = columns.chunk_by(|a, b| a + 1 == *b).map(|run| format!("{}-{}", run[0] + 1, run[run.len() - 1] + 1));
    Setting::Columns.to_all(exact.next().unwrap_or_else(|| runs.collect()))
}

/// The columns of the design's samples, and the design in their order.
///
/// An exact name may be any column's. A shortened one must be among the candidates, or `a` would match both
/// `Intensity a` and `LFQ intensity a`.
pub(super) fn of_design(
    frame: &Frame,
    candidates: &[usize],
    design: &DesignTable,
) -> Result<(Candidates, Design), Error> {
    let names = Vec::from_iter((0..frame.width.0).map(|column| frame.name(column)));
    let has_forms = candidates.iter().all(|&column| forms::split(&names[column]).1.is_some());
    let sample = |column: usize| if has_forms { forms::split(&names[column]).0 } else { &names[column] };
    let mut seen = HashSet::new();
    let firsts = Vec::from_iter(candidates.iter().copied().filter(|&it| !has_forms || seen.insert(sample(it))));
    let among = |spell| Spellings::new(spell, firsts.iter().map(|&column| (column, sample(column))));
    let others = || names.iter().enumerate().filter(|(column, _)| !frame.label.contains(column));
    let spellings = [
        among(str::to_owned),
        Spellings::new(str::to_owned, others()),
        among(spaced),
        among(bare_name),
        Spellings::new(spaced, others()),
    ];
    let (mut columns, design) = design.find(&spellings, &names, &listed(firsts.iter().map(|&it| sample(it))))?;
    if has_forms && columns.iter().all(|column| firsts.contains(column)) {
        let picked = HashSet::<_>::from_iter(columns.iter().map(|&column| sample(column)));
        columns = candidates.iter().copied().filter(|&column| picked.contains(sample(column))).collect();
    }
    Ok((Candidates { columns, certain: true }, design))
}
