//! The sums that metrics are made from. Those of parts of the rows merge.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2, Axis, aview1, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Metrics;
use super::ranking::{self, Entry};
use crate::backend::{Problem, cpu};
use crate::data::{Frame, Moments};
use crate::family::{Dispersion, Loss};
use crate::{Family, Features, Response};

const BLOCK_ROWS: usize = 16_384;

/// Weighted sums over some rows.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub weight: f64,
    half_deviance: f64,
    /// The log-likelihood of a perfect fit.
    saturated: f64,
    right: f64,
    squares: f64,
    distance: f64,
    pearson: f64,
    /// Of the target, where R² applies.
    target: Option<Moments>,
    /// Each row's score, where the AUC is wanted. Nothing smaller gives it exactly.
    scores: Vec<Entry>,
}

impl Metrics {
    /// Scores the linear predictors `eta` (rows x outputs, without offsets) against a response
    /// that holds class indices. `parameters` is the number fitted to these rows, if unpenalised.
    pub(crate) fn measure(
        loss: Loss,
        eta: ArrayView2<'_, f64>,
        response: &Response<'_>,
        parameters: Option<usize>,
    ) -> Self {
        let area =
            || ranking::area_under_roc(eta.nrows(), |row| ranking::entry(eta, response, row));
        Self {
            auc: loss.is_binary().then(area).flatten(),
            ..Tally::of(loss, eta, response).metrics(loss, parameters)
        }
    }
}

impl Tally {
    /// One for each fit in `thetas`, which stacks their parameters, from one read of the rows.
    /// They give an AUC only if `ranked`.
    pub fn of_fits(rows: &Problem<'_>, thetas: &Array2<f64>, ranked: bool) -> Vec<Self> {
        let (loss, response) = (rows.loss, rows.response);
        let of_fit = |eta| {
            let mut tally = Self::of(loss, eta, response);
            if ranked && loss.is_binary() {
                tally.scores = response
                    .used_rows()
                    .map(|row| ranking::entry(eta, response, row))
                    .collect();
            }
            tally
        };
        let eta = linear_predictors(rows.features, rows.frame, thetas);
        eta.axis_chunks_iter(Axis(1), rows.outputs)
            .map(of_fit)
            .collect()
    }

    /// One for each linear target, from a column of predictions for each.
    pub fn of_targets(eta: ArrayView2<'_, f64>, responses: &[Response<'_>]) -> Vec<Self> {
        let of_target = |(target, response)| {
            Self::of(
                Family::Linear.loss(),
                eta.slice(s![.., target..=target]),
                response,
            )
        };
        responses.par_iter().enumerate().map(of_target).collect()
    }

    pub fn of(loss: Loss, eta: ArrayView2<'_, f64>, response: &Response<'_>) -> Self {
        let firsts = (0..eta.nrows()).into_par_iter().step_by(BLOCK_ROWS);
        let blocks: Vec<Self> = firsts
            .map(|first| Self::of_block(loss, eta, first, response))
            .collect();
        let mut all = Self::default();
        blocks.into_iter().for_each(|block| all.merge(block));
        let target = aview1(&response.target).insert_axis(Axis(1));
        let moments = || cpu::moments(&target.into(), response.weights.as_deref());
        all.target = loss.is_quadratic().then(moments);
        all
    }

    fn of_block(
        loss: Loss,
        eta: ArrayView2<'_, f64>,
        first: usize,
        response: &Response<'_>,
    ) -> Self {
        let (mut tally, description) = (Self::default(), &*loss);
        let (mut shifted, mut room) = (vec![0.0; eta.ncols()], vec![0.0; eta.ncols()]);
        for (row, eta) in (first..first + BLOCK_ROWS).zip(eta.slice(s![first.., ..]).outer_iter()) {
            let (weight, y) = (response.weight(row), response.target[row]);
            if weight == 0.0 {
                continue;
            }
            for (shifted, eta) in shifted.iter_mut().zip(eta) {
                *shifted = eta + response.offset(row);
            }
            let misfit = description.misfit(&shifted, y, &mut room);
            let square = weight * misfit.error * misfit.error;
            tally.weight += weight;
            tally.half_deviance += weight * misfit.half_deviance;
            tally.saturated += weight * misfit.saturated;
            tally.squares += square;
            tally.distance += weight * misfit.error.abs();
            tally.right += weight * f64::from(likeliest_class(&shifted) as f64 == y);
            if misfit.variance > 0.0 {
                tally.pearson += square / misfit.variance;
            }
        }
        tally
    }

    pub fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.half_deviance += other.half_deviance;
        self.saturated += other.saturated;
        self.right += other.right;
        self.squares += other.squares;
        self.distance += other.distance;
        self.pearson += other.pearson;
        self.scores.extend(other.scores);
        if let Some((all, more)) = self.target.as_mut().zip(other.target) {
            all.merge(&more);
        }
    }

    /// `parameters` is as in [`Metrics::measure`].
    pub fn metrics(&self, loss: Loss, parameters: Option<usize>) -> Metrics {
        let (mut metrics, weight) = (Metrics::default(), self.weight);
        if weight == 0.0 {
            return metrics;
        }
        if loss.has_classes() {
            metrics.log_loss = Some(self.half_deviance / weight);
            metrics.accuracy = Some(self.right / weight);
            metrics.auc = ranking::area_under_roc(self.scores.len(), |row| self.scores[row]);
        } else {
            metrics.rmse = Some((self.squares / weight).sqrt());
            metrics.mae = Some(self.distance / weight);
        }
        metrics.deviance = Some(2.0 * self.half_deviance);
        let mut log_likelihood = self.saturated - self.half_deviance;
        if let Some(target) = &self.target {
            metrics.r2 = Some(1.0 - self.squares / target.squares[0]).filter(|r2| r2.is_finite());
            log_likelihood = -0.5 * weight * ((TAU * self.squares / weight).ln() + 1.0);
        }
        let freedom = weight - parameters.unwrap_or(0) as f64;
        if loss.facts().dispersion == Dispersion::Assumed && freedom > 0.0 {
            metrics.dispersion = Some(self.pearson / freedom);
        }
        metrics.log_likelihood = log_likelihood.is_finite().then_some(log_likelihood);
        let fitted = metrics.log_likelihood.zip(parameters);
        metrics.aic = fitted.map(|(fit, parameters)| 2.0 * (parameters as f64 - fit));
        metrics
    }
}

/// From parameters in `frame`: in float64 and in the target's own units, without offsets.
pub fn linear_predictors(
    features: &Features<'_>,
    frame: &Frame,
    theta: &Array2<f64>,
) -> Array2<f64> {
    let mut theta = theta * frame.target_scale;
    theta
        .column_mut(0)
        .mapv_inplace(|intercept| intercept + frame.target_center);
    cpu::predict(features, frame, &theta)
}

/// A tie goes to the modelled class of two, and to the first of more.
fn likeliest_class(eta: &[f64]) -> usize {
    match eta {
        [log_odds] => usize::from(*log_odds >= 0.0),
        _ => (1..eta.len()).fold(0, |best, k| if eta[k] > eta[best] { k } else { best }),
    }
}
