//! Whole fits, through the public interface.

use absentia_eval::simulate::{Choice, RatingsSimulation, SimulatedRatings};
use absentia_mixture::{
    Control, Error, Missing, Mixture, MixtureSettings, RatingModel, Ratings, Recommender, Setting, StopReason,
};
use absentia_numeric::random::uniform_at;
use absentia_numeric::special::{logistic, logit};
use absentia_numeric::stats::mean;
use absentia_ratings::contract;

const MODELS: [Missing; 3] = [Missing::Mar, Missing::CptV, Missing::LogitVd];

fn fit(log: &Ratings, settings: &MixtureSettings) -> Mixture {
    Mixture::fit(log, None, settings, &Control::default()).unwrap()
}

fn simulate(choice: Choice, activity_spread: f64) -> SimulatedRatings {
    let simulation = RatingsSimulation::default()
        .with_users(3000)
        .with_items(300)
        .with_ratings(45_000)
        .with_choice(choice)
        .with_activity_spread(activity_spread);
    simulation.run().unwrap()
}

fn squared_error(model: &Mixture, test: &Ratings) -> f64 {
    let recommender = Recommender::new(model);
    let error = |(user, item, value): (&str, &str, f64)| {
        (recommender.user(user).predict(item, Setting::Asked).estimate.unwrap().mean - value).powi(2)
    };
    test.triples().step_by(3).map(error).sum::<f64>() / test.len().div_ceil(3) as f64
}

#[test]
fn every_form_passes_the_contract() {
    for missing in MODELS {
        contract::check(|log| fit(log, &MixtureSettings::new(missing)));
        contract::check(|log| fit(log, &MixtureSettings::paper(missing).with_classes(3)));
    }
}

const WEIGHTS: [f64; 3] = [0.2, 0.3, 0.5];
const CHANCES: [f64; 3] = [0.15, 0.3, 0.7];

/// Each class gives each item one level four times in five.
fn true_probability(class: u64, item: u64, level: u64) -> f64 {
    if level == (uniform_at(class, item) * 3.0) as u64 { 0.8 } else { 0.1 }
}

/// Draws from a Logit-vd mixture in which odd items are `popularity` more likely in log-odds.
fn true_mixture(popularity: f64) -> (Ratings, Ratings) {
    let pick = |draw: f64, weights: [f64; 3]| u64::from(draw > weights[0]) + u64::from(draw > weights[0] + weights[1]);
    let (mut log, mut unrated) = (Vec::new(), Vec::new());
    for cell in 0..6000 * 30 {
        let (user, item) = (cell / 30, cell % 30);
        let class = pick(uniform_at(10, user), WEIGHTS);
        let level = pick(uniform_at(11, cell), [0, 1, 2].map(|level| true_probability(class, item, level)));
        let chance = logistic(logit(CHANCES[level as usize]) + popularity * (item % 2) as f64);
        let side = if uniform_at(12, cell) < chance { &mut log } else { &mut unrated };
        side.push((user.to_string(), item.to_string(), level as f64));
    }
    (Ratings::from_triples(log).unwrap(), Ratings::from_triples(unrated.into_iter().step_by(7)).unwrap())
}

#[test]
fn simulated_parameters_are_recovered() {
    for (missing, popularity) in [(Missing::CptV, 0.0), (Missing::LogitVd, -1.0)] {
        let (log, answers) = true_mixture(popularity);
        let learned = MixtureSettings::paper(missing).with_max_iter(600).with_tol(1e-8);
        for (settings, survey) in [(learned, None), (MixtureSettings::new(missing), Some(&answers))] {
            let settings = settings.with_classes(3);
            let model = Mixture::fit(&log, survey, &settings, &Control::default()).unwrap();
            let mut classes = [0, 1, 2];
            classes.sort_by(|&a, &b| model.class_weights()[a].total_cmp(&model.class_weights()[b]));
            let (mut value_error, mut chance_error) = (0.0, 0.0);
            for (item, level) in (0..30u64).flat_map(|item| (0..3).map(move |level| (item, level))) {
                for (truth, class) in classes.into_iter().enumerate() {
                    assert!((model.class_weights()[class] - WEIGHTS[truth]).abs() < 0.02);
                    let found = model.value_probabilities(item, class).unwrap()[level];
                    value_error += (found - true_probability(truth as u64, item, level as u64)).abs() / 270.0;
                }
                let chance = logistic(logit(CHANCES[level]) + popularity * (item % 2) as f64);
                chance_error += (model.observe_probabilities(Some(&item)).unwrap()[level] - chance).abs() / 90.0;
            }
            assert!(value_error < 0.025 && chance_error < 0.02, "{settings:?}: {value_error}, {chance_error}");
        }
    }
}

