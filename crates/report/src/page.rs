//! A report as one HTML file.

use crate::figure::Figure;
use crate::svg::escape;
use crate::table::Table;

/// A page that is built from top to bottom. It has no scripts and refers to no other file.
#[derive(Debug, Clone)]
pub struct Report {
    title: String,
    body: String,
}

impl Report {
    /// An empty page under this title.
    pub fn new(title: impl AsRef<str>) -> Self {
        Self { title: escape(title.as_ref()), body: String::new() }
    }

    fn element(mut self, tag: &str, markup: &str) -> Self {
        self.body += &format!("<{tag}>{markup}</{tag}>\n");
        self
    }

    /// Starts a section.
    #[must_use]
    pub fn heading(self, text: impl AsRef<str>) -> Self {
        self.element("h2", &escape(text.as_ref()))
    }

    /// Starts a part of a section.
    #[must_use]
    pub fn subheading(self, text: impl AsRef<str>) -> Self {
        self.element("h3", &escape(text.as_ref()))
    }

    /// Adds a paragraph of plain text.
    #[must_use]
    pub fn paragraph(self, text: impl AsRef<str>) -> Self {
        self.element("p", &escape(text.as_ref()))
    }

    /// Adds a bulleted list.
    #[must_use]
    pub fn list(self, items: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let item = |text: &str| format!("<li>{}</li>", escape(text));
        let items: String = items.into_iter().map(|text| item(text.as_ref())).collect();
        self.element("ul", &items)
    }

    /// Adds a table. A long or wide one scrolls within the page.
    #[must_use]
    pub fn table(self, table: &Table) -> Self {
        self.element("div", &table.to_html())
    }

    /// Adds a figure.
    #[must_use]
    pub fn figure(self, figure: &Figure) -> Self {
        self.element("figure", &figure.to_svg())
    }

    /// The whole page.
    pub fn to_html(&self) -> String {
        format!(include_str!("page.html"), title = self.title, style = include_str!("page.css"), body = self.body)
    }
}
