//! Criterion benchmarks of every method, for following one change: `cargo bench -p absentia-benches`.

use absentia::Control;
use absentia::matrix::{self, ApplyOptions, MatrixSimulation};
use absentia::ratings::{self, Ratings, RatingsSimulation, Setting};
use criterion::{BatchSize, Criterion, Throughput};
use std::time::Duration;

fn fit(log: &Ratings, options: &ratings::FitOptions) -> ratings::Model {
    ratings::Model::fit(log, None, options, &Control::default()).expect("a simulated log fits")
}

fn rating_methods(criterion: &mut Criterion, log: &Ratings) {
    for &method in ratings::Method::ALL {
        let options = ratings::FitOptions::default().with_method(method);
        let mut group = criterion.benchmark_group(method.name());
        group.bench_function("fit", |bencher| {
            bencher.iter_batched(|| log.filter(|_, _| true), |log| fit(&log, &options), BatchSize::LargeInput);
        });
        let model = std::cell::LazyCell::new(|| fit(log, &options));
        let (user, item) = (log.users().name(0), log.items().name(0));
        group.bench_function("predict", |bencher| {
            let user = model.recommender(None).expect("no history").user(user);
            bencher.iter(|| user.predict(item, Setting::Asked));
        });
        group.bench_function("top-10", |bencher| {
            let recommender = model.recommender(None).expect("no history");
            bencher.iter(|| recommender.user(user).recommend(10));
        });
    }
}

/// The throughput is in ratings times iterations, and includes the start of the run.
fn em(criterion: &mut Criterion, log: &Ratings) {
    const ITERATIONS: usize = 100;
    let mut group = criterion.benchmark_group("em");
    group.throughput(Throughput::Elements((ITERATIONS * log.len()) as u64));
    for method in [ratings::Method::Mar, ratings::Method::CptV, ratings::Method::LogitVd] {
        let options = ratings::FitOptions::default()
            .with_method(method)
            .with_classes(20)
            .with_restarts(1)
            .with_max_iter(ITERATIONS)
            .with_tol(0.0);
        group.bench_function(method.name(), |bencher| bencher.iter(|| fit(log, &options)));
    }
}

fn imputers(criterion: &mut Criterion) {
    let table = MatrixSimulation::default().run().expect("the default simulation").input;
    let (mut group, control) = (criterion.benchmark_group("impute"), Control::default());
    for &method in matrix::Method::ALL {
        let options = matrix::FitOptions::default().with_method(method);
        let impute =
            || matrix::Model::fit(&table, &options, &control)?.apply(&table, &ApplyOptions::default())?.fill(&control);
        group.bench_function(method.name(), |bencher| bencher.iter(|| impute().expect("a simulated table fits")));
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let log = RatingsSimulation::default().run().expect("the default simulation").log;
    rating_methods(&mut criterion, &log);
    em(&mut criterion, &log);
    imputers(&mut criterion);
    criterion.final_summary();
}
