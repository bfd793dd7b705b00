//! The coordinates that a fit works in.

use serde::{Deserialize, Serialize};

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
