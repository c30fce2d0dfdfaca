//! Turns a long table into the text of a wide one, block by block, without ever holding all of its text.

use foldhash::HashMap;
use rayon::prelude::*;

use super::Plan;
use super::polish::polish;
use crate::error::{Fault, counted, quoted};
use crate::matrix::MatrixOptions;
use crate::matrix::format::{Scale, is_flag};
use crate::matrix::frame::Frame;
use crate::memory::Growth;
use crate::message::message;
use crate::output::push_text;
use crate::text::{Block, Cell, Decoder, Field, Head, Input, Numbers, Votes, is_blank, push_number, trim_footer};
use crate::{Error, Matrix, Message, Setting, limits};

/// A long table made wide.
pub(in crate::matrix) struct Wide {
    /// Tab-separated UTF-8 with a header.
    pub text: Vec<u8>,
    pub notes: Vec<Message>,
    pub excluded_rows: usize,
}

/// Stands between the cells of a key.
const JOINT: u8 = 0x1f;

/// Numbers keys in order of first appearance.
#[derive(Default)]
struct Numbering {
    numbers: HashMap<Vec<u8>, usize>,
    keys: Vec<Vec<u8>>,
}

impl Numbering {
    /// The number of `key`, and whether it is new.
    fn number(&mut self, key: &[u8]) -> (usize, bool) {
        if let Some(&number) = self.numbers.get(key) {
            return (number, false);
        }
        self.numbers.insert(key.to_vec(), self.keys.len());
        self.keys.push(key.to_vec());
        (self.keys.len() - 1, true)
    }
}

/// The records of one block, with the cells that matter picked out.
#[derive(Default)]
struct Picked {
    /// For each record its row's key, its sample's key and its gene, one after another.
    bytes: Vec<u8>,
    /// Where those three end, the value, and where the value stands in the block.
    records: Vec<([usize; 3], f64, usize)>,
    flagged: usize,
}

struct Pivot<'a> {
    frame: &'a Frame,
    plan: &'a Plan,
    numbers: Numbers,
    zero_is_missing: bool,
    /// A row is a feature, or a part of one.
    rows: Numbering,
    samples: Numbering,
    genes: Vec<Vec<u8>>,
    /// Each row's values, as far as its last sample.
    values: Vec<Vec<f64>>,
    growth: Growth,
    flagged: usize,
}

pub(in crate::matrix) fn pivot(
    input: &mut Input,
    frame: &Frame,
    plan: &Plan,
    options: &MatrixOptions,
) -> Result<Wide, Error> {
    let mut numbers = Numbers::new(&options.read).with_missing(plan.spec.missing);
    let head = Head::new(&input.text, frame.data.start, input.complete, Some(frame.splitter.separator));
    let mut votes = Votes::default();
    head.iter().flat_map(|head| &head.rows).for_each(|row| votes.add(row.cell(plan.value)));
    numbers.settle(&votes, frame.splitter.separator);
    drop(head);

    let flags = frame.keys().all(plan.spec.flags);
    let used =
        [&plan.features[..], &plan.samples, &plan.further, &plan.parts, &flags, plan.genes.as_slice(), &[plan.value]];
    input.need_only(used.concat());
    input.skip(frame.data.start);
    let mut pivot = Pivot {
        frame,
        plan,
        numbers,
        zero_is_missing: options.zero_is_missing || plan.spec.zero_is_missing(),
        rows: Numbering::default(),
        samples: Numbering::default(),
        genes: Vec::new(),
        values: Vec::new(),
        growth: Growth::default(),
        flagged: 0,
    };
    let name = input.name.clone();
    let mut blocks = input.next_blocks(frame.splitter)?;
    while !blocks.is_empty() {
        let pick = || Vec::from_par_iter(blocks.par_iter().map(|block| pivot.pick(block, &flags)));
        let (next, picked) = rayon::join(|| input.next_blocks(frame.splitter), pick);
        for (block, picked) in blocks.iter().zip(picked) {
            picked.and_then(|picked| pivot.add(&picked)).map_err(|it| it.locate(&name, &block.text, block.line))?;
        }
        blocks = next?;
    }
    let keys = [&pivot.rows.keys, &pivot.samples.keys, &pivot.genes];
    let decoder = input.storage.decoder(keys.into_iter().flatten().map(Vec::as_slice));
    pivot.finish(decoder).map_err(|fault| input.locate(fault))
}

