//! The outline of a table: its format, its columns, and where its rows begin and end.

use std::ops::Range;

use super::format::Format;
use super::header::{self, Top};
use super::pattern::{Keys, spaced};
use super::sections::{self, GctShape};
use super::spec::{Measurements, Spec};
use super::{MatrixOptions, Purpose, formats, forms};
use crate::error::Fault;
use crate::message::message;
use crate::text::{Decoder, Head, Input, Row, Splitter, Width, find_column, looks_numeric, trim_footer};
use crate::words::{counted, listed};
use crate::{Setting, limits};

pub(super) struct Frame {
    pub format: Format,
    pub spec: Spec,
    pub splitter: Splitter,
    pub width: Width,
    /// A name for each column, or none at all.
    pub names: Vec<String>,
    /// Each name as the formats' patterns see it.
    keys: Vec<String>,
    /// The text of the rows of measurements.
    pub data: Range<usize>,
    /// How each row begins, where other lines stand between them.
    pub row_tag: Option<&'static str>,
    /// The columns of measurements, where the file itself says which they are.
    pub declared: Option<Vec<usize>>,
    /// The columns that the file itself says are neither measurements nor labels.
    pub barred: Vec<usize>,
    /// The columns that together make the labels, if an option or the format says.
    pub label: Vec<usize>,
    /// The gene of each column, where the features are in columns.
    pub column_genes: Vec<String>,
    /// What the features' names are called, where the features are in columns.
    pub column_ids: &'static str,
    pub samples_in_rows: bool,
    promised_rows: Option<usize>,
    pub title_rows: usize,
    pub annotation_rows: usize,
    pub total_rows: usize,
}

impl Frame {
    /// Works on as much of the file as `input` has read.
    pub fn find(input: &Input, options: &MatrixOptions, purpose: Purpose, decoder: Decoder) -> Result<Self, Fault> {
        let (geo, mztab) = match input.complete {
            true => (sections::geo_table(&input.text)?, sections::mztab_table(&input.text)?),
            false => (None, None),
        };
        let adat = sections::adat_table(&input.text);
        let table = geo.clone().or(adat.clone()).or(mztab.clone().map(|found| found.0)).unwrap_or(0..input.text.len());
        let text = &input.text[..table.end];
        let head = Head::new(text, table.start, input.ends_whole(), input.separator)?;
        if head.rows.is_empty() {
            return Err(Fault::general("the file holds no table"));
        }
        let first_row = || Top { header: Some(0), data: 1 };
        let mut frame = if let Some(shape) = GctShape::of(&head.rows)? {
            Self::gct(text, &head, shape, decoder)?
        } else if geo.is_some() {
            let frame = Self::new(text, &head, first_row(), decoder)?.of(formats::GEO);
            Self { declared: Some((1..frame.width.0).collect()), label: vec![0], ..frame }
        } else if adat.is_some() {
            Self::adat(text, head, decoder)?
        } else if let Some((_, tag)) = mztab {
            let head = Head { rows: head.rows[..1].to_vec(), ..head };
            Self { row_tag: Some(tag), ..Self::new(text, &head, first_row(), decoder)?.of(formats::MZTAB) }
        } else if let Some((top, label, assays)) = sections::olink(&head.rows) {
            Self::new(text, &head, top, decoder)?.olink(label, assays, decoder)?
        } else if let Some((top, types)) = sections::perseus(&head.rows) {
            Self::new(text, &head, top, decoder)?.perseus(&types)
        } else {
            let by_tool = purpose == Purpose::Measurements && !options.samples_in_rows;
            let signed = || signed_header(&head).filter(|_| by_tool && options.read.header != Some(false));
            let header = input.has_header.then_some(0).or_else(signed);
            let top = if input.has_header { first_row() } else { header::find(&head, header, options, purpose) };
            Self::new(text, &head, top, decoder)?.by_header(&input.name, &head, top, by_tool)
        };
        frame.samples_in_rows |= options.samples_in_rows;
        if let Some(wanted) = &options.id_column {
            frame.label = vec![frame.column(wanted, Setting::IdColumn)?];
        }
        Ok(frame)
    }

    /// The frame of the wide table that a long one was turned into: labels, perhaps genes, and samples.
    pub fn pivoted(text: &[u8], spec: Spec, has_genes: bool, decoder: Decoder) -> Result<Self, Fault> {
        let head = Head::new(text, 0, true, Some(crate::Separator::Tab))?;
        let spec = Spec { flags: "", skipped_labels: &[], genes: if has_genes { spec.genes } else { "" }, ..spec };
        let frame = Self::new(text, &head, Top { header: Some(0), data: 1 }, decoder)?.of(spec);
        let declared = Some((1 + usize::from(has_genes)..frame.width.0).collect());
        Ok(Self { declared, label: vec![0], data: head.rows[0].end..text.len(), total_rows: 0, ..frame })
    }

