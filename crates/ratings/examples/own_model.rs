//! A model of your own, served by id: items score by how many people chose them together with a user's.

use absentia_ratings::{
    Output, Prediction, RatingModel, Ratings, RatingsBuilder, Recommender, Row, Setting, Shortlist, Trace, UserState,
    split,
};

struct Together(Ratings, Trace);
struct Scores(Vec<f32>);

impl RatingModel for Together {
    fn log(&self) -> &Ratings {
        &self.0
    }

    fn output(&self) -> Output {
        Output::Ranking
    }

    fn trace(&self) -> &Trace {
        &self.1
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        let mut scores = vec![0.0; self.0.items().len()];
        let others = ratings.indices.iter().flat_map(|&item| self.0.by_item().row(item as usize).indices);
        others
            .flat_map(|&user| self.0.by_user().row(user as usize).indices)
            .for_each(|&item| scores[item as usize] += 1.0);
        Box::new(Scores(scores))
    }
}

impl UserState for Scores {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        Prediction { estimate: None, score: item.map_or(0.0, |item| self.0[item as usize].into()) }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        scores.copy_from_slice(&self.0);
    }
}

fn main() -> Result<(), absentia_ratings::Error> {
    let mut clicks = RatingsBuilder::default();
    for (reader, day) in (0..300).flat_map(|reader| (0..6).map(move |day| (reader, day))) {
        let page = format!("topic {}, page {}", reader % 5, (reader / 5 + day * day) % 12);
        clicks.push(format!("reader {reader}"), &page, 1.0, Some(day))?;
    }
    let split = split::by_time(&clicks.build_clicks()?, 0.2)?;
    let model = Together(split.train, Trace::default());
    let recommender = Recommender::new(&model);

    let hits = split
        .test
        .triples()
        .filter(|(reader, page, _)| recommender.user(reader).recommend(5).iter().any(|listed| listed.item == *page));
    println!("{} of the last day's {} clicks were in a top five", hits.count(), split.test.len());
    let withdrawn = recommender.items(["topic 2, page 1"]);
    let list = recommender
        .newcomer([("topic 2, page 0", 1.0)])?
        .rank(&Shortlist::default().with_top(3).with_exclude(&withdrawn));
    println!("for a newcomer: {:?}", Vec::from_iter(list.iter().map(|listed| listed.item)));
    Ok(())
}
