//! The estimate in words.

use serde::{Deserialize, Serialize};

/// How much likelier the most favoured value is to be rated than the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Strength {
    /// Under 1.25 times the odds, or no more than chance could explain.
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
    /// None: the strength is [`Strength::None`].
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

/// The lowest and the highest of some log-odds.
pub(crate) fn extremes(log_odds: &[f64]) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), &x: &f64| (low.min(x), high.max(x));
    log_odds.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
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
    /// The shape of log-odds that are not flat. An end counts if it stands out by a third of the range.
    pub(crate) fn of(log_odds: &[f64]) -> Self {
        let (low, high) = extremes(log_odds);
        let (first, last) = (log_odds[0], log_odds[log_odds.len() - 1]);
        let margin = (high - low) / 3.0;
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

/// One lower-case word: `none`, `mild`, `moderate` or `strong`.
impl std::fmt::Display for Strength {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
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
            Self::Flat => "no value is clearly rated more often than another",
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
