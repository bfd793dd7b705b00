//! Getting past a row with a far cell, such as -9999999999, that lies on its own class's side.
//!
//! While that row has any curvature left, it holds its column's coefficient back: each Newton step
//! raises its margin by 1, and is nothing to the other rows, which may want a billion times more.

use ndarray::Array1;

use crate::Result;
use crate::solver::{Objective, Point};

/// This takes a margin of 1 beyond where float64 sees any curvature.
const LEAP: f64 = 1e3;

/// Multiplies the coefficients of each column that is held back, if all the way is downhill.
pub fn leap(objective: &Objective<'_>, mut point: Point) -> Result<Point> {
    let (space, width) = (objective.space, objective.space.shape().1);
    for column in space.far_columns() {
        let own = || (0..space.size()).filter(|&i| space.free[i] % width == column);
        let mut theta = point.theta.clone();
        own().for_each(|i| theta[i] *= LEAP);
        if theta != point.theta && own().all(|i| (theta[i] * space.bulk[i]).abs() < 1e-3) {
            let further = objective.at(theta)?;
            // The slope at the far end shows a fall that is lost in the objective's rounding.
            if further.is_finite() && objective.first_order_change(&further, &point.theta) >= 0.0 {
                point = further;
            }
        }
    }
    Ok(point)
}

/// Whether a step may still be that of a row with a far cell, however small it is beside `theta`.
pub fn may_be_held_back(
    objective: &Objective<'_>,
    step: &Array1<f64>,
    theta: &Array1<f64>,
) -> bool {
    let moves = |i: usize| step[i].abs() > 1e-4 + 1e-12 * theta[i].abs();
    (0..step.len()).any(|i| objective.space.bulk[i] < 1.0 && moves(i))
}
