//! Columns of ids, numbered in order of first appearance as the file readers number them.

use std::hash::Hash;

use absentia::Error;
use absentia::ratings::{Ids, Pairs};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyList;

use crate::job::raise;

#[pyclass(frozen, module = "absentia._native")]
#[derive(Default)]
pub struct Column {
    pub ids: Ids,
    pub codes: Vec<u32>,
    /// Where each id first appears.
    firsts: Vec<usize>,
}

#[derive(FromPyObject)]
enum Integers<'py> {
    Signed(PyReadonlyArray1<'py, i64>),
    Unsigned(PyReadonlyArray1<'py, u64>),
}

impl Column {
    /// Numbers `keys`, calling `intern` once for each distinct one.
    fn number<K: Copy + Eq + Hash + TryInto<usize>>(
        keys: &[K],
        intern: impl Fn(&mut Ids, K) -> Result<u32, Error>,
    ) -> Result<Self, Error> {
        let mut column = Self { codes: vec![0; keys.len()], ..Self::default() };
        // One more than each key's code, or 0 before it is seen. Small keys, which are the rule, need no hashing.
        let (mut small, mut large) = (vec![0u32; keys.len().min(1 << 22)], foldhash::HashMap::default());
        for (at, (code, &key)) in column.codes.iter_mut().zip(keys).enumerate() {
            let slot = key.try_into().ok().and_then(|index| small.get_mut(index));
            let slot = slot.unwrap_or_else(|| large.entry(key).or_insert(0));
            if *slot == 0 {
                *slot = intern(&mut column.ids, key)? + 1;
                column.firsts.resize(column.ids.len(), at);
            }
            *code = *slot - 1;
        }
        Ok(column)
    }

    fn of_numbers<K: Copy + Eq + Hash + TryInto<usize> + Sync + itoa::Integer>(
        py: Python<'_>,
        keys: &[K],
    ) -> PyResult<Self> {
        let intern = |ids: &mut Ids, key| Ok(ids.intern(itoa::Buffer::new().format(key))?);
        py.detach(|| Self::number(keys, intern)).map_err(raise)
    }

    pub fn pairs<'a>(users: &'a Self, items: &'a Self) -> Pairs<'a> {
        Pairs { user_ids: &users.ids, item_ids: &items.ids, users: &users.codes, items: &items.codes }
    }
}

#[pymethods]
impl Column {
    #[staticmethod]
    fn of_integers(py: Python<'_>, ids: Integers<'_>) -> PyResult<Self> {
        match ids {
            Integers::Signed(ids) => Self::of_numbers(py, ids.as_slice()?),
            Integers::Unsigned(ids) => Self::of_numbers(py, ids.as_slice()?),
        }
    }

    /// The column whose entries are `names[code]`.
    #[staticmethod]
    fn of_codes(py: Python<'_>, codes: PyReadonlyArray1<'_, i64>, names: Vec<PyBackedStr>) -> PyResult<Self> {
        let (codes, name) = (codes.as_slice()?, |code: i64| names.get(usize::try_from(code).ok()?));
        let intern =
            |ids: &mut Ids, code| Ok(ids.intern(name(code).ok_or_else(|| Error::Data("an id is missing".into()))?)?);
        py.detach(|| Self::number(codes, intern)).map_err(raise)
    }

    /// The column of these objects. `name` gives the text of any that is not a string.
    #[staticmethod]
    fn of_objects(objects: &Bound<'_, PyList>, name: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut column = Self::default();
        for (at, object) in objects.iter().enumerate() {
            let text = object.extract::<PyBackedStr>().or_else(|_| name.call1((object,))?.extract())?;
            column.codes.push(column.ids.intern(&text).map_err(raise)?);
            column.firsts.resize(column.ids.len(), at);
        }
        Ok(column)
    }

    fn firsts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        self.firsts.clone().into_pyarray(py)
    }

    fn __len__(&self) -> usize {
        self.codes.len()
    }
}

/// The ids as an array of integers if that loses nothing, unless `as_text`; otherwise as a list of strings.
pub fn to_python<'py>(py: Python<'py>, ids: &Ids, as_text: bool) -> PyResult<Bound<'py, PyAny>> {
    let exact =
        |id: &str| id.parse::<i64>().ok().filter(|&number| !as_text && itoa::Buffer::new().format(number) == id);
    match ids.iter().map(exact).collect::<Option<Vec<_>>>() {
        Some(numbers) => Ok(numbers.into_pyarray(py).into_any()),
        None => Ok(PyList::new(py, ids.iter())?.into_any()),
    }
}
