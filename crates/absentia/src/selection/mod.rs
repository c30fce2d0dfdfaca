//! Jobs about who chose to rate.

pub use absentia_selection::Selection;
