//! Each item's raw and corrected mean, and the report on which items move.

use super::{Bias, Study};
use crate::words::{count, digits, percent};
use crate::{Cell, Results};
use absentia_numeric::stats::mean;
use absentia_report::{Figure, Report, Series, Table};
use absentia_selection::Average;
use serde::Serialize;

/// The report lists so many of the items that move most, and so many of the best.
const MOVERS: usize = 15;
const BEST: usize = 200;

/// One item's average.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ItemAverage {
    /// The item's id.
    pub item: String,
    /// Its number of ratings in the log.
    pub ratings: usize,
    /// Their mean, if there are any.
    pub raw_mean: Option<f64>,
    /// The mean if everyone had answered.
    pub mean: f64,
    /// The lower end of its 95% interval, unless the selection is unknown.
    pub low: Option<f64>,
    /// The upper end.
    pub high: Option<f64>,
    /// The share of those who could have rated it that did.
    pub response_rate: f64,
    /// The part of `mean` − `raw_mean` that comes from which values get rated.
    pub selection_shift: f64,
}

/// Every item's average, best first.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Averages {
    /// The selection that was corrected for.
    pub selection: Bias,
    /// The items.
    pub items: Vec<ItemAverage>,
    #[serde(skip)]
    summary: Vec<String>,
}

impl Study {
    /// Each item's mean if everyone had answered.
    pub fn averages(&self) -> Averages {
        let flat = |average: Average| ItemAverage {
            ratings: average.ratings,
            raw_mean: average.raw_mean,
            mean: average.mean,
            low: average.interval.map(|interval| interval.low),
            high: average.interval.map(|interval| interval.high),
            response_rate: average.response_rate,
            selection_shift: average.selection_shift,
            item: average.item,
        };
        let items = self.correction.averages().into_iter().map(flat).collect();
        let mut averages = Averages { selection: self.bias.clone(), items, summary: self.summary.clone() };
        averages.summary.push(averages.headline());
        averages.summary.extend(self.warning("the means allow for few ratings and for generous raters, hardly for who chose to rate, and have no intervals"));
        averages
    }
}

/// An item that has ratings, with its place among those by raw and by corrected mean, from 1.
struct Move<'a> {
    average: &'a ItemAverage,
    raw_mean: f64,
    ranks: [usize; 2],
}

impl Move<'_> {
    fn change(&self) -> f64 {
        self.average.mean - self.raw_mean
    }
}

impl Averages {
    /// One row per item.
    pub fn results(&self) -> Results {
        table(&self.items)
    }

    /// What the averages rest on and how far they move, in plain words.
    pub fn summary(&self) -> Vec<String> {
        self.summary.clone()
    }

    fn moves(&self) -> Vec<Move<'_>> {
        let rated = self.items.iter().filter_map(|average| Some((average, average.raw_mean?)));
        let mut moves: Vec<Move<'_>> =
            rated.zip(1..).map(|((average, raw_mean), rank)| Move { average, raw_mean, ranks: [0, rank] }).collect();
        moves.sort_by(|a, b| b.raw_mean.total_cmp(&a.raw_mean));
        moves.iter_mut().zip(1..).for_each(|(item, rank)| item.ranks[0] = rank);
        moves
    }

    fn headline(&self) -> String {
        let moves = self.moves();
        let average = |pick: fn(&Move<'_>) -> f64| digits(mean(moves.iter().map(pick)).unwrap_or(0.0), 3);
        let top = moves.len().div_ceil(4).min(10);
        let kept = moves.iter().filter(|item| item.ranks.iter().all(|&rank| rank <= top)).count();
        format!(
            "The means of {} average {} raw and {} corrected. The correction keeps {kept} of the top {top}.",
            count(moves.len(), "rated item"),
            average(|item| item.raw_mean),
            average(|item| item.average.mean),
        )
    }

    /// One self-contained HTML page about the items of the model or log called `name`.
    pub fn report(&self, name: &str) -> String {
        let mut moves = self.moves();
        let cloud = |x: fn(&Move<'_>) -> f64, y: fn(&Move<'_>) -> f64| {
            Series::new("", moves.iter().map(y)).at(moves.iter().map(x))
        };
        let means =
            Figure::scatter("Corrected against raw means", [cloud(|item| item.raw_mean, |item| item.average.mean)]);
        let changes = Figure::scatter(
            "The change, by response rate",
            [cloud(|item| 100.0 * item.average.response_rate, |item| item.change())],
        );
        let verdict = [self.selection.verdict.clone(), self.headline()];
        let report = Report::new(format!("Item averages from {name}"))
            .verdict(&verdict)
            .list(self.summary.iter().filter(|line| !verdict.contains(line)));

        moves.sort_by_key(|item| std::cmp::Reverse(item.ranks[0].abs_diff(item.ranks[1])));
        let shown = self.items.len().min(BEST);
        report
            .heading("Which items move, and why")
            .paragraph("These items change places most. Selection is the part of the change that comes from which values get rated, and is largest where few answered. The rest allows for an item's few ratings, which may be lucky, for what its response rate suggests, for how generous its raters are, and for any survey.")
            .table(&movers(&moves[..moves.len().min(MOVERS)], mean(moves.iter().map(|item| item.average.selection_shift))))
            .figure(&means.x_label("raw mean").y_label("corrected mean"))
            .figure(&changes.x_label("response rate (%)").y_label("corrected − raw mean").reference("no change", 0.0))
            .heading(if shown < self.items.len() { format!("The best {shown} items") } else { "All items, best first".into() })
            .table(&table(&self.items[..shown]).for_report())
            .to_html()
    }
}

fn table(items: &[ItemAverage]) -> Results {
    Results::of(items.iter().map(|average| {
        vec![
            ("item", average.item.as_str().into()),
            ("ratings", Cell::Count(average.ratings)),
            ("raw_mean", Cell::Number(average.raw_mean)),
            ("mean", Cell::Number(Some(average.mean))),
            ("low", Cell::Number(average.low)),
            ("high", Cell::Number(average.high)),
            ("response_rate", Cell::Number(Some(average.response_rate))),
            ("selection_shift", Cell::Number(Some(average.selection_shift))),
        ]
    }))
}

/// An item changes places by what sets it apart from the `usual_shift` that selection gives.
fn movers(moves: &[Move<'_>], usual_shift: Option<f64>) -> Table {
    let row = |item: &Move<'_>| {
        let (average, [before, after]) = (item.average, item.ranks);
        let (own_shift, rest) =
            (average.selection_shift - usual_shift.unwrap_or(0.0), item.change() - average.selection_shift);
        let why = match (own_shift.abs() > rest.abs(), own_shift * average.selection_shift > 0.0, rest < 0.0) {
            (true, true, _) => "selection moves it more than most",
            (true, false, _) => "selection moves it less than most",
            (false, _, true) => "few or generous ratings overstate it",
            (false, _, false) => "few or harsh ratings understate it",
        };
        [
            average.item.clone(),
            format!("{} ({})", average.ratings, percent(average.response_rate)),
            format!("{} → {}", digits(item.raw_mean, 3), digits(average.mean, 3)),
            format!("{before} → {after}"),
            format!("{:+.2}", average.selection_shift),
            format!("{rest:+.2}"),
            why.to_owned(),
        ]
    };
    Table::new(["item", "ratings (response)", "mean", "place", "selection", "the rest", "why"])
        .rows(moves.iter().map(row))
}
