//! The design of a study as a table with a row for each sample, and its matching to a table of measurements.

use std::collections::HashMap;

use absentia_matrix::{Design, Factor};

use crate::error::{Fault, count_lines};
use crate::matrix::bare_name;
use crate::message::message;
use crate::text::{
    Cell, Head, Input, Numbers, Splitter, Width, find_column, is_blank, name_key, trim_footer, unguarded,
};
use crate::words::{listed, quoted};
use crate::{Error, Message, ReadOptions, Setting, Source};

// Each list starts with the best names.
const SAMPLES: &str = "sample samplename sampleid samples run runname filename file rawfile rfilename label column \
    name assayname commentdatafile id experiment sourcename";
const GROUPS: &str = "group condition groups conditions rcondition samplegroup treatment class genotype phenotype";
const BATCHES: &str = "batch plex batchid tmtplex tmtset";

/// Which columns of a design to use, each by its name or its position from 1.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DesignOptions {
    /// The groups, or `none`. The default is the column called `group` or `condition`.
    pub group: Option<String>,
    /// The batches, or `none`. The default is the column called `batch` or `plex`.
    pub batch: Option<String>,
    /// Further properties to adjust for. One that holds words becomes a 0 or 1 for each level but the first.
    pub covariates: Vec<String>,
}

absentia_numeric::setters!(DesignOptions { group: Option<String>, batch: Option<String>, covariates: Vec<String> });

/// A design whose samples have names, and are yet to be found in a table.
#[derive(Clone, Debug, PartialEq)]
pub struct DesignTable {
    name: String,
    /// The line of each sample, if the design is a file.
    lines: Vec<u64>,
    /// The columns that may name the samples, the likeliest first.
    samples: Vec<Vec<String>>,
    design: Design,
}

/// Reads a design.
pub fn read_design(source: impl Into<Source>, options: &DesignOptions) -> Result<DesignTable, Error> {
    let mut input = Input::open(source.into(), &ReadOptions::default())?;
    input.read_all()?;
    cells(&input).map_err(|fault| input.locate(fault))?.interpret(options)
}

fn usual<'a>(names: &'a str, header: &'a [String]) -> impl Iterator<Item = usize> + 'a {
    names.split_whitespace().filter_map(|name| header.iter().position(|column| name_key(column) == name))
}

fn cells(input: &Input) -> Result<Cells, Fault> {
    let (text, decoder) = (&input.text[..], input.storage.decoder([&input.text[..]]));
    let head = Head::new(text, 0, true, input.separator)?;
    let is_usual = |cell: &[u8]| [SAMPLES, GROUPS, BATCHES].join(" ").split_whitespace().any(|it| it == name_key(cell));
    let is_full =
        |at: &usize| head.rows[*at].cells.len() + 1 >= head.width && head.rows[*at].filled() + 1 >= head.width;
    let recurs = |at: usize| head.rows[at + 1..].iter().any(|row| row.cell(1) == head.rows[at].cell(1));
    let names = |at: usize| head.rows[at].cells.iter().filter(|cell| is_usual(cell)).count();
    let full = (0..head.rows.len().min(10)).filter(is_full);
    let named = full.clone().filter(|&at| names(at) > 0 && (head.width == 1 || !recurs(at)));
    let named = named.min_by_key(|&at| std::cmp::Reverse(names(at)));
    let first = named.or(full.clone().find(|&at| head.rows[at].filled() >= head.width.min(2)));
    let first = first.ok_or_else(|| Fault::general("the design has no samples"))?;
    // Without a header the first row is a sample, whose group comes again further down.
    let (header, start) = if named.is_some() || !recurs(first) {
        (head.rows[first].names(&head.rows[first + 1..], decoder)?, head.rows[first].end)
    } else {
        (vec![String::new(); head.width], head.rows[first].start)
    };
    let mut cells = Cells { name: input.name.clone(), header, rows: Vec::new(), lines: Vec::new() };
    cells.read_rows(input, start, head.splitter)?;
    Ok(cells)
}

struct Cells {
    name: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    lines: Vec<u64>,
}

fn refusal(file: &str, line: Option<&u64>, cause: impl Into<Message>) -> Error {
    Error::Data { file: file.to_owned(), line: line.copied(), cause: cause.into() }
}

