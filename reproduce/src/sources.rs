//! The data sets, and where `--data` finds the real ones.

use absentia_io::{MatrixOptions, RatingsOptions, read_matrix, read_ratings};
use absentia_matrix::Matrix;
use absentia_ratings::Ratings;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::path::{Path, PathBuf};

pub const YAHOO: &str = "Yahoo! R3";
const COAT: &str = "Coat";
const JESTER: &str = "Jester";
const BRCA: &str = "BRCA";
pub const MUSIC: &str = "Simulated music";
pub const FIVE_STARS: &str = "Simulated five stars";
pub const RANK_3: &str = "Simulated rank 3";
/// The papers' own data, and the simulations that follow what they published.
pub const PAPERS_OWN: [&str; 5] = [YAHOO, MUSIC, FIVE_STARS, RANK_3, BRCA];
/// The data sets that only `--data` supplies.
pub const FROM_FILES: [&str; 4] = [COAT, JESTER, YAHOO, BRCA];

const YAHOO_LOG: &str = "ydata-ymusic-rating-study-v1_0-train.txt";
const YAHOO_RANDOM: &str = "ydata-ymusic-rating-study-v1_0-test.txt";

/// What a data set is.
#[derive(Clone, Serialize)]
pub struct Source {
    pub name: &'static str,
    /// Whether it is simulated or real, its size and its credit. This goes on every figure.
    pub description: String,
}

impl Source {
    /// The name of one of this data set's results or figures, fit for a file name.
    pub fn key(&self, name: &str) -> String {
        let words = self.name.split(|c: char| !c.is_alphanumeric());
        let words: Vec<_> = words.filter(|w| !w.is_empty()).chain([name]).collect();
        words.join("-").to_lowercase()
    }
}

/// Ratings that people chose to give, and their ratings of random items.
pub struct Log {
    pub source: Source,
    pub chosen: Ratings,
    pub random: Ratings,
    pub selection: Selection,
}

/// Where a log's selection comes from, which decides what can be claimed about its shape.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    People,
    SimulatedRising,
    SimulatedU,
}

impl Log {
    /// `about` starts the description, and the size ends it.
    pub fn new(
        (name, about): (&'static str, &str),
        chosen: &Ratings,
        random: &[&Ratings],
        selection: Selection,
    ) -> Result<Self> {
        let random = Ratings::from_triples(random.iter().flat_map(|part| part.triples()))?;
        // This checks that the two belong together, and widens the scale to every value on offer.
        let matched = chosen.with_survey(&random);
        let (chosen, _) = matched.with_context(|| format!("cannot use {name}"))?;
        let [users, items, given, asked] = [chosen.users().len(), chosen.items().len(), chosen.len(), random.len()];
        let description = format!("{about}: {users} users, {items} items, {given} chosen and {asked} random ratings.");
        Ok(Self { source: Source { name, description }, chosen, random, selection })
    }
}

/// The real data sets of a folder.
#[derive(Default)]
pub struct Real {
    pub logs: Vec<Log>,
    pub tables: Vec<(Source, Matrix)>,
}

pub fn read(folder: &Path) -> Result<Real> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let ratings = |path: PathBuf| anyhow::Ok(read_ratings(&path, &RatingsOptions::default())?.ratings);
    let mut real = Real::default();

    let coat = (COAT, "Real data, Coat (Schnabel et al., ICML 2016)");
    let jester = (JESTER, "Real ratings under a simulated selection, Jester (Goldberg et al., 2001)");
    for (place, about, selection) in
        [("ratings/coat", coat, Selection::People), ("ratings/jester-selected", jester, Selection::SimulatedRising)]
    {
        let place = folder.join(place);
        if place.is_dir() {
            let file = |name| ratings(place.join(name));
            let (chosen, survey, test) = (file("log.tsv")?, file("survey.tsv")?, file("test.tsv")?);
            let log = Log::new(about, &chosen, &[&survey, &test], selection)?;
            real.logs.push(log);
        }
    }
    if let Some(place) = find_yahoo(folder) {
        let (chosen, random) = (ratings(place.join(YAHOO_LOG))?, ratings(place.join(YAHOO_RANDOM))?);
        let about = (YAHOO, "Real data, Yahoo! R3 (Yahoo! Webscope)");
        let log = Log::new(about, &chosen, &[&random], Selection::People)?;
        real.logs.push(log);
    }
    let brca = folder.join("matrix/brca");
    if brca.is_dir() {
        let table = read_matrix(brca.join("truth.tsv"), &MatrixOptions::default())?.matrix;
        let (rows, columns) = (table.rows(), table.columns());
        let description =
            format!("Real data with simulated noise and gaps, BRCA (Hedenfalk et al., NEJM 2001): {rows} × {columns}.");
        let name = BRCA;
        real.tables.push((Source { name, description }, table));
    }
    ensure!(
        !(real.logs.is_empty() && real.tables.is_empty()),
        "{} has none of ratings/coat, ratings/jester-selected, matrix/brca and {YAHOO_LOG}",
        folder.display()
    );
    Ok(real)
}

/// The place of Yahoo's files: `folder`, its `ratings`, or a folder in one of those.
fn find_yahoo(folder: &Path) -> Option<PathBuf> {
    let mut places = vec![folder.to_owned(), folder.join("ratings")];
    let entries = places.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let mut inner: Vec<_> = entries.map(|entry| entry.path()).collect();
    inner.sort();
    places.extend(inner);
    let has_either = |place: &PathBuf| [YAHOO_LOG, YAHOO_RANDOM].iter().any(|f| place.join(f).is_file());
    places.into_iter().find(has_either)
}
