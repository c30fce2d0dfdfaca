//! SVG plots, tables and one-file HTML reports, from plain numbers and strings.
//!
//! Every label is escaped, a page loads nothing from elsewhere, and numbers that are not finite are
//! left out of a plot. A figure stays small however much data it is given.
//!
//! ```
//! use absentia_report::{Figure, Report, Series, Table};
//!
//! let error = Series::new("RMSE", [0.91, 0.84]).errors([0.01, 0.02]);
//! let figure = Figure::bars("Error by method", ["biases", "mf"], [error]).y_label("RMSE");
//! let table = Table::new(["method", "RMSE"]).row(["biases", "0.91"]).row(["mf", "0.84"]);
//!
//! let page = Report::new("Ratings <2024>")
//!     .heading("Accuracy")
//!     .paragraph("Lower is better.")
//!     .figure(&figure)
//!     .table(&table)
//!     .to_html();
//! assert!(page.contains("Ratings &lt;2024&gt;") && page.contains("<svg"));
//! ```

mod axis;
mod chart;
mod figure;
mod frame;
mod page;
mod series;
mod svg;
mod table;

pub use figure::Figure;
pub use page::Report;
pub use series::Series;
pub use table::Table;
