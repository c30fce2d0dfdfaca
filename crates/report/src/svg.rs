//! SVG elements, and the one place where text is escaped.

use std::fmt::{self, Write};

pub(crate) const INK: &str = "#1f2933";
pub(crate) const MUTED: &str = "#616e7c";
pub(crate) const GRID: &str = "#e4e7eb";
pub(crate) const DASHES: &str = r#" stroke-dasharray="6 4""#;

/// `text` with a space for each character that XML forbids or that would break a line.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

/// `text` made safe inside an element or a quoted attribute, in HTML and in SVG.
pub(crate) fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

/// An estimate, on the wide side, of the width of `text` in pixels.
pub(crate) fn text_width(text: &str, size: f64) -> f64 {
    let ems = text.chars().map(|c| match c {
        ' ' | '.' | ',' | ':' | ';' | '\'' | '(' | ')' | '/' | '-' => 0.33,
        'i' | 'j' | 'l' | 't' | 'f' | 'r' | 'I' => 0.33,
        'm' | 'w' | 'M' | 'W' | '%' => 0.88,
        'A'..='Z' => 0.72,
        '\u{2e80}'.. => 1.0,
        _ => 0.58,
    });
    size * ems.sum::<f64>()
}

/// `text` cut to `limit` characters. The middle goes, as sample names often differ only at an end.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let head = text.chars().take(limit / 2 - 1);
    let tail = text.chars().skip(length - limit / 2);
    head.chain(['…']).chain(tail).collect()
}

/// How a piece of text is set.
#[derive(Clone, Copy)]
pub(crate) struct Font {
    pub size: f64,
    pub colour: &'static str,
    pub anchor: &'static str,
    pub bold: bool,
    pub degrees: f64,
}

impl Font {
    pub const LABEL: Self = Self { size: 12.0, colour: INK, anchor: "middle", bold: false, degrees: 0.0 };

    pub fn anchored(self, anchor: &'static str) -> Self {
        Self { anchor, ..self }
    }

    pub fn sized(self, size: f64) -> Self {
        Self { size, ..self }
    }

    pub fn coloured(self, colour: &'static str) -> Self {
        Self { colour, ..self }
    }

    pub fn turned(self, degrees: f64) -> Self {
        Self { degrees, ..self }
    }
}

/// The body of a picture, in pixels from its top left corner.
#[derive(Default)]
pub(crate) struct Svg(String);

impl Svg {
    pub fn push(&mut self, markup: fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = self.0.write_fmt(markup);
    }

    pub fn text(&mut self, (x, y): (f64, f64), text: &str, font: Font) {
        if text.is_empty() {
            return;
        }
        self.push(format_args!(
            r#"<text x="{x:.1}" y="{y:.1}" font-size="{}" fill="{}" text-anchor="{}""#,
            font.size, font.colour, font.anchor
        ));
        if font.bold {
            self.0.push_str(r#" font-weight="bold""#);
        }
        if font.degrees != 0.0 {
            let degrees = font.degrees;
            self.push(format_args!(r#" transform="rotate({degrees} {x:.1} {y:.1})""#));
        }
        self.push(format_args!(">{}</text>", escape(text)));
    }

    /// A line through `points`. `extra` holds further attributes, and never a caller's text.
    pub fn line(&mut self, points: &[(f64, f64)], colour: &str, width: f64, extra: &str) {
        self.0.push_str(r#"<polyline points=""#);
        for (x, y) in points {
            self.push(format_args!("{x:.1},{y:.1} "));
        }
        self.push(format_args!(r#"" fill="none" stroke="{colour}" stroke-width="{width}"{extra}/>"#));
    }

    /// A rectangle between two opposite corners.
    pub fn rect(&mut self, a: (f64, f64), b: (f64, f64), colour: &str, extra: &str) {
        self.push(format_args!(
            r#"<rect x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}" fill="{colour}"{extra}/>"#,
            a.0.min(b.0),
            a.1.min(b.1),
            (a.0 - b.0).abs(),
            (a.1 - b.1).abs()
        ));
    }

    /// A circle, square, triangle or diamond, by `style`.
    pub fn marker(&mut self, (x, y): (f64, f64), radius: f64, style: usize, colour: &str) {
        let corners: &[(f64, f64)] = match style % 4 {
            1 => &[(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
            2 => &[(0.0, -1.25), (1.15, 0.85), (-1.15, 0.85)],
            3 => &[(0.0, -1.3), (1.2, 0.0), (0.0, 1.3), (-1.2, 0.0)],
            _ => {
                return self.push(format_args!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}"/>"#));
            }
        };
        self.0.push_str(r#"<polygon points=""#);
        for (right, down) in corners {
            let (x, y) = (x + radius * right, y + radius * down);
            self.push(format_args!("{x:.1},{y:.1} "));
        }
        self.push(format_args!(r#"" fill="{colour}"/>"#));
    }

    /// A vertical line with a cap at each end.
    pub fn whisker(&mut self, x: f64, (from, to): (f64, f64), cap: f64, colour: &str) {
        let (left, across) = (x - cap, 2.0 * cap);
        self.push(format_args!(
            r#"<path d="M{x:.1} {from:.1}V{to:.1}M{left:.1} {from:.1}h{across:.1}M{left:.1} {to:.1}h{across:.1}" stroke="{colour}" stroke-width="1.2"/>"#
        ));
    }

    /// The whole picture, on white.
    pub fn finish(self, title: &str, width: f64, height: f64) -> String {
        format!(
            concat!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {w:.0} {h:.0}" "#,
                r#"width="{w:.0}" height="{h:.0}" role="img" stroke-linejoin="round" "#,
                r#"font-family="Helvetica, Arial, sans-serif"><title>{title}</title>"#,
                r#"<rect width="100%" height="100%" fill="white"/>{body}</svg>"#,
                "\n"
            ),
            w = width,
            h = height,
            title = escape(title),
            body = self.0
        )
    }
}
