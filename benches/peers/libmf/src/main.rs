//! `libmf-peer FOLDER THREADS` fits LIBMF at rank 20, otherwise with its defaults, and prints its time
//! and test RMSE as a line of JSON.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

fn read(path: &Path) -> Result<Vec<(i32, i32, f32)>, Box<dyn Error>> {
    let parse = |line: &str| {
        let mut fields = line.split(',');
        let mut next = || fields.next().unwrap_or_default();
        Ok((next().parse()?, next().parse()?, next().parse()?))
    };
    std::fs::read_to_string(path)?
        .lines()
        .skip(1)
        .map(parse)
        .collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, threads] = &arguments[..] else {
        return Err("usage: libmf-peer FOLDER THREADS".into());
    };
    let (folder, start) = (Path::new(folder), Instant::now());
    let mut log = libmf::Matrix::new();
    for (user, item, rating) in read(&folder.join("log.csv"))? {
        log.push(user, item, rating);
    }
    let (reading, start) = (start.elapsed().as_secs_f64(), Instant::now());
    let model = libmf::Model::params()
        .factors(20)
        .threads(threads.parse()?)
        .quiet(true)
        .fit(&log)?;
    let seconds = start.elapsed().as_secs_f64();
    let test = read(&folder.join("test.csv"))?;
    let squared = |&(user, item, rating): &(i32, i32, f32)| {
        f64::from(model.predict(user, item).clamp(1.0, 5.0) - rating).powi(2)
    };
    let error = (test.iter().map(squared).sum::<f64>() / test.len() as f64).sqrt();
    println!(r#"{{"seconds": {seconds}, "reading": {reading}, "error": {error}}}"#);
    Ok(())
}
