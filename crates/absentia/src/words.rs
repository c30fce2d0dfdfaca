//! Numbers and lists as summaries write them.

use absentia_numeric::Trace;

/// `1 user`, `15,400 users`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {noun}{}", groups.join(","), if number == 1 { "" } else { "s" })
}

/// A share in percent, to two digits.
pub(crate) fn percent(share: f64) -> String {
    format!("{}%", digits(100.0 * share, 2))
}

/// `value` to this many significant digits, or to a whole number if that is more.
pub(crate) fn digits(value: f64, significant: i32) -> String {
    let size = if value == 0.0 { significant - 1 } else { value.abs().log10().floor() as i32 };
    if !(-6..12).contains(&size) {
        return format!("{value:.*e}", significant as usize - 1);
    }
    format!("{value:.*}", (significant - 1 - size).max(0) as usize)
}

/// The first few of `names`, and how many more there are.
pub(crate) fn some_of(names: impl IntoIterator<Item = String>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(6).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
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
        assert_eq!([count(1, "user"), count(1_234_567, "user")], ["1 user", "1,234,567 users"]);
        assert_eq!([0.0, 0.00123, 0.5, 1.0].map(percent), ["0%", "0.12%", "50%", "100%"]);
        assert_eq!(some_of((1..9).map(|n| n.to_string())), "1, 2, 3, 4, 5, 6 and 2 more");
    }
}
