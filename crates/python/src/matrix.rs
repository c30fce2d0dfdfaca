//! Tables and matrix models. Python has samples in rows, and the crates have features in rows.

use absentia::matrix::{
    self, Application, ApplyOptions, Design, EvaluateOptions, FitOptions, LogMode, Matrix, Missing, Model, Role,
};
use absentia::{Control, Error, ModelFile};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::design::DesignSpec;
use crate::job::{choice, raise, run};
use crate::results::{self, with_model_file};

type Array<'py> = Bound<'py, PyArray2<f64>>;
type Labels = Option<Vec<String>>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    method: String,
    rank: Option<usize>,
    missing: String,
    log: String,
    max_iter: Option<usize>,
    tol: Option<f64>,
    /// The design, and the names by which it knows the table's samples.
    design: Option<(DesignSpec, Vec<String>)>,
    seed: u64,
    threads: usize,
}

pub const LOG_MODES: [(&str, LogMode); 3] =
    [("auto", LogMode::Auto), ("always", LogMode::Always), ("never", LogMode::Never)];

/// The most cells that one call may draw, which take 8 GB.
const MOST_DRAWN_CELLS: u64 = 1 << 30;
const MOST_DRAWS: u64 = 10_000;

fn whole_design((spec, names): (DesignSpec, Vec<String>)) -> PyResult<Design> {
    let (picked, design) = spec.matched(&names)?;
    match (0..names.len()).find(|&sample| picked.get(sample) != Some(&sample)) {
        Some(sample) => Err(PyValueError::new_err(format!("the design has no row for the sample {:?}", names[sample]))),
        None => Ok(design),
    }
}

impl Settings {
    fn options(self) -> PyResult<FitOptions> {
        let Self { rank, max_iter, tol, seed, .. } = self;
        let missing = choice("missing", &self.missing, [("auto", Missing::Auto), ("random", Missing::Random)])?;
        let log = choice("log", &self.log, LOG_MODES)?;
        Ok(FitOptions::default()
            .with_method(self.method.parse().map_err(raise)?)
            .with_rank(rank)
            .with_missing(missing)
            .with_design(self.design.map(whole_design).transpose()?)
            .with_log(log)
            .with_max_iter(max_iter)
            .with_tol(tol)
            .with_seed(seed))
    }
}

/// The cells without a copy, features in rows.
pub fn to_array(py: Python<'_>, matrix: Matrix) -> PyResult<Array<'_>> {
    let shape = [matrix.rows(), matrix.columns()];
    matrix.into_values().into_pyarray(py).reshape(shape)
}

#[pyclass(frozen, module = "absentia._native")]
pub struct Table(pub Matrix);

#[pymethods]
impl Table {
    /// From a contiguous array in either order, with samples in rows.
    #[new]
    fn new(
        py: Python<'_>,
        array: PyReadonlyArray2<'_, f64>,
        features: Labels,
        samples: Labels,
        threads: usize,
    ) -> PyResult<Self> {
        let (values, by_feature) = (array.as_slice()?.to_vec(), array.is_fortran_contiguous());
        let (rows, columns) = (array.shape()[0], array.shape()[1]);
        if let Some(at) = values.iter().position(|value| value.abs() > Matrix::MAX_VALUE) {
            let (row, column) = if by_feature { (at % rows, at / rows) } else { (at / columns, at % columns) };
            return Err(PyValueError::new_err(format!(
                "X[{row}, {column}] is {:?}: X may not hold infinity or a value beyond 1e100",
                values[at]
            )));
        }
        let matrix = if by_feature {
            Matrix::new(columns, rows, values).map_err(raise)?
        } else {
            run(py, threads, |_| Ok(Matrix::new(rows, columns, values)?.transposed()))?
        };
        matrix.with_labels(features, samples).map(Self).map_err(raise)
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        methods: Vec<String>,
        holdout: f64,
        settings: Settings,
    ) -> PyResult<Bound<'py, PyDict>> {
        let methods = methods.iter().map(|name| name.parse()).collect::<Result<_, _>>().map_err(raise)?;
        let threads = settings.threads;
        let options =
            EvaluateOptions::default().with_methods(methods).with_holdout(holdout).with_fit(settings.options()?);
        let evaluation = run(py, threads, |control| matrix::evaluate(&self.0, &options, control))?;
        results::columns(py, &evaluation.results())
    }
}

