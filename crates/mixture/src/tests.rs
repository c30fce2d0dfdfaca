//! EM against a plain double-precision reference that visits every user and item.

use crate::cells::Cells;
use crate::em::Em;
use crate::lanes::{LANES, values};
use crate::missing::Slope;
use crate::{Missing, Mixture, MixtureSettings, Priors, RatingModel, Ratings, Setting, Trace};
use absentia_numeric::random::uniform_at;
use absentia_numeric::special::{logistic, normalise, softmax};
use proptest::prelude::*;

const MODELS: [Missing; 3] = [Missing::Mar, Missing::CptV, Missing::LogitVd];

/// The parameters of a run in the paper's terms.
struct Reference {
    theta: Vec<f64>,
    /// By item, class and level.
    beta: Vec<Vec<Vec<f64>>>,
    /// logit μ by item and level; `None` under MAR.
    log_odds: Option<Vec<Vec<f64>>>,
}

impl Reference {
    fn of(em: &Em<'_>, cells: &Cells) -> Self {
        let (parameters, levels) = (&em.parameters, cells.levels);
        let classes = parameters.class_weights.len();
        let rows: Vec<Vec<f64>> =
            parameters.log_ratios.chunks(classes.div_ceil(LANES)).map(|row| values(row).collect()).collect();
        let distribution = |item: usize, class: usize| {
            let mut beta: Vec<f64> = (0..levels).map(|level| rows[item * levels + level][class]).collect();
            softmax(&mut beta);
            beta
        };
        let observation = &parameters.observation;
        let log_odds = |item: usize| {
            observation.levels.iter().map(|sigma| sigma + observation.items.get(item).unwrap_or(&0.0)).collect()
        };
        Self {
            theta: parameters.class_weights.clone(),
            beta: (0..cells.items).map(|item| (0..classes).map(|class| distribution(item, class)).collect()).collect(),
            log_odds: (!observation.is_ignored()).then(|| (0..cells.items).map(log_odds).collect()),
        }
    }

    /// P(x_nd = level, r_nd = rated | class).
    fn joint(&self, item: usize, class: usize, level: usize, rated: bool) -> f64 {
        let sign = if rated { 1.0 } else { -1.0 };
        let response = self.log_odds.as_ref().map_or(1.0, |log_odds| logistic(sign * log_odds[item][level]));
        self.beta[item][class][level] * response
    }

    fn log_likelihood(&self, log: &Ratings) -> f64 {
        let of_user = |user: usize| {
            let of_class = |class: usize| {
                let of_item = |item: usize| match log.by_user().row(user).get(item as u32) {
                    Some(value) => self.joint(item, class, log.scale().level(value), true),
                    None => (0..log.scale().levels().len()).map(|level| self.joint(item, class, level, false)).sum(),
                };
                self.theta[class].ln() + (0..self.beta.len()).map(|item| of_item(item).ln()).sum::<f64>()
            };
            softmax(&mut (0..self.theta.len()).map(of_class).collect::<Vec<_>>())
        };
        (0..log.users().len()).map(of_user).sum()
    }

    /// The log prior, with that of β taken relative to its mode.
    fn log_prior(&self, em: &Em<'_>, settings: &MixtureSettings) -> f64 {
        let (priors, observation) = (settings.priors, &em.parameters.observation);
        let mut sum = priors.class_count * self.theta.iter().map(|theta| theta.ln()).sum::<f64>();
        let class_profiles: Vec<Vec<f64>> =
            em.prior.class_profiles.chunks(self.theta.len().div_ceil(LANES)).map(|row| values(row).collect()).collect();
        for (beta, item_profile) in self.beta.iter().zip(em.prior.item_profiles.chunks(class_profiles.len())) {
            for (class, beta) in beta.iter().enumerate() {
                let mut centre: Vec<f64> =
                    item_profile.iter().zip(&class_profiles).map(|(&a, b)| f64::from(a) * b[class]).collect();
                normalise(&mut centre);
                let counts = centre.iter().map(|share| priors.value_count + priors.centred_count * share);
                let total: f64 = counts.clone().sum();
                let terms = counts.zip(beta).filter(|&(count, _)| count > 0.0);
                sum += terms.map(|(count, beta)| count * (beta * total / count).ln()).sum::<f64>();
            }
        }
        for &sigma in observation.levels.iter().filter(|_| !priors.anchored) {
            sum += match settings.missing {
                Missing::CptV => priors.observe_count * (logistic(sigma) * logistic(-sigma)).ln(),
                _ => -0.5 * priors.level_precision * sigma * sigma,
            };
        }
        sum - 0.5 * priors.item_precision * observation.items.iter().map(|omega| omega * omega).sum::<f64>()
    }
}

