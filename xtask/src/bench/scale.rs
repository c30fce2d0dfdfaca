//! The largest cases, each run once through the command on every core.

use super::process::{self, Run};
use super::rows::Data;
use super::table::{bytes, judged, print_header, print_row, ratio, seconds};
use super::tools::Tools;
use anyhow::Result;

const MOST_BYTES: f64 = 4e9;
/// The most that ten times the input may cost, in time and in memory.
const MOST_GROWTH: f64 = 12.0;

const METHODS: [&str; 10] =
    ["exposure", "mar", "cpt-v", "logit-vd", "mf", "item-knn", "biases", "constant", "popularity", "recent-popularity"];

pub enum Case {
    /// These jobs in turn, within so many minutes and [`MOST_BYTES`].
    Within(Data, &'static [&'static str], f64),
    /// Every rating method fits, and the default one lists everyone's top 10 within so many minutes.
    EveryMethod(Data, f64),
    /// A job on an input, and on one ten times the size.
    Growth([Data; 2], &'static str),
}

pub const CASES: &[(&str, Case)] = &[
    ("many-ratings", Case::Within(Data::Ratings([480_000, 18_000, 100_000_000]), &["save", "recommend"], 15.0)),
    ("many-items", Case::EveryMethod(Data::Ratings([2_000_000, 1_000_000, 20_000_000]), 10.0)),
    ("big-matrix", Case::Within(Data::Matrix([60_000, 1000, 20]), &["impute"], 5.0)),
    ("tall-matrix", Case::Within(Data::Matrix([500_000, 50, 20]), &["impute"], 5.0)),
    ("wide-matrix", Case::Within(Data::Matrix([400, 25_000, 20]), &["impute"], 5.0)),
    (
        "more-ratings",
        Case::Growth([Data::Ratings([11_000, 10_000, 1_000_000]), Data::Ratings([110_000, 10_000, 10_000_000])], "fit"),
    ),
    ("more-rows", Case::Growth([Data::Matrix([10_000, 50, 20]), Data::Matrix([100_000, 50, 20])], "impute")),
];

pub fn run<'a>(tools: &mut Tools, cases: impl Iterator<Item = &'a (&'a str, Case)>) -> Result<()> {
    print_header(&["case", "input", "job", "time", "peak memory", "limit"]);
    for (name, case) in cases {
        let mut time = |data, job, options: &[&str]| process::once(&mut tools.command(data, job, options, 0)?);
        let print = |input: String, job: &str, [time, memory]: [String; 2], limit: String| {
            print_row(&[(*name).to_owned(), input, job.replace("save", "fit"), time, memory, limit]);
        };
        match *case {
            Case::Within(data, jobs, minutes) => {
                let runs = jobs.iter().map(|job| time(data, job, &[])).collect::<Result<Vec<Run>>>()?;
                let total: f64 = runs.iter().map(|run| run.seconds).sum();
                let peak = runs.iter().fold(0.0, |peak, run| run.bytes.max(peak));
                let times: Vec<String> = runs.iter().map(|run| seconds(run.seconds)).collect();
                let figures =
                    [judged(times.join(" + "), total <= 60.0 * minutes), judged(bytes(peak), peak <= MOST_BYTES)];
                print(data.to_string(), &jobs.join(" + "), figures, format!("{minutes} minutes, 4 GB"));
                tools.discard(data)?;
            }
            Case::EveryMethod(data, minutes) => {
                for method in METHODS {
                    let run = time(data, if method == METHODS[0] { "save" } else { "fit" }, &["--method", method])?;
                    print(
                        data.to_string(),
                        &format!("fit {method}"),
                        [seconds(run.seconds), bytes(run.bytes)],
                        String::new(),
                    );
                }
                let run = time(data, "recommend", &[])?;
                let figures = [judged(seconds(run.seconds), run.seconds <= 60.0 * minutes), bytes(run.bytes)];
                print(data.to_string(), "recommend", figures, format!("{minutes} minutes"));
                tools.discard(data)?;
            }
            Case::Growth([small, large], job) => {
                let (before, after) = (time(small, job, &[])?, time(large, job, &[])?);
                let growth = |show: fn(f64) -> String, from: f64, to: f64| {
                    format!("{} to {}, {}", show(from), show(to), judged(ratio(to / from), to / from <= MOST_GROWTH))
                };
                let figures =
                    [growth(seconds, before.seconds, after.seconds), growth(bytes, before.bytes, after.bytes)];
                print(format!("{small} to {large}"), job, figures, format!("{MOST_GROWTH}x"));
            }
        }
    }
    Ok(())
}
