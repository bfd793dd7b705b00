//! Fits and predictions of a data frame's columns. The argument types mirror those of `_glm.py`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use gradfit::internal::design::{self, Missing, NewRows, Offset};
use gradfit::{Device, Family};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::dataset::DeviceChoice;
use crate::errors::{exception, messages};
use crate::fit::{Fit, Options, Outcome};
use crate::model::Model;
use crate::runner::run;
use crate::table::Frame;

#[derive(FromPyObject)]
pub struct Roles {
    formula: String,
    family: Option<String>,
    intercept: bool,
    weights: Option<String>,
    weight_kind: String,
    cluster: Vec<String>,
    offset: Option<String>,
    exposure: Option<String>,
    ignore: Vec<String>,
    categorical: Vec<String>,
    reference: Vec<String>,
    positive: Option<String>,
    ignore_case: bool,
    missing: String,
    pub na: Vec<String>,
}

impl Roles {
    pub fn build(&self) -> gradfit::Result<(design::Roles, Option<Family>)> {
        let offsets = [(self.exposure.clone(), true), (self.offset.clone(), false)];
        let offsets = offsets
            .into_iter()
            .map(|(column, log)| Offset { column, log });
        let roles = design::Roles {
            formula: Some(self.formula.clone()),
            no_intercept: !self.intercept,
            weights: self.weights.clone(),
            weight_kind: self.weight_kind.parse()?,
            clusters: self.cluster.clone(),
            offsets: offsets.filter(|offset| offset.column.is_some()).collect(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            references: self.reference.clone(),
            positive: self.positive.clone(),
            ignore_case: self.ignore_case,
            missing: match &*self.missing {
                "impute" => Missing::Impute,
                "error" => Missing::Error,
                _ => Missing::Drop,
            },
            ..design::Roles::default()
        };
        Ok((roles, self.family.as_deref().map(str::parse).transpose()?))
    }
}

/// The rows of a frame, ready to fit.
#[pyclass(frozen, module = "gradfit._native")]
pub struct Training(Mutex<design::Training>);

impl Training {
    pub fn rows(&self) -> MutexGuard<'_, design::Training> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Training {
    #[new]
    fn new(
        py: Python<'_>,
        frame: Frame,
        roles: Roles,
        device: DeviceChoice,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let (built, family) = roles.build().map_err(exception)?;
        let load = |_: &_| design::Training::load(frame.source(&roles.na), &built, family);
        let mut training = run(py, threads, load)?;
        training.data = training.data.on(device.into());
        Ok(Self(Mutex::new(training)))
    }

    #[getter]
    fn family(&self) -> String {
        self.rows().family.to_string()
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        let training = self.rows();
        (
            training.data.features().rows(),
            training.data.features().columns(),
        )
    }

    fn fit(&self, py: Python<'_>, options: Options) -> PyResult<Fit> {
        let fit = run(py, options.threads, |caller| {
            (options.build()?).fit_training(&mut self.rows(), caller.observer())
        })?;
        Fit::new(py, Outcome::Fit(fit))
    }
}

/// Rows x outputs, with the messages of any warnings.
#[pyfunction]
pub fn predict_frame<'py>(
    py: Python<'py>,
    model: &Model,
    frame: Frame,
    threads: Option<usize>,
) -> PyResult<(Bound<'py, PyArray2<f64>>, Vec<String>)> {
    let (means, warnings) = run(py, threads, |_| {
        let source = frame.source(&model.0.design().missing_markers);
        let rows = NewRows::for_prediction(&model.0, source, &design::Roles::default(), &[])?;
        Ok((
            rows.predict(Device::cpu())?,
            rows.warnings("no prediction for"),
        ))
    })?;
    Ok((means.into_pyarray(py), messages(warnings)))
}
