//! Compares the baselines on held-out ratings, and recommends for someone new.

use absentia_baselines::{
    Biases, BiasesSettings, Control, ItemKnn, ItemKnnSettings, Mf, MfSettings, RatingModel, Ratings, Recommender,
    Setting, split,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // People and films stand on a circle of tastes, and a third of the pairs are rated.
    let pairs = (0..600).flat_map(|user| (0..90).map(move |film| (user, film)));
    let stars = |user: u32, film: u32| (3.0 + 1.8 * f64::from(user).mul_add(0.7, -f64::from(film)).cos()).round();
    let rated = pairs.filter(|(user, film)| (user * 7 + film * film + user * film) % 11 < 4);
    let log = Ratings::from_triples(rated.map(|(user, film)| (user, film, stars(user, film))))?;

    let (split, control) = (split::random(&log, 0.1, 0), Control::default());
    let mf = Mf::fit(&split.train, &MfSettings::default().with_rank(8), &control)?;
    let knn = ItemKnn::fit(&split.train, &ItemKnnSettings::default(), &control)?;
    let biases = Biases::fit(&split.train, &BiasesSettings::default(), &control)?;
    let models: [(&str, &dyn RatingModel); 3] = [("mf", &mf), ("item-knn", &knn), ("biases", &biases)];
    for (name, model) in models {
        let predict = |user, film| Recommender::new(model).user(user).predict(film, Setting::Asked).score;
        let squares: f64 = split.test.triples().map(|(user, film, stars)| (predict(user, film) - stars).powi(2)).sum();
        println!("{name}: RMSE {:.3}", (squares / split.test.len() as f64).sqrt());
    }

    let newcomer = Recommender::new(&mf).newcomer([(0, 5.0), (3, 1.0), (6, 5.0)])?;
    println!("for a newcomer: {:?}", Vec::from_iter(newcomer.recommend(3).iter().map(|film| film.item)));
    let alike = Recommender::new(&knn).similar(0, 3).unwrap_or_default();
    println!("like film 0: {:?}", Vec::from_iter(alike.iter().map(|film| film.item)));
    Ok(())
}
