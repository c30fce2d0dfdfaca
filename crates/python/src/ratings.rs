//! Logs and rating models.

use absentia::ModelFile;
use absentia::ratings::{
    self, Candidates, Columns, EvaluateOptions, FitOptions, Known, Model, Ratings, RecommendOptions, Recommendations,
    Setting, SimilarItems,
};
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::ids::{self, Column};
use crate::job::{choice, raise, run};
use crate::results::{self, with_model_file};

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    method: String,
    classes: Option<usize>,
    rank: Option<usize>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    restarts: Option<usize>,
    paper: bool,
    seed: u64,
    threads: usize,
}

impl Settings {
    fn options(&self) -> PyResult<FitOptions> {
        let &Self { classes, rank, max_iter, tol, restarts, paper, seed, .. } = self;
        Ok(FitOptions::default()
            .with_method(self.method.parse().map_err(raise)?)
            .with_classes(classes)
            .with_rank(rank)
            .with_max_iter(max_iter)
            .with_tol(tol)
            .with_restarts(restarts)
            .with_paper(paper)
            .with_seed(seed))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Comparison {
    methods: Vec<String>,
    split: String,
    holdout: f64,
    date: Option<f64>,
    top: usize,
}

impl Comparison {
    fn options(&self) -> PyResult<EvaluateOptions> {
        let methods = self.methods.iter().map(|name| name.parse()).collect::<Result<_, _>>().map_err(raise)?;
        Ok(EvaluateOptions::default()
            .with_methods(methods)
            .with_split(self.split.parse().map_err(raise)?)
            .with_holdout(self.holdout)
            .with_date(self.date)
            .with_top(self.top))
    }
}

/// What predicting and recommending both take.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Serving {
    setting: String,
    history: Option<Py<Log>>,
    threads: usize,
}

impl Serving {
    fn setting(&self) -> PyResult<Setting> {
        choice("setting", &self.setting, [("asked", Setting::Asked), ("chosen", Setting::Chosen)])
    }

    fn history(&self) -> Option<&Ratings> {
        self.history.as_ref().map(|history| &history.get().0)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Shortlist {
    top: usize,
    users: Option<Py<Column>>,
    candidate_users: Option<Py<Column>>,
    candidate_items: Option<Py<Column>>,
    exclude: Option<(Py<Column>, Py<Column>)>,
    exclude_items: Option<Py<Column>>,
    include_rated: bool,
    explain: bool,
}

impl Shortlist {
    fn options(&self, setting: Setting) -> RecommendOptions<'_> {
        RecommendOptions::default()
            .with_top(self.top)
            .with_setting(setting)
            .with_users(self.users.as_ref().map(|users| &users.get().ids))
            .with_candidates(match (&self.candidate_users, &self.candidate_items) {
                (Some(users), Some(items)) => Candidates::Pairs(Column::pairs(users.get(), items.get())),
                (None, Some(items)) => Candidates::Items(&items.get().ids),
                (_, None) => Candidates::All,
            })
            .with_exclude(self.exclude.as_ref().map(|(users, items)| Column::pairs(users.get(), items.get())))
            .with_exclude_items(self.exclude_items.as_ref().map(|items| &items.get().ids))
            .with_explain(self.explain)
            .with_include_rated(self.include_rated)
    }
}

#[pyclass(frozen, module = "absentia._native")]
pub struct Log(pub Ratings);

#[pymethods]
impl Log {
    #[new]
    fn new(
        py: Python<'_>,
        users: &Column,
        items: &Column,
        values: PyReadonlyArray1<'_, f32>,
        times: Option<PyReadonlyArray1<'_, f64>>,
        clicks: bool,
        threads: usize,
    ) -> PyResult<Self> {
        let (values, times) = (values.to_vec()?, times.map(|times| times.to_vec()).transpose()?);
        let build = |_: &_| {
            let (user_ids, item_ids, times) =
                (users.ids.clone(), items.ids.clone(), Columns::whole_times(times.unwrap_or_default()));
            let columns =
                Columns { user_ids, item_ids, users: users.codes.clone(), items: items.codes.clone(), values, times };
            Ok(if clicks { columns.build_clicks() } else { columns.build() }?)
        };
        run(py, threads, build).map(Self)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn is_clicks(&self) -> bool {
        self.0.is_clicks()
    }

    /// The distinct users and items.
    fn ids<'py>(&self, py: Python<'py>, as_text: bool) -> PyResult<[Bound<'py, PyAny>; 2]> {
        Ok([ids::to_python(py, self.0.users(), as_text)?, ids::to_python(py, self.0.items(), as_text)?])
    }

