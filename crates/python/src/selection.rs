//! Jobs about who chose to rate.

use absentia::Error;
use absentia::io::{self, RatingsOptions};
use absentia::ratings::{Inspection, Pairs, SurveyPlan};
use absentia::selection;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

use crate::ids::Column;
use crate::job::run;
use crate::ratings::{Log, RatingModel};
use crate::results;

/// A table, its summary, and its report if one was asked for.
type Findings<'py> = (Bound<'py, PyDict>, Vec<String>, Option<String>);

/// The ids of each pair.
fn named<'a>(users: &'a Column, items: &'a Column) -> impl Iterator<Item = (&'a str, &'a str)> {
    let Pairs { user_ids, item_ids, users, items } = Column::pairs(users, items);
    users.iter().zip(items).map(|(&user, &item)| (user_ids.name(user), item_ids.name(item)))
}

#[pyclass(frozen, module = "absentia._native")]
struct Eligible(selection::Eligible);

#[pymethods]
impl Eligible {
    #[new]
    fn new(py: Python<'_>, users: &Column, items: &Column) -> PyResult<Self> {
        run(py, 0, |_| Ok(Self(selection::Eligible::from_pairs(named(users, items))?)))
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, log: &Log) -> PyResult<Self> {
        run(py, 0, |_| {
            let pairs = io::read_pairs(&path, &RatingsOptions::default(), Some(&log.0))?;
            Ok(Self(selection::Eligible::from_pairs(pairs.iter())?))
        })
    }
}

/// Another system's predictions: a file, or the users, the items and the values.
#[derive(FromPyObject)]
enum Predictions<'py> {
    Columns(Py<Column>, Py<Column>, PyReadonlyArray1<'py, f64>),
    File(PathBuf),
}

#[pyclass(frozen, module = "absentia._native")]
struct Study(selection::Study);

#[pymethods]
impl Study {
    #[new]
    fn new(py: Python<'_>, log: &Log, survey: Option<&Log>, eligible: Option<&Eligible>) -> PyResult<Self> {
        let (survey, eligible) = (survey.map(|survey| &survey.0), eligible.map(|eligible| &eligible.0));
        run(py, 0, |control| selection::Study::of_log(&log.0, survey, eligible, control)).map(Self)
    }

    #[staticmethod]
    fn of_model(py: Python<'_>, model: &RatingModel, eligible: Option<&Eligible>) -> PyResult<Self> {
        run(py, 0, |control| selection::Study::of_model(&model.0, eligible.map(|eligible| &eligible.0), control))
            .map(Self)
    }

    /// The report is about `name`, if there is one.
    fn averages<'py>(&self, py: Python<'py>, name: Option<&str>) -> PyResult<Findings<'py>> {
        let averages = run(py, 0, |_| Ok(self.0.averages()))?;
        Ok((results::columns(py, &averages.results())?, averages.summary(), name.map(|name| averages.report(name))))
    }

    /// The propensity of each of these pairs, or NaN if it is not rated, and the summary.
    fn propensities<'py>(
        &self,
        py: Python<'py>,
        users: &Column,
        items: &Column,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Vec<String>)> {
        let (chances, summary) = run(py, 0, |_| {
            let all = self.0.propensities();
            let chances = named(users, items).map(|(user, item)| all.of(user, item).unwrap_or(f64::NAN));
            Ok((chances.collect::<Vec<f64>>(), all.summary()))
        })?;
        Ok((chances.into_pyarray(py), summary))
    }

    fn score<'py>(&self, py: Python<'py>, predictions: Predictions<'_>, name: Option<&str>) -> PyResult<Findings<'py>> {
        let triple = |((user, item), prediction)| (user, item, prediction);
        let scoring = match predictions {
            Predictions::Columns(users, items, values) => {
                let values = values.as_slice()?.iter().copied();
                run(py, 0, |_| self.0.score(named(users.get(), items.get()).zip(values).map(triple)))?
            }
            Predictions::File(path) => run(py, 0, |_| {
                self.0.score_file(&io::read_predictions(&path, &RatingsOptions::default(), Some(self.0.log()))?)
            })?,
        };
        Ok((results::columns(py, &scoring.results())?, scoring.summary(), name.map(|name| scoring.report(name))))
    }
}

/// The inspection as JSON, its summary, and its report if there is a `name` for it.
#[pyfunction]
fn inspect_ratings(
    py: Python<'_>,
    log: &Log,
    survey: Option<&Log>,
    eligible: Option<&Eligible>,
    name: Option<&str>,
) -> PyResult<(String, Vec<String>, Option<String>)> {
    run(py, 0, |control| {
        let found =
            Inspection::of(&log.0, survey.map(|survey| &survey.0), eligible.map(|eligible| &eligible.0), control)?;
        Ok((found.to_json()?, found.summary(), name.map(|name| found.report(name))))
    })
}

/// The users and the items of some random unrated pairs.
#[pyfunction]
fn draw_survey(
    py: Python<'_>,
    log: &Log,
    eligible: Option<&Eligible>,
    size: usize,
    seed: u64,
) -> PyResult<(Vec<String>, Vec<String>)> {
    run(py, 0, |_| {
        let plan = SurveyPlan::draw_among(&log.0, eligible.map(|eligible| &eligible.0), size, seed)?;
        Ok::<_, Error>(plan.pairs.iter().map(|&(user, item)| (user.to_owned(), item.to_owned())).unzip())
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Eligible>()?;
    module.add_class::<Study>()?;
    module.add_function(wrap_pyfunction!(inspect_ratings, module)?)?;
    module.add_function(wrap_pyfunction!(draw_survey, module)?)
}
