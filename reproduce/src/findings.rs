//! What a run found, and its three forms: text, HTML and JSON.

use super::sources::{FROM_FILES, PAPERS_OWN, Source, YAHOO};
use absentia_report::{Figure, Report, Table};
use anyhow::Result;
use serde::Serialize;

pub const REPRODUCED: &str = "reproduced";

/// Who made a statement: one of the papers, or we, to see how far theirs carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Paper,
    Us,
}

/// A statement, judged on one data set.
#[derive(Serialize)]
pub struct Claim {
    pub claim: &'static str,
    pub data: &'static str,
    /// Whether it is a paper's own claim, under that paper's own conditions.
    pub own: bool,
    pub holds: bool,
    pub evidence: String,
}

/// The two kinds of claim: whether they are the papers' own, and their title.
const KINDS: [(bool, &str); 2] =
    [(true, "The papers' claims under their own conditions"), (false, "How far they carry")];

/// A piece of the report. A figure has the name by which the docs ask for it.
enum Block {
    Paper(&'static str),
    Section(String),
    Paragraph(String),
    Table(Table),
    Figure(String, Box<Figure>),
}

pub struct Findings {
    pub seed: u64,
    /// Whether the simulations are smaller than the papers'.
    pub small: bool,
    pub claims: Vec<Claim>,
    blocks: Vec<Block>,
    sources: Vec<Source>,
    results: serde_json::Map<String, serde_json::Value>,
}

impl Findings {
    pub fn new(seed: u64, small: bool) -> Self {
        Self {
            seed,
            small,
            claims: Vec::new(),
            blocks: Vec::new(),
            sources: Vec::new(),
            results: serde_json::Map::new(),
        }
    }

    pub fn paper(&mut self, title: &'static str) {
        self.blocks.push(Block::Paper(title));
    }

