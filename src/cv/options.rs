//! The settings of a cross-validation, and what it returns.

use std::fmt;
use std::str::FromStr;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::family::Loss;
use crate::{Error, Fit, FitOptions, Metrics, Result};

const MAX_PENALTIES: usize = 10_000;

/// Chooses a penalty by k-fold cross-validation along a path, and refits the best.
///
/// A penalty `p` stands for `l1 = p * l1_ratio` and `l2 = p * (1 - l1_ratio)`. The folds are
/// always fitted by [`Solver::Auto`](crate::Solver::Auto); the options' solver makes the refit.
///
/// ```
/// use gradfit::{CrossValidation, Family, FitOptions};
/// use ndarray::Array2;
///
/// let x = Array2::from_shape_fn((60, 3), |(i, j)| ((i * (j + 2)) % 11) as f64);
/// let y = x.column(0).mapv(|first| 2.0 * first + 1.0);
/// let lasso = CrossValidation::new(FitOptions::new(Family::Linear)).l1_ratio(1.0);
/// let chosen = lasso.fit(&x, y.view())?;
///
/// assert_eq!(chosen.fit.model.coefficients()[[0, 2]], 0.0);
/// # Ok::<(), gradfit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct CrossValidation {
    pub(crate) options: FitOptions,
    pub(super) folds: Folds,
    pub(super) groups: Option<Vec<u64>>,
    pub(super) l1_ratio: f64,
    pub(super) penalties: Option<Vec<f64>>,
    pub(super) path_length: usize,
    pub(super) metric: Option<Metric>,
}

#[derive(Clone, Debug)]
pub(super) enum Folds {
    Count(usize),
    EachRow,
    Given(Vec<u32>),
    /// The rows to fit and the rows to score, for each split.
    Splits(Vec<(Vec<usize>, Vec<usize>)>),
}

impl Folds {
    /// The number of folds, if this many rows can fill them.
    pub fn count(&self, rows: usize) -> Result<usize> {
        let count = match self {
            Self::Count(count) => *count,
            Self::EachRow => rows,
            Self::Given(folds) => folds.iter().max().map_or(0, |&last| last as usize + 1),
            Self::Splits(splits) if !splits.is_empty() => return Ok(splits.len()),
            Self::Splits(_) => 0,
        };
        if count < 2 {
            return Err(Error::Options(
                "cross-validation needs at least 2 folds".into(),
            ));
        }
        if count > rows {
            return Err(Error::Data(format!(
                "there are only {rows} rows, too few for {count} folds; ask for fewer folds"
            )));
        }
        Ok(count)
    }
}

impl CrossValidation {
    /// Five seeded, stratified folds and 20 ridge penalties. `options` must have no penalty.
    pub fn new(options: FitOptions) -> Self {
        Self {
            options,
            folds: Folds::Count(5),
            groups: None,
            l1_ratio: 0.0,
            penalties: None,
            path_length: 20,
            metric: None,
        }
    }

    /// The number of folds.
    pub fn folds(mut self, count: usize) -> Self {
        self.folds = Folds::Count(count);
        self
    }

    /// A fold for each row. A linear fit is then scored by its deviance, the mean squared error,
    /// and a ridge path of more columns than rows costs no more than five folds would.
    pub fn leave_one_out(mut self) -> Self {
        self.folds = Folds::EachRow;
        self
    }

    /// Your own folds: for each row, the fold that scores it, counted from 0.
    pub fn fold_of_each_row(mut self, folds: Vec<u32>) -> Self {
        self.folds = Folds::Given(folds);
        self
    }

    /// Any splits, such as those in time: for each, the rows to fit and the rows to score. A row
    /// may be in any number of them, and counts as often as it is listed.
    pub fn splits(mut self, splits: impl IntoIterator<Item = (Vec<usize>, Vec<usize>)>) -> Self {
        self.folds = Folds::Splits(splits.into_iter().collect());
        self
    }

    /// A group for each row. The rows of a group share a fold.
    pub fn groups(mut self, groups: Vec<u64>) -> Self {
        self.groups = Some(groups);
        self
    }

    /// The lasso's share of the penalty, from 0 to 1.
    pub fn l1_ratio(self, l1_ratio: f64) -> Self {
        Self { l1_ratio, ..self }
    }

    /// The penalties to try, in any order. By default a path is derived from the data.
    pub fn penalties(mut self, penalties: impl IntoIterator<Item = f64>) -> Self {
        self.penalties = Some(penalties.into_iter().collect());
        self
    }

    /// The number of penalties on the default path.
    pub fn path_length(mut self, penalties: usize) -> Self {
        self.path_length = penalties;
        self
    }

    /// What to choose by. The default is RMSE, log loss or, for Poisson, deviance.
    pub fn metric(mut self, metric: Metric) -> Self {
        self.metric = Some(metric);
        self
    }

