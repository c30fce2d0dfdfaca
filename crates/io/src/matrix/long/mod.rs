//! Long tables, which have a row for each feature in each sample: which columns to pivot them by.

mod keys;
mod pivot;
mod polish;

use foldhash::HashSet;

use super::formats::ANY_LONG;
use super::frame::Frame;
use super::labels::Rows;
use super::names::is_numbered;
use super::spec::{Level, Measurements, Spec};
use super::{MatrixOptions, columns};
use crate::error::Fault;
use crate::message::message;
use crate::text::looks_numeric;
use crate::words::quoted;
use crate::{Message, Setting};
pub(super) use pivot::pivot;

/// The columns by which to pivot.
pub(super) struct Plan {
    pub spec: Spec,
    features: Vec<usize>,
    samples: Vec<usize>,
    /// What tells samples of the same name apart.
    further: Vec<usize>,
    /// What tells the parts of a feature apart, if the values are theirs.
    parts: Vec<usize>,
    value: usize,
    pub genes: Option<usize>,
    /// Whether only the shape of the table said which column is which.
    pub is_guess: bool,
}

impl Plan {
    /// The plan that the format or the options give, if either says that the table is long.
    pub fn stated(frame: &Frame, options: &MatrixOptions) -> Result<Option<Self>, Fault> {
        let is_asked =
            !options.feature_columns.is_empty() || !options.sample_columns.is_empty() || options.value_column.is_some();
        let spec = match frame.spec.measurements {
            Measurements::Long { .. } if frame.declared.is_none() => frame.spec,
            _ if is_asked => Spec { measurements: ANY_LONG.measurements, name: ANY_LONG.name, ..frame.spec },
            _ => return Ok(None),
        };
        // Patterns that match the file's own columns ask for it to be read as it stands.
        if !is_asked && Self::has_own_columns(frame, options) {
            return Ok(None);
        }
        Self::new(frame, spec, options).map(Some)
    }

    fn has_own_columns(frame: &Frame, options: &MatrixOptions) -> bool {
        !options.columns.is_empty() && options.columns != ["*"] && columns::selected(frame, &options.columns).is_ok()
    }

    fn new(frame: &Frame, spec: Spec, options: &MatrixOptions) -> Result<Self, Fault> {
        let Measurements::Long { samples, further, levels } = spec.measurements else {
            return Err(Fault::general("the table is not long"));
        };
        let keys = frame.keys();
        let named = |names: &[String], setting| -> Result<Vec<usize>, Fault> {
            names.iter().map(|name| frame.column(name, setting)).collect()
        };
        let asked_features = match &options.feature_columns[..] {
            [] => named(options.id_column.as_slice(), Setting::IdColumn)?,
            names => named(names, Setting::FeatureColumn)?,
        };
        let asked_value = named(options.value_column.as_slice(), Setting::ValueColumn)?.pop();
        let is_asked = |level: &&Level| {
            let is_among = |patterns: &str, column: &usize| keys.all(&patterns.replace('+', "|")).contains(column);
            asked_features.iter().all(|column| is_among(level.features, column))
                && asked_value.iter().all(|column| is_among(level.values, column))
        };
        let present = || levels.iter().filter(|level| level.is_in(keys));
        let level = (present().find(is_asked))
            .or_else(|| present().find(|level| !level.parts.is_empty() && !asked_features.is_empty()))
            .or_else(|| present().next())
            .unwrap_or(&levels[levels.len() - 1]);

        let lacking = |what: &str, setting: Setting| {
            let cause = format!("cannot tell which column of this long table holds the {what} (");
            Fault::general(message![cause, setting, " names it); there are ", frame.listed()])
        };
        let or_usual = |asked: Vec<usize>, patterns: &str, taken: &[usize]| {
            let usual = patterns.split('|').map(|pattern| keys.id(pattern));
            std::iter::once(asked).chain(usual).find(|it| !it.is_empty() && it.iter().all(|it| !taken.contains(it)))
        };
        let asked_samples = named(&options.sample_columns, Setting::SampleColumn)?;
        let features = or_usual(asked_features, level.features, &asked_samples);
        let features = features.ok_or_else(|| lacking("features", Setting::FeatureColumn))?;
        let samples = or_usual(asked_samples, samples, &features);
        let samples = samples.ok_or_else(|| lacking("samples", Setting::SampleColumn))?;
        let value = asked_value.or(keys.first(level.values)).ok_or_else(|| lacking("values", Setting::ValueColumn))?;
        let is_free = |column: &usize| !features.contains(column) && !samples.contains(column) && *column != value;
        let free = |patterns| Vec::from_iter(keys.all(patterns).into_iter().filter(is_free));
        let (further, parts, genes) = (free(further), free(level.parts), keys.first(spec.genes).filter(is_free));
        Ok(Self { spec, features, samples, further, parts, value, genes, is_guess: false })
    }

