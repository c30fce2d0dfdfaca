//! A report as one HTML file.

use crate::figure::Figure;
use crate::svg::escape;
use crate::table::Table;
use base64::prelude::{BASE64_STANDARD, Engine};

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

    /// Adds the page's conclusion in a box, with a paragraph for each sentence. Without any, adds nothing.
    #[must_use]
    pub fn verdict(self, sentences: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let paragraphs: String =
            sentences.into_iter().map(|text| format!("<p>{}</p>", escape(text.as_ref()))).collect();
        if paragraphs.is_empty() { self } else { self.element("aside", &paragraphs) }
    }

    /// Adds a line of code, such as a command.
    #[must_use]
    pub fn code(self, text: impl AsRef<str>) -> Self {
        self.element("pre", &escape(text.as_ref()))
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

    /// Adds a figure, with its caption and a link that saves it as an SVG file.
    #[must_use]
    pub fn figure(self, figure: &Figure) -> Self {
        let (svg, caption, name) = (figure.to_svg(), escape(&figure.caption), file_name(&figure.labels.title));
        let link =
            format!(r#"<a download="{name}.svg" href="data:image/svg+xml;base64,{}">"#, BASE64_STANDARD.encode(&svg));
        self.element("figure", &format!("{svg}<figcaption>{caption} {link}Save as SVG</a></figcaption>"))
    }

    /// The whole page.
    pub fn to_html(&self) -> String {
        format!(include_str!("page.html"), title = self.title, style = include_str!("page.css"), body = self.body)
    }
}

/// The first words of `title`, joined by hyphens.
fn file_name(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.take(8).collect::<Vec<_>>().join("-").to_lowercase();
    if name.is_empty() { "figure".into() } else { name }
}