    /// A plain table.
    fn new(text: &[u8], head: &Head, top: Top, decoder: Decoder) -> Result<Self, Fault> {
        let below = &head.rows[top.data..];
        let names = top.header.map_or(Ok(Vec::new()), |at| head.rows[at].names(below, decoder))?;
        let start = below.first().map(|row| row.start).or(head.rows.last().map(|row| row.end)).unwrap_or(0);
        let (end, total_rows) = trim_footer(text, start, head.splitter);
        Ok(Self {
            format: Format::PLAIN,
            spec: formats::PLAIN,
            splitter: head.splitter,
            width: Width(if top.header.is_some() { names.len() } else { head.width }),
            keys: keys_of(&names),
            names,
            data: start..end,
            row_tag: None,
            declared: None,
            barred: Vec::new(),
            label: Vec::new(),
            column_genes: Vec::new(),
            column_ids: "id",
            samples_in_rows: false,
            promised_rows: None,
            title_rows: top.header.unwrap_or(top.data),
            annotation_rows: top.header.map_or(0, |header| top.data - header - 1),
            total_rows,
        })
    }

    fn of(self, spec: Spec) -> Self {
        Self { format: Format(spec.name), label: self.keys().id(spec.labels), spec, ..self }
    }

    fn by_header(mut self, file: &str, head: &Head, top: Top, by_tool: bool) -> Self {
        if let Some(types) = sections::perseus_prefixes(&self.names).filter(|_| by_tool) {
            return self.perseus(&types);
        }
        if by_tool && forms::may_be_sites(self.keys()) {
            forms::restore(&mut self.names);
            self.keys = keys_of(&self.names);
        }
        let is_short = top.header.is_some_and(|at| head.rows[at].is_one_short(&head.rows[top.data..]));
        let is_pcl = file.to_lowercase().trim_end_matches(".gz").ends_with(".pcl")
            || self.keys().first("gweight").is_some()
            || head.rows[..top.data].iter().any(|row| row.cell(0) == b"EWEIGHT");
        let by_tool = by_tool.then(|| Spec::of_header(self.keys())).flatten();
        let plain = if is_short { formats::R_TABLE } else { formats::PLAIN };
        let mut frame = self.of(by_tool.unwrap_or(if is_pcl { formats::PCL } else { plain }));
        if frame.label.is_empty() && (is_short || is_pcl) {
            frame.label = vec![0];
        }
        // MS-DIAL's columns of group statistics are named like samples, and marked in a row above the header.
        let above = &head.rows[..top.header.unwrap_or(0)];
        let is_statistic = |&at: &usize| above.iter().any(|row| matches!(row.cell(at), b"Average" | b"Stdev"));
        frame.barred = (1..frame.width.0).filter(is_statistic).collect();
        frame
    }

    fn gct(text: &[u8], head: &Head, shape: GctShape, decoder: Decoder) -> Result<Self, Fault> {
        let cut_short = || Fault::at(text.trim_ascii_end().len(), "the file ends before its header; it is cut short");
        let header = head.rows.get(2).ok_or_else(cut_short)?;
        let start = skip_gct_annotations(text, header, shape, head.splitter)?;
        let head = Head { splitter: head.splitter, rows: vec![header.clone()], width: head.width, fault: None };
        let frame = Self::new(text, &head, Top { header: Some(0), data: 1 }, decoder)?.of(formats::GCT);
        Ok(Self {
            declared: Some((shape.leading_columns..frame.width.0).collect()),
            label: vec![0],
            data: start..text.len(),
            promised_rows: Some(shape.rows),
            total_rows: 0,
            ..frame
        })
    }