impl Pivot<'_> {
    fn pick(&self, block: &Block, flags: &[usize]) -> Result<Picked, Fault> {
        let (plan, splitter) = (self.plan, self.frame.splitter);
        let end = if block.is_last { trim_footer(&block.text, 0, splitter).0 } else { block.text.len() };
        let (text, mut at, mut fields, mut picked) = (&block.text[..end], 0, Vec::<Field>::new(), Picked::default());
        let keys = [[&plan.features[..], &plan.parts], [&plan.samples, &plan.further], [plan.genes.as_slice(), &[]]];
        while at < text.len() {
            at = splitter.record(text, at, &mut fields)?;
            if is_blank(&fields) {
                continue;
            }
            self.frame.width.check(&fields)?;
            let feature = fields[plan.features[0]].raw(text);
            if feature.is_empty() || plan.spec.skips(feature) || flags.iter().any(|&it| is_flag(fields[it].raw(text))) {
                picked.flagged += 1;
                continue;
            }
            if fields[plan.samples[0]].is_empty() {
                return Err(Fault::at(fields[0].start, "the row names no sample"));
            }
            let ends = keys.map(|columns| {
                for &column in columns.into_iter().flatten() {
                    picked.bytes.extend_from_slice(&splitter.content(text, fields[column]));
                    picked.bytes.push(JOINT);
                }
                picked.bytes.len()
            });
            picked.records.push((ends, self.value(text, fields[plan.value])?, fields[plan.value].start));
        }
        Ok(picked)
    }

    fn value(&self, text: &[u8], field: Field) -> Result<f64, Fault> {
        match self.numbers.cell(field.raw(text)) {
            Cell::Number(value) if value == 0.0 && self.zero_is_missing => Ok(f64::NAN),
            Cell::Number(value) if value.abs() <= Matrix::MAX_VALUE => Ok(value),
            Cell::Missing => Ok(f64::NAN),
            _ => {
                let column = format!("column {}: ", quoted(self.frame.name(self.plan.value)));
                Err(Fault::at(field.start, message![column, self.numbers.complaint(field.raw(text))]))
            }
        }
    }

    fn add(&mut self, picked: &Picked) -> Result<(), Fault> {
        self.flagged += picked.flagged;
        let mut start = 0;
        for &(ends, value, offset) in &picked.records {
            let (row, is_new) = self.rows.number(&picked.bytes[start..ends[0]]);
            let (sample, is_new_sample) = self.samples.number(&picked.bytes[ends[0]..ends[1]]);
            if is_new {
                self.genes.push(picked.bytes[ends[1]..ends[2]].to_vec());
                self.values.push(Vec::new());
            }
            if is_new || is_new_sample {
                // The values, their text, and the matrix that is read from it.
                let (rows, samples) = (self.values.len(), self.samples.keys.len());
                let fits =
                    limits::check_cells(rows, samples).and_then(|()| self.growth.reach(rows * (40 * samples + 256)));
                fits.map_err(Fault::general)?;
            }
            start = ends[2];
            let cells = &mut self.values[row];
            cells.resize(cells.len().max(sample + 1), f64::NAN);
            // Of several peaks of one peptide ion in a known tool's report, the highest counts.
            let may_repeat = !self.plan.parts.is_empty() && !self.plan.spec.signature.is_empty();
            if !may_repeat && (cells[sample] - value).abs() > 1e-4 * value.abs() {
                return Err(self.conflict(row, sample, offset));
            }
            cells[sample] = cells[sample].max(value);
        }
        Ok(())
    }

    fn conflict(&self, row: usize, sample: usize, offset: usize) -> Fault {
        let first = |key: &[u8]| quoted(key.split(|&byte| byte == JOINT).next().unwrap_or(key));
        let (feature, sample) = (first(&self.rows.keys[row]), first(&self.samples.keys[sample]));
        let cause = format!("{feature} has a second, different value in the sample {sample}; the table was read with ");
        let more =
            message![": add the ", Setting::FeatureColumn, " or ", Setting::SampleColumn, " that tells them apart"];
        Fault::at(offset, message![cause, self.plan.options(self.frame), more])
    }

    /// The samples' names. Each gets the further columns that are needed to tell it from the others.
    fn sample_names(&self, decoder: Decoder) -> Result<Vec<String>, Fault> {
        let count = self.plan.samples.len();
        let cells = Vec::from_iter(self.samples.keys.iter().map(|key| Vec::from_iter(key.split(|&it| it == JOINT))));
        let mut names: Vec<_> =
            self.samples.keys.iter().map(|key| joined(key, count, decoder)).collect::<Result<_, _>>()?;
        for further in count..count + self.plan.further.len() {
            let mut varies = HashMap::<String, (&[u8], bool)>::default();
            for (name, cells) in names.iter().zip(&cells) {
                let (first, differs) = varies.entry(name.clone()).or_insert((cells[further], false));
                *differs |= *first != cells[further];
            }
            for (name, cells) in names.iter_mut().zip(&cells).filter(|(name, _)| varies[*name].1) {
                *name = format!("{name}_{}", decoder.decode(cells[further])?);
            }
        }
        Ok(names)
    }

    /// Replaces the rows of each feature's parts by one row for the feature.
    fn summarise(&mut self) {
        let all = self.values.concat();
        let is_logged = Scale::look_logged(&all) || all.iter().any(|&value| value < 0.0);
        let (mut features, mut genes, mut parts) = (Numbering::default(), Vec::new(), Vec::<Vec<Vec<f64>>>::new());
        for ((key, gene), values) in self.rows.keys.iter().zip(&self.genes).zip(self.values.drain(..)) {
            let length = key.split_inclusive(|&byte| byte == JOINT).take(self.plan.features.len()).map(<[u8]>::len);
            let (feature, is_new) = features.number(&key[..length.sum()]);
            genes.extend(is_new.then(|| gene.clone()));
            parts.resize_with(features.keys.len(), Vec::new);
            parts[feature].push(values);
        }
        let summary = |mut parts: Vec<Vec<f64>>| match parts.len() {
            1 => parts.swap_remove(0),
            _ if is_logged => polish(&parts),
            _ => {
                parts.iter_mut().flatten().for_each(|it| *it = if *it > 0.0 { it.log2() } else { f64::NAN });
                polish(&parts).into_iter().map(f64::exp2).collect()
            }
        };
        (self.rows, self.genes, self.values) = (features, genes, parts.into_par_iter().map(summary).collect());
    }

    fn finish(mut self, decoder: Decoder) -> Result<Wide, Fault> {
        let (frame, plan, samples) = (self.frame, self.plan, self.sample_names(decoder)?);
        let names = |columns: &[usize]| Vec::from_iter(columns.iter().map(|&it| frame.name(it))).join("_");
        self.values.iter_mut().for_each(|row| row.resize(samples.len(), f64::NAN));
        let (features, value) = (names(&plan.features), names(&[plan.value]));
        let mut notes = vec![format!("`{value}` pivoted by `{features}` and `{}`", names(&plan.samples))];
        if !plan.parts.is_empty() {
            notes.push(format!("{} summarised by median polish", counted(self.values.len(), "peptide row")));
            self.summarise();
        }
        notes.extend(
            (self.flagged > 0).then(|| format!("{} flagged or unnamed left out", counted(self.flagged, "row"))),
        );
        if self.values.is_empty() {
            return Err(Fault::general("the table has no rows of measurements"));
        }

        let mut text = Vec::new();
        for name in [features].into_iter().chain(plan.genes.map(|it| frame.name(it))).chain(samples) {
            push_text(&mut text, &name, b'\t');
            text.push(b'\t');
        }
        text.pop();
        text.push(b'\n');
        let line = |row: usize| {
            let mut line = Vec::new();
            push_text(&mut line, &joined(&self.rows.keys[row], plan.features.len(), decoder)?, b'\t');
            if plan.genes.is_some() {
                line.push(b'\t');
                push_text(&mut line, &joined(&self.genes[row], 1, decoder)?, b'\t');
            }
            for &value in &self.values[row] {
                line.push(b'\t');
                push_number(&mut line, value);
            }
            line.push(b'\n');
            Ok(line)
        };
        let lines: Vec<Result<_, Fault>> = (0..self.values.len()).into_par_iter().map(line).collect();
        lines.into_iter().try_for_each(|line| line.map(|line| text.extend(line)))?;
        Ok(Wide {
            text,
            notes: notes.into_iter().map(Message::from).chain(decoder.note()).collect(),
            excluded_rows: self.flagged,
        })
    }
}

/// The first `count` cells of a key, as one label.
fn joined(key: &[u8], count: usize, decoder: Decoder) -> Result<String, Fault> {
    let cells = Vec::from_iter(key.split(|&byte| byte == JOINT).take(count).filter(|cell| !cell.is_empty()));
    Ok(decoder.decode(&cells.join(&b'_'))?.into_owned())
}
