//! The estimate against logs whose selection is known.

use absentia_numeric::contract::check_reproducible;
use absentia_numeric::random::uniform_at;
use absentia_numeric::special::{logistic, logit};
use absentia_selection::{Control, Error, Ratings, Selection, Shape, Source, Strength};

const ITEMS: u64 = 400;
const FLAT: [f64; 5] = [0.0; 5];
const RISING: [f64; 5] = [-1.0, -0.5, 0.0, 0.5, 1.0];

/// Users who differ in generosity and in how much of the scale they use.
struct World {
    seed: u64,
    users: u64,
    log_odds: [f64; 5],
    /// The spread of the users' log activity.
    activity: f64,
}

impl World {
    fn new(seed: u64, log_odds: [f64; 5]) -> Self {
        Self { seed, users: 3000, log_odds, activity: 0.5 }
    }

    /// A bell-shaped draw of unit variance.
    fn draw(&self, stream: u64, position: u64) -> f64 {
        0.55 * logit(uniform_at(self.seed * 16 + stream, position).clamp(1e-3, 1.0 - 1e-3))
    }

    fn level(&self, user: u64, item: u64) -> usize {
        let own = 0.5 * self.draw(0, item) + self.draw(1, user * ITEMS + item);
        let value = 2.0 + 0.8 * self.draw(2, user) + (0.6 * self.draw(3, user)).exp() * own;
        value.round().clamp(0.0, 4.0) as usize
    }

    fn is_rated(&self, user: u64, item: u64) -> bool {
        let base = self.activity * self.draw(4, user) + 0.5 * self.draw(5, item) - 3.6;
        let chance = logistic(base + self.log_odds[self.level(user, item)]);
        uniform_at(self.seed * 16 + 6, user * ITEMS + item) < chance
    }

    fn ratings(&self, cells: impl Iterator<Item = (u64, u64)>) -> Ratings {
        let triple =
            |(user, item): (u64, u64)| (user.to_string(), item.to_string(), 1.0 + self.level(user, item) as f64);
        Ratings::from_triples(cells.map(triple)).unwrap()
    }

    fn log(&self) -> Ratings {
        let cells = (0..self.users * ITEMS).map(|cell| (cell / ITEMS, cell % ITEMS));
        self.ratings(cells.filter(|&(user, item)| self.is_rated(user, item)))
    }

    fn survey(&self, size: usize, round: u64) -> Ratings {
        let cell = |n: u64| (uniform_at(1000 + round, n) * (self.users * ITEMS) as f64) as u64;
        let cells = (0..).map(cell).map(|cell| (cell / ITEMS, cell % ITEMS));
        self.ratings(cells.filter(|&(user, item)| !self.is_rated(user, item)).take(size))
    }
}

fn fit(log: &Ratings) -> Selection {
    Selection::fit(log, None, &Control::default()).unwrap()
}

fn fit_with(log: &Ratings, answers: &Ratings) -> Selection {
    Selection::fit(log, Some(answers), &Control::default()).unwrap()
}

fn slope(selection: &Selection) -> f64 {
    (selection.log_odds()[4] - selection.log_odds()[0]) / 2.0
}

#[test]
fn no_bias_is_found_where_there_is_none() {
    for (seed, activity) in [(0, 0.3), (1, 0.8), (2, 1.5), (3, 1.5)] {
        let selection = fit(&World { activity, ..World::new(seed, FLAT) }.log());
        assert_eq!((selection.strength(), selection.shape()), (Strength::None, Shape::Flat));
        assert!(selection.odds_ratio() < 1.3, "{selection:?}");
    }
}

#[test]
fn a_rising_curve_is_recovered_from_the_log() {
    let world = World::new(4, RISING);
    let selection = fit(&world.log());
    assert_eq!((selection.source(), selection.shape()), (Source::Log, Shape::Rising));
    assert!((slope(&selection) - 1.0).abs() < 0.2, "{selection:?}");
    assert!((selection.unrated_mean() - world.survey(20_000, 0).mean()).abs() < 0.15);
}

#[test]
fn a_u_shape_is_recovered_from_the_log() {
    let selection = fit(&World::new(5, [1.0, 0.0, -0.3, 0.0, 1.0]).log());
    assert_eq!(selection.shape(), Shape::UShaped);
    assert!((2.2..6.0).contains(&selection.odds_ratio()), "{selection:?}");
}

#[test]
fn a_log_cut_to_its_busier_users_keeps_its_slope() {
    let log = World { users: 6000, ..World::new(6, RISING) }.log();
    let cut = log.filter(|_, rating| log.by_user().row(rating.user as usize).len() >= 10);
    let selection = fit(&cut.standalone().unwrap());
    assert!((slope(&selection) - 1.0).abs() < 0.25, "{selection:?}");
}

#[test]
fn one_user_who_rates_everything_changes_little() {
    let log = World::new(7, RISING).log();
    let bot = log.items().iter().map(|item| ("bot", item, 1.0));
    let with_bot = Ratings::from_triples(log.triples().chain(bot)).unwrap();
    assert!((slope(&fit(&with_bot)) - slope(&fit(&log))).abs() < 0.2);
}