#[pyclass(frozen, module = "absentia._native")]
pub struct MatrixModel(Model);

impl MatrixModel {
    /// Runs `job` on `table`, which is the fitted table itself or else new samples.
    fn apply<T: Send>(
        &self,
        py: Python<'_>,
        table: &Table,
        threads: usize,
        job: impl FnOnce(&Application, &Control) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let apply = |role| self.0.apply(&table.0, &ApplyOptions::default().with_role(role).with_complete(true));
        run(py, threads, |control| job(&apply(Role::Fitted).or_else(|_| apply(Role::NewSamples))?, control))
    }
}

with_model_file! {
    impl MatrixModel for Model {
        #[staticmethod]
        fn fit(py: Python<'_>, table: &Table, settings: Settings) -> PyResult<Self> {
            let (threads, options) = (settings.threads, settings.options()?);
            run(py, threads, |control| Model::fit(&table.0, &options, control)).map(Self)
        }

        fn feature_count(&self) -> usize {
            self.0.shape().0
        }

        fn features(&self) -> Option<&[String]> {
            self.0.feature_labels()
        }

        fn iterations(&self) -> usize {
            self.0.imputer().trace().objective.len()
        }

        /// The noise variance of each feature, and of each sample.
        fn noise<'py>(&self, py: Python<'py>) -> Option<[Bound<'py, PyArray1<f64>>; 2]> {
            let noise = self.0.noise()?;
            Some([noise.rows.into_pyarray(py), noise.columns.into_pyarray(py)])
        }

        fn fill<'py>(&self, py: Python<'py>, table: &Table, threads: usize) -> PyResult<Array<'py>> {
            to_array(py, self.apply(py, table, threads, |table, control| table.fill(control))?)
        }

        fn errors<'py>(&self, py: Python<'py>, table: &Table, threads: usize) -> PyResult<Array<'py>> {
            to_array(py, self.apply(py, table, threads, |table, control| table.fill_with_errors(control))?.1)
        }

        fn draws<'py>(&self, py: Python<'py>, table: &Table, count: u64, seed: u64, threads: usize) -> PyResult<Vec<Array<'py>>> {
            let most = (MOST_DRAWN_CELLS / table.0.values().len() as u64).clamp(1, MOST_DRAWS);
            if count > most {
                return Err(PyValueError::new_err(format!("n must be at most {most} for a table of this size, not {count}")));
            }
            let draws = |table: &Application, control: &Control| (1..=count).map(|number| table.draw(seed, number, control)).collect();
            let draws: Vec<Matrix> = self.apply(py, table, threads, draws)?;
            draws.into_iter().map(|draw| to_array(py, draw)).collect()
        }

        /// What the command says of the model and of `table`, or else of the model alone.
        fn findings(&self, py: Python<'_>, table: Option<&Table>, threads: usize) -> PyResult<Vec<String>> {
            let Some(table) = table else { return Ok([self.0.table_summary(), self.0.summary()].concat()) };
            self.apply(py, table, threads, |table, _| Ok([table.inspect().summary(), self.0.summary(), table.summary()].concat()))
        }

        fn quality<'py>(&self, py: Python<'py>, table: &Table, threads: usize) -> PyResult<Bound<'py, PyDict>> {
            results::columns(py, &self.apply(py, table, threads, |table, _| Ok(table.inspect().quality.results(true)))?)
        }
    }
}
