//! Turns a long table into a wide one, batch by batch, without ever holding all of its text.

use foldhash::HashMap;

use super::Plan;
use super::keys::{Key, Numbering};
use super::polish::polish;
use crate::error::Fault;
use crate::matrix::MatrixOptions;
use crate::matrix::frame::Frame;
use crate::matrix::spec::{Scale, is_flag};
use crate::memory::Growth;
use crate::message::message;
use crate::output::push_text;
use crate::text::{Batch, Cell, Decoder, Head, Input, Numbers, Pick, Picking, Votes, read_batches};
use crate::words::{counted, quoted};
use crate::{Error, Matrix, Message, Setting, limits};
use absentia_numeric::parallel;

/// A long table made wide.
pub(in crate::matrix) struct Wide {
    /// Tab-separated UTF-8 with a header, in which the cells of the samples are empty.
    pub text: Vec<u8>,
    /// Each sample's values. The samples are the last columns.
    pub samples: Vec<Vec<f64>>,
    pub notes: Vec<Message>,
    pub excluded_rows: usize,
}

/// The rules for a single record.
struct Rules<'a> {
    frame: &'a Frame,
    plan: &'a Plan,
    flags: Vec<usize>,
    numbers: Numbers,
    zero_is_missing: bool,
}

/// The records of a batch that count, and their values.
struct Records {
    batch: Batch,
    values: Vec<f64>,
    flagged: usize,
}

struct Pivot<'a> {
    frame: &'a Frame,
    plan: &'a Plan,
    /// A row is a feature, or a part of one.
    rows: Numbering,
    samples: Numbering,
    genes: Vec<Key>,
    /// Each sample's values, which may stop short of the last rows.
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
    let flags = frame.keys().all(plan.spec.flags);
    let (rows, samples) = ([&plan.features[..], &plan.parts].concat(), [&plan.samples[..], &plan.further].concat());
    let texts = [&rows[..], &samples, &flags, plan.genes.as_slice()].concat();
    let picks = texts.into_iter().map(Pick::Text).chain([Pick::Number(plan.value)]).collect();
    let picking = Picking { splitter: frame.splitter, width: frame.width, picks, has_footer: true };
    input.need_only(&picking.picks);
    input.read_head()?;

    let (mut numbers, mut votes) = (Numbers::new(&options.read).with_missing(plan.spec.missing), Votes::default());
    let head = Head::new(&input.text, frame.data.start, input.complete, Some(frame.splitter.separator));
    head.into_iter().flat_map(|head| head.rows).for_each(|row| votes.add(row.cell(plan.value)));
    numbers.settle(&votes, frame.splitter.separator);
    input.skip(frame.data.start);

    let zero_is_missing = options.zero_is_missing || plan.spec.zero_is_missing();
    let (rules, name) = (Rules { frame, plan, flags, numbers, zero_is_missing }, input.name.clone());
    let mut pivot = Pivot {
        frame,
        plan,
        rows: Numbering::new(&rows),
        samples: Numbering::new(&samples),
        genes: Vec::new(),
        values: Vec::new(),
        growth: Growth::default(),
        flagged: 0,
    };
    read_batches(input, &picking, |it| rules.apply(it), |all| all.into_iter().try_for_each(|it| pivot.add(it, &name)))?;
    let keys = [&pivot.rows.keys, &pivot.samples.keys, &pivot.genes];
    let decoder = input.storage.decoder(keys.into_iter().flatten().map(|key| &key.0[..]));
    pivot.finish(decoder).map_err(|fault| input.locate(fault))
}

impl Rules<'_> {
    fn apply(&self, mut batch: Batch) -> Records {
        let (plan, feature) = (self.plan, Pick::Text(self.plan.features[0]));
        let mut is_out = batch.column(feature).map(|cell| cell.is_empty() || plan.spec.skips(&cell.text()));
        for &column in &self.flags {
            let flags = batch.column(Pick::Text(column)).map(|cell| is_flag(&cell.text()));
            is_out.iter_mut().zip(flags).for_each(|(is_out, flag)| *is_out |= flag);
        }
        let flagged = if is_out.contains(&true) { batch.retain(|row| !is_out[row]) } else { 0 };
        let (sample, value) = (Pick::Text(plan.samples[0]), Pick::Number(plan.value));
        if let Some(row) = batch.column(sample).first_empty() {
            batch.refuse(row, sample, "the row names no sample");
        }
        let values = batch.column(value).map(
            #[inline(always)]
            |cell| match self.numbers.value(cell) {
                Cell::Number(value) if value == 0.0 && self.zero_is_missing => f64::NAN,
                Cell::Number(value) if value.abs() <= Matrix::MAX_VALUE => value,
                Cell::Missing => f64::NAN,
                _ => f64::INFINITY,
            },
        );
        if let Some(row) = values.iter().position(|value| value.is_infinite()) {
            let complaint = self.numbers.complaint(&batch.column(value).get(row).text());
            batch.refuse(row, value, message!["column ", quoted(self.frame.name(plan.value)), ": ", complaint]);
        }
        Records { batch, values, flagged }
    }
}

