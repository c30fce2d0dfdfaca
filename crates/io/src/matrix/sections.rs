//! The formats that are known by the shape of the file: GEO, GCT, mzTab, Perseus, ADAT and Olink's wide table.

use std::ops::Range;

use memchr::{memchr2, memmem, memrchr2};

use super::header::Top;
use crate::error::Fault;
use crate::text::{Row, name_key};

/// Where the table of a GEO series matrix lies, if `text` is one.
pub(super) fn geo_table(text: &[u8]) -> Result<Option<Range<usize>>, Fault> {
    let start = text.trim_ascii_start();
    let start = start.strip_prefix(b"\"").unwrap_or(start);
    if ![b"!Series_", b"!series_", b"!Sample_"].iter().any(|tag| start.starts_with(*tag)) {
        return Ok(None);
    }
    let cut_short =
        |marker| Fault::at(text.trim_ascii_end().len(), format!("the file ends before {marker}; it is cut short"));
    let (opening, closing) = ("!series_matrix_table_begin", "!series_matrix_table_end");
    let begin = memmem::find(text, opening.as_bytes()).ok_or_else(|| cut_short(opening))?;
    let end = begin + memmem::rfind(&text[begin..], closing.as_bytes()).ok_or_else(|| cut_short(closing))?;
    let first = memchr2(b'\n', b'\r', &text[begin..end]).map_or(end, |at| begin + at);
    let last = memrchr2(b'\n', b'\r', &text[first..end]).map_or(first, |at| first + at + 1);
    Ok(Some(first..last))
}

/// The second line of a GCT file.
#[derive(Clone, Copy, Debug)]
pub(super) struct GctShape {
    pub rows: usize,
    pub samples: usize,
    /// The columns before the samples, the ids among them.
    pub leading_columns: usize,
    pub annotation_rows: usize,
}

impl GctShape {
    /// The shape that the first two of `rows` declare, if they are those of a GCT file.
    pub fn of(rows: &[Row]) -> Result<Option<Self>, Fault> {
        let Some(version) = rows.first().filter(|row| matches!(row.cell(0), b"#1.2" | b"#1.3")) else {
            return Ok(None);
        };
        let words =
            rows.get(1).into_iter().flat_map(|row| &row.cells).flat_map(|cell| cell.split(u8::is_ascii_whitespace));
        let count = |word| Some(str::from_utf8(word).ok()?.parse::<u32>().ok()? as usize);
        let counts: Option<Vec<_>> = words.filter(|word| !word.is_empty()).map(count).collect();
        let (rows, samples, annotation_columns, annotation_rows) = match (version.cell(0), counts.as_deref()) {
            (b"#1.2", Some(&[rows, samples])) => (rows, samples, 1, 0),
            (b"#1.3", Some(&[rows, samples])) => (rows, samples, 0, 0),
            (b"#1.3", Some(&[rows, samples, left, above])) => (rows, samples, left, above),
            _ => {
                return Err(Fault::at(
                    version.end,
                    "the second line of a GCT file must give its numbers of rows and columns",
                ));
            }
        };
        Ok(Some(Self { rows, samples, leading_columns: annotation_columns + 1, annotation_rows }))
    }
}

/// Whether `line` belongs to the section of an mzTab file whose lines begin with `tag`.
pub(super) fn is_tagged(line: &[u8], tag: &str) -> bool {
    line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(tag.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(tag.as_bytes()) && !rest.first().is_some_and(u8::is_ascii_alphanumeric)
    })
}

/// If `text` is an mzTab file: where the first of its tables with abundances lies, and the tag of that table's rows.
pub(super) fn mztab_table(text: &[u8]) -> Result<Option<(Range<usize>, &'static str)>, Fault> {
    let lines = || {
        let mut start = 0;
        text.split_inclusive(|&byte| byte == b'\n' || byte == b'\r').map(move |line| {
            start += line.len();
            (start - line.len()..start, line)
        })
    };
    let opening = &text[..text.len().min(1 << 16)];
    if memmem::find(opening, b"mzTab-").is_none() || !lines().take(200).any(|(_, line)| is_tagged(line, "MTD")) {
        return Ok(None);
    }
    for (header, row) in [("PRH", "PRT"), ("SMH", "SML"), ("PEH", "PEP"), ("SFH", "SMF")] {
        let has_abundances =
            |line| is_tagged(line, header) && memmem::find(&line.to_ascii_lowercase(), b"abundance").is_some();
        if let Some((first, _)) = lines().find(|(_, line)| has_abundances(line))
            && let Some((last, _)) = lines()
                .filter(|(at, line)| at.start > first.start && is_tagged(line, row))
                .max_by_key(|line| line.0.end)
        {
            return Ok(Some((first.start..last.end, row)));
        }
    }
    Err(Fault::general("this mzTab file has no abundance columns in a PRH, SMH, PEH or SFH line, and so no quantities"))
}

/// The header of a Perseus matrix, and each column's type: `E` for the main columns and `T` for text.
pub(super) fn perseus(rows: &[Row]) -> Option<(Top, Vec<u8>)> {
    let is_annotation = |row: &Row| row.cell(0).starts_with(b"#!{");
    let first = rows.iter().position(is_annotation)?;
    let data = first + rows[first..].iter().take_while(|row| is_annotation(row)).count();
    let types = rows[first..data].iter().find(|row| row.cell(0).starts_with(b"#!{Type}"))?;
    let types = types.cells.iter().map(|cell| cell.last().copied().unwrap_or(b'T')).collect();
    Some((Top { header: Some(first.checked_sub(1)?), data }, types))
}

/// The types of a Perseus matrix that has them in its names, as in `T: Protein IDs`. The main columns have none.
pub(super) fn perseus_prefixes(names: &[String]) -> Option<Vec<u8>> {
    let types = Vec::from_iter(names.iter().map(|name| match name.as_bytes() {
        [kind @ (b'T' | b'N' | b'C' | b'M'), b':', b' ', ..] => *kind,
        _ => b'E',
    }));
    (types.first() == Some(&b'E') && types.contains(&b'T') && types.last() != Some(&b'E')).then_some(types)
}

/// The header of Olink's wide table, which is its row of assay ids; its column of samples; and the row of the assays' names.
pub(super) fn olink<'r>(rows: &'r [Row]) -> Option<(Top, usize, Option<&'r Row<'r>>)> {
    let top = &rows[..rows.len().min(12)];
    let label = |row: &Row| {
        let has_ids = row.cells.iter().any(|cell| cell.starts_with(b"OID"));
        has_ids.then(|| row.cells.iter().position(|cell| name_key(cell) == "olinkid"))?
    };
    let (header, label) = top.iter().enumerate().find_map(|(at, row)| Some((at, label(row)?)))?;
    let assays = top.iter().find(|row| name_key(row.cell(label)) == "assay");
    Some((Top { header: Some(header), data: header + 1 }, label, assays))
}

/// Where the table of SomaScan's ADAT file lies, if `text` is one.
pub(super) fn adat_table(text: &[u8]) -> Option<Range<usize>> {
    let is_adat = text.starts_with(b"^HEADER") || text.starts_with(b"!Checksum");
    let begin = is_adat.then(|| memmem::find(text, b"^TABLE_BEGIN")).flatten()?;
    Some(begin + memchr2(b'\n', b'\r', &text[begin..])?..text.len())
}