#[test]
fn items_speak_when_every_user_has_a_quota() {
    let quota_log = |log_odds: [f64; 5]| {
        let world = World::new(8, log_odds);
        let picks = |user: u64| {
            let wait = |item: u64| -uniform_at(99, user * ITEMS + item).ln() / log_odds[world.level(user, item)].exp();
            let mut items: Vec<(f64, u64)> = (0..ITEMS).map(|item| (wait(item), item)).collect();
            items.select_nth_unstable_by(20, |a, b| a.0.total_cmp(&b.0));
            items.into_iter().take(20).map(move |(_, item)| (user, item))
        };
        world.ratings((0..1500).flat_map(picks))
    };
    let selection = fit(&quota_log(RISING));
    assert_eq!((selection.source(), selection.shape()), (Source::LogByItem, Shape::Rising));
    assert!((slope(&selection) - 1.0).abs() < 0.3, "{selection:?}");
    assert_eq!(fit(&quota_log(FLAT)).strength(), Strength::None);
}

#[test]
fn a_large_survey_pins_any_shape() {
    let world = World::new(9, [1.0, 0.8, -0.6, -0.2, -1.0]);
    let (log, answers) = (world.log(), world.survey(20_000, 0));
    let selection = fit_with(&log, &answers);
    assert_eq!((selection.source(), selection.shape()), (Source::Survey, Shape::Falling));
    let gaps = (log.users().len() * log.items().len() - log.len()) as f64;
    for (level, (rated, asked)) in log.level_counts().into_iter().zip(answers.level_counts()).enumerate() {
        let share = asked as f64 / answers.len() as f64;
        let chance = rated as f64 / (rated as f64 + gaps * share);
        assert!((selection.unrated_shares()[level] - share).abs() < 0.005);
        assert!((selection.observe_probabilities()[level] / chance - 1.0).abs() < 0.03);
        assert!((selection.log_odds()[level] - world.log_odds[level]).abs() < 0.12);
    }
}

/// The mean squared error of the unrated mean without a survey, and with surveys of each size.
fn errors(world: &World, sizes: [usize; 2]) -> (f64, [f64; 2]) {
    let (log, truth) = (world.log(), world.survey(20_000, 99).mean());
    let error = |selection: Selection| (selection.unrated_mean() - truth).powi(2);
    let mean_error = |size| (0..12).map(|round| error(fit_with(&log, &world.survey(size, round))) / 12.0).sum();
    (error(fit(&log)), sizes.map(mean_error))
}

#[test]
fn a_small_survey_counts_in_proportion_to_its_size() {
    // Thirty answers alone would miss the mean by a squared error of about 0.06.
    let (none, [thirty, _]) = errors(&World::new(10, RISING), [30, 300]);
    assert!(thirty < none + 0.015, "{thirty} against {none}");
    // The log alone cannot find a falling curve.
    let (none, [thirty, many]) = errors(&World::new(11, RISING.map(|x| -0.6 * x)), [30, 300]);
    assert!(thirty < 0.6 * none && many < 0.3 * thirty, "{none}, {thirty}, {many}");
}

#[test]
fn awkward_logs_get_a_finite_flat_answer() {
    let dense =
        |rate: fn(u32) -> f64| (0..900).map(|n| ((n / 30).to_string(), (n % 30).to_string(), rate(n))).collect();
    let logs: [Vec<_>; 3] =
        [vec![("u".to_owned(), "i".to_owned(), 3.0)], dense(|_| 5.0), dense(|n| f64::from(n * n % 7))];
    for triples in logs {
        let whole = Ratings::from_triples(triples).unwrap();
        for log in [whole.filter(|_, _| false), whole.filter(|at, _| uniform_at(0, at as u64) < 0.5), whole] {
            let selection = fit(&log);
            assert_eq!(selection.strength(), Strength::None);
            assert!((selection.unrated_shares().iter().sum::<f64>() - 1.0).abs() < 1e-9);
            assert!(selection.observe_probabilities().iter().all(|p| (0.0..=1.0).contains(p)));
        }
    }
}

#[test]
fn the_estimate_is_reproducible_and_survives_saving() {
    let world = World::new(12, RISING);
    let (log, answers) = (world.log(), world.survey(100, 0));
    check_reproducible(|| fit_with(&log, &answers), |selection| (selection.shape(), selection.clone()));
}

#[test]
fn a_foreign_survey_and_cancellation_are_errors() {
    let world = World { users: 200, ..World::new(13, FLAT) };
    let (log, survey) = (world.log(), world.survey(50, 0));
    let (other, control) = (Ratings::from_triples([("u", "i", 1.0)]).unwrap(), Control::default());
    assert!(matches!(Selection::fit(&other, Some(&survey), &control), Err(Error::Survey(_))));
    control.cancel();
    assert_eq!(Selection::fit(&log, None, &control), Err(Error::Cancelled));
}