/// A log in which users, items and levels may all go unused.
fn random_log(users: u64, items: u64, levels: u64, density: f64, seed: u64) -> Ratings {
    let triple = |cell: u64| {
        let level = (uniform_at(seed, cell).powi(2) * levels as f64).floor();
        ((cell / items).to_string(), (cell % items).to_string(), level)
    };
    let whole = Ratings::from_triples((0..users * items).map(triple)).unwrap();
    whole.filter(|at, _| uniform_at(!seed, at as u64) < density)
}

fn start<'a>(cells: &'a Cells, settings: &MixtureSettings, classes: usize, slope: f64) -> Em<'a> {
    let shape: Vec<f64> = (0..cells.levels).map(|level| slope * level as f64).collect();
    let mut em = Em::start(cells, settings, &shape, classes, 1);
    em.settle();
    em
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Under flat priors the objective is the likelihood itself.
    #[test]
    fn the_objective_never_falls(
        users in prop_oneof![1 => Just(1), 4 => 2..40u64],
        items in 1..8u64,
        levels in 1..6u64,
        density in prop_oneof![1 => Just(1.0), 4 => 0.0..1.0],
        classes in prop_oneof![4 => 1..5usize, 1 => 15..50usize],
        priors in prop::sample::select(vec![Priors::default(), Priors::PAPER, Priors::FLAT]),
        slope in -1.0..1.0,
        accelerate: bool,
        seed: u64,
    ) {
        let log = random_log(users, items, levels, density, seed);
        let cells = Cells::new(&log);
        for missing in MODELS {
            let settings = MixtureSettings { priors, ..MixtureSettings::new(missing) };
            let (mut em, mut before) = (start(&cells, &settings, classes, slope), f64::NEG_INFINITY);
            for step in 0..12 {
                let reference = Reference::of(&em, &cells);
                let objective = reference.log_likelihood(&log) + reference.log_prior(&em, &settings);
                // The run itself works in single precision.
                let size = 1.0 + objective.abs() + (classes * cells.items) as f64;
                prop_assert!((em.objective - objective).abs() < 2e-5 * size, "{missing:?}: {} against {objective}", em.objective);
                let allowed = if accelerate { 2e-6 } else { f64::from(f32::EPSILON) } * size;
                prop_assert!(objective >= before - allowed, "{missing:?}, step {step}: {before} to {objective}");
                before = objective;
                if accelerate { em.accelerated_step(); } else { em.plain_step(); }
            }
        }
    }
}