    /// Checks the settings. Every run does this first; call it yourself to fail before loading
    /// large data.
    pub fn validate(&self) -> Result<()> {
        self.options.refuse_questions("a cross-validation")?;
        let (family, given) = (
            self.options.loss(),
            self.penalties.as_deref().unwrap_or(&[1.0]),
        );
        let metrics = Metric::of(family);
        let fault = if self.options.is_penalised() {
            "cross-validation chooses l1 and l2 itself; give it penalties and an l1 ratio instead"
                .into()
        } else if matches!(self.folds, Folds::EachRow) && self.groups.is_some() {
            "leaving one row out would divide the groups; ask for a number of folds".into()
        } else if !(0.0..=1.0).contains(&self.l1_ratio) {
            format!("the l1 ratio must be from 0 to 1, not {}", self.l1_ratio)
        } else if let Some(bad) = given.iter().find(|p| !(p.is_finite() && **p >= 0.0)) {
            format!("a penalty must be a finite number, 0 or more, not {bad}")
        } else if !(1..=MAX_PENALTIES)
            .contains(&self.penalties.as_ref().map_or(self.path_length, Vec::len))
        {
            format!("a path needs from 1 to {MAX_PENALTIES} penalties")
        } else if let Some(metric) = self.metric.filter(|metric| !metrics.contains(metric)) {
            let known: Vec<String> = metrics.iter().map(Metric::to_string).collect();
            format!(
                "a {family} model has no {metric}; use one of {}",
                known.join(", ")
            )
        } else {
            return self.options_at(1.0).validate();
        };
        Err(Error::Options(fault))
    }

    /// The number of folds, if each part of the rows can be dealt into them alone. Splits that
    /// list no rows stand for those that the parts hold themselves.
    pub(crate) fn folds_to_deal(&self, rows: usize) -> Result<usize> {
        match (&self.folds, &self.groups) {
            (Folds::Count(_), None) => self.folds.count(rows),
            (Folds::Splits(splits), _) if splits.iter().all(|(a, b)| a.len() + b.len() == 0) => {
                self.folds.count(rows)
            }
            _ => Err(Error::Options(
                "leaving one out needs the rows in one process, and other splits must be given to each partition".into(),
            )),
        }
    }

    pub(super) fn chosen_metric(&self) -> Metric {
        let loss = self.options.loss();
        // The mean of single rows' RMSE would be their MAE.
        self.metric.unwrap_or(match self.folds {
            Folds::EachRow if loss.is_quadratic() => Metric::Deviance,
            _ => Metric::of(loss)[0],
        })
    }

    pub(super) fn options_at(&self, penalty: f64) -> FitOptions {
        let options = self.options.clone();
        options
            .l1(penalty * self.l1_ratio)
            .l2(penalty * (1.0 - self.l1_ratio))
    }
}

/// The result of a cross-validation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CvFit {
    /// What the penalty was chosen by.
    pub metric: Metric,
    /// The lasso's share of each penalty.
    pub l1_ratio: f64,
    /// Every penalty, the strongest first.
    pub path: Vec<PathPoint>,
    /// The index in `path` of the best.
    pub best: usize,
    /// The fit of all the rows at the best penalty. Its warnings, passes and seconds cover the
    /// whole cross-validation.
    pub fit: Fit,
}

/// One penalty's scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PathPoint {
    /// The penalty.
    pub penalty: f64,
    /// The metric on each fold's held-out rows.
    pub scores: Vec<f64>,
    /// Their mean.
    pub mean: f64,
    /// Their sample standard deviation, or 0 for a single split.
    pub sd: f64,
    /// The coefficients of z-scored features, averaged over the folds: outputs x columns.
    pub standardized: Array2<f64>,
    /// Whether every fold's fit converged.
    pub converged: bool,
}

/// A score to choose a penalty by. See [`Metrics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// The root mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// R².
    R2,
    /// The log loss.
    LogLoss,
    /// The share of right labels.
    Accuracy,
    /// The area under the ROC curve.
    Auc,
    /// The deviance per unit of weight.
    Deviance,
}

impl Metric {
    /// Whether a larger score is the better one.
    pub fn is_maximised(self) -> bool {
        matches!(self, Self::R2 | Self::Accuracy | Self::Auc)
    }

    /// The metrics of a family, its default first.
    pub(super) fn of(loss: Loss) -> &'static [Self] {
        if loss.is_binary() {
            &[Self::LogLoss, Self::Accuracy, Self::Auc, Self::Deviance]
        } else if loss.has_classes() {
            &[Self::LogLoss, Self::Accuracy, Self::Deviance]
        } else if loss.is_quadratic() {
            &[Self::Rmse, Self::Mae, Self::R2, Self::Deviance]
        } else {
            &[Self::Deviance, Self::Rmse, Self::Mae]
        }
    }

    pub(super) fn read(self, metrics: &Metrics, weight: f64) -> Option<f64> {
        match self {
            Self::Rmse => metrics.rmse,
            Self::Mae => metrics.mae,
            Self::R2 => metrics.r2,
            Self::LogLoss => metrics.log_loss,
            Self::Accuracy => metrics.accuracy,
            Self::Auc => metrics.auc,
            Self::Deviance => metrics.deviance.map(|deviance| deviance / weight),
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let wanted = name.to_lowercase().replace('-', "_");
        serde_json::from_value(wanted.into()).map_err(|_| {
            let known = "rmse, mae, r2, log_loss, accuracy, auc, deviance";
            Error::Options(format!("no metric is called {name:?}; use one of {known}"))
        })
    }
}
