//! Fits of rows that this process holds. The argument types mirror those of `_settings.py`.

use std::borrow::Cow;

use gradfit::internal::data::{cluster_id, split};
use gradfit::internal::output::{Tables, cv_document, fit_document, render_json};
use gradfit::ndarray::Array3;
use gradfit::{CrossValidation, CvFit, Estimate, FitOptions, Response, Targets};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use crate::dataset::Dataset;
use crate::errors::exception;
use crate::model::Model;
use crate::results::Choice;
use crate::runner::run;

#[derive(FromPyObject)]
pub struct Options {
    family: String,
    link: Option<String>,
    power: Option<f64>,
    theta: Option<f64>,
    firth: bool,
    l1: f64,
    l2: f64,
    penalty_factors: PerColumn,
    lower_bounds: PerColumn,
    upper_bounds: PerColumn,
    least_norm: bool,
    intercept: bool,
    standardize: bool,
    reference_class: Option<String>,
    solver: String,
    learning_rate: Option<f64>,
    batch_size: Option<usize>,
    seed: u64,
    max_iter: Option<usize>,
    tol: f64,
    verify: bool,
    std_errors: Option<String>,
    bootstrap: Option<usize>,
    term_tests: bool,
    marginal_effects: bool,
    wald: Vec<String>,
    metrics: bool,
    whole_rows: bool,
    pub threads: Option<usize>,
}

#[derive(FromPyObject)]
struct PerColumn {
    all: Option<f64>,
    listed: Option<Vec<f64>>,
    named: Vec<(String, f64)>,
}

impl PerColumn {
    fn build(&self) -> gradfit::PerColumn {
        let listed = self.listed.clone().map(Into::into);
        let values: gradfit::PerColumn = listed.or(self.all.map(Into::into)).unwrap_or_default();
        (self.named.iter()).fold(values, |values, (name, value)| values.with(name, *value))
    }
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
            .firth(self.firth)
            .l1(self.l1)
            .l2(self.l2)
            .penalty_factors(self.penalty_factors.build())
            .lower_bounds(self.lower_bounds.build())
            .upper_bounds(self.upper_bounds.build())
            .least_norm(self.least_norm)
            .intercept(self.intercept)
            .standardize(self.standardize)
            .solver(self.solver.parse()?)
            .seed(self.seed)
            .tol(self.tol)
            .verify(self.verify)
            .whole_rows(self.whole_rows)
            .metrics(self.metrics);
        let covariance = self.std_errors.as_deref().map(str::parse).transpose()?;
        let options = maybe(
            options,
            self.reference_class.clone(),
            FitOptions::reference_class,
        );
        let options = maybe(options, self.learning_rate, FitOptions::learning_rate);
        let options = maybe(options, self.batch_size, FitOptions::batch_size);
        let options = maybe(options, self.max_iter, FitOptions::max_iter);
        let options = maybe(options, covariance, FitOptions::std_errors);
        let link = self.link.as_deref().map(str::parse).transpose()?;
        let options = maybe(options, link, FitOptions::link);
        let options = maybe(options, self.power, FitOptions::power);
        let options = maybe(options, self.theta, FitOptions::theta);
        let options = maybe(options, self.bootstrap, FitOptions::bootstrap)
            .term_tests(self.term_tests)
            .marginal_effects(self.marginal_effects);
        Ok(self.wald.iter().fold(options, FitOptions::wald))
    }
}

