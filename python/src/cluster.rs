//! Both ends of a fit on a cluster. Python carries the bytes between them.

use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

use gradfit::internal::cluster;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::dataset::Dataset;
use crate::errors::exception;
use crate::fit::{Fit, Options, Outcome, Path, Target, split_rows};
use crate::runner::run;

#[pyclass(frozen, module = "gradfit._native")]
pub struct Partition {
    rows: Mutex<cluster::Partition>,
    /// Keeps alive the array that `rows` borrows.
    _data: Py<Dataset>,
}

/// A block's part of the user's splits: each row's fold, or lists with their most repeats.
#[derive(FromPyObject)]
enum Splits<'py> {
    Folds(PyReadonlyArray1<'py, u32>),
    Listed(Vec<[PyReadonlyArray1<'py, usize>; 2]>, usize),
}

impl From<Splits<'_>> for cluster::GivenSplits {
    fn from(splits: Splits<'_>) -> Self {
        match splits {
            Splits::Folds(folds) => Self::FoldOfEachRow(folds.as_array().to_vec()),
            Splits::Listed(splits, most_repeats) => Self::Listed {
                splits: splits.into_iter().map(split_rows).collect(),
                most_repeats,
            },
        }
    }
}

#[pymethods]
impl Partition {
    #[new]
    fn new(
        family: &str,
        data: Py<Dataset>,
        target: Target<'_>,
        splits: Option<Splits<'_>>,
    ) -> PyResult<Self> {
        let response = target.response(|column| Cow::Owned(column.to_vec()))?;
        let family = family.parse().map_err(exception)?;
        let rows = cluster::Partition::new(data.get().data.clone(), response, family);
        Ok(Self {
            rows: Mutex::new(rows.map_err(exception)?.with_splits(splits.map(Into::into))),
            _data: data,
        })
    }

    fn answer(&self, py: Python<'_>, call: &[u8], threads: Option<usize>) -> PyResult<Vec<u8>> {
        run(py, threads, |_| {
            let mut rows = self.rows.lock().unwrap_or_else(PoisonError::into_inner);
            rows.answer(call)
        })
    }
}

/// `exchange` gives a call to every partition, and returns the list of their answers. With a
/// `path`, the penalty is chosen by cross-validation.
#[pyfunction]
pub fn fit_partitions(
    py: Python<'_>,
    options: Options,
    names: Vec<String>,
    labels: Target<'_>,
    exchange: Py<PyAny>,
    path: Option<Path<'_>>,
) -> PyResult<Fit> {
    let (labels, exchange) = (labels.response(Cow::Borrowed)?, &exchange);
    let search = path.map(|path| path.build(&options)).transpose();
    let search = search.map_err(exception)?;
    let outcome = run(py, options.threads, |caller| {
        let exchange = |call: Vec<u8>| {
            caller.ask(move |py| {
                let answers: Vec<PyBackedBytes> = exchange.bind(py).call1((call,))?.extract()?;
                Ok(answers.iter().map(|answer| answer.to_vec()).collect())
            })
        };
        let observer = caller.observer();
        match &search {
            None => cluster::fit(&options.build()?, names, &labels, &exchange, observer)
                .map(Outcome::Fit),
            Some(search) => cluster::cross_validate(search, names, &labels, &exchange, observer)
                .map(Outcome::CrossValidation),
        }
    })?;
    Fit::new(py, outcome)
}
