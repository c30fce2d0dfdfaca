//! Makes sure that the would-be samples of an unknown layout form one family, by their names and by their values.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::columns::hint;
use super::frame::Frame;
use super::names::{has_annotation_word, is_file, is_measure, is_statistic_name, quantity_and_sample};
use super::pattern::spaced;
use super::samples::Column;
use super::scan::Cells;
use super::shape::Shape;
use crate::error::Fault;
use crate::message::message;
use crate::words::{listed, quoted};
use crate::{Message, Setting};

/// A column is this many times larger or smaller than the others before it is in doubt.
const APART: f64 = 3.0;
/// One that is named like the others is a sample with an offset, up to this.
const FAR_APART: f64 = 1e4;
/// So many columns of one name are plainly a family, and only the first are looked at.
const PLAINLY: usize = 100;

struct Member<'a> {
    column: &'a Column<'a>,
    shape: Option<Shape>,
    /// Whether another column has the same name but for its numbers.
    has_siblings: bool,
}

struct Family<'a> {
    frame: &'a Frame,
    members: Vec<Member<'a>>,
    /// The members that are not looked at.
    taken: Vec<usize>,
}

/// The columns among `samples` that are one family, and a warning about any that stand out.
pub(super) fn vet(frame: &Frame, samples: &[&Column], cells: &Cells) -> Result<(Vec<usize>, Option<Message>), Fault> {
    let mut counts = HashMap::<&str, usize>::new();
    samples.iter().for_each(|column| *counts.entry(&column.stem).or_default() += 1);
    let mut family = Family { frame, members: Vec::new(), taken: Vec::new() };
    let mut seen = HashMap::<&str, usize>::new();
    for &column in samples {
        let seen = seen.entry(&column.stem).or_default();
        *seen += 1;
        if *seen > PLAINLY {
            family.taken.push(column.index);
        } else {
            let (shape, has_siblings) = (Shape::of(cells, column.position), counts[column.stem.as_str()] > 1);
            family.members.push(Member { column, shape, has_siblings });
        }
    }
    family.drop_statistics().map_err(|groups| family.two_kinds(samples, &groups))?;
    family.keep_one_quantity().map_err(|groups| family.two_kinds(samples, &groups))?;
    family.refuse_copies().map_err(|groups| family.two_kinds(samples, &groups))?;
    family.drop_summaries();
    let warning = family.compare_values(samples)?;
    Ok((family.with_taken(samples, &indices(&family.members)), warning))
}

/// Sets of columns, each of which could be the samples.
type Groups = Vec<Vec<usize>>;

fn indices<'a>(members: impl IntoIterator<Item = &'a Member<'a>>) -> Vec<usize> {
    members.into_iter().map(|member| member.column.index).collect()
}

fn typical<'a>(members: impl IntoIterator<Item = &'a Member<'a>>) -> Option<Shape> {
    Shape::typical(&Vec::from_iter(members.into_iter().filter_map(|member| member.shape.as_ref())))
}

