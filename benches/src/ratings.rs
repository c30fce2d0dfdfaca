//! The jobs on ratings. A folder holds `log.csv`, a tenth of the ratings as `test.csv`, and models.

use crate::{Measured, Options, best_time, time_only};
use absentia::io::{Output, RatingsOptions, TableWriter, read_pairs, read_predictions, read_ratings};
use absentia::ratings::{
    EvaluateOptions, FitOptions, Model, Ratings, RatingsSimulation, RecommendOptions, Recommendations, Setting,
    SimilarItems, estimate, evaluate, inspect,
};
use absentia::selection::Study;
use absentia::{Control, Error, ModelFile};
use absentia_numeric::stats::mean;
use anyhow::Result;
use std::collections::HashSet;
use std::hint::black_box;
use std::path::Path;

/// The lowest rating that counts as a click, or as a right answer of a list.
const HIGH: f64 = 4.0;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Job {
    /// Write the data, with `--shape` as the size of the log
    Simulate,
    /// The same, with the ratings of 4 or 5 as clicks
    SimulateClicks,
    /// Write the log again as `log.parquet`, and a prediction for every tenth rating as `predictions.csv`
    Export,
    /// Fit, and save the model for the jobs that need one
    Save,
    Read,
    ReadParquet,
    Fit,
    Predict,
    /// The top 10 of every user
    Recommend,
    /// The top 10 of one user
    Serve,
    /// A fit of clicks, and the top 10 of every user
    Clicks,
    /// The ten most similar items of every item
    Similar,
    Averages,
    Score,
    Inspect,
    Evaluate,
}

pub fn run(job: Job, options: &Options) -> Result<Measured> {
    let (folder, control, reading) = (&options.folder, &Control::default(), &RatingsOptions::default());
    let fit = FitOptions::default()
        .with_method(options.method()?)
        .with_rank(options.rank)
        .with_classes(options.classes)
        .with_restarts(options.restarts)
        .with_max_iter(options.max_iter)
        .with_tol(options.tol);
    let read = |name: &str| Ok::<_, Error>(read_ratings(folder.join(name), reading)?.ratings);
    let saved = folder.join(format!("{}.model", fit.method));
    let test_error = |model: &Model| -> Result<Option<f64>> {
        let accuracy = absentia_eval::prediction::score(&model.recommender(None)?, &read("test.csv")?, Setting::Chosen);
        Ok(accuracy.mse.root().value())
    };
    match job {
        Job::Simulate => simulate(options, false).map(|()| Measured::default()),
        Job::SimulateClicks => simulate(options, true).map(|()| Measured::default()),
        Job::Export => {
            let log = read("log.csv")?;
            write(&folder.join("log.parquet"), Some("rating"), log.triples())?;
            let predictions = log.triples().step_by(10).map(|(user, item, _)| (user, item, 3.0));
            write(&folder.join("predictions.csv"), Some("prediction"), predictions)?;
            Ok(Measured::default())
        }
        Job::ReadParquet => time_only(|| read("log.parquet")),
        Job::Clicks => clicks(folder, &fit, control),
        Job::Similar => {
            let model = Model::load(saved)?;
            let recommender = model.recommender(None)?;
            time_only(|| {
                SimilarItems::new(&recommender, None, 10)?.for_each_batch(control, |_, lists| {
                    black_box(lists);
                    Ok(())
                })
            })
        }
        Job::Averages => {
            let model = Model::load(saved)?;
            time_only(|| Ok(Study::of_model(&model, None, control)?.averages()))
        }
        Job::Score => {
            let log = read("log.csv")?;
            let predictions = read_predictions(folder.join("predictions.csv"), reading, Some(&log))?;
            time_only(|| Study::of_log(&log, None, None, control)?.score_file(&predictions))
        }
        Job::Save => {
            Model::fit(&read("log.csv")?, None, &fit, control)?.save(saved)?;
            Ok(Measured::default())
        }
        Job::Read => time_only(|| read("log.csv")),
        Job::Fit => {
            let log = read("log.csv")?;
            // A log keeps its transpose once it is built, so every run gets a copy without one.
            let (seconds, model) = best_time(|| log.filter(|_, _| true), |log| Model::fit(&log, None, &fit, control))?;
            Ok(Measured { seconds, error: test_error(&model)? })
        }
        Job::Predict => {
            let model = Model::load(saved)?;
            let pairs = read_pairs(folder.join("test.csv"), reading, Some(model.rating_model().log()))?;
            let recommender = model.recommender(None)?;
            let timed = time_only(|| estimate(&recommender, (&pairs).into(), Setting::Chosen, false, control))?;
            Ok(Measured { error: test_error(&model)?, ..timed })
        }
        Job::Recommend => {
            let model = Model::load(saved)?;
            let timed = time_only(|| list_for_all(&model, control))?;
            Ok(Measured { error: Some(missed(&model, &read("test.csv")?)?), ..timed })
        }
        Job::Serve => {
            let model = Model::load(saved)?;
            let recommender = model.recommender(None)?;
            let users: Vec<&str> = model.rating_model().log().users().iter().take(500).collect();
            let all =
                time_only(|| Ok(users.iter().map(|user| recommender.user(user).recommend(10)).collect::<Vec<_>>()))?;
            Ok(Measured { seconds: all.seconds / users.len() as f64, error: None })
        }
        Job::Inspect => {
            let log = read("log.csv")?;
            time_only(|| inspect(&log, None, control))
        }
        Job::Evaluate => {
            let log = read("log.csv")?;
            time_only(|| evaluate(&log, None, None, &EvaluateOptions::default(), control))
        }
    }
}

