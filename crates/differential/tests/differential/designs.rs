//! Several groups, covariates, refusals and awkward tables.

use super::*;
use absentia_differential::Untested;

fn refusal(design: &Design, settings: &Settings) -> String {
    let table = table(30, design.samples(), |_, _| 0.0);
    Comparison::fit(&table, design, settings, &Control::default()).unwrap_err().to_string()
}

#[test]
fn designs_that_cannot_be_fitted_are_refused_with_their_columns() {
    let refused = |design: Design| refusal(&design, &Settings::default());
    let aged = two_groups(3).with_covariate("age", vec![30.0, 41.0, 52.0, 33.0, 60.0, 47.0]).unwrap();
    assert_eq!(
        refused(aged.clone().with_batch(Factor::new("day", [1, 1, 2, 3, 3, 3])).unwrap()),
        "the design is confounded: the effects of `group` and `day` cannot be told apart"
    );
    let born = vec![1990.0, 1979.0, 1968.0, 1987.0, 1960.0, 1973.0];
    assert!(refused(aged.clone().with_covariate("born", born).unwrap()).contains("of `age` and `born` cannot"));
    assert!(refused(aged.with_covariate("dose", vec![0.1; 6]).unwrap()).starts_with("`dose` is the same"));
    assert!(refused(two_groups(1)).contains("no replicates: fitting `group`"));
    assert!(refused(Design::new(4)).contains("no column of groups"));
    let crowd = Design::new(402).with_group(Factor::new("group", (0..402).map(|at| at / 2))).unwrap();
    assert!(refused(crowd).contains("201 groups and covariates"));
    let unknown = Settings::default().with_reference("C".to_owned());
    assert_eq!(refusal(&two_groups(2), &unknown), "`group` has no group `C`, only `A` and `B`");
}

#[test]
fn contrasts_of_three_groups_add_up_and_any_difference_is_calibrated() {
    let data = study().with_groups(3).with_batches(2).run().unwrap();
    let by_default = compare(&data.input, &data.design);
    let settings = Settings::default().with_contrasts(vec![("C".into(), "B".into())]);
    let named = Comparison::fit(&data.input, &data.design, &settings, &Control::default()).unwrap();
    for (row, own) in named.contrasts[0].estimates().filter(|(_, own)| !own.absent) {
        if let [Ok(b), Ok(c)] = [0, 1].map(|at| by_default.contrasts[at].features[row].estimate) {
            assert!(b.absent || (c.effect - b.effect - own.effect).abs() < 1e-6);
        }
    }
    let any = by_default.any_difference.unwrap();
    let share = |changed: bool| {
        let rows = (0..1500).filter(|&row| (data.effects.row(row) != [0.0, 0.0]) == changed);
        absentia_numeric::stats::mean(rows.filter_map(|row| Some(f64::from(any[row]?.p < 0.05)))).unwrap()
    };
    assert!((0.03..0.07).contains(&share(false)) && share(true) > 0.7, "{} {}", share(false), share(true));
}

#[test]
fn a_covariate_that_differs_between_the_groups_is_not_taken_for_their_effect() {
    let age = [20.0, 35.0, 28.0, 50.0, 41.0, 45.0, 70.0, 58.0, 66.0, 52.0];
    let table = table(1000, 10, |row, column| f64::from(row < 100) * age[column] / 10.0);
    let mean_effect = |design: &Design| {
        let comparison = compare(&table, design);
        (0..100).map(|row| estimate(&comparison, row).effect).sum::<f64>() / 100.0
    };
    assert!(mean_effect(&two_groups(5).with_covariate("age", age.into()).unwrap()).abs() < 0.1);
}

#[test]
fn an_empty_sample_plays_no_part() {
    let data = study().run().unwrap();
    let all: Vec<_> = (0..1500).map(Some).collect();
    let mut emptied = data.input.clone();
    emptied.values_mut().iter_mut().step_by(10).for_each(|value| *value = f64::NAN);
    let without = data.input.select(&all, &Vec::from_iter((1..10).map(Some))).unwrap();
    let (emptied, without) =
        (compare(&emptied, &data.design), compare(&without, &data.design.select(&Vec::from_iter(1..10))));
    assert_eq!((emptied.contrasts, emptied.samples), (without.contrasts, Vec::from_iter(1..10)));
}

#[test]
fn any_small_table_gives_finite_figures_or_a_reason() {
    let mut fitted = 0;
    for seed in 0..400u64 {
        let pick = |at: usize, count: usize| (uniform_at(seed, at as u64) * count as f64) as usize;
        let (rows, each, scale) = ([1, 2, 5, 30][pick(0, 4)], 2 + pick(1, 3), [0.0, 1e-90, 1.0, 1e90][pick(2, 4)]);
        let cell = |at: usize| if pick(at + 9, 10) < pick(3, 8) { f64::NAN } else { scale * pick(at + 5000, 4) as f64 };
        let table = Matrix::new(rows, 2 * each, (0..rows * 2 * each).map(cell).collect()).unwrap();
        let pairs = Factor::new("pair", (0..2 * each).map(|at| at % each * pick(4, 2)));
        let design = two_groups(each).with_batch(pairs).unwrap();
        let Ok(comparison) = Comparison::fit(&table, &design, &Settings::default(), &Control::default()) else {
            continue;
        };
        fitted += 1;
        for (_, own) in comparison.contrasts[0].estimates() {
            assert!([own.effect, own.se, own.low, own.high].iter().all(|x| x.is_finite()), "{seed}: {own:?}");
            assert!(0.0 < own.p && own.p <= own.q && own.q <= 1.0, "{seed}: {own:?}");
        }
    }
    assert!(fitted > 200, "{fitted}");
    let single = Matrix::new(2, 4, vec![1.0, f64::NAN, 2.0, f64::NAN, f64::NAN, 1.0, f64::NAN, 3.0]).unwrap();
    assert_eq!(compare(&single, &two_groups(2)).contrasts[0].features[0].estimate, Err(Untested::NoReplicates));
}

#[test]
fn the_result_does_not_depend_on_the_threads_and_can_be_cancelled() {
    let data = study().run().unwrap();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| compare(&data.input, &data.design).contrasts)
    };
    assert_eq!(on(1), on(3));
    let control = Control::default();
    control.cancel();
    assert!(Comparison::fit(&data.input, &data.design, &Settings::default(), &control).is_err());
}
