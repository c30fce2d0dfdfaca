//! Fits the default model of each side, saves it, and answers from the saved bytes.

use absentia::{Control, ModelFile, matrix, ratings};

fn main() -> Result<(), absentia::Error> {
    let control = Control::default();

    let people = ratings::RatingsSimulation::default().with_users(800).with_items(100).with_ratings(12_000).run()?;
    let fitted = ratings::Model::fit(&people.log, Some(&people.survey), &ratings::FitOptions::default(), &control)?;
    let model = ratings::Model::from_bytes(&fitted.to_bytes()?)?;
    println!("{}", model.summary().join("\n"));
    for item in model.recommender(None)?.user(1).recommend(3) {
        println!("for user 1: item {}", item.item);
    }

    let table = matrix::MatrixSimulation::default().with_rows(300).with_columns(12).run()?.input;
    let fitted = matrix::Model::fit(&table, &matrix::FitOptions::default(), &control)?;
    let model = matrix::Model::from_bytes(&fitted.to_bytes()?)?;
    let filled = model.apply(&table, &matrix::ApplyOptions::default())?.fill(&control)?;
    println!("{}\n{} gaps before, {} after", model.summary().join("\n"), table.missing(), filled.missing());
    Ok(())
}
