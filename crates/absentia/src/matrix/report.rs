//! The HTML reports on tables.

use super::inspect::modelled;
use super::{Application, Detection, Evaluation, Inspection, Mask, Matrix, Scores, Verdict};
use crate::comparison::{Contest, table};
use absentia_report::{Figure, Report, Series};

/// A histogram is drawn from about this many cells.
const SAMPLED_CELLS: usize = 300_000;

impl Inspection {
    /// One self-contained HTML page about `table`, which was inspected and is called `name`.
    pub fn report(&self, name: &str, table: &Matrix) -> String {
        let report = Report::new(format!("Gaps in {name}")).list(self.summary());
        self.add_samples(self.add_gaps(report, &modelled(table, &self.scale), None)).to_html()
    }

    fn axis(&self, what: &str) -> String {
        format!("{what} ({})", self.scale)
    }

    fn add_gaps(&self, report: Report, table: &Matrix, curve: Option<Detection>) -> Report {
        let means = table.row_means();
        let mut order: Vec<usize> = (0..table.rows()).filter(|&row| !means[row].is_nan()).collect();
        order.sort_by(|&a, &b| means[b].total_cmp(&means[a]));
        let names = self.quality.samples.iter().map(|sample| &sample.label);
        let gap = |row: usize, column: usize| f64::from(table.row(order[row])[column].is_nan());
        let pattern =
            Figure::heat_map("The pattern of gaps", (order.len(), table.columns()), names, "share missing", gap);

        let bands = &self.gaps.bands;
        let observed = Series::new("observed share, by a feature's mean", bands.iter().map(|band| band.observed));
        let mut lines = vec![observed.at(bands.iter().map(|band| band.level))];
        lines.extend(curve.zip(order.first().zip(order.last())).map(|(curve, (&top, &bottom))| {
            let values = (0..=100).map(|step| means[bottom] + (means[top] - means[bottom]) * f64::from(step) / 100.0);
            Series::new("learned curve, by a cell's value", values.clone().map(|value| curve.probability(value)))
                .at(values)
        }));
        let detection =
            Figure::lines("Detection", lines).x_label(self.axis("level")).y_label("chance of being observed");
        report
            .heading("Gaps")
            .figure(&pattern.y_label("features, brightest on top"))
            .figure(&detection.y_range(0.0, 1.0))
    }

    fn add_samples(&self, mut report: Report) -> Report {
        let samples = &self.quality.samples;
        type Pick = fn(&Verdict) -> Option<f64>;
        let charts: [(&str, Pick); 4] = [
            ("Noise variance above the quietest", |sample| sample.variance),
            ("Detection rate", |sample| Some(sample.detection_rate)),
            ("Offset", |sample| sample.offset),
            ("Agreement", |sample| sample.agreement),
        ];
        report = report.heading("Samples");
        for (title, figure) in
            charts.into_iter().filter(|(_, figure)| samples.iter().any(|sample| figure(sample).is_some()))
        {
            let series = [("usual", true), ("flagged", false)].map(|(name, usual)| {
                Series::new(
                    name,
                    samples.iter().map(|sample| {
                        figure(sample).filter(|_| sample.reasons.is_empty() == usual).unwrap_or(f64::NAN)
                    }),
                )
            });
            let bars = Figure::bars(format!("{title}, by sample"), samples.iter().map(|sample| &sample.label), series);
            report = report.figure(&bars.y_label(title.to_lowercase()));
        }
        report.table(&self.quality.sample_results().for_report())
    }
}

impl Application<'_> {
    /// One self-contained HTML page about the table called `name`, given what
    /// [`inspect`](Self::inspect) and [`fill`](Self::fill) made of it.
    pub fn report(&self, name: &str, inspection: &Inspection, filled: &Matrix) -> String {
        let table = modelled(self.table, &inspection.scale);
        let report = Report::new(format!("Imputation of {name}"))
            .list([inspection.summary(), self.model.summary(), self.summary()].concat());
        let report = inspection.add_gaps(report, &table, self.model.detection());
        let rows = (0..table.rows()).step_by(table.values().len().div_ceil(SAMPLED_CELLS));
        let cells = rows.flat_map(|row| (0..table.columns()).map(move |column| (row, column)));
        let estimates = cells.clone().filter(|&cell| table[cell].is_nan());
        let estimates = estimates.map(|cell| self.output_scale(cell.0).forward(filled[cell]));
        let series = [Series::new("observed", cells.map(|cell| table[cell])), Series::new("filled", estimates)];
        let histogram = Figure::histogram("Filled against observed values", series).x_label(inspection.axis("value"));
        inspection.add_samples(report.heading("Filled values").figure(&histogram)).to_html()
    }
}

impl Evaluation {
    /// One self-contained HTML page about the comparison on the table called `name`.
    pub fn report(&self, name: &str) -> String {
        let under = |mask| self.results.iter().filter(move |scores| scores.mask == mask);
        let chart = |title, label, pick: fn(&Scores) -> Option<crate::Figure>| {
            let series = self.masks().map(|mask| crate::Figure::series(&format!("{mask} mask"), under(mask).map(pick)));
            Figure::bars(title, under(Mask::Random).map(|scores| scores.method.name()), series).y_label(label)
        };
        let (mut verdicts, mut tables) = (Vec::new(), Vec::new());
        for mask in self.masks() {
            let methods: Vec<&str> = under(mask).map(|scores| scores.method.name()).collect();
            let contests = [
                Contest::new("NRMSE", Contest::LOWER, under(mask).map(|scores| scores.nrmse)),
                Contest::new("bias", f64::abs, under(mask).map(|scores| scores.bias)),
                Contest::new(
                    "coverage of 95%",
                    |share| (share - 0.95).abs(),
                    under(mask).map(|scores| scores.coverage),
                ),
            ];
            verdicts.extend(contests[0].verdict(&methods, &format!("on {}", mask.stands_for())));
            tables.push((format!("Errors on {}", mask.stands_for()), table(&methods, &contests)));
        }
        let report = Report::new(format!("Imputers on {name}")).verdict(verdicts).list(self.summary());
        tables
            .iter()
            .fold(report, |report, (title, table)| report.heading(title).table(table))
            .figure(&chart("Error (lower is better)", "NRMSE", |scores| scores.nrmse))
            .figure(&chart("Bias (nearer zero is better)", "estimate minus truth", |scores| scores.bias))
            .to_html()
    }
}
