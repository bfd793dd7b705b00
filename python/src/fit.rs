//! Fits of rows that this process holds. The argument types mirror those of `_settings.py`.

use std::borrow::Cow;

use gradfit::{Covariance, CrossValidation, FitOptions, Response, WarningKind};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::errors::{exception, reword};
use crate::model::Model;
use crate::runner::run;

#[derive(FromPyObject)]
pub struct Options {
    family: String,
    l1: f64,
    l2: f64,
    intercept: bool,
    standardize: bool,
    solver: String,
    learning_rate: Option<f64>,
    batch_size: Option<usize>,
    seed: u64,
    max_iter: Option<usize>,
    tol: f64,
    verify: bool,
    std_errors: Option<String>,
    metrics: bool,
    pub threads: Option<usize>,
}

/// Calls a builder's method if there is a value for it.
fn maybe<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

impl Options {
    pub fn build(&self) -> gradfit::Result<FitOptions> {
        let options = FitOptions::new(self.family.parse()?)
            .l1(self.l1)
            .l2(self.l2)
            .intercept(self.intercept)
            .standardize(self.standardize)
            .solver(self.solver.parse()?)
            .seed(self.seed)
            .tol(self.tol)
            .verify(self.verify)
            .metrics(self.metrics);
        let covariance = self.std_errors.as_deref().map(|kind| match kind {
            "robust" => Covariance::Robust,
            _ => Covariance::Classical,
        });
        let options = maybe(options, self.learning_rate, FitOptions::learning_rate);
        let options = maybe(options, self.batch_size, FitOptions::batch_size);
        let options = maybe(options, self.max_iter, FitOptions::max_iter);
        Ok(maybe(options, covariance, FitOptions::std_errors))
    }
}

#[derive(FromPyObject)]
pub struct Target<'py> {
    name: String,
    values: PyReadonlyArray1<'py, f64>,
    labels: Option<Vec<String>>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    offsets: Option<PyReadonlyArray1<'py, f64>>,
}

impl<'py> Target<'py> {
    /// The response, with each column borrowed or copied by `keep`.
    pub fn response<'t, 'r>(
        &'t self,
        keep: impl Fn(&'t [f64]) -> Cow<'r, [f64]>,
    ) -> PyResult<Response<'r>> {
        let column = |array: &'t PyReadonlyArray1<'py, f64>| array.as_slice().map(&keep);
        let weights = self.weights.as_ref().map(column).transpose()?;
        let offsets = self.offsets.as_ref().map(column).transpose()?;
        let response = Response::new(column(&self.values)?).named(&self.name);
        let response = maybe(response, self.labels.clone(), Response::with_classes);
        let response = maybe(response, weights, Response::with_weights);
        Ok(maybe(response, offsets, Response::with_offsets))
    }
}

#[derive(FromPyObject)]
pub struct Path<'py> {
    folds: Option<usize>,
    fold_of_each_row: Option<PyReadonlyArray1<'py, u32>>,
    groups: Option<PyReadonlyArray1<'py, u64>>,
    l1_ratio: f64,
    length: Option<usize>,
    penalties: Option<Vec<f64>>,
    metric: Option<String>,
}

impl Path<'_> {
    fn build(self, options: &Options) -> gradfit::Result<CrossValidation> {
        let given = self.fold_of_each_row.map(|folds| folds.as_array().to_vec());
        let groups = self.groups.map(|groups| groups.as_array().to_vec());
        let metric = self.metric.map(|name| name.parse()).transpose()?;
        let cv = CrossValidation::new(options.build()?).l1_ratio(self.l1_ratio);
        let cv = maybe(cv, self.folds, CrossValidation::folds);
        let cv = maybe(cv, given, CrossValidation::fold_of_each_row);
        let cv = maybe(cv, groups, CrossValidation::groups);
        let cv = maybe(cv, self.length, CrossValidation::path_length);
        let cv = maybe(cv, self.penalties, CrossValidation::penalties);
        Ok(maybe(cv, metric, CrossValidation::metric))
    }
}

/// A model, with its report as JSON and as text.
#[pyclass(frozen, get_all, module = "gradfit._native")]
pub struct Fit {
    model: Py<Model>,
    report: String,
    summary: String,
}

impl Fit {
    fn new(py: Python<'_>, model: gradfit::Model, report: String, text: String) -> PyResult<Self> {
        Ok(Self {
            model: Py::new(py, Model(model))?,
            report,
            summary: text,
        })
    }

    pub fn of(py: Python<'_>, fit: gradfit::Fit) -> PyResult<Self> {
        let (report, summary) = (fit.to_json(), fit.summary());
        Self::new(py, fit.model, report, summary)
    }
}

#[pyfunction]
pub fn fit(py: Python<'_>, options: Options, data: &Dataset, target: Target<'_>) -> PyResult<Fit> {
    let response = target.response(Cow::Borrowed)?;
    let fit = run(py, options.threads, |caller| {
        (options.build()?).fit_observed(&data.data, response, caller.observer())
    })?;
    Fit::of(py, fit)
}

#[pyfunction]
pub fn cross_validate(
    py: Python<'_>,
    options: Options,
    path: Path<'_>,
    data: &Dataset,
    target: Target<'_>,
) -> PyResult<Fit> {
    let response = target.response(Cow::Borrowed)?;
    let search = path.build(&options).map_err(exception)?;
    let mut chosen = run(py, options.threads, |caller| {
        search.fit_observed(&data.data, response, caller.observer())
    })?;
    let warnings = chosen.fit.report.warnings.iter_mut();
    for warning in warnings.filter(|warning| warning.kind == WarningKind::PathEdge) {
        warning.message = reword(&warning.message);
    }
    let (report, summary) = (chosen.to_json(), chosen.summary());
    Fit::new(py, chosen.fit.model, report, summary)
}