impl Family<'_> {
    /// `columns`, with those that are named like them and were not looked at.
    fn with_taken(&self, samples: &[&Column], columns: &[usize]) -> Vec<usize> {
        let is_in = |columns: &[usize], column: &Column| columns.binary_search(&column.index).is_ok();
        let stems = HashSet::<_>::from_iter(samples.iter().filter(|it| is_in(columns, it)).map(|it| &it.stem));
        let kept =
            samples.iter().filter(|it| is_in(columns, it) || (is_in(&self.taken, it) && stems.contains(&it.stem)));
        kept.map(|column| column.index).collect()
    }

    /// Drops means, scores and the like, where what is left is plainly the samples.
    fn drop_statistics(&mut self) -> Result<(), Groups> {
        let (statistics, rest): (Vec<_>, Vec<_>) =
            self.members.iter().partition(|it| is_statistic_name(it.column.name));
        if statistics.is_empty() || (rest.is_empty() && self.frame.is_plain()) {
            return Ok(());
        }
        if !rest.is_empty() && rest.len() < statistics.len().max(2) && !rest.iter().any(|member| member.has_siblings) {
            return Err(vec![indices(rest), indices(statistics)]);
        }
        self.members.retain(|member| !is_statistic_name(member.column.name));
        Ok(())
    }

    /// Refuses the same samples under two quantities, as in `a area` and `a height`. Beside the columns of one
    /// measure, drops their total and the odd columns that are unlike them.
    fn keep_one_quantity(&mut self) -> Result<(), Groups> {
        let parts = Vec::from_iter(self.members.iter().map(|member| quantity_and_sample(member.column.name)));
        let mut kinds = BTreeMap::<&str, Vec<usize>>::new();
        let is_total = |sample: &str| ["", "total", "sum", "summed", "max", "min", "combined", "all"].contains(&sample);
        let of_samples = parts.iter().enumerate().filter(|(_, parts)| parts.0.is_empty() || !is_total(&parts.1));
        of_samples.for_each(|(at, parts)| kinds.entry(&parts.0).or_default().push(at));
        kinds.retain(|_, members| members.len() > 1);
        let of = |members: &[usize]| indices(members.iter().map(|&at| &self.members[at]));
        let is_parallel = |a: &[usize], b: &[usize]| {
            let samples = HashSet::<_>::from_iter(a.iter().map(|&at| &parts[at].1));
            2 * b.iter().filter(|&&at| samples.contains(&parts[at].1)).count() > a.len().min(b.len())
        };
        let parallel = kinds.values().filter(|a| kinds.values().any(|b| a != &b && is_parallel(a, b)));
        let parallel = Vec::from_iter(parallel.map(|members| of(members)));
        if !parallel.is_empty() {
            return Err(parallel);
        }
        let Some((quantity, _)) = kinds.iter().filter(|kind| is_measure(kind.0)).max_by_key(|kind| kind.1.len()) else {
            return Ok(());
        };
        let has_it =
            |&at: &usize| !is_total(&parts[at].1) && quantity.split(' ').all(|word| parts[at].0.contains(word));
        let measured = Vec::from_iter((0..parts.len()).filter(has_it));
        let reference = typical(measured.iter().map(|&at| &self.members[at]));
        let is_annotation = |&at: &usize| {
            let member = &self.members[at];
            let is_alike = member.shape.as_ref().zip(reference.as_ref()).is_some_and(|(a, b)| a.distance(b) <= APART);
            is_total(&parts[at].1) || !(member.has_siblings || is_alike)
        };
        let others = (0..parts.len()).filter(|at| measured.binary_search(at).is_err() && !is_annotation(at));
        let (measured, others) = (of(&measured), of(&Vec::from_iter(others)));
        if !others.is_empty() {
            return Err(vec![measured, others]);
        }
        self.members.retain(|member| measured.binary_search(&member.column.index).is_ok());
        Ok(())
    }

    /// Refuses a table that holds each sample twice, such as raw and normalised.
    fn refuse_copies(&self) -> Result<(), Groups> {
        let mut copies = BTreeMap::<_, Vec<usize>>::new();
        for member in &self.members {
            if let Some(course) = member.shape.as_ref().and_then(Shape::ups_and_downs) {
                copies.entry(course).or_default().push(member.column.index);
            }
        }
        copies.retain(|_, columns| columns.len() > 1);
        if copies.len() < 2 || 2 * copies.values().map(Vec::len).sum::<usize>() <= self.members.len() {
            return Ok(());
        }
        let nth =
            |copy: usize| Vec::from_iter(std::collections::BTreeSet::from_iter(copies.values().map(|it| it[copy])));
        Err(vec![nth(0), nth(1)])
    }

    /// Drops the columns beside the replicates that are their sum, mean or maximum under some other name.
    fn drop_summaries(&mut self) {
        let replicates = self.members.iter().filter(|member| member.has_siblings);
        let replicates = Vec::from_iter(replicates.filter_map(|member| member.shape.as_ref()));
        let is_summary = |it: &&Member| !it.has_siblings && it.shape.as_ref().is_some_and(|it| it.sums_up(&replicates));
        let summaries = indices(self.members.iter().filter(is_summary).filter(|_| replicates.len() > 2));
        self.members.retain(|member| !summaries.contains(&member.column.index));
    }

    /// Whether `member` stands beside numbered replicates, and is named after their group or after a quantity.
    fn is_misnamed(&self, member: &Member) -> bool {
        let has_digit = |member: &Member| member.column.name.contains(|letter: char| letter.is_ascii_digit());
        if has_digit(member) || is_file(member.column.name) {
            return false;
        }
        let mut numbered = self.members.iter().filter(|other| other.has_siblings && has_digit(other));
        let (first, last) = (numbered.clone().next(), numbered.clone().next_back());
        let is_among =
            first.zip(last).is_none_or(|(a, b)| (a.column.index..b.column.index).contains(&member.column.index));
        // Tools number a repeated name from its second use on, so there it comes first in its group.
        let is_group =
            |other: &Member| other.column.stem == member.column.stem && other.column.index < member.column.index;
        !is_among
            && 2 * numbered.clone().count() > self.members.len()
            && (numbered.any(is_group) || !quantity_and_sample(member.column.name).0.is_empty())
    }

    fn two_kinds(&self, samples: &[&Column], groups: &Groups) -> Fault {
        let groups = Vec::from_iter(groups.iter().take(4).map(|group| self.with_taken(samples, group)));
        let mut cause = message!["more than one set of columns could be the samples; say which"];
        for (at, group) in groups.iter().enumerate() {
            let like = format!(" for the {} like {}", group.len(), quoted(self.frame.name(group[0])));
            cause = message![cause, if at == 0 { ": " } else { ", or " }, hint(self.frame, group), like];
        }
        Fault::general(cause)
    }

    /// Drops or refuses the columns whose values are nothing like the others'.
    fn compare_values(&mut self, samples: &[&Column]) -> Result<Option<Message>, Fault> {
        // Where some columns are replicates of each other, it is they that say what a sample is like.
        let has_replicates = self.members.iter().any(|member| member.has_siblings);
        let peers = Vec::from_iter(self.members.iter().filter(|member| member.has_siblings || !has_replicates));
        let Some(reference) = typical(peers.iter().copied()) else {
            return Ok(None);
        };
        let agreement = |member: &Member| member.shape.as_ref()?.correlation(&reference);
        let agreeing = || peers.iter().take(9).filter(|member| agreement(member).is_some_and(|r| r > 0.8)).count();
        let has_singles = self.members.iter().any(|member| !member.has_siblings);
        let rows_differ = has_singles && peers.len() > 2 && 2 * agreeing() > peers.len().min(9);
        let distance = |member: &Member| member.shape.as_ref().map_or(1.0, |shape| shape.distance(&reference));
        let is_unlike = |member: &&Member| {
            distance(member) > APART
                || self.is_misnamed(member)
                || member.shape.as_ref().is_some_and(|shape| shape.differs_in_sign(&reference))
                || (rows_differ && !member.has_siblings && agreement(member).is_some_and(|r| r < 0.3))
        };
        let (unlike, alike): (Vec<_>, Vec<_>) = self.members.iter().partition(is_unlike);
        let is_kin = |member: &&Member| {
            let resembles = |other: &&Member| resemble(member.column.name, other.column.name);
            let is_replicate = alike.iter().any(|other| other.column.stem == member.column.stem);
            distance(member) < FAR_APART
                && !self.is_misnamed(member)
                && (is_replicate || (!has_replicates && alike.len() > 2 && alike.iter().any(resembles)))
        };
        let (kin, strangers): (Vec<_>, Vec<_>) = unlike.iter().copied().partition(is_kin);
        let has_plain_names = alike.iter().filter(|member| !has_annotation_word(member.column.name)).count() > 1;
        let (annotations, strangers): (Vec<_>, Vec<_>) =
            strangers.into_iter().partition(|member| has_plain_names && has_annotation_word(member.column.name));
        let names = |members: &[&Member]| listed(members.iter().map(|member| self.frame.name(member.column.index)));
        let turned = message![Setting::SamplesInRows, " is for a table whose columns are variables"];
        let without = |dropped: &[&[&Member]]| {
            let dropped = HashSet::<_>::from_iter(indices(dropped.concat()));
            let kept = indices(self.members.iter().filter(|member| !dropped.contains(&member.column.index)));
            hint(self.frame, &self.with_taken(samples, &kept))
        };
        if !strangers.is_empty() && !alike.is_empty() {
            let cause = format!("{} may not be samples, being unlike {}: ", names(&strangers), names(&alike[..1]));
            let (some, all) = (without(&[&strangers, &annotations]), without(&[&annotations]));
            let choices = message![some, " leaves them out, ", all, " takes them as samples too, and ", turned];
            return Err(Fault::general(message![cause, choices]));
        }
        let far = Vec::from_iter(kin.into_iter().filter(|member| distance(member) > APART));
        let warning = (!far.is_empty()).then(|| {
            let cause = format!("the values of {} are far from the other samples' (", names(&far));
            message![cause, without(&[&far, &annotations]), " leaves them out; ", turned, ")"]
        });
        let annotations = indices(annotations);
        self.members.retain(|member| !annotations.contains(&member.column.index));
        Ok(warning)
    }
}

/// Whether two names are made the same way, as `D:\raw\liver.d` and `D:\raw\blank.d` are, or two barcodes.
fn resemble(first: &str, second: &str) -> bool {
    let (a, b) = (spaced(first), spaced(second));
    let is_shared = |(a, b): (&str, &str)| a == b && a.len() > 1 && !a.bytes().all(|byte| byte.is_ascii_digit());
    let ends = [a.split(' ').next().zip(b.split(' ').next()), a.rsplit(' ').next().zip(b.rsplit(' ').next())];
    let is_code = |name: &str| name.len() > 5 && name.contains(|letter: char| letter.is_ascii_digit());
    (a.contains(' ') && ends.into_iter().flatten().any(is_shared)) || (a.len() == b.len() && is_code(&a) && is_code(&b))
}
