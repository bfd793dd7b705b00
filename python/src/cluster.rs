//! Both ends of a fit on a cluster. Python carries the bytes between them.

use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

use gradfit::internal::cluster;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::errors::exception;
use crate::fit::{Fit, Options, Outcome, Path, Target, split_rows};
use crate::runner::run;

#[pyclass(frozen, module = "gradfit._native")]
pub struct Partition {
    rows: Mutex<(cluster::Partition, cluster::Memory)>,
    /// Keep alive the arrays that `rows` borrows.
    _data: Option<Py<Dataset>>,
    _targets: Option<Py<Dataset>>,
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

impl Partition {
    /// Of rows that borrow nothing.
    pub fn owning(rows: cluster::Partition) -> Self {
        Self {
            rows: Mutex::new((rows, Default::default())),
            _data: None,
            _targets: None,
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
        number: usize,
    ) -> PyResult<Self> {
        let (own, features) = (
            |column: &[f64]| Cow::Owned(column.to_vec()),
            data.get().data.clone(),
        );
        let family = family.parse().map_err(exception)?;
        let rows = match target.targets(own)? {
            Some(targets) => cluster::Partition::of_targets(features, targets),
            None => cluster::Partition::new(features, target.response(own)?, family),
        };
        let rows = rows
            .map_err(exception)?
            .numbered(number)
            .with_splits(splits.map(Into::into));
        Ok(Self {
            rows: Mutex::new((rows, Default::default())),
            _data: Some(data),
            _targets: target.several.map(Bound::unbind),
        })
    }

    fn answer(&self, py: Python<'_>, call: &[u8], threads: Option<usize>) -> PyResult<Vec<u8>> {
        run(py, threads, |_| {
            let (rows, memory) = &mut *self.rows.lock().unwrap_or_else(PoisonError::into_inner);
            memory.relay(call, |call| rows.answer(call))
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
    let targets = labels
        .several
        .as_ref()
        .map(|several| several.get().data.names());
    let (labels, exchange) = (labels.response(Cow::Borrowed)?, &exchange);
    let search = path.map(|path| path.build(&options)).transpose();
    let search = search.map_err(exception)?;
    let outcome = run(py, options.threads, |caller| {
        let carry = caller.carry(exchange);
        let (exchange, observer) = (cluster::abridging(&carry), caller.observer());
        match (&search, &targets) {
            (None, Some(targets)) => cluster::fit_targets(
                &options.build()?,
                names,
                (&labels, targets),
                &exchange,
                observer,
            )
            .map(Outcome::Fit),
            (None, None) => cluster::fit(&options.build()?, names, &labels, &exchange, observer)
                .map(Outcome::Fit),
            (Some(search), _) => {
                cluster::cross_validate(search, names, &labels, &exchange, observer)
                    .map(Outcome::CrossValidation)
            }
        }
    })?;
    Fit::new(py, outcome)
}
