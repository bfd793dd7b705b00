//! The sums that metrics are made from. Those of parts of the rows merge.

use ndarray::{Array2, ArrayView2, Axis, aview1, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Metrics;
use super::ranking::{self, Entry};
use crate::backend::{Problem, cpu};
use crate::data::{Frame, Moments};
use crate::family::{Dispersion, Likelihood, Loss};
use crate::{Family, Features, Response, WeightKind};

const BLOCK_ROWS: usize = 16_384;

/// Weighted sums over some rows.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub weight: f64,
    half_deviance: f64,
    /// What the targets alone add to the log-likelihood. NaN where there is none.
    saturated: f64,
    observations: f64,
    /// Of the logarithms of weights that are not frequencies.
    log_weights: f64,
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
        let area = || {
            let (count, entry) = ranking::entries(eta.view(), response);
            ranking::area_under_roc(count, entry)
        };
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
        let of_fit = |eta: ArrayView2<'_, f64>| {
            let mut tally = Self::of(loss, eta, response);
            if ranked && loss.is_binary() {
                let (count, entry) = ranking::entries(eta.view(), response);
                let entries = (0..count).map(entry);
                tally.scores = entries.filter(|entry| entry.1.abs() > 0.0).collect();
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
        let mut tally = Self::default();
        // The linear predictor from which the modelled class of two is the likelier.
        let even = if loss.is_binary() {
            loss.linked(0.5)
        } else {
            0.0
        };
        let (mut shifted, mut room) = (vec![0.0; eta.ncols()], vec![0.0; eta.ncols()]);
        for (row, eta) in (first..first + BLOCK_ROWS).zip(eta.slice(s![first.., ..]).outer_iter()) {
            let (weight, y) = (response.weight(row), response.target[row]);
            if weight == 0.0 {
                continue;
            }
            for (shifted, eta) in shifted.iter_mut().zip(eta) {
                *shifted = eta + response.offset(row);
            }
            let misfit = loss.misfit(&shifted, y, &mut room);
            let count = response.count(row);
            tally.weight += weight;
            tally.half_deviance += weight * misfit.half_deviance;
            tally.saturated += weight * misfit.saturated;
            if misfit.saturated != 0.0 && loss.is_binary() {
                let trials = response.trials(row);
                tally.saturated += weight / trials * log_arrangements(trials, y);
            }
            tally.squares += weight * misfit.error * misfit.error;
            tally.distance += weight * misfit.error.abs();
            tally.right += weight * share_right(&shifted, even, y);
            tally.pearson += weight * misfit.pearson;
            tally.observations += count;
            if count != weight {
                tally.log_weights += weight.ln();
            }
        }
        if response.weight_kind == WeightKind::Sampling {
            tally.saturated = f64::NAN;
        }
        tally
    }

    pub fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.half_deviance += other.half_deviance;
        self.saturated += other.saturated;
        self.observations += other.observations;
        self.log_weights += other.log_weights;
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
        if let Some(target) = &self.target {
            metrics.r2 = Some(1.0 - self.squares / target.squares[0]).filter(|r2| r2.is_finite());
        }
        let (facts, freedom) = (
            loss.facts(),
            self.observations - parameters.unwrap_or(0) as f64,
        );
        if facts.dispersion != Dispersion::Implied && freedom > 0.0 {
            metrics.dispersion = Some(self.pearson / freedom);
        }
        let sums = Likelihood {
            weight,
            observations: self.observations,
            log_weights: self.log_weights,
            half_deviance: self.half_deviance,
            saturated: self.saturated,
        };
        metrics.log_likelihood = loss
            .log_likelihood(&sums)
            .filter(|_| !self.saturated.is_nan());
        let fitted = metrics.log_likelihood.zip(parameters);
        metrics.aic = fitted.map(|(fit, own)| 2.0 * ((own + facts.unseen_parameters) as f64 - fit));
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

/// The logarithm of the binomial coefficient, or NaN if the share is of no whole successes.
fn log_arrangements(trials: f64, share: f64) -> f64 {
    // A share that was written with three digits is this near, up to a hundred trials.
    const ROUNDING: f64 = 0.05;
    let counts = [trials, trials * share, trials * (1.0 - share)];
    let is_whole = |count: &f64| (count - count.round()).abs() <= ROUNDING && *count > ROUNDING;
    let [all, yes, no] = counts.map(|count| libm::lgamma(count.round() + 1.0));
    if counts.iter().all(is_whole) {
        all - yes - no
    } else {
        f64::NAN
    }
}

/// How much of a row is of the likeliest class. A tie goes to the modelled class of two, and to the
/// first of more.
fn share_right(eta: &[f64], even: f64, y: f64) -> f64 {
    match eta {
        [only] if *only >= even => y,
        [_] => 1.0 - y,
        _ => {
            let best = (1..eta.len()).fold(0, |best, k| if eta[k] > eta[best] { k } else { best });
            f64::from(best as f64 == y)
        }
    }
}
