//! The HTML reports on ratings.

use super::scores::{LIST_NDCG, Pick, RECALL};
use super::{Evaluation, Figures, Group, Inspection, Level, Scores};
use crate::comparison::{Contest, table};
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
            .verdict([&self.selection.verdict])
            .list(self.summary().iter().filter(|line| **line != self.selection.verdict))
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

type Set = fn(&Scores) -> Option<&Figures>;

/// One set of ratings, scored for one group of users.
struct Round<'a> {
    /// What the set is called, as in "predicting the random ratings".
    name: &'a str,
    users: Group,
    methods: Vec<&'static str>,
    /// Those that some method entered, the most telling first.
    contests: Vec<Contest>,
}

impl Evaluation {
    /// One self-contained HTML page about the comparison on the log called `name`.
    pub fn report(&self, name: &str) -> String {
        let rounds = self.rounds();
        let report = Report::new(format!("Rating methods on {name}")).verdict(verdicts(&rounds)).list(self.summary());
        rounds.iter().fold(report, Round::describe).to_html()
    }

    /// The test set, which matters most, and then the hold-out.
    fn rounds(&self) -> Vec<Round<'_>> {
        let sets: [(&str, Set); 2] = [
            (if self.test_of_clicks { "the test clicks" } else { "the random ratings" }, |scores| scores.test.as_ref()),
            ("the hold-out of the log", |scores| scores.holdout.as_ref()),
        ];
        let round = |users: Group, (name, set): (&'static str, Set)| {
            let scores = || self.results.iter().filter(move |scores| scores.users == users);
            let contest =
                |name: &str, cost, pick: Pick| Contest::new(name, cost, scores().map(|own| set(own).and_then(pick)));
            let mut contests = vec![
                contest("RMSE", Contest::LOWER, |figures| figures.rmse),
                contest(&format!("recall@{}", self.top), Contest::HIGHER, RECALL),
                contest(&format!("NDCG of the top {}", self.top), Contest::HIGHER, LIST_NDCG),
                contest("NDCG@5", Contest::HIGHER, |figures| figures.ndcg_at_5),
                contest("MAE", Contest::LOWER, |figures| figures.mae),
                contest("log loss", Contest::LOWER, |figures| figures.log_loss),
            ];
            contests.retain(Contest::is_held);
            Round { name, users, methods: scores().map(|scores| scores.method.name()).collect(), contests }
        };
        let rounds = Group::ALL.iter().flat_map(|&users| sets.map(|set| round(users, set)));
        rounds.filter(|round| !round.contests.is_empty()).collect()
    }
}

/// The winners at predicting and at ranking, for each set of the first group of users.
fn verdicts(rounds: &[Round<'_>]) -> Vec<String> {
    let of = |round: &Round<'_>| {
        let (errors, ranks): (Vec<_>, Vec<_>) = round.contests.iter().partition(|contest| (contest.cost)(1.0) > 0.0);
        [("predicting", errors), ("ranking", ranks)]
            .map(|(task, contests)| contests.first()?.verdict(&round.methods, &format!("at {task} {}", round.name)))
    };
    rounds.iter().filter(|round| round.users == rounds[0].users).flat_map(of).flatten().collect()
}

impl Round<'_> {
    /// Adds the round's table, and a chart of each of its first figures.
    fn describe(report: Report, round: &Self) -> Report {
        let report = report
            .heading(format!("On {}, for {} users", round.name, round.users))
            .table(&table(&round.methods, &round.contests));
        round.contests.iter().take(2).fold(report, |report, contest| {
            let better = if (contest.cost)(1.0) > 0.0 { "lower" } else { "higher" };
            let bars = [crate::Figure::series("", contest.figures.iter().copied())];
            let title = format!("{} ({better} is better)", contest.name);
            report.figure(&Figure::bars(title, round.methods.iter().copied(), bars).y_label(&contest.name))
        })
    }
}
