//! Polynomials that are orthonormal over some rows, by their three-term recurrence.

use serde::{Deserialize, Serialize};

/// With `q[0] = 1 / norms[0]`, the polynomial of degree `k + 1` is
/// `((x - centers[k]) q[k] - norms[k] q[k - 1]) / norms[k + 1]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recurrence {
    pub centers: Vec<f64>,
    pub norms: Vec<f64>,
}

impl Recurrence {
    /// Gives each polynomial from degree 1 to `each`. Returns the next, before its division, if
    /// only its norm is unknown.
    pub fn walk(&self, x: f64, mut each: impl FnMut(usize, f64)) -> f64 {
        let (mut before, mut undivided) = (0.0, 1.0);
        for (degree, norm) in self.norms.iter().enumerate() {
            let own = undivided / norm;
            if degree > 0 {
                each(degree - 1, own);
            }
            let center = self.centers.get(degree).unwrap_or(&0.0);
            (before, undivided) = (own, (x - center) * own - norm * before);
        }
        undivided
    }
}
