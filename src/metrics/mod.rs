//! How well predictions match a response.

mod ranking;

use std::f64::consts::TAU;

use ndarray::{ArrayView2, Axis, aview1};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Response;
use crate::backend::cpu;
use crate::family::{Dispersion, Loss};

const BLOCK_ROWS: usize = 16_384;

/// Weighted scores of a model. Those that do not apply to its family are `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The root mean squared error. Linear and Poisson.
    pub rmse: Option<f64>,
    /// The mean absolute error. Linear and Poisson.
    pub mae: Option<f64>,
    /// The share of the variance about the mean that is explained. Linear.
    pub r2: Option<f64>,
    /// The mean negative log-likelihood. Logistic and multinomial.
    pub log_loss: Option<f64>,
    /// The share of rows whose most probable class is right. Logistic and multinomial.
    pub accuracy: Option<f64>,
    /// The area under the ROC curve. Logistic.
    pub auc: Option<f64>,
    /// Twice the log-likelihood lost against a perfect fit; for linear, the sum of squared errors.
    pub deviance: Option<f64>,
    /// The log-likelihood, with its constants.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion. Only on the training rows of an unpenalised fit.
    pub aic: Option<f64>,
    /// Pearson's chi-squared over its degrees of freedom, near 1 if the model holds. Poisson.
    pub dispersion: Option<f64>,
}

impl Metrics {
    /// Scores the linear predictors `eta` (rows x outputs, without offsets) against a response
    /// that holds class indices. `parameters` is the number fitted to these rows, if unpenalised.
    pub(crate) fn measure(
        family: Loss,
        eta: ArrayView2<'_, f64>,
        response: &Response<'_>,
        parameters: Option<usize>,
    ) -> Self {
        Self::measure_some(family, eta, response, parameters, true)
    }

    /// The same, with the AUC, which needs a sort, only if `ranked`.
    pub(crate) fn measure_some(
        family: Loss,
        eta: ArrayView2<'_, f64>,
        response: &Response<'_>,
        parameters: Option<usize>,
        ranked: bool,
    ) -> Self {
        let blocks = eta.axis_chunks_iter(Axis(0), BLOCK_ROWS).enumerate();
        let tallies: Vec<Tally> = (blocks.collect::<Vec<_>>().into_par_iter())
            .map(|(block, eta)| Tally::of(family, eta, block * BLOCK_ROWS, response))
            .collect();
        let sum = |part: fn(&Tally) -> f64| tallies.iter().map(part).sum::<f64>();
        let (weight, squares, loss) = (sum(|t| t.weight), sum(|t| t.squares), sum(|t| t.loss));
        let mut metrics = Self::default();
        if weight == 0.0 {
            return metrics;
        }
        if family.has_classes() {
            metrics.log_loss = Some(loss / weight);
            metrics.accuracy = Some(sum(|t| t.right) / weight);
        } else {
            metrics.rmse = Some((squares / weight).sqrt());
            metrics.mae = Some(sum(|t| t.distance) / weight);
        }
        metrics.deviance = Some(2.0 * loss);
        let mut log_likelihood = sum(|t| t.saturated) - loss;
        if family.is_quadratic() {
            metrics.r2 = Some(1.0 - squares / total_squares(response)).filter(|r2| r2.is_finite());
            log_likelihood = -0.5 * weight * ((TAU * squares / weight).ln() + 1.0);
        }
        if family.is_binary() && ranked {
            metrics.auc = ranking::area_under_roc(eta, response);
        }
        if family.facts().dispersion == Dispersion::Assumed {
            let freedom = weight - parameters.unwrap_or(0) as f64;
            metrics.dispersion = (freedom > 0.0).then(|| sum(|t| t.pearson) / freedom);
        }
        metrics.log_likelihood = log_likelihood.is_finite().then_some(log_likelihood);
        let fitted = metrics.log_likelihood.zip(parameters);
        metrics.aic = fitted.map(|(fit, parameters)| 2.0 * (parameters as f64 - fit));
        metrics
    }
}

/// Weighted sums over a block of rows.
#[derive(Default)]
struct Tally {
    weight: f64,
    /// Half the deviance.
    loss: f64,
    /// The log-likelihood of a perfect fit.
    saturated: f64,
    right: f64,
    squares: f64,
    distance: f64,
    pearson: f64,
}

impl Tally {
    fn of(family: Loss, eta: ArrayView2<'_, f64>, first: usize, response: &Response<'_>) -> Self {
        let mut tally = Self::default();
        let (mut shifted, mut residual) = (vec![0.0; eta.ncols()], vec![0.0; eta.ncols()]);
        for (row, eta) in (first..).zip(eta.outer_iter()) {
            let (weight, y) = (response.weight(row), response.target[row]);
            if weight == 0.0 {
                continue;
            }
            for (shifted, eta) in shifted.iter_mut().zip(eta) {
                *shifted = eta + response.offset(row);
            }
            let misfit = family.misfit(&shifted, y, &mut residual);
            let square = weight * misfit.error * misfit.error;
            tally.weight += weight;
            tally.loss += weight * misfit.half_deviance;
            tally.saturated += weight * misfit.saturated;
            tally.squares += square;
            tally.distance += weight * misfit.error.abs();
            if misfit.variance > 0.0 {
                tally.pearson += square / misfit.variance;
            }
            tally.right += weight * f64::from(likeliest_class(&shifted) as f64 == y);
        }
        tally
    }
}

/// A tie goes to the modelled class of two, and to the first of more.
fn likeliest_class(eta: &[f64]) -> usize {
    match eta {
        [log_odds] => usize::from(*log_odds >= 0.0),
        _ => (1..eta.len()).fold(0, |best, k| if eta[k] > eta[best] { k } else { best }),
    }
}

fn total_squares(response: &Response<'_>) -> f64 {
    let target = aview1(&response.target).insert_axis(Axis(1));
    cpu::moments(&target.into(), response.weights.as_deref()).squares[0]
}
