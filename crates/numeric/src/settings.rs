//! What the settings of every model share: their setters, their checks and the rule for stopping.

use std::fmt::Display;
use std::ops::RangeInclusive;

#[doc(hidden)]
pub use pastey::paste;

/// A setting is out of its range.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{name} must be {allowed}")]
#[non_exhaustive]
pub struct SettingError {
    /// The setting.
    pub name: &'static str,
    /// What it may be.
    pub allowed: String,
}

/// Refuses the setting `name` unless it is `sound`.
pub fn require(sound: bool, name: &'static str, allowed: &str) -> Result<(), SettingError> {
    sound.then_some(()).ok_or_else(|| SettingError { name, allowed: allowed.into() })
}

/// Refuses a setting that is given and lies outside `range`, as NaN does.
pub fn within<T: PartialOrd + Display>(
    name: &'static str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), SettingError> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => require(false, name, &format!("from {} to {}, not {value}", range.start(), range.end())),
        None => Ok(()),
    }
}

/// Refuses a penalty, weight or tolerance that is negative, not a number or huge.
pub fn non_negative(name: &'static str, value: Option<f64>) -> Result<(), SettingError> {
    within(name, value, 0.0..=1e9)
}

/// When an iterative fit ends: what `max_iter` and `tol` mean in every model's settings.
///
/// A fit converges when an iteration changes its objective by less than `tol` times the objective's
/// natural unit. A log-likelihood is in nats per observation; a sum of squares, or an objective that is
/// summed over the observations, is its own unit. A `tol` of zero runs exactly `max_iter` iterations.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stopping {
    /// The most iterations.
    pub max_iter: usize,
    /// The change below which the fit has converged.
    pub tol: f64,
}

impl Stopping {
    /// This rule with whatever the user has given in place of its own numbers.
    pub fn or_given(self, max_iter: Option<usize>, tol: Option<f64>) -> Result<Self, SettingError> {
        require(max_iter != Some(0), "max_iter", "at least 1")?;
        non_negative("tol", tol)?;
        Ok(Self { max_iter: max_iter.unwrap_or(self.max_iter), tol: tol.unwrap_or(self.tol) })
    }

    /// Whether a `change` of the objective, whose natural `unit` is given, counts as convergence.
    pub fn is_met(&self, change: f64, unit: f64) -> bool {
        change.abs() < self.tol * unit
    }
}

/// Gives a `#[non_exhaustive]` struct a chainable `with_FIELD` method for each of the listed fields.
/// An optional field takes its value with or without `Some`.
#[macro_export]
macro_rules! setters {
    (@methods) => {};
    (@methods $field:ident: Option<$type:ty> $(, $($rest:tt)*)?) => {
        $crate::setters!(@method $field: impl Into<Option<$type>> => $field.into());
        $crate::setters!(@methods $($($rest)*)?);
    };
    (@methods $field:ident: $type:ty $(, $($rest:tt)*)?) => {
        $crate::setters!(@method $field: $type => $field);
        $crate::setters!(@methods $($($rest)*)?);
    };
    (@method $field:ident: $argument:ty => $value:expr) => {
        $crate::settings::paste! {
            #[doc = "Sets [`" $field "`](field@Self::" $field ")."]
            #[must_use]
            pub fn [<with_ $field>](mut self, $field: $argument) -> Self {
                self.$field = $value;
                self
            }
        }
    };
    ($name:ident $(<$life:lifetime>)? { $($fields:tt)* }) => {
        impl$(<$life>)? $name$(<$life>)? {
            $crate::setters!(@methods $($fields)*);
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_setting_its_range_and_the_value() {
        assert_eq!(within("rank", Some(9), 1..=4).unwrap_err().to_string(), "rank must be from 1 to 4, not 9");
        let usual = Stopping { max_iter: 5, tol: 0.1 };
        assert_eq!(usual.or_given(None, Some(0.0)), Ok(Stopping { max_iter: 5, tol: 0.0 }));
        assert_eq!(usual.or_given(Some(0), None).unwrap_err().name, "max_iter");
        assert_eq!(usual.or_given(None, Some(f64::NAN)).unwrap_err().name, "tol");
    }
}
