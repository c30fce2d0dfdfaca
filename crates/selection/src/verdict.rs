//! The estimate in words.

use absentia_numeric::stats::extremes;
use serde::{Deserialize, Serialize};

/// What an estimate rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// The log alone: if high values are rated more often, generous users and well-liked items have more ratings.
    Log,
    /// The log alone, in which only the items can be compared, as when everyone gave as many ratings.
    LogByItem,
    /// A survey, with the estimate from the log as its prior.
    Survey,
}

impl Source {
    /// What must be true for the estimate to be right, as a clause to show beside it.
    pub fn assumption(self) -> &'static str {
        match self {
            Self::Log => {
                "how much people rate, and how often an item is rated, otherwise have little to do with how high their ratings are"
            }
            Self::LogByItem => "how often an item is rated otherwise has little to do with how well it is liked",
            Self::Survey => "the survey's items were assigned at random and answered whatever people thought of them",
        }
    }
}

/// Why the selection is unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Every rating has the same value.
    OneValue,
    /// Everyone gave about as many ratings, and the items alone do not settle it.
    EvenUsers,
    /// The users point one way and the items the other.
    Conflict,
    /// The evidence points to low values being rated more often, but has an ordinary explanation too.
    Contrary,
    /// The evidence is too weak either way.
    Weak,
    /// The survey is too small to settle it.
    SmallSurvey,
}

/// A clause such as "every rating has the same value".
impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::OneValue => "every rating has the same value",
            Self::EvenUsers => "too few users differ in how many ratings they gave, and the items alone do not settle it",
            Self::Conflict => "the users point one way and the items the other, so their numbers of ratings have other causes",
            Self::Contrary => "low ratings go with many ratings, which may mean that people rate what they dislike, or only that busy users are harsher",
            Self::Weak => "the log is too small or too uneven either to show one or to rule one out",
            Self::SmallSurvey => "the survey is too small either to show one or to rule one out",
        })
    }
}

/// How much likelier the most favoured value is to be rated than the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Strength {
    /// The data can neither show a selection nor rule one out.
    Unknown,
    /// The data rule out any selection that would matter.
    None,
    /// Under twice the odds.
    Mild,
    /// Under five times the odds.
    Moderate,
    /// Five times the odds or more.
    Strong,
}

/// Which values are favoured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Shape {
    /// The data can neither show a selection nor rule one out.
    Unknown,
    /// None: the strength is [`Strength::None`].
    #[serde(rename = "none")]
    Flat,
    /// High values.
    Rising,
    /// Low values.
    Falling,
    /// Both ends of the scale.
    UShaped,
    /// The middle of the scale.
    Peaked,
}

impl Strength {
    pub(crate) fn of(odds_ratio: f64) -> Self {
        match odds_ratio {
            ..1.25 => Self::None,
            ..2.0 => Self::Mild,
            ..5.0 => Self::Moderate,
            _ => Self::Strong,
        }
    }
}

impl Shape {
    /// The shape of log-odds that are not flat. An end counts if it stands out by a fifth of the range.
    pub(crate) fn of(log_odds: &[f64]) -> Self {
        let (low, high) = extremes(log_odds.iter().copied()).unwrap_or_default();
        let (first, last) = (log_odds[0], log_odds[log_odds.len() - 1]);
        let margin = (high - low) / 5.0;
        let (raised, lowered) = (first.min(last) - low, high - first.max(last));
        if raised > margin.max(lowered) {
            Self::UShaped
        } else if lowered > margin {
            Self::Peaked
        } else if last > first {
            Self::Rising
        } else {
            Self::Falling
        }
    }
}

/// One lower-case word: `unknown`, `none`, `mild`, `moderate` or `strong`.
impl std::fmt::Display for Strength {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Unknown => "unknown",
            Self::None => "none",
            Self::Mild => "mild",
            Self::Moderate => "moderate",
            Self::Strong => "strong",
        })
    }
}

/// A clause such as "people rate what they like more often".
impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Unknown => "which values get rated is unknown",
            Self::Flat => "every value is about as likely to be rated",
            Self::Rising => "people rate what they like more often",
            Self::Falling => "people rate what they dislike more often",
            Self::UShaped => "people rate what they love or hate more often",
            Self::Peaked => "people rate what they find middling more often",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_told_apart() {
        let yahoo = [0.014, 0.011, 0.027, 0.063, 0.225].map(f64::ln);
        assert_eq!(Shape::of(&yahoo), Shape::Rising);
        assert_eq!(Shape::of(&[1.0, 0.0]), Shape::Falling);
        assert_eq!(Shape::of(&[1.0, 0.2, 0.0, 0.4, 1.5]), Shape::UShaped);
        assert_eq!(Shape::of(&[0.0, 1.0, 0.1]), Shape::Peaked);
    }
}