fn list_for_all(model: &Model, control: &Control) -> Result<(), Error> {
    Recommendations::new(&model.recommender(None)?, RecommendOptions::default())?.for_each_batch(control, |_, lists| {
        black_box(lists);
        Ok(())
    })
}

/// The share of the held-out clicks, or of the ratings of 4 or 5, that the top 10 miss.
fn missed(model: &Model, test: &Ratings) -> Result<f64> {
    let recommender = model.recommender(None)?;
    let list = |user| recommender.user(user).recommend(10).into_iter().map(move |ranked| (user, ranked.item));
    let listed: HashSet<(&str, &str)> = model.rating_model().log().users().iter().flat_map(list).collect();
    let liked = test.triples().filter(|&(.., value)| test.is_clicks() || value >= HIGH);
    Ok(mean(liked.map(|(user, item, _)| f64::from(!listed.contains(&(user, item))))).unwrap_or(f64::NAN))
}

/// Times a fit and everyone's list.
fn clicks(folder: &Path, fit: &FitOptions, control: &Control) -> Result<Measured> {
    let read = |name: &str| read_ratings(folder.join(name), &RatingsOptions::default().with_implicit(true));
    let (log, test) = (read("log.csv")?.ratings, read("test.csv")?.ratings);
    let fit_and_list = |log: Ratings| {
        let model = Model::fit(&log, None, fit, control)?;
        list_for_all(&model, control).map(|()| model)
    };
    let (seconds, model) = best_time(|| log.filter(|_, _| true), fit_and_list)?;
    Ok(Measured { seconds, error: Some(missed(&model, &test)?) })
}

/// Writes pairs, with their values if that column has a `name`. Ids are numbers, as a Parquet file would have them.
fn write<'a>(path: &Path, name: Option<&str>, triples: impl Iterator<Item = (&'a str, &'a str, f64)>) -> Result<()> {
    let mut output = Output::create(path)?;
    let mut table = TableWriter::new(&mut output, ["user", "item"].into_iter().chain(name))?;
    for (user, item, value) in triples {
        let cells = [user.parse()?, item.parse()?, value as usize];
        table.row(|row| cells[..2 + usize::from(name.is_some())].iter().fold(row, |row, &cell| row.integer(cell)))?;
    }
    Ok(output.commit()?)
}

fn simulate(options: &Options, as_clicks: bool) -> Result<()> {
    let simulation = RatingsSimulation::default()
        .with_users(options.shape[0])
        .with_items(options.shape[1])
        .with_ratings(options.shape[2] / 9 * 10)
        .with_seed(options.seed);
    let split = absentia_ratings::split::random(&simulation.run()?.log, 0.1, options.seed);
    for (name, part) in [("log.csv", &split.train), ("test.csv", &split.test)] {
        let kept = part.triples().filter(|&(.., value)| !as_clicks || value >= HIGH);
        write(&options.folder.join(name), (!as_clicks).then_some("rating"), kept)?;
    }
    let someone = split.train.triples().next().map_or("", |(user, ..)| user);
    Ok(std::fs::write(options.folder.join("user.txt"), format!("user\n{someone}\n"))?)
}