impl Cells {
    fn read_rows(&mut self, input: &Input, mut at: usize, splitter: Splitter) -> Result<(), Fault> {
        let text = &input.text[..trim_footer(&input.text, at, splitter).0];
        let (decoder, mut fields, mut line) = (input.storage.decoder([text]), Vec::new(), input.line_at(at));
        let mut growth = crate::memory::Growth::default();
        while at < text.len() {
            let next = splitter.record(text, at, &mut fields)?;
            if !is_blank(&fields) {
                Width(self.header.len()).check(&fields)?;
                growth.reach(self.rows.len() * fields.len() * 128).map_err(Fault::general)?;
                let cell = |&field| Ok(unguarded(decoder.decode(&splitter.content(text, field))?.trim()).to_owned());
                self.rows.push(fields[..self.header.len()].iter().map(cell).collect::<Result<_, Fault>>()?);
                self.lines.push(line);
            }
            line += count_lines(&text[at..next]);
            at = next;
        }
        Ok(())
    }

    fn interpret(self, options: &DesignOptions) -> Result<DesignTable, Error> {
        if self.rows.is_empty() || self.header.is_empty() {
            return Err(refusal(&self.name, None, "the design has no samples"));
        }
        let covariates = options.covariates.iter().map(|name| self.column(name, Setting::Covariate));
        let covariates: Vec<usize> = covariates.collect::<Result<_, _>>()?;
        let named = |wanted: &Option<String>, setting, usual: Option<usize>| match wanted.as_deref() {
            Some("none") => Ok(None),
            Some(wanted) => self.column(wanted, setting).map(Some),
            None => Ok(usual.filter(|column| !covariates.contains(column))),
        };
        let mut samples = Vec::from_iter(usual(SAMPLES, &self.header));
        let usual_batch = usual(BATCHES, &self.header).next();
        // Of two columns, the one that does not name the samples has the groups, whatever it is called.
        let other = (self.header.len() == 2).then(|| 1 - samples.first().unwrap_or(&0));
        let batch = named(&options.batch, Setting::Batch, usual_batch)?;
        let usual_group =
            usual(GROUPS, &self.header).chain(other).find(|&it| ![batch, usual_batch].contains(&Some(it)));
        let group = named(&options.group, Setting::Group, usual_group)?;
        let batch = batch.filter(|_| options.batch.is_some() || batch != group);
        samples.push(0);

        let shape = |cause: absentia_matrix::Error| refusal(&self.name, None, cause.to_string());
        let mut design = Design::new(self.rows.len());
        if let Some(column) = group {
            design = design.with_group(self.factor(column)?).map_err(shape)?;
        }
        if let Some(column) = batch {
            design = design.with_batch(self.factor(column)?).map_err(shape)?;
        }
        for column in covariates {
            for (name, values) in self.covariate(column)? {
                design = design.with_covariate(name, values).map_err(shape)?;
            }
        }
        let samples = samples.iter().map(|&column| self.cells(column).map(str::to_owned).collect()).collect();
        Ok(DesignTable { name: self.name, lines: self.lines, samples, design })
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows.iter().map(move |row| row.get(column).map_or("", |cell| cell.trim()))
    }

    fn column(&self, wanted: &str, setting: Setting) -> Result<usize, Error> {
        find_column(&self.header, self.header.len(), wanted).ok_or_else(|| {
            let cause = message!["no column matches ", setting.to(wanted), "; there are ", listed(&self.header)];
            refusal(&self.name, None, cause)
        })
    }

    /// `None` and `null` are fair names for a level, as in no treatment and a null mutant.
    fn factor(&self, column: usize) -> Result<Factor, Error> {
        let name = Some(&self.header[column][..]).filter(|name| !name.is_empty()).unwrap_or("group");
        match self.cells(column).position(|cell| ["", "NA", "NaN", "#N/A"].contains(&cell)) {
            Some(row) => Err(self.about_row(row, format!("has no {}: give it one, or remove its row", quoted(name)))),
            None => self.refuse_misspelled(column, name).map(|()| Factor::new(name, self.cells(column))),
        }
    }

    /// `Control` beside `control` is a slip, but `Aa` beside `AA` is a genotype, so neither merging nor keeping is safe.
    fn refuse_misspelled(&self, column: usize, name: &str) -> Result<(), Error> {
        let mut spellings = HashMap::new();
        for (row, level) in self.cells(column).enumerate() {
            let key = String::from_iter(level.trim_end_matches('.').split_whitespace()).to_lowercase();
            let first = *spellings.entry(key).or_insert(level);
            if first != level {
                let (level, name, first) = (quoted(level), quoted(name), quoted(first));
                let advice = "spell them alike, or make them differ by more than letter case and spaces";
                return Err(self.about_row(row, format!("has {level} for {name}, where another has {first}: {advice}")));
            }
        }
        Ok(())
    }

