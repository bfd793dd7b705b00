//! Backtracking that still works where the loss is lost in rounding.

use ndarray::Array1;

use crate::Result;
use crate::solver::{Objective, Point};

/// Enough to come back from a step that is 1e30 times too long.
const MAX_TRIALS: usize = 40;
/// The share of the predicted fall that a step must deliver.
const ARMIJO: f64 = 1e-4;

/// Finds a lower point on `path`, trying `path(1)` first. Returns it with its place on the path,
/// or `None` if there is no measurable way down.
pub fn backtrack(
    objective: &Objective<'_>,
    from: &Point,
    path: impl Fn(f64) -> Array1<f64>,
) -> Result<Option<(Point, f64)>> {
    let noise = objective.noise(from);
    let mut length = 1.0;
    let mut trials_in_noise = 0;
    for _ in 0..MAX_TRIALS {
        let theta = path(length);
        if theta == from.theta || trials_in_noise == 3 {
            break;
        }
        let predicted = objective.first_order_change(from, &theta);
        let to = objective.at(theta)?;
        if !to.is_finite() {
            length *= 0.1;
            continue;
        }
        let mut change = to.value - from.value;
        if change.abs() <= noise {
            // The slopes at both ends give the change far more exactly than the values do.
            let bend = (&to.gradient - &from.gradient).dot(&(&to.theta - &from.theta));
            change = predicted + 0.5 * bend;
            trials_in_noise += 1;
        }
        if change < 0.0 && change <= ARMIJO * predicted {
            return Ok(Some((to, length)));
        }
        let parabola_minimum = 0.5 * predicted / (predicted - change);
        length *= if parabola_minimum > 0.1 {
            parabola_minimum.min(0.5)
        } else {
            0.1
        };
    }
    Ok(None)
}
