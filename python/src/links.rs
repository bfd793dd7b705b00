//! From linear predictors to what they stand for, under any link.

use gradfit::Family;
use gradfit::internal::family::Loss;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::errors::exception;

fn each<'py>(
    link: &str,
    eta: PyReadonlyArray1<'py, f64>,
    convert: impl Fn(&Loss, f64) -> f64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    // Only the link counts.
    let loss = Loss::new(Family::Linear, Some(link.parse().map_err(exception)?), None);
    let converted = eta.as_array().mapv(|eta| convert(&loss, eta));
    Ok(converted.into_pyarray(eta.py()))
}

#[pyfunction]
pub fn means<'py>(
    link: &str,
    eta: PyReadonlyArray1<'py, f64>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    each(link, eta, |loss, eta| loss.inverse_link(eta)[0])
}

#[pyfunction]
pub fn log_odds<'py>(
    link: &str,
    eta: PyReadonlyArray1<'py, f64>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    each(link, eta, Loss::log_odds)
}
