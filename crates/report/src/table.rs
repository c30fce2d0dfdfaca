//! Tables of text, for a page, a terminal or Markdown.

use crate::figure::strings;
use crate::svg::{escape, printable};

/// A header and rows of cells that the caller has already formatted. Columns of numbers are aligned
/// to the right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    marked: Vec<(usize, usize)>,
}

impl Table {
    /// An empty table with these column names.
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: strings(header), rows: Vec::new(), marked: Vec::new() }
    }

    /// Adds a row, cut or padded to the header's length.
    #[must_use]
    pub fn row(mut self, cells: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut cells = strings(cells);
        cells.resize(self.header.len(), String::new());
        self.rows.push(cells);
        self
    }

    /// Adds several rows.
    #[must_use]
    pub fn rows(self, rows: impl IntoIterator<Item = impl IntoIterator<Item = impl Into<String>>>) -> Self {
        rows.into_iter().fold(self, Self::row)
    }

    /// Highlights a cell on a page, such as the best of its column. Rows count from 0, below the header.
    #[must_use]
    pub fn mark(mut self, row: usize, column: usize) -> Self {
        self.marked.push((row, column));
        self
    }

    /// Whether each column holds numbers.
    fn numeric(&self) -> Vec<bool> {
        let number = |cell: &String| {
            let first = cell.split([' ', '%']).next().unwrap_or_default();
            matches!(first, "" | "NA") || first.replace(',', "").parse::<f64>().is_ok()
        };
        let columns = 0..self.header.len();
        columns.map(|column| self.rows.iter().all(|row| number(&row[column]))).collect()
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.header).chain(&self.rows)
    }

    /// The table as aligned plain text, for a terminal.
    pub fn to_text(&self) -> String {
        let width = |column: usize| self.lines().map(|row| row[column].chars().count()).max();
        let layout: Vec<_> = (self.numeric().into_iter().enumerate())
            .map(|(column, numeric)| (width(column).unwrap_or(0), numeric))
            .collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&layout).map(|(cell, &(width, numeric))| {
                let padding = " ".repeat(width - cell.chars().count());
                match numeric {
                    true => padding + &printable(cell),
                    false => printable(cell) + &padding,
                }
            });
            format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
        };
        self.lines().map(line).collect()
    }

    /// The table in GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        let cell = |text: &String| {
            let text = printable(text).replace('\\', r"\\").replace('|', r"\|");
            html_escape::encode_text(&text).into_owned()
        };
        let mut lines: Vec<Vec<String>> = (self.lines()).map(|row| row.iter().map(cell).collect()).collect();
        let rule = self.numeric().into_iter();
        lines.insert(1, strings(rule.map(|n| if n { "---:" } else { "---" })));
        let lines = lines.iter().map(|row| format!("| {} |\n", row.join(" | ")));
        lines.collect()
    }

    pub(crate) fn to_html(&self) -> String {
        let numeric = self.numeric();
        let line = |at: Option<usize>, row: &[String]| {
            let tag = if at.is_some() { "td" } else { "th" };
            let cells = row.iter().zip(&numeric).enumerate().map(|(column, (cell, numeric))| {
                let class = match (numeric, at.is_some_and(|at| self.marked.contains(&(at, column)))) {
                    (true, true) => r#" class="number marked""#,
                    (true, false) => r#" class="number""#,
                    (false, true) => r#" class="marked""#,
                    (false, false) => "",
                };
                format!("<{tag}{class}>{}</{tag}>", escape(cell))
            });
            format!("<tr>{}</tr>\n", cells.collect::<String>())
        };
        let head = line(None, &self.header);
        let body: String = self.rows.iter().enumerate().map(|(at, row)| line(Some(at), row)).collect();
        format!("<table><thead>{head}</thead><tbody>\n{body}</tbody></table>")
    }
}
