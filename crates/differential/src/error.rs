//! Why groups cannot be compared.

/// The most groups and covariates of a design together. Each feature's time grows with their cube.
pub const MOST_TERMS: usize = 200;

/// Why groups cannot be compared.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The design does not say which group each sample is in.
    #[error("the design has no column of groups")]
    NoGroups,
    /// A column of the design is the same for every sample.
    #[error("`{0}` is the same for every sample, so it has no effect to estimate")]
    Constant(String),
    /// These columns of the design determine one another.
    #[error("the design is confounded: the effects of {} cannot be told apart", listed(.0))]
    Confounded(Vec<String>),
    /// These columns of the design leave no residual degrees of freedom.
    #[error("the design has no replicates: fitting {} leaves nothing to estimate the noise from", listed(.0))]
    NoReplicates(Vec<String>),
    /// The design has this many groups and covariates, which is more than [`MOST_TERMS`].
    #[error("the design has {0} groups and covariates, and the most is {MOST_TERMS}")]
    TooManyTerms(usize),
    /// No sample of this group has a value.
    #[error("no sample of the group `{0}` has a value")]
    EmptyGroup(String),
    /// The settings name a group that the design lacks.
    #[error("`{column}` has no group `{level}`, only {}", listed(.levels))]
    UnknownGroup {
        /// The design's column of groups.
        column: String,
        /// The name that was asked for.
        level: String,
        /// The groups that there are.
        levels: Vec<String>,
    },
    /// A contrast compares this group with itself.
    #[error("a contrast needs two groups, but `{0}` is named twice")]
    SameGroup(String),
    /// The table is empty, or does not match the design.
    #[error(transparent)]
    Table(#[from] absentia_matrix::Error),
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] absentia_numeric::Cancelled),
}

fn listed(names: &[String]) -> String {
    let names: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}
