//! Recommends from a log of purchases: a check on held-out ones, a list with its reasons, and similar products.

use absentia_exposure::{Control, Exposure, ExposureSettings, Ratings, Recommender, Shortlist, split};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Each customer keeps to two of twenty aisles, and buys mostly from the front of each.
    let product = |customer: u64, visit: u64| {
        let aisle = if visit.is_multiple_of(2) { customer % 20 } else { customer / 20 % 20 };
        let luck = (customer * 7919 + visit * 104_729).pow(2) % 997;
        format!("aisle {aisle}, shelf {}", luck * luck / 40_000)
    };
    let log = Ratings::from_clicks(
        (0..1500).flat_map(|customer| (0..12).map(move |visit| (customer, product(customer, visit)))),
    )?;

    let split = split::random(&log, 0.1, 0);
    let model = Exposure::fit(&split.train, None, &ExposureSettings::default(), &Control::default())?;
    let shop = Recommender::new(&model);
    let is_listed = |&(customer, bought, _): &(&str, &str, f64)| {
        shop.user(customer).recommend(10).iter().any(|listed| listed.item == bought)
    };
    println!(
        "{} of {} held-out purchases were in a top ten",
        split.test.triples().filter(is_listed).count(),
        split.test.len()
    );

    let newcomer = shop.newcomer([("aisle 3, shelf 2", 1.0), ("aisle 8, shelf 5", 1.0)])?;
    let sold_out = shop.items(["aisle 3, shelf 0"]);
    let list = newcomer.rank(&Shortlist::default().with_top(4).with_exclude(&sold_out));
    for (listed, reason) in list.iter().zip(newcomer.explain(&list).unwrap_or_default()) {
        println!("{}, because of {}", listed.item, reason.unwrap_or("its popularity"));
    }
    let similar = shop.similar("aisle 3, shelf 2", 3).unwrap_or_default();
    println!("like aisle 3, shelf 2: {:?}", Vec::from_iter(similar.iter().map(|other| other.item)));
    Ok(())
}
