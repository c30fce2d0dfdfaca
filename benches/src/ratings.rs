//! The jobs on ratings. A folder holds `log.csv`, a tenth of the ratings as `test.csv`, and models.

use crate::{Measured, Options, best_time, time_only};
use absentia::io::{Output, RatingsOptions, TableWriter, read_pairs, read_ratings};
use absentia::ratings::{
    EvaluateOptions, FitOptions, Model, Ratings, RatingsSimulation, RecommendOptions, Recommendations, Setting,
    evaluate, inspect, predict,
};
use absentia::{Control, Error, ModelFile};
use anyhow::Result;
use std::hint::black_box;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Job {
    /// Write the data, with `--shape` as the size of the log
    Simulate,
    /// Fit, and save the model for the jobs that need one
    Save,
    Read,
    Fit,
    Predict,
    /// The top 10 of every user
    Recommend,
    /// The top 10 of one user
    Serve,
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
        Job::Simulate => simulate(options).map(|()| Measured::default()),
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
            let timed = time_only(|| predict(&recommender, (&pairs).into(), Setting::Chosen, false, control))?;
            Ok(Measured { error: test_error(&model)?, ..timed })
        }
        Job::Recommend => {
            let model = Model::load(saved)?;
            let recommender = model.recommender(None)?;
            time_only(|| {
                Recommendations::new(&recommender, RecommendOptions::default())?.for_each_batch(control, |_, lists| {
                    black_box(lists);
                    Ok(())
                })
            })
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

fn simulate(options: &Options) -> Result<()> {
    let simulation = RatingsSimulation::default()
        .with_users(options.shape[0])
        .with_items(options.shape[1])
        .with_ratings(options.shape[2] / 9 * 10)
        .with_seed(options.seed);
    let split = absentia_ratings::split::random(&simulation.run()?.log, 0.1, options.seed);
    let write = |name: &str, ratings: &Ratings| -> Result<()> {
        let mut output = Output::create(options.folder.join(name))?;
        let mut table = TableWriter::new(&mut output, ["user", "item", "rating"])?;
        for (user, item, value) in ratings.triples() {
            table.row(|row| row.text(user).text(item).integer(value as usize))?;
        }
        Ok(output.commit()?)
    };
    write("log.csv", &split.train)?;
    write("test.csv", &split.test)?;
    let someone = split.train.triples().next().map_or("", |(user, ..)| user);
    Ok(std::fs::write(options.folder.join("user.txt"), format!("user\n{someone}\n"))?)
}
