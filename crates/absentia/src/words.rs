//! Numbers and lists as summaries write them.

pub(crate) use absentia_io::words::{counted as count, some_of};
use absentia_numeric::Trace;

/// A share in percent, to two digits.
pub(crate) fn percent(share: f64) -> String {
    format!("{}%", digits(100.0 * share, 2))
}

/// `value` to this many significant digits, or to a whole number if that is more. What is not finite is `NA`.
pub(crate) fn digits(value: f64, significant: i32) -> String {
    if !value.is_finite() {
        return "NA".into();
    }
    let size = if value == 0.0 { significant - 1 } else { value.abs().log10().floor() as i32 };
    if !(-6..12).contains(&size) {
        return format!("{value:.*e}", significant as usize - 1);
    }
    format!("{value:.*}", (significant - 1 - size).max(0) as usize)
}

/// The line of a summary that says what was fitted, with which settings, and how the fit ended.
pub(crate) fn fitted(method: &str, mut details: Vec<String>, trace: &Trace) -> String {
    if !trace.objective.is_empty() {
        details.push(format!("{} ({})", trace.stop, count(trace.objective.len(), "step")));
    }
    let colon = if details.is_empty() { "" } else { ": " };
    format!("Method {method}{colon}{}.", details.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_as_people_do() {
        assert_eq!([0.0, 0.00123, 0.5, 1.0].map(percent), ["0%", "0.12%", "50%", "100%"]);
        assert_eq!([123_456.7, 2.0 / 3.0, f64::NAN].map(|x| digits(x, 3)), ["123457", "0.667", "NA"]);
    }
}
