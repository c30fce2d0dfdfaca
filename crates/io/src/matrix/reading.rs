//! The steps from a file to a matrix: its frame, its rows, its samples, and its labels.

use absentia_matrix::{Design, Matrix};

use super::columns::{self, Candidates};
use super::forms::Forms;
use super::frame::Frame;
use super::labels::{self, Rows};
use super::layout::{Gaps, Layout};
use super::long::{self, Plan};
use super::samples::Sorted;
use super::scan::{self, Cells};
use super::{MatrixFile, MatrixOptions, Purpose, strays};
use crate::error::Fault;
use crate::message::message;
use crate::text::{Decoder, Input, Numbers, Storage};
use crate::words::{counted, listed};
use crate::{Decimal, Detected, Error, Message, ReadOptions, Setting};
use absentia_numeric::parallel;

pub(crate) fn read(mut input: Input, options: &MatrixOptions, purpose: Purpose) -> Result<MatrixFile, Error> {
    let frame = |input: &Input| {
        let decoder = input.storage.decoder([&input.text[..]]);
        Ok((Frame::find(input, options, purpose, decoder)?, decoder))
    };
    // A long report may be larger than memory, so it is told from its first lines. It has no thousands of columns.
    if !input.complete
        && input.text.len() < 4 << 20
        && let Ok((frame, _)) = frame(&input)
        && let Ok(Some(plan)) = Plan::stated(&frame, options)
    {
        return read_long(input, &frame, &plan, options);
    }
    input.read_all()?;
    let (frame, decoder) = frame(&input).map_err(|fault| input.locate(fault))?;
    match Reader::new(&input, &frame, options, purpose, decoder).and_then(|reader| reader.run(None)) {
        Ok(mut file) => {
            file.layout.text = input.text;
            Ok(file)
        }
        Err(Stop::Long(plan)) => read_long(input, &frame, &plan, options),
        Err(stop) => Err(stop.error(&input)),
    }
}

fn read_long(mut input: Input, frame: &Frame, plan: &Plan, options: &MatrixOptions) -> Result<MatrixFile, Error> {
    let wide = long::pivot(&mut input, frame, plan, options)?;
    (input.text, input.storage) = (wide.text, Storage::utf8());
    input.notes.extend(wide.notes);
    let options = MatrixOptions::default()
        .with_read(ReadOptions::default().with_decimal(Decimal::Point))
        .with_columns(options.columns.clone())
        .with_zero_is_missing(options.zero_is_missing)
        .with_design(options.design.clone());
    let decoder = input.storage.decoder([]);
    let read =
        |pivoted| Reader::new(&input, &pivoted, &options, Purpose::Measurements, decoder)?.run(Some(&wide.samples));
    let pivoted = Frame::pivoted(&input.text, plan.spec, plan.genes.is_some(), decoder).map_err(Stop::from);
    let mut file = pivoted.and_then(read).map_err(|stop| stop.error(&input))?;
    file.detected.separator = frame.splitter.separator;
    let guess = || message!["the table was taken as long, as if with ", plan.options(frame)];
    file.detected.warnings.extend(plan.is_guess.then(guess));
    file.excluded_rows += wide.excluded_rows;
    (file.layout.text, file.layout.pivoted, file.layout.is_converted) = (input.text, wide.samples, true);
    Ok(file)
}

/// Why a table was not read as a wide one.
enum Stop {
    Fault(Fault),
    Design(Error),
    Long(Box<Plan>),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Stop {
    fn error(self, input: &Input) -> Error {
        match self {
            Self::Fault(fault) => input.locate(fault),
            Self::Design(error) => error,
            Self::Long(_) => Error::data(&input.name, "the table is long"),
        }
    }

    fn if_long(plan: Option<Plan>) -> Result<(), Self> {
        plan.map_or(Ok(()), |plan| Err(Self::Long(Box::new(plan))))
    }
}

struct Reader<'a> {
    input: &'a Input,
    frame: &'a Frame,
    options: &'a MatrixOptions,
    purpose: Purpose,
    decoder: Decoder,
    /// Where the rows of the matrix start, and those that are kept out of the fit.
    records: Vec<usize>,
    flagged: Vec<usize>,
    numbers: Numbers,
    design: Option<Design>,
    notes: Vec<Message>,
    warnings: Vec<Message>,
}

