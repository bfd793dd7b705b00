//! The coordinates that a fit works in.

use serde::{Deserialize, Serialize};

use super::Moments;

/// Column `j` enters a fit as `z = (x - center[j]) / scale[j]`, and a linear target likewise.
///
/// Parameters in a frame are outputs x (1 + columns), with the intercept first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub center: Vec<f64>,
    /// Always positive and finite.
    pub scale: Vec<f64>,
    /// 0 unless the family is linear.
    pub target_center: f64,
    /// 1 unless the family is linear.
    pub target_scale: f64,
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
        }
    }

    /// The data's own units.
    pub fn identity(columns: usize) -> Self {
        Self {
            center: vec![0.0; columns],
            scale: vec![1.0; columns],
            target_center: 0.0,
            target_scale: 1.0,
        }
    }
}
