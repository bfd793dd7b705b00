//! Fits that return only their numbers, for `gradfit.linear_model`. A report would cost a small fit
//! more than its solver does.

use std::borrow::Cow;

use gradfit::{Error, Targets, Warning, WarningKind};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyArray4, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::errors::exception;
use crate::fit::{Options, Path, Target};
use crate::runner::run;

#[pyclass(frozen, get_all, module = "gradfit._native")]
pub struct Solution {
    /// Outputs x (1 + columns).
    parameters: Py<PyArray2<f64>>,
    iterations: usize,
    stop: String,
    error: Option<f64>,
    duality_gap: Option<f64>,
    device_warnings: Vec<String>,
}

fn about_devices(warnings: Vec<Warning>) -> Vec<String> {
    use WarningKind::{DeviceMismatch, FinishedOnCpu, SoftwareAdapter};
    let is_wanted = |warning: &Warning| {
        [DeviceMismatch, FinishedOnCpu, SoftwareAdapter].contains(&warning.kind)
    };
    let wanted = warnings.into_iter().filter(is_wanted);
    wanted.map(|warning| warning.message).collect()
}

#[pyfunction]
pub fn solve(
    py: Python<'_>,
    options: Options,
    data: &Dataset,
    target: Target<'_>,
    start: Option<PyReadonlyArray2<'_, f64>>,
) -> PyResult<Solution> {
    let response = target.response(Cow::Borrowed)?;
    let targets = target.targets(Cow::Borrowed)?;
    let mut settings = options.build().map_err(exception)?;
    if let Some(start) = start {
        settings = settings.start(start.as_array().to_owned());
    }
    let fit = run(py, options.threads, |caller| match targets {
        Some(targets) => settings.fit_targets_observed(&data.data, targets, caller.observer()),
        None => settings.fit_observed(&data.data, response, caller.observer()),
    })?;
    let (report, verified) = (&fit.report, fit.report.verification);
    Ok(Solution {
        parameters: fit.model.parameters().to_pyarray(py).unbind(),
        iterations: report.iterations,
        stop: report.stop_reason.to_string(),
        error: verified.and_then(|verified| verified.estimated_error),
        duality_gap: verified.and_then(|verified| verified.duality_gap),
        device_warnings: about_devices(fit.report.warnings),
    })
}

/// Each array begins with folds x penalties.
#[pyclass(frozen, get_all, module = "gradfit._native")]
pub struct FoldFits {
    parameters: Py<PyArray4<f64>>,
    iterations: Py<PyArray2<usize>>,
    converged: Py<PyArray2<bool>>,
    device_warnings: Vec<String>,
}

/// `factors` multiply each fold's penalties.
#[pyfunction]
pub fn solve_folds(
    py: Python<'_>,
    options: Options,
    path: Path<'_>,
    data: &Dataset,
    target: Target<'_>,
    factors: Option<Vec<f64>>,
) -> PyResult<FoldFits> {
    let rows = (data.data.clone(), target.response(Cow::Borrowed)?);
    let search = path.build(&options).map_err(exception)?;
    let fits = run(py, options.threads, |caller| {
        search.fit_folds(rows, factors.as_deref(), &mut caller.observer())
    })?;
    Ok(FoldFits {
        parameters: fits.parameters.into_pyarray(py).unbind(),
        iterations: fits.iterations.into_pyarray(py).unbind(),
        converged: fits.converged.into_pyarray(py).unbind(),
        device_warnings: about_devices(fits.warnings),
    })
}

fn columns_of<'t>(target: &'t Target<'_>) -> PyResult<Targets<'t>> {
    let missing = || exception(Error::Data("the targets must be columns".into()));
    target.targets(Cow::Borrowed)?.ok_or_else(missing)
}

type Decomposed<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<f64>>, usize);

/// A ridge fit without the singular values under `cutoff` times the largest. It returns the
/// parameters, all the singular values, and how many were kept.
#[pyfunction]
pub fn solve_by_svd<'py>(
    py: Python<'py>,
    options: Options,
    data: &Dataset,
    target: Target<'_>,
    ridge: f64,
    cutoff: f64,
) -> PyResult<Decomposed<'py>> {
    let rows = (&data.data, &columns_of(&target)?);
    let (parameters, values, rank) = run(py, options.threads, |caller| {
        let observer = &mut caller.observer();
        options
            .build()?
            .decomposed(rows, cutoff, observer, |svd, _| {
                Ok((svd.fit(ridge), svd.values.clone(), svd.rank))
            })
    })?;
    Ok((parameters.into_pyarray(py), values.into_pyarray(py), rank))
}

type LeftOut<'py> = (Bound<'py, PyArray2<f64>>, Option<Bound<'py, PyArray3<f64>>>);

/// The weighted sums of squared errors, ridges x targets; and the errors, ridges x rows x targets.
#[pyfunction]
pub fn leave_one_out<'py>(
    py: Python<'py>,
    options: Options,
    data: &Dataset,
    target: Target<'_>,
    ridges: Vec<f64>,
    keeps_residuals: bool,
) -> PyResult<LeftOut<'py>> {
    let rows = (&data.data, &columns_of(&target)?);
    let errors = run(py, options.threads, |caller| {
        let observer = &mut caller.observer();
        options
            .build()?
            .decomposed(rows, 0.0, observer, |svd, observer| {
                svd.leave_one_out(&ridges, keeps_residuals, observer)
            })
    })?;
    let residuals = errors.residuals.map(|all| all.into_pyarray(py));
    Ok((errors.squares.into_pyarray(py), residuals))
}
