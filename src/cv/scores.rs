//! Scoring a fitted path on the rows that each fold left out, in float64.

use ndarray::{Array2, ArrayView1, s};

use super::folds::Census;
use super::path::FoldPath;
use super::{Metric, PathPoint};
use crate::data::Part;
use crate::family::Loss;
use crate::fit::Plan;
use crate::metrics::Tally;
use crate::{Error, Result};

/// The most predictions held at once.
const MAX_PREDICTIONS: usize = 1 << 26;

/// The rows that each split tests, wherever they are.
pub struct Tests<'t> {
    pub census: &'t Census,
    /// Those rows, if this process holds them.
    pub parts: Option<&'t [Part]>,
    pub tally: &'t Tallier<'t>,
}

/// Takes a split, and then the last arguments of [`Tally::of_fits`].
type Tallier<'t> = dyn Fn(Loss, usize, Array2<f64>, bool) -> Result<Vec<Tally>> + 't;

pub fn score_path(
    plan: &Plan,
    tests: &Tests<'_>,
    paths: &[FoldPath],
    penalties: &[f64],
    metric: Metric,
) -> Result<Vec<PathPoint>> {
    let mut scores = Array2::zeros((penalties.len(), paths.len()));
    for (fold, (path, rows)) in paths.iter().zip(&tests.census.tested_rows).enumerate() {
        // One read of the fold's rows predicts them at many penalties.
        let at_once = (MAX_PREDICTIONS / (rows * plan.outputs)).max(1);
        for (first, fits) in (0..).step_by(at_once).zip(path.fits.chunks(at_once)) {
            let (outputs, width) = plan.shape();
            let entry = |(plane, j): (usize, usize)| fits[plane / outputs].0[[plane % outputs, j]];
            let thetas = Array2::from_shape_fn((fits.len() * outputs, width), entry);
            for (index, tally) in (first..).zip((tests.tally)(
                plan.options.loss(),
                fold,
                thetas,
                metric == Metric::Auc,
            )?) {
                scores[[index, fold]] = read(plan, metric, &tally, fold)?;
            }
        }
    }
    let point = |(index, &penalty): (usize, &f64)| {
        let fits = || paths.iter().map(|path| &path.fits[index]);
        let sum = fits().fold(Array2::zeros(plan.shape()), |sum, fit| sum + &fit.0);
        let (mean, converged) = (sum / paths.len() as f64, fits().all(|fit| fit.1));
        point(plan, penalty, scores.row(index), (&mean, converged))
    };
    Ok(penalties.iter().enumerate().map(point).collect())
}

/// One fold's score.
pub fn read(plan: &Plan, metric: Metric, tally: &Tally, fold: usize) -> Result<f64> {
    let metrics = tally.metrics(plan.options.loss(), None);
    metric.read(&metrics, tally.weight).ok_or_else(|| {
        Error::Data(format!(
            "{metric} is not defined on fold {}, whose rows all have the same {}; \
             choose another metric, or fewer folds",
            fold + 1,
            plan.labels.name
        ))
    })
}

/// From each fold's score, the mean of their parameters, and whether all of them converged.
pub fn point(
    plan: &Plan,
    penalty: f64,
    scores: ArrayView1<'_, f64>,
    (mean, converged): (&Array2<f64>, bool),
) -> PathPoint {
    PathPoint {
        penalty,
        scores: scores.to_vec(),
        mean: scores.sum() / scores.len() as f64,
        sd: scores.std(f64::from(scores.len() > 1)),
        standardized: plan.standardized(mean).slice(s![.., 1..]).to_owned(),
        converged,
    }
}
