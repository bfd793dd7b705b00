//! A run of descent steps, which a backend takes by itself.

use ndarray::{Array2, Zip};

use super::{Backend, Query, Sample, View};
use crate::{Error, Result};

/// The penalty on each parameter, in a frame. All three arrays are shaped like `theta`.
#[derive(Clone, Debug)]
pub struct Penalty {
    pub l1: Array2<f64>,
    pub l2: Array2<f64>,
    /// A parameter that is not free stays at 0.
    pub free: Array2<bool>,
}

/// Steps of `theta <- prox(theta - rate * gradient)`.
#[derive(Clone, Copy, Debug)]
pub struct Descent<'a> {
    /// The learning rate of each step.
    pub rates: &'a [f64],
    pub batches: Batches<'a>,
    pub penalty: &'a Penalty,
}

/// The rows that each step's gradient comes from.
#[derive(Clone, Copy, Debug)]
pub enum Batches<'a> {
    /// Every row: the gradient is the weighted mean.
    All,
    /// Step `k` uses `rows.chunks(size)[k]`. Its gradient is the weighted sum over
    /// `size * mean_weight`, so that a row counts the same in a short last batch.
    Listed {
        rows: &'a [usize],
        size: usize,
        mean_weight: f64,
    },
}

impl Penalty {
    /// `Σ l2/2 * theta² + l1 * |theta|`.
    pub fn value(&self, theta: &Array2<f64>) -> f64 {
        Zip::from(theta)
            .and(&self.l1)
            .and(&self.l2)
            .fold(0.0, |sum, &t, &l1, &l2| {
                sum + l1 * t.abs() + 0.5 * l2 * t * t
            })
    }

    /// One step down `gradient_sum / weight`. The penalty is applied proximally, since in scaled
    /// coordinates its curvature can be far above what the rate allows.
    pub fn step(
        &self,
        theta: &mut Array2<f64>,
        gradient_sum: &Array2<f64>,
        weight: f64,
        rate: f64,
    ) {
        Zip::from(theta)
            .and(gradient_sum)
            .and(&self.l1)
            .and(&self.l2)
            .and(&self.free)
            .for_each(|t, &sum, &l1, &l2, &free| {
                if free {
                    let moved = *t - rate * (sum / weight);
                    *t = Self::shrink(moved, rate * l1) / (1.0 + rate * l2);
                }
            });
    }

    /// Moves `value` towards 0 by `amount`, stopping there. NaN stays NaN.
    pub fn shrink(value: f64, amount: f64) -> f64 {
        if value.abs() <= amount {
            0.0
        } else {
            value - amount.copysign(value)
        }
    }
}

impl Descent<'_> {
    /// Takes the steps through [`Backend::losses`], which only full batches allow.
    pub fn by_full_passes<B: Backend + ?Sized>(
        &self,
        backend: &B,
        theta: &mut Array2<f64>,
    ) -> Result<Vec<f64>> {
        if !matches!(self.batches, Batches::All) {
            return Err(Error::Options(
                "sgd needs all the rows in one place; choose another solver".into(),
            ));
        }
        let mut objectives = Vec::with_capacity(self.rates.len());
        for &rate in self.rates {
            let query = Query {
                theta: theta.clone(),
                view: View::ALL,
            };
            for sums in backend.losses(&[query], Sample::ALL)? {
                objectives.push(sums.loss / sums.weight + self.penalty.value(theta));
                self.penalty.step(theta, &sums.gradient, sums.weight, rate);
            }
        }
        Ok(objectives)
    }
}
