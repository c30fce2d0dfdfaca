//! Prints a page about two made-up growth curves: `cargo run --example page > growth.html`.

use absentia_report::{Figure, Report, Series, Table};

fn main() {
    let hours = || (0..=12).map(f64::from);
    let strains = [("wild type", 0.9), ("mutant", 0.6)];
    let density = |rate: f64, hour: f64| 1.0 / (1.0 + 99.0 * (-rate * hour).exp());

    let curves = strains.map(|(name, rate)| Series::new(name, hours().map(|hour| density(rate, hour))).at(hours()));
    let figure = Figure::lines("Growth", curves)
        .x_label("hours")
        .y_label("optical density")
        .reference("half of the plateau", 0.5)
        .caption("Each strain starts at a hundredth of its plateau.");
    let rows = strains.map(|(name, rate)| [name.to_owned(), format!("{:.0}", 60.0 * 2f64.ln() / rate)]);

    let page = Report::new("Growth of two strains")
        .verdict(["The mutant grows a third more slowly."])
        .figure(&figure)
        .table(&Table::new(["strain", "doubling time in minutes"]).rows(rows).mark(0, 1));
    println!("{}", page.to_html());
}