    /// Starts the section on one data set.
    pub fn section(&mut self, source: &Source) {
        eprintln!("Running {}", source.name);
        self.blocks.push(Block::Section(source.name.to_owned()));
        self.paragraph(&source.description);
        self.sources.push(source.clone());
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn table(&mut self, table: Table) {
        self.blocks.push(Block::Table(table));
    }

    /// Adds a figure, under a note that says what data it shows and then gives the `details`.
    pub fn figure(&mut self, source: &Source, name: &str, figure: Figure, details: &str) {
        let figure = figure.note(format!("{} {details}", source.description));
        self.blocks.push(Block::Figure(source.key(name), Box::new(figure)));
    }

    /// Keeps numbers for the JSON file.
    pub fn result(&mut self, source: &Source, name: &str, result: &impl Serialize) -> Result<()> {
        let value = serde_json::to_value(result)?;
        self.results.insert(source.key(name), value);
        Ok(())
    }

    pub fn claim(&mut self, source: &Source, (author, claim): (Author, &'static str), holds: bool, evidence: String) {
        let own = author == Author::Paper && PAPERS_OWN.contains(&source.name);
        self.claims.push(Claim { claim, data: source.name, own, holds, evidence });
    }

    /// Whether this run had the data set of this name.
    pub fn ran(&self, data: &str) -> bool {
        self.sources.iter().any(|source| source.name == data)
    }

    pub fn find_figure(&self, wanted: &str) -> Option<&Figure> {
        self.blocks.iter().find_map(|block| match block {
            Block::Figure(name, figure) if name == wanted => Some(&**figure),
            _ => None,
        })
    }

    /// The claims, with the verdicts on one claim next to each other.
    fn grouped_claims(&self, own: bool) -> Vec<&Claim> {
        let mut claims: Vec<_> = self.claims.iter().filter(|claim| claim.own == own).collect();
        claims.sort_by_key(|one| self.claims.iter().position(|c| c.claim == one.claim));
        claims
    }

    /// The papers' own claims, with a row for each verdict.
    pub fn own_claims(&self) -> Table {
        let rows = self.grouped_claims(true).into_iter().map(|c| [c.claim, c.data, c.verdict(), &c.evidence]);
        Table::new(["claim", "data", "verdict", "evidence"]).rows(rows)
    }

    /// The other claims, with a row for each. Only real data has its evidence beside it, since any run prints the rest.
    pub fn further_claims(&self) -> Table {
        let named = |c: &&Claim| match FROM_FILES.contains(&c.data) {
            true => format!("{} ({})", c.data, c.evidence),
            false => c.data.to_owned(),
        };
        let row = |group: &[&Claim]| {
            let list = |holds| group.iter().filter(|c| c.holds == holds).map(named).collect::<Vec<_>>().join(", ");
            [group[0].claim.to_owned(), list(true), list(false)]
        };
        let claims = self.grouped_claims(false);
        Table::new(["claim", "holds on", "fails on"]).rows(claims.chunk_by(|a, b| a.claim == b.claim).map(row))
    }

    /// Each claim, with its verdict on each data set.
    fn verdicts(&self, own: bool) -> Vec<(&'static str, Table)> {
        let claims = self.grouped_claims(own);
        let table = |group: &[&Claim]| {
            let rows = group.iter().map(|c| [c.data, c.verdict(), &c.evidence]);
            (group[0].claim, Table::new(["data", "verdict", "evidence"]).rows(rows))
        };
        claims.chunk_by(|a, b| a.claim == b.claim).map(table).collect()
    }

    fn summary(&self) -> String {
        let [own, beyond] = KINDS.map(|(own, _)| {
            let claims = self.grouped_claims(own);
            format!("{} of {}", claims.iter().filter(|claim| claim.holds).count(), claims.len())
        });
        let mut text = format!(
            "Under the papers' own conditions, {own} claims reproduce (seed {}). Of the tests that go beyond them, {beyond} hold.",
            self.seed
        );
        if self.small {
            text += " The simulations are far smaller than the papers'.";
        }
        if !self.ran(YAHOO) {
            text += " The first paper's own data, Yahoo! R3, was not run.";
        }
        text
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for block in &self.blocks {
            text += &match block {
                Block::Paper(title) => format!("# {title}\n\n"),
                Block::Section(title) => format!("## {title}\n\n"),
                Block::Paragraph(paragraph) => format!("{paragraph}\n\n"),
                Block::Table(table) => table.to_text() + "\n",
                Block::Figure(..) => continue,
            };
        }
        for (own, title) in KINDS {
            text += &format!("# {title}\n\n");
            for (claim, table) in self.verdicts(own) {
                text += &format!("{claim}\n");
                text.extend(table.to_text().lines().skip(1).map(|line| format!("    {line}\n")));
            }
            text += "\n";
        }
        format!("{text}{}\n", self.summary())
    }

    pub fn to_html(&self) -> String {
        let page = Report::new("Absentia: reproducing the two papers").paragraph(self.summary());
        let show = |page: Report, (claim, table)| page.subheading(claim).table(&table);
        let page = KINDS
            .iter()
            .fold(page, |page, &(own, title)| self.verdicts(own).into_iter().fold(page.heading(title), show));
        let page = self.blocks.iter().fold(page, |page, block| match block {
            Block::Paper(title) => page.heading(title),
            Block::Section(title) => page.subheading(title),
            Block::Paragraph(text) => page.paragraph(text),
            Block::Table(table) => page.table(table),
            Block::Figure(_, figure) => page.figure(figure),
        });
        page.to_html()
    }

    pub fn to_json(&self) -> Result<String> {
        let all = serde_json::json!({
            "seed": self.seed,
            "small": self.small,
            "data": self.sources,
            "claims": self.claims,
            "results": self.results,
        });
        Ok(serde_json::to_string_pretty(&all)? + "\n")
    }
}

impl Claim {
    fn verdict(&self) -> &'static str {
        match (self.own, self.holds) {
            (true, true) => REPRODUCED,
            (true, false) => "NOT reproduced",
            (false, true) => "holds",
            (false, false) => "does not hold",
        }
    }
}