    /// Where each user's ratings start, then every rating's item, value and time.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (arrays, rows) = (PyDict::new(py), self.0.by_user());
        arrays.set_item("offsets", PyArray1::from_slice(py, rows.offsets()))?;
        arrays.set_item("items", PyArray1::from_slice(py, rows.indices()))?;
        arrays.set_item("values", PyArray1::from_slice(py, rows.values()))?;
        arrays.set_item("counts", self.0.counts().map(|counts| PyArray1::from_slice(py, counts)))?;
        arrays.set_item("times", self.0.times().map(|times| PyArray1::from_slice(py, times)))?;
        Ok(arrays)
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        survey: Option<&Self>,
        test: Option<&Self>,
        comparison: Comparison,
        settings: Settings,
    ) -> PyResult<Bound<'py, PyDict>> {
        let options = comparison.options()?.with_fit(settings.options()?);
        let (survey, test) = (survey.map(|log| &log.0), test.map(|log| &log.0));
        let evaluation =
            run(py, settings.threads, |control| ratings::evaluate(&self.0, survey, test, &options, control))?;
        results::columns(py, &evaluation.results())
    }
}

#[pyclass(frozen, module = "absentia._native")]
pub struct RatingModel(pub Model);

/// Lists as columns. The owner of a list is a position among the users or items that were asked for.
#[derive(Default)]
struct Lists {
    owners: Vec<i64>,
    ranks: Vec<i64>,
    items: Vec<i64>,
    scores: Vec<f32>,
    /// Items of the log, with −1 for none.
    reasons: Vec<i64>,
    personal: Vec<bool>,
}

impl Lists {
    fn push(&mut self, owner: usize, list: &[ratings::Ranked<'_>]) {
        self.owners.resize(self.owners.len() + list.len(), owner as i64);
        self.ranks.extend(1..=list.len() as i64);
        self.items.extend(list.iter().map(|item| i64::from(item.index)));
        self.scores.extend(list.iter().map(|item| item.score));
    }
}

/// Under this key a model notes what kind of table its Python caller is to get.
const TABLES: &str = "python.tables";

with_model_file! {
    impl RatingModel for Model {
        #[staticmethod]
        fn fit(py: Python<'_>, log: &Log, survey: Option<&Log>, weights: Option<PyReadonlyArray1<'_, f32>>, tables: Option<&str>, settings: Settings) -> PyResult<Self> {
            let (options, survey) = (settings.options()?, survey.map(|survey| &survey.0));
            let weights = weights.map(|weights| weights.to_vec()).transpose()?;
            let model = run(py, settings.threads, |control| match (&weights, survey) {
                (Some(weights), None) => Model::fit_weighted(&log.0, weights, &options, control),
                (Some(_), Some(_)) => Err(absentia::Error::Usage("no method takes both weights and a survey".into())),
                (None, _) => Model::fit(&log.0, survey, &options, control),
            })?;
            Ok(Self(tables.into_iter().fold(model, |model, kind| model.with_metadata(TABLES, kind))))
        }

        fn recall(&self, py: Python<'_>, test: &Log, top: usize, threads: usize) -> PyResult<f64> {
            Ok(run(py, threads, |control| self.0.recall(&test.0, top, control))?.unwrap_or(f64::NAN))
        }

        fn tables(&self) -> Option<&str> {
            self.0.metadata(TABLES)
        }

        fn log(&self) -> Log {
            Log(self.0.rating_model().log().clone())
        }

        fn levels(&self) -> Vec<f64> {
            self.0.rating_model().log().scale().levels().to_vec()
        }

        fn observe_probabilities(&self) -> Option<Vec<f64>> {
            self.0.observe_probabilities()
        }

        /// The arrays that `wanted` names, one after another: `mean`, `median`, `score`, `known` or `probabilities`.
        fn predict<'py>(&self, py: Python<'py>, users: &Column, items: &Column, wanted: Vec<String>, serving: Serving) -> PyResult<Vec<Array<'py, f64>>> {
            let (setting, pairs) = (serving.setting()?, Column::pairs(users, items));
            let arrays = run(py, serving.threads, |control| self.answer(pairs, setting, serving.history(), &wanted, control))?;
            Ok(arrays.into_iter().map(|array| array.into_pyarray(py)).collect())
        }