    /// Rows that describe the aptamers stand above a header that names only the samples' own columns.
    fn adat<'a>(text: &'a [u8], mut head: Head<'a>, decoder: Decoder) -> Result<Self, Fault> {
        // Each plate adds to those rows, so they may fill a head. Only the names and the genes are needed.
        let is_header = |row: &Row| !row.cell(0).is_empty();
        while let Some(end) = head.rows.last().map(|row| row.end).filter(|_| !head.rows.iter().any(is_header)) {
            head.rows.retain(|row| row.cells.iter().any(|cell| matches!(&**cell, b"SeqId" | b"EntrezGeneSymbol")));
            let more = Head::new(text, end, true, Some(head.splitter.separator))?.rows;
            if more.is_empty() {
                break;
            }
            head.rows.extend(more);
        }
        let lacking = || Fault::general("this ADAT file has no row of SeqIds above its header");
        let header = head.rows.iter().position(is_header).ok_or_else(lacking)?;
        let described = |name: &str| {
            let mut rows = head.rows[..header].iter();
            rows.find_map(|row| Some((row, row.cells.iter().position(|cell| **cell == *name.as_bytes())?)))
        };
        let (ids, last) = described("SeqId").ok_or_else(lacking)?;
        let mut frame =
            Self::new(text, &head, Top { header: Some(header), data: header + 1 }, decoder)?.of(formats::ADAT);
        frame.names.resize(last + 1, String::new());
        frame.names.extend(ids.names(&[], decoder)?.into_iter().skip(last + 1));
        frame.label.retain(|&column| column < last);
        frame.column_genes = described("EntrezGeneSymbol").map_or(Ok(Vec::new()), |row| row.0.names(&[], decoder))?;
        frame.column_ids = "SeqId";
        let width = frame.names.len();
        frame.keys.truncate(width);
        Ok(Self { declared: Some((last + 1..width).collect()), width: Width(width), samples_in_rows: true, ..frame })
    }

    fn olink(self, label: usize, assays: Option<&Row>, decoder: Decoder) -> Result<Self, Fault> {
        let declared = Some((0..self.width.0).filter(|&column| self.names[column].starts_with("OID")).collect());
        let column_genes = assays.map_or(Ok(Vec::new()), |row| row.names(&[], decoder))?;
        Ok(Self {
            declared,
            column_genes,
            column_ids: "OlinkID",
            label: vec![label],
            samples_in_rows: true,
            ..self.of(formats::OLINK_WIDE)
        })
    }

    /// The type row picks the columns. The tool whose table Perseus loaded still says what they hold.
    fn perseus(self, types: &[u8]) -> Self {
        let columns = |test: fn(u8) -> bool| (0..self.width.0.min(types.len())).filter(move |&at| test(types[at]));
        let declared = Some(columns(|kind| kind == b'E').collect());
        let barred = columns(|kind| kind != b'E' && kind != b'T').collect();
        let loaded =
            Spec::of_header(self.keys()).filter(|spec| !matches!(spec.measurements, Measurements::Long { .. }));
        let spec = loaded.map_or(formats::PERSEUS, |spec| Spec { name: formats::PERSEUS.name, ..spec });
        let mut frame = Self { declared, barred, ..self.of(spec) };
        if frame.label.is_empty() {
            frame.label = frame.keys().id(formats::PERSEUS.labels);
        }
        frame
    }

    pub fn keys(&self) -> Keys<'_> {
        Keys(&self.keys)
    }

    pub fn has_header(&self) -> bool {
        !self.names.is_empty()
    }

    /// Whether the table is no tool's, so that nothing is known of its columns.
    pub fn is_plain(&self) -> bool {
        self.declared.is_none() && self.spec.signature.is_empty() && self.row_tag.is_none()
    }

    /// A column's name, or else its number.
    pub fn name(&self, column: usize) -> String {
        self.names.get(column).filter(|name| !name.is_empty()).map_or_else(|| (column + 1).to_string(), String::clone)
    }

    /// The column that `setting` asks for.
    pub fn column(&self, wanted: &str, setting: Setting) -> Result<usize, Fault> {
        find_column(&self.names, self.width.0, wanted).ok_or_else(|| self.no_match(setting, wanted))
    }

    pub fn no_match(&self, setting: Setting, wanted: &str) -> Fault {
        Fault::general(message!["no column matches ", setting.to(wanted), "; there are ", self.listed()])
    }

    /// The columns, for a message.
    pub fn listed(&self) -> String {
        listed((0..self.width.0).map(|column| self.name(column)))
    }

    pub fn check_row_count(&self, rows: usize) -> Result<(), Fault> {
        match self.promised_rows {
            Some(promised) if promised != rows => {
                let promised = counted(promised, "row");
                let cause = format!("line 2 promises {promised} and the file has {rows}; it may be cut short");
                Err(Fault::at(self.data.end.saturating_sub(1), cause))
            }
            _ if rows == 0 => Err(Fault::general("the table has no rows of measurements")),
            _ => limits::check_cells(rows, self.width.0).map_err(Fault::general),
        }
    }
}

fn keys_of(names: &[String]) -> Vec<String> {
    names.iter().map(|name| spaced(forms::split(name).0)).collect()
}

/// The first of the top rows that is some tool's header. Rows with numbers may stand above it.
fn signed_header(head: &Head) -> Option<usize> {
    const ROWS: usize = 8;
    const CELLS: usize = 400;
    head.rows.iter().take(ROWS).position(|row| {
        let cells = &row.cells[..row.cells.len().min(CELLS)];
        let keys = || Vec::from_iter(cells.iter().map(|cell| spaced(&String::from_utf8_lossy(cell))));
        let is_worded = cells.iter().take(4).all(|cell| !looks_numeric(cell));
        row.cells.len() + 1 >= head.width && row.filled() > 2 && is_worded && Spec::of_header(Keys(&keys())).is_some()
    })
}

fn skip_gct_annotations(text: &[u8], header: &Row, shape: GctShape, splitter: Splitter) -> Result<usize, Fault> {
    let expected = shape.leading_columns + shape.samples;
    if header.used() != expected {
        return Err(Fault::at(
            header.start,
            format!("{} where line 2 promises {expected}", counted(header.used(), "column")),
        ));
    }
    let (mut at, mut fields) = (header.end, Vec::new());
    for _ in 0..shape.annotation_rows.min(text.len()) {
        at = splitter.record(text, at, &mut fields)?;
    }
    Ok(at)
}
