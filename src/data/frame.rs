//! The coordinates that a fit works in.

use ndarray::{Array2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::Moments;
use crate::family::Loss;

/// Column `j` enters a fit as `z = (x - center[j]) / scale[j]`, and a linear target likewise.
///
/// Parameters in a frame are outputs x (1 + columns), with the intercept first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub center: Vec<f64>,
    /// Always positive and finite.
    pub scale: Vec<f64>,
    /// The linear predictor is this, plus `target_scale` times the one in the frame.
    pub target_center: f64,
    pub target_scale: f64,
    /// What the target is divided by, if the loss is not quadratic.
    pub target_unit: f64,
}

impl Frame {
    /// Z-scores, or without `centred`, columns over their root mean square.
    pub fn of(moments: &Moments, centred: bool) -> Self {
        let scale = |j: usize| {
            let (mean, sd) = (moments.mean[j], moments.sample_sd(j));
            let size = if centred && !moments.is_constant(j) {
                sd
            } else {
                mean.hypot(sd)
            };
            if size.is_normal() { size } else { 1.0 }
        };
        let columns = moments.mean.len();
        Self {
            center: if centred {
                moments.mean.clone()
            } else {
                vec![0.0; columns]
            },
            scale: (0..columns).map(scale).collect(),
            target_center: 0.0,
            target_scale: 1.0,
            target_unit: 1.0,
        }
    }

    /// Parameters in the data's own units.
    pub fn in_own_units(&self, theta: &Array2<f64>) -> Array2<f64> {
        let mut own = self.change_in_own_units(theta);
        own[[0, 0]] += self.target_center;
        own
    }

    /// The same for a difference of parameters.
    pub fn change_in_own_units(&self, theta: &Array2<f64>) -> Array2<f64> {
        let mut own = theta * self.target_scale;
        for row in own.axis_iter_mut(Axis(0)) {
            let (mut intercept, mut slopes) = row.split_at(Axis(0), 1);
            slopes /= &aview1(&self.scale);
            intercept -= slopes.dot(&aview1(&self.center));
        }
        own
    }

    /// What a loss or a dispersion in the frame is multiplied by, to be in the data's units.
    pub fn loss_unit(&self, loss: Loss) -> f64 {
        match loss.powers_of_unit() {
            _ if loss.is_quadratic() => self.target_scale * self.target_scale,
            Some((_, power)) => self.target_unit.powf(power),
            None => 1.0,
        }
    }

    /// The data's own units.
    pub fn identity(columns: usize) -> Self {
        Self {
            center: vec![0.0; columns],
            scale: vec![1.0; columns],
            target_center: 0.0,
            target_scale: 1.0,
            target_unit: 1.0,
        }
    }
}
