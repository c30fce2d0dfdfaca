//! Reading the files of ratings that a command is given.

use crate::Console;
use crate::files::is_standard;
use crate::options::{READING, Spelling};
use absentia::Error;
use absentia::io::{self, RatingsOptions, ReadOptions};
use absentia::ratings::Ratings;
use std::path::{Path, PathBuf};

/// How files of ratings, pairs and ids are laid out. A column is a name, or a position from 1.
#[derive(clap::Args)]
#[command(next_help_heading = READING)]
pub struct Reading {
    /// The column of users, by name or number
    #[arg(long, value_name = "COLUMN")]
    user_column: Option<String>,
    /// The column of items
    #[arg(long, value_name = "COLUMN")]
    item_column: Option<String>,
    /// The column of ratings, or `none`
    #[arg(long, value_name = "COLUMN")]
    rating_column: Option<String>,
    /// The column of times, or `none`
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// How dates are written, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// Ratings are a table with a row for each user and a column for each item
    #[arg(long)]
    wide: bool,
    /// The rows are clicks, and any values are counts of them
    #[arg(long)]
    implicit: bool,
    /// NULL, NA and \N are ids like any other, and their rows are not passed over
    #[arg(long)]
    keep_null_ids: bool,
    #[command(flatten)]
    spelling: Spelling,
}

impl Reading {
    pub fn options(&self) -> RatingsOptions {
        RatingsOptions::default()
            .with_read(self.spelling.options())
            .with_user_column(self.user_column.clone())
            .with_item_column(self.item_column.clone())
            .with_rating_column(self.rating_column.clone())
            .with_time_column(self.time_column.clone())
            .with_time_format(self.time_format.clone())
            .with_wide(self.wide)
            .with_implicit(self.implicit)
            .with_keep_null_ids(self.keep_null_ids)
    }

    pub fn log(&self, path: &Path, console: &Console) -> Result<Ratings, Error> {
        let file = io::read_ratings(path, &self.options())?;
        console.read(&file.detected, []);
        Ok(file.ratings)
    }

    /// Reads a survey or test ratings, and checks that they belong with `log`. Where the options that
    /// describe the log do not fit the file, it may be a plain `user item rating` table.
    pub fn beside(&self, log: &Ratings, path: Option<&PathBuf>, console: &Console) -> Result<Option<Ratings>, Error> {
        let Some(path) = path else { return Ok(None) };
        let read = |options: &RatingsOptions| {
            let file = io::read_ratings(path, options)?;
            // Clicks have no scale to agree on, and whoever uses them checks the rest.
            if !log.is_clicks() && !file.ratings.is_clicks() {
                log.with_survey(&file.ratings).map_err(|error| Error::from(error).about(&file.detected.name))?;
            }
            Ok(file)
        };
        let given = self.options();
        let plain = RatingsOptions::default()
            .with_read(ReadOptions::default().with_missing_values(given.read.missing_values.clone()))
            .with_implicit(self.implicit)
            .with_keep_null_ids(self.keep_null_ids);
        let file = read(&given).or_else(|error| match error {
            Error::Io(io::Error::Data { line: Some(2..), .. }) => Err(error),
            _ if is_standard(path) || !path.is_file() => Err(error),
            _ => read(&plain).map_err(|_: Error| error),
        })?;
        let (noun, fate) = if file.ratings.is_clicks() { ("clicks", "merged") } else { ("ratings", "dropped") };
        let repeats = file.ratings.repeats();
        console.read(
            &file.detected,
            [format!("{} {noun}", file.ratings.len())]
                .into_iter()
                .chain((repeats > 0).then(|| format!("{repeats} repeats {fate}"))),
        );
        Ok(Some(file.ratings))
    }
}
