//! What is particular to each tool's files.

use std::fmt;
use std::ops::Range;

use memchr::{memchr2, memmem, memrchr2};

use crate::error::Fault;
use crate::text::Row;

/// The tool or standard that a table comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Any other table.
    Plain,
    /// R's `write.table`, whose header is one field short.
    RTable,
    /// MaxQuant's `proteinGroups.txt` and its kin.
    MaxQuant,
    /// DIA-NN's `pg_matrix` and its kin.
    DiaNn,
    /// FragPipe's `combined_protein.tsv`.
    FragPipe,
    /// A GEO series matrix.
    Geo,
    /// GCT 1.2 or 1.3.
    Gct,
    /// Stanford's PCL.
    Pcl,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "table",
            Self::RTable => "R table",
            Self::MaxQuant => "MaxQuant table",
            Self::DiaNn => "DIA-NN matrix",
            Self::FragPipe => "FragPipe table",
            Self::Geo => "GEO series matrix",
            Self::Gct => "GCT file",
            Self::Pcl => "PCL file",
        })
    }
}

const MAXQUANT_FLAGS: [&str; 5] = ["reverse", "decoy", "potentialcontaminant", "contaminant", "onlyidentifiedbysite"];
const DIANN_ANNOTATIONS: [&str; 12] = [
    "proteingroup",
    "proteinids",
    "proteinnames",
    "genes",
    "firstproteindescription",
    "nsequences",
    "nproteotypicsequences",
    "proteotypic",
    "strippedsequence",
    "modifiedsequence",
    "precursorcharge",
    "precursorid",
];

/// The columns whose keys pass `test`; `None` if there are none.
fn matching(keys: &[String], test: impl Fn(&str) -> bool) -> Option<Vec<usize>> {
    Some(Vec::from_iter((0..keys.len()).filter(|&column| test(&keys[column])))).filter(|columns| !columns.is_empty())
}

// `keys` are the names of the columns in lower case without punctuation, which makes R's dots equal to spaces.
impl Format {
    /// The format that a header gives away.
    pub(super) fn of_header(keys: &[String]) -> Option<Self> {
        let has = |name: &str| keys.iter().any(|key| key == name);
        let is_diann = has("firstproteindescription")
            || has("nproteotypicsequences")
            || (has("proteingroup") && has("proteinids"));
        let lfq = keys.iter().any(|key| key.starts_with("lfqintensity"));
        let is_maxquant = lfq || has("majorityproteinids") || MAXQUANT_FLAGS.into_iter().any(has);
        let possible = [
            (Self::MaxQuant, is_maxquant || (has("proteinids") && Self::MaxQuant.sample_columns(keys).is_some())),
            (Self::DiaNn, is_diann),
            (Self::FragPipe, has("proteinid") && has("entryname") && Self::FragPipe.sample_columns(keys).is_some()),
            (Self::Pcl, has("gweight")),
        ];
        possible.into_iter().find(|&(_, fits)| fits).map(|(format, _)| format)
    }

    /// The columns of measurements, where the format's names tell.
    pub(super) fn sample_columns(self, keys: &[String]) -> Option<Vec<usize>> {
        let per_sample = |prefix: &str| matching(keys, |key| key.len() > prefix.len() && key.starts_with(prefix));
        let is_partial = |key: &str| key.ends_with("uniqueintensity") || key.ends_with("totalintensity");
        match self {
            Self::MaxQuant => matching(keys, |key| key.starts_with("lfqintensity"))
                .or_else(|| per_sample("reporterintensitycorrected"))
                .or_else(|| per_sample("intensity")),
            Self::FragPipe => matching(keys, |key| key.ends_with("maxlfqintensity"))
                .or_else(|| matching(keys, |key| key.ends_with("intensity") && !is_partial(key))),
            Self::DiaNn => matching(keys, |key| !DIANN_ANNOTATIONS.contains(&key)),
            _ => None,
        }
    }

    /// The column of row labels, where the format tells.
    pub(super) fn label_column(self, keys: &[String]) -> Option<usize> {
        let named = |name: &str| keys.iter().position(|key| key == name);
        match self {
            Self::MaxQuant => named("proteinids"),
            Self::DiaNn => named("precursorid").or_else(|| named("proteingroup")),
            Self::Geo | Self::Gct | Self::RTable | Self::Pcl => Some(0),
            Self::Plain | Self::FragPipe => None,
        }
    }

    /// The columns in which `+` keeps a row out of the fit.
    pub(super) fn flag_columns(self, keys: &[String]) -> Vec<usize> {
        matching(keys, |key| self == Self::MaxQuant && MAXQUANT_FLAGS.contains(&key)).unwrap_or_default()
    }

    pub(super) fn zero_is_missing(self) -> bool {
        matches!(self, Self::MaxQuant | Self::DiaNn | Self::FragPipe)
    }
}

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