#[derive(FromPyObject)]
pub struct Target<'py> {
    name: String,
    values: PyReadonlyArray1<'py, f64>,
    /// In place of `values`: the columns of several targets, with their names.
    pub several: Option<Bound<'py, Dataset>>,
    labels: Option<Vec<String>>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    offsets: Option<PyReadonlyArray1<'py, f64>>,
    repeats: Option<PyReadonlyArray1<'py, f64>>,
    /// For a view, whose own rows the report is to count.
    rows_used_and_dropped: Option<(usize, usize)>,
    weight_kind: String,
    clusters: Vec<(String, PyReadonlyArray1<'py, u64>)>,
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
        let repeats = self.repeats.as_ref().map(column).transpose()?;
        let response = maybe(response, repeats, Response::with_repeats);
        let response = maybe(response, offsets, Response::with_offsets);
        let response = response.with_weight_kind(self.weight_kind.parse().map_err(exception)?);
        Ok(self.clusters().fold(response, |response, (name, ids)| {
            response.with_clusters(name, ids)
        }))
    }

    fn clusters(&self) -> impl Iterator<Item = (&str, Vec<u64>)> {
        (self.clusters.iter()).map(|(name, ids)| (name.as_str(), ids.as_array().to_vec()))
    }

    /// Likewise, where there are several. They borrow from `self.several`.
    pub fn targets<'t, 'r>(
        &'t self,
        keep: impl Fn(&'t [f64]) -> Cow<'r, [f64]>,
    ) -> PyResult<Option<Targets<'r>>> {
        let Some(data) = self.several.as_ref().map(|several| &several.get().data) else {
            return Ok(None);
        };
        let column = |array: &'t PyReadonlyArray1<'py, f64>| array.as_slice().map(&keep);
        let targets = Targets::new(data.features().clone()).named(data.names());
        let targets = targets.with_weight_kind(self.weight_kind.parse().map_err(exception)?);
        let targets = self.clusters().fold(targets, |targets, (name, ids)| {
            targets.with_clusters(name, ids)
        });
        let targets = maybe(
            targets,
            self.weights.as_ref().map(column).transpose()?,
            Targets::with_weights,
        );
        Ok(Some(maybe(
            targets,
            self.offsets.as_ref().map(column).transpose()?,
            Targets::with_offsets,
        )))
    }

    fn recount(&self, report: &mut gradfit::Report) {
        if let Some(counts) = self.rows_used_and_dropped {
            (report.rows_used, report.rows_dropped) = counts;
        }
    }
}

#[derive(FromPyObject)]
pub struct Path<'py> {
    folds: Option<usize>,
    fold_of_each_row: Option<PyReadonlyArray1<'py, u32>>,
    /// For each split, the rows to fit and the rows to score.
    splits: Option<Vec<[PyReadonlyArray1<'py, usize>; 2]>>,
    groups: Option<PyReadonlyArray1<'py, u64>>,
    l1_ratio: f64,
    leave_one_out: bool,
    length: Option<usize>,
    penalties: Option<Vec<f64>>,
    metric: Option<String>,
}

pub fn split_rows([fitted, scored]: [PyReadonlyArray1<'_, usize>; 2]) -> (Vec<usize>, Vec<usize>) {
    (fitted.as_array().to_vec(), scored.as_array().to_vec())
}

impl Path<'_> {
    pub fn build(self, options: &Options) -> gradfit::Result<CrossValidation> {
        let given = self.fold_of_each_row.map(|folds| folds.as_array().to_vec());
        let groups = self.groups.map(|groups| groups.as_array().to_vec());
        let metric = self.metric.map(|name| name.parse()).transpose()?;
        let cv = CrossValidation::new(options.build()?).l1_ratio(self.l1_ratio);
        let cv = maybe(cv, self.folds, CrossValidation::folds);
        let cv = maybe(cv, given, CrossValidation::fold_of_each_row);
        let cv = maybe(cv, self.splits, |cv, splits| {
            cv.splits(splits.into_iter().map(split_rows))
        });
        let cv = maybe(cv, groups, CrossValidation::groups);
        let cv = if self.leave_one_out {
            cv.leave_one_out()
        } else {
            cv
        };
        let cv = maybe(cv, self.length, CrossValidation::path_length);
        let cv = maybe(cv, self.penalties, CrossValidation::penalties);
        Ok(maybe(cv, metric, CrossValidation::metric))
    }
}

/// A model, with its report as text, and as JSON whose tables are arrays beside it.
#[pyclass(frozen, get_all, module = "gradfit._native")]
pub struct Fit {
    model: Py<Model>,
    report: String,
    /// Outputs x (1 + columns).
    standardized: Py<PyArray2<f64>>,
    /// The same x the standard error, the statistic, the p-value and the interval's ends.
    estimates: Option<Py<PyArray3<f64>>>,
    /// That of the covariance.
    root: Option<Py<PyArray2<f64>>>,
    /// Replicates x parameters.
    replicates: Option<Py<PyArray2<f64>>>,
    summary: Py<Summary>,
}

