use crate::*;
use absentia_eval::simulate::MatrixSimulation;

fn two_way(rows: usize, columns: usize, rank: usize) -> MatrixSimulation {
    MatrixSimulation::default()
        .with_rows(rows)
        .with_columns(columns)
        .with_rank(rank)
        .with_noise_ratio(10.0)
        .with_missing(0.1)
        .with_detection_limit(false)
        .with_seed(3)
}

#[test]
fn finds_the_rank_and_the_noise_of_the_two_way_model_either_way_up() {
    for (rows, columns, rank) in [(600, 40, 3), (40, 600, 3), (500, 90, 17)] {
        let simulated = two_way(rows, columns, rank).run().unwrap();
        let model = fit(&simulated.input);
        assert_eq!(model.rank(), rank);
        assert!(model.detection().is_none());

        // The signal of a quiet cell is known far better than one measurement would give it.
        let quiet = |at: &usize| !simulated.noisy_rows[at / columns] && !simulated.noisy_columns[at % columns];
        let gaps = (0..rows * columns).filter(|&at| simulated.input.values()[at].is_nan());
        let hidden: Vec<_> = gaps.filter(quiet).map(|at| (at, simulated.truth.values()[at])).collect();
        let least = |variances: &[f64]| variances.iter().copied().fold(f64::MAX, f64::min);
        let quiet_noise = least(&simulated.noise.rows) + least(&simulated.noise.columns);
        let error = rmse(&fill(&model, &simulated.input), &hidden);
        assert!(error < 0.8 * quiet_noise.sqrt(), "{error} at {rows} × {columns}");

        let noise = model.noise().unwrap();
        assert_eq!(noise.flagged_rows(), simulated.noisy_rows);
        assert_eq!(noise.flagged_columns(), simulated.noisy_columns);
        let ratio = mean(noise.rows.clone()) / mean(simulated.noise.rows);
        assert!((0.8..1.2).contains(&ratio), "{ratio}");
    }
}

#[test]
fn one_noisy_sample_is_flagged_in_a_table_without_gaps() {
    for seed in 0..4 {
        let clean = expression(800, 10, seed);
        let whole = fill(&fit(&clean.table), &clean.table);
        let noisy = table(800, seed + 50, |row, rng| {
            let mut values = whole.row(row).to_vec();
            values[4] += normal(rng);
            values
        });
        let model = fit(&noisy);
        let expected: Vec<bool> = (0..10).map(|column| column == 4).collect();
        assert_eq!(model.noise().unwrap().flagged_columns(), expected, "{:?}", model.noise().unwrap().columns);
        assert_eq!(fill(&model, &noisy).values(), noisy.values());
    }
}

#[test]
fn clusters_beat_one_covariance_when_rows_follow_different_patterns() {
    let masked = expression(1500, 8, 2);
    let single = fit_with(&masked.table, &BayesSettings::default().with_restarts(0));
    assert_eq!(single.clusters(), 1);
    assert!(error(&masked) < 0.95 * rmse(&fill(&single, &masked.table), &masked.hidden));
}

#[test]
fn shifting_scaling_and_reordering_change_the_error_by_under_two_percent() {
    let masked = expression(2000, 12, 4);
    let (usual, last) = (error(&masked), masked.table.values().len() - 1);
    for (shift, scale) in [(1000.0, 1.0), (0.0, 1e-6), (-50.0, 300.0)] {
        let change = |value: f64| shift + scale * value;
        let hidden = masked.hidden.iter().map(|&(at, value)| (at, change(value))).collect();
        let changed = error(&Masked { table: masked.table.map(change), hidden });
        assert!((changed / scale / usual - 1.0).abs() < 0.005, "{shift} {scale}");
    }
    let backwards = masked.table.values().iter().rev().copied().collect();
    let reversed = Masked {
        table: Matrix::new(2000, 12, backwards).unwrap(),
        hidden: masked.hidden.iter().map(|&(at, value)| (last - at, value)).collect(),
    };
    assert!((error(&reversed) / usual - 1.0).abs() < 0.02);
}
