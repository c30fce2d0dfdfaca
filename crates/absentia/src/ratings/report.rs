//! The HTML reports on ratings.

use super::scores::{LIST_NDCG, Pick, RECALL};
use super::{Evaluation, Figures, Group, Inspection, Level, Scores};
use absentia_report::{Figure, Report, Series};

impl Inspection {
    /// One self-contained HTML page about the log called `name`.
    pub fn report(&self, name: &str) -> String {
        let values = || self.levels.iter().map(|level| ((level.value * 1000.0).round() / 1000.0).to_string());
        let series = |name, pick: fn(&Level) -> f64| Series::new(name, self.levels.iter().map(pick));
        let mut shares =
            vec![series("log", |level| level.log_share), series("unrated (estimate)", |level| level.unrated_share)];
        shares.extend(self.survey_ratings.map(|_| series("survey", |level| level.survey_share.unwrap_or(f64::NAN))));
        let chances =
            Figure::bars("The chance that a value gets rated", values(), [series("", |level| level.chance_rated)]);
        Report::new(format!("Ratings in {name}"))
            .list(self.summary())
            .figure(
                &Figure::bars("What people rate, and what they leave unrated", values(), shares)
                    .x_label("rating")
                    .y_label("share"),
            )
            .figure(&chances.x_label("rating").y_label("estimated chance").note(&self.selection.assumption))
            .table(&self.results().for_report())
            .to_html()
    }
}

impl Evaluation {
    /// One self-contained HTML page about the comparison on the log called `name`.
    pub fn report(&self, name: &str) -> String {
        let mut report =
            Report::new(format!("Rating methods on {name}")).list(self.summary()).table(&self.results().for_report());
        let charts: [(&str, &str, Pick); 5] = [
            ("RMSE", "lower", |figures| figures.rmse),
            ("MAE", "lower", |figures| figures.mae),
            ("NDCG@5", "higher", |figures| figures.ndcg_at_5),
            (&format!("Recall@{}", self.top), "higher", RECALL),
            (&format!("NDCG of the top {}", self.top), "higher", LIST_NDCG),
        ];
        type Set = fn(&Scores) -> Option<&Figures>;
        let sets: [(&str, Set); 2] = [
            ("hold-out of the log", |scores| scores.holdout.as_ref()),
            (if self.test_of_clicks { "test clicks" } else { "random ratings" }, |scores| scores.test.as_ref()),
        ];
        for &users in Group::ALL {
            for (metric, better, pick) in charts {
                let has = |scores: &&Scores| {
                    scores.users == users && sets.iter().any(|(_, set)| set(scores).and_then(pick).is_some())
                };
                let shown: Vec<&Scores> = self.results.iter().filter(has).collect();
                let series = sets.iter().filter_map(|(name, set)| {
                    let figures = shown.iter().map(|scores| set(scores).and_then(pick));
                    figures.clone().any(|figure| figure.is_some()).then(|| crate::Figure::series(name, figures))
                });
                if !shown.is_empty() {
                    let title = format!("{metric} for {users} users ({better} is better)");
                    report = report.figure(
                        &Figure::bars(title, shown.iter().map(|scores| scores.method.name()), series).y_label(metric),
                    );
                }
            }
        }
        report.to_html()
    }
}
