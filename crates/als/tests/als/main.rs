//! The solver against plain references and known truths.

mod reference;

use absentia_als::{Als, AlsSettings, Axis, Control, Problem, Schedule, Table, dot};
use absentia_ratings::contract::{draw, simulated};

#[test]
fn features_place_a_user_who_has_no_ratings() {
    let whole = simulated(500, 100, 0.2, 1);
    let log = whole.filter(|_, rating| rating.user >= 50);
    let id = |user: usize| whole.users().name(user as u32).parse().unwrap();
    let users = Table::from_rows(500, 2, |user, row| {
        row.copy_from_slice(&[draw(1, id(user)) as f32, draw(3, id(user)) as f32])
    });
    let items = Table::from_rows(100, 1, |_, row| row[0] = 1.0);
    let problem = Problem {
        log: &log,
        targets: &|_, _, ratings, out| out.iter_mut().zip(ratings.values).for_each(|(out, value)| *out = value - 3.0),
        weights: None,
        features: Some([&users, &items]),
    };
    let mut als = Als::new(&log, &AlsSettings::default().with_rank(4).with_biased(true)).unwrap();
    als.fit(&problem, Schedule { stage: "", sweeps: 15, tol: 0.0, keep_axes: false }, &Control::default()).unwrap();
    let unseen = whole.filter(|_, rating| rating.user < 50);
    let squares = unseen.iter().map(|rating| {
        let user = als.fold_in(Default::default(), users.row(rating.user as usize));
        let item = als.factors(Axis::Items).row(rating.item as usize);
        (3.0 + user[0] + item[0] + dot(&user[1..], &item[1..]) - rating.value).powi(2)
    });
    let error = (squares.sum::<f32>() / unseen.len() as f32).sqrt();
    assert!(error < 0.33, "{error}");
}
