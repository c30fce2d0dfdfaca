//! The figures of a comparison of methods, and who won it, in words and in a table.

use crate::Cell;
use crate::words::digits;
use absentia_eval::bootstrap::{Interval, Measure};
use absentia_report::{Series, Table};
use serde::Serialize;

/// One method's figure in a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Figure {
    /// The figure with its 95% bootstrap interval.
    #[serde(flatten)]
    pub interval: Interval,
    /// This figure minus the first method's, paired by user or by row.
    pub difference: Option<Interval>,
}

impl Figure {
    pub(crate) fn of(measure: &Measure, first: &Measure, seed: u64) -> Option<Self> {
        Some(Self { interval: measure.interval(seed)?, difference: measure.difference(first, seed) })
    }

    pub(crate) fn cell(figure: Option<Self>) -> Cell {
        Cell::Number(figure.map(|figure| figure.interval.value))
    }

    /// The columns for the interval of the figure called `name`, and for its paired difference.
    pub(crate) fn interval_cells(name: &str, figure: Option<Self>) -> [(String, Cell); 5] {
        let (own, difference) = (figure.map(|figure| figure.interval), figure.and_then(|figure| figure.difference));
        let parts = [
            ("low", own.map(|own| own.low)),
            ("high", own.map(|own| own.high)),
            ("diff", difference.map(|difference| difference.value)),
            ("diff_low", difference.map(|difference| difference.low)),
            ("diff_high", difference.map(|difference| difference.high)),
        ];
        parts.map(|(suffix, value)| (format!("{name}_{suffix}"), Cell::Number(value)))
    }

    /// Bars with the intervals as error bars.
    pub(crate) fn series(name: &str, figures: impl Iterator<Item = Option<Self>> + Clone) -> Series {
        let part = |pick: fn(Interval) -> f64| {
            figures.clone().map(move |figure| figure.map_or(f64::NAN, |figure| pick(figure.interval)))
        };
        Series::new(name, part(|i| i.value)).errors(part(|i| (i.high - i.low) / 2.0))
    }
}

/// One figure of every method that was compared.
pub(crate) struct Contest {
    pub name: String,
    /// The lower this is of a figure, the better.
    pub cost: fn(f64) -> f64,
    /// In the order of the methods.
    pub figures: Vec<Option<Figure>>,
}

impl Contest {
    pub const LOWER: fn(f64) -> f64 = |figure| figure;
    pub const HIGHER: fn(f64) -> f64 = |figure| -figure;

    pub fn new(name: impl Into<String>, cost: fn(f64) -> f64, figures: impl Iterator<Item = Option<Figure>>) -> Self {
        Self { name: name.into(), cost, figures: figures.collect() }
    }

    /// Whether any method has this figure.
    pub fn is_held(&self) -> bool {
        self.figures.iter().any(Option::is_some)
    }

    /// The methods that have this figure, by their positions, best first.
    fn ranking(&self) -> Vec<(usize, Figure)> {
        let mut ranking: Vec<_> = self.figures.iter().enumerate().filter_map(|(at, &own)| Some((at, own?))).collect();
        ranking.sort_by(|a, b| (self.cost)(a.1.interval.value).total_cmp(&(self.cost)(b.1.interval.value)));
        ranking
    }

    /// A sentence on which of the `methods` is best `at` a task, and whether chance could explain its lead.
    pub fn verdict(&self, methods: &[&str], at: &str) -> Option<String> {
        let [(winner, best), (second, next), ..] = self.ranking()[..] else {
            return None;
        };
        // Differences are paired with the first method. Without one, the intervals must lie apart.
        let paired = [(winner, next), (second, best)].into_iter().find(|(other, _)| *other == 0);
        let clear = match paired.and_then(|(_, figure)| figure.difference) {
            Some(difference) => difference.low > 0.0 || difference.high < 0.0,
            None => best.interval.low > next.interval.high || best.interval.high < next.interval.low,
        };
        let [best, next] = [best, next].map(|figure| digits(figure.interval.value, 3));
        let lead = if clear { "The lead is clear of chance." } else { "Chance could explain the lead." };
        Some(format!(
            "{} is best {at}: {} {best}, against {next} for {}. {lead}",
            methods[winner], self.name, methods[second]
        ))
    }
}

/// A row for each of the `methods`, with the winner of each contest marked. The first contest also shows its
/// intervals, and one that no method entered is left out.
pub(crate) fn table(methods: &[&str], contests: &[Contest]) -> Table {
    let held: Vec<&Contest> = contests.iter().filter(|contest| contest.is_held()).collect();
    let row = |(at, method): (usize, &&str)| {
        let cell = |(column, contest): (usize, &&Contest)| {
            let Some(Figure { interval, .. }) = contest.figures[at] else {
                return "NA".to_owned();
            };
            let [value, low, high] = [interval.value, interval.low, interval.high].map(|x| digits(x, 3));
            if column == 0 && !interval.low.is_nan() { format!("{value} ({low} to {high})") } else { value }
        };
        std::iter::once((*method).to_owned()).chain(held.iter().enumerate().map(cell)).collect::<Vec<_>>()
    };
    let header = std::iter::once("method").chain(held.iter().map(|contest| contest.name.as_str()));
    let table = Table::new(header).rows(methods.iter().enumerate().map(row));
    held.iter().zip(1..).fold(table, |table, (contest, column)| table.mark(contest.ranking()[0].0, column))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winner_is_named_and_its_lead_judged_by_the_paired_difference() {
        let around = |value: f64, margin: f64| Interval {
            value,
            low: value - margin,
            high: value + margin,
            standard_error: margin / 2.0,
        };
        let figure =
            |value: f64| Some(Figure { interval: around(value, 0.1), difference: Some(around(value - 1.0, 0.02)) });
        let figures = [figure(1.0), None, figure(1.05), figure(1.06)];
        let verdict =
            |cost| Contest::new("x", cost, figures.into_iter()).verdict(&["a", "b", "c", "d"], "here").unwrap();
        assert_eq!(verdict(Contest::LOWER), "a is best here: x 1.00, against 1.05 for c. The lead is clear of chance.");
        assert_eq!(
            verdict(Contest::HIGHER),
            "d is best here: x 1.06, against 1.05 for c. Chance could explain the lead."
        );
    }
}