    fn covariate(&self, column: usize) -> Result<Vec<(String, Vec<f64>)>, Error> {
        let (factor, numbers) = (self.factor(column)?, Numbers::default());
        let number = |cell: &str| match numbers.cell(cell.as_bytes()) {
            Cell::Number(value) => Some(value),
            _ => None,
        };
        let values = Vec::from_iter(self.cells(column).filter_map(number));
        match self.cells(column).position(|cell| number(cell).is_none()) {
            None => Ok(vec![(factor.name().to_owned(), values)]),
            Some(row) if 2 * values.len() > self.rows.len() => {
                let (cell, name) = (quoted(&self.rows[row][column]), quoted(factor.name()));
                Err(self.about_row(row, format!("has {cell} for {name}, where the others have numbers")))
            }
            Some(_) => {
                let indicator = |level| factor.codes().iter().map(|&code| f64::from(code == level)).collect();
                let levels = factor.levels().iter().enumerate().skip(1);
                Ok(levels.map(|(level, name)| (format!("{}={name}", factor.name()), indicator(level))).collect())
            }
        }
    }

    fn about_row(&self, row: usize, cause: String) -> Error {
        let sample = self.cells(usual(SAMPLES, &self.header).next().unwrap_or(0)).nth(row).unwrap_or("");
        refusal(&self.name, self.lines.get(row), format!("the sample {} {cause}", quoted(sample)))
    }
}

/// Some of a table's samples by one spelling of their names.
pub(crate) struct Spellings {
    spell: fn(&str) -> String,
    places: HashMap<String, Vec<usize>>,
}

impl Spellings {
    /// `spell` is applied both to these names and to the design's.
    pub fn new<T: AsRef<str>>(spell: fn(&str) -> String, names: impl IntoIterator<Item = (usize, T)>) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        names.into_iter().for_each(|(at, name)| places.entry(spell(name.as_ref())).or_default().push(at));
        places.remove("");
        Self { spell, places }
    }

    /// The names exactly, and then ever more loosely.
    pub fn of<T: AsRef<str>>(names: impl Iterator<Item = (usize, T)> + Clone) -> [Self; 3] {
        [str::to_owned, crate::matrix::spaced, bare_name].map(|spell| Self::new(spell, names.clone()))
    }
}

impl DesignTable {
    /// A design from its cells, as a data frame has them. Messages call it `name`.
    pub fn new(
        name: &str,
        header: Vec<String>,
        rows: Vec<Vec<String>>,
        options: &DesignOptions,
    ) -> Result<Self, Error> {
        Cells { name: name.to_owned(), header, rows, lines: Vec::new() }.interpret(options)
    }

    /// The design in its own order.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The positions among `names` of the design's samples, rising, and the design in that order.
    ///
    /// A name matches exactly, or else without regard to case and punctuation, or else without a word for the
    /// quantity such as `LFQ intensity`, a folder and an extension. One that matches nothing or twice is an error.
    pub fn matched(&self, names: &[String]) -> Result<(Vec<usize>, Design), Error> {
        self.find(&Spellings::of(names.iter().enumerate()), names, &listed(names))
    }

    /// Like [`Self::matched`], by the first of `spellings` that knows each sample.
    pub(crate) fn find(
        &self,
        spellings: &[Spellings],
        names: &[String],
        choices: &str,
    ) -> Result<(Vec<usize>, Design), Error> {
        let attempt = |samples: &[String]| -> Result<Vec<usize>, (usize, String)> {
            let mut taken = HashMap::new();
            let place = |row: usize| {
                let sample = &samples[row];
                let found = spellings.iter().find_map(|it| it.places.get(&(it.spell)(sample)));
                let cause = match found.map(Vec::as_slice) {
                    Some(&[at]) => match taken.insert(at, sample) {
                        None => return Ok(at),
                        Some(other) if other == sample => "is in the design twice".to_owned(),
                        Some(other) => format!("matches {}, as {} does", quoted(&names[at]), quoted(other)),
                    },
                    Some(all) => format!("matches more than once: {}", listed(all.iter().map(|&at| &names[at]))),
                    None => format!("is not in the table, which has {choices}"),
                };
                Err((row, format!("the sample {} {cause}", quoted(sample))))
            };
            (0..samples.len()).map(place).collect()
        };
        // The column that gets furthest has the most to say about what is wrong.
        let attempts = self.samples.iter().map(|samples| attempt(samples));
        let best = attempts.min_by_key(|it| std::cmp::Reverse(it.as_ref().err().map_or(usize::MAX, |fault| fault.0)));
        let places =
            best.unwrap_or(Ok(Vec::new())).map_err(|(row, it)| refusal(&self.name, self.lines.get(row), it))?;
        let mut order = Vec::from_iter(0..places.len());
        order.sort_unstable_by_key(|&row| places[row]);
        Ok((order.iter().map(|&row| places[row]).collect(), self.design.select(&order)))
    }
}