#[test]
fn inference_equals_enumeration_over_the_missing_ratings() {
    const ITEMS: usize = 4;
    let log = random_log(12, ITEMS as u64, 3, 0.45, 7);
    let cells = Cells::new(&log);
    for (missing, classes) in MODELS.into_iter().flat_map(|missing| [(missing, 3), (missing, 35)]) {
        let mut em = start(&cells, &MixtureSettings::paper(missing), classes, 0.8);
        (0..5).for_each(|_| em.plain_step());
        let reference = Reference::of(&em, &cells);
        let model = Mixture::new(&log, missing, em.parameters.clone(), None, Trace::default());
        // The posterior of the class, and of the first item's level, over every way to complete a row.
        let enumerate = |row: absentia_ratings::Row<'_>, first_is_rated: bool| {
            let (mut by_class, mut by_level) = (vec![0.0; classes], vec![0.0; 3]);
            for (class, code) in (0..classes).flat_map(|class| (0..81).map(move |code| (class, code))) {
                let level = |item: usize| code / 3usize.pow(item as u32) % 3;
                if row.iter().all(|(item, value)| level(item as usize) == log.scale().level(value)) {
                    let rated = |item: usize| row.get(item as u32).is_some() || (item == 0 && first_is_rated);
                    let joint: f64 =
                        (0..ITEMS).map(|item| reference.joint(item, class, level(item), rated(item))).product();
                    by_class[class] += reference.theta[class] * joint;
                    by_level[level(0)] += reference.theta[class] * joint;
                }
            }
            normalise(&mut by_class);
            normalise(&mut by_level);
            (by_class, by_level)
        };
        let close = |found: &[f64], expected: &[f64]| found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
        for (row, lanes) in log.by_user().iter().zip(em.memberships.rows.chunks(classes.div_ceil(LANES))) {
            let (by_class, asked) = enumerate(row, false);
            assert!(close(&values(lanes).collect::<Vec<_>>(), &by_class));
            assert!(row.is_empty() || close(&model.posterior(row), &by_class));
            if !row.is_empty() && row.get(0).is_none() {
                for (setting, expected) in [(Setting::Asked, asked), (Setting::Chosen, enumerate(row, true).1)] {
                    let mut found = [0.0; 3];
                    model.fold_in(row).predict(Some(0), setting, &mut found);
                    assert!(close(&found, &expected), "{missing:?}, {setting:?}: {found:?} against {expected:?}");
                }
            }
        }
    }
}

#[test]
fn the_logistic_slope_equals_finite_differences_and_its_step_climbs() {
    for (rated, unrated, at) in [(3.0, 40.0, -1.0), (500.0, 2.0, -9.0), (0.0, 7.0, 6.0), (1.0, 1.0, 0.3)] {
        let value = |x: f64| rated * logistic(x).ln() + unrated * logistic(-x).ln();
        let (slope, h) = (Slope::of_counts(rated, unrated, f64::exp(at)), 1e-3);
        assert!(((value(at + h) - value(at - h)) / (2.0 * h) - slope.gradient).abs() < 1e-5);
        assert!(((2.0 * value(at) - value(at + h) - value(at - h)) / (h * h) - slope.curvature).abs() < 1e-5);
        assert!(value(at + slope.step()) > value(at));
    }
}

/// A wrong M-step can still climb, but it ends in the wrong place.
#[test]
fn em_ends_where_the_finite_difference_gradient_vanishes() {
    let log = random_log(60, 5, 3, 0.4, 3);
    let cells = Cells::new(&log);
    let forms = MODELS.into_iter().flat_map(|missing| [MixtureSettings::new(missing), MixtureSettings::paper(missing)]);
    for settings in forms {
        let mut em = start(&cells, &settings, 2, 0.7);
        for _ in 0..3000 {
            if settings.accelerate {
                em.accelerated_step();
            } else {
                em.plain_step();
            }
        }
        let at = em.parameters.clone();
        let mut gradient = |nudge: &dyn Fn(&mut crate::em::Parameters, f64)| {
            let [up, down] = [0.01, -0.01].map(|h| {
                em.parameters = at.clone();
                nudge(&mut em.parameters, h);
                let reference = Reference::of(&em, &cells);
                reference.log_likelihood(&log) + reference.log_prior(&em, &settings)
            });
            assert!((up - down).abs() / 0.02 < 0.03, "{settings:?}: {}", (up - down) / 0.02);
        };
        gradient(&|p, h| p.class_weights = vec![p.class_weights[0] + 0.1 * h, p.class_weights[1] - 0.1 * h]);
        for cell in 0..at.log_ratios.len() {
            gradient(&|p, h| p.log_ratios[cell].0[cell % 2] += h as f32);
        }
        for item in 0..at.observation.items.len() {
            gradient(&|p, h| p.observation.items[item] += h);
        }
        for level in (0..at.observation.levels.len()).filter(|_| !settings.priors.anchored) {
            gradient(&|p, h| p.observation.levels[level] += h);
        }
        if settings.missing == Missing::CptV {
            gradient(&|p, h| p.observation.levels.iter_mut().for_each(|sigma| *sigma += h));
        }
    }
}
