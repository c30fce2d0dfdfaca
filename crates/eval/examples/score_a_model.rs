//! Scores a model that predicts each item's mean: on self-selected ratings, on random items, and by its lists.

use absentia_eval::ratings::{
    Control, Estimate, Output, Prediction, RatingModel, Ratings, Recommender, Row, Setting, Trace, UserState, split,
};
use absentia_eval::simulate::RatingsSimulation;
use absentia_eval::{prediction, ranking};

struct ItemMeans(Ratings, Trace);

impl ItemMeans {
    fn mean(&self, item: Option<u32>) -> f32 {
        let values = item.map_or(&[][..], |item| self.0.by_item().row(item as usize).values);
        (values.iter().sum::<f32>() + 3.0) / (values.len() + 1) as f32
    }
}

impl RatingModel for ItemMeans {
    fn log(&self) -> &Ratings {
        &self.0
    }

    fn output(&self) -> Output {
        Output::Point
    }

    fn trace(&self) -> &Trace {
        &self.1
    }

    fn infer_user(&self, _: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(self)
    }
}

impl UserState for &ItemMeans {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        let score = self.mean(item).into();
        Prediction { estimate: Some(Estimate::of_point(self.0.scale(), score)), score }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        scores.iter_mut().zip(0..).for_each(|(score, item)| *score = self.mean(Some(item)));
    }
}

fn main() -> Result<(), absentia_eval::Error> {
    let data = RatingsSimulation::default().with_users(1000).with_items(200).with_ratings(15_000).run()?;
    let split = split::random(&data.log, 0.1, 0);
    let model = ItemMeans(split.train, Trace::default());
    let recommender = Recommender::new(&model);
    for (name, test) in [("a hold-out of the log", &split.test), ("random items", &data.test)] {
        if let Some(rmse) = prediction::score(&recommender, test, Setting::Asked).mse.root().interval(0) {
            println!("RMSE on {name}: {:.3} ({:.3} to {:.3})", rmse.value, rmse.low, rmse.high);
        }
    }
    let lists = ranking::score(&recommender, &split.test, 10, Setting::Chosen, &Control::default())?;
    println!("recall@10 for {} users: {:.3}", lists.users, lists.recall.value().unwrap_or(0.0));
    Ok(())
}
