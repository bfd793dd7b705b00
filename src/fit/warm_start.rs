//! Starting from the parameters of an earlier fit.

use std::sync::Arc;

use ndarray::{Array1, Array2, aview1, s};

use super::{FitOptions, Plan};
use crate::Result;
use crate::solver::{Objective, Point};

impl FitOptions {
    /// Where the solver `auto` starts: outputs x (1 + columns), in the data's own units. A start of
    /// another shape is ignored, and so is one that is worse than no coefficients at all.
    #[doc(hidden)]
    pub fn start(mut self, parameters: Array2<f64>) -> Self {
        self.start = Some(Arc::new(parameters));
        self
    }
}

impl Plan {
    /// The given start, if it is of use. `clamp` moves parameters within their bounds.
    pub(super) fn warm_start(
        &self,
        objective: &Objective<'_>,
        clamp: impl Fn(Array1<f64>) -> Array1<f64>,
    ) -> Result<Option<Point>> {
        if let Some(found) = &self.head_start {
            return objective.at(clamp(objective.space.pack(found))).map(Some);
        }
        let given = self.options.start.as_deref();
        let Some(mut theta) = given.filter(|given| given.dim() == self.shape()).cloned() else {
            return Ok(None);
        };
        let (frame, space) = (&self.frame, objective.space);
        for mut own in theta.outer_iter_mut() {
            own[0] += own.slice(s![1..]).dot(&aview1(&frame.center)) - frame.target_center;
            own.slice_mut(s![1..])
                .zip_mut_with(&aview1(&frame.scale), |slope, scale| *slope *= scale);
        }
        theta /= frame.target_scale;
        for (j, mut column) in theta.columns_mut().into_iter().enumerate() {
            if self.outputs > 1 && !space.penalty.free[[self.reference, j]] {
                column -= column[self.reference];
            }
        }
        let warm = objective.at(clamp(space.pack(&theta)))?;
        let cold = objective.at(clamp(space.pack(&self.baseline())))?;
        Ok((warm.is_finite() && warm.value < cold.value).then_some(warm))
    }
}
