//! Scoring a fitted path on the rows that each fold left out, in float64.

use ndarray::{Array2, Axis, s};

use super::folds::Assignment;
use super::path::FoldPath;
use super::{Metric, PathPoint};
use crate::fit::LocalRows;
use crate::{Error, Metrics, Result};

/// The most predictions held at once.
const MAX_PREDICTIONS: usize = 1 << 26;

pub fn score_path(
    rows: &LocalRows<'_, '_>,
    assignment: &Assignment,
    paths: &[FoldPath],
    penalties: &[f64],
    metric: Metric,
) -> Result<Vec<PathPoint>> {
    let mut scores = Array2::zeros((penalties.len(), paths.len()));
    for (fold, (path, held)) in paths.iter().zip(&assignment.rows_of_fold).enumerate() {
        let found = score_fold(rows, path, held, metric).ok_or_else(|| {
            Error::Data(format!(
                "{metric} is not defined on fold {}, whose rows all have the same {}; \
                 choose another metric, or fewer folds",
                fold + 1,
                rows.response.name
            ))
        })?;
        scores.column_mut(fold).assign(&ndarray::aview1(&found));
    }
    let point = |(index, &penalty): (usize, &f64)| {
        let fits = || paths.iter().map(|path| &path.fits[index]);
        let sum = fits().fold(Array2::zeros(rows.plan.shape()), |sum, fit| sum + &fit.0);
        let standardized = rows.plan.standardized(&(sum / paths.len() as f64));
        let scores = scores.row(index);
        PathPoint {
            penalty,
            scores: scores.to_vec(),
            mean: scores.sum() / paths.len() as f64,
            sd: scores.std(1.0),
            standardized: standardized.slice(s![.., 1..]).to_owned(),
            converged: fits().all(|fit| fit.1),
        }
    };
    Ok(penalties.iter().enumerate().map(point).collect())
}

/// One read of the fold's rows predicts them at many penalties.
fn score_fold(
    rows: &LocalRows<'_, '_>,
    path: &FoldPath,
    held: &[usize],
    metric: Metric,
) -> Option<Vec<f64>> {
    let (features, response) = (
        rows.data.features().select(held),
        rows.response.select(held),
    );
    let weight = (0..held.len()).map(|row| response.weight(row)).sum();
    let (family, outputs) = (rows.plan.options.loss(), rows.plan.outputs);
    let mut scores = Vec::new();
    for fits in path
        .fits
        .chunks((MAX_PREDICTIONS / (held.len() * outputs)).max(1))
    {
        let thetas: Vec<_> = fits.iter().map(|fit| fit.0.view()).collect();
        let eta = rows.linear_predictors(&features, &ndarray::concatenate(Axis(0), &thetas).ok()?);
        for eta in eta.axis_chunks_iter(Axis(1), outputs) {
            let metrics =
                Metrics::measure_some(family, eta, &response, None, metric == Metric::Auc);
            scores.push(metric.read(&metrics, weight)?);
        }
    }
    Some(scores)
}