        fn recommend<'py>(&self, py: Python<'py>, shortlist: Shortlist, serving: Serving) -> PyResult<Bound<'py, PyDict>> {
            let options = shortlist.options(serving.setting()?);
            let lists = run(py, serving.threads, |control| self.lists(options, serving.history(), control))?;
            let table = PyDict::new(py);
            table.set_item("user", lists.owners.into_pyarray(py))?;
            table.set_item("rank", lists.ranks.into_pyarray(py))?;
            table.set_item("item", lists.items.into_pyarray(py))?;
            table.set_item("score", lists.scores.into_pyarray(py))?;
            if options.explain {
                table.set_item("because", lists.reasons.into_pyarray(py))?;
            }
            table.set_item("personal", lists.personal.into_pyarray(py))?;
            Ok(table)
        }

        /// The columns `item rank similar score`. An `item` is a position among those that were asked for.
        fn similar<'py>(&self, py: Python<'py>, items: Option<&Column>, top: usize, threads: usize) -> PyResult<Bound<'py, PyDict>> {
            let lists = run(py, threads, |control| {
                let (recommender, mut all, mut position) = (self.0.recommender(None)?, Lists::default(), 0);
                SimilarItems::new(&recommender, items.map(|items| &items.ids), top)?.for_each_batch(control, |_, lists| {
                    for list in lists {
                        all.push(position, list);
                        position += 1;
                    }
                    Ok(())
                })?;
                Ok(all)
            })?;
            let table = PyDict::new(py);
            table.set_item("item", lists.owners.into_pyarray(py))?;
            table.set_item("rank", lists.ranks.into_pyarray(py))?;
            table.set_item("similar", lists.items.into_pyarray(py))?;
            table.set_item("score", lists.scores.into_pyarray(py))?;
            Ok(table)
        }
    }
}

impl RatingModel {
    fn answer(
        &self,
        pairs: ratings::Pairs,
        setting: Setting,
        history: Option<&Ratings>,
        wanted: &[String],
        control: &absentia::Control,
    ) -> Result<Vec<Vec<f64>>, absentia::Error> {
        let [distribution, score] = ["probabilities", "score"].map(|part| wanted.iter().any(|name| name == part));
        let answer = if score { ratings::predict } else { ratings::estimate };
        let mut found = answer(&self.0.recommender(history)?, pairs, setting, distribution, control)?;
        let each = found.predictions.iter();
        // Bit 0 stands for the user and bit 1 for the item.
        let bits = |known: &Known| {
            f64::from(
                u8::from(matches!(known, Known::Both | Known::User))
                    + 2 * u8::from(matches!(known, Known::Both | Known::Item)),
            )
        };
        let array = |name: &String| match name.as_str() {
            "mean" => each.clone().map(|one| one.estimate.map_or(f64::NAN, |estimate| estimate.mean)).collect(),
            "median" => each.clone().map(|one| one.estimate.map_or(f64::NAN, |estimate| estimate.median)).collect(),
            "score" => each.clone().map(|one| one.score).collect(),
            "known" => found.known.iter().map(bits).collect(),
            _ => std::mem::take(&mut found.probabilities),
        };
        Ok(wanted.iter().map(array).collect())
    }

    /// When everyone is asked for, the positions run through the log's users and then through the history's.
    fn lists(
        &self,
        options: RecommendOptions,
        history: Option<&Ratings>,
        control: &absentia::Control,
    ) -> Result<Lists, absentia::Error> {
        let (recommender, known) = (self.0.recommender(history)?, self.0.rating_model().log().users().len());
        let everyone = options.users.is_none() && !matches!(options.candidates, Candidates::Pairs(_));
        let (mut all, mut position) = (Lists::default(), 0);
        let (found, items) = (Recommendations::new(&recommender, options)?, self.0.rating_model().log().items());
        found.for_each_batch(control, |users, lists| {
            let place = |reason: Option<&str>| reason.and_then(|item| items.index(item)).map_or(-1, i64::from);
            all.reasons.extend(found.reasons(users, lists).into_iter().flatten().map(place));
            for (user, list) in users.iter().zip(lists) {
                let newcomer =
                    history.filter(|_| everyone && position >= known).and_then(|history| history.users().index(user));
                all.push(newcomer.map_or(position, |index| known + index as usize), &list.items);
                all.personal.resize(all.owners.len(), list.personal);
                position += 1;
            }
            Ok(())
        })?;
        Ok(all)
    }
}
