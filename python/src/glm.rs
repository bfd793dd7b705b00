//! Fits and predictions of a data frame's columns.

use std::sync::{Mutex, MutexGuard, PoisonError};

use gradfit::Device;
use gradfit::internal::design::{self, NewRows};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::dataset::DeviceChoice;
use crate::errors::{exception, messages};
use crate::fit::{Fit, Options, Outcome};
use crate::model::Model;
use crate::roles::Roles;
use crate::runner::run;
use crate::scored::Scored;
use crate::table::Frame;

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

    fn scored(&self, py: Python<'_>, model: &Model, threads: Option<usize>) -> PyResult<Scored> {
        run(py, threads, |_| Scored::of_training(model, &self.rows()))
    }
}

/// Rows x outputs, or rows x the two `limits`, with the messages of any warnings.
#[pyfunction]
pub fn predict_frame<'py>(
    py: Python<'py>,
    model: &Model,
    frame: Frame,
    limits: bool,
    threads: Option<usize>,
) -> PyResult<(Bound<'py, PyArray2<f64>>, Vec<String>)> {
    let (means, warnings) = run(py, threads, |_| {
        let source = frame.source(&model.0.design().missing_markers);
        let rows = NewRows::for_prediction(&model.0, source, &design::Roles::default(), &[])?;
        let values = match limits {
            true => rows.intervals()?,
            false => rows.predict(Device::cpu())?,
        };
        Ok((values, rows.warnings("no prediction for")))
    })?;
    Ok((means.into_pyarray(py), messages(warnings)))
}
