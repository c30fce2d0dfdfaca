use crate::*;

#[test]
fn intervals_cover_about_95_percent() {
    for (rows, columns, role) in [(2000, 10, Role::Fitted), (50, 500, Role::Fitted), (2000, 10, Role::NewSamples)] {
        let masked = expression(rows, columns, 1);
        let model = fit(&match role {
            Role::Fitted => masked.table.clone(),
            _ => masked
                .table
                .select(&Vec::from_iter((0..rows).map(Some)), &Vec::from_iter((2..columns).map(Some)))
                .unwrap(),
        });
        let (filled, errors) = model.fill_with_errors(&masked.table, role, &Control::default()).unwrap();
        let scored = masked.hidden.iter().filter(|cell| role == Role::Fitted || cell.0 % columns < 2);
        let covered = mean(
            scored.map(|&(at, truth)| f64::from((filled.values()[at] - truth).abs() < 1.96 * errors.values()[at])),
        );
        assert!((0.93..0.97).contains(&covered), "{covered} for {role:?} at {rows} × {columns}");
    }
}

#[test]
fn draws_have_the_stated_means_and_errors() {
    let masked = expression(300, 8, 2);
    for (rank, role) in [(None, Role::Fitted), (Some(3), Role::Fitted), (Some(3), Role::NewSamples)] {
        let model = fit_with(&masked.table, &BayesSettings::default().with_rank(rank));
        let (filled, errors) = model.fill_with_errors(&masked.table, role, &Control::default()).unwrap();
        let draws = draws(&model, &masked.table, role, 60);
        let score = |draw: &Matrix, at: usize| (draw.values()[at] - filled.values()[at]) / errors.values()[at];
        let by_cell = masked.hidden.iter().map(|cell| Vec::from_iter(draws.iter().map(|draw| score(draw, cell.0))));
        let off_centre = mean(by_cell.clone().map(|scores| mean(scores).powi(2)));
        let spread = mean(by_cell.flatten().map(|score| score * score));
        assert!(off_centre < 1.5 / 60.0 && (0.9..1.1).contains(&spread), "{off_centre} {spread} {rank:?} {role:?}");
    }
}

#[test]
fn the_gaps_of_a_row_are_drawn_together() {
    // The last two columns share what the others know nothing of, with a correlation of 0.96.
    let mut table = table(500, 3, |_, rng| {
        let shared = normal(rng);
        [normals(4, rng), vec![shared + 0.2 * normal(rng), shared + 0.2 * normal(rng)]].concat()
    });
    table.values_mut()[4..6].fill(f64::NAN);
    for rank in [None, Some(2)] {
        let model = fit_with(&table, &BayesSettings::default().with_rank(rank));
        let draws = draws(&model, &table, Role::Fitted, 200);
        let product = |a: usize, b: usize| mean(draws.iter().map(|draw| draw.values()[a] * draw.values()[b]));
        let correlation = product(4, 5) / (product(4, 4) * product(5, 5)).sqrt();
        assert!(correlation > 0.88, "{correlation} at rank {rank:?}");
    }
}
