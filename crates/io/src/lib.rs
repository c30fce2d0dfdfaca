//! Reads ratings and measurement tables as people really save them, and writes results safely.
//!
//! The readers work out the compression, encoding, separator, decimal mark, header and columns, and say what they
//! found. What they cannot be sure of is an [`Error`] that names the file, the line and the option that settles it.
//! The option is a typed [`Hint`], which [`Error::worded`] lets a program spell its own way.
//!
//! The features `xlsx`, `parquet` and `json`, all on by default, add those containers.
//!
//! ```
//! use absentia_io::{MatrixOptions, Output, RatingsOptions, read_matrix, read_ratings};
//!
//! let folder = std::env::temp_dir().join(format!("absentia-io-{}", std::process::id()));
//! std::fs::create_dir_all(&folder)?;
//! let (log, table) = (folder.join("log.csv"), folder.join("table.csv"));
//! std::fs::write(&log, "Stars;Movie;User\n4,5;Alien;007\n3;Brazil;7\n")?;
//! std::fs::write(&table, "gene,a,b\r\nTP53,1.50,NA\r\nMYC,2.25,3.10\r\n")?;
//!
//! let log = read_ratings(&log, &RatingsOptions::default())?.ratings;
//! assert_eq!(log.triples().next(), Some(("007", "Alien", 4.5)));
//!
//! // Only the filled cell changes, and the output may take the place of the input.
//! let file = read_matrix(&table, &MatrixOptions::default())?;
//! let filled = file.matrix.map(|value| if value.is_nan() { 1.75 } else { value });
//! let mut output = Output::create(&table)?;
//! file.layout.write_filled(&filled, &mut output)?;
//! output.commit()?;
//! assert_eq!(std::fs::read_to_string(&table)?, "gene,a,b\r\nTP53,1.50,1.75\r\nMYC,2.25,3.10\r\n");
//! # std::fs::remove_dir_all(&folder)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod design;
mod detected;
mod error;
pub mod limits;
mod matrix;
mod memory;
mod message;
mod options;
mod output;
mod ratings;
mod text;
#[doc(hidden)]
pub mod words;

#[doc(no_inline)]
pub use absentia_matrix::{Covariate, Design, Error as MatrixError, Factor, LogMode, Matrix};
#[doc(no_inline)]
pub use absentia_ratings::{Error as RatingsError, Ids, Ratings};
pub use design::{DesignOptions, DesignTable, read_design};
pub use detected::Detected;
pub use error::Error;
pub use matrix::{Format, Layout, MatrixFile, MatrixOptions, read_matrix, write_matrix};
pub use message::{Hint, Message, Setting};
pub use options::{Decimal, ReadOptions, Separator};
pub use output::{Output, Rows, TableWriter, printable};
pub use ratings::{
    Candidates, Pairs, Predictions, RatingsFile, RatingsOptions, read_candidates, read_history, read_items, read_pairs,
    read_predictions, read_ratings, read_time, read_users, usual_columns,
};
pub use text::Source;