impl<'a> Reader<'a> {
    fn new(
        input: &'a Input,
        frame: &'a Frame,
        options: &'a MatrixOptions,
        purpose: Purpose,
        decoder: Decoder,
    ) -> Result<Self, Stop> {
        Stop::if_long(Plan::stated(frame, options)?)?;
        let mut records = scan::records(&input.text, frame)?;
        let flagged = scan::remove_flagged(&input.text, frame, &mut records)?;
        frame.check_row_count(records.len())?;
        let numbers = Numbers::new(&options.read).with_missing(frame.spec.missing);
        Ok(Self {
            input,
            frame,
            options,
            purpose,
            decoder,
            records,
            flagged,
            numbers,
            design: None,
            notes: Vec::new(),
            warnings: Vec::new(),
        })
    }

    fn rows(&self) -> Rows<'_> {
        Rows { text: &self.input.text, frame: self.frame, records: &self.records, decoder: self.decoder }
    }

    fn zero_is_missing(&self) -> bool {
        self.options.zero_is_missing || self.frame.spec.zero_is_missing()
    }

    /// Whether nothing but its content can show that the table is long.
    fn may_be_long(&self) -> bool {
        let frame = self.frame;
        self.purpose == Purpose::Measurements && frame.is_plain() && frame.has_header() && !frame.samples_in_rows
    }

    /// Everything but the layout's text and any `pivoted` samples, which the caller moves in.
    fn run(mut self, pivoted: Option<&[Vec<f64>]>) -> Result<MatrixFile, Stop> {
        let frame = self.frame;
        if self.may_be_long() {
            Stop::if_long(Plan::by_names(self.rows(), self.options))?;
        }
        let mut candidates = columns::candidates(frame, self.options)?;
        if let Some(design) = self.options.design.as_ref().filter(|_| !frame.samples_in_rows) {
            let (picked, design) = columns::of_design(frame, &candidates.columns, design).map_err(Stop::Design)?;
            (candidates, self.design) = (picked, Some(design));
        }
        if !candidates.certain && matches!(candidates.columns[..], [0, _, ..]) && self.rows().starts_with_words() {
            candidates.columns.remove(0);
        }
        let (scanned, mut cells) = match pivoted {
            Some(samples) => {
                // A pattern such as `*` also matches the genes.
                if candidates.columns.len() > 1 && self.design.is_none() {
                    candidates.columns.retain(|column| column + samples.len() >= frame.width.0);
                }
                (candidates.columns.clone(), Cells::pivoted(samples, frame, self.records.len(), &candidates.columns)?)
            }
            None => self.scan(&candidates)?,
        };
        let samples = self.samples(&candidates, &scanned, &cells)?;
        let label =
            if frame.label.is_empty() { Vec::from_iter(self.rows().choose(&samples)) } else { frame.label.clone() };
        let kept = Vec::from_iter(samples.iter().filter_map(|column| scanned.binary_search(column).ok()));
        strays::refuse(self.rows(), &self.numbers, &samples, &kept, &cells, &label)?;
        self.count_gaps_left(&scanned, &cells, &[&samples[..], &label].concat());
        cells.keep_columns(&kept);
        let mut labels = self.rows().read(&label)?;
        if frame.samples_in_rows {
            self.keep_rows_of_design(&mut labels, &mut cells)?;
        }
        self.assemble(samples, label, labels, cells.values).map_err(Stop::from)
    }

    /// The columns that are worth reading, and their cells.
    fn scan(&mut self, candidates: &Candidates) -> Result<(Vec<usize>, Cells), Fault> {
        let (text, frame) = (&self.input.text[..], self.frame);
        self.numbers.settle(&scan::votes(text, frame, &self.records, &candidates.columns), frame.splitter.separator);
        // The other columns of a plain table are read too, to count the gaps that they keep.
        let reads_all = frame.is_plain() && (frame.samples_in_rows || frame.width.0 < candidates.columns.len() + 100);
        let all = || (0..frame.width.0).filter(|column| !frame.label.contains(column)).collect();
        let scanned = if reads_all && candidates.certain { all() } else { candidates.columns.clone() };
        let cells = scan::cells(text, frame, &self.records, &scanned, &self.numbers, self.zero_is_missing())?;
        Ok((scanned, cells))
    }

    fn samples(&mut self, candidates: &Candidates, scanned: &[usize], cells: &Cells) -> Result<Vec<usize>, Stop> {
        let mut samples = candidates.columns.clone();
        if !candidates.certain {
            let sorted = Sorted::new(self.frame, &candidates.columns, cells, self.purpose);
            if let Some(values) = sorted.unrelated().filter(|_| self.may_be_long()) {
                Stop::if_long(Plan::by_shape(self.rows(), &values)?)?;
            }
            let warning;
            (samples, warning) = sorted.choose()?;
            self.warnings.extend(warning);
        } else if samples[0] == 0 && scanned[0] == 0 && self.frame.label.is_empty() && !self.options.columns.is_empty()
        {
            // A pattern such as `*` also matches the labels.
            samples.retain(|&column| column > 0 || cells.profiles[0].numbers > 0 || cells.profiles[0].words == 0);
        }
        if samples.is_empty() { Err(columns::no_samples(self.frame).into()) } else { Ok(samples) }
    }

    fn count_gaps_left(&mut self, scanned: &[usize], cells: &Cells, used: &[usize]) {
        let used = foldhash::HashSet::from_iter(used);
        let others =
            scanned.iter().zip(&cells.profiles).filter(|(column, it)| !used.contains(column) && it.numbers > it.words);
        let gaps = others.map(|(&column, it)| (column, self.records.len().saturating_sub(it.numbers + it.words)));
        let (columns, gaps): (Vec<_>, Vec<_>) = gaps.filter(|gaps| gaps.1 > 0).unzip();
        if !columns.is_empty() {
            let (gaps, names) =
                (counted(gaps.iter().sum(), "gap"), listed(columns.iter().map(|&it| self.frame.name(it))));
            let cause = format!("{gaps} left in numeric columns that are not modelled: {names} (");
            let is_chosen = !self.options.columns.is_empty() || self.design.is_some();
            let remarks = if is_chosen { &mut self.notes } else { &mut self.warnings };
            remarks.push(message![cause, Setting::Columns, " picks the columns)"]);
        }
    }

    fn keep_rows_of_design(&mut self, labels: &mut Option<Vec<String>>, cells: &mut Cells) -> Result<(), Stop> {
        let Some(design) = &self.options.design else {
            return Ok(());
        };
        let names = labels.clone().unwrap_or_else(|| (1..=self.records.len()).map(|row| row.to_string()).collect());
        let (rows, design) = design.matched(&names).map_err(Stop::Design)?;
        let width = cells.values.len() / self.records.len();
        cells.values = rows.iter().flat_map(|&row| &cells.values[row * width..][..width]).copied().collect();
        *labels = Some(rows.iter().map(|&row| names[row].clone()).collect());
        let others = (0..names.len()).filter(|row| rows.binary_search(row).is_err());
        self.flagged.extend(others.map(|row| self.records[row]));
        self.flagged.sort_unstable();
        (self.records, self.design) = (rows.iter().map(|&row| self.records[row]).collect(), Some(design));
        Ok(())
    }

    fn genes(&self, samples: &[usize], label: &[usize]) -> Result<Option<Vec<String>>, Fault> {
        let frame = self.frame;
        if frame.samples_in_rows {
            return Ok(samples.iter().map(|&column| frame.column_genes.get(column).cloned()).collect());
        }
        self.rows().read(frame.keys().first(frame.spec.genes).filter(|column| label != [*column]).as_slice())
    }

    fn detected(&mut self, annotations: &[String]) -> Detected {
        let frame = self.frame;
        let mut detected =
            Detected::new(self.input, frame.splitter.separator, self.numbers.decimal, frame.has_header());
        detected.warnings = std::mem::take(&mut self.warnings);
        detected.notes.extend(self.decoder.note());
        if frame.is_plain() {
            detected.note(frame.title_rows, "line", "above the table passed over");
            detected.note(frame.annotation_rows, "row", "of annotations below the header passed over");
            detected.note(annotations.len(), "column", format!("not modelled: {}", listed(annotations)));
        }
        let kind = if frame.samples_in_rows { "of no sample" } else { "marked as decoy, contaminant or site-only" };
        detected.note(self.flagged.len(), "row", format!("{kind} kept out of the fit"));
        detected.note(frame.total_rows, "row", "of totals kept out of the fit");
        detected.notes.append(&mut self.notes);
        detected
    }

    fn assemble(
        mut self,
        samples: Vec<usize>,
        label: Vec<usize>,
        mut labels: Option<Vec<String>>,
        mut values: Vec<f64>,
    ) -> Result<MatrixFile, Fault> {
        let frame = self.frame;
        let id_column = Vec::from_iter(label.iter().filter_map(|&it| frame.names.get(it)).cloned()).join("_");
        let name =
            label.first().filter(|_| id_column.is_empty()).map_or(id_column.clone(), |&column| frame.name(column));
        let check = |labels: &[String]| labels::flaws(&name, labels).filter(|_| self.purpose == Purpose::Measurements);
        let (gaps, flaws) = parallel::join(|| Gaps::of(&values), || labels.as_deref().and_then(check));
        self.warnings.extend(flaws);

        let mut genes = self.genes(&samples, &label)?;
        let mut names = frame.has_header().then(|| Vec::from_iter(samples.iter().map(|&it| frame.names[it].clone())));
        let has_forms = !frame.is_plain() && !frame.samples_in_rows;
        let forms = names.as_deref().filter(|_| has_forms).and_then(|names| Forms::of(names, &values));
        if let Some(forms) = &forms {
            let label =
                |row: usize| labels.as_ref().map_or_else(|| (row + 1).to_string(), |labels| labels[row].clone());
            labels = Some(forms.rows.iter().map(|&(row, form)| format!("{}___{}", label(row), form + 1)).collect());
            genes = genes.map(|genes| forms.rows.iter().map(|&(row, _)| genes[row].clone()).collect());
            (values, names) = (forms.unfold(&values), Some(forms.samples.clone()));
        }
        let width = names.as_ref().map_or(samples.len(), Vec::len);
        let matrix = Matrix::new(values.len() / width, width, values).and_then(|it| it.with_labels(labels, names));
        let matrix = matrix.map_err(|cause| Fault::general(cause.to_string()))?;

        let is_annotation = |column: &usize| samples.binary_search(column).is_err() && !label.contains(column);
        let annotation_columns = Vec::from_iter((0..frame.width.0).filter(is_annotation).map(|it| frame.name(it)));
        let mut detected = self.detected(&annotation_columns);
        detected.notes.extend(forms.is_some().then(|| "each form of a site that was seen is a feature".into()));
        Ok(MatrixFile {
            matrix: if frame.samples_in_rows { matrix.transposed() } else { matrix },
            genes,
            detected,
            format: frame.format,
            scale: frame.spec.scale,
            column_ids: frame.column_ids,
            samples_in_rows: frame.samples_in_rows,
            zero_is_missing: self.zero_is_missing(),
            id_column: Some(id_column).filter(|name| !name.is_empty()),
            annotation_columns,
            excluded_rows: self.flagged.len() + frame.total_rows,
            layout: Layout {
                text: Vec::new(),
                pivoted: Vec::new(),
                storage: self.input.storage.clone(),
                decoder: self.decoder,
                is_converted: self.input.container.is_some(),
                names: (0..frame.width.0).map(|column| frame.name(column)).collect(),
                label,
                forms,
                splitter: frame.splitter,
                gaps,
                zero_is_missing: self.zero_is_missing(),
                numbers: self.numbers,
                records: self.records,
                flagged: self.flagged,
                columns: samples,
                transposed: frame.samples_in_rows,
            },
            design: self.design,
        })
    }
}
