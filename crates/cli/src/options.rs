//! Options that both sides share.

use absentia::io::{Decimal, ReadOptions, Separator};
use clap::builder::{PossibleValuesParser, TypedValueParser};

pub const READING: &str = "Reading (worked out from the file when left out)";
pub const FITTING: &str = "Fitting";

/// A parser for one of some named values, which `--help` and the completions list.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<(&str, T)> = choices.into_iter().collect();
    let names = PossibleValuesParser::new(choices.iter().map(|choice| choice.0));
    names.try_map(move |name| {
        choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("not a choice")
    })
}

/// How a file is spelled.
#[derive(clap::Args)]
#[command(next_help_heading = READING)]
pub struct Spelling {
    /// What stands between cells: tab, comma, semicolon, pipe, space or ::
    #[arg(long, value_name = "NAME")]
    separator: Option<Separator>,
    /// The first row holds the names of the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// The decimal mark: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// The text encoding, such as windows-1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The worksheet of an xlsx file, by name or number
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// A word or number that means "missing", besides NA and its kin; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing_value: Vec<String>,
}

impl Spelling {
    pub fn options(&self) -> ReadOptions {
        ReadOptions::default()
            .with_separator(self.separator)
            .with_header((self.header || self.no_header).then_some(self.header))
            .with_sheet(self.sheet.clone())
            .with_encoding(self.encoding.clone())
            .with_decimal(self.decimal)
            .with_missing_values(self.missing_value.clone())
    }
}

/// The settings that iterative low-rank fits share.
#[derive(clap::Args)]
#[command(next_help_heading = FITTING)]
pub struct Effort {
    /// The number of factors
    #[arg(long, value_name = "K")]
    pub rank: Option<usize>,
    /// The most iterations
    #[arg(long, value_name = "N")]
    pub max_iter: Option<usize>,
    /// Stop when an iteration gains less than this; 0 runs exactly --max-iter iterations
    #[arg(long, value_name = "X")]
    pub tol: Option<f64>,
}