    /// The plan for a plain table whose columns have the usual names of a long one, and whose rows bear that out.
    pub fn by_names(rows: Rows, options: &MatrixOptions) -> Option<Self> {
        let frame = rows.frame;
        let plan = Self::new(frame, ANY_LONG, options).ok().filter(|_| !Self::has_own_columns(frame, options))?;
        let has_fractions = |column| rows.cells(column).take(50).any(|it| it.contains(&b'.') && looks_numeric(it));
        let replicates = (0..frame.width.0).filter(|&it| is_numbered(&frame.names[it]) && has_fractions(it));
        let samples = [&plan.samples[..], &plan.further].concat();
        // Some thousands of rows that cross are proof enough, so ever more are tried.
        let counts = std::iter::successors(Some(1 << 14), |count| (*count < rows.records.len()).then(|| 4 * count));
        let mut starts = counts.map(|count| Rows { records: &rows.records[..count.min(rows.records.len())], ..rows });
        let is_long = replicates.take(2).count() < 2
            && !has_fractions(plan.features[0])
            && (starts.any(|start| Crossing::of(start, &plan.features, &plan.samples).is_some())
                || Crossing::of(rows, &plan.features, &samples).is_some_and(|it| it.is_full_grid(rows)));
        is_long.then_some(plan)
    }

    /// The plan for a plain table in which two columns of unusual names cross, and `values` hold the numbers.
    /// With several of those it is only a doubt, and so an error.
    pub fn by_shape(rows: Rows, values: &[usize]) -> Result<Option<Self>, Fault> {
        let frame = rows.frame;
        let keys = Vec::from_iter((0..frame.width.0).filter(|column| !values.contains(column)).take(6));
        let pairs = keys.iter().flat_map(|&a| keys.iter().filter(move |&&b| a < b).map(move |&b| (a, b)));
        let named = frame.keys().first("sample|sample id|sample name|run|raw file|file name");
        let grids = pairs.filter_map(|(a, b)| {
            let is_named = named == Some(a) || named == Some(b);
            let crossing = Crossing::of(rows, &[a], &[b]).filter(|crossing| is_named || crossing.is_full_grid(rows))?;
            let is_turned = if is_named { named == Some(a) } else { crossing.levels[0] < crossing.levels[1] };
            Some((crossing.pairs, if is_turned { (b, a) } else { (a, b) }))
        });
        let (Some((_, (feature, sample))), Some(&value)) =
            (grids.min_by_key(|grid| std::cmp::Reverse(grid.0)), values.first())
        else {
            return Ok(None);
        };
        let (features, samples, further, parts) = (vec![feature], vec![sample], Vec::new(), Vec::new());
        let plan = Self { spec: ANY_LONG, features, samples, further, parts, value, genes: None, is_guess: true };
        if values.len() == 1 {
            return Ok(Some(plan));
        }
        let cause = format!("this table seems long, with a row for each {} in each ", quoted(frame.name(feature)));
        let (pivoting, wide) = (plan.options(frame), columns::hint(frame, values));
        let choices = message![pivoting, " pivots it, and ", wide, " reads it as it stands"];
        Err(Fault::general(message![cause, quoted(frame.name(sample)), ": ", choices]))
    }

    /// The options that spell this plan out.
    pub fn options(&self, frame: &Frame) -> Message {
        let set = |setting: Setting, columns: &[usize]| setting.to_all(columns.iter().map(|&it| frame.name(it)));
        let (features, samples) =
            (set(Setting::FeatureColumn, &self.features), set(Setting::SampleColumn, &self.samples));
        message![features, " ", samples, " ", set(Setting::ValueColumn, &[self.value])]
    }
}

/// Two sets of columns each of whose values comes with several of the other's.
struct Crossing {
    levels: [usize; 2],
    pairs: usize,
}

impl Crossing {
    fn of(rows: Rows, first: &[usize], second: &[usize]) -> Option<Self> {
        use std::hash::BuildHasher;
        let hasher = foldhash::quality::FixedState::default();
        let hashes = |columns: &[usize]| {
            let mut hashes = vec![0; rows.records.len()];
            for &column in columns {
                hashes
                    .iter_mut()
                    .zip(rows.cells(column))
                    .for_each(|(hash, cell)| *hash = hasher.hash_one((*hash, cell)));
            }
            hashes
        };
        let distinct = |hashes: &[u64]| HashSet::from_iter(hashes).len();
        let is_repeated = |levels: usize, times: usize| 3 * levels <= 2 * times;
        let first = Some(hashes(first)).filter(|first| is_repeated(distinct(first), first.len()))?;
        let second = hashes(second);
        let (levels, pairs) =
            ([distinct(&first), distinct(&second)], HashSet::from_iter(first.iter().zip(&second)).len());
        levels.iter().all(|&levels| is_repeated(levels, pairs)).then_some(Self { levels, pairs })
    }

    /// Whether no pair comes twice, and a good share of all pairs come once.
    fn is_full_grid(&self, rows: Rows) -> bool {
        self.pairs == rows.records.len() && self.pairs >= 8 && 3 * self.pairs >= self.levels[0] * self.levels[1]
    }
}