impl Fit {
    pub fn new(py: Python<'_>, outcome: Outcome) -> PyResult<Self> {
        let (fit, document) = match &outcome {
            Outcome::Fit(fit) => (fit, fit_document(fit, Tables::Null)),
            Outcome::CrossValidation(chosen) => (&chosen.fit, cv_document(chosen, Tables::Null)),
        };
        let estimates = fit.report.inference.as_ref().map(|inference| {
            let (outputs, width) = inference.estimates.dim();
            let parts = |e: Estimate| {
                [
                    e.std_error,
                    e.statistic,
                    e.p_value,
                    e.interval[0],
                    e.interval[1],
                ]
            };
            let entry = |(output, j, part): (usize, usize, usize)| {
                inference.estimates[[output, j]].map_or(f64::NAN, |known| parts(known)[part])
            };
            Array3::from_shape_fn((outputs, width, 5), entry)
                .into_pyarray(py)
                .unbind()
        });
        let inference = fit.report.inference.as_ref();
        let root = inference
            .map(|known| &known.root)
            .filter(|root| root.nrows() > 0);
        Ok(Self {
            root: root.map(|root| root.to_pyarray(py).unbind()),
            replicates: inference
                .and_then(|known| known.bootstrap.as_ref())
                .map(|bootstrap| {
                    let values = bootstrap.values.mapv(|value| value.unwrap_or(f64::NAN));
                    values.into_pyarray(py).unbind()
                }),
            model: Py::new(py, Model(fit.model.clone()))?,
            report: render_json(document),
            standardized: fit.report.standardized.to_pyarray(py).unbind(),
            estimates,
            summary: Py::new(py, Summary(outcome))?,
        })
    }
}

pub enum Outcome {
    Fit(gradfit::Fit),
    CrossValidation(CvFit),
}

/// A report's text, which is laid out only when asked for: that can take longer than a refit.
#[pyclass(frozen, module = "gradfit._native")]
pub struct Summary(Outcome);

impl Summary {
    fn fit(&self) -> &gradfit::Fit {
        match &self.0 {
            Outcome::Fit(fit) => fit,
            Outcome::CrossValidation(chosen) => &chosen.fit,
        }
    }
}

#[pymethods]
impl Summary {
    fn __str__(&self) -> String {
        match &self.0 {
            Outcome::Fit(fit) => fit.summary(),
            Outcome::CrossValidation(chosen) => chosen.summary(),
        }
    }

    fn showing(&self, choice: Choice) -> PyResult<String> {
        (self.fit().summary_of(&(&choice).into())).map_err(exception)
    }

    fn html(&self) -> String {
        self.fit().to_html()
    }

    /// A pickle holds plain text, which any release can read.
    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<PyString>(), (self.__str__(),))
    }
}

#[pyfunction]
pub fn fit(py: Python<'_>, options: Options, data: &Dataset, target: Target<'_>) -> PyResult<Fit> {
    let (response, targets) = (
        target.response(Cow::Borrowed)?,
        target.targets(Cow::Borrowed)?,
    );
    let mut fit = run(py, options.threads, |caller| match targets {
        Some(targets) => {
            (options.build()?).fit_targets_observed(&data.data, targets, caller.observer())
        }
        None => (options.build()?).fit_observed(&data.data, response, caller.observer()),
    })?;
    target.recount(&mut fit.report);
    Fit::new(py, Outcome::Fit(fit))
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
    target.recount(&mut chosen.fit.report);
    Fit::new(py, Outcome::CrossValidation(chosen))
}

#[pyfunction]
pub fn cluster_ids(labels: Vec<String>) -> Vec<u64> {
    labels.iter().map(|label| cluster_id(label)).collect()
}

/// The folds that `cross_validate` would deal these rows into, or `None` if it would refuse to, or
/// would divide rows among folds.
#[pyfunction]
pub fn deal_folds<'py>(
    py: Python<'py>,
    options: Options,
    path: Path<'_>,
    target: Target<'_>,
) -> PyResult<Option<Bound<'py, PyArray1<u32>>>> {
    let response = target.response(Cow::Borrowed)?;
    let Some(count) = path.folds.filter(|&count| count >= 2) else {
        return Ok(None);
    };
    let groups = path.groups.as_ref().map(|g| g.as_slice()).transpose()?;
    let folds = run(py, options.threads, |_| {
        Ok(match groups {
            _ if !options.whole_rows && split::Copies::of(&response).is_some() => None,
            Some(groups) => split::grouped_folds(&response, groups, count, options.seed).ok(),
            None => Some(split::folds(&response, count, options.seed)),
        })
    })?;
    Ok(folds.map(|folds| folds.into_pyarray(py)))
}
