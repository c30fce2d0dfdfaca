//! The results, as Markdown.

/// A number to three significant digits, or to the unit if it is larger.
fn number(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0);
    format!("{value:.*}", decimals as usize)
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", number(1e3 * seconds)) } else { format!("{} s", number(seconds)) }
}

pub fn bytes(bytes: f64) -> String {
    if bytes < 1e9 { format!("{:.0} MB", bytes / 1e6) } else { format!("{} GB", number(bytes / 1e9)) }
}

pub fn ratio(ratio: f64) -> String {
    format!("{}x", number(ratio))
}

/// A figure, marked if it misses its target.
pub fn judged(figure: String, met: bool) -> String {
    if met { figure } else { format!("**{figure}, a miss**") }
}

pub fn print_header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

pub fn print_row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_three_digits_and_a_unit() {
        assert_eq!([seconds(0.000_123_4), seconds(0.25), seconds(1234.6)], ["0.123 ms", "250 ms", "1235 s"]);
        assert_eq!([bytes(4.2e7), bytes(1.6e9)], ["42 MB", "1.60 GB"]);
    }
}
