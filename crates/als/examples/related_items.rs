//! Factorises a log of purchases, in which every other cell counts a little as "not bought", and
//! finds the items that go together.

use absentia_als::{Als, AlsSettings, Axis, Control, Problem, Ratings, Row, Schedule, Unrated, dot};

const AISLES: [[&str; 4]; 3] =
    [["tea", "milk", "sugar", "scones"], ["pasta", "tomato", "basil", "garlic"], ["nails", "glue", "tape", "paint"]];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Each customer buys three things from one aisle, and every fifth strays into the next.
    let basket = |customer: usize| {
        let own = (0..3).map(move |n| AISLES[customer % 3][(customer / 3 + n) % 4]);
        own.chain(customer.is_multiple_of(5).then_some(AISLES[(customer + 1) % 3][customer % 4]))
    };
    let log =
        Ratings::from_triples((0..300).flat_map(|customer| basket(customer).map(move |item| (customer, item, 1.0))))?;

    let unrated = Unrated { weight: 0.3, value: 0.0 };
    let mut als = Als::new(&log, &AlsSettings::default().with_rank(3).with_penalty(1.0).with_unrated(unrated))?;
    let bought = |_: Axis, _: usize, _: Row<'_>, targets: &mut [f32]| targets.fill(1.0);
    als.fit(&Problem::new(&log, &bought), Schedule::new("factorising", 10), &Control::default())?;

    let items = || log.items().iter().zip(als.factors(Axis::Items).iter());
    for (item, own) in items() {
        let others = items().filter(|&(other, _)| other != item);
        let cosines = others.map(|(other, row)| (other, dot(own, row) / (dot(own, own) * dot(row, row)).sqrt()));
        if let Some((nearest, cosine)) = cosines.max_by(|a, b| a.1.total_cmp(&b.1)) {
            println!("{item} goes with {nearest} ({cosine:.2})");
        }
    }
    Ok(())
}
