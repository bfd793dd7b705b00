//! Where a search begins.

use ndarray::{Array2, s};

use super::Plan;
use crate::Result;
use crate::backend::cost::LARGEST_MATRIX;
use crate::backend::{ExactBackend, Gram, Precision, Query, Sample, View};
use crate::family::Totals;
use crate::math::linalg::Cholesky;

impl Plan {
    /// Where `newton`, `gd` and `sgd` begin: with all parameters at zero in the data's own units,
    /// if the link is canonical. Under another, that may be no mean at all.
    pub fn zero(&self) -> Array2<f64> {
        if !self.options.loss().is_canonical() {
            return self.start();
        }
        let mut theta = Array2::zeros(self.shape());
        theta[[0, 0]] = -self.frame.target_center / self.frame.target_scale;
        theta
    }

    /// Where the other solvers begin.
    pub fn start(&self) -> Array2<f64> {
        (self.head_start.clone()).unwrap_or_else(|| self.baseline())
    }

    /// The best intercepts for zero coefficients, or nearly so with offsets.
    pub fn baseline(&self) -> Array2<f64> {
        let (loss, summary, frame) = (self.options.loss(), &self.summary, &self.frame);
        let totals = Totals {
            target: summary.target.mean[0] * summary.target.weight,
            exposure: match loss.facts().takes_exposure {
                true => summary.exposure,
                false => summary.target.weight,
            },
            classes: &summary.classes,
        };
        let start = |output: usize| loss.start(&totals, output);
        let intercept = |output: usize| match start(output) {
            own if self.outputs > 1 => own - start(self.reference),
            own if loss.is_canonical() => own - self.common_offset(),
            own if loss.parts().holds(own) => {
                (own - self.mean_offset() - frame.target_center) / frame.target_scale
            }
            _ => loss.linked(self.typical_mean()),
        };
        Array2::from_shape_fn(self.shape(), |(output, j)| match j {
            0 => Some(intercept(output))
                .filter(|value| value.is_finite())
                .unwrap_or(0.0),
            _ => 0.0,
        })
    }

    fn mean_offset(&self) -> f64 {
        self.summary.offsets.mean[0]
    }

    /// What a binary fit's offsets all but share. Left in, it would saturate every row at the
    /// start, and leave no curvature to step by. A mean that a few far ones make is not shared.
    fn common_offset(&self) -> f64 {
        let offsets = &self.summary.offsets;
        let is_shared = offsets.weight > 0.0 && self.mean_offset().abs() > offsets.population_sd(0);
        if is_shared && self.options.intercept {
            self.mean_offset()
        } else {
            0.0
        }
    }

    /// The plan, with a start at which the columns stand in for an intercept that it lacks.
    pub fn started(&self, rows: &dyn ExactBackend) -> Result<Self> {
        let is_needed = !self.options.intercept && !self.options.loss().is_canonical();
        if !is_needed || self.head_start.is_some() || self.shape().1 > LARGEST_MATRIX {
            return Ok(self.clone());
        }
        let query = Query {
            theta: self.baseline(),
            view: View::ALL,
        };
        let gram = (rows.gram(Gram::Design, &query, Sample::ALL, Precision::Double)?).matrix;
        let mut theta = Array2::zeros(self.shape());
        if let Some(factor) = Cholesky::new(gram.slice(s![1.., 1..]), 1e10, 1e-8) {
            let sums = &gram.slice(s![0, 1..]) * query.theta[[0, 0]];
            theta.slice_mut(s![0, 1..]).assign(&factor.solve(&sums));
        }
        Ok(Self {
            head_start: Some(theta),
            ..self.clone()
        })
    }
}
