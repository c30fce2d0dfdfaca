use crate::*;

/// Fits without every eighth sample or feature, fills those as new, and returns the error over a refit's.
fn against_a_refit(masked: &Masked, role: Role) -> f64 {
    let (table, by_column) = (&masked.table, role == Role::NewSamples);
    let kept = |count: usize, thinned: bool| Vec::from_iter((0..count).filter(|k| !thinned || k % 8 != 0).map(Some));
    let old = table.select(&kept(table.rows(), !by_column), &kept(table.columns(), by_column)).unwrap();
    let index = |at: usize| {
        if by_column { at % table.columns() } else { at / table.columns() }
    };
    let new: Vec<_> = masked.hidden.iter().copied().filter(|cell| index(cell.0) % 8 == 0).collect();
    let filled = fit(&old).fill(table, role, &Control::default()).unwrap();
    rmse(&filled, &new) / rmse(&fill(&fit(table), table), &new)
}

#[test]
fn new_samples_and_features_are_within_five_percent_of_a_refit() {
    for (rows, columns) in [(1500, 24), (48, 600)] {
        for role in [Role::NewSamples, Role::NewFeatures] {
            let ratio = against_a_refit(&expression(rows, columns, 1), role);
            assert!(ratio < 1.05, "{ratio} for {role:?} at {rows} × {columns}");
        }
    }
}

#[test]
fn a_new_feature_finds_its_partner_among_nearly_as_many_features_as_samples() {
    let sources = table(48, 4, |_, rng| normals(150, rng));
    let whole = table(96, 5, |row, rng| sources.row(row / 2).iter().map(|x| x + 0.5 * normal(rng)).collect());
    let ratio = against_a_refit(&mask::at_random(&whole, 0.1, 4), Role::NewFeatures);
    assert!(ratio < 1.05, "{ratio}");
}

#[test]
fn a_new_sample_under_a_detection_limit_is_filled_low() {
    let whole = table(1500, 2, |_, rng| {
        let level = 20.0 + 2.0 * normal(rng);
        (0..8).map(|_| level + 0.7 * normal(rng)).collect()
    });
    let masked = mask::low_first(&whole, 0.2, 2);
    let (rows, columns) = (Vec::from_iter((0..1500).map(Some)), Vec::from_iter((1..8).map(Some)));
    let model = fit(&masked.table.select(&rows, &columns).unwrap());
    let filled = model.fill(&masked.table, Role::NewSamples, &Control::default()).unwrap();
    let new = masked.hidden.iter().filter(|cell| cell.0 % 8 == 0);
    let bias = mean(new.map(|&(at, truth)| filled.values()[at] - truth));
    assert!(bias.abs() < 0.12, "{bias}");
}

#[test]
fn new_data_far_outside_the_fitted_range_is_still_filled() {
    let table = expression(200, 6, 3).table;
    let (model, far) = (fit(&table), table.map(|value| (value - 8.0) * 1e60));
    for role in [Role::NewSamples, Role::NewFeatures] {
        let (filled, errors) = model.fill_with_errors(&far, role, &Control::default()).unwrap();
        assert!(filled.values().iter().chain(errors.values()).all(|value| value.is_finite()));
    }
}
