//! The solver against plain references and known truths.

mod reference;

use absentia_als::{Als, AlsSettings, Axis, Control, Problem, Ratings, Schedule, Table, dot};
use absentia_numeric::random::uniform_at;

/// A number of mean 0 and variance 1 that depends only on its arguments.
fn draw(stream: u64, at: u64) -> f64 {
    (0..3).map(|part| 2.0 * uniform_at(stream, 3 * at + part) - 1.0).sum()
}

/// Ratings of about 3 + biases + rank-`rank` taste + noise of standard deviation 0.3.
fn simulated(users: u64, items: u64, density: f64, rank: u64) -> Ratings {
    let cells = (0..users * items).filter(|&cell| cell == 0 || uniform_at(0, cell) < density);
    Ratings::from_triples(cells.map(|cell| {
        let (user, item) = (cell / items, cell % items);
        let taste: f64 = (0..rank).map(|k| 0.5 * draw(1, user * rank + k) * draw(2, item * rank + k)).sum();
        let value = 3.0 + 0.6 * draw(3, user) + 0.15 * draw(4, item) + taste + 0.3 * draw(5, cell);
        (user.to_string(), item.to_string(), value)
    }))
    .unwrap()
}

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
