//! The record of an iterative fit.

use serde::{Deserialize, Serialize};

/// Why a fit stopped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StopReason {
    /// The answer has a closed form, so nothing was iterated.
    #[default]
    ClosedForm,
    /// The objective changed by less than the tolerance.
    Converged,
    /// The allowed iterations were used up.
    MaxIterations,
    /// No step could improve the objective any further.
    Stalled,
}

impl std::fmt::Display for StopReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::ClosedForm => "solved directly",
            Self::Converged => "converged",
            Self::MaxIterations => "ran all its iterations",
            Self::Stalled => "could not improve further",
        })
    }
}

/// The course of the run that produced a model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The objective after each iteration.
    #[serde(with = "crate::packed")]
    pub objective: Vec<f64>,
    /// Why the run ended.
    pub stop: StopReason,
}

impl Trace {
    /// Whether the last iteration changed the objective by less than `tol` of its size.
    /// A tolerance of zero is never met.
    pub fn settled(&self, tol: f64) -> bool {
        matches!(self.objective[..], [.., before, after] if (after - before).abs() < tol * after.abs().max(1.0))
    }
}