impl Pivot<'_> {
    fn add(&mut self, Records { mut batch, values, flagged }: Records, file: &str) -> Result<(), Error> {
        self.flagged += flagged;
        let number = |keys: &mut Numbering| keys.number(&batch).map_err(|cause| Error::data(file, cause.to_string()));
        let (rows, samples) = (number(&mut self.rows)?, number(&mut self.samples)?);
        let (height, width) = (self.rows.keys.len(), self.samples.keys.len());
        // The values, the matrix that is made of them, and a copy of that.
        let fits = limits::check_cells(height, width).and_then(|()| self.growth.reach(height * (32 * width + 256)));
        fits.map_err(|cause| Error::data(file, cause))?;
        self.values.resize_with(width, Vec::new);
        // Of several peaks of one peptide ion in a known tool's report, the highest counts.
        let may_repeat = !self.plan.parts.is_empty() && !self.plan.spec.signature.is_empty();
        for (at, ((&row, &sample), value)) in rows.iter().zip(&samples).zip(values).enumerate() {
            let (row, cells) = (row as usize, &mut self.values[sample as usize]);
            if row == self.genes.len() {
                self.genes.push(Key::of(&batch, at, self.plan.genes.map(Pick::Text)));
            }
            if row >= cells.len() {
                cells.resize(height, f64::NAN);
            }
            if !may_repeat && (cells[row] - value).abs() > 1e-4 * value.abs() {
                batch.refuse(at, Pick::Number(self.plan.value), self.conflict(row, sample as usize));
                break;
            }
            cells[row] = cells[row].max(value);
        }
        batch.check(file)
    }

    fn conflict(&self, row: usize, sample: usize) -> Message {
        let (feature, sample) = (quoted(self.rows.keys[row].cell(0)), quoted(self.samples.keys[sample].cell(0)));
        let cause = format!("{feature} has a second, different value in the sample {sample}; the table was read with ");
        let more =
            message![": add the ", Setting::FeatureColumn, " or ", Setting::SampleColumn, " that tells them apart"];
        message![cause, self.plan.options(self.frame), more]
    }

    /// The samples' names. Each gets the further columns that are needed to tell it from the others.
    fn sample_names(&self, decoder: Decoder) -> Result<Vec<String>, Fault> {
        let (count, keys) = (self.plan.samples.len(), &self.samples.keys);
        let mut names: Vec<_> = keys.iter().map(|key| key.label(count, decoder)).collect::<Result<_, _>>()?;
        for further in count..count + self.plan.further.len() {
            let mut varies = HashMap::<String, (&[u8], bool)>::default();
            for (name, key) in names.iter().zip(keys) {
                let (first, differs) = varies.entry(name.clone()).or_insert((key.cell(further), false));
                *differs |= *first != key.cell(further);
            }
            for (name, key) in names.iter_mut().zip(keys).filter(|(name, _)| varies[*name].1) {
                *name = format!("{name}_{}", decoder.decode(key.cell(further))?);
            }
        }
        Ok(names)
    }

    /// Replaces the rows of each feature's parts by one row for the feature.
    fn summarise(&mut self) {
        let all = self.values.concat();
        let is_logged = Scale::look_logged(&all) || all.iter().any(|&value| value < 0.0);
        drop(all);
        let (mut numbers, mut features) = (HashMap::default(), Vec::<Vec<usize>>::new());
        for (row, key) in self.rows.keys.iter().enumerate() {
            let feature = *numbers.entry(key.start(self.plan.features.len())).or_insert(features.len());
            features.resize_with(numbers.len(), Vec::new);
            features[feature].push(row);
        }
        let summary = |rows: &Vec<usize>| {
            let part = |&row: &usize| Vec::from_iter(self.values.iter().map(|sample| sample[row]));
            let mut parts = Vec::from_iter(rows.iter().map(part));
            match parts.len() {
                1 => parts.swap_remove(0),
                _ if is_logged => polish(&parts),
                _ => {
                    parts.iter_mut().flatten().for_each(|it| *it = if *it > 0.0 { it.log2() } else { f64::NAN });
                    polish(&parts).into_iter().map(f64::exp2).collect()
                }
            }
        };
        let rows = parallel::map_each(features.len(), 64, |feature| summary(&features[feature]));
        self.values = (0..self.values.len()).map(|sample| rows.iter().map(|row| row[sample]).collect()).collect();
        let firsts = |keys: &[Key]| features.iter().map(|rows| keys[rows[0]].clone()).collect();
        (self.rows.keys, self.genes) = (firsts(&self.rows.keys), firsts(&self.genes));
    }

    fn finish(mut self, decoder: Decoder) -> Result<Wide, Fault> {
        let (frame, plan, samples) = (self.frame, self.plan, self.sample_names(decoder)?);
        let names = |columns: &[usize]| Vec::from_iter(columns.iter().map(|&it| frame.name(it))).join("_");
        self.values.iter_mut().for_each(|sample| sample.resize(self.genes.len(), f64::NAN));
        let (features, value) = (names(&plan.features), names(&[plan.value]));
        let mut notes = vec![format!("`{value}` pivoted by `{features}` and `{}`", names(&plan.samples))];
        if !plan.parts.is_empty() {
            notes.push(format!("{} summarised by median polish", counted(self.genes.len(), "peptide row")));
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
        for (key, gene) in self.rows.keys.iter().zip(&self.genes) {
            push_text(&mut text, &key.label(plan.features.len(), decoder)?, b'\t');
            if plan.genes.is_some() {
                text.push(b'\t');
                push_text(&mut text, &gene.label(1, decoder)?, b'\t');
            }
            text.resize(text.len() + self.values.len(), b'\t');
            text.push(b'\n');
        }
        let notes = notes.into_iter().map(Message::from).chain(decoder.note()).collect();
        Ok(Wide { text, samples: self.values, notes, excluded_rows: self.flagged })
    }
}