#[test]
fn the_number_of_classes_follows_the_data() {
    // The search does not depend on how long the last run is.
    let brief = MixtureSettings::new(Missing::Mar).with_restarts(1).with_max_iter(1);
    let few = fit(&true_mixture(0.0).0, &brief).classes();
    assert!((3..=8).contains(&few), "{few}");
    assert!(fit(&simulate(Choice::Random, 0.7).log, &brief).classes() >= 16);
}

#[test]
fn modelling_the_selection_pays_where_there_is_one_and_costs_nothing_elsewhere() {
    let errors = |data: SimulatedRatings| {
        MODELS
            .map(|missing| squared_error(&fit(&data.log, &MixtureSettings::new(missing).with_restarts(1)), &data.test))
    };
    let [mar, cpt_v, logit_vd] = errors(simulate(Choice::Rising, 0.7));
    assert!(cpt_v.max(logit_vd) < 0.75 * mar, "{mar}, {cpt_v}, {logit_vd}");
    let [mar, cpt_v, logit_vd] = errors(simulate(Choice::Random, 1.5));
    assert!(cpt_v.max(logit_vd) < 1.03 * mar, "{mar}, {cpt_v}, {logit_vd}");
}

#[test]
fn uneven_activity_does_not_make_the_correction_count_twice() {
    let data = simulate(Choice::Rising, 1.3);
    for missing in [Missing::CptV, Missing::LogitVd] {
        let model = fit(&data.log, &MixtureSettings::new(missing).with_classes(8).with_restarts(1));
        let predict = |(user, item, _)| Recommender::new(&model).user(user).predict(item, Setting::Asked).score;
        let found = mean(data.test.triples().step_by(3).map(predict)).unwrap();
        let estimate = model.selection().unwrap().unrated_mean();
        assert!((found - estimate).abs() < 0.07, "{missing:?}: {found} against {estimate}");
    }
}

#[test]
fn one_five_star_rating_does_not_top_the_lists() {
    let log = simulate(Choice::Rising, 0.7).log;
    let log = Ratings::from_triples(log.triples().chain([("1", "obscure", 5.0)])).unwrap();
    let obscure = log.items().index("obscure").unwrap() as usize;
    let mut scores = vec![0.0; log.items().len()];
    for missing in MODELS {
        let model = fit(&log, &MixtureSettings::new(missing).with_classes(8).with_restarts(1));
        for (user, setting) in (0..50).flat_map(|user| [(user, Setting::Asked), (user, Setting::Chosen)]) {
            model.known_user(user).score_all(setting, &mut scores);
            assert!(scores.iter().filter(|&&score| score > scores[obscure]).count() >= 10);
        }
    }
}

#[test]
fn the_settings_are_used_as_given() {
    let log = simulate(Choice::Rising, 0.7).log;
    let exact = MixtureSettings::default().with_classes(5).with_max_iter(150).with_tol(0.0).with_restarts(1);
    let model = fit(&log, &exact);
    let trace = model.trace();
    assert_eq!((model.classes(), trace.objective.len(), trace.stop), (5, 150, StopReason::MaxIterations));
    assert!(trace.objective.is_sorted());

    let end = |settings: MixtureSettings| fit(&log, &settings).trace().objective.last().copied();
    let short = exact.clone().with_max_iter(10);
    assert!(end(short.clone()) > end(short.clone().with_accelerate(false)));
    assert!(end(short.clone().with_restarts(6)) > end(short));
    assert_eq!(fit(&log, &exact.with_tol(None)).trace().stop, StopReason::Converged);
}

#[test]
fn bad_settings_and_cancellation_are_errors() {
    let log = Ratings::from_triples([("u", "i", 1.0)]).unwrap();
    let spoilers: [fn(&mut MixtureSettings); 6] = [
        |settings| settings.classes = Some(0),
        |settings| settings.classes = Some(usize::MAX),
        |settings| settings.max_iter = Some(0),
        |settings| settings.restarts = Some(0),
        |settings| settings.tol = Some(f64::NAN),
        |settings| settings.priors.value_count = -1.0,
    ];
    let control = Control::default();
    for spoil in spoilers {
        let mut settings = MixtureSettings::default();
        spoil(&mut settings);
        assert!(matches!(Mixture::fit(&log, None, &settings, &control), Err(Error::Setting(_))));
    }
    let wide = Ratings::from_triples((0..300_000).map(|item| ("u", item.to_string(), f64::from(item % 21)))).unwrap();
    let most = MixtureSettings::default().with_classes(MixtureSettings::MAX_CLASSES);
    assert!(matches!(Mixture::fit(&wide, None, &most, &control), Err(Error::TooLarge { .. })));
    control.cancel();
    for missing in MODELS {
        let result = Mixture::fit(&log, None, &MixtureSettings::new(missing), &control);
        assert_eq!(result.err(), Some(Error::Cancelled));
    }
}
