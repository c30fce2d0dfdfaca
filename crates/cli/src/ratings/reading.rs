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
    /// The column of ratings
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
    #[command(flatten)]
    spelling: Spelling,
}

impl Reading {
    pub fn options(&self) -> RatingsOptions {
        RatingsOptions {
            read: self.spelling.options(),
            user_column: self.user_column.clone(),
            item_column: self.item_column.clone(),
            rating_column: self.rating_column.clone(),
            time_column: self.time_column.clone(),
            time_format: self.time_format.clone(),
            wide: self.wide,
        }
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
            log.with_survey(&file.ratings).map_err(|error| Error::from(error).about(&file.detected.name))?;
            Ok(file)
        };
        let given = self.options();
        let plain = RatingsOptions {
            read: ReadOptions { missing_values: given.read.missing_values.clone(), ..Default::default() },
            ..Default::default()
        };
        let file = read(&given).or_else(|error| match error {
            Error::Io(io::Error::Data { line: Some(2..), .. }) => Err(error),
            _ if is_standard(path) || !path.is_file() => Err(error),
            _ => read(&plain).map_err(|_: Error| error),
        })?;
        let repeats = file.ratings.repeats();
        console.read(
            &file.detected,
            [format!("{} ratings", file.ratings.len())]
                .into_iter()
                .chain((repeats > 0).then(|| format!("{repeats} repeats dropped"))),
        );
        Ok(Some(file.ratings))
    }
}
